-- Checks the settings of an MLPerf Inference run. Each is a parameter of the recipe, so that it can
-- be an axis, differ between rows, and be changed with --set.
local tables = require "tidemark.util.tables"
local targets = require "tidemark.parsers.loadgen.targets"
local text = require "tidemark.util.text"

local M = {}

---@class MlperfSettings
---@field model string
---@field backend string
---@field device string
---@field execution_mode "test"|"fast"|"valid"
---@field implementation string
---@field scenario string
---@field category string
---@field division "closed"|"open"
---@field phases "both"|"performance"|"accuracy"|"submission"
---@field dataset_size "full"|"short"
---@field round? string|number
---@field target_qps? number
---@field target_latency? number
---@field data_path? string
---@field flags? table<string, string|number|boolean>
---@field cli? "mlcr"|"cm"
---@field repos? string

---These have no default, since a wrong one would spend a job on something that nobody asked for.
local REQUIRED = { "model", "backend", "device", "execution_mode" }

---The defaults are part of each point's id, so none may be added or changed.
M.DEFAULTS = {
  implementation = "reference",
  scenario = "Offline",
  category = "edge",
  division = "closed",
  phases = "both",
  dataset_size = "full",
}

M.CHOICES = {
  execution_mode = { "test", "fast", "valid" },
  scenario = { "Offline", "Server", "SingleStream", "MultiStream" },
  division = { "closed", "open" },
  phases = { "both", "performance", "accuracy", "submission" },
  dataset_size = { "full", "short" },
  cli = { "mlcr", "cm" },
}

---MLCommons has these other names for settings. Passed as flags, they would change a run without
---changing the parameters that label its results.
M.SYNONYMS = {
  framework = "backend",
  lang = "implementation",
  mode = "phases",
  run_style = "execution_mode",
  system_type = "category",
}

M.OWN_FOLDERS = tables.set({ "results_dir", "output_dir", "submission_dir" })

---@param round string|number  such as "5.1", "v4.0" or "6.1-dev"
---@return string? tag
function M.round_tag(round)
  local major, minor, suffix = tostring(round):match("^[rv]?(%d+)%.?(%d*)(.*)$")
  if suffix == "" or suffix == "-dev" then
    return ("_r%s.%s%s"):format(major, minor == "" and "0" or minor, suffix)
  end
end

---Each check returns what is wrong with a setting's value, or nil.
---@type table<string, fun(value: any): string?>
local CHECKS = {}

local function check_text(value)
  if type(value) ~= "string" or value == "" then
    return "expected text that is not empty"
  end
end

local function check_target(value)
  if not text.is_finite(value) or value <= 0 then
    return ("expected a number above 0, got '%s'"):format(text.printable(text.brief(value)))
  end
end

for name in ("model backend device implementation category data_path repos"):gmatch("%S+") do
  CHECKS[name] = check_text
end
CHECKS.target_qps, CHECKS.target_latency = check_target, check_target

for name, choices in pairs(M.CHOICES) do
  CHECKS[name] = function(value)
    if not tables.set(choices)[value] then
      local given = text.printable(text.brief(value))
      return ("unknown choice '%s'; known: %s"):format(given, table.concat(choices, ", "))
    end
  end
end

function CHECKS.round(value)
  return not M.round_tag(value) and 'expected a round of MLPerf, such as "5.1"' or nil
end

---MLCommons' scripts ignore a flag that they do not know, so a flag that looks like a misspelt
---setting is refused.
---@param name any
---@return string? objection
function M.object_to_flag(name)
  if type(name) ~= "string" or not name:find("^%w[%w_.-]*$") then
    return ("'%s' is no name for a flag; write name = value, without dashes"):format(name)
  elseif M.OWN_FOLDERS[name] then
    return ("'%s' cannot be set, as each attempt has its own folder"):format(name)
  elseif CHECKS[name] or M.SYNONYMS[name] then
    return ("'%s' is no flag here; use the setting %s"):format(name, M.SYNONYMS[name] or name)
  end
  local advice = text.suggest(name, M.NAMES)
  local nearest = advice:match("^did you mean '(.*)'")
  -- A flag such as dlrm_data_path is no mistake for data_path.
  if nearest and not name:find("._" .. nearest .. "$") then
    return ("no flag is called '%s'; %s"):format(name, advice)
  end
end

function CHECKS.flags(flags)
  if type(flags) ~= "table" then
    return 'expected a table, such as { hw_name = "gh200" }'
  end
  for name, value in tables.sorted_pairs(flags) do
    local objection = M.object_to_flag(name)
    if objection then
      return objection
    elseif type(value) == "table" then
      return ("'%s' takes one value; for several runs, write tm.axis { ... }"):format(name)
    end
  end
end

---@type string[]
M.NAMES = tables.keys(CHECKS)

---@param settings MlperfSettings
---@return string? reason  why its numbers cannot be set beside those of a whole run
function M.why_unranked(settings)
  if settings.execution_mode ~= "valid" then
    return ("a short run: execution_mode is %s, not valid"):format(settings.execution_mode)
  elseif settings.dataset_size ~= "full" then
    return "a short run: it used only a part of the dataset"
  end
end

---The accuracy of a short run is that of a few samples, and so says nothing about the target.
---@param settings MlperfSettings
---@return boolean
function M.has_accuracy_target(settings)
  local is_whole = not M.why_unranked(settings)
  return is_whole and settings.division == "closed" and settings.phases ~= "performance"
end

---Without a target load the scripts aim at one query a second. An Offline run is then INVALID, and
---a Server run reports 1.
local function lacks_load(settings)
  local flag = settings.scenario:lower() .. "_target_qps"
  local has_target = settings.target_qps or (settings.flags or {})[flag]
  local needs_target = settings.scenario == "Offline" or settings.scenario == "Server"
  local is_timed = settings.execution_mode == "valid" and settings.phases ~= "accuracy"
  return is_timed and needs_target and not has_target
end

---@param settings table<string, any>  of one point
---@return string? name, string? objection
function M.object_to(settings)
  for _, name in ipairs(REQUIRED) do
    if not settings[name] then
      local choices = M.CHOICES[name]
      return name, "must be given" .. (choices and ": " .. table.concat(choices, ", ") or "")
    end
  end
  for _, name in ipairs(M.NAMES) do
    local objection = (settings[name] or M.DEFAULTS[name]) and CHECKS[name](settings[name])
    if objection then
      return name, objection
    end
  end
  if lacks_load(settings) then
    return "target_qps", "a valid run needs one; a test run shows about what rate to expect"
  elseif M.has_accuracy_target(settings) and not targets.of(settings.model) then
    local _, message = targets.of(settings.model)
    return "model", "the closed division needs a target, but " .. message
  end
end

---@param p table  a point
---@return MlperfSettings settings  in which `false` has become nil
function M.of(p)
  local settings = {}
  for name, value in pairs(p) do
    settings[name] = CHECKS[name] and value or nil
  end
  return settings
end

return M
