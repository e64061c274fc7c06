-- Which image a container has on a point's nodes, and which runtime starts it.
local cache = require "tidemark.job.cache"
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local render = require "tidemark.recipe.render"
local runtimes = require "tidemark.job.containers.runtimes"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@param point Point
---@param settings table<string, Setting>
---@return string? arch  nil where no cluster is in reach
local function arch_of(point, settings)
  if settings.arch then
    return point:evaluate(settings.arch)
  end
  local nodes = point:as_far_as_known(point.candidates, point)
  local archs = tables.keys(tables.set(tables.map(nodes or {}, tables.field("arch"))))
  if #archs > 1 then
    local fix = "narrow them with a partition or a constraint, or set the container's arch"
    settings.image.place:fail("the nodes are %s; %s", table.concat(archs, " and "), fix)
  end
  return archs[1]
end

---@param point Point
---@param settings table<string, Setting>
---@return Setting
local function for_architecture(point, settings)
  local image = settings.image
  if type(image.value) ~= "table" then
    return image
  end
  local arch = arch_of(point, settings) or core.system.identity().arch
  if not image.value[arch] then
    local advice = text.suggest(arch, tables.keys(image.value))
    image.place:fail("there is no image for the architecture '%s'; %s", arch, advice)
  end
  return { value = image.value[arch], place = image.place:at(arch) }
end

---A path that came in through a parameter may have been typed in the current folder.
local function located(image, setting)
  local is_here_only = render.varies(setting.value)
    and fs.kind(image)
    and not fs.kind(fs.user_path(image, setting.place:dir()))
  return is_here_only and fs.absolute(image) or image
end

---@param supply Supply
---@param settings table<string, Setting>  the container's fields
---@return Asset? image, string? runtime  nil if a function says that the point needs none
function M.choose(supply, settings)
  local point, plan = supply.point, supply.plan
  local setting = for_architecture(point, settings)
  local image, place = point:evaluate(setting), setting.place
  if not image then
    return nil
  elseif type(image) ~= "string" then
    place:fail("the function must give an image, or false for none")
  end
  image = located(image, setting)
  local runtime = settings.runtime and settings.runtime.value or plan.site.runtime
  local spec = {
    image = image,
    runtime = runtime or runtimes.detect(cache.image_form(image, place), plan.setting.on_slurm),
    arch = (settings.arch or image:find("://")) and arch_of(point, settings) or nil,
    remote = settings.remote and settings.remote.value,
  }
  return supply:asset(cache.image, spec, place), spec.runtime
end

return M
