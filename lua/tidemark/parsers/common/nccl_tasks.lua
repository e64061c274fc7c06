-- Finds out whether the tasks of a job each ran a test of their own, as they do when nccl-tests has
-- no working MPI. Each then calls itself rank 0, and nothing is measured between them.
local tables = require "tidemark.util.tables"

local M = {}

M.FILTER = [[ ^\s*+\#\s*Rank\ +\d ]]

local ADVICE = "is the program built with MPI, and is srun's --mpi right?"

---@class NcclStart  a test, as its opening lines describe it
---@field line Line
---@field settings string  and its first row's labels, which tell a different test from a copy
---@field host? string
---@field process? string
---@field ranks integer
---@field has_several_processes? boolean
---@field has_row? boolean

---@param lines Line[]
---@return NcclStart[] tests
---@return boolean overlap  whether one began before another ended, and all did end
local function tests_in(lines)
  local tests, settings, ended, overlap = {}, "", 0, false
  for _, line in ipairs(lines) do
    local test, rank = tests[#tests], line.text:match("^%s*#%s*Rank +(%d+)")
    local process = rank and line.text:match("Pid +%d+ on +%S+")
    if rank == "0" then
      overlap = overlap or #tests > ended
      local host = line.text:match(" on +(%S+)")
      table.insert(tests, { line = line, settings = settings, host = host, process = process })
      tests[#tests].ranks, settings = 1, ""
    elseif rank and test then
      test.ranks = test.ranks + 1
      test.has_several_processes = test.has_several_processes or process ~= test.process
    elseif line.text:find("^%s*#%s*nThread") or line.text:find("^%s*#%s*Collective test") then
      settings = settings .. line.text
    elseif line.text:find("#%s*Avg bus") then
      ended = ended + 1
    elseif test and not test.has_row and line.text:find("^%s*%d+ +%d+ +%a") then
      test.settings, test.has_row = test.settings .. line.text:match("^[%s%d]+%w+%s+%a*"), true
    end
  end
  return tests, overlap and ended == #tests
end

local function differ(tests, part_of)
  return #tables.group(tests, function(test)
    return part_of(test) or "none"
  end) > 1
end

local function task_of(test)
  return test.line.rank
end

---@param report Report
---@param lines Line[]
function M.judge(report, lines)
  local tests, overlap = tests_in(lines)
  local function fail(copies)
    report:fail(copies[2].line, "%d tasks each ran a test of their own; %s", #copies, ADVICE)
  end
  if overlap then
    return fail(tests)
  end
  local alone = tables.filter(tests, function(test)
    return not test.has_several_processes
  end)
  for _, copies in ipairs(tables.group(alone, tables.field("settings"))) do
    if #copies > 1 and (copies[1].ranks == 1 or differ(copies, task_of)) then
      fail(copies)
    elseif differ(copies, tables.field("host")) then
      -- A script may well test one node after another, so this is no failure.
      report:warn("%d tests each ran within one node, and not between nodes; %s", #copies, ADVICE)
    end
  end
end

return M
