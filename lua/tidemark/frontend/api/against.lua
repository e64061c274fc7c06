-- Checks, before anything is submitted, that a run can serve as the base of `--against`.
local core = require "tidemark.core"
local folders = require "tidemark.run.store.folder"
local gate = require "tidemark.run.engine.gate"
local old_values = require "tidemark.run.old_values"
local origin = require "tidemark.recipe.lua.origin"
local plans = require "tidemark.plan"
local problem = require "tidemark.util.problem"
local results = require "tidemark.results"
local run = require "tidemark.run"
local runs = require "tidemark.frontend.api.run"
local stats = require "tidemark.util.stats"
local subjects = require "tidemark.results.compare.subjects"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local wording = require "tidemark.report.wording"

local M = {}

local function fail(format, ...)
  origin.named("--against"):fail("%s", text.printable(format:format(...)))
end

---The values that 0.1.0 dropped are read again from the output, which is not copied.
---@param folder Folder
---@param state State  from which results were made
---@param dropped Trial[]  its trials that have gained their values by that
---@return table? event  that gives them to the copy
local function reread_values(folder, state, dropped)
  local measure = state.measure or folder.manifest.measure
  local event = { event = "reparse", measure = measure, verdicts = {}, detail = {} }
  for index, trial in ipairs(dropped) do
    local verdict, detail = tables.merge(trial.verdict), trial.verdict.detail
    if not detail or old_values.are_lacking(detail.warnings) then
      local complaint = "%s lacks the values of trials that missed a bound; first run %s --reparse"
      fail(complaint .. " RECIPE", folder.manifest.run, folders.command("results", folder.path))
    end
    ---@cast detail table
    verdict.detail, verdict.unranked, verdict.warnings = nil, detail.unranked, detail.warnings
    event.verdicts[index], event.detail[index] = verdict, detail.metrics
  end
  return dropped[1] and event
end

---@param given string
---@return Folder, Results
---@return table? reread  an event that the copy needs
local function open(given)
  if given == "" then
    fail("is empty; if `tidemark runs` was to name the base, no run has matched its filters")
  end
  local folder, failure = problem.attempt(folders.open, given)
  folder = folder or fail("%s", failure.message)
  if folder.manifest.is_diagnosis then
    fail("%s is a diagnosis, which measures suspects more often than other nodes", given)
  end
  local state = run.read_for_results(folder)
  if state.counts.pending > 0 or next(state.submissions) then
    -- Its jobs may have ended since. Only the journal is copied, so they count once they are there.
    local _ <close> = state.routine and state.routine.reader
    runs.status(folder)
    state = run.read_for_results(folder)
  end
  local dropped = old_values.dropped(folder, state)
  local base, status = runs.read_journal(folder, state)
  if not status.finished or status.counts.cancelled > 0 then
    local advice = status.finished and "resume --failed" or "resume"
    local complaint = "%s is unfinished (%s); choose another run, or finish it: %s"
    fail(complaint, given, wording.counts(status.counts), folders.command(advice, folder.path))
  end
  return folder, base, reread_values(folder, state, dropped)
end

---@param plan Plan
---@return table<string, table> policies  of the members that are gated
local function gated_policies(plan)
  local policies = {}
  for _, part in ipairs(plans.parts(plan)) do
    if part.policy.search then
      fail("%s is a search, which need not measure the same points again", part.name)
    elseif part.policy.precision then
      policies[part.points[1].member or ""] = part.policy
    end
  end
  return policies
end

---@param plan Plan  which gains notes on what will keep it from passing
---@param options PlanOptions
---@return GateSettings settings, Folder base
---@return table? reread  an event that the copy of the base needs
function M.check(plan, options)
  local folder, base, reread = open(options.against --[[@as string]])
  local ignore, name = tables.merge(tables.listed(options.ignore)), assert(base.run)
  local axes = subjects.ignored(ignore, { base }, plan.points).axes
  local looks, policies = 1.0, gated_policies(plan)
  local is_planned, has_member = {}, {}
  for _, point in ipairs(plan.points) do
    has_member[point.member or ""] = true
    is_planned[subjects.key_without(point, axes)] = not point.skip and policies[point.member or ""]
      or false
  end
  local common, too_few, missing, left_out = 0, 0, 0, {}
  local samples = results.samples(base)
  for index = 1, samples.size.points do
    local point, count = samples:point(index), select(4, samples:tally(index))
    local policy = is_planned[subjects.key_without(point, axes)]
    local is_dropped = options.only or options.select and not has_member[point.member or ""]
    if policy == nil and is_dropped then
      table.insert(left_out, point.id)
    elseif count > 0 and policy == nil then
      missing = missing + 1
    elseif count > 0 and policy then
      common, too_few = common + 1, too_few + (count < stats.LEAST_FOR_INTERVAL and 1 or 0)
      looks = math.max(looks, gate.effective_looks(policy.precision.min, policy.repeats, count))
    end
  end
  if common == 0 then
    local advice = "if the points differ in a parameter, add --ignore NAME"
    fail("%s has no values for any point of this run; %s", name, advice)
  end
  for _, note in ipairs({
    { #left_out, "--only or --select leaves %s of %s out of the comparison" },
    { too_few, "%s of %s cannot be decided, since a verdict takes three trials in each run" },
    { missing, "this run lacks %s of %s, so it cannot pass; --only says that this is meant" },
  }) do
    local words = note[2]:format(text.plural(note[1], "point"), text.printable(name))
    plan.notes[#plan.notes + 1] = note[1] > 0 and words or nil
  end
  local settings = {
    threshold = options.threshold,
    ignore = core.json.array(ignore),
    error_rate = 2 * stats.TAIL / looks,
    left_out = left_out[1] and left_out,
  }
  return settings, folder, reread
end

return M
