-- Words the scanner's doubts about the numbers that a pattern took. A recipe may mean to take
-- "12.3" of "12.3k", so most are warnings, which the recipe can settle.
local core = require "tidemark.core"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local LONGEST_QUOTE = 60

---@param quote core.Quote
---@return string words  such as "'12.3k' in stdout:4"
function M.quoted(quote)
  local found = text.printable(quote.text:sub(1, LONGEST_QUOTE))
  return ("'%s' in %s%s"):format(found, quote.path, quote.line and ":" .. quote.line or "")
end

---The other notations in which a text may be a number, in the order in which they are suggested.
local NOTATIONS = { "decimal_point", "decimal_comma", "si", "binary", "duration" }

---@param found string  that is not a number
---@return string advice  empty if no notation reads it
function M.on_notation(found)
  local choices = tables.map(NOTATIONS, function(notation)
    local value = core.scan.number(found, notation)
    return value and ('"%s" for %s'):format(notation, text.scalar(value))
  end)
  return choices[1] and "; give notation = " .. table.concat(choices, " or ") or ""
end

local PREFIXES = { k = 1e3, K = 1e3, M = 1e6, G = 1e9, T = 1e12, P = 1e15 }
local WORDS = { thousand = 1e3, million = 1e6, billion = 1e9 }
local BASE_UNITS = tables.set(text.split("b bit bits byte bytes bps hz flop flops iops ops", " "))

---@class Magnitude
---@field kind "time"|"amount"|"multiplier"  as of "ms", "MiB" and a bare "k"
---@field factor number

---@param word string
---@param is_joined? boolean  it follows the digits directly, so it is a unit even if it is unknown
---@return Magnitude? magnitude  nil if the word says nothing of a number's size
local function magnitude_of(word, is_joined)
  word = (word:find("^[mgt]i?b$") or word == "g") and word:gsub("^.", string.upper) or word
  local seconds = core.scan.number("1" .. word, "duration")
  local prefix, base = word:match("^([kKMGTP])i?(%a*)$")
  if word:find("^%D+$") and seconds then
    return { kind = "time", factor = seconds }
  elseif WORDS[word] or base == "" then
    return { kind = "multiplier", factor = WORDS[word] or PREFIXES[prefix] }
  elseif base and is_joined or BASE_UNITS[(base or word):lower()] then
    return { kind = "amount", factor = PREFIXES[prefix] or 1 }
  end
end

---@param suffix core.Suffix
---@return Magnitude?
local function magnitude_after(suffix)
  return magnitude_of(text.trim(suffix.text), not suffix.text:find("^ "))
end

---Tells whether two suffixes put their numbers on different scales. A lone capital after a space
---may be a unit or a label, as in "300 K", which is too uncertain to fail a metric for.
local function differ(one, other)
  local first, second = magnitude_after(one), magnitude_after(other)
  if first and second then
    return (first.kind == "time") == (second.kind == "time") and first.factor ~= second.factor
  end
  return first ~= nil and first.kind == "multiplier" and not one.text:find("^ %u$")
end

local function followed(suffix)
  if suffix.text == "" then
    return "none in " .. suffix.path .. (suffix.line and ":" .. suffix.line or "")
  end
  return M.quoted(tables.merge(suffix, { text = text.trim(suffix.text) }))
end

---@param suffix core.Suffix
local function advice_on(suffix)
  local is_time = (magnitude_after(suffix) or {}).kind == "time"
  local notation = is_time and '"duration"' or '"si" or "binary"'
  return "take it into the group and give notation = " .. notation
end

---@param suffixes core.Suffix[]
---@return string? absence  if their numbers are on different scales, as in "900" and "1.2k"
function M.on_mixed_scales(suffixes)
  for _, one in ipairs(suffixes) do
    for _, other in ipairs(suffixes) do
      if differ(one, other) then
        local message = "match leaves out the numbers' scale, which is %s but %s; %s"
        return message:format(followed(one), followed(other), advice_on(one))
      end
    end
  end
end

---@param metric MetricSpec
---@return string word  such as "MiB" of "MiB/s"
local function unit_word(metric)
  return (metric.unit or ""):match("^[^/ ]*")
end

---Tells whether `unit` and `scale` account for the suffix. The comparison is loose, since they may
---also turn bytes into bits, or 1000 into 1024. A scale short of 1000 may be no conversion at all.
local function accounts_for(metric, magnitude)
  local word, scale = unit_word(metric), math.abs(metric.scale or 1)
  local of_unit = magnitude_of(word)
  local is_comparable = of_unit and (of_unit.kind == "time") == (magnitude.kind == "time")
  if magnitude.kind ~= "multiplier" and not is_comparable then
    return metric.unit ~= nil or metric.scale ~= nil
  end
  local factor = is_comparable and assert(of_unit).factor or PREFIXES[word:sub(1, 1)] or 1
  return factor == magnitude.factor and scale > 1e-3 and scale < 1e3
    or math.abs(math.log(magnitude.factor / (factor * scale), 10)) < 1.2
end

---A program that prints "12.3k" prints "900" too, so no one unit or scale is right for it. One that
---joins a prefixed unit to the number, as in "1.2GiB", tends to choose that by size.
---@param metric MetricSpec
---@param suffix core.Suffix
---@return boolean
local function is_left_out(metric, suffix)
  local magnitude, is_joined = magnitude_after(suffix), not suffix.text:find("^ ")
  local base = suffix.text:match("^ ?[kKMGTP](%a+)$")
  if base and base:lower() == unit_word(metric):lower() and not metric.scale then
    return true
  elseif not magnitude then
    return false
  elseif magnitude.kind == "multiplier" then
    return is_joined or not accounts_for(metric, magnitude)
  end
  local may_matter = metric.unit ~= nil or is_joined and magnitude.factor ~= 1
  return may_matter and not accounts_for(metric, magnitude)
end

local function contradicts_unit(metric, converted)
  local of_unit = magnitude_of(unit_word(metric))
  if metric.scale or metric.notation or not metric.unit then
    return false
  elseif converted.is_duration then
    return of_unit ~= nil and of_unit.kind == "time" and of_unit.factor ~= 1
  end
  return of_unit ~= nil and of_unit.factor ~= 1 or metric.unit:find("^[kK]%u") ~= nil
end

local LEFT_OUT = "match leaves out the %s; %s, or write it after the group if it is always there"
local DOUBTFUL = 'match may take only a part of %s; if that is right, give notation = "plain"'
local CONVERTED = "%s is read as %s, but the unit is %s; give a scale"

---@param metric MetricSpec
---@param finding core.Finding
---@return string? warning
function M.on_finding(metric, finding)
  for _, suffix in ipairs(finding.suffixes or {}) do
    if not suffix.is_spelled and is_left_out(metric, suffix) then
      return LEFT_OUT:format(followed(suffix), advice_on(suffix))
    end
  end
  local converted = finding.converted
  if finding.doubtful then
    return DOUBTFUL:format(M.quoted(finding.doubtful))
  elseif converted and contradicts_unit(metric, converted) then
    local value = text.scalar(assert(core.scan.number(converted.text, "default")))
    return CONVERTED:format(M.quoted(converted), value, metric.unit)
  end
end

return M
