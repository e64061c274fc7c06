-- Hosts of the test cluster with a kernel of their own: see spec/support/guest. Once one has been
-- booted, cluster.sandbox() makes its folders on NFS.
local admin = require "spec.support.admin"
local cluster = require "spec.support.cluster"
local sandbox = require "spec.support.sandbox"
local text = require "tidemark.util.text"

local M = {}

local function boot(host, mount_options)
  -- Each system call in a guest is a switch between processes, which is slow on a busy machine.
  sandbox.slowness = 4
  cluster.guest("boot", host, mount_options)
end

-- From now on the commands of new sandboxes run on the host "login", an NFS client.
---@param mount_options? string  such as "actimeo=1"; by default the kernel's own
function M.boot_login(mount_options)
  boot("login", mount_options)
end

-- Replaces a compute node with an NFS client that enforces memory limits through cgroup v2.
---@param node string
---@param mount_options? string
function M.boot_node(node, mount_options)
  boot(node, mount_options)
  admin.await_idle_nodes()
end

-- Runs a shell line as root on a guest, and returns what it printed.
---@param host string
---@param format string
---@return string
function M.run(host, format, ...)
  return text.trim(cluster.guest("exec", host, "bash", "-ec", format:format(...)).stdout)
end

-- Munge refuses a host whose clock is more than 300 seconds off.
---@param host string
---@param seconds integer  negative for a step back
function M.step_clock(host, seconds)
  M.run(host, "date --set='%+d seconds'", seconds)
end

-- Kills the NFS server. Until it is started again, whatever uses NFS on a guest hangs.
function M.stop_server()
  cluster.guest("stop", "nfs")
end

function M.start_server()
  cluster.guest("start", "nfs")
end

return M
