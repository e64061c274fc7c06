-- Reads McCalpin's STREAM, which prints the rates of four kernels and then validates its arrays.
local quantities = require "tidemark.parsers.common.quantities"
local rows = require "tidemark.parsers.common.rows"
local scan = require("tidemark.core").scan

local higher, lower, plain = quantities.higher, quantities.lower, quantities.plain

local M = { reads = "the output of STREAM" }

M.filter = [[
  ^\s*+ (?: STREAM\ version | Function\s | (?:Copy|Scale|Add|Triad): | Array\ size
         | Number\ of\ Threads | Solution\ Validates | Failed\ Validation )
  | HPC\ Challenge\ Benchmark
]]

local KERNELS = { "copy", "scale", "add", "triad" }

local TIMES = {
  lower("mean_time", "s", "Avg time"),
  lower("min_time", "s", "Min time"),
  lower("max_time", "s", "Max time"),
}

local function read_header(run, line)
  run.titles = scan.titles(line.text)
  for _, title in ipairs(run.titles) do
    local unit = title:match("Rate %(?(%a+/s)")
    if unit then
      run.rate_title, run.unit = title, unit
    end
  end
end

local function read_row(report, run, line, kernel)
  local cells = rows.cells(report, run.titles, line)
  if not cells then
    return
  elseif run.kernels[kernel] then
    report:fail_on(line, "several runs print at once; `srun --label` tells them apart")
  end
  run.kernels[kernel] = true
  report:add(higher(kernel, run.unit), cells[run.rate_title], nil, line)
  report:add_all(TIMES, cells, { kernel = kernel }, line)
end

local function read_line(report, run, line)
  local kernel = line.text:match("^%s*(%a+):")
  local count = scan.number(line.text:match("=%s*(%d+)") or "")
  if line.text:find("^%s*Function") then
    read_header(run, line)
  elseif kernel and run.unit then
    read_row(report, run, line, kernel:lower())
  elseif line.text:find("Array size") then
    run.array_size = count
  elseif line.text:find("Number of Threads") then
    run.threads = count -- the last such line has the threads that really ran
  elseif line.text:find("Failed Validation") then
    report:fail_on(line, "the results are wrong")
  elseif line.text:find("Solution Validates") and not run.is_valid then
    run.is_valid = true
    report:add(plain("threads"), run.threads)
    report:add(plain("array_size"), run.array_size)
  end
end

local function check_run(report, run)
  for _, kernel in ipairs(KERNELS) do
    if not run.kernels[kernel] then
      report:fail_cut("a run has no rate for " .. kernel)
    end
  end
  if not run.is_valid then
    report:fail_cut("a run lacks 'Solution Validates'")
  end
end

---@param report Report
---@param lines Line[]
---@return boolean
function M.parse(report, lines)
  local runs = {}
  for _, line in ipairs(lines) do
    -- HPCC prints the table of one of its processes, which is not its result.
    if line.text:find("HPC Challenge") then
      return false
    end
    local run = runs[#runs]
    local is_header = line.text:find("^%s*Function%s.*Rate")
    if line.text:find("STREAM version") or is_header and (not run or run.titles) then
      run = { kernels = {} }
      runs[#runs + 1] = run
      report:begin_table()
    end
    if run then
      read_line(report, run, line)
    end
  end
  for _, run in ipairs(runs) do
    check_run(report, run)
  end
  return #runs > 0
end

return M
