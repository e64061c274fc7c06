-- Reads nvbandwidth's matrices, from its text or its JSON. Each cell is a value, since a sum hides
-- one slow GPU.
local documents = require "tidemark.parsers.common.documents"
local quantities = require "tidemark.parsers.common.quantities"
local scan = require("tidemark.core").scan
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local dig, items = documents.dig, documents.items
local higher, hidden, lower = quantities.higher, quantities.hidden, quantities.lower

local M = { reads = "the output of nvbandwidth", has_long_lines = true }

M.filter = documents.FILTER
  .. [[
  | ^\s*+ (?: nvbandwidth\ Version: | Running\ \w+\.\s*$ | Waived: | Waiving\ \w | SUM\ \w | \[\s*"
            | (?:Error|ERROR): | NOTE:\ Th | Invalid\ value\ when | Bisect\ benchmarking
            | \d+ (?:->\s*\d+)? (?: \s++ (?: [\d.]++ | N/A | -?nan | -?inf ) )*+ \s*$ )
  | \((?:GB/s|ns)\)\s*$ | \ in\ expression\ .
]]

local BANDWIDTH = { higher("bandwidth", "GB/s"), hidden(higher("bandwidth_sum", "GB/s")) }
local LATENCY = { lower("latency", "ns"), hidden(lower("latency_sum", "ns")) }

-- The text has two decimals, and the JSON six digits.
local ROUNDING, RELATIVE_ROUNDING = 0.011, 1e-5

-- A row of text takes ten bytes for each GPU.
local LONGEST_ROW = 8192

---@class BandwidthMatrix
---@field test string
---@field description string
---@field rows string[][]  the cells as they are written
---@field sum? number
---@field line Line

local function cell_value(written)
  -- Early versions print 0.00 where later ones print N/A.
  local value = type(written) == "string" and scan.number(written) or written
  return value ~= "N/A" and value ~= 0 and value or nil
end

---Between GPUs, a cell without a value is a pair with no peer access. The diagonal never has one.
---@param report Report
---@param matrix BandwidthMatrix
local function check_coverage(report, matrix)
  local is_between_gpus = matrix.description:find("GPU(row)", 1, true)
  local has_value, missing = {}, 0
  for row, cells in ipairs(matrix.rows) do
    for column, written in ipairs(cells) do
      if cell_value(written) then
        has_value[column] = true
      elseif not is_between_gpus or row ~= column then
        missing = missing + 1
      end
    end
  end
  for column in ipairs(matrix.rows[1]) do
    if not has_value[column] then
      report:fail_untested(matrix.line, "%s has no value for GPU %d", matrix.test, column - 1)
    end
  end
  if missing > 0 then
    report:warn("%s has no value in %s", matrix.test, text.plural(missing, "cell"))
  end
end

---@param report Report
---@param matrix BandwidthMatrix
local function add_matrix(report, matrix)
  local metrics = matrix.description:find("(ns)", 1, true) and LATENCY or BANDWIDTH
  local sum, count = 0, 0
  for row, cells in ipairs(matrix.rows) do
    if #cells ~= #matrix.rows[1] then
      return report:fail(matrix.line, "the rows of %s differ in length", matrix.test)
    end
    for column, written in ipairs(cells) do
      local value = cell_value(written)
      local key = { test = matrix.test, row = row - 1, column = column - 1 }
      report:add(metrics[1], value, key, matrix.line)
      sum, count = sum + (text.is_finite(value) and value or 0), count + 1
    end
  end
  if count == 0 then
    return report:fail(matrix.line, "%s has no matrix", matrix.test)
  end
  report:add(metrics[2], matrix.sum, { test = matrix.test }, matrix.line)
  local slack = ROUNDING * count + RELATIVE_ROUNDING * sum
  if text.is_finite(matrix.sum) and math.abs(matrix.sum - sum) > slack then
    report:fail_untested(matrix.line, "the cells of %s do not add up to its sum", matrix.test)
  end
  check_coverage(report, matrix)
end

local function judge_waived(report, waived, has_results)
  if waived > 0 and has_results then
    report:warn("nvbandwidth waived %s that these GPUs cannot run", text.plural(waived, "test"))
  elseif not has_results then
    report:fail_untested(nil, "nvbandwidth ran no test, and waived %d", waived)
  end
end

---A bidirectional test between GPUs has three matrices, whose rows the JSON puts into one list,
---with the description and the sum of the last. They get the names that they have in the text.
---@return BandwidthMatrix[]
local function matrices_of(test, line)
  local name, description = tostring(test.name), tostring(test.bandwidth_description)
  local rows = tables.map(items(test.bandwidth_matrix), items)
  local whole = { test = name, description = description, rows = rows, sum = test.sum, line = line }
  if not description:find(" Total ") or #rows == 0 or #rows ~= 3 * #rows[1] then
    return { whole }
  end
  local verb, parts = name:find("_write_") and "_write" or "_read", {}
  for index, chunk in ipairs(tables.chunks(rows, #rows // 3)) do
    local suffix = index < 3 and verb .. index or "_total"
    parts[index] = tables.merge(whole, { test = name .. suffix, rows = chunk })
    parts[index].sum = index == 3 and test.sum or nil
  end
  return parts
end

---Without a driver or a GPU, there is nothing to blame.
local function fail_for_error(report, line, message)
  local is_at_start = message:find("expression cuInit") or message:find("expression nvmlInit")
  local is_misuse = message:find("Testcase .* not found") or message:find("Invalid Arguments")
  local fail = (is_at_start or is_misuse) and report.fail_untested or report.fail
  fail(report, line, "nvbandwidth met an error: %s", text.trim(message:sub(1, 300)))
end

local function read_document(report, document, line)
  local tests = items(dig(document, "nvbandwidth", "testcases"))
  local failure, waived = dig(document, "nvbandwidth", "error"), 0
  if failure then
    local running = dig(tests[#tests], "name")
    fail_for_error(report, line, (running and tostring(running) .. ": " or "") .. tostring(failure))
  end
  for _, test in ipairs(tests) do
    local name, status = dig(test, "name"), dig(test, "status")
    if status == "Waived" then
      waived = waived + 1
    elseif status == "ERROR" then
      report:fail_untested(line, "nvbandwidth has no test %s", name)
    elseif status ~= "Passed" or test.error then
      report:fail(line, "%s did not end well: %s", name, dig(test, "error") or status)
    else
      for _, matrix in ipairs(matrices_of(test, line)) do
        add_matrix(report, matrix)
      end
    end
  end
  judge_waived(report, waived, #tests > waived)
end

local function read_row(report, matrix, line)
  local cells = text.split((line.text:gsub("%->%s*", "")), "%s")
  if not matrix.width then
    matrix.width = #cells
  elseif #cells == matrix.width + 1 then
    table.insert(matrix.rows, table.move(cells, 2, #cells, 1, {}))
  else
    report:fail_on(
      line,
      ("this row does not fit the %d columns of its header"):format(matrix.width)
    )
  end
end

local function check_finished(report, run)
  if run.running or run.matrix then
    report:fail_cut(("%s has not ended"):format(run.running or "a test"))
  end
end

local function read_line(report, run, line)
  local written = line.text
  local test, sum = written:match("^%s*SUM (%S+) (%S+)")
  if written:find("^%s*Running ") then
    check_finished(report, run)
    run.running = written:match("Running ([%w_]+)")
  elseif written:find("^%s*Waiv") then
    run.waived = run.waived + 1
  elseif written:find("^%s*E[Rr][Rr]") or written:find(" in expression ", 1, true) then
    run.has_error = true
    fail_for_error(report, line, (run.running and run.running .. ": " or "") .. written)
  elseif written:find("^%s*NOTE: The reported") then
    run.has_footer = true
  elseif written:find("^%s*NOTE: This tool") then
    run.needs_no_footer = true -- up to 0.5, the note comes first
  elseif written:find("%([GBsn/]+%)%s*$") or written:find("^%s*Bisect") then
    check_finished(report, { matrix = run.matrix })
    run.matrix = { description = written, rows = {}, line = line }
  elseif run.matrix and test and not line.is_cut then
    run.matrix.test, run.matrix.sum = test, scan.number(sum) or sum
    add_matrix(report, run.matrix)
    -- The first two matrices of a bidirectional test are followed by their total.
    run.running = (test:find("_read%d$") or test:find("_write%d$")) and run.running or nil
    run.matrix, run.has_results = nil, true
  elseif run.matrix and line.rank == run.matrix.line.rank and written:find("^%s*%d") then
    read_row(report, run.matrix, line)
  end
end

local function read_text(report, lines)
  local runs = {}
  for _, line in ipairs(lines) do
    local run = runs[#runs]
    local is_headless = line.text:find("^%s*Running [%w_]*_[cs][em]%.")
      and (not run or run.has_footer)
    if line.text:find("^%s*nvbandwidth Version:") or is_headless then
      runs[#runs + 1] = { waived = 0 }
      report:begin_table()
    end
    if runs[1] then
      read_line(report, runs[#runs], line)
    end
  end
  for _, run in ipairs(runs) do
    check_finished(report, run)
    if not (run.has_footer or run.needs_no_footer or run.has_error) then
      report:fail_cut("a run lacks its last lines, 'NOTE: The reported results ...'")
    end
    judge_waived(report, run.waived, run.has_results)
  end
  return #runs > 0
end

---@param report Report
---@param lines Line[]
---@return boolean
function M.parse(report, lines)
  local json_lines, text_lines = {}, {}
  for _, line in ipairs(lines) do
    local start = line.text:match("^%s*(.*)")
    if start:find("^Invalid value when") then
      report:fail_on(line, "a copy arrived wrong")
    elseif start:find('^%[?%s*["{}%]]') or start:find("^%[%s*$") then
      table.insert(json_lines, line)
    elseif #line.text <= LONGEST_ROW then
      table.insert(text_lines, line)
    end
  end
  local has_json = documents.each(report, json_lines, '"nvbandwidth"%s*:%s*{', read_document)
  return read_text(report, text_lines) or has_json
end

return M
