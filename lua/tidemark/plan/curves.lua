-- Sorts a plan's points into the curves of `scaling`: those that differ only along its axis.
local core = require "tidemark.core"
local labels = require "tidemark.plan.labels"
local limits = require "tidemark.recipe.limits"
local recipes = require "tidemark.recipe"
local repeats = require "tidemark.plan.repeats"
local tables = require "tidemark.util.tables"
local telemetry = require "tidemark.recipe.telemetry"
local text = require "tidemark.util.text"

local M = {}

local NODE_COUNT = "nodes.count"

---@class Curve
---@field title string  what tells it from the others; empty if it is the only one
---@field at table<string, number>  the value on the axis, by the id of each point

---@class Scaling
---@field member? string  of a suite
---@field metric string
---@field over string
---@field kind? "weak"|"strong"
---@field curves Curve[]  of two points or more

---@class CurvePoint
---@field point PlannedPoint
---@field at number
---@field axes table<string, any>  by dotted name: all that tells points apart

local function check_metric(recipe, place)
  local name, metrics = recipe.scaling.metric, telemetry.with_metrics(recipe)
  local better = type(metrics[name]) == "table" and metrics[name].better
  repeats.check_metric(recipe, "scaling")
  if metrics[name] and not better then
    place:at("metric"):fail('give the metric \'%s\' better = "higher" or "lower"', name)
  elseif better == "lower" and not recipe.scaling.kind then
    place:fail('say whether the work is fixed (kind = "strong") or grows (kind = "weak")')
  end
end

local function coordinates(params, nodes)
  return labels.flatten(nodes, "nodes.", labels.flatten(params))
end

---@return number? at  nil if the point could not be planned to the end, and so will not run
local function value_on_axis(point, over, place)
  local known = coordinates(point.params, point.nodes)
  local value = known[over]
  local at = type(value) == "string" and core.scan.number(value) or value
  if text.is_finite(at) and at > 0 then
    if at < 1 / limits.SCALE or at > limits.SCALE then
      place:fail("%s must lie from %g to %g, and is %g", over, 1 / limits.SCALE, limits.SCALE, at)
    end
    return at
  elseif value == nil and (point.is_partial or point.skip) then
    return nil
  end
  local title = text.printable(labels.title(point))
  if value ~= nil then
    local written = text.printable(text.brief(value))
    place:fail("%s must be a number above 0, and is '%s' at the point %s", over, written, title)
  elseif over == NODE_COUNT then
    place:fail("Slurm may choose the node count of the point %s; give it one count", title)
  end
  place:fail("the point %s has no '%s'; %s", title, over, text.suggest(over, tables.keys(known)))
end

---@param plan Plan
---@param variants Variant[]
---@return CurvePoint[]
local function locate(plan, variants, over, place)
  local derived = {}
  for _, variant in ipairs(variants) do
    derived = tables.merge(derived, variant.derived)
  end
  return tables.map(plan.points, function(point)
    local given = {}
    for name, value in pairs(point.params) do
      if not derived[name] then
        given[name] = value
      end
    end
    local at = value_on_axis(point, over, place)
    return at and { point = point, at = at, axes = coordinates(given, point.nodes) }
  end)
end

---@param located CurvePoint[]
---@param names string[]
---@return CurvePoint[][] groups  whose points differ only in those axes
local function along(located, names)
  local ignored = tables.set(names)
  ignored["nodes.hosts"] = ignored[NODE_COUNT]
  return tables.group(located, function(item)
    local rest = tables.merge(item.axes)
    for name in pairs(ignored) do
      rest[name] = nil
    end
    return text.canonical(rest)
  end)
end

local function moves_with(located, name)
  return tables.any(along(located, { name }), function(group)
    return #tables.group(group, tables.field("at")) > 1
  end)
end

---@param located CurvePoint[]
---@return string[] names  of the axes that are not the same in all
local function varying_axes(located)
  local varying = {}
  for _, item in ipairs(located) do
    for name in pairs(tables.merge(item.axes, located[1].axes)) do
      local value, first = item.axes[name], located[1].axes[name]
      if value ~= first and text.canonical({ value }) ~= text.canonical({ first }) then
        varying[name] = true
      end
    end
  end
  return tables.keys(varying)
end

---A derived parameter stands for the axes that it changes with. If one is the node count, it stands
---for that alone.
local function axes_followed(located, over)
  local varying = varying_axes(located)
  if tables.set(varying)[over] then
    return { over }
  elseif moves_with(located, NODE_COUNT) then
    return { NODE_COUNT }
  end
  return tables.filter(varying, function(name)
    return moves_with(located, name)
  end)
end

---@param group CurvePoint[]
---@param varying string[]
---@return Curve
local function curve_of(group, varying, place)
  local curve, taken = { at = {} }, {}
  for _, item in ipairs(group) do
    if taken[item.at] then
      local one, other = labels.title(taken[item.at]), labels.title(item.point)
      local complaint = "two points of one curve lie at %s (%s; %s)"
      place:fail(complaint, text.scalar(item.at), text.printable(one), text.printable(other))
    end
    curve.at[item.point.id], taken[item.at] = item.at, item.point
  end
  local own, shared = tables.set(varying_axes(group)), {}
  for _, name in ipairs(varying) do
    if not own[name] then
      shared[name] = group[1].axes[name]
    end
  end
  curve.title = text.assignments(shared)
  return curve
end

---@param plan Plan  to whose notes it may add
---@param variants Variant[]
---@return Scaling
function M.of(plan, variants)
  local wanted = assert(plan.recipe.scaling)
  local place, over = recipes.place(plan.recipe):at("scaling"), wanted.over or NODE_COUNT
  check_metric(plan.recipe, place)
  local located = locate(plan, variants, over, place:at("over"))
  local varying = varying_axes(located)
  local curves = tables.map(along(located, axes_followed(located, over)), function(group)
    return #group > 1 and curve_of(group, varying, place:at("over")) or nil
  end)
  if #curves == 0 then
    local note = "%s: no two points differ in %s alone, so there will be no speed-up"
    table.insert(plan.notes, note:format(place:position() or "scaling", over))
  end
  return {
    metric = wanted.metric,
    over = over,
    kind = wanted.kind,
    curves = core.json.array(curves),
  }
end

return M
