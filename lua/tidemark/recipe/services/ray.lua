-- Starts a Ray cluster over the job's nodes. It is ended by signals to its own processes, never by
-- `ray stop`, which would end other jobs' Ray too.
local T = require "tidemark.recipe.types"
local common = require "tidemark.recipe.fields.common"
local core = require "tidemark.core"
local inputs = require "tidemark.recipe.fields.inputs"
local origin = require "tidemark.recipe.lua.origin"
local render = require "tidemark.recipe.render"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local units = require "tidemark.util.units"

local M = {}

local MIB = 1 << 20

local count = T.either(T.integer(0), T.text)

M.options = inputs.service_options("RayOptions", {
  T.field("program", T.text) "This program starts Ray. The default is `ray`.",
  T.field("python", T.text) "This Python must be able to import Ray. The default is `python3`.",
  T.field("cpus", count) [[
    Each node offers Ray this many CPUs. The default is the number that the job has there.]],
  T.field("head_cpus", count) [[
    The first node offers this many CPUs in place of `cpus`. With 0, no work runs on it.]],
  T.field("gpus", count) [[
    Each node offers Ray this many GPUs. The default is the number that the job has there.]],
  T.field("memory", common.word) [[
    Each node offers Ray this much memory, such as `"8G"`. The default is what the job has there.]],
  T.field("object_store_memory", common.word) [[
    Ray's object store takes this much of that memory. The default is 30%, or less if /dev/shm is
    too small.]],
})

-- The scripts keep to POSIX, since an image may have no bash.

-- Ray gets a HOME of its own with ray_bootstrap_config.yaml in it. Without that file, the head node
-- sends requests to the metadata addresses of three clouds.
local PRIVATE_HOME = [=[
export PYTHONUSERBASE="${PYTHONUSERBASE:-$HOME/.local}"
export HOME={{tm.job.scratch}}/ray-home-{{tm.job.rank}}
mkdir -p "$HOME"
echo '{}' >"$HOME/ray_bootstrap_config.yaml"
]=]

-- Ray is told the job's CPUs, GPUs and memory, since it would take those of the whole node.
local SIZES = [=[
[ "$TIDEMARK_JOB_RANK" != 0 ] || cpus=${head_cpus:-$cpus}
job_cpus=${SLURM_CPUS_ON_NODE:-$(nproc)} gpus=${gpus:-${SLURM_JOB_ID:+${SLURM_GPUS_ON_NODE:-0}}}
job_mib=${SLURM_MEM_PER_NODE:-$((${SLURM_MEM_PER_CPU:-0} * job_cpus))}
memory=${memory:-$((job_mib * 1048576))}
if [ -z "$store" ] && [ "$memory" != 0 ]; then
  room=$(($(stat -f -c '%a * %S' /dev/shm) / 10 * 9)) least=$((80 * 1048576))
  store=$((memory * 3 / 10))
  store=$((store > room ? room : store))
  store=$((store < least ? least : store))
fi
set -- "$@" --num-cpus="${cpus:-$job_cpus}" ${gpus:+--num-gpus="$gpus"} \
  ${store:+--object-store-memory="$store"}
[ "$memory" -le "${store:-0}" ] || set -- "$@" --memory="$((memory - store))"
]=]

