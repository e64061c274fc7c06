-- Judges a trial that ran to its end: its metrics must be there, and `check` and `expect` must
-- hold.
local core = require "tidemark.core"
local extract = require "tidemark.run.measure.extract"
local fs = require "tidemark.util.fs"
local json_path = require "tidemark.util.formats.json_path"
local parse_entries = require "tidemark.recipe.parse_entries"
local parsing = require "tidemark.run.measure.parsing"
local problem = require "tidemark.util.problem"
local rewards = require "tidemark.plan.search.reward"
local series = require "tidemark.recipe.series"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local values = require "tidemark.run.measure.values"

local M = {}

local array = core.json.array

---@class Metric  one measured value
---@field name string
---@field key table<string, any>
---@field value number
---@field unit? string
---@field better? string

---@class Judge
---@field metrics MetricSpec[]  by name
---@field parse ParseEntry[]
---@field check? function
---@field unranked? string|function
---@field search? Objective
---@field expect table[]
---@field files? table<string, table<string, string>>
---@field positions table<string, string>
local Judge = {}
Judge.__index = Judge

---@param fields Recipe|Measure
---@param files? table<string, table<string, string>>  as in a Measure
---@param positions? table<string, string>  as in a Measure
---@return Judge
function M.new(fields, files, positions)
  local judge = { metrics = {}, check = fields.check, expect = fields.expect or {}, files = files }
  judge.parse, judge.unranked = parse_entries.list(fields.parse), fields.unranked
  judge.search, judge.positions = fields.search, positions or {}
  for name, given in tables.sorted_pairs(fields.metrics or {}) do
    local settings = type(given) == "string" and { match = given } or given
    local metric = tables.merge({ name = name, reduce = "last", skip = 0 }, settings)
    if metric.match then
      local regex, message = core.scan.compile(metric.match)
      metric.regex = problem.check(regex, message)
    elseif metric.json then
      problem.check(json_path.parse(metric.json))
    elseif not metric.value and not metric.from then
      problem.raise("EJOURNAL", ("the run's metric '%s' is damaged: it has no source"):format(name))
    end
    table.insert(judge.metrics, metric)
  end
  return setmetatable(judge, Judge)
end

---A trial that fails has no metrics, so none can be mistaken for a result.
---@return Outcome, Metric[]
local function failed(reason, message)
  return { status = "failed", reason = reason, message = message }, array({})
end

---@return string? complaint
local function run_check(check, m, p, trial)
  local ok, holds, message = problem.pcall(check, m, p, trial)
  if not ok then
    return "check raised an error: " .. tostring(holds)
  elseif not holds then
    return tostring(message or ("check returned %s"):format(holds))
  elseif type(holds) == "string" and message == nil then
    -- Lua takes a string for true, but it may well be meant as a complaint.
    local advice = "return true or false first, and then the message"
    return ("check returned only the text '%s'; %s"):format(text.printable(holds), advice)
  end
end

---@return string? side
local function side_crossed(bound, value)
  if bound.min and value < bound.min then
    return "below the minimum of " .. text.scalar(bound.min)
  elseif bound.max and value > bound.max then
    return "above the maximum of " .. text.scalar(bound.max)
  end
end

local function name_with_key(name, key)
  return text.trim(name .. " " .. text.assignments(key or {}))
end

local function advice_on(bound, rows, named)
  if #named == 0 then
    local names = tables.keys(tables.set(tables.map(rows, tables.field("name"))))
    return #names > 0 and "; " .. text.suggest(bound.metric, names) or ""
  end
  return next(named[1].key) and "; its keys are " .. series.some_keys(named) or ""
end

