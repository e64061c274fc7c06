-- A driver notices signals, and renews its lease, only at checkpoints. A recipe's own functions
-- have none and may never return, so here they are given some.
local problem = require "tidemark.util.problem"

local M = {}

local INSTRUCTIONS_BETWEEN_CHECKPOINTS = 10000

---@param checkpoint fun()  what it raises ends the action, and is raised from here
---@param action function
---@param ... any
---@return any ...  what the action gives
function M.call(checkpoint, action, ...)
  local thread, objection = coroutine.create(action), nil
  local function watch()
    objection = objection or select(2, pcall(checkpoint))
    if objection then
      -- At every instruction from now on, which gets out of a loop around pcall.
      debug.sethook(thread, watch, "", 1)
      error("interrupted", 0)
    end
  end
  debug.sethook(thread, watch, "", INSTRUCTIONS_BETWEEN_CHECKPOINTS)
  local outcome = table.pack(coroutine.resume(thread, ...))
  debug.sethook(thread)
  local ok, raised = outcome[1], outcome[2]
  if not ok and not problem.is(raised) then
    raised = debug.traceback(thread, tostring(raised))
  end
  local has_yielded = coroutine.status(thread) == "suspended"
  coroutine.close(thread)

  -- An answer that was worked out across a signal may be the work of the signal.
  if objection then
    error(objection, 0)
  end
  checkpoint()
  if has_yielded then
    problem.usage("a function of the recipe yielded outside a coroutine")
  elseif not ok then
    error(raised, 0)
  end
  return table.unpack(outcome, 2, outcome.n)
end

return M
