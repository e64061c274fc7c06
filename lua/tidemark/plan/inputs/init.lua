-- The inputs of one job: its containers, datasets, services and ports. Templates ask for them as
-- they are rendered, so commands are put into their containers last, when all mounts are known.
local cache = require "tidemark.job.cache"
local containers = require "tidemark.job.containers"
local core = require "tidemark.core"
local datasets = require "tidemark.plan.inputs.datasets"
local launch = require "tidemark.job.launch"
local mpi = require "tidemark.plan.inputs.mpi"
local profile = require "tidemark.plan.inputs.profile"
local render = require "tidemark.recipe.render"
local request = require "tidemark.recipe.request"
local services = require "tidemark.plan.inputs.services"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local quote = core.template.quote

---@class PointInputs  what results say about a point
---@field assets Asset[]
---@field image? Asset
---@field runtime? string
---@field staged StagedCopy[]
---@field datasets table<string, Dataset>

---@class Inputs
---@field context PlanContext
---@field is_build? boolean
---@field assets Asset[]
---@field staged StagedCopy[]
---@field datasets table<string, Dataset>
---@field services? table<string, table>
---@field container_of table<Step|Service, Container>
---@field main_container? Container|false
local Inputs = {}
Inputs.__index = Inputs

---@param renderer Renderer
---@return Inputs
local function inputs_of(renderer)
  local learnt = renderer.learnt
  learnt.inputs = learnt.inputs
    or setmetatable({
      context = renderer.context,
      is_build = renderer.is_build,
      assets = {},
      staged = {},
      datasets = {},
      container_of = {},
      services = renderer.is_build and {} or nil,
    }, Inputs)
  return learnt.inputs
end

---@param kind "image"|"dataset"
---@param spec table
---@param place Place
---@return Asset
function Inputs:add_asset(kind, spec, place)
  local known, key = self.context.assets, text.canonical({ spec, place:dir() })
  known[key] = known[key] or cache.describe(kind, spec, self.context.site, place)
  if not tables.set(self.assets)[known[key]] then
    table.insert(self.assets, known[key])
  end
  return known[key]
end

---A build runs once, so it reads the original and stages nothing.
---@param asset Asset
---@param fields { stage?: string|boolean, remote?: boolean, writable?: boolean }
---@param variable string
---@param place Place
---@return string? variable  if the asset is staged
function Inputs:stage(asset, fields, variable, place)
  if fields.stage and fields.remote then
    place:fail("a copy is verified with checksums taken here, so stage cannot go with remote")
  elseif not fields.stage or self.is_build then
    return nil
  end
  if not tables.set(tables.map(self.staged, tables.field("variable")))[variable] then
    local keep = fields.stage == "keep"
    local copy = { variable = variable, asset = asset, keep = keep, writable = fields.writable }
    table.insert(self.staged, copy)
  end
  return variable
end

---@param renderer Renderer
---@param given? any  the `container` of a step or a service; nil for the recipe's, false for none
---@param place? Place  of `given`
---@return Container?
function Inputs:container(renderer, given, place)
  local variant = renderer.point.variant
  if given ~= nil then
    local own = containers.overlay({ mounts = {} }, given, place --[[@as Place]])
    return containers.describe(own, renderer, self)
  elseif self.main_container == nil then
    -- A dataset that the container's own fields name has the path outside of the container.
    local inner =
      renderer:inside("input", "container", variant.place):with({ in_container = false })
    self.main_container = containers.describe(variant, inner, self) or false
  end
  return self.main_container or nil
end

---A dataset or the services may need the container, whose fields may need them in turn. That is no
---circle, since they are then computed for the host, which needs no container.
---@param renderer Renderer
---@param title string
---@param place Place
---@return Renderer inner  for computing the input; it fails if that depends on itself
function Inputs.inside(renderer, title, place)
  local suffix = renderer.in_container == false and " (on the host)" or ""
  return renderer:inside("input", title .. suffix, place)
end

