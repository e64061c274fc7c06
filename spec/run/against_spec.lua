local laptop = require "spec.commands.laptop"
local tables = require "tidemark.util.tables"

local contains = laptop.contains

-- Each point's file has its level and its noise, both in thousandths. The noise is 0, +, -, 0...
local RECIPE = [==[
  params = { kind = { "quiet", "noisy" }, version = 1 },
  run = [[
    : {{version}}
    read -r level noise <"$HOME/{{kind}}"
    while [ -e "$HOME/hold-{{trial.repetition}}" ]; do echo 1 >>"$HOME/held"; sleep 0.05; done
    n={{trial.repetition}}
    echo "t $((level + noise * (n % 3 - 1) + n % 2))"
  ]],
  metrics = { t = { match = [[t (\d+)]], better = "lower" } },
]==]

local function counts_of(data)
  local counts = {}
  for _, trial in ipairs(data.trials) do
    counts[trial.params.kind] = (counts[trial.params.kind] or 0) + 1
  end
  return counts
end

local function verdicts_of(data)
  return tables.map(data.comparison.rows, function(row)
    return row.limit or row.verdict
  end)
end

describe("run --against", function()
  local box

  local function measure(quiet, noisy, ...)
    box:write("quiet", quiet .. "\n")
    box:write("noisy", noisy .. "\n")
    return box:json("run", "r.lua", "-j", "4", ...)
  end

  lazy_setup(function()
    box = laptop.new()
    box:recipe(RECIPE)
    measure("1000 1", "1000 1", "--dir", "base", "--repeats", "6")
  end)

  lazy_teardown(function()
    box:remove()
  end)

  it("repeats only the undecided point, and passes once all is the same", function()
    local data, result = measure("1000 1", "1000 30", "--against", "base", "--dir", "same")
    assert.same({ 0, true }, { result.code, data.comparison.ok })
    assert.same({ "same", "same" }, verdicts_of(data))
    assert.equal(3, counts_of(data).quiet)
    assert.is_true(counts_of(data).noisy == 6 or counts_of(data).noisy == 12)
    contains(box:tidemark("results", "same").stdout, "No regression: 2 same.")
    assert.equal(0, box:tidemark("status", "same").code)
  end)

  it("passes at once a row that is surely not worse, though not surely the same", function()
    local data, result = measure("1000 1", "955 20", "--against", "base", "--dir", "gain")
    assert.same({ 0, { "same", "not_worse" } }, { result.code, verdicts_of(data) })
    assert.same({ quiet = 3, noisy = 3 }, counts_of(data))
    contains(box:tidemark("results", "gain").stdout, "No regression: 1 same, 1 not worse.")
    assert.equal(0, box:tidemark("report", "gain").code)
    assert.equal(1, box:tidemark("compare", "base", "gain", "--strict").code)
  end)

  it("fails on a loss, tells on_finish, and takes --threshold and --ignore", function()
    box:write(
      "site.lua",
      [[return tm.site { on_finish = 'echo $TIDEMARK_VERDICT >>"$HOME/said"' }]]
    )
    local gate = { "--against", "base", "--site", "site.lua" }
    local data, result = measure("1100 1", "1000 1", "--dir", "worse", table.unpack(gate))
    assert.same({ 1, { "worse", "same" } }, { result.code, verdicts_of(data) })
    assert.equal(1, box:tidemark("resume", "worse").code)
    local status, polled = box:json("status", "worse")
    assert.same({ 1, true, false }, { polled.code, status.finished, status.ok })
    contains(box:tidemark("status", "worse", "--watch").stdout, "Regression: 1 worse")
    tables.extend(gate, { "--threshold", "20%", "--set", "version=2", "--ignore", "version" })
    assert.equal(0, select(2, measure("1100 1", "1000 1", table.unpack(gate))).code)
    assert.matches("^worse.*\npassed", box:read("said"))
  end)

  it("fails when the most repeats decide nothing", function()
    box:recipe(RECIPE .. "repeats = { min = 3, max = 5 },", "most.lua")
    box:write("quiet", "1000 1\n")
    box:write("noisy", "1000 200\n")
    local data, result = box:json("run", "most.lua", "--against", "base")
    assert.same({ 1, { quiet = 3, noisy = 5 } }, { result.code, counts_of(data) })
    assert.same({ "same", "repeats" }, verdicts_of(data))
  end)

  it("stops early if the base has too few trials, and says so", function()
    measure("1000 1", "1000 1", "--dir", "small", "--repeats", "1")
    local data, result = measure("1000 1", "1000 1", "--against", "small", "--dir", "early")
    assert.same({ 1, { "base", "base" } }, { result.code, verdicts_of(data) })
    assert.same({ quiet = 3, noisy = 3 }, counts_of(data))
    contains(box:tidemark("results", "early").stdout, "takes 3 trials in the base too")
  end)

  it("goes on after its driver is killed and its base is deleted", function()
    box:run({ "cp", "-r", "base", "copy" })
    box:write("quiet", "1000 1\n")
    box:write("noisy", "1000 30\n")
    box:write("hold-5", "")
    local driver <close> = box:start("run", "r.lua", "--against", "copy", "--dir", "killed")
    box:await_lines("held", 1)
    box:signal(driver, "KILL")
    box:run({ "rm", "-r", "copy", "hold-5" })
    local data, result = box:json("resume", "killed", "-j", "4")
    assert.same({ 0, { "same", "same" } }, { result.code, verdicts_of(data) })
    assert.same({ 3, 0 }, { counts_of(data).quiet, counts_of(data).noisy % 6 })
  end)

  it("fails on a point that is missing, unless --only has left it out", function()
    local data, result = measure("1000 1", "1000 1", "--against", "base", "--set", "kind=quiet")
    assert.same({ 1, { "same", "missing" } }, { result.code, verdicts_of(data) })
    data, result = measure("1000 1", "1000 1", "--against", "base", "--only", 'kind == "quiet"')
    assert.same({ 0, { "same" } }, { result.code, verdicts_of(data) })
  end)

  it("decides the members of a suite in their order, from Lua", function()
    box:write("quiet", "1000 1\n")
    box:write("noisy", "1000 1\n")
    box:write(
      "gate.lua",
      [[
      local suite = tm.suite {
        { id = "prepare", recipe = tm.recipe { run = "true" } },
        { id = "first", recipe = tm.load "r.lua", after = "prepare" },
        { id = "second", recipe = { run = "echo 1", metrics = { v = "(1)" } }, after = "first" },
      }
      local base = tm.run(suite, { repeats = 6, jobs = 4 })
      assert(io.open("noisy", "w")):write("1000 30\n"):close()
      local results = tm.run(suite, { against = base, jobs = 4 }):results()
      local rows = results.comparison.rows
      print(results.comparison.ok, #rows, rows[1].new_n, rows[2].new_n > 3, rows[3].new_n)
      local gutted = tm.suite {
        { id = "first", recipe = tm.load "r.lua" }, { id = "second", recipe = { run = "true" } },
      }
      results = tm.run(gutted, { against = base, jobs = 4 }):results()
      print(results.comparison.counts.missing, results:overview().verdict)]]
    )
    local result = box:tidemark("exec", "gate.lua")
    assert.equal("true\t3\t3\ttrue\t3\n2\tfailed\n", result.stdout, result.stderr)
  end)

  it("refuses a base that cannot serve, and makes no run", function()
    box:run({ "cp", "-r", "base", "cut" })
    box:run({ "sh", "-c", "rm -r cut/drivers/0002" })
    for flags, complaint in pairs({
      ["nowhere"] = "nowhere is not a run folder",
      ["cut"] = "cut is unfinished (12 pending)",
      ["base --set version=2"] = "base has no values for any point of this run",
      ["base --ignore versoin"] = "did you mean 'version'?",
    }) do
      local result = box:run({ "sh", "-c", "tidemark run r.lua --dir out --against " .. flags })
      assert.equal(2, result.code, flags)
      contains(result.stderr, complaint)
      assert.is_false(box:exists("out"))
    end
  end)
end)
