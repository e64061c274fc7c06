-- A dump is a file of sacct's rows for a usage report. It is either one that the user saved, or a
-- temporary one that sacct writes directly, since its answer may not fit in memory.
local core = require "tidemark.core"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"

local M = {}

---A year of a large cluster takes sacct many minutes.
M.DEADLINE = 3600

---This many lines of a title, or of sacct's own warnings, may come before the header.
local MOST_LINES_BEFORE = 20

---@class Dump  closing it removes a temporary file
---@field path string
---@field title string  for messages

local TEMPORARY = {
  __close = function(dump)
    os.remove(dump.path)
  end,
}

local SAVED = { __close = function() end }

---@param input string  a file, or "-" for stdin
---@return Dump
function M.saved(input)
  local is_stdin = input == "-"
  local dump = { path = is_stdin and "/dev/stdin" or input, title = is_stdin and "stdin" or input }
  return setmetatable(dump, SAVED)
end

---The times are seconds since 1970, because a local time is ambiguous for an hour each autumn.
---@param period Period  with both ends
---@return string[] flags  for sacct
function M.window(period)
  return { "--starttime=uts" .. period.from, "--endtime=uts" .. period.to }
end

---@param connection Connection
---@param path string
---@return Connection connection  whose commands write to that file
local function redirected(connection, path)
  local executor = tables.merge(connection.executor)
  function executor.run(invocation)
    local argv = tables.extend({ "sh", "-c", 'exec "$@" >"$0"', path }, invocation.argv)
    return connection.executor.run(tables.merge(invocation, { argv = argv }))
  end
  return connection:with({ executor = executor, timeout = M.DEADLINE })
end

---@param connection Connection
---@param period Period  with both ends
---@param uid? integer  by default the jobs of all users
---@return Dump
function M.of_sacct(connection, period, uid)
  local flags = { "--allocations", "--duplicates", "--parsable2", "--noconvert" }
  tables.extend(
    flags,
    { uid and "--user=" .. uid or "--allusers", "--format=" .. core.accounts.format }
  )
  local dump = setmetatable({ path = os.tmpname(), title = "sacct" }, TEMPORARY)
  local to_file = redirected(connection, dump.path)
  local ok, failure = pcall(to_file.ask, to_file, "sacct", tables.extend(flags, M.window(period)))
  if not ok then
    os.remove(dump.path)
    error(failure, 0)
  end
  return dump
end

---@param place string  such as "jobs.txt:1"
---@param why string
function M.refuse(place, why)
  local advice = "save one with: sacct -aXDP --noconvert -S START -E END -o "
  problem.usage("%s: %s; %s", place, why, advice .. core.accounts.format)
end

---@param dump Dump
---@param line string
---@param number integer
---@return core.DumpLayout? layout  nil if the header may yet come
function M.layout(dump, line, number)
  local layout, why = core.accounts.layout(line)
  if why then
    M.refuse(("%s:%d"):format(dump.title, number), why)
  elseif not layout and number > MOST_LINES_BEFORE then
    M.refuse(dump.title, "it has no header with JobID")
  end
  return layout
end

---@param facts? BillingFacts
---@param kind "jobs"|"usage"
---@return string? note
function M.privacy_note(facts, kind)
  local private = facts and facts.settings.PrivateData or ""
  if private:find(kind, 1, true) then
    local note = "PrivateData has `%s`, so only operators and administrators see everyone's."
    return note:format(kind)
  end
end

return M
