-- Refuses a launcher inside the launcher, as in a line that was copied from a batch script. An srun
-- in a step waits for that step's CPUs until the job's time is up, and an mpirun in a step would be
-- started once by each task. It also refuses a command that only submits a job and leaves it.
local core = require "tidemark.core"
local launch = require "tidemark.job.launch"
local request = require "tidemark.recipe.request"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local IS_MPIRUN = tables.set({ "mpirun", "mpiexec" })
local RANK_VARIABLES =
  { "TIDEMARK_JOB_RANK", "SLURM_PROCID", "SLURM_NODEID", "SLURM_LOCALID", "PMI_RANK", "PMIX_RANK" }
local OVERLAP = "SLURM_OVERLAP"

local IN_SRUN = "srun starts this command already, and an srun inside it would wait for ever; "
  .. 'leave srun out, or set launcher = "none"'
local IN_EACH_TASK = "each task runs this command, so each would start its own %s; "
  .. 'leave that out and set launcher = "mpirun", or keep it and set launcher = "none"'

local LEAVES_JOB = "sbatch returns before its job starts, so the trial would measure nothing; "
  .. 'write run = "sbatch SCRIPT ARGUMENTS" alone, with the script beside the recipe, its options '
  .. "in resources, and no launcher, on or container"

---With one of these options, a launcher starts no step that needs the CPUs of the step around it.
local IS_HARMLESS = tables.set({
  "--overlap",
  "--jobid",
  "--test-only",
  "--mpi=list",
  "--version",
  "-version",
  "-V",
  "--help",
  "-help",
  "-h",
  "--usage",
  "--info",
  "-info",
})

---Looks only at the words before the launcher's program. A word after an option may be its value,
---and an expansion may hold options, so neither is taken for the program.
---@param words string[]  the launcher and its arguments
---@param may_expand_to_overlap boolean
---@return boolean
local function has_harmless_option(words, may_expand_to_overlap)
  local previous = ""
  for index = 2, #words do
    local word = words[index]
    local is_value = previous:find("^%-[^=]*$")
    local whole = is_value and previous .. "=" .. word
    if IS_HARMLESS[word] or IS_HARMLESS[word:match("^[^=]*")] or IS_HARMLESS[whole] then
      return true
    elseif word:find("[$`]") then
      if may_expand_to_overlap then
        return true
      end
    elseif not is_value and not word:find("^%-") then
      return false
    end
    previous = word
  end
  return false
end

---@param program string
---@return boolean
function M.is_launcher(program)
  return program == "srun" or IS_MPIRUN[program] or false
end

local FOLLOWS_JOB = tables.set({ "squeue", "sacct", "scontrol", "scancel", "sattach", "sleep" })
local IS_NO_WORK = tables.set(
  text.split(
    "sbatch cd pushd popd set export source . module ml mkdir rm cp cat echo printf date pwd seq "
      .. "dirname basename sed awk cut tee true exit test [ [[ for",
    " "
  )
)

---@param script string
---@return boolean leaves  it submits a job, and does nothing that could wait for it or end it
---@return boolean? does_nothing_else  so the trial could measure only that job
function M.leaves_job(script)
  if not script:find("sbatch", 1, true) or script:find("%s%-%-wait%f[%s\0]") then
    return false
  end
  local submits, works = false, false
  for _, words in ipairs(core.template.programs(script)) do
    if FOLLOWS_JOB[words[1]] or words[1] == "sbatch" and tables.set(words)["-W"] then
      return false
    end
    submits = submits or words[1] == "sbatch" and not has_harmless_option(words, false)
    works = works or not IS_NO_WORK[words[1]]
  end
  return submits, submits and not works
end

---A script that reads its rank may well leave the launching to one task.
---@param script string
---@return boolean
local function reads_rank(script)
  return tables.any(RANK_VARIABLES, function(name)
    return script:find(name, 1, true)
  end)
end

---@param script string
---@return boolean waits  inside a task, its srun would wait for that task's CPUs
---@return boolean repeats  each of several tasks would start the same ranks
function M.troubles(script)
  local waits, repeats = false, false
  for _, words in ipairs(core.template.programs(script)) do
    if M.is_launcher(words[1]) and not has_harmless_option(words, false) then
      waits = waits or words[1] == "srun" and not script:find(OVERLAP .. "=", 1, true)
      repeats = repeats or not reads_rank(script)
    end
  end
  return waits, repeats
end

---@param script string
---@param job Job
---@return boolean
local function lets_steps_overlap(script, job)
  return script:find(OVERLAP .. "=", 1, true) ~= nil
    or (job.launcher.args or ""):find("--overlap", 1, true) ~= nil
    or tables.any(job.env, function(variable)
      return variable.name == OVERLAP and variable.word
    end)
end

---@param script string
---@param job Job
---@return boolean
local function mentions_overlap(script, job)
  return script:find("--overlap", 1, true) ~= nil
    or tables.any(job.env, function(variable)
      return variable.word and variable.word:find("--overlap", 1, true)
    end)
end

---@param command Command  the recipe's `run`
---@param job Job  the job that runs it, or one that differs only in that command
---@param place Place  of the command
function M.check(command, job, place)
  local script = command.script
  local _, does_nothing_else = M.leaves_job(script)
  if does_nothing_else then
    place:fail(LEAVES_JOB)
  end
  local may_launch = script:find("srun", 1, true) or script:find("mpi", 1, true)
  if not may_launch or job.launcher.name == "none" then
    return
  end
  local run = launch.run_step(job)
  local has_copies = run.on == "tasks" and request.task_count(job.request) ~= 1
  local would_wait = job.launcher.name == "srun" and not lets_steps_overlap(script, job)
  if not would_wait and not has_copies then
    return
  end
  for _, words in ipairs(core.template.programs(script)) do
    local program = words[1]
    if program == "srun" and would_wait then
      if not has_harmless_option(words, mentions_overlap(script, job)) then
        place:fail(IN_SRUN)
      end
    elseif IS_MPIRUN[program] and has_copies and not reads_rank(script) then
      if not has_harmless_option(words, false) then
        place:fail(IN_EACH_TASK, program)
      end
    end
  end
end

return M
