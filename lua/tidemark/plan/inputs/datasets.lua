-- The datasets of one job: where each comes from, and where commands find it.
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
local function fields_of(renderer, name, place)
  local site, recipe = renderer.context.site, renderer.context.recipe
  local fields = renderer:evaluate((recipe.datasets or {})[name] or {}, place)
  if type(fields) == "string" then
    fields = (site.datasets or {})[fields] and { name = fields } or { path = fields }
  end
  if not (fields.path or fields.url or fields.git) then
    local beneath, source_place = site_dataset(site, fields.name or name, place)
    beneath = renderer:evaluate(beneath, source_place)
    return tables.merge(beneath, fields), source_place
  elseif fields.name then
    place:fail("give either the name of a site's dataset, or a path, url or git")
  end
  return fields, place
end

---@param inputs Inputs
---@param renderer Renderer
---@param name string
---@return Dataset
local function add(inputs, renderer, name)
  if inputs.datasets[name] then
    return inputs.datasets[name]
  end
  local place = inputs.context.place:at("datasets"):at(name)
  local inner = inputs.inside(renderer, "datasets." .. name, place)
  local fields, source_place = fields_of(inner, name, place)
  if type(fields.path) == "table" then
    source_place:fail("path must be a string that is not empty")
  end
  local spec = {}
  for _, field in ipairs(SOURCE_FIELDS) do
    spec[field] = fields[field]
  end
  local asset = inputs:add_asset("dataset", spec, source_place)
  if fields.writable and (fields.stage == "keep" or not fields.path and not fields.stage) then
    place:at("writable"):fail('other runs would read the changes; add stage = "job"')
  elseif fields.mount and not fields.mount:find("^/") then
    place:at("mount"):fail("this is a path in the container, so it must start with /")
  end
  inputs.datasets[name] = {
    asset = asset,
    mount = fields.mount or asset.path,
    writable = fields.writable,
    variable = inputs:stage(asset, fields, "TIDEMARK_DATASET_" .. name, place),
  }
  return inputs.datasets[name]
end

---Adds the recipe's datasets to the job, but none whose `path` is a function that returns false.
---@param inputs Inputs
---@param renderer Renderer
function M.add_declared(inputs, renderer)
  for name, given in tables.sorted_pairs(inputs.context.recipe.datasets or {}) do
    local path = type(given) == "table" and given.path or nil
    local place = inputs.context.place:at("datasets"):at(name):at("path")
    if type(path) == "function" then
      path = renderer:evaluate(path, place)
    end
    if path ~= false then
      add(inputs, renderer, name)
    end
  end
end

---The view is `datasets` in templates. Naming one of the site's datasets adds it to the job.
---@param inputs Inputs
---@param renderer Renderer
---@return table
function M.view(inputs, renderer)
  local known = tables.merge(inputs.context.site.datasets, inputs.context.recipe.datasets)
  return render.view("datasets", known, function(name)
    local dataset = add(inputs, renderer, name)
    if renderer.in_container or renderer.in_container == nil and inputs:container(renderer) then
      return dataset.mount
    end
    return dataset.variable and render.job_variable(dataset.variable) or dataset.asset.path
  end)
end

---@param inputs Inputs
---@return Mount[]
function M.mounts(inputs)
  local mounts = {}
  for _, dataset in tables.sorted_pairs(inputs.datasets) do
    mounts[#mounts + 1] = {
      source = dataset.variable and ('"$%s"'):format(dataset.variable) or quote(dataset.asset.path),
      target = quote(dataset.mount),
      read_only = not dataset.writable,
    }
  end
  return mounts
end

return M
