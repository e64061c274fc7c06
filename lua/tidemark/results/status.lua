-- The status of a run: how many trials are in each state, and which had problems.
local collect = require "tidemark.results.collect"
local core = require "tidemark.core"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---This many problems are enough to show the causes, and `status` then need not convert every trial.
local MOST_PROBLEMS = 1000

---@class Status
---@field format integer
---@field run string
---@field name string
---@field dir string
---@field backend string
---@field counts table<string, integer>  trials by status
---@field expected_failures integer  how many of the failed trials were expected to fail
---@field waiting table<string, integer>  queued trials by Slurm's reason
---@field jobs string[]  the ids of the jobs, or arrays, that have trials still to be judged
---@field unsubmitted integer
---@field finished boolean
---@field ok boolean  finished, and something ran, and all that ran ended as expected
---@field driver? { host: string, pid: integer }
---@field problems TrialResult[]
---@field notes string[]  filled in by frontend/api/run.lua
---@field acceptance? Acceptance  likewise, if the run has acceptance checks
---@field diagnosis? Diagnosis  likewise; `ok` is then the diagnosis's
---@field trials? TrialResult[]  those that were asked about

---@class TrialCounts
---@field counts table<string, integer>
---@field waiting table<string, integer>
---@field preparing? string  the kind of trial that is running, if it is a build or a warm-up
---@field open integer  trials that are with the backend

---@param state State
---@return TrialCounts
function M.tally(state)
  local counts = tables.merge(state.counts, { running = 0 })
  local tally = { counts = counts, waiting = {}, open = 0 }
  for _, attempt in ipairs(state:open_attempts()) do
    local is_measured = attempt.trial.kind == "trial"
    local why = attempt.job_state and attempt.job_state.why
    if is_measured then
      tally.open = tally.open + 1
    end
    if why then
      tally.waiting[why] = (tally.waiting[why] or 0) + 1
    elseif attempt.is_running and is_measured then
      counts.running, counts.pending = counts.running + 1, counts.pending - 1
    elseif attempt.is_running then
      tally.preparing = attempt.trial.kind
    end
  end
  return tally
end

---@param state State
---@return string[]
local function job_ids(state)
  local ids = tables.map(state:open_attempts(), function(attempt)
    return attempt.submission.id
  end)
  return core.json.array(tables.sorted_by(tables.keys(tables.set(ids)), text.natural_key))
end

---Finds skipped trials that can run after all, because a reparse or a repeat has undone the failure
---that they were skipped for.
---@param state State
---@param problems Trial[]
---@return Member? member  the first that has such trials
local function find_unblocked(state, problems)
  local blocked = tables.filter(problems, function(trial)
    return trial.verdict.reason == "dependency"
  end)
  for _, trials in ipairs(tables.group(blocked, tables.field("member"))) do
    local skip = require("tidemark.run.engine.suite_order").of(state, trials[1].member).skip
    if not skip or skip.reason ~= "dependency" then
      return trials[1].member
    end
  end
end

---A build or a warm-up has failed as expected if a trial that needs it has.
---@param state State
---@return boolean has_failure  that was not expected
---@return Trial[] problems  of which those that were expected come last
local function find_problems(state)
  local failures, excused, unexpected, expected = {}, {}, {}, {}
  for _, trial in ipairs(state.trials) do
    if trial.status ~= "passed" and trial.status ~= "pending" then
      local is_expected = trial.verdict.expected_failure
      local list = is_expected and expected or unexpected
      list[#list + 1] = trial.kind == "trial" and #list < MOST_PROBLEMS and trial or nil
      if is_expected and trial.status == "failed" then
        excused[#excused + 1] = trial.after
      elseif trial.status ~= "skipped" then
        failures[#failures + 1] = trial
      end
    end
  end
  table.move(expected, 1, MOST_PROBLEMS - #unexpected, #unexpected + 1, unexpected)
  return #tables.without(failures, excused) > 0, unexpected
end

---@param folder Folder
---@param state State
---@param driver? Holder  the process that is at work on the run
---@return Status status  as yet without notes
---@return Member? unblocked  whose trials were skipped for a failure that is now undone
---@return string? preparing  as in TrialCounts
function M.of(folder, state, driver)
  local tally, has_failure, problems = M.tally(state), find_problems(state)
  local has_run = state.counts.passed + state.expected_failures > 0
  local unblocked = not has_failure and find_unblocked(state, problems) or nil
  local finished = state:is_finished()
  local status = {
    format = 1,
    run = folder.manifest.run,
    name = folder.manifest.name,
    dir = folder.path,
    backend = folder.manifest.backend,
    counts = tally.counts,
    expected_failures = state.expected_failures,
    waiting = tally.waiting,
    jobs = job_ids(state),
    unsubmitted = state.counts.pending - tally.open,
    finished = finished,
    ok = finished and not (has_failure or unblocked) and has_run,
    driver = driver and { host = driver.host, pid = driver.pid },
    problems = core.json.array(
      collect.trials(state.routine and state.routine.folder or folder, problems)
    ),
    notes = core.json.array({}),
  }
  return status, unblocked, tally.preparing
end

---@class BackgroundWork  a member with `until_done` that has not stopped
---@field member Member
---@field jobs string[]  their ids, if the backend has any
---@field partners "ended"|"submitted"|"unsubmitted"  how far the members that it runs beside are

---@param state State
---@return BackgroundWork[]
function M.background(state)
  return tables.map(state.members, function(member)
    local open = member.until_done[1] and state:open_attempts({ member.id }) or {}
    local live = tables.filter(open, function(attempt)
      return (attempt.job_state or {}).phase ~= "ended"
    end)
    if #live == 0 then
      return nil
    end
    local left = 0
    for _, id in ipairs(member.until_done) do
      left = left + state.member_by_id[id].unfinished
    end
    local is_submitted = #state:open_attempts(member.until_done) == left
    local ids = tables.map(live, function(attempt)
      return attempt.submission.id
    end)
    return {
      member = member,
      jobs = tables.keys(tables.set(ids)),
      partners = left == 0 and "ended" or is_submitted and "submitted" or "unsubmitted",
    }
  end)
end

---Restricts the counts and problems to some trials. The other fields still describe the whole run.
---@param status Status
---@param trials TrialResult[]
function M.narrow(status, trials)
  for name in pairs(status.counts) do
    status.counts[name] = 0
  end
  for _, trial in ipairs(trials) do
    status.counts[trial.status] = status.counts[trial.status] + 1
  end
  status.trials = trials
  status.expected_failures = #tables.filter(trials, function(trial)
    return trial.status == "failed" and trial.expected_failure
  end)
  status.problems = tables.filter(trials, function(trial)
    return trial.reason or trial.status == "cancelled"
  end)
end

---@param status Status
---@return boolean  whether a trial has failed that was not expected to
function M.has_failures(status)
  return status.counts.failed > status.expected_failures
end

return M
