-- The part of a run's state that says what its jobs cost, and which are still to be priced.
local amounts = require "tidemark.util.amounts"
local tables = require "tidemark.util.tables"

local M = {}

---@class ChargeDetail  read only for results
---@field allocations? Allocation[]  as Slurm recorded them; only the journal keeps these
---@field per_hour? Cost  of the last of them
---@field nodes? integer  of the last of them
---@field shares? number[]  of a pack's attempts, adding up to 1

---@class Charge
---@field element integer
---@field cost? Cost  absent if the job cannot be priced
---@field estimated? boolean
---@field why? string  why it is an estimate, or has no cost
---@field expires? number  until then, Slurm's record may still turn up and replace it
---@field detail? ChargeDetail

---@class Submission
---@field charges? table<integer, Charge>  by element, from 0; absent if the run has no prices
---@field uncharged? integer  jobs without a charge
---@field unpriced? integer  jobs without a cost

---@class RunCharges
---@field submissions table<string, Submission>  all of them by name, also after their verdicts
---@field unpriced table<string, Submission>  those whose cost is not all known
---@field provisional table<string, Submission>  those with a charge that is to come, or may change
---@field spent Cost
---@field budget? Cost
local RunCharges = {}
RunCharges.__index = RunCharges

---@return RunCharges
function M.new()
  return setmetatable({ submissions = {}, unpriced = {}, provisional = {}, spent = {} }, RunCharges)
end

---@param submission Submission
function RunCharges:add(submission)
  local name, size = submission.name, submission.size
  submission.charges, submission.uncharged, submission.unpriced = {}, size, size
  self.submissions[name] = submission
  self.unpriced[name], self.provisional[name] = submission, submission
end

---@param name string  of a submission that never became jobs
function RunCharges:remove(name)
  self.submissions[name], self.unpriced[name], self.provisional[name] = nil, nil, nil
end

---@param spent Cost
---@param submission Submission
---@param charge Charge
---@param change 1|-1
local function count(spent, submission, charge, change)
  submission.uncharged = submission.uncharged - change
  if charge.cost then
    submission.unpriced = submission.unpriced - change
    amounts.add(spent, charge.cost, change)
  end
end

---@param submission Submission
local function may_change(submission)
  for _, charge in pairs(submission.uncharged == 0 and submission.charges or {}) do
    if charge.expires then
      return true
    end
  end
  return submission.uncharged > 0
end

---@param event { name: string, jobs: Charge[], detail?: ChargeDetail[] }
function RunCharges:record(event)
  local submission = self.submissions[event.name]
  for index, charge in ipairs(event.jobs) do
    if submission.charges[charge.element] then
      count(self.spent, submission, submission.charges[charge.element], -1)
    end
    charge.detail = event.detail and event.detail[index]
    if charge.detail then
      charge.detail.allocations = nil
    end
    submission.charges[charge.element] = charge
    count(self.spent, submission, charge, 1)
  end
  self.unpriced[event.name] = submission.unpriced > 0 and submission or nil
  self.provisional[event.name] = may_change(submission) and submission or nil
end

---Returns the jobs to ask Slurm about: their attempts have verdicts, but their charges are missing.
---@param now? number  with it, also those whose estimates may still be replaced
---@return Attempt[][] jobs
function RunCharges:due(now)
  local due = {}
  for _, submission in tables.sorted_pairs(self.provisional) do
    for index, job in ipairs(submission.jobs) do
      local charge = submission.charges[index - 1]
      local is_wanted = not charge or now and now < (charge.expires or 0)
      if is_wanted and not tables.any(job, tables.field("is_open")) then
        due[#due + 1] = job
      end
    end
  end
  return due
end

return M
