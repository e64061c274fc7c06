-- One test as a recipe.
local inputs = require "tidemark.recipe.import.cloudai.inputs"
local placements = require "tidemark.recipe.import.cloudai.placement"
local search = require "tidemark.recipe.import.cloudai.search"
local tables = require "tidemark.util.tables"
local writer = require "tidemark.recipe.lua.writer"

local M = {}

---@param node FileValue
---@return string? position  unless the files do not have it
local function origin_of(node)
  return node.kind ~= "missing" and node:position() or nil
end

---Where the workload counts its own tasks, the job still gets the CPUs of the system's.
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
  local root, placement = test.root, placements.of(test.case, context)
  local command = test.template.command(test, placement)
  local is_swept = test.is_swept or placement.is_swept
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
    { "nodes", placement.entry },
    { "launcher", launcher_of(command.is_mpi and context.mpi or nil, test.srun_args) },
    { "profile", inputs.profile(test), from = origin_of(root:at("nsys")) },
    { "setup", context.pre_test and writer.code("pre_test") },
    { "teardown", context.post_test and writer.code("post_test") },
    { "repeats", repeats > 1 and repeats or nil },
    { "max_parallel", (repeats > 1 or is_swept) and 1 or nil },
    { "search", search.of(root, test.template.metrics, is_swept) },
  })
  return writer.call(test.template.maker, writer.record(fields)), is_swept
end

return M
