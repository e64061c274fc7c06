-- Brings a run's state up to date for someone who only looks. Nothing is submitted or cancelled;
-- what has ended is judged, and journalled if no driver is there to do it.
local attach = require "tidemark.run.attach"
local core = require "tidemark.core"
local journal = require "tidemark.run.store.journal"
local judging = require "tidemark.run.measure.judging"
local leases = require "tidemark.util.lease"
local problem = require "tidemark.util.problem"

local M = {}

local function no_room()
  return { window = 0 }
end

---@param folder Folder
---@return boolean
local function can_see_jobs(folder)
  local manifest = folder.manifest
  local is_elsewhere = manifest.backend == "local" and manifest.host ~= core.system.identity().host
  return folder:is_own() and not is_elsewhere
end

---@param folder Folder
---@param new_tracker NewCostTracker
---@param with_details? boolean
---@return State state
---@return { driver?: Holder, notes: string[] } extras
function M.state(folder, new_tracker, with_details)
  local holder = leases.holder(folder.path)
  local is_online, taken = can_see_jobs(folder), nil
  if is_online and not holder then
    -- A folder that cannot be written is read all the same.
    taken = problem.catch(leases.take, folder.path, true)
  end
  local lease <close> = taken
  local state, notes = journal.read(folder, with_details), {}
  -- Prices are asked for only if they can be kept, or are about to be shown.
  local is_priced = is_online and folder.manifest.prices and (lease or with_details)
  if next(state.submissions) or is_priced and next(state.ledger.unsure) then
    local driver = attach.driver(folder, {
      state = state,
      lease = lease,
      offline = not is_online,
      is_brief = true,
      keeps_details = with_details,
      judge = judging.lazy(folder, state, notes),
    })
    driver:observe()
    driver:advance(no_room)
    if driver.trouble then
      table.insert(notes, "this may be out of date: " .. driver.trouble)
    elseif lease then
      driver:collect_usage(true)
    end
    local tracker = is_priced and not driver.trouble and new_tracker(folder, driver)
    if tracker then
      tracker:finish()
      notes[#notes + 1] = with_details and tracker.trouble and "not priced: " .. tracker.trouble
        or nil
    end
  end
  if holder and holder.brief then
    holder = nil
  end
  return state, { driver = holder, notes = notes }
end

return M
