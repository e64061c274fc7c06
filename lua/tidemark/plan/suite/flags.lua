-- Works out what `--set`, `--only` and `--repeats` mean for each member of a suite.
local core = require "tidemark.core"
local guard = require "tidemark.recipe.guard"
local origin = require "tidemark.recipe.lua.origin"
local overrides = require "tidemark.plan.overrides"
local problem = require "tidemark.util.problem"
local sites = require "tidemark.recipe.site"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local variants = require "tidemark.plan.variants"

local M = {}

---@class MemberToPlan: SuiteMember
---@field variants Variant[]
---@field declared table<string, true>  its parameters
---@field options PlanOptions
---@field unfit? string  in a library, why it does not fit the site

---An id includes the member, because two members can have equal points, and those must differ in
---results, comparisons and file names.
---@param member string
---@param id string  of a point or a build
---@return string
function M.qualified(member, id)
  local prefix, digits = id:match("^(.-)(%x+)$")
  return prefix .. core.system.sha256(text.canonical({ member, id })):sub(1, #digits)
end

---@param member MemberToPlan
---@return boolean accepted
local function try_to_set(member, name, value)
  local recipe = member.recipe
  local ok, raised = pcall(overrides.declare, { [name] = value }, recipe, member.declared)
  if ok then
    member.options.params[name] = value
  elseif not problem.is(raised) then
    error(raised, 0)
  end
  return ok
end

---@param members MemberToPlan[]
---@return table<string, true> names
local function all_parameters(members)
  local names = {}
  for _, member in ipairs(members) do
    for name in pairs(member.declared) do
      names[name] = true
    end
  end
  return names
end

---A bare name sets the parameter in every member that has it. `ID:NAME` sets it in one, and wins.
---@param members MemberToPlan[]
---@param params table<string, any>
local function set_params(members, params)
  local by_id, bare, place = {}, {}, origin.named("--set")
  for _, member in ipairs(members) do
    by_id[member.id] = member
  end
  for name, value in tables.sorted_pairs(params) do
    local id, own_name = name:match("^(.+):(.+)$")
    if not by_id[id] then
      bare[name] = value
    elseif not (try_to_set(by_id[id], own_name, value) or by_id[id].failure) then
      local advice = text.suggest(own_name, tables.keys(by_id[id].declared))
      place:fail("the member '%s' has no parameter '%s'; %s", id, own_name, advice)
    end
  end
  for name, value in tables.sorted_pairs(bare) do
    local accepting = tables.filter(members, function(member)
      return member.options.params[name] ~= nil or try_to_set(member, name, value)
    end)
    local id = name:match("^(.+):")
    if #accepting == 0 and id then
      place:fail("no member is called '%s'; %s", id, text.suggest(id, tables.keys(by_id)))
    elseif #accepting == 0 then
      local advice = text.suggest(name, tables.keys(all_parameters(members)))
      local broken = tables.find(members, tables.field("failure"))
      advice = broken and advice .. "\n  it may be one of this recipe: " .. broken.failure or advice
      place:fail("no member has a parameter '%s'; %s", name, advice)
    end
  end
end

---A parameter's new values go to the members for which `--set` would set it.
---@param members MemberToPlan[]  that have no parameters set yet
---@param added Addition
local function add(members, added)
  set_params(members, added.field == "params" and { [added.name] = added.value } or {})
  for _, member in ipairs(members) do
    local own = member.options
    local name = added.field == "resources" and added.name or next(own.params or {})
    own.params = {}
    if name then
      own.added = tables.extend(own.added or {}, { tables.merge(added, { name = name }) })
    end
  end
end

---@class MemberPoint  a point of one member, as `--only` is asked about it
---@field scope? table  absent if the member has no points, so that only its id is known
---@field member MemberToPlan
---@field all_params table<string, true>  the parameters of all members
---@field is_about_others? boolean  the condition has read a parameter that only other members have

local MEMBER_NAMES = { outer = tables.field("scope") }

---@param point MemberPoint
function MEMBER_NAMES.own(point, name)
  if point.scope and point.member.declared[name] then
    return point.scope[name], true
  elseif (point.all_params[name] or not point.scope) and name ~= "member" then
    point.is_about_others = true
    return nil, true
  end
end

---@param point MemberPoint
function MEMBER_NAMES.builtin(point, name)
  local id = point.member.id
  if name == "member" then
    return id, true
  elseif name == "point" then
    return M.qualified(id, point.scope.tm.point), true
  elseif name == "params" then
    local params = point.scope.params
    local function parameter(_, key)
      if point.all_params[key] and not point.member.declared[key] then
        point.is_about_others = true
        return nil
      end
      return params[key]
    end
    return setmetatable({}, { __index = parameter, __pairs = getmetatable(params).__pairs }), true
  end
end

local DEPTH = { ["("] = 1, ["["] = 1, ["{"] = 1, [")"] = -1, ["]"] = -1, ["}"] = -1 }

---@param expression string
---@return { text: string, first: integer, last: integer }[]  with the outermost brackets
local function outer_tokens(expression)
  local outer, depth, from = {}, 0, 1
  for _, token in ipairs((core.source.tokens(expression))) do
    local first, last = expression:find(token, from, true)
    local before = depth
    depth, from = depth + (DEPTH[token] or 0), last + 1
    if before == 0 or depth == 0 then
      table.insert(outer, { text = token, first = first, last = last })
    end
  end
  return outer
end

---@param expression string
---@param operator "and"|"or"
---@return string[]
local function operands(expression, operator)
  local parts, from = {}, 1
  for _, token in ipairs(outer_tokens(expression)) do
    if token.text == operator then
      parts[#parts + 1], from = expression:sub(from, token.first - 1), token.last + 1
    end
  end
  parts[#parts + 1] = expression:sub(from)
  return parts
end

---Splits an expression at `and` and `or`, so that each condition in it is decided by itself.
---@param expression string  valid Lua
---@param test_of fun(condition: string): fun(p: table): any
---@return fun(p: table): any
local function combine(expression, test_of)
  for _, operator in ipairs({ "or", "and" }) do
    local parts = operands(expression, operator)
    if #parts > 1 then
      local tests = tables.map(parts, function(part)
        return combine(part, test_of)
      end)
      local quantifier = operator == "or" and tables.any or tables.all
      return function(p)
        return quantifier(tests, function(test)
          return test(p)
        end)
      end
    end
  end
  local outer = outer_tokens(expression)
  if #outer == 2 and outer[1].text == "(" then
    return combine(expression:sub(outer[1].last + 1, outer[2].first - 1), test_of)
  end
  return test_of(expression:match("^%s*(.-)%s*$"))
end

---A condition on a parameter that only other members have says nothing about this one.
---@param only string|function
---@param member MemberToPlan
---@param all_params table<string, true>
---@return fun(p: table): any
local function only_for(only, member, all_params)
  local function test_of(condition)
    local holds = require("tidemark.recipe.expressions").compile(condition, MEMBER_NAMES)
    return function(p)
      local point = { scope = p, member = member, all_params = all_params }
      local answer, failure = problem.attempt(holds, point)
      if failure and not point.is_about_others then
        failure.place = origin.named("--only")
        error(failure, 0)
      end
      return point.is_about_others or answer
    end
  end
  -- The whole is compiled first, so that a message about its syntax quotes all of it.
  local whole = test_of(only)
  return type(only) == "string" and combine(only, test_of) or whole
end

---@param member MemberToPlan
local function measures(member)
  return member.recipe.metrics or member.recipe.parse or member.recipe.telemetry
end

---Calls `action` for a member. In a library, a problem that is the member's own is noted in it, so
---that the others go on. A mistake in a flag or the site, or Slurm's failure, concerns them all.
---@param member MemberToPlan
---@param action function
---@param ... any
---@return any first, any second
function M.attempt(member, action, ...)
  if member.failure or member.unfit then
    return nil
  elseif not member.options.in_library then
    return action(...)
  end
  local first, second = guard.attempt(member.path or member.id, action, ...)
  if not problem.is(second) then
    return first, second
  end
  local place, site = second.place, member.options.site --[[@as Site]]
  local is_outside = place and (place:is_flag() or place:shares_root(sites.place(site)))
  if second.code == "ESLURM" or is_outside then
    error(second, 0)
  end
  member.failure = second.message
end

---@param listed SuiteMember[]
---@param site Site
---@param options PlanOptions
---@return MemberToPlan[]
function M.apply(listed, site, options)
  local members = tables.map(listed, function(member)
    local own = tables.merge(options, { site = site, params = {}, is_member = true })
    own.added, own.member = nil, member.id
    own.site_file = type(options.site) == "string" and options.site or nil
    member = tables.merge(member, { options = own })
    local all, declared = M.attempt(member, variants.of, member.recipe, site, own)
    member.variants = all or {}
    member.declared = declared or tables.set(tables.keys(member.recipe.params or {}))
    return member
  end)
  for _, added in ipairs(options.added or {}) do
    add(members, added)
  end
  set_params(members, options.params or {})
  local all_params, any_measures = all_parameters(members), tables.find(members, measures)
  for _, member in ipairs(members) do
    member.options.only = options.only and only_for(options.only, member, all_params)
    -- A member that only prepares or cleans up gains nothing from repeats.
    if any_measures and not measures(member) then
      member.options.repeats, member.options.paired, member.options.against = nil, nil, nil
    end
  end
  return members
end

return M