---A bound without a value fails, since a misspelt name would otherwise pass.
---@return string? message
local function violation_of(bound, rows)
  local named = tables.filter(rows, function(row)
    return row.name == bound.metric
  end)
  local covered = tables.filter(named, function(row)
    return series.has_parts(row.key, bound.key or {})
  end)
  if #covered == 0 then
    local name = name_with_key(bound.metric, bound.key)
    return ("'%s' has no value to hold to its bounds%s"):format(name, advice_on(bound, rows, named))
  end
  for _, row in ipairs(covered) do
    local side = side_crossed(bound, row.value)
    if side then
      local amount = text.trim(text.scalar(row.value) .. " " .. (row.unit or ""))
      return ("%s is %s, %s"):format(name_with_key(row.name, row.key), amount, side)
    end
  end
end

---@param bounds table[]
---@param rows Metric[]
---@param label? string  of the point
---@return string? message  about the first bound that does not hold
local function first_violation(bounds, rows, label)
  for _, bound in ipairs(bounds) do
    local applies = bound.label == nil or text.scalar(bound.label) == label
    local message = applies and violation_of(bound, rows)
    if message then
      return message
    end
  end
end

---@return string? reason, string? complaint
local function why_unranked(rule, m, p, trial)
  if type(rule) ~= "function" then
    return rule
  end
  local ok, reason = problem.pcall(rule, m, p, trial)
  if not ok then
    return nil, "unranked raised an error: " .. tostring(reason)
  elseif reason and type(reason) ~= "string" then
    return nil, ("unranked must return its reason as text, not %s"):format(reason)
  end
  return reason or nil
end

---Output can be large, so `trial.stdout` and `trial.stderr` are read only when used.
local function read_output(trial, name)
  if name == "stdout" or name == "stderr" then
    local content, message, code = fs.read(trial.dir .. "/" .. name)
    -- A check that looks for errors must not take output that cannot be read for none.
    problem.check(content or code == "ENOENT", message, code)
    return content
  end
end

---A trial that exceeds a limit of Tidemark's says nothing about the benchmark, so the message
---points at the recipe.
---@param judge Judge
---@param readings table<string, MetricReading>
---@param dir string
---@return string? message
local function past_limit(judge, readings, dir)
  for _, metric in ipairs(judge.metrics) do
    local reading = readings[metric.name]
    if reading and reading.is_past_limit then
      local cause = assert(reading.absence):gsub("^" .. dir:gsub("%p", "%%%0") .. "/", "")
      local message = ("metrics.%s: %s"):format(metric.name, cause)
      local position = judge.positions[metric.name]
      return position and position .. ": " .. message or message
    end
  end
end

---@param point FrozenPoint
---@param p table  the point, as functions see it
---@param trial table  as functions see it; `dir` is its folder
---@return Outcome outcome, Metric[] metrics
function Judge:assess(point, p, trial)
  setmetatable(trial, { __index = read_output })
  local files = point.metric_files
  if self.files then
    files = self.files[point.id]
  end
  local parsed, items = parsing.read(self.parse, files, p, trial)
  if not items then
    return failed(parsed.reason, parsed.message)
  end
  local readings = extract.read(self.metrics, trial.dir, files)
  local excess = past_limit(self, readings, trial.dir)
  if excess then
    return failed("output_limit", excess)
  end
  local metrics, clash = parsing.join(items, self.metrics, readings)
  if not metrics then
    return failed("missing_metric", clash)
  end
  local found, missing = values.compute(metrics, readings, p, trial)
  if not found then
    return failed("missing_metric", missing)
  end
  local complaint = self.check and run_check(self.check, found.m, p, trial)
  if complaint then
    return failed("check", complaint)
  end
  local violation = first_violation(self.expect, found.rows, point.nodes.label)
  if violation then
    return failed("expect", violation)
  end
  local unranked, mistake = why_unranked(self.unranked, found.m, p, trial)
  if mistake then
    return failed("check", mistake)
  end
  unranked = unranked and text.printable(unranked) or parsed.unranked
  local score
  if self.search and not unranked then
    score, mistake = rewards.score(self.search, found, p, trial)
  end
  if mistake then
    return failed("missing_metric", mistake)
  end
  return { status = "passed", unranked = unranked, score = score }, array(found.rows)
end

return M
