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
  local chosen, needed = ids and tables.set(ids), {}
  for _, trial in ipairs(state.trials) do
    local stays = chosen and trial.kind == "trial" and not chosen[trial.id]
    if stays and trial.status == "pending" then
      for _, link in ipairs(chain_of(trial)) do
        needed[link] = true
      end
    end
  end
  return tables.filter(state.trials, function(trial)
    return trial.status == "pending" and not needed[trial]
  end)
end

---@param trial Trial
local function is_repeatable(trial)
  return trial.status ~= "pending" and trial.verdict.reason ~= "unavailable"
end

local function names(ids, member)
  return tables.set(ids)[member.id]
end

local function accompanies(member, other)
  return names(member.after_start, other) or names(member.until_done, other)
end

---Members that ran side by side are repeated together, and so is a member that cleaned up after
---them.
---@param member Member  that is repeated
---@param other Member
---@return (fun(trial: Trial): boolean)? test  for the other's trials that are repeated with it
local function repeated_with(member, other)
  if accompanies(member, other) or accompanies(other, member) or names(other.after_end, member) then
    return is_repeatable
  elseif names(member.after, other) or member.fail_fast and other.failed > 0 then
    return members.is_unsuccessful
  end
end

---@param state State
---@param ids? integer[]  by default all
---@return (integer|string)[] ids  of those that failed, and of what they need
function M.to_repeat(state, ids)
  local chosen, again, touched = ids and tables.set(ids), {}, {}
  local function add(trials, test)
    for _, trial in ipairs(trials) do
      if trial.kind == "trial" and test(trial) then
        for _, link in ipairs(chain_of(trial)) do
          if link.status == "pending" or link.status == "passed" and link ~= trial then
            break
          end
          again[link.id] = true
        end
        if not touched[trial.member] then
          touched[trial.member], touched[#touched + 1] = true, trial.member
        end
      end
    end
  end
  add(state.trials, function(trial)
    local has_failed = tables.any(chain_of(trial), members.is_unsuccessful)
    return (not chosen or chosen[trial.id]) and trial.status ~= "pending" and has_failed
  end)
  -- The list grows during this loop, so the members of members are reached too.
  for _, member in ipairs(touched) do
    for _, other in ipairs(state.members) do
      local test = member.id and repeated_with(member, other)
      add(test and other.trials or {}, test)
    end
  end
  return tables.keys(again)
end

return M
