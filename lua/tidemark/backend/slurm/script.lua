-- Slurm's part of a job script: its directives, its variables, and srun as its launcher.
local core = require "tidemark.core"
local launch = require "tidemark.job.launch"
local request = require "tidemark.recipe.request"
local runtime = require "tidemark.job.runtime"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local quote = core.template.quote

local WIDTH = 100

---Directives share lines, so that many of them do not push the command down the script.
---@param wanted Request
---@return string[] lines
function M.directives(wanted)
  local lines = { "# To run it by hand: sbatch THIS_FILE. Its output is then in by-hand-JOBID/." }
  -- Without --ignore-pbs, sbatch would obey a #PBS or #BSUB line in the user's commands.
  for index, flag in
    ipairs(tables.extend(request.flags(wanted), { "--no-requeue", "--ignore-pbs" }))
  do
    local directive = request.directive(flag)
    local joined = lines[#lines] .. directive:sub(#"#SBATCH" + 1)
    if index > 1 and #joined <= WIDTH then
      lines[#lines] = joined
    else
      lines[#lines + 1] = directive
    end
  end
  return lines
end

---Slurm gives ranks in the order of the hosts' names, however they were listed.
---@param job Job  that shares an allocation
---@return string[] hosts
local function own_hosts(job)
  local hosts = tables.extend({}, job.request.nodelist)
  table.sort(hosts, function(a, b)
    return text.natural_key(a) < text.natural_key(b)
  end)
  return hosts
end

---Tells whether `run` can start without srun, provided that the job has no more CPUs than its one
---task. It cannot if raw flags or srun's variables might bind the task or set its frequency.
---@param job Job
---@param launcher Launcher
---@return boolean
local function is_sole_task(job, launcher)
  local wanted = job.request
  local has_flags = launcher.mpi
    or launcher.args
    or job.has_srun_flags
    or #(wanted.sbatch or {}) > 0
  if has_flags or job.shares_allocation or wanted.exclusive then
    return false
  end
  for _, variable in ipairs(job.env) do
    if variable.name:find("^SLURM_") or variable.name:find("^SRUN_") then
      return false
    end
  end
  return request.node_count(wanted) == 1 and request.task_count(wanted) == 1
end

---@param job Job
---@param commands table<string, string>
---@return JobVariables
function M.variables(job, commands)
  local variables = {
    head = '"$SLURMD_NODENAME"',
    node_count = '"$SLURM_JOB_NUM_NODES"',
    nodelist = '"$SLURM_JOB_NODELIST"',
    list_hosts = quote(commands.scontrol or "scontrol") .. ' show hostnames "$tm_nodelist"',
    rank = "SLURM_PROCID",
    setup = {
      "tm_find_srun " .. quote(commands.srun or "srun"),
      job.node_agent and "tm_allow_overlap",
    },
    functions = runtime.slurm .. (job.node_agent and runtime.slurm_overlap or ""),
  }
  if job.launcher and job.launcher.name == "srun" and is_sole_task(job, job.launcher) then
    table.insert(variables.setup, "tm_find_sole_task " .. (job.request.cpus_per_task or 1))
  end
  if job.shares_allocation then
    -- In a pack, the allocation has more hosts than these.
    local hosts = own_hosts(job)
    variables.head, variables.node_count = quote(hosts[1]), tostring(#hosts)
    variables.nodelist, variables.list_hosts = quote(table.concat(hosts, ",")), nil
  end
  return variables
end

local PLACEMENTS = {
  first = { "--nodes=1 --ntasks=1", '--nodelist="$TIDEMARK_JOB_HEAD"' },
  last = { "--nodes=1 --ntasks=1", '--nodelist="${TIDEMARK_JOB_HOSTS##* }"' },
  each = { '--nodes="$tm_nodes" --ntasks="$tm_nodes"' },
  rest = {
    '--nodes="$((tm_nodes - 1))" --ntasks="$((tm_nodes - 1))"',
    '--exclude="$TIDEMARK_JOB_HEAD"',
  },
}

---Given only CPUs for each task, srun starts as many tasks as fit; the plan says one on each node.
---@param wanted Request
---@return boolean
local function leaves_tasks_to_cpus(wanted)
  if not wanted.cpus_per_task or wanted.tasks or wanted.tasks_per_node or wanted.gpus_per_task then
    return false
  end
  return not table.concat(wanted.sbatch or {}, " "):find("--ntasks-per-", 1, true)
end

---@param job Job
---@param on string
---@return string[] flags
local function placement(job, on)
  local flags = {}
  if on ~= "tasks" then
    tables.extend(flags, PLACEMENTS[on])
    flags[#flags + 1] = "--ntasks-per-node=1"
  elseif job.shares_allocation then
    local wanted = job.request
    flags[1] = ("--nodes=%d --ntasks=%d"):format(#wanted.nodelist, request.task_count(wanted))
  elseif leaves_tasks_to_cpus(job.request) then
    flags[1] = '--ntasks="$SLURM_JOB_NUM_NODES"'
  end
  if job.shares_allocation and on ~= "first" and on ~= "last" then
    local from = on == "rest" and 2 or 1
    flags[#flags + 1] = "--nodelist=" .. quote(table.concat(own_hosts(job), ",", from))
  end
  return flags
end

local SRUN_FLAGS = " --kill-on-bad-exit=1 --export=ALL"

---These variables are unset, since srun would limit a task in the background to their amounts.
local PER_TASK = "-u SLURM_CPUS_PER_TASK -u SLURM_TRES_PER_TASK -u SLURM_GPUS_PER_TASK"

---@param job Job
---@param tasks Tasks
---@return string[] words
local function srun_in_background(job, tasks)
  local wanted, words = job.request, { '"$tm_env"', PER_TASK, '"$tm_srun"' .. SRUN_FLAGS }
  -- Before Slurm 22.05, --overlap shares neither memory nor GPUs.
  words[#words + 1] = "--overlap --mem=0 --cpu-bind=none --mpi=none"
  if tasks.needs_no_gpus then
    table.insert(words, 2, "-u SLURM_GPUS -u SLURM_GPUS_PER_NODE")
    words[#words + 1] = "--gres=none"
  elseif wanted.gpus_per_task and not request.gpus_per_node(wanted) then
    words[#words + 1] = "--gpus-per-node=" .. launch.gpus_on_each_node(wanted)
  end
  return tables.extend(words, placement(job, tasks.on))
end

---@param job Job
---@param tasks Tasks
---@param program string  a shell word
---@return string[] words
local function srun(job, tasks, program)
  local wanted, words = job.request, { program .. SRUN_FLAGS }
  local launcher = tasks.launcher --[[@as Launcher]]
  if wanted.gpus and tasks.on == "first" and request.node_count(wanted) ~= 1 then
    -- srun would look for all of the job's GPUs on this one node.
    words[#words + 1] = '--gpus="$SLURM_GPUS_ON_NODE"'
  end
  tables.extend(words, placement(job, tasks.on))
  -- Some releases of Slurm do not pass the CPUs of a task from the job to its steps.
  words[#words + 1] = wanted.cpus_per_task and "--cpus-per-task=" .. wanted.cpus_per_task
  words[#words + 1] = launcher.mpi and "--mpi=" .. quote(launcher.mpi)
  words[#words + 1] = launcher.args
  local gpus_per_task = request.split_gpus(wanted.gpus_per_task)
  if tasks.name == "describe" and gpus_per_task and wanted.tasks_per_node then
    -- This one task is to see all of the job's GPUs on its host.
    table.insert(words, 1, '"$tm_env" -u SLURM_GPUS_PER_TASK')
    table.insert(words, "--gpus-per-node=" .. gpus_per_task * wanted.tasks_per_node)
  end
  return words
end

---@param wanted Request
---@return string[] words
local function mpirun(wanted)
  if wanted.tasks or wanted.gpus and wanted.gpus_per_task and not wanted.tasks_per_node then
    return { "mpirun -np " .. request.task_count(wanted) }
  end
  -- Unless tasks were asked for, Slurm offers a slot for each CPU, and mpirun would fill the
  -- first node and leave the others idle.
  local per_node = wanted.tasks_per_node or 1
  return {
    ('"$tm_env" SLURM_TASKS_PER_NODE="%d(x$tm_nodes)"'):format(per_node),
    ('mpirun -np "$((%d * tm_nodes))"'):format(per_node),
  }
end

---@param job Job
---@param tasks Tasks
---@param commands table<string, string>
---@return Start
function M.launch(job, tasks, commands)
  local launcher = tasks.launcher --[[@as Launcher]]
  if tasks.in_background then
    return { words = tables.extend(srun_in_background(job, tasks), tasks.srun_flags) }
  elseif launcher.name == "mpirun" then
    return launch.mpirun(mpirun(job.request), launcher.args)
  elseif tasks.in_command then
    return { words = srun(job, tasks, quote(commands.srun or "srun")) }
  end
  local start = { words = tables.extend(srun(job, tasks, '"$tm_srun"'), tasks.srun_flags) }
  if tasks.name == "run" and is_sole_task(job, launcher) then
    start.guard = "tm_sole_task"
  end
  return start
end

return M
