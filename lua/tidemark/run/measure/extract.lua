-- Reads metrics out of an attempt's files. The patterns that read the same files share one pass.
local core = require "tidemark.core"
local doubts = require "tidemark.run.measure.doubts"
local json_path = require "tidemark.util.formats.json_path"
local outputs = require "tidemark.run.measure.output"
local stats = require "tidemark.util.stats"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@class MetricSpec
---@field name string
---@field match? string
---@field regex? core.Regex
---@field group? integer
---@field json? string
---@field value? function
---@field from? string
---@field file? string
---@field reduce string
---@field skip integer
---@field skip_each? integer
---@field across? string
---@field notation? core.Notation
---@field scale? number
---@field unit? string
---@field better? string
---@field optional? boolean

---@class MetricReading  what was found for one metric
---@field value? number|number[]|table[]  as it was read
---@field rows? Metric[]  the value once it is checked and scaled
---@field absence? string  why there is no value
---@field is_broken? boolean  the absence is an error, which fails even an optional metric
---@field has_raised? boolean  its function stopped with an error
---@field is_past_limit? boolean  a limit of Tidemark's was hit, so there may yet be a value
---@field is_sampled? boolean  it comes from telemetry, and its absence fails no trial
---@field is_partial? boolean  it lacks the values of some devices
---@field sources? integer  how many files or ranks had a match, skipped or not
---@field suffixes? core.Suffix[]

local FRAGMENT = "match takes only a part of the number %s; (\\S+) after a blank takes all"
local BACKTRACKS = "; start it with ^ or plain text, and put no repeat inside a repeat"
local SKIPS_ONCE = "skip applies only once, though several %ss have values; give skip_each to skip "
  .. "in each of them, or skip_each = 0 if once is right"
local REPEATED = "an object in %s has the name '%s' more than once, and only the last is read"
local NO_RANKS = "the %s of several ranks was not kept apart, so it counts as that of one; if "
  .. "your command starts them, let each write a file, and give the metric a pattern as its file"

---@param output Output
local function warn(output, metric, message)
  if message then
    output:warn(("metrics.%s: %s"):format(metric.name, message))
  end
end

---@param quote core.Quote
---@param found string
---@return MetricReading
local function not_a_number(quote, found)
  return { absence = doubts.quoted(quote) .. " is not a number" .. doubts.on_notation(found) }
end

---An optional metric fails no trial, so only a warning can say that its pattern is at fault.
---@return MetricReading
local function refused(metric, why, output)
  warn(output, metric, metric.optional and why)
  return { absence = why }
end

local function beyond_skipped(metric)
  local skipped = metric.skip + (metric.skip_each or 0)
  return skipped > 0 and " more than " .. text.plural(skipped, "time") or ""
end

---Many programs print their timings on stderr, so the message says if a match is there instead.
local function is_on_stderr(metric, output)
  local findings = core.scan.numbers(output:files("stderr"), { metric })
  return findings ~= nil and findings[1].count > 0
end

---@return MetricReading
local function from_finding(metric, finding, file, output)
  local bad = finding.bad
  if bad and bad.is_fragment then
    return refused(metric, FRAGMENT:format(doubts.quoted(bad)), output)
  elseif bad and doubts.on_notation(bad.text) ~= "" then
    return refused(metric, not_a_number(bad, bad.text).absence, output)
  elseif bad then
    local reading = not_a_number(bad, bad.text)
    if metric.regex:groups() == 0 then
      reading.absence = reading.absence .. "; in match, put ( ) around the number"
    end
    return reading
  elseif finding.count == 0 and metric.reduce ~= "count" then
    local absence = ("%s does not match %s%s"):format(file, metric.match, beyond_skipped(metric))
    if file == "stdout" and not metric.optional and is_on_stderr(metric, output) then
      absence = absence .. '; stderr does, so give the metric file = "stderr"'
    end
    return { absence = absence }
  end
  local mixed = doubts.on_mixed_scales(finding.suffixes or {})
  if mixed then
    return refused(metric, mixed, output)
  end
  warn(output, metric, doubts.on_finding(metric, finding))
  return { value = finding.values or finding.value, suffixes = finding.suffixes }
end

---@return MetricReading
local function unreadable(message, code)
  return { absence = message, is_broken = true, is_past_limit = code == "ELIMIT" }
end

---@return MetricReading[]
local function scan(metrics, sources, file, output)
  local findings, message, code, failed_index = core.scan.numbers(sources, metrics)
  local readings = {}
  for index, metric in ipairs(metrics) do
    if findings then
      readings[index] = from_finding(metric, findings[index], file, output)
      readings[index].sources = findings[index].sources
    elseif failed_index == index then
      readings[index] = unreadable(message .. BACKTRACKS, code)
    else
      readings[index] = unreadable(message, not failed_index and code)
    end
  end
  return readings
end

