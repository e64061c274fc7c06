---@meta

---@class core.Gres
---@field name string  such as "gpu"
---@field type? string  such as "a100_1g.5gb"
---@field count integer

---@class core.JobId
---@field job string  the number before `_`, `+` or `.`
---@field elements? integer[]  of an array: one for `7_3`, several for `7_[2-9%2]`
---@field component? integer  of a heterogeneous job
---@field step? string  such as "batch" or "0"

---A job, an element of an array or a step, as squeue or sacct shows it. A row has the fields down
---to `state`, and those of the others that were asked for and have a value.
---@class core.JobRow
---@field id string  such as "812", "812_3" or, from sacct, "812+1"; it leaves out the step
---@field job string  the number before `_` or `+`
---@field element? integer  of an array
---@field component? integer  of a heterogeneous job; sacct only
---@field step? string  such as "batch" or "0"; sacct only
---@field is_unparsed? true  the id is as Slurm wrote it: a range that was kept, or an unreadable id
---@field state string  without sacct's "by UID"; "UNKNOWN" if Slurm gave none
---@field reason? string  squeue only
---@field restarts? integer  squeue only
---@field exit_code? integer  of the script; 128 + N after signal N
---@field start? integer  seconds since 1970, like the next two
---@field ended? integer  for a job that still runs, squeue gives the end of its time limit
---@field preempted? integer  when it was chosen for preemption; squeue only
---@field seconds? integer  how long it has run
---@field limit_seconds? number  math.huge for no limit; absent while Slurm has set none
---@field nodelist? string  its hosts in Slurm's short form
---@field hosts? string[]  empty if it has none, or if the list cannot be read
---@field tres? string  what was allocated, for `slurm.tres`; absent if the job never started
---@field requested_tres? string  what a pending job asks for, for `slurm.tres`; squeue only
---@field peak_memory_bytes? integer  of a step; sacct only
---@field partition? string
---@field qos? string
---@field account? string
---@field user? string
---@field work_dir? string
---@field log? string  squeue only: the file for its output, in which % patterns may remain
---@field admin_comment? string  sacct only
---@field system_comment? string  sacct only
---@field name? string

---@class core.JobQuery
---@field program "squeue"|"sacct"
---@field fields? string[]  keys of core.JobRow; those that the program lacks are left out
---@field filters? string[]  the flags that choose the jobs
---@field keep_ranges? boolean  by default a range of array elements becomes one row for each

---@class core.Node
---@field name string
---@field cpus integer  without those that are set aside for the system
---@field sockets integer
---@field cpus_per_socket integer
---@field cpus_per_core integer
---@field memory_bytes integer
---@field gpus integer  each MIG slice counts as one
---@field gpu_types table<string, integer>
---@field gpu_type? string  absent if it has none or several
---@field gres table<string, integer>  all but GPUs, by TRES name
---@field arch? string
---@field features string[]
---@field partitions string[]
---@field state string
---@field condition string  the state in a word or two, with the administrator's reason
---@field responding boolean
---@field usable boolean  whether it takes jobs, now or when its present ones end
---@field in_maintenance? boolean
---@field is_out_of_service? boolean  it takes no jobs until an administrator sees to it
---@field is_hidden? boolean  a cloud node of which Slurm tells only the name and the partitions

---@class core.Partition
---@field name string
---@field state string
---@field is_default boolean
---@field qos? string  whose limits hold for every job in it
---@field weights? string  TRESBillingWeights
---@field topology? string  the name of its own, if it does not use the default one
---@field unit "core"|"socket"|"node"  the least that Slurm hands out
---@field nodelist? string  its nodes in Slurm's short form
---@field total_nodes? integer
---@field min_nodes integer
---@field max_nodes? integer
---@field max_seconds number  math.huge for no limit, like the next two
---@field default_seconds number
---@field overtime_seconds number  OverTimeLimit
---@field default_mib_per_cpu? integer
---@field default_mib_per_node? integer
---@field default_mib_per_gpu? integer
---@field default_cpus_per_gpu? integer
---@field most_mib_per_cpu? integer
---@field most_mib_per_node? integer
---@field allow_groups? string  with commas, like the next four; absent if all are allowed
---@field allow_accounts? string
---@field allow_qos? string
---@field deny_accounts? string
---@field deny_qos? string
---@field is_root_only? boolean
---@field needs_reservation? boolean

---@class core.Association  an account, or a user in one
---@field account string
---@field user? string
---@field partition? string
---@field shares? integer  absent for `fairshare=parent`
---@field depth integer
---@field parent? core.Association
---@field children core.Association[]
---@field raw_usage? number
---@field fair_share? number

