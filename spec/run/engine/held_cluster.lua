-- A scheduler in memory for a diagnosis: one job at a time holds the hosts of a simulated fabric,
-- and runs the rounds that are handed over. Builds pass at once, unless `case.build_fails`.
local assert = require "luassert"
local fabrics = require "spec.support.fabric"
local tables = require "tidemark.util.tables"

local M = {}

M.CRASH = {}

local Cluster = { patience = 3, durable = true }
Cluster.__index = Cluster

local function folder_of(attempt)
  return attempt.trial.id .. "." .. attempt.serial
end

function M.new(case)
  local cluster = { case = case, time = 0, jobs = {}, by_name = {}, folders = {}, runs = {} }
  cluster.down = {}
  return setmetatable(cluster, Cluster)
end

function Cluster:maybe_crash()
  if self.case.crashes and self.case.crashes() then
    error(M.CRASH, 0)
  end
end

function Cluster:submit(submission, batch)
  self:maybe_crash()
  local job = { id = tostring(#self.jobs + 1), request = batch.request, rounds = {}, over = 0 }
  job.hosts, job.is_held = tables.merge(batch.request.nodelist), batch.is_held
  if not batch.is_held then
    local code = self.case.build_fails and 2 or 0
    local status = { steps = { build = { code = code, ranks = {} } }, code = code }
    self.folders[folder_of(submission.attempts[1])], job.ended = { status = status }, true
  end
  table.insert(self.jobs, job)
  self.by_name[submission.name] = job
  self:maybe_crash()
  return { id = job.id, notices = {} }
end

function Cluster:hand_over(held, round)
  self:maybe_crash()
  local job = self.by_name[held.name] or { rounds = {} }
  job.rounds[round.number] = tables.map(round.attempts, function(attempt)
    return { folder = folder_of(attempt), hosts = attempt.trial.hosts, id = attempt.trial.id }
  end)
end

function Cluster:release(held)
  self:maybe_crash();
  (self.by_name[held.name] or {}).ended = true
end

function Cluster:expire(attempts)
  for _, attempt in ipairs(attempts) do
    local run = self.folders[folder_of(attempt)]
    run.expired, run.due = true, self.time
  end
end

function Cluster:cancel(attempts)
  for _, attempt in ipairs(attempts) do
    self:kill(self.by_name[attempt.submission.name] or {}, { status = "cancelled" })
  end
end

function Cluster.kill(_, job, cause)
  job.cause, job.ended = job.cause or not job.ended and cause or nil, true
end

function Cluster:outages(hosts)
  local outages = {}
  for _, host in ipairs(hosts) do
    outages[host] = self.down[host]
  end
  return outages
end

function Cluster:begin_round(job, round)
  local is_busy, is_allocated = {}, tables.set(job.request.nodelist)
  job.runs = tables.filter(round, function(run)
    for _, host in ipairs(run.hosts) do
      assert(not is_busy[host], "two groups of a round share a host")
      assert(is_allocated[host], "a group is outside the allocation")
      is_busy[host] = true
    end
    return self.folders[run.folder] == nil
  end)
  local groups = tables.map(job.runs, tables.field("hosts"))
  for index, value in ipairs(fabrics.measure_round(self.case.fabric, groups)) do
    local run = job.runs[index]
    run.value, run.due = value, self.time + (not value and self.case.hang_seconds or 10)
    self.folders[run.folder], self.runs[#self.runs + 1], run.began = run, run, self.time
    if self.case.on_start then
      self.case.on_start(run, job)
    end
  end
end

function Cluster:step(job)
  local next_round = job.rounds[job.over + 1]
  job.is_stuck = not job.has_begun
    and tables.any(job.hosts, function(host)
      return self.down[host]
    end)
  job.has_begun = not job.is_stuck
  job.hosts = tables.filter(job.hosts, function(host)
    return job.is_stuck or not (self.down[host] or {}).is_down
  end)
  if job.has_begun and not job.runs and next_round then
    self:begin_round(job, next_round)
  end
  local is_kept = tables.set(job.hosts)
  for _, run in ipairs(job.runs or {}) do
    for _, host in ipairs(run.hosts) do
      run.has_lost_host = run.has_lost_host or not is_kept[host]
    end
    if not run.ended and self.time >= run.due then
      local code = run.value and not run.has_lost_host and 0 or 1
      run.ended = self.time
      run.status = not run.expired
        and { steps = { run = { code = code, ranks = {} } }, code = code }
    end
  end
  if job.runs and tables.all(job.runs, tables.field("ended")) then
    job.over, job.runs = job.over + 1, nil
  end
end

function Cluster:tick()
  self.time = self.time + 10
  for _, job in ipairs(self.jobs) do
    if not job.ended and not self.is_suspended then
      self:step(job)
    end
  end
end

local STUCK = { status = "failed", reason = "unavailable", message = "the job cannot start" }
local NODE_FAILURE = { status = "failed", reason = "node_failure", fault = true }

function Cluster:sight(attempt)
  local job = self.by_name[attempt.submission.name]
  if not job then
    return { phase = "missing" }
  elseif not job.is_held then
    return { phase = "ended", found = { id = job.id } }
  end
  local number, run = attempt.submission.round.number, self.folders[folder_of(attempt)]
  local state = { found = { id = job.id }, round = number, is_over = number <= job.over }
  state.phase = job.ended and "ended" or job.has_begun and "running" or "queued"
  state.hosts = state.phase == "running" and job.hosts or nil
  state.is_suspended, state.is_late = self.is_suspended, number > 1
  state.hopeless = job.is_stuck and not (job.ended or self.case.may_wait) and STUCK or nil
  state.unstarted = job.ended and { status = "pending" } or nil
  if state.is_over then
    state.failure = run and run.has_lost_host and NODE_FAILURE or nil
  else
    state.cause, state.in_doubt = job.cause, true
  end
  return state
end

function Cluster:observe(attempts)
  local job_states = {}
  for _, attempt in ipairs(attempts) do
    job_states[attempt] = self:sight(attempt)
  end
  return job_states
end

function Cluster:inspect(attempt)
  local run = self.folders[folder_of(attempt)]
  if not run or (run.began or 0) > self.time then
    return { claimed = false, fenced = run == false }
  end
  return { claimed = true, status = run.status or nil, expired = run.expired }
end

function Cluster:fence(attempt)
  self.folders[folder_of(attempt)] = self.folders[folder_of(attempt)] or false
  return not self.folders[folder_of(attempt)]
end

function Cluster:value_of(trial, serial)
  return self.folders[folder_of({ trial = trial, serial = serial })].value
end

return M
