-- Writes journals as a driver might, with a few events that no driver would write.
local json = require("tidemark.core").json
local states = require "tidemark.run.engine.state"
local tables = require "tidemark.util.tables"

local M = {}

local random, array = math.random, json.array

local function pick(list)
  return list[random(#list)]
end

local function sometimes(one_in, value)
  if random(one_in) == 1 then
    return value
  end
end

local KEYS = { {}, {}, { size = 8 }, { size = 8.0 }, { size = "8" }, { size = 0.5, on = true } }

local function metrics()
  local list = array({})
  for index = 1, random(0, 4) do
    list[index] = {
      name = pick({ "a", "a", 'b "\n' }),
      key = pick(KEYS),
      value = pick({ random(99), random(99) + 0.0, random(), (1 << 53) + 1 }),
      unit = pick({ "s", "s", "s", "ms", false }),
      better = "lower",
      hidden = sometimes(9, true),
      required = sometimes(4, { max = random(2) }),
      later_field = sometimes(9, { 1 }),
    }
  end
  return list
end

local function detail()
  local host = "n" .. random(2)
  return {
    metrics = random(9) > 1 and metrics() or nil,
    seconds = pick({ random(9), random(), random(), random(), -1, false }),
    hosts = sometimes(2, { host }),
    hardware = sometimes(2, { { host = host } }),
    peak_memory_bytes = sometimes(2, random(999)),
    unranked = sometimes(9, "why"),
    warnings = sometimes(9, { "w" .. random(2) }),
  }
end

local function ids(trials)
  return array(tables.map(trials, tables.field("id")))
end

local function some(trials, one_in)
  return ids(tables.filter(trials, function()
    return random(one_in) == 1
  end))
end

local function declarations(emit)
  local members = random(2) == 1 and { "m", "n" } or { false }
  for place, id in ipairs(members[1] and members or {}) do
    emit({ event = "member", id = id, after = place == 2 and { "m" } or nil })
  end
  local id, build = 0, sometimes(2, "build-1")
  for place, member in ipairs(members) do
    local rows = { place == 1 and build and { build, 1, 1 } or nil }
    for point = 3 * place - 2, 3 * place do
      local warmup = sometimes(5, "warmup-" .. point)
      rows[#rows + 1] = warmup and { warmup, point, 0, build }
      for repetition = 1, random(4) do
        id = id + 1
        rows[#rows + 1] = { id, point, repetition, warmup or build }
      end
    end
    local precision = sometimes(3, { min = 1, share = 0.1 })
    emit({ event = "declare", member = member or nil, trials = rows, precision = precision })
  end
end

local function submit(state, emit)
  local jobs = {}
  for _, trial in ipairs(state:pending()) do
    if not trial.open and random(3) == 1 then
      local place = math.max(1, #jobs + random(0, 1))
      jobs[place] = tables.extend(jobs[place] or {}, { trial.id })
    end
  end
  local name = "s" .. state.submitted
  if jobs[1] then
    local awaits = state.member_by_id.m and sometimes(4, { "m" })
    emit({ event = "submit", name = name, time = 1.5, jobs = jobs, awaits = awaits })
    emit(
      random(12) == 1 and { event = "withdraw", name = name }
        or { event = "accept", name = name, id = "7" }
    )
  end
end

local function verdict(attempt, emit)
  local status = random(5) > 1 and "passed" or pick({ "failed", "pending", "cancelled" })
  emit({
    event = "verdict",
    trial = attempt.trial.id,
    serial = attempt.serial,
    status = status,
    reason = status == "failed" and pick({ "expect", "exit" }) or nil,
    message = sometimes(9, "teardown failed"),
    counts = random(20) > 1,
    job = pick({ "7_" .. attempt.element, "7", "7", "\\", false }),
    watched = sometimes(3, { a = random() }),
    detail = random(20) > 1 and detail() or nil,
  })
end

local function charge(state, emit)
  for name, submission in tables.sorted_pairs(state.charges.submissions) do
    local jobs, details = array({}), array({})
    for element, job in ipairs(submission.jobs) do
      local shares = job[2] and tables.map(job, function()
        return random()
      end)
      local cost = random(30) > 1 and { EUR = pick({ 1, 2.0, 0.1 }) } or nil
      jobs[element] = { element = element - 1, cost = cost, estimated = sometimes(9, true) }
      jobs[element].why = sometimes(9, "no record")
      details[element] = { shares = shares, nodes = 1, per_hour = { EUR = random(2) } }
    end
    if random(30) > 1 then
      emit({ event = "charge", name = name, jobs = jobs, detail = details })
    end
  end
end

local POLICY = { repeats = 1, warmup = 0, retries = 0 }
local MANIFEST =
  { path = "/r", site = {}, policy = POLICY, secrets = {}, measure = { metrics = {} } }

local function rare_event(state)
  local trial = pick(state.trials)
  local judged = { { trial = trial.id, serial = 1, status = "failed", reason = "check" } }
  return pick({
    { event = "reparse", measure = MANIFEST.measure, verdicts = judged, detail = { metrics() } },
    { event = "revise", number = 2, manifest = MANIFEST, replaced = { trial.id } },
    { event = "step", trials = { trial.id } },
    {
      event = "submit",
      name = pick({ "s0", "t" .. state.submitted }),
      time = 1,
      jobs = { { trial.id } },
    },
    { event = "withdraw", name = "s" .. random(0, state.submitted) },
    { event = "verdict", trial = trial.id, serial = random(2), status = "passed", counts = true },
    { event = "usage", trial = trial.id, serial = 1, detail = detail() },
  })
end

local function other_event(state)
  local peak = { peak_memory_bytes = random(999), peak_memory_sampled = true }
  local pending = state:pending()
  return pick({
    { event = "usage", trial = pick(state.trials).id, serial = 1, detail = peak },
    { event = "usage", trial = pick(state.trials).id, serial = 1, detail = peak },
    { event = pick({ "gone", "missed", "completing" }), trials = some(state.trials, 2) },
    { event = "stop", trials = some(pending, 4), status = "skipped", reason = "spare" },
    { event = "stop", trials = some(pending, 9), status = "skipped", reason = "dependency" },
    { event = "stop", trials = some(state.trials, 9), status = "cancelled" },
    { event = "reopen", trials = some(state.trials, 9) },
    { event = "budget", amounts = { EUR = 9 } },
  })
end

-- Returns the lines, with their ends.
function M.lines(is_priced)
  local state, lines = states.new(not is_priced), {}
  local function emit(event)
    table.insert(lines, json.encode(event) .. "\n")
    state:apply(json.decode(lines[#lines]))
  end
  declarations(emit)
  for _ = 1, random(12) do
    submit(state, emit)
    for _, attempt in ipairs(state:open_attempts()) do
      if random(3) > 1 then
        verdict(attempt, emit)
      end
    end
    emit(random(12) == 1 and rare_event(state) or other_event(state))
  end
  for _, attempt in ipairs(random(9) > 1 and state:open_attempts() or {}) do
    verdict(attempt, emit)
  end
  for _ = 1, random(2) do
    charge(state, emit)
  end
  return lines
end

return M
