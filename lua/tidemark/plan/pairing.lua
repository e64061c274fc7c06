-- Plans `--paired`: finds the points that differ in one axis alone, and so are to take turns.
local core = require "tidemark.core"
local identity = require "tidemark.plan.identity"
local labels = require "tidemark.plan.labels"
local origin = require "tidemark.recipe.lua.origin"
local packs = require "tidemark.job.packs"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---Six pairs in each order are enough for an interval from ranks, for up to 23 rows.
local DEFAULT_REPEATS = 12

---An interval takes two pairs in each order.
local LEAST_REPEATS = 4

---@class PointPairing
---@field group string  equal for the points of one member that take turns
---@field value string  of the axis
---@field is_base? boolean  the others of its group are set against it

---@class PlannedPoint
---@field pairing? PointPairing

---@class Plan
---@field unpaired? { why: string, names?: string[] }  with its axes, if it lacks the one named

---@class PairedCandidate
---@field planned PlannedPoint
---@field value string
---@field others table<string, any>  its other axes

---@class Pairing
---@field axis string
---@field candidates PairedCandidate[]
---@field values string[]  of the axis, in the recipe's order and with repetitions
---@field names table<string, true>  of all axes
local Pairing = {}
Pairing.__index = Pairing

local function fail(format, ...)
  origin.named("--paired"):fail("%s", text.printable(format:format(...)))
end

---@param axis string
---@return Pairing
function M.new(axis)
  return setmetatable({ axis = axis, candidates = {}, values = {}, names = {} }, Pairing)
end

---Derived parameters are left out, since they may follow the axis. A point that is dropped still
---tells the order of the values.
---@param point Point
---@param planned? PlannedPoint
function Pairing:add(point, planned)
  local environment = point.variant.environment
  local nodes = planned and planned.nodes or { environment = environment and environment.name }
  local others = tables.merge(point.given)
  for name, value in pairs(nodes) do
    others[others[name] == nil and name or "nodes." .. name] = value
  end
  for name in pairs(others) do
    self.names[name] = true
  end
  local value = others[self.axis]
  if value ~= nil then
    value, others[self.axis] = text.brief(value), nil
    table.insert(self.values, value)
    if planned and (planned.job or not planned.skip) then
      table.insert(self.candidates, { planned = planned, value = value, others = others })
    end
  end
end

---Rows of `points`, and node entries, often set several parameters for each value of the axis.
---@param candidates PairedCandidate[]
---@param name string  of another axis
---@return boolean  whether it varies, and only with the paired axis
local function goes_with_axis(candidates, name)
  local function setting(candidate)
    return text.canonical({ candidate.others[name] })
  end
  local by_value = tables.group(candidates, tables.field("value"))
  return #tables.group(candidates, setting) > 1
    and tables.all(by_value, function(alike)
      return #tables.group(alike, setting) == 1
    end)
end

---@param group PairedCandidate[]
local function check_requests(group)
  local first = group[1].planned
  for _, candidate in ipairs(group) do
    local own, wanted = candidate.planned.request or {}, first.request or {}
    local differing = tables.filter(tables.keys(tables.merge(own, wanted)), function(name)
      return text.canonical({ own[name] }) ~= text.canonical({ wanted[name] })
    end)
    if differing[1] and not (first.is_partial or candidate.planned.is_partial) then
      local titles = { labels.title(first), labels.title(candidate.planned) }
      local complaint = "(%s) and (%s) cannot share an allocation, since they differ in %s; "
        .. "give them the same resources"
      fail(complaint, titles[1], titles[2], table.concat(differing, " and "))
    end
  end
end

