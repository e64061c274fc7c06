-- A dimension is anything that tells one plotted value from another. Each has the name of its
-- column in the CSV: `run`, `nodes.count`, `params.size`, `key.block`.
local core = require "tidemark.core"
local labels = require "tidemark.plan.labels"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local units = require "tidemark.util.units"

local M = {}

---@alias Coordinates table<string, string|number>  a value for each dimension

---@class Located
---@field at Coordinates

---These dimensions are described by their value alone, without `name=`.
local UNNAMED =
  tables.set({ "run", "member", "curve", "nodes.label", "nodes.environment", "nodes.hosts" })

---Dimensions are listed in this order, since readers look for the member and nodes first.
local RANKS = {
  member = 1,
  ["nodes.label"] = 2,
  ["nodes.environment"] = 3,
  ["nodes.hosts"] = 4,
  ["nodes.count"] = 5,
  run = 9,
}
local OTHER_RANK = 6

---@param place table
---@return Coordinates
local function with_plain_values(place)
  for name, value in pairs(place) do
    place[name] = text.is_finite(value) and (math.tointeger(value) or value) or text.brief(value)
  end
  return place
end

---@param point PointResult|ComparisonRow
---@return Coordinates
function M.of_point(point)
  local place = labels.flatten(point.nodes, "nodes.", labels.flatten(point.params, "params."))
  place["nodes.hosts"] = point.nodes.hosts and labels.hosts(point.nodes.hosts)
  place.run, place.member = point.run, point.member
  return with_plain_values(place)
end

---The samples of a series share its key, so its coordinates are worked out once.
---@type table<table, Coordinates>
local of_key = setmetatable({}, { __mode = "k" })

---@param place Coordinates
---@param key table  of a series
---@return Coordinates
function M.with_key(place, key)
  if next(key) == nil then
    return place
  end
  of_key[key] = of_key[key] or with_plain_values(labels.flatten(key, "key."))
  return core.json.filled(of_key[key], place)
end

---@param name string
---@return string title
function M.title(name)
  return name == "nodes.count" and "nodes" or name:match("^%a+%.(.+)$") or name
end

---Sizes such as "64M" have an amount. A version such as "1.10" has none.
---@param value string|number|nil
---@return number?
function M.amount(value)
  if type(value) ~= "string" then
    return value
  end
  return (value:find("^%d+$") or value:find("^%d.*%a$")) and units.size(value, 1) or nil
end

---@param name string
---@param value string|number
---@return string
function M.spell(name, value)
  local lowered = name:lower()
  local is_size = lowered:find("size") or lowered:find("bytes") or lowered:find("block")
  local whole = is_size and type(value) == "number" and math.tointeger(value)
  return whole and units.format_size(whole) or text.scalar(value)
end

---@param place Coordinates
---@param names string[]
---@return string words  such as "a100, 2 nodes, size=1M"
function M.describe(place, names)
  local words = tables.map(names, function(name)
    local value = place[name]
    if value == nil or UNNAMED[name] then
      return value ~= "" and value or nil
    elseif name == "nodes.count" then
      return text.plural(value --[[@as integer]], "node")
    end
    return M.title(name) .. "=" .. M.spell(name, value)
  end)
  return table.concat(words, ", ")
end

---@param dimensions table<string, any>
---@return string[] names
local function in_order(dimensions)
  return tables.sorted_by(tables.keys(dimensions), function(name)
    return RANKS[name] or OTHER_RANK
  end)
end

---@param items Located[]
---@return string[] names  of the dimensions that any of them has
function M.names(items)
  return in_order(core.plot.dimensions(items))
end

---@param items Located[]
---@param except? string
---@return string[] names  of the dimensions in which they differ
function M.varying(items, except)
  local agreeing = core.plot.dimensions(items)
  return tables.filter(in_order(agreeing), function(name)
    return name ~= except and agreeing[name] < #items
  end)
end

---A point without a value has no keys, so it can be matched only by the other dimensions.
---@param names string[]
---@return string[] names  without those of a series' key
function M.without_keys(names)
  return tables.filter(names, function(name)
    return not name:find("^key%.")
  end)
end

---@param items Located[]
---@param name string
---@return boolean
function M.is_numeric(items, name)
  for _, item in ipairs(items) do
    if not M.amount(item.at[name]) then
      return false
    end
  end
  return name ~= "run"
end

---@param place Coordinates
---@param names string[]
---@return string key  equal for places that agree in those dimensions
function M.key(place, names)
  local key = ""
  for _, name in ipairs(names) do
    key = key .. "\0" .. (place[name] or "\1")
  end
  return key
end

M.group = core.plot.group

---The groups are sorted by their numbers, since a search measures points in any order. Names keep
---the order of the plan.
---@param items Observation[]
---@param names string[]
---@return Observation[][] groups
function M.group_in_order(items, names)
  local groups, ranks = M.group(items, names), {}
  local firsts = tables.map(groups, tables.field(1))
  for _, name in ipairs(names) do
    local is_numeric, seen = M.is_numeric(firsts, name), {}
    for index, group in ipairs(groups) do
      local value = group[1].at[name] or ""
      seen[value] = seen[value] or index
      ranks[group] =
        tables.extend(ranks[group] or {}, { is_numeric and M.amount(value) or seen[value] })
    end
  end
  ---@return number ...
  local function ranks_of(group)
    return table.unpack(ranks[group] or {})
  end
  return tables.sorted_by(groups, ranks_of)
end

return M
