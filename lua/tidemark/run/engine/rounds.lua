-- Forms the jobs of trials that share an allocation. A round is a set of trials that have no host
-- in common, and run at the same time.
local packs = require "tidemark.job.packs"
local tables = require "tidemark.util.tables"

local M = {}

---@class RoundLayout  of a job whose trials run in rounds; its submission keeps these
---@field rounds? integer[]  how many of the job's trials each round has
---@field width? integer  how many it counts as, if there is a limit on jobs that run at once

---@class PlannedJob: RoundLayout
---@field [integer] Trial
---@field stages? Trial[][][]  what it was made of, so that it can be halved

---@param stages Trial[][][]
---@param is_limited boolean
---@return PlannedJob
local function job_of(stages, is_limited)
  local job, widest = { rounds = {}, stages = stages }, 1
  for _, stage in ipairs(stages) do
    for turn = 1, packs.length(stage) do
      local before = #job
      for _, turns in ipairs(stage) do
        job[#job + 1] = turns[turn]
      end
      table.insert(job.rounds, #job - before)
    end
    widest = math.max(widest, #stage)
  end
  job.width = is_limited and widest or nil
  return job
end

---A plan's points come in an order that gives few rounds, so they are placed in that order. The
---rounds then take the order of work, which is shuffled.
---@param trials Trial[]  in the order of work
---@param unit_of fun(trial: Trial): FrozenPoint
---@param width number
---@return Trial[][][] stages
local function stages_of(trials, unit_of, width)
  local function hosts_of(trial)
    return unit_of(trial).request.nodelist
  end
  local repetitions = tables.group(trials, tables.field("repetition"))
  local stages = {}
  for _, alike in ipairs(repetitions) do
    local together = tables.group(alike, function(trial)
      return trial.turns or trial
    end)
    table.sort(together, function(a, b)
      return a[1].point < b[1].point or a[1].point == b[1].point and a[1].index < b[1].index
    end)
    local own = tables.sorted_by(packs.stages(together, hosts_of, width), function(stage)
      return stage[1][1].index
    end)
    tables.extend(stages, own)
  end
  return stages
end

---@param trials Trial[]  of one member
---@param unit_of fun(trial: Trial): FrozenPoint
---@param limits Limits
---@param most_rounds number  in one job
---@return PlannedJob[]
function M.jobs(trials, unit_of, limits, most_rounds)
  local member, steps = trials[1].member, 1
  for _, trial in ipairs(trials) do
    steps = math.max(steps, unit_of(trial).steps)
  end
  local at_once = math.min(
    limits.parallel_jobs or math.huge,
    member.policy and member.policy.max_parallel or math.huge,
    member.suite and member.suite.max_parallel or math.huge
  )
  local most_trials = math.max(1, limits.steps() // steps)
  local parts, rounds, count = {}, math.huge, 0
  for _, stage in ipairs(stages_of(trials, unit_of, math.min(at_once, most_trials))) do
    local length = packs.length(stage)
    rounds, count = rounds + length, count + length * #stage
    if not parts[1] or rounds > most_rounds or count > most_trials then
      parts[#parts + 1], rounds, count = {}, length, length * #stage
    end
    table.insert(parts[#parts], stage)
  end
  return tables.map(parts, function(stages)
    return job_of(stages, at_once < math.huge)
  end)
end

---@param job PlannedJob
---@return PlannedJob[]? halves  nil if it cannot be cut
function M.halves(job)
  local stages = job.stages or {}
  return stages[2]
    and tables.map(tables.chunks(stages, (#stages + 1) // 2), function(half)
      return job_of(half, job.width ~= nil)
    end)
end

---Unless they are exclusive, Slurm would run two jobs of rounds on the same hosts at once.
---@param batches Batch[]  of which those with rounds are made to wait for each other
function M.keep_apart(batches)
  local last_on = {}
  for _, batch in ipairs(batches) do
    local is_awaited = {}
    for _, host in ipairs(batch.jobs[1].rounds and batch.request.nodelist or {}) do
      local earlier = last_on[host]
      if earlier and not is_awaited[earlier] then
        batch.waits_for_wave = tables.extend(batch.waits_for_wave or {}, { earlier })
        is_awaited[earlier] = true
      end
      last_on[host] = batch
    end
  end
end

return M
