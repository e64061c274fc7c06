-- Applies a recipe's `parse` to an attempt's files. Whatever fails the trial is raised as a Problem
-- whose code is the reason, which the judge turns into the outcome.
local parse_entries = require "tidemark.recipe.parse_entries"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local function fail(reason, message)
  problem.raise(reason, text.printable(tostring(message)))
end

local function fail_as_missing(format, ...)
  fail("missing_metric", format:format(...))
end

---@param result table  as from `tm.parse`, or only its metrics
---@return table[] items, string? unranked
local function interpret(result)
  local metrics, unranked, items = result.metrics, result.unranked, {}
  if result.is_unreadable then
    fail(result.is_past_limit and "output_limit" or "missing_metric", result.message)
  elseif result.status ~= nil and result.status ~= "passed" then
    fail("check", result.message or "its parser failed it")
  elseif type(metrics) ~= "table" then
    metrics = tables.merge(result)
    metrics.status, metrics.message, metrics.unranked = nil, nil, nil
  end
  for name, given in tables.sorted_pairs(metrics) do
    if type(name) == "string" then
      items[#items + 1] = { name = name, whole = given }
    elseif type(given) == "table" and type(given.name) == "string" then
      items[#items + 1] = given
    else
      fail_as_missing("parse must return metrics by name, or a list of { name=, value= }")
    end
  end
  if unranked and type(unranked) ~= "string" then
    fail_as_missing("parse must give the reason, as text, in unranked")
  end
  return items, unranked and text.printable(unranked) or nil
end

---@return table result
local function by_function(parse, sources, output, p, trial)
  local contents = tables.map(sources, function(source)
    local content, failure, code = output:text(source)
    return content or fail(code == "ELIMIT" and "output_limit" or "missing_metric", failure)
  end)
  local ok, result, message = problem.pcall(parse, table.concat(contents, "\n"), p, trial)
  if not ok then
    fail("EMETRIC", ("parse raised an error: %s"):format(result))
  elseif not result and message then
    fail("check", message)
  elseif type(result) ~= "table" then
    fail_as_missing("parse returned %s, not a table of metrics", result)
  end
  return result
end

---@return table result
local function by_entry(entry, output, p, trial)
  local sources = output:files(entry.file)
  if #sources == 0 then
    fail_as_missing("there is no file %s to parse", entry.file)
  elseif type(entry.format) == "function" then
    return by_function(entry.format, sources, output, p, trial)
  end
  local paths = tables.map(sources, tables.field("path"))
  -- The parsers are loaded late, since most recipes use none.
  local parsers = require "tidemark.parsers"
  return parsers.read(entry.format, paths, parse_entries.options_of(entry), trial.dir)
end

---Among metrics that are given by name, `warnings` is just one of them.
local function pass_on_warnings(result, output)
  if type(result.metrics) == "table" and tables.is_list(result.warnings) then
    for _, warning in ipairs(result.warnings) do
      output:warn(tostring(warning))
    end
  end
end

---@param entries ParseEntry[]
---@param texts? table<string, string>  of the point's templates
---@param output Output
---@param p table
---@param trial table
---@return table[] items  `{ name=, value=, key=, unit=, better= }`, as yet unchecked
---@return string? unranked  why the values must not be compared with others
function M.read(entries, texts, output, p, trial)
  local all, entry_of, unranked = {}, {}, nil
  for index, entry in ipairs(entries) do
    local result = by_entry(parse_entries.for_point(entry, index, texts), output, p, trial)
    local items, why = interpret(result)
    pass_on_warnings(result, output)
    unranked = unranked or why
    for _, item in ipairs(items) do
      local name = text.printable((entry.prefix or "") .. item.name)
      if (entry_of[name] or index) ~= index then
        fail_as_missing("two parsers give '%s'; tell them apart with a prefix", name)
      end
      entry_of[name] = index
      table.insert(all, tables.merge(item, { name = name }))
    end
  end
  if #entries > 0 and #all == 0 then
    fail_as_missing("parse gave no metric")
  end
  return all, unranked
end

---Puts the parsed metrics and those of telemetry before the recipe's own.
---@param items table[]
---@param own MetricSpec[]
---@param readings table<string, MetricReading>  gains those of the parsed metrics
---@param sampled? table<string, MetricReading>  those of telemetry
---@return MetricSpec[]
function M.join(items, own, readings, sampled)
  local names, by_name = {}, {}
  for index, alike in ipairs(tables.group(items, tables.field("name"))) do
    names[index], by_name[alike[1].name] = alike[1].name, { value = alike[1].whole or alike }
  end
  for name, reading in tables.sorted_pairs(sampled or {}) do
    if by_name[name] then
      fail_as_missing("both parse and telemetry give '%s'; give the parser a prefix", name)
    end
    names[#names + 1], by_name[name] = name, reading
  end
  local is_replaced = {}
  for _, metric in ipairs(tables.filter(own, tables.field("from"))) do
    is_replaced[metric.from] = true
    local advice = text.suggest(metric.from, tables.keys(by_name))
    readings[metric.name] = by_name[metric.from]
      or { absence = ("parse gave no '%s'; %s"):format(metric.from, advice) }
  end
  local metrics, is_own = {}, tables.set(tables.map(own, tables.field("name")))
  for _, name in ipairs(names) do
    if is_own[name] and not is_replaced[name] then
      fail_as_missing("both parse and metrics give '%s'; rename one, or use a prefix", name)
    elseif not is_replaced[name] then
      metrics[#metrics + 1], readings[name] = { name = name }, by_name[name]
    end
  end
  return tables.extend(metrics, own)
end

return M
