-- Lists the recorded facts that changed at the same run as a series did.
local facts = require "tidemark.results.facts"
local summaries = require "tidemark.results.history.summary"
local tables = require "tidemark.util.tables"

local M = {}

---A fact says nothing if it also changes in more than this share of the runs around the change, as
---a tag with the date does, or the hosts on a busy cluster.
local RESTLESS_SHARE, RUNS_AROUND = 1 / 3, 6

---@class ChangedFact
---@field name string
---@field before string[]
---@field after string[]

---@alias LeadFinder fun(series: HistorySeries, base: RunSummary, new: RunSummary): ChangedFact[]

---@param decoded table<RunSummary, table<string, Facts>>
---@param run RunSummary
---@param member string
---@return Facts? facts  unless none of the member's trials has ended in that run
local function facts_of(decoded, run, member)
  local own = decoded[run][member] and tables.merge(decoded[run][""], decoded[run][member])
  return own and own.host and own or nil
end

---@return table<string, integer> changes  by fact, from run to run on both sides of a change
---@return integer steps  from one run to the next that were looked at
local function count_changes(decoded, runs, member, ends)
  local counts, steps = {}, 0
  for start, direction in pairs(ends) do
    local last = assert(facts_of(decoded, runs[start], member))
    for distance = 1, RUNS_AROUND do
      local run = runs[start + distance * direction]
      local own = run and facts_of(decoded, run, member)
      for _, changed in ipairs(own and facts.changed(last, own) or {}) do
        counts[changed.name] = (counts[changed.name] or 0) + 1
      end
      last, steps = own or last, steps + (own and 1 or 0)
    end
  end
  return counts, steps
end

---@return ChangedFact[]
local function find(decoded, series, before, after)
  local member = series.point.member or ""
  local base, new = facts_of(decoded, before, member), facts_of(decoded, after, member)
  local changed = base and new and facts.changed(base, new) or {}
  if not changed[1] then
    return changed
  end
  local ends = { [before.position] = -1, [after.position] = 1 }
  local counts, steps = count_changes(decoded, series.scope.runs, member, ends)
  return tables.map(changed, function(fact)
    local is_restless = (counts[fact.name] or 0) > RESTLESS_SHARE * steps
    return not is_restless and { name = fact.name, before = fact.base, after = fact.new } or nil
  end)
end

---@return LeadFinder finder  which remembers its answers, since many series change together
function M.finder()
  local found = {}
  local decoded = tables.memo(function(run)
    return summaries.decode(run.dir, "facts", run.facts)
  end)
  return function(series, before, after)
    local key = ("%d %d %s"):format(before.number, after.number, series.point.member or "")
    found[key] = found[key] or find(decoded, series, before, after)
    return found[key]
  end
end

return M
