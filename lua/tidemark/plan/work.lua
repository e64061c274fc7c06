-- Renders the parts of a job: its environment, its files and its commands.
local T = require "tidemark.recipe.types"
local common = require "tidemark.recipe.fields.common"
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local markers = require "tidemark.recipe.markers"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local text_file = require "tidemark.util.formats.text_file"
local units = require "tidemark.util.units"

local M = {}

---A command travels as one argument, and Linux refuses a longer one.
local LONGEST_COMMAND = 120 * 1024

local INPUT_FIELDS = { "datasets", "services", "ports", "artifacts", "profile" }

---@class Step: Command
---@field name "build"|"setup"|"run"|"teardown"
---@field on string
---@field number? integer  in a list of steps
---@field on_host? boolean  it stays out of the container
---@field container? any  its own, as the recipe gives it
---@field launcher? Launcher  its own srun
---@field container_words? ContainerWords
---@field srun_flags? string[]  that put it in its container
---@field limit? number  seconds

---@class Variable
---@field name string
---@field word? string  its value as a shell word; absent to unset it
---@field secret? string  the variable that it is taken from

---@class JobFile
---@field name string
---@field word? string  its content as a shell word
---@field stored? string  the path of its copy in the run folder

---@class SourceFile  an entry of the recipe's `files`
---@field name string
---@field place Place
---@field content string  as it was given: a template, unless the file is stored
---@field stored? string  the path of its copy in the run folder

