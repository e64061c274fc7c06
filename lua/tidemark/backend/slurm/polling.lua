-- When to ask Slurm and how much to give it. The load on the controller depends on how long the
-- run has lasted, never on how many jobs it has.
local M = {}

local SHORTEST_INTERVAL, LONGEST_INTERVAL = 1, 60
local SHORTEST_GAP = 0.15
local WINDOW = 1000

---After this long, a submit limit that was met is tried again.
local LIMIT_MEMORY = 300

---@class Pace
---@field began number
---@field asked number  when Slurm was last asked
---@field gap number  the least time between questions that finished files may prompt
---@field window number
---@field array number
---@field hold_until number
---@field limited_at? number
---@field setbacks integer  in a row
local Pace = {}
Pace.__index = Pace

---@param now number
---@return Pace
function M.new(now)
  local pace = {
    began = now,
    asked = now,
    gap = SHORTEST_GAP,
    window = WINDOW,
    array = WINDOW,
    hold_until = now,
    setbacks = 0,
  }
  return setmetatable(pace, Pace)
end

---@param now number
---@return number seconds  between two routine questions
function Pace:interval(now)
  return math.max(SHORTEST_INTERVAL, math.min(LONGEST_INTERVAL, (now - self.began) / 3))
end

---@param now number
---@param has_news fun(): boolean  whether the run folder suggests that jobs have ended
---@return boolean
function Pace:is_due(now, has_news)
  local since = now - self.asked
  return since >= self:interval(now) or since >= self.gap and has_news()
end

---@param now number
---@param fruitful boolean  whether the answer showed jobs that have ended
function Pace:note_question(now, fruitful)
  local least = math.max(SHORTEST_GAP, (self:interval(now) - SHORTEST_INTERVAL) / 10)
  self.asked = now
  self.gap = fruitful and least or math.max(least, self.gap * 1.5)
end

---@param now number
---@return number jobs  the most to have in the queue
function Pace:room(now)
  if self.limited_at and now - self.limited_at > LIMIT_MEMORY then
    self.window, self.array, self.limited_at = WINDOW, WINDOW, nil
  end
  return now < self.hold_until and 0 or self.window
end

---@param refused integer  jobs in an array that was above the cluster's largest
function Pace:note_too_large(refused)
  self.array = refused // 2
end

function Pace:note_accepted()
  self.setbacks = 0
end

---@param now number
function Pace:hold_back(now)
  self.hold_until = now + math.min(LONGEST_INTERVAL, 2 ^ self.setbacks)
  self.setbacks = self.setbacks + 1
end

---Slurm does not say how many more jobs would fit, so the arrays are halved until they do.
---@param now number
---@param refused integer  jobs in the submission
---@param queued integer  jobs of this run that Slurm has
function Pace:note_full(now, refused, queued)
  self.limited_at = now
  if refused > 1 then
    self.array = refused // 2
  elseif queued > 0 then
    self.window, self.array = queued, queued
  else
    self:hold_back(now)
  end
end

return M
