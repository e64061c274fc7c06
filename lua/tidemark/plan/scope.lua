-- The scope is what a recipe's functions get as `p`: the names that they and templates can use.
local launch = require "tidemark.job.launch"
local nodes_view = require "tidemark.plan.nodes_view"
local render = require "tidemark.recipe.render"
local scope = require "tidemark.recipe.scope"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local work = require "tidemark.plan.work"

local M = {}

---These names keep their meaning in a point that lacks a parameter of the same name.
M.RESERVED = tables.set({ "nodes", "params", "tm", "raw", "job", "trial" })

---@type table<string, fun(renderer: Renderer, place: Place): any>
local BUILTINS = {}

---Points share their tables, so a function gets a copy that it may change.
local function parameter(renderer, name)
  renderer.context.used[name] = true
  local value = renderer:param(name)
  return type(value) == "table" and tables.deep_copy(value) or value
end

function BUILTINS.params(renderer)
  local declared = renderer.context.declared
  return setmetatable({}, {
    __index = function(_, name)
      if not declared[name] then
        scope.fail("unknown parameter '%s'; %s", name, text.suggest(name, tables.keys(declared)))
      end
      return parameter(renderer, name)
    end,
    __pairs = function()
      return pairs(renderer:scope())
    end,
  })
end

function BUILTINS.nodes(renderer)
  local source = { wanted = renderer:wanted(), environment = renderer.point.variant.environment }
  function source.label()
    return renderer:label()
  end
  function source.candidates()
    return renderer:candidates()
  end
  return nodes_view.new(source)
end

function BUILTINS.environment(renderer)
  renderer.learnt.has_environment = true
  return scope.environment(renderer.point.variant.environment)
end

function BUILTINS.raw()
  return render.raw
end

function BUILTINS.job()
  local names = table.concat(tables.keys(render.JOB_VALUES), ", ")
  error("only the job knows these, so each must stand alone in its placeholder: " .. names, 0)
end

BUILTINS.trial = BUILTINS.job

function BUILTINS.backend(renderer)
  return renderer.context.backend.name
end

function BUILTINS.recipe_dir(renderer, place)
  local of_recipe = renderer.context.place
  local dir = (place:shares_root(of_recipe) and place or of_recipe):dir()
  renderer.learnt.dirs = tables.merge(renderer.learnt.dirs, { [dir] = true })
  return dir
end

function BUILTINS.build_dir(renderer)
  if not renderer.context.recipe.build then
    error("the recipe has no build", 0)
  end
  return renderer.build_dir or error("build_dir is not known this early", 0)
end

function BUILTINS.launch(renderer)
  if renderer.context.launcher.name ~= "none" then
    error('this prefix is for launcher = "none"; otherwise the command is launched already', 0)
  end
  local launcher = tables.merge(work.launcher(renderer), { name = "srun" })
  local job = { request = renderer:request(), launcher = launcher }
  local prefix = launch.prefix(job, { name = "run", on = "tasks" }, renderer.context.setting)
  return render.raw(prefix or "")
end

for _, name in ipairs({ "datasets", "ports", "services", "service", "contain", "mpirun" }) do
  BUILTINS[name] = function(renderer)
    -- Inputs are loaded late, since most plans have none and all must start quickly.
    return require("tidemark.plan.inputs").look_up(renderer, name)
  end
end

---@type Names  whose subject is a renderer and a place
local NAMES = {
  own = function(subject, name)
    local renderer = subject.renderer
    local given = renderer:read_given(name)
    if given and type(given) ~= "table" then
      return given, true
    elseif renderer:has_param(name) then
      return parameter(renderer, name), true
    end
    -- A parameter that only other rows or node entries have is nil.
    return nil, renderer.context.declared[name] and not M.RESERVED[name]
  end,
  builtin = function(subject, name)
    if BUILTINS[name] then
      return BUILTINS[name](subject.renderer, subject.place), true
    end
  end,
  known = function(subject)
    return tables.merge(subject.renderer.context.declared, BUILTINS, { tm = true })
  end,
  params = function(subject)
    local params = subject.renderer:params()
    for name in pairs(params) do
      subject.renderer.context.used[name] = true
    end
    return tables.deep_copy(params)
  end,
}

---@param renderer Renderer
---@param place? Place  of the template or function that gets the scope; by default the recipe
---@return table
function M.new(renderer, place)
  return scope.new(NAMES, { renderer = renderer, place = place or renderer.context.place })
end

return M
