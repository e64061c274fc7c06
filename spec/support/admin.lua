-- What an administrator does to the test cluster.
local cluster = require "spec.support.cluster"
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local sandbox = require "spec.support.sandbox"
local text = require "tidemark.util.text"

local M = {}

local function all_nodes()
  return text.split("cpu01 cpu02 gpu01 gpu02 " .. (fs.read(cluster.dir .. "/added") or ""), " \n")
end

local TOPOLOGY = [[
SwitchName=cpu-leaf Nodes=cpu[01-02]
SwitchName=gpu-leaf Nodes=gpu[01-02]
SwitchName=spine Switches=cpu-leaf,gpu-leaf
]]

local TOPOLOGY_OF_EIGHT = [[
SwitchName=leaf1 Nodes=cpu[01-04]
SwitchName=leaf2 Nodes=cpu[05-06],gpu[01-02]
SwitchName=spine Switches=leaf[1-2]
]]

local POWER_PROGRAM = [[
#!/bin/bash
export PATH=/usr/sbin:/usr/bin CLUSTER_DIR='%s'
# Slurm 22.05 starts this with its streams closed, and slurmd would take its log for stdout.
exec </dev/null >>"$CLUSTER_DIR/log/power" 2>&1
cluster='%s/spec/support/cluster'
for node in $(scontrol show hostnames "$1"); do
  { %s; } &
done
wait
]]
local RESUME = [[while test -e "$CLUSTER_DIR/hold-boot.$node"; do sleep 0.2; done
    "$cluster" start "$node" -b]]
local SUSPEND = [["$cluster" stop "$node"]]

-- Runs a shell line as root on the head node, and returns what it printed.
function M.run(format, ...)
  local line = format:format(...)
  local result = cluster.root({ "bash", "-ec", line })
  assert(result.code == 0, line .. ": " .. result.stderr)
  return text.trim(result.stdout)
end

