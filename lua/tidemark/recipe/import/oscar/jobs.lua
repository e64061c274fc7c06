-- Joins each row of the table with its sections of the YAML file, and with its workload.
local archs = require "tidemark.recipe.import.oscar.arch"
local configs = require "tidemark.recipe.import.oscar.config"
local core = require "tidemark.core"
local faults = require "tidemark.util.formats.fault"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local workloads = require "tidemark.workloads"

local M = {}

local WORKLOAD_OF = { mlperf_inference = "mlperf" }

---What a workload's `from_oscar` is given.
---@class OscarJob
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

---@class Joining
---@field config OscarConfig
---@field path string  of the table
---@field archs table<YamlEntry, OscarArch>

---@param joining Joining
---@param row OscarRow
local function check(joining, row, value, message)
  if not value then
    faults.raise(joining.path, row.line, "%s", message)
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

---`adr: { compiler: { tags: gcc } }` and `adr.compiler.tags: gcc` say the same.
---@param config OscarConfig
---@return YamlEntry[] flat
local function flatten(config, section, prefix, flat)
  for _, entry in ipairs(config:entries(section)) do
    local key = prefix .. text.trim(entry.key)
    if entry.value.kind == "map" then
      flatten(config, entry, key .. ".", flat)
    else
      flat[#flat + 1] = tables.merge(entry, { key = key })
    end
  end
  return flat
end

---@param joining Joining
---@param row OscarRow
---@param section YamlEntry
---@param arch OscarArch
---@return OscarJob job, YamlEntry? image
local function job_of(joining, row, section, arch)
  local config, keys = joining.config, {}
  local entries = config:by_name(flatten(config, section, "", {}), function(entry)
    local key = configs.normal_key(entry.key)
    return (key == "container_image" or key == "data_path") and key or entry.key
  end)
  for key, entry in tables.sorted_pairs(entries) do
    if key == "data_path" then
      keys[key] = config:path_in(entry)
    elseif key ~= "container_image" then
      keys[key] = config:value(entry)
    end
  end
  local function entry_of(key)
    return entries[key] or { key = key, line = section.line }
  end
  local job =
    { model = section.key, backend = row.BACKEND, keys = keys, resources = arch.resources }
  function job.fail(key, message)
    check(joining, row, entries[key] or key ~= "backend", "BACKEND " .. message)
    config:fail(entry_of(key), message)
  end
  function job.warn(key, message)
    config:warn(entry_of(key), message)
  end
  return job, entries.container_image
end

---@param joining Joining
---@param row OscarRow
---@param arch OscarArch
local function check_node(joining, row, arch)
  local hosts, message = core.slurm.expand_hosts(row.NODE)
  check(joining, row, hosts, ("NODE: %s"):format(message))
  local most = arch.resources.max_count or arch.resources.count or #hosts
  local excess = ("NODE names %d nodes, but its ARCH has only %d"):format(#hosts, most)
  check(joining, row, #hosts <= most, excess)
  check(joining, row, not arch.resources.nodelist, "NODE clashes with the nodelist of its ARCH")
end

---@param joining Joining
---@param row OscarRow
---@return JoinedRow
local function join(joining, row)
  local config = joining.config
  local workload = check(joining, row, workload_for(row.BENCHMARK))
  local arch_section = check(joining, row, config:find("arch", row.ARCH))
  local model_section = check(joining, row, config:find("model", row.MODEL))
  check(joining, row, not row.RUN_ID:find("{{", 1, true), "a RUN_ID cannot hold {{")
  joining.archs[arch_section] = joining.archs[arch_section] or archs.read(config, arch_section)
  local arch = joining.archs[arch_section]
  local job, image_entry = job_of(joining, row, model_section, arch)
  local image = image_entry and config:path_in(image_entry)
  if image and arch.image and image ~= arch.image then
    job.warn("container_image", ("is used in place of that of %s"):format(arch.name))
  elseif not image and not arch.image then
    config:warn(arch_section, "has no container_image, so its jobs run on the nodes themselves")
  end
  if row.NODE then
    check_node(joining, row, arch)
  end
  return {
    id = row.RUN_ID,
    workload = workload,
    params = assert(workloads.get(workload)).from_oscar(job),
    arch = arch,
    image = image or arch.image,
    node = row.NODE,
    position = ("%s:%d"):format(joining.path, row.line),
    image_position = image and image_entry and config:position(image_entry)
      or arch.positions.container_image,
  }
end

---@param config OscarConfig
---@param rows OscarRow[]
---@param path string  of the table
---@return JoinedRow[]
function M.join(config, rows, path)
  local joining = { config = config, path = path, archs = {} }
  return tables.map(rows, function(row)
    return join(joining, row)
  end)
end

return M
