-- The shell code that starts a job's services, sees them ready, and stops them.
local background = require "tidemark.job.background"
local core = require "tidemark.core"
local environment = require "tidemark.job.environment"
local launch = require "tidemark.job.launch"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local quote = core.template.quote

---@class Readiness
---@field kind "port"|"log"|"match"|"run"|"started"
---@field word string  a shell word: the port, the text or the script
---@field seconds number

---@class Service
---@field name string
---@field prefix string  of the variables that tell where it is
---@field on string
---@field after string[]
---@field script string
---@field ready Readiness
---@field wait? boolean
---@field limit? number
---@field srun_flags? string[]

local SERVE = [=[

# tm_serve NAME ENDS LIMIT SCRIPT KIND SIGN SECONDS runs a service on one node and answers for it.
# The second argument says how it is to end: when it is told, or by itself.
tm_serve() {
  export TIDEMARK_JOB_HOST=${SLURMD_NODENAME:-$HOSTNAME} TIDEMARK_JOB_RANK=${SLURM_PROCID:-0}
  if [[ $TIDEMARK_JOB_ADDRESSES =~ " $TIDEMARK_JOB_HOST="([^,]+) ]]; then
    TIDEMARK_JOB_ADDRESS=${BASH_REMATCH[1]}
  fi
  local tm_log=service.$1.log tm_who="service $1 on $TIDEMARK_JOB_HOST" tm_told='' tm_was_ready=''
  ((TIDEMARK_JOB_RANK == 0)) || tm_log=service.$1.$TIDEMARK_JOB_HOST.log
  export TIDEMARK_SERVICE_LOG=$TIDEMARK_TRIAL_DIR/$tm_log
  : >>"$TIDEMARK_SERVICE_LOG"
  trap 'tm_told=stop' USR1
  trap 'tm_told=${tm_told:-signal}' TERM INT HUP
  if [[ $5 == port ]] && tm_sees_sign port "$6"; then
    tm_complain "cannot start: another program listens on port $6"
    echo 'done'
    return
  fi
  timeout -k 10 "$3" "$BASH" -ec "$4" "$1" </dev/null &>>"$TIDEMARK_SERVICE_LOG" &
  local tm_pid=$!
  { read -r _ && kill -USR1 $$; } <&0 &>/dev/null &
  local tm_reader=$!

  tm_await_sign "${@:5}" && [[ -z $tm_told ]] && wait "$tm_pid"
  local tm_exit=$?
  if kill "$tm_pid" 2>/dev/null; then
    tm_await_group 2>/dev/null
    [[ $tm_told != signal ]] || tm_complain "was sent a signal from outside"
  else
    if [[ $tm_told || -z $tm_was_ready ]]; then
      wait "$tm_pid"
      tm_exit=$?
    fi
    # Slurm signals one process after the other, and may reach the service before this shell.
    if [[ $tm_told == signal || $tm_exit == 143 ]] && kill -- "-$tm_pid"; then
      tm_await_group
    fi 2>/dev/null
    if [[ $tm_exit == 124 && $3 != 0 ]]; then
      tm_complain "was stopped at its limit of $3 s"
    elif [[ $2 == told ]]; then
      tm_complain "ended early, with exit code $tm_exit"
    elif ((tm_exit != 0)); then
      tm_complain "ended with exit code $tm_exit"
    elif [[ -z $tm_was_ready$tm_told ]]; then
      tm_complain "ended before it was ready"
    else
      echo ended
    fi
  fi
  kill -KILL -- "-$tm_pid" "$tm_reader" 2>/dev/null
  echo 'done'
}

# A script's shell ends at once, while the server that it started may still be clearing up.
tm_await_group() {
  local tm_deadline=$((SECONDS + 10))
  while kill -0 "$tm_pid"; do wait "$tm_pid"; done
  while ((SECONDS < tm_deadline)) && grep -qsE "\) [^Z] [0-9]+ $tm_pid " /proc/[0-9]*/stat; do
    sleep 0.05
  done
}

tm_complain() {
  local tm_last
  printf '%s\n' "The end of $tm_log:" "$(tail -n 8 "$TIDEMARK_SERVICE_LOG" | tail -c 2000)" >&2
  tm_last=$(grep -a . "$TIDEMARK_SERVICE_LOG" | tail -n 1 | tr -d '\0')
  echo "fault $tm_who $1${tm_last:+; $tm_log ends: ${tm_last:0:200}}"
}

tm_await_sign() {
  local tm_deadline=$((SECONDS + $3 + 1)) tm_alive=1
  until tm_sees_sign "$1" "$2"; do
    [[ $tm_alive && -z $tm_told ]] || return
    if ((SECONDS >= tm_deadline)); then
      [[ $1 != run ]] || tail -n 3 "${TIDEMARK_SERVICE_LOG%.log}.ready" >>"$TIDEMARK_SERVICE_LOG"
      tm_complain "was not ready after $3 s"
      return 1
    fi
    sleep 0.05
    # It gets one more look, as it may have given the sign just before it ended.
    kill -0 "$tm_pid" 2>/dev/null || tm_alive=''
  done
  [[ $1 != run ]] || rm -f "${TIDEMARK_SERVICE_LOG%.log}.ready"
  tm_was_ready=1
  echo ready
}

# A port is looked up and not connected to, since some servers take only one client.
tm_sees_sign() {
  local tm_digits
  case $1 in
    port)
      printf -v tm_digits %04X "$2"
      grep -qsE ":$tm_digits [0-9A-F]+:0000 0A " /proc/net/tcp /proc/net/tcp6
      ;;
    log) grep -qaF -e "$2" "$TIDEMARK_SERVICE_LOG" ;;
    match) grep -qaE -e "$2" "$TIDEMARK_SERVICE_LOG" ;;
    run)
      timeout -k 1 "$((tm_deadline > SECONDS ? tm_deadline - SECONDS : 1))" "$BASH" -ec "$2" ready \
        </dev/null &>"${TIDEMARK_SERVICE_LOG%.log}.ready" &
      local tm_probe=$!
      while [[ -z $tm_told ]] && kill -0 "$tm_probe" && kill -0 "$tm_pid"; do sleep 0.02; done
      ! kill "$tm_probe" && wait "$tm_probe"
      ;;
  esac 2>/dev/null
}
]=]

