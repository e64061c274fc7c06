-- The lines of a job script that depend on where and how its steps run. Most points share them.
local core = require "tidemark.core"
local launch = require "tidemark.job.launch"
local request = require "tidemark.recipe.request"
local runtime = require "tidemark.job.runtime"
local shell = require "tidemark.job.shell"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local quote = core.template.quote

---@class StepLines  `opening`, `describe`, `run` and `teardown` are lines of tm_main
---@field directives string
---@field opening string  claims the attempt's folder, and sets the job's variables
---@field describe string  notes the hardware
---@field run string  the steps up to the run, each only if the one before it has succeeded
---@field teardown string
---@field list_hosts? string  the first command of tm_prepare
---@field has_one_step boolean  and that needs no launcher
---@field runtime string  the functions that all of these need

---These tasks kill what a hung trial has left on each node.
local CLEAN_UP = { name = "clean-up", on = "each", in_background = true, needs_no_gpus = true }

---@param step Step
---@return string name  of the variable that holds its script
function M.variable_of(step)
  return "tm_" .. step.name .. (step.number or "")
end

---A container's words go before an argv, in the place of the `exec` that its script begins with.
---@param variable string
---@param command Command
---@param before? ContainerWords
---@return string assignment
function M.assign(variable, command, before)
  return shell.assign(variable, before and not before.is_prefix and command.words or command.script)
end

---Raw flags can start more tasks than the request's fields say.
---@param job Job
---@param step Step
---@return boolean
local function may_have_ranks(job, step)
  if step.on ~= "tasks" then
    return step.on == "each" or step.on == "rest"
  end
  return request.task_count(job.request) ~= 1 or (job.request.sbatch or job.launcher.args) ~= nil
end

---@param job Job
---@return boolean
local function is_on_one_node(job)
  return request.node_count(job.request) == 1
end

---@param job Job
---@param step Step
---@param setting ScriptSetting
---@param rank string  the backend's variable
---@param needs table<string, any>  gets the files of the runtime that the step needs
---@return string[] words
local function step_words(job, step, setting, rank, needs)
  local start = launch.start(job, step, setting)
  local is_interruptible = step.limit or (job.services or job.silence) and step.name == "run"
  local has_group = is_interruptible or start and start.needs_group
  local starter = has_group and "tm_start_group" or "tm_start"
  local arguments = ('%s %s "%s$%s"'):format(
    step.name,
    text.scalar(step.limit or 0),
    start and start.opening or "",
    M.variable_of(step)
  )
  local words = { "tm_here " .. arguments, starter }
  if start then
    words = { "tm_launch " .. arguments, quote(start.rank_variables or rank), start.guard }
    words[#words + 1] = starter
    table.insert(tables.extend(words, start.words), launch.bash(step))
  end
  if start and step.name == "run" and may_have_ranks(job, step) then
    local wrapper = job.launcher.args and "tm_with_launcher_arguments " or "tm_with_ranks "
    words[1], needs.ranks = wrapper .. words[1], true
  elseif start and step.name == "run" and is_on_one_node(job) then
    words[1] = "tm_alone " .. words[1]
  end
  if step.name == "run" and job.silence then
    words[1] = ("tm_with_silence %d %s"):format(math.ceil(job.silence * 100), words[1])
  end
  if step.name ~= "teardown" and setting.backend.can.choose_nodes then
    words[1], needs.memory = "tm_watch_memory " .. words[1], true
  end
  needs.tasks = needs.tasks or start ~= nil
  needs.group = needs.group or has_group or start and start.guard
  if step.name == "setup" or step.name == "teardown" then
    words[#words + 1] = ("%s%s.log"):format(step.number and "&>>" or "&>", step.name)
  end
  return words
end

---@param job Job
---@param setting ScriptSetting
---@return StepLines
local function make(job, setting)
  local backend, commands = setting.backend, setting.commands
  local variables = backend.variables(job, commands)
  local may_spread = backend.can.span_nodes and request.node_count(job.request) ~= 1
  local needs = { hosts = may_spread }
  needs.tasks = needs.hosts or job.services

  local opening = { '  tm_claim "$@"' }
  shell.add(opening, "tm_set_hosts", variables.head, variables.node_count, variables.nodelist)
  for _, command in ipairs(variables.setup or {}) do
    shell.add(opening, command)
  end
  shell.add(opening, "tm_nvidia_smi=" .. quote(commands.nvidia_smi or "nvidia-smi"))
  if job.silence then
    local start = launch.start(job, CLEAN_UP, setting)
    local words = tables.extend({ "tm_on_each=(" }, start and start.words)
    opening[#opening + 1] = shell.command(tables.extend(words, { ")" }))
  end

  local describe = { "tm_note_hardware tm_describe" }
  local on_each = needs.hosts and launch.start(job, { name = "describe", on = "each" }, setting)
  if on_each then
    local rank = quote(on_each.rank_variables or variables.rank)
    describe = tables.extend({ "tm_note_hardware tm_describe_hosts", rank }, on_each.words)
  end

  local run, teardown = { "  ((tm_code == 0))" }, ""
  for _, step in ipairs(job.steps) do
    local command = shell.command(step_words(job, step, setting, variables.rank, needs))
    if step.name == "teardown" then
      teardown = teardown .. (job.has_inputs and "  tm_is_prepared &&\n" or "") .. command .. "\n"
    else
      run[#run + 1] = step.name == "run" and job.services and "  tm_start_services" or nil
      run[#run + 1] = command
    end
  end

  return {
    directives = backend.directives and table.concat(backend.directives(job.request), "\n") or "",
    opening = table.concat(opening, "\n") .. "\n",
    describe = shell.command(describe) .. "\n",
    run = table.concat(run, " &&\n") .. "\n  tm_code=$?\n",
    teardown = teardown,
    list_hosts = may_spread and variables.list_hosts and "  tm_list_hosts " .. variables.list_hosts
      or nil,
    has_one_step = #job.steps == 1 and not needs.tasks and not job.silence,
    runtime = runtime.shell
      .. runtime.core
      .. runtime.waiting
      .. runtime.output
      .. runtime.hardware
      .. (needs.ranks and runtime.ranks or "")
      .. (needs.memory and runtime.memory or "")
      .. (needs.group and runtime.group or "")
      .. (job.silence and runtime.silence or "")
      .. (needs.tasks and runtime.tasks or "")
      .. (needs.hosts and runtime.hosts or "")
      .. (variables.functions or ""),
  }
end

---Jobs that share a request belong to one variant, so they have the same steps and variables. Only
---their inputs, their time limits and the arguments of their launchers can differ.
---@param a Job
---@param b Job
---@return boolean
local function have_same_lines(a, b)
  if a.has_inputs or b.has_inputs or a.silence ~= b.silence then
    return false
  end
  for index, step in ipairs(a.steps) do
    if step.launcher or step.limit ~= b.steps[index].limit then
      return false
    end
  end
  return a.launcher == b.launcher or a.launcher.args == b.launcher.args
end

---@type table<Request, { job: Job, lines: StepLines }>
local latest = setmetatable({}, { __mode = "k" })

---@param job Job
---@param setting ScriptSetting
---@return StepLines
function M.of(job, setting)
  local known = latest[job.request]
  if not known or not have_same_lines(job, known.job) then
    known = { job = job, lines = make(job, setting) }
    latest[job.request] = known
  end
  return known.lines
end

return M
