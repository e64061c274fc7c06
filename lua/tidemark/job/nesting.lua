-- A launcher inside the launcher, as in a line taken from a batch script. An srun in a step waits
-- for that step's CPUs until the job's time is up, and each task would start its own mpirun.
local launch = require "tidemark.job.launch"
local request = require "tidemark.recipe.request"
local tables = require "tidemark.util.tables"

local M = {}

local IS_MPIRUN = tables.set({ "mpirun", "mpiexec" })
local LEADS_TO_COMMAND = tables.set({ "exec", "--", "time", "do", "then", "else" })
local IS_HARMLESS = tables.set({ "--overlap", "--version", "-V", "--help" })
local RANK_VARIABLES =
  { "TIDEMARK_JOB_RANK", "SLURM_PROCID", "SLURM_NODEID", "SLURM_LOCALID", "PMI_RANK", "PMIX_RANK" }
local OVERLAP = "SLURM_OVERLAP"

local IN_SRUN = "srun starts this command already, and an srun inside it would wait for ever; "
  .. 'leave srun out, or set launcher = "none"'
local IN_EACH_TASK = "each task runs this command, so each would start its own %s; "
  .. 'leave that out and set launcher = "mpirun", or keep it and set launcher = "none"'

---After `found=$(which`, the next word is an argument.
---@param word string
---@return boolean
local function is_whole_assignment(word)
  local unclosed = word:gsub("%b()", ""):gsub("%b``", "")
  return word:find("^[%a_][%w_]*=") ~= nil and not unclosed:find("[(`]")
end

---@param command string  a simple command
---@return string? program  without its folder; none if it launches nothing
local function program_of(command)
  local program
  for word in command:gmatch("%S+") do
    if program and IS_HARMLESS[word] then
      return nil
    elseif not (program or LEADS_TO_COMMAND[word] or is_whole_assignment(word)) then
      program = word:match("[^/]*$")
    end
  end
  return program
end

---Quoted text, comments, here-documents and the patterns of a case are no commands of this shell.
---@param script string
---@return string
local function without_text(script)
  local unescaped = ("\n" .. script):gsub("\\\n", " "):gsub("\\[;&|]", "text")
  local code = unescaped:gsub("%s#[^\n]*", "\n"):gsub("<<.*", ""):gsub("[%w_|]+%)", "text)")
  return (
    code:gsub("([\"'])(.-)%1", function(_, quoted)
      return quoted:find("^[%w/._-]+$") and quoted or "text"
    end)
  )
end

---Then it may well leave the launching to one task.
---@param script string
---@return boolean
local function reads_rank(script)
  return tables.any(RANK_VARIABLES, function(name)
    return script:find(name, 1, true)
  end)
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

---@param command Command  for the `run` of a job like this one
---@param job Job
---@param place Place  of the command
function M.check(command, job, place)
  local script = command.script
  local may_launch = script:find("srun", 1, true) or script:find("mpi", 1, true)
  if not may_launch or job.launcher.name == "none" then
    return
  end
  local run = launch.run_step(job)
  local has_copies = run.on == "tasks" and request.task_count(job.request) ~= 1
  local would_wait = job.launcher.name == "srun" and not lets_steps_overlap(script, job)
  for simple in without_text(script):gmatch("[^\n;&|]+") do
    local program = program_of(simple)
    if program == "srun" and would_wait then
      place:fail(IN_SRUN)
    elseif IS_MPIRUN[program] and has_copies and not reads_rank(script) then
      place:fail(IN_EACH_TASK, program)
    end
  end
end

return M
