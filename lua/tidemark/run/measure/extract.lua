-- Reads metrics out of an attempt's files. Each file is read once, whatever the number of metrics.
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local json_path = require "tidemark.util.formats.json_path"
local stats = require "tidemark.util.stats"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@class MetricSpec
---@field name string
---@field match? string
---@field regex? core.Regex
---@field json? string
---@field value? function
---@field from? string
---@field file? string
---@field reduce string
---@field skip integer
---@field scale? number
---@field unit? string
---@field better? string
---@field optional? boolean

---@class MetricReading  what was found for one metric
---@field value? number|number[]|table[]  as it was read
---@field rows? Metric[]  the value once it is checked and scaled
---@field absence? string  why there is no value
---@field is_broken? boolean  the absence is an error, which fails even an optional metric
---@field is_past_limit? boolean  a limit of Tidemark's was hit, so there may yet be a value

local LONGEST_QUOTE = 60

local FRAGMENT = "match takes only a part of the number '%s' in %s; (\\S+) after a blank takes all"
local BACKTRACKS = "; start it with ^ or plain text, and put no repeat inside a repeat"

---@return MetricReading
local function not_a_number(found, where)
  local quoted = text.printable(found:sub(1, LONGEST_QUOTE))
  return { absence = ("'%s' in %s is not a number"):format(quoted, where) }
end

local function beyond_skipped(metric)
  return metric.skip > 0 and " more than " .. text.plural(metric.skip, "time") or ""
end

---Many programs print their timings on stderr, so the message says if a match is there instead.
local function is_on_stderr(metric, dir)
  local findings = core.scan.numbers({ dir .. "/stderr" }, { metric })
  return findings ~= nil and findings[1].count > 0
end

---@return MetricReading
local function from_finding(metric, finding, file, dir)
  local bad = finding.bad
  local where = bad and ("%s:%d"):format(fs.basename(bad.path), bad.line)
  if bad and bad.is_fragment then
    return { absence = FRAGMENT:format(text.printable(bad.text:sub(1, LONGEST_QUOTE)), where) }
  elseif bad then
    local reading = not_a_number(bad.text, where)
    if metric.regex:groups() == 0 then
      reading.absence = reading.absence .. "; in match, put ( ) around the number"
    end
    return reading
  elseif finding.count == 0 and metric.reduce ~= "count" then
    local absence = ("%s does not match %s%s"):format(file, metric.match, beyond_skipped(metric))
    if file == "stdout" and not metric.optional and is_on_stderr(metric, dir) then
      absence = absence .. '; stderr does, so give the metric file = "stderr"'
    end
    return { absence = absence }
  end
  return { value = finding.values or finding.value }
end

---@return MetricReading
local function unreadable(message, code)
  return { absence = message, is_broken = true, is_past_limit = code == "ELIMIT" }
end

local function scan(metrics, paths, file, dir, readings)
  local findings, message, code, failed_index = core.scan.numbers(paths, metrics)
  for index, metric in ipairs(metrics) do
    if findings then
      readings[metric.name] = from_finding(metric, findings[index], file, dir)
    elseif failed_index == index then
      readings[metric.name] = unreadable(message .. BACKTRACKS, code)
    else
      readings[metric.name] = unreadable(message, not failed_index and code)
    end
  end
end

---Reduces JSON values in the same way as the scanner reduces the matches of a regular expression.
---@return MetricReading
local function reduce(metric, values, file)
  local how = metric.reduce
  if how == "count" then
    return { value = #values }
  elseif #values == 0 then
    return { absence = ("%s does not have %s%s"):format(file, metric.json, beyond_skipped(metric)) }
  elseif how == "first" or how == "last" then
    values = { values[how == "first" and 1 or #values] }
  end
  for _, value in ipairs(values) do
    if type(value) ~= "number" then
      return not_a_number(core.json.encode(value), file)
    end
  end
  if how == "all" then
    return { value = values }
  elseif how == "first" or how == "last" then
    return { value = values[1] }
  end
  return { value = stats[how](values) }
end

---@return MetricReading
local function from_json(metric, paths, file)
  local values = {}
  for _, path in ipairs(paths) do
    local content, failure, code = fs.read(path)
    if not content then
      return unreadable(failure, code)
    end
    local found, message = json_path.find(content, assert(json_path.parse(metric.json)))
    if not found then
      return { absence = fs.basename(path) .. " " .. message }
    end
    tables.extend(values, found)
  end
  return reduce(metric, table.move(values, metric.skip + 1, #values, 1, {}), file)
end

---@param metrics MetricSpec[]  computed and parsed ones are left out
---@param dir string
---@param files? table<string, string>  replace those that the metrics name
---@return table<string, MetricReading>
function M.read(metrics, dir, files)
  local function file_of(metric)
    return files and files[metric.name] or metric.file or "stdout"
  end
  local in_files = tables.filter(metrics, function(metric)
    return not metric.value and not metric.from
  end)
  local readings = {}
  for _, alike in ipairs(tables.group(in_files, file_of)) do
    local file = file_of(alike[1])
    local paths, by_regex = fs.glob(dir, file), {}
    for _, metric in ipairs(alike) do
      if #paths == 0 then
        readings[metric.name] = { absence = "there is no file " .. file }
      elseif metric.json then
        readings[metric.name] = from_json(metric, paths, file)
      else
        by_regex[#by_regex + 1] = metric
      end
    end
    if #by_regex > 0 then
      scan(by_regex, paths, file, dir, readings)
    end
  end
  return readings
end

return M
