local judging = require "spec.support.judging"
local laptop = require "spec.commands.laptop"
local sandbox = require "spec.support.sandbox"
local tables = require "tidemark.util.tables"
local tm = require "tidemark"

describe("a metric of several files", function()
  local SOURCES = {
    match = { path = [[v (\d+)]], line = "v %d\n" },
    json = { path = "v", line = '{"v": %d}\n' },
  }
  for field, source in pairs(SOURCES) do
    local function judged(settings)
      local files = { ["rank3.log"] = "{}" }
      for rank, values in ipairs({ { 9, 9, 9, 1, 1, 1 }, { 9, 9, 9, 2, 4 } }) do
        files["rank" .. rank .. ".log"] = source.line:rep(#values):format(table.unpack(values))
      end
      local metric = tables.merge({ [field] = source.path, file = "rank*.log" }, settings)
      return judging.files(files, { metrics = { x = metric } })
    end

    it("skips in each of them, with " .. field, function()
      local result = judged({ skip_each = 3, reduce = "mean" })
      assert.same({ 1.8 }, { result.value, result.warning })
    end)

    it("warns that a plain skip applies once, with " .. field, function()
      local result = judged({ skip = 3, reduce = "mean" })
      assert.equal(4.5, result.value)
      assert.matches("^metrics.x: skip applies only once, though several files", result.warning)
      assert.is_nil(judged({ skip = 3, skip_each = 0, reduce = "mean" }).warning)
      assert.is_nil(judged({ skip = 3, reduce = "mean", file = "rank[13].log" }).warning)
    end)

    it("reduces each by itself and then across them, with " .. field, function()
      assert.equal(4, judged({ skip_each = 3, reduce = "mean", across = "sum" }).value)
      assert.same({
        { name = "x", key = { file = "rank1.log" }, value = 1 },
        { name = "x", key = { file = "rank2.log" }, value = 4 },
      }, judged({ across = "all" }).rows)
    end)

    it("leaves out no file that has too few values, with " .. field, function()
      local failure = judged({ skip_each = 5, across = "sum" }).failure
      assert.matches("rank2.log does not %a+ .* more than 5 times", failure)
    end)
  end

  it("is not reduced across numbers of different scales", function()
    local metric = { match = [[v ([\d.]+)]], file = "*.log", across = "sum" }
    local files = { ["a.log"] = "v 900", ["b.log"] = "v 1.2k" }
    assert.matches("scale", judging.files(files, { metrics = { x = metric } }).failure)
  end)

  it("warns if the ranks of a shared stdout cannot be told apart", function()
    local fields = { metrics = { x = { match = "(.+)", skip_each = 1 } } }
    local result = judging.files({ stdout = "9\n1\n" }, fields, { tasks = 2 })
    assert.matches("not kept apart", result.warning)
  end)
end)

describe("what is written after a trial has ended", function()
  local function judged(during, after, fields)
    local status = ("size %d stdout\nsize %d ./a.log\nend 0 1.0\n"):format(#during, #during)
    local files = { [".status"] = status, stdout = during .. after, ["a.log"] = during .. after }
    return judging.files(files, fields)
  end

  it("is not read by a pattern or a path", function()
    for _, file in ipairs({ "stdout", "*.log" }) do
      for _, metric in ipairs({ { match = [[(\d+)]] }, { json = "v" } }) do
        metric.file = file
        assert.equal(1, judged('{"v": 1}\n', '{"v": 999}\n', { metrics = { x = metric } }).value)
      end
    end
  end)

  it("is not given to a function", function()
    local function lengths(output, _, trial)
      return { x = #output * 10 + #trial.stdout }
    end
    assert.equal(33, judged("abc", "def", { parse = { format = lengths, file = "a.log" } }).value)
  end)

  it("is not read by a parser, even one that a function calls", function()
    local function through_function(_, _, trial)
      return tm.parse("osu", trial.dir .. "/a.log")
    end
    for _, parse in ipairs({ "osu", through_function }) do
      local during = "# OSU MPI Latency Test v7.0\n# Size       Latency (us)\n1   0.5\n"
      local rows = judged(during, "2   999\n", { parse = parse }).rows
      assert.same({ 1, 0.5 }, { #rows, rows[1].value })
    end
  end)
end)

describe("a run", function()
  local box

  before_each(function()
    box = laptop.new()
  end)

  after_each(function()
    box:remove()
  end)

  it("shows its warnings wherever its results are shown, until the recipe is mended", function()
    local work = [[params = { n = { 1, 2 } }, run = "echo IOPS={{n}}.5k",]]
    local data, result = box:try(work .. [[metrics = { v = "IOPS=([0-9.]+)" }]])
    local warning = "warning for trial 1 and 1 other: metrics.v: match leaves out the 'k'"
    assert.same({ 0, 1 }, { result.code, #data.trials[2].warnings })
    laptop.contains(result.stderr, warning)
    laptop.contains(box:tidemark("results", "out").stderr, warning)
    laptop.contains(box:tidemark("results", "out", "--format", "csv").stderr, warning)
    laptop.contains(box:tidemark("-e", '#tm.open("out"):results().trials').stderr, warning)
    laptop.contains(box:tidemark("-e", 'tm.open "out"').stdout, warning)

    box:recipe(work .. [[metrics = { v = { match = "IOPS=(.+)", notation = "si" } }]], "mended.lua")
    box:json("results", "out", "--reparse", "mended.lua")
    data, result = box:json("results", "out")
    assert.same({ { 1500, 2500 }, "" }, { laptop.values(data.trials), result.stderr })
  end)
end)

describe("a local job", function()
  local box

  before_each(function()
    box = sandbox.new()
  end)

  after_each(function()
    box:remove()
  end)

  for name, check in tables.sorted_pairs(require "spec.run.measure.reading_promises") do
    it(name, function()
      check(box)
    end)
  end
end)
