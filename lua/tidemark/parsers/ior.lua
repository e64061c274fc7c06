-- Reads IOR's table "Summary of all tests", which has a row for each test and operation.
local quantities = require "tidemark.parsers.common.quantities"
local rows = require "tidemark.parsers.common.rows"
local scan = require("tidemark.core").scan
local text = require "tidemark.util.text"

local higher, lower, plain = quantities.higher, quantities.lower, quantities.plain

local M = { reads = "the text output of IOR", incidental = { "test" } }

M.filter = [[
  ^\s*+ (?: IOR-\d | TestID | Max\ (?:Write|Read): | Summary\ of\ all | Operation\s
         | (?:write|read)\s+[\d.in-] | Finished\s*: | Run\ finished | (?:ior\ )?ERROR: )
  | [Ii]ncorrect\ data\ on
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
  elseif line.text:find("^%s*TestID") then
    run.test = select(2, scan.pair(line.text, ":"))
  elseif line.text:find("Summary of all") then
    run.is_summing_up = true
  elseif line.text:find("^%s*Finished") or line.text:find("^%s*Run finished") then
    run.is_finished = next(run.summarized) ~= nil
  elseif run.is_summing_up and line.text:find("^%s*Operation") then
    run.titles = text.split(line.text, "%s")
  elseif run.titles and not run.is_finished then
    read_row(report, run, line)
  end
end

---@param report Report
---@param lines Line[]
---@return boolean
function M.parse(report, lines)
  local runs = {}
  for _, line in ipairs(lines) do
    if line.text:find("^%s*IOR%-%d") then
      runs[#runs + 1] = { test = 0, summarized = {} }
      report:begin_table()
    elseif line.text:find("ncorrect data on") then
      report:fail_on(line, "the data came back wrong")
    elseif line.text:find("ERROR:") then
      if #runs > 0 and not runs[#runs].is_finished then
        report:fail_on(line, "IOR met an error")
      end
    elseif #runs > 0 then
      read_line(report, runs[#runs], line)
    end
  end
  for _, run in ipairs(runs) do
    if not run.is_finished then
      report:fail_cut("a run lacks its summary or the line 'Finished'")
    end
  end
  return #runs > 0
end

return M
