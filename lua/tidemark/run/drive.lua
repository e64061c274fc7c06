-- Drives a run to its end, or until its jobs are submitted (detach) or have stopped (cancel).
local backends = require "tidemark.backend"
local core = require "tidemark.core"
local driver_io = require "tidemark.run.driver_io"
local fetch = require "tidemark.job.cache.fetch"
local frozen = require "tidemark.run.measure.frozen"
local journal = require "tidemark.run.store.journal"
local leases = require "tidemark.util.lease"
local leftovers = require "tidemark.run.leftovers"
local lfs = require "lfs"
local loader = require "tidemark.recipe.loader"
local measures = require "tidemark.run.measure"
local problem = require "tidemark.util.problem"
local selection = require "tidemark.run.engine.selection"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"
local text = require "tidemark.util.text"

local M = {}

---@class DriveOptions
---@field mode? "detach"|"cancel"  by default the run is driven to its end
---@field jobs? integer
---@field failed? boolean  also repeats the trials that failed
---@field doubted? table<integer, any>  ids of trials that count as failed, even if they passed
---@field only? integer[]  which of those
---@field budget? GivenBudget
---@field change? Change  revises the run first
---@field quiet? boolean

---To detach or cancel, the driver waits at most this many seconds for Slurm's confirmation.
local LONGEST_CONFIRMATION = 60

---A wait for the lease is explained after this many seconds.
local QUIET_WAIT = 3
local WATCHING = "%s drove this run, and is silent; it is replaced if that lasts for %d s"

local CANCELLED = { status = "cancelled", message = "cancelled on request" }
local INTERRUPTED = { status = "pending", message = "interrupted" }

---@param folder Folder
---@return Lease
local function take_lease(folder)
  local has_told = false
  while true do
    local lease, holder = leases.take(folder.path)
    if lease then
      return lease
    end
    ---@cast holder Holder
    local who = ("process %d on %s"):format(holder.pid, text.printable(holder.host))
    if not holder.brief and not holder.silence then
      problem.raise("EBUSY", "this run is being driven by " .. who)
    elseif not has_told and (holder.silence or 0) > QUIET_WAIT then
      has_told = true
      terminal.say(WATCHING:format(who, leases.SILENCE))
    end
    core.process.wait({}, 0.1)
  end
end

---@param backend string
---@param measure Measure
function M.check_detachable(backend, measure)
  if not backends.get(backend).can.detach then
    problem.usage("--detach needs Slurm; on this machine use nohup or tmux")
  end
  for _, part in pairs(frozen.parts(measure)) do
    if part.has_functions and not part.source then
      local what = "a recipe with functions in check or metrics must be in a file to detach"
      problem.usage("%s, since they are needed later", what)
    end
  end
end

---@param folder Folder
---@param state State
function M.check_can_go_on(folder, state)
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
  for _, name in ipairs(manifest.secrets) do
    if not os.getenv(name) then
      problem.usage("the recipe needs the secret %s; export it in this shell", name)
    end
  end
end

---@param state State
---@return Attempt[] attempts  that are open, except those that only lack a judge
local function live_attempts(state)
  return tables.filter(state:open_attempts(), function(attempt)
    return not attempt.is_unjudged
  end)
end

---@param attempt Attempt
local function awaits_confirmation(attempt)
  return attempt.stopping or not (attempt.submission.id or attempt.is_running)
end

---@param attempt Attempt
local function is_replaced(attempt)
  return attempt.trial.is_replaced
end

---@param folder Folder
---@param driver Driver
---@return boolean any
function M.handle_requests(folder, driver)
  return folder:take_requests(function(request)
    local ids = request.cancel ~= "all" and request.cancel or nil
    driver:stop(selection.to_cancel(driver.state, ids), CANCELLED)
    if driver.state.diagnosis then
      require("tidemark.run.engine.diagnosis").cancel(driver, CANCELLED.message)
    end
    driver:cancel_unwanted(driver.state:open_attempts())
  end)
end

