-- Asks the controller (squeue) and the accounting (sacct) about jobs. The core builds each command
-- and decodes its rows. A caller names the fields of core.JobRow that it needs.
local core = require "tidemark.core"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---Linux allows 128 KiB in one argument, and a job's name can have 80 bytes.
M.MOST_NAMES = 1000
local MOST_IDS = 10000

local ENDED = tables.set(
  text.split(
    "COMPLETED FAILED CANCELLED TIMEOUT OUT_OF_MEMORY DEADLINE BOOT_FAIL NODE_FAIL PREEMPTED",
    " "
  )
)

---@param row core.JobRow
---@return boolean has_ended  the job stays in this state unless it is requeued
function M.has_ended(row)
  return ENDED[row.state] == true
end

---Raises if Slurm fails, or if its answer cannot be read.
---@param connection Connection
---@param query core.JobQuery
---@return core.JobRow[]
function M.query(connection, query)
  local rows, message = core.slurm.query(query, function(program, arguments)
    return connection:ask(program, arguments)
  end)
  return problem.check(rows, message and ("%s: %s"):format(query.program, message), "ESLURM")
end

---Returns the jobs that the controller has, which include those that ended in the last minutes.
---@param connection Connection
---@param fields string[]
---@param filters string[]  flags for squeue
---@return core.JobRow[]
function M.queue(connection, fields, filters)
  return M.query(connection, { program = "squeue", fields = fields, filters = filters })
end

---squeue fails for a single id that it does not know, which here is an empty answer.
---@param connection Connection
---@param fields string[]
---@param ids string[]
---@return core.JobRow[]
function M.queue_by_id(connection, fields, ids)
  local filters = { "--jobs=" .. table.concat(ids, ",") }
  local rows, message, code = problem.catch(M.queue, connection, fields, filters)
  if not rows and message:find("Invalid job id specified", 1, true) then
    return {}
  end
  return problem.check(rows, message, code)
end

---Returns the accounting's row for each job, array element and step.
---@param connection Connection
---@param fields string[]
---@param filters string[]  flags for sacct
---@return core.JobRow[]? rows  nil if the cluster keeps no accounts
function M.history(connection, fields, filters)
  local query = { program = "sacct", fields = fields, filters = filters }
  local rows, failure = problem.attempt(M.query, connection, query)
  if failure and failure.code ~= "ENOSLURM" then
    local is_disabled = failure.message:find("accounting storage is disabled")
    problem.check(is_disabled, failure.message, failure.code)
  end
  return rows
end

---Like `history`, for any number of ids.
---@param connection Connection
---@param fields string[]
---@param ids string[]
---@param flags? string[]  for sacct
---@return core.JobRow[]? rows
function M.history_by_id(connection, fields, ids, flags)
  local rows = {}
  for _, some in ipairs(tables.chunks(ids, MOST_IDS)) do
    local filters = tables.extend({ "--jobs=" .. table.concat(some, ",") }, flags)
    local found = M.history(connection, fields, filters)
    if not found then
      return nil
    end
    tables.extend(rows, found)
  end
  return rows
end

---@param connection Connection
---@param ids string[]
function M.cancel(connection, ids)
  connection:ask("scancel", tables.extend({ "--quiet" }, ids))
end

---An index holds rows by the job's name and then by its array element, which is 0 outside an array.
---A run finds its jobs by name, because its names are unique while Slurm uses ids again.
---@alias JobIndex table<string, { id: string, [integer]: core.JobRow[] }>

---@param rows core.JobRow[]  with the field `name`
---@return JobIndex
function M.index(rows)
  local index = {}
  for _, row in ipairs(rows) do
    if row.name and not row.step and not row.is_unparsed then
      local named, element = index[row.name] or { id = row.job }, row.element or 0
      index[row.name], named[element] = named, named[element] or {}
      table.insert(named[element], row)
    end
  end
  return index
end

---@param index JobIndex
---@param attempt Attempt
---@return core.JobRow[] rows  of the attempt's job, in Slurm's order
function M.rows_of(index, attempt)
  local named = index[attempt.submission.name]
  return named and named[attempt.element] or {}
end

---@param attempts Attempt[]
---@return Submission[] submissions  each once
function M.submissions_of(attempts)
  return tables.map(tables.group(attempts, tables.field("submission")), function(alike)
    return alike[1].submission
  end)
end

---Asks the controller about the jobs of a run's attempts, in one call.
---@param connection Connection
---@param fields string[]  with `name`
---@param uid integer  of the run's owner
---@param attempts Attempt[]
---@return JobIndex
function M.queue_of(connection, fields, uid, attempts)
  local filters = { "--user=" .. uid }
  local names = tables.map(M.submissions_of(attempts), tables.field("name"))
  if #names <= M.MOST_NAMES then
    table.insert(filters, "--name=" .. table.concat(names, ","))
  end
  return M.index(M.queue(connection, fields, filters))
end

return M
