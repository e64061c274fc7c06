-- The policy of a diagnosis. When a round is over it asks the inference for the next, until that
-- has no more to measure or something stands in the way. All that it decides follows from the
-- journal, so another driver goes on with the same rounds.
local allocation = require "tidemark.run.engine.diagnosis.allocation"
local core = require "tidemark.core"
local evidence = require "tidemark.run.engine.diagnosis.evidence"
local hangs = require "tidemark.run.engine.diagnosis.hangs"
local inference = require "tidemark.run.engine.inference"
local states = require "tidemark.run.engine.state"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local array = core.json.array

---If so many groups fail before any gives a value, the recipe is more likely at fault than a node.
local MOST_FAILED_AT_FIRST = 6

---A round that is not over after so many allocations would not be after more.
local MOST_ALLOCATIONS = 8

local MOST_SUSPECTS_TOLD = 5

---@param trial Trial
local function is_pending(trial)
  return trial.status == "pending"
end

---@param state State
---@param rounds integer  that are over
---@return Inference
local function infer(state, rounds)
  local diagnosis = assert(state.diagnosis)
  return inference.step({
    hosts = diagnosis.hosts,
    switches = diagnosis.switches,
    sizes = tables.map(diagnosis.points, tables.field("size")),
    better = (evidence.example(state.trials) or {}).better or "higher",
    threshold = diagnosis.threshold,
    seed = diagnosis.seed,
    rounds = rounds,
    lost = tables.keys(diagnosis.lost),
    measurements = evidence.measurements(state, rounds),
  })
end

