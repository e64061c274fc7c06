-- Judges a trial that ran to its end: its metrics must be there, and `check` and `expect` must
-- hold.
local core = require "tidemark.core"
local extract = require "tidemark.run.measure.extract"
local json_path = require "tidemark.util.formats.json_path"
local outputs = require "tidemark.run.measure.output"
local parse_entries = require "tidemark.recipe.parse_entries"
local parsing = require "tidemark.run.measure.parsing"
local problem = require "tidemark.util.problem"
local rewards = require "tidemark.plan.search.reward"
local size_limits = require "tidemark.util.size_limits"
local tables = require "tidemark.util.tables"
local telemetry = require "tidemark.recipe.telemetry"
local text = require "tidemark.util.text"
local values = require "tidemark.run.measure.values"

local M = {}

---A trial that ran to its end can fail for these reasons. While it is judged, such a failure is
---raised as a Problem whose code is the reason.
M.REASONS = tables.set({ "missing_metric", "output_limit", "check", "expect" })

---These codes stand for a reason too, but blame a function of the recipe and not the benchmark.
local MISTAKES = { ECHECK = "check", EMETRIC = "missing_metric" }

---@class Metric  one measured value
---@field name string
---@field key table<string, any>
---@field value number
---@field is_wall_time? true  it stands in for the metrics of a trial that has none
---@field unit? string
---@field better? string
---@field hidden? true  tables leave it out
---@field required? Required  if an entry of `expect` covers it

---@class Judge
---@field metrics MetricSpec[]  by name
---@field parse ParseEntry[]
---@field check? function
---@field unranked? string|function
---@field search? Objective
---@field telemetry? Telemetry
---@field expect Expectation[]
---@field entries_of? fun(point: FrozenPoint): integer[]
---@field site? string  the name of the run's site
---@field files? table<string, table<string, string>>
---@field positions table<string, string>
---@field escapes? "drop"|"keep"
---@field planned? Measure  by which the jobs were written
---@field warnings string[]  about the patterns, for every trial
local Judge = {}
Judge.__index = Judge

local UNSAMPLED = "metrics.%s: it has no value, since telemetry has no whole figure for %s"
local UNCLEAR_GROUP = "metrics.%s: match has named groups, and none is called '%s', so its first "
  .. "group is read; choose one with group"

---Turns a metric's `group` into a number. Its default is the group of the metric's own name.
---@return string? warning
local function choose_group(metric)
  local names, wanted = metric.regex:names(), metric.group or metric.name
  if type(wanted) == "number" then
    return nil
  end
  metric.group = nil
  local has_later_name = false
  for number, name in tables.sorted_pairs(names) do
    metric.group = metric.group or name == wanted and number or nil
    has_later_name = has_later_name or number > 1
  end
  local is_unclear = not metric.group and has_later_name and metric.reduce ~= "count"
  return is_unclear and UNCLEAR_GROUP:format(metric.name, wanted) or nil
end

