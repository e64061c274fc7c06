-- Decides which of a job's commands need a launcher, and asks the backend for it.
local request = require "tidemark.recipe.request"
local tables = require "tidemark.util.tables"

local M = {}

---@class Launcher  as the recipe names it
---@field name "srun"|"mpirun"|"none"  "srun" stands for the backend's own
---@field mpi? string
---@field needs_mpi? boolean  the recipe itself names an MPI, so its tasks are not mere copies
---@field args? string  shell words

---@class Tasks  what a backend is asked to launch
---@field name string  of a step, or "describe" for the task that notes each host's hardware
---@field on string  "tasks" for those of the request; else one on "first", "last", "each" or "rest"
---@field launcher? Launcher  always set when a backend sees it
---@field srun_flags? string[]  that put the tasks in a container
---@field container_words? ContainerWords  that do so without srun
---@field in_background? boolean  they run beside the steps, and must leave them the job's resources
---@field needs_no_gpus? boolean
---@field in_command? boolean  the words go into the user's command, which cannot see tm_ variables

---@class Start  how those tasks are started
---@field words string[]  pieces of shell code, to go before a command
---@field rank_variables? string  in place of the backend's `rank`; the first that is set counts
---@field needs_group? boolean  the launcher ends its tasks by signalling its own process group
---@field opening? string  an expansion that gives code, which each task runs before its command
---@field guard? string  a function that is given the whole command line, and may change it

---@type Launcher
local OWN_LAUNCHER = { name = "srun" }

---@param wanted Request
---@return string? why  it cannot run on some of the hosts of a larger allocation
function M.why_not_shared(wanted)
  local total = wanted.tasks and "tasks" or wanted.gpus and "gpus"
  if total then
    local message = "Slurm would spread `%s` over the whole allocation; use %s_per_node"
    return message:format(total, total)
  elseif not request.node_count(wanted) then
    return "`max_count` leaves the number of its nodes to Slurm"
  end
end

---@param wanted Request
---@param policy Policy
---@return boolean can_share  its hosts are known, and it may run in an allocation that has others
function M.can_share(wanted, policy)
  local is_pinned = policy.pack and #(wanted.nodelist or {}) == request.node_count(wanted)
  return (policy.is_held or is_pinned or false) and not M.why_not_shared(wanted)
end

---Slurm limits the steps of a job. Those that the recipe's own commands start are not known.
---@param job Job  that shares an allocation
---@return integer steps  for its script, the hardware, and each command or helper of its own
function M.count_steps(job)
  local helpers = { job.node_agent, job.silence, job.telemetry, M.warning_signal(job.request) }
  local steps = 2 + #job.steps + #(job.services or {})
  for _ in pairs(helpers) do
    steps = steps + 1
  end
  return steps
end

---@param wanted Request
---@return string? signal  that Slurm is to send to the job's steps before its time limit
function M.warning_signal(wanted)
  local value = wanted.sbatch and request.flag_value(wanted, "--signal") or ""
  local options, signal = value:match("^(%a*:?)%f[%w](%w+)@?%d*$")
  return signal and not options:upper():find("B") and signal or nil
end

---@param step Step
---@param place Place  of the recipe
---@return Place place  of the table that has the step's fields
function M.place_of(step, place)
  place = step.name == "run" and place or place:at(step.name)
  return step.number and place:at(step.number) or place
end

---@param on string
---@param wanted Request
---@return string? message  if nothing can be placed there
local function placement_error(on, wanted)
  if on ~= "rest" and on ~= "last" then
    return nil
  end
  local fewest_nodes = request.fewest_nodes(wanted)
  if on == "rest" and fewest_nodes == 1 then
    return '"rest" is every node but the first, and there may be one node'
  elseif M.gpus_in_all(wanted) and not request.gpus_per_task(wanted) and fewest_nodes > 1 then
    return ('only Slurm knows the GPUs of "%s"; ask for gpus_per_node in place of gpus'):format(on)
  end
end

