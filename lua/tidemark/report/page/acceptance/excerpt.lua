-- Finds the lines of a tool's output that show a fault. The end of a log seldom has them: DCGM
-- prints a long document, and a slow adapter need not be the last one.
local causes = require "tidemark.results.causes"
local core = require "tidemark.core"
local grid = require "tidemark.util.grid"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local AT_EACH_END, LONGEST_LINE, BYTES_SEARCHED = 6, 1000, 16 << 20

local GAP = "..."

local TROUBLE = [[(?i)\b(?:fail(?:ed|ure)?|faulty|fatal|error|warning|died|xid|inactive)\b]]

---@param path string
---@param pattern string
---@return core.LogLine[] lines  the first and the last few that match
local function matching(path, pattern)
  local regex = core.scan.compile(pattern)
  local log <close> = regex and core.scan.log(path, regex, BYTES_SEARCHED)
  local kept = {}
  local line = log and log:read()
  while log and line do
    table.insert(kept, line)
    if #kept > 2 * AT_EACH_END then
      table.remove(kept, AT_EACH_END + 1)
    end
    line = log:read()
  end
  return kept
end

---@param path string
---@param patterns string[]  the others add to what the first finds, and only if it finds something
---@return string[] lines  in their order, with a mark where others stand between
local function excerpt(path, patterns)
  local by_number, lines, previous = {}, {}, nil
  for index, pattern in ipairs(patterns) do
    for _, line in ipairs((index == 1 or next(by_number)) and matching(path, pattern) or {}) do
      by_number[line.number] = text.trim((line.text:gsub("\t", " ")))
    end
  end
  for number, line in tables.sorted_pairs(by_number) do
    lines[#lines + 1] = previous and number > previous + 1 and GAP or nil
    lines[#lines + 1], previous = grid.clip(text.printable(line), LONGEST_LINE), number
  end
  return lines
end

---@param words string
---@return string pattern
local function literal(words)
  return (words:gsub("%p", "\\%0"))
end

---A small whole number without decimals is in too many lines to tell anything.
---@param value NodeValue
---@return string[] patterns  for the figure as a tool prints it, perhaps with more zeros
local function by_figure(value)
  local digits = text.scalar(value.value):gsub("%.0$", "")
  local zeros = digits:find(".", 1, true) and "0*" or #digits < 3 and [[\.0+]] or [[(?:\.0+)?]]
  return { ([[(?<![\d.])%s%s(?![\d.])]]):format(literal(digits), zeros) }
end

---@param value NodeValue
---@return string[] patterns  for the names in its key, such as an adapter's
local function by_key(value)
  return tables.map(tables.keys(value.key), function(name)
    local part = value.key[name]
    return type(part) == "string" and literal(part) .. [[\b]] or nil
  end)
end

---@param value NodeValue
---@return string[] patterns  for the first word of the metric's name, such as "pcie"
local function by_name(value)
  local word = value.metric:match("^%a+")
  return { word and "(?i:" .. word:gsub("s$", "") .. ")" }
end

---@param trial TrialResult
---@param missed NodeValue[]
---@return string[][] searches  each as `excerpt` takes it; the most exact first
local function searches_for(trial, missed)
  local function any_of(patterns_of)
    local patterns = tables.flat_map(table.move(missed, 1, 2 * AT_EACH_END, 1, {}), patterns_of)
    return patterns[1] and table.concat(tables.keys(tables.set(patterns)), "|")
  end
  if trial.status == "passed" or trial.reason == "expect" then
    return { { any_of(by_figure), any_of(by_key) }, { any_of(by_name), TROUBLE } }
  end
  -- A parser's message ends with the tool's own sentence, which many warnings may surround.
  local quoted = (trial.message or ""):match(".*: (.+)")
  return { { quoted and literal(quoted), TROUBLE }, { TROUBLE } }
end

---@param dir string  the trial's folder
---@param trial TrialResult
---@param missed NodeValue[]  its figures that are at fault
---@return LogTail[] logs
function M.of(dir, trial, missed)
  for _, patterns in ipairs(searches_for(trial, missed)) do
    local logs = tables.map({ "stdout", "stderr" }, function(name)
      local lines = excerpt(dir .. "/" .. name, patterns)
      return lines[1] and { name = name, lines = lines } or nil
    end)
    if logs[1] then
      return logs
    end
  end
  return causes.tails(dir, tables.merge(trial, { status = "failed" }), 2 * AT_EACH_END)
end

return M
