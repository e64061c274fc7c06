-- Submitting jobs, and asking the controller and the accounting about them.
local connections = require "tidemark.backend.slurm.connection"
local core = require "tidemark.core"
local problem = require "tidemark.util.problem"
local refusals = require "tidemark.backend.slurm.refusal"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---Names and reasons can hold `|` and newlines.
local DELIMITER = "\31"

---@class Receipt
---@field id string
---@field cluster? string
---@field notices string[]  what sbatch said besides

---A site's wrapper may drop --parsable.
---@param line string
---@return string? id, string? cluster
local function id_in(line)
  line = text.trim(line)
  if line:find("^Submitted batch job %d") then
    return line:match("%d+"), line:match(" on cluster (%S+)")
  elseif line:find("^%d+$") then
    return line
  end
  return line:match("^(%d+);([%w_.-]+)$")
end

---@param connection Connection
---@param flags string[]
---@param script string
---@return Receipt? receipt, string? message, Refusal? refusal
function M.submit(connection, flags, script)
  local result =
    connection:run("sbatch", tables.extend({ "--parsable" }, flags), { stdin = script })
  local receipts, notices = {}, text.split(result.stderr, "\r\n")
  for _, line in ipairs(text.split(result.stdout, "\r\n")) do
    local id, cluster = id_in(line)
    if id then
      receipts[#receipts + 1] = { id = id, cluster = cluster, notices = notices }
    else
      notices[#notices + 1] = line
    end
  end
  -- Of two lines that look like an id, one is a notice; only the queue can tell which.
  if result.code == 0 and #receipts == 1 then
    return receipts[1]
  elseif result.code == 0 then
    return nil, "sbatch: no clear job id in its answer", "unknown"
  end
  local refusal = #receipts > 0 and "unknown" or refusals.classify(result)
  return nil, connections.complaint("sbatch", result), refusal
end

---@class JobRow
---@field id string  of the job or its array
---@field element? integer
---@field step? string
---@field name? string
---@field state string
---@field reason? string
---@field partition? string
---@field hosts? string
---@field restarts integer
---@field ended? number
---@field preempted? number  when it was told to make way
---@field peak_memory_bytes? integer

local function rows_of(program, output, fields)
  local rows, message = core.slurm.rows(output, fields, DELIMITER)
  return problem.check(rows, ("%s: %s"):format(program, message), "ESLURM")
end

local function instant(written)
  return math.tointeger(tonumber(written))
end

local QUEUE_FIELDS = text.split(
  "ArrayJobID ArrayTaskID State Reason RestartCnt EndTime PreemptTime NodeList Partition Name",
  " "
)

---@param connection Connection
---@param fields string[]  as squeue's --Format names them
---@param filters string[]  flags for squeue
---@param cluster? string
---@return table<string, string>[]
function M.queue_rows(connection, fields, filters, cluster)
  local format = table.concat(fields, ":" .. DELIMITER .. ",") .. ":" .. DELIMITER
  local flags = { "--noheader", "--all", "--array", "--states=all", "--Format=" .. format }
  local output = connection:ask("squeue", tables.extend(flags, filters), { cluster = cluster })
  return rows_of("squeue", output, fields)
end

---What the controller has, with jobs that ended in the last minutes.
---@param connection Connection
---@param filters string[]  flags for squeue
---@param cluster? string
---@return JobRow[]
function M.queue(connection, filters, cluster)
  return tables.map(M.queue_rows(connection, QUEUE_FIELDS, filters, cluster), function(row)
    return {
      id = row.ArrayJobID,
      element = math.tointeger(tonumber(row.ArrayTaskID)),
      name = row.Name,
      state = row.State or "UNKNOWN",
      reason = row.Reason,
      partition = row.Partition,
      hosts = row.NodeList,
      restarts = math.tointeger(tonumber(row.RestartCnt)) or 0,
      ended = instant(row.EndTime),
      preempted = instant(row.PreemptTime),
    }
  end)
end

local HISTORY_FIELDS = text.split("JobID State End NodeList MaxRSS JobName", " ")

local function peak_bytes(written)
  -- With --noconvert, a bare number here is bytes.
  return written and (math.tointeger(tonumber(written)) or core.slurm.size(written))
end

---@param failure any  what sacct raised
local function keeps_no_accounts(failure)
  if not problem.is(failure) then
    return false
  end
  return failure.code == "ENOSLURM" or failure.message:find("accounting storage is disabled")
end

---@param row table  of sacct, which writes such as "CANCELLED by 1000"
---@return string state
function M.state_in(row)
  return (row.State or "UNKNOWN"):match("^[%u_]*")
end

---A row of sacct can stand for many elements of an array.
---@param row table<string, string>
---@return JobRow[]
local function jobs_in(row)
  local id = core.slurm.job_id(row.JobID or "")
  if not id then
    return {}
  end
  local job = {
    id = id.job,
    step = id.step,
    name = row.JobName,
    state = M.state_in(row),
    hosts = row.NodeList,
    restarts = 0,
    ended = instant(row.End),
    peak_memory_bytes = peak_bytes(row.MaxRSS),
  }
  if not id.elements then
    return { job }
  end
  return tables.map(id.elements, function(element)
    return tables.merge(job, { element = element })
  end)
end

---@param connection Connection
---@param fields string[]  as sacct's --format names them
---@param filters string[]  flags for sacct
---@param cluster? string
---@return table<string, string>[]? rows  nil if the cluster keeps no accounts
function M.history_rows(connection, fields, filters, cluster)
  local flags = { "--noheader", "--parsable", "--noconvert", "--delimiter=" .. DELIMITER }
  tables.extend(flags, { "--format=" .. table.concat(fields, ",") })
  local options = { cluster = cluster }
  local ok, output =
    pcall(connection.ask, connection, "sacct", tables.extend(flags, filters), options)
  if not ok and keeps_no_accounts(output) then
    return nil
  elseif not ok then
    error(output, 0)
  end
  return rows_of("sacct", output, fields)
end

---What the accounting has: a row for each job, array element and step.
---@param connection Connection
---@param filters string[]  flags for sacct
---@param cluster? string
---@return JobRow[]? rows  nil if the cluster keeps no accounts
function M.history(connection, filters, cluster)
  local rows, jobs = M.history_rows(connection, HISTORY_FIELDS, filters, cluster), {}
  for _, row in ipairs(rows or {}) do
    tables.extend(jobs, jobs_in(row))
  end
  return rows and jobs
end

---@param connection Connection
---@param ids string[]
---@param cluster? string
function M.cancel(connection, ids, cluster)
  connection:ask("scancel", tables.extend({ "--quiet" }, ids), { cluster = cluster })
end

---States that a job never leaves, unless it is requeued.
M.ENDED = tables.set(
  text.split(
    "COMPLETED FAILED CANCELLED TIMEOUT OUT_OF_MEMORY DEADLINE BOOT_FAIL NODE_FAIL PREEMPTED",
    " "
  )
)

return M
