-- The flags that run one point of a search again.
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local labels = require "tidemark.plan.labels"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@class Rerun  what the flags of all points have in common
---@field params string[]  those to set
---@field by_id boolean  the parameters alone do not identify a point
---@field words string[]  the run's own flags

---@class Variation  how the points of the whole matrix differ, before `where` and `--only`
---@field first? Point
---@field params table<string, true>  those that vary
---@field by_id boolean  the points differ in more than `--set` can give

---@param variation Variation  is updated with how this point differs from the first
---@param point Point
function M.compare(variation, point)
  local first = variation.first or point
  variation.first = first
  variation.by_id = variation.by_id or point.variant ~= first.variant or point.pin ~= nil
  for name, value in pairs(variation.by_id and {} or point.given) do
    local other = first.given[name]
    if value ~= other and text.canonical(value) ~= text.canonical(other) then
      variation.params[name] = true
      local is_plain = type(value) == type(other) and type(value) ~= "table" and not name:find("=")
      variation.by_id = variation.by_id or not is_plain
    end
  end
end

---@param options PlanOptions
---@return string[]
local function own_flags(options)
  local words = {}
  local function add(flag, value)
    tables.extend(words, value and { flag, text.scalar(value) })
  end
  local site = options.site_file or options.site
  add("--backend", options.backend)
  add("--site", type(site) == "string" and fs.absolute(site))
  add("--repeats", options.repeats)
  for name, value in tables.sorted_pairs(options.resources or {}) do
    local is_many = name == "sbatch" and type(value) == "table"
    for _, one in ipairs(is_many and value or { value or "" }) do
      add("--resource", type(one) ~= "function" and name .. "=" .. text.brief(one))
    end
  end
  return words
end

---@param variation Variation
---@param options PlanOptions
---@return Rerun
function M.of(variation, options)
  local by_id = variation.by_id or options.is_member == true
  local params = tables.keys(tables.merge(options.params, not by_id and variation.params or nil))
  local array = core.json.array
  return { params = array(params), by_id = by_id, words = array(own_flags(options)) }
end

---`--set` would split such text, trim it, or take it for something else.
local function needs_value_flag(value)
  if type(value) ~= "string" then
    return false
  end
  local is_word = value:find("^[^,%s]+$") and value ~= "true" and value ~= "false"
  return not is_word or core.scan.number(value) ~= nil
end

local function fits_in_brackets(item)
  return type(item) ~= "table" and text.scalar(item):find("^[^][,]+$") ~= nil
end

---@param rerun Rerun
---@param point PointDescription
---@return string[] words
function M.flags(rerun, point)
  local words, by_id, values = {}, rerun.by_id, labels.flatten(point.params)
  for _, name in ipairs(rerun.params) do
    local value = values[name]
    local qualified = point.member and point.member .. ":" .. name or name
    if tables.is_list(value) and tables.all(value, fits_in_brackets) then
      local items = table.concat(tables.map(value, text.scalar), ",")
      tables.extend(words, { "--set", ("%s=[%s]"):format(qualified, items) })
    elseif value == nil or type(value) == "table" then
      by_id = true
    else
      local flag = needs_value_flag(value) and "--value" or "--set"
      tables.extend(words, { flag, qualified .. "=" .. text.scalar(value) })
    end
  end
  tables.extend(words, by_id and { "--only", ('point == "%s"'):format(point.id) } or nil)
  return core.json.array(tables.extend(words, rerun.words))
end

return M
