-- Says why an entry of `expect` applies to no point. It may be for points that the flags of this
-- run leave out. Otherwise it checks nothing, and is probably misspelt.
local dependence = require "tidemark.plan.references.dependence"
local expectations = require "tidemark.recipe.expectations"
local series = require "tidemark.recipe.series"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local MOST_KNOWN = 12

local WORDS = { class = "class", ["nodes.label"] = "label", ["nodes.environment"] = "environment" }

---@param wanted any
---@param values table<string, any>
---@return string
local function advice_on(wanted, values)
  local known = {}
  for _, value in pairs(values) do
    known[#known + 1] = text.brief(value)
  end
  known = tables.sorted_by(known, text.natural_key)
  local advice = text.suggest(text.brief(wanted), known)
  if #known > MOST_KNOWN and advice:find("^known") then
    return ("known: %s, ..."):format(table.concat(known, ", ", 1, MOST_KNOWN))
  end
  return advice
end

---@param coverage Coverage
---@param subject string  a condition's path, or the text of a `where`
---@return boolean  true if --set or --resource may have given the points other values in it
local function is_set(coverage, subject)
  local flags, declared = coverage.subject.flags, coverage.declared[subject]
  local is_derived = declared and not next(declared)
  for name in pairs(flags.params or {}) do
    if is_derived or subject:find(name:gsub("^.*:", ""):match("^[^.]*"), 1, true) then
      return true
    end
  end
  return next(flags.resources or {}) ~= nil and (is_derived or not declared)
end

---@param coverage Coverage
---@param subject string  as for `is_set`
---@return boolean  true if without the flags there could be points that differ in it
local function is_narrowed(coverage, subject)
  return coverage.subject.flags.only ~= nil or coverage.is_uncertain or is_set(coverage, subject)
end

---@param coverage Coverage
---@param check CheckedEntry
---@param paths string[]  of the conditions that no point meets
---@param where? string|function  if that is what no point meets
---@return boolean  true if the entry could apply on no other site that it is for, and no other day
local function is_hopeless(coverage, check, paths, where)
  local subject = coverage.subject
  if not subject.dependence or check.is_inherited or coverage.is_uncertain then
    return false
  end
  local found = dependence.among(subject.dependence, paths, where)
  -- A point that is skipped may lack the parameters that are computed.
  return not (found.cluster or found.site and (coverage.has_partial or not check.entry.site))
end

---@param coverage Coverage
---@param check CheckedEntry
---@param path string
---@param wanted any
local function refuse_unknown(coverage, check, path, wanted)
  local word, subject = WORDS[path], coverage.subject
  local defined = (subject.defined or {})[word]
  -- A point that is skipped or left out may have had parameters that the others lack.
  local knows_params = coverage.with + coverage.without > 0
    and not (subject.has_only_points and subject.flags.only)
  if defined and not defined[wanted] and check.entry.site then
    local advice = text.suggest(wanted, tables.keys(defined))
    check.place:at(word):fail("the site has no %s '%s'; %s", word, wanted, advice)
  elseif path:find("^params%.") and not coverage.declared[path] and knows_params then
    local name = path:sub(#"params." + 1)
    local advice = text.suggest(name, tables.keys(subject.params))
    check.place:at("params"):fail("the recipe has no parameter '%s'; %s", name, advice)
  end
end

---@param coverage Coverage
---@param path string
---@param wanted any  which no point has
---@return boolean  true if a point that was left out may have had it
local function could_exist(coverage, path, wanted)
  local defined, declared = (coverage.subject.defined or {})[WORDS[path]], coverage.declared[path]
  if defined then
    return defined[wanted] ~= nil
  elseif WORDS[path] then
    return not advice_on(wanted, coverage.seen[path]):find("^did you mean")
  elseif declared and next(declared) and not coverage.subject.has_only_points then
    return declared[series.comparable(wanted)] ~= nil
  end
  return declared ~= false or not path:find("^params%.")
end

---@class Unmatched  why an entry checks nothing
---@field complaint string
---@field field string  of the entry, at which the fault lies
---@field advice? string
---@field is_refused? boolean  otherwise it gets a warning

---@param coverage Coverage
---@param check CheckedEntry
---@param path string
---@param wanted any  which no point has
---@return Unmatched
local function lack_of(coverage, check, path, wanted)
  local word, declared = WORDS[path], is_narrowed(coverage, path) and coverage.declared[path]
  local named = word and ("the %s '%s'"):format(word, wanted)
    or ("%s=%s"):format(path:gsub("^params%.", ""), text.brief(wanted))
  local paths = { path, could_exist(coverage, path, wanted) and "where" or nil }
  -- 0.1.0 only warned of a label.
  local is_released = not check.file and expectations.is_plain(check.entry)
  return {
    complaint = "no point has " .. named,
    field = word or path:match("^%a+"),
    advice = advice_on(wanted, tables.merge(coverage.seen[path], declared)),
    is_refused = not (is_released or is_set(coverage, path))
      and is_hopeless(coverage, check, paths),
  }
end

---Raises for an entry that names what does not exist. A class may bring parameters of its own, so
---the conditions are taken in order, with the class first.
---@param coverage Coverage  that has all its points
---@param check CheckedEntry  that applies to none
---@return Unmatched? unmatched  nil if the flags of the run explain it
function M.why(coverage, check)
  local conditions, is_left_out = expectations.conditions(check.entry), false
  for path, wanted in tables.sorted_pairs(conditions) do
    local may_differ = is_narrowed(coverage, path)
    is_left_out = is_left_out or may_differ
    if coverage.seen[path][series.comparable(wanted)] == nil then
      refuse_unknown(coverage, check, path, wanted)
      if not (may_differ and could_exist(coverage, path, wanted)) then
        return lack_of(coverage, check, path, wanted)
      elseif WORDS[path] then
        return nil
      end
    end
  end
  local where = check.is_named and check.entry.where or nil
  if where then
    local all_names = table.concat(tables.keys(coverage.subject.params), " ")
    is_left_out = is_narrowed(coverage, type(where) == "string" and where or all_names)
  end
  if is_left_out then
    return nil
  end
  local paths = tables.extend(tables.keys(conditions), { "where" })
  return {
    complaint = where and "its where holds for no point" or "no point meets all its conditions",
    field = where and "where" or check.entry.params and "params" or "metric",
    is_refused = is_hopeless(coverage, check, paths, where),
  }
end

return M
