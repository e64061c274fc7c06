-- An entry of `expect` gives bounds or a reference, and says which values they hold for.
local T = require "tidemark.recipe.types"
local common = require "tidemark.recipe.fields.common"
local scope = require "tidemark.recipe.scope"

local M = {}

local LONGEST_EXPRESSION = 2000

local limit = T.either(T.number, T.func)

local shares = T.either(common.word, T.list(common.word, "a pair of shares"))

local tolerance = T.refine(shares, function(value, place)
  place:check(require("tidemark.recipe.expectations").tolerance(value))
end)

local expression = T.refine(common.not_empty(T.text, "it is empty"), function(value, place)
  local _, message = scope.compile(value)
  if #value > LONGEST_EXPRESSION then
    place:fail("it has more than %d bytes; use several entries", LONGEST_EXPRESSION)
  elseif message then
    place:fail('cannot read it: %s; write Lua, such as size == "1M" and nodes.count > 1', message)
  end
end)

local function check_entry(entry, place)
  local min, max, value = tonumber(entry.min), tonumber(entry.max), tonumber(entry.value)
  if entry.tolerance and not entry.value then
    place:at("tolerance"):fail("it is a share of value, which is missing")
  elseif not (entry.min or entry.max or entry.value) then
    place:fail("give min, max or both, or a value with a tolerance")
  elseif not (entry.min or entry.max or entry.tolerance) then
    place:fail('a value alone checks nothing; add a tolerance such as "5%%", or min or max')
  elseif min and max and min > max then
    place:fail("min is above max, so nothing could pass")
  elseif value and (value < (min or value) or value > (max or value)) then
    place:fail("value is not between min and max; for shares of it, use tolerance")
  end
end

M.entry = T.refine(
  T.record("Expectation", {
    T.required("metric", T.text) "The bounds apply to the metric of this name.",
    T.field("min", limit) [[
      A lower value fails the trial. A `function(p)` returns the number, or false for no bound.]],
    T.field("max", limit) [[
      A higher value fails the trial. A `function(p)` returns the number, or false for no bound.]],
    T.field("value", limit) [[
      This is the reference, from which results give the deviation. A `function(p)` returns the
      number.]],
    T.field("tolerance", tolerance) [[
      A value fails the trial if it is worse than the reference by more than this share of it, such
      as `"5%"`. A pair such as `{ "-5%", "+10%" }` limits both sides, as does `"±5%"`.]],
    T.field("unit", T.text) [[
      The numbers are in this unit, and are converted to the metric's. The default is the metric's
      own.]],
    T.field("key", T.map(T.scalar)) [[
      Of a series, only the values with this key are checked, as in `{ size = "64M" }`.]],
    T.field("params", T.map(T.either(T.scalar, T.table))) [[
      Only the points with these values of parameters are checked.]],
    T.field("nodes", T.map(T.either(T.scalar, T.table))) [[
      Only the points whose `nodes`, as results show them, have these values are checked, as in
      `{ count = 2 }`.]],
    T.field("label", common.word) "Only the points with this label are checked.",
    T.field("environment", T.text) "Only the points under this environment are checked.",
    T.field("class", T.text) "Only the points on this class of the site are checked.",
    T.field("site", T.text) "Only the runs on the site of this name are checked.",
    T.field("where", T.either(expression, T.func)) [[
      Only the values for which this expression is true are checked. It can read what `--only` can,
      and the parts of a series' key. A `function(p)` chooses points.]],
  }, { reference = "did you mean 'value'?", name = "did you mean 'metric'?" }),
  check_entry
)

return M