---@class core.SlurmCommand
---@field argv string[]
---@field env? table<string, string>  added to this process's variables, less Slurm's options
---@field stdin? string
---@field timeout? number  seconds
---@field on_wait? fun()  called twice a second; if it raises, the program is killed

---@class core.SlurmVariables
---@field prefixes string[]  a variable that starts with one of these and `_` is an option of Slurm
---@field kept string[]  those among them that say where the cluster is and who is asking
---@field formats table<string, string>  what squeue and sacct must run with for `query`

---Each parser returns `nil, message` for text that is not of its grammar.
---@class core.Slurm
---@field variables core.SlurmVariables
local slurm = {}

---@param hostlist string  such as "n[01-03],gpu7"
---@return string[]? hosts, string? message
function slurm.expand_hosts(hostlist) end

---Keeps order and duplicates, in a form that Slurm 20.11 reads.
---@param hosts string[]
---@return string
function slurm.compress_hosts(hosts) end

---A time as Slurm takes or prints it; `UNLIMITED` and `INFINITE` are math.huge.
---@param text string
---@return number? seconds, string? message
function slurm.duration(text) end

---@param text string  such as "62.50G" or "3192K"; a bare number is MiB
---@return integer? bytes, string? message
function slurm.size(text) end

---@param text string  such as "cpu=4,gres/gpu:a100=1,mem=8G"
---@return table<string, number>? counts  sizes in bytes
---@return string? message
function slurm.tres(text) end

---@param text string  such as "gpu:a100:2(S:0-1),gres/shard:8"; "(null)" is an empty list
---@return core.Gres[]? resources, string? message
function slurm.gres(text) end

---@param text string
---@return core.JobId? id, string? message
function slurm.job_id(text) end

---Rows in which every field, the last too, ends with `delimiter`; fields may hold newlines.
---Slurm's placeholders for "nothing" (`(null)`, `N/A`, `None`, `Unknown`, empty...) are absent.
---@param text string
---@param fields string[]
---@param delimiter string
---@return table<string, string>[]? rows, string? message
function slurm.rows(text, fields, delimiter) end

---`Key=value` records of `scontrol show`, one-line or not; placeholders are absent as in `rows`.
---@param text string
---@return table<string, string>[]
function slurm.records(text) end

---Reads the `Key = value` lines of `scontrol show config`. The first of a repeated key counts.
---@param text string
---@return table<string, string>
function slurm.settings(text) end

---Reads `scontrol show nodes`, and skips any other records. A count has at most 18 digits.
---@param text string
---@return core.Node[]? nodes, string? message
function slurm.nodes(text) end

---Reads `scontrol show partitions` in the same way.
---@param text string
---@param settings? table<string, string>  the cluster's, for what a partition does not set itself
---@return core.Partition[]? partitions, string? message
function slurm.partitions(text, settings) end

---Tells whether a node with these features could serve a job with this --constraint. No node can
---serve one that has more than 100 levels of brackets and parentheses.
---@param features string[]
---@param constraint string  such as "[(a&b)*2|c],d"
---@return boolean
function slurm.has_features(features, constraint) end

---Reads `scontrol show topology`, for a tree or for blocks, and passes over other lines. The
---switches that a host has on one level count as one, whose name is theirs with commas between
---them. That may have 16,384 bytes, and all lines together may name 4,194,304 hosts.
---@param text string
---@return table<string, string[]>? switches  of each host that has any, leaf first
---@return string? message
function slurm.topology(text) end

---Reads TRESBillingWeights. A weight is for each GiB of memory, and for each unit of anything else.
---@param text string  such as "CPU=1.0,Mem=0.25G,GRES/gpu=10"
---@return table<string, number>? weights  by TRES, in lower case
---@return string? message
function slurm.weights(text) end

---Reads the table of `sshare --all --parsable2`. Lines before its header are skipped.
---@param text string
---@return core.Association[]? associations  the root first, and each before those under it
---@return string? message, integer? line
function slurm.associations(text) end

---Runs a program on this machine, without the variables that Slurm's commands take as options.
---@param command core.SlurmCommand
---@return core.ProcessResult? result, string? message, string? code
function slurm.run(command) end

---Asks squeue or sacct about jobs, in one call of `ask`. That function carries the command to
---wherever it runs, with the variables of `variables.formats`. It may raise or yield.
---
---Cells are delimited by the byte 31. A comment may hold any other byte. A name may hold that one
---too, unless a newline follows it directly. Lines before a row's id are skipped. A value
---that cannot be read is absent, or 0 for `restarts` and `seconds`. An answer is rejected if a row
---has no id or the wrong number of cells, or if its ranges expand to more than 4000001 elements.
---@param query core.JobQuery
---@param ask fun(program: string, arguments: string[]): string  returns the program's output
---@return core.JobRow[]? rows, string? message
function slurm.query(query, ask) end
