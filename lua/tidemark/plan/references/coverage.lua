-- Finds which points of a recipe have an entry of `expect`, and which entries have no point. One of
-- those may be for a site, class or value that this run leaves out. Otherwise it checks nothing.
local core = require "tidemark.core"
local expectations = require "tidemark.recipe.expectations"
local labels = require "tidemark.plan.labels"
local problem = require "tidemark.util.problem"
local series = require "tidemark.recipe.series"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local MOST_WARNINGS, MOST_KNOWN = 5, 12

local WORDS = { class = "class", ["nodes.label"] = "label", ["nodes.environment"] = "environment" }

---@class CoverageSubject  a recipe, as it is planned or as a run has frozen it
---@field site? string  its name
---@field metrics? table<string, string|table>  absent if a parser gives others
---@field params table<string, any[]>  by name, all that the recipe and the flags give it
---@field defined? table<string, table<string, any>>  the site's classes and environments
---@field is_narrowed? boolean  flags may have left points out
---@field has_only_points? boolean  `params` lacks the values of those that were left out

---@class Claim  an entry that is being checked
---@field entry Expectation
---@field place Place
---@field file? ReferenceFile
---@field named_by? NamedBy
---@field misspelt? string  why it is for another recipe or site, whose name is nearly this one's
---@field advice? string
---@field is_named? boolean  a point has all its values, whatever `where` says
---@field is_met? boolean  it applies to a point; if it is misspelt, to one that lacks such an entry

---@class Coverage
---@field subject CoverageSubject
---@field claims Claim[]
---@field seen table<string, table<string, any>>  by path, the values that the points have
---@field declared table<string, table<string, any>>  likewise, those of the recipe's parameters
---@field matcher? fun(point: ExpectationPoint): integer[]
---@field with integer  points that will run, and have an entry
---@field without integer
---@field example? string  the first of those without
---@field is_uncertain? boolean  a point is not wholly known
local Coverage = {}
Coverage.__index = Coverage

---@param values table<string, table<string, any>>  by path
---@param path string
---@param value any  of a parameter, in which any list may be an axis
local function add_values(values, path, value)
  if type(value) == "function" then
    return
  elseif type(value) ~= "table" or tables.is_list(value) then
    values[path] = values[path] or {}
    values[path][series.comparable(value)] = value
  end
  for name, inner in pairs(type(value) == "table" and value or {}) do
    add_values(values, type(name) == "string" and path .. "." .. name or path, inner)
  end
end

