-- Drives a run: to its end, until its work is with Slurm, or until what is cancelled has stopped.
local attach = require "tidemark.run.attach"
local backends = require "tidemark.backend"
local core = require "tidemark.core"
local fetch = require "tidemark.job.cache.fetch"
local folders = require "tidemark.run.store.folder"
local journal = require "tidemark.run.store.journal"
local judging = require "tidemark.run.measure.judging"
local leases = require "tidemark.util.lease"
local problem = require "tidemark.util.problem"
local selection = require "tidemark.run.engine.selection"
local site_loader = require "tidemark.recipe.site_loader"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"

local M = {}

---@class Folder
---@field has_fresh_inputs? boolean  it was made just now, so its images and datasets are checked

---How long a pass waits for Slurm to confirm a submission or a cancellation.
local LONGEST_PASS = 60

local CANCELLED = { status = "cancelled", message = "cancelled on request" }
local INTERRUPTED = { status = "pending", message = "interrupted" }

---@param folder Folder
---@return Lease
local function take_lease(folder)
  while true do
    local lease, holder = leases.take(folder.path)
    if lease then
      return lease
    end
    ---@cast holder Holder
    if not holder.brief then
      local message = ("this run is being driven by process %d on %s"):format(
        holder.pid,
        holder.host
      )
      if holder.host ~= core.system.identity().host then
        message = message .. "; if it has died, try again in two minutes"
      end
      problem.raise("EBUSY", message)
    end
    core.process.wait({}, 0.1)
  end
end

---@param names string[]
local function check_secrets(names)
  for _, name in ipairs(names) do
    if not os.getenv(name) then
      problem.usage("the recipe needs the secret %s; export it in this shell", name)
    end
  end
end

local function check_can_go_on(folder, state)
  local manifest = folder.manifest
  local has_jobs = next(state.submissions) and manifest.backend ~= "local"
  if folder.path ~= manifest.path and (manifest.anchored or has_jobs) then
    problem.usage(
      "this run was made in %s, and its jobs look for it there; move it back to go on",
      manifest.path
    )
  elseif manifest.backend == "local" and manifest.host ~= core.system.identity().host then
    problem.usage("this run measures the machine %s; resume it there", manifest.host)
  end
  backends.get(manifest.backend).check(manifest.site, folder.path)
end

---@param state State
---@return Attempt[] attempts  that are open for another reason than the want of a judge
local function live_attempts(state)
  return tables.filter(state:open_attempts(), function(attempt)
    return not attempt.is_unjudged
  end)
end

---@param open Attempt[]
local function awaits_confirmation(open)
  for _, attempt in ipairs(open) do
    local is_confirmed = attempt.submission.id or attempt.is_running
    if attempt.stopping or not is_confirmed then
      return true
    end
  end
  return false
end

---@param folder Folder
---@param driver Driver
---@return boolean any
local function grant_requests(folder, driver)
  return folder:take_requests(function(wish)
    local ids = wish.cancel ~= "all" and wish.cancel or nil
    driver:stop(selection.to_cancel(driver.state, ids), CANCELLED)
    driver:cancel_unwanted(driver.state:open_attempts())
  end)
end

---@param driver Driver
---@param ids? integer[]
local function reopen(driver, ids)
  driver:cancel_unwanted(driver:observe())
  local again = selection.to_repeat(driver.state, ids)
  if #again > 0 then
    driver:record({ event = "reopen", trials = again })
  end
end

---@alias NewCostTracker fun(folder: Folder, driver: Driver): CostTracker?

---@class DriveOptions
---@field progress Progress
---@field new_tracker NewCostTracker
---@field mode? "detach"|"cancel"  by default to the end
---@field jobs? integer
---@field failed? boolean  also repeat failures
---@field only? integer[]  which of them
---@field budget? GivenBudget
---@field quiet? boolean

---@param folder Folder
---@param driver Driver
---@param options DriveOptions
---@param progress Progress
---@param tracker? CostTracker
local function loop(folder, driver, options, progress, tracker)
  local state, session = driver.state, driver.session
  local deadline, open, is_due = core.system.monotonic() + LONGEST_PASS, {}, true
  local function limits()
    if options.mode == "cancel" then
      return { window = 0 }
    end
    local offered = session:limits(driver.policy, options.mode == "detach")
    return tracker and tracker:restrict(offered) or offered
  end
  while true do
    driver.checkpoint()
    if grant_requests(folder, driver) or is_due then
      driver:cancel_unwanted(driver:observe())
      if tracker then
        tracker:collect()
      end
      driver:advance(limits)
      driver:collect_usage(false)
      open = live_attempts(state)
    end
    local pass_is_over = not awaits_confirmation(open) or core.system.monotonic() > deadline
    if state.unsettled == 0 or options.mode and pass_is_over then
      return
    end
    progress:update(state, driver.trouble or tracker and tracker:hindrance())
    is_due = session:wait(open, state:has_work_waiting())
  end
