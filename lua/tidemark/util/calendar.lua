-- Dates as people write them, in this process's time zone unless they name an offset.
local text = require "tidemark.util.text"

local M = {}

local FORMS = 'write "2027-01-31", "2027-01-31T08:00" or "2027-01-31T08:00:00+01:00"'
local DAYS_IN = { 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31 }
local DAY = 86400

local function days_in(year, month)
  local is_leap = year % 4 == 0 and (year % 100 ~= 0 or year % 400 == 0)
  return month == 2 and is_leap and 29 or DAYS_IN[month]
end

local function utc_seconds(date)
  local days = date.day - 1
  for year = 1970, date.year - 1 do
    days = days + 337 + days_in(year, 2)
  end
  for month = 1, date.month - 1 do
    days = days + days_in(date.year, month)
  end
  return days * DAY + date.hour * 3600 + date.min * 60 + date.sec
end

---@return osdateparam? date, string? zone
local function fields_of(written)
  local year, month, day, rest = written:match("^(%d%d%d%d)%-(%d%d)%-(%d%d)(.*)$")
  if not year then
    return nil
  end
  local hour, minute, after_minute = rest:match("^[T ](%d%d):(%d%d)(.*)$")
  local second, after_second = (after_minute or ""):match("^:(%d%d)(.*)$")
  local date = { year = tonumber(year), month = tonumber(month), day = tonumber(day) }
  date.hour, date.min, date.sec = tonumber(hour or 0), tonumber(minute or 0), tonumber(second or 0)
  local is_day = date.year >= 1970 and date.day >= 1
  is_day = is_day and date.day <= (days_in(date.year, date.month) or 0)
  if is_day and date.hour < 24 and date.min < 60 and date.sec < 60 then
    return date, after_second or after_minute or rest
  end
end

local function offset_seconds(zone)
  local sign, hours, minutes = zone:match("^([+-])([01]%d):?([0-5]%d)$")
  if sign then
    return (tonumber(hours) * 3600 + tonumber(minutes) * 60) * (sign == "-" and -1 or 1)
  end
  return zone == "Z" and 0 or nil
end

---@param written string
---@return integer? seconds  since 1970
---@return string? message
function M.instant(written)
  local date, zone = fields_of(written)
  if date and zone == "" then
    return os.time(date)
  end
  local offset = zone and offset_seconds(zone)
  if not offset then
    return nil, ("'%s' is not a date; %s"):format(text.printable(written), FORMS)
  end
  return utc_seconds(date) - offset
end

---@param seconds integer  since 1970
---@return string text  such as "2027-01-31T08:00:00+01:00"
function M.format(seconds)
  local written = os.date("%Y-%m-%dT%H:%M:%S%z", seconds) --[[@as string]]
  return (written:gsub("%d%d$", ":%0"))
end

return M