---Whether a command other than `run` belongs where the script runs, and so needs no launcher.
---@param job Job
---@param tasks Tasks|Step|Service
---@param in_background? boolean
---@return boolean
local function runs_here(job, tasks, in_background)
  local is_first = tasks.on == "first" or in_background and request.node_count(job.request) == 1
  return is_first and not (tasks.srun_flags or tasks.launcher) or false
end

---@param wanted Request
---@return integer? count  nil unless the request gives the job's GPUs as a total or by its tasks
function M.gpus_in_all(wanted)
  local tasks, per_task = request.task_count(wanted), request.gpus_per_task(wanted)
  if wanted.gpus then
    return (request.split_gpus(wanted.gpus))
  elseif per_task then
    return tasks and per_task * tasks
  elseif wanted.tasks and request.tasks_per_gpu(wanted) and not request.gpus_per_node(wanted) then
    return math.ceil(wanted.tasks / request.tasks_per_gpu(wanted))
  end
end

---@param wanted Request
---@return integer? count  nil if only the scheduler knows
function M.gpus_on_each_node(wanted)
  local per_task, total = request.gpus_per_task(wanted), M.gpus_in_all(wanted)
  if request.gpus_per_node(wanted) then
    return (request.gpus_per_node(wanted))
  elseif total and request.node_count(wanted) == 1 then
    return total
  elseif per_task and wanted.tasks_per_node and not wanted.gpus then
    return per_task * wanted.tasks_per_node
  end
  return not (total or per_task) and 0 or nil
end

---Refuses placements that cannot work. It does so on any backend, so that they show on a laptop.
---@param job Job
---@param place Place  of the recipe
function M.check(job, place)
  for _, step in ipairs(job.steps) do
    local message = placement_error(step.on, job.request)
    if message then
      M.place_of(step, place):at("on"):fail("%s", message)
    elseif step.name == "run" and step.on ~= "tasks" and job.launcher.name ~= "srun" then
      place:at("on"):fail('launcher = "%s" places the command itself; remove on', job.launcher.name)
    end
  end
  for _, service in ipairs(job.services or {}) do
    local message = placement_error(service.on, job.request)
    -- Slurm gives an overlapping step all of a node's GPUs only if it is told how many those are.
    if not runs_here(job, service, true) and not M.gpus_on_each_node(job.request) then
      message = "Slurm would give it only some of the job's GPUs; ask for gpus_per_node"
    end
    if message then
      place:at("services"):at(service.name):at("on"):fail("%s", message)
    end
  end
end

---A backend's `launch` calls this to start tasks through mpirun.
---@param words string[]  up to the number of tasks
---@param args? string
---@return Start
function M.mpirun(words, args)
  words[#words + 1] = args
  return { words = words, rank_variables = "OMPI_COMM_WORLD_RANK PMI_RANK PMIX_RANK SLURM_PROCID" }
end

---@param job Job
---@param tasks Tasks|Step
---@param setting ScriptSetting
---@return Start? start  nil if the script runs the command itself
function M.start(job, tasks, setting)
  local is_run = tasks.name == "run"
  local launcher = is_run and job.launcher or tasks.launcher or OWN_LAUNCHER
  if launcher.name == "none" or not is_run and runs_here(job, tasks, tasks.in_background) then
    return nil
  end
  return setting.backend.launch(job, tables.merge(tasks, { launcher = launcher }), setting.commands)
end

---@param tasks { srun_flags?: string[] }
---@return string word  for the bash that a launcher starts; in a container it is the image's
function M.bash(tasks)
  return tasks.srun_flags and "bash" or '"$BASH"'
end

---Returns what `{{launch}}` stands for.
---@param job Job
---@param tasks Tasks
---@param setting ScriptSetting
---@return string? prefix  nil if none is needed
function M.prefix(job, tasks, setting)
  local start = M.start(job, tables.merge(tasks, { in_command = true }), setting)
  -- timeout makes the process group.
  return start and (start.needs_group and "timeout 0 " or "") .. table.concat(start.words, " ")
end

---@param job Job  of a trial
---@return Step
function M.run_step(job)
  return (assert(tables.find(job.steps, function(step)
    return step.name == "run"
  end)))
end

return M
