-- Runs recipes with telemetry. The stand-in draws a steady power within the measured part, and the
-- benchmark waits for its calls, so that no figure depends on the load of the machine.
local json = require("tidemark.core").json
local sandbox = require "spec.support.sandbox"
local stand_ins = require "spec.support.stand_ins"

local M = {}

-- `calls N` waits for so many further samples on its node.
local CALLS = [[
#!/bin/bash
count() { cat "$SMI_DIR/${SLURMD_NODENAME:-$HOSTNAME}.calls" | wc -l; }
goal=$(($(count) + $1))
until (($(count) >= goal)); do sleep 0.05; done
]]

-- Runs a recipe. Returns its trials, each with `values` by "NAME DEVICE", and what was printed.
function M.run(box, fields, ...)
  stand_ins.install(box, "nvidia-smi-power", "bin/nvidia-smi")
  box:write("bin/calls", CALLS, { executable = true })
  box.env.PATH, box.env.SMI_DIR = box:path("bin") .. ":" .. os.getenv("PATH"), box.dir
  box:write("r.lua", "return tm.recipe {\n" .. fields .. "\n}")
  local result = box:tidemark("run", "r.lua", "--dir", "out", "--format", "json", ...)
  local trials = assert(json.decode(result.stdout), result.stderr).trials
  for _, trial in ipairs(trials) do
    trial.values = {}
    for _, metric in ipairs(trial.metrics) do
      trial.values[metric.name .. (metric.key.device and " " .. metric.key.device or "")] =
        metric.value
    end
  end
  return trials, result.stderr
end

-- Waits until no process has a variable of the sandbox's trials.
function M.await_no_process(box)
  sandbox.await("the samplers to end", function()
    local search = 'grep -lszF "TIDEMARK_TRIAL_DIR=$0/" /proc/[0-9]*/environ'
    return sandbox.execute({ "sh", "-c", search, box.dir }).stdout == ""
  end)
end

return M
