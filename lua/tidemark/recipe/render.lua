-- Fills templates in from a point. The C core finds the placeholders and quotes the values.
local core = require "tidemark.core"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local Code = { __name = "shell code" }

local function refuse_later()
  error("only the job knows this value, so it must stand alone in its placeholder", 2)
end

local Later = { __name = "a job's value", __concat = refuse_later, __tostring = refuse_later }

local function as_text(value)
  local kind = type(value)
  if kind == "string" or kind == "boolean" or text.is_finite(value) then
    return text.scalar(value)
  elseif getmetatable(value) == Later then
    refuse_later()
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

---What `{{contain}}` stands for.
M.CONTAIN = '"${tm_contain[@]}"'

---@param variable string  of the job script
---@return table value  that only a placeholder can take
function M.later(variable)
  return setmetatable({ variable = variable }, Later)
end

---A table whose fields are worked out when asked, and in which any other name is an error.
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

---What only the job knows; each becomes a variable of its script.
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

---@param expression string
---@return (fun(scope: table): any)? evaluate, string? message
function M.compile_expression(expression)
  local code = "local _ENV = ...; return (" .. expression .. "\n)"
  local evaluate, message = load(code, "=expression", "t")
  return evaluate, message and M.without_position(message)
end

---@param raised any
---@return string
function M.without_position(raised)
  return (tostring(raised):gsub("^expression:%d+: ", ""))
end

---@class Hole: core.Placeholder
---@field evaluate? fun(scope: table): any
---@field root? string  the name that its expression begins with
---@field known? table<any, any>  if that name is all: the text of each value that it has had
---@field job_value? { variable: string, needs?: string }

local function fail_at(hole, source, place, message)
  place:fail_in(source, hole.line, ("{{%s}}: %s"):format(hole.expression, message))
end

local function compile(source, place)
  local template, message, line = core.template.compile(source)
  if not template then
    return place:fail_in(source, line or 1, message)
  end
  local holes = template:placeholders() --[[@as Hole[] ]]
  for _, hole in ipairs(holes) do
    local evaluate, complaint = M.compile_expression(hole.expression)
    if not evaluate then
      local advice = 'for braces that are meant as text, write {{"{{"}}'
      fail_at(hole, source, place, ("%s; %s"):format(complaint, advice))
    end
    hole.evaluate = evaluate
    hole.root = hole.expression:match("^[%w_]+")
    hole.known = hole.root == hole.expression and {} or nil
    hole.job_value = M.JOB_VALUES[hole.expression:gsub("^tm%.", "")]
  end
  return { template = template, holes = holes }
end

---Each place holds one template, or a few if it is an axis; they go when its recipe does.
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

local function evaluate_hole(hole, point)
  if hole.job_value and not point:has_param(hole.root) then
    if hole.job_value.needs then
      point.needs = tables.merge(point.needs, { [hole.job_value.needs] = true })
    end
    return hole.job_value
  end
  local value = hole.evaluate(point.scope)
  if getmetatable(value) == Code or getmetatable(value) == Later then
    return value
  elseif is_plain_list(value) then
    return tables.map(value, as_text)
  end
  return as_text(value)
end

local function value_of(hole, source, point, place)
  local outer = point.asking
  point.asking = place
  local ok, value = pcall(evaluate_hole, hole, point)
  if not ok and (problem.is(value) or problem.is_interrupt(value)) then
    error(value, 0)
  elseif not ok then
    fail_at(hole, source, place, M.without_position(value))
  end
  point.asking = outer
  return value
end

---@param source string
---@param mode core.TemplateMode
---@param point Point
---@param place Place
---@return string rendered
---@return boolean is_late  it holds something that only the job knows
function M.template(source, mode, point, place)
  local compiled = compiled_for(source, place)
  local holes, values, is_late = compiled.holes, {}, false
  for index = 1, #holes do
    local hole = holes[index]
    local given = hole.known and point:read_given(hole.root)
    local value = given and hole.known[given]
    if not value then
      value = value_of(hole, source, point, place)
      is_late = is_late or type(value) == "table" and rawget(value, "variable") ~= nil
      if given and type(given) ~= "table" then
        hole.known[given] = value
      end
    end
    values[index], point.was_asked = value, true
  end
  local rendered, message, refused = compiled.template:render(mode, values)
  if refused then
    fail_at(holes[refused], source, place, message)
  end
  return rendered or place:check(rendered, message), is_late
end

---@param words (string|number)[]
---@param point Point
---@param place Place
---@return string code  the words, quoted for bash
function M.words(words, point, place)
  local rendered = {}
  for index, word in ipairs(words) do
    local code = M.template(text.scalar(word), "words", point, place:at(index))
    if code ~= "" then
      rendered[#rendered + 1] = code
    end
  end
  return table.concat(rendered, " ")
end

---@class Command
---@field script string
---@field words? string  the same as shell words, if it is an argv

---@param command string|(string|number)[]  a script or an argv
---@param point Point
---@param place Place
---@return Command
function M.command(command, point, place)
  if type(command) == "string" then
    return { script = M.template(command, "script", point, place) }
  end
  local words = M.words(command, point, place)
  if words == "" then
    place:fail("the command is empty")
  end
  return { script = "exec -- " .. words, words = words }
end

local ANY_SHELL = [[sh -c 'exec "$(command -v bash || echo sh)" -ec "$0" run']]

---A small image may have no bash, and most scripts need none. But sh would misread $'...'.
---@param command Command
---@return string words  that run it wherever they are handed to
function M.as_words(command)
  local shell = command.script:find("$'", 1, true) and "bash -ec" or ANY_SHELL
  return command.words or shell .. " " .. core.template.quote(command.script)
end

---Whether a setting can differ from point to point.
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
