-- Groups the trials that went wrong by their cause, and finds the logs that may explain it.
local boilerplate = require "tidemark.results.boilerplate"
local fs = require "tidemark.util.fs"
local grid = require "tidemark.util.grid"
local labels = require "tidemark.plan.labels"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local LONGEST_LINE, REPORT_LINES = 300, 20

---A launcher adds lines for each task, and the cause is above all of them.
local BYTES_SEARCHED = 256 << 10

---@alias LogTail { name: string, lines: string[] }

---A message on a trial that passed is a warning, as when its teardown failed.
---@param trial TrialResult
---@return boolean
function M.went_wrong(trial)
  if trial.status == "passed" then
    return trial.message ~= nil
  end
  return trial.status ~= "pending" and trial.status ~= "running"
end

---The message is asked, since `status` reads no values, and `expect` also fails a trial for an
---entry that covers none.
---@param trial TrialResult
---@return string? cause  the metric and its bound, if the trial failed only by missing that
function M.missed_bound(trial)
  local message = trial.reason == "expect" and trial.message or ""
  local metric, side = message:match("^(%S+).- is [^;]-, (%a+ the m%a+imum) of ")
  return metric and not message:find("; also, ", 1, true) and metric .. " " .. side or nil
end

---Numbers in a message are ignored, since most are hosts, ranks or measured values. An exit code or
---a signal is kept, since it is the cause.
local function cause_of(trial)
  local message = trial.expected_failure and trial.status == "failed" and "" or trial.message or ""
  local kind = message ~= "" and M.missed_bound(trial)
    or message:match("exit code %d+")
    or message:match("signal %d+")
    or message:gsub("[%d.]+", "")
  return ("%s %s %s %s"):format(trial.status, trial.reason, kind, trial.expected_failure)
end

---@param trials TrialResult[]
---@return TrialResult[][] groups  one for each cause; those that were expected come last
function M.group(trials)
  local unexpected, expected = {}, {}
  for _, alike in ipairs(tables.group(tables.filter(trials, M.went_wrong), cause_of)) do
    table.insert(alike[1].expected_failure and expected or unexpected, alike)
  end
  return tables.extend(unexpected, expected)
end

local function printable_tail(lines, count)
  local last = table.move(lines, math.max(1, #lines - count + 1), #lines, 1, {})
  return tables.map(last, function(line)
    return grid.clip(text.printable((line:gsub("\t", " "))), LONGEST_LINE)
  end)
end

---@param trial TrialResult
---@return string[] names  of the files that may explain it, the likeliest first
function M.log_names(trial)
  return trial.status == "passed" and { "teardown.log" }
    or trial.reason == "setup" and { "setup.log", "stderr" }
    or { "stderr", "stdout" }
end

---A launcher's boilerplate is shown only of a log that has nothing else.
---@param dir string  the trial's folder
---@param trial TrialResult
---@param count integer  lines of each file
---@return LogTail[] logs  printable; those that are not empty, the likeliest to explain it first
function M.tails(dir, trial, count)
  local telling, others = {}, {}
  for _, name in ipairs(M.log_names(trial)) do
    local all = text.split(fs.read(dir .. "/" .. name, -BYTES_SEARCHED) or "", "\r\n")
    local lines = boilerplate.remove(all)
    if lines[1] then
      telling[#telling + 1] = { name = name, lines = printable_tail(lines, count) }
    elseif all[1] then
      others[#others + 1] = { name = name, lines = printable_tail(all, count) }
    end
  end
  return tables.extend(telling, others)
end

---@param source ResultSource  of the trial's run
---@param trial TrialResult
---@return LogTail[] logs  as long as a report shows them
function M.logs(source, trial)
  return trial.dir and M.tails(source.dir .. "/" .. trial.dir, trial, REPORT_LINES) or {}
end

---The title has the nodes that were planned, and not the hosts on which the trial happened to run.
---@param source ResultSource  of the trial's run
---@param trial TrialResult
---@return string title  of its point
function M.point_title(source, trial)
  local nodes = source.points[trial.point].nodes
  return labels.title({ member = trial.member, params = trial.params, nodes = nodes })
end

return M
