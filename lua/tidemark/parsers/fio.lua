-- Reads fio's JSON, which has rates and latencies for each job and each direction of transfer.
local documents = require "tidemark.parsers.common.documents"
local fio_reports = require "tidemark.parsers.common.fio_reports"
local quantities = require "tidemark.parsers.common.quantities"

local dig = documents.dig
local higher, lower = quantities.higher, quantities.lower

local M = { reads = "the output of fio --output-format=json", incidental = { "job" } }

M.has_long_lines = true

M.filter = documents.FILTER .. [[ | ^\s*+fio:\ terminating\ on\ signal ]]

local PERCENTILES = { { "p50", "50.000000" }, { "p99", "99.000000" }, { "p99_9", "99.900000" } }

local function add_latencies(report, operation, side, key, line)
  -- With latencies turned off, fio prints zeros.
  if dig(side, "lat_ns", "mean") ~= 0 then
    report:add(lower(operation .. "_latency", "ns"), dig(side, "lat_ns", "mean"), key, line)
  end
  if dig(side, "clat_ns", "mean") == 0 then
    return
  end
  local name = operation .. "_completion_latency"
  report:add(lower(name, "ns"), dig(side, "clat_ns", "mean"), key, line)
  for _, percentile in ipairs(PERCENTILES) do
    local value = dig(side, "clat_ns", "percentile", percentile[2])
    report:add(lower(name .. "_" .. percentile[1], "ns"), value, key, line)
  end
end

local function read_job(report, job, line)
  local key, has_moved = { job = dig(job, "jobname"), host = dig(job, "hostname") }, false
  if dig(job, "error") ~= 0 then
    report:fail(line, "the job '%s' ended with error %s", key.job, dig(job, "error"))
  end
  for _, operation in ipairs(fio_reports.OPERATIONS) do
    local side = dig(job, operation)
    if (dig(side, "io_bytes") or 0) ~= 0 then
      has_moved = true
      report:add(higher(operation .. "_bandwidth", "B/s"), side.bw_bytes or "missing", key, line)
      report:add(higher(operation .. "_iops", "1/s"), side.iops, key, line)
      add_latencies(report, operation, side, key, line)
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
    read_job(report, job, line)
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
    end
  end
  return documents.each(report, lines, '"fio version"', read_document, fio_reports.finals)
end

return M
