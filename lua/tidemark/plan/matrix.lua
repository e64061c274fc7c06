-- The matrix is the product of rows, node entries, parameters and pinned hosts. Its points come in
-- an order that is the same in every process.
local core = require "tidemark.core"
local limits = require "tidemark.recipe.limits"
local markers = require "tidemark.recipe.markers"
local renderers = require "tidemark.plan.renderer"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@class Point  one combination of the matrix; it never changes
---@field variant Variant
---@field given table<string, any>  its parameters, without the derived ones
---@field pin? Pin

local choices_of

---Visits every table that `map` can stand for; the last name changes fastest.
---@param map table
---@param choices_for fun(name: any): any[]
---@param visit fun(combination: table)
local function each_combination(map, choices_for, visit)
  local names = tables.keys(map)
  for combination in core.matrix.combinations(names, tables.map(names, choices_for)) do
    visit(combination)
  end
end

---@param value any
---@param place Place
---@param is_axis? boolean
---@return any[]
function choices_of(value, place, is_axis)
  if type(value) ~= "table" then
    return { value }
  elseif not is_axis and markers.kind(value) ~= "axis" then
    local combinations = {}
    each_combination(value, function(name)
      return choices_of(value[name], place:at(name))
    end, function(combination)
      combinations[#combinations + 1] = combination
    end)
    return combinations
  elseif #value == 0 then
    place:fail("the axis has no values, so the matrix is empty; for an empty list use tm.value {}")
  elseif core.system.is_plain_list(value) then
    return value
  end
  local choices = {}
  for index, item in ipairs(value) do
    if type(item) == "table" then
      tables.extend(choices, choices_of(item, place:at(index)))
    else
      choices[#choices + 1] = item
    end
  end
  return choices
end

---@param choices any[]
---@return boolean  true for a range, which may be too long to spell each of its values
local function is_ascending(choices)
  for index = 1, #choices do
    if type(choices[index]) ~= "number" or index > 1 and choices[index] <= choices[index - 1] then
      return false
    end
  end
  return true
end

local function refuse_repeats(choices, place)
  if is_ascending(choices) then
    return
  end
  local seen = {}
  for _, choice in ipairs(choices) do
    local key = type(choice) == "function" and choice or text.canonical(choice)
    if seen[key] then
      local value = text.printable(text.brief(choice))
      place:fail("has %s twice, so two points are the same; to run one again, use repeats", value)
    end
    seen[key] = true
  end
end

---A list is an axis when it is a whole parameter, and a plain value when it is inside one.
local function is_top_axis(value)
  local is_plain = type(value) == "table" and core.system.is_plain_list(value)
  return (is_plain or tables.is_list(value)) and markers.kind(value) ~= "value"
end

---@return number count  of what `choices_of` would give; a float, so that it cannot wrap round
local function count_of(value, is_axis)
  if type(value) ~= "table" then
    return 1.0
  end
  is_axis = is_axis or markers.kind(value) == "axis"
  local count = is_axis and 0.0 or 1.0
  if core.system.is_plain_list(value) then
    count = is_axis and count + #value or count
  else
    for _, item in pairs(value) do
      count = is_axis and count + count_of(item) or count * count_of(item)
    end
  end
  -- An empty axis is refused later, and must not hide the size of the others until then.
  return math.max(count, 1.0)
end

---@param settings table<string, Setting>
---@return number count  of what `each` would visit, without building any of it
function M.count(settings)
  local count = 1.0
  for _, setting in pairs(settings) do
    count = count * count_of(setting.value, is_top_axis(setting.value))
  end
  return count
end

---@param points number
---@param place Place
function M.check_size(points, place)
  if points > limits.POINTS then
    place:fail("the matrix has more than %d points; split the recipe", limits.POINTS)
  end
end

---@param settings table<string, Setting>
---@param place Place
---@param visit fun(combination: table<string, any>)
function M.each(settings, place, visit)
  M.check_size(M.count(settings), place)
  each_combination(settings, function(name)
    local value = settings[name].value
    local choices = choices_of(value, settings[name].place, is_top_axis(value))
    refuse_repeats(choices, settings[name].place)
    return choices
  end, visit)
end

---@param variant Variant
---@return table<string, Setting> settings  of the parameters that are not derived
local function given_settings(variant)
  local settings = {}
  for name, setting in pairs(variant.params) do
    settings[name] = not variant.derived[name] and setting or nil
  end
  return settings
end

---@param variant Variant
---@return table<string, any> given  the parameters of its first point
function M.first_given(variant)
  local given = {}
  for name, setting in tables.sorted_pairs(given_settings(variant)) do
    given[name] = choices_of(setting.value, setting.place, is_top_axis(setting.value))[1]
  end
  return given
end

---@param variant Variant
local function is_pinned(variant)
  return (variant.each or variant.pairs or variant.groups) and not variant.skip
end

---Counts the points of all variants with their pins, and refuses too many before any is made.
---@param context PlanContext
---@param variants Variant[]
---@return number unpinned  how many points pin no hosts; those that do can only be estimated
function M.check_total(context, variants)
  local size, unpinned = 0, 0
  -- The variants of one node entry share their parameters.
  local counts = tables.memo(M.count)
  for _, variant in ipairs(variants) do
    local pins = 1
    if is_pinned(variant) then
      local renderer = renderers.new(context, { variant = variant, given = M.first_given(variant) })
      pins = require("tidemark.plan.pinning").most(renderer)
    else
      unpinned = unpinned + counts[variant.params]
    end
    size = size + counts[variant.params] * pins
    M.check_size(size, variant.place)
  end
  return unpinned
end

---@param context PlanContext
---@param variant Variant
---@param visit fun(point: Point)
function M.each_point(context, variant, visit)
  local settings = given_settings(variant)
  local combinations, has_pins = M.count(settings), is_pinned(variant)
  M.each(settings, variant.place, function(given)
    local point = { variant = variant, given = given }
    if not has_pins then
      return visit(point)
    end
    local pinning, renderer = require "tidemark.plan.pinning", renderers.new(context, point)
    M.check_size(pinning.most(renderer) * combinations, variant.place)
    for _, pin in ipairs(pinning.pins(renderer)) do
      visit({ variant = variant, given = given, pin = pin })
    end
  end)
end

return M
