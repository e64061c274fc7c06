-- Fills in the placeholders of templates. The C core finds them and quotes the values.
local core = require "tidemark.core"
local problem = require "tidemark.util.problem"
local scope = require "tidemark.recipe.scope"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local Code = { __name = "shell code" }

local function refuse_as_text()
  error("only the job knows this value, so it must stand alone in its placeholder", 2)
end

local JobVariable =
  { __name = "a job's value", __concat = refuse_as_text, __tostring = refuse_as_text }

local function as_text(value)
  local kind = type(value)
  if kind == "string" or kind == "boolean" or text.is_finite(value) then
    return text.scalar(value)
  elseif getmetatable(value) == JobVariable then
    refuse_as_text()
  elseif kind == "table" and tables.is_list(value) and #value > 0 then
    error("is a list inside a list; name one of its items", 0)
  elseif kind == "table" then
    local names = table.concat(tables.map(tables.keys(value), tostring), ", ")
    error("is a table; name one of its fields: " .. names, 0)
  elseif kind == "nil" then
    error("has no value here", 0)
  end
  error(("is %s, not a value"):format(kind == "number" and tostring(value) or "a " .. kind), 0)
end

---A view such as `nodes` has no keys of its own, and must not pass for an empty list.
local function is_plain_list(value)
  local metatable = getmetatable(value)
  return tables.is_list(value) and not (metatable and metatable.__index)
end

---@param code string|number|(string|number)[]
---@return { raw: string }
function M.raw(code)
  if is_plain_list(code) then
    code = table.concat(tables.map(code --[[@as table]], as_text), " ")
  end
  return setmetatable({ raw = as_text(code) }, Code)
end

---`{{contain}}` stands for this code.
M.CONTAIN = '"${tm_contain[@]}"'

---@param variable string  of the job script
---@return table value  that only a placeholder can take
function M.job_variable(variable)
  return setmetatable({ variable = variable }, JobVariable)
end

---A view is a table whose fields are computed when they are read. Any other name is an error.
---@param title string
---@param known table<string, any>
---@param get fun(name: string): any
---@return table
function M.view(title, known, get)
  return setmetatable({}, {
    __index = function(_, name)
      if known[name] == nil then
        local advice = text.suggest(name, tables.keys(known))
        error(("%s has no '%s'; %s"):format(title, name, advice), 2)
      end
      return get(name)
    end,
    __pairs = function()
      return next, known
    end,
  })
end

---Only the job knows these values, so each becomes a variable of its script.
M.JOB_VALUES = {
  ["job.head"] = { variable = "TIDEMARK_JOB_HEAD" },
  ["job.hosts"] = { variable = "TIDEMARK_JOB_HOSTS", split = true },
  ["job.host"] = { variable = "TIDEMARK_JOB_HOST" },
  ["job.rank"] = { variable = "TIDEMARK_JOB_RANK" },
  ["job.address"] = { variable = "TIDEMARK_JOB_ADDRESS", needs = "address" },
  ["job.scratch"] = { variable = "TIDEMARK_JOB_SCRATCH", needs = "scratch" },
  ["job.token"] = { variable = "TIDEMARK_JOB_TOKEN", needs = "token" },
  ["trial.id"] = { variable = "TIDEMARK_TRIAL_ID" },
  ["trial.repetition"] = { variable = "TIDEMARK_TRIAL_REPETITION" },
  ["trial.attempt"] = { variable = "TIDEMARK_TRIAL_ATTEMPT" },
  ["trial.dir"] = { variable = "TIDEMARK_TRIAL_DIR" },
}

---@class JobValue
---@field variable string
---@field needs? string  what the job must set up for it

---@class Placeholder: core.Placeholder
---@field evaluate? fun(scope: table): any
---@field root? string  the name that its expression begins with
---@field known? table<any, string|false>  the text of each value, if the expression is that name
---@field job_value? JobValue

---@class TemplateNames  the point or build that a template is rendered for
---@field scope fun(self, place?: Place): table
---@field has_param fun(self, name: string): boolean
---@field read_given fun(self, name: string): any  a parameter that needs no computing, or nil

local function fail_at(placeholder, source, place, message)
  place:fail_in(source, placeholder.line, ("{{%s}}: %s"):format(placeholder.expression, message))
end

---@param value any  of a parameter
---@return string|false text  false if it must be looked at more closely
local function plain_text(value)
  return (type(value) == "string" or text.is_finite(value)) and text.scalar(value)
end

