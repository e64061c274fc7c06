-- `cost annotate` stores each finished job's cost in a comment of its record in SlurmDBD.
local allocations = require "tidemark.cost.allocations"
local amounts = require "tidemark.util.amounts"
local dumps = require "tidemark.cost.accounting.dump"
local jobs = require "tidemark.backend.slurm.jobs"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"

local M = {}

---The cost goes into one of these, in this order of preference. Users cannot write to either.
local COMMENTS = { "AdminComment", "SystemComment" }
local KEYS = { AdminComment = "admin_comment", SystemComment = "system_comment" }

local FIELDS = tables.extend({ "ended", "admin_comment", "system_comment" }, allocations.FIELDS)

local MAY_RECUR = tables.set({ "REQUEUED", "NODE_FAIL", "PREEMPTED", "RESIZING" })
local MOST_IDS = 500

local WOULD_CHANGE = "sacctmgr would change the capitals or quotes in both of its comments"

---@class Annotation
---@field job string
---@field action "write"|"written"|"unchanged"|"skipped"|"failed"
---@field cost? Cost
---@field field? string
---@field comment? string  all that the field is to hold
---@field message? string

---Ranges of array elements are left unexpanded, since they never ran and can be very long.
---@param connection Connection
---@param filters string[]
---@return core.JobRow[]
local function rows_of(connection, filters)
  return jobs.query(connection:with({ timeout = dumps.DEADLINE }), {
    program = "sacct",
    fields = FIELDS,
    filters = tables.extend({ "--allusers", "--allocations", "--duplicates" }, filters),
    keep_ranges = true,
  })
end

---@param connection Connection
---@param ids string[]
---@return table<string, core.JobRow[]> records  by id, the earliest first
local function records_of(connection, ids)
  local records = {}
  for _, some in ipairs(tables.chunks(ids, MOST_IDS)) do
    local is_wanted = tables.set(some)
    for _, row in ipairs(rows_of(connection, { "--jobs=" .. table.concat(some, ",") })) do
      if is_wanted[row.id] then
        records[row.id] = tables.extend(records[row.id] or {}, { row })
      end
    end
  end
  return records
end

---@param row core.JobRow
---@param period Period
local function ends_within(row, period)
  local has_run = jobs.has_ended(row) and row.tres
  return has_run and row.ended and row.ended >= period.from and row.ended < period.to
end

---Adds up the cost of a job over all its starts. Slurm reuses job ids, so an earlier record counts
---only if it has the same user and a state that can lead to a requeue.
---@param model CostModel
---@param records core.JobRow[]
---@return Cost
local function cost_of(model, records)
  local cost, last = {}, records[#records]
  for index = #records, 1, -1 do
    local row = records[index]
    if row ~= last and not (MAY_RECUR[row.state] and row.user == last.user) then
      break
    elseif row.tres then
      amounts.add(cost, model:of(model:allocation(row.tres, allocations.of_row(row))))
    end
  end
  return cost
end

---Tells whether sacctmgr would store the comment as it is. It turns text into lower case, and
---quotes into backticks.
---@param comment string
local function is_stored_unchanged(comment)
  return not comment:find("[%u\"'\\]") and not comment:find("[^\n\t -~]")
end

local ENTRY = " cost/[%l%d_-]+=[%d.]+%f[ ]"

---@param comment string
---@return string rest  without the entries of an earlier pass
---@return boolean had_entries
local function without_entries(comment)
  local rest, count = (" " .. comment .. " "):gsub(ENTRY, "")
  return rest:sub(2, -2), count > 0
end

---@param cost Cost
---@return string entries  such as "cost/eur=12.5"
local function entries_of(cost)
  local words = {}
  for unit, amount in tables.sorted_pairs(cost) do
    local number = ("%.6f"):format(amount):gsub("%.?0*$", "")
    words[#words + 1] = ("cost/%s=%s"):format(unit:lower(), number)
  end
  return table.concat(words, " ")
end

---@param row core.JobRow  the job's last record
---@param cost Cost
---@return Annotation
function M.plan_one(row, cost)
  local chosen
  for _, field in ipairs(COMMENTS) do
    local rest, has_entries = without_entries(row[KEYS[field]] or "")
    if has_entries or not chosen and is_stored_unchanged(rest) then
      chosen = { field = field, rest = rest }
    end
  end
  local annotation = { job = row.id, cost = cost, action = "skipped", message = WOULD_CHANGE }
  if chosen then
    local comment = (chosen.rest ~= "" and chosen.rest .. " " or "") .. entries_of(cost)
    local present = row[KEYS[chosen.field]] or ""
    local is_there = (" " .. present .. " "):find(" " .. entries_of(cost) .. " ", 1, true)
    if is_there or is_stored_unchanged(comment) then
      annotation.field, annotation.message = chosen.field, nil
      annotation.comment = is_there and present or comment
      annotation.action = is_there and "unchanged" or "write"
    end
  end
  return annotation
end

---@param connection Connection
---@param model CostModel
---@param period Period  with both ends
---@return Annotation[] annotations  of the jobs that ended in it
function M.plan(connection, model, period)
  local ended = tables.filter(rows_of(connection, dumps.window(period)), function(row)
    return ends_within(row, period)
  end)
  local ids = tables.map(tables.group(ended, tables.field("id")), function(alike)
    return alike[1].id
  end)
  local records = records_of(connection, ids)
  return tables.map(ids, function(id)
    -- sacctmgr reaches only the newest record with an id.
    local last = records[id] and records[id][#records[id]]
    if not last or not ends_within(last, period) then
      return nil
    end
    local cost, failure = problem.attempt(cost_of, model, records[id])
    if not cost then
      return { job = id, action = "skipped", message = failure.message }
    end
    return M.plan_one(last, cost)
  end)
end

---@param connection Connection
---@param alike Annotation[]  with the same comment for the same field
local function write(connection, alike)
  -- The ids are never JobIDRaw, since one element's raw id also names its whole array.
  local ids = table.concat(tables.map(alike, tables.field("job")), ",")
  local change = ('%s="%s"'):format(alike[1].field, alike[1].comment)
  connection:ask(
    "sacctmgr",
    { "--immediate", "modify", "job", "where", "jobid=" .. ids, "set", change }
  )
end

---A call to sacctmgr may name components of heterogeneous jobs only if they have the same number,
---since naming 4+0,6+1 also changes 4+1 and 6+0.
---@param annotation Annotation
---@return string key  the same for those that one call may write
local function call_key(annotation)
  local component = annotation.job:match("%+%d+$") or ""
  return component .. annotation.field .. annotation.comment
end

---Writes the comments, and then reads back what Slurm has stored.
---@param connection Connection
---@param annotations Annotation[]  changed in place
function M.apply(connection, annotations)
  local due = tables.filter(annotations, function(annotation)
    return annotation.action == "write"
  end)
  for _, alike in ipairs(tables.group(due, call_key)) do
    for _, some in ipairs(tables.chunks(alike, MOST_IDS)) do
      write(connection, some)
    end
  end
  local records = records_of(connection, tables.map(due, tables.field("job")))
  for _, annotation in ipairs(due) do
    local own = records[annotation.job] or { {} }
    local stored = own[#own][KEYS[annotation.field]] or ""
    annotation.action = stored == annotation.comment and "written" or "failed"
    annotation.message = stored ~= annotation.comment and ("Slurm has '%s'"):format(stored) or nil
  end
end

return M
