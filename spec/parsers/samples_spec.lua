-- Every row of each expected.tsv, in the words of those files.
local parsers = require "tidemark.parsers"
local samples = require "spec.support.samples"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local function words(list)
  local map = {}
  for theirs, ours in list:gmatch("(%S+)>(%S+)") do
    map[theirs] = ours
  end
  return map
end

local NAMES = {
  dcgm = {},
  gpu_burn = words [[gpus_tested>gpus last_rate>last_gflops]],
  nvbandwidth = words [[sum>bandwidth_sum]],
  perftest = words [[bandwidth_average>bandwidth bandwidth_peak>peak_bandwidth]],
  gromacs = {},
  hpcg = words [[final>gflops]],
  hpl = {},
  imb = {},
  lammps = words [[rate>atom_step_rate timesteps>step_rate]],
  hpcc = words [[HPL_Tflops>hpl StarSTREAM_Triad>star_stream_triad PTRANS_GBs>ptrans
    MPIRandomAccess_GUPs>mpi_random_access MPIFFT_Gflops>mpi_fft
    RandomlyOrderedRingLatency_usec>random_ring_latency]],
  ior = words [[max_bw>ROW_bandwidth_max mean_bw>ROW_bandwidth mean_ops>ROW_iops
    mean_time>ROW_time max_bw_mb>ROW_bandwidth_max_mb]],
  loadgen = words [[rougeL>rouge_l rougeLsum>rouge_lsum latency_p99.9>latency_p99_9
    effective_min_duration_ms>min_duration early_stopping_latency_ms>early_stopping_p99
    result_90.00_percentile_latency_ns>latency_p90
    result_first_token_90.00_percentile_latency_ns>ttft_p90]],
  nccl = words [[oop_time>time oop_algbw>algbw oop_busbw>busbw oop_wrong>wrong
    ip_time>in_place_time ip_busbw>in_place_busbw]],
  nixlbench = words [[avg_lat>latency bw>bandwidth bw_mib>bandwidth_mib bw_gib>bandwidth_gib
    avg_tx>transfer_time avg_prep>prep_time avg_post>post_time p99_tx>transfer_time_p99
    p99_prep>prep_time_p99 p99_post>post_time_p99 aggregate_bw>aggregate_bandwidth
    net_util>network_utilization]],
  osu = words [[avg_latency>latency]],
  stream = words [[best_rate>ROW]],
}
local FACTS = words [[scenario>scenario effective_scenario>scenario validity>validity
  result_validity>validity headline_metric>headline effective_schedule_rng_seed>schedule_seed
  Success>success]]
local NO_UNIT = tables.set({ "-", "count", "score" })
-- The metrics of which each row of a table gives one.
local ROW_MARKS = {
  hpl = "gflops",
  ior = "read_bandwidth write_bandwidth",
  nccl = "busbw",
  nixlbench = "bandwidth",
  osu = "latency overall bandwidth",
  stream = "copy scale add triad",
}

local function rows_of(tsv)
  local lines = text.split(tsv, "\r\n")
  local titles = text.split(table.remove(lines, 1), "\t")
  return tables.map(lines, function(line)
    local row, index = {}, 0
    for cell in line:gmatch("[^\t]*") do
      index = index + 1
      row[titles[index] or index] = cell ~= "" and cell or nil
    end
    return row
  end)
end

local function key_of(format, row)
  local written, key = row["row key"] or row.key or "-", {}
  for name, value in written:gmatch("(%w+)=(%w+)") do
    key[name == "run" and "table" or name] = tonumber(value)
  end
  key.test = format == "nvbandwidth" and written:match("test=([%w_]+)") or nil
  key.variant = format == "hpl" and written or nil
  key.kernel = format == "stream" and row.metric == "min_time" and written:lower() or nil
  return key
end

local function find(parsed, name, key)
  return tables.filter(parsed.metrics, function(metric)
    return metric.name == name
      and text.canonical(tables.merge(metric.key, key)) == text.canonical(metric.key)
  end)
end

