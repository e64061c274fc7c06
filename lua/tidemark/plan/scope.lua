-- `p`: the names that a point's templates and functions can see.
local nodes_view = require "tidemark.plan.nodes_view"
local render = require "tidemark.recipe.render"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local POINT = {}

local LUA_NAMES = tables.set(
  text.split("math string table utf8 tostring tonumber type ipairs pairs select assert error", " ")
)

---@type table<string, fun(point: Point): any>
local BUILTINS = { nodes = nodes_view.new }

---Blames the code that indexed the scope, so its callers must not be tail calls.
local function builtin(point, name)
  local surroundings = point.surroundings
  local getter = BUILTINS[name] or surroundings.builtins[name]
  if getter then
    return getter(point)
  elseif LUA_NAMES[name] then
    return _G[name]
  end
  local names = tables.merge(surroundings.declared, BUILTINS, surroundings.builtins)
  error(("unknown name '%s'; %s"):format(name, text.suggest(name, tables.keys(names))), 3)
end

---Points share their tables, so a function that changes one gets a copy to change.
local function parameter(point, name)
  point.surroundings.used[name] = true
  local value = point:param(name)
  if type(value) == "table" then
    return tables.deep_copy(value)
  end
  return value
end

function BUILTINS.params(point)
  local declared = point.surroundings.declared
  return setmetatable({}, {
    __index = function(_, name)
      if not declared[name] then
        local advice = text.suggest(name, tables.keys(declared))
        error(("unknown parameter '%s'; %s"):format(name, advice), 2)
      end
      return parameter(point, name)
    end,
    __pairs = function()
      return pairs(point.scope)
    end,
  })
end

function BUILTINS.tm(point)
  return setmetatable({}, {
    __index = function(_, name)
      local value = builtin(point, name)
      return value
    end,
  })
end

function BUILTINS.raw()
  return render.raw
end

function BUILTINS.job()
  local names = table.concat(tables.keys(render.JOB_VALUES), ", ")
  error("only the job knows these, so each must stand alone in its placeholder: " .. names, 0)
end

BUILTINS.trial = BUILTINS.job

local Scope = {}

function Scope.__index(scope, name)
  local point = scope[POINT]
  if point:has_param(name) then
    return parameter(point, name)
  elseif point.surroundings.declared[name] and not BUILTINS[name] then
    -- Only other rows or node entries have it.
    return nil
  end
  local value = builtin(point, name)
  return value
end

function Scope.__newindex(_, name)
  local fix = "derive it with a function in params"
  error(("a point cannot be changed, so '%s' cannot be set; %s"):format(name, fix), 2)
end

function Scope.__pairs(scope)
  local point = scope[POINT]
  local params = point:params()
  for name in pairs(params) do
    point.surroundings.used[name] = true
  end
  return tables.sorted_pairs(tables.deep_copy(params))
end

---@param point Point
---@return table
function M.new(point)
  return setmetatable({ [POINT] = point }, Scope)
end

---@param name string
---@return boolean
function M.is_builtin(name)
  return BUILTINS[name] ~= nil
end

return M