---@param path? string  with variables of the job
---@return string word
local function scratch_word(path)
  if not path then
    return '"${TMPDIR:-/tmp}"'
  end
  local word = ""
  for literal, variable in path:gsub("%${([%w_]+)}", "$%1\0"):gmatch("([^$]*)%$?([%w_]*)") do
    literal = literal:gsub("\0", "")
    word = word .. (literal ~= "" and quote(literal) or "")
    word = word .. (variable ~= "" and ('"$%s"'):format(variable) or "")
  end
  return word
end

local function artifact_words(renderer)
  local globs, words = renderer.context.recipe.artifacts or {}, {}
  for index, glob in ipairs(type(globs) == "string" and { globs } or globs) do
    words[index] = renderer:template(glob, "word", renderer.context.place:at("artifacts"):at(index))
  end
  return words
end

---@param inputs Inputs
---@param renderer Renderer  that has rendered all texts of the job
---@param artifacts string[]
---@return NodeAgent? agent  if the job needs a scratch folder, or anything else on each node
local function node_agent_of(inputs, renderer, artifacts)
  local recipe, site, needs = inputs.context.recipe, inputs.context.site, renderer.learnt.needs
  local has_services = next(services.declared(inputs, renderer)) ~= nil
  local remote_paths = tables.map(inputs.assets, function(asset)
    return asset.method == "remote" and asset.path or nil
  end)
  local is_declared = not inputs.is_build and (recipe.ports or recipe.artifacts or has_services)
  if not (needs or is_declared or inputs.staged[1] or remote_paths[1]) then
    return nil
  end
  needs = needs or {}
  return {
    scratch = scratch_word(site.scratch),
    interface = site.interface,
    needs_address = needs.address or has_services,
    needs_token = needs.token or false,
    ports = inputs.is_build and {} or services.all_ports(inputs, renderer),
    staged = inputs.staged,
    required = remote_paths,
    artifacts = artifacts,
  }
end

