-- Translates a test of CloudAI's template NIXLBench into the workload `nixl`.
local arguments = require "tidemark.recipe.import.cloudai.arguments"
local inputs = require "tidemark.recipe.import.cloudai.inputs"
local settings = require "tidemark.workloads.nixl.settings"
local tables = require "tidemark.util.tables"
local writer = require "tidemark.recipe.lua.writer"

---@type CloudaiTemplate
local M = {
  maker = "tm.workloads.nixl",
  ignored = "predictor",
  metrics = { default = "latency", latency = "latency", bandwidth = "bandwidth" },
  places_tasks = true,
}

local RENAMED = {
  docker_image_url = "image",
  etcd_image_url = "etcd_image",
  wait_etcd_for = "etcd_timeout",
  path_to_benchmark = "path_to_benchmark",
  etcd_path = "etcd_path",
}

---An endpoint that matches one of these is the etcd that CloudAI starts for the job.
local OWN_ETCD = {
  "%${?NIXL_ETCD_ENDPOINTS",
  "%${?SLURM_JOB_MASTER_NODE",
  "localhost:2379",
  "127%.0%.0%.1:2379",
}

local SECRET_FLAGS = { "secret", "token", "access_key", "connection_string" }

local function matches_any(written, patterns)
  return tables.any(patterns, function(pattern)
    return written:find(pattern)
  end)
end

---@param name string
---@param node FileValue
---@param variables table<string, FileValue>
local function value_of(name, node, variables)
  local variable = node:text():match("^%${?([%a_][%w_]*)}?$")
  if name == "image" or name == "etcd_image" then
    return inputs.image(node, variables)
  elseif name == "etcd_timeout" then
    return node:integer(1) .. "s"
  elseif name == "etcd_endpoints" and matches_any(node:text(), OWN_ETCD) then
    return false
  elseif variable and not variables[variable] and matches_any(name, SECRET_FLAGS) then
    return writer.call("tm.secret", variable)
  end
  local value = arguments.scalar(node, variables)
  return name == "filepath" and value ~= "" and tostring(value):gsub("^/?", "/") or value
end

---@param test CloudaiTest
---@return CloudaiArgument[]  those of `cmd_args`, with `extra_cmd_args` laid over them
local function arguments_of(test)
  local all, position = {}, {}
  local function add(argument)
    local name = argument.name:gsub("-", "_")
    position[name] = position[name] or #all + 1
    arguments.refuse_if_swept(all[position[name]])
    all[position[name]] = tables.merge(argument, { name = name })
  end
  for _, argument in ipairs(test.arguments) do
    add(argument)
  end
  for _, node in ipairs(test.root:at("extra_cmd_args"):entries()) do
    local name, value = node.key:match("^%-*([^=%s]*)[=%s]*(.*)$")
    value = value ~= "" and value or node:scalar()
    add({ name = name, node = node:with({ kind = "scalar", value = value == "" or value }) })
  end
  return all
end

---@param test CloudaiTest
local function warn_of_storage(test)
  local given = test.root:at("cmd_args")
  local backends = tables.filter(tables.keys(settings.IS_STORAGE), function(backend)
    return given:at("backend"):mentions("^" .. backend .. "$")
  end)
  for _, node in ipairs(given:only("filepath device_list"):entries()) do
    if backends[1] and (node.key == "filepath" or node:mentions("%d:F:")) then
      node:warn(
        "this path is measured on the node, or where extra_container_mounts says; "
          .. "CloudAI would measure its results folder"
      )
    end
  end
end

function M.command(test)
  local given, fields, flags = test.root:need("cmd_args"), {}, {}
  given:need("docker_image_url")
  given:need("path_to_benchmark")
  warn_of_storage(test)
  for _, argument in ipairs(arguments_of(test)) do
    local name = RENAMED[argument.name] or argument.name
    local value = arguments.value(argument, function(node)
      return value_of(name, node, test.variables.by_name)
    end)
    if RENAMED[argument.name] or settings.IS_FLAG[name] then
      fields[#fields + 1] = { name, value, from = argument.node:position() }
    else
      flags[name] = value
    end
  end
  table.insert(fields, { "flags", next(flags) and flags })
  table.insert(fields, { "prologue", test.variables.prologue })
  return { fields = fields, has_own_image = true }
end

return M
