-- Decides which devices of one node count for a trial, and whether their samples are good enough.
local core = require "tidemark.core"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@class DeviceFigures
---@field name? string  nil if it stands for all devices of a tool that failed
---@field scope string
---@field joules? number
---@field why? string  it has no joules
---@field doubt? string  why its joules may be more than 2% off
---@field hot? number  the seconds for which a GPU was seen to slow down for heat
---@field is_hot_whole? boolean  it was watched all the time

---@class SampledNode
---@field [integer] DeviceFigures
---@field seconds number  of the measured part
---@field why? string  the samples do not cover that part, so they only show heat

local TOOLS = { nvidia = "nvidia-smi", amd = "amd-smi" }

local TIMED_OUT = 124

---Cray's counters change ten times a second, which is 2% of this time.
local CRAY_LEAST_SECONDS = 5

---Within this time no counter of RAPL wraps around twice.
local LONGEST_COUNTER_GAP = 60

---The share of the energy by which a figure may be off without a warning.
local TOLERANCE = 0.02

local COARSE = "it may be %.0f%% off, since its power varies and its samples are up to %.2f s "
  .. "apart; measure for longer"

local AMD_NUMBERS = "amd-smi and ROCm may number GPUs differently, so ask for all of a node's GPUs"

local FAULTS = {
  missing = "it is missing from some samples",
  no_value = "it gave no reading, such as [N/A]",
  reset = "its counter was reset",
}

---Cray's files and RAPL's zones, without their numbers.
local COUNTER_SCOPES = {
  energy = "node",
  cpu_energy = "cpu",
  memory_energy = "memory",
  accel_energy = "accelerator",
  package = "cpu",
  dram = "memory",
}

---@param figure core.Figure
---@param seconds number
---@param interval? number
---@return string? why  its samples are too few
local function why_sparse(figure, seconds, interval)
  local longest = math.max(2 * (interval or 0) + 0.5, math.min(3, seconds / 4), seconds / 50)
  if figure.gap > longest then
    return ("its samples have a gap of %.1f s in %.1f s"):format(figure.gap, seconds)
  elseif figure.samples < 2 then
    return ("the measured part took %.2f s, which is too short for two samples"):format(seconds)
  end
end

---@param gpu core.SampledDevice  that has a figure
---@return string? doubt
local function doubt_of(gpu)
  local share = (gpu.error or 0) / assert(gpu.energy.value)
  return share > TOLERANCE and COARSE:format(math.ceil(100 * share), gpu.energy.gap) or nil
end

---@param source core.SampledSource
---@param tool string
---@return string? why
local function why_failed(source, tool)
  if source.exit_code == TIMED_OUT then
    return tool .. " did not answer"
  elseif source.exit_code then
    local line = text.printable(assert(source.output):match("^[^\t]*"):sub(1, 100))
    local how = source.exit_code == 0 and "printed no table" or "exited with " .. source.exit_code
    return ("%s %s%s"):format(tool, how, line ~= "" and ": " .. line or "")
  end
end

---A cgroup may renumber GPUs from one job to the next, so they are named by their UUID.
---@param gpu core.SampledDevice
---@param all core.SampledDevice[]
---@return string
local function name_of(gpu, all)
  local is_unique = not tables.any(all, function(other)
    return other ~= gpu and other.uuid == gpu.uuid
  end)
  return is_unique and gpu.uuid:match("^GPU%-[%w-]+$") or "gpu" .. gpu.index
end

