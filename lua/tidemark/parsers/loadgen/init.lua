-- Reads MLPerf Inference: any mix of LoadGen's summaries and detail logs, and accuracy files.
local accuracy = require "tidemark.parsers.loadgen.accuracy"
local detail = require "tidemark.parsers.loadgen.detail"
local fs = require "tidemark.util.fs"
local log = require "tidemark.parsers.common.log"
local runs = require "tidemark.parsers.loadgen.run"
local summary = require "tidemark.parsers.loadgen.summary"
local tables = require "tidemark.util.tables"
local targets = require "tidemark.parsers.loadgen.targets"
local text = require "tidemark.util.text"

local M = {
  reads = "a LoadGen summary, a detail log or an accuracy.txt",
  file = "mlperf_log_summary.txt",
  incidental = { "scenario" },
  has_long_lines = true,
  options = { "model", "division" },
}

local DIVISIONS = { "closed", "network", "open" }

local FILTER = table.concat({ summary.FILTER, detail.FILTER, accuracy.FILTER }, "|")

-- Compliance tests keep their logs at most this deep, as in TEST01/performance/run_1/FILE.
local COMPLIANCE_DEPTH = 3

---@return string? reason  why the file is no result, whatever it holds
local function why_ignored(path)
  local name, folder = fs.basename(path), fs.dirname(path)
  if name:find("^mlperf_log_.*%.json$") then
    return "it holds LoadGen's raw data"
  elseif fs.basename(folder) == "ranging" then
    return "it is from a ranging run"
  elseif fs.basename(folder) == "accuracy" and name:find("^mlperf_log_") then
    return "it is from an accuracy run"
  end
  for _ = 1, COMPLIANCE_DEPTH do
    if fs.basename(folder):find("^TEST%d") then
      return "it is from a compliance test"
    end
    folder = fs.dirname(folder)
  end
end

local function measures_speed(run)
  return not tostring(run.mode):find("^Accuracy")
end

local function load(report, path)
  report:enter(path)
  local reason = why_ignored(path)
  if reason and fs.kind(path) then
    return report:note("left out, since %s", reason)
  end
  local lines = log.read(report, path, FILTER)
  if not lines then
    return nil
  end
  local summaries, details, scores = summary.read(lines), detail.read(lines), accuracy.read(lines)
  local file = { path = path, scores = scores, is_detail = not summaries and details ~= nil }
  file.runs = tables.filter(summaries or details or {}, measures_speed)
  file.summary_path = fs.dirname(path) .. "/" .. fs.basename(path):gsub("detail", "summary")
  if #scores > 0 or #file.runs > 0 then
    return file
  elseif summaries and fs.basename(fs.dirname(path)):find("^run_%d") then
    report:fail(nil, "this performance run ended without a result")
  elseif summaries or details then
    report:note("left out, since it has no result: an accuracy run, or the detail log of v0.7")
  elseif fs.basename(path):find("accuracy%.txt$") then
    report:fail(nil, "there is no accuracy score in it")
  else
    report:refuse_kind()
  end
end

local function add_scores(report, scores, options)
  for _, score in ipairs(scores) do
    report:add(score, score.value, nil, score.line)
  end
  if options.division == "open" then
    report:note("the open division has no accuracy target")
  elseif options.model then
    targets.hold(report, scores, options.model)
  else
    report:note("no model was named, so the accuracy is held to no target")
  end
end

---@param options ParseOptions
---@return string? objection
function M.object_to(options)
  local division = options.division or "closed"
  if not tables.set(DIVISIONS)[division] then
    return ("unknown division '%s'; %s"):format(division, text.suggest(division, DIVISIONS))
  elseif options.model and division ~= "open" then
    return (select(2, targets.of(options.model)))
  end
end

---@param report Report
---@param paths string[]
---@param options ParseOptions
function M.read(report, paths, options)
  local files, summarized, has_scores = {}, {}, false
  for _, path in ipairs(paths) do
    files[#files + 1] = load(report, path)
  end
  for _, file in ipairs(files) do
    if #file.runs > 0 and not file.is_detail then
      summarized[file.summary_path] = file.runs
    end
  end
  -- A summary only counts the errors, and its detail log says what they are.
  for _, file in ipairs(tables.filter(files, tables.field("is_detail"))) do
    for index, run in ipairs(summarized[file.summary_path] or {}) do
      run.count_errors = file.runs[index] and file.runs[index].count_errors
    end
  end
  for _, file in ipairs(files) do
    report:enter(file.path)
    -- A run that has both logs counts once, and both must say that it passed.
    local has_summary = file.is_detail and summarized[file.summary_path]
    for _, run in ipairs(file.runs) do
      if has_summary then
        runs.judge(report, run)
      else
        runs.add(report, run)
      end
    end
  end
  for _, file in ipairs(files) do
    if #file.scores > 0 then
      report:enter(file.path)
      -- One run and its accuracy are one table, and so need no key.
      if has_scores or report.table_number ~= 1 then
        report:begin_table()
      end
      has_scores = true
      add_scores(report, file.scores, options)
    end
  end
  if #files == 0 and not report.failure then
    report:refuse("there is no LoadGen result; " .. table.concat(report.notes, "; "))
  elseif options.model and options.division ~= "open" and not has_scores then
    report:fail(nil, "there is no accuracy.txt to hold to the target of %s", options.model)
  end
end

return M
