
# Only bash passes the function `module` on to a job, so it may have to be defined again.
# `local -` undoes any option, such as set -u, that the profile or `module` leaves on.
tm_load_modules() {
  local - tm_path=$PATH tm_init=$MODULESHOME/init/bash
  if ! type module &>/dev/null; then
    [[ -f $tm_init ]] || tm_init=/etc/profile
    # Red Hat's profile would export an LC_ALL that only this shell is to have.
    [[ $TIDEMARK_NO_LOCALE ]] && unset LC_ALL
    # shellcheck source=/dev/null
    source "$tm_init" >&2
    # The profile may have dropped the user's PATH.
    PATH=$tm_path:$PATH
  fi
  tm_modules
}
