-- Groups the trials that are ready into jobs, and the jobs into batches for the backend.
local packs = require "tidemark.job.packs"
local rounds = require "tidemark.run.engine.rounds"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@class Batch  jobs that are to become one submission
---@field request Request
---@field trial_seconds? number
---@field jobs PlannedJob[]  one, if it has rounds
---@field is_held? boolean  its one job runs rounds as they are handed over
---@field after string[]  submissions to wait for
---@field throttle? integer  the most of its jobs that may run at once
---@field waits_for_wave? Batch[]  the wave before its own, from the same decision
---@field awaits? string[]  members whose open attempts must pass first
---@field follows? string[]  members whose open attempts must end first

---@return string names  of the open submissions that the trial's job has to wait for, with spaces
local function awaited(trial)
  if not (trial.after and trial.after.open or trial.turns) then
    return ""
  end
  local names = tables.map(trial.turns or { trial }, function(one)
    return one.after and one.after.open and one.after.open.submission.name
  end)
  return table.concat(tables.keys(tables.set(names)), " ")
end

---@param attempts Attempt[]
---@return Trial[]
function M.trials_of(attempts)
  return tables.map(attempts, tables.field("trial"))
end

local function pack_size(request, limits)
  if not limits.pack or not request.time then
    return limits.pack or 1
  end
  local room = packs.room(request.time, limits.longest(request.partition))
  return math.max(1, math.floor(math.min(limits.pack, room)))
end

---Returns the hosts of all the points that share an allocation, since the job needs each of them.
local function hosts_of(trials, unit_of)
  local hosts = {}
  for _, trial in ipairs(trials) do
    for _, host in ipairs(unit_of(trial).guest and unit_of(trial).request.nodelist or {}) do
      hosts[host] = true
    end
  end
  return tables.keys(hosts)
end

---@param trials PlannedJob  that share a job
---@param unit_of fun(trial: Trial): FrozenPoint
---@param size? integer  the rounds that its time limit must allow for; by default its own
---@param submission? Submission  if the job exists, since a revision may have changed its trials
---@return Request
function M.request_of(trials, unit_of, size, submission)
  if submission and submission.is_held then
    return submission.request
  end
  local request = tables.merge(submission and submission.request or unit_of(trials[1]).request)
  local hosts, sizes = hosts_of(trials, unit_of), (submission or trials).rounds
  size = sizes and #sizes or size or #trials
  if #hosts > 0 then
    request.nodelist, request.count = hosts, #hosts
  end
  if request.time and (size > 1 or sizes) then
    request.time = packs.seconds(request.time, size)
  end
  return request
end

---Trials that take turns stay together, even if that makes a pack larger than its size.
---@param trials Trial[]
---@param size integer
---@return Trial[][]
local function packs_of(trials, size)
  local jobs = {}
  local together = tables.group(trials, function(trial)
    return trial.turns or trial
  end)
  for _, unsplit in ipairs(together) do
    local last = jobs[#jobs]
    if last and #last + #unsplit <= size then
      tables.extend(last, unsplit)
    else
      jobs[#jobs + 1] = unsplit
    end
  end
  return jobs
end

---@param trials Trial[]  with one request, but for their hosts
---@param unit_of fun(trial: Trial): FrozenPoint
---@return boolean
local function can_run_in_rounds(trials, unit_of)
  local first = unit_of(trials[1])
  return first.steps ~= nil and #hosts_of(trials, unit_of) > #(first.request.nodelist or {})
end

---Repeats of a point go into different packs, so that one slow node does not affect them all. That
---is no reason to part those that run in rounds, whose nodes are given.
---Points that share an allocation pay for each other's hosts, so they must be of one member.
---@param ready Trial[]
---@param unit_of fun(trial: Trial): FrozenPoint
---@param limits Limits
---@return Trial[][] jobs
function M.jobs(ready, unit_of, limits)
  local function key_of(trial)
    local unit = unit_of(trial)
    local sharing = unit.guest and ("%s %s"):format(trial.member.id, unit.steps ~= nil)
    return ("%d %s %s %s"):format(unit.group, awaited(trial), limits.pack and trial.kind, sharing)
  end
  local jobs, is_in_rounds = {}, {}
  for _, alike in ipairs(limits.pack and tables.group(ready, key_of) or {}) do
    is_in_rounds[key_of(alike[1])] = can_run_in_rounds(alike, unit_of)
  end
  local groups = tables.group(ready, function(trial)
    local key = key_of(trial)
    return limits.pack and not is_in_rounds[key] and key .. " " .. trial.repetition or key
  end)
  for _, alike in ipairs(groups) do
    local size = alike[1].kind == "build" and 1 or pack_size(unit_of(alike[1]).request, limits)
    if is_in_rounds[key_of(alike[1])] then
      tables.extend(jobs, rounds.jobs(alike, unit_of, limits, size))
    else
      tables.extend(jobs, (limits.pack and packs_of or tables.chunks)(alike, size))
    end
  end
  return jobs
end

---@param jobs PlannedJob[]
---@param unit_of fun(trial: Trial): FrozenPoint
---@param limits Limits
---@return Batch[]
function M.form(jobs, unit_of, limits)
  local groups = tables.group(jobs, function(job)
    if job.rounds then
      return job
    end
    local hosts = table.concat(hosts_of(job, unit_of), ",")
    -- A short pack in an array of long ones would get more time than it was admitted with.
    local length = limits.admit and #job or 0
    return ("%d %s %s %d"):format(unit_of(job[1]).group, awaited(job[1]), hosts, length)
  end)
  local batches = {}
  for _, alike in ipairs(groups) do
    for _, chunk in ipairs(tables.chunks(alike, #alike > 1 and limits.array() or 1)) do
      local first, longest = chunk[1], 1
      for _, job in ipairs(chunk) do
        longest = math.max(longest, #job)
      end
      table.insert(batches, {
        request = M.request_of(first, unit_of, longest),
        trial_seconds = unit_of(first[1]).request.time,
        jobs = chunk,
        after = text.split(awaited(first[1]), " "),
      })
    end
  end
  rounds.keep_apart(batches)
  return batches
end

---Slurm throttles only within an array, so arrays go in waves, each waiting for the one before.
---@param batches Batch[]
---@param parallel_jobs number
---@param running string[]  the submissions that use up that limit now
function M.throttle(batches, parallel_jobs, running)
  local previous, wave, free = nil, {}, parallel_jobs
  for _, batch in ipairs(batches) do
    local width = batch.jobs[1].width
    if free < (width or 1) then
      previous, wave, free = wave, {}, parallel_jobs
    end
    batch.throttle = math.min(free, #batch.jobs)
    batch.waits_for_wave = tables.extend(batch.waits_for_wave or {}, previous)
    if not previous then
      batch.after = tables.keys(tables.set(tables.extend(batch.after, running)))
    end
    wave[#wave + 1], free = batch, free - (width or batch.throttle)
  end
end

return M
