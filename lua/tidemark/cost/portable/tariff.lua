-- The arithmetic of prices. The plugins for slurmctld carry the text of the files in this
-- folder, so they need no other module and keep to what Lua 5.1 has.
local M = {}

---@alias Cost table<string, number>  amounts by unit
---@alias Combine "sum"|"max_tres"|"max_tres_gres"

---@class Term
---@field tres string  as Slurm names it, in lower case; "mem" counts in GiB
---@field weight number

---@class Rule
---@field unit string
---@field partitions? table<string, true>  absent if it is for any
---@field from? number  seconds since 1970
---@field terms? Term[]
---@field combine? Combine
---@field gpu_prices? table<string, number>  by type
---@field rate? fun(job: JobShape): number
---@field qos? table<string, number>  by names in lower case, as Slurm records them
---@field least_seconds? number
---@field least_amount? number

local FIELD_OF = { cpu = "cpus", mem = "memory_gib", node = "nodes", ["gres/gpu"] = "gpus" }

local function count_of(job, tres)
  if FIELD_OF[tres] then
    return job[FIELD_OF[tres]]
  end
  local gpu_type = tres:match("^gres/gpu:(.+)$")
  if gpu_type then
    return job.gpu_types[gpu_type] or 0
  end
  return job.tres[tres] or 0
end

---Whether PriorityFlags puts this resource among those of which only the largest is billed.
local function is_in_maximum(tres, combine)
  if tres:find("^gres/") then
    return combine == "max_tres"
  end
  return FIELD_OF[tres] ~= nil and (combine == "max_tres" or combine == "max_tres_gres")
end

local function weigh(rule, job)
  local largest, sum = 0, 0
  for _, term in ipairs(rule.terms) do
    local value = term.weight * count_of(job, term.tres)
    if is_in_maximum(term.tres, rule.combine) then
      largest = math.max(largest, value)
    else
      sum = sum + value
    end
  end
  return largest + sum
end

local function weigh_gpus(prices, job)
  local types, sum, untyped = {}, 0, job.gpus
  for gpu_type in pairs(job.gpu_types) do
    types[#types + 1] = gpu_type
  end
  table.sort(types)
  for _, gpu_type in ipairs(types) do
    if not prices[gpu_type] then
      error("there is no weight for GPUs of the type " .. gpu_type, 0)
    end
    sum = sum + prices[gpu_type] * job.gpu_types[gpu_type]
    untyped = untyped - job.gpu_types[gpu_type]
  end
  if untyped > 0 then
    error("GPUs have weights by type, but the type of this job's GPUs is not known", 0)
  end
  return sum
end

---Rules that name the partition override those that name none. For each unit, the rule that began
---last then applies.
---@param rules Rule[]
---@param partition string?
---@param start number  seconds since 1970
---@return Rule[]
function M.in_force(rules, partition, start)
  local named, general = {}, {}
  for _, rule in ipairs(rules) do
    local has_begun = not rule.from or rule.from <= start
    if has_begun and not rule.partitions then
      general[#general + 1] = rule
    elseif has_begun and rule.partitions[partition] then
      named[#named + 1] = rule
    end
  end
  local chosen, position_of = {}, {}
  for _, rule in ipairs(named[1] and named or general) do
    local position = position_of[rule.unit] or #chosen + 1
    local earlier = chosen[position]
    if not earlier or (rule.from or -math.huge) > (earlier.from or -math.huge) then
      chosen[position], position_of[rule.unit] = rule, position
    end
  end
  return chosen
end

---@param rule Rule
---@param job JobShape
---@return number amount  for each hour
function M.rate(rule, job)
  local rate
  if rule.rate then
    rate = rule.rate(job)
    if type(rate) ~= "number" or rate ~= rate or rate < 0 or rate == math.huge then
      error("the rate is " .. tostring(rate) .. "; it must be a number from 0 up", 0)
    end
  else
    rate = weigh(rule, job) + (rule.gpu_prices and weigh_gpus(rule.gpu_prices, job) or 0)
  end
  return rate * (rule.qos and rule.qos[(job.qos or ""):lower()] or 1)
end

---@param rule Rule
---@param rate number
---@param seconds number
---@return number amount
function M.charge(rule, rate, seconds)
  local hours = math.max(seconds, rule.least_seconds or 0) / 3600
  return math.max(rate * hours, rule.least_amount or 0)
end

return M
