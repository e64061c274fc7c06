-- One build for each distinct text, environment and hardware.
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local render = require "tidemark.recipe.render"
local request = require "tidemark.recipe.request"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local work = require "tidemark.plan.work"

local M = {}

---Variables that make and compilers read without the build's text naming them.
local TOOL_VARIABLES = tables.set(
  text.split(
    "PATH CC CXX FC CFLAGS CXXFLAGS FFLAGS FCFLAGS CPPFLAGS LDFLAGS LDLIBS CPATH LIBRARY_PATH "
      .. "MAKEFLAGS NVCCFLAGS PKG_CONFIG_PATH",
    " "
  )
)

local function is_named_in(texts, name)
  local word = "%f[%w_]" .. name:gsub("%p", "%%%0") .. "%f[^%w_]"
  for _, content in ipairs(texts) do
    -- A copied file can be large, and the plain search is the quick one.
    if content:find(name, 1, true) and (name:find("^%p") or content:find(word)) then
      return true
    end
  end
  return false
end

---@param files SourceFile[]
---@param texts string[]  the build's script; the files that it sees are added
---@return table<string, true> names
local function files_seen(files, texts)
  local seen = {}
  repeat
    local known = #texts
    for _, file in ipairs(files) do
      local is_constant = not render.varies(file.source)
      if not seen[file.name] and (is_constant or is_named_in(texts, fs.basename(file.name))) then
        seen[file.name] = true
        texts[#texts + 1] = file.content
      end
    end
  until #texts == known
  return seen
end

local function variables_seen(env, texts)
  local seen = {}
  for name, setting in pairs(env) do
    if not render.varies(setting.value) or TOOL_VARIABLES[name] or is_named_in(texts, name) then
      seen[name] = true
    end
  end
  return seen
end

---A build sees what is the same for every point, and of the rest what it or one of its files names.
---So a thread count in `env` does not multiply the builds, and a compiler in `env` does.
local function content(builds, point, dir)
  local builder, renderer = point:fresh(point.pin), builds.renderer
  builder.build_dir, builder.is_build = dir, true
  local step = renderer:steps("build", builder)[1]
  local texts = { step.script }
  local files = files_seen(renderer.files, texts)
  local job = {
    steps = { step },
    env = renderer:env(builder, variables_seen(point.variant.env, texts)),
    files = renderer:job_files(builder, files),
    modules = work.modules(builder),
  }
  builds.provide(builder, job)
  return job
end

---One node of the kind that the point runs on.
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

local function hardware_of(point, wanted)
  local gpus, gpu_type = request.gpus_per_node(wanted)
  local traits = { partition = wanted.partition, gpus = gpus and (gpu_type or "any") }
  local node = point.pin and point.pin.hosts and point:candidates()[1]
  if node then
    traits.node = { node.arch or "", node.cpus, node.features, node.gpu_types }
  else
    traits.placement = { wanted.constraint or "", wanted.nodelist or "", wanted.exclude or "" }
  end
  return traits
end

---@class Build
---@field id string
---@field request Request
---@field job Job

---@class Builds
---@field list Build[]
---@field index table<string, integer>
---@field renderer Renderer
---@field on_slurm boolean
---@field provide fun(point: Point, job: Job)
local Builds = {}
Builds.__index = Builds

---@param renderer Renderer
---@param on_slurm boolean
---@param provide fun(point: Point, job: Job)  gives a job its container and datasets
---@return Builds
function M.new(renderer, on_slurm, provide)
  local builds = { renderer = renderer, on_slurm = on_slurm, provide = provide }
  builds.list, builds.index = {}, {}
  return setmetatable(builds, Builds)
end

---Finds or adds the point's build, and gives the point its `build_dir`.
---@param point Point
---@return integer index
function Builds:assign(point)
  local wanted = build_request(point:request())
  local identity = content(self, point, "/build_dir")
  if self.on_slurm then
    identity.hardware = hardware_of(point, wanted)
  end
  local id = "build-" .. core.system.sha256(text.canonical(identity)):sub(1, 12)
  point.build_dir = self.renderer.root .. "/builds/" .. id
  if not self.index[id] then
    local job = content(self, point, point.build_dir)
    wanted.time = job.steps[1].limit or wanted.time
    job.request, job.work_dir = wanted, point.build_dir
    table.insert(self.list, { id = id, request = wanted, job = job })
    self.index[id] = #self.list
  end
  return self.index[id]
end

return M