local FUNCTIONS = "tm_serve tm_await_group tm_complain tm_await_sign tm_sees_sign"

---srun would tell the service that it has no memory, since it shares the job's.
local SHARED = "SLURM_MEM_PER_NODE SLURM_MEM_PER_CPU"

local FIRST_HOST = {
  first = '"$TIDEMARK_JOB_HEAD"',
  each = '"$TIDEMARK_JOB_HEAD"',
  last = '"${TIDEMARK_JOB_HOSTS##* }"',
  rest = '"$(read -r _ tm_second _ <<<"$TIDEMARK_JOB_HOSTS"; echo "$tm_second")"',
}

---@param services Service[]
---@return string commands  for the body of tm_prepare
function M.locate(services)
  return table.concat(tables.map(services, function(service)
    return ("  tm_locate %s %s\n"):format(service.prefix, FIRST_HOST[service.on])
  end))
end

---A service that the trial waits for must not get round the recipe's timeout.
---@param job Job
---@param service Service
---@return number seconds  0 for no limit
local function limit_of(job, service)
  local run = launch.run_step(job)
  if service.limit or not service.wait or not run.limit then
    return service.limit or 0
  end
  local seconds = run.limit
  for _, other in ipairs(job.services) do
    seconds = seconds + other.ready.seconds
  end
  return seconds
end

---@param job Job
---@param service Service
---@param setting ScriptSetting
---@return string
local function start(job, service, setting)
  local prefix, ready = environment.command_prefix(job.env), service.ready
  local ends = service.wait and "itself" or "told"
  return background.start(job, {
    name = service.name,
    reason = "service",
    on = service.on,
    srun_flags = service.srun_flags,
    shared = SHARED,
    functions = FUNCTIONS,
    arguments = {
      ("%s %s %s"):format(service.name, ends, text.scalar(limit_of(job, service))),
      quote(prefix .. service.script),
      ready.kind,
      ready.kind == "run" and quote(prefix) .. ready.word or ready.word,
      tostring(math.ceil(ready.seconds)),
    },
  }, setting)
end

local function await(name, word)
  return ("  tm_await %s %s || return\n"):format(name, word)
end

---Services that do not wait for each other start at the same time.
---@param job Job
---@param setting ScriptSetting
---@return string definitions
function M.functions(job, setting)
  local lines = { SERVE, "\ntm_start_services() {\n" }
  for _, service in ipairs(job.services) do
    for _, name in ipairs(service.after) do
      lines[#lines + 1] = await(name, "ready")
    end
    lines[#lines + 1] = start(job, service, setting) .. "\n"
  end
  for _, service in ipairs(job.services) do
    lines[#lines + 1] = await(service.name, "ready")
  end
  lines[#lines + 1] = "  [[ -z $tm_alarm ]]\n}\n"
  return table.concat(lines)
end

---@param services Service[]
---@return string commands  that follow the run; the last to start is the first to stop
function M.stop(services)
  local lines = {}
  for _, service in ipairs(services) do
    if service.wait then
      lines[#lines + 1] = ("((tm_code)) || tm_await %s ended || tm_code=1\n"):format(service.name)
    end
  end
  for index = #services, 1, -1 do
    lines[#lines + 1] = ("tm_dismiss %s\n"):format(services[index].name)
  end
  return table.concat(lines)
end

return M
