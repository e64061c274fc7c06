-- Reads IOR's table "Summary of all tests", which has a row for each test and operation.
local ior_iterations = require "tidemark.parsers.common.ior_iterations"
local quantities = require "tidemark.parsers.common.quantities"
local rows = require "tidemark.parsers.common.rows"
local scan = require("tidemark.core").scan
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local higher, lower, plain = quantities.higher, quantities.lower, quantities.plain

local M = { reads = "the text output of IOR", incidental = { "test" } }

M.filter = [[
  ^\s*+ (?: IOR-\d | TestID | Max\ (?:Write|Read): | Summary\ of\ all | Operation\s
         | (?:write|read)\s+[\d.in-] | Finished\s*: | Run\ finished | (?:ior\ )?ERROR:
         | (?: Began | Command\ line | Machine | tasks | repetitions | dryRun | Results ) \s*:
         | access\s+bw | Commencing\ \w+\ performance )
  | [Ii]ncorrect\ data\ on | More\ tasks\ requested | WARNING:\ .*Using\ value\ of
]]

local function columns_of(operation)
  return {
    higher(operation .. "_bandwidth", "MiB/s", "Mean(MiB)"),
    higher(operation .. "_bandwidth_max", "MiB/s", "Max(MiB)"),
    higher(operation .. "_bandwidth_min", "MiB/s", "Min(MiB)"),
    higher(operation .. "_iops", "1/s", "Mean(OPs)"),
    lower(operation .. "_time", "s", "Mean(s)"),
    higher(operation .. "_stonewall_bandwidth", "MiB/s", "Stonewall(MiB)"),
  }
end

local function read_row(report, run, line)
  local cells = rows.cells(report, run.titles, line)
  if not cells then
    return
  elseif not cells["Mean(MiB)"] then
    return report:fail(line, "the header has no column 'Mean(MiB)'")
  elseif cells["Stonewall(MiB)"] == "NA" then
    cells["Stonewall(MiB)"] = nil
  end
  local test = cells["Test#"] or 0
  report:add_all(columns_of(cells.Operation), cells, { test = test }, line)
  if not run.summarized[test] then
    run.summarized[test] = true
    report:add(plain("tasks"), cells["#Tasks"], { test = test }, line)
  end
end

local function read_line(report, run, line)
  local operation, megabytes = line.text:match("^%s*Max (%a+):.*%((%S+) MB/sec%)")
  if operation then
    local quantity = higher(operation:lower() .. "_bandwidth_max_mb", "MB/s")
    report:add(quantity, scan.number(megabytes) or megabytes, { test = run.test }, line)
  elseif line.text:find("ERROR:") then
    if not run.is_finished then
      report:fail_on(line, "IOR met an error")
    end
  elseif line.text:find("^%s*TestID") then
    run.test = select(2, scan.pair(line.text, ":"))
  elseif line.text:find("Summary of all") then
    run.is_summing_up = true
  elseif line.text:find("^%s*Finished") or line.text:find("^%s*Run finished") then
    run.is_finished = next(run.summarized) ~= nil
  elseif run.is_summing_up and line.text:find("^%s*Operation") then
    run.titles = text.split(line.text, "%s")
  elseif run.titles and not run.is_finished and ior_iterations.is_row(line) then
    read_row(report, run, line)
  end
end

---Without working MPI, each task is a run of its own, and all of them use the same file.
local function refuse_lone_tasks(report, runs)
  local lone = tables.filter(runs, function(run)
    return run.settings.tasks == 1 and run.settings.Began
  end)
  local function start_of(run)
    return text.canonical({ run.settings.Began, run.settings["Command line"] })
  end
  local function task_of(run)
    return text.canonical({ run.settings.Machine, run.lines[1].rank })
  end
  for _, copies in ipairs(tables.group(lone, start_of)) do
    if #tables.group(copies, task_of) > 1 then
      local advice = "does the launcher suit the MPI that IOR was built with?"
      report:fail(copies[2].lines[1], "%d tasks each ran IOR by themselves; %s", #copies, advice)
    end
  end
end

local function note_setting(report, run, line)
  local name, value = scan.pair(line.text, ":")
  if name == "dryRun" and value ~= 0 then
    report:fail_on(line, "IOR moved no data")
  elseif name then
    run.settings[name] = run.settings[name] or value
  end
end

---@param report Report
---@param lines Line[]
---@return boolean
function M.parse(report, lines)
  local runs = {}
  for _, line in ipairs(lines) do
    if line.text:find("^%s*IOR%-%d") then
      runs[#runs + 1] = { test = 0, summarized = {}, settings = {}, lines = { line } }
    elseif line.text:find("ncorrect data on") then
      report:fail_on(line, "the data came back wrong")
    elseif line.text:find("More tasks requested") then
      report:fail_on(line, "IOR did not measure what it was asked to")
    elseif line.text:find("Using value of") then
      report:warn_on(line, "IOR changed a setting")
    elseif #runs > 0 then
      table.insert(runs[#runs].lines, line)
      note_setting(report, runs[#runs], line)
    end
  end
  refuse_lone_tasks(report, runs)
  for _, run in ipairs(runs) do
    report:begin_table()
    for _, line in ipairs(run.lines) do
      read_line(report, run, line)
    end
    if not run.is_finished and not ior_iterations.read(report, run.lines, run.settings) then
      report:fail_cut("a run lacks its summary or the line 'Finished'")
    end
  end
  return #runs > 0
end

return M