end

---@param folder Folder
---@param driver Driver
---@param options DriveOptions
---@param progress Progress
---@param tracker? CostTracker
local function work(folder, driver, options, progress, tracker)
  if options.failed or options.budget then
    -- A request that is left from before must not cancel what is repeated.
    grant_requests(folder, driver)
  end
  if tracker and options.budget then
    tracker:set_budget(options.budget)
  end
  if options.failed then
    reopen(driver, options.only)
  end
  loop(folder, driver, options, progress, tracker)
  driver:collect_usage(true)
  if tracker and not driver.trouble then
    tracker:finish()
  end
end

---Processes of this machine would run on unwatched; they are repeated on `resume`.
local function stop_children(driver)
  driver:stop(tables.map(driver.state:open_attempts(), tables.field("trial")), INTERRUPTED)
  while #live_attempts(driver.state) > 0 do
    driver:cancel_unwanted(live_attempts(driver.state))
    driver.session:wait({}, false)
    driver:observe()
  end
end

local function parting_words(folder, driver)
  local resume, jobs = folders.command("resume", folder.path), next(driver.state.submissions)
  if jobs and driver.session.durable then
    return ("its jobs stay with Slurm\n  to go on:  %s\n  to stop:   %s"):format(
      resume,
      folders.command("cancel", folder.path)
    )
  end
  return "to go on: " .. resume
end

---To go on with a run is to trust its folder. To cancel it is not, and must work whatever has
---become of its recipe.
---@param folder Folder
---@param state State
---@param options DriveOptions
---@param notes string[]
---@return fun(): Judge? find_judge
---@return table site
local function prepare(folder, state, options, notes)
  if options.mode == "cancel" then
    return judging.lazy(folder, state, notes), site_loader.trusted(folder)
  end
  check_can_go_on(folder, state)
  check_secrets(folder.manifest.secrets)
  local may_submit = options.failed or options.budget or state.unsettled > #state:open_attempts()
  if may_submit and not folder.has_fresh_inputs then
    fetch.confirm(folder:plan().assets, options.quiet)
  end
  folder.has_fresh_inputs = nil
  local judge, why_not = judging.find(folder, state, true)
  if not judge then
    problem.usage("this run cannot go on: %s", why_not)
  end
  return function()
    return judge
  end, folder.manifest.site
end

---@param folder Folder
---@param options DriveOptions
---@return State state
---@return string? trouble  with the backend, if a pass ended on some
---@return string? code  "EFULL" if that is only a limit on jobs
function M.run(folder, options)
  local lease <close> = take_lease(folder)
  local state = journal.read(folder)
  if options.budget and not folder.manifest.prices then
    problem.usage("--budget needs Slurm; this run's trials cost nothing")
  elseif state.unsettled == 0 and not options.failed and not options.budget then
    folder:take_requests(function() end)
    return state
  end
  local notes = {}
  local find_judge, site = prepare(folder, state, options, notes)

  local guard <close> = core.signals.catch()
  local progress <close> = options.progress
  local is_stopping = false
  local driver = attach.driver(folder, {
    state = state,
    lease = lease,
    jobs = options.jobs,
    progress = progress,
    site = site,
    judge = function()
      -- The judge may be what the user wants to get away from.
      return not is_stopping and find_judge() or nil
    end,
    checkpoint = function()
      if guard:received() and not is_stopping then
        problem.raise("EINTR", "interrupted")
      end
    end,
  })
  local _ <close> = setmetatable({}, {
    __close = function()
      driver.session:close()
    end,
  })
  local tracker = (options.mode ~= "cancel" or folder:is_own())
      and options.new_tracker(folder, driver)
    or nil
  local ok, failure = pcall(work, folder, driver, options, progress, tracker)
  for _, note in ipairs(notes) do
    terminal.say(note)
  end
  if ok and tracker and tracker.is_holding and not driver.trouble then
    return state, tracker:hindrance() or "the budget holds them until other jobs end", "EFULL"
  elseif ok then
    return state, driver.trouble, driver.trouble_code
  elseif not problem.is(failure) then
    error(failure, 0)
  end
  ---@cast failure Problem|{ signal?: string }
  if failure.code == "EINTR" then
    failure.signal, is_stopping = guard:received(), true
    if not driver.session.durable then
      stop_children(driver)
    end
  end
  failure.message = ("%s; %s"):format(failure.message, parting_words(folder, driver))
  error(failure, 0)
end

return M
