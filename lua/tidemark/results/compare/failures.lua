-- Compares the failures of two runs, for each point whose trials did not all pass.
local members = require "tidemark.run.engine.member"
local stats = require "tidemark.util.stats"
local subjects = require "tidemark.results.compare.subjects"
local tables = require "tidemark.util.tables"

local M = {}

---@class ComparedFailure
---@field point string
---@field member? string
---@field params table
---@field nodes table
---@field base table<string, integer>  trials by status
---@field new table<string, integer>
---@field message? string  of the first that did not pass, in the new run if it has one
---@field regressed boolean  this fails the comparison
---@field unfinished boolean  the new run has pending or cancelled trials, which fails it too

---@param trial TrialResult
---@return boolean has_failed  or was skipped because something else went wrong
function M.has_failed(trial)
  return trial.status == "failed"
    or trial.status == "skipped" and not members.SKIPPED_BY_PLAN[trial.reason]
end

local UNFINISHED = tables.set({ "pending", "running", "cancelled" })

---@param all Subjects
---@param group integer|false
local function count_statuses(all, group)
  local tally = { counts = {}, reasons = {}, failed = 0 }
  for _, trial in ipairs(group and subjects.trials(all.samples, group) or {}) do
    tally.counts[trial.status] = (tally.counts[trial.status] or 0) + 1
    if M.has_failed(trial) and not trial.expected_failure then
      tally.failed = tally.failed + 1
      table.insert(tally.reasons, trial.reason or trial.status)
    end
    tally.is_unfinished = tally.is_unfinished or UNFINISHED[trial.status]
    tally.first = tally.first or trial.status ~= "passed" and trial or nil
  end
  return tally
end

local function failure_rate(tally)
  return { hits = tally.failed, count = tally.failed + (tally.counts.passed or 0) }
end

---A point that already failed now and then has regressed only if it fails in a new way, or surely
---more often.
---@param tail number  the chance of a false alarm that this point may add
local function has_regressed(base, new, tail)
  if new.failed == 0 then
    return false
  elseif not base.counts.passed then
    return base.failed == 0
  end
  return not (new.counts.passed or new.is_unfinished)
    or #tables.without(new.reasons, base.reasons) > 0
    or stats.chance_of_rise(failure_rate(base), failure_rate(new)) < tail
end

---@param samples SampleTable
---@return table<integer, true> groups  in which a trial did not pass
local function troubled_groups(samples)
  local troubled, counts = {}, {}
  local function has_trouble(group)
    local _, _, _, _, all = samples:tally(group, counts)
    return counts.passed < all or nil
  end
  for group = 1, has_trouble(nil) and samples.size.groups or 0 do
    troubled[group] = has_trouble(group)
  end
  return troubled
end

---@param matched MatchedSubjects
---@param joint_tail number  the chance of a false alarm, over all points
---@return ComparedFailure[]
function M.of(matched, joint_tail)
  local counted, before, after = {}, matched.base, matched.new
  local was_troubled, is_troubled = troubled_groups(before.samples), troubled_groups(after.samples)
  for place, base in ipairs(matched.base_groups) do
    local new = matched.new_groups[place]
    if was_troubled[base] or is_troubled[new] then
      table.insert(counted, {
        point = subjects.point(new and after or before, new or base --[[@as integer]]),
        base = count_statuses(before, base),
        new = count_statuses(after, new),
      })
    end
  end
  local flaky = tables.filter(counted, function(both)
    return both.base.failed > 0 and both.base.counts.passed
  end)
  local tail = joint_tail / math.max(#flaky, 1)
  return tables.map(counted, function(both)
    local base, new = both.base, both.new
    local first = assert(new.first or base.first)
    return {
      point = both.point.id,
      member = both.point.member,
      params = both.point.params,
      nodes = both.point.nodes,
      base = base.counts,
      new = new.counts,
      message = first.message,
      regressed = has_regressed(base, new, tail),
      unfinished = new.is_unfinished or false,
    }
  end)
end

---@param failures ComparedFailure[]
---@return boolean
function M.fail_comparison(failures)
  return tables.any(failures, function(failure)
    return failure.regressed or failure.unfinished
  end)
end

return M
