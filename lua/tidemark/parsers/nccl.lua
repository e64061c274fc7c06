-- Reads nccl-tests, whose row for each size has an out-of-place half and an in-place half.
local nccl_rows = require "tidemark.parsers.common.nccl_rows"
local nccl_tasks = require "tidemark.parsers.common.nccl_tasks"
local quantities = require "tidemark.parsers.common.quantities"
local rows = require "tidemark.parsers.common.rows"
local scan = require("tidemark.core").scan
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local higher, lower = quantities.higher, quantities.lower

local M = { reads = "the text output of nccl-tests", incidental = { "type", "op", "root" } }

M.filter = nccl_tasks.FILTER
  .. [[
  | ^\s*+[\d.]+ (?:e\+\d\d)? (?:\s|$) | Test\ (?:(?:\w+\ )?failure|timeout\ \()
  | \d\ +(?: u?int\d+ | half | float | double | bfloat16 | f8e\w+ )\ [ \w-]{1,40}\.\d
  | ^\s*+\#\s* (?: size\s | \(B\) | nThread | nccl-tests | Collective\ test\ starting
                | (?:out-of|in)-place | Reducing\ maxBytes | Out\ of\ bounds | Avg\ bus )
  | ^\s*+ (?: invalid\ \w+\ .*,\ defaulting\ to | Option\ -\w\ .*not\ supported
           | blocking\ mode\ .*Disabling )
]]

local COLUMNS = {}
for _, side in ipairs({ "", "in_place_" }) do
  tables.extend(COLUMNS, {
    lower(side .. "time", "us", side .. "time"),
    lower(side .. "cpu_time", "us", side .. "cputime"),
    higher(side .. "algbw", "GB/s", side .. "algbw"),
    higher(side .. "busbw", "GB/s", side .. "busbw"),
    lower(side .. "wrong", nil, side .. "#wrong"),
    lower(side .. "max_error", nil, side .. "error"),
  })
end

local CHECKS = { "#wrong", "in_place_#wrong", "error", "in_place_error" }

---A column's title that appears for the second time belongs to the in-place half. With -O 0,
---rccl-tests prints that half alone, which only the line above the titles shows.
local function read_header(line, is_in_place)
  local names, seen, is_measured = {}, {}, false
  for _, title in ipairs(text.split(line.text:match("#(.*)"), "%s")) do
    is_measured = is_measured or title == "time" or title == "cputime"
    local is_second = seen[title] or is_in_place and is_measured
    names[#names + 1] = is_second and "in_place_" .. title or title
    seen[title] = true
  end
  return { header = line, names = names, side = is_in_place and "in_place_" or "" }
end

local function read_row(report, run, line, cells)
  for _, name in ipairs(CHECKS) do
    if cells[name] == "N/A" then
      cells[name] = nil
    else
      run.is_checked = run.is_checked or cells[name] ~= nil
    end
  end
  if (cells["#wrong"] or 0) ~= 0 or (cells["in_place_#wrong"] or 0) ~= 0 then
    report:fail_on(line, "the collective gave wrong values")
  end
  local key = { size = cells.size, type = cells.type, op = cells.redop, root = cells.root }
  report:add_all(COLUMNS, cells, key, line)
  local bandwidth = cells[run.side .. "busbw"]
  if type(bandwidth) == "number" then
    run.peak = math.max(run.peak or 0, bandwidth)
  end
end

local function read_part(report, run, line)
  local row = run.unfinished or { cells = {}, filled = 0 }
  run.unfinished = nil
  if line.is_cut then
    report:fail_on(line, "the file stops within this row, before the end of the line")
  elseif not nccl_rows.extend(row, run.names, line.text) then
    report:fail_on(line, ("this row does not fit the %d columns of its header"):format(#run.names))
  elseif row.filled < #run.names then
    run.unfinished = row
  else
    read_row(report, run, line, row.cells)
  end
end

local function is_part(run, line)
  local is_long_time = run.unfinished and line.text:find("^%s+[%d.]+e%+%d%d  ")
  return is_long_time and line.rank == run.header.rank or rows.is_numeric(line, run.header)
end

---The tests go on with a default where they cannot use a flag.
local function is_fall_back(written)
  return written:find("^%s*invalid ")
    or written:find("^%s*Option ")
    or written:find("^%s*blocking ")
end

local function read_footer(report, run, line)
  local word, verdict = line.text:match(":%s*(%S+)%s*(%a*)")
  local value = word and scan.number(word) or word
  if line.text:find("Out of bounds") then
    run.has_verdict = verdict == "OK"
    report:add(lower("out_of_bounds"), value, nil, line)
    if value ~= 0 or verdict == "FAILED" then
      report:fail_on(line, "the collective gave wrong values")
    end
  elseif value and not line.is_cut then
    run.is_finished = true
    report:add(higher(run.side .. "peak_busbw", "GB/s"), run.peak, nil, line)
    report:add(higher("avg_busbw", "GB/s"), value, nil, line)
    if verdict == "FAILED" then
      report:fail_on(line, "the bandwidth is below the test's own minimum")
    end
  end
end

local function check_run(report, run)
  if not run.has_verdict or not run.is_finished then
    report:fail_cut("a table lacks 'Out of bounds values' or 'Avg bus bandwidth'")
  elseif run.unfinished or not run.peak then
    report:fail(nil, "a table has no whole row, or ends within one")
  elseif not run.is_checked then
    report:note("the test did not check its values; -c 1 turns that on")
  end
end

---@param report Report
---@param lines Line[]
---@return boolean
function M.parse(report, lines)
  local runs, is_nccl, is_starting, is_in_place = {}, false, false, false
  nccl_tasks.judge(report, lines)
  for _, line in ipairs(lines) do
    local run = runs[#runs]
    local is_open = run and not run.is_finished
    if line.text:find("Test %w* ?failure") or line.text:find("Test timeout") then
      report:fail_on(line, "the test failed")
    elseif is_fall_back(line.text) then
      report:fail_on(line, "the test did not measure what it was asked to")
    elseif line.text:find("^%s*#%s*Reducing") then
      report:warn_on(line, "the largest sizes were left out")
    elseif line.text:find("^%s*#%s*%S+%-place") then
      is_in_place = not line.text:find("out%-of%-place")
    elseif line.text:find("^%s*#%s*size%s.*busbw") then
      runs[#runs + 1] = read_header(line, is_in_place)
      report:begin_table()
      is_nccl, is_starting, is_in_place = true, false, false
    elseif line.text:find("#%s*Out of bounds") or line.text:find("#%s*Avg bus") then
      is_nccl = true
      if is_open then
        read_footer(report, run, line)
      else
        report:fail(line, "this footer has no header above it")
      end
    elseif line.text:find("^%s*#%s*%(B%)%s+%(elements%)") then
      is_nccl = true
    elseif line.text:find("^%s*#%s*[nC]") then
      is_nccl, is_starting = true, true
    elseif is_open and is_part(run, line) then
      read_part(report, run, line)
    elseif is_open and line.text:find("%d  +%d+  +%l%w+  .*%d%.%d%d ") then
      report:fail_on(line, "another program wrote into this row")
    end
  end
  for _, run in ipairs(runs) do
    check_run(report, run)
  end
  if is_starting then
    report:fail_cut("a test starts but has no table")
  end
  return is_nccl
end

return M
