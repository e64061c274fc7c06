-- Prices a job inside a plugin: by the site's rules, or else by the partition's billing weights.
local tariff = require "tidemark.cost.portable.tariff"

local M = {}

---@class PluginSettings
---@field rules Rule[]  their functions come from `site`
---@field site? { text: string, name: string }
---@field partitions table<string, PluginPartition|{ rule: Rule }>
---@field limit? Cost
---@field licence? { name: string, unit: string, scale: number, pool: number }
---@field log? string

local function itself(fields)
  return fields
end

---The site file cannot read files or variables here, since slurmctld would see different ones.
local function site_globals()
  local tm = { site = itself, secret = itself }
  local globals = { tm = tm, math = math, string = string, table = table }
  for name in ("assert error ipairs next pairs select tonumber tostring type"):gmatch("%a+") do
    globals[name] = _G[name]
  end
  function globals.require(name)
    return name == "tidemark" and tm or error("a plugin cannot load " .. name, 2)
  end
  return globals
end

---@param site { text: string, name: string }
---@return table[] rules  as they are written
function M.rules_in(site)
  local setfenv, loadstring = rawget(_G, "setfenv"), rawget(_G, "loadstring")
  local chunk
  if setfenv then
    chunk = setfenv(assert(loadstring(site.text, "@" .. site.name)), site_globals())
  else
    chunk = assert(load(site.text, "@" .. site.name, "t", site_globals()))
  end
  return chunk().cost
end

---@param settings PluginSettings
local function add_functions(settings)
  if settings.site then
    local written = M.rules_in(settings.site)
    for index, rule in ipairs(settings.rules) do
      rule.rate = written[index].rate
    end
    settings.site = nil
  end
end

local function sorted_keys(map)
  local keys = {}
  for key in pairs(map) do
    keys[#keys + 1] = key
  end
  table.sort(keys)
  return keys
end

local MAY_BE_ABSENT = { gpu_type = true, qos = true, account = true }

---Reading a misspelt field, or one that Slurm does not show, raises and does not count as zero.
---@param job JobShape
---@return JobShape
local function strict_view(job)
  local function field(_, name)
    if job[name] == nil and not MAY_BE_ABSENT[name] then
      error("the price depends on the job's " .. tostring(name) .. ", which is not known", 0)
    end
    return job[name]
  end
  return setmetatable({}, { __index = field })
end

---@param settings PluginSettings
---@param job JobShape  gains `cores` and `gpu_type`; without `seconds` it has no cost
---@return Cost per_hour, Cost? cost
function M.of(settings, job)
  add_functions(settings)
  local partition = settings.partitions[job.partition] or {}
  job.cores = job.cpus / (partition.cpus_per_core or 1)
  job.gpu_type = next(job.gpu_types or {}) and table.concat(sorted_keys(job.gpu_types), "+") or nil
  local rules = tariff.in_force(settings.rules, job.partition, job.start)
  rules[1] = rules[1] or partition.rule
  if not rules[1] then
    error("no cost rule holds for the partition " .. tostring(job.partition), 0)
  end
  local per_hour, cost = {}, {}
  for _, rule in ipairs(rules) do
    per_hour[rule.unit] = tariff.rate(rule, strict_view(job))
    cost[rule.unit] = job.seconds and tariff.charge(rule, per_hour[rule.unit], job.seconds)
  end
  return per_hour, job.seconds and cost
end

---@param amount number
---@return string
local function written(amount)
  local digits = string.format(amount < 1 and "%.4f" or "%.2f", amount)
  return (digits:gsub("%.?0*$", ""))
end

---@param cost Cost
---@param times? number
---@return string text  such as "12.5 EUR"
function M.format(cost, times)
  local parts = sorted_keys(cost)
  for index, unit in ipairs(parts) do
    parts[index] = written(cost[unit] * (times or 1)) .. " " .. unit
  end
  return table.concat(parts, " + ")
end

M.sorted_keys = sorted_keys

return M
