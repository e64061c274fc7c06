-- The library gpu-acceptance on four nodes, with each kind of fault and each tool absent.
local acceptance = require "spec.support.acceptance"
local admin = require "spec.support.admin"
local cluster = require "spec.support.cluster"
local core = require "tidemark.core"
local pages = require "spec.manual.pages"
local tables = require "tidemark.util.tables"

-- A loaded machine can leave a gap in telemetry.
local GAP = "heat could have gone unseen[^\n]*\n"

local function count_notes(verdict)
  return select(2, (table.concat(verdict.notes, "\n") .. "\n"):gsub(GAP, ""):gsub("[^\n]+", ""))
end

cluster.describe("the acceptance of four nodes #slow", function()
  local box

  lazy_setup(acceptance.use_four_gpu_nodes)

  before_each(function()
    box = cluster.sandbox()
  end)

  after_each(function()
    box:remove()
  end)

  -- `expected` has a pattern for each node that is not accepted.
  local function assert_verdicts(verdict, expected)
    for host, found in pairs(acceptance.verdicts(verdict)) do
      assert.matches("^" .. (expected[host] or "accepted"), found, host)
    end
    assert.equal(next(expected) == nil, verdict.ok)
  end

  local function check(select, faults, expected, args, library)
    box:run({ "rm", "-rf", "run" })
    args = tables.extend({ "--select", select }, args)
    local verdict, result = acceptance.run(box, faults, args, library)
    assert_verdicts(verdict, expected)
    assert.equal(next(expected) and 1 or 0, result.code)
    return verdict
  end

  it("accepts sound nodes, also with an older driver", function()
    local verdict = check("*", { cpu01 = "old-driver" }, {}, acceptance.ADAPTERS)
    assert.same({ 4, 8 }, { #verdict.nodes, #verdict.checks })
  end)

  it("ends as the guide shows", function()
    local faults = { gpu01 = "gpu_burn", gpu02 = "driver" }
    local _, result = acceptance.run(box, faults, acceptance.ADAPTERS)
    local shown = tables.find(pages.read("docs/guides/acceptance.md").blocks, function(block)
      return block.language == "text"
    end).text
    assert.equal(
      shown,
      (result.stdout:gsub(GAP, ""):sub(-#shown):gsub("cpu%[01%-02%]", "gpu[03-04]"))
    )
  end)

  it("finds what differs in the inventory", function()
    check("inventory", { cpu01 = "firmware", cpu02 = "model", gpu01 = "narrow-slot" }, {
      cpu01 = "faulty: inventory: firmware is 96.00.61.00.01, 96.00.74.00.01 against 96.00.74",
      cpu02 = "faulty: inventory: model is NVIDIA H100 PCIe against NVIDIA H100 80GB HBM3",
      gpu01 = "faulty: inventory: pcie_width at gpu=1 is 8 against 16",
    })
    check("inventory", { cpu01 = "nvlink", cpu02 = "corrected", gpu01 = "lost-gpu" }, {
      cpu01 = "faulty: inventory: nvlinks at gpu=1 is 17 against 18",
      cpu02 = "faulty: inventory: corrected_errors at gpu=1 is 40 against 0",
      gpu01 = "faulty: inventory: gpus is 1, below the minimum of 2",
    })
    check(
      "inventory",
      { cpu01 = "old-driver pending", cpu02 = "no-driver", gpu01 = "nvidia-smi" },
      {
        cpu01 = "faulty: inventory: GPU 1 reports remapped_rows.pending = Yes",
        cpu02 = "faulty: inventory: exit code 9: NVIDIA%-SMI has failed",
        gpu01 = "untested: inventory: nvidia%-smi is not on the PATH",
      }
    )
  end)

  it("repeats a check in which a node only differed from its peers", function()
    check("inventory", { cpu02 = "driver" }, { cpu02 = "faulty: inventory: driver is" })
    assert.matches("\ninventory +FAIL 1/4\n", box:tidemark("results", "run").stdout)
    acceptance.set_faults(box, {})
    local result = box:tidemark("resume", "--failed", "run")
    assert.equal(0, result.code, result.stdout)
    assert.matches("passed only when it was tried again: inventory on cpu02\n", result.stdout)
  end)

  it("passes no fault of the inventory that all nodes share", function()
    for fault, message in pairs({
      narrow = "faulty: inventory: pcie_lanes_lost gpu=1 is 8",
      uncorrected = "faulty: inventory: uncorrected_errors gpu=1 is 2",
      ["no-ecc"] = "untested: inventory: GPU 0 does not report its memory errors",
    }) do
      local faults, expected =
        { gpu01 = fault, gpu02 = fault }, { gpu01 = message, gpu02 = message }
      check("inventory", faults, expected, { "--resource", "partition=gpu" })
    end
  end)

  it("judges the tools by their output, and not by their exit codes", function()
    check("dcgm", { cpu01 = "dcgm", cpu02 = "no-engine", gpu01 = "dcgm-skips" }, {
      cpu01 = "faulty: dcgm: GPU 1, memory: .*double%-bit",
      cpu02 = "untested: dcgm: dcgmi has no nv%-hostengine",
      gpu01 = "untested: dcgm: ",
    })
    check("gpu-burn", { cpu01 = "wrong", cpu02 = "hot" }, {
      cpu01 = "faulty: gpu%-burn: GPU 1 computed",
      cpu02 = "faulty: gpu%-burn: heat slowed down this node GPU%-cpu02%-1",
    })
    local faults =
      { cpu01 = "slow-copy", cpu02 = "copy-error", gpu01 = "no-peer-access", gpu02 = "nvbandwidth" }
    check("nvbandwidth", faults, {
      cpu01 = "faulty: nvbandwidth: bandwidth at column=1 .* is 27 GB/s against 55",
      cpu02 = "faulty: nvbandwidth: .*copy failed",
      gpu01 = "untested: nvbandwidth: .*waived",
      gpu02 = "untested: nvbandwidth: nvbandwidth is not on the PATH",
    })
  end)

  it("blames the node with the bad adapter, and not its partners", function()
    for fault, message in pairs({
      ["slow-adapter"] = "faulty: ib%-write%-bw: bandwidth at device=mlx5_1 .* is 197.6 Gb/s",
      ["bad-adapter"] = "faulty: ib%-write%-bw: .*failed on mlx5_1 .*Completion with error",
      ib_write_bw = "untested: ib%-write%-bw: ib_write_bw ",
    }) do
      check("ib-write-bw", { cpu02 = fault }, { cpu02 = message }, acceptance.ADAPTERS)
    end
  end)

  it("blames the node that spoils NCCL, and accepts no node without the test over all", function()
    check("nccl", { cpu02 = "slow-nccl" }, { cpu02 = "faulty: nccl%-node: peak_busbw is 300" })
    local beside = "untested: nccl%-all: it went wrong beside the faulty cpu02"
    local expected = { cpu01 = beside, cpu02 = "faulty: ", gpu01 = beside, gpu02 = beside }
    check("nccl", { cpu02 = "wrong-sums" }, expected)
    check("nccl-pairs", { cpu02 = "all_reduce_perf" }, { cpu02 = "untested: .*not on the PATH" })
    local alone = "untested: nccl%-pairs: .*is it built with MPI"
    local faults, args = { gpu01 = "no-mpi", gpu02 = "no-mpi" }, { "--resource", "partition=gpu" }
    check("nccl-pairs", faults, { gpu01 = alone, gpu02 = alone }, args)
  end)

  it("stops a hang, in a copy of the library", function()
    box:tidemark("new", "mine", "--from", "gpu-acceptance")
    box:write(
      "mine/_nccl.lua",
      (box:read("mine/_nccl.lua"):gsub('silence = "5m"', 'silence = "20s"'))
    )
    check("nccl-pairs", { gpu01 = "hang" }, { gpu01 = "faulty: nccl%-pairs: " }, {}, "mine")
  end)

  it("holds figures to --set, and to references after the run", function()
    local low = "faulty: gpu%-burn: gflops gpu=0 is 51000 Gflop/s, below the minimum of 51100"
    local expected, on_gpu = { gpu01 = low, gpu02 = low }, "--resource=nodelist=gpu[01-02]"
    check("gpu-burn", {}, expected, { on_gpu, "--set", "min_gflops=51100" })
    assert.equal(1, count_notes(check("gpu-burn", {}, {}, { on_gpu })))
    for least, verdicts in pairs({ [51100] = expected, [51000] = {} }) do
      box:write("refs.yaml", ("- {recipe: gpu-burn, metric: gflops, min: %d}"):format(least))
      local result = box:tidemark("results", "run", "--references=refs.yaml", "--format=json")
      local verdict = core.json.decode(result.stdout).acceptance
      assert_verdicts(verdict, verdicts)
      assert.same({ verdict.ok and 0 or 1, 0 }, { result.code, count_notes(verdict) })
    end
  end)

  it("does not accept a lone node, nor a drained one until it is back and has its tool", function()
    local lone = { gpu01 = "untested: nccl%-all, nccl%-pairs: this node has no partner" }
    assert.equal(1, #check("nccl", {}, lone, { "--resource", "nodelist=gpu01" }).nodes)
    admin.run("scontrol update nodename=cpu01 state=drain reason=test")
    check("dcgm", { cpu02 = "dcgmi" }, { cpu01 = "untested: .*drain", cpu02 = "untested" })
    admin.run("scontrol update nodename=cpu01 state=resume")
    admin.await_idle_nodes()
    acceptance.set_faults(box, {})
    local result = box:tidemark("resume", "--failed", "run")
    assert.same({ 0, "4" }, { result.code, result.stdout:match("(%d+) accepted") }, result.stdout)
  end)
end)
