-- Dates as people write them, in this process's time zone unless they name an offset.
local core = require "tidemark.core"
local text = require "tidemark.util.text"

local M = {}

local FORMS = 'write "2027-01-31", "2027-01-31T08:00" or "2027-01-31T08:00:00+01:00"'

local function is_zone(zone)
  return zone == "" or zone == "Z" or zone:find("^[+-][01]%d:?[0-5]%d$")
end

---@param written string
---@return integer? seconds  since 1970
---@return string? message
function M.instant(written)
  local day, clock, zone = written:match("^(%d+%-%d%d%-%d%d)([T ]?[%d:]*)(.*)$")
  local seconds = day
    and is_zone(zone)
    and core.system.timestamp(day .. (clock == "" and "T00:00" or clock) .. zone)
  if not seconds then
    return nil, ("'%s' is not a date; %s"):format(text.printable(written), FORMS)
  end
  return seconds
end

---@param seconds integer  since 1970
---@return string text  such as "2027-01-31T08:00:00+01:00"
function M.format(seconds)
  local written = os.date("%Y-%m-%dT%H:%M:%S%z", seconds) --[[@as string]]
  return (written:gsub("%d%d$", ":%0"))
end

---@param seconds number  since 1970
---@return string text  such as "2027-01-31T07:00:00Z", which sorts as the times do
function M.utc(seconds)
  return os.date("!%Y-%m-%dT%H:%M:%SZ", math.floor(seconds)) --[[@as string]]
end

return M
