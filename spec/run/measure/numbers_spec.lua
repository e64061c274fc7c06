local judging = require "spec.support.judging"
local tm = require "tidemark"

---Each case is the output, the pattern, the value and perhaps more settings.
local function assert_quiet(cases)
  for _, case in ipairs(cases) do
    local judged = judging.stdout(case[1], case[2], case[4])
    assert.same({ case[3] }, { judged.value, judged.failure, judged.warning }, case[1] .. case[2])
  end
end

local function assert_has(wanted, message, case)
  assert.is_truthy((message or ""):find(wanted, 1, true), ("%s: %s"):format(case[1], message))
end

---Here the third item is a part of the message.
local function assert_failures(cases)
  for _, case in ipairs(cases) do
    local judged = judging.stdout(case[1], case[2], case[4])
    assert.is_nil(judged.value, case[1])
    assert_has(case[3], judged.failure, case)
  end
end

describe("terminal escapes", function()
  local GREEN = "Result: \27[32m42.5\27[0m GB/s"

  it("are never read as digits, and hide no match", function()
    assert_quiet({
      { GREEN, [[Result:\D*([\d.]+)]], 42.5 },
      { GREEN, [[Result: (\S+) GB/s$]], 42.5 },
      { "-\n\27[1mRes\27[0mult: 7\n-\n", [[Result: (\d+)]], 7 },
      { "t \27[38;5;208m7\27(B\27[m", [[(\d+)\D*$]], 7 },
      { "\27]0;job 12\a\27]8;;file:///9\27\\t 7", [[(\d+)]], 7 },
      { "\27[?25l\27[2 q\0277t 7\0278", [[(\d+)]], 7 },
      { "\27]0;t 7", [[(\d+)]], 7 },
      { "t 7\27[3", [[(\d+)$]], 7 },
      { "1\27[2m2\27[0m.5", [[([\d.]+)]], 12.5 },
      { "12\27[8G34", [[(\d+)$]], 34 },
      { "\27[1mok\27[0m", [[\d]], 0, { reduce = "count" } },
      { "t 1\n\27[33mwarm-up t 5\27[0m", [[^(?!warm).*t (\d+)]], 1 },
      { "3 1\nonly \27[1m7", [[\d+\D+(\d+)]], 1 },
      { "[4]\n\27[32mdone", [=[\[(\d+)]=], 4 },
    })
    assert_failures({ { "Result: \27[31mnone\27[0m", [[Result:\D*([\d.]+)]], "does not match" } })
  end)

  it("are there for a pattern that expects them", function()
    for _, pattern in ipairs({
      [=[Result: \e\[32m([\d.]+)]=],
      [=[\x1b\[[0-9;]*m([\d.]+)\x1b]=],
      [[32m([\d.]+)]],
      [[Result:.*?m([\d.]+)]],
      [[Result: .{5}([\d.]+)]],
      [[(\d+\.\d+)\S+ GB/s]],
      [=[([\d.]+).\[0m]=],
    }) do
      assert_quiet({ { GREEN, pattern, 42.5 } })
    end
    assert_quiet({ { "\27[31ma\n\27[32mb", [=[\e\[31m]=], 1, { reduce = "count" } } })
  end)

  it("are dropped from JSON", function()
    local coloured = '\27[1;39m{\27[0m\27[34;1m"t"\27[0m: \27[0;39m7\27[0m}\27[0m\n'
    assert.equal(7, judging.stdout(coloured, nil, { json = "t" }).value)
  end)

  it("reach a function with a warning, unless the recipe chooses", function()
    local function judged(escapes)
      local function length(_, _, trial)
        return #trial.stdout
      end
      local fields = { metrics = { x = { value = length } }, escapes = escapes }
      local result = judging.files({ stdout = "\27[1m7" }, fields)
      return { result.value, result.warning and result.warning:match("^stdout has terminal") }
    end
    assert.same({ 5, "stdout has terminal" }, judged())
    assert.same({ 5 }, judged("keep"))
    assert.same({ 1 }, judged("drop"))
  end)
end)

describe("a whole number", function()
  it("is read if it has one meaning", function()
    for written, value in pairs({
      ["12.3k"] = 12300,
      ["1.1k,"] = 1100,
      ["-1.5Mi"] = -1572864,
      ["1m23.45s"] = 83.45,
      ["1h 2m 3s"] = 3723,
      ["2.5s"] = 2.5,
      ["1:23:45"] = 5025,
      ["2-01:00:00"] = 176400,
      ["1 day, 0:00:01.5"] = 86401.5,
      ["1:23.45"] = 83.45,
      ["1,234,567"] = 1234567,
      ["12,34,567"] = 1234567,
      ["1,234.5"] = 1234.5,
      ["1'234"] = 1234,
      ["1_000"] = 1000,
      ["1\u{202F}234.5"] = 1234.5,
      ["1.5D+03"] = 1500,
      ["\u{2212}5"] = -5,
      ["0x1F"] = 31,
    }) do
      assert_quiet({ { "v: " .. written, "v: (.+)", value } })
    end
    assert.equal(12300, judging.stdout('{"t": "12.3k"}', nil, { json = "t" }).value)
  end)

  it("needs a notation if it has two, and the message names them", function()
    for _, case in ipairs({
      { "1,234", "decimal_point", 1234 },
      { "1,234", "decimal_comma", 1.234 },
      { "1.234,5", "decimal_comma", 1234.5 },
      { "1 234 567", "decimal_point", 1234567 },
      { "4K", "si", 4000 },
      { "4K", "binary", 4096 },
      { "1.5 GB/s", "si", 1.5e9 },
      { "48MiB/s", "si", 48 << 20 },
      { "450ms", "duration", 0.45 },
      { "5m", "duration", 300 },
      { "1:23", "duration", 83 },
    }) do
      assert_failures({ { case[1], "(.+)", ('"%s" for '):format(case[2]) } })
      assert_quiet({ { case[1], "(.+)", case[3], { notation = case[2] } } })
    end
    assert_quiet({ { "1.234", "(.+)", 1234, { notation = "decimal_comma" } } })
  end)

  it("is not made of what only looks like one", function()
    local words = "1,2,3 0,123,456 1234,567 1.2.3 k - 3s1m 1:2:3 1:75:00 1e3k 0x"
    for written in words:gmatch("%S+") do
      assert_failures({ { written, "(.+)", "is not a number" } })
    end
    assert_failures({
      { "12.3k", "(.+)", "is not a number", { notation = "plain" } },
      { "1.5", "(.+)", "is not a number", { notation = "decimal_comma" } },
    })
  end)
end)

describe("a part of a number", function()
  it("fails the metric where the rest is plain to see", function()
    assert_failures({
      { "real\t1m23.45s", [[([\d.]+)s]], "only a part of the number '1m23.45s'" },
      { "real\t1m23.45s", [[real.*?([\d.]+)s]], "'1m23.45s'" },
      { "real\t1m23.45s", [[real\s+([\d.]+)]], "'1m23.45s'" },
      { "2h1m3s", [[(\d+m\d+s)]], "'2h1m3s'" },
      { "1h0m3s", [[(\d+)s]], "'1h0m3s'" },
      { "took 1:23:45", [[took (\d+)]], "'1:23:45'" },
      { "took 1:23:45.", [[(\d+)\.$]], "'1:23:45'" },
      { "took 2-01:23:45", [[(\d+:\d+:\d+)]], "'2-01:23:45'" },
      { "took 2-01:23:45", [[took (\d+)]], "'2-01:23:45'" },
      { "took 2 days, 1:23:45", [[(\d+:\d+:\d+)]], "'2 days, 1:23:45'" },
      { "1'234'567 ops", [[(\d+) ops]], "'1'234'567'" },
      { "n=1\u{A0}234", [[n=(\d+)]], "only a part" },
      { "loss: -5", [[loss:\D*([\d.]+)]], "'-5'" },
      { "a,-5", [[([\d.]+)$]], "'-5'" },
      { "gain \u{2212}5", [[([\d.]+)]], "only a part" },
      { "mask 0x1F", [[mask (\d+)]], "'0x1F'" },
    })
  end)

  it("leaves an optional metric without a value, and says why", function()
    local judged = judging.stdout("1m23.45s", [[([\d.]+)s]], { optional = true })
    assert.same({ {} }, { judged.rows, judged.failure })
    assert.matches("only a part of the number", judged.warning)
    assert.matches("give notation", judging.stdout("1.2M", "(.+)", { optional = true }).warning)
    assert.is_nil(judging.stdout("N/A", "(.+)", { optional = true }).warning)
  end)

  it("fails a metric whose numbers have different scales", function()
    local mean = { reduce = "mean", unit = "kIOPS" }
    assert_failures({
      { "n=900\nn=1.2k", [[n=([\d.]+)]], "'k' in stdout:2 but none in stdout:1", mean },
      { "t 900 ms\nt 1.2 s", [[t ([\d.]+)]], '"duration"', mean },
      { "900MiB/s\n1GiB/s", [[([\d.]+)\w+/s]], "'MiB' in stdout:1 but 'GiB'", mean },
    })
  end)

  it("is taken with a warning where a recipe may mean that", function()
    for _, case in ipairs({
      { "IOPS=12.3k, BW=1", [[IOPS=([\d.]+)]], 12.3, "leaves out the 'k' in stdout:1" },
      { "IOPS=12.3k, BW=1", [[IOPS=([\d.]+)k?, BW]], 12.3, "'k'" },
      { "IOPS=12.3k", [[IOPS=([\d.]+)[kM]+]], 12.3, "'k'" },
      { "IOPS=12.3k", [[IOPS=([\d.]+)]], 12.3, "'k'", { unit = "IOPS" } },
      { "IOPS=12.3k", [[IOPS=([\d.]+)]], 12.3, "'k'", { unit = "kIOPS" } },
      { "IOPS=12.5k", [[IOPS=([\d.]+)]], 51200, "'k'", { scale = 4096, unit = "B/s" } },
      { "faults 12.3 M/sec", [[faults ([\d.]+)]], 12.3, "'M'" },
      { "12.3kit/s", [[([\d.]+)]], 12.3, "'kit'", { unit = "it/s" } },
      { "rate 1.5 Mpps", [[rate ([\d.]+)]], 1.5, "'Mpps'", { unit = "pps" } },
      { "BW=2GiB/s", [[BW=(\d+)]], 2 / 1024, "'GiB'", { scale = 1 / 1024, unit = "GiB/s" } },
      { "BW=1.2kB/s", [[BW=([\d.]+)k?B/s]], 1.2, "'kB'" },
      { "t=450ms", [[t=(\d+)(ms|s)]], 450, "'ms'", { unit = "s" } },
      { "1 minute, 23 seconds", [[(\d+) seconds]], 23, "'1 minute, 23 seconds'" },
      { "took 1 minute and 23 seconds", [[took (\d+)]], 1, "'1 minute and 23 seconds'" },
      { "IOPS=1.2M", [[IOPS=([\d.]+)]], 1.2, "'M'", { unit = "kIOPS" } },
      { "IOPS=1.5M", [[IOPS=([\d.]+)]], 1500, "'M'", { scale = 1000 } },
      { "BW=1.2GiB/s", [[BW=([\d.]+)]], 1.2, "'GiB'" },
      { "BW 1.2 GiB/s", [[BW ([\d.]+)]], 1.2, "'GiB'", { unit = "MiB/s" } },
      { "took 450 ms", [[took (\d+)]], 450, "'ms'", { unit = "s" } },
      { "3 million rows", [[(\d+)]], 3, "'million'" },
      { "1:23.45elapsed", [[([\d.]+)elapsed]], 23.45, "a part of '1:23.45'" },
      { "2 min 5 s", [[(\d+) s]], 5, "'2 min 5 s'" },
      { "1,234 cycles", [[(\d+).*cycles]], 1, "'1,234'" },
      { "1 234 567 ops", [[(\d+) ops]], 567, "'1 234 567'" },
      { "ops: 12 345", [[ops: (\d+)]], 12, "'12 345'" },
      { "rate=1.5Mpps", [[rate=([\d.]+)]], 1.5, "'Mpps'" },
      { "rss=2gb", [[rss=(\d+)]], 2, "'gb'" },
      { "n=1_000", [[n=(\d+)]], 1, "'1_000'" },
      { "1.5 x 10^3", [[([\d.]+)]], 1.5, "'1.5 x 10^3'" },
      { "12.3k", "(.+)", 12300, "is read as 12300, but the unit is kIOPS", { unit = "kIOPS" } },
      { "1m30s", "(.+)", 90, "but the unit is min", { unit = "min" } },
    }) do
      local judged = judging.stdout(case[1], case[2], case[5])
      assert.equal(case[3], judged.value, case[1])
      assert_has(case[4], judged.warning, case)
    end
  end)

  it("is taken in silence where the recipe shows that it means that", function()
    assert_quiet({
      { "IOPS=12.3k", [[([\d.]+)k]], 12.3 },
      { "IOPS=12.3k", [[(?i)([\d.]+)K]], 12.3 },
      { "IOPS=12.5k", [[IOPS=([\d.]+)k]], 12500, { scale = 1000, unit = "IOPS" } },
      { "T 300 K", [[T (\d+)]], 300, { unit = "K" } },
      { "rate 1.5 Mpps", [[rate ([\d.]+)]], 1.5, { unit = "Mpps" } },
      { "IOPS=12.3k", [[IOPS=([\d.]+)]], 12.3, { notation = "plain" } },
      { "12.3GB/s", [[([\d.]+)\s*GB/s]], 12.3 },
      { "bw 12.3 GB/s", [[bw ([\d.]+)]], 12.3 },
      { "bw 2GB/s", [[bw ([\d.]+)]], 16, { scale = 8, unit = "Gbit/s" } },
      { "t=500us", [[t=(\d+)]], 0.5, { scale = 1e-3, unit = "ms" } },
      { "t=2.5s", [[t=([\d.]+)]], 2.5 },
      { "1m23.45s", [[(\d+)m([\d.]+)s]], 1 },
      { "1m23.45s", [[\d+m([\d.]+)s]], 23.45 },
      { "1m23.45s", [[(?<=m)([\d.]+)s]], 23.45 },
      { "0m23.45s", [[([\d.]+)s]], 23.45 },
      { "0:00:45", [[(\d+)$]], 45 },
      { "1:23:45", [[:(\d+):]], 23 },
      { "rank 3:12.5", [[rank \d+:(\S+)]], 12.5 },
      { "gain -5", [[-?(\d+)]], 5 },
      { "avg 1.2 min 0.9 ms", [[avg ([\d.]+)]], 1.2, { unit = "ms" } },
      { "4 128 256", [[^\d+ (\d+)\s]], 128 },
      { "gpu0 128 ops", [[(\d+) ops]], 128 },
      { "took 500 s", [[took (\d+)]], 125, { scale = 0.25, unit = "s" } },
      { "copied, 2 s, 500 MB/s", [[copied, (\d+)]], 2, { unit = "s" } },
      { "M 128 K 64", [[M (\d+)]], 128 },
      { "1.5 s 20 ms", [[(\d+) ms]], 20 },
      { "n=1.2k\nn=900", [[n=([\d.]+)]], 900 },
      { "n=1.2k\nn=900", [[n=([\d.]+)]], 900, { skip = 1, reduce = "sum" } },
    })
  end)
end)

describe("a pattern with several groups", function()
  local LINE, PATTERN = "time 1.5 with 32 atoms", [[time (?P<time>\S+) with (?P<%s>\d+)]]

  it("gives the group of the metric's name, or the one that is chosen", function()
    assert_quiet({
      { LINE, PATTERN:format("x"), 32 },
      { LINE, PATTERN:format("x"), 1.5, { group = "time" } },
      { LINE, PATTERN:format("atoms"), 32, { group = 2 } },
      { LINE, [[time (?<t>\S+) with (\d+)]], 1.5 },
    })
  end)

  it("gives the first with a warning if no name is the metric's", function()
    local judged = judging.stdout(LINE, PATTERN:format("atoms"))
    assert.equal(1.5, judged.value)
    assert.matches("none is called 'x'", judged.warning)
  end)
end)

describe("a metric's settings", function()
  it("are refused if they cannot work", function()
    for message, metric in pairs({
      ["match has only 1 group"] = { match = "(a)", group = 2 },
      ["no group called 'tim'"] = { match = "(?<time>a)", group = "tim" },
      ["group has no effect"] = { json = "a", group = 1 },
      ["write skip_each"] = { match = "(a)", across = "sum", skip = 1 },
      ["one value for each file"] = { match = "(a)", across = "sum", reduce = "all" },
      ["give scale = 1000"] = { match = "(a)", notation = "duration", unit = "ms" },
      ["no effect without match"] = { value = print, skip_each = 1 },
    }) do
      local ok, failure = pcall(tm.recipe, { run = "true", metrics = { x = metric } })
      assert.is_false(ok)
      assert_has(message, tostring(failure), { message })
    end
  end)
end)

describe("JSON as programs write it", function()
  local PYTHON = '{"std": NaN, "rate": Infinity, "low": -Infinity, "tput": 4, "t": [1, NaN, 2]}'

  it("may have NaN and infinities beside the metric", function()
    assert.equal(4, judging.stdout(PYTHON, nil, { json = "tput" }).value)
    assert.equal(4, judging.stdout('go\n{\n "a": -nan,\n "t": 4\n}\n', nil, { json = "t" }).value)
  end)

  it("gives no metric that is one of those, or is reduced from one", function()
    for path, reduce in pairs({ std = "last", rate = "min", low = "max", ["t[*]"] = "max" }) do
      local judged = judging.stdout(PYTHON, nil, { json = path, reduce = reduce })
      assert.matches("'%a+' in stdout is not a number", judged.failure)
    end
    assert.matches("is not a number", judging.stdout(PYTHON, nil, { json = "t" }).failure)
  end)

  it("is not taken by the strict decoder, which reads run folders", function()
    assert.is_nil(require("tidemark.core").json.decode(PYTHON))
  end)

  it("gives a warning if the path goes through a name that is there twice", function()
    local document = '{"end": {"sum": {"b": 9}, "sum": {"b": 1}, "n": 2, "n": 2}}'
    assert.matches(
      "'sum' more than once",
      judging.stdout(document, nil, { json = "end.sum.b" }).warning
    )
    assert.is_nil(judging.stdout(document, nil, { json = "end.n" }).warning)
  end)
end)
