-- Points share a build when its command, its environment and their hardware are the same.
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local problem = require "tidemark.util.problem"
local render = require "tidemark.recipe.render"
local renderers = require "tidemark.plan.renderer"
local request = require "tidemark.recipe.request"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local work = require "tidemark.plan.work"

local M = {}

---Make and compilers read these variables, even if the build's command does not name them.
local TOOL_VARIABLES = tables.set(
  text.split(
    "PATH CC CXX FC CFLAGS CXXFLAGS FFLAGS FCFLAGS CPPFLAGS LDFLAGS LDLIBS CPATH LIBRARY_PATH "
      .. "MAKEFLAGS NVCCFLAGS PKG_CONFIG_PATH",
    " "
  )
)

local function is_named_in(texts, name)
  local word = "%f[%w_]" .. name:gsub("%p", "%%%0") .. "%f[^%w_]"
  return tables.any(texts, function(content)
    -- A copied file can be large, and the plain search is the quick one.
    return content:find(name, 1, true) and (name:find("^%p") or content:find(word))
  end)
end

---A toolchain reaches a build through variables such as OMPI_CC, and through a Makefile, neither
---of which its command names.
---@param renderer Renderer  of the build
---@param value any  a template or a function
---@param place Place
---@return boolean
local function reads_environment(renderer, value, place)
  if not renderer.point.variant.environment then
    return false
  end
  local probe = renderer:with({ learnt = renderers.new(renderer.context, renderer.point).learnt })
  return problem.attempt(probe.evaluate, probe, value, place) ~= nil
    and probe.learnt.has_environment == true
end

---@param renderer Renderer
---@param texts string[]  the build's script; the files that it sees are added
---@return table<string, true> names
local function files_seen(renderer, texts)
  local seen = {}
  repeat
    local known = #texts
    for _, file in ipairs(renderer.context.files) do
      local is_constant = file.stored
        or not render.varies(file.content)
        or reads_environment(renderer, file.content, file.place)
      if not seen[file.name] and (is_constant or is_named_in(texts, fs.basename(file.name))) then
        seen[file.name] = true
        texts[#texts + 1] = file.content
      end
    end
  until #texts == known
  return seen
end

local function variables_seen(renderer, texts)
  local seen = {}
  for name, setting in pairs(renderer.point.variant.env) do
    seen[name] = not render.varies(setting.value)
      or TOOL_VARIABLES[name]
      or is_named_in(texts, name)
      or reads_environment(renderer, setting.value, setting.place)
  end
  return seen
end

---A variable or file that differs from point to point is hidden from the build, unless the build
---names it. So a thread count in `env` does not multiply the builds, and a compiler in `env` does.
---@param trial Renderer  of the point's own job
---@param wanted Request  the point's
---@param dir string
---@return Job
local function render_job(trial, wanted, dir)
  local context, point = trial.context, trial.point
  local renderer = renderers.new(context, point):with({ is_build = true, build_dir = dir })
  local step = work.steps(renderer, "build")[1]
  local texts = { step.script }
  local files = files_seen(renderer, texts)
  local job = {
    steps = { step },
    env = work.env(renderer, variables_seen(renderer, texts)),
    files = work.files(renderer, files),
    modules = work.modules(renderer),
    module_path = work.module_path(renderer),
  }
  work.add_inputs(renderer, job, wanted)
  return job
end

---A build asks for one node of the kind that the point runs on.
---@param wanted Request
---@return Request
local function build_request(wanted)
  local single = tables.merge(wanted, { count = 1 })
  if wanted.nodelist then
    single.nodelist = { wanted.nodelist[1] }
  end
  single.max_count, single.tasks, single.tasks_per_node = nil, nil, nil
  single.gpus, single.gpus_per_task = nil, nil
  local spread = wanted.gpus or wanted.gpus_per_task
  if spread and not request.gpus_per_node(wanted) then
    local _, kind = request.split_gpus(spread)
    single.gpus_per_node = kind and kind .. ":1" or 1
  end
  return single
end

local function hardware_of(renderer, wanted)
  local gpus, gpu_type = request.gpus_per_node(wanted)
  local traits = { partition = wanted.partition, gpus = gpus and (gpu_type or "any") }
  local pin = renderer.point.pin
  local node = pin and pin.hosts and renderer:candidates()[1]
  if node and not node.is_hidden then
    traits.node = { node.arch or "", node.cpus, node.features, node.gpu_types }
  else
    traits.placement = { wanted.constraint or "", wanted.nodelist or "", wanted.exclude or "" }
  end
  return traits
end

---@class Build
---@field id string
---@field key string  equal for the points of a recipe that share it
---@field request Request
---@field job Job
---@field is_duplicate? boolean  the suite has the same build from another member
---@field skip? string  why its node cannot run it; only skipped points need it then
---@field is_outage? boolean  as for those points

---@param value any
---@return string
local function id_of(value)
  return "build-" .. core.system.sha256(text.canonical(value)):sub(1, 12)
end

---Slurm may refuse any of these, and a flag can change what a job sees. One member's choice must
---therefore not be forced on another.
local OWN_TO_A_MEMBER = { "account", "qos", "reservation", "gres", "sbatch" }

---@param identity table  changed in place
---@param single Request
---@param sharing BuildSharing
---@return string id  the same in each member of a suite that can share the build
local function shared_id(identity, single, sharing)
  for _, file in ipairs(identity.files) do
    -- Each member has its own copy, whose name is the hash of its content.
    file.stored = file.stored and fs.basename(file.stored)
  end
  for _, name in ipairs(OWN_TO_A_MEMBER) do
    identity[name] = single[name]
  end
  identity.order = sharing.order
  return id_of(identity)
end

---Finds the point's build among those of the plan, or adds it.
---@param renderer Renderer
---@param wanted Request  the point's
---@param outage? string  why the point cannot run now
---@return integer number  of the build
function M.assign(renderer, wanted, outage)
  local context, single = renderer.context, build_request(wanted)
  local identity = render_job(renderer, wanted, "/build_dir") --[[@as table]]
  identity.hardware = context.backend.can.choose_nodes and hardware_of(renderer, single) or nil
  identity.environment = renderer.point.variant.environment
  local key = id_of(identity)
  local number = context.build_numbers[key]
  -- A build must not keep the request of a point whose nodes are out of service.
  if not number or context.builds[number].is_outage and not outage then
    local id = context.sharing and shared_id(identity, single, context.sharing) or key
    local dir = (context.sharing or context).root .. "/builds/" .. id
    local job = render_job(renderer, wanted, dir)
    single.time = job.steps[1].limit or single.time
    job.request, job.work_dir = single, dir
    number = number or #context.builds + 1
    local build = { id = id, key = key, request = single, job = job }
    build.skip, build.is_outage = outage, outage and true
    context.builds[number], context.build_numbers[key] = build, number
  end
  return number
end

---@param context PlanContext
---@param count integer  of the builds that stay
function M.drop_after(context, count)
  while #context.builds > count do
    context.build_numbers[table.remove(context.builds).key] = nil
  end
end

---@param renderer Renderer
---@param number? integer  of the point's build; a skipped point has none
---@return Renderer renderer  that knows `build_dir`
function M.with_dir(renderer, number)
  local build = renderer.context.builds[number]
  local dir = build and build.job.work_dir or renderer.context.root .. "/builds"
  return renderer:with({ build_dir = dir })
end

return M
