-- Runs the library gpu-acceptance on the test cluster, with stand-ins for its tools. Those are in
-- each node's own /scratch, so that a node can lack one.
local admin = require "spec.support.admin"
local checks = require "spec.support.checks"
local cluster = require "spec.support.cluster"
local core = require "tidemark.core"
local sandbox = require "spec.support.sandbox"
local stand_ins = require "spec.support.stand_ins"
local tables = require "tidemark.util.tables"

local M = {}

M.TOOLS = { "nvidia-smi", "dcgmi", "gpu_burn", "nvbandwidth", "ib_write_bw", "all_reduce_perf" }

local HOSTS = { "cpu01", "cpu02", "gpu01", "gpu02" }

-- The nodes have no adapters to discover.
M.ADAPTERS = { "--set", "adapters=[mlx5_0,mlx5_1]" }

-- Gives cpu[01-02] two GPUs each, so that the partition `all` has four nodes to accept.
function M.use_four_gpu_nodes()
  local line = ("NodeName=cpu[01-02] Name=gpu Type=a100 File=%s/dev/gpu[0-1]"):format(cluster.dir)
  admin.run("echo '%s' >>%s/gres.conf", line, cluster.dir)
  admin.configure({}, nil, function(config)
    return (config:gsub("\nNodeName=cpu0%d [^\n]*", "%0 Gres=gpu:a100:2"))
  end)
end

-- `faults` has the words for each host. The name of a tool among them takes that tool away.
function M.set_faults(box, faults)
  local script, commands = stand_ins.install(box, "gpu-tools", "gpu-tools"), {}
  for _, host in ipairs(HOSTS) do
    local bin, words = ("%s/scratch/%s/bin"):format(cluster.dir, host), faults[host] or ""
    box:write("faults/" .. host, words)
    table.insert(commands, ("rm -rf %s; mkdir -m 755 %s"):format(bin, bin))
    for _, tool in ipairs(M.TOOLS) do
      if not words:find(tool, 1, true) then
        table.insert(commands, ("install -m 755 %s %s/%s"):format(script, bin, tool))
      end
    end
  end
  admin.run("%s", table.concat(commands, "; "))
  box.env = tables.merge(box.env, checks.MPI_ENV, { FAULTS = box:path("faults") })
  box.env.PATH = "/scratch/bin:/usr/local/bin:/usr/bin:/bin"
end

-- Returns the `acceptance` of the run's JSON, and what the command gave. Its folder is "run".
function M.run(box, faults, args, library)
  M.set_faults(box, faults)
  local argv = { box.program, "run", library or "gpu-acceptance", "--dir", "run" }
  local result = box:run(tables.extend(argv, args), { timeout = 300 * sandbox.slowness })
  local printed = box:tidemark("results", "run", "--format", "json").stdout
  return assert(core.json.decode(printed), result.stderr).acceptance, result
end

-- Such as { gpu01 = "accepted", gpu02 = "faulty: dcgm: ..." }.
function M.verdicts(acceptance)
  local verdicts = {}
  for _, node in ipairs(acceptance.nodes) do
    local has_message = type(node.message) == "string"
    verdicts[node.host] = node.status .. (has_message and ": " .. node.message or "")
  end
  return verdicts
end

return M
