local pollings = require "tidemark.backend.slurm.polling"

-- Questions in the minute that starts at `from`, by a run that began at 0.
local function questions(from, has_news, any_ended)
  local polling, count = pollings.new(0), 0
  for tick = 1, (from + 60) * 20 do
    local now = tick / 20
    if polling:is_due(now, has_news) then
      polling:note_poll(now, any_ended)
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

describe("the rate of polls", function()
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

describe("the rate of submissions", function()
  it("pauses twice as long after each failure, until one is accepted", function()
    local polling = pollings.new(0)
    polling:back_off(0)
    polling:back_off(1)
    assert.equal(0, polling:most_queued(2.9))
    assert.equal(1000, polling:most_queued(3))
    polling:note_accepted()
    polling:back_off(3)
    assert.equal(1000, polling:most_queued(4))
  end)

  it("finds a submit limit by halving, and tries it again later", function()
    local polling = pollings.new(0)
    polling:note_full(0, 10, 0)
    assert.equal(5, polling.array)
    polling:note_full(0, 1, 7)
    assert.equal(7, polling:most_queued(1))
    assert.equal(1000, polling:most_queued(301))
  end)
end)
