-- Completes a point: its request, its build and its job.
local builds = require "tidemark.plan.builds"
local launch = require "tidemark.job.launch"
local metric_settings = require "tidemark.recipe.metric_settings"
local nesting = require "tidemark.job.nesting"
local recipes = require "tidemark.recipe"
local render = require "tidemark.recipe.render"
local tables = require "tidemark.util.tables"
local work = require "tidemark.plan.work"

local M = {}

---@class JobMaker
---@field plan Plan
---@field place Place  of the recipe
---@field backend Backend
---@field builds Builds
---@field provide fun(point: Point, job: Job): PointInputs?
---@field launcher Launcher  without its arguments
---@field launcher_args? (string|number)[]
---@field settings MeasureSettings
---@field keeps_jobs boolean
---@field moulds table<Variant, Job>  jobs of which only the command depends on the point
local JobMaker = {}
JobMaker.__index = JobMaker

local PROVISIONS = { "datasets", "services", "ports", "artifacts", "profile" }
local PROVIDED_NAMES = { "datasets", "ports", "services", "service", "contain" }

---Loaded late, since most plans need none of it and all must start quickly.
local function provisions()
  return require "tidemark.plan.inputs"
end

---@param point Point
---@param job Job
---@return boolean
local function asks_for_provisions(point, job)
  for _, step in ipairs(job.steps) do
    if step.container then
      return true
    end
  end
  return (point.variant.container or point.supply or point.needs) ~= nil
end

---@param plan Plan
---@param backend Backend
---@param keeps_jobs boolean  otherwise they are made only for their mistakes to show
---@return JobMaker
function M.new(plan, backend, keeps_jobs)
  local place = recipes.place(plan.recipe)
  local launcher = plan.recipe.launcher or "srun"
  if type(launcher) == "string" then
    launcher = { launcher }
  end
  local has_provisions = tables.any(PROVISIONS, function(name)
    return plan.recipe[name]
  end)
  local function provide(point, job)
    local is_provided = has_provisions or asks_for_provisions(point, job)
    return is_provided and provisions().of(plan, point):complete(job) or nil
  end
  return setmetatable({
    plan = plan,
    place = place,
    backend = backend,
    builds = builds.new(plan.renderer, backend.on_slurm, provide),
    provide = provide,
    launcher = {
      name = launcher[1],
      mpi = launcher.mpi or plan.site.mpi,
      needs_mpi = launcher.mpi ~= nil,
    },
    launcher_args = launcher.args,
    settings = metric_settings.of(plan.recipe),
    keeps_jobs = keeps_jobs,
    moulds = {},
  }, JobMaker)
end

local function launcher_of(maker, point)
  if not maker.launcher_args then
    return maker.launcher
  end
  local args = render.words(maker.launcher_args, point, maker.place:at("launcher"):at("args"))
  return tables.merge(maker.launcher, { args = args })
end

local function add_metric_files(maker, point, planned, job)
  planned.metric_files = maker.settings:fill_in(function(_, template, place)
    return (render.template(template, "text", point, place))
  end)
  job.watched = maker.settings:files(planned.metric_files)
end

local function job_of(maker, point, wanted, command)
  local renderer, launcher = maker.plan.renderer, launcher_of(maker, point)
  return {
    request = wanted,
    launcher = launcher,
    steps = renderer:trial_steps(point, command),
    env = renderer:env(point),
    files = renderer:job_files(point),
    modules = work.modules(point),
    log_names = work.log_names(point),
    record = renderer:record(point),
    shares_allocation = maker.plan.policy.pack ~= nil and launch.can_share(wanted, launcher),
  }
end

---@param maker JobMaker
---@param point Point
---@param planned PlannedPoint
local function complete_in_full(maker, point, planned)
  local wanted = point:request()
  local host_is_out = point.pin and point.pin.skip
  planned.request = wanted
  planned.skip = host_is_out or maker.backend.obstacle(wanted)
  if host_is_out then
    -- Slurm may not know the hardware of a node that is down.
    return
  end

  if maker.plan.recipe.build and planned.skip then
    point.build_dir = maker.plan.root .. "/builds"
  elseif maker.plan.recipe.build then
    planned.build = maker.builds:assign(point)
  end
  planned.params = point:params()

  -- Also for a point that is skipped, so that its mistakes show on a laptop.
  local command = maker.plan.renderer:command(point)
  point.was_asked = false
  local job = job_of(maker, point, wanted, command)
  add_metric_files(maker, point, planned, job)
  planned.inputs = maker.provide(point, job)
  if planned.skip then
    return
  end
  launch.check(job, maker.place)
  nesting.check(command, job, maker.plan.renderer.run_place)
  planned.shares_allocation, planned.job =
    job.shares_allocation or nil, maker.keeps_jobs and job or nil
  local is_special = point.was_asked or planned.inputs or planned.build or planned.metric_files
  if not is_special and wanted == point.variant.request then
    maker.moulds[point.variant] = job
  end
end

---@param mould Job
---@param command Command
---@return Job
local function with_command(mould, command)
  local job = tables.merge(mould)
  job.steps = tables.map(mould.steps, function(step)
    if step.name ~= "run" then
      return step
    end
    return work.run_step(command, step.on, step.limit)
  end)
  return job
end

---In most sweeps only the command differs, and the rest of the job is then made once.
---@param point Point
---@param planned PlannedPoint
---@return true
function JobMaker:complete(point, planned)
  local mould = self.moulds[point.variant]
  if mould then
    planned.request, planned.params = mould.request, point:params()
    local command = self.plan.renderer:command(point)
    if not point.supply and not point.needs then
      nesting.check(command, mould, self.plan.renderer.run_place)
      planned.shares_allocation = mould.shares_allocation or nil
      planned.job = self.keeps_jobs and with_command(mould, command) or nil
      return true
    end
  end
  complete_in_full(self, point, planned)
  return true
end

---The names in templates that depend on the plan as a whole.
---@return table<string, fun(point: Point): any>
function JobMaker:builtins()
  local builtins = {}

  function builtins.recipe_dir(point)
    local asking = point.asking
    local dir = (asking and asking:shares_root(self.place) and asking or self.place):dir()
    point.named_dirs = tables.merge(point.named_dirs, { [dir] = true })
    return dir
  end

  for _, name in ipairs(PROVIDED_NAMES) do
    builtins[name] = function(point)
      return provisions().names[name](provisions().of(self.plan, point))
    end
  end

  function builtins.backend()
    return self.plan.backend
  end

  function builtins.build_dir(point)
    if not self.plan.recipe.build then
      error("the recipe has no build", 0)
    end
    return point.build_dir or error("build_dir is not known this early", 0)
  end

  function builtins.launch(point)
    if self.launcher.name ~= "none" then
      error('this prefix is for launcher = "none"; otherwise the command is launched already', 0)
    end
    local launcher = tables.merge(launcher_of(self, point), { name = "srun" })
    local job = { request = point:request(), launcher = launcher }
    local prefix = launch.prefix(job, { name = "run", on = "tasks" }, self.plan.setting)
    return render.raw(prefix or "")
  end

  return builtins
end

return M
