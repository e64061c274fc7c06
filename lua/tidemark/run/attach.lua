-- Connects a driver to a run folder and its backend.
local backends = require "tidemark.backend"
local core = require "tidemark.core"
local drivers = require "tidemark.run.engine.driver"
local fs = require "tidemark.util.fs"
local interruptible = require "tidemark.run.interruptible"
local journal = require "tidemark.run.store.journal"
local judging = require "tidemark.run.measure.judging"
local records = require "tidemark.job.records"
local tables = require "tidemark.util.tables"

local M = {}

---For a folder whose jobs cannot be asked about: only whole status records say anything.
local OFFLINE = { patience = math.huge }

function OFFLINE.observe(_, attempts)
  local job_states = {}
  for _, attempt in ipairs(attempts) do
    job_states[attempt] = { phase = "ended", uncertain = true }
  end
  return job_states
end

function OFFLINE.close() end

---@class Attachment
---@field state State
---@field lease? Lease  without one, nothing is written
---@field offline? boolean
---@field is_brief? boolean  someone waits for an answer
---@field site? table  in place of the folder's
---@field judge fun(): Judge?
---@field keeps_details? boolean
---@field jobs? integer
---@field progress? Progress
---@field checkpoint? fun()  for one who catches signals; it may raise

---@param attachment Attachment
local function writer(attachment)
  local lease, progress = attachment.lease, attachment.progress
  return function(event, durable)
    if lease then
      lease:confirm()
      journal.append(lease.dir, event, durable)
      -- A successor may not have read this event, and then it must not be acted on.
      lease:confirm()
    end
    if progress and event.event == "verdict" then
      progress:announce(event)
    end
    if not attachment.keeps_details then
      event.detail = nil
    end
  end
end

---@param folder Folder
---@param session Session
---@param attempt Attempt
---@return Inspection
local function inspect(folder, session, attempt)
  local dir, successor = folder:attempt_path(attempt), attempt.job[attempt.position + 1]
  local found = records.inspect(dir) --[[@as Inspection]]
  found.fenced = not found.claimed and fs.kind(dir) == "file"
  if found.status and session.disturbance then
    found = tables.merge(found, session:disturbance(dir))
  end
  if found.status and successor then
    local next_one = records.inspect(folder:attempt_path(successor))
    found.followed = next_one.claimed and next_one.restarts == found.restarts
  end
  return found
end

---@param folder Folder
---@param attachment Attachment
---@return Driver
function M.driver(folder, attachment)
  local manifest, lease = folder.manifest, attachment.lease
  local function checkpoint()
    if lease then
      lease:beat()
    end
    if attachment.checkpoint then
      attachment.checkpoint()
    end
  end
  local session = OFFLINE --[[@as Session]]
  if not attachment.offline then
    session = backends.get(manifest.backend).open({
      folder = folder,
      site = attachment.site or manifest.site,
      on_wait = checkpoint,
      is_brief = attachment.is_brief,
    })
  end
  return drivers.new({
    state = attachment.state,
    policy = tables.merge(manifest.policy, { jobs = attachment.jobs }),
    name = ("%s.%d"):format(manifest.job_name, lease and lease.number or 0),
    session = session,
    write = writer(attachment),
    checkpoint = checkpoint,
    now = core.system.now,
    unit_of = function(trial)
      return folder:unit(trial)
    end,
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
      local judge = attachment.judge()
      if not judge then
        return nil
      end
      local facts =
        { trial = trial, serial = serial, attempt = trial.attempts + 1, detail = detail }
      local function assess()
        return judging.assess(judge, folder, folder:unit(trial), facts)
      end
      if attachment.checkpoint then
        return interruptible.call(checkpoint, assess)
      end
      return assess()
    end,
    tell = function(message)
      if attachment.progress then
        attachment.progress:tell(message)
      end
    end,
  })
end

return M