local function name_of(format, row, parsed)
  if row.metric == "early_stopping_latency_ss" then
    -- For a language model, this estimate is of the time to the first token.
    return (find(parsed, "ttft_mean", {})[1] and "ttft_" or "") .. "early_stopping_p90"
  end
  return (NAMES[format][row.metric] or row.metric):gsub("ROW", (row["row key"] or ""):lower())
end

local function check_count(format, row, parsed)
  local marks = tables.set(text.split(ROW_MARKS[format], " "))
  local marked = tables.filter(parsed.metrics, function(metric)
    return marks[metric.name]
  end)
  local count = row.metric == "rows" and #marked or marked[#marked].key.table
  assert.equal(tonumber(row.value), count)
end

local function check_dcgm_fact(row, parsed)
  local fact = tables.find(parsed.facts, function(fact)
    return row.key == (fact.test and ("test=%s,gpu=%s"):format(fact.test, fact.gpus))
  end)
  assert.equal(row.value, tostring(fact[row.metric]))
end

local function check_row(format, row, parsed)
  if format == "dcgm" and not row.unit then
    return check_dcgm_fact(row, parsed)
  elseif row.metric == "status" then
    return assert.equal(row.value == "failed" and "failed" or "passed", parsed.status)
  elseif row.metric == "rows" or row.metric == "tables" then
    return check_count(format, row, parsed)
  elseif row.value == "none" then
    return assert.same({ "failed", {}, {} }, { parsed.status, parsed.metrics, parsed.facts })
  elseif FACTS[row.metric] then
    assert.equal(row.value == "INVALID", row.metric == "validity" and parsed.status == "failed")
    return assert.equal(row.value:gsub("%.", "_"), tostring(parsed.facts[1][FACTS[row.metric]]))
  elseif format == "hpl" and parsed.metrics[1].key[row.metric] then
    return assert.equal(tonumber(row.value), parsed.metrics[1].key[row.metric])
  end
  local found = find(parsed, name_of(format, row, parsed), key_of(format, row))
  if row.value == "N/A" then
    return assert.same({}, found)
  end
  assert.equal(1, #found)
  assert.equal(tonumber(row.value), found[1].value)
  assert.equal(not NO_UNIT[row.unit] and row.unit or nil, found[1].unit)
end

describe("real outputs", function()
  local folders = "gromacs hpcg hpl imb ior lammps loadgen nccl nixlbench osu stream"
    .. " dcgm gpu_burn nvbandwidth perftest"
  for _, folder in ipairs(text.split(folders, " ")) do
    it("give every value expected of " .. folder, function()
      local tsv = samples.read(folder .. "/expected.tsv")
      if not tsv then
        return pending("the samples are not there")
      end
      local rows = rows_of(tsv)
      assert.is_true(#rows > 1)
      for _, row in ipairs(rows) do
        local format = row["row key"] == "summary" and "hpcc" or folder
        local parsed = parsers.read(format, { ("%s/%s/%s"):format(samples.dir, folder, row.file) })
        local ok, complaint = pcall(check_row, format, row, parsed)
        assert(ok, ("%s\n%s"):format(text.assignments(row), tostring(complaint)))
      end
    end)
  end

  it("of the acceptance tools pass, unless no hardware was tested", function()
    if not samples.read("dcgm/expected.tsv") then
      return pending("the samples are not there")
    end
    for file, expected in pairs({
      ["dcgm/gb10-level1.json"] = "^not tested: .*level 2",
      ["dcgm/gb10-level2-plugins-gated.json"] = "^not tested: .*skipped memory, pcie",
      ["dcgm/gb10-level2-plugins-allowed.json"] = "^passed$",
      ["gpu_burn/a100x8.log"] = "^passed$",
      ["nvbandwidth/gh200-v0.6.log"] = "^passed$",
      ["perftest/write-bw-8M.log"] = "^passed$",
      ["perftest/write-bw-all.log"] = "^passed$",
    }) do
      local parsed = parsers.read(file:match("^[^/]+"), { samples.dir .. "/" .. file })
      assert.matches(expected, parsed.message or parsed.status)
    end
  end)
end)
