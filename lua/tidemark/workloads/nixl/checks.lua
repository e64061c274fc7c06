-- Refuses, when planning, what nixlbench would fail on after the job has waited in the queue, and
-- warns of what may fail or mislead. The rules are those of nixlbench 1.4.
local settings = require "tidemark.workloads.nixl.settings"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local units = require "tidemark.util.units"

local M = {}

local MIB, GIB = 1 << 20, 1 << 30

local DEFAULTS = {
  mode = "SG",
  scheme = "pairwise",
  op_type = "WRITE",
  initiator_seg_type = "DRAM",
  target_seg_type = "DRAM",
  device_list = "all",
  num_initiator_dev = 1,
  num_target_dev = 1,
  num_threads = 1,
  total_buffer_size = 8 * GIB,
  max_block_size = 64 * MIB,
  max_batch_size = 1,
}

local SIDES = { "initiator", "target" }

local SECRET_FLAGS =
  { "obj_access_key", "obj_secret_key", "obj_session_token", "azure_blob_connection_string" }

---@return table<string, any> flags  with the defaults, and numbers where those are numbers
local function effective(run, place)
  local flags = tables.merge(DEFAULTS, run.flags)
  for name, default in tables.sorted_pairs(DEFAULTS) do
    if type(default) == "number" then
      flags[name] = settings.count_of(flags, name, place)
    end
  end
  return flags
end

local function refuse_unknown(flags, name, first, second, place)
  if flags[name] ~= first and flags[name] ~= second then
    place:at(name):fail("expected %s or %s, got '%s'", first, second, flags[name])
  end
end