---Each folder that a template has named is mounted under the path that the template gave.
---@return ContainerJob
local function container_job(inputs, renderer, job, wanted)
  local words = { '"$TIDEMARK_TRIAL_DIR"' }
  words[#words + 1] = job.node_agent and '"$TIDEMARK_JOB_SCRATCH"'
  words[#words + 1] = renderer.build_dir and quote(renderer.build_dir)
  for dir in tables.sorted_pairs(renderer.learnt.dirs or {}) do
    words[#words + 1] = dir ~= "/" and quote(dir) or nil
  end
  local mounts = tables.map(words, function(word)
    return { source = word, target = word }
  end)
  return {
    root = inputs.context.root,
    scratch = scratch_word(inputs.context.site.scratch),
    mounts = tables.extend(mounts, datasets.mounts(inputs)),
    gpus = request.has_gpus(wanted),
  }
end

---@param inputs Inputs
---@param job Job
---@param around ContainerJob
local function enclose_commands(inputs, job, around)
  local run = not inputs.is_build and launch.run_step(job)
  local function enclose(command, env, is_prefix)
    local container = inputs.container_of[command]
    if container then
      local launcher = command == run and job.launcher or command.launcher or {}
      command.container_words, command.srun_flags =
        containers.enclose(container, around, env, is_prefix, launcher.args)
      job.has_srun_flags = job.has_srun_flags or not container.runtime.programs
    end
  end
  for _, step in ipairs(job.steps) do
    local is_run = step.name == "run"
    if step.script:find(render.CONTAIN, 1, true) and (step.on_host or is_run) then
      mpi.check_prefix(inputs, step)
      enclose(step, job.env, true)
    elseif is_run and inputs.container_of[step] and inputs.context.launcher.name == "none" then
      inputs.context.run_place:fail('with launcher = "none", put {{contain}} before the command')
    elseif not step.on_host then
      enclose(step, job.env)
    end
  end
  for _, service in ipairs(job.services or {}) do
    enclose(service, tables.extend(tables.extend({}, job.env), service.env))
  end
end

---Refuses a step whose ranks would be started for MPI in containers that cannot join them.
---@param inputs Inputs
---@param step Step
---@param wanted Request
local function check_mpi(inputs, step, wanted)
  local container, context = inputs.container_of[step], inputs.context
  local launcher = step.name == "run" and context.launcher or step.launcher
  if not (step.container_words and container.runtime.lacks_mpi and launcher) then
    return
  end
  -- This machine's backend starts a single task without any launcher.
  local count = step.on == "tasks" and (request.task_count(wanted) or wanted.tasks_per_node) or 1
  local is_launched = count > 1 or context.backend.can.span_nodes
  local has_mpi = is_launched and launcher.mpi and launcher.mpi ~= "none"
  local cause = ("MPI cannot join ranks in %s's containers"):format(container.runtime_name)
  local fix = 'use apptainer or pyxis, or launcher = "none" with `{{contain}} mpirun ...`'
  if launcher.name == "mpirun" or has_mpi and launcher.needs_mpi then
    container.place:fail("%s; %s", cause, fix)
  elseif has_mpi and count > 1 and launcher.name ~= "none" then
    container.place:warn("%s; if the command uses it, %s", cause, fix)
  end
end

---The recipe's own variables win over those that a service `provides`.
---@param job Job
local function add_service_variables(job)
  local is_set = tables.set(tables.map(job.env, tables.field("name")))
  for _, service in ipairs(job.services or {}) do
    for _, variable in ipairs(service.provides) do
      job.env[#job.env + 1] = not is_set[variable.name] and variable or nil
      is_set[variable.name] = true
    end
  end
end

---@param renderer Renderer
---@param job Job  with its steps, variables and files rendered
---@param wanted Request  the point's
---@return PointInputs
function M.complete(renderer, job, wanted)
  local inputs, context = inputs_of(renderer), renderer.context
  if context.recipe.profile and not inputs.is_build then
    profile.apply(renderer, job)
  end
  job.services = services.render(inputs, renderer)
  for _, step in ipairs(job.steps) do
    local place = launch.place_of(step, context.place):at("container")
    inputs.container_of[step] = inputs:container(renderer, step.container, place)
  end
  if not inputs.is_build then
    job.launcher = mpi.launcher(inputs, job.launcher, inputs.container_of[launch.run_step(job)])
  end
  local artifacts = inputs.is_build and {} or artifact_words(renderer)
  datasets.add_declared(inputs, renderer)
  local main = inputs:container(renderer) or {}
  add_service_variables(job)

  -- All texts are rendered now, so it is known what the job needs and what must be mounted.
  job.has_inputs, job.assets = true, inputs.assets
  job.node_agent = node_agent_of(inputs, renderer, artifacts)
  enclose_commands(inputs, job, container_job(inputs, renderer, job, wanted))
  for _, step in ipairs(job.steps) do
    check_mpi(inputs, step, wanted)
  end
  return {
    assets = inputs.assets,
    staged = inputs.staged,
    image = main.asset,
    runtime = main.runtime_name,
    datasets = inputs.datasets,
  }
end

---@type table<string, fun(inputs: Inputs, renderer: Renderer): any>
local NAMES = {
  datasets = datasets.view,
  ports = services.ports_view,
  services = services.view,
  mpirun = mpi.prefix,
}

function NAMES.service(inputs, renderer)
  local name = renderer.service or error("only a service's own fields know it", 0)
  return services.view(inputs, renderer)[name]
end

function NAMES.contain(inputs, renderer)
  if renderer.context.launcher.name ~= "none" then
    error('this prefix is for launcher = "none"; otherwise the command is contained already', 0)
  end
  return render.raw(inputs:container(renderer) and render.CONTAIN or "")
end

---@param renderer Renderer
---@param name "datasets"|"ports"|"services"|"service"|"contain"|"mpirun"
---@return any value  of that name in a template
function M.look_up(renderer, name)
  if renderer.is_build and (name == "ports" or name == "services") then
    error("a build has no services or ports; they belong to trials", 0)
  end
  return NAMES[name](inputs_of(renderer), renderer)
end

return M
