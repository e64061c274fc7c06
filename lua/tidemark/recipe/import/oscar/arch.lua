-- A section of `arch` as the fields of a node entry.
local configs = require "tidemark.recipe.import.oscar.config"
local log_names = require "tidemark.job.log_names"
local request = require "tidemark.recipe.request"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local writer = require "tidemark.recipe.lua.writer"

local M = {}

---OSCAR's and sbatch's names for resources; the others have Tidemark's.
local RESOURCES = {
  nodes = "count",
  ntasks = "tasks",
  ntasks_per_node = "tasks_per_node",
  mem = "memory",
  mem_per_cpu = "memory_per_cpu",
}

local LOGS = { output_file_name = "stdout", error_file_name = "stderr" }

local KNOWN = tables.keys(tables.merge(RESOURCES, LOGS, request.by_name, { container_image = 1 }))

---@class OscarArch
---@field name string
---@field entry YamlEntry
---@field resources table<string, any>
---@field log_names table<string, string>
---@field image? string
---@field position string  of the section
---@field positions table<string, string>  of its keys, by the names of the resources

---Slurm reads D-H and D-H:M too, and neither is ambiguous.
local function full_time(written)
  if written:find("^%d+%-%d+$") then
    return written .. ":00:00"
  end
  return written:find("^%d+%-%d+:%d+$") and written .. ":00" or written
end

---@param config OscarConfig
local function set_resource(config, resources, name, entry, written)
  local kind = request.by_name[name].kind
  local parsed, message = kind.parse(written)
  if parsed == nil then
    config:fail(entry, message --[[@as string]])
  elseif type(parsed) == "boolean" then
    resources[name] = parsed
  else
    resources[name] = kind.numeric and math.tointeger(tonumber(written)) or writer.literal(written)
  end
end

---@param config OscarConfig
---@param arch OscarArch
local function read_key(config, arch, name, entry)
  local written = config:text(entry)
  if not written then
    return
  elseif name == "container_image" then
    arch.image = config:path_in(entry)
  elseif LOGS[name] then
    local _, message = log_names.word(written)
    arch.log_names[LOGS[name]] = message and config:fail(entry, message) or writer.literal(written)
  elseif name == "count" and written:find("^%d+%-%d+$") then
    set_resource(config, arch.resources, "count", entry, written:match("^%d+"))
    set_resource(config, arch.resources, "max_count", entry, written:match("%d+$"))
  else
    set_resource(
      config,
      arch.resources,
      name,
      entry,
      name == "time" and full_time(written) or written
    )
  end
end

---@param config OscarConfig
---@param section YamlEntry
---@return OscarArch
function M.read(config, section)
  local arch = { name = section.key, entry = section, resources = {}, log_names = {} }
  arch.position, arch.positions = config:position(section), {}
  local by_name = config:by_name(config:entries(section), function(entry)
    local key = configs.normal_key(entry.key)
    if not tables.set(KNOWN)[key] then
      config:fail(entry, "unknown key; " .. text.suggest(key, KNOWN))
    end
    return RESOURCES[key] or key
  end)
  for name, entry in tables.sorted_pairs(by_name) do
    read_key(config, arch, name, entry)
    arch.positions[name] = config:position(entry)
  end
  return arch
end

return M
