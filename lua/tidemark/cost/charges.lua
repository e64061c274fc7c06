-- Works out a job's charge from what Slurm recorded of it and from the times of its attempts.
local amounts = require "tidemark.util.amounts"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"

local M = {}

---The accounting gets this many seconds to hear of a job that the controller has forgotten.
local RECORD_WAIT = 86400

local NO_RECORD = "Slurm has no record of the job"

---@class AttemptTime  how long an attempt used its job
---@field started boolean
---@field seconds? number  absent if it was cut short
---@field nodes? integer  its own, in a job of rounds
---@field limit? number  likewise

---@class EndedJob: JobAllocations
---@field request Request
---@field times AttemptTime[]

---@param times AttemptTime[]
---@return number seconds, integer cut_short
local function measured(times)
  local seconds, cut_short = 0, 0
  for _, time in ipairs(times) do
    seconds = seconds + (time.seconds or 0)
    cut_short = cut_short + (time.started and not time.seconds and 1 or 0)
  end
  return seconds, cut_short
end

---In a job of rounds, the idle nodes are paid for in proportion to the nodes and time that each
---attempt used. One that was cut short counts up to its limit.
---@param times AttemptTime[]
---@param elapsed number
---@return AttemptTime[] times  in node-seconds
local function on_own_nodes(times, elapsed)
  return tables.map(times, function(time)
    local seconds = time.seconds or time.started and math.min(time.limit or elapsed, elapsed) or 0
    return { started = time.started, seconds = seconds * time.nodes }
  end)
end

---Each attempt pays for the time that it took. One that was cut short took what is left over.
---@param times AttemptTime[]
---@param elapsed number  the job's seconds
---@return number[] shares
function M.shares(times, elapsed)
  times = times[1].nodes and on_own_nodes(times, elapsed) or times
  local seconds, cut_short = measured(times)
  local left_over = cut_short > 0 and math.max(0, elapsed - seconds) or 0
  return tables.map(times, function(time)
    if seconds + left_over == 0 then
      return 1 / #times
    end
    local own = time.seconds or time.started and left_over / cut_short or 0
    return own / (seconds + left_over)
  end)
end

---@param model CostModel
---@param started Allocation[]
---@return Cost cost, ChargeDetail detail
local function price(model, started)
  local cost, detail = {}, {}
  for _, allocation in ipairs(started) do
    local shape = model:allocation(allocation.tres, allocation)
    amounts.add(cost, model:of(shape))
    detail.per_hour, detail.nodes = {}, shape.nodes
    for _, rate in ipairs(model:rates(shape)) do
      detail.per_hour[rate.rule.unit] = rate.per_hour
    end
  end
  return cost, detail
end

---An estimate prices the most expensive allocation that the request allows.
---@return Charge
local function estimate(model, request, seconds, why)
  local cost, failure = problem.attempt(model.highest, model, request, seconds)
  return { cost = cost, estimated = cost and true, why = cost and why or failure.message }
end

---@param model CostModel
---@param job EndedJob
---@param now number
---@return Charge charge, number? elapsed
local function without_record(model, job, now)
  local seconds, cut_short = measured(job.times)
  if seconds == 0 and cut_short == 0 then
    return { cost = {} }, 0
  end
  -- Nothing says how long a killed job ran, so it counts up to its limit.
  -- The same goes for a job of rounds, whose attempts overlap and leave gaps.
  local known_seconds = cut_short == 0 and not job.times[1].nodes and math.ceil(seconds) or nil
  local charge = estimate(model, job.request, known_seconds, NO_RECORD)
  charge.expires = job.may_come and now + RECORD_WAIT or nil
  return charge, known_seconds or job.request.time
end

---@param model CostModel
---@param job EndedJob
---@return Charge charge, number elapsed
local function with_record(model, job)
  local started, elapsed = tables.filter(job.allocations, tables.field("tres")), 0
  for _, allocation in ipairs(started) do
    elapsed = elapsed + allocation.seconds
  end
  -- A rule that fails for one job must not end the run.
  local cost, detail = problem.attempt(price, model, started)
  if cost then
    return { cost = cost, detail = detail }, elapsed
  end
  return estimate(model, job.request, elapsed, detail.message), elapsed
end

---@param model CostModel
---@param job EndedJob
---@param now number
---@return Charge charge  without its element
function M.of(model, job, now)
  local charge, elapsed = (job.allocations and with_record or without_record)(model, job, now)
  charge.detail = tables.merge(charge.detail, {
    allocations = job.allocations,
    shares = #job.times > 1 and M.shares(job.times, elapsed or 0) or nil,
  })
  return charge
end

return M
