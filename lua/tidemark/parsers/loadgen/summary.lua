-- Reads mlperf_log_summary.txt, which has lines of "label : value" between prose.
local runs = require "tidemark.parsers.loadgen.run"
local scan = require("tidemark.core").scan

local M = {}

M.FILTER = [[
  ^\s*+ (?: MLPerf\ Results\ Summary | Per-sample\ latency | T\w{3}\ Early\ Stopping | \*\ Early
         | (?: Scenario | Mode | Result\ is | min_duration\ \(ms\) | [Ss]amples.per.query ) \s* :
         | QPS\ w/ | [\w. ]{1,60} (?: per\ second | satisfied | \(ns\) )
         | \w+\ (?:warning|error|ERROR)[sS]?\ encountered )
]]

local NAMES = {
  ["samples per second"] = "samples_per_second",
  ["scheduled samples per second"] = "scheduled_samples_per_second",
  ["completed samples per second"] = "completed_samples_per_second",
  ["tokens per second"] = "tokens_per_second",
  ["completed tokens per second"] = "completed_tokens_per_second",
  ["tokens per second (inferred)"] = "inferred_tokens_per_second",
  ["completed tokens per second (inferred)"] = "inferred_completed_tokens_per_second",
  ["qps w/ loadgen overhead"] = "queries_per_second",
  ["samples per query"] = "samples_per_query",
  ["samples_per_query"] = "samples_per_query",
  ["min_duration (ms)"] = "min_duration",
}

local LATENCIES = {
  ["latency"] = "latency",
  ["first token latency"] = "ttft",
  ["time to output token"] = "tpot",
  ["time per output token"] = "tpot",
}

local function latency_name(label)
  local statistic, what = label:match("^(m%a+) (.*) %(ns%)$")
  local percentile, of_what = label:match("^([%d.]+)t?h? percentile (.*) %(ns%)$")
  if percentile then
    statistic, what = runs.percentile(percentile), of_what
  end
  return LATENCIES[what] and LATENCIES[what] .. "_" .. statistic
end

local function read_value(run, label, value)
  local name = NAMES[label] or latency_name(label)
  if not name then
    return
  elseif run.is_per_sample and name:find("^latency") then
    name = "sample_" .. name
  end
  runs.set(run, name, value)
  -- The values printed above the verdict are those by which this round of MLPerf ranks a run.
  if run.validity then
    return
  elseif name:find("_samples_per_second$") then
    run.rate = name
  elseif name:find("tokens_per_second$") then
    run.counts_tokens = true
  elseif name:find("^latency") then
    run.percentile = name
  end
end

local function read_pair(run, label, value)
  if label == "scenario" then
    run.scenario = tostring(value):gsub(" ", "")
  elseif label == "mode" then
    run.mode = value
  elseif label == "result is" then
    run.validity = value
  elseif label == "per-sample latency" then
    run.is_per_sample = true
  elseif label:find("early stopping result$") then
    run.estimates_of = label:match("^(.-)early"):gsub(" ", "_")
  elseif label:find(" satisfied$") then
    run.has_early_stopping = run.has_early_stopping or label:find("^early") ~= nil
    if value == "NO" then
      table.insert(run.reasons, (label:gsub(" satisfied$", " not satisfied")))
    end
  else
    read_value(run, label, value)
  end
end

local function read_line(run, written)
  local count, noun = written:match("^%s*(%w+) (%a+) encountered")
  local label, value = scan.pair(written, ":")
  if count then
    local name = noun:find("^warning") and "warnings" or "errors"
    runs.set(run, name, count == "No" and 0 or scan.number(count) or count)
    run.is_whole = name == "errors"
  elseif written:find("^%s*%*") then
    runs.set_estimates(run, run.estimates_of or "", written)
  elseif label then
    read_pair(run, label:lower(), value)
  end
end

---@param lines Line[]
---@return LoadgenRun[]? runs  nil if it is no summary; an accuracy run has only the closing counts
function M.read(lines)
  local found, has_counts = {}, false
  for _, line in ipairs(lines) do
    local run = found[#found]
    if line.text:find("^%s*MLPerf Results Summary") then
      found[#found + 1] = runs.new()
    elseif run and not run.is_whole then
      read_line(run, line.text)
    elseif line.text:find("encountered during test") or line.text:find("See detailed log") then
      has_counts = true
    end
  end
  if #found > 0 or has_counts then
    return found
  end
end

return M
