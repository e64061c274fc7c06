-- Reads the final row of each test of ucx_perftest, from its table or its CSV.
local quantities = require "tidemark.parsers.common.quantities"
local rows = require "tidemark.parsers.common.rows"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local higher, lower, plain = quantities.higher, quantities.lower, quantities.plain

local M = { reads = "the output of ucx_perftest" }

M.filter = [[
  ^\s*+ (?: \| | \+[^-] | Final: | \[thread\ \d ) | iterations, | UCX\s+(?:ERROR|FATAL)
  | ^\s*+ (?: \S+\s+ )? [\d,]+ \s+ \d+\.\d | ^ [^,]* (?: ,[^,]* ){0,4} ,\s*\d+\.\d
]]

-- The columns go by their names in the CSV. What ucx_perftest calls MB/s counts 2^20 bytes.
local COLUMNS = {
  higher("bandwidth", "MiB/s", "overall_bw"),
  higher("message_rate", "1/s", "overall_mr"),
  plain("iterations", nil, "iterations"),
}
local GROUPS = { latency = "lat", overhead = "lat", bandwidth = "bw", message = "mr" }

local function bar_cells(line)
  return tables.map(text.split(text.trim(line.text), "|"), text.trim)
end

---The table's header has two lines. Each title of the upper line covers the columns of the lower
---up to the next "overall".
local function read_table_header(run, line)
  local group = 1
  run.names = {}
  for _, title in ipairs(bar_cells(line)) do
    local percentile = title:match("^([%d.]+)%%ile")
    if title == "Test" then
      run.is_final_only = true
    elseif title == "# iterations" then
      table.insert(run.names, "iterations")
    elseif percentile then
      table.insert(run.names, percentile .. "_percentile_lat")
    elseif title ~= "Stage" then
      table.insert(run.names, ("%s_%s"):format(title, run.groups[group]))
      group = group + (title == "overall" and 1 or 0)
    end
  end
end

local function read_csv_header(run, line)
  local batches, names = line.text:match("^(.-)(iterations,.*)")
  run.names, run.batch_count = text.split(names, ",%s"), #text.split(batches, ",%s")
end

---The final row of a test with several threads has only the overall values.
local function read_cells(report, run, line, written)
  local overall = tables.filter(run.names, function(name)
    return name == "iterations" or name:find("^overall")
  end)
  local is_short = #text.split(written, "%s") == #overall and written:find("%s%d+%s*$")
  return rows.cells(report, is_short and overall or run.names, line, written)
end

local function read_table_row(report, run, line)
  local label, numbers = line.text:match("^%s*(.-)%s*%f[%S]([%d,]+%s+%d+%.%d.*)")
  local is_final = label == "Final:" or run.is_final_only and label and not label:find("%s")
  if not is_final then
    if line.text:find("^%s*Final:") then
      report:fail_on(line, "this row is cut off or damaged")
    end
    return
  end
  -- -N groups the digits, and -I adds words.
  local cells = read_cells(report, run, line, (numbers:gsub(",", ""):gsub("  %a.*", "")))
  local test = run.test
  if run.is_final_only and label ~= "" then
    test = label
  end
  run.is_awaiting = false
  run.finals[#run.finals + 1] = cells and { cells = cells, test = test, line = line }
end

---Only builds with OpenMP mark their progress rows. In others, each row replaces the one before.
local function read_csv_row(report, run, line)
  local fields = tables.map(text.split(line.text, ","), text.trim)
  if line.text:find("[thread ", 1, true) then
    run.is_awaiting = true
    return
  elseif not (fields[run.batch_count + 1] or ""):find("^%d+$") then
    return
  end
  local cells = read_cells(report, run, line, table.concat(fields, " ", run.batch_count + 1))
  if not cells then
    return
  end
  local test = run.batch_count > 0 and table.concat(fields, "/", 1, run.batch_count) or nil
  local last = run.finals[#run.finals]
  if last and last.test == test and not run.is_awaiting then
    if cells.iterations > last.cells.iterations then
      table.remove(run.finals)
    end
  end
  run.is_awaiting = false
  run.finals[#run.finals + 1] = { cells = cells, test = test, line = line }
end

local function read_line(report, run, line)
  local size, test = line.text:match("| Message size:%s*(%d+)"), line.text:match("^%s*%+([^-].*)")
  if size then
    run.size = tonumber(size)
  elseif line.text:find("|.*%(usec%)") then
    -- A bandwidth test does not wait for replies, so its time for each message is no latency.
    run.time_name = line.text:find("overhead") and "overhead"
    run.groups = tables.map(bar_cells(line), function(title)
      return GROUPS[title:match("^%a*")]
    end)
  elseif line.text:find("| # iterations") then
    read_table_header(run, line)
  elseif line.text:find("iterations,.*overall_lat") then
    read_csv_header(run, line)
  elseif run.names and test and test:find("%-%+%s*$") then
    if run.test and run.is_awaiting then
      report:fail(line, "the test '%s' has no final row", run.test)
    end
    run.test, run.is_awaiting = test:match("^(.-)[-+]*%s*$"), true
  elseif run.batch_count then
    read_csv_row(report, run, line)
  elseif run.names then
    read_table_row(report, run, line)
  end
end

local function add_run(report, run)
  local time_name = run.time_name or "latency"
  report:begin_table()
  for _, final in ipairs(run.finals) do
    local key = { size = run.size, test = final.test }
    if not final.cells.overall_lat or not final.cells.overall_bw then
      report:fail(final.line, "the header names no overall latency and bandwidth")
    end
    report:add(lower(time_name, "us"), final.cells.overall_lat, key, final.line)
    report:add_all(COLUMNS, final.cells, key, final.line)
    for _, name in ipairs(run.names) do
      local rank = name:match("^([%d.]+)_percentile")
      if rank then
        local quantity = lower(time_name .. "_p" .. rank:gsub("%.0$", ""):gsub("%.", "_"), "us")
        report:add(quantity, final.cells[name], key, final.line)
      end
    end
  end
  if run.is_awaiting then
    report:fail_cut("a test has no final row; it may be the server's output")
  end
end

local function starts_run(run, written)
  if written:find("^%s*| API:") then
    return true
  end
  local is_header = written:find("|.*%(usec%)") or written:find("iterations,.*overall_lat")
  return is_header and (not run or run.names)
end

---@param report Report
---@param lines Line[]
---@return boolean
function M.parse(report, lines)
  local runs = {}
  for _, line in ipairs(lines) do
    if starts_run(runs[#runs], line.text) then
      runs[#runs + 1] = { groups = {}, finals = {}, is_awaiting = true }
    end
    if line.text:find("UCX%s+ERROR") or line.text:find("UCX%s+FATAL") then
      report:fail_on(line, "UCX met an error")
    elseif #runs > 0 then
      read_line(report, runs[#runs], line)
    end
  end
  -- A server describes the test too, but prints no table.
  local with_table = tables.filter(runs, tables.field("names"))
  for _, run in ipairs(#with_table > 0 and with_table or runs) do
    add_run(report, run)
  end
  return #runs > 0
end

return M
