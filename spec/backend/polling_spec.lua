local paces = require "tidemark.backend.slurm.polling"

-- Questions in the minute that starts at `from`, by a run that began at 0.
local function questions(from, has_news, fruitful)
  local pace, count = paces.new(0), 0
  for tick = 1, (from + 60) * 20 do
    local now = tick / 20
    if pace:is_due(now, has_news) then
      pace:note_question(now, fruitful)
      count = count + (now > from and 1 or 0)
    end
  end
  return count
end

local function always()
  return true
end

local function never()
  return false
end

describe("the pace of questions to Slurm", function()
  it("falls to one a minute as the wait grows", function()
    assert.is_true(questions(0, never) <= 15)
    assert.is_true(questions(60, never) < questions(0, never))
    assert.equal(1, questions(600, never))
  end)

  it("falls even while jobs keep ending", function()
    assert.is_true(questions(60, always, true) < questions(0, always, true))
    assert.is_true(questions(600, always, true) <= 11)
  end)

  it("falls when the folder's news keeps proving false", function()
    assert.equal(1, questions(600, always, false))
  end)
end)

describe("the pace of submissions", function()
  it("pauses twice as long after each setback, until one is accepted", function()
    local pace = paces.new(0)
    pace:hold_back(0)
    pace:hold_back(1)
    assert.equal(0, pace:room(2.9))
    assert.equal(1000, pace:room(3))
    pace:note_accepted()
    pace:hold_back(3)
    assert.equal(1000, pace:room(4))
  end)

  it("finds a submit limit by halving, and tries it again later", function()
    local pace = paces.new(0)
    pace:note_full(0, 10, 0)
    assert.equal(5, pace.array)
    pace:note_full(0, 1, 7)
    assert.equal(7, pace:room(1))
    assert.equal(1000, pace:room(301))
  end)
end)
