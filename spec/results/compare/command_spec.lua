local core = require "tidemark.core"
local laptop = require "spec.commands.laptop"
local sandbox = require "spec.support.sandbox"
local tables = require "tidemark.util.tables"
local tools = require "spec.support.tools"

local contains, each = laptop.contains, laptop.each

-- Each point prints its level, a little more in each repetition, and fails if it has none.
local RECIPE = [==[
  params = { version = 1, size = { %s } },
  run = [[level=$(cat "$HOME/{{size}}"); echo "bw $level.{{trial.repetition}}"]],
  metrics = { bw = { match = [[bw (\S+)]], unit = "%s", better = "higher" } },
  record = { firmware = [[cat "$HOME/firmware"]] },
  repeats = 3,
]==]

describe("compare", function()
  local box

  local function measure(dir, levels, unit, ...)
    for size, level in pairs(levels) do
      os.remove(box:path(size))
      if level then
        box:write(size, level)
      end
    end
    box:recipe(RECIPE:format('"' .. table.concat(tables.keys(levels), '", "') .. '"', unit))
    box:tidemark("run", "r.lua", "--dir", "runs/" .. dir, ...)
  end

  local function compare(new, ...)
    local data, result = box:json("compare", "runs/base", "runs/" .. new, ...)
    return each(data.rows, "verdict"), result.code, data
  end

  lazy_setup(function()
    box = laptop.new()
    box:write("firmware", "1.0")
    measure("base", { a = "1000", b = "1000", c = "1000" }, "GB/s", "--tag", "branch=main")
    measure("fewer", { a = "1001", d = "5" }, "GB/s", "--tag", "branch=main")
    measure("broken", { a = "1000", b = false }, "GB/s", "--tag", "branch=try")
    measure("once", { a = "10" }, "GB/s", "--repeats", "1")
    measure("upgraded", { a = "1000" }, "GB/s", "--set", "version=2")
    box:write("firmware", "2.0")
    measure("changed", { a = "800000", b = "1200000", c = "1000000" }, "MB/s")
  end)

  lazy_teardown(function()
    box:remove()
  end)

  it("judges each point across units, and exits with 1 on a regression", function()
    local verdicts, code, data = compare("changed")
    assert.same({ { "worse", "better", "same" }, 1 }, { verdicts, code })
    local row = data.rows[1]
    assert.same({ "a", "bw", "MB/s" }, { row.params.size, row.metric, row.unit })
    assert.near(1000200, row.base, 1e-6)
    assert.near(800000.2 / 1000200 - 1, row.change, 1e-12)
    assert.is_true(-0.21 < row.ci[1] and row.ci[1] < row.change and row.change < row.ci[2])
    assert.same({ { "same", "same", "same" }, 0 }, {
      table.unpack({ compare("changed", "--threshold", "25%") }, 1, 2),
    })
  end)

  it("says what differed", function()
    local shown = box:tidemark("compare", "runs/base", "runs/changed").stdout
    contains(shown, "record.firmware: 1.0 -> 2.0\n")
    assert.matches('recipe: %+ metrics[^\n]*"MB/s"', shown)
    assert.not_matches("kernel", shown)
    contains(shown, "Regression: 1 worse, 1 better, 1 same.")
  end)

  it("lists missing and new points, which fail it only with --strict", function()
    local verdicts, code = compare("fewer")
    assert.same({ { "same", "missing", "missing", "new" }, 0 }, { verdicts, code })
    assert.equal(1, select(2, compare("fewer", "--strict")))
    assert.equal(0, select(2, compare("fewer", "--strict", "--only", "size == 'a'")))
  end)

  it("takes a point that now fails for a regression, but not one that is mended", function()
    local _, code, data = compare("broken")
    assert.same({ 1, "failed" }, { code, data.rows[2].reason })
    assert.same({ { passed = 3 }, { failed = 3 } }, { data.failures[1].base, data.failures[1].new })
    assert.equal(0, box:tidemark("compare", "runs/broken", "runs/base").code)
    assert.equal(0, box:tidemark("compare", "runs/broken", "runs/broken").code)
  end)

  it("does not pass a run that is unfinished", function()
    box:run({ "cp", "-r", "runs/base", "unfinished" })
    local last = "unfinished/drivers/0002/journal.jsonl"
    box:write(last, (box:read(last):gsub('[^\n]*"submit"[^\n]*\n[^\n]*\n$', "")))
    local result = box:tidemark("compare", "runs/base", "unfinished")
    assert.equal(1, result.code)
    contains(result.stdout, "3 passed -> 2 passed, 1 pending")
    contains(result.stdout, "\nNo verdict, since the new run is unfinished (1 pending): ")
    local data = box:json("compare", "runs/base", "unfinished")
    local failure = data.failures[1]
    assert.same({ false, false, true }, { data.ok, failure.regressed, failure.unfinished })
    local report = box:tidemark("report", "unfinished", "--base", "runs/base", "--format", "text")
    assert.is_nil(report.stdout:find("Regression"))
    local reverse = box:tidemark("compare", "unfinished", "runs/base")
    contains(reverse.stdout, "; the base run is unfinished (1 pending): ")
  end)

  it("does not take the unknown hardware of a run that has not begun for a change", function()
    box:run({ "cp", "-r", "runs/base", "waiting" })
    box:write("waiting/drivers/0002/journal.jsonl", "")
    local data, result = box:json("compare", "runs/base", "waiting")
    assert.same({ 1, 0, {} }, { result.code, data.matched, data.differences })
    contains(result.stderr, "No verdict, since the new run is unfinished")
  end)

  it("says that one trial is too few", function()
    local shown = box:tidemark("compare", "runs/base", "runs/once").stdout
    assert.matches("%-99.0%% +%- +inconclusive %(too few trials%)", shown)
    local line = "No verdict, nothing was decided: 1 inconclusive, 2 missing. "
      .. "A large change is undecided: bw -99.0% at 1 node, size=a version=1."
    assert.equal(line, shown:match("([^\n]*)\n$"))
    assert.equal(line, box:json("compare", "runs/base", "runs/once").headline)
    for _, format in ipairs({ "text", "markdown", "html", "junit" }) do
      box:tidemark("report", "runs/once", "--base", "runs/base", "--format", format, "-o", format)
      contains(box:read(format), "nothing was decided")
      contains(box:read(format), "A large change is undecided: bw ")
    end
  end)

  it("compares slow trials beside their bound, and counts the rows that are undecided", function()
    box:recipe([==[
      params = { n = { 1, 2 } }, repeats = 3,
      run = [[. "$HOME/shape"; n={{n}} r={{trial.repetition}}
        echo "bw $(( n == 1 ? level : 100 + spread * r * r * r ))"]],
      metrics = { bw = { match = [[bw (\S+)]], better = "higher" } },
      expect = { { metric = "bw", min = 90 } },
    ]==])
    for dir, values in pairs({ even = { 100, 0 }, slow = { 60, 0 }, noisy = { 100, 5 } }) do
      box:write("shape", ("level=%d spread=%d"):format(table.unpack(values)))
      box:tidemark("run", "r.lua", "--dir", dir)
    end
    local slow = box:tidemark("compare", "even", "slow")
    assert.matches("100 +60 +≥ 90 %(missed%) +%-40.0%% [^\n]* worse\n", slow.stdout)
    assert.same({ min = 90 }, box:json("compare", "even", "slow").rows[1].required)
    local noisy = box:tidemark("compare", "even", "noisy")
    contains(noisy.stdout, "No regression found, but 1 of 2 rows is undecided: 1 same, 1 incon")
    assert.same({ 1, 0 }, { slow.code, noisy.code })
  end)

  it("does not pass runs with no point in common, unless --ignore matches them", function()
    assert.equal(2, select(2, compare("upgraded")))
    local verdicts, code, data = compare("upgraded", "--ignore", "version")
    assert.same({ "same", 0 }, { verdicts[1], code })
    assert.is_true(tables.set(each(data.differences, "name"))["params.version"])
    assert.equal(2, select(2, compare("changed", "--ignore", "bw")))
    local misspelt = box:tidemark("compare", "runs/base", "runs/upgraded", "--ignore", "verison")
    contains(misspelt.stderr, "did you mean 'version'?")
  end)

  it("takes runs, results and folders in Lua", function()
    local result = box:tidemark(
      "-e",
      [[local base = tm.runs("runs", { tags = { branch = "main" } })[1]
        local new = tm.open("runs/changed"):results():filter "size ~= 'a'"
        print(tm.compare(base, new).ok, tm.compare(base, "runs/changed").counts.worse)
        print(pcall(tm.compare, base, 5))]]
    )
    contains(result.stdout, "true\t1\nfalse\ttm.compare: give a run")
  end)

  it("finds its baseline with `runs`", function()
    local function names(...)
      return each(box:json("runs", "runs", ...).runs, "run")
    end
    assert.same({ "base", "fewer" }, names("--name", "r", "--tag", "branch=main"))
    assert.same({ "base", "fewer", "broken" }, names("--tag", "branch", "--before", "2999-01-01"))
    assert.same({}, names("--name", "other"))
    assert.same({}, names("--before", "2020-01-01T08:00"))
    local listed = box:tidemark("runs", "runs", "--before", "runs/fewer", "--format", "paths")
    assert.equal(box:path("runs/base\n"), listed.stdout)
    contains(box:tidemark("runs", "--before", "01/02/2027").stderr, "is not a date")
  end)
end)

tools.describe("compare, in containers,", function()
  it("shows that the image was rebuilt under the same name", function()
    local box = sandbox.new()
    finally(function()
      box:remove()
    end)
    box.env.PATH, box.env.APPTAINER_USERNS = tools.apptainer_bin .. ":/usr/bin:/bin", "1"
    box.env.APPTAINER_UNSQUASH = core.system.identity().uid ~= 0 and "1"
    tools.busybox_image(box, "sif")
    box:write("r.lua", 'return tm.recipe { container = "busybox.sif", run = "true" }')
    local digests = {}
    for index, dir in ipairs({ "base", "new" }) do
      local result = box:tidemark("run", "r.lua", "--backend=local", "--dir", dir, "--format=json")
      digests[index] = core.json.decode(result.stdout).trials[1].container.digest
      box:write("busybox.sif", "\n", { append = true })
    end
    local shown = box:tidemark("compare", "base", "new").stdout
    contains(shown, ("container.digest: %s -> %s\n"):format(digests[1], digests[2]))
  end)
end)
