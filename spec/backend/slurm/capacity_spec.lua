local capacity = require "tidemark.backend.slurm.client.capacity"
local inventory = require "tidemark.backend.slurm.inventory"
local problem = require "tidemark.util.problem"
local samples = require "spec.support.samples"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local MIB = 1 << 20

local function answering(output)
  return {
    ask = function()
      return output
    end,
  }
end

local function node(fields)
  local plain = { CPUTot = "8", RealMemory = "1000", State = "IDLE" }
  local record = "NodeName=n1 " .. text.assignments(tables.merge(plain, fields))
  return capacity.nodes(answering(record), {})[1]
end

describe("a node's figures", function()
  it("tell responding from usable, in old and new spellings", function()
    local expected = {
      ["MIXED+DYNAMIC_NORM"] = { true, true },
      ["IDLE+CLOUD+POWERED_DOWN"] = { true, true },
      ["ALLOCATED+DRAIN"] = { true, false },
      ["DOWN"] = { true, false },
      ["IDLE+MAINTENANCE+RESERVED"] = { true, false },
      ["IDLE+INVALID_REG"] = { true, false },
      ["IDLE*"] = { false, false },
      ["DOWN+NOT_RESPONDING"] = { false, false },
    }
    for state, flags in pairs(expected) do
      local figures = node({ State = state })
      assert.same(flags, { figures.responding, figures.usable }, state)
    end
  end)

  it("are an error, never 0, where they cannot be read", function()
    for key, value in pairs({ CPUTot = "many", RealMemory = "much", Gres = "gpu:a100:2(" }) do
      local _, message, code = problem.catch(node, { [key] = value })
      assert.same(
        { ("scontrol: cannot read %s=%s of n1"):format(key, value), "ESLURM" },
        { message, code }
      )
    end
  end)

  it("count GPUs and slices, but not shards or cores set aside", function()
    local figures = node({ CPUEfctv = "6", Gres = "gpu:a100:1,gpu:a100_3g.20gb:2(S:0,1),shard:8" })
    assert.same({ 6, 3, 2 }, { figures.cpus, figures.gpus, figures.mig_slices })
  end)
end)

describe("real outputs", function()
  local function with_sample(name, title, check)
    it(title, function()
      local output = samples.read("slurm/" .. name)
      if not output then
        return pending("no samples")
      end
      check(output)
    end)
  end

  with_sample("scontrol-22.05-nodes.txt", "of 22.05 add up", function(output)
    assert.same({
      nodes = 4,
      cpus = 80,
      memory_bytes = 384000 * MIB,
      gpus = 4,
      mig_slices = 0,
      gpu_types = { a100 = 2, h100 = 2 },
    }, capacity.totals(capacity.nodes(answering(output), {})))
  end)

  with_sample("scontrol-26.05-nodes.txt", "of 26.05 add up", function(output)
    local totals = capacity.totals(capacity.nodes(answering(output), { only = "usable" }))
    assert.same({ 128, 4 * 15867 * MIB, 0 }, { totals.cpus, totals.memory_bytes, totals.gpus })
  end)

  with_sample("sinfo-25.11-gres-mig.txt", "give GPU types and MIG slices", function(output)
    local nodes = {}
    for count, gres in output:gmatch("(%d+) (gpu:%S+) gpu") do
      for _ = 1, tonumber(count) do
        nodes[#nodes + 1] = node({ Gres = gres })
      end
    end
    local totals = capacity.totals(nodes)
    assert.same({ 101, 21 }, { totals.gpus, totals.mig_slices })
    assert.equal(44, totals.gpu_types.NVlink_A100_40GB)
    assert.equal(32, totals.gpu_types["tesla_v100-sxm3-32gb"])
  end)

  with_sample("sinfo-25.05-node-gres.txt", "give states", function(output)
    local usable = {}
    for name, state in output:gmatch("(%a%d+) %d+ %d+ [%d/]+ (%S+)") do
      usable[name] = node({ State = state }).usable
    end
    assert.same(
      { a001 = true, a002 = false, a003 = true, a004 = false, a005 = true, c001 = true },
      usable
    )
  end)

  with_sample("scontrol-partitions-weights.txt", "give partitions' limits", function(output)
    local partitions = inventory.partitions(answering(output))
    local first = partitions[1]
    assert.same({ true, "qos1", 3 * 86400 }, { first.is_default, first.qos, first.max_seconds })
    assert.equal(14 * 86400, partitions[2].max_seconds)
  end)
end)
