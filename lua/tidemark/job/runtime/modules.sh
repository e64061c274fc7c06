
# This shell has taken no function from its environment, and `module` is one that may call others.
# `local -` undoes any option, such as set -u, that `module` leaves on.
tm_load_modules() {
  local - tm_entry
  while IFS= read -rd '' tm_entry; do
    [[ $tm_entry =~ ^BASH_FUNC_([[:alnum:]_]+)%%=(.*) ]] || continue
    if [[ ${BASH_REMATCH[1]} == module ]] || ! type "${BASH_REMATCH[1]}" &>/dev/null; then
      eval "${BASH_REMATCH[1]} ${BASH_REMATCH[2]}"
    fi
  done < <("$tm_env" -0)
  # shellcheck source=/dev/null
  type module &>/dev/null || [[ -f $MODULESHOME/init/bash || ! -f $BASH_ENV ]] || source "$BASH_ENV"
  set +efuC
  # Red Hat's profile would export an LC_ALL that only this shell is to have.
  [[ $TIDEMARK_NO_LOCALE ]] && unset LC_ALL
  type module &>/dev/null || eval "$tm_lazy_module"
  tm_modules
}
