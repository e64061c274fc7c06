-- Reads the row that IOR prints for each iteration. Within IO500, it prints no summary of them.
local quantities = require "tidemark.parsers.common.quantities"
local rows = require "tidemark.parsers.common.rows"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local higher, lower, plain = quantities.higher, quantities.lower, quantities.plain

local M = {}

local BANDWIDTH = "bw(MiB/s)"

---A run that prints any of these prints a summary too, unless it is cut off.
local VERBOSE = { "^%s*Commencing", "^%s*Max %a+:", "^%s*Summary of", "^%s*Operation" }

---@param line Line
---@return boolean
function M.is_row(line)
  return line.text:find("^%s*write%s") ~= nil or line.text:find("^%s*read%s") ~= nil
end

---@param command? any  IOR's command line
---@return table<string, true>? operations  that it asks for; nil if a script chooses them
local function operations_of(command)
  local flags = tables.set(text.split(tostring(command or ""), "%s"))
  if flags["-f"] then
    return nil
  elseif command and not (flags["-w"] or flags["-W"] or flags["-r"] or flags["-R"]) then
    return { write = true, read = true }
  end
  return { write = flags["-w"], read = flags["-r"] or flags["-R"] }
end

---@return table<string, table[]>? rows  by operation; nil if the run is one that has a summary
local function rows_in(report, lines)
  local found, titles = {}, nil
  for _, line in ipairs(lines) do
    local function matches(pattern)
      return line.text:find(pattern)
    end
    if tables.any(VERBOSE, matches) then
      return nil
    elseif matches("^%s*access%s") then
      titles = text.split(line.text, "%s")
    elseif titles and M.is_row(line) then
      local cells = rows.cells(report, titles, line)
      if cells then
        found[cells.access] = tables.extend(found[cells.access] or {}, { cells })
      end
    end
  end
  return found
end

---@return any value  the first that is no number, if there is one, so that the report refuses it
local function reduced(iterations, title, reduce)
  local total
  for _, cells in ipairs(iterations) do
    if type(cells[title]) ~= "number" then
      return cells[title]
    end
    total = total and (reduce and reduce(total, cells[title]) or total + cells[title])
      or cells[title]
  end
  return reduce and total or total / #iterations
end

local function add_operation(report, operation, iterations)
  local key, name = { test = 0 }, operation .. "_bandwidth"
  report:add(higher(name, "MiB/s"), reduced(iterations, BANDWIDTH) or "missing", key)
  report:add(higher(name .. "_max", "MiB/s"), reduced(iterations, BANDWIDTH, math.max), key)
  report:add(higher(name .. "_min", "MiB/s"), reduced(iterations, BANDWIDTH, math.min), key)
  report:add(higher(operation .. "_iops", "1/s"), reduced(iterations, "IOPS"), key)
  report:add(lower(operation .. "_time", "s"), reduced(iterations, "total(s)"), key)
end

---@param report Report
---@param lines Line[]  of one run
---@param settings table<string, any>  that it printed
---@return boolean is_whole  whether it has no summary by design, and every row that it should have
function M.read(report, lines, settings)
  local asked = operations_of(settings["Command line"])
  local found = asked and settings.Results and rows_in(report, lines)
  if not found or not next(found) then
    return false
  end
  for operation in pairs(tables.merge(asked, found)) do
    local count = #(found[operation] or {})
    if count == 0 or count ~= (settings.repetitions or count) then
      return false
    end
  end
  for operation, iterations in tables.sorted_pairs(found) do
    add_operation(report, operation, iterations)
  end
  report:add(plain("tasks"), settings.tasks, { test = 0 })
  report:note("there is no summary, as within IO500, so the results are those of the iterations")
  return true
end

return M
