-- Specs on a real Slurm cluster: the one that spec/support/cluster has started in CLUSTER_DIR.
local busted = require "busted"
local fs = require "tidemark.util.fs"
local lfs = require "lfs"
local sandbox = require "spec.support.sandbox"
local skip_specs = require "spec.support.skipping"

local M = {}

M.dir = os.getenv("CLUSTER_DIR") or "/var/tmp/tidemark-cluster"
-- A file system of 2 MB, which only the cluster's hosts see.
M.small_disk = M.dir .. "/small"

local SCRIPT = sandbox.root .. "/spec/support/cluster"
local GUEST_SCRIPT = sandbox.root .. "/spec/support/guest"
local USER = "alice"
-- Root's own PATH may hold folders that she cannot read.
local USER_PATH = "/usr/local/bin:/usr/bin:/bin"

local function joined(first, second)
  return table.move(second, 1, #second, #first + 1, first)
end

local function must(argv)
  local result = sandbox.execute(argv, { timeout = 180 * sandbox.slowness })
  if result.code ~= 0 then
    error(("%s: exit %d\n%s"):format(table.concat(argv, " "), result.code, result.stderr), 2)
  end
  return result
end

-- The body runs even without a cluster, to name its specs: use the cluster only in them and hooks.
function M.describe(name, body)
  busted.describe(name .. " #cluster", function()
    local status = sandbox.execute({ SCRIPT, "status" })
    if status.code ~= 0 then
      skip_specs(body, status.stderr:match("[^\n]*"))
    end
    body()
  end)
end

-- Runs on the head node as root. The result is the caller's to judge.
function M.root(argv)
  return sandbox.execute(joined({ SCRIPT, "exec" }, argv), { timeout = 180 })
end

-- For example control("stop", "slurmctld") or control("start", "cpu02"). Raises if that fails.
function M.control(...)
  return must({ SCRIPT, ... })
end

-- The same for spec/support/guest, for example guest("start", "nfs").
function M.guest(...)
  return must({ GUEST_SCRIPT, ... })
end

---@return string release  of the Slurm under test, such as "24.11"; releases compare as text
function M.release()
  return assert(must({ SCRIPT, "exec", "sinfo", "--version" }).stdout:match("%d+%.%d+"))
end

local program

-- A copy, since the checkout may be in a folder that only root can read.
local function shared_program()
  if not program then
    local folder = must({ "mktemp", "-d", M.dir .. "/program.XXXXXX" }).stdout:match("[^\n]+")
    must({ "cp", "-RL", sandbox.program, sandbox.build .. "/share", folder })
    must({ "chmod", "-R", "a+rX", folder })
    program = folder .. "/tidemark"
  end
  return program
end

local Sandbox = setmetatable({}, sandbox.Sandbox)
Sandbox.__index = Sandbox

function Sandbox:write(name, text, options)
  local path = sandbox.Sandbox.write(self, name, text, options)
  local part = self.dir
  for component in name:gmatch("[^/]+") do
    part = part .. "/" .. component
    must({ "chown", USER .. ":", part })
  end
  return path
end

function Sandbox:spawn(argv, options)
  local home = options and options.env and options.env.HOME or self.env.HOME
  local prefix = { "env", "CLUSTER_DIR=" .. M.dir }
  joined(prefix, self.guest and { GUEST_SCRIPT, "exec", self.guest } or { SCRIPT, "exec" })
  joined(prefix, { "-u", USER })
  if home then
    joined(prefix, { "env", "HOME=" .. home })
  end
  return sandbox.Sandbox.spawn(self, joined(prefix, argv), options)
end

---@return integer pid  of a command from `spawn`, on the host where it runs
function Sandbox:pid(child)
  if not self.guest then
    return child:pid()
  end
  local record = ("%s/guests/%s/pids/%d"):format(M.dir, self.guest, child:pid())
  return sandbox.await("the command to start on " .. self.guest, function()
    return math.tointeger(tonumber(fs.read(record) or ""))
  end)
end

---@param name string  such as "KILL"
function Sandbox:signal(child, name)
  local argv = self.guest and { GUEST_SCRIPT, "exec", self.guest } or {}
  sandbox.execute(joined(argv, { "kill", "-s", name, tostring(self:pid(child)) }))
end

function Sandbox:tidemark(...)
  return self:run({ self.program, ... })
end

-- A sandbox that belongs to alice. It is on NFS once a guest has been started. She runs its
-- commands on the login guest if there is one, and otherwise on the head node.
function M.sandbox()
  local nfs = M.dir .. "/nfs"
  local box = setmetatable(sandbox.new(lfs.attributes(nfs) and nfs or nil), Sandbox)
  box.guest = lfs.attributes(M.dir .. "/guests/login") and "login" or nil
  box.program = shared_program()
  box.env.PATH = USER_PATH
  must({ "chown", USER .. ":", box.dir })
  return box
end

return M
