local baselines = require "tidemark.results.baseline"
local laptop = require "spec.commands.laptop"
local notes_of = require("tidemark.report.terminal.baseline").notes
local simulation = require "spec.support.baselines"
local tables = require "tidemark.util.tables"

local contains = laptop.contains

-- Each run is a list of numbers, or of the fields of a metric, one for each trial.
local function baseline_of(runs, fields)
  local made = baselines.of(simulation.table_of(tables.map(runs, function(run)
    return tables.map(run, function(given)
      local own = type(given) == "number" and { value = given } or given
      local metric = tables.merge({ name = "v", key = {}, better = "higher" }, fields, own)
      return { metric.value and metric or { name = "other", key = {}, value = 1, hidden = true } }
    end)
  end)))
  return made.groups[1] and made.groups[1].entries[1].entry, table.concat(notes_of(made), "\n")
end

describe("a baseline", function()
  local QUIET = { { 100, 101, 99 }, { 100, 100, 101 }, { 99, 100, 100 } }

  it("is the median, with at least 5%, or 10% from one run", function()
    assert.same({ metric = "v", value = 100, tolerance = "5%" }, (baseline_of(QUIET)))
    local entry, notes = baseline_of({ { 100 } })
    assert.equal("10%", entry.tolerance)
    contains(notes, "rest on one run")
  end)

  it("covers the spread of runs, and that of trials", function()
    local by_run = baseline_of({ { 100, 100 }, { 92, 92 }, { 108, 108 }, { 96, 96 }, { 104, 104 } })
    local by_trial = baseline_of({ { 92, 108 }, { 108, 92 }, { 96, 104 }, { 100, 100 } })
    assert.same({ "18%", "16%" }, { by_run.tolerance, by_trial.tolerance })
  end)

  it("leaves out a stalled trial or a bad night, and says so", function()
    for _, odd in ipairs({ { 100, 20, 100 }, { 60, 61, 60 } }) do
      local entry, notes = baseline_of(tables.extend({ odd }, QUIET))
      assert.equal("5%", entry.tolerance)
      assert.matches("far worse than the rest.*[26]0 against 100 .* in run1", notes)
    end
  end)

  it("takes slow values that keep coming for spread, and says that it is wide", function()
    local entry, notes = baseline_of({ { 100, 101, 60 }, { 100, 60, 99 }, { 61, 100, 100 } })
    assert.is_true(tonumber(entry.tolerance:match("%d+")) >= 40)
    assert.matches("^very wide", notes)
  end)

  it("limits both sides without a direction, and gives plain bounds near 0", function()
    assert.same({ "-5%", "+5%" }, baseline_of(QUIET, { better = false }).tolerance)
    local entry = baseline_of({ { 0, 0 }, { 0, 0 } }, { better = "lower" })
    assert.same({ metric = "v", value = 0, max = 0 }, entry)
    assert.is_true(baseline_of({ { -1, 1 }, { 0, 2 } }).min <= -1)
  end)

  it("converts to the newest unit, and leaves out what it cannot follow", function()
    local runs = { { { value = 5, unit = "x" } }, { { value = 2000, unit = "MB/s" } }, { 2 } }
    local entry, notes = baseline_of(runs, { unit = "GB/s" })
    assert.same({ metric = "v", value = 2, tolerance = "5%", unit = "GB/s" }, entry)
    contains(notes, "in a unit that does not convert")
    for _, lacking in ipairs({ { { 1, {} } }, { { 1 }, { {} } }, { { 1 }, { {} }, { 1 } } }) do
      entry, notes = baseline_of(lacking)
      assert.is_nil(entry)
      contains(notes, "that some trials lack")
    end
  end)

  it("seldom raises a false alarm in a night, and finds a loss of a fifth", function()
    for _, series in ipairs({ 4, 100 }) do
      local case = { series = series, noise = 0.02 }
      local alarms, _, _, found = simulation.measure(case, 7, 800 // series, 20)
      assert.is_true(alarms <= 1 / 30 and found > 0.95, alarms .. " " .. found)
    end
  end)

  it("finds a loss of 15% in a few quiet series", function()
    local _, _, found =
      simulation.measure({ series = 4, noise = 0.01, most_noise = 0.02 }, 5, 50, 5)
    assert.is_true(found > 0.95, found)
  end)

  it("allows for a long tail of slow trials", function()
    local case = { series = 200, noise = 0.02, draw = simulation.skewed }
    local alarms = simulation.measure(case, 3, 10, 20)
    assert.is_true(alarms < 0.1, alarms)
  end)

  it("is not widened by a bad night among many series", function()
    local case = { series = 400, noise = 0.02, spoil = simulation.stall_and_bad_night }
    local _, percent = simulation.measure(case, 3, 1, 1)
    assert.is_true(percent < 18, percent)
  end)

  it("says when it accepts a level that the runs failed for", function()
    local _, notes = baseline_of(QUIET, { required = { min = 150 } })
    contains(notes, "accepts 1 median that missed")
    assert.equal("", (select(2, baseline_of(QUIET, { required = { min = 90 } }))))
  end)
end)

describe("tidemark baseline", function()
  local box

  local function run(dir, level, ...)
    box.env.LEVEL = level
    return box:tidemark("run", "r.lua", "--dir", dir, ...)
  end

  before_each(function()
    box = laptop.new()
    box:recipe([[run = "echo $LEVEL", metrics = { v = { match = "(.+)", better = "higher" } }]])
  end)

  after_each(function()
    box:remove()
  end)

  it("writes a file that its runs pass and a slower one fails, for any kind of point", function()
    box:recipe(
      [[points = { { params = { n = 1 } },
        { params = { n = 1, ["a: b"] = "#", m = { x = 1e-3 } } } },
      params = { list = tm.value { 1, "two" }, twice = function(p) return p.n * 2 end },
      run = "echo $LEVEL", metrics = { v = { match = "(.+)", reduce = "all" },
        w = { value = function(_, p) return p.m == nil and 1 or nil end, optional = true } }]],
      "lib/net/r.lua"
    )
    box:write("lib/s.lua", 'return tm.suite { { id = "a", recipe = "../r.lua" } }')
    box.env.LEVEL = "100"
    box:tidemark("run", "lib", "--dir", "a")
    local made = box:json("baseline", "a", "-o", "f.yaml")
    assert.same({ "net/r", "net/r", "net/r", "s/a" }, laptop.each(made.references, "recipe"))
    local result = box:tidemark("results", "a", "--references", "f.yaml")
    assert.equal(0, result.code, result.stderr)
    box.env.LEVEL = "80"
    local data, slow = box:json("run", "lib", "--references", "f.yaml")
    assert.same({ "expect", "expect", "expect" }, laptop.each(data.trials, "reason"))
    assert.not_matches("checks nothing", slow.stderr)
  end)

  it("keeps comments, edits and other sites when it brings a file up to date", function()
    for _, name in ipairs({ "x", "y" }) do
      box:write(name .. ".lua", ("return tm.site { name = %q }"):format(name))
      run(name .. "1", "100", "--site", name .. ".lua")
      run(name .. "2", "200", "--site", name .. ".lua")
      box:tidemark("baseline", name .. "1", "-o", "f.yaml")
    end
    local edited = "# mine\n" .. box:read("f.yaml"):gsub("10%%", "12%%", 1)
    box:write("f.yaml", (edited:gsub("\n", "\r\n")))
    local made, result = box:json("baseline", "x2", "y2", "-o", "f.yaml")
    assert.same({ 0, 1, { "f.yaml:9" } }, { made.added, made.replaced, made.edited })
    contains(result.stderr, "edited by hand (f.yaml:9)")
    assert.matches('^# mine\r\n.*100, tolerance: 12%%.*site: "y".*value: 200,', box:read("f.yaml"))
    run("none", "100")
    assert.equal(2, box:tidemark("baseline", "x1", "none").code)
  end)

  it(
    "leaves alone a file that it cannot read or add to, and refuses runs with no values",
    function()
      run("a", "100")
      for _, content in ipairs({ "notes: mine\n", "[{metric: v, min: 1}]\n" }) do
        box:write("f.yaml", content)
        assert.equal(2, box:tidemark("baseline", "a", "-o", "f.yaml").code)
        assert.equal(content, box:read("f.yaml"))
      end
      run("broken", "none")
      box:recipe([[run = "echo 1", metrics = { v = "(.+)" }, unranked = "short"]])
      run("short", "")
      local result = box:tidemark("baseline", "broken", "short", "-o", "g.yaml")
      assert.same({ 2, false }, { result.code, box:exists("g.yaml") })
      assert.matches("with no values.*only unranked values", result.stderr)
      local script = 'print(tm.baseline({ "a", tm.open "broken" }, "g.yaml").references[1].value)'
      assert.equal("100\n", box:tidemark("-e", script).stdout:gsub("%.0", ""))
    end
  )
end)
