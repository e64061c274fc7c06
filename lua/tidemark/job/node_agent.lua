-- The keeper gives a job what it needs on each node, and clears it away: a scratch folder, staged
-- copies, an address and free ports. It lives as long as the job, since a job that has been
-- cancelled can start nothing more.
local background = require "tidemark.job.background"
local core = require "tidemark.core"
local staging = require "tidemark.job.staging"
local tables = require "tidemark.util.tables"
local wrap = require "tidemark.job.wrap"

local M = {}

local quote = core.template.quote

---@class NodeAgent
---@field scratch string  a shell word for the folder that scratch folders are made in
---@field interface? string
---@field needs_address boolean
---@field needs_token boolean
---@field ports string[]  variables
---@field staged StagedCopy[]
---@field required string[]  paths that only the nodes can see
---@field artifacts string[]  shell words

local KEEP = [=[

tm_keep() {
  local tm_host=${SLURMD_NODENAME:-$HOSTNAME} tm_order tm_locks=() tm_mark
  tm_mark=.keeper.$tm_host.$(stat -L -c %i /proc/self/ns/pid)
  trap 'exit 143' TERM INT HUP
  trap '' PIPE
  trap tm_clear EXIT
  tm_sweep
  tm_make_private "$TIDEMARK_JOB_SCRATCH" && echo $$ >"$TIDEMARK_JOB_SCRATCH/$tm_mark" &&
    tm_supply && echo ready
  while read -r tm_order && [[ $tm_order != stop ]]; do
    case $tm_order in
      collect) tm_collect ;;
      *) tm_hold_ports "$tm_order" || echo taken ;;
    esac
    echo "answer-$tm_order"
  done
  exit
}

tm_clear() {
  trap '' TERM INT HUP
  [[ $tm_order == stop ]] || tm_collect
  tm_remove "$TIDEMARK_JOB_SCRATCH"
  rm -f "${tm_locks[@]}"
  echo 'done'
}

tm_remove() {
  [[ -O $1 && ! -L $1 ]] || return 0
  rm -rf "$1" 2>/dev/null || { chmod -R u+rwX "$1" && rm -rf "$1"; }
}

# A keeper that was killed left its folder. The mark's name tells whose process ids it speaks of.
tm_sweep() {
  local tm_found tm_pid
  for tm_found in "${TIDEMARK_JOB_SCRATCH%/*}"/tm.????????/"$tm_mark"; do
    if [[ -O $tm_found ]] && read -r tm_pid <"$tm_found" && [[ ! -d /proc/$tm_pid ]]; then
      tm_remove "${tm_found%/*}"
    fi
  done
}

# The folder may exist: nodes can share a disk, and kept copies outlive their jobs.
tm_make_private() {
  mkdir -p "${1%/*}/" && mkdir -m 700 "$1" 2>/dev/null
  [[ -d $1 && -O $1 && ! -L $1 ]] && return
  echo "fault $tm_host: cannot make the folder $1; the site's scratch must name a local disk"
  return 1
}

# A block of 16 ports is the job's if nothing uses one and no other job has its link.
tm_hold_ports() {
  local tm_lock=/tmp/.tidemark-ports.$tm_host.$1 tm_digits
  printf -v tm_digits %03X "$(($1 / 16))"
  [[ -L $tm_lock && ! -e $tm_lock ]] && rm -f "$tm_lock" 2>/dev/null
  ln -sT "$TIDEMARK_JOB_SCRATCH" "$tm_lock" 2>/dev/null || return
  tm_locks+=("$tm_lock")
  ! grep -qsE "^ *[0-9]+: [0-9A-F]+:${tm_digits}[0-9A-F] " /proc/net/{tcp,udp}{,6}
}
]=]

---Takes the command that prints the address.
local ADDRESS = [=[

# Clients can use the node's name only if it leads to this address.
tm_tell_address() {
  local tm_name=$tm_host tm_address
%s  if [[ ! $tm_address =~ ^[0-9.]+$ ]]; then
    echo "fault $tm_host has no IPv4 address%s"
    return 1
  fi
  echo "address $tm_host=$tm_address,${tm_name:-$tm_address}"
}
]=]

