-- The title of a point, and its parameters as flat columns.
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@class PointNodes  it also has the axes of the node entry
---@field label? string
---@field environment? string
---@field count? integer
---@field hosts? string[]

---@class PointDescription
---@field id string
---@field member? string  of a suite
---@field params table<string, any>
---@field nodes PointNodes

local MOST_SPELLED_HOSTS = 4

---@param hosts string[]
---@return string name  such as "n1+n2", or for a large group "n[1-8]"
function M.hosts(hosts)
  return #hosts > MOST_SPELLED_HOSTS and text.hosts(hosts) or table.concat(hosts, "+")
end

---@param point { params: table, nodes: table, member?: string }
---@return string title  such as "a100, 2 nodes, size=1M"
function M.title(point)
  local nodes = point.nodes
  local axes = tables.merge(nodes, point.params)
  for _, name in ipairs({ "label", "count", "hosts" }) do
    axes[name] = point.params[name]
  end
  local parts = { point.member }
  parts[#parts + 1] = nodes.label
  if nodes.hosts then
    parts[#parts + 1] = M.hosts(nodes.hosts)
  elseif nodes.count then
    parts[#parts + 1] = text.plural(nodes.count, "node")
  end
  if next(axes) then
    parts[#parts + 1] = text.assignments(axes)
  end
  return table.concat(parts, ", ")
end

---Nested fields become dotted names; lists stay whole.
---@param map table
---@param prefix? string
---@param flat? table
---@return table<string, any> flat
function M.flatten(map, prefix, flat)
  flat = flat or {}
  for name, value in pairs(map) do
    if type(value) == "table" and not tables.is_list(value) then
      M.flatten(value, (prefix or "") .. name .. ".", flat)
    else
      flat[(prefix or "") .. name] = value
    end
  end
  return flat
end

return M
