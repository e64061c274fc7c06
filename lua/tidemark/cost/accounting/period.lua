-- The period that a report on costs covers, and the time zone of its dates.
local calendar = require "tidemark.util.calendar"
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local problem = require "tidemark.util.problem"
local text = require "tidemark.util.text"

local M = {}

---@class Period
---@field from? integer  seconds since 1970
---@field to? integer  the first second after the period
---@field zone string

---The name is checked here because the C library silently uses UTC for one that it does not know.
---@param name string
local function enter_zone(name)
  local path = (os.getenv("TZDIR") or "/usr/share/zoneinfo") .. "/" .. name
  local rules = fs.kind(path) == "file" and fs.read(path) or ""
  if name ~= "UTC" and not rules:find("^TZif") then
    local advice = "write a name from this machine's zoneinfo, such as Europe/Oslo, or UTC"
    problem.usage("--timezone: '%s' is not known; %s", text.printable(name), advice)
  end
  problem.check(core.accounts.use_time_zone(name))
end

---@return string
local function present_zone()
  local named = (os.getenv("TZ") or ""):match("^:?(.+)")
  local linked = (core.system.realpath("/etc/localtime") or ""):match("zoneinfo/(.+)$")
  return named or linked or tostring(os.date("%Z"))
end

---@param flag string
---@param written? string
---@return integer?
local function instant(flag, written)
  if not written then
    return nil
  end
  local seconds, message = calendar.instant(text.trim(written))
  return seconds or problem.usage("%s: %s", flag, message)
end

---Reads the period, and switches this process to its time zone.
---@param given { since?: string, until?: string, timezone?: string }
---@return Period
function M.enter(given)
  if given.timezone then
    enter_zone(given.timezone)
  end
  local from, to = instant("--since", given.since), instant("--until", given["until"])
  if from and from >= (to or math.huge) then
    problem.usage("--until is not after --since; it is the first moment outside the period")
  end
  return { from = from, to = to, zone = present_zone() }
end

---Fills in a missing start or end, since sacct needs both. The default is the month so far.
---@param period Period  changed in place
---@return Period period
function M.close(period)
  -- A job that has ended in this very second is inside.
  period.to = period.to or math.max(os.time(), period.from or 0) + 1
  local last = os.date("*t", period.to - 1)
  period.from = period.from or os.time({ year = last.year, month = last.month, day = 1, hour = 0 })
  return period
end

---@param period Period
---@return { since?: string, until?: string, timezone: string }
function M.view(period)
  return {
    since = period.from and calendar.format(period.from),
    ["until"] = period.to and calendar.format(period.to),
    timezone = period.zone,
  }
end

---@param view { since?: string, until?: string, timezone: string }
---@return string sentence
function M.describe(view)
  local from, to = view.since or "the start of the dump", view["until"] or "the end of the dump"
  return ("From %s up to %s, in the time zone %s."):format(from, to, text.printable(view.timezone))
end

return M
