-- What one job is supplied with. Templates ask for things as they are rendered, so commands are put
-- into their containers last, when all that must be mounted is known.
local cache = require "tidemark.job.cache"
local containers = require "tidemark.job.containers"
local core = require "tidemark.core"
local datasets = require "tidemark.plan.inputs.datasets"
local environment = require "tidemark.job.environment"
local profile = require "tidemark.plan.inputs.profile"
local recipes = require "tidemark.recipe"
local render = require "tidemark.recipe.render"
local services = require "tidemark.plan.inputs.services"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local quote = core.template.quote

---@class PointInputs  what results say about a point
---@field assets Asset[]
---@field image? Asset
---@field runtime? string
---@field datasets table<string, Asset>

---@class Supply
---@field plan Plan
---@field place Place  of the recipe
---@field point Point
---@field launcher string
---@field assets Asset[]
---@field staged StagedCopy[]
---@field datasets table<string, Dataset>
---@field services? table<string, table>
---@field main? Container|false
local Supply = {}
Supply.__index = Supply

---@param plan Plan
---@param point Point
---@return Supply
function M.of(plan, point)
  local launcher = plan.recipe.launcher or "srun"
  point.supply = point.supply
    or setmetatable({
      plan = plan,
      place = recipes.place(plan.recipe),
      point = point,
      launcher = type(launcher) == "table" and launcher[1] or launcher,
      assets = {},
      staged = {},
      datasets = {},
      services = point.is_build and {} or nil,
    }, Supply)
  return point.supply
end

---Describing an asset looks at files, so a plan does it once for each.
---@type table<Plan, table<string, Asset>>
local described = setmetatable({}, { __mode = "k" })

---@param describe fun(spec: table, cache_dir: string, place: Place): Asset
---@param spec table
---@param place Place
---@return Asset
function Supply:asset(describe, spec, place)
  described[self.plan] = described[self.plan] or {}
  local known, key = described[self.plan], text.canonical({ spec, place:dir() })
  known[key] = known[key] or describe(spec, cache.cache_dir(self.plan.site), place)
  if not tables.set(self.assets)[known[key]] then
    table.insert(self.assets, known[key])
  end
  return known[key]
end

---A build runs once, so it reads the original.
---@param asset Asset
---@param fields { stage?: string|boolean, remote?: boolean, writable?: boolean }
---@param variable string
---@param place Place
---@return string? variable  if the asset is staged
function Supply:stage(asset, fields, variable, place)
  if fields.stage and fields.remote then
    place:fail("a copy is verified with checksums taken here, so stage cannot go with remote")
  elseif not fields.stage or self.point.is_build then
    return nil
  end
  asset.is_staged = true
  if not tables.set(tables.map(self.staged, tables.field("variable")))[variable] then
    local keep = fields.stage == "keep"
    local copy = { variable = variable, asset = asset, keep = keep, writable = fields.writable }
    table.insert(self.staged, copy)
  end
  return variable
end

---@return Container? container  the recipe's
function Supply:container()
  if self.main == nil then
    local variant = self.point.variant
    -- Its own fields may name a dataset, and get the path outside.
    self.main = false
    self.main = variant.container and containers.describe(self, variant.container, variant.mounts)
      or false
  end
  return self.main or nil
end

---Whether the text that is being rendered is for a command in a container.
---@return boolean
function Supply:is_contained()
  local viewer = self.point.viewer or {}
  return viewer.in_container or not viewer.on_host and self:container() ~= nil
end

local function remote_paths(supply)
  return tables.map(supply.assets, function(asset)
    return asset.method == "remote" and asset.path or nil
  end)
end

---@return boolean
function Supply:has_scratch()
  local recipe = self.plan.recipe
  local is_declared = recipe.ports or recipe.artifacts or next(services.declared(self))
  return self.point.needs ~= nil
    or #self.staged + #remote_paths(self) > 0
    or not self.point.is_build and is_declared ~= nil
end

---@param path? string  with variables of the job
---@return string word
local function scratch_word(path)
  if not path then
    return "${TMPDIR:-/tmp}"
  end
  local word = ""
  for literal, variable in path:gsub("%${([%w_]+)}", "$%1\0"):gmatch("([^$]*)%$?([%w_]*)") do
    literal = literal:gsub("\0", "")
    word = word .. (literal ~= "" and quote(literal) or "")
    word = word .. (variable ~= "" and ('"$%s"'):format(variable) or "")
  end
  return word
end

---@param supply Supply
---@param artifacts string[]
---@return NodeAgent
local function keeper_of(supply, artifacts)
  local needs, site = supply.point.needs or {}, supply.plan.site
  return {
    scratch = scratch_word(site.scratch),
    interface = site.interface,
    needs_address = needs.address or next(services.declared(supply)) ~= nil,
    needs_token = needs.token or false,
    ports = supply.point.is_build and {} or services.all_ports(supply),
    staged = supply.staged,
    required = remote_paths(supply),
    artifacts = artifacts,
  }
