
# tm_find_runtime VARIABLE PROGRAM... exports the path of the first program that this node has.
tm_find_runtime() {
  local tm_program tm_path
  for tm_program in "${@:2}"; do
    tm_path=$(type -P "$tm_program") || continue
    export "$1=$tm_path" TIDEMARK_HOST_PATH=$PATH
    return
  done
  tm_path='does the site lack a module?'
  for tm_program in podman enroot singularity apptainer; do
    type "$tm_program" &>/dev/null || continue
    tm_path="it has $tm_program, so set runtime = \"${tm_program/enroot/pyxis}\" in the site"
  done
  tm_fail stage "$2 is not on the PATH of $TIDEMARK_JOB_HOST; $tm_path"
}

# tm_bind SOURCE TARGET [,ro] adds a mount for Apptainer or Podman. Their --mount is CSV, and so
# takes a path with a comma or a colon.
tm_bind() {
  tm_mounts+=(--mount "type=bind,\"source=${1//\"/\"\"}\",\"destination=${2//\"/\"\"}\"${3-}")
}

# tm_pass_variables NAME... makes these variables win over the image's own, under Apptainer.
tm_pass_variables() {
  local tm_name
  for tm_name; do
    export "APPTAINERENV_$tm_name=${!tm_name}" "SINGULARITYENV_$tm_name=${!tm_name}"
  done
}

tm_gpu_flag() {
  [[ -e /dev/kfd && ! -e /dev/nvidiactl ]] && echo --rocm || echo --nv
}

# tm_enclose VARIABLE FORM FUNCTION makes the command in the variable run in a container.
# The command is a list of `words`, a `script`, or a script that uses the container as a `prefix`.
# Each task calls the FUNCTION itself, since a mount or a value may depend on its rank.
tm_enclose() {
  local tm_text=${!1} tm_functions tm_shell='bash -ec'
  tm_functions=$(declare -f tm_bind tm_pass_variables tm_gpu_flag "$3") || return
  if [[ $2 == script ]]; then
    # A small image may have no bash, and most scripts need none. But sh would misread $'...'.
    [[ $tm_text == *\$\'* ]] ||
      tm_shell='sh -c '\''exec "$(command -v bash || echo sh)" -ec "$0" run'\'
    tm_text="$tm_shell ${tm_text@Q}"
  fi
  [[ $2 == prefix ]] || tm_text='exec "${tm_words[@]}" '$tm_text
  # The functions are quoted onto one line, so that the command's line numbers stay true.
  printf -v "$1" 'eval %q; tm_mounts=(); %s; %s' "$tm_functions" "$3" "$tm_text"
}
