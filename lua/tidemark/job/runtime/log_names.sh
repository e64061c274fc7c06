
# tm_link FILE NAME gives a log a further name. It replaces no file, and its failure fails no trial.
tm_link() {
  local tm_name=$2 tm_taken=0
  [[ $tm_name != /* && -f ../../run.json ]] && tm_name=../../logs/$tm_name
  local tm_free=$tm_name
  mkdir -p -- "$(dirname -- "$tm_name")" || return 0
  until ln -srT -- "$1" "$tm_free" 2>/dev/null; do
    [[ -e $tm_free || -L $tm_free ]] || { echo "cannot make the link $tm_free" >&2; return 0; }
    tm_free=$tm_name.$((++tm_taken))
  done
  return 0
}