---Reopens the trials that a new budget or --failed gives another chance.
---@param folder Folder
---@param driver Driver
---@param options DriveOptions
---@param tracker? CostTracker
local function reopen(folder, driver, options, tracker)
  -- A request to cancel that is left from before must not hit the trials that are now repeated.
  M.handle_requests(folder, driver)
  if tracker and options.budget then
    tracker:set_budget(options.budget)
  end
  if options.failed and driver.state.diagnosis then
    local again = require("tidemark.run.engine.diagnosis").to_repeat(driver.state)
    if again then
      driver:record({ event = "reopen", trials = again })
    end
  elseif options.failed then
    driver:cancel_unwanted(driver:observe())
    local runnable = require("tidemark.run.standby").runnable(folder, driver)
    for id in pairs(options.doubted or {}) do
      local trial = driver.state.by_id[id]
      runnable[#runnable + 1] = trial.status == "passed" and trial or nil
    end
    local again = selection.to_repeat(driver.state, options.only, runnable)
    if #again > 0 then
      driver:record({ event = "reopen", trials = again })
    end
  end
end

---@param folder Folder
---@param driver Driver
---@param options DriveOptions
---@param progress Progress
---@param tracker? CostTracker
---@param hooks RunHooks
local function work(folder, driver, options, progress, tracker, hooks)
  if options.failed or options.budget then
    reopen(folder, driver, options, tracker)
  end
  local state, session = driver.state, driver.session
  local deadline, open, is_due = core.system.monotonic() + LONGEST_CONFIRMATION, {}, true
  local diagnosis = state.diagnosis and require "tidemark.run.engine.diagnosis"
  local function limits()
    -- A replaced job must end first, since the build that replaces it may get its folder.
    local is_replacing = state.revision and tables.any(state:open_attempts(), is_replaced)
    if options.mode == "cancel" or is_replacing then
      return { window = 0 }
    end
    local offered = session:limits(driver.policy, options.mode == "detach")
    if folder.manifest.paired and driver.is_local then
      offered.window, offered.allocation = 1, driver.name
    end
    return tracker and tracker:restrict(offered) or offered
  end
  local gate = folder.manifest.against
    and options.mode ~= "cancel"
    and require "tidemark.run.engine.gate"
  local function undecided()
    return hooks.undecided(folder)
  end
  while true do
    driver.checkpoint()
    if M.handle_requests(folder, driver) or is_due then
      driver:cancel_unwanted(driver:observe())
      if tracker then
        tracker:collect()
      end
      repeat
        driver:advance(limits)
      until not (
          gate and gate.look(driver, undecided) or diagnosis and diagnosis.look(driver, limits)
        )
      driver:collect_usage(false)
      open = live_attempts(state)
    end
    local may_leave = not tables.any(open, awaits_confirmation)
      or core.system.monotonic() > deadline
    if state.unfinished == 0 or options.mode and may_leave then
      break
    end
    progress:update(state, driver.trouble or tracker and tracker:why_waiting())
    is_due = session:wait(open, state:has_work_waiting())
  end
  driver:collect_usage(true)
  if tracker and not driver.trouble then
    tracker:finish()
  end
end

---Local processes would run on unwatched, so they are stopped. `resume` repeats their trials.
local function stop_children(driver)
  driver:stop(tables.map(driver.state:open_attempts(), tables.field("trial")), INTERRUPTED)
  while #live_attempts(driver.state) > 0 do
    driver:cancel_unwanted(live_attempts(driver.state))
    driver.session:wait({}, false)
    driver:observe()
  end
end

---Finds the judge and the site. A user who resumes a run trusts its folder, so the folder's recipe
---and site are used. Cancelling must work without that trust, and even if the recipe is broken.
---@param folder Folder
---@param state State
---@param options DriveOptions
---@param notes string[]
---@return fun(): RunJudge? find_judge
---@return table site
local function prepare(folder, state, options, notes)
  if options.mode == "cancel" then
    return measures.lazy_judge(folder, state, notes), loader.trusted_site(folder)
  end
  M.check_can_go_on(folder, state)
  local may_submit = options.failed or options.budget or state.unfinished > #state:open_attempts()
  if may_submit and not folder.has_fresh_inputs then
    fetch.confirm(folder:plan().assets, options.quiet)
  end
  folder.has_fresh_inputs = nil
  local judge, why_not = measures.find_judge(folder, state, true, measures.not_judged)
  if not judge then
    problem.usage("this run cannot go on: %s", why_not)
  end
  return function()
    return judge
  end, folder.manifest.site
end

---A driver that has done its work leaves only the jobs that a later one is to judge.
---@param folder Folder
---@param site table
---@param driver Driver
---@param options DriveOptions
local function account_for_jobs(folder, site, driver, options)
  if driver.session.list_jobs then
    terminal.say_all(leftovers.cancel_strays(folder, site, driver.state, driver))
  end
  local left = leftovers.of(live_attempts(driver.state))
  if #left > 0 and options.mode == "detach" and not options.quiet then
    terminal.say("its jobs are with Slurm: " .. leftovers.words(left))
  end
end

---@param folder Folder
---@param lease Lease
---@param options DriveOptions
---@return State state  after the revision, if one is asked for
local function read_state(folder, lease, options)
  local change = options.change
  local state = journal.read(folder, change and change.reload)
  if options.mode == "cancel" then
    return state
  elseif state.diagnosis and (change or options.only or options.jobs or options.mode) then
    problem.usage("a diagnosis goes on as it was planned, and takes only --budget and --failed")
  elseif options.budget and not folder.manifest.prices then
    problem.usage("--budget needs Slurm; this run's trials cost nothing")
  elseif
    folder.manifest.paired
    and folder.manifest.backend == "local"
    and (options.jobs or 1) > 1
  then
    problem.usage("this run's trials must take turns on one machine; leave out -j")
  end
  if not (change and change.reload or folder.has_fresh_inputs) then
    local edited = measures.edited_source(folder)
    if edited then
      problem.usage("this run cannot go on: %s", edited)
    end
  end
  if options.mode == "detach" then
    M.check_detachable(folder.manifest.backend, folder.manifest.measure)
  end
  if change then
    M.check_can_go_on(folder, state)
    change = tables.merge(change, { failed = options.failed and not options.only })
    local lines = require("tidemark.run.revise").run(folder, lease, state, change)
    terminal.say_all(not options.quiet and lines or {})
    state = journal.read(folder)
  end
  if not (change and change.reload or folder.has_fresh_inputs) then
    require("tidemark.run.edits").check(folder, state, options)
  end
  return state
end

---@param folder Folder
---@param options DriveOptions
---@param hooks RunHooks
---@return State state, string? trouble, string? code
function M.run(folder, options, hooks)
  local lease <close> = take_lease(folder)
  local state, device = read_state(folder, lease, options), lfs.attributes(folder.path, "dev")
  if state.unfinished == 0 and not options.failed and not options.budget then
    folder.has_fresh_inputs = nil
    folder:take_requests(function() end)
    if options.mode == "cancel" and folder:is_own() then
      terminal.say_all(leftovers.cancel_strays(folder, loader.trusted_site(folder), state))
    end
    return state
  end
  local notes = {}
  local find_judge, site = prepare(folder, state, options, notes)

  local guard <close> = core.signals.catch()
  local progress <close> = hooks.progress(options.quiet)
  local is_stopping = false
  local driver <close> = driver_io.new_driver(folder, {
    state = state,
    lease = lease,
    jobs = options.jobs,
    progress = progress,
    site = site,
    judge = function()
      -- The user may be interrupting precisely because a function of the recipe hangs.
      return not is_stopping and find_judge() or nil
    end,
    checkpoint = function()
      if guard:received() and not is_stopping then
        problem.raise("EINTR", "interrupted")
      end
    end,
  })
  -- Prices can be functions, and cancelling must run no code from another user's folder.
  local may_run_code = options.mode ~= "cancel" or folder:is_own()
  local tracker
  local ok, failure = pcall(function()
    tracker = may_run_code and hooks.cost_tracker(folder, driver) or nil
    work(folder, driver, options, progress, tracker, hooks)
  end)
  terminal.say_all(notes)
  if ok then
    account_for_jobs(folder, site, driver, options)
    if tracker and tracker.is_holding and not driver.trouble then
      return state, tracker:why_waiting() or "the budget holds them until other jobs end", "EFULL"
    end
    return state, driver.trouble, driver.trouble_code
  end

  ---@cast failure Problem|{ signal?: string }
  local is_gone = lease:is_folder_gone()
  if problem.is(failure) and failure.code == "EINTR" then
    failure.signal, is_stopping = guard:received(), true
    if not driver.session.durable and not is_gone then
      stop_children(driver)
    end
  end
  -- A background job would otherwise wait for partners that nobody is left to submit.
  pcall(function()
    lease:confirm()
    lease:confirm_folder()
    driver:update_partners(true)
  end)
  local words = leftovers.after_failure({
    folder = folder,
    site = site,
    driver = driver,
    device = is_gone and device or nil,
  })
  if words and problem.is(failure) then
    failure.message = ("%s; %s"):format(failure.message, words)
  elseif words then
    terminal.say(words)
  end
  error(failure, 0)
end

return M