---Reduces values in the same way as the scanner reduces the matches of a regular expression.
---@param values any[]  at least one, except for "count"
---@return MetricReading
local function reduce(how, values, file)
  if how == "count" then
    return { value = #values }
  elseif how == "first" or how == "last" then
    values = { values[how == "first" and 1 or #values] }
  end
  for _, value in ipairs(values) do
    if type(value) == "number" and not text.is_finite(value) then
      return not_a_number({ text = value ~= value and "NaN" or "Infinity", path = file }, "")
    elseif type(value) ~= "number" then
      local ok, written = pcall(core.json.encode, value)
      local quote = { text = ok and written or "{...}", path = file }
      return not_a_number(quote, type(value) == "string" and value or "")
    end
  end
  if how == "all" then
    return { value = values }
  elseif how == "first" or how == "last" then
    return { value = values[1] }
  end
  return { value = stats[how](values) }
end

local function after_first(count, values)
  return table.move(values, math.min(count, #values) + 1, #values, 1, {})
end

---@return MetricReading
local function from_json(metric, sources, file, output)
  local values, with_values, steps = {}, 0, assert(json_path.parse(metric.json))
  for _, source in ipairs(sources) do
    local content, failure, code = outputs.read(source)
    if not content then
      return unreadable(failure, code)
    end
    local found, message, has_none = json_path.find(content, steps, metric.notation)
    -- Often only one of the ranks prints the result.
    if not found and not (has_none and source.key.rank) then
      return { absence = source.name .. " " .. message }
    elseif found and #found > 0 then
      with_values = with_values + 1
      warn(output, metric, found.repeated and REPEATED:format(source.name, found.repeated))
      tables.extend(values, after_first(metric.skip_each or 0, found))
    end
  end
  values = after_first(metric.skip, values)
  local absence = ("%s does not have %s%s"):format(file, metric.json, beyond_skipped(metric))
  local reading = (#values > 0 or metric.reduce == "count") and reduce(metric.reduce, values, file)
    or { absence = absence }
  reading.sources = with_values
  return reading
end

---@return MetricReading
local function read_one(metric, sources, file, output)
  if metric.json then
    return from_json(metric, sources, file, output)
  end
  return scan({ metric }, sources, file, output)[1]
end

---Reduces each source by itself, and then their values. A source without any match is left out.
---@return MetricReading
local function read_across(metric, sources, file, output)
  local items, suffixes, seen = {}, {}, {}
  for _, source in ipairs(sources) do
    local reading = read_one(metric, { source }, source.name, output)
    if reading.value then
      items[#items + 1] = { key = source.key, value = reading.value }
    elseif reading.sources ~= 0 then
      return reading
    end
    local bare = { text = "", path = source.name, is_spelled = false }
    for _, suffix in ipairs(reading.suffixes or { reading.value and bare }) do
      suffixes[#suffixes + 1], seen[suffix.text] = not seen[suffix.text] and suffix or nil, true
    end
  end
  local mixed = doubts.on_mixed_scales(suffixes)
  if mixed then
    return refused(metric, mixed, output)
  elseif #items == 0 then
    return read_one(metric, sources, file, output)
  elseif metric.across == "all" then
    return { value = items }
  end
  return reduce(metric.across, tables.map(items, tables.field("value")), file)
end

local function reads_each(metric)
  return metric.across or (metric.skip_each or 0) > 0
end

---A plain `skip` drops the first values of all sources together, which is seldom what is meant.
local function check_skip(metric, reading, file, output)
  if metric.skip == 0 or metric.skip_each or metric.reduce == "last" or not reading.value then
    return
  end
  local ranks = output:ranks(file)
  if ranks and #ranks > 1 then
    reading = read_one(tables.merge(metric, { reduce = "count" }), ranks, file, output)
  end
  if (reading.sources or 0) > 1 then
    warn(output, metric, SKIPS_ONCE:format(ranks and "rank" or "file"))
  end
end

---@return MetricReading
local function read_each(metric, sources, file, output)
  local ranks = output:ranks(file)
  if not ranks and output:has_several_tasks() and (file == "stdout" or file == "stderr") then
    warn(output, metric, NO_RANKS:format(file))
  end
  sources = ranks or sources
  return (metric.across and read_across or read_one)(metric, sources, file, output)
end

local function no_file(file)
  return "there is no file " .. file .. (file:find("^/") and "" or " in the trial's folder")
end

---@param metrics MetricSpec[]  that read the same files
---@param readings table<string, MetricReading>  gains theirs
local function read_files(metrics, file, output, readings)
  local sources, together = output:files(file), {}
  for _, metric in ipairs(metrics) do
    if #sources == 0 then
      readings[metric.name] = { absence = no_file(file) }
    elseif reads_each(metric) then
      readings[metric.name] = read_each(metric, sources, file, output)
    elseif metric.json then
      readings[metric.name] = from_json(metric, sources, file, output)
    else
      together[#together + 1] = metric
    end
  end
  for index, reading in ipairs(#together > 0 and scan(together, sources, file, output) or {}) do
    readings[together[index].name] = reading
  end
  for _, metric in ipairs(metrics) do
    check_skip(metric, readings[metric.name], file, output)
  end
end

---@param metrics MetricSpec[]  computed and parsed ones are left out
---@param output Output
---@param files? table<string, string>  replace those that the metrics name
---@return table<string, MetricReading>
function M.read(metrics, output, files)
  local function file_of(metric)
    return files and files[metric.name] or metric.file or "stdout"
  end
  local in_files = tables.filter(metrics, function(metric)
    return not metric.value and not metric.from
  end)
  local readings = {}
  for _, alike in ipairs(tables.group(in_files, file_of)) do
    read_files(alike, file_of(alike[1]), output, readings)
  end
  return readings
end

return M
