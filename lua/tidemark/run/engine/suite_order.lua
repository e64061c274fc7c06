-- What the order of a suite allows a member just now: to go, to wait, or never to go.
local members = require "tidemark.run.engine.member"
local tables = require "tidemark.util.tables"

local M = {}

---Each job that goes ahead checks every attempt that it awaits, so their product is bounded.
local MOST_GUARDS = 20000

---@class Gate
---@field ending? Conclusion  what its unsettled trials become
---@field is_open? boolean
---@field awaits? string[]  members that are still with the backend, and must pass
---@field follows? string[]  likewise, but they need only end

local function skipped(reason, format, ...)
  return { status = "skipped", reason = reason, message = format:format(...) }
end

local function quoted(ids)
  return "'" .. table.concat(ids, "', '") .. "'"
end

---@param member Member
local function has_ended(member)
  return member.unsettled == 0
end

---@param member Member
---@param test fun(trial: Trial): any
---@return Trial?
local function find_measured(member, test)
  for _, trial in ipairs(member.trials) do
    if trial.kind == "trial" and test(trial) then
      return trial
    end
  end
end

---@param trial Trial
local function has_run(trial)
  return trial.verdict and trial.verdict.counts
end

---@param member Member
local function has_run_any(member)
  return member.passed > 0 or find_measured(member, has_run) ~= nil
end

---@param state State
---@param member Member
local function has_started(state, member)
  for _, attempt in ipairs(member.passed == 0 and state:open_attempts() or {}) do
    local trial = attempt.trial
    if trial.member == member and trial.kind == "trial" and attempt.is_running then
      return true
    end
  end
  return member.passed > 0 or has_ended(member) and has_run_any(member)
end

local FATES = { failed = "failed", cancelled = "was cancelled", skipped = "was skipped" }

---@param needed Member
---@return Conclusion? ending  of those that need it
local function objection(needed)
  local setback = needed.setbacks > 0 and find_measured(needed, members.is_setback)
  if setback then
    local message = "it needs '%s', whose trial %d %s"
    return skipped("dependency", message, needed.id, setback.id, FATES[setback.status])
  elseif has_ended(needed) and not has_run_any(needed) then
    return skipped("dependency", "it needs '%s', of which nothing ran", needed.id)
  end
end

---@param state State
---@param ids string[]
---@param test fun(member: Member): any
local function holds_for_all(state, ids, test)
  for _, id in ipairs(ids) do
    if not test(state.member_by_id[id]) then
      return false
    end
  end
  return true
end

---@param member Member
local function has_ended_idle(member)
  return has_ended(member) and not has_run_any(member)
end

---@param state State
---@param member Member
---@return Conclusion?
local function ending_of(state, member)
  for _, ids in ipairs({ member.after, member.after_start }) do
    for _, id in ipairs(ids) do
      local ending = objection(state.member_by_id[id])
      if ending then
        return ending
      end
    end
  end
  for _, other in ipairs(member.fail_fast and state.members or {}) do
    if other.failed > 0 then
      return skipped("dependency", "'%s' failed, and the suite has fail_fast", other.id)
    end
  end
  if member.after_end[1] and holds_for_all(state, member.after_end, has_ended_idle) then
    return skipped("dependency", "it follows %s, of which nothing ran", quoted(member.after_end))
  elseif member.until_done[1] and holds_for_all(state, member.until_done, has_ended) then
    local message = "stopped, unmeasured, since %s had ended"
    return skipped("until_done", message, quoted(member.until_done))
  end
end

---Whether the backend has all that is left of a member, so that jobs can be told to wait for it.
---@param state State
---@param member Member
local function is_handed_over(state, member)
  local confirmed = tables.filter(state:open_attempts(), function(attempt)
    return attempt.trial.member == member and attempt.submission.id
  end)
  return #confirmed == member.unsettled
end

---@param state State
---@param ids string[]
---@return string[]
local function unended(state, ids)
  return tables.filter(ids, function(id)
    return not has_ended(state.member_by_id[id])
  end)
end

---A waiting job sees only exit codes, and would run after a `check` or `expect` that failed.
---@param member Member
local function is_unchecked(member)
  return not (member.policy and member.policy.is_checked)
end

---@param state State
---@param member Member
---@param gate Gate
local function may_go_ahead(state, member, gate)
  local function is_with_backend(other)
    return is_handed_over(state, other)
  end
  local guards = 0
  for _, id in ipairs(gate.awaits) do
    guards = guards + state.member_by_id[id].unsettled * member.unsettled
  end
  return guards <= MOST_GUARDS
    and holds_for_all(state, gate.awaits, is_unchecked)
    and holds_for_all(state, gate.awaits, is_with_backend)
    and holds_for_all(state, gate.follows, is_with_backend)
end

---@param state State
---@param member Member
---@param ahead? boolean  the backend has to keep the order
---@return Gate
function M.of(state, member, ahead)
  local ending = ending_of(state, member)
  if ending then
    return { ending = ending }
  end
  local function is_under_way(other)
    return has_started(state, other)
  end
  local gate = { awaits = unended(state, member.after), follows = unended(state, member.after_end) }
  local is_free = #gate.awaits + #gate.follows == 0
  gate.is_open = holds_for_all(state, member.after_start, is_under_way)
    and (is_free or ahead and may_go_ahead(state, member, gate))
  return gate
end

---Members that are meant to run beside others. They have lanes of their own, or with one lane a
---server would keep its client from ever starting.
---@param state State
---@return table<Member, true>
function M.companions(state)
  local companions = {}
  for _, member in ipairs(state.members) do
    if member.until_done[1] then
      companions[member] = true
    end
    for _, id in ipairs(member.after_start) do
      companions[state.member_by_id[id]] = true
    end
  end
  return companions
end

return M
