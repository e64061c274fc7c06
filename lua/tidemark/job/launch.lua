-- The words that go before a command to start it in the right places.
local core = require "tidemark.core"
local request = require "tidemark.recipe.request"
local tables = require "tidemark.util.tables"

local M = {}

local quote = core.template.quote

---@class Launcher
---@field name "srun"|"mpirun"|"none"
---@field mpi? string
---@field needs_mpi? boolean  the recipe itself names an MPI, so its tasks are no mere copies
---@field args? string  shell words

---@class Start  how the tasks of one step are started
---@field words string[]  pieces of shell code
---@field rank_variables string  where a task finds its rank; the first that is set counts
---@field needs_group? boolean  it ends its tasks by signalling its own process group

---@class Programs  shell words; a job script has found them before the recipe changes PATH
---@field env string
---@field srun string

---@type Programs
local IN_SCRIPT = { env = '"$tm_env"', srun = '"$tm_srun"' }

---@type Launcher
local PLAIN_SRUN = { name = "srun" }

---Whether a point that is pinned to hosts can run as a guest in an allocation that has more.
---@param wanted Request
---@param launcher Launcher
---@return boolean
function M.can_share(wanted, launcher)
  if not wanted.nodelist or #wanted.nodelist ~= request.node_count(wanted) then
    return false
  end
  -- A total would be spread over the whole allocation.
  return launcher.name == "srun" and not wanted.tasks and not wanted.gpus
end

---@param step Step
---@param place Place  of the recipe
---@return Place
local function place_of_on(step, place)
  if step.name == "run" then
    return place:at("on")
  end
  place = place:at(step.name)
  return (step.number and place:at(step.number) or place):at("on")
end

---@param on string
---@param wanted Request
---@return string?
local function objection_to(on, wanted)
  if on ~= "rest" and on ~= "last" then
    return nil
  end
  local fewest_nodes = request.node_count(wanted) or wanted.count or 1
  if on == "rest" and fewest_nodes == 1 then
    return '"rest" is every node but the first, and there may be one node'
  elseif wanted.gpus and fewest_nodes > 1 then
    return ('only Slurm knows the GPUs of "%s"; ask for gpus_per_node in place of gpus'):format(on)
  end
end

---@param job Job
---@param work { on: string, srun_flags?: string[] }
---@return boolean  whether work in the background runs where the script does, without srun
local function is_here(job, work)
  local is_first = work.on == "first" or request.node_count(job.request) == 1
  return is_first and not job.shares_allocation and not work.srun_flags
end

---Slurm gives a step that overlaps all of a node's GPUs only if it is told how many those are.
---@param wanted Request
---@return integer? count  on each node; nil if only Slurm knows
local function gpus_on_each_node(wanted)
  local is_alone = request.node_count(wanted) == 1
  local per_task = request.split_gpus(wanted.gpus_per_task)
  local tasks = wanted.tasks_per_node or is_alone and request.task_count(wanted)
  if request.gpus_per_node(wanted) then
    return (request.gpus_per_node(wanted))
  elseif wanted.gpus then
    return is_alone and request.split_gpus(wanted.gpus) or nil
  elseif per_task then
    return tasks and per_task * tasks or nil
  end
  return 0
end

---Refuses what cannot work, while it costs nothing.
---@param job Job
---@param place Place  of the recipe
function M.check(job, place)
  for _, step in ipairs(job.steps) do
    local objection = objection_to(step.on, job.request)
    if objection then
      place_of_on(step, place):fail("%s", objection)
    elseif step.name == "run" and step.on ~= "tasks" and job.launcher.name ~= "srun" then
      place:at("on"):fail('launcher = "%s" places the command itself; remove on', job.launcher.name)
    end
  end
  for _, service in ipairs(job.services or {}) do
    local objection = objection_to(service.on, job.request)
    if not is_here(job, service) and not gpus_on_each_node(job.request) then
      objection = "Slurm would give it only some of the job's GPUs; ask for gpus_per_node"
    end
    if objection then
      place:at("services"):at(service.name):at("on"):fail("%s", objection)
    end
  end
end

