-- Extends a user's choice of trials to the builds, warm-ups and suite members that go with them.
local members = require "tidemark.run.engine.member"
local tables = require "tidemark.util.tables"

local M = {}

---@param trial Trial
---@return Trial[] chain  the trial, then what it needs, nearest first
local function chain_of(trial)
  local chain = { trial }
  while chain[#chain].after do
    table.insert(chain, chain[#chain].after)
  end
  return chain
end

---Builds and warm-ups are cancelled too, unless a remaining trial needs them.
---@param state State
---@param ids? integer[]  by default all
---@return Trial[]
function M.to_cancel(state, ids)
  local chosen, needed = tables.set(ids or {}), {}
  for _, trial in ipairs(ids and state:pending() or {}) do
    if trial.kind == "trial" and not chosen[trial.id] then
      tables.extend(needed, chain_of(trial))
    end
  end
  return tables.without(state:pending(), needed)
end

---@param trial Trial
local function is_repeatable(trial)
  return trial.status ~= "pending" and trial.verdict.reason ~= "unavailable"
end

---@param trial Trial
local function would_fail_fast(trial)
  local is_unsuccessful = trial.member.failed > 0 and members.is_unsuccessful(trial)
  return is_unsuccessful and not trial.verdict.expected_failure
end

---Members that ran side by side are repeated together, and so is a member that cleaned up after
---them.
---@param state State
---@param member Member  that is repeated
---@return Member[]
local function repeated_with(state, member)
  local others = {}
  for _, id in ipairs(tables.extend(tables.merge(member.after_start), member.until_done)) do
    table.insert(others, state.member_by_id[id])
  end
  for _, relation in ipairs({ "after_start", "until_done", "after_end" }) do
    tables.extend(others, state:roles().named_by[relation][member])
  end
  return others
end

---Tells whether the trial failed as expected, or is still held back by one that did.
---@param state State
---@param trial Trial  that has ended
local function is_as_expected(state, trial)
  if trial.status == "skipped" and trial.verdict.expected_failure then
    local skip = require("tidemark.run.engine.suite_order").of(state, trial.member).skip
    return skip and skip.expected_failure
  end
  return trial.verdict.expected_failure
end

---@param state State
---@param ids? integer[]  by default all but the expected failures
---@param runnable? Trial[]  that count as failed, such as those whose node is back in service
---@return (integer|string)[] ids  of those and of the trials that failed, and of what they need
function M.to_repeat(state, ids, runnable)
  local is_runnable = tables.set(runnable or {})
  local chosen, again, repeated = ids and tables.set(ids), {}, {}
  local function add(trials, test)
    for _, trial in ipairs(trials) do
      -- A member whose recipe is at fault has no job that could be repeated.
      if trial.kind == "trial" and test(trial) and (trial.verdict or {}).reason ~= "recipe" then
        for _, needed in ipairs(chain_of(trial)) do
          if needed.status == "passed" and needed ~= trial then
            break
          end
          again[needed.id] = needed.status ~= "pending" or nil
        end
        if not repeated[trial.member] then
          repeated[trial.member], repeated[#repeated + 1] = true, trial.member
        end
      end
    end
  end
  add(state.trials, function(trial)
    local has_failed = is_runnable[trial] or tables.any(chain_of(trial), members.is_unsuccessful)
    if chosen or not has_failed then
      return has_failed and chosen and chosen[trial.id]
    end
    -- A trial can still be pending although its build has failed, as when it has just been added.
    return trial.status == "pending" or not is_as_expected(state, trial)
  end)
  add(chosen and {} or state.trials, function(trial)
    -- A failure that came from a build is no longer known once that build runs again.
    return trial.status == "failed" and again[table.remove(chain_of(trial)).id]
  end)
  -- The list grows during this loop, so a member that is added here is examined too.
  local is_added = {}
  for _, member in ipairs(repeated) do
    for _, other in ipairs(repeated_with(state, member)) do
      add(other.trials, is_repeatable)
    end
    for _, id in ipairs(member.after) do
      add(state.member_by_id[id].trials, members.is_unsuccessful)
    end
    local suite = member:suite_id()
    if member.fail_fast and not is_added[suite] then
      is_added[suite] = true
      add(tables.flat_map(state.failing[suite] or {}, tables.field("trials")), would_fail_fast)
    end
  end
  return tables.keys(again)
end

return M
