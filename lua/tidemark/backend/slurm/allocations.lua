-- What Slurm gave to jobs, and for how long, as the controller or the accounting has it.
local core = require "tidemark.core"
local jobs = require "tidemark.backend.slurm.jobs"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@class Allocation
---@field tres? string  absent if the job never started
---@field seconds integer
---@field start? integer
---@field limit_seconds? number
---@field partition? string
---@field qos? string
---@field account? string
---@field user? string

---@class AllocationRow
---@field name string
---@field element integer  0 outside an array
---@field state string
---@field restarts integer
---@field allocation Allocation

local function whole(written)
  return math.tointeger(tonumber(written))
end

local function finite(seconds)
  return text.is_finite(seconds) and seconds or nil
end

local QUEUE_FIELDS = text.split(
  "ArrayTaskID State RestartCnt NodeList tres-alloc TimeUsed StartTime TimeLimit Partition QOS "
    .. "Account UserName Name",
  " "
)

---@param connection Connection
---@param filters string[]  flags for squeue
---@param cluster? string
---@return AllocationRow[]
function M.in_queue(connection, filters, cluster)
  return tables.map(jobs.queue_rows(connection, QUEUE_FIELDS, filters, cluster), function(row)
    return {
      name = row.Name,
      element = whole(row.ArrayTaskID) or 0,
      state = row.State or "UNKNOWN",
      restarts = whole(row.RestartCnt) or 0,
      allocation = {
        -- For a job without nodes, this field shows the request.
        tres = row.NodeList and row["tres-alloc"],
        seconds = finite(core.slurm.duration(row.TimeUsed or "")) or 0,
        start = whole(row.StartTime),
        limit_seconds = finite(core.slurm.duration(row.TimeLimit or "")),
        partition = row.Partition,
        qos = row.QOS,
        account = row.Account,
        user = row.UserName,
      },
    }
  end)
end

local HISTORY_FIELDS = text.split(
  "JobID State AllocTRES ElapsedRaw Start Timelimit Partition QOS Account User JobName",
  " "
)

---@param row table<string, string>
---@return AllocationRow[]
local function elements_in(row)
  local id = core.slurm.job_id(row.JobID or "") or {}
  return tables.map(id.elements or { 0 }, function(element)
    return {
      name = row.JobName,
      element = element,
      state = jobs.state_in(row),
      restarts = 0,
      allocation = {
        tres = row.AllocTRES,
        seconds = whole(row.ElapsedRaw) or 0,
        start = whole(row.Start),
        limit_seconds = finite(core.slurm.duration(row.Timelimit or "")),
        partition = row.Partition,
        qos = row.QOS,
        account = row.Account,
        user = row.User,
      },
    }
  end)
end

local MOST_IDS = 10000

---A row for each time that a job was started, the earliest first.
---@param connection Connection
---@param ids string[]
---@param cluster? string
---@return AllocationRow[]? rows  nil if the cluster keeps no accounts
function M.in_accounts(connection, ids, cluster)
  local found = {}
  for _, some in ipairs(tables.chunks(ids, MOST_IDS)) do
    local filters = { "--allocations", "--duplicates", "--jobs=" .. table.concat(some, ",") }
    local rows = jobs.history_rows(connection, HISTORY_FIELDS, filters, cluster)
    if not rows then
      return nil
    end
    for _, row in ipairs(rows) do
      tables.extend(found, elements_in(row))
    end
  end
  return found
end

return M
