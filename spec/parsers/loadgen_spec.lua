local logs = require "spec.parsers.logs"
local parsers = require "tidemark.parsers"
local reading = require "spec.parsers.reading"
local sandbox = require "spec.support.sandbox"
local tables = require "tidemark.util.tables"

local edit, parse, values = reading.edit, reading.parse, reading.values

local SUMMARY = logs.loadgen.text
local ACCURACY = "accuracy=76.000%, good=38000, total=50000\n"

local function summary(scenario, above, below)
  local written = edit(edit(SUMMARY, "Offline", scenario), "Samples per second: 1.25e+06", above)
  return edit(written, "99.00", (below or "") .. "\n99.00")
end

local function entry(key, value, is_error)
  local form = ':::MLLOG {"key": "%s", "value": %s, "time_ms": 1.0, "metadata": {"is_error": %s}}\n'
  return form:format(key, value, is_error or false)
end

local DETAIL = table.concat({
  entry("loadgen_version", '"5.1.0 @ abc"'),
  entry("loaded_qsl_set", "[" .. ("1,"):rep(2 ^ 19) .. "1]"),
  entry("loadgen_git_log_message", '"a raw\nnewline and a \\ backslash"'),
  entry("effective_scenario", '"Offline"'),
  entry("effective_min_duration_ms", 600000),
  entry("effective_schedule_rng_seed", "18000000000000000001"),
  entry("result_validity", '"VALID"'),
  entry("result_samples_per_second", "1.25e+06"),
  entry("result_samples_per_second", 7),
  entry("num_errors", 0),
})

describe("LoadGen's headline", function()
  local SCHEDULED, COMPLETED = "Scheduled samples per second : 10", "Completed samples per second:9"
  local P90 = "90.0th percentile latency (ns) : 500"
  local ESTIMATE = " * Early stopping 90.0th percentile estimate: 600"
  local CASES = {
    { "a Server to v4.0", summary("Server", SCHEDULED, COMPLETED), 10 },
    { "a Server from v4.1", summary("Server", COMPLETED, SCHEDULED), 9 },
    { "a language model", summary("Server", COMPLETED .. "\nCompleted tokens per second: 90"), 90 },
    { "a stream from v2.0", summary("SingleStream", P90, ESTIMATE), 600 },
    { "a stream to v1.1", edit(summary("Single Stream", P90), "Early stopping", "Other"), 500 },
    { "a detail log", DETAIL, 1.25e6 },
  }
  for _, case in ipairs(CASES) do
    it("is the round's for " .. case[1], function()
      local parsed = parse("loadgen", case[2])
      assert.is_nil(parsed.message)
      assert.equal(case[3], values(parsed).headline)
    end)
  end
end)

describe("a LoadGen run", function()
  it("is unranked if it is shorter than the rules ask", function()
    assert.is_nil(parse("loadgen", SUMMARY).unranked)
    local parsed = parse("loadgen", edit(SUMMARY, "600000", "599999"))
    assert.equal("passed", parsed.status)
    assert.matches("min_duration is 599999 ms", parsed.unranked)
  end)

  it("fails by its detail log", function()
    assert.matches("INVALID", parse("loadgen", edit(DETAIL, "VALID", "INVALID")).message)
    assert.matches("cut off", parse("loadgen", edit(DETAIL, "num_errors", "other")).message)
    assert.matches("errors", parse("loadgen", DETAIL .. entry("error_runtime", 1, true)).message)
  end)

  it("fails if the estimate that its round publishes is lost", function()
    local stream = edit(DETAIL, "Offline", "SingleStream")
    local plain = entry("result_90.00_percentile_latency_ns", 500)
    assert.matches("no headline result", parse("loadgen", stream .. plain).message)
  end)

  it("keeps a seed that no integer holds", function()
    assert.equal("18000000000000000001", parse("loadgen", DETAIL).facts[1].schedule_seed)
  end)
end)

describe("accuracy", function()
  it("is held to the model's target, except in the open division", function()
    local low = edit(ACCURACY, "76.000", "75.690")
    assert.equal("passed", parse("loadgen", ACCURACY, { model = "resnet50" }).status)
    local parsed = parse("loadgen", low, { model = "resnet50" })
    assert.matches("accuracy is 75.69, below the target for resnet50 of 75.6954", parsed.message)
    assert.equal("passed", parse("loadgen", low, { model = "mine", division = "open" }).status)
  end)

  it("needs each of the model's scores, within both bounds", function()
    local scores = "{'rouge1': '44.5', 'rouge2': np.float64(22.1), 'rougeL': 28.7%s}\n"
    local function message(more)
      return parse("loadgen", scores:format(more), { model = "llama2-70b-99.9" }).message
    end
    assert.is_nil(message(", 'tokens_per_sample': 290.1"))
    assert.matches("above the target", message(", 'tokens_per_sample': 330"))
    assert.matches("there is no tokens_per_sample", message(""))
  end)

  it("must be there if a model is named", function()
    assert.matches("no accuracy.txt", parse("loadgen", SUMMARY, { model = "resnet50" }).message)
  end)
end)

describe("a folder of MLPerf results", function()
  it("counts each run once, and no ranging, compliance or accuracy run", function()
    local box = sandbox.new()
    finally(function()
      box:remove()
    end)
    local invalid, paths = edit(SUMMARY, ": VALID", ": INVALID"), {}
    for name, content in
      tables.sorted_pairs({
        ["performance/run_1/mlperf_log_summary.txt"] = SUMMARY,
        ["performance/run_1/mlperf_log_detail.txt"] = DETAIL,
        ["performance/ranging/mlperf_log_summary.txt"] = invalid,
        ["TEST01/performance/run_1/mlperf_log_summary.txt"] = invalid,
        ["accuracy/mlperf_log_summary.txt"] = invalid,
        ["accuracy/accuracy.txt"] = ACCURACY,
      })
    do
      paths[#paths + 1] = box:write(name, content)
    end
    local parsed = parsers.read("loadgen", paths, { model = "resnet50" })
    assert.is_nil(parsed.message)
    assert.same({ 1.25e6, 76 }, { values(parsed).headline, values(parsed).accuracy })
  end)
end)
