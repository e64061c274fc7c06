-- Reads the results folder that MLCommons' scripts leave in an attempt's folder.
local fs = require "tidemark.util.fs"
local mlperf_settings = require "tidemark.workloads.mlperf.settings"
local parsers = require "tidemark.parsers"
local tables = require "tidemark.util.tables"

local M = {}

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

---@return Parsed? parsed, string? message
local function read(_, p, trial)
  local settings = mlperf_settings.of(p)
  local paths, message = result_files(settings, trial.dir)
  if not paths then
    return nil, message
  end
  local options =
    { model = mlperf_settings.has_accuracy_target(settings) and settings.model or nil }
  local parsed = parsers.read("loadgen", paths, options, trial.dir)
  for _, run in ipairs(parsed.status == "passed" and parsed.facts or {}) do
    if run.scenario ~= settings.scenario then
      return nil, ("LoadGen ran the scenario %s, not %s"):format(run.scenario, settings.scenario)
    end
  end
  parsed.unranked = mlperf_settings.why_unranked(settings) or parsed.unranked
  return parsed
end

---@type ParseEntry
M.parse_entry = { format = read, file = LAST_FILE }

return M
