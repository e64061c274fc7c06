-- Reads the summary section of HPC Challenge's output file, to which each run appends.
local quantities = require "tidemark.parsers.common.quantities"
local scan = require("tidemark.core").scan
local tables = require "tidemark.util.tables"

local higher, lower, plain = quantities.higher, quantities.lower, quantities.plain

local M = { reads = "HPC Challenge's hpccoutf.txt", file = "hpccoutf.txt" }

M.filter = [[
  ^\s*+\w+= | HPC\ Challenge\ Benchmark | of\ Summary\ section
  | ^\s*+[1-9]\d*\ tests\ (?:completed\ and\ failed|skipped)
]]

local RESULTS = {
  higher("hpl", "Tflop/s", "HPL_Tflops"),
  lower("hpl_time", "s", "HPL_time"),
  plain("hpl_n", nil, "HPL_N"),
  plain("processes", nil, "CommWorldProcs"),
  higher("ptrans", "GB/s", "PTRANS_GBs"),
  higher("mpi_random_access", "GUP/s", "MPIRandomAccess_GUPs"),
  higher("mpi_fft", "Gflop/s", "MPIFFT_Gflops"),
  lower("random_ring_latency", "us", "RandomlyOrderedRingLatency_usec"),
  higher("random_ring_bandwidth", "GB/s", "RandomlyOrderedRingBandwidth_GBytes"),
  lower("natural_ring_latency", "us", "NaturallyOrderedRingLatency_usec"),
  higher("natural_ring_bandwidth", "GB/s", "NaturallyOrderedRingBandwidth_GBytes"),
  lower("ping_pong_latency", "us", "AvgPingPongLatency_usec"),
  lower("ping_pong_latency_max", "us", "MaxPingPongLatency_usec"),
  higher("ping_pong_bandwidth", "GB/s", "AvgPingPongBandwidth_GBytes"),
  higher("ping_pong_bandwidth_min", "GB/s", "MinPingPongBandwidth_GBytes"),
}
for _, mode in ipairs({ "Star", "Single" }) do
  local prefix = mode:lower() .. "_"
  tables.extend(RESULTS, {
    higher(prefix .. "dgemm", "Gflop/s", mode .. "DGEMM_Gflops"),
    higher(prefix .. "fft", "Gflop/s", mode .. "FFT_Gflops"),
    higher(prefix .. "random_access", "GUP/s", mode .. "RandomAccess_GUPs"),
    higher(prefix .. "stream_copy", "GB/s", mode .. "STREAM_Copy"),
    higher(prefix .. "stream_scale", "GB/s", mode .. "STREAM_Scale"),
    higher(prefix .. "stream_add", "GB/s", mode .. "STREAM_Add"),
    higher(prefix .. "stream_triad", "GB/s", mode .. "STREAM_Triad"),
  })
end

local function add_summary(report, summary, line)
  if summary.Success ~= 1 then
    report:fail(line, "a test failed its own check: Success=%s", summary.Success or "")
  end
  report:begin_table()
  report:describe({ success = summary.Success })
  for _, result in ipairs(RESULTS) do
    local value = summary[result.from]
    -- What was not measured, such as a ping-pong with one process, stays at -1 or 0.
    if type(value) ~= "number" or value > 0 then
      report:add(result, value, nil, line)
    end
  end
end

---@param report Report
---@param lines Line[]
---@return boolean
function M.parse(report, lines)
  local is_hpcc, is_running, summary = false, false, nil
  for _, line in ipairs(lines) do
    if line.text:find("HPC Challenge Benchmark") then
      if is_running then
        report:fail(line, "the run before this one has no summary")
      end
      is_hpcc, is_running, summary = true, true, nil
    elseif line.text:find("Begin of Summary") then
      is_hpcc, is_running, summary = true, true, {}
    elseif summary and line.text:find("End of Summary") then
      add_summary(report, summary, line)
      is_running, summary = false, nil
    elseif line.text:find("^%s*%d+ tests") then
      -- Success=1 does not cover HPL's residuals.
      report:fail_on(line, "not every problem was solved")
    elseif summary then
      local key, value = scan.pair(line.text, "=")
      if key then
        summary[key] = value
      end
    end
  end
  if is_running then
    report:fail_cut("a run lacks 'End of Summary section'")
  end
  return is_hpcc
end

return M