end

local function artifact_words(supply)
  local globs, words = supply.plan.recipe.artifacts or {}, {}
  for index, glob in ipairs(type(globs) == "string" and { globs } or globs) do
    local place = supply.place:at("artifacts"):at(index)
    words[index] = render.template(glob, "word", supply.point, place)
  end
  return words
end

---@param job Job
---@param container Container
local function add_runtime(job, container)
  job.has_srun_flags = job.has_srun_flags or container.runtime.is_part_of_srun
  if container.runtime.variable and not tables.set(job.runtimes)[container.runtime] then
    table.insert(job.runtimes, container.runtime)
  end
end

local function enclose_step(supply, job, step, container)
  if step.script:find(render.CONTAIN, 1, true) and (step.on_host or step.name == "run") then
    step.script = containers.define_prefix(supply, container, job.env) .. step.script
    add_runtime(job, container)
  elseif step.name == "run" and supply.launcher == "none" then
    supply.place:at("run"):fail('with launcher = "none", put {{contain}} before the command')
  elseif not step.on_host then
    step.script, step.srun_flags = containers.enclose(supply, container, step, job.env)
    add_runtime(job, container)
  end
end

---@return table<Step, Container>
local function containers_of_steps(supply, steps)
  local by_step = {}
  for _, step in ipairs(steps) do
    local place = supply.place:at(step.name)
    place = (step.number and place:at(step.number) or place):at("container")
    by_step[step] = containers.of_part(supply, step.container, place)
  end
  return by_step
end

---@param supply Supply
---@param job Job
---@param draft ServiceDraft
---@return Service
local function enclose_service(supply, job, draft)
  local service, container = draft.service, draft.container
  local env = tables.extend(tables.extend({}, job.env), draft.env)
  local function enclose(command)
    local script = command.script
    if container then
      script, service.srun_flags = containers.enclose(supply, container, command, env)
      add_runtime(job, container)
    end
    return environment.inline(draft.env) .. script
  end
  service.script = enclose(draft.command)
  if draft.probe then
    service.ready.word = quote(enclose(draft.probe))
  end
  return service
end

---@param job Job
---@param drafts ServiceDraft[]
local function add_provided_variables(job, drafts)
  local taken = tables.set(tables.map(job.env, tables.field("name")))
  for _, draft in ipairs(drafts) do
    for _, variable in ipairs(draft.provides) do
      job.env[#job.env + 1] = not taken[variable.name] and variable or nil
      taken[variable.name] = true
    end
  end
end

---@param supply Supply
---@return PointInputs
local function provided(supply)
  local container, by_name = supply:container() or {}, {}
  for name, dataset in pairs(supply.datasets) do
    by_name[name] = dataset.asset
  end
  return {
    assets = supply.assets,
    image = container.asset,
    runtime = container.runtime_name,
    datasets = by_name,
  }
end

---@param job Job  with its steps, variables and files rendered
---@return PointInputs
function Supply:complete(job)
  local point, recipe = self.point, self.plan.recipe
  for _, step in ipairs(job.steps) do
    if step.name == "run" and recipe.profile then
      profile.apply(step, recipe.profile, point, self.place:at("profile"))
    end
  end
  local drafts, container_of = services.drafts(self), containers_of_steps(self, job.steps)
  local artifacts = point.is_build and {} or artifact_words(self)
  -- Any of these may be staged, which decides whether the job has a scratch folder.
  datasets.get_declared(self)
  self:container()
  add_provided_variables(job, drafts)

  job.has_inputs, job.runtimes, job.assets = true, {}, self.assets
  for _, step in ipairs(job.steps) do
    if container_of[step] then
      enclose_step(self, job, step, container_of[step])
    end
  end
  if #drafts > 0 then
    job.services = tables.map(drafts, function(draft)
      return enclose_service(self, job, draft)
    end)
  end
  job.node_agent = self:has_scratch() and keeper_of(self, artifacts) or nil
  return provided(self)
end

local function refuse_in_build(supply)
  if supply.point.is_build then
    error("a build has no services or ports; they belong to trials", 0)
  end
end

---The names in templates that come from here.
---@type table<string, fun(supply: Supply): any>
M.names = { datasets = datasets.view }

function M.names.ports(supply)
  refuse_in_build(supply)
  return services.ports_view(supply)
end

function M.names.services(supply)
  refuse_in_build(supply)
  return render.view("services", services.declared(supply), function(name)
    return services.view(supply, name)
  end)
end

function M.names.service(supply)
  local name = supply.point.viewer and supply.point.viewer.service
  return services.view(supply, name or error("only a service's own fields know it", 0))
end

function M.names.contain(supply)
  if supply.launcher ~= "none" then
    error('this prefix is for launcher = "none"; otherwise the command is contained already', 0)
  end
  return render.raw(supply:container() and render.CONTAIN or "")
end

return M
