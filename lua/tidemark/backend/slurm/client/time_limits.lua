-- Raises the time limits of jobs, and reads back what Slurm made of it.
local connections = require "tidemark.backend.slurm.connection"
local lookup = require "tidemark.backend.slurm.client.lookup"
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

local function has_limit(entry)
  return entry.limit_seconds ~= nil and entry.limit_seconds < math.huge
end

local function id_expression(entries)
  if not entries[1].element then
    return entries[1].id
  end
  local elements = tables.map(entries, tables.field("element"))
  table.sort(elements)
  return ("%s_[%s]"):format(entries[1].job, table.concat(elements, ","))
end

---Sets the new limit outright: `TimeLimit+=` is refused for arrays, and adds twice if repeated.
---@return table<QueueEntry, string> complaints
local function update(connection, entries, minutes, cluster)
  local complaints = {}
  local groups = tables.group(entries, function(entry)
    return ("%s %s %s"):format(entry.job, entry.state, entry.limit_seconds)
  end)
  for _, alike in ipairs(groups) do
    local limit = ("TimeLimit=%d"):format(math.ceil(alike[1].limit_seconds / 60) + minutes)
    for _, some in ipairs(tables.chunks(alike, ELEMENTS_PER_CALL)) do
      local arguments = { "update", "JobId=" .. id_expression(some), limit }
      local result = connection:run("scontrol", arguments, { cluster = cluster })
      if result.code ~= 0 or result.timed_out then
        local complaint = connections.complaint("scontrol", result)
        for _, entry in ipairs(some) do
          complaints[entry] = complaint
        end
      end
    end
  end
  return complaints
end

local function current_limits(connection, entries, cluster)
  local limits, ids = {}, tables.keys(tables.set(tables.map(entries, tables.field("job"))))
  if #ids > 0 then
    local filter = "--jobs=" .. table.concat(ids, ",")
    for _, entry in ipairs(lookup.entries(connection, filter, cluster)) do
      limits[entry.id] = entry.limit_seconds
    end
  end
  return limits
end

---@return string outcome, string? message
local function judge(entry, new_seconds, minutes, complaint)
  if entry.limit_seconds == math.huge then
    return "unlimited"
  elseif not entry.limit_seconds then
    return "failed", "Slurm has given it no time limit yet"
  elseif new_seconds and new_seconds >= entry.limit_seconds + minutes * 60 then
    return "extended"
  elseif complaint and complaint:find("permission denied", 1, true) then
    return "refused", "Slurm refused: " .. WHO_MAY
  end
  return "failed", complaint or "Slurm took the request, but did not set that limit"
end

---@param connection Connection  of a user who may do it
---@param entries QueueEntry[]
---@param seconds number  rounded up to minutes
---@param cluster? string
---@return Extension[] extensions  one for each entry
function M.extend(connection, entries, seconds, cluster)
  local minutes, limited = math.ceil(seconds / 60), tables.filter(entries, has_limit)
  local complaints = update(connection, limited, minutes, cluster)
  local limits, trouble = problem.catch(current_limits, connection, limited, cluster)
  if not limits then
    local advice = "the limits may have been raised, so look at them before you try again"
    problem.raise("EUNCERTAIN", ("%s; %s"):format(trouble, advice))
  end
  return tables.map(entries, function(entry)
    local outcome, message = judge(entry, limits[entry.id], minutes, complaints[entry])
    local extension = { id = entry.id, state = entry.state, outcome = outcome, message = message }
    if has_limit(entry) then
      extension.old_seconds, extension.new_seconds = entry.limit_seconds, limits[entry.id]
    end
    return extension
  end)
end

return M
