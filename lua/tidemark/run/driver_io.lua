-- Connects a driver to the real world: the run folder, its journal, the backend and the judge.
local backends = require "tidemark.backend"
local core = require "tidemark.core"
local drivers = require "tidemark.run.engine.driver"
local fs = require "tidemark.util.fs"
local journal = require "tidemark.run.store.journal"
local outcomes = require "tidemark.run.engine.outcome"
local pairing = require "tidemark.run.engine.pairing"
local problem = require "tidemark.util.problem"
local records = require "tidemark.job.records"
local tables = require "tidemark.util.tables"

local M = {}

---This session is used when the backend cannot be asked about the jobs. An attempt then gets a
---verdict only from a complete status record.
local OFFLINE = { patience = math.huge }

function OFFLINE.observe(_, attempts)
  local job_states = {}
  for _, attempt in ipairs(attempts) do
    job_states[attempt] = { phase = "ended", uncertain = true }
  end
  return job_states
end

---@class DriverOptions
---@field state State
---@field lease? Lease  without one, nothing is written
---@field offline? boolean
---@field session? Session  by default a new one
---@field is_brief? boolean  someone waits for an answer, so the backend must not retry for long
---@field site? table  replaces the folder's
---@field judge fun(): RunJudge?
---@field keeps_details? boolean
---@field jobs? integer
---@field progress? Progress
---@field checkpoint? fun()  given by a caller that catches signals; it may raise

---@param folder Folder
---@param session Session
---@param attempt Attempt
---@return AttemptRecords
local function inspect(folder, session, attempt)
  local dir, successor = folder:attempt_path(attempt), attempt.job[attempt.position + 1]
  local found = records.inspect(dir)
  found.fenced = not found.claimed and fs.kind(dir) == "file"
  if found.status and session.disturbance then
    found = tables.merge(
      found,
      session:disturbance(dir, outcomes.may_be_killed(assert(attempt.job_state)))
    )
  end
  if found.status and successor and not attempt.job_state.round then
    local next_one = records.inspect(folder:attempt_path(successor))
    found.followed = next_one.claimed and next_one.restarts == found.restarts
  end
  return found
end

local INSTRUCTIONS_BETWEEN_CHECKPOINTS = 10000

---A driver notices signals and renews its lease only at checkpoints. A recipe's own functions have
---none and may never return, so a debug hook gives them some.
---@param checkpoint fun()  what it raises ends the action, and is raised from here
---@param action function
---@param ... any
---@return any ...  what the action returns
local function call_with_checkpoints(checkpoint, action, ...)
  local thread, interruption = coroutine.create(action), nil
  local function watch()
    interruption = interruption or select(2, pcall(checkpoint))
    if interruption then
      -- The hook now runs at every instruction, which gets out of a loop around pcall.
      debug.sethook(thread, watch, "", 1)
      error("interrupted", 0)
    end
  end
  debug.sethook(thread, watch, "", INSTRUCTIONS_BETWEEN_CHECKPOINTS)
  local returned = table.pack(coroutine.resume(thread, ...))
  debug.sethook(thread)
  local ok, raised = returned[1], returned[2]
  if not ok and not problem.is(raised) then
    raised = debug.traceback(thread, tostring(raised))
  end
  local has_yielded = coroutine.status(thread) == "suspended"
  coroutine.close(thread)

  -- A result that was computed while a signal arrived may be an effect of that signal.
  if interruption then
    error(interruption, 0)
  end
  checkpoint()
  if has_yielded then
    problem.usage("a function of the recipe yielded outside a coroutine")
  elseif not ok then
    error(raised, 0)
  end
  return table.unpack(returned, 2, returned.n)
end

---@param folder Folder
---@param options DriverOptions
---@return Driver
function M.new_driver(folder, options)
  local manifest, lease, progress = folder.manifest, options.lease, options.progress
  local function checkpoint()
    if lease then
      lease:beat()
    end
    if options.checkpoint then
      options.checkpoint()
    end
  end
  local session = options.session or OFFLINE --[[@as Session]]
  if not options.offline and not options.session then
    session = backends.get(manifest.backend).open({
      folder = folder,
      site = options.site or manifest.site,
      on_wait = checkpoint,
      is_brief = options.is_brief,
    })
  end
  local function unit_of(trial)
    return folder:unit(trial)
  end
  if manifest.paired then
    pairing.join(options.state, unit_of)
  end
  return drivers.new({
    state = options.state,
    policy = tables.merge(manifest.policy, { jobs = options.jobs }),
    name = ("%s.%d"):format(manifest.job_name, lease and lease.number or 0),
    session = session,
    checkpoint = checkpoint,
    now = core.system.monotonic,
    date = core.system.now,
    is_brief = options.is_brief,
    is_local = manifest.backend == "local",
    has_requests = function()
      return folder:has_requests()
    end,
    write = function(event, durable)
      if lease then
        lease:confirm_folder()
        journal.append(lease.dir, event, durable)
        -- A driver that has taken over may have missed this event, so this one must stop here.
        lease:confirm()
      end
      if progress and event.event == "verdict" then
        progress:announce(event)
      end
      if not options.keeps_details then
        event.detail = nil
      end
    end,
    unit_of = unit_of,
    points = function()
      return folder:plan().points
    end,
    inspect = function(attempt)
      return inspect(folder, session, attempt)
    end,
    fence = function(attempt)
      return lease ~= nil and records.fence(folder:attempt_path(attempt))
    end,
    measure = function(trial, serial, detail)
      local judge = options.judge()
      if judge and options.checkpoint then
        return call_with_checkpoints(checkpoint, judge, trial, serial, detail)
      elseif judge then
        return judge(trial, serial, detail)
      end
    end,
    tell = function(message)
      if progress then
        progress:tell(message)
      end
    end,
  })
end

return M
