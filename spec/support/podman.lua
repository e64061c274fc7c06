-- Gives a sandbox the real Podman, with a store, an image and a registry of its own.
local cluster = require "spec.support.cluster"
local fs = require "tidemark.util.fs"
local runs = require "spec.job.runs"
local sandbox = require "spec.support.sandbox"
local skip_specs = require "spec.support.skipping"
local tables = require "tidemark.util.tables"
local tools = require "spec.support.tools"

local M = {}

local PROGRAMS = "podman runc catatonit newuidmap docker-registry busybox bash-static"

-- crun refuses a machine with both kinds of cgroups, and vfs works on any file system.
local CONTAINERS_CONF = [[
[network]
network_config_dir = "%s/networks"
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
]]

-- With no registry to search, an image's name can lead only to the host that it spells out.
local REGISTRIES_CONF = [=[
unqualified-search-registries = []
[[registry]]
location = "127.0.0.1"
insecure = true
]=]

local REGISTRY_CONF = [[
version: 0.1
storage: { filesystem: { rootdirectory: %s } }
http: { addr: "127.0.0.1:0" }
]]

-- The image has a user, an entry point and variables of its own, as most have.
local MAKE_IMAGE = [[
set -e
chmod 1777 busybox-image/tmp
tar -C busybox-image --owner=0 --group=0 -cf root.tar .
rm -r busybox-image
id=$(podman import -q -c 'USER 77' -c 'ENTRYPOINT ["false"]' -c 'ENV A=image' -c 'ENV B=image' \
  root.tar)
echo "${id#sha256:}" >image-id
podman save -q -o busybox-image "${id#sha256:}"
]]

-- Rootless Podman leaves a process that holds its user namespace open, for each store.
local END_PAUSE = [[
end_pause() {
  pid=$(cat "$1/libpod/tmp/pause.pid") && grep -qE '^(catatonit|podman)' "/proc/$pid/comm" &&
    kill -KILL "$pid"
}
end_pause "$0/run"
for store in "$0"/scratch/tidemark-*/podman.*; do
  [ -d "$store" ] || continue
  run=/tmp/$(basename "${store%/*}")/${store##*.}
  end_pause "$run"
  rm -rf "$run"
done
]]

local function missing_program()
  for program in PROGRAMS:gmatch("%S+") do
    if not fs.which(program) and not fs.kind("/usr/sbin/" .. program) then
      return program .. " is not installed"
    end
  end
end

-- Specs on this machine need the test cluster too, since that makes the user alice.
function M.describe(name, body)
  cluster.describe(name, function()
    local reason = missing_program()
    if reason then
      skip_specs(body, reason)
    end
    body()
  end)
end

-- A sandbox whose commands root runs on the cluster's head node.
function M.sandbox_of_root_on_cluster()
  local box, script = sandbox.new(), sandbox.root .. "/spec/support/cluster"
  box.program = sandbox.program
  function box:spawn(argv, options)
    local words = { "env", "CLUSTER_DIR=" .. cluster.dir, script, "exec" }
    return sandbox.Sandbox.spawn(self, tables.extend(words, argv), options)
  end
  return box
end

-- A sandbox whose commands alice runs on this machine.
function M.sandbox_of_alice()
  local box = sandbox.new()
  -- The checkout may be in a folder that only root can read.
  runs.output(box:run({ "cp", sandbox.program, "tidemark" }))
  function box:write(...)
    local path = sandbox.Sandbox.write(self, ...)
    sandbox.execute({ "chown", "-R", "alice:", self:path((...):match("[^/]*")) })
    return path
  end
  function box:spawn(argv, options)
    local words = { "setpriv", "--reuid=alice", "--regid=alice", "--init-groups" }
    for _, word in ipairs(argv) do
      words[#words + 1] = word == sandbox.program and self:path("tidemark") or word
    end
    return sandbox.Sandbox.spawn(self, words, options)
  end
  runs.output(sandbox.execute({ "chown", "-R", "alice:", box.dir }))
  return box
end

-- Makes Podman the runtime of the sandbox's site, and the archive busybox-image.
function M.provide(box)
  local conf, storage = CONTAINERS_CONF:format(box.dir), '[storage]\ndriver = "vfs"\n'
  if box:run({ "id", "-u" }).stdout == "0\n" then
    conf = conf .. ("tmp_dir = %q\n"):format(box:path("libpod"))
    storage = storage .. ('graphroot = "%s/store"\nrunroot = "%s/run"\n'):format(box.dir, box.dir)
    box.env.CONTAINERS_STORAGE_CONF = box:path(".config/containers/storage.conf")
  end
  box:write(".config/containers/storage.conf", storage)
  box.env.PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin"
  box.env.CONTAINERS_CONF = box:write("containers.conf", conf)
  box.env.CONTAINERS_REGISTRIES_CONF = box:write("registries.conf", REGISTRIES_CONF)
  box.env.XDG_RUNTIME_DIR = fs.dirname(box:write("run/.keep", ""))
  box.env.XDG_DATA_HOME = false
  local site = 'return tm.site { runtime = "podman", scratch = %q }'
  box.env.TIDEMARK_SITE = box:write("podman-site.lua", site:format(box:path("scratch")))
  tools.busybox_image(box)
  runs.output(box:run({ "sh", "-c", MAKE_IMAGE }))
  box.image_file, box.runtime = "busybox-image", "podman"
  return box
end

-- Starts a registry on loopback that holds the image. Closing the child ends it.
function M.registry(box)
  local conf = box:write("registry.yml", REGISTRY_CONF:format(box:path("registry")))
  local child = box:spawn({ "sh", "-c", 'exec docker-registry serve "$0" 2>registry.log', conf })
  local host = sandbox.await("the registry", function()
    return (box:read("registry.log") or ""):match("listening on (127%.0%.0%.1:%d+)")
  end)
  box:write("registries.conf", (REGISTRIES_CONF:gsub("127%.0%.0%.1", host)))
  local name = host .. "/team/busybox"
  local push = 'podman push -q --digestfile digest "$(cat image-id)" "docker://$0:1"'
  runs.output(box:run({ "sh", "-c", push, name }))
  return child, "docker://" .. name, box:read("digest")
end

function M.remove(box)
  sandbox.execute({ "sh", "-c", END_PAUSE, box.dir })
  box:remove()
end

return M
