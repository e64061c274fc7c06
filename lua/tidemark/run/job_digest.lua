-- A job's digest covers all that decides what it measures. Two trials of a point may be pooled only
-- if their jobs have the same digest.
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---These resources only allow a job to run, or to run to its end.
M.LIMITS = tables.set({ "time", "memory", "memory_per_cpu", "account", "qos" })

---@param names string[]  of resources
---@return boolean
function M.are_limits(names)
  return tables.all(names, function(name)
    return M.LIMITS[name]
  end)
end

---Every other field of a job counts, so that a new one is safe until someone has thought about it.
local UNMEASURED = tables.set({
  "silence",
  "watched",
  "log_names",
  "record",
  "shares_allocation",
  "checks_launchers",
})

local LENGTH = 16

---@param fields table
---@param unwanted table<string, true>
---@return table
local function without(fields, unwanted)
  local kept = {}
  for name, value in pairs(fields) do
    if not unwanted[name] then
      kept[name] = value
    end
  end
  return kept
end

---@param wanted Request
---@return string text  that is equal for requests which differ in their limits alone
local function request_text(wanted)
  return text.canonical(without(wanted, M.LIMITS))
end

---@param value table
---@return table essence  which does not depend on the state of the cache, or on a member's folder
local function essence_of(value)
  if value.method and value.home then
    return { value.source, value.digest or "", value.method == "local" and value.stamp or "" }
  elseif value.stored then
    return { value.name, fs.basename(value.stored) }
  end
  return value
end

---Returns a function that gives the digests of one plan's jobs. Those share most of their tables,
---and each table is spelled once.
---A build's request is left out, since it depends on which point came first. The build's id already
---covers its hardware.
---@return fun(job: Job, build_id?: string): string
function M.new()
  local spell
  local spelled = tables.memo(function(value)
    local parts = {}
    for key, item in pairs(essence_of(value)) do
      -- A step's or a service's own time limit is a limit like the job's.
      if key ~= "limit" then
        parts[#parts + 1] = key .. "=" .. spell(item)
      end
    end
    table.sort(parts)
    return "{" .. table.concat(parts) .. "}"
  end)
  function spell(value)
    return type(value) == "table" and spelled[value] or text.canonical(value)
  end
  local requests = tables.memo(request_text)
  return function(job, build_id)
    local parts = { build_id }
    for name, value in pairs(job) do
      if name == "request" then
        parts[#parts + 1] = not job.work_dir and requests[value] or nil
      elseif value and not UNMEASURED[name] then
        parts[#parts + 1] = name .. "=" .. spell(value)
      end
    end
    table.sort(parts)
    return core.system.sha256(table.concat(parts)):sub(1, LENGTH)
  end
end

return M
