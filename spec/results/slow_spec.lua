-- A trial that only misses a bound fails, and its values count everywhere.
local core = require "tidemark.core"
local laptop = require "spec.commands.laptop"

local contains, each = laptop.contains, laptop.each

local RATE = [==[
  metrics = { rate = { match = [[rate (\S+)]], unit = "GB/s", better = "higher" } },
]==]

local SEVEN = RATE
  .. [[
  run = "if [ {{trial.repetition}} -le 4 ]; then echo rate 60; else echo rate 100; fi",
  repeats = 7,
]]

local AT_LEAST_90 = 'expect = { { metric = "rate", min = 90 } },'

local SWEEP = RATE
  .. [[
  params = { n = { 1, 2, 4 } },
  run = "echo rate {{n == 2 and 15 or 10 * n}}",
  expect = { { metric = "rate", value = function(p) return 10 * p.n end, tolerance = "10%" } },
]]

describe("a trial that misses a bound", function()
  local box

  before_each(function()
    box = laptop.new()
  end)

  after_each(function()
    box:remove()
  end)

  local function median(results)
    return results.points[1].metrics[1].median
  end

  it("fails, and counts in the median, the table and the reports", function()
    local results, ending = box:try(SEVEN .. AT_LEAST_90)
    local summary = results.points[1].metrics[1]
    assert.same(
      { 1, 60, 7, { min = 90 } },
      { ending.code, summary.median, summary.n, summary.required }
    )
    assert.near(-1 / 3, summary.deviation, 1e-12)
    local shown = box:tidemark("results", "out")
    assert.matches("3 passed, 4 failed +60 .* ≥ 90 +%-33%.3%% %(missed%)", shown.stdout)
    contains(shown.stderr, "rate is 60 GB/s, below the minimum of 90 (-33.3%)")
    contains(shown.stderr, "it ran well, and its values count")
    assert.not_matches("--failed", shown.stderr, 1, true)
    contains(box:tidemark("results", "out", "--format", "csv").stdout, ",rate,60,GB/s,")
    for format, part in pairs({
      junit = "rate (GB/s): 100; required ≥ 90, +11.1%",
      markdown = "≥ 90",
      html = "≥ 90",
    }) do
      contains(box:tidemark("report", "out", "--format", format, "-o", "-").stdout, part)
    end
  end)

  it("counts after --reparse and --reload, which move the bound", function()
    box:try(SEVEN)
    box:recipe(SEVEN .. AT_LEAST_90, "strict.lua")
    local results = box:json("results", "out", "--reparse", "strict.lua")
    assert.same({ 60, "expect" }, { median(results), results.trials[1].reason })
    box:recipe(SEVEN .. 'expect = { { metric = "rate", value = 100, tolerance = "20%" } },')
    results = box:json("resume", "out", "--reload")
    assert.same({ 60, "expect" }, { median(results), results.trials[1].reason })
    assert.same({ value = 100, min = 80 }, results.points[1].metrics[1].required)
  end)

  it("counts beside unexpected passes, and stays unranked", function()
    local results = box:try(SEVEN .. AT_LEAST_90 .. 'expected_failure = "slow", unranked = "short"')
    assert.same({ 60, 60, 60, 60, 100, 100, 100 }, laptop.values(results.trials))
    assert.same({ 7, "short" }, { #each(results.trials, "unranked"), results.points[1].unranked })
  end)

  it("is not forgotten in silence when it is repeated", function()
    box:try(RATE .. AT_LEAST_90 .. 'run = "echo rate {{trial.attempt}}1"')
    local _, ending = box:json("resume", "out", "--failed")
    contains(ending.stderr, "it was repeated after it had missed a bound")
  end)

  it("is left out of the command that is offered to repeat the failures", function()
    box:recipe(RATE .. AT_LEAST_90 .. [[repeats = 2,
      run = "echo rate {{trial.attempt}}1; test {{trial.repetition}}{{trial.attempt}} != 21"]])
    box:tidemark("run", "r.lua", "--dir", "out")
    local only = 'reason ~= "expect"'
    local status = box:tidemark("status", "out")
    contains(status.stdout .. status.stderr, ("resume --failed out --only '%s'"):format(only))
    local results = box:json("resume", "out", "--failed", "--only", only)
    assert.same({ 11, 21 }, laptop.values(results.trials))
  end)

  it("counts towards a precision", function()
    local results = box:try(RATE .. AT_LEAST_90 .. [[
      run = "echo rate {{trial.repetition}}0", repeats = { min = 3, max = 5, precision = "1%" },
    ]])
    assert.equal(5, #results.trials)
  end)

  it("has a speed-up, and is marked in plots beside its bound", function()
    local results = box:try(SWEEP .. 'scaling = { metric = "rate", over = "n" },')
    assert.equal(1.5, results.points[2].scaling[1].speedup)
    local drawn = box:tidemark(
      "-e",
      'local plot = tm.open("out"):results():plot { x = "n" } plot:save("p.svg") print(plot)'
    ).stdout
    contains(drawn, "- required   ! misses its bound")
    assert.equal(2, select(2, drawn:gsub("!", "")))
    local picture = box:read("p.svg")
    contains(picture, "n=2: 15; required 20 (≥ 18), -25.0% (missed)")
    -- Each has one more in the legend.
    assert.equal(2, select(2, picture:gsub('class="miss"', "")))
    assert.equal(2, select(2, picture:gsub("stroke%-dasharray", "")))
  end)

  it("is held to the reference of its site and class, also when it is judged later", function()
    box:write("site.lua", 'return tm.site { name = "lab", classes = { a = {}, b = {} } }')
    local fields = RATE
      .. [[
      nodes = { "a", "b" }, run = "echo rate 60",
      expect = {
        { metric = "rate", value = 100, tolerance = "5%" },
        { metric = "rate", value = 60, tolerance = "5%", site = "lab", class = "b" },
        { metric = "rate", max = 1, site = "other" },
      },
    ]]
    local results = box:try(fields, "--site", "site.lua", "--backend", "local")
    assert.same({ "failed", "passed" }, each(results.trials, "status"))
    results = box:json("results", "out", "--reparse", "r.lua")
    assert.same({ "failed", "passed" }, each(results.trials, "status"))
  end)

  it("is never the best of a search", function()
    local results = box:try(RATE .. [[
      params = { n = { 1, 2, 3 } }, run = "echo rate {{n}}",
      search = { method = "grid", metric = "rate" },
      expect = { { metric = "rate", max = 2 } },
    ]])
    assert.same({ 2, 3 }, { results.searches[1].best.params.n, #laptop.values(results.trials) })
  end)

  it("has no `where` evaluated in a folder that was made elsewhere", function()
    box:try(RATE .. [[
      run = "echo rate 1", expect = { { metric = "rate", min = 2, where = "nodes.count == 1" } },
    ]])
    local journal = "out/drivers/0002/journal.jsonl"
    box:write(journal, (box:read(journal):match('^(.*\n)[^\n]*"verdict"')))
    box:run({ "cp", "-a", "out", "theirs" })
    contains(box:tidemark("status", "theirs").stdout, "this folder was made elsewhere")
    contains(box:tidemark("status", "out").stdout, "rate is 1 GB/s, below the minimum of 2")
  end)

  it("makes a run that 0.1.0 refuses, if that could not check its references", function()
    box:try(SWEEP)
    assert.equal(2, core.json.decode(box:read("out/run.json")).format)
  end)
end)
