local pairing = require "tidemark.run.engine.pairing"
local simulation = require "spec.run.engine.simulation"
local tables = require "tidemark.util.tables"

describe("the order of turns", function()
  it("puts each value first equally often, and before each other equally often", function()
    for count = 2, 6 do
      local first, before = {}, {}
      for repetition = 1, 2 * count do
        local order = {}
        for turn = 1, count do
          order[turn] = pairing.place(count, repetition, turn)
          for earlier = 1, turn - 1 do
            local key = order[earlier] .. "<" .. order[turn]
            before[key] = (before[key] or 0) + 1
          end
        end
        assert.equal(count, #tables.keys(tables.set(order)))
        first[order[1]] = (first[order[1]] or 0) + 1
      end
      assert.equal(count * (count - 1), #tables.keys(before))
      for _, times in pairs(before) do
        assert.equal(count, times)
      end
      for place = 1, count do
        assert.equal(2, first[place])
      end
    end
  end)
end)

describe("pairs on a simulated cluster with every kind of fault", function()
  it("count only if both halves truly ran in turn in one start of a job", function()
    local whole, broken, repeated = 0, 0, 0
    for seed = 1, 150 do
      math.randomseed(seed)
      local case = simulation.invent()
      case.pack, case.odds.requeue = math.random(2, 5), 0.05
      for index, point in ipairs(case.points) do
        point.group, point.request = 1, case.points[1].request
        point.pairing = { group = tostring(index // 4) }
      end
      for _, trial in ipairs(simulation.run(case, {}).trials) do
        for _, other in ipairs(trial.status == "passed" and trial.turns or {}) do
          local own, partners = trial.runs[#trial.runs], other.runs[#other.runs]
          if other.index > trial.index and other.status == "passed" then
            local counts = trial.verdict.allocation == other.verdict.allocation
            assert.equal(own.job == partners.job and own.restarts == partners.restarts, counts)
            if counts and trial.verdict.turn < other.verdict.turn then
              assert.is_true(own.ended <= partners.began)
            elseif counts then
              assert.is_true(partners.ended <= own.began)
            end
            whole, broken = whole + (counts and 1 or 0), broken + (counts and 0 or 1)
            repeated = repeated + (counts and #trial.runs > 1 and 1 or 0)
          end
        end
      end
    end
    local counts = ("%d whole, %d broken, %d repeated"):format(whole, broken, repeated)
    assert(broken > 0 and repeated > 0 and whole > 5 * broken, counts)
  end)
end)