-- A node that has just been resumed is idle before it responds, and until then takes no job.
function M.await_idle_nodes()
  sandbox.await("idle nodes", function()
    return M.run("sinfo -hN -p all -t idle --responding -o %%N | wc -l") == tostring(#all_nodes())
  end)
end

function M.resume(node)
  cluster.root({ "scontrol", "update", "nodename=" .. node, "state=resume" })
end

-- Restarts Slurm with other settings; false removes one. `lines` are added as they are.
---@param settings table<string, string|number|false>
---@param lines? string
---@param edit? fun(config: string): string  for lines that no key names, such as a node's
function M.configure(settings, lines, edit)
  local path = cluster.dir .. "/slurm.conf"
  local config = assert(fs.read(path))
  config = edit and edit(config) or config
  for key, value in pairs(settings) do
    config = config:gsub("\n" .. key .. "=[^\n]*", "")
    if value then
      config = ("%s%s=%s\n"):format(config, key, value)
    end
  end
  cluster.control("stop", "slurmctld")
  for _, node in ipairs(all_nodes()) do
    cluster.control("stop", node)
  end
  assert(core.system.write_file(path, config .. (lines or "")))
  cluster.control("start", "slurmctld")
  for _, node in ipairs(all_nodes()) do
    if not config:find("\nNodeName=" .. node .. " [^\n]*State=CLOUD") then
      cluster.control("start", node)
    end
  end
  M.await_idle_nodes()
end

-- Two leaf switches, one for the CPU nodes and one for the GPU nodes, under one more.
function M.use_topology()
  assert(core.system.write_file(cluster.dir .. "/topology.conf", TOPOLOGY))
  M.configure({ TopologyPlugin = "topology/tree" })
end

-- Adds cpu[03-06] to the partition `all`. The switch leaf1 then has cpu[01-04], and leaf2 has
-- cpu[05-06] and gpu[01-02]. Only Slurm knows of the switches: all nodes are on one bridge.
function M.use_eight_nodes()
  cluster.control("add", "cpu03", "cpu04", "cpu05", "cpu06")
  assert(core.system.write_file(cluster.dir .. "/topology.conf", TOPOLOGY_OF_EIGHT))
  M.configure({ TopologyPlugin = "topology/tree" }, nil, function(config)
    local added = "\nNodeName=cpu[03-06] RealMemory=64000 Weight=1 Features=x86"
    return (config:gsub("\nNodeName=gpu01 ", added .. "%0"))
  end)
end

-- Limits the rate of a node's link. A link is a pair of devices, and each limits what it sends.
---@param rate string|false  as tc spells it, such as "50mbit"; false lifts the limit
---@param direction? "out"|"in"  by default both
function M.throttle(node, rate, direction)
  local on_node = ("nsenter --net --target $(<%s/run/%s.pid) "):format(cluster.dir, node)
  local qdisc = rate and ("tbf rate %s burst 128kb latency 50ms"):format(rate) or "pfifo"
  if direction ~= "in" then
    M.run("%s /sbin/tc qdisc replace dev eth0 root %s", on_node, qdisc)
  end
  if direction ~= "out" then
    M.run("/sbin/tc qdisc replace dev %s root %s", node, qdisc)
  end
end

---@param source string  the text of job_submit.lua; a later call replaces it
function M.use_submit_plugin(source)
  assert(core.system.write_file(cluster.dir .. "/job_submit.lua", source))
  M.configure({ JobSubmitPlugins = "lua" })
end

-- Makes cloud nodes of these, powered down, in a cluster that has had no job yet. One that a job
-- needs boots at once, unless it is held.
---@param nodes string[]
function M.use_cloud_nodes(nodes)
  local programs = {}
  for name, body in pairs({ resume = RESUME, suspend = SUSPEND }) do
    programs[name] = ("%s/%s"):format(cluster.dir, name)
    local script = POWER_PROGRAM:format(cluster.dir, sandbox.root, body)
    assert(core.system.write_file(programs[name], script, { executable = true }))
  end
  -- Slurm's saved state would say that the nodes are up.
  cluster.control("stop", "slurmctld")
  M.run("find %s/state -mindepth 1 -delete", cluster.dir)
  local settings = {
    ResumeProgram = programs.resume,
    SuspendProgram = programs.suspend,
    ResumeTimeout = 600,
    SuspendTimeout = 2,
    SuspendTime = 3600,
    -- Before 23.02, sinfo hides cloud nodes that are powered down without this.
    PrivateData = cluster.release() < "23.02" and "cloud",
  }
  M.configure(settings, nil, function(config)
    for _, node in ipairs(nodes) do
      config = config:gsub("\nNodeName=" .. node .. " ", "%0State=CLOUD ")
    end
    return config
  end)
end

-- A cloud node that is held stays POWERING_UP until it is released.
function M.hold_boot(node)
  assert(core.system.write_file(("%s/hold-boot.%s"):format(cluster.dir, node), ""))
end

function M.release_boot(node)
  assert(os.remove(("%s/hold-boot.%s"):format(cluster.dir, node)))
end

-- Ends a node as a power cut would: none of its processes can say goodbye.
function M.cut_power(node)
  M.run(
    [==[ip link set %s down
    host=$(<%s/run/%s.pid)
    for process in /proc/[0-9]*; do
      [[ $process/ns/net -ef /proc/$host/ns/net && $process != /proc/$host ]] || continue
      own+=" ${process#/proc/}"
    done
    kill -STOP $own || true
    kill -KILL $own || true]==],
    node,
    cluster.dir,
    node
  )
end

function M.restore_power(node)
  M.run("rm -rf %s/spool/%s/*; ip link set %s up", cluster.dir, node, node)
  cluster.control("start", node)
  M.resume(node)
  M.await_idle_nodes()
end

-- Runs a command among a compute node's own mounts.
function M.on_node(node, line)
  M.run("nsenter --mount --target $(<%s/run/%s.pid) %s", cluster.dir, node, line)
end

return M
