-- Applies a journal's events to a state, with a short cut. A local run submits each trial by
-- itself, and all that such a submission builds is dropped again at its verdict. So it is held
-- back, and applied only if something other than that verdict could depend on it.
local M = {}

---@param state State
---@param event table  a submission
---@return Trial? trial  its only one, if it bears on no other and no other on it
local function lone_trial(state, event)
  local job = event.jobs[1]
  if not job or job[2] or event.jobs[2] or event.awaits or event.follows then
    return nil
  end
  local trial = state.by_id[job[1]]
  local is_waiting = trial and trial.status == "pending" and not trial.open
  if is_waiting and (not trial.after or state.by_id[trial.after].status == "passed") then
    return trial
  end
end

---@param state State
---@return fun(event: table) apply
---@return fun() finish  after which the state is whole
function M.onto(state)
  ---@type table<integer|string, table|false>  by trial; to remove a key would soon cost a rehash
  local held = {}

  local function release()
    if next(held) ~= nil then
      for _, submission in pairs(held) do
        if submission then
          state:apply(submission)
        end
      end
      held = {}
    end
  end

  local function apply(event)
    if event.event == "submit" and state.ledger.is_free then
      local trial = lone_trial(state, event)
      if trial and not held[trial.id] then
        held[trial.id] = event
        return
      end
    elseif event.event == "verdict" and held[event.trial] then
      local trial = state.by_id[event.trial]
      if event.serial == trial.serial + 1 then
        held[event.trial] = false
        return state:submit_and_settle(trial, event)
      end
    end
    release()
    state:apply(event)
  end

  return apply, release
end

return M
