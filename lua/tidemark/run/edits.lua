-- Tells a user who resumes a run without --reload that its files have been edited.
local folders = require "tidemark.run.store.folder"
local originals = require "tidemark.run.originals"
local problem = require "tidemark.util.problem"
local selection = require "tidemark.run.engine.selection"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"

local M = {}

---@param state State
---@param options DriveOptions  with `failed`
---@param callers table<string, true>  members
---@return boolean  whether one of their points keeps a passed trial and has another repeated
local function repeats_beside_passed(state, options, callers)
  local has_passed = {}
  for _, trial in ipairs(state.trials) do
    if trial.kind == "trial" and trial.status == "passed" and callers[trial.member.id or ""] then
      has_passed[trial.point] = true
    end
  end
  return tables.any(selection.to_repeat(state, options.only), function(id)
    local trial = state.by_id[id]
    return trial.kind == "trial" and trial.status ~= "passed" and has_passed[trial.point]
  end)
end

---Jobs read the scripts that they call in their places, so an edit of one does take effect. Trials
---that are pending get only a warning, since their jobs may be queued or have ended already.
---@param folder Folder
---@param state State
---@param options DriveOptions
function M.check(folder, state, options)
  local files = (folder:invocation() or {}).files
  local changed = originals.changed(folder.manifest.measure, files)
  local scripts = changed[1] and originals.with_other_code(files or {}) or {}
  if state.diagnosis then
    local effect = "; a diagnosis goes on as it was planned, but reads scripts in their places"
    return terminal.say_all({ changed[1] and originals.words(changed) .. effect })
  end
  local reload = folders.command("resume --reload", folder.path)
  for _, path in ipairs(options.failed and scripts or {}) do
    if repeats_beside_passed(state, options, files[path].callers or {}) then
      local effect = "--failed would pool the values of both versions"
      problem.usage("%s, and %s; use: %s", originals.words({ path }), effect, reload)
    end
  end
  local has_bad_recipe = options.failed
    and tables.any(state.trials, function(trial)
      return trial.verdict and trial.verdict.reason == "recipe"
    end)
  if changed[1] then
    local effect = scripts[1]
        and "jobs read scripts in their places, so a point may get values of both versions"
      or "the run goes on as it was planned"
    terminal.say(("%s; %s. To take that up: %s"):format(originals.words(changed), effect, reload))
  elseif has_bad_recipe then
    terminal.say("a recipe that could not be planned is tried again only by: " .. reload)
  end
end

return M
