-- Tells fio's final reports from the interim ones that --status-interval prints. Those look the
-- same, but hold the totals so far. One file may also hold several runs, in turn or side by side.
local documents = require "tidemark.parsers.common.documents"
local tables = require "tidemark.util.tables"

local dig = documents.dig

local M = {}

M.OPERATIONS = { "read", "write", "trim", "mixed" }

---fio gives this as the time left during its first three seconds, even if it has finished.
local UNKNOWN_ETA = 0x7FFFFFFF

---Runs side by side with the same time limit differ in their run time by less than this.
local LEAST_PROGRESS_MS = 100

---@class FioProgress
---@field found FoundDocument
---@field process string  the same in all reports of one process
---@field time number  in milliseconds, like the next two
---@field began number  the process had begun by then
---@field runtime number
---@field bytes number
---@field is_unfinished? boolean
---@field has_ramp? boolean  it has a ramp_time, after which the totals start again

local function number_at(value, ...)
  local found = dig(value, ...)
  return type(found) == "number" and found + 0.0 or 0
end

---@param document table
---@return any[] jobs
function M.jobs(document)
  local jobs = document.jobs or document.client_stats
  return type(jobs) == "table" and jobs or {}
end

---@param found FoundDocument
---@return FioProgress
local function progress_of(found)
  local names, lived = { tostring(found.line.rank) }, 0
  local progress = { found = found, runtime = 0, bytes = 0 }
  progress.has_ramp = dig(found.document, "global options", "ramp_time") ~= nil
  for _, job in ipairs(M.jobs(found.document)) do
    names[#names + 1] = tostring(dig(job, "jobname"))
    local eta = number_at(job, "eta")
    progress.is_unfinished = progress.is_unfinished or eta > 0 and eta < UNKNOWN_ETA
    progress.has_ramp = progress.has_ramp or dig(job, "job options", "ramp_time") ~= nil
    -- fio rounds `elapsed` up to whole seconds.
    lived = math.max(lived, (number_at(job, "elapsed") - 1) * 1000)
    for _, operation in ipairs(M.OPERATIONS) do
      local runtime = number_at(job, operation, "runtime")
      progress.runtime, lived = progress.runtime + runtime, math.max(lived, runtime)
      progress.bytes = progress.bytes + number_at(job, operation, "io_bytes")
    end
  end
  progress.process = table.concat(names, "\n")
  progress.time = number_at(found.document, "timestamp_ms")
  progress.began = progress.time - lived
  if progress.time == 0 then
    -- Older versions give whole seconds.
    progress.time = number_at(found.document, "timestamp") * 1000
    progress.began = progress.time + 1000 - lived
  end
  return progress
end

---@param reports FioProgress[]  with the same jobs, in the order of the file
---@return FioProgress[][] groups  that overlap in time, each with its latest first
local function overlapping(reports)
  local groups, began = {}, math.huge
  for index = #reports, 1, -1 do
    local earlier = reports[index]
    if earlier.time <= began then
      groups[#groups + 1], began = {}, math.huge
    end
    table.insert(groups[#groups], earlier)
    began = math.min(began, earlier.began)
  end
  return groups
end

---Whether the reports are of one run, which gains both time and bytes from report to report. Runs
---side by side end with the same time or the same bytes.
---@param group FioProgress[]
local function shows_progress(group)
  local last, first = group[1], group[#group]
  if first ~= last and last.has_ramp and first.time < last.time - last.runtime then
    return true
  end
  return last.runtime > first.runtime + LEAST_PROGRESS_MS and last.bytes > first.bytes
end

---@param report Report
---@param group FioProgress[]
---@param is_interim table<FoundDocument, true>
local function mark_interim(report, group, is_interim)
  for index = 2, #group do
    local later, earlier = group[index - 1], group[index]
    is_interim[earlier.found] = true
    local has_shrunk = earlier.bytes > later.bytes or earlier.runtime > later.runtime
    if has_shrunk and not later.has_ramp then
      local advice = "have srun --label them, or leave out --status-interval"
      report:fail(later.found.line, "several fio processes report at once; %s", advice)
    end
  end
  report:note("of fio's reports as it went, only the last counts")
end

---@param report Report
---@param all FoundDocument[]
---@return FoundDocument[] finals
function M.finals(report, all)
  local reports, is_interim = tables.map(all, progress_of), {}
  for _, alike in ipairs(tables.group(reports, tables.field("process"))) do
    for _, group in ipairs(tables.filter(overlapping(alike), shows_progress)) do
      mark_interim(report, group, is_interim)
    end
  end
  return tables.map(reports, function(progress)
    if is_interim[progress.found] then
      return nil
    elseif progress.is_unfinished then
      report:fail_cut("fio's last report is from before its end")
    end
    return progress.found
  end)
end

return M