-- Ray's folder needs a short path, since a socket's path holds 107 bytes and Ray takes 64 of them.
-- The link that shortens it is in /dev/shm, since each container may have a /tmp of its own.
-- A node has only 30 s to join, so the others wait until the head node's manager listens.
-- With grpc installed, Ray needs a port for its client server. Without grpc it fails if given one.
-- Workers get their ports from the kernel.
-- On SIGTERM Ray would drain the node for half a minute, so it is killed, which ends its children.
local START = [=[
temp={{tm.job.scratch}}/ray
if [ "$(printf %s "$temp" | wc -c)" -gt 43 ]; then
  link=/dev/shm/ray-$(basename {{tm.job.scratch}})
  mkdir -p "$temp"
  trap 'rm -f "$link"' EXIT
  ln -sT "$temp" "$link" 2>/dev/null || true
  if [ "$(stat -c %u "$link") $(readlink "$link")" != "$(id -u) $temp" ]; then
    echo "$link is someone else's, or /dev/shm cannot be written" >&2
    exit 1
  fi
  temp=$link
fi
if [ "$TIDEMARK_JOB_RANK" = 0 ]; then
  set -- "$@" --head --port={{tm.ports.gcs}} --temp-dir="$temp" --include-dashboard=false \
    --disable-usage-stats
  if "$python" -c 'import grpc' 2>/dev/null; then
    set -- "$@" --ray-client-server-port={{tm.ports.client}}
  fi
else
  set -- "$@" --address="$RAY_ADDRESS"
  "$python" -c 'import socket, sys, time
while socket.socket().connect_ex((sys.argv[1], int(sys.argv[2]))):
    time.sleep(0.1)' {{tm.service.address}} {{tm.ports.node}}
fi
PYTHONUNBUFFERED=1 "$ray" start --block --node-ip-address={{tm.job.address}} "$@" \
  --node-manager-port={{tm.ports.node}} --object-manager-port={{tm.ports.object}} \
  --dashboard-agent-listen-port={{tm.ports.agent}} --metrics-export-port={{tm.ports.metrics}} \
  --dashboard-agent-grpc-port={{tm.ports.agent_grpc}} \
  --runtime-env-agent-port={{tm.ports.runtime_env}} --min-worker-port=0 --max-worker-port=0 &
trap 'kill -KILL $!' TERM
wait $!
]=]

local PROBE = [=[
until grep -q 'Ray runtime started' "$TIDEMARK_SERVICE_LOG"; do sleep 0.1; done
[ "$TIDEMARK_JOB_RANK" = 0 ] || exit 0
"$python" -c 'import ray, sys, time
ray.init(address="auto", log_to_driver=False)
while sum(node["Alive"] for node in ray.nodes()) < len(sys.argv) - 1:
    time.sleep(0.1)' {{tm.job.hosts}}
]=]

local PROVIDES = {
  RAY_ADDRESS = "{{tm.service.address}}:{{tm.ports.gcs}}",
  RAY_AUTH_MODE = "token",
  RAY_AUTH_TOKEN = "{{tm.job.token}}",
  RAY_USAGE_STATS_ENABLED = 0,
  -- The head node still sends one report, so that goes to a port on which only root can listen.
  RAY_USAGE_STATS_REPORT_URL = "http://127.0.0.1:1/",
  -- With 0, Ray stays on loopback. That holds on Linux too, despite the name.
  RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER = "{{tm.backend == 'local' and 0 or 1}}",
}

---@param value? string|number
---@return string template  that gives it as one word
local function word(value)
  local written = value and text.scalar(value) or ""
  if not render.varies(written) then
    return core.template.quote(written)
  end
  local pieces = {}
  for literal, placeholder in (written .. "{{''}}"):gmatch("(.-)({{.-}})") do
    pieces[#pieces + 1] = core.template.quote(literal) .. placeholder
  end
  return table.concat(pieces)
end

local function bytes(options, name)
  return options[name] and origin.here():at(name):check(units.size(options[name], MIB))
end

---@param options table
---@return table service
function M.make(options)
  local python = ("python=%s\n"):format(word(options.python or "python3"))
  local settings = ("ray=%s cpus=%s head_cpus=%s gpus=%s memory=%s store=%s\nset -- %s\n"):format(
    word(options.program or "ray"),
    word(options.cpus),
    word(options.head_cpus),
    word(options.gpus),
    word(bytes(options, "memory")),
    word(bytes(options, "object_store_memory")),
    table.concat(tables.map(options.args or {}, word), " ")
  )
  return {
    on = "each",
    ports = { "gcs", "client", "node", "object", "agent", "agent_grpc", "metrics", "runtime_env" },
    run = python .. settings .. PRIVATE_HOME .. SIZES .. START,
    ready = { run = python .. PROBE },
    -- The recipe's own variables must not switch the reports on, or name another cluster.
    env = tables.merge(PROVIDES),
    provides = tables.merge(PROVIDES),
  }
end

return M
