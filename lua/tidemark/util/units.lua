-- Times, shares and sizes as people write them.
local text = require "tidemark.util.text"

local M = {}

local SECONDS_IN = { s = 1, m = 60, h = 3600, d = 86400 }
local SIZE_SUFFIXES = { "K", "M", "G", "T", "P" }
local TIME_FORMS = 'write "90s", "1h30m", "H:M:S" or "D-H:M:S"'

local function clock_seconds(written)
  local days, clock = written:match("^(%d+)%-(.*)$")
  local hours, minutes, seconds = (clock or written):match("^(%d+):([0-5]?%d):([0-5]?%d)$")
  if hours then
    return ((tonumber(days) or 0) * 24.0 + hours) * 3600 + minutes * 60 + seconds
  end
end

local function unit_seconds(written)
  local total, at = 0.0, 1
  while at <= #written do
    local amount, unit, after = written:match("^(%d[%d.]*) ?([smhd]) ?()", at)
    if not tonumber(amount) then
      return nil
    end
    total, at = total + tonumber(amount) * 1.0 * SECONDS_IN[unit], after
  end
  return total
end

---@param value string|number  a bare number is minutes, as for Slurm
---@return number? seconds, string? message
function M.time(value)
  local written = text.trim(text.scalar(value))
  if written:find("^%d+:%d+$") then
    return nil, ('"%s" could be hours or minutes; %s'):format(written, TIME_FORMS)
  end
  local is_minutes = written:find("^%d[%d.]*$")
  local seconds = clock_seconds(written) or unit_seconds(is_minutes and written .. "m" or written)
  if not seconds or seconds < 1e-6 or seconds > 2 ^ 31 then
    return nil, ('"%s" is not a length of time; %s'):format(written, TIME_FORMS)
  end
  -- 1.1 hours are 3960 seconds, and not a little more, which would round up.
  seconds = math.floor(seconds * 1e6 + 0.5) / 1e6
  return math.tointeger(seconds) or seconds
end

---@param seconds number
---@return string text  such as "0.4s", "12s" or "1h05m"
function M.format_time(seconds)
  local whole = math.floor(seconds + 0.5)
  if seconds < 9.95 and seconds ~= whole then
    return ("%.1fs"):format(seconds)
  elseif whole < 60 then
    return whole .. "s"
  elseif whole < 3600 then
    return ("%dm%02ds"):format(whole // 60, whole % 60)
  end
  return ("%dh%02dm"):format(whole // 3600, whole % 3600 // 60)
end

---A bare 5 is refused, since it could mean 5% or 500%, and a tolerance of 500% passes anything.
---@param value string|number  "5%", or a share such as 0.05
---@return number? share, string? message
function M.share(value)
  local written = text.trim(text.scalar(value))
  local percent = written:match("^([%d.]+) ?%%$")
  local number = tonumber(percent or written)
  if percent and text.is_finite(number) then
    return number / 100
  elseif not number or number < 0 or number >= 1 then
    local forms = 'write "5%", or a share below 1 such as 0.05'
    return nil, ('"%s" is not clear; %s'):format(text.printable(written), forms)
  end
  return number
end

---Suffixes are binary, as for Slurm: "4G", "4GB" and "4GiB" agree.
---@param value string|number
---@param bare_unit integer  bytes in a number without a suffix
---@return integer? bytes, string? message
function M.size(value, bare_unit)
  local written = text.trim(text.scalar(value))
  local amount, suffix = written:upper():match("^(%d[%d.]*) ?(%a*)$")
  local unit = suffix == "" and bare_unit or nil
  for power, letter in ipairs(SIZE_SUFFIXES) do
    if suffix == letter or suffix == letter .. "B" or suffix == letter .. "IB" then
      unit = 1 << (10 * power)
    end
  end
  local bytes = unit and tonumber(amount) and math.tointeger(math.ceil((amount + 0.0) * unit))
  if not bytes then
    return nil, ('"%s" is not a size; write "512M" or "4G"'):format(written)
  end
  return bytes
end

---Writes a size with the largest suffix that loses nothing.
---@param bytes integer
---@return string
function M.format_size(bytes)
  local suffix = ""
  for _, letter in ipairs(SIZE_SUFFIXES) do
    if bytes == 0 or bytes % 1024 ~= 0 then
      break
    end
    bytes, suffix = bytes // 1024, letter
  end
  return bytes .. suffix
end

return M
