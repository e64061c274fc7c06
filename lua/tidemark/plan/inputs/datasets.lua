-- The datasets of one job: where each comes from, and where commands find it.
local cache = require "tidemark.job.cache"
local core = require "tidemark.core"
local render = require "tidemark.recipe.render"
local sites = require "tidemark.recipe.site"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local quote = core.template.quote

local SOURCE_FIELDS = text.split("path url sha256 unpack git commit ref submodules remote", " ")

---@class Dataset
---@field asset Asset
---@field mount string  its path in a container
---@field writable? boolean
---@field variable? string  that holds the path of its copy, if it is staged

local function site_dataset(site, name, place)
  local known = site.datasets or {}
  if not known[name] then
    local advice = next(known) and text.suggest(name, tables.keys(known))
      or "give a path, url or git"
    place:fail("the site has no dataset '%s'; %s", name, advice)
  end
  local given = known[name]
  return type(given) == "string" and { path = given } or given,
    sites.place(site):at("datasets"):at(name)
end

---@return table fields, Place place  of the source
local function fields_of(supply, name, place)
  local site = supply.plan.site
  local given = (supply.plan.recipe.datasets or {})[name] or {}
  local fields = supply.point:evaluate({ value = given, place = place })
  if type(fields) == "string" then
    fields = (site.datasets or {})[fields] and { name = fields } or { path = fields }
  end
  if not (fields.path or fields.url or fields.git) then
    local beneath, source_place = site_dataset(site, fields.name or name, place)
    beneath = supply.point:evaluate({ value = beneath, place = source_place })
    return tables.merge(beneath, fields), source_place
  elseif fields.name then
    place:fail("give either the name of a site's dataset, or a path, url or git")
  end
  return fields, place
end

---@param supply Supply
---@param name string
---@return Dataset
local function describe(supply, name)
  local place = supply.place:at("datasets"):at(name)
  local fields, source_place = fields_of(supply, name, place)
  local spec = {}
  for _, field in ipairs(SOURCE_FIELDS) do
    spec[field] = fields[field]
  end
  local asset = supply:asset(cache.dataset, spec, source_place)
  if fields.writable and (fields.stage == "keep" or not fields.path and not fields.stage) then
    place:at("writable"):fail('other runs would read the changes; add stage = "job"')
  elseif fields.mount and not fields.mount:find("^/") then
    place:at("mount"):fail("this is a path in the container, so it must start with /")
  end
  return {
    asset = asset,
    mount = fields.mount or asset.path,
    writable = fields.writable,
    variable = supply:stage(asset, fields, "TIDEMARK_DATASET_" .. name, place),
  }
end

---@param supply Supply
---@param name string
---@return Dataset
function M.get(supply, name)
  supply.datasets[name] = supply.datasets[name] or describe(supply, name)
  return supply.datasets[name]
end

---Gets the recipe's datasets, but none whose function says that this point does without.
---@param supply Supply
function M.get_declared(supply)
  for name, given in tables.sorted_pairs(supply.plan.recipe.datasets or {}) do
    local path = type(given) == "table" and given.path or nil
    local place = supply.place:at("datasets"):at(name):at("path")
    if type(path) == "function" then
      path = supply.point:evaluate({ value = path, place = place })
    end
    if path ~= false then
      M.get(supply, name)
    end
  end
end

---`datasets` in templates. Naming one of the site's is enough to get it.
---@param supply Supply
---@return table
function M.view(supply)
  local known = tables.merge(supply.plan.site.datasets, supply.plan.recipe.datasets)
  return render.view("datasets", known, function(name)
    local dataset = M.get(supply, name)
    if supply:is_contained() then
      return dataset.mount
    end
    return dataset.variable and render.later(dataset.variable) or dataset.asset.path
  end)
end

---@param supply Supply
---@return Mount[]
function M.mounts(supply)
  local mounts = {}
  for _, dataset in tables.sorted_pairs(supply.datasets) do
    mounts[#mounts + 1] = {
      source = dataset.variable and ('"$%s"'):format(dataset.variable) or quote(dataset.asset.path),
      target = quote(dataset.mount),
      read_only = not dataset.writable,
    }
  end
  return mounts
end

return M
