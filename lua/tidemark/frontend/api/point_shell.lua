-- Chooses the point for `shell` and `run:shell`, and opens the shell.
local fs = require "tidemark.util.fs"
local grid = require "tidemark.util.grid"
local hooks = require "tidemark.frontend.api.hooks"
local labels = require "tidemark.plan.labels"
local problem = require "tidemark.util.problem"
local results = require "tidemark.results"
local run = require "tidemark.run"
local shell = require "tidemark.run.shell"
local tables = require "tidemark.util.tables"
local tabulate = require "tidemark.report.tabulate"
local terminal = require "tidemark.util.terminal"
local text = require "tidemark.util.text"
local wording = require "tidemark.report.wording"

local M = {}

local MOST_LISTED = 20

---A recipe that does not load has no job, and a failure that is expected needs no debugging.
local function has_failed(trial)
  return trial.status == "failed" and trial.reason ~= "recipe" and not trial.expected_failure
end

---@param trials TrialResult[]  of one point
---@return TrialResult trial  whose id and repetition the shell gets
local function example_of(trials)
  return tables.find(trials, has_failed) or trials[1]
end

---@param choices TrialResult[]  one of each point
local function refuse_several(choices)
  local sorted = tables.sorted_by(choices, function(trial)
    return has_failed(trial) and 1 or 2
  end)
  local listed = table.move(sorted, 1, MOST_LISTED, 1, {})
  local columns = { tabulate.column(listed, { "id", is_key = true }) }
  tables.extend(columns, tabulate.points(listed))
  tables.extend(columns, tabulate.columns(listed, { "status", "reason" }))
  local more = #choices > #listed and ("\nand %d more"):format(#choices - #listed) or ""
  local message = "a shell is for one point, and there are %d; choose as in --only 'id == %d'\n%s%s"
  local listing = grid.render(tabulate.filled(columns), #listed)
  problem.usage(message, #choices, listed[1].id, listing, more)
end

---@param all Results
---@param only? string|function|table
---@return TrialResult
local function choose(all, only)
  local choices =
    tables.map(results.by_point(only and results.filter(all, only) or all), example_of)
  local failed = tables.filter(choices, has_failed)
  if #choices == 0 then
    problem.usage("--only matches no trial of %s", all.run)
  elseif #choices > 1 and (only or #failed ~= 1) then
    refuse_several(choices)
  end
  return failed[1] or choices[1]
end

---@param folder Folder
---@param options ShellOptions
---@return integer code  of the shell
function M.open(folder, options)
  if require("tidemark.run.store.copy").read(folder.path) then
    problem.usage("this is the copy of a run on another machine; `tidemark shell` goes there")
  end
  local state = run.refresh(folder, hooks, true)
  local chosen = choose(results.of(folder, state), options.only)
  local trial = state.by_id[chosen.id]
  local point = text.printable(labels.title(folder:unit(trial)))
  local title = wording.bracketed("trial " .. trial.id, point ~= "" and point or nil)
  if not fs.kind(folder.path .. "/" .. folder:script(folder:unit(trial))) then
    problem.usage(
      "%s has no job: %s",
      title,
      text.printable(chosen.message or "its script is gone")
    )
  end
  local build = trial.after
  while build and build.kind ~= "build" do
    build = build.after
  end
  if build and build.status ~= "passed" then
    local cause = build.status == "failed" and "has failed" or "is not done"
    trial, title = build, ("the build of %s, which %s"):format(title, cause)
  end
  terminal.say("a shell in place of " .. title)
  return shell.open(folder, state, trial, options)
end

return M
