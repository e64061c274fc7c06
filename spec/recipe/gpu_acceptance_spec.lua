-- The parts of the library gpu-acceptance that read a node: its inventory and its adapters.
local samples = require "spec.support.samples"
local sandbox = require "spec.support.sandbox"
local text = require "tidemark.util.text"

local LIBRARY = sandbox.root .. "/recipes/gpu-acceptance/"
local nvidia_smi = dofile(LIBRARY .. "_nvidia_smi.lua")

-- Answers a query from a capture of all fields, whose titles may end with a unit.
local REPLAY = [=[#!/bin/bash
case $1 in
  -L) head -n 1 links ;;
  nvlink) cat links ;;
  *)
    column=$(head -n 1 fields | sed 's/ \[[^]]*]//g; s/, /\n/g' | grep -nxF "${1#*=}") || exit 2
    tail -n 1 fields | cut -d , -f "${column%:*}" ;;
esac]=]

local function figures_of(result, gpu)
  local figures = {}
  for _, metric in ipairs(result.metrics) do
    figures[metric.name] = (metric.key or { gpu = gpu }).gpu == gpu and metric.value
      or figures[metric.name]
  end
  return figures
end

describe("the library gpu-acceptance", function()
  local box

  before_each(function()
    box = sandbox.new()
    box.env.PATH = box:path("bin") .. ":/usr/bin:/bin"
  end)

  after_each(function()
    box:remove()
  end)

  it("takes the inventory of a real H100", function()
    if not samples.read("nvidia-smi/h100-idle.csv") then
      return pending("the samples are not there")
    end
    box:write("bin/nvidia-smi", REPLAY, { executable = true })
    box:write("links", samples.read("nvidia-smi/h100-nvlink.txt"))
    for _, capture in ipairs({ "idle", "load" }) do
      box:write("fields", samples.read(("nvidia-smi/h100-%s.csv"):format(capture)))
      local result = nvidia_smi.parse(box:run({ "bash", "-ec", nvidia_smi.SCRIPT }).stdout)
      assert.is_nil(result.unranked or result.message)
      assert.same({
        gpus = 1,
        pcie_width = 16,
        pcie_lanes_lost = 0,
        nvlinks = 18,
        nvlink_speed = 26.562,
        uncorrected_errors = 0,
        corrected_errors = 0,
        retired_memory = 0,
      }, figures_of(result, 0))
    end
  end)

  it("gives each GPU its own figures, and passes no answer that is cut short", function()
    math.randomseed(16)
    for _ = 1, 200 do
      local listing, links, widths, errors, counts = {}, {}, {}, {}, {}
      for index = 1, math.random(8) do
        widths[index], errors[index] = 1 << math.random(0, 4), math.random(0, 3)
        counts[index], listing[index] = math.random(0, 18), ("GPU %d: X\n"):format(index - 1)
        links[index] = listing[index] .. ("\t Link 0: 25 GB/s\n"):rep(counts[index])
      end
      local head = table.concat(listing)
        .. ("field pcie.link.width.current: %s\n"):format(table.concat(widths, ";"))
        .. ("field ecc.errors.uncorrected.aggregate.total: %s\n"):format(table.concat(errors, ";"))
      local result = nvidia_smi.parse(head .. "nvlinks:\n" .. table.concat(links))
      for index in ipairs(widths) do
        local own = figures_of(result, index - 1)
        assert.same(
          { #widths, widths[index], errors[index], counts[index] },
          { own.gpus, own.pcie_width, own.uncorrected_errors, own.nvlinks }
        )
      end
      assert.equal("GPU 0 does not report its PCIe width", result.unranked)
      assert.is_true(nvidia_smi.parse(head:sub(1, math.random(#head))).is_unreadable)
    end
  end)

  it("counts no NVLinks where their query has failed", function()
    local result = nvidia_smi.parse("GPU 0: X\nnvlinks:\nInvalid combination of input arguments.")
    assert.same({ gpus = 1 }, figures_of(result, 0))
  end)

  it("fails a GPU that answers with an error", function()
    local output = "GPU 0: X\nGPU 1: X\nfield pcie.link.width.max: 16;[Unknown Error]\nnvlinks:\n"
    local message = "GPU 1 reports pcie.link.width.max = [Unknown Error]"
    assert.same({ status = "failed", message = message }, nvidia_smi.parse(output))
  end)

  it("finds the active adapters, and prefers InfiniBand", function()
    local function adapters_with(ports)
      for name, port in pairs(ports) do
        local layer, state = table.unpack(text.split(port, ","))
        box:write(("sys/%s/ports/1/link_layer"):format(name), layer .. "\n")
        box:write(("sys/%s/ports/1/state"):format(name), state .. "\n")
      end
      local result = box:run({ "sh", LIBRARY .. "_adapters.sh", "sys" })
      return result.code .. " " .. result.stdout .. result.stderr
    end
    box.env.SLURMD_NODENAME = "n1"
    box:write("bin/ib_write_bw", "", { executable = true })
    local down, active = "InfiniBand,1: DOWN", "InfiniBand,4: ACTIVE"
    assert.equal("0 not tested: no RDMA adapter is active on n1\n", adapters_with({ a = down }))
    assert.equal("0 n1 b\n", adapters_with({ b = "Ethernet,4: ACTIVE" }))
    assert.equal("0 n1 a down\nn1 c\nn1 d\n", adapters_with({ c = active, d = active }))
  end)
end)
