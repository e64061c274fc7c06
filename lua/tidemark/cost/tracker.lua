-- Writes the charges of a run's ended jobs into its journal, and holds the run to its budget.
local allocations = require "tidemark.cost.allocations"
local batches = require "tidemark.run.engine.batches"
local billing = require "tidemark.cost.billing"
local budgets = require "tidemark.cost.budget"
local charges = require "tidemark.cost.charges"
local core = require "tidemark.core"
local frozen = require "tidemark.cost.frozen"
local fs = require "tidemark.util.fs"
local models = require "tidemark.cost.model"
local problem = require "tidemark.util.problem"
local records = require "tidemark.job.records"
local tables = require "tidemark.util.tables"

local M = {}

---The interval is well within the 300 s for which the controller remembers a job by default.
local INTERVAL = 60

---A pack's last verdict can come a moment before its job ends.
local LAST_TRIES, PAUSE = 6, 0.1

---@class CostTracker
---@field folder Folder
---@field driver Driver
---@field session SlurmSession
---@field asked number  when Slurm was last asked
---@field trouble? string  why jobs could not be charged then
---@field gap number  the least time between urgent questions
---@field is_holding? boolean  the budget keeps a job waiting
---@field package known? CostModel
---@field package worst? PriceOf
local CostTracker = {}
CostTracker.__index = CostTracker

---@param folder Folder  one that the user trusts, since its cost rules may be Lua
---@param driver Driver
---@return CostTracker
function M.new(folder, driver)
  local tracker = { folder = folder, driver = driver, session = driver.session, gap = 0 }
  tracker.asked = core.system.monotonic()
  return setmetatable(tracker, CostTracker)
end

---Raises unless both the rules and the cluster's own facts are at hand.
---@return CostModel
function CostTracker:model()
  if not self.known then
    local site, why_not = frozen.site(self.folder)
    site = problem.check(site, why_not, "EUNKNOWN")
    local facts = billing.read(self.session.connection, self.folder.cluster)
    self.known = models.new(site, function()
      return facts
    end)
  end
  return self.known
end

---@param folder Folder
---@param attempt Attempt
---@return AttemptTime
local function time_of(folder, attempt)
  local dir = folder:attempt_path(attempt)
  local status = records.parse_status(fs.read(dir .. "/.status") or "")
  if not status or status.stopped then
    return { started = fs.kind(dir) == "directory" }
  end
  local seconds = 0
  for _, step in pairs(status.steps) do
    seconds = seconds + step.seconds
  end
  return { started = true, seconds = seconds }
end

---@param job Attempt[]
---@param found JobAllocations
---@return Charge
function CostTracker:charge_of(job, found)
  local needs_times = #job > 1 or not found.allocations
  local times = tables.map(needs_times and job or {}, function(attempt)
    local time, submission = time_of(self.folder, attempt), attempt.submission
    local wanted = self.driver.unit_of(attempt.trial).request
    if submission.is_held or submission.rounds then
      time.nodes, time.limit = #(attempt.trial.hosts or wanted.nodelist), wanted.time
    end
    return time
  end)
  local trials = batches.trials_of(job)
  local request = batches.request_of(trials, self.driver.unit_of, nil, job[1].submission)
  local ended = tables.merge(found, { request = request, times = times })
  local charge = charges.of(self:model(), ended, core.system.now())
  charge.element = job[1].element
  return charge
end

---@param attempts Attempt[]  the first of each job, all of one submission
---@param found table<Attempt, JobAllocations>
function CostTracker:record(attempts, found)
  local name = attempts[1].submission.name
  local event = { event = "charge", name = name, jobs = {}, detail = {} }
  local earlier = self.driver.state.charges.submissions[name].charges or {}
  for _, attempt in ipairs(attempts) do
    if found[attempt] and (found[attempt].allocations or not earlier[attempt.element]) then
      local charge = self:charge_of(attempt.submission.jobs[attempt.element + 1], found[attempt])
      table.insert(event.jobs, charge)
      table.insert(event.detail, charge.detail)
      charge.detail = nil
    end
  end
  if #event.jobs > 0 then
    self.driver:record(event)
  end
end

---@param due Attempt[][]
---@return string? trouble
function CostTracker:charge_all(due)
  local trouble
  self:model()
  for connection, alike in self.session.cache:by_cluster(tables.map(due, tables.field(1))) do
    local found, failure = allocations.of(connection, self.folder, alike)
    trouble = failure or trouble
    for _, attempts in ipairs(tables.group(alike, tables.field("submission"))) do
      self:record(attempts, found)
    end
  end
  return trouble
end

---A failure of Slurm or of the cost rules leaves the jobs to be charged later. Any other is raised.
local RETRIED = tables.set({ "ESLURM", "ENOSLURM", "EUNKNOWN" })

---@param due Attempt[][]
function CostTracker:ask(due)
  self.asked, self.trouble = core.system.monotonic(), nil
  local trouble, failure = problem.attempt(self.charge_all, self, due)
  if failure and not RETRIED[failure.code] then
    error(failure, 0)
  end
  self.trouble = trouble or failure and failure.message
end

---Slurm is asked seldom, unless a job or a budget's first decision waits for the answer.
function CostTracker:collect()
  local charged = self.driver.state.charges
  local is_urgent = self.is_holding or charged.budget and not self.worst
  if core.system.monotonic() - self.asked < (is_urgent and self.gap or INTERVAL) then
    return
  end
  local due = charged:due()
  if #due > 0 then
    self:ask(due)
    local charged_none = #charged:due() == #due
    self.gap = charged_none and math.min(INTERVAL, math.max(PAUSE, 2 * self.gap)) or 0
  end
end

---Charges the jobs that remain at the end of a run. Slurm is asked a few times if need be, since
---this driver gets no later chance.
function CostTracker:finish()
  local charged = self.driver.state.charges
  local due = charged:due(core.system.now())
  for try = 1, LAST_TRIES do
    if #due == 0 or try > 1 and self.trouble then
      return
    elseif try > 1 then
      core.process.wait({}, PAUSE * 2 ^ (try - 2))
    end
    self:ask(due)
    due = charged:due()
  end
end

---Makes this the whole run's budget, and reopens the trials that an earlier budget skipped.
---@param given GivenBudget
function CostTracker:set_budget(given)
  local state = self.driver.state
  local requests = tables.map(state.trials, function(trial)
    local can_run = not trial.is_replaced and (trial.verdict or {}).reason ~= "unavailable"
    return can_run and self.driver.unit_of(trial).request or nil
  end)
  local budget = budgets.check(given, self:model(), requests)
  self.driver:record(
    { event = "budget", amounts = tables.merge(state.charges.budget, budget) },
    true
  )
  local again = budgets.to_reopen(state)
  if #again > 0 then
    self.driver:record({ event = "reopen", trials = again })
  end
end

---@return string? trouble  that keeps jobs waiting
function CostTracker:why_waiting()
  if self.is_holding and self.trouble then
    return "the budget needs the cost of ended jobs: " .. self.trouble
  end
end

---@param limits Limits
---@return Limits limits  with the budget's check of each job, if there is a budget
function CostTracker:restrict(limits)
  local driver = self.driver
  if driver.state.charges.budget and limits.window > 0 then
    local model = self:model()
    self.worst, self.is_holding = self.worst or budgets.prices(model, model.worst), false
    limits.admit = budgets.admission(driver.state, driver.unit_of, self.worst, function()
      self.is_holding = true
    end)
  end
  return limits
end

return M
