-- Imports the two files of oscar_benchmarking: hardware and models in YAML, and a table of jobs.
local configs = require "tidemark.recipe.import.oscar.config"
local core = require "tidemark.core"
local faults = require "tidemark.util.formats.fault"
local folders = require "tidemark.run.store.folder"
local fs = require "tidemark.util.fs"
local problem = require "tidemark.util.problem"
local recipe = require "tidemark.recipe.import.oscar.recipe"
local sheet = require "tidemark.recipe.import.oscar.sheet"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local workloads = require "tidemark.workloads"

local M = { tool = "OSCAR", takes = "config.yaml together with run_config.csv" }

local WORKLOAD_OF = { mlperf_inference = "mlperf" }

---@class OscarJob  the argument of a workload's `from_oscar`
---@field model string
---@field backend? string
---@field keys table<string, string|number|boolean>  of the model's section; nested ones are dotted
---@field resources table<string, any>  of its architecture
---@field fail fun(key: string, message: string)  raises, with the key's file and line
---@field warn fun(key: string, message: string)

---@class JoinedRow
---@field id string
---@field workload string
---@field params table<string, any>
---@field arch OscarArch
---@field image? string
---@field node? string
---@field position string
---@field image_position? string

local function is_yaml(path)
  return path:lower():find("%.ya?ml$") ~= nil
end

---@param path string
---@return boolean
function M.recognises(path)
  return is_yaml(path) or path:lower():find("%.[ct]sv$") ~= nil
end

---@return string config_path, string table_path
local function config_and_table(paths)
  if #paths ~= 2 or is_yaml(paths[1]) == is_yaml(paths[2]) then
    local names = text.printable(table.concat(paths, ", "))
    local example = "tidemark run config.yaml run_config.csv"
    problem.usage("%s: OSCAR takes two files, as in: %s", names, example)
  end
  local config_path = tables.find(paths, is_yaml)
  return config_path, paths[1] == config_path and paths[2] or paths[1]
end

local function read(path)
  local bytes, message = fs.read_input(path)
  return problem.check(bytes, message, "EUSAGE")
end

---@param destination? string
---@return string? runs_dir  nil where runs are kept anyway
local function runs_dir_in(destination)
  if not destination then
    return nil
  end
  local runs_dir = ("%s/%s"):format(destination:gsub("/+%.?$", ""), folders.HOME)
  return runs_dir ~= fs.absolute(folders.HOME) and runs_dir or nil
end

---@param row OscarRow
local function check(row, value, message)
  if not value then
    faults.raise(row.path, row.line, "%s", message)
  end
  return value
end

---@return string? name, string? message
local function workload_for(benchmark)
  local name = benchmark:lower():gsub("[^%w]+", "_")
  name = WORKLOAD_OF[name] or name
  local workload = workloads.get(name)
  if workload and workload.from_oscar then
    return name
  end
  local message = "unknown BENCHMARK '%s'; known: MLPerf-Inference, or a workload with from_oscar"
  return nil, message:format(text.printable(benchmark))
end

---Nested keys are joined by dots, so `compiler: { tags: gcc }` is `compiler.tags: gcc`.
---@param section FileValue
---@return FileValue[] flat
local function flatten(section, prefix, flat)
  for _, node in ipairs(section:entries()) do
    local key = prefix .. text.trim(node.key)
    if node.kind == "table" then
      flatten(node, key .. ".", flat)
    else
      flat[#flat + 1] = node:with({ key = key, title = text.printable(key) })
    end
  end
  return flat
end

---@param row OscarRow
---@param section FileValue
---@param arch OscarArch
---@return OscarJob job, FileValue? image
local function job_of(row, section, arch)
  local nodes = configs.by_name(flatten(section, "", {}), function(node)
    local key = configs.normal_key(node)
    return (key == "container_image" or key == "data_path") and key or node.key
  end)
  local job = { model = section.key, backend = row.BACKEND, keys = {}, resources = arch.resources }
  for key, node in tables.sorted_pairs(nodes) do
    if key == "data_path" then
      job.keys[key] = configs.path_in(node)
    elseif key ~= "container_image" then
      job.keys[key] = node:scalar()
    end
  end
  local function node_of(key)
    return nodes[key] or section:with({ title = text.printable(key) })
  end
  function job.fail(key, message)
    check(row, nodes[key] or key ~= "backend", "BACKEND " .. message)
    node_of(key):fail("%s", message)
  end
  function job.warn(key, message)
    node_of(key):warn("%s", message)
  end
  return job, nodes.container_image
end

---@param row OscarRow
---@param arch OscarArch
local function check_node(row, arch)
  local hosts, message = core.slurm.expand_hosts(row.NODE)
  check(row, hosts, ("NODE: %s"):format(message))
  local most = arch.resources.max_count or arch.resources.count or #hosts
  local excess = ("NODE names %d nodes, but its ARCH has only %d"):format(#hosts, most)
  check(row, #hosts <= most, excess)
  check(row, not arch.resources.nodelist, "NODE clashes with the nodelist of its ARCH")
end

---Joins a row of the table with its sections of the YAML file, and with its workload.
---@param row OscarRow
---@param config OscarConfig
---@param archs table<FileValue, OscarArch>
---@return JoinedRow
local function join(row, config, archs)
  local workload = check(row, workload_for(row.BENCHMARK))
  local arch_section = check(row, configs.section(config, "arch", row.ARCH))
  local model_section = check(row, configs.section(config, "model", row.MODEL))
  check(row, not row.RUN_ID:find("{{", 1, true), "a RUN_ID cannot hold {{")
  local arch = archs[arch_section]
  local job, image_node = job_of(row, model_section, arch)
  local image = image_node and configs.path_in(image_node)
  if image and arch.image and image ~= arch.image then
    job.warn("container_image", ("is used in place of that of %s"):format(arch.name))
  elseif not image and not arch.image then
    arch_section:warn("has no container_image, so its jobs run on the nodes themselves")
  end
  if row.NODE then
    check_node(row, arch)
  end
  return {
    id = row.RUN_ID,
    workload = workload,
    params = assert(workloads.get(workload)).from_oscar(job),
    arch = arch,
    image = image or arch.image,
    node = row.NODE,
    position = ("%s:%d"):format(row.path, row.line),
    image_position = image and image_node and image_node:position()
      or arch.positions.container_image,
  }
end

---@param paths string[]
---@return Translation
function M.translate(paths)
  local config_path, table_path = config_and_table(paths)
  local warnings = {}
  local config = configs.read(read(config_path), config_path, warnings)
  local archs = tables.memo(configs.read_arch)
  local rows = tables.map(sheet.read(read(table_path), table_path, warnings), function(row)
    return join(row, config, archs)
  end)
  local code, origins = recipe.write(rows, config.runs)
  return {
    code = code,
    origins = origins,
    warnings = warnings,
    options = { runs_dir = runs_dir_in(config.destination) },
  }
end

return M
