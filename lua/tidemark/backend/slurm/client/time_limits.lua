-- Raises the time limits of jobs, and reads back the limits that Slurm has set.
local connections = require "tidemark.backend.slurm.connection"
local jobs = require "tidemark.backend.slurm.jobs"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"

local M = {}

local ELEMENTS_PER_CALL = 1000

local WHO_MAY = "a job's owner may raise its limit only while it is pending, up to the "
  .. "partition's maximum; beyond that it takes a Slurm operator or administrator"

---@class Extension
---@field id string
---@field state string
---@field outcome "extended"|"unlimited"|"refused"|"failed"
---@field old_seconds? number
---@field new_seconds? number  as Slurm shows it afterwards
---@field message? string

local function has_limit(row)
  return row.limit_seconds ~= nil and row.limit_seconds < math.huge
end

local function id_expression(rows)
  if not rows[1].element then
    return rows[1].id
  end
  local elements = tables.map(rows, tables.field("element"))
  table.sort(elements)
  return ("%s_[%s]"):format(rows[1].job, table.concat(elements, ","))
end

---The limit is set outright, since `TimeLimit+=` is refused for arrays and adds twice if repeated.
---@return table<core.JobRow, string> failures
local function update(connection, rows, minutes)
  local failures = {}
  local groups = tables.group(rows, function(row)
    return ("%s %s %s"):format(row.job, row.state, row.limit_seconds)
  end)
  for _, alike in ipairs(groups) do
    local limit = ("TimeLimit=%d"):format(math.ceil(alike[1].limit_seconds / 60) + minutes)
    for _, some in ipairs(tables.chunks(alike, ELEMENTS_PER_CALL)) do
      local arguments = { "update", "JobId=" .. id_expression(some), limit }
      local failure = connections.failure("scontrol", connection:run("scontrol", arguments))
      for _, row in ipairs(some) do
        failures[row] = failure
      end
    end
  end
  return failures
end

local function current_limits(connection, rows)
  local limits, ids = {}, tables.keys(tables.set(tables.map(rows, tables.field("job"))))
  for _, row in ipairs(ids[1] and jobs.queue_by_id(connection, { "limit_seconds" }, ids) or {}) do
    limits[row.id] = row.limit_seconds
  end
  return limits
end

---@return string outcome, string? message
local function outcome_of(row, new_seconds, minutes, failure)
  if row.limit_seconds == math.huge then
    return "unlimited"
  elseif not row.limit_seconds then
    return "failed", "Slurm has given it no time limit yet"
  elseif new_seconds and new_seconds >= row.limit_seconds + minutes * 60 then
    return "extended"
  elseif failure and failure:find("permission denied", 1, true) then
    return "refused", "Slurm refused: " .. WHO_MAY
  end
  return "failed", failure or "Slurm took the request, but did not set that limit"
end

---@param connection Connection  of a user who may do it
---@param rows core.JobRow[]  with `limit_seconds`
---@param seconds number  rounded up to minutes
---@return Extension[] extensions  one for each row
function M.extend(connection, rows, seconds)
  local minutes, limited = math.ceil(seconds / 60), tables.filter(rows, has_limit)
  local failures = update(connection, limited, minutes)
  local limits, trouble = problem.catch(current_limits, connection, limited)
  if not limits then
    local advice = "the limits may have been raised, so look at them before you try again"
    problem.raise("EUNCERTAIN", ("%s; %s"):format(trouble, advice))
  end
  return tables.map(rows, function(row)
    local outcome, message = outcome_of(row, limits[row.id], minutes, failures[row])
    local extension = { id = row.id, state = row.state, outcome = outcome, message = message }
    if has_limit(row) then
      extension.old_seconds, extension.new_seconds = row.limit_seconds, limits[row.id]
    end
    return extension
  end)
end

return M