---@param plan Plan  to whose `stored` the files that are copied are added
---@param place Place  of the recipe
---@return SourceFile[]
function M.read_files(plan, place)
  local files = {}
  for name, given in tables.sorted_pairs(plan.recipe.files or {}) do
    local file = { name = name, place = place:at("files"):at(name), content = given }
    local path = type(given) == "table"
      and fs.absolute(given.template or given.copy, file.place:dir())
    plan.copied = path and tables.extend(plan.copied or {}, { path }) or plan.copied
    if path and given.template then
      file.content = file.place:at("template"):check(text_file.read(path))
      file.place = file.place:with_template_file(fs.relative(path))
    elseif path then
      file.content = file.place:at("copy"):check(fs.read(path))
      local executable = core.system.is_executable(path)
      local copy = core.system.sha256(file.content):sub(1, 16) .. (executable and ".x" or "")
      plan.stored[copy] = { content = file.content, executable = executable }
      file.stored = plan.root .. "/files/" .. copy
    end
    files[#files + 1] = file
  end
  return files
end

---@param renderer Renderer
---@param name string
---@param setting Setting
---@return Variable
function M.variable(renderer, name, setting)
  local place = setting.place
  ---@type any
  local value = setting.value
  if type(value) == "function" then
    value = renderer:evaluate(value, place) or false
    T.check(common.variable, value, place)
  end
  if value == false then
    return { name = name }
  elseif markers.kind(value) == "secret" then
    local secret = value --[[@as { variable: string }]]
    renderer.context.secrets[secret.variable] = place
    return { name = name, secret = secret.variable }
  elseif type(setting.value) == "function" then
    -- What a function returns is text, never a template.
    return { name = name, word = core.template.quote(text.scalar(value)) }
  end
  return { name = name, word = (renderer:template(text.scalar(value), "word", place)) }
end

---@param renderer Renderer
---@param only? table<string, true>  names
---@return Variable[]
function M.env(renderer, only)
  local variant, variables = renderer.point.variant, {}
  for _, name in ipairs(variant.env_names) do
    if not only or only[name] then
      variables[#variables + 1] = M.variable(renderer, name, variant.env[name])
    end
  end
  return variables
end

---@param renderer Renderer
---@param only? table<string, true>  names
---@return JobFile[]
function M.files(renderer, only)
  local files = {}
  for _, file in ipairs(renderer.context.files) do
    if not only or only[file.name] then
      local word = not file.stored and renderer:template(file.content, "word", file.place) or nil
      files[#files + 1] = { name = file.name, word = word, stored = file.stored }
    end
  end
  return files
end

---@param renderer Renderer
---@return string[] words  for each `module load`
function M.modules(renderer)
  local loads = {}
  for _, setting in ipairs(renderer.point.variant.modules) do
    local words = renderer:words(setting.value, setting.place)
    loads[#loads + 1] = words ~= "" and words or nil
  end
  return loads
end

---@param renderer Renderer
---@return string? word  the folders that are searched for modules before all others
function M.module_path(renderer)
  local setting = renderer.point.variant.module_path
  return setting and M.variable(renderer, "MODULEPATH", setting).word
end

---@param renderer Renderer
---@return table<string, string>? words  for stdout and stderr
function M.log_names(renderer)
  local settings = renderer.point.variant.log_names
  if not settings then
    return nil
  end
  local words = {}
  for file, setting in tables.sorted_pairs(settings) do
    local name = renderer:evaluate(setting.value, setting.place)
    words[file] = setting.place:check(require("tidemark.job.log_names").word(name))
  end
  return words
end

---@param renderer Renderer
---@return Launcher
function M.launcher(renderer)
  local context = renderer.context
  local given = context.recipe.launcher
  if type(given) ~= "table" or not given.args then
    return context.launcher
  end
  local args = renderer:words(given.args, context.place:at("launcher"):at("args"))
  return tables.merge(context.launcher, { args = args })
end

---@return Command
local function command_of(renderer, given, place)
  local command = renderer:command(given, place)
  if #command.script > LONGEST_COMMAND then
    place:fail("the command is longer than Linux allows; put it in files and run that")
  end
  return command
end

---@return Launcher?
local function own_launcher(renderer, given, place)
  if given.mpi or given.srun_args then
    local args = given.srun_args and renderer:words(given.srun_args, place:at("srun_args"))
    return { name = "srun", mpi = given.mpi, needs_mpi = given.mpi ~= nil, args = args }
  end
end

---@return Step
local function step_of(renderer, name, given, place)
  if type(given) == "string" or not given.run then
    return tables.merge(command_of(renderer, given, place), { name = name, on = "first" })
  end
  local container, reader = given.container ~= true and given.container or nil, renderer
  if container or given.container == false then
    reader = renderer:with({ in_container = container ~= nil })
  end
  return tables.merge(command_of(reader, given.run, place:at("run")), {
    name = name,
    on = given.on or "first",
    on_host = given.container == false or nil,
    container = container,
    launcher = own_launcher(renderer, given, place),
    limit = given.time and units.time(given.time),
  })
end

---@param renderer Renderer
---@param name "build"|"setup"|"teardown"
---@return Step[]
function M.steps(renderer, name)
  local given, place = renderer.context.recipe[name], renderer.context.place:at(name)
  if type(given) ~= "table" or type(given[1]) ~= "table" then
    return { given and step_of(renderer, name, given, place) }
  end
  local steps = {}
  for index, fields in ipairs(given) do
    steps[index] = step_of(renderer, name, fields, place:at(index))
    steps[index].number = index
  end
  return steps
end

---A `run` that is a function gives a template, unlike other functions, since the command may need
---values that only the job knows.
---@param renderer Renderer
---@return Command
function M.command(renderer)
  local given, place = renderer.context.recipe.run, renderer.context.run_place
  local batch = renderer.context.batch_script
  if batch then
    return { script = batch.opening .. command_of(renderer, batch.run, place).script }
  end
  if type(given) == "function" then
    given = renderer:evaluate(given, place)
    T.check(common.command, given, place)
  end
  return command_of(renderer, given, place)
end

---@param command Command
---@param on string
---@param limit? number
---@return Step
function M.run_step(command, on, limit)
  return { name = "run", on = on, limit = limit, script = command.script, words = command.words }
end

---@param renderer Renderer
---@param field "timeout"|"silence"
---@return number? seconds
local function seconds_of(renderer, field)
  local given = renderer.context.recipe[field]
  if not given then
    return nil
  end
  local place = renderer.context.place:at(field)
  local span = renderer:evaluate(given, place)
  T.check(common.span, span, place)
  return (units.time(span))
end

---@param renderer Renderer
---@return number? seconds
function M.silence(renderer)
  local seconds = seconds_of(renderer, "silence")
  if seconds and seconds < 1 then
    renderer.context.place:at("silence"):fail("must be at least 1s")
  end
  return seconds
end

---@param renderer Renderer
---@param command Command
---@return Step[] steps  of setup, run and teardown, those that the recipe has
function M.trial_steps(renderer, command)
  local recipe, steps = renderer.context.recipe, M.steps(renderer, "setup")
  local limit = seconds_of(renderer, "timeout")
  local on = not renderer.context.batch_script and recipe.on or "tasks"
  steps[#steps + 1] = M.run_step(command, on, limit)
  return tables.extend(steps, M.steps(renderer, "teardown"))
end

---@param renderer Renderer
---@return table<string, string>? scripts  by name
function M.record(renderer)
  local commands = renderer.context.recipe.record
  if not commands then
    return nil
  end
  local on_host, scripts = renderer:with({ in_container = false }), {}
  for name, command in tables.sorted_pairs(commands) do
    local place = renderer.context.place:at("record"):at(name)
    scripts[name] = command_of(on_host, command, place).script
  end
  return scripts
end

---Whether the texts rendered so far ask for anything that only `add_inputs` gives a job.
---@param renderer Renderer
---@return boolean
function M.names_inputs(renderer)
  return (renderer.learnt.inputs or renderer.learnt.needs) ~= nil
end

local function declares_inputs(renderer, job)
  for _, name in ipairs(INPUT_FIELDS) do
    if renderer.context.recipe[name] then
      return true
    end
  end
  for _, step in ipairs(job.steps) do
    if step.container then
      return true
    end
  end
  return renderer.point.variant.container ~= nil
end

---Gives a job its containers, datasets and services, if it has any.
---@param renderer Renderer  that has rendered the job's texts
---@param job Job
---@param wanted Request  the point's
---@return PointInputs?
function M.add_inputs(renderer, job, wanted)
  if M.names_inputs(renderer) or declares_inputs(renderer, job) then
    return require("tidemark.plan.inputs").complete(renderer, job, wanted)
  end
end

return M
