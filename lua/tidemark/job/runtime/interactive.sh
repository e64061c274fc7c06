
# `tidemark shell` puts this file after a copy of a job script's runtime. The job is then set up as
# for a trial, but its run or its build becomes a shell, and no status is written.
# shellcheck disable=SC2013,SC2030,SC2031,SC2317

# tm_wrap FUNCTION... keeps each function that exists as FUNCTION_of_trial, and calls
# FUNCTION_of_shell in its place.
tm_wrap() {
  local tm_function tm_body
  for tm_function; do
    tm_body=$(declare -f "$tm_function") || continue
    eval "${tm_function}_of_trial${tm_body#"$tm_function"}"
    eval "$tm_function() { ${tm_function}_of_shell \"\$@\"; }"
  done
}

tm_say() {
  printf '%s\n' "$@" >&"$tm_stderr"
}

tm_say_faults() {
  local tm_line
  while read -r tm_line; do
    [[ $tm_line != 'fault '* ]] || tm_say "tidemark: ${tm_line#fault * }"
  done <<<"$tm_status"
  tm_status=''
}

# tm_go_on WHAT LOG COMMAND... reports a failure and ignores it, as the shell is there to debug it.
tm_go_on() {
  "${@:3}" && return
  [[ -z $tm_stopped ]] || return 1
  tm_say "tidemark: $1 failed, and the shell starts all the same"
  tail -n 10 "$TIDEMARK_TRIAL_DIR/$2" >&"$tm_stderr"
  local tm_status=$tm_status
  tm_say_faults
  tm_faulty='' tm_alarm=''
}

tm_step_of_shell() {
  if [[ $1 == prepare ]]; then
    tm_go_on 'preparing the job' stderr tm_step_of_trial "$@"
  else
    tm_step_of_trial "$@"
  fi
}

tm_start_services_of_shell() {
  tm_go_on 'starting the services' stderr tm_start_services_of_trial
}

tm_here_of_shell() {
  tm_choose_step tm_here_of_trial "$@"
}

tm_launch_of_shell() {
  tm_choose_step tm_launch_of_trial "$@"
}

tm_choose_step() {
  case $2 in
    run | build) tm_open_shell "$@" ;;
    setup) tm_go_on 'the setup' setup.log "$@" ;;
    *) "$@" ;;
  esac
}

# The main command is put into its container only when it is launched, as the user may change it.
tm_enclose_of_shell() {
  if [[ $1 == tm_@(run|build) ]]; then
    tm_form=$2 tm_container=$3
  else
    tm_enclose_of_trial "$@"
  fi
}

# A user may think for as long as they like, and so may what they launch.
tm_with_silence() { "${@:2}"; }

# A further name of a log would go among those of the trials.
tm_link() { :; }

# A shell measures nothing.
tm_start_samplers() { :; }

# What the job has left running in this session is ended, as it is after a trial. The session is the
# user's own, so the job's processes are known by their variables.
tm_finish() {
  [[ $tm_shell_exit ]] || tm_say_faults
  local tm_file tm_session tm_mark=TIDEMARK_TRIAL_DIR=$TIDEMARK_TRIAL_DIR
  unset TIDEMARK_TRIAL_DIR
  read -r _ _ _ _ _ tm_session _ </proc/$$/stat
  for tm_file in $(grep -lszxF "$tm_mark" /proc/[0-9]*/environ); do
    tm_file=${tm_file%/*}
    grep -qE "\) . [0-9]+ [0-9]+ $tm_session " "$tm_file/stat" && kill -KILL "${tm_file##*/}"
  done 2>/dev/null
  [[ $tm_stopped && -z $tm_shell_exit ]] && exit 130
  exit "${tm_shell_exit:-3}"
}

