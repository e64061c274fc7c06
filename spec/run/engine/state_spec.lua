local states = require "tidemark.run.engine.state"
local tables = require "tidemark.util.tables"

local function declared(is_free)
  local state = states.new(is_free)
  state:apply({ event = "declare", trials = { { 1, 1, 1 }, { 2, 2, 1 }, { 3, 3, 1 } } })
  return state
end

local function place_of(attempt)
  return { attempt.trial.id, attempt.element, attempt.position, #attempt.job }
end

describe("a run's state", function()
  it("gives each attempt its place, in a submission of one job or of several", function()
    for jobs, expected in pairs({
      [{ { 1, 2 } }] = { { 1, 0, 1, 2 }, { 2, 0, 2, 2 } },
      [{ { 1, 2 }, { 3 } }] = { { 1, 0, 1, 2 }, { 2, 0, 2, 2 }, { 3, 1, 1, 1 } },
    }) do
      local state = declared()
      state:apply({ event = "submit", name = "a", jobs = jobs })
      assert.same(expected, tables.map(state.submissions.a.attempts, place_of))
    end
  end)

  it("keeps a submission until its last attempt has a verdict of its own serial", function()
    local state = declared()
    state:apply({ event = "submit", name = "a", jobs = { { 1, 2 } } })
    state:apply({ event = "verdict", trial = 1, serial = 1, status = "passed" })
    state:apply({ event = "verdict", trial = 2, serial = 2, status = "passed" })
    assert.same({ "a" }, tables.keys(state.submissions))
    state:apply({ event = "verdict", trial = 2, serial = 1, status = "failed" })
    assert.same({}, state.submissions)
    assert.same({ 1, 1, 1 }, { state.counts.passed, state.counts.failed, state.unfinished })
  end)

  it("keeps the submissions of a run that has prices, and none of one that is free", function()
    for is_free, expected in pairs({ [false] = { "a", "b" }, [true] = {} }) do
      local state = declared(is_free)
      state:apply({ event = "submit", name = "a", jobs = { { 1 } } })
      state:apply({ event = "verdict", trial = 1, serial = 1, status = "passed" })
      state:apply({ event = "submit", name = "b", jobs = { { 2 } } })
      assert.same(expected, tables.keys(state.charges.submissions))
    end
  end)
end)
