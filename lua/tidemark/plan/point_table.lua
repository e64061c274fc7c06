-- A point table holds the points of a plan that is only shown, in a few dozen bytes each. It is
-- read and added to like a list, but each point that is read is a new copy.
local core = require "tidemark.core"
local tables = require "tidemark.util.tables"

local M = {}

local columns = core.columns

---Points that differ only in their ids and parameters are of one kind. The kind is such a point
---without those two fields.
---@class PointTable
---@field count integer
---@field ids core.Column
---@field params table<string, core.Column>
---@field kinds core.Column
---@field counts table<PlannedPoint, integer>  by kind
---@field seen table  for `intern`
local PointTable = {}

---Each point has tables of its own for the last two. They are not kept, since no view shows them.
local NOT_OF_KIND = { id = true, params = true, inputs = true, metric_files = true }

---@return PlannedPoint[] points  a point table
function M.new()
  local points = { count = 0, params = {}, counts = {}, seen = {} }
  points.ids, points.kinds = columns.new(core.matrix.ID_LENGTH), columns.new()
  return setmetatable(points, PointTable)
end

---@param points PointTable
---@return integer
function PointTable.__len(points)
  return points.count
end

---@param points PointTable
---@param row integer
---@param point PlannedPoint
function PointTable.__newindex(points, row, point)
  points.count, points.ids[row] = row, point.id
  columns.put(points.params, row, point.params)
  local kind = columns.intern(points.seen, point, NOT_OF_KIND)
  points.kinds[row], points.counts[kind] = kind, (points.counts[kind] or 0) + 1
end

---@param points PointTable
---@param row integer
---@return PlannedPoint?
function PointTable.__index(points, row)
  local kind = points.kinds[row]
  if kind then
    local point = tables.merge(kind)
    point.id, point.params = points.ids[row], columns.get(points.params, row)
    return point
  end
end

---@param points PlannedPoint[]
---@return PointTable
function M.of(points)
  if getmetatable(points) == PointTable then
    return points
  end
  local copies = M.new()
  for row, point in ipairs(points) do
    copies[row] = point
  end
  return copies
end

---Gives a list that has other fields beside the ids and parameters. It can only be read. All points
---of a kind are read into one table, so a point must be copied if it is to be kept.
---@param points PlannedPoint[]
---@param fields_of fun(kind: PlannedPoint): table  is called once for each kind
---@return table[]
function M.mapped(points, fields_of)
  local stored = M.of(points)
  local kinds = columns.mapped(stored.kinds, tables.map(M.kinds(stored), fields_of))
  local function read(_, row)
    local point = kinds[row]
    if point then
      point.id, point.params = stored.ids[row], columns.get(stored.params, row)
    end
    return point
  end
  return setmetatable({ count = stored.count }, { __len = PointTable.__len, __index = read })
end

---This is the quick way to read, or change, what does not depend on ids and parameters. In a plain
---list, each point is a kind of its own.
---@param points PlannedPoint[]|PointTable
---@return PlannedPoint[] kinds  in the order of their first points
function M.kinds(points)
  return getmetatable(points) == PointTable and (columns.values(points.kinds)) or points
end

---@param points PlannedPoint[]|PointTable
---@param kind PlannedPoint
---@return integer count  of the points of that kind
function M.count_of(points, kind)
  return getmetatable(points) == PointTable and points.counts[kind] or 1
end

---@param points PlannedPoint[]
---@param test fun(kind: PlannedPoint): any
---@return integer count  of the points whose kinds pass the test
function M.count(points, test)
  local count = 0
  for _, kind in ipairs(M.kinds(points)) do
    count = count + (test(kind) and M.count_of(points, kind) or 0)
  end
  return count
end

return M
