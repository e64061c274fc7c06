-- The fields that say what is measured, and when a trial passes.
local T = require "tidemark.recipe.types"
local common = require "tidemark.recipe.fields.common"
local core = require "tidemark.core"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local regex = T.refine(T.text, function(pattern, place)
  local compiled, message, column = core.scan.compile(pattern)
  local lua_class = pattern:match("%%[dsSw][+*]")
  if not compiled then
    place:fail("bad regular expression at column %d: %s", column, message)
  elseif lua_class then
    place:fail("'%s' is a Lua pattern; in PCRE2 write '\\%s'", lua_class, lua_class:sub(2))
  end
end, "a regular expression")

local json_path = T.refine(T.text, function(path, place)
  place:check(require("tidemark.util.formats.json_path").parse(path))
end)

local reduce = T.choice("last", "first", "min", "max", "mean", "median", "sum", "count", "all")

local metric = T.refine(
  T.record("Metric", {
    { "match", regex, "PCRE2, tried on each line; its first group is the number." },
    { "json", json_path, "A path into JSON, such as `jobs[0].read.bw` or `runs[*].time`." },
    { "value", T.func, "`function(m, p, trial)` that computes it from the other metrics." },
    { "from", T.text, "A metric of `parse`, which this one replaces: to rename or scale it." },
    { "file", T.text, "Where to look: a name or glob in the attempt's folder; by default stdout." },
    { "reduce", reduce, "What several matches give; by default the last. `all` is a series." },
    { "skip", T.integer(0), "Matches to pass over first." },
    { "scale", T.number, "A factor for the value." },
    { "unit", T.text, "The unit, after scaling." },
    { "better", T.choice("higher", "lower"), "Which direction is good." },
    { "optional", T.boolean, "The trial may pass without it." },
  }, { pattern = "did you mean 'match'?", regex = "did you mean 'match'?" }),
  function(value, place)
    local sources = tables.filter({ "match", "json", "value", "from" }, function(name)
      return value[name]
    end)
    if #sources ~= 1 then
      place:fail("give exactly one of match, json and value, or take it from a parser with from")
    elseif value.from and (value.file or value.reduce or value.skip) then
      place:fail("file, reduce and skip have no effect with from")
    end
  end
)

local expectation = T.refine(
  T.record("Expectation", {
    { "metric", T.text, "The metric's name.", required = true },
    { "key", T.map(T.scalar), "Only the values of a series with this key." },
    { "label", common.word, "Only points with this label." },
    { "min", T.number, "The lowest value that passes." },
    { "max", T.number, "The highest value that passes." },
  }),
  function(value, place)
    if not value.min and not value.max then
      place:fail("give min, max or both")
    elseif value.min and value.max and value.min > value.max then
      place:fail("min is above max, so nothing could pass")
    end
  end
)

local parser_name = T.refine(T.text, function(name, place)
  place:check(require("tidemark.parsers").get(name))
end, "a parser's name")

local parser = T.either(parser_name, T.func)

local parse_entry = T.refine(
  T.record("ParseEntry", {
    { "format", parser, "A parser's name, or `function(text, p, trial)`.", required = true },
    {
      "file",
      T.text,
      "A name or glob in the attempt's folder; by default the parser's, or stdout.",
    },
    { "prefix", T.text, "Put before the name of each metric." },
    { "model", T.text, "For `loadgen`: the accuracy must meet this model's target." },
    { "division", T.text, 'For `loadgen`: `"closed"` by default; `"open"` has no target.' },
  }, { parser = "did you mean 'format'?" }),
  function(entry, place)
    require("tidemark.recipe.parse_entries").check(entry, place)
  end
)

local parse_entries = common.not_empty(
  common.together(T.either(parser, parse_entry), "a list of parsers"),
  "the list is empty"
)

M.rows = {
  {
    "parse",
    T.either(parser, parse_entries, parse_entry),
    "Parsers of the output, which give metrics and a verdict.",
  },
  { "metrics", T.map(T.either(regex, metric)), "What to read from the output." },
  { "check", T.func, "`function(m, p, trial)` that returns `ok, message`." },
  {
    "unranked",
    T.either(T.text, T.func),
    "Why results must not be compared with others: text, or `function(m, p, trial)` giving it.",
  },
  { "expect", T.list(expectation, "a list of bounds"), "Bounds that metrics must keep." },
}

---What one field says of another.
---@param fields table  of a recipe
---@param place Place
function M.check_references(fields, place)
  local names = tables.keys(fields.metrics or {})
  if fields.parse then
    -- A parser's names are known only from the output.
    return
  end
  for name, given in tables.sorted_pairs(fields.metrics or {}) do
    if type(given) == "table" and given.from then
      place:at("metrics"):at(name):at("from"):fail("the recipe has no parse to take it from")
    end
  end
  for index, bound in ipairs(fields.expect or {}) do
    if not tables.set(names)[bound.metric] then
      local advice = text.suggest(bound.metric, names)
      local at = place:at("expect"):at(index):at("metric")
      at:fail("no metric is called '%s'; %s", bound.metric, advice)
    end
  end
end

return M
