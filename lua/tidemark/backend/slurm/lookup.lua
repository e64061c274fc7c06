-- Finds the rows that the controller and the accounting have for a run's attempts.
local core = require "tidemark.core"
local jobs = require "tidemark.backend.slurm.jobs"
local tables = require "tidemark.util.tables"

local M = {}

---Linux takes 128 KiB in one argument, and a name can have 80 bytes.
local MOST_NAMES, MOST_IDS = 1000, 10000

local CLOCK_SKEW = 300

---By name, since names are unique while Slurm uses ids again.
---@alias RowIndex table<string, { id: string, [integer]: JobRow }>

---@param rows JobRow[]
---@return RowIndex
local function index_of(rows)
  local index = {}
  for _, row in ipairs(rows) do
    if row.name and not row.step then
      index[row.name] = index[row.name] or { id = row.id }
      index[row.name][row.element or 0] = row
    end
  end
  return index
end

---@param attempts Attempt[]
---@return Submission[]
local function submissions_of(attempts)
  return tables.map(tables.group(attempts, tables.field("submission")), function(alike)
    return alike[1].submission
  end)
end

---@param index RowIndex
---@param attempt Attempt
---@return JobRow?
function M.row(index, attempt)
  local rows = index[attempt.submission.name]
  return rows and rows[attempt.element]
end

---@param connection Connection
---@param uid integer
---@param attempts Attempt[]
---@param cluster string?
---@return RowIndex
function M.in_queue(connection, uid, attempts, cluster)
  local filters = { "--user=" .. uid }
  local names = tables.map(submissions_of(attempts), tables.field("name"))
  if #names <= MOST_NAMES then
    table.insert(filters, "--name=" .. table.concat(names, ","))
  end
  return index_of(jobs.queue(connection, filters, cluster))
end

---@param connection Connection
---@param ids string[]
---@param flags string[]  for sacct
---@param cluster string?
---@return JobRow[]? rows  nil if the cluster keeps no accounts
function M.history_of(connection, ids, flags, cluster)
  local rows = {}
  for _, some in ipairs(tables.chunks(ids, MOST_IDS)) do
    local filters = tables.extend({ "--jobs=" .. table.concat(some, ",") }, flags)
    local found = jobs.history(connection, filters, cluster)
    if not found then
      return nil
    end
    tables.extend(rows, found)
  end
  return rows
end

---@param connection Connection
---@param attempts Attempt[]
---@param cluster string?
---@return RowIndex
function M.in_accounts(connection, attempts, cluster)
  local ids, names, earliest = {}, {}, math.huge
  for _, submission in ipairs(submissions_of(attempts)) do
    if submission.id then
      table.insert(ids, submission.id)
    else
      table.insert(names, submission.name)
      earliest = math.min(earliest, submission.time)
    end
  end
  local rows = M.history_of(connection, ids, { "--allocations" }, cluster) or {}
  for _, some in ipairs(tables.chunks(names, MOST_NAMES)) do
    local age = math.ceil(core.system.now() - earliest) + CLOCK_SKEW
    local filters = { "--allocations", "--name=" .. table.concat(some, ",") }
    table.insert(filters, ("--starttime=now-%d"):format(age))
    tables.extend(rows, jobs.history(connection, filters, cluster))
  end
  return index_of(rows)
end

return M
