-- A request is what a job asks of Slurm. This file has its fields, their spellings and their flags.
-- Copies of the local backend of release 0.1.0 call `node_count`, so that must stay.
local core = require "tidemark.core"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local units = require "tidemark.util.units"

local M = {}

local MIB = 1 << 20

---@class Request  resources in normal form: seconds, MiB and lists of hosts
---@field partition? string
---@field constraint? string
---@field nodelist? string[]
---@field exclude? string[]
---@field time? number
---@field count? integer
---@field max_count? integer
---@field tasks? integer
---@field tasks_per_node? integer
---@field cpus_per_task? integer
---@field gpus? integer|string
---@field gpus_per_node? integer|string
---@field gpus_per_task? integer|string
---@field gres? string
---@field sbatch? string[]
---@field [string] any

---@class ResourceKind
---@field name string  for people
---@field parse fun(value: any): any, string?  false asks for nothing; nil is an error
---@field spell? fun(value: any): string
---@field list? boolean  a list is one value, not an axis
---@field numeric? boolean

---@type table<string, ResourceKind>
local KINDS = {}

KINDS.name = {
  name = "a string",
  parse = function(value)
    local name = text.scalar(value)
    if type(value) == "boolean" or name == "" or name:find("%c") then
      return nil, "expected a name on one line"
    end
    return name
  end,
}

KINDS.count = {
  name = "a whole number from 1 up",
  numeric = true,
  parse = function(value)
    local count = math.tointeger(tonumber(value))
    if not count or count < 1 then
      return nil, ("expected a whole number from 1 up, got '%s'"):format(value)
    end
    return count
  end,
}

KINDS.gpus = {
  name = 'a number, or a type and a number such as "a100:2"',
  numeric = true,
  parse = function(value)
    local count = math.tointeger(tonumber(value))
    local typed_count = tonumber(tostring(value):match("^[%w_.+-]+:(%d+)$"))
    if count == 0 or typed_count == 0 then
      return false
    elseif count and count > 0 then
      return count
    elseif typed_count then
      return value
    end
    return nil, ("expected a number of GPUs or \"TYPE:NUMBER\", got '%s'"):format(value)
  end,
}

KINDS.memory = {
  name = 'a size such as "4G", or a number of MiB',
  numeric = true,
  parse = function(value)
    local bytes, message = units.size(value, MIB)
    if not bytes then
      return nil, message
    end
    return (bytes + MIB - 1) // MIB
  end,
  spell = function(mib)
    if mib > 0 and mib % 1024 == 0 then
      return mib // 1024 .. "G"
    end
    return mib .. "M"
  end,
}

