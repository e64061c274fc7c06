-- What a run recorded about itself apart from its numbers: its hosts, site, tags and parameters.
local core = require "tidemark.core"
local request = require "tidemark.recipe.request"
local source_of = require("tidemark.results").source
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---The values are listed by names such as "kernel", "record.firmware" or "params.size". Each list is
---sorted, with numbers first and by their size, so equal facts have equal lists.
---@alias Facts table<string, string[]>

---@alias SeenFacts table<string, table<string, true>>

---Adds the values to those seen under their names. Nested fields get dotted names.
---@param seen SeenFacts
---@param values table<string, any>
---@param prefix string
local function note(seen, values, prefix)
  for field, value in pairs(values) do
    local name = prefix .. field
    if type(value) == "table" and not tables.is_list(value) then
      note(seen, value, name .. ".")
    else
      seen[name] = seen[name] or {}
      seen[name][type(value) == "string" and value or text.brief(value)] = true
    end
  end
end

---@param wanted Request
---@return table<string, any> fields  with their units
local function with_units(wanted)
  local fields = {}
  for name, value in pairs(wanted) do
    local spell = request.by_name[name] and request.by_name[name].kind.spell
    fields[name] = spell and spell(value) or value
  end
  return fields
end

---@param seen SeenFacts
---@param source ResultSource
---@param points PointResult[]
local function note_run(seen, source, points)
  local manifest = source.manifest
  local origin = { tidemark = manifest.tidemark, backend = manifest.backend }
  origin.site = manifest.site.name
  note(seen, origin, "")
  note(seen, manifest.tags, "tags.")
  local requests, node_entries = {}, {}
  for _, point in ipairs(points) do
    note(seen, point.params, "params.")
    note(seen, source.points[point.id].environment or {}, "environment.")
    requests[source.points[point.id].request], node_entries[point.nodes] = true, true
  end
  for wanted in pairs(requests) do
    note(seen, with_units(wanted), "resources.")
  end
  for nodes in pairs(node_entries) do
    note(seen, { label = nodes.label }, "nodes.")
  end
end

---@param values table<string, true>
---@return string[]
local function in_order(values)
  local list = tables.keys(values)
  table.sort(list, function(a, b)
    local first, second = tonumber(a) or math.huge, tonumber(b) or math.huge
    return first < second or first == second and a < b
  end)
  return core.json.array(list)
end

---A run's hosts are unknown until a trial has ended. It then has no fact `host`.
---@param results Results  whose facts are pooled if they are of several runs
---@param without_hosts? boolean  leaves out all that was recorded on a host
---@return Facts
function M.of(results, without_hosts)
  local seen, hardware = {}, {}
  for _, trial in ipairs(results.trials) do
    if trial.container or trial.datasets then
      note(seen, { container = trial.container, datasets = trial.datasets }, "")
    end
    hardware[trial.hardware] = true
  end
  for hosts in pairs(without_hosts and {} or hardware) do
    for _, host in ipairs(hosts) do
      note(seen, host, "")
    end
  end
  for _, own in ipairs(tables.group(results.points, tables.field("run"))) do
    note_run(seen, source_of(results, own[1].run), own)
  end
  for name, values in pairs(seen) do
    seen[name] = in_order(values)
  end
  return seen
end

---@class Difference
---@field name string  such as "kernel", "record.firmware" or "recipe"
---@field base string[]  the values seen in that run; of the recipe, the lines that only it has
---@field new string[]

---@param base Facts
---@param new Facts
---@return Difference[] differences  by name
function M.changed(base, new)
  local differences, none = core.json.array({}), core.json.array({})
  for _, name in ipairs(tables.keys(tables.merge(base, new))) do
    local before, after = base[name] or none, new[name] or none
    if #before ~= #after or table.concat(before, "\0") ~= table.concat(after, "\0") then
      table.insert(differences, { name = name, base = before, new = after })
    end
  end
  return differences
end

return M
