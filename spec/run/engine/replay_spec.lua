local replay = require "tidemark.run.engine.replay"
local states = require "tidemark.run.engine.state"
local tables = require "tidemark.util.tables"

local IDS = { "build-1", 1, 2, 3, 4 }
local ROWS =
  { { "build-1", 1, 1 }, { 1, 1, 1, "build-1" }, { 2, 1, 2, 1 }, { 3, 2, 1 }, { 4, 3, 1 } }

local function pick(choices)
  return choices[math.random(#choices)]
end

---Mostly what a driver would write, and now and then what none would.
local function invent(state, number)
  local id, chance = pick(IDS), math.random(20)
  local trial = state.by_id[id]
  if chance == 1 then
    return { event = pick({ "stop", "reopen", "gone" }), trials = { id }, status = "cancelled" }
  elseif chance == 2 then
    return { event = pick({ "withdraw", "accept" }), name = "s" .. number - 1, id = "7" }
  elseif chance == 3 then
    return {
      event = "submit",
      name = "s" .. number,
      jobs = pick({ { { 3, 4 } }, { { 3 }, { 4 } } }),
    }
  elseif chance == 4 or chance > 5 and not trial.open and trial.status == "pending" then
    local awaits = math.random(10) == 1 and { "m" } or nil
    return { event = "submit", name = "s" .. number, jobs = { { id } }, awaits = awaits }
  end
  return {
    event = "verdict",
    trial = id,
    serial = trial.serial - pick({ 0, 0, 0, 0, 0, 1 }),
    status = pick({ "passed", "failed", "pending" }),
    counts = pick({ true, false }),
    fault = pick({ true, false }),
  }
end

local function name_of(attempt)
  return ("%s.%d of %s"):format(attempt.trial.id, attempt.serial, attempt.submission.name)
end

local function digest(state)
  local trials = tables.map(state.trials, function(trial)
    local fields = tables.merge(trial, { member = false })
    fields.open = trial.open
      and {
        name = name_of(trial.open),
        id = trial.open.submission.id,
        awaits = tables.map(trial.open.awaits or {}, name_of),
        stopping = trial.open.stopping,
      }
    return fields
  end)
  local member = tables.merge(state.members[1], { trials = false })
  local submissions = tables.keys(state.submissions)
  return { trials, member, submissions, state.counts, state.unsettled, state.submitted }
end

local function declared(is_free)
  local state = states.new(is_free)
  state:apply({ event = "member", id = "m" })
  state:apply({ event = "declare", member = "m", trials = ROWS })
  return state
end

describe("a replay", function()
  it("ends in the state that applying each event gives", function()
    for seed = 1, 1000 do
      math.randomseed(seed)
      local plain, quick = declared(true), declared(true)
      local apply, finish = replay.onto(quick)
      for number = 1, math.random(30) do
        local event = invent(plain, number)
        plain:apply(event)
        apply(event)
      end
      finish()
      assert.same(digest(plain), digest(quick), "seed " .. seed)
    end
  end)

  it("books every submission of a run that has prices, and none of one that is free", function()
    for is_free, expected in pairs({ [false] = { "a", "b" }, [true] = {} }) do
      local state = declared(is_free)
      local apply, finish = replay.onto(state)
      apply({ event = "submit", name = "a", jobs = { { 3 } } })
      apply({ event = "verdict", trial = 3, serial = 1, status = "passed" })
      apply({ event = "submit", name = "b", jobs = { { 4 } } })
      finish()
      assert.same(expected, tables.keys(state.ledger.bookings))
    end
  end)
end)