KINDS.time = {
  name = 'a time such as "10m", or a number of minutes',
  parse = units.time,
  spell = function(seconds)
    local whole = math.ceil(seconds)
    return ("%02d:%02d:%02d"):format(whole // 3600, whole % 3600 // 60, whole % 60)
  end,
}

KINDS.hosts = {
  name = 'a list of names, or a string such as "n[01-04]"',
  list = true,
  parse = function(value)
    if type(value) == "table" then
      value = table.concat(value, ",")
    end
    local hosts, message = core.slurm.expand_hosts(tostring(value))
    if hosts and #hosts == 0 then
      return false
    end
    return hosts, message
  end,
  spell = text.hosts,
}

KINDS.switch = {
  name = 'true, false, "user", "mcs" or "topo"',
  parse = function(value)
    if value == "user" or value == "mcs" or value == "topo" then
      return value
    elseif tostring(value) == "true" or tostring(value) == "false" then
      return tostring(value) == "true"
    end
    return nil, 'expected true, false, "user", "mcs" or "topo"'
  end,
}

---@class ResourceField
---@field name string
---@field flag string?
---@field kind ResourceKind
---@field doc string

---@type ResourceField[]
M.fields = {}

---@type table<string, ResourceField>
M.by_name = {}

local function field(name, flag, kind, sentence)
  local doc = flag and ("%s (`%s`)."):format(sentence, flag) or sentence .. "."
  M.by_name[name] = { name = name, flag = flag, kind = KINDS[kind], doc = doc }
  table.insert(M.fields, M.by_name[name])
end

field("partition", "--partition", "name", "The job runs in this partition")
field("account", "--account", "name", "This account is charged")
field("qos", "--qos", "name", "The job has this quality of service")
field("reservation", "--reservation", "name", "The job runs in this reservation")
field("constraint", "--constraint", "name", "The nodes must have these features")
field("nodelist", "--nodelist", "hosts", "The job runs on all of these nodes")
field("exclude", "--exclude", "hosts", "The job stays off these nodes")
field("exclusive", "--exclusive", "switch", "If true, the job shares its nodes with no other job")
field("time", "--time", "time", "The job may run this long; in a pack, each trial may")
field("count", "--nodes", "count", "The job gets this many nodes")
field("max_count", nil, "count", "Slurm may give the job from `count` up to this many nodes")
field("tasks", "--ntasks", "count", "The job has this many tasks in all")
field("tasks_per_node", "--ntasks-per-node", "count", "Each node runs this many tasks")
field("cpus_per_task", "--cpus-per-task", "count", "Each task gets this many CPUs")
field("cpus_per_node", "--mincpus", "count", "The job gets at least this many CPUs on each node")
field("memory", "--mem", "memory", "The job gets this much memory on each node; 0 is all of it")
field("memory_per_cpu", "--mem-per-cpu", "memory", "Each CPU gets this much, in place of `memory`")
field("gpus", "--gpus", "gpus", "The job gets this many GPUs in all")
field("gpus_per_node", "--gpus-per-node", "gpus", "The job gets this many GPUs on each node")
field("gpus_per_task", "--gpus-per-task", "gpus", "Each task gets this many GPUs")
field("gres", "--gres", "name", "The job gets these generic resources on each node")

---Users cannot set these flags, since Tidemark relies on them to find its jobs and their output.
local RESERVED = text.split(
  "--array --job-name --output --error --chdir --wrap --wait --parsable --test-only --requeue "
    .. "--open-mode --export --export-file --quiet",
  " "
)

---sbatch accepts any unambiguous abbreviation of a flag.
local function abbreviates(name, flag)
  return flag ~= nil and flag:sub(1, #name) == name
end

---@param name string  of a flag
---@return string? flag  the one that it stands for, if Tidemark sets that itself
function M.reserved_flag(name)
  return tables.find(RESERVED, function(reserved)
    return abbreviates(name, reserved)
  end)
end

---A flag that has a field is refused, since the results would then describe the job wrongly.
---@param flag string  such as "--hint=nomultithread"
---@return string? name  such as "--hint"
---@return string? message
function M.check_flag(flag)
  local name = flag:match("^%-%-[%w-]+$") or flag:match("^(%-%-[%w-]+)=%C*$")
  if not name then
    return nil, ("write '%s' as --name or --name=value"):format(text.printable(flag))
  end
  if M.reserved_flag(name) then
    return nil, ("Tidemark sets %s itself"):format(M.reserved_flag(name))
  end
  for _, known in ipairs(M.fields) do
    if abbreviates(name, known.flag) then
      return nil, ("set the resource '%s' in place of %s"):format(known.name, name)
    end
  end
  return name
end

---@param request Request
---@param name string  of a flag that has no field, such as "--hint"
---@return string? value  empty if the flag has none; the last, if it is repeated
function M.flag_value(request, name)
  local last
  for _, flag in ipairs(request.sbatch or {}) do
    local given, value = flag:match("^([^=]+)=?(.*)$")
    last = abbreviates(given, name) and value or last
  end
  return last
end

---@param request Request
---@return integer? count  of `--ntasks-per-gpu`
function M.tasks_per_gpu(request)
  return request.sbatch and (KINDS.count.parse(M.flag_value(request, "--ntasks-per-gpu") or ""))
end

---@param request Request
---@return integer? count  of `gpus_per_task`, or of the GPUs in `--tres-per-task`
function M.gpus_per_task(request)
  local tres = M.flag_value(request, "--tres-per-task") or ""
  return (M.split_gpus(request.gpus_per_task or tres:match("gres/gpu[^,]*[=:](%d+)")))
end

---@param request Request
---@return string? field, string? message  of the first contradiction
function M.contradiction(request)
  local count, most = request.count or 1, request.max_count or request.count
  local has_task_count = request.tasks or request.tasks_per_node or request.gpus
  if request.memory and request.memory_per_cpu then
    return "memory_per_cpu", "clashes with memory; Slurm takes only one, so remove the other"
  elseif (request.memory or request.memory_per_cpu) and M.flag_value(request, "--mem-per-gpu") then
    local name = request.memory and "memory" or "memory_per_cpu"
    return name, "clashes with --mem-per-gpu; Slurm takes only one, so remove the other"
  elseif request.max_count and request.max_count < count then
    return "max_count", ("is below count, which is %d"):format(count)
  elseif request.tasks and request.tasks < count then
    return "tasks", ("is below count: Slurm would give fewer than %d nodes"):format(count)
  elseif request.nodelist and most and #request.nodelist > most then
    local fix = 'a job gets every listed host, so use each = "node", exclude, or a higher count'
    return "nodelist", ("names %d hosts for %d nodes; %s"):format(#request.nodelist, most, fix)
  elseif request.gpus_per_task and not has_task_count then
    return "gpus_per_task", "needs tasks, tasks_per_node or gpus"
  elseif (request.tasks_per_node or request.gpus_per_task) and M.tasks_per_gpu(request) then
    local name = request.tasks_per_node and "tasks_per_node" or "gpus_per_task"
    return name, "clashes with --ntasks-per-gpu; Slurm takes only one, so remove the other"
  end
end

---@param request Request
---@return integer? count  nil if it is Slurm's choice
function M.node_count(request)
  if request.max_count and request.max_count ~= request.count then
    return nil
  elseif request.count or request.nodelist then
    return request.count or #request.nodelist
  elseif request.tasks and request.tasks_per_node then
    return math.ceil(request.tasks / request.tasks_per_node)
  end
  local may_spread = (request.tasks or 1) > 1 or (M.split_gpus(request.gpus) or 1) > 1
  if may_spread then
    return nil
  end
  return 1
end

---@param request Request
---@return integer count  the lower end, if Slurm may choose how many nodes the job gets
function M.fewest_nodes(request)
  return request.count or M.node_count(request) or 1
end

---@param request Request
---@return integer? count  nil if it is Slurm's choice
function M.task_count(request)
  local nodes, per_gpu = M.node_count(request), M.tasks_per_gpu(request)
  if request.tasks then
    return request.tasks
  elseif per_gpu and request.gpus then
    return per_gpu * M.split_gpus(request.gpus)
  elseif per_gpu and M.gpus_per_node(request) then
    return nodes and per_gpu * M.gpus_per_node(request) * nodes
  elseif request.gpus and request.gpus_per_task and not request.tasks_per_node then
    return M.split_gpus(request.gpus) // M.split_gpus(request.gpus_per_task)
  end
  return nodes and nodes * (request.tasks_per_node or 1)
end

---@param gpus integer|string|nil  such as 2 or "a100:2"
---@return integer? count, string? type
function M.split_gpus(gpus)
  local kind, count = tostring(gpus):match("^(.*):(%d+)$")
  return math.tointeger(tonumber(count or gpus)), kind
end

---@param request Request
---@return integer? count, string? type
function M.gpus_per_node(request)
  for _, resource in ipairs(core.slurm.gres(request.gres or "") or {}) do
    if resource.name == "gpu" then
      return resource.count, resource.type
    end
  end
  return M.split_gpus(request.gpus_per_node)
end

---@param request Request
---@return boolean
function M.has_gpus(request)
  return (request.gpus or request.gpus_per_task or M.gpus_per_node(request)) ~= nil
end

---Slurm also reads a time as D-H or D-H:M, which other tools' files may hold.
---@param written string
---@return string time  as D-H:M:S if it had one of those forms
function M.complete_days(written)
  return (written:gsub("^%d+%-%d+$", "%0:00"):gsub("^%d+%-%d+:%d+$", "%0:00"))
end

---@param request Request
---@return integer? count  nil unless every node is sure to get the same
local function tasks_on_each_node(request)
  local tasks, nodes = M.task_count(request), M.node_count(request)
  if request.tasks_per_node and (tasks or 0) % request.tasks_per_node == 0 then
    return tasks and nodes and tasks // nodes or request.tasks_per_node
  elseif nodes == 1 or nodes and tasks == nodes then
    return tasks // nodes
  end
end

---Slurm 22.05 adds CPUs to a job until `--mincpus` is met. Newer releases give a job with a task
---count only the CPUs of its tasks, so `cpus_per_node` is also asked for as a share for each task.
---@param request Request
---@return integer? cpus  nil if the tasks ask for enough, or no share gives exactly those CPUs
function M.share_of_cpus(request)
  local least, own = request.cpus_per_node, request.cpus_per_task or 1
  if not least or M.flag_value(request, "--cpus-per-gpu") then
    return nil
  end
  local has_count = request.tasks or request.tasks_per_node or request.gpus_per_task
  if not has_count and not M.tasks_per_gpu(request) then
    return least % own ~= 0 and least > own and least or nil
  end
  local tasks = tasks_on_each_node(request)
  return tasks and least % tasks == 0 and least // tasks > own and least // tasks or nil
end

---@param request Request
---@return boolean  whether only Slurm 22.05 is sure to give the job its `cpus_per_node`
function M.may_lack_cpus(request)
  if not request.cpus_per_node or request.exclusive == true or M.share_of_cpus(request) then
    return false
  end
  local fewest_tasks = tasks_on_each_node(request) or 1
  local has_count = request.tasks or request.tasks_per_node
  return has_count ~= nil and fewest_tasks * (request.cpus_per_task or 1) < request.cpus_per_node
end

---@param request Request
---@return string[] flags  for sbatch; a field that is not set gives none
function M.flags(request)
  local shown = tables.merge(request)
  if request.max_count then
    shown.count = ("%d-%d"):format(request.count or 1, request.max_count)
  end
  -- Without the total of tasks, some releases refuse the first or give the second too few CPUs.
  local spreads_gpus = request.gpus_per_task and (request.tasks_per_node or request.count)
  if spreads_gpus or request.cpus_per_task and M.tasks_per_gpu(request) then
    shown.tasks = M.task_count(request)
  end
  shown.cpus_per_task = M.share_of_cpus(request) or request.cpus_per_task
  local flags = {}
  for _, known in ipairs(M.fields) do
    local value = known.flag and shown[known.name]
    if value == true then
      flags[#flags + 1] = known.flag
    elseif value then
      local spell = known.kind.spell or tostring
      flags[#flags + 1] = known.flag .. "=" .. spell(value)
    end
  end
  return tables.extend(flags, request.sbatch)
end

---@param flag string
---@return string line  for the head of a script
function M.directive(flag)
  local name, value = flag:match("^([^=]+)=(.*)$")
  if value and not value:find("^[%w_.,:/@%%+=%[%]-]+$") then
    flag = ('%s="%s"'):format(name, value:gsub('[\\"]', "\\%0"))
  end
  return "#SBATCH " .. flag
end

return M
