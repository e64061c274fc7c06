-- Shares the flags of a run out among the members of a suite.
local conditions = require "tidemark.plan.suite.conditions"
local core = require "tidemark.core"
local matrix = require "tidemark.plan.matrix"
local origin = require "tidemark.recipe.lua.origin"
local overrides = require "tidemark.plan.overrides"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@class Share  what one member is planned with
---@field member SuiteMember
---@field blocks Block[]
---@field declared table<string, true>  its parameters
---@field options PlanOptions

---Two members can have equal points, which must differ in results, comparisons and file names.
---@param member string
---@param id string  of a point or a build
---@return string
function M.qualified(member, id)
  local prefix, digits = id:match("^(.-)(%x+)$")
  return prefix .. core.system.sha256(text.canonical({ member, id })):sub(1, #digits)
end

---@param share Share
---@return boolean accepted
local function offer(share, name, value)
  local recipe = share.member.recipe
  local ok, raised = pcall(overrides.declare, { [name] = value }, recipe, share.declared)
  if ok then
    share.options.params[name] = value
  elseif not problem.is(raised) then
    error(raised, 0)
  end
  return ok
end

---@param shares Share[]
---@return table<string, true> names
local function all_parameters(shares)
  return tables.merge(table.unpack(tables.map(shares, tables.field("declared"))))
end

---`ID:NAME` is for one member, and wins; a bare name is for every member that has it.
---@param shares Share[]
---@param params table<string, any>
local function share_params(shares, params)
  local by_id, bare, place = {}, {}, origin.named("--set")
  for _, share in ipairs(shares) do
    by_id[share.member.id] = share
  end
  for name, value in tables.sorted_pairs(params) do
    local id, own_name = name:match("^(.+):(.+)$")
    if not by_id[id] then
      bare[name] = value
    elseif not offer(by_id[id], own_name, value) then
      local advice = text.suggest(own_name, tables.keys(by_id[id].declared))
      place:fail("the member '%s' has no parameter '%s'; %s", id, own_name, advice)
    end
  end
  for name, value in tables.sorted_pairs(bare) do
    local takers = tables.filter(shares, function(share)
      return share.options.params[name] ~= nil or offer(share, name, value)
    end)
    local id = name:match("^(.+):")
    if #takers == 0 and id then
      place:fail("no member is called '%s'; %s", id, text.suggest(id, tables.keys(by_id)))
    elseif #takers == 0 then
      local advice = text.suggest(name, tables.keys(all_parameters(shares)))
      place:fail("no member has a parameter '%s'; %s", name, advice)
    end
  end
end

---A condition on a parameter that only other members have says nothing about this one.
---@param only string|function
---@param share Share
---@param anyones table<string, true>
---@return fun(p: table): any
local function condition_for(only, share, anyones)
  local holds = require("tidemark.recipe.expressions").predicate(only)
  return function(p)
    local is_foreign = false
    local function look_up(_, name)
      if name == "member" and not share.declared.member then
        return share.member.id
      elseif name == "point" and not anyones.point then
        return M.qualified(share.member.id, p.point)
      elseif anyones[name] and not share.declared[name] then
        is_foreign = true
        return nil
      end
      return p[name]
    end
    local ok, answer = pcall(holds, setmetatable({}, { __index = look_up }))
    if not ok and not is_foreign then
      error(answer, 0)
    end
    return is_foreign or answer
  end
end

---@param only string|function
---@param share Share
---@param anyones table<string, true>
---@return fun(p: table): any
local function only_for(only, share, anyones)
  -- Reading the whole first gives a mistake in it its message.
  local whole = condition_for(only, share, anyones)
  if type(only) ~= "string" then
    return whole
  end
  return conditions.combine(only, function(condition)
    return condition_for(condition, share, anyones)
  end)
end

---@param share Share
local function measures(share)
  return share.member.recipe.metrics or share.member.recipe.parse
end

---@param members SuiteMember[]
---@param site Site
---@param options PlanOptions
---@return Share[]
function M.share(members, site, options)
  local shares = tables.map(members, function(member)
    local own = tables.merge(options, { site = site, params = {}, is_member = true })
    own.site_file = type(options.site) == "string" and options.site or nil
    local blocks, declared = matrix.blocks(member.recipe, site, own)
    return { member = member, blocks = blocks, declared = declared, options = own }
  end)
  share_params(shares, options.params or {})
  local anyones, any_measures = all_parameters(shares), tables.find(shares, measures)
  for _, share in ipairs(shares) do
    share.options.only = options.only and only_for(options.only, share, anyones)
    -- A member that only prepares or clears up gains nothing from repeats.
    if any_measures and not measures(share) then
      share.options.repeats = nil
    end
  end
  return shares
end

return M
