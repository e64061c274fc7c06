-- Expressions over points and trials: `--only`, and filtering, sorting and grouping in Lua.
local origin = require "tidemark.recipe.lua.origin"
local problem = require "tidemark.util.problem"
local render = require "tidemark.recipe.render"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local EXAMPLE = [[size == "1M" and nodes.count > 1]]

local TRIAL_FIELDS = tables.set(
  text.split(
    "id run point repetition params nodes status reason message job attempts seconds dir "
      .. "member unranked peak_memory_bytes cost cost_estimated cost_per_hour",
    " "
  )
)

local LUA_NAMES =
  { math = math, string = string, table = table, tostring = tostring, tonumber = tonumber }

---@param query string|function
---@return fun(scope: table): any
function M.compile(query)
  if type(query) == "function" then
    return query
  elseif type(query) ~= "string" then
    problem.usage("give a function or an expression such as '%s', not %s", EXAMPLE, type(query))
  end
  local evaluate, message = render.compile_expression(query)
  if not evaluate then
    problem.usage(
      "cannot read the expression '%s': %s; write Lua, such as %s",
      query,
      message,
      EXAMPLE
    )
  end
  return assert(evaluate)
end

local function is_final(raised)
  return problem.is(raised) or problem.is_interrupt(raised)
end

local function complain(query, raised)
  if is_final(raised) then
    error(raised, 0)
  end
  local where = type(query) == "string" and ("in '%s'"):format(query) or "in the query"
  origin.named(where):fail("%s", render.without_position(raised))
end

---@param query string|function
---@return fun(scope: table): any
function M.predicate(query)
  local evaluate = M.compile(query)
  return function(scope)
    local ok, value = pcall(evaluate, scope)
    if not ok then
      complain(query, value)
    end
    return value
  end
end

---@param wanted table<string, any>  values, by parameter or by expression
---@return fun(scope: table): boolean
function M.having(wanted)
  return function(scope)
    for name, value in pairs(wanted) do
      -- A parameter's name need not be an expression: "block-size".
      local actual = scope.trial.params[name]
      if actual == nil then
        actual = M.compile(name)(scope)
      end
      if actual == nil or text.canonical(actual) ~= text.canonical(value) then
        return false
      end
    end
    return true
  end
end

---@return number|number[]|nil value  a list for a series
local function metric_value(trial, name)
  local rows = tables.filter(trial.metrics, function(metric)
    return metric.name == name
  end)
  local values = tables.map(rows, tables.field("value"))
  if rows[1] and next(rows[1].key) then
    return values
  end
  return values[1]
end

local function names_in(trials, metric_names)
  local params, metrics = {}, tables.set(metric_names)
  for _, trial in ipairs(trials) do
    for name in pairs(trial.params) do
      params[name] = true
    end
    for _, metric in ipairs(trial.metrics) do
      metrics[metric.name] = true
    end
  end
  return params, metrics
end

---Parameters come first, then metrics, then the trial's own fields, which `trial` always has.
---@param trials TrialResult[]
---@param query string|function
---@param metric_names? string[]  those that no trial may have yet
---@param is_ranking? boolean  then an unranked trial has no metrics
---@return any[] values  one for each trial, with gaps where it lacks what the query needs
function M.evaluate(trials, query, metric_names, is_ranking)
  local params, metrics = names_in(trials, metric_names or {})
  local function value_of(trial, name)
    if name == "trial" then
      return trial
    elseif params[name] then
      return trial.params[name]
    elseif metrics[name] then
      return not (is_ranking and trial.unranked) and metric_value(trial, name) or nil
    elseif TRIAL_FIELDS[name] then
      return trial[name]
    elseif not LUA_NAMES[name] then
      local advice = text.suggest(name, tables.keys(tables.merge(params, metrics, TRIAL_FIELDS)))
      complain(query, ("unknown name '%s'; %s"):format(name, advice))
    end
    return LUA_NAMES[name]
  end

  local evaluate, values = M.compile(query), {}
  for index, trial in ipairs(trials) do
    local lacks_something = false
    local function look_up(_, name)
      local value = value_of(trial, name)
      lacks_something = lacks_something or value == nil
      return value
    end
    local ok, value = pcall(evaluate, setmetatable({}, { __index = look_up }))
    if ok then
      values[index] = value
    elseif is_final(value) or not lacks_something then
      complain(query, value)
    end
  end
  return values
end

return M
