-- Simulates nightly runs, and replays them night by night through the detector of `history`.
local find = require("tidemark.core").changes.find

local M = {}

M.THRESHOLD = 0.05

-- `level(night, index)` gives the true level of a series, and `draw(index)` its noise as a share.
function M.series(count, nights, draw, level)
  local all = {}
  for index = 1, count do
    all[index] = {}
    for night = 1, nights do
      all[index][night] = 100 * (level and level(night, index) or 1) * math.exp(draw(index))
    end
  end
  return all
end

-- Returns the steps and drifts, and the hosts that stand out, as known after that night.
function M.reported(all, night)
  local reported = {}
  for _, change in ipairs(find(all, night, M.THRESHOLD)) do
    reported[#reported + 1] = change.kind ~= "outlier" and change.kind ~= "suspect" and change
      or nil
  end
  return reported
end

-- Counts the times that a series has a finding, in either direction, and had none the night before.
function M.alarms(all, first_night, last_night)
  local alarms, before = 0, {}
  for night = first_night, last_night do
    local now = {}
    for _, change in ipairs(M.reported(all, night)) do
      alarms = alarms + ((before[change.series] or now[change.series]) and 0 or 1)
      now[change.series] = true
    end
    before = now
  end
  return alarms
end

-- Returns the first fall that is reported of each series, by its index, with the `night` of that.
function M.first_falls(all, first_night, last_night)
  local falls = {}
  for night = first_night, last_night do
    for _, change in ipairs(M.reported(all, night)) do
      if change.after < change.before and not falls[change.series] then
        falls[change.series], change.night = change, night
      end
    end
  end
  return falls
end

-- Returns the share of the first `count` series whose fall `holds`.
function M.share(falls, count, holds)
  local found = 0
  for index = 1, count do
    found = found + (falls[index] and (not holds or holds(falls[index])) and 1 or 0)
  end
  return found / count
end

return M
