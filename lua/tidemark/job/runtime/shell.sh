
# With -p, bash takes no options, functions or BASH_ENV from the shell that submitted the job.
[[ $- == *p* || ! -f ${BASH_SOURCE-} ]] || exec "$BASH" -p "$0" "$@"
set +efuC
export -n SHELLOPTS BASHOPTS
# TMOUT would end every `read`, and POSIXLY_CORRECT changes bash's grammar.
tm_posix=${POSIXLY_CORRECT+"export POSIXLY_CORRECT=${POSIXLY_CORRECT@Q}; "}
unset TMOUT POSIXLY_CORRECT TIDEMARK_SECRETS

# This is one line of code, so that it can go before a command without changing its line numbers.
# The profile may drop the user's PATH.
tm_lazy_module='module() { unset -f module; local - tm_init=${MODULESHOME-}/init/bash; set +efu;'
tm_lazy_module+=' local tm_path=$PATH; [[ -f $tm_init ]] || tm_init=/etc/profile;'
tm_lazy_module+=' source "$tm_init" >&2; PATH=$tm_path:$PATH; module "$@"; }'

# A command's shell does read BASH_ENV, but has the same options for everyone. Only bash passes the
# function `module` on to a job, so it is defined again where there is a module system.
tm_prepare_shells() {
  local tm_first=$tm_posix${BASH_ENV:+'set -e +fuC; '} tm_init
  for tm_init in "$MODULESHOME/init/bash" /etc/profile.d/*{mod,modules}.sh; do
    [[ -f $tm_init ]] || continue
    tm_first+="type module &>/dev/null || { $tm_lazy_module; export -f module; }; "
    break
  done
  tm_task_environment=$tm_first$tm_task_environment
}
