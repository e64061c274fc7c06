-- Checks the settings of a nixlbench run and derives its processes. Each setting is a parameter of
-- the recipe, so it can be an axis and be changed with --set.
local fields = require "tidemark.workloads.fields"
local markers = require "tidemark.recipe.markers"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local units = require "tidemark.util.units"

local M = {}

local function set_of(names)
  return tables.set(text.split(names, "%s"))
end

---These defaults are part of each point's id, so none may be added or changed.
M.DEFAULTS = {
  image = false,
  path_to_benchmark = "nixlbench",
  etcd_path = "etcd",
  etcd_endpoints = false,
  force_etcd = false,
  flags = false,
}

local IS_OWN = set_of("image path_to_benchmark flags etcd_path etcd_image etcd_timeout force_etcd")

---These flags are settings. Any other goes in `flags`.
M.IS_FLAG = set_of([[backend initiator_seg_type target_seg_type op_type scheme mode worker_type
  runtime_type etcd_endpoints benchmark_group asio_address asio_port config_file
  num_initiator_dev num_target_dev num_threads progress_threads pipeline_depth device_list
  total_buffer_size start_block_size max_block_size start_batch_size max_batch_size
  num_iter warmup_iter large_blk_iter_ftr check_consistency enable_pt enable_vmm use_hugepages
  filepath filenames num_files storage_enable_direct posix_api_type]])

M.IS_SETTING = tables.merge(IS_OWN, M.IS_FLAG)

local IS_SIZE = set_of("total_buffer_size start_block_size max_block_size")
local USES_FILES = set_of("GDS GDS_MT POSIX HF3FS")
M.IS_STORAGE = tables.merge(USES_FILES, set_of("OBJ GUSLI AZURE_BLOB INFINIA"))

local IS_WORD_FLAG = set_of("backend initiator_seg_type target_seg_type op_type mode runtime_type")
local IS_WORD = tables.merge(M.IS_STORAGE, set_of("UCX DRAM VRAM READ WRITE SG MG ETCD ASIO"))

---Other schemes are refused here, since nixlbench accepts any word and then counts differently.
local IS_SCHEME = set_of("pairwise manytoone onetomany tp")

---@class NixlRun  one point's settings, worked out
---@field own table<string, any>  the settings that are no flags
---@field flags table<string, string>
---@field processes integer
---@field uses_files boolean
---@field rendezvous "etcd"|"asio"|nil  how its processes find each other
---@field has_own_etcd boolean

---A dash in a name is read as an underscore, as gflags reads it.
local function flags_in(given, place)
  local flags = {}
  if type(given) == "table" then
    for name, value in pairs(given) do
      flags[tostring(name):gsub("^%-+", ""):gsub("-", "_")] = value
    end
    return flags
  end
  for _, word in ipairs(text.split(text.scalar(given), "%s")) do
    local name, value = word:match("^%-%-?([^=]+)=?(.*)$")
    if not name then
      place:fail("write each flag as --name or --name=value, not '%s'", word)
    end
    flags[name:gsub("-", "_")] = not word:find("=") or value
  end
  return flags
end

local function spell(name, value, place)
  if not name:find("^%a[%w_.]*$") then
    place:fail("'%s' is not the name of a flag", name)
  elseif markers.kind(value) == "secret" then
    place:fail("a tm.secret can only stand among the flags that the workload itself is given")
  elseif type(value) == "table" then
    place:fail("expected one value, or tm.axis { ... }; nixlbench's lists are text with commas")
  elseif IS_WORD_FLAG[name] and not IS_WORD[value] and IS_WORD[tostring(value):upper()] then
    place:fail("nixlbench takes this only in capitals, as %s", value:upper())
  elseif name == "scheme" and not IS_SCHEME[value] then
    place:fail("unknown scheme; %s", text.suggest(text.scalar(value), tables.keys(IS_SCHEME)))
  elseif IS_SIZE[name] then
    value = place:check(units.size(text.scalar(value):gsub("(%d)[bB]$", "%1"), 1))
  end
  return text.scalar(value)
end

---@param flags table<string, any>
---@param name string  of a flag that is 1 by default
---@param place Place  of the recipe
---@return integer
function M.count_of(flags, name, place)
  local count = math.tointeger(tonumber(flags[name] or 1))
  if not count or count < 1 then
    place:at(name):fail("expected a whole number from 1 up, got '%s'", flags[name])
  end
  return assert(count)
end

---The count is exact: nixlbench waits for all, and one too many erases the others' etcd keys.
local function count_processes(flags, place)
  if flags.config_file and not flags.backend then
    place:at("config_file"):fail("give backend too, since the processes are counted by it")
  elseif M.IS_STORAGE[flags.backend] then
    return 1
  elseif flags.mode == "MG" then
    return 2
  end
  return M.count_of(flags, "num_initiator_dev", place) + M.count_of(flags, "num_target_dev", place)
end

local function rendezvous_of(run, place)
  if M.IS_STORAGE[run.flags.backend] then
    return (run.flags.etcd_endpoints or run.own.force_etcd) and "etcd" or nil
  elseif run.flags.runtime_type ~= "ASIO" then
    return "etcd"
  elseif run.processes ~= 2 then
    place:at("runtime_type"):fail("ASIO joins two processes, and the flags make %d", run.processes)
  end
  return "asio"
end

---@param p table  a point
---@param place Place  of the recipe
---@return NixlRun
function M.of(p, place)
  local own, flags = fields.settings_of(p, IS_OWN), {}
  for name, value in tables.sorted_pairs(fields.settings_of(p, M.IS_FLAG)) do
    flags[name] = spell(name, value, place:at(name))
  end
  for name, value in tables.sorted_pairs(flags_in(own.flags or {}, place:at("flags"))) do
    local at = place:at("flags"):at(name)
    value = spell(name, value, at)
    fields.refuse_other_value(name, flags[name], value, at)
    flags[name] = value
  end
  local run = { own = own, flags = flags, uses_files = USES_FILES[flags.backend] == true }
  run.processes = count_processes(flags, place)
  run.rendezvous = rendezvous_of(run, place)
  run.has_own_etcd = run.rendezvous == "etcd" and not flags.etcd_endpoints
  return run
end

return M
