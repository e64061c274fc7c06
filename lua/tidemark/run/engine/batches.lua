-- Forms trials that are ready into jobs, and jobs into submissions.
local tables = require "tidemark.util.tables"

local M = {}

---@class Unit  a point or a build, as frozen
---@field id string
---@field request Request
---@field group integer  equal for units whose jobs can be sent together
---@field guest? boolean

---@class Batch
---@field request Request
---@field trial_seconds? number
---@field jobs Trial[][]
---@field after string[]  submissions to wait for
---@field throttle? integer
---@field waits_for_wave? Batch[]  batches of this decision to wait for
---@field awaits? string[]  members whose open attempts must pass first
---@field follows? string[]  members whose open attempts must end first

---@class PlannedJob
---@field trials Trial[]
---@field hosts string[]
---@field after? string
---@field unit Unit
---@field key string  equal for jobs that can be sent together

local function awaited(state, trial)
  local before = trial.after and state.by_id[trial.after]
  return before and before.open and before.open.submission.name
end

---Seconds beyond the limits of its trials that a pack gets: to start, and between trials.
local SLACK_PER_PACK, SLACK_PER_TRIAL = 30, 2

---@param trial_seconds number
---@param trials integer
---@return number seconds  the time limit of a pack
function M.pack_seconds(trial_seconds, trials)
  return (trial_seconds + SLACK_PER_TRIAL) * trials + SLACK_PER_PACK
end

local function pack_size(request, limits)
  if not limits.pack or not request.time then
    return limits.pack or 1
  end
  local room = limits.longest(request.partition) - SLACK_PER_PACK
  return math.max(1, math.floor(math.min(limits.pack, room / (request.time + SLACK_PER_TRIAL))))
end

---Guests share one allocation over all their hosts.
local function hosts_of(trials, unit_of)
  local hosts = {}
  for _, trial in ipairs(trials) do
    for _, host in ipairs(unit_of(trial).guest and unit_of(trial).request.nodelist or {}) do
      hosts[host] = true
    end
  end
  return tables.keys(hosts)
end

---@param unit Unit
---@param hosts string[]
---@param size integer  trials in the job
---@return Request
local function job_request(unit, hosts, size)
  local request = tables.merge(unit.request)
  if #hosts > 0 then
    request.nodelist, request.count = hosts, #hosts
  end
  if request.time and size > 1 then
    request.time = M.pack_seconds(request.time, size)
  end
  return request
end

---@param trials Trial[]  that share a job
---@param unit_of fun(trial: Trial): Unit
---@return Request
function M.request_of(trials, unit_of)
  return job_request(unit_of(trials[1]), hosts_of(trials, unit_of), #trials)
end

---Repeats of a point go in different packs, so that they do not all share one node's luck.
---@param state State
---@param ready Trial[]
---@param unit_of fun(trial: Trial): Unit
---@param limits Limits
---@return PlannedJob[]
function M.jobs(state, ready, unit_of, limits)
  local jobs = {}
  local rounds = tables.group(ready, function(trial)
    local round = limits.pack and trial.kind .. trial.repetition or ""
    return ("%d %s %s"):format(unit_of(trial).group, awaited(state, trial), round)
  end)
  for _, round in ipairs(rounds) do
    local unit = unit_of(round[1])
    local size = round[1].kind == "build" and 1 or pack_size(unit.request, limits)
    for _, trials in ipairs(tables.chunks(round, size)) do
      local hosts, after = hosts_of(trials, unit_of), awaited(state, round[1])
      -- A short pack in an array of long ones would get more time than it was admitted with.
      local length = limits.admit and #trials or 0
      local key = ("%d %s %s %d"):format(unit.group, after, table.concat(hosts, ","), length)
      jobs[#jobs + 1] = { trials = trials, hosts = hosts, after = after, unit = unit, key = key }
    end
  end
  if limits.admit then
    table.sort(jobs, function(one, other)
      return one.trials[1].index < other.trials[1].index
    end)
  end
  return jobs
end

local function form_batch(jobs)
  local first, longest = jobs[1], 1
  for _, job in ipairs(jobs) do
    longest = math.max(longest, #job.trials)
  end
  return {
    request = job_request(first.unit, first.hosts, longest),
    trial_seconds = first.unit.request.time,
    jobs = tables.map(jobs, tables.field("trials")),
    after = { first.after },
  }
end

---@param jobs PlannedJob[]
---@param limits Limits
---@return Batch[]
function M.form(jobs, limits)
  local batches = {}
  for _, alike in ipairs(tables.group(jobs, tables.field("key"))) do
    for _, chunk in ipairs(tables.chunks(alike, #alike > 1 and limits.array() or 1)) do
      table.insert(batches, form_batch(chunk))
    end
  end
  return batches
end

---Slurm throttles only within an array, so arrays go in waves that each wait for the one before.
---@param batches Batch[]
---@param lanes number
---@param occupants string[]  the submissions that have those lanes now
function M.throttle(batches, lanes, occupants)
  local previous, wave, free = nil, {}, lanes
  for _, batch in ipairs(batches) do
    if free == 0 then
      previous, wave, free = wave, {}, lanes
    end
    batch.throttle = math.min(free, #batch.jobs)
    batch.waits_for_wave = previous
    if not previous then
      batch.after = tables.keys(tables.set(tables.extend(batch.after, occupants)))
    end
    wave[#wave + 1], free = batch, free - batch.throttle
  end
end

return M
