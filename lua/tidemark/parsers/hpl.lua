-- Reads HPL, which prints a rate and a residual check for each problem, and a count at the end.
local quantities = require "tidemark.parsers.common.quantities"
local rows = require "tidemark.parsers.common.rows"
local scan = require("tidemark.core").scan
local text = require "tidemark.util.text"

local higher, lower = quantities.higher, quantities.lower

local M = { reads = "the output of HPL" }

M.filter = [[
  ^\s*+ (?: HPLinpack\ \d | T/V\s+N\s | W[RC]\w+\s+\d | Finished\s+\d+\ tests\ with | \d+\ tests\s )
  | \|\|Ax-b\|\| .* \.{6}
]]

local COLUMNS = { higher("gflops", "Gflop/s", "Gflops"), lower("time", "s", "Time") }

---Builds for GPUs add "( per GPU)" to the header, and such a rate to each row.
local function without_aside(line)
  return (line.text:gsub("%b()", ""))
end

local function read_result(report, run, line)
  local cells = rows.cells(report, run.titles, line, without_aside(line))
  if not cells then
    return
  elseif not cells.Gflops then
    return report:fail(line, "the header has no column 'Gflops'")
  elseif cells.N == 0 then
    report:fail_on(line, "the matrix is empty, so nothing was measured")
  end
  run.key = { variant = cells["T/V"], n = cells.N, nb = cells.NB, p = cells.P, q = cells.Q }
  run.results, run.is_checked = run.results + 1, false
  report:add_all(COLUMNS, cells, run.key, line)
end

local function read_residual(report, run, line)
  local residual, verdict = line.text:match("=%s*(%S+)%s+%.+%s*(%a*)")
  if verdict ~= "PASSED" then
    report:fail_on(line, "the residual check did not pass")
  elseif not run.is_checked then
    run.checked, run.is_checked = run.checked + 1, true
  end
  report:add(lower("residual"), residual and scan.number(residual), run.key, line)
end

local function read_count(report, run, line)
  local count, outcome = line.text:match("^%s*(%d+) tests (.*)")
  if outcome:find("^completed without") then
    run.is_unchecked = true
    report:note("the residual check was turned off")
    report:unrank("HPL did not check its residuals")
  elseif not outcome:find("^completed and passed") and count ~= "0" then
    report:fail_on(line, "not every problem was solved")
  end
  run.is_finished = outcome:find("^skipped") ~= nil
end

local function check_run(report, run)
  if not run.is_finished then
    report:fail_cut("a run lacks its closing count of tests")
  elseif run.results ~= run.total then
    report:fail(nil, "HPL counts %s tests, but there are rates for %d", run.total, run.results)
  elseif run.checked < run.results and not run.is_unchecked then
    report:fail(nil, "a rate has no residual check")
  end
end

---@param report Report
---@param lines Line[]
---@return boolean
function M.parse(report, lines)
  local runs = {}
  for _, line in ipairs(lines) do
    local run = runs[#runs]
    local is_banner, is_header = line.text:find("^%s*HPLinpack"), line.text:find("^%s*T/V")
    local is_over = not run or run.is_finished
    -- Within HPCC the banner comes twice.
    if is_banner and (is_over or run.titles) or is_header and is_over then
      run = { results = 0, checked = 0 }
      runs[#runs + 1] = run
      report:begin_table()
    end
    if is_header then
      run.titles = text.split(without_aside(line), "%s")
    elseif run and not run.is_finished then
      if line.text:find("^%s*Finished") then
        run.total = tonumber(line.text:match("%d+"))
      elseif run.total and line.text:find("^%s*%d+ tests ") then
        read_count(report, run, line)
      elseif run.titles and line.text:find("^%s*W") then
        read_result(report, run, line)
      elseif run.key and line.text:find("||Ax-b||", 1, true) then
        read_residual(report, run, line)
      end
    end
  end
  for _, run in ipairs(runs) do
    check_run(report, run)
  end
  return #runs > 0
end

return M
