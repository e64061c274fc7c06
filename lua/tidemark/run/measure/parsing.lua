-- Applies a recipe's `parse` to an attempt's files.
local fs = require "tidemark.util.fs"
local parse_entries = require "tidemark.recipe.parse_entries"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@return Outcome
local function failed(reason, message)
  return { status = "failed", reason = reason, message = text.printable(tostring(message)) }
end

local function missing(format, ...)
  return failed("missing_metric", format:format(...))
end

local function unreadable(message, is_past_limit)
  return failed(is_past_limit and "output_limit" or "missing_metric", message)
end

---@return table[]? items
local function items_of(metrics)
  local items = {}
  for name, given in tables.sorted_pairs(metrics) do
    if type(name) == "string" then
      items[#items + 1] = { name = name, whole = given }
    elseif type(given) == "table" and type(given.name) == "string" then
      items[#items + 1] = given
    else
      return nil
    end
  end
  return items
end

---@param result table  as from `tm.parse`, or only its metrics
---@return Outcome, table[]? items
local function interpret(result)
  local metrics, status, unranked = result.metrics, result.status, result.unranked
  if type(metrics) ~= "table" then
    metrics = tables.merge(result)
    metrics.status, metrics.message, metrics.unranked = nil, nil, nil
  end
  local items = items_of(metrics)
  if result.is_unreadable then
    return unreadable(result.message, result.is_past_limit)
  elseif status ~= nil and status ~= "passed" then
    return failed("check", result.message or "its parser failed it")
  elseif not items then
    return missing("parse must return metrics by name, or a list of { name=, value= }")
  elseif unranked and type(unranked) ~= "string" then
    return missing("parse must give the reason, as text, in unranked")
  end
  return { status = "passed", unranked = unranked and text.printable(unranked) or nil }, items
end

---@return Outcome, table[]? items
local function by_function(parse, paths, p, trial)
  local contents = {}
  for index, path in ipairs(paths) do
    local content, failure, code = fs.read(path)
    if not content then
      return unreadable(failure, code == "ELIMIT")
    end
    contents[index] = content
  end
  local ok, result, message = problem.pcall(parse, table.concat(contents, "\n"), p, trial)
  if not ok then
    return missing("parse raised an error: %s", result)
  elseif not result and message then
    return failed("check", message)
  elseif type(result) ~= "table" then
    return missing("parse returned %s, not a table of metrics", result)
  end
  return interpret(result)
end

---@return Outcome, table[]? items
local function by_entry(entry, p, trial)
  local paths = fs.glob(trial.dir, entry.file)
  if #paths == 0 then
    return missing("there is no file %s to parse", entry.file)
  elseif type(entry.format) == "function" then
    return by_function(entry.format, paths, p, trial)
  end
  -- The parsers are loaded late, since most recipes use none.
  local parsers = require "tidemark.parsers"
  return interpret(parsers.read(entry.format, paths, parse_entries.options_of(entry), trial.dir))
end

---@param entries ParseEntry[]
---@param texts? table<string, string>  of the point's templates
---@param p table
---@param trial table
---@return Outcome outcome
---@return table[]? items  unless it failed; `{ name=, value=, key=, unit=, better= }`, unchecked
function M.read(entries, texts, p, trial)
  local all, entry_of, unranked = {}, {}, nil
  for index, entry in ipairs(entries) do
    local outcome, items = by_entry(parse_entries.for_point(entry, index, texts), p, trial)
    if not items then
      return outcome
    end
    unranked = unranked or outcome.unranked
    for _, item in ipairs(items) do
      local name = text.printable((entry.prefix or "") .. item.name)
      if (entry_of[name] or index) ~= index then
        return missing("two parsers give '%s'; tell them apart with a prefix", name)
      end
      entry_of[name] = index
      table.insert(all, tables.merge(item, { name = name }))
    end
  end
  if #entries > 0 and #all == 0 then
    return missing("parse gave no metric")
  end
  return { status = "passed", unranked = unranked }, all
end

---Puts the parsed metrics before the recipe's own.
---@param items table[]
---@param own MetricSpec[]
---@param readings table<string, MetricReading>  gains those of the parsed metrics
---@return MetricSpec[]? metrics, string? clash
function M.join(items, own, readings)
  local groups, by_name = tables.group(items, tables.field("name")), {}
  for _, alike in ipairs(groups) do
    local whole = alike[1].whole
    by_name[alike[1].name] = { value = whole or alike }
  end
  local is_replaced = {}
  for _, metric in ipairs(tables.filter(own, tables.field("from"))) do
    is_replaced[metric.from] = true
    local advice = text.suggest(metric.from, tables.keys(by_name))
    readings[metric.name] = by_name[metric.from]
      or { absence = ("parse gave no '%s'; %s"):format(metric.from, advice) }
  end
  local metrics, is_own = {}, tables.set(tables.map(own, tables.field("name")))
  for _, alike in ipairs(groups) do
    local name = alike[1].name
    if is_own[name] and not is_replaced[name] then
      return nil, ("both parse and metrics give '%s'; rename one, or use a prefix"):format(name)
    elseif not is_replaced[name] then
      metrics[#metrics + 1], readings[name] = { name = name }, by_name[name]
    end
  end
  return tables.extend(metrics, own)
end

return M
