local laptop = require "spec.commands.laptop"
local schedule = require "tidemark.run.engine.schedule"
local simulation = require "spec.run.engine.simulation"
local tables = require "tidemark.util.tables"

local contains = laptop.contains

-- `settling` is wild once, which drops out of the interval at nine trials, so in the round of ten.
local RECIPE = [==[
  params = { kind = { "broken", "steady", "settling", "wild" } },
  run = [[
    n={{trial.repetition}}
    echo "other $n"
    case {{kind}} in
      broken) [ -e "$HOME/mended" ]; echo "bw $((100 * n))" ;;
      steady) echo "bw 1000.$n" ;;
      settling) echo "bw $((n == 2 ? 500 : 1000))" ;;
      wild) echo "bw $((100 * n))" ;;
    esac
  ]],
  metrics = { bw = [[bw (\S+)]], other = [[other (\S+)]] },
  repeats = %s,
]==]

local function trials_by_kind(data)
  local counts = {}
  for _, trial in ipairs(data.trials) do
    counts[trial.params.kind] = (counts[trial.params.kind] or 0) + 1
  end
  return counts
end

describe("repeats with a precision", function()
  local box

  before_each(function()
    box = laptop.new()
  end)

  after_each(function()
    box:remove()
  end)

  it("go only to the noisy points, and to one that is mended", function()
    local data =
      box:try(RECIPE:format('{ min = 3, max = 13, precision = "2%", metric = "bw" }'), "-j", "2")
    assert.same({ broken = 3, steady = 3, settling = 10, wild = 13 }, trials_by_kind(data))
    contains(box:tidemark("status", "out").stdout, "out: 26 passed, 3 failed\n")
    contains(box:tidemark("results", "out").stderr, "is not reached at 1 point.")

    box:write("mended", "")
    local mended, result = box:json("resume", "out", "--failed")
    assert.same({ broken = 13, steady = 3, settling = 10, wild = 13 }, trials_by_kind(mended))
    assert.equal(0, result.code)
  end)

  it("watch every metric unless one is named, and give way to --repeats", function()
    local recipe = RECIPE:format("{ min = 4, max = 5, precision = 0.02 }")
    assert.same({ steady = 5 }, trials_by_kind(box:try(recipe, "--set", "kind=steady")))
    contains(box:tidemark("plan", "r.lua").stderr, "up to 20 trials")
    assert.equal(8, box:json("plan", "r.lua", "--repeats", "2").trials)
    box:recipe(RECIPE:format("{ max = 9, precision = 0.02 }"))
    assert.same({ min = 6, share = 0.02 }, box:json("plan", "r.lua").precision)
  end)

  it("are refused where they are unclear", function()
    for repeats, complaint in pairs({
      ["{ max = 9, precision = 2 }"] = 'repeats.precision: "2" is not clear',
      ['{ precision = "2%" }'] = "'max' is missing",
      ['{ min = 5, max = 4, precision = "2%" }'] = "repeats.max: is below min",
      ['{ max = 9, precision = "2%", metric = "wb" }'] = "did you mean 'bw'?",
    }) do
      box:recipe(RECIPE:format(repeats))
      contains(box:tidemark("plan", "r.lua").stderr, complaint)
    end
  end)
end)

describe("repeats with a precision, under random faults", function()
  it("end, and leave no noisy point short once its failures are repeated", function()
    local fates = simulation.each_seed(200, function(seen)
      local case = simulation.invent()
      case.policy.repeats, case.policy.seed = 6, 1
      case.policy.precision = { min = 3, share = 0.02 }
      for _, point in ipairs(case.points) do
        point.is_noisy = simulation.pick({ true, false })
      end
      local _, cluster, journal = simulation.run(case, seen)
      local state = simulation.repeat_failures(case, cluster, journal)
      for _, trial in ipairs(state.trials) do
        local is_needed = trial.repetition <= 3 or case.points[trial.point].is_noisy
        if trial.siblings and (is_needed or trial.serial > 0) then
          assert.same({ "trial", "passed" }, { trial.kind, trial.status })
        elseif trial.siblings then
          assert.equal("spare", trial.kind)
        end
      end
    end)
    assert.matches("spare", fates)
  end)
end)

describe("the order of work", function()
  local function rounds(seed)
    local policy = { repeats = 4, warmup = 0, seed = seed }
    local rows = schedule.events({ {}, {}, {}, {}, {}, {} }, policy)[1].trials
    return tables.map(tables.chunks(rows, 6), function(round)
      assert.equal(1, #tables.group(round, tables.field(3)))
      return table.concat(tables.map(round, tables.field(2)))
    end)
  end

  it("has every point once in each round, in an order that the seed decides", function()
    assert.same({ "123456", "632415", "516423", "436152" }, rounds(1))
    assert.not_same(rounds(1), rounds(2))
  end)

  it("is followed, while results stay in the order of the matrix", function()
    local box = laptop.new()
    finally(function()
      box:remove()
    end)
    local data =
      box:try([[params = { n = tm.range(1, 6) }, run = 'echo {{n}} >>"$HOME/log"', repeats = 2]])
    assert.equal(rounds(1)[1] .. rounds(1)[2], table.concat(box:lines("log")))
    assert.same({ 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12 }, laptop.each(data.trials, "id"))
  end)
end)
