-- Every state and flag that scontrol prints of a node in Slurm 20.11 to 26.05, with what it means.
local core = require "tidemark.core"
local hardware = require "tidemark.backend.slurm.hardware"
local inventory = require "tidemark.backend.slurm.inventory"
local pins_of = require("tidemark.plan.node_groups").pins
local tables = require "tidemark.util.tables"

local MEANINGS = {
  ["takes jobs"] = [[
    IDLE ALLOCATED MIXED IDLE+CLOUD IDLE+COMPLETING IDLE+PLANNED IDLE+BLOCKED IDLE+RESERVED
    IDLE+PERFCTRS IDLE+DYNAMIC IDLE+DYNAMIC_NORM IDLE+DYNAMIC_FUTURE IDLE+RESUME IDLE+POWER_DOWN
    IDLE+POWER_UP IDLE+CLOUD+POWERED_DOWN IDLE+CLOUD+POWERED_DOWN+NOT_RESPONDING
    IDLE+CLOUD+NOT_RESPONDING+POWERING_DOWN ALLOCATED+CLOUD+NOT_RESPONDING+POWERING_UP
    MIXED+NOT_RESPONDING+POWERING_UP ALLOCATED#+CLOUD IDLE*+CLOUD+POWER IDLE+POWER IDLE~ IDLE%
    IDLE*+POWERING_DOWN RESERVED PERFCTRS IDLE+A_LATER_FLAG A_LATER_STATE
  ]],
  ["is in maintenance"] = [[
    IDLE+MAINTENANCE+RESERVED MIXED+REBOOT_REQUESTED MIXED+DRAIN+REBOOT_REQUESTED
    DOWN+REBOOT_ISSUED+NOT_RESPONDING DOWN+MAINTENANCE MAINT MAINT* REBOOT REBOOT* MIXED@ DOWN$
  ]],
  ["may come back by itself"] = [[
    IDLE+NOT_RESPONDING ALLOCATED+NOT_RESPONDING IDLE* UNKNOWN UNKNOWN+NOT_RESPONDING UNKNOWN*
    MIXED+CLOUD+DRAIN+POWER_DOWN
  ]],
  ["is out of service"] = [[
    DOWN DOWN* DOWN+NOT_RESPONDING DOWN+CLOUD+POWERED_DOWN DOWN+CLOUD+POWERED_DOWN+NOT_RESPONDING
    DOWN~ DOWN+POWER_DOWN IDLE+DRAIN ALLOCATED+DRAIN IDLE+CLOUD+DRAIN+POWERED_DOWN IDLE+FAIL ERROR
    FUTURE IDLE+DRAIN+INVALID_REG IDLE+EXTERNAL
  ]],
}

local function record(name, state)
  return ("NodeName=%s CPUTot=1 RealMemory=1 Partitions=p State=%s\n"):format(name, state)
end

local function meaning_of(node)
  if node.is_out_of_service then
    return node.usable or "is out of service"
  elseif node.in_maintenance then
    return "is in maintenance"
  end
  return node.usable and "takes jobs" or "may come back by itself"
end

describe("a node", function()
  for meaning, states in pairs(MEANINGS) do
    it(meaning, function()
      for state in states:gmatch("%S+") do
        local nodes = assert(core.slurm.nodes(record("n1", state)))
        assert.equal(meaning, meaning_of(nodes[1]), state)
        assert.equal(meaning == "takes jobs", pins_of(nodes, {})[1].skip == nil, state)
      end
    end)
  end
end)

describe("a cloud node that Slurm hides", function()
  local connection = {
    ask = function(_, _, arguments)
      if arguments[#arguments] == "partitions" then
        return "PartitionName=p Default=YES State=UP Nodes=n1,cloud1,later1\n"
      end
      return record("n1", "IDLE")
        .. (arguments[1] == "--future" and record("later1", "FUTURE") or "")
    end,
  }

  local function candidates(wanted)
    return hardware.candidates(inventory.read(connection), wanted)
  end

  it("gets a job of its own, unlike a node of the future", function()
    local pins = pins_of(candidates({}), {})
    assert.same({ { hosts = { "n1" } }, { hosts = { "cloud1" } } }, pins)
  end)

  it("is skipped aloud if it may not fit, unless it was named", function()
    local pins = pins_of(candidates({ gpus_per_node = 1 }), {})
    assert.same({ { "cloud1" } }, tables.map(pins, tables.field("hosts")))
    assert.matches("cloud1 is powered down, and Slurm hides whether it fits", pins[1].skip)
    local named = candidates({ constraint = "a100", nodelist = { "cloud1" } })
    assert.same({ { hosts = { "cloud1" } } }, pins_of(named, {}))
  end)

  it("gives no made-up hardware", function()
    assert.equal(1, hardware.common(candidates({}), "cpus"))
    local _, message = hardware.common(candidates({ nodelist = { "cloud1" } }), "cpus")
    assert.matches("PrivateData=cloud", message)
  end)
end)
