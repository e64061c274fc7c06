-- Reads the OSU micro-benchmarks, whose columns depend on the test, its flags and the version.
local quantities = require "tidemark.parsers.common.quantities"
local rows = require "tidemark.parsers.common.rows"
local scan = require("tidemark.core").scan
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = { reads = "the output of an OSU micro-benchmark" }

M.filter = [[
  ^\s*+ (?: \# | [\d.]+ (?:\s|$) | Overall\(us\) | nprocs: ) | DATA\ VALIDATION\ ERROR
  | Warning!\ Limiting\ max | \d\ {8,40}\d+\.\d\d\b
]]

-- Titles that have changed between versions get one name.
local KNOWN = {
  ["MB/s"] = { name = "bandwidth", unit = "MB/s", better = "higher" },
  ["Messages/s"] = { name = "message_rate", unit = "1/s", better = "higher" },
}
local RENAMED = { avg_latency = "latency", bi_bandwidth = "bandwidth" }
local BETTER = { us = "lower", ["MB/s"] = "higher", ["%"] = "higher" }

local function quantity_of(title)
  if KNOWN[title] then
    return KNOWN[title]
  end
  local words, unit = title:match("^(.-)%s*%((.*)%)$")
  local name = (words or title):lower():gsub("%W+", "_"):gsub("_$", "")
  return { name = RENAMED[name] or name, unit = unit, better = BETTER[unit] }
end

---With -f, osu_ibarrier of version 5 has no "#" before its titles.
local function is_header(written)
  return written:find("^%s*#%s*Size%s")
    or written:find("^%s*#%s*[%a ]+%(us%)")
    or written:find("^%s*Overall%(us%)")
end

local function read_header(line)
  -- Titles are split at two blanks, but a long one has only one blank before it.
  local header = line.text:match("^%s*#?(.*)"):gsub("%) ", ")  "):gsub("/s ", "/s  ")
  return { header = line, titles = scan.titles(header), rows = 0 }
end

---`osu_mbw_mr -V` has a column for each size of window, and names the quantity in a line above.
local MATRICES = {
  ["# Uni-directional Bandwidth (MB/sec)"] = KNOWN["MB/s"],
  ["# Message Rate Profile"] = KNOWN["Messages/s"],
}

local function read_windows(line, quantity)
  local titles = tables.extend({ "Size" }, text.split(line.text, "# \t"))
  return { header = line, titles = titles, rows = 0, quantity = quantity }
end

local function read_row(report, current, line)
  -- Times and rates have two decimals, and a row is as wide as its header.
  local is_wide = #line.text == #current.header.text
  if is_wide or line.text:find("%.%d%d$") or line.text:find("Pass$") then
    line.is_cut = false
  end
  local cells = rows.cells(report, current.titles, line)
  if not cells then
    return
  end
  current.rows = current.rows + 1
  for _, title in ipairs(current.titles) do
    if title == "Validation" then
      if cells[title] ~= "Pass" then
        report:fail_on(line, "the data arrived wrong")
      end
    elseif title ~= "Size" and current.quantity then
      local key = { size = cells.Size, window = scan.number(title) }
      report:add(current.quantity, cells[title], key, line)
    elseif title ~= "Size" then
      report:add(quantity_of(title), cells[title], { size = cells.Size }, line)
    end
  end
end

---osu_init has one line in place of a table.
local START_UP = "^%s*nprocs: (%d+), min: (%d+) ms, max: (%d+) ms, avg: (%d+) ms"

local function read_start_up(report, line)
  local processes, least, most, mean = line.text:match(START_UP)
  report:begin_table()
  report:add(quantities.lower("init_time", "ms"), scan.number(mean), nil, line)
  report:add(quantities.lower("min_init_time", "ms"), scan.number(least), nil, line)
  report:add(quantities.lower("max_init_time", "ms"), scan.number(most), nil, line)
  report:add(quantities.plain("processes"), scan.number(processes), nil, line)
end

---A barrier has no sizes and so one row, which may be a single number.
local function is_row(current, line)
  local is_numeric = rows.is_numeric(line, current.header)
  if current.titles[1] == "Size" then
    return is_numeric
  end
  return current.rows == 0 and (is_numeric or scan.number(line.text) ~= nil)
end

local function is_overwritten(current, line)
  local is_like_row = line.text:find("%d         +%d+%.%d%d%f[%s\0]")
  return is_like_row and current.titles[1] == "Size" and line.rank == current.header.rank
end

---@param report Report
---@param lines Line[]
---@return boolean
function M.parse(report, lines)
  local is_osu, awaits_rows, current, matrix = false, false, nil, nil
  for _, line in ipairs(lines) do
    local announced = is_osu and MATRICES[text.trim(line.text)]
    if line.text:find("^%s*#%s*OSU ") then
      if awaits_rows then
        report:fail(line, "the test before this one has no results")
      end
      is_osu, awaits_rows, current, matrix = true, true, nil, nil
    elseif line.text:find("DATA VALIDATION ERROR") then
      report:fail_on(line, "the data arrived wrong")
    elseif line.text:find("Warning! Limiting max") then
      report:warn("the largest sizes were left out; -M raises OSU's limit on memory")
    elseif is_osu and line.text:find(START_UP) then
      awaits_rows = false
      read_start_up(report, line)
    elseif is_osu and is_header(line.text) then
      awaits_rows, current = true, read_header(line)
      report:begin_table()
    elseif announced then
      awaits_rows, current, matrix = true, nil, announced
    elseif matrix and line.text:find("^%s*#%s+%d[%d%s]*$") then
      awaits_rows, current = true, read_windows(line, matrix)
      if matrix == KNOWN["MB/s"] then
        report:begin_table()
      end
    elseif is_osu and line.text:find("^%s*#%s*Datatype") then
      -- The matrix of bandwidths is announced only for the first type.
      awaits_rows, matrix = true, matrix and KNOWN["MB/s"]
    elseif line.text:find("^%s*#%s*size%s") then
      current = nil -- another benchmark's table
    elseif current and is_row(current, line) then
      awaits_rows = false
      read_row(report, current, line)
    elseif current and is_overwritten(current, line) then
      report:fail_on(line, "another program wrote into this row")
    end
  end
  if awaits_rows then
    report:fail_cut("a test has no row of results")
  end
  return is_osu
end

return M
