
tm_describe() {
  local tm_fact="fact ${SLURMD_NODENAME:-$HOSTNAME}" tm_line='' tm_lines=()
  mapfile -t -n 10 tm_lines </proc/cpuinfo
  for tm_line in "${tm_lines[@]}"; do
    case $tm_line in $'model name\t'* | $'CPU part\t'* | $'cpu\t'*)
      echo "$tm_fact cpu ${tm_line#*: }" && break ;;
    esac
  done
  read -r tm_line </proc/sys/kernel/osrelease && echo "$tm_fact kernel $tm_line"
  tm_ask gpu "$tm_nvidia_smi" --query-gpu=name,driver_version --format=csv,noheader
  tm_ask amd amd-smi static --asic --driver ||
    tm_ask amd rocm-smi --showproductname --showdriverversion
  [[ -z $tm_records ]] || tm_record "${tm_records[@]}"
}

# tm_ask KEY PROGRAM... prints each line of the program's output as a fact, if there is the program.
tm_ask() {
  type "$2" &>/dev/null || return
  "$tm_timeout" -k 5 30 "${@:2}" | while read -r tm_line; do echo "$tm_fact $1 $tm_line"; done
  return "${PIPESTATUS[0]}"
}

# tm_note_hardware COMMAND... adds the command's output to .started, and keeps a copy of that file.
tm_note_hardware() {
  "$@" >>"$TIDEMARK_TRIAL_DIR/.started" 2>/dev/null ||
    echo "tidemark: not every host could be described" >&2
  IFS= read -rd '' tm_started <"$TIDEMARK_TRIAL_DIR/.started"
}