local LOOPBACK = "  tm_name='' tm_address=127.0.0.1\n"

local BY_NAME = [=[
  read -r tm_address _ < <(getent ahostsv4 "$tm_host")
  if [[ -z $tm_address || $tm_address == 127.* ]]; then
    tm_name=''
    read -r tm_address _ < <(hostname -I)
  fi
]=]

local BY_INTERFACE = [=[
  read -r _ _ _ tm_address _ < <(PATH=$PATH:/usr/sbin:/sbin ip -o -4 address show dev %s)
  tm_name='' tm_address=${tm_address%%/*}
]=]

local FIND_ADDRESSES = [=[

# tm_locate PREFIX HOST sets PREFIX_ADDRESS and PREFIX_HOST.
tm_locate() {
  [[ $tm_addresses =~ " $2="([^,]+),([^ ]+) ]] || [[ $tm_addresses =~ =([^,]+),([^ ]+) ]]
  export "$1_ADDRESS=${BASH_REMATCH[1]}" "$1_HOST=${BASH_REMATCH[2]}"
}
]=]

local RESERVE = [=[

# tm_reserve VARIABLE... gives each a port that is free on all nodes, from 12288 up to where the
# kernel's own choices begin. Jobs start their search in different places.
tm_reserve() {
  local tm_variable tm_block=$((${SLURM_JOB_ID:-$$} * 5)) tm_port=0 tm_tries=0
  for tm_variable; do
    while ((tm_port % 16 == 0)); do
      ((++tm_tries <= 1280)) || tm_fail stage 'no ports are free, or /tmp is not writable' || return
      tm_port=$((12288 + tm_block++ % 1280 * 16))
      tm_heard[keeper taken]=0
      echo "$tm_port" >&"${tm_orders[keeper]}"
      tm_await keeper "answer-$tm_port" || return
      [[ ${tm_heard[keeper taken]} != 0 ]] || break
    done
    export "$tm_variable=$((tm_port++))"
  done
}
]=]

---Takes the globs.
local COLLECT = [=[

tm_collect() (
  local tm_to=$TIDEMARK_TRIAL_DIR/artifacts tm_glob tm_file IFS=''
  local tm_globs=(%s)
  [[ $tm_host == "$TIDEMARK_JOB_HEAD" || $tm_nodes == 1 ]] || tm_to+=/$tm_host
  cd "$TIDEMARK_JOB_SCRATCH" 2>/dev/null || return
  shopt -s globstar
  for tm_glob in "${tm_globs[@]}"; do
    for tm_file in $tm_glob; do
      [[ -e $tm_file ]] || continue
      mkdir -p "$tm_to" && cp -RHf --parents -- "$tm_file" "$tm_to" ||
        echo "fault $tm_host: cannot bring back the artifact ${tm_file//$'\n'/ }"
    done
  done
)
]=]

local NOTHING_TO_COLLECT = "\ntm_collect() { :; }\n"

local FUNCTIONS = "tm_keep tm_clear tm_remove tm_sweep tm_make_private tm_hold_ports tm_supply "
  .. "tm_collect tm_stage tm_is_whole tm_verify tm_tell_address"

---@param keeper NodeAgent
---@param setting ScriptSetting
local function address_functions(keeper, setting)
  if not setting.on_slurm then
    return ADDRESS:format(LOOPBACK, "") .. FIND_ADDRESSES
  elseif keeper.interface then
    local hint = " on the site's interface"
    return ADDRESS:format(BY_INTERFACE:format(quote(keeper.interface)), hint) .. FIND_ADDRESSES
  end
  return ADDRESS:format(BY_NAME, "; set the site's interface") .. FIND_ADDRESSES
end

---@param keeper NodeAgent
---@return string definition  of what each node does before it is ready
local function supply_function(keeper)
  local lines = { "\ntm_supply() {\n" }
  local function add(...)
    lines[#lines + 1] = wrap({ ... }, "  ") .. " || return\n"
  end
  for _, path in ipairs(keeper.required) do
    local complaint = ('! echo "fault $tm_host cannot see" %s'):format(quote(path))
    add(("[[ -e %s ]] ||"):format(quote(path)), complaint)
  end
  for _, copy in ipairs(keeper.staged) do
    local target = ('"$%s"'):format(copy.variable)
    local asset = copy.asset
    add("tm_stage", quote(asset.path), quote(asset.checksums), target, tostring(asset.entries or 0))
    if copy.writable then
      add("chmod -R u+w", target)
    end
  end
  lines[#lines + 1] = keeper.needs_address and "  tm_tell_address\n}\n" or "  true\n}\n"
  return table.concat(lines)
end

---@param keeper NodeAgent
---@param setting ScriptSetting
---@return string definitions
function M.functions(keeper, setting)
  local parts = { KEEP }
  parts[#parts + 1] = #keeper.staged > 0 and staging.FUNCTIONS or nil
  parts[#parts + 1] = keeper.needs_address and address_functions(keeper, setting) or nil
  parts[#parts + 1] = #keeper.ports > 0 and RESERVE or nil
  parts[#parts + 1] = supply_function(keeper)
  if #keeper.artifacts > 0 then
    parts[#parts + 1] = COLLECT:format(table.concat(keeper.artifacts, " "))
  else
    parts[#parts + 1] = NOTHING_TO_COLLECT
  end
  return table.concat(parts)
end

-- The name is short because programs make sockets in there, whose paths hold only 107 bytes.
local NAME_SCRATCH = [=[
  local tm_root=%s tm_random
  tm_random=$(od -An -N36 -tx1 /dev/urandom) || return
  tm_random=${tm_random//[^0-9a-f]/}
  export TIDEMARK_JOB_SCRATCH=${tm_root%%/}/tm.${tm_random:0:8}
]=]

-- From 22.05 only the step in the background has to overlap, and a step that does can get too
-- few of the job's GPUs.
local SHARE_NODES = [=[
  [[ $("$tm_srun" --version) != *' 2'[01].* ]] || export SLURM_OVERLAP=1
]=]

---@param job Job
---@param setting ScriptSetting
---@return string commands  for the body of tm_prepare
function M.start(job, setting)
  local keeper = job.node_agent --[[@as NodeAgent]]
  local lines = { NAME_SCRATCH:format(keeper.scratch) }
  if keeper.needs_token then
    lines[#lines + 1] = "  export TIDEMARK_JOB_TOKEN=${tm_random:8}\n"
  end
  tables.extend(lines, tables.map(keeper.staged, staging.name))
  lines[#lines + 1] = setting.on_slurm and SHARE_NODES or nil
  local work = { name = "keeper", reason = "stage", on = "each", is_plain = true }
  work.shared, work.functions = "tm_nodes", FUNCTIONS
  lines[#lines + 1] = background.start(job, work, setting) .. "\n"
  lines[#lines + 1] = "  tm_await keeper ready || return\n"
  if keeper.needs_address then
    lines[#lines + 1] = '  tm_locate TIDEMARK_HEAD "$TIDEMARK_JOB_HEAD"\n'
    lines[#lines + 1] = "  export TIDEMARK_JOB_ADDRESS=$TIDEMARK_HEAD_ADDRESS"
      .. " TIDEMARK_JOB_ADDRESSES=$tm_addresses\n"
  end
  if #keeper.ports > 0 then
    lines[#lines + 1] = wrap(tables.extend({ "tm_reserve" }, keeper.ports), "  ") .. " || return\n"
  end
  return table.concat(lines)
end

M.FINISH = [=[

# Nodes may share a disk, so none clears up before all have collected.
if [[ ${tm_orders[keeper]} ]]; then
  echo collect >&"${tm_orders[keeper]}"
  until [[ ${tm_heard[keeper answer-collect]} == "${tm_members[keeper]}" ]]; do
    [[ -z ${tm_heard[keeper gone]} ]] || break
    tm_listen
  done
  tm_dismiss keeper
fi
]=]

return M
