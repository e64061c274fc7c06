-- Says what a recipe's points depend on besides the recipe. An entry of `expect` that applies to no
-- point is refused only if it could not apply on another site, or on another day.
local render = require "tidemark.recipe.render"
local sites = require "tidemark.recipe.site"
local tables = require "tidemark.util.tables"

local M = {}

---@alias Dependence "site"|"cluster"  on the site's file, or also on which nodes are in service

---@param recipe Recipe
---@param site Site
---@return boolean  true if another site could give the recipe other environments
local function has_open_environments(recipe, site)
  return recipe.environments == true
    or tables.any(tables.listed(recipe.environments), function(name)
      return not (site.environments or {})[name]
    end)
end

---@param recipe Recipe
---@param site Site
---@param variants Variant[]
---@return table<string, Dependence> by_path  such as "params.size"; "params" stands for all of
---those, and "where" for the recipe's choice of points
function M.of(recipe, site, variants)
  -- These are the names in a `where` that the site decides, and the labels that its classes give.
  local by_path = { hardware = "site", total = "site", backend = "site", ["nodes.label"] = "site" }
  by_path.where = recipe.where and "site" or nil
  by_path["nodes.environment"] = has_open_environments(recipe, site) and "site" or nil
  local of_site = sites.place(site)
  for _, variant in ipairs(variants) do
    for field, settings in pairs({ params = variant.params, nodes = variant.resources }) do
      for name, setting in pairs(settings) do
        local is_computed = field == "nodes" and render.varies(setting.value)
        if setting.place:shares_root(of_site) or is_computed then
          by_path[field .. "." .. name] = by_path[field .. "." .. name] or "site"
        end
      end
    end
    local asks_slurm = variant.each or variant.pairs or variant.groups or variant.each_partition
    for name in pairs(variant.derived) do
      by_path["params." .. name] = asks_slurm and "cluster" or by_path["params." .. name] or "site"
    end
    if asks_slurm then
      by_path["nodes.hosts"], by_path["nodes.partition"] = "cluster", "cluster"
      by_path.hardware, by_path["nodes.label"] = "cluster", "cluster"
    end
    if variant.must_fit or variant.skip then
      -- A class that this site lacks may bring parameters of its own.
      by_path.class, by_path.params = "site", not variant.class and "site" or by_path.params
    end
  end
  return by_path
end

---@param by_path table<string, Dependence>
---@param paths string[]  of conditions
---@param where? string|function
---@return table<Dependence, true> found
function M.among(by_path, paths, where)
  local found = { site = where and by_path.params and true or nil }
  for _, path in ipairs(paths) do
    local dependence = by_path[path:match("^[^.]*%.?[^.]*")] or by_path[path:match("^%a+")]
    found[dependence or ""] = true
  end
  for path, dependence in pairs(where and by_path or {}) do
    if type(where) ~= "string" or where:find(path:gsub("^%a+%.", ""), 1, true) then
      found[dependence] = true
    end
  end
  return found
end

return M
