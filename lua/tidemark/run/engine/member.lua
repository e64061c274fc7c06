-- The trials of one recipe in a run's state. A suite has a member for each of its recipes, and any
-- other run has a single one, without an id.
local RELATIONS = require "tidemark.recipe.suite.relations"
local tables = require "tidemark.util.tables"

local M = {}

---@class MemberRules  how a member stands to the others, which it names by id
---@field id? string
---@field after string[]
---@field after_start string[]
---@field after_end string[]
---@field until_done string[]
---@field fail_fast? boolean  any member's failure stops it
---@field policy? Policy  in place of the run's

---@class Member: MemberRules
---@field trials Trial[]  of all kinds, in the order of work
---@field precision? Precision
---@field steps SteeredStep[]  of a search that chooses as it goes
---@field cursor integer  no trial before this place is waiting to be submitted
---@field unsettled integer
---@field passed integer  measured trials
---@field failed integer  likewise
---@field setbacks integer  measured trials that did not end as the plan meant them to
local Member = {}
Member.__index = Member

---The reasons for skipping a trial that are no setback.
M.SKIPPED_BY_PLAN = tables.set({ "unavailable", "until_done" })

---@param rules table
---@return Member
function M.new(rules)
  local member = { id = rules.id, policy = rules.policy, fail_fast = rules.fail_fast }
  for _, relation in ipairs(RELATIONS) do
    member[relation] = rules[relation] or {}
  end
  local empty = { trials = {}, cursor = 1, unsettled = 0, passed = 0, failed = 0, setbacks = 0 }
  empty.steps = {}
  return setmetatable(tables.merge(member, empty), Member)
end

---@param trial Trial
---@return boolean
function M.is_setback(trial)
  if trial.status == "skipped" then
    return not M.SKIPPED_BY_PLAN[trial.verdict.reason]
  end
  return trial.status == "failed" or trial.status == "cancelled"
end

---Enters a trial's status in the counts, or takes it out.
---@param trial Trial
---@param change 1|-1
function Member:count(trial, change)
  local status = trial.status
  if status == "pending" then
    self.unsettled = self.unsettled + change
    if trial.place < self.cursor then
      self.cursor = trial.place
    end
  elseif trial.kind == "trial" and status == "passed" then
    self.passed = self.passed + change
  elseif trial.kind == "trial" and M.is_setback(trial) then
    self.setbacks = self.setbacks + change
    self.failed = self.failed + (status == "failed" and change or 0)
  end
end

---Trials that are neither settled nor with the backend, in the order of work.
---@return fun(): Trial?
function Member:waiting()
  local trials = self.trials
  local function next_from(place)
    while trials[place] and (trials[place].status ~= "pending" or trials[place].open) do
      place = place + 1
    end
    return place
  end
  self.cursor = next_from(self.cursor)
  local place = self.cursor - 1
  return function()
    place = next_from(place + 1)
    return trials[place]
  end
end

return M
