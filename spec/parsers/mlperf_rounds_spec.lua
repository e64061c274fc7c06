-- What LoadGen 6.0 and the submission checker of the rounds 6.0 and 6.1 showed.
local logs = require "spec.parsers.logs"
local parsers = require "tidemark.parsers"
local reading = require "spec.parsers.reading"
local sandbox = require "spec.support.sandbox"

local edit, parse = reading.edit, reading.parse

local DLRM = "WARNING:main:metric/lifetime_ne/rating: 0.8669\n"
  .. "WARNING:main:metric/lifetime_accuracy/rating: 0.6965\n"
  .. "WARNING:main:metric/lifetime_gauc/rating: %s\n"

describe("the accuracy of", function()
  -- The model, its accuracy.txt, and the scores just above and just below its target.
  for _, case in ipairs({
    { "gpt-oss-120b", "FINAL SCORE: 83.13%%\n\n'exact_match': %s\n", 82.299, 82.298 },
    { "qwen3-vl-235b-a22b", 'Results\n\n{"f1": %s}\n\nhash=1', 0.7824, 0.7823 },
    { "qwen3-vl-235b-a22b-interactive", '{"f1": %s}\n', 0.78, 0.7799 },
    { "wan-2.2-t2v-a14b", "{'vbench_score': %s}\n", 69.776, 69.775 },
    { "dlrm-v3", DLRM, 0.78585, 0.78584 },
    { "e2e-rag-qna", "Accuracy: %s\n", 33.95, 33.94 },
    { "e2e-rag-db", "Accuracy: %s\n", 98, 97.9 },
    { "qwen3.6-27b", "mAP=%s%%\n", 85.368, 85.367 },
    { "yolo-95", "mAP=%s%%\n", 50.731, 50.729 },
  }) do
    local model, file, above, below = table.unpack(case)
    it(model .. " is held to its target", function()
      local parsed = parse("loadgen", file:format(above), { model = model })
      assert.is_nil(parsed.message)
      assert.equal(above, parsed.metrics[#parsed.metrics].value)
      parsed = parse("loadgen", file:format(below), { model = model })
      assert.matches("below the target for " .. model, parsed.message, 1, true)
    end)
  end

  it("gpt-oss is limited in its length where that is given", function()
    local file = "{'exact_match': 83, 'tokens_per_sample': 11000}\n"
    assert.matches("above the target", parse("loadgen", file, { model = "gpt-oss-120b" }).message)
  end)

  it("a score without braces is not read from a line that is cut off", function()
    assert.same({}, parse("loadgen", "'exact_match': 8").metrics)
  end)

  it("Qwen3-VL is a share, and that of BERT a percentage", function()
    local bert = '{"exact_match": 83.7, "f1": 90.9}\n'
    assert.is_nil(parse("loadgen", '{"f1": 0.79}\n').metrics[1].unit)
    assert.equal("%", parse("loadgen", bert).metrics[2].unit)
    assert.equal("failed", parse("loadgen", bert, { model = "qwen3-vl-235b-a22b" }).status)
  end)
end)

describe("a run that stops at max_query_count", function()
  local ENTRY = ':::MLLOG {"key": "%s", "value": %s, "time_ms": 1, "metadata": {"is_error": %s}}\n'
  local STOPPED = '"IssueQueryThread 0 Ending early: Max query count reached. query_count 662"'

  local function message(duration, ...)
    local box = sandbox.new()
    local detail = ENTRY:format("loadgen_version", '"6.0.17 @ abc"', false)
      .. ENTRY:format("effective_min_duration_ms", duration, false)
      .. ENTRY:format("result_validity", '"VALID"', false)
    for _, complaint in ipairs({ ... }) do
      detail = detail .. ENTRY:format("error_runtime", complaint, true)
    end
    local count = select("#", ...)
    local summary = edit(logs.loadgen.text, "600000", duration)
    summary = edit(summary, "No errors encountered during test.", count .. " ERROR encountered.")
    local parsed = parsers.read("loadgen", {
      box:write("mlperf_log_summary.txt", summary),
      box:write("mlperf_log_detail.txt", detail .. ENTRY:format("num_errors", count, false)),
    })
    box:remove()
    return parsed.message
  end

  it("passes as a test, although LoadGen calls that an error", function()
    assert.is_nil(message("0", STOPPED))
  end)

  it("fails with any other error, or at full length", function()
    assert.matches("logged errors %(2%)", message("0", STOPPED, '"a sample completed twice"'))
    assert.matches("logged errors %(1%)", message("600000", STOPPED))
  end)
end)
