local fs = require "tidemark.util.fs"
local json = require("tidemark.core").json
local lfs = require "lfs"
local sandbox = require "spec.support.sandbox"

local NO_DRIVER = "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver."

describe("doctor's check of the GPUs", function()
  local function finding(outputs)
    local box = sandbox.new()
    finally(function()
      box:remove()
    end)
    for program, output in pairs(outputs) do
      local script = ('#!/bin/sh\nprintf "%s"\nexit %d\n'):format(output[1], output[2] or 0)
      box:write("bin/" .. program, script, { executable = true })
    end
    for _, program in ipairs({ "bash", "timeout" }) do
      assert(lfs.link(fs.which(program), box:path("bin/" .. program), true))
    end
    box.env.PATH = box:path("bin")
    local checks = json.decode(box:tidemark("doctor", "--format", "json").stdout).checks
    return ("%s: %s"):format(checks[#checks].status, checks[#checks].message)
  end

  it("gives the message of an nvidia-smi that fails", function()
    assert.equal(
      "warning: no GPU shows on this machine, as nvidia-smi fails with exit code 9: " .. NO_DRIVER,
      finding({ ["nvidia-smi"] = { NO_DRIVER .. "\n", 9 } })
    )
  end)

  it("lists AMD's GPUs, also beside an nvidia-smi that fails", function()
    local gpu = "GPU: 0\n  ASIC:\n    MARKET_NAME: MI300X\n  DRIVER:\n    VERSION: 6.8.5\n"
    assert.equal(
      "ok: AMD's SMI shows 2 on this machine: MI300X, 6.8.5",
      finding({ ["nvidia-smi"] = { NO_DRIVER, 9 }, ["amd-smi"] = { gpu:rep(2) } })
    )
  end)

  it("falls back on rocm-smi", function()
    local output = "Driver version: 6.3.6\nGPU[0]\t\t: Card series: \t\tMI250X\n"
    assert.matches(
      "^ok: .* 1 on this machine: MI250X, 6.3.6",
      finding({ ["rocm-smi"] = { output } })
    )
  end)
end)
