
# The node agent and the services run in the background, as one process on each of their nodes.
# They read requests from their input and answer in lines, all on one pipe.
declare -A tm_inputs tm_processes tm_heard
tm_answers=''

# Both ends of each pipe stay open in this script, so that a write can never kill it.
tm_open_answers() {
  [[ -z $tm_answers ]] || return 0
  exec {tm_answers}<> <(:)
  tm_addresses=''
  trap 'tm_alarm=1' RTMIN
}

# tm_pass_answers PREFIX passes answers on. A fault also interrupts what this script waits for.
tm_pass_answers() {
  local tm_line
  trap '' TERM INT HUP USR1 USR2
  while read -r tm_line || tm_line='gone 137'; do
    [[ $tm_line == fault* || $tm_line == 'gone '[1-9]* ]] && kill -s RTMIN $$
    echo "$1 $tm_line"
    [[ $tm_line != gone* ]] || return 0
  done
}

# tm_background NAME REASON COUNT COMMAND... runs a command that starts COUNT processes. REASON is
# that of a trial which fails through them.
tm_background() {
  local tm_pipe
  exec {tm_pipe}<> <(:)
  tm_inputs[$1]=$tm_pipe tm_processes[$1]=$3
  {
    trap : TERM INT HUP USR1 USR2
    "${@:4}"
    echo "gone $?"
  } <&"$tm_pipe" | tm_pass_answers "$2 $1" >&"$tm_answers" &
}

tm_listen() {
  local tm_reason tm_who tm_word tm_rest
  read -r -u "$tm_answers" tm_reason tm_who tm_word tm_rest || return
  tm_heard[$tm_who $tm_word]=$((${tm_heard[$tm_who $tm_word]:-0} + 1))
  case $tm_word in
    fault) tm_fail "$tm_reason" "$tm_rest" ;;
    address) tm_addresses+=" $tm_rest" ;;
    gone)
      [[ ${tm_heard[$tm_who done]} != "${tm_processes[$tm_who]}" ]] || return 0
      tm_who=${tm_who/node-agent/the node agent}
      tm_fail "$tm_reason" "$tm_who was lost on a node; its launcher's exit code was $tm_rest"
      ;;
  esac
}

# tm_await NAME WORD is true once every process has said the word, and false once that cannot be.
tm_await() {
  until [[ ${tm_heard[$1 $2]} == "${tm_processes[$1]}" ]]; do
    [[ -z ${tm_heard[$1 gone]}$tm_stopped$tm_faulty ]] || return
    tm_listen
  done
}

tm_stop() {
  [[ ${tm_inputs[$1]} ]] || return 0
  echo stop >&"${tm_inputs[$1]}"
  until [[ ${tm_heard[$1 gone]} ]]; do
    tm_listen
  done
}
