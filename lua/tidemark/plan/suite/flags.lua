-- Works out what `--set`, `--only` and `--repeats` mean for each member of a suite.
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
---@field variants Variant[]
---@field declared table<string, true>  its parameters
---@field options PlanOptions

---An id includes the member, because two members can have equal points, and those must differ in
---results, comparisons and file names.
---@param member string
---@param id string  of a point or a build
---@return string
function M.qualified(member, id)
  local prefix, digits = id:match("^(.-)(%x+)$")
  return prefix .. core.system.sha256(text.canonical({ member, id })):sub(1, #digits)
end

---@param share Share
---@return boolean accepted
local function try_to_set(share, name, value)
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

---A bare name sets the parameter in every member that has it. `ID:NAME` sets it in one, and wins.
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
    elseif not try_to_set(by_id[id], own_name, value) then
      local advice = text.suggest(own_name, tables.keys(by_id[id].declared))
      place:fail("the member '%s' has no parameter '%s'; %s", id, own_name, advice)
    end
  end
  for name, value in tables.sorted_pairs(bare) do
    local accepting = tables.filter(shares, function(share)
      return share.options.params[name] ~= nil or try_to_set(share, name, value)
    end)
    local id = name:match("^(.+):")
    if #accepting == 0 and id then
      place:fail("no member is called '%s'; %s", id, text.suggest(id, tables.keys(by_id)))
    elseif #accepting == 0 then
      local advice = text.suggest(name, tables.keys(all_parameters(shares)))
      place:fail("no member has a parameter '%s'; %s", name, advice)
    end
  end
end

---@class MemberPoint  a point of one member, as `--only` is asked about it
---@field scope table
---@field share Share
---@field all_params table<string, true>  the parameters of all members
---@field is_about_others? boolean  the condition has read a parameter that only other members have

local MEMBER_NAMES = { outer = tables.field("scope") }

---@param point MemberPoint
function MEMBER_NAMES.own(point, name)
  if point.share.declared[name] then
    return point.scope[name], true
  elseif point.all_params[name] and name ~= "member" then
    point.is_about_others = true
    return nil, true
  end
end

---@param point MemberPoint
function MEMBER_NAMES.builtin(point, name)
  local id = point.share.member.id
  if name == "member" then
    return id, true
  elseif name == "point" then
    return M.qualified(id, point.scope.tm.point), true
  elseif name == "params" then
    local params = point.scope.params
    local function parameter(_, key)
      if point.all_params[key] and not point.share.declared[key] then
        point.is_about_others = true
        return nil
      end
      return params[key]
    end
    return setmetatable({}, { __index = parameter, __pairs = getmetatable(params).__pairs }), true
  end
end

---A condition on a parameter that only other members have says nothing about this one.
---@param only string|function
---@param share Share
---@param all_params table<string, true>
---@return fun(p: table): any
local function only_for(only, share, all_params)
  local function test_of(condition)
    local holds = require("tidemark.recipe.expressions").compile(condition, MEMBER_NAMES)
    return function(p)
      local point = { scope = p, share = share, all_params = all_params }
      local answer, failure = problem.attempt(holds, point)
      if failure and not point.is_about_others then
        error(failure, 0)
      end
      return point.is_about_others or answer
    end
  end
  -- The whole is compiled first, so that a message about its syntax quotes all of it.
  local whole = test_of(only)
  return type(only) == "string" and conditions.combine(only, test_of) or whole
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
    local variants, declared = matrix.variants(member.recipe, site, own)
    return { member = member, variants = variants, declared = declared, options = own }
  end)
  share_params(shares, options.params or {})
  local all_params, any_measures = all_parameters(shares), tables.find(shares, measures)
  for _, share in ipairs(shares) do
    share.options.only = options.only and only_for(options.only, share, all_params)
    -- A member that only prepares or cleans up gains nothing from repeats.
    if any_measures and not measures(share) then
      share.options.repeats = nil
    end
  end
  return shares
end

return M
