-- The readers of what Slurm's commands and nvidia-smi print, each given the input as the answer.
local allocations = require "tidemark.backend.slurm.allocations"
local billing = require "tidemark.cost.billing"
local devices = require "tidemark.backend.slurm.devices"
local diagnosis = require "tidemark.backend.slurm.diagnosis"
local jobs = require "tidemark.backend.slurm.jobs"
local json = require("tidemark.core").json
local limits = require "tidemark.backend.slurm.limits"
local refusal = require "tidemark.backend.slurm.refusal"
local support = require "spec.fuzz.support"

local JOB_READERS = { jobs.queue, jobs.history, allocations.in_queue, allocations.in_accounts }

local function row(cells)
  return (cells:gsub("|", "\31"))
end

local M = {}

M.seeds = {
  row("7|1|RUNNING|None|0|1798761600|N/A|n[1-2]|p|a|\n"),
  row("7_[1-3]|CANCELLED by 1|1798761600|n1|2048K|a|\n7.0|FAILED|Unknown|n1|9|b|\n"),
  row("1|COMPLETED|0|n1|cpu=1|1-00:00:01|1798761600|10:00|p|q|a|u|name|\n"),
  row("7_1|TIMEOUT|cpu=1|60|1798761600|UNLIMITED|p|q|a|u|name|\n"),
  "physics|p|normal,long|10|5|1-00:00:00|||\n",
  "0, 81920, 550.54, NVIDIA A100\n",
  "SelectTypeParameters = CR_CORE\nOverTimeLimit = 2 min\nJobDefaults = DefMemPerGPU=9\n"
    .. "PartitionName=p Default=YES DefaultTime=10:00 MinNodes=1 DefMemPerCPU=5 Nodes=n1\n"
    .. "NodeName=n1 CPUTot=8 Sockets=2 ThreadsPerCore=2 RealMemory=512 Gres=gpu:2 Partitions=p\n",
  "sbatch: error: Batch job submission failed: Invalid partition name specified\n"
    .. "error: *** JOB 7 ON n1 CANCELLED AT 2027-01-01T00:00:00 DUE TO TIME LIMIT ***\n",
}

function M.check(bytes)
  local connection = {}
  function connection.ask()
    return bytes
  end
  -- These end up in the journal, which holds no infinity.
  for _, read in ipairs(JOB_READERS) do
    json.encode(support.attempt(read, connection, { "7" }) or {})
  end
  support.attempt(billing.read, connection)
  support.attempt(devices.gpus, connection)
  support.attempt(limits.of_user, connection, "c", "u", {})
  refusal.classify({ code = 1, stderr = bytes })
  diagnosis.cause(nil, bytes)
  diagnosis.disturbance(bytes)
end

return M
