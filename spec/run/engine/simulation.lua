-- The real driver against a simulated cluster, and what must hold of every run there.
local assert = require "luassert"
local drivers = require "tidemark.run.engine.driver"
local json = require("tidemark.core").json
local pairing = require "tidemark.run.engine.pairing"
local schedule = require "tidemark.run.engine.schedule"
local selection = require "tidemark.run.engine.selection"
local shape = require "tidemark.run.store.shape"
local shapes = require "tidemark.run.store.shapes"
local simulated = require "spec.support.simulated_cluster"
local states = require "tidemark.run.engine.state"
local tables = require "tidemark.util.tables"

local M = {}

local LONGEST_RUN = 3000

local FAULTS = {
  crash = 0.03,
  unreachable = 0.2,
  full = 0.2,
  swallowed = 0.1,
  unanswered = 0.2,
  late = 0.2,
  query = 0.3,
  delay = 0.5,
  slow_disk = 0.5,
  kill = 0.08,
  requeue = 0.05,
  clock = 0.5,
}

local function pick(choices)
  return choices[math.random(#choices)] or nil
end

M.pick = pick

-- `marks` is the chance that a point is expected to fail.
function M.invent(marks)
  local case = { odds = {}, points = {}, builds = math.random(0, 2), bad = {} }
  for _, fault in ipairs(tables.keys(FAULTS)) do
    case.odds[fault] = pick({ 0, FAULTS[fault] })
  end
  for index = 1, math.random(5) do
    local group = math.random(3)
    case.points[index] = {
      group = group,
      request = { is_refused = group == 3 and case.odds.full > 0, time = 60 },
      build = case.builds > 0 and math.random(case.builds) or nil,
      expected_failure = marks and math.random() < marks and "known" or nil,
    }
  end
  case.policy =
    { repeats = math.random(3), warmup = pick({ 0, 0, 1, 2 }), retries = pick({ 0, 1, 3 }) }
  case.pack, case.parallel_jobs, case.array =
    pick({ false, 3 }), pick({ false, 1, 3 }), pick({ 1, 2, 100 })
  case.ahead, case.cancel_at = pick({ false, true }), pick({ false, false, math.random(20) })
  return case
end

local function replay(journal, clock)
  local state = states.new(nil, clock)
  for _, line in ipairs(journal) do
    local event = json.decode(line)
    assert.is_nil(shape.complaint(shapes.events[event.event], event))
    state:apply(event)
  end
  return state
end

local function new_driver(case, cluster, journal, number)
  -- The drivers run on three machines, whose monotonic clocks have nothing in common.
  local machine = cluster:happens("clock") and math.random(3) or 1
  local state = replay(journal, "machine " .. machine)
  local function unit_of(trial)
    return trial.kind == "build" and { group = 0, request = {} } or case.points[trial.point]
  end
  pairing.join(state, unit_of)
  return drivers.new({
    state = state,
    policy = case.policy,
    name = "run." .. number,
    session = cluster,
    unit_of = unit_of,
    write = function(event)
      cluster:maybe_crash()
      table.insert(journal, json.encode(event))
      cluster:maybe_crash()
    end,
    inspect = function(attempt)
      return cluster:inspect(attempt)
    end,
    fence = function(attempt)
      return cluster:fence(attempt)
    end,
    points = function()
      return case.points
    end,
    measure = function(trial)
      local point = case.points[trial.point]
      local metric = { name = "v", key = {}, value = point.is_noisy and trial.repetition or 1 }
      return { status = "passed", score = point.score }, { metric }
    end,
    now = function()
      return cluster.time + 1000 * machine
    end,
    date = function()
      return 1e9 + cluster.time + cluster:clock_error()
    end,
    has_requests = function()
      return false
    end,
    checkpoint = function() end,
    tell = function() end,
  })
end

local function one_pass(case, cluster, driver)
  if case.cancel_at and cluster.time >= case.cancel_at and not case.cancelled then
    local victims = tables.filter(driver.state.trials, function(trial)
      return trial.kind == "trial" and trial.status == "pending" and trial.id % 2 == 0
    end)
    driver:stop(victims, { status = "cancelled" })
    case.cancelled = true
  end
  driver:cancel_unwanted(driver:observe())
  local rounds = 0
  driver:advance(function()
    rounds = rounds + 1
    return {
      window = rounds > 6 and 0 or not case.ahead and case.parallel_jobs or 1000,
      ahead = case.ahead,
      parallel_jobs = case.parallel_jobs,
      pack = case.pack,
      array = function()
        return case.array
      end,
      longest = function()
        return math.huge
      end,
    }
  end)
end

local function create(case)
  local cluster = simulated.new(case.odds, function(id)
    if case.bad[id] == nil then
      case.bad[id] = math.random() < 0.1
    end
    return case.bad[id]
  end, case.is_endless)
  local journal = tables.map(schedule.events(case.points, case.policy, case.members), json.encode)
  return cluster, journal
end

local function drive(case, cluster, journal)
  local function successor()
    case.drivers = (case.drivers or 0) + 1
    return new_driver(case, cluster, journal, case.drivers)
  end
  local driver = successor()
  while driver.state.unfinished > 0 do
    assert(cluster.time < LONGEST_RUN, "the run never ends")
    local ok, raised = pcall(one_pass, case, cluster, driver)
    if not ok then
      assert(raised == simulated.CRASH or raised.code == "ESLURM", raised)
      driver = successor()
    end
    for _ = 1, ok and 1 or pick({ 0, 0, 12 }) do
      cluster:tick()
    end
  end
  -- Jobs that turn up after the end must find nothing to do.
  for _ = 1, 30 do
    cluster:tick()
  end
  assert.same(driver.state.counts, replay(journal).counts)
  return driver.state
end

-- A trial that ends in the instant of its job's death cannot be told from a victim, and then the
-- trials that went ahead on the strength of it are doubtful too.
local function is_too_close(run)
  return run.job.cause and run.job.ended - run.ended < 1
    or tables.filter(run.awaited, is_too_close)[1]
end

-- What follows a member without a driver runs anew if a trial of that member is tried again.
local function may_be_premature(case, trial)
  return case.ahead and trial.member.has_ends_before
end

local function retries_of(case, trial)
  return (trial.member.policy or case.policy).retries
end

local function check_runs(case, trial, runs)
  for index, run in ipairs(runs) do
    local is_doubted = run.killed_by or is_too_close(run) or may_be_premature(case, trial)
    assert(index == #runs or is_doubted or trial.turns, "it ran again after running to its end")
    assert(index == 1 or runs[index - 1].ended <= run.began, "two attempts ran at once")
  end
  local counted = tables.extend({}, trial.earlier)
  counted[#counted + 1] = trial.verdict.counts and trial.verdict or nil
  assert(trial.attempts == #counted, "its attempts are miscounted")
  local folders = tables.set(tables.map(counted, function(verdict)
    return trial.id .. "." .. verdict.serial
  end))
  for _, run in ipairs(runs) do
    assert(folders[run.folder], "an attempt ran and is not counted")
  end
  assert(trial.faults <= retries_of(case, trial) + 1, "it was retried too often")
  if trial.after and trial.status == "passed" then
    assert(trial.after.status == "passed", "it passed without its predecessor")
  end
end

local function has_failed_by_itself(case, trial)
  local verdict = trial.verdict
  if not verdict.serial and verdict.reason ~= "rejected" then
    return trial.after
      and trial.after.status == "failed"
      and has_failed_by_itself(case, trial.after)
  end
  local last = trial.runs[#trial.runs]
  return last and (verdict.reason == "exit" and case.bad[trial.id] or verdict.reason == "timeout")
end

local function check_verdict(case, trial, last)
  local verdict = trial.verdict
  local is_judged_on_last = last
    and verdict.serial
    and last.folder == trial.id .. "." .. verdict.serial
  local is_marked = trial.kind ~= "build" and case.points[trial.point].expected_failure
  if trial.status == "failed" and verdict.expected_failure then
    assert(is_marked and has_failed_by_itself(case, trial), "a failure was excused")
  elseif is_marked and trial.status == "failed" then
    assert(not has_failed_by_itself(case, trial), "the known failure was not expected")
  end
  if trial.status == "passed" or verdict.reason == "unexpected_pass" then
    assert((trial.status == "failed") == (is_marked and trial.kind == "trial" or false))
    assert(is_judged_on_last and not last.killed_by and not case.bad[trial.id], "a false pass")
  elseif is_judged_on_last and not last.killed_by then
    assert(
      is_too_close(last)
        or may_be_premature(case, trial)
        or case.bad[trial.id] and verdict.reason == "exit",
      "a good trial was lost"
    )
  elseif is_judged_on_last and trial.status == "failed" then
    assert(
      verdict.reason == last.killed_by,
      ("%s is called %s"):format(last.killed_by, verdict.reason)
    )
  end
  assert(verdict.reason ~= "lost", "it is called lost, though its fate could be known")
  if verdict.fault and trial.status == "failed" then
    assert(trial.faults == retries_of(case, trial) + 1, "a retry was left unused")
  end
end

local function mark_followers(state)
  for _, member in ipairs(state.members) do
    member.has_ends_before = member.after_end[1] ~= nil
    for _, id in ipairs(member.after) do
      member.has_ends_before = member.has_ends_before or state.member_by_id[id].has_ends_before
    end
  end
end

-- Runs a case to its end, and checks each trial against what really happened.
function M.run(case, seen)
  local cluster, journal = create(case)
  local state = drive(case, cluster, journal)
  mark_followers(state)
  for _, trial in ipairs(state.trials) do
    trial.runs = tables.filter(cluster.runs, function(run)
      return run.trial == trial.id
    end)
  end
  for _, trial in ipairs(state.trials) do
    local ok, message = pcall(function()
      check_runs(case, trial, trial.runs)
      check_verdict(case, trial, trial.runs[#trial.runs])
    end)
    assert(ok, ("trial %s: %s"):format(trial.id, message))
    seen[trial.verdict.reason or trial.status] = true
    seen.expected_failure = seen.expected_failure or trial.verdict.expected_failure
  end
  return state, cluster, journal
end

-- Without a driver, cancelling a waiting job releases the one that waits for it.
function M.check_parallel_jobs(case, cluster, trials, parallel_jobs)
  local runs = {}
  for _, trial in ipairs(trials) do
    tables.extend(runs, trial.runs)
  end
  local is_limited = parallel_jobs and not (case.ahead and cluster.has_cancelled)
  for _, run in ipairs(is_limited and runs or {}) do
    local beside = tables.filter(runs, function(other)
      return other.began <= run.began and run.began < other.ended
    end)
    assert(#beside <= parallel_jobs, "more ran at once than was allowed")
  end
end

-- `resume --failed`, once the commands are mended and the cluster has stopped killing jobs.
function M.repeat_failures(case, cluster, journal)
  case.odds.kill, case.odds.requeue, case.cancel_at = 0, 0, nil
  cluster.is_bad = function()
    return false
  end
  for _, point in ipairs(case.points) do
    point.request.is_refused = false
  end
  local again = selection.to_repeat(replay(journal))
  journal[#journal + 1] = again[1] and json.encode({ event = "reopen", trials = again })
  return drive(case, cluster, journal)
end

-- Gives the fates that were seen. `count` is multiplied by $TIDEMARK_SCHEDULES.
function M.each_seed(count, simulate)
  local seen, failures = {}, {}
  for seed = 1, count * (tonumber(os.getenv("TIDEMARK_SCHEDULES")) or 1) do
    math.randomseed(seed)
    local ok, message = pcall(simulate, seen)
    failures[#failures + 1] = not ok and ("seed %d: %s"):format(seed, message) or nil
  end
  assert.same({}, { table.unpack(failures, 1, math.min(#failures, 12)) }, #failures .. " failed")
  return table.concat(tables.keys(seen), " ")
end

return M
