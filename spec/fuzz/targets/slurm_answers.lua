-- The readers of what Slurm's commands and nvidia-smi print, each given the input as the answer.
local allocations = require "tidemark.cost.allocations"
local billing = require "tidemark.cost.billing"
local capacity = require "tidemark.backend.slurm.client.capacity"
local clusters = require "tidemark.frontend.doctor.cluster"
local diagnosis = require "tidemark.backend.slurm.diagnosis"
local inventory = require "tidemark.backend.slurm.inventory"
local json = require("tidemark.core").json
local reasons = require "tidemark.backend.slurm.reasons"
local sbatch = require "tidemark.backend.slurm.sbatch"
local support = require "spec.fuzz.support"

local FOLDER = { path = "/run", manifest = { uid = 1000, job_name = "name" } }
local ATTEMPT = { submission = { name = "name", id = "7" }, element = 1 }

local function row(cells)
  return (cells:gsub("|", "\31"))
end

local M = {}

M.seeds = {
  row("7|1|COMPLETED|0|1798761600|1-00:00:01|10:00|n1|cpu=1|p|q|a|u|/run|log|name|\n"),
  row("7_1|TIMEOUT|1798761600|60|UNLIMITED|cpu=1|p|q|a|u|/run|name|\n"),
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
  local function accounting_only(_, program)
    return program == "sacct" and bytes or ""
  end
  -- Allocations end up in the journal, which holds no infinity.
  for _, asked in ipairs({ connection, { ask = accounting_only } }) do
    json.encode((support.attempt(allocations.of, asked, FOLDER, { ATTEMPT }) or {})[ATTEMPT] or {})
  end
  support.attempt(billing.read, connection)
  support.attempt(capacity.gpu_devices, connection)
  local cluster = { connection = connection, settings = { ClusterName = "c" } }
  support.attempt(clusters.limits_of, cluster, "u", {})
  sbatch.classify({ code = 1, stderr = bytes })
  support.attempt(inventory.read, connection)
  inventory.hidden_state(connection, "n1")
  reasons.read(bytes)
  diagnosis.cause(nil, bytes)
  diagnosis.launcher_report(bytes)
end

return M