---@param fields Recipe|Measure
---@param files? table<string, table<string, string>>  as in a Measure
---@param positions? table<string, string>  as in a Measure
---@param planned? Measure
---@return Judge
function M.new(fields, files, positions, planned)
  local judge = { metrics = {}, check = fields.check, expect = fields.expect or {}, files = files }
  judge.parse, judge.unranked = parse_entries.list(fields.parse), fields.unranked
  judge.search, judge.positions = fields.search, positions or {}
  judge.escapes, judge.planned, judge.warnings = fields.escapes, planned, {}
  judge.telemetry = telemetry.settings(fields.telemetry)
  for name, given in tables.sorted_pairs(fields.metrics or {}) do
    local settings = type(given) == "string" and { match = given } or given
    local metric = tables.merge({ name = name, reduce = "last", skip = 0 }, settings)
    if metric.match then
      local regex, message = core.scan.compile(metric.match)
      metric.regex = problem.check(regex, message)
      judge.warnings[#judge.warnings + 1] = choose_group(metric)
    elseif metric.json then
      problem.check(json_path.parse(metric.json))
    elseif not metric.value and not metric.from then
      problem.raise("EJOURNAL", ("the run's metric '%s' is damaged: it has no source"):format(name))
    end
    table.insert(judge.metrics, metric)
  end
  return setmetatable(judge, Judge)
end

local function run_check(check, m, p, trial)
  local ok, holds, message = problem.pcall(check, m, p, trial)
  if not ok then
    problem.raise("ECHECK", "check raised an error: " .. tostring(holds))
  elseif holds == nil and message == nil then
    local info = debug.getinfo(check, "S")
    problem.raise("check", ("check returned nil (%s:%d)"):format(info.short_src, info.linedefined))
  elseif not holds then
    problem.raise("check", tostring(message or ("check returned %s"):format(holds)))
  elseif type(holds) == "string" and message == nil then
    -- Lua takes a string for true, but it may well be meant as a complaint.
    local complaint = ("check returned only the text '%s'; "):format(text.printable(holds))
    problem.raise("ECHECK", complaint .. "return true or false first, and then the message")
  end
end

---@return string? reason
local function why_unranked(rule, m, p, trial)
  if type(rule) ~= "function" then
    return rule
  end
  local ok, reason = problem.pcall(rule, m, p, trial)
  if not ok then
    problem.raise("ECHECK", "unranked raised an error: " .. tostring(reason))
  elseif reason and type(reason) ~= "string" then
    problem.raise("ECHECK", ("unranked must return its reason as text, not %s"):format(reason))
  end
  return reason or nil
end

---Output can be large, so `trial.stdout` and `trial.stderr` are read only when used.
local function read_stream(output, name)
  if name == "stdout" or name == "stderr" then
    local path = output.dir .. "/" .. name
    local content, message, code =
      output:text({ path = path, name = name, size = size_limits.of(path) })
    -- Unreadable output must not look empty, or a check that searches it for errors would pass.
    problem.check(content or code == "ENOENT", message, code)
    return content
  end
end

---A trial that exceeds a limit of Tidemark's says nothing about the benchmark, so the message
---points at the recipe.
---@param readings table<string, MetricReading>
---@param dir string
function Judge:check_limits(readings, dir)
  for _, metric in ipairs(self.metrics) do
    local reading = readings[metric.name]
    if reading and reading.is_past_limit then
      local cause = assert(reading.absence):gsub("^" .. dir:gsub("%p", "%%%0") .. "/", "")
      local message = ("metrics.%s: %s"):format(metric.name, cause)
      local position = self.positions[metric.name]
      problem.raise("output_limit", position and position .. ": " .. message or message)
    end
  end
end

---@param point FrozenPoint
---@param p table
---@param rows Metric[]
---@param unsampled table<string, string>
---@return Outcome? failure
function Judge:check_bounds(point, p, rows, unsampled)
  if self.expect[1] then
    self.entries_of = self.entries_of
      or require("tidemark.recipe.expectations").matcher(self.expect, self.site)
    local chosen = self.entries_of(point)
    local expect = require "tidemark.run.measure.expect"
    return expect.check(self.expect, chosen, point, p, rows, unsampled)
  end
end

---Returns only if the trial passes, or if `expect` is all that it fails.
---@return Outcome, Metric[]
local function pass(judge, point, output, p, trial)
  -- This comes first, so that a trial which fails below is still marked if it was throttled.
  local sampled = judge.telemetry
    and require("tidemark.run.measure.telemetry").read(judge.telemetry, output, trial.hosts)
  output:check_shared_files()
  local files = point.metric_files
  if judge.files then
    files = judge.files[point.id]
  end
  local items, unranked_by_parser = parsing.read(judge.parse, files, output, p, trial)
  local readings = extract.read(judge.metrics, output, files)
  judge:check_limits(readings, trial.dir)
  local metrics = parsing.join(items, judge.metrics, readings, sampled)
  local found = values.compute(metrics, readings, p, trial)
  for _, metric in ipairs(sampled and judge.metrics or {}) do
    if found.unsampled[metric.name] then
      output:warn(UNSAMPLED:format(metric.name, found.unsampled[metric.name]))
    end
  end
  if judge.check then
    run_check(judge.check, found.m, p, trial)
  end
  local outcome = judge:check_bounds(point, p, found.rows, found.unsampled) or { status = "passed" }
  local unranked = why_unranked(judge.unranked, found.m, p, trial)
  outcome.unranked = unranked and text.printable(unranked) or unranked_by_parser
  local has_objective = judge.search and not found.unsampled[judge.search.metric]
  if has_objective and outcome.status == "passed" and not outcome.unranked then
    found.missed = nil
    local score, mistake = rewards.score(judge.search, found, p, trial)
    problem.check(not mistake or found.missed, mistake, "EMETRIC")
    outcome.score = score
  end
  return outcome, core.json.array(found.rows)
end

---A trial that fails for another reason than `expect` has no metrics, so none can be mistaken for a
---result.
---@param point FrozenPoint
---@param p table  the point, as functions see it
---@param trial table  as functions see it; `dir` is its folder
---@return Outcome outcome, Metric[] metrics
function Judge:assess(point, p, trial)
  local output = outputs.open(trial.dir, point, self)
  local _ <close> = output:limit_sizes()
  setmetatable(trial, {
    __index = function(_, name)
      return read_stream(output, name)
    end,
  })
  local ok, outcome, metrics = pcall(pass, self, point, output, p, trial)
  local warnings = tables.extend(tables.merge(self.warnings), output.warnings)
  if ok then
    outcome.warnings = warnings[1] and warnings
    return outcome, metrics
  end
  local raised = outcome --[[@as Problem]]
  if not problem.is(raised) or not (M.REASONS[raised.code] or MISTAKES[raised.code]) then
    error(raised, 0)
  end
  local failure = { status = "failed", reason = raised.code, message = raised.message }
  if MISTAKES[raised.code] then
    failure.reason, failure.is_external = MISTAKES[raised.code], true
  end
  failure.warnings = warnings[1] and warnings
  return failure, core.json.array({})
end

return M
