-- Makes a recipe that runs MLPerf Inference through MLCommons' automation scripts, and reads the
-- results that they leave.
local command = require "tidemark.workloads.mlperf.command"
local fields = require "tidemark.workloads.fields"
local fs = require "tidemark.util.fs"
local mlperf_settings = require "tidemark.workloads.mlperf.settings"
local origin = require "tidemark.recipe.lua.origin"
local parsers = require "tidemark.parsers"
local tables = require "tidemark.util.tables"

local M = {}

local IS_SETTING = tables.set(mlperf_settings.NAMES)
local OWN_FIELDS = { "on", "launcher" }

---The last three folders are the system, the model and the scenario. The job invents the system's
---name, so it needs a wildcard.
local SCENARIO_FOLDER = "results/*_results/*/*/*/"

local SUMMARY = SCENARIO_FOLDER .. "performance/run_1/mlperf_log_summary.txt"
local DETAIL = SCENARIO_FOLDER .. "performance/run_1/mlperf_log_detail.txt"
local ACCURACY = SCENARIO_FOLDER .. "accuracy/accuracy.txt"

---This file is written last, so it is the one to wait for on a shared file system.
local LAST_FILE = ('{{phases == "performance" and %q or %q}}'):format(SUMMARY, ACCURACY)

---@param settings MlperfSettings
---@param dir string
---@return string[]? paths, string? message
local function result_files(settings, dir)
  local wanted = {}
  wanted[#wanted + 1] = settings.phases ~= "accuracy" and SUMMARY or nil
  wanted[#wanted + 1] = settings.phases ~= "performance" and ACCURACY or nil
  local paths = fs.glob(dir, DETAIL)
  for _, glob in ipairs(wanted) do
    local found = fs.glob(dir, glob)
    if #found ~= 1 then
      return nil, ("expected one %s, found %d"):format(glob, #found)
    end
    tables.extend(paths, found)
  end
  return paths
end

---Reads the results folder that MLCommons' scripts leave in an attempt's folder.
---@return Parsed? parsed, string? message
local function read_results(_, p, trial)
  local settings = mlperf_settings.of(p)
  local paths, message = result_files(settings, trial.dir)
  if not paths then
    return nil, message
  end
  local model = mlperf_settings.has_accuracy_target(settings) and settings.model or nil
  local parsed = parsers.read("loadgen", paths, { model = model }, trial.dir)
  for _, run in ipairs(parsed.status == "passed" and parsed.facts or {}) do
    if run.scenario ~= settings.scenario then
      return nil, ("LoadGen ran the scenario %s, not %s"):format(run.scenario, settings.scenario)
    end
  end
  parsed.unranked = mlperf_settings.why_unranked(settings) or parsed.unranked
  return parsed
end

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
  return fields.recipe(others, {
    params = tables.merge(mlperf_settings.DEFAULTS, others.params),
    datasets = tables.merge({ data = { path = data_path_function(place) } }, others.datasets),
    -- Further tasks would run the same benchmark over the same results.
    on = "first",
    run = run_function(place, has_own_dataset),
    parse = { format = read_results, file = LAST_FILE },
  })
end

M.from_oscar = require "tidemark.workloads.mlperf.oscar"

return M
