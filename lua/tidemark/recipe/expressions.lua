-- Evaluates queries over points and trials, for `--only` and for filtering, sorting and grouping in
-- Lua. A query is an expression or a function of a scope.
local calendar = require "tidemark.util.calendar"
local origin = require "tidemark.recipe.lua.origin"
local problem = require "tidemark.util.problem"
local request = require "tidemark.recipe.request"
local scope = require "tidemark.recipe.scope"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local EXAMPLE = [[size == "1M" and nodes.count > 1]]

local TRIAL_FIELD_NAMES = [[id run point repetition params nodes status reason message job attempts
  seconds dir member partition unranked peak_memory_bytes cost cost_estimated cost_per_hour
  expected_failure environment created tags cpu kernel driver record throttled]]
local TRIAL_FIELDS = tables.set(text.split(TRIAL_FIELD_NAMES, "%s"))

---Tables have a column `environment`, so people use that word for the name. A table never equals a
---text, so such a comparison would keep every point, or none, without a word.
---@param query string
---@param evaluate fun(names: table): any
---@return fun(names: table): any
local function by_name_of_environment(query, evaluate)
  local is_compared = query:find("%f[%w_.]environment%s*[=~]=")
    or query:find("[=~]=%s*environment%f[^%w_.]")
  return function(names)
    if is_compared and scope.is_environment(names.environment) then
      error("environment is a table; compare environment.name", 0)
    end
    local value = evaluate(names)
    if scope.is_environment(value) then
      return value.name
    end
    return value
  end
end

---@param query string|function
---@return fun(names: table): any
local function function_of(query)
  if type(query) == "function" then
    return query
  elseif type(query) ~= "string" then
    problem.usage("give a function or an expression such as '%s', not %s", EXAMPLE, type(query))
  elseif scope.LUA_NAMES[text.trim(query)] then
    return function(names)
      return scope.read_value(names, text.trim(query))
    end
  end
  local evaluate, message = scope.compile(query)
  if not evaluate then
    local complaint = "cannot read the expression '%s': %s; write Lua, such as %s"
    problem.usage(complaint, query, message, EXAMPLE)
  end
  return query:find("environment") and by_name_of_environment(query, assert(evaluate))
    or assert(evaluate)
end

---@param query string|function
---@param names Names
---@return fun(subject: any): any evaluate  which gives nil if the subject lacks what is needed
function M.compile(query, names)
  local evaluate = function_of(query)
  return function(subject)
    local ok, value = scope.query(evaluate, names, subject)
    if ok then
      return value
    elseif problem.is(value) then
      error(value, 0)
    end
    local where = type(query) == "string" and ("in '%s'"):format(query) or "in the query"
    origin.named(where):fail("%s", scope.message(value))
  end
end

---@param wanted table<string, any>  values, by parameter or by expression
---@return fun(names: table): boolean query  over trials
function M.having(wanted)
  local evaluators = tables.memo(function_of)
  return function(names)
    for name, value in pairs(wanted) do
      -- A parameter's name need not be an expression: "block-size".
      local actual = names.trial.params[name]
      if actual == nil then
        actual = evaluators[name](names)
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

---A trial records only the resources that vary, so the others, such as `nodes.partition`, are read
---from the plan. The count is not, and stays nil until Slurm has chosen it.
---@param trial TrialResult
---@param planned_nodes fun(trial: TrialResult): table
local function nodes_of(trial, planned_nodes)
  return setmetatable(tables.merge(trial.nodes), {
    __index = function(_, name)
      if name == "total" or name ~= "count" and request.by_name[name] then
        return planned_nodes(trial)[name]
      end
    end,
  })
end

---@class TrialContext  what a query can ask about a trial, and the trial does not hold
---@field planned_nodes fun(trial: TrialResult): table  gives `nodes` as the plan had it
---@field sources table<string, { manifest: Manifest }>  by run

---A tag that no run has is a mistake, as an unknown name is. It may be meant as a member's tag.
---@param sources table<string, { manifest: Manifest }>
---@return table<string, { created: string, tags: table<string, string> }> fields  by run
local function run_fields(sources)
  local known, fields = {}, {}
  local Tags = {
    __index = function(_, name)
      if not known[name] then
        local advice = next(known) and text.suggest(name, tables.keys(known)) or "see --tag"
        scope.fail("no run has the tag '%s'; %s", name, advice)
      end
    end,
  }
  for run, source in pairs(sources) do
    local manifest = source.manifest
    known = tables.merge(known, manifest.tags)
    local tags = setmetatable(tables.merge(manifest.tags), Tags)
    fields[run] = { created = calendar.utc(manifest.created), tags = tags }
  end
  return fields
