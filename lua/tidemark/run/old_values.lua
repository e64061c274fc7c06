-- 0.1.0 kept no values of a trial that missed a bound, and wrote no bounds beside the others. Only
-- this module asks whether a run is that old. It is small, since every reading of results loads it.
local tables = require "tidemark.util.tables"

local M = {}

M.NOT_KEPT = "it missed a bound, and 0.1.0 did not keep its values"

---@param manifest Manifest
---@return boolean  whether 0.1.0 made the run
function M.is_old(manifest)
  return manifest.tidemark == "0.1.0"
end

---@param warnings? string[]  of a trial
---@return boolean  whether some of its values could not be read again
function M.are_lacking(warnings)
  return table.concat(warnings or {}):find(M.NOT_KEPT, 1, true) ~= nil
end

---@param folder Folder
---@param state State
---@return boolean  whether 0.1.0 judged the run by bounds
local function has_old_bounds(folder, state)
  local measure = state.measure or folder.manifest.measure
  for _, part in pairs(M.is_old(folder.manifest) and (measure.members or { measure }) or {}) do
    if part.expect and part.expect[1] then
      return true
    end
  end
  return false
end

---@param folder Folder
---@param state State
---@return boolean  whether equal metrics can have other old bounds at other points
function M.depend_on_point(folder, state)
  local measure = folder.manifest.measure
  return has_old_bounds(folder, state)
    and (measure.members ~= nil or tables.any(measure.expect, tables.field("label")))
end

---@param folder Folder
---@param state State  whose details gain the values and bounds, or a warning if they cannot be had
---@return fun(metric: Metric)? add_bounds  for the values of the state's routine trials
function M.restore(folder, state)
  if has_old_bounds(folder, state) then
    return require("tidemark.run.old_bounds").restore(folder, state)
  end
end

---@param folder Folder
---@param state State  with details, before `restore`
---@return Trial[] trials  whose values 0.1.0 dropped
function M.dropped(folder, state)
  return tables.filter(M.is_old(folder.manifest) and state.trials or {}, function(trial)
    local verdict = trial.verdict or {}
    return verdict.reason == "expect" and not ((verdict.detail or {}).metrics or {})[1]
  end)
end

---@param manifest Manifest
---@param trials TrialResult[]
---@return TrialResult[] trials  whose values come from their output each time that they are read
function M.read_from_output(manifest, trials)
  return tables.filter(M.is_old(manifest) and trials or {}, function(trial)
    return trial.reason == "expect"
  end)
end

return M
