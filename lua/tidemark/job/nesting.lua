-- Refuses a launcher inside the launcher, as in a line that was copied from a batch script. An srun
-- in a step waits for that step's CPUs until the job's time is up, and an mpirun in a step would be
-- started once by each task.
local core = require "tidemark.core"
local launch = require "tidemark.job.launch"
local request = require "tidemark.recipe.request"
local tables = require "tidemark.util.tables"

local M = {}

local IS_MPIRUN = tables.set({ "mpirun", "mpiexec" })
local IS_SHELL = tables.set({ "bash", "sh", "dash" })
local RANK_VARIABLES =
  { "TIDEMARK_JOB_RANK", "SLURM_PROCID", "SLURM_NODEID", "SLURM_LOCALID", "PMI_RANK", "PMIX_RANK" }
local OVERLAP = "SLURM_OVERLAP"

local IN_SRUN = "srun starts this command already, and an srun inside it would wait for ever; "
  .. 'leave srun out, or set launcher = "none"'
local IN_EACH_TASK = "each task runs this command, so each would start its own %s; "
  .. 'leave that out and set launcher = "mpirun", or keep it and set launcher = "none"'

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

---This is how often a script may be passed on to `eval`, `trap` or `bash -c` and still be read.
local MOST_SCRIPT_LEVELS = 8

---A wrapper is a command that runs the rest of its words as a command.
---@class Wrapper
---@field valued? string  its options that take the next word as their value, between spaces
---@field operands? integer  how many words stand between its options and the command
---@field unless? string[]  patterns of words with which it runs nothing, or runs outside the job

---@type table<string, Wrapper>
local WRAPPERS = {
  ["--"] = {}, -- bash's `time --` leaves this word
  command = { unless = { "^%-p?[vV]" } },
  env = {
    valued = " -u --unset -C --chdir ",
    unless = { "^%-i?$", "^%-%-ignore%-e", "SLURM_JOB_?ID" },
  },
  exec = { valued = " -a ", unless = { "^%-l?c" } },
  ionice = { valued = " -c --class -n --classdata " },
  nice = { valued = " -n --adjustment " },
  nohup = {},
  numactl = {
    valued = " -C --physcpubind -N --cpunodebind -m --membind -i --interleave -p --preferred ",
  },
  setsid = {},
  stdbuf = { valued = " -i -o -e " },
  taskset = { operands = 1 },
  time = { valued = " -f --format -o --output " },
  timeout = { valued = " -k --kill-after -s --signal ", operands = 1 },
  xargs = { valued = " -a -d -E -I -L -n -P -s " },
}

---@param word string
---@return string
local function without_folder(word)
  return word:match("^.*/(.*)") or word
end

---@param words string[]
---@param at integer  the index of the wrapper's name
---@param wrapper Wrapper
---@return integer? index  of the command that it runs
local function skip_wrapper(words, at, wrapper)
  local first = at + 1
  at = first
  while words[at] and (words[at]:find("^%-") or words[at]:find("^[%a_][%w_]*=")) do
    local takes_value = wrapper.valued and wrapper.valued:find(" " .. words[at] .. " ", 1, true)
    at = at + (takes_value and 2 or 1)
  end
  for _, pattern in ipairs(wrapper.unless or {}) do
    for index = first, math.min(at - 1, #words) do
      if words[index]:find(pattern) then
        return nil
      end
    end
  end
  return at + (wrapper.operands or 0)
end

---@param words string[]
---@return string? program  the name of what runs after any wrappers, without its folder
---@return string[] arguments
local function unwrap(words)
  ---@type integer?
  local at = 1
  while at and words[at] do
    local program = without_folder(words[at])
    if not WRAPPERS[program] then
      return program, table.move(words, at + 1, #words, 1, {})
    end
    at = skip_wrapper(words, at, WRAPPERS[program])
  end
  return nil, {}
end

---@param program string?
---@param arguments string[]
---@return string? script  that the program gets as an argument, and runs
local function inner_script(program, arguments)
  if program == "eval" then
    return table.concat(arguments, " ")
  elseif program == "trap" then
    return arguments[1]
  end
  local at = 1
  while IS_SHELL[program] and arguments[at] and arguments[at]:find("^%-[^n]*$") do
    if arguments[at]:find("^%-%a*c%a*$") then
      return arguments[at + 1]
    end
    at = at + (arguments[at]:find("^%-%a*o$") and 2 or 1)
  end
end

---Calls `visit` for each program that the script may run, in any of its branches. The body of a
---function counts only if the script calls that function.
---@param script string
---@param visit fun(program: string, arguments: string[])
local function each_program(script, visit)
  local pending, levels, bodies = {}, {}, {}
  local function add(text, level)
    for _, command in ipairs((core.template.commands(text))) do
      local name = command.in_function
      if name then
        bodies[name] = bodies[name] or {}
      end
      table.insert(bodies[name] or pending, command)
      levels[command] = level
    end
  end
  add(script, 0)
  for _, command in ipairs(pending) do
    local name = command[1]
    if bodies[name] then
      tables.extend(pending, bodies[name])
      bodies[name] = {}
    else
      local program, arguments = unwrap(command)
      local inner = inner_script(program, arguments)
      if inner and levels[command] < MOST_SCRIPT_LEVELS then
        add(inner, levels[command] + 1)
      elseif program then
        visit(program, arguments)
      end
    end
  end
end

---Looks only at the words before the launcher's program. A word after an option may be its value,
---and an expansion may hold options, so neither is taken for the program.
---@param arguments string[]
---@param may_expand_to_overlap boolean
---@return boolean
local function has_harmless_option(arguments, may_expand_to_overlap)
  local previous = ""
  for _, word in ipairs(arguments) do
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

---A script that reads its rank may well leave the launching to one task.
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
  each_program(script, function(program, arguments)
    if program == "srun" and would_wait then
      if not has_harmless_option(arguments, mentions_overlap(script, job)) then
        place:fail(IN_SRUN)
      end
    elseif IS_MPIRUN[program] and has_copies and not reads_rank(script) then
      if not has_harmless_option(arguments, false) then
        place:fail(IN_EACH_TASK, program)
      end
    end
  end)
end

return M
