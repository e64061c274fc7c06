-- Finds the main result and the verdict of one LoadGen run, from its summary or its detail log.
local tables = require "tidemark.util.tables"

local M = {}

local FULL_LENGTH_MS, FULL_LENGTH_IN_V0_7_MS = 600000, 60000

---Tables show these beside the headline, since a run has up to 40 values.
local IS_SHOWN = tables.set({ "latency_p99", "ttft_p99", "tpot_p99" })

---@class LoadgenRun
---@field names string[]  of the values, in the order printed
---@field values table<string, any>
---@field reasons string[]  why it is invalid
---@field scenario? string
---@field mode? string
---@field validity? string
---@field rate? string  the name of this round's Server rate
---@field counts_tokens? boolean  whether this round puts a Server's tokens before that rate
---@field percentile? string  the name of the latency that a stream is judged by
---@field estimate? string  the name of its early stopping estimate
---@field has_early_stopping? boolean
---@field is_whole? boolean
---@field count_errors? integer  errors that only say that it stopped at max_query_count
---@field seed? string  text, since it may exceed an integer

---@return LoadgenRun
function M.new()
  return { names = {}, values = {}, reasons = {} }
end

---If a label appears twice, its first value counts.
---@param run LoadgenRun
---@param name string
---@param value any
function M.set(run, name, value)
  if run.values[name] == nil then
    run.names[#run.names + 1] = name
    run.values[name] = value
  end
end

---@param percentile string  such as "99.90"
---@return string suffix  such as "p99_9"
function M.percentile(percentile)
  return "p" .. ("%g"):format(tonumber(percentile) or 0):gsub("%.", "_")
end

---@param run LoadgenRun
---@param prefix string  "", "ttft_" or "tpot_"
---@param written string  LoadGen's account of early stopping
function M.set_estimates(run, prefix, written)
  for percentile, estimate in written:gmatch("stopping ([%d.]+)th percentile estimate: (%d+)") do
    local name = prefix .. "early_stopping_" .. M.percentile(percentile)
    M.set(run, name, tonumber(estimate))
    if prefix == "" then
      run.estimate = run.estimate or name
    end
  end
end

local function quantity_of(name)
  if name:find("tokens_per_second$") then
    return { name = name, unit = "tokens/s", better = "higher" }
  elseif name:find("samples_per_second$") then
    return { name = name, unit = "samples/s", better = "higher" }
  elseif name == "queries_per_second" then
    return { name = name, unit = "queries/s", better = "higher" }
  elseif name == "min_duration" then
    return { name = name, unit = "ms" }
  elseif name == "samples_per_query" or name == "warnings" or name == "errors" then
    return { name = name }
  end
  return { name = name, unit = "ns", better = "lower" }
end

local function headline_choices(run)
  if run.scenario == "Offline" then
    return { "tokens_per_second", "inferred_tokens_per_second", "samples_per_second" }
  elseif run.scenario == "Server" and run.counts_tokens then
    return { "completed_tokens_per_second", "inferred_completed_tokens_per_second", run.rate }
  elseif run.scenario == "Server" then
    return { run.rate }
  elseif run.has_early_stopping and not run.values.ttft_mean then
    return { run.estimate }
  elseif run.scenario == "MultiStream" and not run.has_early_stopping then
    return { "samples_per_query" }
  end
  -- For language models the estimates are about tokens, so the plain percentile counts.
  return { run.percentile }
end

---@param run LoadgenRun
---@return string? name
local function headline_of(run)
  return tables.find(headline_choices(run), function(name)
    return run.values[name] ~= nil
  end)
end

---@param run LoadgenRun
---@return integer? full  the min_duration that the rules demand, if the run's is less
local function if_short(run)
  local duration = run.values.min_duration
  -- Only v0.7 spells its modes this way.
  local is_v0_7 = run.mode == "Performance" or run.mode == "Submission"
  local full = is_v0_7 and FULL_LENGTH_IN_V0_7_MS or FULL_LENGTH_MS
  return type(duration) == "number" and duration < full and full or nil
end

---@param report Report
---@param run LoadgenRun
function M.judge(report, run)
  local errors = run.values.errors or 0
  -- A Server test is meant to stop at max_query_count, but LoadGen logs that as an error.
  local expected = if_short(run) and run.count_errors or 0
  if run.validity == "INVALID" then
    report:fail(nil, "LoadGen's verdict is INVALID: %s", table.concat(run.reasons, "; "))
  elseif run.validity ~= "VALID" or not run.is_whole or not run.values.min_duration then
    report:fail_cut("LoadGen did not write it to the end")
  elseif errors ~= 0 and errors ~= expected then
    report:fail(nil, "LoadGen logged errors (%s); mlperf_log_detail.txt has them", errors)
  end
end

local function check_length(report, run)
  local full = if_short(run)
  if full then
    local reason = "a short or test-mode run: min_duration is %s ms, and the rules ask for %d"
    report:unrank(reason:format(run.values.min_duration, full))
  end
end

---@param report Report
---@param run LoadgenRun
function M.add(report, run)
  local key, headline = { scenario = run.scenario }, headline_of(run)
  M.judge(report, run)
  check_length(report, run)
  report:begin_table()
  if headline then
    local quantity = quantity_of(headline)
    quantity.name, quantity.better = "headline", quantity.better or "higher"
    report:add(quantity, run.values[headline], key)
  else
    report:fail(nil, "there is no headline result for the scenario '%s'", run.scenario)
  end
  for _, name in ipairs(run.names) do
    local quantity = quantity_of(name)
    quantity.hidden = not IS_SHOWN[name] or nil
    report:add(quantity, run.values[name], key)
  end
  report:describe({
    scenario = run.scenario,
    validity = run.validity,
    headline = headline,
    schedule_seed = run.seed,
  })
end

return M
