-- Shows progress on stderr: one line that is redrawn on a terminal, and plain lines anywhere else.
local core = require "tidemark.core"
local grid = require "tidemark.util.grid"
local tally_of = require("tidemark.results.status").tally
local terminal = require "tidemark.util.terminal"
local text = require "tidemark.util.text"
local units = require "tidemark.util.units"
local waiting_words = require("tidemark.report.terminal.status").waiting
local wording = require "tidemark.report.wording"

local M = {}

local REDRAW_GAP, SHORTEST_LINE_GAP, LONGEST_LINE_GAP = 0.1, 2, 60
local MOST_RETRIES_TOLD = 10

---@class Progress
---@field quiet boolean
---@field began number
---@field shown_at? number
---@field shown? string  the last line, without its timing
---@field first_done? { at: number, count: integer }
---@field first_failure? string
---@field told table<string, true>
---@field retries_told integer
local Progress = {}
Progress.__index = Progress

---@param quiet? boolean
---@return Progress
function M.new(quiet)
  local progress =
    { quiet = quiet or false, began = core.system.monotonic(), told = {}, retries_told = 0 }
  return setmetatable(progress, Progress)
end

Progress.__close = terminal.clear

---Each message is shown once.
---@param message string
function Progress:tell(message)
  if not self.quiet and not self.told[message] then
    self.told[message] = true
    terminal.say(text.printable(message))
  end
end

---Failures are reported when the run ends, so until then only the redrawn line names one.
---@param verdict table
function Progress:announce(verdict)
  if verdict.status == "failed" and not (self.first_failure or verdict.expected_failure) then
    local who = type(verdict.trial) == "number" and "trial " .. verdict.trial or verdict.trial
    self.first_failure = text.printable(("%s: %s"):format(who, verdict.message))
  elseif
    verdict.status == "pending"
    and verdict.fault
    and self.retries_told < MOST_RETRIES_TOLD
  then
    self.retries_told = self.retries_told + 1
    self:tell(("trial %s will be tried again: %s"):format(verdict.trial, verdict.message))
  end
end

local function count_done(counts)
  return counts.passed + counts.failed + counts.cancelled + counts.skipped
end

---The time left is estimated from the rate since work began, so that a wait in the queue does not
---count.
---@param counts table<string, integer>
---@param now number
---@return string? words
function Progress:timing(counts, now)
  local done, first = count_done(counts), self.first_done
  if not first or (counts.running == 0 and done == first.count) then
    self.first_done = { at = now, count = done }
  elseif done > first.count then
    local seconds_each = (now - first.at) / (done - first.count)
    local left = math.ceil(seconds_each * (counts.pending + counts.running))
    return ("about %s left"):format(units.format_time(left))
  end
  local elapsed = math.floor(now - self.began)
  return elapsed > 0 and units.format_time(elapsed) .. " so far" or nil
end

---Plain lines are not erased, so a short run prints none, and a long one prints them ever more
---rarely.
---@param now number
---@param redraws boolean
---@return boolean
function Progress:is_due(now, redraws)
  if redraws then
    return not self.shown_at or now - self.shown_at >= REDRAW_GAP
  end
  local gap = math.min(LONGEST_LINE_GAP, math.max(SHORTEST_LINE_GAP, (now - self.began) / 20))
  return now - (self.shown_at or self.began) >= gap
end

---@param ... string?
---@return string
local function join(...)
  local parts = {}
  for index = 1, select("#", ...) do
    parts[#parts + 1] = select(index, ...)
  end
  return table.concat(parts, "; ")
end

---@param state State
---@param trouble? string
function Progress:update(state, trouble)
  local now, width = core.system.monotonic(), terminal.width()
  if self.quiet or not self:is_due(now, width ~= nil) then
    return
  end
  local tally = tally_of(state)
  local counts, done = tally.counts, count_done(tally.counts)
  local total = done + counts.pending + counts.running
  local head = ("[%d/%d] %s"):format(
    done,
    total,
    wording.counts(counts, nil, state.expected_failures)
  )
  local waiting = waiting_words(tally.waiting)
  trouble = trouble and text.printable(trouble)

  local preparing = wording.PREPARING[tally.preparing]
  local untimed = join(head, preparing, waiting, trouble)
  local line = join(head, self:timing(counts, now), preparing, waiting, trouble)
  if state.diagnosis then
    -- Each round prints a line when it ends, and nobody knows how many trials are to come.
    untimed = join(preparing, waiting, trouble)
    local round = ("round %d"):format(#state.diagnosis.rounds)
    local running = counts.running > 0 and text.plural(counts.running, "group") .. " running" or nil
    line = join(round, width and running or nil, preparing, waiting, trouble)
  end
  if width then
    terminal.redraw(grid.clip(join(line, self.first_failure), width - 1))
  elseif untimed ~= self.shown and untimed ~= "" then
    terminal.say(line)
  end
  self.shown, self.shown_at = untimed, now
end

return M
