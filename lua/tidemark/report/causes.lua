-- Groups the trials that went wrong by their cause, and finds the logs that may explain it.
local fs = require "tidemark.util.fs"
local grid = require "tidemark.util.grid"
local labels = require "tidemark.plan.labels"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local LONGEST_LINE, REPORT_LINES = 300, 20

---@alias LogTail { name: string, lines: string[] }

---A message on a trial that passed is a warning, as when its teardown failed.
local function went_wrong(trial)
  if trial.status == "passed" then
    return trial.message ~= nil
  end
  return trial.status ~= "pending" and trial.status ~= "running"
end

---Numbers in a message are ignored, since most are hosts, ranks or measured values. An exit code or
---a signal is kept, since it is the cause.
local function cause_of(trial)
  local message = trial.message or ""
  local kind = message:match("exit code %d+")
    or message:match("signal %d+")
    or message:gsub("[%d.]+", "")
  return ("%s %s %s"):format(trial.status, trial.reason, kind)
end

---@param trials TrialResult[]
---@return TrialResult[][] groups  one for each cause
function M.group(trials)
  return tables.group(tables.filter(trials, went_wrong), cause_of)
end

---@param dir string  the trial's folder
---@param trial TrialResult
---@param count integer  lines of each file
---@return LogTail[] logs  printable; those that are not empty, the likeliest to explain it first
function M.tails(dir, trial, count)
  local names = trial.status == "passed" and { "teardown.log" }
    or trial.reason == "setup" and { "setup.log", "stderr" }
    or { "stderr", "stdout" }
  return tables.map(names, function(name)
    local lines = tables.map(fs.tail(dir .. "/" .. name, count), function(line)
      return grid.clip(text.printable((line:gsub("\t", " "))), LONGEST_LINE)
    end)
    return lines[1] and { name = name, lines = lines }
  end)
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
