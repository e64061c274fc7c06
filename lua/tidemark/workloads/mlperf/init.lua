-- Makes a recipe that runs MLPerf Inference through MLCommons' automation scripts.
local command = require "tidemark.workloads.mlperf.command"
local fields = require "tidemark.workloads.fields"
local fs = require "tidemark.util.fs"
local mlperf_settings = require "tidemark.workloads.mlperf.settings"
local origin = require "tidemark.recipe.lua.origin"
local parse_entries = require "tidemark.recipe.parse_entries"
local recipes = require "tidemark.recipe"
local tables = require "tidemark.util.tables"
local verdict = require "tidemark.workloads.mlperf.verdict"

local M = {}

local IS_SETTING = tables.set(mlperf_settings.NAMES)
local OWN_FIELDS = { "on", "launcher" }

---@param place Place
---@return fun(p: table): string|false
local function data_path_function(place)
  return function(p)
    local path = mlperf_settings.of(p).data_path
    if type(path) ~= "string" then
      return false
    end
    -- A path given with --set is relative to the current folder, and not to the recipe's.
    local is_here_only = fs.kind(path) and not fs.kind(fs.absolute(path, place:dir()))
    return is_here_only and fs.absolute(path) or path
  end
end

---@param place Place
---@param has_own_dataset boolean
---@return fun(p: table): string
local function run_function(place, has_own_dataset)
  return function(p)
    local settings = mlperf_settings.of(p)
    local name, objection = mlperf_settings.object_to(settings)
    if name then
      place:at(name):fail("%s", objection)
    elseif has_own_dataset and settings.data_path then
      place:at("data_path"):fail("datasets.data names the dataset already; keep one")
    end
    return command.script(settings, has_own_dataset or settings.data_path ~= nil)
  end
end

---@param given table  settings, and any field of a recipe but those that say what runs
---@return Recipe
function M.new(given)
  local place = origin.here()
  local others = fields.divide(given, IS_SETTING, {}, place)
  for _, name in ipairs(OWN_FIELDS) do
    if others[name] ~= nil then
      place:at(name):fail("the workload sets this itself")
    end
  end
  local has_own_dataset = (others.datasets or {}).data ~= nil
  return recipes.new(tables.merge(others, {
    params = tables.merge(mlperf_settings.DEFAULTS, others.params),
    datasets = tables.merge({ data = { path = data_path_function(place) } }, others.datasets),
    -- Further tasks would run the same benchmark over the same results.
    on = "first",
    run = run_function(place, has_own_dataset),
    parse = tables.extend({ verdict.parse_entry }, parse_entries.list(others.parse)),
  }))
end

M.from_oscar = require "tidemark.workloads.mlperf.oscar"

return M
