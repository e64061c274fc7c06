-- Checks that the order of a suite can be kept, and sorts its members by it.
local RELATIONS = require "tidemark.recipe.suite.relations"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---For each relation: which moment of a member waits, and for which moment of the other.
local WAITS = {
  after = { "start", "finish" },
  after_end = { "start", "finish" },
  after_start = { "start", "start" },
  until_done = { "finish", "finish" },
}

---@class Moment  the start or the end of a member
---@field member SuiteMember
---@field waits { moment: Moment, relation?: string }[]
---@field earlier? table<Moment, true>  all that it waits for, however indirectly

---@param members SuiteMember[]
---@param place Place
---@return table<string, { start: Moment, finish: Moment }>
local function moments_of(members, place)
  local moments = {}
  for index, member in ipairs(members) do
    if moments[member.id] then
      local message = "two members are called '%s'; give each its own id"
      place:at(index):at("id"):fail(message, text.printable(member.id))
    end
    local start = { member = member, waits = {} }
    local finish = { member = member, waits = { { moment = start } } }
    moments[member.id] = { start = start, finish = finish }
  end
  for index, member in ipairs(members) do
    for _, relation in ipairs(RELATIONS) do
      local own, others = table.unpack(WAITS[relation])
      for _, id in ipairs(member[relation]) do
        if not moments[id] then
          local advice = text.suggest(id, tables.keys(moments))
          place:at(index):at(relation):fail("no member is called '%s'; %s", id, advice)
        end
        local wait = { moment = moments[id][others], relation = relation }
        table.insert(moments[member.id][own].waits, wait)
      end
    end
  end
  return moments
end

---@param trail { from: Moment, moment: Moment, relation?: string }[]
---@param repeated Moment
---@param places table<SuiteMember, Place>
local function refuse_cycle(trail, repeated, places)
  while trail[1].from ~= repeated do
    table.remove(trail, 1)
  end
  local links = tables.filter(trail, tables.field("relation"))
  local words = tables.map(links, function(link)
    return ("'%s' %s '%s'"):format(link.from.member.id, link.relation, link.moment.member.id)
  end)
  local place = places[links[1].from.member]:at(links[1].relation)
  place:fail("the order is a cycle: %s", text.printable(table.concat(words, ", ")))
end

---@param members SuiteMember[]
---@param place Place  of the suite
---@return SuiteMember[] sorted  as written, but each after those that its start waits for
function M.sort(members, place)
  local moments, places = moments_of(members, place), {}
  for index, member in ipairs(members) do
    places[member] = place:at(index)
  end
  local sorted, trail, entered = {}, {}, {}
  local function visit(moment)
    if moment.earlier then
      return
    elseif entered[moment] then
      refuse_cycle(trail, moment, places)
    end
    entered[moment] = true
    local earlier = {}
    for _, wait in ipairs(moment.waits) do
      table.insert(trail, tables.merge(wait, { from = moment }))
      visit(wait.moment)
      table.remove(trail)
      earlier = tables.merge(earlier, wait.moment.earlier, { [wait.moment] = true })
    end
    moment.earlier = earlier
    if moment == moments[moment.member.id].start then
      table.insert(sorted, moment.member)
    end
  end
  for _, member in ipairs(members) do
    visit(moments[member.id].start)
  end
  for _, member in ipairs(members) do
    visit(moments[member.id].finish)
    local outlasting = tables.filter(member.until_done, function(id)
      return not moments[member.id].start.earlier[moments[id].finish]
    end)
    if member.until_done[1] and not outlasting[1] then
      places[member]:at("until_done"):fail("it would never run, as it starts only after those end")
    end
  end
  return sorted
end

return M
