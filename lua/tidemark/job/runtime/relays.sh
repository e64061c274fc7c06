
# tm_capture FOLDER COMMAND... runs the command with relays. Unless FOLDER is empty, the command is
# one of several ranks, and keeps a copy of its output there.
tm_capture() {
  local tm_out tm_err tm_relay=()
  tm_start_relay "${1:+$1/.stdout.rank$TIDEMARK_JOB_RANK}"
  tm_out=("${tm_relay[@]}") tm_err=("${tm_relay[@]}")
  # One relay keeps the order of two streams that share a log.
  if [[ $1 || ! /dev/fd/1 -ef /dev/fd/2 ]]; then
    tm_start_relay "${1:+$1/.stderr.rank$TIDEMARK_JOB_RANK}" >&2
    tm_err=("${tm_relay[@]}")
  fi
  # bash 4.4's `declare -f` would turn 1>&"$variable" into &>"$variable".
  "${@:2}" 2>&"${tm_out[0]}" 1>&2 2>&"${tm_err[0]}"
  local tm_exit=$? tm_end
  # bash closes the last relay's descriptor when it ends, though its `cut` may still write.
  if [[ $1 ]] && exec {tm_end}<&"${tm_err[1]}"; then tm_err[1]=$tm_end; fi 2>/dev/null
  eval "exec ${tm_out[0]}>&- ${tm_err[0]}>&-"
  tm_drain "${tm_out[@]:1}" || tm_exit=$((tm_exit ? tm_exit : $?))
  [[ ${tm_err[0]} == "${tm_out[0]}" ]] || tm_drain "${tm_err[@]:1}" ||
    tm_exit=$((tm_exit ? tm_exit : $?))
  return "$tm_exit"
}

# Sets tm_relay to the pipe's descriptor, one that ends when the relay does, and its process id.
# A relay outlasts the signals that stop a job, since the last words of a command matter most.
tm_start_relay() {
  {
    coproc tm_coprocess {
      trap '' TERM INT HUP QUIT USR1 USR2
      # The pipe of the relay before this one would otherwise not reach its end.
      eval "exec ${tm_relay[0]:+${tm_relay[0]}>&-} 4>&1 1>&3 3>&-"
      tm_use_plain_tools
      tm_filter "$1"
    }
  } 3>&1 2>/dev/null
  tm_relay=("${tm_coprocess[1]}" "${tm_coprocess[0]}" "$!")
}

# The recipe's variables and modules must not reach the programs that handle its output.
tm_use_plain_tools() {
  export LC_ALL=C PATH=/usr/bin:/bin:$PATH LD_PRELOAD=''
}

# secrets.sh replaces this function.
tm_filter() {
  tm_copy "$1"
}

# tm_copy [COPY] starts no program and makes no file until there is a byte to copy. With a COPY, the
# output is one rank's, and is passed on in whole lines if the rank's container has stdbuf.
tm_copy() {
  local tm_byte
  IFS= read -rd '' -n 1 tm_byte || exit 0
  [[ $1 ]] || { printf %c "$tm_byte" && exec cat; exit; }
  exec > >(stdbuf -oL cut -b 1- || cat)
  printf %c "$tm_byte" >"$1" && printf %c "$tm_byte" && exec tee -a "$1"
}

# tm_drain DESCRIPTOR PID waits until a relay has written all that its command wrote. A process that
# the command left behind may keep the pipe open, so a relay that stays idle is done too. So is one
# that has read more since than a pipe holds.
tm_drain() {
  local tm_idle=0 tm_read=0 tm_end tm_first=''
  while read -r -t 0.05 -u "$1" _; (($? > 128)); do
    read -r _ tm_read <"/proc/$2/io"
    if tm_is_idle "$2"; then
      # tm_mask holds a line back until it ends, and removes this ending again.
      ((++tm_idle == 1)) && [[ $TIDEMARK_SECRETS ]] && echo $'\36flush' >"/proc/$2/fd/0"
    fi
    if ((tm_idle > 2 || tm_read - ${tm_first:=$tm_read} > 2 << 20)); then
      exec {tm_end}<&"$1"
      tm_lingering[$2]=$tm_end
      return 0
    fi
  done 2>/dev/null
  eval "exec $1<&-"
  tm_wait "$2"
  local tm_exit=$?
  # The news of a service's fault may have interrupted the wait.
  if ((tm_exit > 128)) && [[ $(kill -l "$tm_exit") == RTMIN ]]; then
    tm_wait "$2"
    tm_exit=$?
  fi
  tm_check_copy "$tm_exit"
}

# tm_is_idle PID is true if a relay waits for input. One that sleeps in a system call on anything
# but descriptor 0 still holds output, as when the launcher is slow. Not every kernel shows that.
tm_is_idle() {
  local tm_stat='' tm_descriptor=''
  ! read -r -t 0 <"/proc/$1/fd/0" || return
  read -r tm_stat <"/proc/$1/stat"
  read -r _ tm_descriptor _ <"/proc/$1/syscall"
  [[ $tm_stat == *') S '* && ${tm_descriptor:-0x0} == 0x0 ]]
}
