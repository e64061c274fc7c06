-- What an administrator does to the test cluster.
local cluster = require "spec.support.cluster"
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local sandbox = require "spec.support.sandbox"
local text = require "tidemark.util.text"

local M = {}

local NODES = { "cpu01", "cpu02", "gpu01", "gpu02" }

-- Runs a shell line as root on the head node, and returns what it printed.
function M.run(format, ...)
  local line = format:format(...)
  local result = cluster.root({ "bash", "-ec", line })
  assert(result.code == 0, line .. ": " .. result.stderr)
  return text.trim(result.stdout)
end

function M.await_idle_nodes()
  sandbox.await("idle nodes", function()
    return M.run("sinfo -h -p all -t idle -o %%D") == tostring(#NODES)
  end)
end

function M.resume(node)
  cluster.root({ "scontrol", "update", "nodename=" .. node, "state=resume" })
end

-- Restarts Slurm with other settings; false removes one. `lines` are added as they are.
function M.configure(settings, lines)
  local path = cluster.dir .. "/slurm.conf"
  local config = assert(fs.read(path))
  for key, value in pairs(settings) do
    config = config:gsub("\n" .. key .. "=[^\n]*", "")
    if value then
      config = ("%s%s=%s\n"):format(config, key, value)
    end
  end
  cluster.control("stop", "slurmctld")
  for _, node in ipairs(NODES) do
    cluster.control("stop", node)
  end
  assert(core.system.write_file(path, config .. (lines or "")))
  cluster.control("start", "slurmctld")
  for _, node in ipairs(NODES) do
    cluster.control("start", node)
  end
  M.await_idle_nodes()
end

-- Runs a command among a compute node's own mounts.
function M.on_node(node, line)
  M.run("nsenter --mount --target $(<%s/run/%s.pid) %s", cluster.dir, node, line)
end

-- Starts the cluster anew with a small file system at `dir`. Only its hosts see that, and it goes
-- when they do.
function M.restart_with_small_disk(dir)
  local script = 'mount -t tmpfs -o size=2m,mode=1777 small "$1" && spec/support/cluster up'
  local result = sandbox.execute({ "unshare", "--mount", "sh", "-c", script, "sh", dir })
  assert(result.code == 0, result.stderr)
end

return M
