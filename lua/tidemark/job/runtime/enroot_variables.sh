
# Run by sh in a container, this sets the variables of an image that enroot made, and then runs its
# arguments. $0 lists the variables to leave alone.
if [ ! -d /.singularity.d/env ] && [ -r /etc/environment ]; then
  while read -r tm_line || [ "$tm_line" ]; do
    tm_name=${tm_line%%=*} tm_value=${tm_line#*=}
    case $tm_name in "" | "$tm_line" | [0-9]* | *[!A-Za-z0-9_]*) continue ;; esac
    case " $0 " in *" $tm_name "*) continue ;; esac
    case $tm_value in \"*\" | \'*\') tm_value=${tm_value#?} && tm_value=${tm_value%?} ;; esac
    # Apptainer puts the libraries of the GPU's driver there.
    [ "$tm_name" != LD_LIBRARY_PATH ] || tm_value=$tm_value:/.singularity.d/libs
    export "$tm_name=$tm_value"
  done </etc/environment
fi
exec "$@"
