-- What functions and templates see of a point that is frozen in a run folder.
local backends = require "tidemark.backend"
local hardware = require "tidemark.backend.slurm.hardware"
local nodes_view = require "tidemark.plan.nodes_view"
local problem = require "tidemark.util.problem"
local site_loader = require "tidemark.recipe.site_loader"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local LUA_NAMES = text.split("math string table utf8 tostring tonumber type", " ")

local function declared_names(folder)
  if not folder.declared then
    folder.declared = {}
    for _, point in ipairs(folder:plan().points) do
      for name in pairs(point.params) do
        folder.declared[name] = true
      end
    end
  end
  return folder.declared
end

local function nodes_of(folder, point)
  local source = { wanted = tables.deep_copy(point.request) }
  function source.label()
    return point.nodes.label
  end
  function source.candidates()
    local backend = backends.get(folder.manifest.backend)
    if not folder.inventory then
      local inventory, message = backend.inventory(site_loader.trusted(folder))
      folder.inventory = problem.check(inventory, message, "ESLURM")
    end
    return hardware.candidates(folder.inventory, backend.on_slurm and point.request or {})
  end
  return nodes_view.new(source)
end

---`p`. A parameter that only other points have is nil; any other unknown name is an error.
---It is a copy, so what a function does to it reaches no other trial.
---@param folder Folder
---@param point FrozenPoint
---@param extras? table<string, any>  further names, which parameters shadow
---@return table
function M.new(folder, point, extras)
  local params = tables.deep_copy(point.params)
  local builtins = tables.merge(extras, { params = params, nodes = nodes_of(folder, point) })
  builtins.tm = builtins
  local function look_up(_, name)
    local declared = declared_names(folder)
    if builtins[name] == nil and not declared[name] then
      error(("unknown name '%s'; %s"):format(name, text.suggest(name, tables.keys(declared))), 2)
    end
    return builtins[name]
  end
  return setmetatable(tables.merge(params), { __index = look_up })
end

---@param folder Folder
---@param point FrozenPoint
---@param place Place  of the template
---@return any point  as much of a Point as filling in a template needs
function M.for_templates(folder, point, place)
  local extras = { recipe_dir = place:dir() }
  for _, name in ipairs(LUA_NAMES) do
    extras[name] = _G[name]
  end
  local function has_param(_, name)
    return point.params[name] ~= nil
  end
  local function read_given(_, name)
    return point.params[name]
  end
  return { scope = M.new(folder, point, extras), has_param = has_param, read_given = read_given }
end

return M