end

---@param trial TrialResult
---@param read fun(host: table): string?
---@return string? fact  with all its values if the hosts differ, as in CSV
local function host_fact(trial, read)
  local values = tables.keys(tables.set(tables.map(trial.hardware or {}, read)))
  return values[1] and table.concat(values, " | ")
end

---A name that no trial has recorded is a mistake, as an unknown tag is.
---@param trial TrialResult
---@param trials TrialResult[]
---@param is_recorded table<string, true>  the names found so far
---@return table record
local function record_of(trial, trials, is_recorded)
  return setmetatable({}, {
    __index = function(_, name)
      local function fact_of(one)
        return host_fact(one, function(host)
          return host.record and host.record[name]
        end)
      end
      if not (is_recorded[name] or tables.any(trials, fact_of)) then
        scope.fail("no trial has recorded '%s'; see the field record", name)
      end
      is_recorded[name] = true
      return fact_of(trial)
    end,
  })
end

---Parameters hide metrics, and both hide the trial's fields. `trial` is never hidden.
---@param trials TrialResult[]
---@param context TrialContext
---@return Names
local function trial_names(trials, metric_names, is_ranking, context)
  local params, metrics, names = {}, tables.set(metric_names or {}), {}
  for _, trial in ipairs(trials) do
    for name in pairs(trial.params) do
      params[name] = true
    end
    for _, metric in ipairs(trial.metrics) do
      metrics[metric.name] = true
    end
  end
  params["trial"], metrics["trial"] = nil, nil
  local of_run, is_recorded = run_fields(context.sources), {}

  function names.own(trial, name)
    if params[name] then
      return trial.params[name], true
    elseif metrics[name] then
      return not (is_ranking and trial.unranked) and metric_value(trial, name) or nil, true
    end
  end
  function names.builtin(trial, name)
    if name == "trial" then
      return trial, true
    elseif name == "environment" then
      return scope.environment({ name = trial.nodes.environment }), true
    elseif name == "nodes" then
      return nodes_of(trial, context.planned_nodes), true
    elseif name == "created" or name == "tags" then
      return of_run[trial.run][name], true
    elseif name == "cpu" or name == "kernel" or name == "driver" then
      return host_fact(trial, tables.field(name)), true
    elseif name == "record" then
      return record_of(trial, trials, is_recorded), true
    end
    return trial[name], TRIAL_FIELDS[name]
  end
  function names.known()
    return tables.merge(params, metrics, TRIAL_FIELDS)
  end
  names.params = tables.field("params")
  return names
end

local TIME_FORM = "0000-00-00T00:00:00Z"

---`created` is compared as a text, so a date in another form would choose the wrong runs. So would
---`== "2027-03-01"`, since no whole time equals its beginning.
---@param query string
local function check_dates(query)
  local function check(written, is_from_or_before)
    local form = written:gsub("%d", "0")
    if form ~= TIME_FORM and not (is_from_or_before and form == TIME_FORM:sub(1, #form)) then
      origin.named(("in '%s'"):format(query)):fail(
        'created is a text such as "2027-03-01T08:00:00Z"; compare it with all of that, '
          .. 'or with >= or < and a beginning such as "2027-03-01"'
      )
    end
  end
  for sign, written in query:gmatch("%f[%w_.]created%s*([<>=~]=?)%s*[\"']([^\"']*)") do
    check(written, sign == ">=" or sign == "<")
  end
  for written, sign in query:gmatch("([^\"']*)[\"']%s*([<>=~]=?)%s*created%f[^%w_:]") do
    check(written, sign == "<=" or sign == ">")
  end
end

---@param trials TrialResult[]
---@param query string|function
---@param metric_names? string[]  the recipe's metrics, which no trial may have yet
---@param is_ranking? boolean  an unranked trial then has no metrics
---@param context TrialContext
---@return any[] values  one for each trial, with gaps where it lacks what the query needs
function M.evaluate(trials, query, metric_names, is_ranking, context)
  local names = trial_names(trials, metric_names, is_ranking, context)
  local evaluate, values = M.compile(query, names), {}
  if type(query) == "string" and trials[1] and not select(2, names.own(trials[1], "created")) then
    check_dates(query)
  end
  for index, trial in ipairs(trials) do
    values[index] = evaluate(trial)
  end
  return values
end

return M
