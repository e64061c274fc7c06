-- Renders what a point's job does: its environment, its files and its commands.
local T = require "tidemark.recipe.types"
local common_fields = require "tidemark.recipe.fields.common"
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local markers = require "tidemark.recipe.markers"
local recipes = require "tidemark.recipe"
local render = require "tidemark.recipe.render"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local text_file = require "tidemark.util.formats.text_file"
local units = require "tidemark.util.units"

local M = {}

---Linux refuses a longer argument, and a command travels as one.
local LONGEST_COMMAND = 120 * 1024

---@class Step: Command
---@field name "build"|"setup"|"run"|"teardown"
---@field on string
---@field number? integer  in a list of steps
---@field on_host? boolean  it stays out of the container
---@field container? any  its own, as the recipe gives it
---@field launcher? Launcher  its own srun
---@field srun_flags? string[]  that put it in one
---@field limit? number  seconds

---@class Variable
---@field name string
---@field word? string  its value as a shell word; absent to unset it
---@field secret? string  the variable that it is taken from

---@class JobFile
---@field name string
---@field word? string  its content as a shell word
---@field stored? string  the path of its copy in the run folder

---@class SourceFile
---@field name string
---@field place Place
---@field source? string  a template
---@field stored? string  or the path of its copy
---@field content string  as it was given

---@class Renderer
---@field recipe Recipe
---@field place Place
---@field run_place Place
---@field root string  the run folder
---@field stored table<string, { content: string, executable: boolean }>  copied files
---@field secrets table<string, Place>  where each is asked for
---@field files SourceFile[]
local Renderer = {}
Renderer.__index = Renderer

local function freeze_file(renderer, name, file)
  local place = renderer.place:at("files"):at(name)
  if type(file) == "string" then
    return { name = name, place = place, source = file, content = file }
  end
  local path = fs.absolute(file.template or file.copy, place:dir())
  if file.template then
    local content = place:at("template"):check(text_file.read(path))
    place = place:with_template_file(fs.relative(path))
    return { name = name, place = place, source = content, content = content }
  end
  local content = place:at("copy"):check(fs.read(path))
  local executable = core.system.is_executable(path)
  local copy = core.system.sha256(content):sub(1, 16) .. (executable and ".x" or "")
  renderer.stored[copy] = { content = content, executable = executable }
  local stored = renderer.root .. "/files/" .. copy
  return { name = name, place = place, stored = stored, content = content }
end

---@param recipe Recipe
---@param root string
---@return Renderer
function M.new(recipe, root)
  local renderer = { recipe = recipe, place = recipes.place(recipe), root = root }
  renderer.run_place = renderer.place:at("run")
  renderer.stored, renderer.secrets, renderer.files = {}, {}, {}
  for name, file in tables.sorted_pairs(recipe.files or {}) do
    table.insert(renderer.files, freeze_file(renderer, name, file))
  end
  return setmetatable(renderer, Renderer)
end

---@param point Point
---@param name string
---@param setting Setting
---@return Variable
function Renderer:variable(point, name, setting)
  local place = setting.place
  ---@type any
  local value = setting.value
  if type(value) == "function" then
    value = point:evaluate(setting) or false
    T.check(common_fields.variable, value, place)
  end
  if value == false then
    return { name = name }
  elseif markers.kind(value) == "secret" then
    local secret = value --[[@as { variable: string }]]
    self.secrets[secret.variable] = place
    return { name = name, secret = secret.variable }
  elseif type(setting.value) == "function" then
    -- What a function returns is text, never a template.
    return { name = name, word = core.template.quote(text.scalar(value)) }
  end
  return { name = name, word = render.template(text.scalar(value), "word", point, place) }
end