---@param subject CoverageSubject
---@return Coverage
function M.new(subject)
  local declared = tables.memo(function(path)
    local values = {}
    for name, given in pairs(subject.params) do
      if (path .. "."):sub(1, #name + 8) == "params." .. name .. "." then
        values[path] = values[path] or {}
        add_values(values, "params." .. name, given)
      end
    end
    return values[path] or false
  end)
  local coverage = { subject = subject, claims = {}, seen = {}, declared = declared }
  coverage.with, coverage.without = 0, 0
  return setmetatable(coverage, Coverage)
end

---In YAML, 1.10 may be a version or a number, and only the recipe can tell.
---@param path string
---@param value any
---@return any
function Coverage:typed(path, value)
  if type(value) == "table" then
    local copy = {}
    for name, inner in pairs(value) do
      copy[name] = self:typed(type(name) == "string" and path .. "." .. name or path, inner)
    end
    return copy
  end
  local number, known = core.scan.number(value), self.declared[path] or {}
  local is_number = number and type(known[series.comparable(number)]) == "number"
  return is_number and not known[series.comparable(value)] and number or value
end

---@param entry Expectation  whose `params` get their types, if it is from a file
---@param place Place
---@param details? { file: ReferenceFile, named_by: NamedBy, misspelt?: string, advice?: string }
---@return boolean is_for_this  recipe and site
function Coverage:expect(entry, place, details)
  local claim, site = tables.merge(details, { entry = entry, place = place }), self.subject.site
  if entry.site and entry.site ~= site then
    claim.advice = not claim.misspelt
      and text.suggest(entry.site, { site }):match("^did you mean.*")
    claim.misspelt = ("this site is not called '%s'"):format(entry.site)
    if not claim.advice then
      return false
    end
  end
  local metrics = self.subject.metrics
  if metrics and not (metrics[entry.metric] or claim.misspelt) then
    local advice = text.suggest(entry.metric, tables.keys(metrics))
    place:at("metric"):fail("no metric is called '%s'; %s", entry.metric, advice)
  end
  entry.params = claim.file and entry.params and self:typed("params", entry.params) or entry.params
  for path in pairs(expectations.conditions(entry)) do
    self.seen[path] = self.seen[path] or {}
  end
  table.insert(self.claims, claim)
  return not claim.misspelt
end

---@param entries? Expectation[]  the recipe's `expect`
---@param place Place  of the recipe
function Coverage:expect_own(entries, place)
  for index, entry in ipairs(entries or {}) do
    self:expect(entry, place:at("expect"):at(index))
  end
end

---@param metric? string|table
---@return boolean  true if it is sure to give one value, which has no key
local function is_single(metric)
  if type(metric) == "table" then
    return (metric.match or metric.json) and metric.reduce ~= "all" and metric.across ~= "all"
  end
  return metric ~= nil
end

---@param entry Expectation
---@param point ExpectationPoint
---@param p table
---@return boolean
function Coverage:applies(entry, point, p)
  local holds = expectations.meets_where(entry, point, p)
  local metric = (self.subject.metrics or {})[entry.metric]
  if holds and type(entry.where) == "string" and is_single(metric) then
    local conditions = require "tidemark.recipe.conditions"
    holds = conditions.filter(entry.where, point, p, {}, { { key = {} } })[1] ~= nil
  end
  return holds and expectations.resolve(entry, p) ~= nil
end

---@param claims Claim[]  that apply to one point
local function mark_met(claims)
  local covered = {}
  for _, claim in ipairs(claims) do
    if not claim.misspelt then
      local metric = claim.entry.metric
      covered[metric] = claim.entry.site and "site" or covered[metric] or "any"
    end
  end
  for _, claim in ipairs(claims) do
    local cover = claim.misspelt and covered[claim.entry.metric]
    claim.is_met = claim.is_met or not (cover == "site" or cover and not claim.entry.site)
  end
end

---@param point PlannedPoint|FrozenPoint
---@param scope_of fun(): table  gives the point as functions see it
function Coverage:add(point, scope_of)
  self.matcher = self.matcher
    or expectations.matcher(tables.map(self.claims, function(claim)
      return tables.merge(claim.entry, { site = false })
    end))
  self.is_uncertain = self.is_uncertain or point.is_partial and not point.skip
  for path, values in pairs(self.seen) do
    local value = expectations.at_path(point, path)
    if value ~= nil then
      values[series.comparable(value)] = value
    end
  end
  local met, p, has_entry = {}, nil, false
  for _, index in ipairs(self.matcher(point)) do
    local claim, holds, failure = self.claims[index], true, nil
    if not (point.skip or point.is_partial) then
      p = p or scope_of()
      holds, failure = problem.attempt(self.applies, self, claim.entry, point, p)
    end
    if failure and failure.code == "EUSAGE" and not claim.misspelt then
      claim.place:fail("%s, at the point %s", failure.message, labels.title(point))
    end
    claim.is_named = true
    if holds or failure and not claim.misspelt then
      met[#met + 1], has_entry = claim, has_entry or not claim.misspelt
    end
  end
  mark_met(met)
  if not point.skip then
    self.example = self.example or not has_entry and labels.title(point) or nil
    local count = has_entry and "with" or "without"
    self[count] = self[count] + 1
  end
end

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

---A site's own file, and an entry that names the site, can be sure of what the site has.
---@param claim Claim
---@param path string
---@param wanted any
function Coverage:refuse_unknown(claim, path, wanted)
  local word, entry = WORDS[path], claim.entry
  local defined = (self.subject.defined or {})[word]
  if defined and not defined[wanted] and (entry.site or claim.named_by == "site") then
    local advice = text.suggest(wanted, tables.keys(defined))
    claim.place:at(word):fail("the site has no %s '%s'; %s", word, wanted, advice)
  elseif path:find("^params%.") and not self.declared[path] then
    local name = path:sub(#"params." + 1)
    local advice = text.suggest(name, tables.keys(self.subject.params))
    claim.place:at("params"):fail("the recipe has no parameter '%s'; %s", name, advice)
  end
end

---@param path string
---@param wanted any  which no point has
---@return boolean  true if a point may have had it, but for the flags of this run
function Coverage:is_left_out(path, wanted)
  local defined, declared = (self.subject.defined or {})[WORDS[path]], self.declared[path]
  if defined then
    return defined[wanted] ~= nil
  elseif declared and next(declared) and not self.subject.has_only_points then
    return declared[series.comparable(wanted)] ~= nil
  end
  return not WORDS[path] or not advice_on(wanted, self.seen[path]):find("^did you mean")
end

---A class may bring parameters of its own, so the paths are taken in order, with the class first.
---@param claim Claim  that applies to no point
---@return string? complaint, string? field, string? advice
function Coverage:why_unmet(claim)
  local is_narrowed = self.subject.is_narrowed or self.is_uncertain
  for path, wanted in tables.sorted_pairs(expectations.conditions(claim.entry)) do
    local word = WORDS[path]
    if self.seen[path][series.comparable(wanted)] == nil then
      self:refuse_unknown(claim, path, wanted)
      if not (is_narrowed and self:is_left_out(path, wanted)) then
        local named = word and ("the %s '%s'"):format(word, wanted)
          or ("%s=%s"):format(path:gsub("^params%.", ""), text.brief(wanted))
        local known = tables.merge(self.seen[path], is_narrowed and self.declared[path] or nil)
        return "no point has " .. named, word or path:match("^%a+"), advice_on(wanted, known)
      elseif word then
        return nil
      end
    end
  end
  if not is_narrowed and claim.is_named then
    return "its where holds for no point", "where"
  end
  return not is_narrowed and "no point meets all its conditions" or nil
end

---Raises for an entry that no run on this site could use.
---@return string[] warnings  about the other entries that check nothing
function Coverage:finish()
  local warnings, is_said, further = {}, {}, 0
  for _, claim in ipairs(self.claims) do
    local entry = claim.entry
    local complaint, field, advice
    if not self.matcher then
      local file = claim.named_by == "recipe" and claim.file or {}
      file.is_left_out = true
    elseif claim.misspelt and claim.is_met then
      field = entry.site and entry.site ~= self.subject.site and "site" or "recipe"
      complaint, advice = claim.misspelt, claim.advice
    elseif not (claim.misspelt or claim.is_met) then
      complaint, field, advice = self:why_unmet(claim)
    elseif claim.is_met and claim.file then
      claim.file.is_used = true
    end
    local position = complaint and (claim.place:at(field or "metric"):position() or "expect")
    if position and not is_said[position .. complaint] then
      is_said[position .. complaint] = true
      local warning = ("%s: %s, so this bound on %s checks nothing%s"):format(
        position,
        complaint,
        entry.metric,
        advice and "; " .. advice or ""
      )
      further = further + (warnings[MOST_WARNINGS] and 1 or 0)
      warnings[#warnings + 1] = further == 0 and text.printable(warning) or nil
    end
  end
  warnings[#warnings + 1] = further > 0 and ("and %d more that check nothing"):format(further)
    or nil
  return warnings
end

return M
