-- Reads the peak memory that Slurm sampled, for jobs that could not measure their own.
local core = require "tidemark.core"
local jobs = require "tidemark.backend.slurm.jobs"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"

local M = {}

local FIELDS = { "peak_memory_bytes" }

---The accounting hears of a job's end a moment after the controller.
local LAST_TRIES, PAUSE = 4, 1

---@param rows core.JobRow[]
---@return table<string, integer|false> peaks  of jobs whose steps have all ended
local function peaks_by_job(rows)
  local peaks, unfinished = {}, {}
  for _, row in ipairs(rows) do
    local job = row.element and row.id or row.job
    local peak = math.max(peaks[job] or 0, row.peak_memory_bytes or 0)
    peaks[job] = peak > 0 and peak
    if not jobs.has_ended(row) then
      table.insert(unfinished, job)
    end
  end
  for _, job in ipairs(unfinished) do
    peaks[job] = nil
  end
  return peaks
end

---@param connection Connection
---@param ended { job?: string }[]
---@param is_last boolean  there will be no later question, so a short wait is worthwhile
---@return table<table, integer|false> peaks  false where none will come
function M.of(connection, ended, is_last)
  local ids = {}
  for _, item in ipairs(ended) do
    if item.job then
      ids[item.job:match("^%d+")] = true
    end
  end
  local found = {}
  for tries_left = is_last and LAST_TRIES - 1 or 0, 0, -1 do
    local rows = problem.catch(jobs.history_of, connection, FIELDS, tables.keys(ids))
    local peaks, is_complete = peaks_by_job(rows or {}), true
    for _, item in ipairs(ended) do
      if rows and item.job then
        found[item] = peaks[item.job]
      else
        found[item] = false
      end
      is_complete = is_complete and found[item] ~= nil
    end
    if is_complete or tries_left == 0 then
      break
    end
    core.process.wait({}, PAUSE)
  end
  return found
end

return M
