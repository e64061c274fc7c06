-- Reads nixlbench, which prints its settings and then a row for each block size and batch size.
local quantities = require "tidemark.parsers.common.quantities"
local rows = require "tidemark.parsers.common.rows"
local scan = require("tidemark.core").scan
local tables = require "tidemark.util.tables"

local higher, lower = quantities.higher, quantities.lower

local M = { reads = "the output of nixlbench" }

M.filter = [[
  ^\s*+\d+ (?:\s|$) | Block\ Size\ \(B\) | NIXLBench\ Configuration | --(?:start|max)_b\w+_size
  | Registered\ as\ rank | Init\ nixl\ worker | Consistency\ check\ failed
]]

local BLOCK, BATCH, BANDWIDTH = "Block Size (B)", "Batch Size", "B/W (GB/Sec)"

local COLUMNS = {
  higher("bandwidth", "GB/s", BANDWIDTH),
  lower("latency", "us", "Avg Lat. (us)"),
  higher("aggregate_bandwidth", "GB/s", "Aggregate B/W (GB/Sec)"),
  higher("network_utilization", "%", "Network Util (%)"),
  higher("bandwidth_mib", "MiB/s", "B/W (MiB/Sec)"),
  higher("bandwidth_gib", "GiB/s", "B/W (GiB/Sec)"),
  lower("prep_time", "us", "Avg Prep (us)"),
  lower("prep_time_p99", "us", "P99 Prep (us)"),
  lower("post_time", "us", "Avg Post (us)"),
  lower("post_time_p99", "us", "P99 Post (us)"),
  lower("transfer_time", "us", "Avg Tx (us)"),
  lower("transfer_time_p99", "us", "P99 Tx (us)"),
}

local IS_KNOWN =
  tables.set(tables.extend({ BLOCK, BATCH }, tables.map(COLUMNS, tables.field("from"))))

local function read_header(report, run, line)
  run.header, run.titles = line, scan.titles(line.text)
  for _, title in ipairs(run.titles) do
    if not IS_KNOWN[title] then
      report:note("the column '%s' is unknown, and left out", title)
    end
  end
end

local function count_doublings(first, last)
  if math.type(first) ~= "integer" or math.type(last) ~= "integer" or first < 1 then
    return nil
  end
  local count, size = 0, first + 0.0
  while size <= last do
    count, size = count + 1, size * 2
  end
  return count
end

---There is no footer, so only the settings can tell that a table is whole.
local function check_length(report, run)
  local settings = run.settings
  local blocks = count_doublings(settings.start_block_size, settings.max_block_size)
  local batches = count_doublings(settings.start_batch_size, settings.max_batch_size)
  if run.rows == 0 then
    report:fail_cut("a run has no row of results")
  elseif not blocks or not batches then
    report:note("without the settings above it, there is no telling whether a table is whole")
  elseif run.rows ~= blocks * batches then
    local counts = "a table has %d rows where its settings call for %d; it is cut off or damaged"
    report:fail(nil, counts, run.rows, blocks * batches)
  end
end

local function read_row(report, run, line)
  -- Newer tables end each row with one decimal, which shows it to be whole even without a newline.
  if run.titles[#run.titles]:find("^P99") and line.text:find("%.%d$") then
    line.is_cut = false
  end
  local cells = rows.cells(report, run.titles, line)
  if not cells then
    return
  elseif not cells[BATCH] or not cells[BANDWIDTH] then
    return report:fail(line, "the header lacks '%s' or '%s'", BATCH, BANDWIDTH)
  end
  run.rows = run.rows + 1
  report:add_all(COLUMNS, cells, { block = cells[BLOCK], batch = cells[BATCH] }, line)
end

---@param report Report
---@param lines Line[]
---@return boolean
function M.parse(report, lines)
  local runs, has_started = {}, false
  local function begin_run()
    runs[#runs + 1] = { settings = {}, rows = 0 }
    report:begin_table()
    return runs[#runs]
  end
  for _, line in ipairs(lines) do
    local run, setting = runs[#runs], line.text:match("%(%-%-([%w_]+)=N%)")
    if line.text:find("NIXLBench Configuration") then
      begin_run()
    elseif line.text:find("^%s*Block Size %(B%)") then
      if not run or run.titles then
        run = begin_run()
      end
      read_header(report, run, line)
    elseif line.text:find("Consistency check failed") then
      report:fail_on(line, "the data arrived wrong")
    elseif line.text:find("Registered as rank") or line.text:find("Init nixl worker") then
      has_started = true
    elseif run and setting then
      run.settings[setting] = select(2, scan.pair(line.text, ":"))
    elseif run and run.titles and rows.is_numeric(line, run.header) then
      read_row(report, run, line)
    end
  end
  for _, run in ipairs(runs) do
    check_length(report, run)
  end
  return #runs > 0 or has_started
end

return M
