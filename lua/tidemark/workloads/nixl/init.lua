-- Makes a recipe for NIXLBench, which measures transfers between processes, or to and from storage.
local T = require "tidemark.recipe.types"
local command = require "tidemark.workloads.nixl.command"
local common = require "tidemark.recipe.fields.common"
local fields = require "tidemark.workloads.fields"
local fs = require "tidemark.util.fs"
local inputs = require "tidemark.recipe.fields.inputs"
local markers = require "tidemark.recipe.markers"
local origin = require "tidemark.recipe.lua.origin"
local parse_entries = require "tidemark.recipe.parse_entries"
local recipes = require "tidemark.recipe"
local services = require "tidemark.recipe.services"
local settings = require "tidemark.workloads.nixl.settings"
local storage = require "tidemark.workloads.nixl.storage"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local writer = require "tidemark.recipe.lua.writer"

local M = {}

---Moves secret flags from the parameters to the environment, so that no file holds their values.
---@param params table  loses the secrets among its flags
---@return table<string, string> variables  by flag
---@return table env
local function take_secrets(params)
  local plain, variables, env = {}, {}, {}
  if type(params.flags) ~= "table" or params.flags[1] then
    return variables, env
  end
  for name, value in pairs(params.flags) do
    if markers.kind(value) == "secret" then
      variables[name], env[value.variable] = value.variable, value
    else
      plain[name] = value
    end
  end
  params.flags = next(plain) ~= nil and plain
  return variables, env
end

---Commands start in the attempt's folder, so a relative path is made absolute now.
local function program_at(path, is_contained, place)
  path = text.scalar(path)
  if is_contained or not path:find("/") then
    return path
  end
  local beside = fs.absolute(path, place:dir())
  return not fs.kind(beside) and fs.kind(path) and fs.absolute(path) or beside
end

---@class NixlRecipe  what the functions of one recipe share
---@field place Place
---@field of fun(p: table): NixlRun
---@field image fun(p: table): any

---@param nixl NixlRecipe
local function resources_of(nixl)
  return {
    count = function(p)
      return p.nodes.hosts and #p.nodes.hosts or 1
    end,
    tasks = function(p)
      local processes = nixl.of(p).processes
      if p.nodes.count > processes then
        local excess = "the flags make %s, which leaves some of %d nodes idle; lower the count"
        local counted = processes == 1 and "one process" or processes .. " processes"
        nixl.place:at("nodes"):fail(excess, counted, p.nodes.count)
      end
      return processes
    end,
    tasks_per_node = function(p)
      return math.ceil(nixl.of(p).processes / p.nodes.count)
    end,
  }
end

---@param nixl NixlRecipe
local function run_of(nixl, secrets, prologue)
  return function(p)
    local run = nixl.of(p)
    if p.nodes.total.tasks ~= run.processes then
      local mismatch = "the flags make %d processes, and tasks is %d; leave tasks to the workload"
      nixl.place:at("nodes"):fail(mismatch, run.processes, p.nodes.total.tasks)
    end
    storage.check(run, nixl.place)
    local program = program_at(run.own.path_to_benchmark or "nixlbench", nixl.image(p), nixl.place)
    return (prologue and prologue .. "\n" or "") .. command.script(run, program, secrets)
  end
end

---@param nixl NixlRecipe
local function services_of(nixl, given)
  return function(p)
    local own, declared = nixl.of(p).own, type(given) == "function" and given(p) or given
    if not nixl.of(p).has_own_etcd then
      return declared
    end
    local program = program_at(own.etcd_path or "etcd", own.etcd_image or nixl.image(p), nixl.place)
    local etcd = services.make("etcd", {
      program = writer.literal(program),
      container = own.etcd_image and writer.literal(own.etcd_image),
      ready_timeout = own.etcd_timeout,
    })
    return tables.merge({ etcd = etcd }, declared)
  end
end

---@param nixl NixlRecipe
local function container_of(nixl, container)
  return tables.merge(container, {
    image = container.image or nixl.image,
    mounts = function(p)
      local given = container.mounts or {}
      return storage.mounts(nixl.of(p), type(given) == "function" and given(p) or given, nixl.place)
    end,
  })
end

---Checks the table against the settings that were sent. The parser knows only those printed.
---@param nixl NixlRecipe
local function check_of(nixl)
  return function(m, p)
    local flags = nixl.of(p).flags
    for _, part in ipairs({ "block", "batch" }) do
      local limit, largest = tonumber(flags[("max_%s_size"):format(part)]), 0
      for _, key in ipairs(m.latency.keys) do
        largest = math.max(largest, key[part])
      end
      if limit and (largest * 2 <= limit or largest > limit) then
        return false, ("the table ends at a %s size of %d, not %d"):format(part, largest, limit)
      end
    end
    return true
  end
end

---srun inherits the job's distribution, and a cyclic one puts initiators beside their targets.
local function launcher_of(others, place)
  local given = type(others.launcher) == "table" and others.launcher
    or { others.launcher or "srun" }
  if others.on or given[1] ~= "srun" then
    local reason = "the workload starts and places its processes itself, with srun"
    place:at(others.on and "on" or "launcher"):fail(reason)
  end
  T.check(common.words, given.args or {}, place:at("launcher"):at("args"))
  return tables.merge(given, { args = tables.extend({ "--distribution=block" }, given.args) })
end

---@param given table  settings, and any field of a recipe but those that say what runs
---@return Recipe
function M.new(given)
  local place = origin.here()
  local others, extras = fields.divide(given, settings.IS_SETTING, { prologue = T.text }, place)
  others.launcher = launcher_of(others, place)
  T.check(inputs.container, others.container or false, place:at("container"))
  local container = others.container or {}
  container = type(container) == "table" and container or { image = container }
  others.params = tables.merge(settings.DEFAULTS, others.params)
  local secrets, env = take_secrets(others.params)

  local nixl = { place = place }
  function nixl.of(p)
    return settings.of(p, place)
  end
  function nixl.image(p)
    local image = nixl.of(p).own.image
    if image and container.image then
      place:at("image"):fail("container names an image already; keep one")
    end
    return image or container.image or false
  end

  return recipes.new(tables.merge({ max_parallel = 1 }, others, {
    env = tables.merge(others.env, env),
    resources = tables.merge(resources_of(nixl), others.resources),
    container = container_of(nixl, container),
    services = services_of(nixl, others.services),
    ports = tables.extend({ "asio" }, others.ports),
    run = run_of(nixl, secrets, extras.prologue),
    parse = tables.extend({ { format = "nixlbench" } }, parse_entries.list(others.parse)),
    check = fields.both(check_of(nixl), others.check),
  }))
end

return M
