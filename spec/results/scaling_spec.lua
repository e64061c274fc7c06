local laptop = require "spec.commands.laptop"
local planning = require "spec.plan.planning"
local tables = require "tidemark.util.tables"

local contains = laptop.contains

-- Steps per second on 2 to 32 nodes, and the speed-up,
-- of MIT Lincoln Laboratory's Syndeo benchmark.
local PUBLISHED = {
  Acrobot = { 5656, 17391, 35370, 62134, 99540, speedup = 17.6 },
  CartPole = { 6876, 16634, 38618, 58432, 85992, speedup = 12.5 },
  Pendulum = { 5895, 18100, 39065, 72493, 117197, speedup = 19.9 },
  Ant = { 5106, 13492, 26650, 39468, 55055, speedup = 10.8 },
  HalfCheetah = { 6343, 18117, 33788, 58362, 84636, speedup = 13.3 },
  Humanoid = { 4108, 8579, 12991, 16211, 11969, speedup = 2.9 },
  HumanoidStandup = { 3573, 7321, 10036, 11950, 10794, speedup = 3.0 },
  InvertedDoublePendulum = { 6265, 15470, 33887, 58794, 83240, speedup = 13.3 },
  InvertedPendulum = { 5864, 15555, 35779, 60589, 98372, speedup = 16.8 },
  Pusher = { 5939, 16879, 35535, 56371, 75679, speedup = 12.7 },
  Reacher = { 6521, 17555, 37128, 62964, 87839, speedup = 13.5 },
  Swimmer = { 6168, 16767, 34129, 57256, 73660, speedup = 11.9 },
  Walker2d = { 5264, 15618, 33623, 56953, 79085, speedup = 15.0 },
}

local function figures(points, name)
  return tables.map(points, function(point)
    return point.scaling[1] and point.scaling[1][name] or false
  end)
end

describe("scaling", function()
  local box

  before_each(function()
    box = laptop.new()
  end)

  after_each(function()
    box:remove()
  end)

  it("gives the published speed-ups over the working cores, also where they fall", function()
    for name, rates in pairs(PUBLISHED) do
      box:write(name, table.concat(rates, "\n") .. "\n")
    end
    local data = box:try(([==[
      params = {
        env = { "%s" },
        power = tm.range(1, 5),
        cores = function(p) return 28 * (2 ^ p.power - 1) end,
      },
      run = 'head -n {{power}} "$HOME"/{{env}}',
      metrics = { rate = { match = "(.+)", better = "higher" } },
      scaling = { over = "cores", metric = "rate", kind = "weak" },
    ]==]):format(table.concat(tables.keys(PUBLISHED), '", "')))
    local speedups = {}
    for _, point in ipairs(data.points) do
      local entry, env = point.scaling[1], point.params.env
      assert.same({ 28, "env=" .. env }, { entry.base, entry.curve })
      speedups[("%s%d"):format(env, entry.at)] = entry
    end
    for env, rates in pairs(PUBLISHED) do
      assert.near(rates.speedup, speedups[env .. 868].speedup, 0.05)
      assert.near(rates.speedup / 31, speedups[env .. 868].efficiency, 0.002)
    end
    assert.is_true(speedups.Humanoid868.speedup < speedups.Humanoid420.speedup)
  end)

  local TIMES = [==[
    params = { n = { 4, 1, 2 } },
    run = "[ {{n}} != %d ]; echo {{({ 12, 8, 0, 6 })[n]}}",
    metrics = { t = { match = "(.+)", better = "lower" } },
    scaling = { over = "n", metric = "t", kind = "%s" },
  ]==]

  it("of fixed work is the ratio of the times, in the table and the CSV too", function()
    local points = box:try(TIMES:format(0, "strong")).points
    assert.same({ 2, 1, 1.5 }, figures(points, "speedup"))
    assert.same({ 0.5, 1, 0.75 }, figures(points, "efficiency"))
    assert.matches(
      "speed%-up  efficiency\n[^\n]* 6 +2.00 +50%%\n",
      box:tidemark("results", "out").stdout
    )
    local csv = box:tidemark("results", "out", "--format", "csv").stdout
    contains(csv, ",params.n,scaling.efficiency,scaling.speedup,metric,")
    contains(csv, ",2,0.75,1.5,t,8,")
  end)

  it("of growing work counts the work", function()
    local points = box:try(TIMES:format(0, "weak")).points
    assert.same({ 8, 1, 3 }, figures(points, "speedup"))
    assert.same({ 2, 1, 1.5 }, figures(points, "efficiency"))
  end)

  it("starts from the smallest point that has a value, and says when one is too few", function()
    local points = box:try(TIMES:format(1, "strong")).points
    assert.same({ 2, false, 2 }, figures(points, "base"))
    assert.same({ 8 / 6, false, 1 }, figures(points, "speedup"))
    contains(box:tidemark("results", "out", "--only", "n == 4").stderr, "No speed-up")
  end)
end)

describe("scaling, when planned,", function()
  local desk

  lazy_setup(function()
    desk = planning.new()
  end)

  lazy_teardown(function()
    desk:remove()
  end)

  local RECIPE = [[run = "true", nodes = { 1, 2 },
    params = { size = { "S", "L" }, workers = function(p) return p.nodes.count - 1 end },
    metrics = { rate = { match = "x", better = "higher" }, t = { match = "x", better = "lower" },
      bare = "x" }, scaling = ]]

  it("refuses mistakes", function()
    local complaints = {
      ['{ metric = "rat" }'] = ":4: scaling.metric: unknown metric 'rat'; did you mean 'rate'?",
      ['{ metric = "bare" }'] = 'better = "higher" or "lower"',
      ['{ metric = "t" }'] = "say whether the work is fixed",
      ['{ metric = "t", kind = "week" }'] = "did you mean 'weak'?",
      ['{ metric = "rate", over = "node.count" }'] = "did you mean 'nodes.count'?",
      ['{ metric = "rate", over = "size" }'] = "size must be a number above 0, and is 'S'",
      ['{ metric = "rate", over = "workers" }'] = "workers must be a number above 0, and is '0'",
      ['{ over = "nodes.count" }'] = "the field 'metric' is missing",
    }
    for scaling, complaint in pairs(complaints) do
      contains(desk:refusal(RECIPE .. scaling), complaint)
    end
  end)

  it("refuses an axis whose ratios would overflow", function()
    local refusal = desk:refusal([[run = "echo {{n}}", params = { n = { 1, 1e120 } },
      metrics = { r = { match = "x", better = "higher" } },
      scaling = { metric = "r", over = "n" }]])
    contains(refusal, "scaling.over: n must lie from 1e-99 to 1e+99, and is 1e+120")
  end)

  it("refuses two points in one place", function()
    local refusal = desk:refusal([[run = "true",
      metrics = { r = { match = "x", better = "higher" } },
      params = { a = { 1, 2 }, b = { 1, 2 }, ranks = function(p) return p.a * p.b end },
      scaling = { metric = "r", over = "ranks" }]])
    contains(refusal, "two points of one curve lie at 2")
  end)

  it("says so if there is no curve", function()
    local recipe = desk:recipe(RECIPE .. '{ metric = "rate" }')
    assert.not_matches("no speed%-up", desk:tidemark("plan", recipe).stderr)
    local result = desk:tidemark("plan", recipe, "--only", "nodes.count == 1")
    contains(result.stderr, "no two points differ in nodes.count alone")
  end)
end)
