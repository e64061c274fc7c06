-- Reads OSCAR's config.yaml, which has a section for each architecture and each model.
local core = require "tidemark.core"
local document = require "tidemark.recipe.import.document"
local faults = require "tidemark.util.formats.fault"
local fs = require "tidemark.util.fs"
local log_names = require "tidemark.job.log_names"
local request = require "tidemark.recipe.request"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local writer = require "tidemark.recipe.lua.writer"

local M = {}

local TOP_KEYS = { "destination", "num_runs", "arch", "model" }

---These resources have OSCAR's and sbatch's names. The others have Tidemark's.
local RESOURCES = {
  nodes = "count",
  ntasks = "tasks",
  ntasks_per_node = "tasks_per_node",
  mem = "memory",
  mem_per_cpu = "memory_per_cpu",
}

local LOGS = { output_file_name = "stdout", error_file_name = "stderr" }

local ARCH_KEYS =
  tables.keys(tables.merge(RESOURCES, LOGS, request.by_name, { container_image = true }))

---@class OscarConfig
---@field runs integer
---@field destination? string
---@field arch FileValue
---@field model FileValue

---@class OscarArch  a section of `arch`, as the fields of a node entry
---@field name string
---@field resources table<string, any>
---@field log_names table<string, string>
---@field image? string
---@field position string  of the section
---@field positions table<string, string>  of its keys, by the names of the resources

---@param node FileValue
---@return string key  as OSCAR spells it
function M.normal_key(node)
  return (text.trim(node.key):lower():gsub("[%s-]", "_"))
end

---@param node FileValue
---@return string? path  absolute, from the folder of the file; an image's address stays as it is
function M.path_in(node)
  local written = node:text()
  if not written or written:find("^%a[%w+.-]*://") then
    return written
  elseif written:find("%$[%a_{]") then
    node:fail("variables are not filled in; write the path out")
  elseif written == "~" or written:find("^~/") then
    return (os.getenv("HOME") or "~") .. written:sub(2)
  end
  local folder = fs.dirname(node.file.path)
  return fs.absolute(written, core.system.realpath(folder) or fs.absolute(folder))
end

---Keys that differ in YAML may mean the same here, as `Time` and `time` do, and that is refused.
---@param nodes FileValue[]
---@param name_of fun(node: FileValue): string
---@return table<string, FileValue>
function M.by_name(nodes, name_of)
  local by_name = {}
  for _, node in ipairs(nodes) do
    local name = name_of(node)
    if by_name[name] then
      node:fail("line %d says the same; keep one", by_name[name].line)
    end
    by_name[name] = node
  end
  return by_name
end

---@param config OscarConfig
---@param kind "arch"|"model"
---@param name string  from the table of jobs; its case matters only if two sections differ in that
---@return FileValue? section, string? message
function M.section(config, kind, name)
  local sections = config[kind]:entries()
  local alike = tables.filter(sections, function(section)
    return section.key:lower() == name:lower()
  end)
  for _, section in ipairs(alike) do
    if section.key == name or #alike == 1 then
      return section
    end
  end
  local choices = table.concat(tables.map(sections, tables.field("key")), ", ")
  local message = "unknown %s '%s'; %s has: %s"
  return nil, text.printable(message:format(kind:upper(), name, config[kind].file.name, choices))
end

local function set_resource(arch, name, node, written)
  local kind = request.by_name[name].kind
  local parsed = node:check(kind.parse(written))
  if type(parsed) == "boolean" then
    arch.resources[name] = parsed
  else
    local number = kind.numeric and math.tointeger(tonumber(written))
    arch.resources[name] = number or writer.literal(written)
  end
end

---@param arch OscarArch
---@param node FileValue
local function read_arch_key(arch, name, node)
  local written = node:text()
  if not written then
    return
  elseif name == "container_image" then
    arch.image = M.path_in(node)
  elseif LOGS[name] then
    node:check(log_names.word(written))
    arch.log_names[LOGS[name]] = writer.literal(written)
  elseif name == "count" and written:find("^%d+%-%d+$") then
    set_resource(arch, "count", node, written:match("^%d+"))
    set_resource(arch, "max_count", node, written:match("%d+$"))
  else
    set_resource(arch, name, node, name == "time" and request.complete_days(written) or written)
  end
end

---@param section FileValue
---@return OscarArch
function M.read_arch(section)
  local arch = { name = section.key, resources = {}, log_names = {}, positions = {} }
  arch.position = section:position()
  local by_name = M.by_name(section:entries(), function(node)
    local key = M.normal_key(node)
    if not tables.set(ARCH_KEYS)[key] then
      node:fail("unknown key; %s", text.suggest(key, ARCH_KEYS))
    end
    return RESOURCES[key] or key
  end)
  for name, node in tables.sorted_pairs(by_name) do
    read_arch_key(arch, name, node)
    arch.positions[name] = node:position()
  end
  return arch
end

local function check_other_key(node)
  local advice = text.suggest(node.key, TOP_KEYS)
  if advice:find("^did you mean") then
    node:fail("unknown key; %s", advice)
  end
  node:warn("has no effect here; %s", advice)
end

local function read_runs(node)
  local written = node and node:text() or "1"
  local runs = math.tointeger(core.scan.number(written))
  if not runs or runs < 1 then
    node:fail("expected a whole number from 1 up, got '%s'", written)
  end
  return runs
end

---@param bytes string
---@param path string
---@param warnings string[]  the file's warnings are added to it
---@return OscarConfig
function M.read(bytes, path, warnings)
  local nodes = document.parse_yaml(bytes, path, warnings):entries()
  local top = M.by_name(nodes, M.normal_key)
  for _, node in ipairs(nodes) do
    if not tables.set(TOP_KEYS)[M.normal_key(node)] and not node.has_anchor then
      check_other_key(node)
    end
  end
  for _, kind in ipairs({ "arch", "model" }) do
    if not top[kind] or #top[kind]:entries() == 0 then
      local line = top[kind] and top[kind].line or 1
      faults.raise(path, line, "expected '%s:', with a section below it for each one", kind)
    end
  end
  return {
    arch = top.arch,
    model = top.model,
    runs = read_runs(top.num_runs),
    destination = top.destination and M.path_in(top.destination),
  }
end

return M