---@param point Point
---@param only? table<string, true>  names
---@return Variable[]
function Renderer:env(point, only)
  local variables = {}
  for _, name in ipairs(point.variant.env_names) do
    if not only or only[name] then
      variables[#variables + 1] = self:variable(point, name, point.variant.env[name])
    end
  end
  return variables
end

---@param point Point
---@param only? table<string, true>  names
---@return JobFile[]
function Renderer:job_files(point, only)
  local files = {}
  for _, file in ipairs(self.files) do
    if not only or only[file.name] then
      local word = file.source and render.template(file.source, "word", point, file.place)
      files[#files + 1] = { name = file.name, word = word, stored = file.stored }
    end
  end
  return files
end

---@param point Point
---@return string[] words  for each `module load`
function M.modules(point)
  local loads = {}
  for _, setting in ipairs(point.variant.modules) do
    local words = render.words(setting.value, point, setting.place)
    if words ~= "" then
      loads[#loads + 1] = words
    end
  end
  return loads
end

---@param point Point
---@return table<string, string>? words  for stdout and stderr
function M.log_names(point)
  if not point.variant.log_names then
    return nil
  end
  local words = {}
  for file, setting in tables.sorted_pairs(point.variant.log_names) do
    words[file] =
      setting.place:check(require("tidemark.job.log_names").word(point:evaluate(setting)))
  end
  return words
end

---@return Command
local function command_of(given, point, place)
  local command = render.command(given, point, place)
  if #command.script > LONGEST_COMMAND then
    place:fail("the command is longer than Linux allows; put it in files and run that")
  end
  return command
end

local ON_HOST = { on_host = true }
local IN_CONTAINER = { in_container = true }

---@return Launcher?
local function own_launcher(given, point, place)
  if given.mpi or given.srun_args then
    local args = given.srun_args and render.words(given.srun_args, point, place:at("srun_args"))
    return { name = "srun", mpi = given.mpi, needs_mpi = given.mpi ~= nil, args = args }
  end
end

---@return Step
local function step_of(name, given, point, place)
  if type(given) == "string" or not given.run then
    return tables.merge(command_of(given, point, place), { name = name, on = "first" })
  end
  local container = given.container ~= true and given.container or nil
  local viewer = given.container == false and ON_HOST or container and IN_CONTAINER
  return tables.merge(point:seen_by(viewer, command_of, given.run, point, place:at("run")), {
    name = name,
    on = given.on or "first",
    on_host = given.container == false or nil,
    container = container,
    launcher = own_launcher(given, point, place),
    limit = given.time and units.time(given.time),
  })
end

---@param name "build"|"setup"|"teardown"
---@param point Point
---@return Step[]
function Renderer:steps(name, point)
  local given, place = self.recipe[name], self.place:at(name)
  if type(given) ~= "table" or type(given[1]) ~= "table" then
    return { given and step_of(name, given, point, place) }
  end
  local steps = {}
  for index, fields in ipairs(given) do
    steps[index] = step_of(name, fields, point, place:at(index))
    steps[index].number = index
  end
  return steps
end

---Unlike other functions of a point, `run` gives a template: it may need what only a job knows.
---@param point Point
---@return Command
function Renderer:command(point)
  local given, place = self.recipe.run, self.run_place
  if type(given) == "function" then
    given = point:evaluate({ value = given, place = place })
    T.check(common_fields.command, given, place)
  end
  return command_of(given, point, place)
end

---@param command Command
---@param on string
---@param limit? number
---@return Step
function M.run_step(command, on, limit)
  return { name = "run", on = on, limit = limit, script = command.script, words = command.words }
end

---@return number? seconds
local function time_limit(renderer, point)
  if not renderer.recipe.timeout then
    return nil
  end
  local place = renderer.place:at("timeout")
  local timeout = point:evaluate({ value = renderer.recipe.timeout, place = place })
  T.check(common_fields.span, timeout, place)
  return (units.time(timeout))
end

---@param point Point
---@param command Command
---@return Step[] steps  of setup, run and teardown, those that the recipe has
function Renderer:trial_steps(point, command)
  local steps = self:steps("setup", point)
  steps[#steps + 1] = M.run_step(command, self.recipe.on or "tasks", time_limit(self, point))
  return tables.extend(steps, self:steps("teardown", point))
end

---@param point Point
---@return table<string, string>? scripts  by name
function Renderer:record(point)
  if not self.recipe.record then
    return nil
  end
  local scripts = {}
  for name, command in tables.sorted_pairs(self.recipe.record) do
    local place = self.place:at("record"):at(name)
    scripts[name] = point:seen_by(ON_HOST, command_of, command, point, place).script
  end
  return scripts
end

return M