---@param plan Plan
---@param group PairedCandidate[]
local function check_time(plan, group)
  local wanted, limits = group[1].planned.request, plan.cluster:limits()
  if limits and wanted and wanted.time then
    local whole = tables.merge(wanted, { time = packs.seconds(wanted.time, #group) })
    local excess, field = limits.exceeded(whole)
    if field == "time" then
      fail("one job must have the time for %d trials, but %s", #group, excess)
    end
  end
end

---The orders are balanced after two rounds of two values, and otherwise after twice as many rounds
---as there are values.
---@param plan Plan
---@param size integer  of the largest group
---@param given? integer  by `--repeats`
local function set_policy(plan, size, given)
  local policy, cycle = plan.policy, size == 2 and 2 or 2 * size
  local own = policy.precision and policy.precision.min or policy.repeats
  local least = math.max(own, given and LEAST_REPEATS or DEFAULT_REPEATS)
  policy.repeats = (least + cycle - 1) // cycle * cycle
  if given and given ~= policy.repeats or policy.precision then
    local note = "--paired gives each point %d trials, so that each order is taken equally often"
    table.insert(plan.notes, note:format(policy.repeats))
  end
  policy.precision = nil
  if plan.setting.backend.can.pack then
    policy.pack = math.max(policy.pack or 1, size)
  elseif plan.backend ~= "local" then
    fail("the backend %s cannot run several trials in one job", plan.backend)
  end
end

---Marks the points that take turns and sets the plan's policy, or else says why in `unpaired`.
---@param plan Plan  of one recipe
---@param options PlanOptions
function Pairing:apply(plan, options)
  local axis, candidates = self.axis, self.candidates
  local has_points = tables.set(tables.map(candidates, tables.field("value")))
  if not self.names[axis] then
    local names = tables.keys(self.names)
    local is_derived = type((plan.recipe.params or {})[axis]) == "function"
    local why = ("'%s' is derived; name the axis that it follows"):format(axis)
    plan.unpaired = is_derived and { why = why } or { why = "", names = names }
    return
  elseif #tables.keys(has_points) < 2 then
    local why = "%s needs two values that can run, and has %d; give them as in --set %s=A,B"
    plan.unpaired = { why = why:format(axis, #tables.keys(has_points), axis) }
    return
  elseif plan.recipe.search then
    fail("%s is a search, which chooses its points by itself; pair its best values", plan.name)
  end
  local following = tables.filter(tables.keys(self.names), function(name)
    return goes_with_axis(candidates, name)
  end)
  local base = tables.find(self.values, function(value)
    return has_points[value]
  end)
  for _, candidate in ipairs(candidates) do
    for _, name in ipairs(following) do
      candidate.others[name] = nil
    end
    local key = core.system.sha256(text.canonical(candidate.others)):sub(1, identity.ID_LENGTH)
    local value = candidate.value
    candidate.planned.pairing = { group = key, value = value, is_base = value == base or nil }
  end
  local size, is_checked = 1, {}
  local groups = tables.group(candidates, function(candidate)
    return candidate.planned.pairing.group
  end)
  for _, group in ipairs(groups) do
    check_requests(group)
    if #tables.group(group, tables.field("value")) < #group then
      fail("two values of %s are both written as %s", axis, group[1].value)
    elseif #group > 1 and #group > (is_checked[group[1].planned.request or ""] or 0) then
      check_time(plan, group)
      is_checked[group[1].planned.request or ""] = #group
    end
    size = math.max(size, #group)
  end
  if size == 1 then
    fail("no two points of %s differ in %s alone", plan.name, axis)
  elseif following[1] then
    local note = "%s changes together with %s, so the ratios show their joint effect"
    table.insert(plan.notes, text.printable(note:format(axis, table.concat(following, ", "))))
  end
  set_policy(plan, size, options.repeats)
end

---In a suite, the members that lack the axis run as they otherwise would, but one must have it.
---@param plan Plan
---@param parts Plan[]
---@param options PlanOptions
function M.check(plan, parts, options)
  if plan.backend == "local" and (options.jobs or 1) > 1 then
    fail("trials on one machine must take turns; leave out -j")
  end
  for _, point in ipairs(plan.points) do
    if point.pairing then
      return
    end
  end
  local names = {}
  for _, unpaired in ipairs(tables.map(parts, tables.field("unpaired"))) do
    tables.extend(names, unpaired.names or fail("%s", unpaired.why))
  end
  local advice = text.suggest(options.paired, tables.keys(tables.set(names)))
  fail("no parameter or axis is called '%s'; %s", options.paired, advice)
end

return M