---@param source core.SampledSource
---@param visible string  as in CUDA_VISIBLE_DEVICES: numbers, or the beginnings of UUIDs
---@return core.SampledDevice[] own, string[] absent
local function own_gpus(source, visible)
  if visible == "all" then
    return source, {}
  end
  local is_own, absent = {}, {}
  for id in visible:gmatch("[^, ]+") do
    if id == "-1" or id == "NoDevFiles" then
      break
    end
    local found = tables.filter(source, function(gpu)
      return gpu.index == id or #id > #"GPU-" and gpu.uuid:sub(1, #id) == id
    end)
    is_own = tables.merge(is_own, tables.set(found))
    absent[#absent + 1] = not found[1] and id or nil
  end
  return tables.filter(source, function(gpu)
    return is_own[gpu]
  end), absent
end

---@param figures SampledNode
---@param source core.SampledSource
---@param tool string
---@param visible string
---@param interval? number
local function add_gpus(figures, source, tool, visible, interval)
  local failure = why_failed(source, tool)
  if not source[1] then
    table.insert(figures, { scope = "gpu", why = failure or tool .. " lists no GPU" })
    return
  end
  local own, absent = own_gpus(source, visible)
  if tool == TOOLS.amd and own[1] and #own < #source then
    table.insert(figures, { scope = "gpu", why = AMD_NUMBERS })
    return
  end
  for _, gpu in ipairs(own) do
    local why = failure or FAULTS[gpu.fault] or why_sparse(gpu.energy, figures.seconds, interval)
    table.insert(figures, {
      name = name_of(gpu, source),
      scope = "gpu",
      joules = not why and gpu.energy.value or nil,
      why = why,
      doubt = not why and doubt_of(gpu) or nil,
      hot = gpu.heat.value,
      is_hot_whole = not (failure or why_sparse(gpu.heat, figures.seconds, interval))
        and gpu.heat.samples == source.calls,
    })
  end
  for _, id in ipairs(absent) do
    local why = ("%s does not list the job's GPU %s"):format(tool, text.printable(id))
    table.insert(figures, { scope = "gpu", why = why })
  end
end

---@param figures SampledNode
---@param source? core.SampledSource
---@param least_seconds number
local function add_counters(figures, source, least_seconds)
  for _, counter in ipairs(source or {}) do
    local scope, energy = COUNTER_SCOPES[counter.index:gsub("%d", "")], counter.energy
    local why = FAULTS[counter.fault]
      or energy.gap > LONGEST_COUNTER_GAP and ("its samples have a gap of %.0f s"):format(
        energy.gap
      )
      or figures.seconds < least_seconds and ("its counter needs %g s or more"):format(
        least_seconds
      )
      or energy.value == 0 and "its counter stood still"
      or nil
    figures[#figures + 1] = scope
      and {
        name = scope .. (counter.index:match("%d+") or ""),
        scope = scope,
        joules = not why and energy.value or nil,
        why = why,
      }
  end
end

---@param node core.SampledNode
---@param wanted Telemetry
---@return string? why  its samples do not cover the measured part
local function why_uncovered(node, wanted)
  local mark = not node.from and "from" or not node.has_to and "to"
  if not node.has_ended then
    return "its sampler died"
  elseif mark then
    return ("no line of output matched the mark `%s` (%s)"):format(mark, wanted[mark])
  elseif (wanted.from or wanted.to) and node.to - node.from < 0.05 then
    return "the mark `to` did not come after `from`; does the program flush its output?"
  end
end

---@param content string  that the node's sampler wrote
---@param wanted Telemetry
---@return SampledNode
function M.read(content, wanted)
  local node, message = core.telemetry.read(content)
  if not node then
    return { seconds = 0, why = message }
  end
  ---@type SampledNode
  local figures = { seconds = node.from and node.to - node.from or 0 }
  figures.why = why_uncovered(node, wanted)
  -- An image that serves both makers' nodes has both tools, and one of them finds nothing.
  if node.nvidia and node.amd and (node.nvidia[1] or node.amd[1]) then
    node.nvidia, node.amd = node.nvidia[1] and node.nvidia, node.amd[1] and node.amd
  end
  local is_unallocated = content:find("\nunallocated gpus\n", 1, true)
  for name, tool in tables.sorted_pairs(TOOLS) do
    if node[name] and is_unallocated then
      local why = "Slurm gave the job none of its GPUs; ask for gpus_per_node"
      table.insert(figures, { scope = "gpu", why = why })
    elseif node[name] then
      local visible = content:match("%f[^\n%z]visible " .. name .. " ([^\n]*)") or "all"
      add_gpus(figures, node[name], tool, visible, wanted.interval)
    end
  end
  add_counters(figures, node.cray, CRAY_LEAST_SECONDS)
  add_counters(figures, node.rapl, 0.05)
  if not (figures[1] or figures.why) then
    figures.why = "it has no GPU of the job's, and no energy counter that can be read"
  end
  return figures
end

return M
