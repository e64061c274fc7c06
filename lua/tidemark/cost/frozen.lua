-- Keeps a site's prices with a run, whose jobs may end long after the site has changed. Rules are
-- kept as data; only those with functions need a copy of the site's file.
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local problem = require "tidemark.util.problem"
local sites = require "tidemark.recipe.site"
local tables = require "tidemark.util.tables"

local M = {}

local COPY = "site.lua"

---@class FrozenPrices
---@field rules? tm.CostRule[]
---@field has_functions? boolean
---@field source? { path: string, sha256: string }

---This process keeps the site of each run that it made, since one typed at a prompt has no file.
---@type table<string, Site>
local in_memory = {}

---A date without an offset would mean another instant to a driver in another time zone.
local function with_fixed_date(rule)
  local calendar = require "tidemark.util.calendar"
  local from = rule.from and calendar.format(assert(calendar.instant(rule.from)))
  return tables.merge(rule, { from = from })
end

---@param site Site
---@param root string  the run folder
---@param job_name string
---@return FrozenPrices
function M.freeze(site, root, job_name)
  local rules = site.cost or {}
  if not tables.any(rules, tables.field("rate")) then
    return { rules = core.json.array(tables.map(rules, with_fixed_date)) }
  end
  in_memory[job_name] = site
  local source = sites.source(site)
  if not source then
    return { has_functions = true }
  end
  problem.check(fs.write(root .. "/" .. COPY, source.text))
  local kept = { path = fs.absolute(source.path), sha256 = core.system.sha256(source.text) }
  return { has_functions = true, source = kept }
end

---This may run the site file in the folder, so the caller must trust the folder.
---@param folder Folder
---@return Site? site  one that has the run's prices
---@return string? why_not
function M.site(folder)
  local prices = folder.manifest.prices
  if not prices then
    return nil, "the run was made without prices"
  elseif not prices.has_functions then
    return sites.new({ cost = tables.deep_copy(prices.rules) })
  elseif in_memory[folder.manifest.job_name] then
    return in_memory[folder.manifest.job_name]
  elseif not prices.source then
    return nil, "the site's cost rules have functions, and came from no site file"
  end
  local path = folder.path .. "/" .. COPY
  local code = fs.read(path)
  if not code or core.system.sha256(code) ~= prices.source.sha256 then
    return nil, fs.relative(path) .. " was edited or removed after the run began"
  end
  local ok, site = pcall(sites.from_text, code, prices.source.path)
  if not ok then
    return nil, tostring(site)
  end
  return site
end

return M
