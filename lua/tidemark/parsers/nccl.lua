-- Reads nccl-tests, whose row for each size has an out-of-place half and an in-place half.
local quantities = require "tidemark.parsers.common.quantities"
local rows = require "tidemark.parsers.common.rows"
local scan = require("tidemark.core").scan
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local higher, lower = quantities.higher, quantities.lower

local M = { reads = "the text output of nccl-tests", incidental = { "type", "op", "root" } }

M.filter = [[
  ^\s*+[\d.]+ (?:\s|$) | Test\ (?:\w+\ )?failure
  | \d\ +(?: u?int\d+ | half | float | double | bfloat16 | f8e\w+ )\ [ \w-]{1,40}\.\d
  | ^\s*+\#\s* (?: size\s | \(B\) | nThread | nccl-tests | Collective\ test\ starting
                | Out\ of\ bounds | Avg\ bus )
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
local OPERATIONS = { "sum", "prod", "max", "min", "avg", "mulsum", "none" }

---A column's title that appears for the second time belongs to the in-place half.
local function read_header(line)
  local names, seen = {}, {}
  for _, title in ipairs(text.split(line.text:match("#(.*)"), "%s")) do
    names[#names + 1] = seen[title] and "in_place_" .. title or title
    seen[title] = true
  end
  local without_op = tables.filter(names, function(name)
    return name ~= "redop"
  end)
  return { header = line, names = names, without_op = without_op, rows = 0 }
end

---A row is written in parts, and NCCL's own log can land between them, glued to the last cell.
---@return string? part  of the row, if the log interrupted it
local function before_log(written)
  local position = written:find(":%d+:%d+ %[%d+%] NCCL ")
  if not position then
    return nil
  end
  local part, glued = written:sub(1, position - 1):match("^(.*%s)(%S*)$")
  for _, operation in ipairs(OPERATIONS) do
    if glued:sub(1, #operation) == operation then
      return part .. operation
    end
  end
  return part .. (glued:match("^N/A") or glued:match("^%de[+-]%d%d") or glued:match("^%-?%d*"))
end

local function read_row(report, run, line, written)
  written = written:gsub("(%d+%-%d+%-%d+) (%d+:%d+:%d+)", "%1T%2")
  -- Older tests leave the operation blank where there is none.
  local cells = scan.row(run.without_op, written)
  if not cells or type(cells.root or cells.time or cells.cputime) ~= "number" then
    cells = rows.cells(report, run.names, line, written)
  end
  if not cells then
    return
  end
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
  run.rows = run.rows + 1
  if type(cells.busbw) == "number" then
    run.peak = math.max(run.peak or 0, cells.busbw)
  end
end

local function read_part(report, run, line)
  local part = before_log(line.text)
  local written = (run.unfinished or "") .. " " .. (part or line.text)
  run.unfinished = nil
  if part and #text.split(written, "%s") < #run.without_op then
    run.unfinished = written
  else
    read_row(report, run, line, written)
  end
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
    report:add(higher("peak_busbw", "GB/s"), run.peak, nil, line)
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
  local runs, is_nccl, is_starting = {}, false, false
  for _, line in ipairs(lines) do
    local run = runs[#runs]
    local is_open = run and not run.is_finished
    if line.text:find("Test %w* ?failure") then
      report:fail_on(line, "the test failed")
    elseif line.text:find("^%s*#%s*size%s.*busbw") then
      runs[#runs + 1] = read_header(line)
      report:begin_table()
      is_nccl, is_starting = true, false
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
    elseif is_open and rows.is_numeric(line, run.header) then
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
