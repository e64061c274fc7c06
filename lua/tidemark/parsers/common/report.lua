-- Collects what a parser finds. It enforces the rules of every format: a value is a
-- number, no two rows share a name and key, and nothing passes without a value.
local fs = require "tidemark.util.fs"
local json = require("tidemark.core").json
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local LONGEST_QUOTE = 200

---@class Parsed
---@field status "passed"|"failed"
---@field message? string  why it failed
---@field metrics Metric[]  after a failure, those that were read all the same
---@field facts table<string, any>[]  for each run, what it says besides numbers: a scenario, say
---@field notes string[]
---@field warnings? string[]  the notes that a run shows too, since its results may mislead
---@field unranked? string  why a result that passed must not be ranked with others
---@field is_unreadable? boolean  it failed for want of a readable file of the right kind
---@field is_past_limit? boolean  it is unreadable because of one of Tidemark's limits

---@class Quantity
---@field name string
---@field unit? string
---@field better? "higher"|"lower"
---@field hidden? true  tables of results leave it out
---@field from? string  what the benchmark calls it

---@class Report
---@field parser Parser
---@field file_count integer
---@field base? string
---@field file string  the one being read, as messages call it
---@field metrics Metric[]
---@field facts table<string, any>[]
---@field notes string[]
---@field warnings? string[]
---@field table_number integer
---@field occurrences table<string, integer>
---@field failure? string
---@field untested? string
---@field refusal? string
---@field is_past_limit? boolean
---@field unranked? string
local Report = {}
Report.__index = Report

---@param parser Parser
---@param file_count integer
---@param base? string
---@return Report
function M.new(parser, file_count, base)
  local report = { parser = parser, file_count = file_count, file = "", table_number = 0 }
  report.metrics, report.facts, report.notes, report.occurrences = {}, {}, {}, {}
  report.base = base and base .. "/"
  return setmetatable(report, Report)
end

---@param path string
function Report:enter(path)
  if self.base and path:sub(1, #self.base) == self.base then
    self.file = path:sub(#self.base + 1)
  else
    self.file = self.file_count == 1 and fs.basename(path) or fs.relative(path)
  end
end

---Starts another table, or run, whose rows may repeat the keys of earlier ones.
function Report:begin_table()
  self.table_number = self.table_number + 1
  self.occurrences = {}
end

---@param line? Line
---@param message string
---@return string
function Report:placed(line, message)
  local place = line and ("%s:%d"):format(self.file, line.number) or self.file
  return text.printable(place .. ": " .. message)
end

---The first failure is kept, since later ones tend to follow from it.
---@param line? Line
---@param format string
---@param ... any
function Report:fail(line, format, ...)
  self.failure = self.failure or self:placed(line, format:format(...))
end

local function quote(line)
  return (text.trim(line.text:sub(1, LONGEST_QUOTE)):gsub("%s+", " "))
end

---Fails with a message that quotes the line.
---@param line Line
---@param reason string
function Report:fail_on(line, reason)
  self:fail(line, "%s: %s", reason, quote(line))
end

---@param line Line
---@param reason string
function Report:warn_on(line, reason)
  self:warn("%s: %s", reason, quote(line))
end

---@param missing string
function Report:fail_cut(missing)
  self:fail(nil, "the output is cut off: %s", missing)
end

---Fails without blaming the hardware, which the tool did not test. A fault goes before this.
---@param line? Line
---@param format string
---@param ... any
function Report:fail_untested(line, format, ...)
  self.untested = self.untested or ("not tested: " .. self:placed(line, format:format(...)))
end

---@param line Line
---@param reason string
function Report:fail_untested_on(line, reason)
  self:fail_untested(line, "%s: %s", reason, quote(line))
end

---Refuses input that can neither pass nor fail, such as an unreadable file.
---@param message string
---@param code? string
function Report:refuse(message, code)
  self.is_past_limit = self.is_past_limit or code == "ELIMIT" or nil
  self.refusal = self.refusal or text.printable(message)
end

function Report:refuse_kind()
  self:refuse(("%s does not look like %s"):format(self.file, self.parser.reads))
end

---@param format string
---@param ... any
function Report:note(format, ...)
  local note = self:placed(nil, format:format(...))
  if not tables.set(self.notes)[note] then
    self.notes[#self.notes + 1] = note
  end
end

---Notes that the benchmark measured less than it was asked to, or measured it in another way.
---@param format string
---@param ... any
function Report:warn(format, ...)
  local count = #self.notes
  self:note(format, ...)
  self.warnings = self.warnings or json.array({})
  self.warnings[#self.warnings + 1] = self.notes[count + 1]
end

---@param facts table<string, any>  about one run of the benchmark
function Report:describe(facts)
  table.insert(self.facts, facts)
end

---@param reason string
function Report:unrank(reason)
  self.unranked = self.unranked or reason
end

---@param quantity Quantity
---@param value any  nil adds nothing; what is not a number fails
---@param key? table<string, any>
---@param line? Line
function Report:add(quantity, value, key, line)
  if value == nil then
    return
  elseif not text.is_finite(value) then
    local shown = value == json.null and "null" or tostring(value):sub(1, LONGEST_QUOTE)
    return self:fail(line, "%s is '%s', which is not a number", quantity.name, shown)
  end
  key = tables.merge(key)
  local identity = quantity.name .. text.canonical(key)
  local occurrence = (self.occurrences[identity] or 0) + 1
  self.occurrences[identity] = occurrence
  key.occurrence = occurrence > 1 and occurrence or nil
  key.table = self.table_number
  self.metrics[#self.metrics + 1] = {
    name = quantity.name,
    key = key,
    value = value,
    unit = quantity.unit,
    better = quantity.better,
    hidden = quantity.hidden,
  }
end

---Adds each quantity, with the value that `values` holds under its `from`.
---@param quantities table[]
---@param values table
---@param key? table<string, any>
---@param line? Line
function Report:add_all(quantities, values, key, line)
  for _, quantity in ipairs(quantities) do
    self:add(quantity, values[quantity.from], key, line)
  end
end

local function drop_unless_varied(metrics, part)
  local seen = {}
  for _, metric in ipairs(metrics) do
    if metric.key[part] ~= nil then
      seen[metric.key[part]] = true
    end
  end
  if #tables.keys(seen) == 1 then
    for _, metric in ipairs(metrics) do
      metric.key[part] = nil
    end
  end
end

---@return Parsed
function Report:finish()
  if #self.metrics == 0 and not self.untested then
    self:fail(nil, "the output ends before its first result")
  end
  for _, part in ipairs(tables.extend({ "table" }, self.parser.incidental)) do
    drop_unless_varied(self.metrics, part)
  end
  local message = self.refusal or self.failure or self.untested
  return {
    status = message and "failed" or "passed",
    message = message,
    metrics = json.array(self.metrics),
    facts = json.array(self.facts),
    notes = json.array(self.notes),
    warnings = self.warnings,
    unranked = not message and self.unranked or nil,
    is_unreadable = self.refusal and true,
    is_past_limit = self.is_past_limit,
  }
end

return M
