-- The settings of the field `telemetry`, and the metrics that it adds to a recipe.
local core = require "tidemark.core"
local tables = require "tidemark.util.tables"

local M = {}

---@class Telemetry
---@field interval? number  seconds
---@field from? string
---@field to? string

---What a total can cover. Scopes overlap, as a node holds its GPUs, so each has names of its own.
M.SCOPES = { "gpu", "cpu", "memory", "accelerator", "node" }

---Power has no better direction, since a faster program may well draw more.
---@type table<string, { unit: string, better?: string, hidden?: true }>
M.METRICS = {
  energy = { unit = "J", better = "lower", hidden = true },
  power = { unit = "W", hidden = true },
  throttled = { unit = "s", better = "lower", hidden = true },
  slurm_energy = { unit = "J", better = "lower" },
}
for _, scope in ipairs(M.SCOPES) do
  M.METRICS[scope .. "_energy"] = { unit = "J", better = "lower" }
  M.METRICS[scope .. "_power"] = { unit = "W" }
end

---The warning that marks a trial begins with this.
M.THROTTLED = "throttled: "

---@param interval string|number
---@return number? seconds
function M.seconds(interval)
  return tonumber(interval) or core.scan.number(tostring(interval), "duration")
end

---@param given? boolean|table  the field
---@return Telemetry?
function M.settings(given)
  if type(given) ~= "table" then
    return given and {} or nil
  end
  return {
    interval = given.interval and M.seconds(given.interval),
    from = given.from,
    to = given.to,
  }
end

---@param fields { metrics?: table, telemetry?: any }  of a recipe, or a run's measure
---@return table<string, table|string> metrics  its own, and those that telemetry may give
function M.with_metrics(fields)
  return fields.telemetry and tables.merge(M.METRICS, fields.metrics) or fields.metrics or {}
end

---Such a value exists only for trials that ran on that device, so its absence elsewhere is normal.
---@param metric { name: string, key: table }
---@return boolean
function M.is_of_device(metric)
  return M.METRICS[metric.name] ~= nil and metric.key.host ~= nil and metric.key.device ~= nil
end

---@param measure? { metrics: table, telemetry?: Telemetry }  of one recipe
---@param name string
---@return table? metric  if telemetry gives it, and the recipe does not name it itself
function M.added_metric(measure, name)
  return measure and measure.telemetry and not measure.metrics[name] and M.METRICS[name] or nil
end

---Power has no direction, and a run may land on a device too seldom to say anything of it. So no
---comparison can demand a verdict on those, unless the recipe names the metric itself.
---@param measure? { metrics: table, telemetry?: Telemetry }  of one recipe
---@param name string
---@return boolean
function M.needs_no_verdict(measure, name)
  local metric = M.added_metric(measure, name)
  return metric and (metric.hidden or not metric.better) or false
end

---@param warnings? string[]  of a trial
---@return string? words  on the GPUs that heat slowed down
function M.heat(warnings)
  local found = tables.find(warnings or {}, function(warning)
    return warning:sub(1, #M.THROTTLED) == M.THROTTLED
  end)
  return found and found:sub(#M.THROTTLED + 1)
end

---@param warnings? string[]  of a trial
---@return true?
function M.is_throttled(warnings)
  return warnings and M.heat(warnings) and true
end

return M
