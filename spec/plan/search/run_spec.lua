-- Searches as a user runs them, on this machine.
local json = require("tidemark.core").json
local laptop = require "spec.commands.laptop"
local sandbox = require "spec.support.sandbox"
local tables = require "tidemark.util.tables"

local contains, each = laptop.contains, laptop.each

-- 200 points, with the least time at x = 7, y = 3, algo = "tree".
local BOWL = [[
  params = { x = tm.range(1, 10), y = tm.range(1, 10), algo = { "ring", "tree" } },
  run = [=[
    %s
    echo "time {{10 + (x - 7) ^ 2 + (y - 3) ^ 2 + (algo == "ring" and 5 or 0)}}"]=],
  metrics = { time = { match = "time (\\S+)", unit = "s", better = "lower" } },
  search = { metric = "time", %s },
]]

local LINE = [[
  params = { n = { 1, 2, 3, 4 } }, run = [=[%s; echo "a {{n}} b {{10 - n * n}}"]=],
  metrics = { a = "a (\\S+)", b = "b (\\S+)" },
  search = { method = "grid", %s },
]]

local function best_of(results)
  return results.searches[1].best
end

local function path_of(results)
  return each(results.searches[1].trajectory, "point")
end

describe("a search", function()
  local box

  before_each(function()
    box = laptop.new()
  end)

  after_each(function()
    box:remove()
  end)

  local function run(fields, ...)
    box:recipe(fields)
    return box:json("run", "r.lua", ...)
  end

  -- Pastes the command that the run printed.
  local function plan_again(ending)
    local flags = ending.stderr:match("to measure it again: tidemark run ([^\n]*)")
    assert.is_string(flags, ending.stderr)
    local result = box:run({ "bash", "-c", ("tidemark plan %s --format json"):format(flags) })
    return assert(json.decode(result.stdout), result.stderr).points
  end

  it("finds the best of 200 points in 20 steps, and says how to run it again", function()
    local results, ending = run(BOWL:format("", 'method = "bayes", steps = 20'))
    assert.equal(0, ending.code, ending.stderr)
    assert.equal(20, #results.points)
    assert.same({ x = 7, y = 3, algo = "tree" }, best_of(results).params)
    assert.same({ 10, -10 }, { best_of(results).value, best_of(results).reward })
    assert.equal(-10, results.searches[1].trajectory[20].best_reward)
    contains(ending.stderr, "with 20 of 200 points measured: 1 node, algo=tree x=7 y=3 (time 10 s")
    contains(ending.stderr, "tidemark run r.lua --set algo=tree --set x=7 --set y=3\n")
    contains(box:tidemark("report", "-o", "-").stdout, "tidemark run r.lua --set algo=tree")
    assert.same({ best_of(results).point }, each(plan_again(ending), "id"))
    assert.matches(" %-10 +%d+  best\n", box:tidemark("results").stdout .. "\n")
    contains(box:tidemark("results", "--format", "csv").stdout, "search.reward,search.step")
  end)

  it("takes the same path after its driver is killed, and another with another seed", function()
    local HOLD = "if [ {{trial.id}} = 7 ]; then " .. laptop.HOLD .. " fi"
    box:recipe(BOWL:format(HOLD, 'method = "bayes", steps = 10'))
    local driver <close> = box:start("run", "r.lua", "--dir", "out")
    box:await_lines("started", 1)
    contains(box:tidemark("status", "out").stdout, "6 passed, 1 running, 3 pending")
    box:signal(driver, "KILL")
    sandbox.finish(driver)
    box:write("go", "")
    local path = path_of(box:json("resume", "out"))
    assert.equal(10, #path)
    assert.same(path, path_of(box:json("run", "r.lua")))
    assert.not_same(path, path_of(run(BOWL:format("", 'method = "bayes", steps = 10, seed = 2'))))
  end)

  it("has several points in flight, and can be cancelled and taken up again", function()
    local HOLD = "if [ {{trial.id}} -gt 3 ]; then " .. laptop.HOLD .. " fi"
    box:recipe(BOWL:format(HOLD, 'method = "bayes", steps = 9'))
    local driver <close> = box:start("run", "r.lua", "--dir", "out", "-j", "3")
    box:await_lines("started", 3)
    assert.equal(0, box:tidemark("cancel", "out").code)
    assert.equal(1, sandbox.finish(driver).code)
    assert.equal(6, #path_of(box:json("results", "out")))
    box:write("go", "")
    local results, ending = box:json("resume", "out", "--failed")
    assert.equal(0, ending.code, ending.stderr)
    assert.equal(9, #tables.keys(tables.set(path_of(results))))
  end)

  it("builds only what the points that it takes need", function()
    local BUILD =
      [[build = 'echo {{x}} {{y}} >>"$HOME/built"; echo {{x}} {{y}} >{{build_dir}}/it',]]
    local CHECK = '[ "$(cat {{build_dir}}/it)" = "{{x}} {{y}}" ]'
    local results, ending = run(BUILD .. BOWL:format(CHECK, 'method = "bayes", steps = 6'))
    assert.equal(0, ending.code, ending.stderr)
    local needed = tables.set(tables.map(results.points, function(point)
      return point.params.x .. " " .. point.params.y
    end))
    local built = box:lines("built")
    table.sort(built)
    assert.same(tables.keys(needed), built)
  end)

  it("takes the same path when repeats go on until they are precise", function()
    local fields = BOWL:format("", 'method = "bayes", steps = 7')
    local results = run("repeats = { min = 3, max = 8, precision = 0.05 }," .. fields)
    assert.equal(7 * 3, #results.trials)
    assert.same(path_of(run(fields)), path_of(results))
  end)

  it("ranks by each kind of reward", function()
    local cases = {
      { 'metric = "a", reward = "identity"', 4, 4 },
      { 'metric = "a", reward = "negative"', 1, -1 },
      { 'metric = "b", reward = "inverse"', 3, 1 },
      { "reward = function(m) return m.a * m.b end", 2, 12 },
      { "reward = function(m, p) return p.n < 4 and m.a end", 3, 3 },
      { "reward = function(m, p) return m.a / (4 - p.n) end", 3, 3 },
    }
    for _, case in ipairs(cases) do
      local best = best_of(run(LINE:format("true", case[1])))
      assert.same({ case[2], case[3] }, { best.params.n, best.reward }, case[1])
    end
  end)

  it("lets no point win that failed even once, or is unranked", function()
    local FLAKY = "[ {{n}}.{{trial.repetition}} != 1.2 ] || exit 1"
    local UNRANKED = [[unranked = function(m, p) return p.n == 2 and "debug" end,]]
    local fields = UNRANKED .. LINE:format(FLAKY, 'metric = "a", reward = "negative"')
    local results, ending = run(fields, "--repeats", "2")
    assert.equal(1, ending.code)
    local statuses = each(results.searches[1].trajectory, "status")
    assert.same({ "failed", "unrewarded", "rewarded", "rewarded" }, statuses)
    assert.equal(3, best_of(box:json("results", "--only", "status == 'passed'")).params.n)

    results, ending = run(LINE:format("exit 1", 'metric = "a", reward = "negative"'))
    assert.equal(json.null, best_of(results))
    contains(ending.stderr, "the search has no best point")
  end)

  it("fails trials whose reward is broken, and is mended by --reparse", function()
    local results, ending = run(LINE:format("true", "reward = function(m) return m.c end"))
    assert.equal(1, ending.code)
    contains(results.trials[1].message, "reward raised an error")
    box:recipe(LINE:format("true", 'metric = "b", reward = "identity"'))
    assert.equal(9, best_of(box:json("results", "--reparse", "r.lua")).value)
    assert.equal(9, best_of(box:json("results")).value)
  end)

  it("makes one number of a series only when told how", function()
    local SERIES = [[params = { n = { 1, 2 } }, run = "true",
      metrics = { bw = { better = "higher", value = function(m, p)
        return { { key = { size = 1024 }, value = p.n },
          { key = { size = 8 }, value = 9 - 3 * p.n } }
      end } },
      search = { method = "grid", metric = "bw", %s }]]
    assert.equal(2, best_of(run(SERIES:format('key = { size = "1K" }'))).value)
    assert.equal(3.5, best_of(run(SERIES:format('reduce = "mean"'))).value)
    contains(run(SERIES:format("")).trials[1].message, "give the search a `key`, or `reduce`")
  end)

  it("takes promising points first, and shows each prediction beside the measurement", function()
    local PREDICT = "predict = function(p) return 100 + (p.x - 7) ^ 2 + (p.y - 3) ^ 2 end"
    local results = run(BOWL:format("", 'method = "grid", steps = 3, ' .. PREDICT))
    assert.same({ 100, 100, 101 }, each(results.searches[1].trajectory, "predicted"))
    assert.matches("measured  predicted.- 15 +100 ", box:tidemark("results").stdout)

    box:recipe(BOWL:format("", 'method = "bayes", steps = 12, ' .. PREDICT))
    local plan = box:json("plan", "r.lua", "--repeats", "2")
    assert.same({ 24, 200 }, { plan.trials, #plan.points })
    assert.same({ 100, 100 }, { plan.points[1].predicted, plan.points[2].predicted })
  end)

  it("is not led astray by predictions that are the wrong way round", function()
    local PREDICT = "predict = function(p) return -(p.x - 7) ^ 2 - (p.y - 3) ^ 2 end"
    assert.equal(
      10,
      best_of(run(BOWL:format("", 'method = "bayes", steps = 20, ' .. PREDICT))).value
    )
  end)

  it("draws at random, the same points for the same seed", function()
    local function drawn(seed)
      box:recipe(BOWL:format("", 'method = "random", steps = 5, seed = ' .. seed))
      return each(box:json("plan", "r.lua").points, "id")
    end
    assert.equal(5, #drawn(1))
    assert.same(drawn(1), drawn(1))
    assert.not_same(drawn(1), drawn(2))
  end)

  it("gives flags for exactly the best point, whatever its parameters are", function()
    local RECIPE = [[%s, run = "echo {{score}}", metrics = { v = "(.+)" },
      search = { method = "grid", metric = "v", reward = "identity" }]]
    local cases = {
      { [[params = { score = 1, t = { "a, 'b' $c", "d" }, id = { "007", "8" } }]] },
      { "params = { m = { { k = 1 }, { k = 2 } }, score = function(p) return p.m.k end }" },
      { "points = { { params = { score = 1 } }, { label = 'b', params = { score = 2 } } }" },
      { "params = { score = { 1, 2 }, n = { 1, 2 } }", "--only", "n == 2" },
      { "params = { score = 1, n = 1 }", "--set", "score=5,6", "--set", "n=3" },
      { "params = { score = 1, m = { k = 1 } }", "--set", "m.k=4,5", "--resource", "tasks=2" },
    }
    for _, case in ipairs(cases) do
      local results, ending = run(RECIPE:format(case[1]), table.unpack(case, 2))
      local again = plan_again(ending)
      assert.same({ best_of(results).point }, each(again, "id"), ending.stderr)
      assert.same(best_of(results).params, again[1].params)
    end
  end)

  it("is a member of a suite like any other", function()
    box:recipe(BOWL:format('echo tune >>"$HOME/order"', 'method = "bayes", steps = 5'), "tune.lua")
    box:write(
      "s.lua",
      [[return tm.suite {
        { id = "first", recipe = { run = 'echo first >>"$HOME/order"' } },
        { recipe = "tune.lua", after = "first" },
        { id = "last", recipe = { run = 'echo last >>"$HOME/order"' }, after = "tune" },
      }]]
    )
    local results, ending = box:json("run", "s.lua", "-j", "2", "--set", "x=20,21")
    assert.equal("first tune tune tune tune tune last", table.concat(box:lines("order"), " "))
    assert.equal("tune", results.searches[1].member)
    assert.same({ best_of(results).point }, each(plan_again(ending), "id"))
  end)

  it("refuses what it could not rank, before anything runs", function()
    local cases = {
      { 'metric = "aa"', "no metric is called 'aa'; did you mean 'a'" },
      { 'metric = "a"', "nothing says whether 'a' should be high or low" },
      { 'metric = "a", reward = "inverted"', "did you mean 'inverse'" },
      { 'reward = "inverse"', "give the metric to improve" },
      { 'metric = "a", reward = "inverse", parallel = 2', "is only for bayes" },
      { 'metric = "a", reward = "inverse", predict = function() return "x" end', "finite number" },
      { 'metric = "a", reward = "inverse", predict = function(p) return p.m end', "unknown name" },
    }
    for _, case in ipairs(cases) do
      box:recipe(LINE:format("true", case[1]))
      local result = box:tidemark("plan", "r.lua")
      assert.equal(2, result.code, case[1])
      contains(result.stderr, "r.lua:4:")
      contains(result.stderr, case[2])
    end
    box:recipe(BOWL:format("", 'method = "bayes"'))
    contains(box:tidemark("plan", "r.lua").stderr, "give steps")
  end)
end)
