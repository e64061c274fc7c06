-- Writes one test of CloudAI as a recipe.
local inputs = require "tidemark.recipe.import.cloudai.inputs"
local placement = require "tidemark.recipe.import.cloudai.placement"
local tables = require "tidemark.util.tables"
local tests = require "tidemark.recipe.import.cloudai.test"
local text = require "tidemark.util.text"
local writer = require "tidemark.recipe.lua.writer"

local M = {}

---CloudAI comes only with the agent grid_search. The others are names for Tidemark's methods.
local METHODS = {
  grid_search = "grid",
  random = "random",
  random_search = "random",
  random_walker = "random",
  bayes = "bayes",
  bayesian = "bayes",
  bayesian_optimization = "bayes",
  bo = "bayes",
  bo_gp = "bayes",
}

local REWARDS = { inverse = "inverse", negative = "negative", identity = "identity" }

local CLOUDAI_SEED = 42

---@param node FileValue
---@param choices table<string, string>
local function chosen(node, choices)
  local name = node:text()
  if name and not choices[name] then
    node:fail("'%s' is not supported; %s", name, text.suggest(name, tables.keys(choices)))
  end
  return choices[name]
end

local function metric_of(test, metrics)
  local names = test:at("agent_metrics"):items()
  for index = 2, #names do
    chosen(names[index], metrics)
    names[index]:warn("is measured, but only the first metric decides the reward")
  end
  return names[1] and chosen(names[1], metrics) or metrics.default
end

---Translates a sweep's agent, metric and reward into a recipe's `search`.
---@param test FileValue
---@param metrics? table<string, string>  Tidemark's name for each that an agent may ask for
---@param is_swept boolean
---@return Written? search
local function search_of(test, metrics, is_swept)
  if not is_swept or not metrics then
    local reason = is_swept and "this template has no metric" or "the test sweeps no list"
    test:only(tests.AGENT_FIELDS):warn_of_each("has no effect, since %s", reason)
    return nil
  end
  local method, steps = chosen(test:at("agent"), METHODS) or "grid", test:at("agent_steps")
  local is_grid, config = method == "grid", test:at("agent_config")
  if is_grid and steps:integer() then
    steps:warn("has no effect, since grid_search takes every point")
  end
  config:warn_of_others("random_seed", "start_action rewards")
  local metric = metric_of(test, metrics)
  -- With CloudAI's default reward, the inverse, a bandwidth would favour the slowest point.
  local default_reward = (metric:find("latency") or metric:find("time")) and "inverse" or "identity"
  return writer.record({
    { "method", method },
    { "steps", not is_grid and (steps:integer(1) or 1) or nil },
    { "seed", not is_grid and (config:at("random_seed"):integer(0) or CLOUDAI_SEED) or nil },
    { "metric", metric },
    { "reduce", "mean" },
    { "reward", chosen(test:at("agent_reward_function"), REWARDS) or default_reward },
  })
end

---@param node FileValue
---@return string? position  unless the files do not have it
local function origin_of(node)
  return node.kind ~= "missing" and node:position() or nil
end

---A workload may count its own tasks. The job then still gets as many CPUs as the system's tasks
---would have had.
---@param test CloudaiTest
---@param context CloudaiContext
local function resources_of(test, context)
  local resources = tables.merge(context.system.resources, { reservation = test.reservation })
  if test.template.places_tasks then
    local cpus = context.tasks_per_node * (resources.cpus_per_task or 1)
    resources.cpus_per_node = resources.cpus_per_node or cpus > 1 and cpus or nil
    resources.tasks, resources.tasks_per_node = nil, nil
  end
  return next(resources) and resources
end

---@param test CloudaiTest
---@param command CloudaiCommand
---@param context CloudaiContext
local function container_of(test, command, context)
  local mounts = (command.image or command.has_own_image) and inputs.mounts(test, context.system)
  if mounts then
    local from = origin_of(test.root:at("extra_container_mounts"))
    return writer.record({ { "image", command.image }, { "mounts", mounts, from = from } })
  end
  return command.image
end

local function launcher_of(mpi, args)
  if mpi or args[1] then
    return writer.record({ { nil, "srun" }, { "mpi", mpi }, { "args", args[1] and args } })
  end
end

local function record_of(entries)
  return entries[1] and writer.record(entries)
end

---@param test CloudaiTest
---@param context CloudaiContext
---@return Written recipe, boolean is_swept
function M.of(test, context)
  local root, nodes = test.root, placement.of(test.case, context)
  local command = test.template.command(test, nodes)
  local is_swept = test.is_swept or nodes.is_swept
  local repeats = test.case:at("iterations"):integer(1) or 1
  local fields = {
    { "name", root:at("name"):text() },
    { "description", root:at("description"):text() },
    { "params", record_of(tables.extend(command.params or {}, test.variables.params)) },
  }
  tables.extend(fields, command.fields)
  local image = root:at("cmd_args"):at("docker_image_url")
  tables.extend(fields, {
    { "container", container_of(test, command, context), from = origin_of(image) },
    { "datasets", inputs.datasets(root) },
    { "env", record_of(test.variables.env) },
    { "resources", resources_of(test, context), from = origin_of(context.system.root) },
    { "nodes", nodes.entry },
    { "launcher", launcher_of(command.is_mpi and context.mpi or nil, test.srun_args) },
    { "profile", inputs.profile(test), from = origin_of(root:at("nsys")) },
    { "setup", context.pre_test and writer.code("pre_test") },
    { "teardown", context.post_test and writer.code("post_test") },
    { "repeats", repeats > 1 and repeats or nil },
    { "max_parallel", (repeats > 1 or is_swept) and 1 or nil },
    { "search", search_of(root, test.template.metrics, is_swept) },
  })
  return writer.call(test.template.maker, writer.record(fields)), is_swept
end

return M