local function compile(source, place)
  local template, message, line = core.template.compile(source)
  if not template then
    return place:fail_in(source, line or 1, message)
  end
  local placeholders = template:placeholders() --[[@as Placeholder[] ]]
  local spelled = tables.memo(plain_text, tables.FEW)
  for _, placeholder in ipairs(placeholders) do
    local evaluate, complaint = scope.compile(placeholder.expression)
    if not evaluate then
      local advice = 'for braces that are meant as text, write {{"{{"}}'
      fail_at(placeholder, source, place, ("%s; %s"):format(complaint, advice))
    end
    placeholder.evaluate = evaluate
    placeholder.root = placeholder.expression:match("^[%w_]+")
    placeholder.known = placeholder.root == placeholder.expression and spelled or nil
    placeholder.job_value = M.JOB_VALUES[placeholder.expression:gsub("^tm%.", "")]
  end
  return { template = template, placeholders = placeholders }
end

---The compiled templates are kept by their place, so that they are freed with their recipe. A place
---has one template, or a few if it is an axis.
local compiled_at = setmetatable({}, { __mode = "k" })

local function compiled_for(source, place)
  local by_source = compiled_at[place]
  if not by_source then
    by_source = {}
    compiled_at[place] = by_source
  end
  if not by_source[source] then
    by_source[source] = compile(source, place)
  end
  return by_source[source]
end

---A function may test for a value that the environment lacks, so only a placeholder refuses it.
local function fail_as_absent(environment, key)
  if not environment.name then
    error("the recipe runs under no environment; add environments = true to it", 0)
  elseif not key then
    error("is a table; write {{environment.name}}, or name one of its values", 0)
  end
  local message = "the environment '%s' has no value '%s'; add it to the site's file, or skip "
    .. "such points with skip_if"
  error(message:format(environment.name, key), 0)
end

local function compute(placeholder, names, place)
  if placeholder.job_value and not names:has_param(placeholder.root) then
    return placeholder.job_value
  end
  local value = placeholder.evaluate(names:scope(place))
  local key = value == nil and placeholder.expression:match("^environment%.([%w_]+)$")
  local environment = key and names:scope(place).environment or value
  if scope.is_environment(environment) then
    fail_as_absent(environment, key)
  elseif getmetatable(value) == Code or getmetatable(value) == JobVariable then
    return value
  elseif is_plain_list(value) then
    return tables.map(value, as_text)
  end
  return as_text(value)
end

local function value_of(placeholder, source, names, place)
  local ok, value = xpcall(compute, problem.blame_user, placeholder, names, place)
  if not ok and (problem.is(value) or problem.is_interrupt(value)) then
    error(value, 0)
  elseif not ok then
    fail_at(placeholder, source, place, scope.message(value))
  end
  return value
end

---@param source string
---@param mode core.TemplateMode
---@param names TemplateNames
---@param place Place
---@return string rendered
---@return JobValue[]? job_values  those in the text that only the job knows; nil if there are none
function M.template(source, mode, names, place)
  local compiled = compiled_for(source, place)
  -- The list starts with room for most templates' values, since growing it takes long.
  local values = { nil, nil, nil, nil, nil, nil, nil, nil }
  local placeholders, job_values = compiled.placeholders, nil
  for index = 1, #placeholders do
    local placeholder = placeholders[index]
    local given = placeholder.known and names:read_given(placeholder.root)
    local value = given and placeholder.known[given]
    if not value then
      value = value_of(placeholder, source, names, place)
      if type(value) == "table" and rawget(value, "variable") then
        job_values = tables.extend(job_values or {}, { value })
      end
    end
    values[index] = value
  end
  local rendered, message, refused = compiled.template:render(mode, values)
  if refused then
    fail_at(placeholders[refused], source, place, message)
  end
  return rendered or place:check(rendered, message), job_values
end

---@class Command
---@field script string
---@field words? string  the same as shell words, if it is an argv

local ANY_SHELL = [[sh -c 'exec "$(command -v bash || echo sh)" -ec "$0" run']]

---A small image may lack bash, so a script falls back to sh. One that has $'...' does not, since sh
---would misread it.
---@param command Command
---@return string words  that run it wherever they are handed to
function M.as_words(command)
  local shell = command.script:find("$'", 1, true) and "bash -ec" or ANY_SHELL
  return command.words or shell .. " " .. core.template.quote(command.script)
end

---Says whether a setting can differ from point to point.
---@param value any
---@return boolean
function M.varies(value)
  if type(value) == "table" then
    for _, item in pairs(value) do
      if M.varies(item) then
        return true
      end
    end
  end
  if type(value) == "string" then
    return value:find("{{", 1, true) ~= nil
  end
  return type(value) == "function"
end

return M
