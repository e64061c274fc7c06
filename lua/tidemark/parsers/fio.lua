-- Reads fio's JSON, which has rates and latencies for each job and each direction of transfer.
local documents = require "tidemark.parsers.common.documents"
local fio_reports = require "tidemark.parsers.common.fio_reports"
local quantities = require "tidemark.parsers.common.quantities"

local dig = documents.dig
local higher, lower = quantities.higher, quantities.lower

local M = { reads = "the output of fio --output-format=json", incidental = { "job" } }

M.has_long_lines = true

M.filter = documents.FILTER
  .. [[
  | ^\s*+fio:\ terminating\ on\ signal | ^\s*+note:\ .*queue\ depth\ will\ be\ capped
]]

local PERCENTILES = { { "p50", "50.000000" }, { "p99", "99.000000" }, { "p99_9", "99.900000" } }

local function times(value, factor)
  return type(value) == "number" and factor ~= 1 and (value + 0.0) * factor or value
end

---Before version 2.99, fio gives latencies in microseconds, under names without "_ns".
local function add_latency(report, name, side, kind, percentiles_of, key, line)
  local suffix, factor = "_ns", 1
  if not side[kind .. suffix] then
    suffix, factor = "", 1000
  end
  local mean = dig(side, kind .. suffix, "mean")
  -- With latencies turned off, fio prints zeros.
  if mean == 0 then
    return
  end
  report:add(lower(name, "ns"), times(mean, factor), key, line)
  for _, percentile in ipairs(percentiles_of and PERCENTILES or {}) do
    local value = dig(side, percentiles_of .. suffix, "percentile", percentile[2])
    report:add(lower(name .. "_" .. percentile[1], "ns"), times(value, factor), key, line)
  end
end

---With lat_percentiles, fio before 3.18 files the percentiles of the whole latency under "clat".
local function add_latencies(report, operation, side, has_lat_percentiles, key, line)
  local is_misfiled = has_lat_percentiles and not dig(side, "lat_ns", "percentile")
  local whole, completion = is_misfiled and "clat" or "lat", not is_misfiled and "clat"
  add_latency(report, operation .. "_latency", side, "lat", whole, key, line)
  add_latency(report, operation .. "_completion_latency", side, "clat", completion, key, line)
end

---An option without a value, which turns it on, is given as "".
local function is_on(document, job, option)
  local value = dig(job, "job options", option) or dig(document, "global options", option)
  return value ~= nil and value ~= "0"
end

local function read_job(report, document, job, line)
  local key, has_moved = { job = dig(job, "jobname"), host = dig(job, "hostname") }, false
  if dig(job, "error") ~= 0 then
    report:fail(line, "the job '%s' ended with error %s", key.job, dig(job, "error"))
  end
  for _, operation in ipairs(fio_reports.OPERATIONS) do
    local side = dig(job, operation)
    if (dig(side, "io_bytes") or 0) ~= 0 then
      has_moved = true
      -- Before version 3.2 there is only `bw`, in KiB/s.
      local bandwidth = side.bw_bytes or times(side.bw, 1024) or "missing"
      report:add(higher(operation .. "_bandwidth", "B/s"), bandwidth, key, line)
      report:add(higher(operation .. "_iops", "1/s"), side.iops, key, line)
      add_latencies(report, operation, side, is_on(document, job, "lat_percentiles"), key, line)
    end
  end
  if not has_moved then
    report:fail(line, "the job '%s' moved no data", key.job)
  end
end

local function read_document(report, document, line)
  local jobs = fio_reports.jobs(document)
  if #jobs == 0 then
    return report:fail(line, "fio ran no job")
  end
  for _, job in ipairs(jobs) do
    read_job(report, document, job, line)
  end
end

---@param report Report
---@param lines Line[]
---@return boolean
function M.parse(report, lines)
  for _, line in ipairs(lines) do
    -- After a signal, fio still prints JSON that looks like that of a complete run.
    if line.text:find("^%s*fio: terminating") then
      report:fail_on(line, "fio was stopped")
    elseif line.text:find("^%s*note:") then
      report:warn("iodepth had no effect, since the engine is synchronous; try ioengine=libaio")
    end
  end
  return documents.each(report, lines, '"fio version"', read_document, fio_reports.finals)
end

return M
