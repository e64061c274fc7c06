local laptop = require "spec.commands.laptop"
local tables = require "tidemark.util.tables"

local contains, each = laptop.contains, laptop.each

local LATENCY = [[
# OSU MPI Latency Test v7.4
# Size          Latency (us)
8                       1.50
1024                    4.25
]]

describe("a recipe's parse", function()
  local box

  before_each(function()
    box = laptop.new()
    box:write("osu.txt", LATENCY)
  end)

  after_each(function()
    box:remove()
  end)

  local PRINT = [[run = 'cat "$HOME/osu.txt"',]]

  local function trial_of(fields)
    box:run({ "rm", "-rf", "out" })
    return box:try(fields).trials[1]
  end

  local function failure_of(fields)
    local trial = trial_of(fields)
    assert.equal("failed", trial.status)
    assert.equal(trial.reason == "expect", trial.metrics[1] ~= nil)
    return trial.reason .. ": " .. trial.message
  end

  local function refusal_of(fields)
    box:recipe(PRINT .. fields)
    local result = box:tidemark("plan", "r.lua")
    assert.equal(2, result.code)
    assert.matches("r.lua:%d+", result.stderr)
    return result.stderr
  end

  it("gives a parser's series with their keys", function()
    assert.same({
      { name = "latency", key = { size = 8 }, value = 1.5, unit = "us", better = "lower" },
      { name = "latency", key = { size = 1024 }, value = 4.25, unit = "us", better = "lower" },
    }, trial_of(PRINT .. [[parse = "osu"]]).metrics)
  end)

  it("reads several files, by the point's names, under prefixes", function()
    local trial = trial_of([[
      params = { n = 3 },
      run = 'cp "$HOME/osu.txt" a-3.log; cat a-3.log',
      parse = { "osu", { format = "osu", file = "a-{{n}}.log", prefix = "a_" } },
    ]])
    assert.same({ "latency", "latency", "a_latency", "a_latency" }, each(trial.metrics, "name"))
    contains(failure_of(PRINT .. [[parse = { "osu", "osu" }]]), "tell them apart with a prefix")
  end)

  it("fails a trial that the benchmark itself failed, or whose output is another's", function()
    contains(failure_of(PRINT .. [[parse = "nccl"]]), "missing_metric: stdout does not look like")
    contains(failure_of(PRINT .. [[parse = "hpcc"]]), "there is no file hpccoutf.txt")
    box:write("osu.txt", LATENCY .. "2048                    nan\n")
    contains(failure_of(PRINT .. [[parse = "osu"]]), "check: stdout:5:")
  end)

  it("holds the keys named, or else all, to their bounds", function()
    local function bound(fields)
      return PRINT .. ([[parse = "osu", expect = { { %s } }]]):format(fields)
    end
    local passing = trial_of(bound([[metric = "latency", key = { size = 8 }, max = 2]]))
    assert.equal("passed", passing.status)
    contains(failure_of(bound([[metric = "latency", key = { size = "1K" }, max = 2]])), "4.25")
    contains(failure_of(bound([[metric = "latency", max = 2]])), "size=1024")
    contains(failure_of(bound([[metric = "latency", key = { size = 9 }, max = 2]])), "its keys are")
    contains(failure_of(bound([[metric = "latncy", max = 2]])), "did you mean 'latency'?")
  end)

  it("lets metrics rename, scale and look up what was parsed", function()
    local metrics = trial_of(PRINT .. [[
      parse = "osu",
      metrics = {
        ns = { from = "latency", scale = 1000, unit = "ns" },
        small = { value = function(m) return m.ns:at { size = 8 } end },
      },
    ]]).metrics
    assert.same({ "ns", "ns", "small" }, each(metrics, "name"))
    assert.same({ 1500, 4250, 1500 }, each(metrics, "value"))
  end)

  it("takes metrics and a verdict from a function", function()
    local function returning(what)
      return PRINT .. ("parse = function(text) return %s end"):format(what)
    end
    local metrics =
      trial_of(returning("{ bytes = #text, t = { { key = { n = 2 }, value = 7 } } }")).metrics
    assert.same({ #LATENCY, 7 }, each(metrics, "value"))
    assert.same({ {}, { n = 2 } }, each(metrics, "key"))
    for what, failure in
      tables.sorted_pairs({
        ['nil, "diverged"'] = "check: diverged",
        ["{}"] = "parse gave no metric",
        ['{ t = "7" }'] = "not a number",
        ["{ t = 0 / 0 }"] = "NaN is not a value",
        ["{ t = { { value = 1 }, { value = 2 } } }"] = "two values have the key",
        ["text.a.b"] = "parse raised an error",
      })
    do
      contains(failure_of(returning(what)), failure)
    end
  end)

  it("refuses mistakes before anything runs", function()
    contains(refusal_of([[parse = "ncl"]]), "did you mean 'nccl'?")
    contains(refusal_of([[parse = { format = "osu", model = "bert" }]]), "takes no 'model'")
    contains(
      refusal_of([[params = { m = "resnet5" }, parse = { format = "loadgen", model = "{{m}}" }]]),
      "no accuracy target is known for the model 'resnet5'"
    )
  end)

  it("can be added or mended by --reparse", function()
    failure_of(PRINT .. [[parse = "nccl"]])
    box:recipe(PRINT .. [[parse = "osu"]], "mended.lua")
    box:tidemark("results", "out", "--reparse", "mended.lua")
    assert.same({ 1.5, 4.25 }, each(box:json("results", "out").trials[1].metrics, "value"))
  end)
end)
