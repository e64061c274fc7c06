-- Slurm's part of a job script: its directives, its variables, and srun as its launcher.
local core = require "tidemark.core"
local launch = require "tidemark.job.launch"
local request = require "tidemark.recipe.request"
local runtime = require "tidemark.job.runtime"
local tables = require "tidemark.util.tables"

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

---@param job Job
---@param stem string  that follows SLURM_ or SRUN_ in the variable's name
---@return boolean
local function sets_slurm_variable(job, stem)
  return tables.any(job.env, function(variable)
    return variable.name:find("^SLURM_" .. stem) or variable.name:find("^SRUN_" .. stem)
  end)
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
  local is_single = request.node_count(wanted) == 1 and request.task_count(wanted) == 1
  return is_single and not sets_slurm_variable(job, "")
end

---@param job Job
---@return boolean
local function launches_tasks(job)
  return tables.any(job.steps, function(step)
    if step.name == "run" then
      return job.launcher.name ~= "none"
    end
    return step.on ~= "first" or step.launcher
  end)
end

---Slurm's variables must say what the recipe asked for, since each srun of the job inherits them.
---@param variables JobVariables
---@param wanted Request
local function add_corrections(variables, wanted)
  local setup = assert(variables.setup)
  if wanted.cpus_per_node then
    setup[#setup + 1] = "tm_check_cpus " .. wanted.cpus_per_node
    if request.share_of_cpus(wanted) then
      setup[#setup + 1] = "tm_set_cpus_per_task " .. (wanted.cpus_per_task or "''")
    end
    variables.functions = variables.functions .. runtime.slurm_cpus
  end
  if request.tasks_per_gpu(wanted) then
    -- srun of Slurm 24.11 refuses this variable beside --ntasks-per-gpu, even if it has only CPUs.
    setup[#setup + 1] = "unset SLURM_TRES_PER_TASK"
  end
  if select(2, request.split_gpus(wanted.gpus_per_task)) then
    -- Slurm 22.05 binds no GPU to a task whose GPUs have a type. The job has only that type anyway.
    setup[#setup + 1] = "SLURM_GPUS_PER_TASK=${SLURM_GPUS_PER_TASK##*:}"
  end
end

---@param job Job
---@param commands table<string, string>
---@return JobVariables
function M.variables(job, commands)
  local has_background = job.node_agent or job.telemetry or launch.warning_signal(job.request)
  local variables = {
    head = '"$SLURMD_NODENAME"',
    node_count = '"$SLURM_JOB_NUM_NODES"',
    nodelist = '"$SLURM_JOB_NODELIST"',
    list_hosts = quote(commands.scontrol or "scontrol") .. ' show hostnames "$tm_nodelist"',
    rank = "SLURM_PROCID",
    setup = {
      "tm_find_srun " .. quote(commands.srun or "srun"),
      has_background and "tm_allow_overlap",
    },
    functions = runtime.slurm .. (has_background and runtime.slurm_overlap or ""),
  }
  add_corrections(variables, job.request)
  if job.launcher and job.launcher.name == "srun" and is_sole_task(job, job.launcher) then
    table.insert(variables.setup, "tm_find_sole_task " .. (job.request.cpus_per_task or 1))
  end
  if launches_tasks(job) then
    table.insert(variables.setup, "tm_prepare_nesting " .. (job.request.cpus_per_task or 1))
    variables.functions = variables.functions .. runtime.slurm_nesting
  end
  if job.shares_allocation then
    table.insert(variables.setup, "tm_confine " .. job.launcher.name)
    variables.functions = variables.functions .. runtime.slurm_guest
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

local REST_OF_GROUP = { PLACEMENTS.rest[1], '--nodelist="${TIDEMARK_JOB_HOSTS#* }"' }

---Given only CPUs for each task, srun starts as many tasks as fit. The plan says one on each node,
---unless raw flags leave the number to Slurm. Beside a step in the background, srun of Slurm 26.05
---waits for ever if it is not told that number.
---@param job Job
---@return string? word
local function implied_tasks(job)
  local wanted = job.request
  if not wanted.cpus_per_task or wanted.tasks or wanted.tasks_per_node or wanted.gpus_per_task then
    return nil
  elseif not table.concat(wanted.sbatch or {}, " "):find("--ntasks-per-", 1, true) then
    return '"$SLURM_JOB_NUM_NODES"'
  end
  return (job.node_agent or job.telemetry) and '"$(tm_count_tasks)"' or nil
end

---@param job Job
---@param on string
---@return string[] flags
local function placement(job, on)
  local flags = {}
  if on ~= "tasks" then
    local is_rest_of_group = on == "rest" and job.shares_allocation
    tables.extend(flags, is_rest_of_group and REST_OF_GROUP or PLACEMENTS[on])
    flags[#flags + 1] = "--ntasks-per-node=1"
  elseif job.shares_allocation then
    local wanted = job.request
    flags[1] = ("--nodes=%d --ntasks=%d"):format(
      request.node_count(wanted),
      request.task_count(wanted)
    )
  elseif implied_tasks(job) then
    flags[1] = "--ntasks=" .. implied_tasks(job)
  end
  if job.shares_allocation and (on == "tasks" or on == "each") then
    flags[#flags + 1] = '--nodelist="$SLURM_JOB_NODELIST"'
  end
  return flags
end

local SRUN_FLAGS = " --kill-on-bad-exit=1 --export=ALL"

---Returns the flag that gives one task on each node all of the job's GPUs there, where srun would
---not inherit that from the job.
---@param wanted Request
---@param on string
---@return string? flag
local function all_gpus(wanted, on)
  local on_each, total = launch.gpus_on_each_node(wanted), launch.gpus_in_all(wanted)
  if request.gpus_per_node(wanted) or on_each == 0 then
    return nil
  elseif on_each and not wanted.gpus then
    return "--gpus-per-node=" .. on_each
  elseif on == "first" then
    -- srun would look for all of the job's GPUs on this one node.
    return '--gpus="$SLURM_GPUS_ON_NODE"'
  end
  return total and "--gpus=" .. total
end

---Starts Tidemark's own tasks, and services. Each sees all that the job has on its node.
---@param job Job
---@param tasks Tasks
---@return string[] words
local function srun_on_whole_nodes(job, tasks)
  local words = { '"$tm_env" "${tm_whole_node[@]}"', '"$tm_srun"' .. SRUN_FLAGS }
  -- Before Slurm 22.05, --overlap shares neither memory nor GPUs.
  words[#words + 1] = tasks.in_background and "--overlap --mem=0" or nil
  words[#words + 1] = "--cpu-bind=none --mpi=none"
  if tasks.needs_no_gpus then
    table.insert(words, 2, "-u SLURM_GPUS_PER_NODE")
    words[#words + 1] = "--gres=none"
  else
    words[#words + 1] = all_gpus(job.request, tasks.on)
  end
  return tables.extend(words, placement(job, tasks.on))
end

---@param wanted Request  of a job
---@return string[] words  that start one task on $TIDEMARK_JOB_HEAD, beside any other step
function M.on_first_host(wanted)
  local job = { request = wanted } --[[@as any]]
  return srun_on_whole_nodes(job, { name = "script", on = "first", in_background = true })
end

---@param job Job
---@param tasks Tasks
---@param program string  a shell word
---@return string[] words
local function srun(job, tasks, program)
  local wanted, words = job.request, { program .. SRUN_FLAGS }
  local launcher = tasks.launcher --[[@as Launcher]]
  if tasks.on ~= "tasks" then
    table.insert(words, 1, '"$tm_env" "${tm_one_task[@]}"')
    words[#words + 1] = not request.gpus_per_task(wanted) and all_gpus(wanted, tasks.on) or nil
  end
  tables.extend(words, placement(job, tasks.on))
  -- Some releases of Slurm do not pass the CPUs of a task from the job to its steps.
  words[#words + 1] = wanted.cpus_per_task and "--cpus-per-task=" .. wanted.cpus_per_task
  words[#words + 1] = launcher.mpi and "--mpi=" .. quote(launcher.mpi)
  words[#words + 1] = launcher.args
  return words
end

---@param wanted Request
---@return string[] words
local function mpirun(wanted)
  local per_gpu = request.tasks_per_gpu(wanted)
  local follows_gpus = wanted.gpus and (per_gpu or wanted.gpus_per_task)
  if wanted.tasks or follows_gpus and not wanted.tasks_per_node then
    return { "mpirun -np " .. request.task_count(wanted) }
  end
  -- Unless tasks were asked for, Slurm offers a slot for each CPU, and mpirun would fill the
  -- first node and leave the others idle.
  local per_node = wanted.tasks_per_node
    or per_gpu and per_gpu * (request.gpus_per_node(wanted) or 1)
    or 1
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
  if tasks.in_background or tasks.name == "describe" then
    return { words = tables.extend(srun_on_whole_nodes(job, tasks), tasks.srun_flags) }
  elseif tasks.in_command then
    return { words = srun(job, tasks, quote(commands.srun or "srun")) }
  end
  local start = launcher.name == "mpirun" and launch.mpirun(mpirun(job.request), launcher.args)
    or { words = tables.extend(srun(job, tasks, '"$tm_srun"'), tasks.srun_flags) }
  if tasks.name == "run" and launcher.name == "srun" and is_sole_task(job, launcher) then
    start.guard = "tm_sole_task"
  end
  -- A container sees neither this script nor, as a rule, srun.
  if not tasks.srun_flags and not tasks.container_words then
    start.opening = tasks.on == "tasks" and "$tm_nesting" or "$tm_nesting_placed"
    if launcher.name == "srun" and not sets_slurm_variable(job, "MEM_") then
      -- A step that asks for memory by the CPU leaves none for an srun inside it, even one that
      -- overlaps. Without that request it may use all of the job's memory, and reserves none.
      table.insert(start.words, 1, '"$tm_env" -u SLURM_MEM_PER_CPU')
    end
  end
  return start
end

return M
