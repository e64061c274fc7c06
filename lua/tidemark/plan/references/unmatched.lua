-- Says why an entry of `expect` applies to no point. It may be for points that the flags of this
-- run leave out. Otherwise it checks nothing, and is probably misspelt.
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
---@return boolean  true if without the flags there could be points that differ in it
local function is_narrowed(coverage, subject)
  local flags, declared = coverage.subject.flags, coverage.declared[subject]
  local is_derived = declared and not next(declared)
  for name in pairs(flags.params or {}) do
    if is_derived or subject:find(name:gsub("^.*:", ""):match("^[^.]*"), 1, true) then
      return true
    end
  end
  local has_resources = next(flags.resources or {}) and (is_derived or not declared)
  return (flags.only or coverage.is_uncertain or has_resources) and true or false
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

---Raises for an entry that no run on this site could use. A class may bring parameters of its own,
---so the conditions are taken in order, with the class first.
---@param coverage Coverage  that has all its points
---@param check CheckedEntry  that applies to none
---@return string? complaint, string? field, string? advice
function M.why(coverage, check)
  local is_left_out = false
  for path, wanted in tables.sorted_pairs(expectations.conditions(check.entry)) do
    local word, may_differ = WORDS[path], is_narrowed(coverage, path)
    is_left_out = is_left_out or may_differ
    if coverage.seen[path][series.comparable(wanted)] == nil then
      refuse_unknown(coverage, check, path, wanted)
      if not (may_differ and could_exist(coverage, path, wanted)) then
        local named = word and ("the %s '%s'"):format(word, wanted)
          or ("%s=%s"):format(path:gsub("^params%.", ""), text.brief(wanted))
        local known = tables.merge(coverage.seen[path], may_differ and coverage.declared[path])
        return "no point has " .. named, word or path:match("^%a+"), advice_on(wanted, known)
      elseif word then
        return nil
      end
    end
  end
  if not check.is_named then
    return not is_left_out and "no point meets all its conditions" or nil
  end
  local where = check.entry.where
  where = type(where) == "string" and where
    or table.concat(tables.keys(coverage.subject.params), " ")
  return not is_narrowed(coverage, where) and "its where holds for no point" or nil, "where"
end

return M
