-- Decides when to poll Slurm and how many jobs to queue. The load on the controller depends on how
-- long the run has lasted, never on how many jobs it has.
local M = {}

local SHORTEST_INTERVAL, LONGEST_INTERVAL = 1, 60
local SHORTEST_GAP = 0.15

---A run keeps at most this many jobs in the queue.
local WINDOW = 1000

---A submit limit that was reached is tried again after this many seconds.
local LIMIT_RETRY_SECONDS = 300

---@class Polling
---@field began number
---@field asked number  when Slurm was last asked
---@field gap number  the least time between polls, even if status files show that jobs have ended
---@field window number  the most jobs to have in the queue
---@field array number  the most jobs in one array
---@field paused_until number
---@field limited_at? number  when a submit limit was last reached
---@field failures integer  submissions that have failed in a row
local Polling = {}
Polling.__index = Polling

---@param now number
---@return Polling
function M.new(now)
  return setmetatable({
    began = now,
    asked = now,
    gap = SHORTEST_GAP,
    window = WINDOW,
    array = WINDOW,
    paused_until = now,
    failures = 0,
  }, Polling)
end

---@param now number
---@return number seconds  between two routine polls
function Polling:interval(now)
  return math.max(SHORTEST_INTERVAL, math.min(LONGEST_INTERVAL, (now - self.began) / 3))
end

---@param now number
---@param has_news fun(): boolean  whether the run folder suggests that jobs have ended
---@return boolean
function Polling:is_due(now, has_news)
  local since = now - self.asked
  return since >= self:interval(now) or since >= self.gap and has_news()
end

---@param now number
---@param any_ended boolean  whether the answer showed jobs that have ended
function Polling:note_poll(now, any_ended)
  local least = math.max(SHORTEST_GAP, (self:interval(now) - SHORTEST_INTERVAL) / 10)
  self.asked = now
  self.gap = any_ended and least or math.max(least, self.gap * 1.5)
end

---@param now number
---@return number jobs  0 during a pause
function Polling:most_queued(now)
  if self.limited_at and now - self.limited_at > LIMIT_RETRY_SECONDS then
    self.window, self.array, self.limited_at = WINDOW, WINDOW, nil
  end
  return now < self.paused_until and 0 or self.window
end

---@param refused integer  jobs in an array that was above the cluster's largest
function Polling:note_too_large(refused)
  self.array = refused // 2
end

function Polling:note_accepted()
  self.failures = 0
end

---@param now number
function Polling:back_off(now)
  self.paused_until = now + math.min(LONGEST_INTERVAL, 2 ^ self.failures)
  self.failures = self.failures + 1
end

---Slurm does not say how many more jobs would fit, so the arrays are halved until they do.
---@param now number
---@param refused integer  jobs in the submission
---@param queued integer  jobs of this run that Slurm has
function Polling:note_full(now, refused, queued)
  self.limited_at = now
  if refused > 1 then
    self.array = refused // 2
  elseif queued > 0 then
    self.window, self.array = queued, queued
  else
    self:back_off(now)
  end
end

return M
