-- A simulated cluster with planted faults, on which specs and bench/ try ways of finding them. A
-- group is as fast as its worst part, times noise.
local inference = require "tidemark.run.engine.inference"
local simulation = dofile("spec/support/simulation.lua")
local tables = require "tidemark.util.tables"

local M = {}

-- Options: `leaf` hosts under each leaf switch (none: no topology), `pod` leaves under each switch
-- above, and `noise`, a function that gives each measurement's factor.
function M.new(count, options)
  local fabric = tables.merge({ hosts = {}, faults = {} }, options)
  fabric.switches = options.leaf and {}
  for index = 1, count do
    local host = "n" .. index
    fabric.hosts[index] = host
    if options.leaf then
      local leaf = (index - 1) // options.leaf
      local pod = options.pod and "pod" .. leaf // options.pod + 1 or "spine"
      fabric.switches[host] = { "leaf" .. leaf + 1, pod, "core" }
    end
  end
  fabric.sizes = options.sizes or count >= 32 and { 2, 16 } or { 2 }
  return fabric
end

function M.normal_noise(share)
  return function()
    return 1 + share * simulation.normal()
  end
end

local function is_under(fabric, host, switch)
  local path = fabric.switches[host]
  return path[1] == switch or path[2] == switch
end

local function touches(fabric, fault, hosts)
  local count = 0
  for _, host in ipairs(hosts) do
    local is_own = fault.switch and is_under(fabric, host, fault.switch)
      or fault.hosts and (host == fault.hosts[1] or host == fault.hosts[2])
    count = count + (is_own and 1 or 0)
  end
  if fault.switch then
    return count > 0 and #hosts > 1 and not (fault.is_uplink and count == #hosts)
  end
  return count == #fault.hosts
end

-- A fault has `hosts` (one or two) or `switch`, and `loss` (1 is a crash). It may have `is_uplink`,
-- `least_size`, and the `chance` that it shows in any one round.
function M.measure_round(fabric, groups)
  local active = tables.filter(fabric.faults, function(fault)
    return math.random() < (fault.chance or 1)
  end)
  local values = {}
  for index, hosts in ipairs(groups) do
    local loss = 0
    for _, fault in ipairs(active) do
      if #hosts >= (fault.least_size or 0) and touches(fabric, fault, hosts) then
        loss = math.max(loss, fault.loss)
      end
    end
    local rate = M.sound_rate(fabric, hosts) * (fabric.noise or M.normal_noise(0.02))(hosts, groups)
    values[index] = loss < 1 and rate * (1 - loss)
  end
  return values
end

-- Larger groups are slower, and so are those that leave their switch.
function M.sound_rate(fabric, hosts)
  local is_across = fabric.switches
    and tables.any(hosts, function(host)
      return fabric.switches[host][1] ~= fabric.switches[hosts[1]][1]
    end)
  return 100 * (#hosts) ^ -0.1 * (is_across and 0.8 or 1)
end

-- Returns the last inference, with its `rounds`, its `input` and the most CPU `seconds` of a step.
function M.diagnose(fabric, most_rounds)
  local input = {
    hosts = fabric.hosts,
    switches = fabric.switches,
    sizes = fabric.sizes,
    better = "higher",
    threshold = 0.05,
    seed = math.random(1 << 30),
    rounds = 0,
    measurements = {},
  }
  local seconds = 0
  while true do
    local began = os.clock()
    local step = inference.step(input)
    seconds = math.max(seconds, os.clock() - began)
    if not step.groups[1] or input.rounds == most_rounds then
      return tables.merge(step, { rounds = input.rounds, input = input, seconds = seconds })
    end
    input.rounds = input.rounds + 1
    for index, value in ipairs(M.measure_round(fabric, step.groups)) do
      local measurement = { round = input.rounds, hosts = step.groups[index], value = value or nil }
      table.insert(input.measurements, measurement)
    end
  end
end

function M.name(part)
  return part.switch or table.concat(tables.keys(tables.set(part.hosts)), "+")
end

-- Returns whether all faults are among the findings, and whether anything else is.
function M.score(fabric, findings)
  local planted, named = tables.map(fabric.faults, M.name), tables.map(findings, M.name)
  local function are_all_in(names, others)
    local set = tables.set(others)
    return tables.all(names, function(name)
      return set[name]
    end)
  end
  return are_all_in(planted, named), not are_all_in(named, planted)
end

return M
