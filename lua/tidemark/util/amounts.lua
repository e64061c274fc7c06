-- Adds and prints amounts in several units, such as a cost. Different units are never added up.
local grid = require "tidemark.util.grid"
local tables = require "tidemark.util.tables"

local M = {}

---@param total Cost  changed in place
---@param cost Cost
---@param factor? number  by default 1
---@return Cost total
function M.add(total, cost, factor)
  for unit, amount in pairs(cost) do
    total[unit] = (total[unit] or 0) + amount * (factor or 1)
  end
  return total
end

---@param cost Cost
---@return string text  such as "96 CPU-hours + 0.5000 GPU-hours"
function M.format(cost)
  local parts = {}
  for unit, amount in tables.sorted_pairs(cost) do
    parts[#parts + 1] = grid.number(amount) .. " " .. unit
  end
  return table.concat(parts, " + ")
end

return M