---A group is warmed up if one of its hosts has not yet run a group of that size.
---@param state State
---@param groups string[][]
---@return table event
local function round_event(state, groups)
  local diagnosis, last, point_of, is_warm = assert(state.diagnosis), {}, {}, {}
  for index, point in ipairs(diagnosis.points) do
    point_of[point.size], is_warm[index] = index, {}
  end
  for _, trial in ipairs(state.trials) do
    last[trial.kind] = (last[trial.kind] or 0) + 1
    for _, host in ipairs(diagnosis.warmup > 0 and trial.hosts or {}) do
      is_warm[trial.point][host] = true
    end
  end
  local event = { event = "round", trials = {}, hosts = {} }
  local function add(kind, hosts, repetition, after)
    last[kind] = (last[kind] or 0) + 1
    local id = kind == "trial" and last[kind] or "warmup-" .. last[kind]
    table.insert(event.trials, { id, point_of[#hosts], repetition, after })
    table.insert(event.hosts, hosts)
    return id
  end
  for _, hosts in ipairs(groups) do
    local is_cold = tables.any(hosts, function(host)
      return not is_warm[point_of[#hosts]][host]
    end)
    local build = diagnosis.points[point_of[#hosts]].build
    local after = build and "build-" .. build
    for repetition = is_cold and 1 - diagnosis.warmup or 1, 0 do
      after = add("warmup", hosts, repetition, after)
    end
    add("trial", hosts, #diagnosis.rounds + 1, after)
  end
  return event
end

---@param settings DiagnosisSettings
---@return table[] events  that begin the journal: the settings, the builds and the first round
function M.events(settings)
  local builds = tables.keys(tables.set(tables.map(settings.points, tables.field("build"))))
  local rows = tables.map(builds, function(build)
    return { "build-" .. build, build, 1 }
  end)
  local events = {
    tables.merge(settings, { event = "diagnose" }),
    { event = "declare", trials = array(rows) },
  }
  local state = states.new(true)
  state:apply(events[1])
  return tables.extend(events, { round_event(state, infer(state, 0).groups) })
end

---@param driver Driver
---@param stopped? { reason: string, message: string }
---@param step? Inference  the last, if it is at hand
local function conclude(driver, stopped, step)
  local state = driver.state
  local rounds = state.diagnosis.rounds
  local last = rounds[#rounds]
  local is_over = not tables.any(last, is_pending) and not select(2, evidence.split(state, last))[1]
  local event = { event = "conclude", rounds = #rounds - (is_over and 0 or 1), stopped = stopped }
  -- The round that showed the metric to be unusable says nothing about its groups.
  step = step or infer(state, (stopped or {}).reason == "metric" and #rounds - 1 or event.rounds)
  for _, list in ipairs({ "findings", "suspects", "untested", "kinds" }) do
    event[list] = array(step[list])
  end
  event.pairs_met = step.pairs_met
  driver:record(event, true)
end

---@param state State
---@return { reason: string, message: string }? stopped  if no group has given a value, nor will
local function why_no_values(state)
  if evidence.example(state.trials) then
    return nil
  end
  local failed = evidence.measurements(state, #state.diagnosis.rounds)
  for _, measurement in ipairs(failed) do
    local verdict = assert(measurement.trial.verdict)
    if verdict.evidence then
      return { reason = "metric", message = verdict.evidence.lack }
    elseif #failed >= MOST_FAILED_AT_FIRST or verdict.reason == "missing_metric" then
      local message = "no group has given a value, so the recipe may be at fault; trial %s: %s"
      return { reason = "failed", message = message:format(measurement.trial.id, verdict.message) }
    end
  end
end

local ZERO = "'%s' is 0 in trial %s, and a diagnosis needs values above 0"

---Where lower is better, 0 may be the best of counts or the time of a program that did nothing.
---@param trial Trial
local function has_zero(trial)
  return evidence.value(trial) == 0
end

---@param state State  whose newest round is over
---@return { reason: string, message: string }? stopped
local function obstacle(state)
  local rounds = state.diagnosis.rounds
  local measured, all_hindered = evidence.split(state, rounds[#rounds])
  local hindered, zero = all_hindered[1], tables.find(measured, has_zero)
  if zero then
    return { reason = "metric", message = ZERO:format(state.diagnosis.metric, zero.id) }
  elseif not hindered then
    return why_no_values(state)
  end
  return {
    reason = hindered.verdict.reason or hindered.status,
    message = evidence.why_none(hindered),
  }
end

---@param cause Cause
local function name_of(cause)
  return cause.switch or table.concat(cause.hosts, "+")
end

---@param state State  whose newest round is over
---@param step Inference
---@return string
local function describe_round(state, step)
  local number = #state.diagnosis.rounds
  local measured, sizes = evidence.split(state, state.diagnosis.rounds[number]), {}
  for index, alike in ipairs(tables.group(measured, tables.field("point"))) do
    sizes[index] = ("%s of %d"):format(text.plural(#alike, "group"), #alike[1].hosts)
  end
  local failed = #measured - #tables.filter(measured, evidence.value)
  sizes[#sizes + 1] = failed > 0 and failed .. " failed" or nil
  local parts =
    { ("round %d: %s"):format(number, sizes[1] and table.concat(sizes, ", ") or "no result") }
  local lost = tables.keys(state.diagnosis.lost)
  parts[2] = lost[1] and "lost " .. text.hosts(lost)
  for _, list in ipairs({ { "found", step.findings }, { "suspected", step.suspects } }) do
    local names = tables.map(list[2], name_of)
    local words = names[MOST_SUSPECTS_TOLD + 1] and #names .. " parts" or table.concat(names, ", ")
    parts[#parts + 1] = names[1] and list[1] .. " " .. words
  end
  return table.concat(parts, "; ")
end

---@param driver Driver  whose newest round is over
local function choose_round(driver)
  local state = driver.state
  local stopped = obstacle(state)
  local step = not stopped and infer(state, #state.diagnosis.rounds) or nil
  if step then
    driver.tell(describe_round(state, step))
  end
  if step and step.groups[1] then
    driver.allocations = 0
    driver:record(round_event(state, step.groups))
  else
    allocation.release(driver)
    conclude(driver, stopped, step)
  end
end

---@param trial Trial
local function awaits_build(trial)
  return is_pending(trial) and trial.kind == "build"
end

---@param trial Trial
local function is_due(trial)
  return is_pending(trial) and (not trial.after or trial.after.status == "passed")
end

local FRUITLESS = {
  status = "failed",
  reason = "lost",
  message = ("%d allocations have ended before its round was over"):format(MOST_ALLOCATIONS),
}

---Takes the diagnosis one step further. The driver has seen to the builds, and to the trials whose
---build or warm-up has failed, as in any run.
---@param driver Driver
---@param limits fun(): Limits
---@return boolean has_more  it is to be called again at once
function M.look(driver, limits)
  local state = driver.state
  local diagnosis = assert(state.diagnosis)
  local held, round = diagnosis.held, diagnosis.rounds[#diagnosis.rounds]
  if held and not diagnosis.conclusion then
    allocation.note_deaths(driver, held)
  end
  if held and held.open > 0 then
    allocation.hand_over(driver, held)
    allocation.check_queued(driver, held)
    hangs.stop(driver)
    return false
  elseif diagnosis.conclusion or held and allocation.has_ended(held) then
    allocation.release(driver)
  end
  if diagnosis.conclusion and state.open == 0 then
    driver:stop(state:pending(), { status = "cancelled", message = "the diagnosis has ended" })
  end
  local allowed = limits()
  if diagnosis.conclusion or allowed.window == 0 or tables.any(state.trials, awaits_build) then
    return false
  end
  local unfinished = state.unfinished
  allocation.give_up_hosts(driver, round)
  if not tables.any(round, is_pending) then
    choose_round(driver)
    round = diagnosis.rounds[#diagnosis.rounds]
  end
  local due = tables.filter(round, is_due)
  due = table.move(due, 1, math.min(#due, driver.policy.max_parallel or #due), 1, {})
  if due[1] and driver.allocations >= MOST_ALLOCATIONS and not diagnosis.held then
    driver:stop(due, FRUITLESS)
  elseif due[1] then
    allocation.start(driver, due, allowed)
  end
  return state.open == 0 and state.unfinished ~= unfinished
end

---Ends the diagnosis with what its rounds have shown, also if no trial is there to be cancelled.
---@param driver Driver
---@param message string
function M.cancel(driver, message)
  if not driver.state.diagnosis.conclusion then
    conclude(driver, { reason = "cancelled", message = message })
  end
end

---Evidence is never measured again, since only the bad luck would be dropped. The exception is a
---diagnosis without any value, whose recipe was at fault.
---@param state State
---@return (integer|string)[]? ids  of the trials that let a stopped diagnosis go on
function M.to_repeat(state)
  local conclusion = state.diagnosis.conclusion
  if not (conclusion and conclusion.stopped) or conclusion.stopped.reason == "metric" then
    return nil
  end
  local rounds, again = state.diagnosis.rounds, {}
  local measured, hindered = evidence.split(state, rounds[#rounds])
  for _, trial in
    ipairs(tables.extend(hindered, not evidence.example(state.trials) and measured or {}))
  do
    while trial and trial.status ~= "passed" and trial.status ~= "pending" do
      again[trial.id], trial = true, trial.after
    end
  end
  return array(tables.keys(again))
end

return M
