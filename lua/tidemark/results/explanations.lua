-- Groups the trials of many tests by cause. "exit code 1" is all that most failures have as their
-- message, so the line of output that explains a failure is part of its cause.
local boilerplate = require "tidemark.results.boilerplate"
local causes = require "tidemark.results.causes"
local fs = require "tidemark.util.fs"
local grid = require "tidemark.util.grid"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local LONGEST_LINE, BYTES_SEARCHED = 300, 16 << 10

---The output of later points is not read, and they are grouped by their messages alone.
local MOST_POINTS_READ = 2000

---@class Explanation
---@field line? string  printable
---@field log? string  inside the run folder: the file that has the line, or else the trial's folder
---@field is_silent? boolean  it needs a line, and printed none

---With these reasons, the message says only that a command went wrong.
local NEEDS_LINE = tables.set(text.split("exit signal build setup missing_metric", " "))

---With these, the command ran well and its output was found wanting.
local JUDGED = tables.set({ "check", "expect", "unexpected_pass" })

---Two tests never share a cause with these reasons, nor one that no line of output explains.
local OWN_TO_TEST = tables.set({ "check", "expect", "missing_metric", "service" })

local ERROR_WORDS = text.split(
  "error,fatal,not found,no such,unknown,cannot,can't,could not,unable,denied,failed,failure,"
    .. "abort,segmentation,undefined reference,illegal instruction",
  ","
)

---These lines have such a word, but only warn, count or pass on an earlier error.
local NO_CAUSES =
  { "warning", "^g?make%S*: %*%*%* %[", "%f[%w]0 error", "%f[%w]0 fail", "no error" }

---An indented line is usually source code, quoted by a compiler or a traceback.
---@param line string
local function names_error(line)
  local lower = line:lower()
  local has_word = not line:find("^%s")
    and tables.any(ERROR_WORDS, function(word)
      return lower:find(word, 1, true)
    end)
  return has_word
    and not tables.any(NO_CAUSES, function(pattern)
      return lower:find(pattern)
    end)
end

---The first error is taken, since later ones follow from it. Lmod and GROMACS announce an error
---with a line that ends in a colon.
---@param lines string[]
---@return string?
local function first_error(lines)
  for index, line in ipairs(lines) do
    if names_error(line) then
      return line:find(":%s*$") and line .. " " .. (lines[index + 1] or "") or line
    end
  end
end

---@param path string
---@return string[] lines  at its end, without the blank ones and a launcher's
local function last_lines(path)
  local content = fs.read(path, -BYTES_SEARCHED) or ""
  local whole = #content < BYTES_SEARCHED and content or content:match("\n(.*%S.*)") or content
  local plain = whole:gsub("\27%[[%d;]*[mK]", "")
  return tables.filter(boilerplate.remove(text.split(plain, "\r\n")), function(line)
    return line:find("%S")
  end)
end

---@param root string  the run folder
---@param trial TrialResult
---@return Explanation
local function explain(root, trial)
  local found
  for _, name in ipairs(JUDGED[trial.reason] and { "stdout" } or causes.log_names(trial)) do
    local log = trial.dir .. "/" .. name
    local lines = last_lines(root .. "/" .. log)
    local line = first_error(lines)
    if line or lines[1] and not found then
      found = { line = line or lines[#lines], log = log }
    end
    if line then
      break
    end
  end
  if not NEEDS_LINE[trial.reason] then
    return { log = found and found.log or trial.dir }
  elseif not found then
    return { log = trial.dir, is_silent = true }
  end
  local line = grid.clip(text.printable(text.trim((found.line:gsub("%s+", " ")))), LONGEST_LINE)
  return { line = line, log = found.log }
end

---Takes out what differs between two reports of one fault: the hosts, the place in a file, the
---paths into the run folder, and numbers. A number that is part of a name, as in gcc/12, stays.
---@param words string
---@param trial TrialResult
---@param root string
---@return string
local function without_particulars(words, trial, root)
  words = words:gsub(root:gsub("%p", "%%%0") .. "/[^%s:]*", "")
  for _, host in ipairs(trial.nodes.hosts or {}) do
    words = words:gsub(host:gsub("%p", "%%%0"), "")
  end
  words = words:gsub("^%S+: line %d+: ", ""):gsub("^%S+:%d+:[%d:]* ", "")
  return (words:gsub("%f[%w/._-]%d[%d.]*", ""))
end

---@param trial TrialResult
---@param explanation Explanation
---@param root? string
---@return string key  equal for trials that have the same cause
local function key_of(trial, explanation, root)
  local message, line = trial.message or "", explanation.line
  if trial.expected_failure and trial.status == "skipped" then
    return trial.status .. "\0\0" .. trial.expected_failure
  elseif trial.reason == "exit" or trial.reason == "signal" then
    message = message:match("exit code %d+") or message:match("signal %d+") or message
  elseif causes.missed_bound(trial) then
    message = causes.missed_bound(trial) --[[@as string]]
  elseif root and trial.reason ~= "recipe" and trial.reason ~= "unavailable" then
    message = without_particulars(message, trial, root)
  end
  local is_own = OWN_TO_TEST[trial.reason] or explanation.is_silent
  local detail = is_own and trial.member or line and without_particulars(line, trial, assert(root))
  -- A module that does not load is one fault, whether a build or a trial needed it.
  local reason = trial.reason == "build" and "setup" or trial.reason
  local mark = trial.expected_failure or ""
  return table.concat({ trial.status, reason or "", message, detail or "", mark }, "\0")
end

---@param trials TrialResult[]  of one run
---@param root? string  its folder; a plan has none
---@return TrialResult[][] groups  one for each cause, of the trials that went wrong
---@return table<TrialResult, Explanation> explanations
function M.group(trials, root)
  local explanations, by_point, by_dir, read = {}, {}, {}, 0
  local function explanation_of(trial)
    local has_output = trial.dir and trial.status == "failed" and trial.reason ~= "service"
    if not has_output or read == MOST_POINTS_READ and not by_dir[trial.dir] then
      return { log = trial.dir }
    end
    -- The trials that a build kept from running share its folder.
    if not by_dir[trial.dir] then
      by_dir[trial.dir], read = explain(assert(root), trial), read + 1
    end
    return by_dir[trial.dir]
  end
  local groups = tables.group(tables.filter(trials, causes.went_wrong), function(trial)
    -- The repeats of a point that end alike are taken to have one cause.
    local ending = ("%s\0%s\0%s"):format(trial.point, trial.status, trial.reason)
      .. (trial.message or "")
    if not by_point[ending] then
      local explanation = explanation_of(trial)
      by_point[ending] = { explanation = explanation, key = key_of(trial, explanation, root) }
    end
    explanations[trial] = by_point[ending].explanation
    return by_point[ending].key
  end)
  return groups, explanations
end

return M