# launch [COMMAND] runs the trial's command, or another, as a trial would. It is for the user.
tm_launch_for_user() (
  tm_script=$tm_command tm_status='' tm_stopped='' tm_direct='' tm_lingering=()
  (($# == 0)) || tm_script=$1 tm_form=${tm_form/words/script}
  (($# <= 1)) || tm_script=${*@Q}
  [[ -z $tm_form ]] || tm_enclose_of_trial tm_script "$tm_form" "$tm_container"
  # The shell has the recipe's variables already, and the user may have changed them.
  tm_environment() { :; }
  set +meu
  trap 'tm_stopped=1' INT
  tm_survive_signals
  exec {tm_stderr}>&2
  "${tm_call[@]:0:2}" 0 "$tm_opening$tm_script" "${tm_call[@]:4}" </dev/null
  tm_exit=$?
  # The launcher's own exit code may be that of a task which it has killed.
  while [[ $tm_status =~ (.*)rank\ [a-z]+\ [0-9]+\ ([0-9]+)(.*) ]]; do
    tm_status=${BASH_REMATCH[1]}${BASH_REMATCH[3]} tm_rank_exit=${BASH_REMATCH[2]}
    [[ $tm_rank_exit == @(0|137|143) ]] || tm_exit=$tm_rank_exit
  done
  tm_stop_relays
  rm -f "$TIDEMARK_TRIAL_DIR"/.std{out,err}.rank*
  tm_say_faults
  exit "$tm_exit"
)

# Prints what the shell reads first. Inside a container, that shell may be a plain sh.
tm_print_rc() {
  printf '%s\n' 'unset ENV BASH_ENV' "${BASH_ENV:+export BASH_ENV=${BASH_ENV@Q}}"
  if [[ $tm_is_inside ]]; then
    echo "tm_command='${tm_command//\'/\'\\\'\'}'"
    echo 'launch() { [ $# -gt 1 ] && { "$@"; return; }; "${BASH:-sh}" -ec "${1-$tm_command}"; }'
  else
    declare -f
    declare -p "${!tm_@}"
    echo 'launch() { tm_launch_for_user "$@"; }'
    [[ $tm_form != prefix ]] || echo "tm_mounts=(); $tm_container"
  fi
  [[ -t $tm_stdin ]] || return 0
  local tm_entry="launch ${tm_shown@Q}"
  [[ $tm_shown != *[$'\n\t']* && ${#tm_shown} -lt 500 ]] || tm_entry=launch
  printf '%s\n' "PS1='[tidemark] \$ '" '[ "$BASH" ] || return 0' \
    "PS1='[tidemark \\h \\W]\\\$ ' PROMPT_COMMAND='' HISTFILE=\$TIDEMARK_TRIAL_DIR/.history" \
    "history -s -- ${tm_entry@Q}"
}

tm_greet() {
  local tm_words="${tm_launcher[*]}" tm_where=$TIDEMARK_JOB_HOST
  [[ $tm_words != *' -pc '* ]] || tm_words="${tm_launcher[-1]} copies of the command"
  [[ $tm_words != *srun\ * ]] || tm_words="srun ${tm_words#*srun }"
  tm_say "This shell is ${tm_is_inside:+in the container }on $tm_where, in $PWD"
  [[ -z $SLURM_JOB_ID ]] || tm_say "Job $SLURM_JOB_ID has $TIDEMARK_JOB_HOSTS."
  tm_say 'The command is:' "    ${tm_shown//$'\n'/$'\n    '}"
  if [[ $tm_is_inside ]]; then
    tm_say '`launch` runs it here, as one task.'
    [[ -z $tm_words ]] || tm_say 'To run it with its launcher, open the shell with --no-container.'
  else
    [[ -z $tm_words ]] || tm_say 'Its launcher is:' "    $tm_words"
    tm_say "\`launch\` runs it as a trial would, and \`launch 'COMMAND'\` runs another that way."
  fi
  [[ $tm_form != prefix ]] || tm_say 'The words of {{contain}} are in "${tm_contain[@]}".'
}

# Sets tm_start_shell to the words that start the shell. Podman and Pyxis must be told of its input.
tm_choose_shell() {
  local tm_terminal='' tm_bash='"$BASH"'
  [[ -z $tm_is_inside ]] || tm_bash=bash
  local tm_script='exec /bin/sh -c '\''export ENV=$0 BASH_ENV=$0
    command -v "$1" >/dev/null && exec "$1" --rcfile "$0"; [ -t 0 ] && exec /bin/sh
    { echo . \"\$ENV\"; cat; } | /bin/sh'\'' "$TIDEMARK_TRIAL_DIR/.shellrc" '$tm_bash
  [[ -t $tm_stdin ]] && tm_terminal=t
  tm_start_shell=()
  if [[ $tm_is_inside && $tm_form ]]; then
    tm_script='tm_words=("${tm_words[@]/#--log-driver=passthrough/--log-driver=none}")
      [[ -z $TIDEMARK_PODMAN ]] || tm_words=("${tm_words[@]/#--quiet/-qi'$tm_terminal'}")
      exec "${tm_words[@]}" '${tm_script#exec }
    tm_enclose_of_trial tm_script prefix "$tm_container"
  fi
  if [[ $tm_is_inside && $tm_has_pyxis ]]; then
    tm_start_shell=("$tm_env" "${tm_whole_node[@]}" "${tm_launcher[@]}" --overlap --nodes=1
      --ntasks=1 --ntasks-per-node=1 --nodelist="$TIDEMARK_JOB_HEAD" --mpi=none
      ${SLURM_GPUS:+"--gpus=$SLURM_GPUS_ON_NODE"} ${tm_terminal:+--pty} bash)
  fi
  tm_start_shell=("${tm_start_shell[@]:-$BASH}" -c "$tm_task_environment$tm_script" run)
}

# tm_open_shell FUNCTION NAME SECONDS SCRIPT ARGUMENT... takes the place of that step. It returns
# false, so that nothing waits for the services to end by themselves.
tm_open_shell() {
  [[ -z $tm_stopped ]] || return 1
  local tm_variable=tm_$2 tm_call=("$@") tm_launcher=("${@:6}") tm_has_pyxis='' tm_is_inside=''
  local tm_command=${!tm_variable} tm_start_shell
  local tm_opening=${4%"$tm_command"} tm_shown=${tm_command#exec -- }
  while [[ ${tm_launcher[0]} == tm_* ]]; do tm_launcher=("${tm_launcher[@]:1}"); done
  [[ -z ${tm_launcher[0]} ]] || unset 'tm_launcher[-1]'
  [[ ${tm_launcher[*]} != *' --container-image='* ]] || tm_has_pyxis=1
  [[ -z $tm_wants_container || $tm_form == prefix ]] || tm_is_inside=$tm_form$tm_has_pyxis
  (umask 077 && tm_print_rc >"$TIDEMARK_TRIAL_DIR/.shellrc")
  tm_choose_shell
  tm_greet
  # Only a shell in the background leaves this one free to pass a hang-up on.
  (trap - INT QUIT && tm_exec "${tm_start_shell[@]}") \
    <&"$tm_stdin" 1>&"$tm_stdout" 2>&"$tm_stderr" &
  local tm_shell=$!
  # Podman's client can outlive its terminal.
  trap 'kill -HUP "$tm_shell"; { sleep 3 && kill -KILL "$tm_shell"; } &' TERM HUP
  while kill -0 "$tm_shell"; do wait "$tm_shell"; done 2>/dev/null
  wait "$tm_shell"
  tm_shell_exit=$? tm_stopped=''
  trap 'tm_stopped=1' TERM HUP
  return 1
}

tm_form='' tm_container='' tm_shell_exit=''
exec {tm_stdin}<&0 {tm_stdout}>&1 {tm_stderr}>&2
tm_wrap tm_step tm_here tm_launch tm_enclose tm_start_services
