local core = require "tidemark.core"
local laptop = require "spec.commands.laptop"

local contains, each, null = laptop.contains, laptop.each, core.json.null

describe("results", function()
  local box

  lazy_setup(function()
    box = laptop.new()
    box:recipe([==[
      params = { n = { 1, 2, 3 }, note = '=1+1,"x"' },
      repeats = 3,
      run = [[
        [ {{n}} != 3 ]
        echo "bw $(({{n}} * 100 + TIDEMARK_TRIAL_REPETITION ** 2)) same 7"
        [ {{trial.id}} != 1 ] || echo "rare 0.1"
      ]],
      metrics = {
        bw = { match = [[bw (\d+)]], unit = "GB/s", better = "higher" },
        same = [[same (\d+)]],
        rare = { match = [[rare (\S+)]], optional = true },
      },
    ]==])
    assert.equal(1, box:tidemark("run", "r.lua", "--dir", "a/out").code)
    assert.equal(0, box:tidemark("run", "r.lua", "--dir", "b/out", "--set", "n=5").code)
  end)

  lazy_teardown(function()
    box:remove()
  end)

  it("are a table of medians on stdout, with the failures on stderr", function()
    local result = box:tidemark("results", "a/out")
    assert.equal(0, result.code)
    local expected = {
      "nodes  n  note      trials     bw (GB/s)          rare  same",
      '    1  1  =1+1,"x"  3 passed  104 ±14.6%  0.1000 (n=1)     7',
      '    1  2  =1+1,"x"  3 passed  204 ±7.4%              -     7',
      '    1  3  =1+1,"x"  3 failed           -             -     -',
      "",
    }
    assert.equal(table.concat(expected, "\n"), result.stdout)
    contains(result.stderr, "3 trials failed (exit): exit code 1")
    contains(result.stderr, "± spans the 95% confidence interval")
    contains(result.stderr, "Fewer than 3 trials are too few for an interval")
  end)

  it("are JSON with every key, null for what is not there", function()
    local data = box:json("results", "a/out")
    assert.same({ 1, "out" }, { data.format, data.run })
    assert.same({ 1, 2, 3, 4, 5, 6, 7, 8, 9 }, each(data.trials, "id"))
    local trial, failed = data.trials[5], data.trials[3]
    assert.same({ n = 2, note = '=1+1,"x"' }, trial.params)
    assert.same({ label = null, count = 1, hosts = { core.system.identity().host } }, trial.nodes)
    assert.same(
      { "passed", null, null, null },
      { trial.status, trial.reason, trial.message, trial.job }
    )
    assert.same({ 2, 1, data.points[2].id }, { trial.repetition, trial.attempts, trial.point })
    assert.equal("bw 204 same 7\n", box:read("a/out/" .. trial.dir .. "/stdout"))
    assert.same({
      { name = "bw", key = {}, value = 204, unit = "GB/s", better = "higher" },
      { name = "same", key = {}, value = 7, unit = null, better = null },
    }, trial.metrics)
    assert.same({ "failed", "exit", {} }, { failed.status, failed.reason, failed.metrics })
  end)

  it("summarize each point over the trials that passed", function()
    local points = box:json("results", "a/out").points
    local bw, rare = table.unpack(points[1].metrics)
    assert.same({ 3, 104, 101, 109 }, { bw.n, bw.median, bw.min, bw.max })
    assert.near(314 / 3, bw.mean, 1e-12)
    assert.near(7 / math.sqrt(3), bw.stddev, 1e-12)
    assert.same({ 1, 0.1, null }, { rare.n, rare.median, rare.stddev })
    assert.same({ "student", "too_few", null }, { bw.ci_method, rare.ci_method, rare.ci })
    assert.near(314 / 3 - 6.205347 * 7 / 3, bw.ci[1], 1e-5)
    assert.near(314 / 3 + 6.205347 * 7 / 3, bw.ci[2], 1e-5)
    assert.same({}, points[3].metrics)
  end)

  it("flag an outlier, and count it all the same", function()
    local data = box:try([==[
      repeats = 6,
      run = "echo $((TIDEMARK_TRIAL_REPETITION == 4 ? 704 : 100 + TIDEMARK_TRIAL_REPETITION))",
      metrics = { t = [[(\d+)]] },
    ]==])
    local summary = data.points[1].metrics[1]
    assert.same({ { 4 }, 6, 704 }, { summary.outliers, summary.n, summary.max })
    assert.same({ "ranks", { 101, 704 } }, { summary.ci_method, summary.ci })
    contains(box:tidemark("results", "out").stdout, "104 (95%: 101 to 704) (1 outlier)")
  end)

  it("are tidy CSV in which text stays text", function()
    local only = "id == 2 or id == 3"
    local csv = box:tidemark("results", "a/out", "--format", "csv", "--only", only).stdout
    -- The later columns depend on the machine, and facts_spec.lua checks those.
    csv = csv:gsub(",created,[^\n]*", ""):gsub(",%d+%-%d+%-%d+T[^\n]*", "")
    local trials = box:json("results", "a/out").trials
    local function row(trial, standing, metric, message)
      local format = [[out,%d,%s,1,%s,1,%s,,%d,"'=1+1,""x""",%s,%s,1,,trials/%d.1,%s,]] .. "\n"
      local id, host, seconds = trial.id, trial.nodes.hosts[1], core.json.encode(trial.seconds)
      return format:format(id, trial.point, standing, host, id, metric, seconds, id, message)
    end
    assert.equal(
      table.concat({
        "run,trial,point,repetition,status,reason,nodes.count,nodes.hosts,nodes.label,",
        "params.n,params.note,metric,value,unit,better,seconds,attempts,job,dir,message,unranked\n",
        row(trials[2], "passed,", "bw,201,GB/s,higher", ""),
        row(trials[2], "passed,", "same,7,,", ""),
        row(trials[3], "failed,exit", ",,,", "exit code 1"),
      }),
      csv
    )
  end)

  it("keep several runs apart, even of one name, and count none twice", function()
    local data = box:json("results", "a/out", "b/out", "./a/out/")
    assert.equal(null, data.run)
    assert.equal(12, #data.trials)
    assert.same({ "out", "out", "out", box:path("b/out") }, each(data.points, "run"))
    assert.equal(504, data.points[4].metrics[1].median)
    assert.matches(
      "^| run +| nodes",
      box:tidemark("results", "a/out", "b/out", "--format=markdown").stdout
    )
  end)

  it("report output that could not be written", function()
    local result = box:run({ "bash", "-c", "tidemark results b/out >/dev/full" })
    assert.equal(3, result.code)
    contains(result.stderr, "stdout: No space left")
  end)

  describe("in Lua", function()
    local function ask(expression)
      return box:tidemark("-e", ("tm.json.encode(tm.open('a/out'):results()%s)"):format(expression))
    end

    local function answer(expression)
      local script = "io.write(tm.json.encode(tm.json.array(tm.open('a/out'):results()%s)))"
      box:write("ask.lua", script:format(expression))
      local result = box:tidemark("exec", "ask.lua")
      assert.equal("", result.stderr)
      return core.json.decode(result.stdout)
    end

    it("are filtered by an expression, a function or values", function()
      assert.same({ 2, 5, 7, 8 }, answer(":filter('bw > 105'):values('id')"))
      assert.same({ 3, 6, 9 }, answer(":filter(function(t) return t.reason end):values('id')"))
      assert.same({ 204 }, answer(":filter { n = '2', repetition = 2 }:values('bw')"))
      assert.same({}, answer(":filter('n > 9'):values('id')"))
    end)

    it("are summarized again after filtering", function()
      assert.equal(106.5, answer(":filter('repetition > 1').points")[1].metrics[1].median)
    end)

    it("are sorted by point, with what has no value last", function()
      assert.same({ 8, 5, 2, 7, 4, 1, 3, 6, 9 }, answer(":sort('bw', 'desc'):values('id')"))
      assert.same({ 1, 4, 7, 2, 5, 8, 3, 6, 9 }, answer(":sort('bw'):values('id')"))
      local by_size = [[:sort('({ "1M", "64K", "2G" })[n]'):filter('id < 4'):values('n')]]
      assert.same({ 2, 1, 3 }, answer(by_size))
    end)

    it("are grouped", function()
      assert.same({ 104, 204 }, answer(":group('repetition')[2]:values('bw')"))
      local shown = box:tidemark("-e", "tm.open('a/out'):results():group('repetition')").stdout
      assert.matches("\n +2 +2 passed, 1 failed +154 [^\n]* 7\n", shown)
    end)

    it("raise on misuse", function()
      local complaints = {
        [":filter('reason == nil and bww > 1')"] = "unknown name 'bww'; did you mean 'bw'?",
        [":filter('n = 1')"] = "cannot read the expression 'n = 1'",
        [":filter('note > 1')"] = "attempt to compare",
        [":filter()"] = "give a function or an expression",
        [":sort('n', 'down')"] = 'the direction is "asc" or "desc"',
        [".values('n')"] = "with a colon",
      }
      for expression, complaint in pairs(complaints) do
        local result = ask(expression)
        assert.equal(2, result.code, expression)
        contains(result.stderr, complaint)
      end
    end)
  end)
end)
