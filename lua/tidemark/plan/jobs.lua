-- Completes a point with its request, its build and its job.
local batch_scripts = require "tidemark.plan.batch_script"
local builds = require "tidemark.plan.builds"
local cluster = require "tidemark.plan.cluster"
local launch = require "tidemark.job.launch"
local nesting = require "tidemark.job.nesting"
local problem = require "tidemark.util.problem"
local renderers = require "tidemark.plan.renderer"
local request = require "tidemark.recipe.request"
local tables = require "tidemark.util.tables"
local telemetry = require "tidemark.recipe.telemetry"
local work = require "tidemark.plan.work"

local M = {}

local UNEVEN_CPUS = "%s: cpus_per_node cannot be shared equally among a node's tasks, and newer "
  .. "releases of Slurm give a job only the CPUs of its tasks; set cpus_per_task"

---@param renderer Renderer
---@param wanted Request
---@param command Command
---@return Job job  without its inputs
---@return table<string, string>? metric_files
local function render_job(renderer, wanted, command)
  local context, launcher = renderer.context, work.launcher(renderer)
  local job = {
    request = wanted,
    launcher = launcher,
    steps = work.trial_steps(renderer, command),
    silence = work.silence(renderer),
    telemetry = telemetry.settings(context.recipe.telemetry),
    env = work.env(renderer),
    files = work.files(renderer),
    modules = work.modules(renderer),
    module_path = work.module_path(renderer),
    log_names = work.log_names(renderer),
    record = work.record(renderer),
    checks_launchers = (context.batch_script or {}).checks_launchers,
    shares_allocation = launch.can_share(wanted, context.policy),
  }
  local metric_files = context.metric_settings:fill_in(function(_, template, place)
    return (renderer:template(template, "text", place))
  end)
  job.watched = context.metric_settings:files(metric_files)
  return job, metric_files
end

---@param renderer Renderer
---@param planned PlannedPoint
---@param outage? string
---@return Job? job  unless the point is skipped
local function complete_in_full(renderer, planned, outage)
  local context, pin = renderer.context, renderer.point.pin
  local wanted = planned.request --[[@as Request]]
  if pin and pin.skip then
    -- Nothing more is rendered, since Slurm may not know the hardware of a node that is down.
    planned.skip = pin.skip
    return nil
  end
  if context.backend.can.choose_nodes and request.may_lack_cpus(wanted) then
    local position = renderer.point.variant.resources.cpus_per_node.place:position()
    context.notes[UNEVEN_CPUS:format(position or "resources")] = true
  end
  planned.skip = context.backend.obstacle(wanted)
  if context.recipe.build then
    planned.build = not planned.skip and builds.assign(renderer, wanted, outage) or nil
    renderer = builds.with_dir(renderer, planned.build)
  end
  planned.params = renderer:params()

  -- A skipped point is rendered too, so that its mistakes show on a laptop.
  local command = work.command(renderer)
  local job, metric_files = render_job(renderer, wanted, command)
  planned.metric_files = metric_files
  planned.inputs = work.add_inputs(renderer, job, wanted)
  if planned.skip then
    return nil
  end
  launch.check(job, context.place)
  nesting.check(command, job, context.run_place)
  if context.examined_variant ~= renderer.point.variant then
    -- This reads files, so it is done for only one point of a variant.
    batch_scripts.check(context, command)
    context.examined_variant = renderer.point.variant
  end
  planned.shares_allocation = job.shares_allocation or nil
  return job
end

---That the site lacks a container runtime shows only while the job is rendered, so the build and
---the secrets that the point has asked for until then are taken back.
---@param renderer Renderer
---@param planned PlannedPoint
---@param outage? string
---@return Job? job
local function complete_if_fit(renderer, planned, outage)
  local context = renderer.context
  local builds_before, secrets_before = #context.builds, tables.merge(context.secrets)
  local job, failure = problem.attempt(complete_in_full, renderer, planned, outage)
  if failure and failure.code ~= "EUNFIT" then
    error(failure, 0)
  elseif failure then
    planned.skip, planned.build = planned.skip or failure.message, nil
    builds.drop_after(context, builds_before)
    for name in pairs(context.secrets) do
      context.secrets[name] = secrets_before[name]
    end
  end
  return job
end

---A job template is all of a job but its command. It is rendered without a point, so it can hold
---nothing of one: a recipe in which any other text reads the point gets no template.
---@param renderer Renderer  of any point of the variant
---@param wanted Request  its request
---@return Job|false
local function job_template(renderer, wanted)
  local context = renderer.context
  if context.templates[wanted] == nil then
    local general = renderers.without_point(context, renderer.point.variant)
    context.templates[wanted] = cluster.if_known(render_job, general, wanted, { script = "" })
      or false
  end
  return context.templates[wanted]
end

---In most sweeps only the command differs, and the rest of the job is then rendered once.
---@param renderer Renderer
---@param planned PlannedPoint
---@return boolean is_complete  false if the point's job needs more than the template has
local function complete_from_template(renderer, planned)
  local context, wanted = renderer.context, planned.request --[[@as Request]]
  local template = context.templates[wanted] or job_template(renderer, wanted)
  if not template then
    return false
  end
  planned.params = renderer:params()
  local command = work.command(renderer)
  if work.names_inputs(renderer) then
    return false
  end
  nesting.check(command, template, context.run_place)
  planned.shares_allocation = template.shares_allocation or nil
  if context.keeps_jobs then
    local steps = tables.map(template.steps, function(step)
      return step.name == "run" and work.run_step(command, step.on, step.limit) or step
    end)
    planned.job = tables.merge(template)
    planned.job.steps = steps
  end
  return true
end

---@param renderer Renderer
---@return string? reason
local function expected_failure(renderer)
  local place = renderer.context.place:at("expected_failure")
  local reason = renderer:evaluate(renderer.context.recipe.expected_failure, place) or nil
  if reason and (type(reason) ~= "string" or not reason:find("%S")) then
    place:fail("must give the reason as text, or nothing for a point that should pass")
  end
  return reason
end

---A request's template is tried only after one of its points has got a job with no pin, build or
---inputs. That point has passed the checks which the template then needs no more.
---@param renderer Renderer
---@param planned PlannedPoint
---@param outage? string  why the point cannot run now
---@return true
function M.complete(renderer, planned, outage)
  local context, point = renderer.context, renderer.point
  if context.recipe.expected_failure and not (point.pin and point.pin.skip) then
    planned.expected_failure = expected_failure(renderer)
  end
  planned.request = renderer:request()
  if context.is_plain[planned.request] and complete_from_template(renderer, planned) then
    return true
  end
  local complete = point.variant.in_library and complete_if_fit or complete_in_full
  local job = complete(renderer, planned, outage)
  planned.job = context.keeps_jobs and job or nil
  if job and not (point.pin or planned.build or planned.inputs) then
    context.is_plain[planned.request] = true
  end
  return true
end

return M
