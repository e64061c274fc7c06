-- Says which points an entry of `expect` applies to, and what its numbers are there. Planning and
-- the judge both ask here, so that they cannot disagree.
local problem = require "tidemark.util.problem"
local series = require "tidemark.recipe.series"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local units = require "tidemark.util.units"

local M = {}

---@class Expectation  an entry of `expect`, as recipe/fields/expect.lua describes it
---@field metric string
---@field min? number|function
---@field max? number|function
---@field value? number|function
---@field tolerance? string|number|(string|number)[]
---@field unit? string
---@field key? table<string, any>
---@field params? table<string, any>
---@field nodes? table<string, any>
---@field label? string|number
---@field environment? string
---@field class? string
---@field site? string
---@field where? string|function
---@field position? string  where it was written, if that is not the recipe
---@field has_functions? true  of a frozen entry, which lacks them

---@alias ExpectationPoint { id: string, params: table, nodes: table, class?: string }

local IS_PLAIN = tables.set({ "metric", "key", "label", "min", "max" })

---@param entry Expectation  a frozen one
---@return boolean  whether 0.1.0 understands it
function M.is_plain(entry)
  return tables.all(tables.keys(entry), function(field)
    return IS_PLAIN[field]
  end)
end

local FORMS = 'write "5%" for the worse side, or { "-5%", "+10%" } for both sides'

---@param written string|number
---@return string? sign, number? share
local function signed_share(written)
  local plain = text.trim(text.scalar(written)):gsub("^−", "-"):gsub("^%+/?%-", "±")
  local sign = plain:match("^[+-]") or plain:match("^±") or ""
  return sign, (units.share(plain:sub(#sign + 1)))
end

---One share with a sign is refused, since on the better side it would let every loss pass.
---@param given string|number|(string|number)[]
---@return { below?: number, above?: number, worse?: number }? shares
---@return string? message
function M.tolerance(given)
  if type(given) ~= "table" then
    local sign, share = signed_share(given)
    if share and (sign == "" or sign == "±") then
      return sign == "" and { worse = share } or { below = share, above = share }
    end
  elseif #given == 2 then
    local low_sign, below = signed_share(given[1])
    local high_sign, above = signed_share(given[2])
    local is_below = below and (low_sign == "-" or below == 0)
    if is_below and above and (high_sign == "+" or high_sign == "" or above == 0) then
      return { below = below, above = above }
    end
  end
  return nil, ('"%s" is not clear; %s'):format(text.printable(text.brief(given)), FORMS)
end

---@param entry Expectation
---@param field string
---@param p table
---@return any value
local function call(entry, field, p)
  local ok, value = problem.pcall(entry[field], p)
  if not ok and problem.is(value) then
    error(value, 0)
  elseif not ok then
    problem.usage("%s raised an error: %s", field, value)
  end
  return value
end

---@param conditions table<string, any>  gains the values, by dotted name
---@param name string
---@param wanted any
local function flatten(conditions, name, wanted)
  if type(wanted) ~= "table" or tables.is_list(wanted) and name:find(".", 1, true) then
    conditions[name] = wanted
    return
  end
  for field, inner in pairs(wanted) do
    flatten(conditions, name .. "." .. field, inner)
  end
end

---@param entry Expectation
---@return table<string, any> conditions  the values that it asks of a point, by their paths in it
local function conditions_of(entry)
  local conditions = { class = entry.class }
  conditions["nodes.label"], conditions["nodes.environment"] = entry.label, entry.environment
  flatten(conditions, "params", entry.params)
  flatten(conditions, "nodes", entry.nodes)
  return conditions
end

---A parameter's own name may have a dot in it.
---@param holder any
---@param path string
---@return any value
local function at_path(holder, path)
  if type(holder) ~= "table" or holder[path] ~= nil then
    return (type(holder) == "table" and holder or {})[path]
  end
  local first, rest = path:match("^([^.]*)%.(.*)")
  return first and at_path(holder[first], rest)
end

M.conditions, M.at_path = conditions_of, at_path

---@param names string[]
---@param holder table
---@return string? text  equal for holders that have the same values; nil if one is missing
local function text_of(names, holder)
  local texts = {}
  for index, name in ipairs(names) do
    local value = at_path(holder, name)
    if value == nil then
      return nil
    end
    local is_exact = name == "class" or name == "nodes.label" or name == "nodes.environment"
    texts[index] = is_exact and text.canonical(value) or series.comparable(value)
  end
  return table.concat(texts)
end

---A file of references has entries for each of many points, so they are looked up and not tried.
---@param entries Expectation[]
---@param site? string  the name of the run's site
---@return fun(point: ExpectationPoint): integer[]  those that name the point; `where` is not asked
function M.matcher(entries, site)
  local groups = {}
  for index, entry in ipairs(entries) do
    if (entry.site or site) == site then
      local conditions = conditions_of(entry)
      local names = tables.keys(conditions)
      local id, values = table.concat(names, "\0"), assert(text_of(names, conditions))
      groups[id] = groups[id] or { names = names, by_values = {} }
      groups[id].by_values[values] = tables.extend(groups[id].by_values[values] or {}, { index })
    end
  end
  return function(point)
    local found = {}
    for _, group in pairs(groups) do
      tables.extend(found, group.by_values[text_of(group.names, point)])
    end
    table.sort(found)
    return found
  end
end

---Raises a Problem if the entry's `where` is at fault.
---@param entry Expectation
---@param point ExpectationPoint
---@param p table  the point, as functions see it
---@param parts? table<string, true>  the names in the metric's keys, if those are known yet
---@return boolean  true if its `where` holds at the point, or does for some key that there may be
function M.meets_where(entry, point, p, parts)
  local where = entry.where
  if type(where) == "string" then
    return require("tidemark.recipe.conditions").may_hold(where, point, p, parts or {})
  end
  return not where or call(entry, "where", p) and true or false
end

---Raises a Problem if a function gives no number, since the entry would then check nothing. A plain
---bound may be false on purpose, as with a parameter that the user has not set.
---@param entry Expectation
---@param p table  the point, as functions see it
---@return Required numbers  in the entry's unit, and without its tolerance
function M.resolve(entry, p)
  local numbers = {}
  for _, field in ipairs({ "min", "max", "value" }) do
    local number = entry[field]
    if type(number) == "function" then
      number = call(entry, field, p)
      if number == false and field ~= "value" and not entry.value then
        number = nil
      elseif not text.is_finite(number) then
        local given = type(number) == "string" and ("the text '%s'"):format(text.printable(number))
          or type(number) == "table" and "a table"
          or tostring(number)
        local advice = number == nil and "; to leave points out, use where" or ""
        problem.usage("%s returned %s, not a number%s", field, given, advice)
      end
    end
    numbers[field] = number
  end
  return numbers
end

---Two entries that cover one value agree on each condition that both have, so names are enough.
---@param entry Expectation
---@return table<any, any>
local function all_conditions(entry)
  local conditions = conditions_of(entry)
  flatten(conditions, "key", entry.key)
  conditions.site = entry.site
  if entry.where then
    conditions[type(entry.where) == "string" and "where " .. entry.where or entry.where] = true
  end
  return conditions
end

---@param specific Expectation
---@param general Expectation  that covers the same value
---@return boolean  true if both are references, and the first has the other's conditions and more
function M.overrides(specific, general)
  if not (specific.value and general.value) then
    return false
  end
  local further = all_conditions(specific)
  for condition in pairs(all_conditions(general)) do
    if further[condition] == nil then
      return false
    end
    further[condition] = nil
  end
  return next(further) ~= nil
end

return M
