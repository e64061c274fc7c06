-- Reads mlperf_log_detail.txt, which from v1.0 has an object on each line. The lines are matched
-- and not decoded, since LoadGen writes some that are not JSON, and seeds too large for an integer.
local runs = require "tidemark.parsers.loadgen.run"
local scan = require("tidemark.core").scan
local text = require "tidemark.util.text"

local M = {}

M.FILTER = [[
  ^\s*+ :::MLLOG\ \{"key":\ " (?: result_ | early_stopping_ | effective_ | loadgen_version
                                | requested_use_token | num_errors )
  | "is_error":\ true | ^\s*+ "pid":\ \d+,\ "tid":\ \d+,\ "ts":\ \d+ns\ :\ version
]]

local NAMES = {
  result_samples_per_second = "samples_per_second",
  result_scheduled_samples_per_sec = "scheduled_samples_per_second",
  result_completed_samples_per_sec = "completed_samples_per_second",
  result_tokens_per_second = "tokens_per_second",
  result_completed_tokens_per_second = "completed_tokens_per_second",
  result_inferred_tokens_per_second = "inferred_tokens_per_second",
  result_inferred_completed_tokens_per_second = "inferred_completed_tokens_per_second",
  result_qps_with_loadgen_overhead = "queries_per_second",
  effective_samples_per_query = "samples_per_query",
  effective_min_duration_ms = "min_duration",
}

local LATENCIES = {
  { "^result_([%d.]+)_percentile_per_query_latency_ns$", "latency" },
  { "^result_(m%a+)_query_latency_ns$", "latency" },
  { "^result_([%d.]+)_percentile_latency_ns$", "latency", is_per_sample = true },
  { "^result_(m%a+)_latency_ns$", "latency", is_per_sample = true },
  { "^result_first_token_([%d.]+)_percentile_latency_ns$", "ttft" },
  { "^result_first_token_(m%a+)_latency_ns$", "ttft" },
  { "^result_time_per_output_token_([%d.]+)_percentile_ns$", "tpot" },
  { "^result_time_%a+_output_token_(m%a+)$", "tpot" },
}

local ESTIMATES = {
  early_stopping_result = "",
  early_stopping_ttft_result = "ttft_",
  early_stopping_tpot_result = "tpot_",
}

local function latency_name(run, key)
  for _, latency in ipairs(LATENCIES) do
    local statistic = key:match(latency[1])
    if statistic then
      local prefix = latency.is_per_sample and run.scenario == "MultiStream" and "sample_" or ""
      local suffix = statistic:find("^%d") and runs.percentile(statistic) or statistic
      return prefix .. latency[2] .. "_" .. suffix
    end
  end
end

local function read_entry(run, key, written)
  local word = written:match('^"(.*)"$') or written
  local name = NAMES[key] or latency_name(run, key)
  if name then
    runs.set(run, name, scan.number(word) or word)
  elseif ESTIMATES[key] then
    run.has_early_stopping = true
    runs.set_estimates(run, ESTIMATES[key], word)
  elseif key == "result_invalid_reason" and word:find("%S") then
    table.insert(run.reasons, text.trim(word))
  elseif key == "early_stopping_met" and word == "false" then
    table.insert(run.reasons, "early stopping not satisfied")
  end
  run.entries[key] = run.entries[key] or word
end

local function is_at_least(version, major, minor)
  local its_major, its_minor = version:match("^(%d+)%.(%d+)")
  return its_major ~= nil and tonumber(its_major) * 100 + tonumber(its_minor) >= major * 100 + minor
end

---The log has no closing line before v5.1, so its last results show that it is complete.
local function is_whole(run)
  local entries, values = run.entries, run.values
  if is_at_least(entries.loadgen_version, 5, 1) then
    return entries.num_errors ~= nil
  elseif entries.requested_use_token_latencies ~= "true" then
    return entries["result_99.90_percentile_latency_ns"] ~= nil
  elseif is_at_least(entries.loadgen_version, 4, 1) then
    return (values.tokens_per_second or values.completed_tokens_per_second) ~= nil
  end
  return (values.tokens_per_second or values.ttft_p99_9) ~= nil
end

local function conclude(run)
  local entries = run.entries
  run.mode, run.validity = entries.effective_test_mode, entries.result_validity
  run.seed = entries.effective_schedule_rng_seed
  run.percentile = run.scenario == "MultiStream" and "latency_p99" or "latency_p90"
  -- The version decides, so that a missing estimate fails and the plain percentile is not used.
  run.has_early_stopping = run.has_early_stopping or is_at_least(entries.loadgen_version, 2, 0)
  run.rate = "scheduled_samples_per_second"
  run.counts_tokens = is_at_least(entries.loadgen_version, 4, 1)
  if run.counts_tokens or run.values.ttft_mean then
    run.rate = "completed_samples_per_second"
  end
  runs.set(run, "errors", math.max(run.errors, scan.number(entries.num_errors or "") or 0))
  run.is_whole = is_whole(run)
end

---@param lines Line[]
---@return LoadgenRun[]? runs  nil if it is no detail log; none for v0.7, which has only prose
function M.read(lines)
  local found, is_prose = {}, false
  for _, line in ipairs(lines) do
    local key, written = line.text:match('^%s*:::MLLOG {"key": "([^"]*)", "value": (.-), "time_ms"')
    if key == "loadgen_version" then
      local run = runs.new() --[[@as table]]
      run.entries, run.errors, run.count_errors = {}, 0, 0
      found[#found + 1] = run
    end
    local run = found[#found]
    if run and line.text:find('"is_error": true', 1, true) then
      run.errors = run.errors + 1
      if line.text:find("Ending early: Max query count reached", 1, true) then
        run.count_errors = run.count_errors + 1
      end
    elseif run and key then
      read_entry(run, key, written)
      run.scenario = run.entries.effective_scenario
    end
    is_prose = is_prose or line.text:find('^%s*"pid": %d+, "tid"') ~= nil
  end
  for _, run in ipairs(found) do
    conclude(run)
  end
  if #found > 0 or is_prose then
    return found
  end
end

return M
