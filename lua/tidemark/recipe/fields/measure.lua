-- These fields say what is measured, and when a trial passes.
local T = require "tidemark.recipe.types"
local common = require "tidemark.recipe.fields.common"
local core = require "tidemark.core"
local expect = require "tidemark.recipe.fields.expect"
local tables = require "tidemark.util.tables"
local telemetry = require "tidemark.recipe.telemetry"
local text = require "tidemark.util.text"
local units = require "tidemark.util.units"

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

local notation = T.choice("si", "binary", "duration", "decimal_point", "decimal_comma", "plain")

local function check_group(metric, place)
  if not metric.match then
    place:fail("group has no effect without match")
  end
  local pattern = assert(core.scan.compile(metric.match))
  local names = {}
  for _, name in tables.sorted_pairs(pattern:names()) do
    names[#names + 1] = name
  end
  if type(metric.group) == "number" and metric.group > pattern:groups() then
    place:fail("match has only %s", text.plural(pattern:groups(), "group"))
  elseif type(metric.group) == "string" and not tables.set(names)[metric.group] then
    local advice = names[1] and text.suggest(metric.group, names) or "name one as in (?<name>...)"
    place:fail("match has no group called '%s'; %s", metric.group, advice)
  end
end

local function check_reading(metric, place)
  local has_effect = metric.match or metric.json
  local seconds = metric.unit and core.scan.number("1" .. metric.unit, "duration")
  if not has_effect and (metric.skip_each or metric.across or metric.notation) then
    place:fail("skip_each, across and notation have no effect without match or json")
  elseif metric.across and metric.skip then
    place:at("skip"):fail("with across, each file or rank is read by itself; write skip_each")
  elseif metric.across and metric.reduce == "all" then
    place:at("across"):fail('it needs one value for each file or rank, which "all" does not give')
  elseif metric.notation == "duration" and (seconds or 1) ~= 1 and not metric.scale then
    place:at("unit"):fail("a duration is read in seconds; give scale = %.6g too", 1 / seconds)
  elseif metric.group then
    check_group(metric, place:at("group"))
  end
end

local metric = T.refine(
  T.record("Metric", {
    T.field("match", regex) [[
      This regular expression (PCRE2) is tried on each line, and one of its groups is the number.
      Give exactly one of `match`, `json`, `value` and `from`.]],
    T.field("group", T.either(T.text, T.integer(1))) [[
      The number is the group of this name or position in `match`. The default is the group that has
      the metric's name, or else the first.]],
    T.field("notation", notation) [[
      This says how to read a number that could mean two things, such as `1M` or `1,234`.]],
    T.field("json", json_path) [[
      The number is at this path in JSON output, such as `jobs[0].read.bw`. Lists count from 0, and
      `[*]` takes every item.]],
    T.field("value", T.func) "This `function(m, p, trial)` computes the metric.",
    T.field("from", T.text) [[
      The metric replaces this one of a parser or of `telemetry`, in order to rename or scale it.]],
    T.field("file", T.text) [[
      The metric is read from this file, or these if it is a glob, in the attempt's folder. The
      default is the standard output.]],
    T.field("reduce", reduce) [[
      This makes one value of several matches. The default is `"last"`, and `"all"` keeps them as a
      series.]],
    T.field("skip", T.integer(0)) [[
      This many matches are ignored at the start, for example those of warm-up iterations.]],
    T.field("skip_each", T.integer(0)) [[
      This many matches are ignored at the start of each file, and of each rank's share of stdout or
      stderr.]],
    T.field("across", T.choice("min", "max", "mean", "median", "sum", "all")) [[
      With this, `reduce` gives a value for each file or rank, and this makes one value of those.
      `"all"` keeps them as a series whose key is `file` or `rank`.]],
    T.field("scale", T.number) "The value is multiplied by this number.",
    T.field("unit", T.text) "Results show this unit, which is that of the value after scaling.",
    T.field("better", T.choice("higher", "lower")) [[
      This says which direction is an improvement. Comparisons need it to call a change better or
      worse.]],
    T.field("optional", T.boolean) "If true, a trial can pass without this metric.",
    T.field("hidden", T.boolean) [[
      If true, tables of results and the plots of a report leave this metric out. CSV and JSON keep
      it.]],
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
    check_reading(value, place)
  end
)

local parser_name = T.refine(T.text, function(name, place)
  place:check(require("tidemark.parsers").get(name))
end, "a parser's name")

local parser = T.either(parser_name, T.func)

local parse_entry = T.refine(
  T.record("ParseEntry", {
    T.required("format", parser) [[
      The output is read by the parser of this name, or by this `function(text, p, trial)`.]],
    T.field("file", T.text) [[
      The parser reads this file, or these if it is a glob, in the attempt's folder. The default is
      the parser's usual file, or else the standard output.]],
    T.field("prefix", T.text) "This text is put before the name of each metric.",
    T.field("model", T.text) [[
      For the parser `loadgen`, the accuracy must meet the target of this MLPerf model.]],
    T.field("division", T.text) [[
      For the parser `loadgen`, this is `"closed"` (the default) or `"open"`, which has no accuracy
      target.]],
  }, { parser = "did you mean 'format'?" }),
  function(entry, place)
    require("tidemark.recipe.parse_entries").check(entry, place)
  end
)

local parse_entries = common.not_empty(
  common.together(T.either(parser, parse_entry), "a list of parsers"),
  "the list is empty"
)

---@class AcceptanceRules
---@field compare? string[]
---@field threshold? string|number
---@field device? string

local threshold = T.refine(T.either(T.text, T.number), function(value, place)
  place:check(units.share(value))
end, 'a share such as "5%"')

local acceptance = T.record("Acceptance", {
  T.field("compare", T.list(T.text)) [[
    These records must be the same as on a node's peers, and these metrics must be no worse. The
    default is every record, and every metric with `better` that is neither hidden nor
    telemetry's.]],
  T.field("threshold", threshold) [[
    A node is faulty if a metric is worse than its peers' by more than this, and by more than noise
    explains. The default is `"5%"`.]],
  T.field("device", T.text) [[
    This part of a metric's key, such as `"gpu"`, names devices that should be alike. If a point has
    no peers, its devices are compared with each other.]],
})

local scaling = T.record("Scaling", {
  T.required("metric", T.text) [[
    The speed-up is worked out from this metric, which is a time or a rate of the whole job.]],
  T.field("over", T.text) [[
    Points are compared along this numeric parameter, which may be derived. The default is
    `"nodes.count"`.]],
  T.field("kind", T.choice("strong", "weak")) [[
    Scaling is strong if the work is fixed, and weak if it grows with `over`. This is required if
    the metric is a time.]],
})

local interval = T.refine(common.word, function(value, place)
  local seconds = telemetry.seconds(value)
  if not seconds or seconds < 0.01 or seconds > 60 then
    place:fail('give a time from "10ms" to "60s"')
  end
end, "a time")

local mark = T.refine(common.not_empty(regex, "the pattern is empty"), function(pattern, place)
  if pattern:find("[\n%z]") or pattern:find("{{", 1, true) then
    place:fail("a mark is a pattern of one line, without placeholders")
  end
end)

local sampling = T.record("Telemetry", {
  T.field("interval", interval) [[
    The GPUs are sampled this often, such as `"200ms"`, if their tool is fast enough. By default the
    time grows with the length of the trial, from 20 ms to 1 s.]],
  T.field("from", mark) [[
    The measured part begins at the first line of output that matches this regular expression. By
    default it begins with `run`.]],
  T.field("to", mark) [[
    The measured part ends at the last line of output that matches this regular expression. By
    default it ends with `run`.]],
})

M.rows = {
  T.field("parse", T.either(parser, parse_entries, parse_entry)) [[
    These parsers read the output of a standard benchmark. They give its metrics, and fail the trial
    if it reports a failure.]],
  T.field("metrics", T.map(T.either(regex, metric))) [[
    These numbers are read from each trial's output. A trial fails if one is missing that is not
    optional.]],
  T.field("telemetry", T.either(T.boolean, sampling)) [[
    With this, each node is sampled during `run`. That gives the metrics `energy`, `power` and
    `throttled` for each host and device, and totals such as `gpu_energy`.]],
  T.field("check", T.func) [[
    This `function(m, p, trial)` returns true if the trial passes, or else false and a message.]],
  T.field("escapes", T.choice("drop", "keep")) [[
    This says whether the output that functions get keeps its terminal escapes, such as colours. By
    default it does, with a warning.]],
  T.field("unranked", T.either(T.text, T.func)) [[
    This is the reason why the results must not be compared with others, as for a short test run. A
    `function(m, p, trial)` returns such a reason, or nothing.]],
  T.field("expect", T.list(expect.entry, "a list of bounds")) [[
    A trial fails if a metric is outside one of these bounds. Its values still count.]],
  T.field("references", common.texts) [[
    This YAML file, or these, have further entries of `expect`. A relative path starts at the folder
    of the recipe's file.]],
  T.field("expected_failure", T.either(T.text, T.func)) [[
    This is the reason why the trials are known to fail. Their failure then does not fail the run,
    and a pass does. A `function(p)` returns such a reason, or nothing.]],
  T.field("acceptance", T.either(T.boolean, acceptance)) [[
    With this, the recipe is a check of the nodes that it runs on. The run then ends with a verdict
    on each node, and fails unless all are accepted.]],
  T.field("scaling", scaling) [[
    With this, the results also show each point's speed-up and parallel efficiency.]],
}

---Checks the fields that name a metric or need a parser.
---@param fields table  of a recipe
---@param place Place
function M.check_references(fields, place)
  local metrics = telemetry.with_metrics(fields)
  local names = tables.keys(metrics)
  for name, given in tables.sorted_pairs(fields.telemetry and fields.metrics or {}) do
    if telemetry.METRICS[name] and given.from ~= name then
      place:at("metrics"):at(name):fail("telemetry gives a metric of this name; rename yours")
    end
  end
  if fields.parse then
    -- The names of a parser's metrics are not known until its output is read.
    return
  end
  for name, given in tables.sorted_pairs(fields.metrics or {}) do
    local from = type(given) == "table" and given.from
    if from and not (fields.telemetry and telemetry.METRICS[from]) then
      place:at("metrics"):at(name):at("from"):fail("the recipe has no parse to take it from")
    end
  end
  for index, bound in ipairs(fields.expect or {}) do
    if not tables.set(names)[bound.metric] then
      local advice = text.suggest(bound.metric, names)
      local at = place:at("expect"):at(index):at("metric")
      at:fail("no metric is called '%s'; %s", bound.metric, advice)
    end
    local unit = type(metrics[bound.metric]) == "table" and metrics[bound.metric].unit
    if unit and not require("tidemark.util.conversion").factor(bound.unit or unit, unit) then
      local at = place:at("expect"):at(index):at("unit")
      at:fail("'%s' does not convert to '%s', the unit of %s", bound.unit, unit, bound.metric)
    end
  end
end

return M
