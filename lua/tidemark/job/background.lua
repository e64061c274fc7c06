-- What runs beside a job's steps: the keeper on each node, and the services.
local launch = require "tidemark.job.launch"
local tables = require "tidemark.util.tables"
local wrap = require "tidemark.job.wrap"

local M = {}

M.FUNCTIONS = [=[

# Work in the background takes orders on its input and answers in lines, all on one pipe. Both
# ends of these pipes stay open here, so that a write can never kill this script.
exec {tm_answers}<> <(:)
declare -A tm_orders tm_members tm_heard
tm_addresses=''
trap 'tm_alarm=1' USR1

# A fault also interrupts whatever this script is waiting for.
tm_relay() {
  local tm_line
  trap '' TERM INT HUP
  while read -r tm_line || tm_line='gone 137'; do
    [[ $tm_line == fault* || $tm_line == 'gone '[1-9]* ]] && kill -USR1 $$
    echo "$1 $tm_line"
    [[ $tm_line != gone* ]] || return 0
  done
}

# tm_background NAME REASON MEMBERS COMMAND... starts so many members, one on each of their nodes.
tm_background() {
  local tm_pipe
  exec {tm_pipe}<> <(:)
  tm_orders[$1]=$tm_pipe tm_members[$1]=$3
  {
    trap : TERM INT HUP
    "${@:4}"
    echo "gone $?"
  } <&"$tm_pipe" | tm_relay "$2 $1" >&"$tm_answers" &
}

tm_listen() {
  local tm_reason tm_who tm_word tm_rest
  read -r -u "$tm_answers" tm_reason tm_who tm_word tm_rest || return
  tm_heard[$tm_who $tm_word]=$((${tm_heard[$tm_who $tm_word]:-0} + 1))
  case $tm_word in
    fault) tm_fail "$tm_reason" "$tm_rest" ;;
    address) tm_addresses+=" $tm_rest" ;;
    gone)
      if [[ ${tm_heard[$tm_who done]} != "${tm_members[$tm_who]}" ]]; then
        tm_fail "$tm_reason" "$tm_who was lost on a node; its launcher's exit code was $tm_rest"
      fi
      ;;
  esac
}

# tm_await NAME WORD is true once every member has said the word, and false once that cannot be.
tm_await() {
  until [[ ${tm_heard[$1 $2]} == "${tm_members[$1]}" ]]; do
    [[ -z ${tm_heard[$1 gone]}$tm_stopped$tm_faulty ]] || return
    tm_listen
  done
}

tm_dismiss() {
  [[ ${tm_orders[$1]} ]] || return 0
  echo stop >&"${tm_orders[$1]}"
  until [[ ${tm_heard[$1 gone]} ]]; do
    tm_listen
  done
}
]=]

local MEMBERS = { first = "1", last = "1", each = '"$tm_nodes"', rest = '"$((tm_nodes - 1))"' }

---@class Background
---@field name string
---@field reason string  of a trial that fails through it
---@field on string
---@field is_plain? boolean  it does not get the recipe's variables
---@field srun_flags? string[]  that put it in a container
---@field shared string  the script's variables that its members need
---@field functions string  the same of functions; the first is called
---@field arguments? string[]  shell words

---@param job Job
---@param work Background
---@param setting ScriptSetting
---@return string command
function M.start(job, work, setting)
  local members = setting.on_slurm and MEMBERS[work.on] or "1"
  local words = { ("tm_background %s %s %s"):format(work.name, work.reason, members) }
  words[#words + 1] = not work.is_plain and "tm_start" or nil
  tables.extend(words, launch.beside(job, work, setting))
  local carried = ("declare -p %s 2>/dev/null; declare -f %s"):format(work.shared, work.functions)
  tables.extend(words, {
    launch.shell(work) .. " -c",
    ([["$(%s)"'; %s "$@"']]):format(carried, work.functions:match("%S+")),
    work.name,
  })
  return wrap(tables.extend(words, work.arguments), "  ")
end

return M