local function with_padded_numbers(host)
  return (host:gsub("%d+", function(digits)
    return ("0"):rep(20 - #digits) .. digits
  end))
end

---Slurm gives ranks in the order of the hosts' names, however they were listed.
---@param job Job
---@return string[] hosts
function M.guest_hosts(job)
  local hosts = tables.extend({}, job.request.nodelist)
  table.sort(hosts, function(a, b)
    return with_padded_numbers(a) < with_padded_numbers(b)
  end)
  return hosts
end

local PLACES = {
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
    tables.extend(flags, PLACES[on])
    flags[#flags + 1] = "--ntasks-per-node=1"
  elseif job.shares_allocation then
    local wanted = job.request
    flags[1] = ("--nodes=%d --ntasks=%d"):format(#wanted.nodelist, request.task_count(wanted))
  elseif leaves_tasks_to_cpus(job.request) then
    flags[1] = '--ntasks="$SLURM_JOB_NUM_NODES"'
  end
  if job.shares_allocation and on ~= "first" and on ~= "last" then
    local from = on == "rest" and 2 or 1
    flags[#flags + 1] = "--nodelist=" .. quote(table.concat(M.guest_hosts(job), ",", from))
  end
  return flags
end

---@param job Job
---@param on string
---@param launcher Launcher
---@param programs Programs
---@return Start
local function srun(job, on, launcher, programs)
  local wanted, words = job.request, {}
  words[1] = programs.srun .. " --kill-on-bad-exit=1 --export=ALL"
  if wanted.gpus and on == "first" and request.node_count(wanted) ~= 1 then
    -- srun would look for all of the job's GPUs on this one node.
    words[#words + 1] = '--gpus="$SLURM_GPUS_ON_NODE"'
  end
  tables.extend(words, placement(job, on))
  if wanted.cpus_per_task then
    -- Some releases of Slurm do not pass this from the job to its steps.
    words[#words + 1] = "--cpus-per-task=" .. wanted.cpus_per_task
  end
  if launcher.mpi then
    words[#words + 1] = "--mpi=" .. quote(launcher.mpi)
  end
  words[#words + 1] = launcher.args
  return { words = words, rank_variables = "SLURM_PROCID" }
end

---@param words string[]
---@param args? string
---@return Start
local function mpirun(words, args)
  words[#words + 1] = args
  return { words = words, rank_variables = "OMPI_COMM_WORLD_RANK PMI_RANK PMIX_RANK SLURM_PROCID" }
end

---@param wanted Request
---@param programs Programs
---@return string[] words
local function mpirun_on_slurm(wanted, programs)
  if wanted.tasks or wanted.gpus and wanted.gpus_per_task and not wanted.tasks_per_node then
    return { "mpirun -np " .. request.task_count(wanted) }
  end
  -- Unless tasks were asked for, Slurm offers a slot for each CPU, and mpirun would fill the
  -- first node and leave the others idle.
  local per_node = wanted.tasks_per_node or 1
  return {
    ('%s SLURM_TASKS_PER_NODE="%d(x$tm_nodes)"'):format(programs.env, per_node),
    ('mpirun -np "$((%d * tm_nodes))"'):format(per_node),
  }
end

---The first copy to fail ends the others.
---@param count integer
---@return Start
local function copies(count)
  local loop = [['for ((tm_copy = 0; tm_copy < $0; tm_copy++)); do
    TIDEMARK_JOB_RANK=$tm_copy "$@" || kill 0 &
  done; wait']]
  return {
    words = { '"$BASH" -c', loop .. " " .. count },
    rank_variables = "TIDEMARK_JOB_RANK",
    needs_group = true,
  }
end

---@param wanted Request
---@param on string
---@param launcher Launcher
---@return Start?
local function start_locally(wanted, on, launcher)
  local tasks = 1
  if on == "tasks" then
    tasks = request.task_count(wanted) or wanted.tasks_per_node or 1
  end
  if launcher.name == "mpirun" then
    return mpirun({ "mpirun -np " .. tasks }, launcher.args)
  elseif tasks > 1 and launcher.needs_mpi then
    return mpirun({ "mpirun -np " .. tasks })
  elseif tasks > 1 then
    return copies(tasks)
  end
end

---@param job Job
---@param step { name: string, on: string, srun_flags?: string[], launcher?: Launcher }
---@param setting ScriptSetting
---@param programs? Programs  by default those of a job script
---@return Start? start  nil if the script runs the command itself
function M.start(job, step, setting, programs)
  programs = programs or IN_SCRIPT
  local launcher = step.name == "run" and job.launcher or step.launcher or PLAIN_SRUN
  local needs_srun = job.shares_allocation or step.srun_flags or step.launcher
  if launcher.name == "none" then
    return nil
  elseif not setting.on_slurm then
    return start_locally(job.request, step.on, launcher)
  elseif launcher.name == "mpirun" then
    return mpirun(mpirun_on_slurm(job.request, programs), launcher.args)
  elseif step.name ~= "run" and step.on == "first" and not needs_srun then
    return nil
  end
  local start = srun(job, step.on, launcher, programs)
  tables.extend(start.words, step.srun_flags)
  return start
end

---srun takes these for the size of a task, and work in the background is to see the whole node.
local PER_TASK = "-u SLURM_CPUS_PER_TASK -u SLURM_TRES_PER_TASK -u SLURM_GPUS_PER_TASK"

---@param job Job
---@param work Background
---@param setting ScriptSetting
---@return string[] words  that start it beside the steps; none if it runs where the script does
function M.beside(job, work, setting)
  local wanted = job.request
  if not setting.on_slurm or is_here(job, work) then
    return {}
  end
  local words = { IN_SCRIPT.env, PER_TASK, IN_SCRIPT.srun .. " --kill-on-bad-exit=1 --export=ALL" }
  -- Before Slurm 22.05, --overlap shares neither memory nor GPUs.
  words[#words + 1] = "--overlap --mem=0 --cpu-bind=none --mpi=none"
  if work.is_plain then
    table.insert(words, 2, "-u SLURM_GPUS -u SLURM_GPUS_PER_NODE")
    words[#words + 1] = "--gres=none"
  elseif wanted.gpus_per_task and not request.gpus_per_node(wanted) then
    words[#words + 1] = "--gpus-per-node=" .. gpus_on_each_node(wanted)
  end
  return tables.extend(tables.extend(words, placement(job, work.on)), work.srun_flags)
end

---@param work { srun_flags?: string[] }
---@return string word  for the bash that srun starts; in a container it is the image's
function M.shell(work)
  return work.srun_flags and "bash" or '"$BASH"'
end

---What `{{launch}}` stands for. It is part of the user's command, so it uses nothing of the script.
---@param job Job
---@param step { name: string, on: string }
---@param setting ScriptSetting
---@return string? prefix  nil if none is needed
function M.prefix(job, step, setting)
  local programs = { env = "env", srun = quote(setting.commands.srun or "srun") }
  local start = M.start(job, step, setting, programs)
  if not start then
    return nil
  end
  local prefix = table.concat(start.words, " ")
  if start.needs_group then
    -- timeout makes the process group.
    return "timeout 0 " .. prefix:gsub("\n +", " ")
  end
  return prefix
end

---Whether srun would give `run` just what the job script has, once the job is found to have no
---more CPUs than the task. Raw flags and srun's own variables may bind it, or set its frequency.
---@param job Job
---@return boolean
function M.is_sole_task(job)
  local wanted, launcher = job.request, job.launcher
  if not launcher or launcher.name ~= "srun" or launcher.mpi or launcher.args then
    return false
  elseif
    job.shares_allocation
    or job.has_srun_flags
    or wanted.exclusive
    or #(wanted.sbatch or {}) > 0
  then
    return false
  end
  for _, variable in ipairs(job.env) do
    if variable.name:find("^SLURM_") or variable.name:find("^SRUN_") then
      return false
    end
  end
  return request.node_count(wanted) == 1 and request.task_count(wanted) == 1
end

---@param job Job  of a trial
---@return Step
function M.run_step(job)
  return (assert(tables.find(job.steps, function(step)
    return step.name == "run"
  end)))
end

return M