---Each side lists its buffers, and the initiator matches its own list against the target's.
---@return integer initiator, integer target  how many entries the lists have in mode MG
local function list_lengths(scheme, initiators, targets)
  if scheme == "manytoone" then
    return initiators, targets * initiators
  elseif scheme == "onetomany" then
    return initiators * targets, targets
  elseif scheme == "tp" then
    return initiators * math.max(targets // initiators, 1),
      targets * math.max(initiators // targets, 1)
  end
  return initiators, targets
end

---nixlbench checks none of this: it waits three minutes for a peer, or crashes.
local function check_scheme(flags, place)
  local scheme, initiators, targets = flags.scheme, flags.num_initiator_dev, flags.num_target_dev
  local asked = ("the scheme %s with num_initiator_dev = %d and num_target_dev = %d"):format(
    scheme,
    initiators,
    targets
  )
  local own, theirs = list_lengths(scheme, initiators, targets)
  if flags.mode == "SG" and (initiators ~= targets or scheme ~= "pairwise" and targets > 1) then
    local rule = "mode SG, the default, only joins equal numbers pairwise"
    local advice = own == theirs and 'set mode = "MG"' or "change the scheme or the numbers"
    place:at("scheme"):fail("nixlbench cannot run %s, since %s; %s", asked, rule, advice)
  elseif own > theirs then
    place:at("scheme"):fail("nixlbench cannot run %s, since it runs out of targets", asked)
  elseif own < theirs then
    place:at("scheme"):warn("%s leaves some of the targets unused", asked)
  end
  local _, commas = flags.device_list:gsub(",", "")
  local is_listed = scheme == "pairwise" and flags.device_list ~= "all"
  if is_listed and (commas + 1 ~= initiators or commas + 1 ~= targets) then
    place:at("device_list"):fail("name one device for each pair of %s", asked)
  end
end

local function is_on(value)
  return value ~= nil and not tables.set({ "false", "f", "no", "n", "0" })[value:lower()]
end

local function check_buffer(flags, place)
  local size, at = flags.total_buffer_size, place:at("total_buffer_size")
  local threads = is_on(flags.use_device_api) and 1 or flags.num_threads
  local most = math.max(flags.num_initiator_dev, flags.num_target_dev, threads)
  if is_on(flags.use_hugepages) then
    size = (size + 2 * MIB - 1) // (2 * MIB) * (2 * MIB)
  end
  if (flags.max_block_size + 0.0) * flags.max_batch_size > size // most then
    local rule = "%s, divided by %d, must hold a batch of %s of %s"
    local block = units.format_size(flags.max_block_size)
    at:fail(rule, units.format_size(size), most, text.plural(flags.max_batch_size, "block"), block)
  end
  for _, side in ipairs(SIDES) do
    local name = ("num_%s_dev"):format(side)
    if size % threads ~= 0 or size // threads % flags[name] ~= 0 then
      local rule = "%s must be divisible by %s times num_threads, which is %d"
      at:fail(rule, units.format_size(size), name, flags[name] * threads)
    end
  end
end

---@return string[] sides  of each process, in the order of their ranks
local function sides_of(run, flags)
  local sides = {}
  for rank = 1, run.processes do
    local initiators = flags.mode == "SG" and flags.num_initiator_dev or 1
    sides[rank] = rank <= initiators and "initiator" or "target"
  end
  return sides
end

---Each side numbers its GPUs from 0, on whichever node it runs.
local function warn_of_gpus(flags, sides, nodes, place)
  local given = math.ceil(nodes.total.gpus / nodes.count)
  for _, side in ipairs(SIDES) do
    local name, needed = side .. "_seg_type", flags[("num_%s_dev"):format(side)]
    if flags[name] == "VRAM" and tables.set(sides)[side] and given < needed then
      local warning = "VRAM needs gpus_per_node = %d among the resources, and the job asks for %s"
      return place:at(name):warn(warning, needed, given == 0 and "no GPU" or given)
    end
  end
end

---Each process fills its whole buffer at the start.
local function warn_of_memory(flags, sides, nodes, place)
  local per_node, in_memory, most = math.ceil(#sides / nodes.count), {}, 0
  for rank, side in ipairs(sides) do
    local node = (rank - 1) // per_node
    in_memory[node] = (in_memory[node] or 0) + (flags[side .. "_seg_type"] == "DRAM" and 1 or 0)
    most = math.max(most, in_memory[node])
  end
  local needed = (flags.total_buffer_size + 0.0) * most
  local cpus = math.ceil(nodes.total.cpus / nodes.count)
  -- An exclusive job has every CPU of its nodes, and how many that is cannot be told here.
  local by_cpu = nodes.memory_per_cpu and (nodes.exclusive and 0 or nodes.memory_per_cpu * cpus)
  local given = nodes.memory or by_cpu
  if given and given > 0 and given * MIB <= needed or not given and needed >= GIB then
    place:at("total_buffer_size"):warn(
      "each process fills %s, which is %s on a node, and the job asks for %s; "
        .. "lower it, or give more `memory` than that among the resources",
      units.format_size(flags.total_buffer_size),
      units.format_size(math.tointeger(needed) or math.maxinteger),
      given and units.format_size(given * MIB) or "no memory"
    )
  end
end

local function warn_of_secrets(flags, place)
  local plain = tables.filter(SECRET_FLAGS, function(name)
    return (flags[name] or "") ~= ""
  end)
  if (flags.azure_blob_account_url or ""):find("[?&]sig=") then
    plain[#plain + 1] = "azure_blob_account_url"
  end
  for _, name in ipairs(plain) do
    local warning = "this value will stay in the run folder's scripts, logs and results; "
      .. 'write %s = tm.secret "VARIABLE" among the flags of the workload'
    place:at("flags"):at(name):warn(warning, name)
  end
end

---@param run NixlRun
---@param nodes table  `p.nodes`
---@param place Place  of the recipe
function M.apply(run, nodes, place)
  local flags = effective(run, place)
  refuse_unknown(flags, "mode", "SG", "MG", place)
  refuse_unknown(flags, "op_type", "READ", "WRITE", place)
  warn_of_secrets(flags, place)
  -- A config_file is not read, and may have any flag that is not given here.
  if flags.config_file then
    return
  elseif not settings.IS_STORAGE[flags.backend] then
    check_scheme(flags, place)
  end
  check_buffer(flags, place)
  local sides = sides_of(run, flags)
  warn_of_gpus(flags, sides, nodes, place)
  warn_of_memory(flags, sides, nodes, place)
end

return M
