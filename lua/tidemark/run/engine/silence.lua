-- Words the message of a trial that `silence` has stopped: which ranks fell silent, and when.
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local units = require "tidemark.util.units"

local M = {}

---At most so many ranges of ranks, and so many hosts, are named in one list.
local NAMED = 4

---A rank's file may take these seconds to show on another node.
local FILE_DELAY = 0.5

---@param ranks SilentRank[]
---@return string words  such as "ranks 0-3,8 on n[1-2]"
local function named(ranks)
  ranks = tables.extend({}, ranks)
  table.sort(ranks, function(a, b)
    return a.rank < b.rank
  end)
  local ranges, hosts, has_host, first = {}, {}, {}, nil
  for index, rank in ipairs(ranks) do
    first = first or rank.rank
    if (ranks[index + 1] or {}).rank ~= rank.rank + 1 then
      ranges[#ranges + 1] = first == rank.rank and tostring(first) or first .. "-" .. rank.rank
      first = nil
    end
    hosts[#hosts + 1] = not has_host[rank.host] and rank.host or nil
    has_host[rank.host] = true
  end
  local who = (#ranks == 1 and "rank " or "ranks ") .. table.concat(ranges, ",")
  if #ranges > NAMED then
    who = ("%d ranks (%s,...)"):format(#ranks, table.concat(ranges, ",", 1, NAMED))
  end
  local where = text.hosts(hosts)
  if select(2, where:gsub(",", "")) >= NAMED then
    where = ("%d hosts (%s,...)"):format(#hosts, text.hosts({ table.unpack(hosts, 1, NAMED) }))
  end
  return who .. " on " .. where
end

---The ranks are parted at the longest pause between their last outputs. The first pause would
---often be an accident of how they started.
---@param ranks SilentRank[]  that have printed; at least two
---@param resolution number  seconds; a smaller difference may be an error of measurement
---@return string
local function order_of(ranks, resolution)
  table.sort(ranks, function(a, b)
    return a.seconds > b.seconds or a.seconds == b.seconds and a.rank < b.rank
  end)
  local count, longest = 0, 0.0
  for index = 1, #ranks - 1 do
    local pause = ranks[index].seconds - ranks[index + 1].seconds
    if pause > longest then
      count, longest = index, pause
    end
  end
  local spread = ranks[1].seconds - ranks[#ranks].seconds
  if spread <= resolution then
    return named(ranks) .. " fell silent together"
  elseif longest <= resolution then
    local form = "%s fell silent one after another over %s"
    return form:format(named(ranks), units.format_time(spread))
  end
  local form = "%s fell silent first, %s before the rest"
  return form:format(named(table.move(ranks, 1, count, 1, {})), units.format_time(longest))
end

---A rank whose reports broke off may have printed since its last one, so it has no place in the
---order.
local STATES = {
  { "busy", "stopped responding" },
  { "ended", "had ended" },
  { "never", "never printed" },
}

---@param silence SilenceRecord
---@return string
function M.message(silence)
  local parts = { "printed nothing for " .. units.format_time(silence.limit) }
  local by_state, count = { idle = {}, busy = {}, ended = {}, never = {} }, 0
  for _, rank in pairs(silence.ranks) do
    table.insert(by_state[rank.state], rank)
    count = count + 1
  end
  local printed = by_state.idle
  if count == #by_state.never and silence.has_output == false then
    parts[1] = parts[1] .. ", from its start"
  end
  if #printed > 1 then
    parts[2] = order_of(printed, 2 * silence.tick + FILE_DELAY)
  elseif #printed == 1 and count > 1 then
    local form = count == #by_state.never + 1 and "only %s had printed" or "%s fell silent"
    parts[2] = form:format(named(printed))
  end
  for _, state in ipairs(count > 1 and STATES or {}) do
    local ranks = by_state[state[1]]
    parts[#parts + 1] = ranks[1] and named(ranks) .. " " .. state[2] or nil
  end
  parts[#parts + 1] = silence.has_survivors and "some of its processes may be left" or nil
  return table.concat(parts, "; ")
end

return M
