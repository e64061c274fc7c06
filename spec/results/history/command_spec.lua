local core = require "tidemark.core"
local laptop = require "spec.commands.laptop"
local nightly_runs = require "spec.support.nightly_runs"
local tables = require "tidemark.util.tables"

local function contains(part, whole)
  laptop.contains(whole, part)
end

local STREAM = [[return tm.recipe { name = "stream", params = { size = { 1, 2, 3, 4 } },
  run = ": {{size}}; echo 100",
  metrics = { triad = { match = "(.+)", unit = "GB/s", better = "higher" } } }]]

local SUITE = [[local function test() return { run = "echo 100",
    metrics = { rate = { match = "(.+)", better = "higher" } } } end
  return tm.suite { name = "tests", { id = "a", recipe = test() }, { id = "b", recipe = test() },
    { id = "check", recipe = { run = "true" } } }]]

describe("history", function()
  local templates, box, writers

  -- `level(night, point, detail)` gives the value, or nil for a trial that failed.
  local function write(first, last, level, fields, template)
    for night = first, last do
      local own = type(fields) == "function" and fields(night) or fields
      writers[template or "stream"](box:path("runs"), night, function(detail, point, verdict)
        detail.seconds, detail.hosts = 0.01, { "n1" }
        detail.hardware = { { host = "n1", driver = "535" } }
        local value = level(night, point, detail)
        for _, metric in ipairs(value and detail.metrics or {}) do
          metric.value = value * nightly_runs.noise(0.005)
        end
        verdict.status, verdict.reason = value and "passed" or "failed", not value and "exit" or nil
      end, own)
    end
  end

  local function history(...)
    local result = box:tidemark("history", "runs", "--format", "json", ...)
    local found = assert(core.json.decode(result.stdout), result.stderr)
    assert.equal(found.ok, result.code == 0)
    return found, result.code
  end

  local function printed(code, ...)
    local result = box:tidemark("history", "runs", ...)
    assert.equal(code, result.code, result.stdout .. result.stderr)
    return (result.stdout:gsub("(%d %a+) 2026", "%1")) .. result.stderr
  end

  local function steady()
    return 100
  end

  local function step_of_first(night, point, detail)
    detail.hardware[1].driver = night < 14 and "535" or "550"
    return night >= 14 and point.params.size == 1 and 88 or 100
  end

  local function delete(first, last)
    local names = tables.map(require("tidemark").range(first, last), function(night)
      return ("runs/stream-%03d"):format(night)
    end)
    box:run({ "rm", "-r", table.unpack(names) })
  end

  lazy_setup(function()
    templates, writers = laptop.new(), {}
    for name, recipe in pairs({ stream = STREAM, suite = SUITE }) do
      templates:write(name .. ".lua", recipe)
      assert.equal(0, templates:tidemark("run", name .. ".lua", "--dir", name).code)
      writers[name] = nightly_runs.writer(templates:path(name))
    end
  end)

  lazy_teardown(function()
    templates:remove()
  end)

  before_each(function()
    box = laptop.new()
    math.randomseed(15)
  end)

  after_each(function()
    box:remove()
  end)

  it("accepts the change of one member, and leaves another's open", function()
    write(1, 12, function(night)
      return night > 8 and 85 or 100
    end, nil, "suite")
    assert.equal(1, #history("--member", "a", "--accept").changes)
    local found, code = history()
    assert.equal(1, code)
    local open = tables.filter(found.changes, function(change)
      return not change.accepted
    end)
    assert.same({ "b" }, tables.map(open, tables.field("member")))
    assert.equal(2, history("--metric", "rate").series)
    contains("no series has the metric 'rat'; did you mean 'rate'", printed(2, "--metric", "rat"))
  end)

  it("dates a step, and names the fact that changed with it but not a nightly tag", function()
    write(1, 20, step_of_first, function(night)
      return { tags = { date = tostring(night) } }
    end)
    local words = printed(1)
    contains(
      "triad is 12% lower since 14 March; the GPU driver went from 535 to 550 that night.",
      words
    )
    contains("--paired", words)
    local found = history()
    assert.same({ 4, 1 }, { found.series, #found.changes })
    local change = found.changes[1]
    assert.same(
      { "stream", "triad", "step", "stream-014", "2026-03-14T02:00:00Z", "worse", false, 1 },
      {
        change.name,
        change.metric,
        change.kind,
        change.run,
        change.time,
        change.verdict,
        change.accepted,
        change.params.size,
      }
    )
    assert.same({ { name = "driver", before = { "535" }, after = { "550" } } }, change.facts)
    assert.is_true(change.ci[1] < -0.12 and -0.12 < change.ci[2])
    assert.same({}, history("--threshold", "15%").changes)
    assert.same({}, history("--before", "2026-03-13").changes)
    local code = 'local h = tm.history("runs"); print(h.ok, h.changes[1].run, h)'
    contains("false\tstream-014\tworse: ", box:tidemark("-e", code).stdout)
  end)

  it("states series that fell together once", function()
    write(1, 20, function(night)
      return night < 14 and 100 or 80
    end)
    local words = printed(1)
    assert.equal(1, select(2, words:gsub("since 14 March", "")))
    contains("in 4 series, triad is", words)
  end)

  it("passes a loss that has been undone, and still lists it", function()
    write(1, 24, function(night)
      return night >= 9 and night < 16 and 80 or 100
    end)
    contains("recovered: ", printed(0))
    local change = history().changes[1]
    assert.same({ "worse", true, false }, { change.verdict, change.recovered, change.accepted })
  end)

  it("does not call a loss recovered whose smaller start is still there", function()
    write(1, 40, function(night)
      return ({ 100, 96, 80, 92 })[(night + 9) // 10]
    end)
    local words = printed(1)
    assert.matches("worse: [^\n]*triad became [^\n]* lower on 21 March.\n[^\n]*; now 9[12]", words)
  end)

  it("does not place a fact in one night if the values before it are missing", function()
    write(1, 20, function(night, point, detail)
      local value = step_of_first(night + 2, point, detail)
      return (night < 11 or night > 13) and value or nil
    end)
    contains("the GPU driver went from 535 to 550 between 10 March and 14 March.", printed(1))
  end)

  it("names a folder of runs that lies among the runs", function()
    write(1, 8, steady)
    box:run({ "sh", "-c", "cd runs; mkdir april; mv stream-00[78] april" })
    local words = printed(0)
    contains("left out: the runs in runs/april", words)
    contains("; see the note on the runs.", words)
  end)

  it("tells a slow night, and a suspect newest run, from a step", function()
    write(1, 20, function(night, point)
      return (night == 8 or night == 20 and point.params.size == 2) and 70 or 100
    end)
    local words = printed(0)
    assert.matches("slow night: stream: in 4 series, triad was [^\n]* lower on 8 March", words)
    assert.matches("suspect: stream, 1 node, size=2: triad seems 3.%% lower since 20 March", words)
    contains("Of 4 series in 20 runs from 1 March to 20 March, 1 is suspect.", words)
    assert.same({}, history().changes)
  end)

  it("names a node that became slow, and not the nights that landed on it", function()
    write(1, 40, function(night, point, detail)
      local host = "n" .. (night + point.params.size) % 4
      detail.hosts, detail.hardware[1].host = { host }, host
      return host == "n2" and night > 16 and 80 or 100
    end)
    assert.matches("slow node: [^\n]*2%d%% lower on n2 since", printed(1))
    assert.same({ "n2", "n2", "n2", "n2" }, tables.map(history().changes, tables.field("host")))
    printed(0, "--accept")
    contains("accepted: ", printed(0))
  end)

  it("never looks well with too few runs, a series that stopped, or no run", function()
    write(1, 3, steady)
    contains("Too few runs to judge any of 4 series", printed(0))
    write(4, 10, function(night, point)
      return (night < 9 or point.params.size ~= 3) and 100 or nil
    end)
    local words = printed(0)
    contains("size=3: triad has had no value in the newest 2 runs; the last was on 8 March", words)
    contains(", 1 has no value in the newest run.", words)
    contains("no run in runs matches the filters", printed(2, "--name", "steam"))
    assert.is_false(history("--tag", "branch").ok)
    printed(0, "--accept")
    contains("No change for the worse in 4 series", printed(0))
  end)

  it("names damaged, unfinished and copied runs, and goes on", function()
    write(1, 20, step_of_first)
    box:write("runs/stream-003/run.json", "{")
    box:write("runs/stream-004/drivers/0002/journal.jsonl", "?\n?\n")
    box:write("runs/stream-020/drivers/0002/journal.jsonl", "")
    box:run({ "sh", "-c", "cd runs; cp -r stream-005 backup; ln -s stream-019 latest; mkdir x" })
    local found = history()
    assert.same({ 18, 1, 4, 0 }, { found.runs, #found.changes, #found.notes, #found.stopped })
    local notes = table.concat(found.notes, "\n")
    for _, part in ipairs({
      "003/run.json is damaged",
      "004/drivers",
      "backup is a copy",
      "020 is not fin",
    }) do
      contains(part, notes)
    end
    assert.is_false(box:exists("runs/stream-020/summary.bin"))
  end)

  it("keeps sites, backends and recipes apart, and converts units", function()
    write(1, 8, function(night, _, detail)
      detail.metrics[1].unit = night < 5 and "MB/s" or "GB/s"
      return night < 5 and 100000 or 100
    end)
    local function half()
      return 50
    end
    write(9, 14, half, { site = { name = "other" } })
    write(15, 20, half, { backend = "slurm" })
    write(21, 26, half, { name = "copy" })
    write(27, 32, function(_, _, detail)
      detail.metrics[1].unit = "ops"
      return 50
    end)
    local found = history()
    assert.same({ 20, 0, 4 }, { found.series, #found.changes, #found.stopped })
  end)

  it("counts values that missed a bound, and leaves out unranked ones", function()
    for night = 1, 12 do
      writers.stream(box:path("runs"), night, function(detail, point, verdict)
        if night > 8 and point.params.size == 1 then
          detail.metrics[1].value, verdict.status, verdict.reason = 60, "failed", "expect"
        elseif night > 8 and point.params.size == 2 then
          detail.metrics[1].value, detail.unranked = 60, "a short run"
        end
      end)
    end
    local found = history()
    assert.same({ 1, 1 }, { #found.changes, found.changes[1].params.size })
    assert.near(-0.4, found.changes[1].change, 1e-9)
    assert.same({ 1, 2 }, { #found.stopped, found.stopped[1].params.size })
  end)

  it("names a run of 0.1.0 whose slow values are gone, and keeps no summary of it", function()
    write(1, 6, steady)
    local measure = core.json.decode(templates:read("stream/run.json")).measure
    measure.expect = { { metric = "triad", min = 90 } }
    writers.stream(box:path("runs"), 7, function(detail, _, verdict)
      verdict.status, verdict.reason, detail.metrics = "failed", "expect", nil
    end, { tidemark = "0.1.0", measure = measure })
    contains("stream-007 lacks values that missed a bound", printed(0))
    assert.is_false(box:exists("runs/stream-007/summary.bin"))
  end)

  it("gives a member only its own facts, and judges a check's time only beyond a second", function()
    local seconds = 0.5
    local function level(night, point, detail)
      local is_late = night > 8
      detail.hardware[1].record = { [point.member] = is_late and "new" or "old" }
      detail.seconds = is_late and seconds or 0.01
      return is_late and point.member == "a" and 80 or 100
    end
    write(1, 12, level, nil, "suite")
    local changes = history().changes
    assert.same({ 1, "a" }, { #changes, changes[1].member })
    assert.same({ "record.a" }, tables.map(changes[1].facts, tables.field("name")))
    seconds = 30
    write(9, 12, level, nil, "suite")
    assert.same({ "rate", "seconds" }, tables.map(history().changes, tables.field("metric")))
  end)

  describe("--accept", function()
    local FILE = "runs/.accepted-levels.json"

    it("holds until a later step", function()
      write(1, 20, step_of_first)
      contains("accepted 1 change", printed(0, "--accept"))
      write(21, 24, step_of_first)
      assert.is_true(history().changes[1].accepted)
      write(25, 28, function(night, point, detail)
        return 0.9 * step_of_first(night, point, detail)
      end)
      local found, code = history()
      assert.equal(1, code)
      assert.same(
        { true, false, false, false, false },
        tables.map(found.changes, tables.field("accepted"))
      )
    end)

    it("holds for a loss that was partly made good", function()
      write(1, 24, function(night)
        return night < 9 and 100 or night < 17 and 70 or 85
      end)
      printed(0, "--accept")
      write(25, 26, function()
        return 85
      end)
      printed(0)
    end)

    it("does not cover a loss that was only suspect, once part of it is made good", function()
      local function level(night)
        return night < 9 and 100 or night < 17 and 70 or 85
      end
      write(1, 9, level)
      contains("accepted 0 changes", printed(0, "--accept"))
      write(10, 24, level)
      contains("worse: ", printed(1))
    end)

    it("finds a step right after the last run that was kept", function()
      write(1, 8, steady)
      printed(0, "--accept")
      delete(1, 7)
      write(9, 14, function()
        return 88
      end)
      contains("lower since 9 March", printed(1))
      assert.same({}, history().outliers)
    end)

    it("does not cover a drift that goes on, even after the old runs are deleted", function()
      local function drift(night)
        return 100 - 0.6 * math.min(night, 45)
      end
      write(1, 30, drift)
      assert.equal("drift", history().changes[1].kind)
      printed(0, "--accept")
      write(31, 32, drift)
      printed(0)
      write(33, 52, drift)
      printed(1)
      delete(1, 45)
      printed(1)
      os.remove(box:path(FILE))
      printed(0)
    end)

    it("does not move the level of a series that has slid by less than the threshold", function()
      write(1, 8, steady)
      printed(0, "--accept")
      for round, level in ipairs({ 97, 93 }) do
        write(8 * round + 1, 8 * round + 8, function()
          return level
        end)
        delete(8 * round - 7, 8 * round)
        printed(round - 1)
        printed(0, "--accept")
      end
    end)

    it("covers only what the filters chose", function()
      for _, branch in ipairs({ "dev", "main" }) do
        write(1, 20, step_of_first, function(night)
          return { tags = { branch = branch }, run = branch .. night }
        end)
      end
      write(1, 20, step_of_first, { name = "copy" })
      printed(0, "--tag", "branch=dev", "--accept")
      printed(1, "--tag", "branch=main")
      printed(0, "--name", "copy", "--accept")
      printed(0, "--tag", "branch=dev")
      printed(0, "--name", "copy")
    end)

    it("refuses a damaged file, and leaves it alone", function()
      write(1, 20, step_of_first)
      printed(0, "--accept")
      local whole = box:read(FILE)
      for damaged, cause in pairs({
        [whole:sub(1, -20)] = "is damaged: line 5",
        [whole:gsub('"level": [%d.]+', '"level": "88"')] = "accepted[0].level: expected a number",
        [whole:gsub('"format": 1', '"format": 2')] = "needs a newer Tidemark",
      }) do
        box:write(FILE, damaged)
        contains(cause, printed(2, "--accept"))
        assert.equal(damaged, box:read(FILE))
      end
      box:write(FILE, "\u{FEFF}" .. whole:gsub("\n", "\r\n"))
      printed(0)
    end)
  end)

  describe("in a report", function()
    local function report(format, ...)
      local words = { "report", "--format", format, "-o", "-", ... }
      for night = 1, 32 do
        table.insert(words, ("runs/stream-%03d"):format(night))
      end
      return box:tidemark(table.unpack(words)).stdout
    end

    before_each(function()
      write(1, 32, function(night, point, detail)
        return point.params.size == 2 and 100 - 0.6 * night or step_of_first(night, point, detail)
      end)
    end)

    it("leads every format, and is marked on the plots", function()
      local html = report("html")
      assert.matches('<div class="bad" id="verdict">.-2 of 4 series got worse', html)
      assert.matches('^.-<section id="changes">.-12%% lower.-step %-1%d.%d%%', html)
      assert.equal(html:find("<section"), (html:find('<section id="changes"')))
      assert.equal(2, select(2, html:gsub('class="event"', "")))
      assert.matches("^# stream\n\n%*%*2 of 4 series got worse.-\n## Changes", report("markdown"))
      assert.matches("▲ drift %-1%d.%d%%   ▲ step %-1%d.%d%%", report("text"))
      assert.matches('^.-<testsuite [^>]*failures="3"[^>]*name="history"', report("junit"))
    end)

    it("names a damaged run and goes on, unless the runs are few", function()
      box:write("runs/stream-003/run.json", "{")
      contains("runs/stream-003/run.json is damaged", report("text"))
      contains("2 of 4 series got worse in 31 runs", report("markdown"))
      local few = box:tidemark("report", "runs/stream-002", "runs/stream-003")
      assert.not_equal(0, few.code)
      contains("run.json is damaged", few.stderr)
    end)

    it("follows --only and the accepted levels", function()
      contains("No change for the worse in 2 series", report("markdown", "--only", "size > 2"))
      printed(0, "--accept")
      assert.is_nil(report("junit"):find("<failure"))
      assert.matches('<div class="good" id="verdict">', report("html"))
    end)
  end)
end)
