-- Finds which points of a recipe have an entry of `expect`, and which entries have no point.
local core = require "tidemark.core"
local expectations = require "tidemark.recipe.expectations"
local labels = require "tidemark.plan.labels"
local problem = require "tidemark.util.problem"
local series = require "tidemark.recipe.series"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local MOST_WARNINGS, MOST_POSITIONS = 5, 20

local FIELDS_OF_POINTS = { "params", "points", "nodes", "resources", "environments", "where" }

local COMPLAINT = "%s, so this bound on %s checks nothing%s"

---@class CoverageSubject  a recipe, as it is planned or as a run has frozen it
---@field site? string  its name
---@field metrics? table<string, string|table>  absent if a parser gives others
---@field params table<string, any[]>  by name, all that the recipe and the flags give it
---@field defined? table<string, table<string, any>>  the site's classes and environments
---@field flags { only?: any, params?: table, resources?: table }  which may leave points out
---@field dependence? table<string, Dependence>  without it, an entry with no point gets a warning
---@field place? Place  of the recipe
---@field has_only_points? boolean  `params` lacks the values of those that were left out

---@class CheckedEntry  an entry that is being checked
---@field entry Expectation
---@field place Place
---@field file? ReferenceFile
---@field named_by? NamedBy
---@field misspelt? string  why it is for another recipe or site, whose name is nearly this one's
---@field advice? string
---@field is_inherited? boolean  it may be meant for another recipe, such as this one's original
---@field is_named? boolean  a point has all its values, whatever `where` says
---@field is_met? boolean  it applies to a point; if it is misspelt, to one that lacks such an entry

---@class Coverage
---@field subject CoverageSubject
---@field checks CheckedEntry[]
---@field seen table<string, table<string, any>>  by path, the values that the points have
---@field declared table<string, table<string, any>>  likewise, those of the recipe's parameters
---@field matcher? fun(point: ExpectationPoint): integer[]
---@field with integer  points that will run, and have an entry
---@field without integer
---@field example? string  the first of those without
---@field is_uncertain? boolean  a point that will run is not wholly known
---@field has_partial? boolean  likewise, of any point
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
  local coverage = { subject = subject, checks = {}, seen = {}, declared = declared }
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
---@param details table  further fields of a CheckedEntry
---@return boolean is_for_this  recipe and site
function Coverage:expect(entry, place, details)
  local check, site = tables.merge(details, { entry = entry, place = place }), self.subject.site
  if entry.site and entry.site ~= site then
    check.advice = not check.misspelt
      and text.suggest(entry.site, { site }):match("^did you mean.*")
    check.misspelt = ("this site is not called '%s'"):format(entry.site)
    if not check.advice then
      return false
    end
  end
  local metrics = self.subject.metrics
  if metrics and not (metrics[entry.metric] or check.misspelt) then
    local advice = text.suggest(entry.metric, tables.keys(metrics))
    place:at("metric"):fail("no metric is called '%s'; %s", entry.metric, advice)
  end
  entry.params = check.file and entry.params and self:typed("params", entry.params) or entry.params
  for path in pairs(expectations.conditions(entry)) do
    self.seen[path] = self.seen[path] or {}
  end
  table.insert(self.checks, check)
  return not check.misspelt
end

---@param field string  of the recipe
---@return boolean  true if the field was written for a recipe that had other points
function Coverage:is_inherited(field)
  local place = self.subject.place
  return place ~= nil and place:at(field):is_older_than(FIELDS_OF_POINTS)
end

---@param entries? Expectation[]  the recipe's `expect`
---@param place Place  of the recipe
function Coverage:expect_own(entries, place)
  for index, entry in ipairs(entries or {}) do
    self:expect(entry, place:at("expect"):at(index), { is_inherited = self:is_inherited("expect") })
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
  local where = entry.where
  if holds and type(where) == "string" and is_single(metric) then
    local rows = { { name = entry.metric, key = {}, value = 0 } }
    holds = require("tidemark.recipe.conditions").filter(where, point, p, {}, rows)[1] ~= nil
  end
  return holds and expectations.resolve(entry, p) ~= nil
end

---@param checks CheckedEntry[]  that apply to one point
local function mark_met(checks)
  local covered = {}
  for _, check in ipairs(checks) do
    if not check.misspelt then
      local metric = check.entry.metric
      covered[metric] = check.entry.site and "site" or covered[metric] or "any"
    end
  end
  for _, check in ipairs(checks) do
    local cover = check.misspelt and covered[check.entry.metric]
    check.is_met = check.is_met or not (cover == "site" or cover and not check.entry.site)
  end
end

---@param point PlannedPoint|FrozenPoint
---@param scope_of fun(): table  gives the point as functions see it
function Coverage:add(point, scope_of)
  self.matcher = self.matcher
    or expectations.matcher(tables.map(self.checks, function(check)
      return tables.merge(check.entry, { site = false })
    end))
  self.is_uncertain = self.is_uncertain or point.is_partial and not point.skip
  self.has_partial = self.has_partial or point.is_partial
  for path, values in pairs(self.seen) do
    local value = expectations.at_path(point, path)
    if value ~= nil then
      values[series.comparable(value)] = value
    end
  end
  local met, p, has_entry = {}, nil, false
  for _, index in ipairs(self.matcher(point)) do
    local check, holds, failure = self.checks[index], true, nil
    if not (point.skip or point.is_partial) then
      p = p or scope_of()
      holds, failure = problem.attempt(self.applies, self, check.entry, point, p)
    end
    if failure and failure.code == "EUSAGE" and not check.misspelt then
      check.place:fail("%s, at the point %s", failure.message, labels.title(point))
    end
    check.is_named = true
    if holds or failure and not check.misspelt then
      met[#met + 1], has_entry = check, has_entry or not check.misspelt
    end
  end
  mark_met(met)
  if not point.skip then
    self.example = self.example or not has_entry and labels.title(point) or nil
    local count = has_entry and "with" or "without"
    self[count] = self[count] + 1
  end
end

---@param check CheckedEntry
---@return Unmatched? unmatched  nil if it applies, or may rightly not
function Coverage:fault_of(check)
  local site = check.entry.site
  if check.misspelt and check.is_met then
    local field = site and site ~= self.subject.site and "site" or "recipe"
    return { complaint = check.misspelt, field = field, advice = check.advice }
  elseif not (check.misspelt or check.is_met) then
    return require("tidemark.plan.references.unmatched").why(self, check)
  end
end

---@param refused { place: Place, words: string }[]  at least one
local function refuse(refused)
  local positions = tables.map(refused, function(item)
    return item.place:position()
  end)
  local others = table.move(positions, 2, MOST_POSITIONS + 1, 1, {})
  others[#others + 1] = #positions > #others + 1 and "..." or nil
  refused[1].place:fail(
    "%s; if that point is gone, delete the entry or group that has this line%s",
    refused[1].words:gsub("%?$", ""),
    others[1] and ", and likewise at " .. table.concat(others, ", ") or ""
  )
end

---Raises for an entry that no run on this site could use.
---@return string[] warnings  about the other entries that check nothing
function Coverage:finish()
  local warnings, refused, is_said = {}, {}, {}
  for _, check in ipairs(self.checks) do
    local file, fault = check.file or {}, self.matcher and self:fault_of(check)
    file.is_left_out = file.is_left_out or not self.matcher and check.named_by == "recipe"
    file.is_used = file.is_used or check.is_met and not check.misspelt
    local place = fault and check.place:at(fault.field)
    local position = place and (place:position() or "expect")
    if fault and not is_said[position .. fault.complaint] then
      is_said[position .. fault.complaint] = true
      local advice = fault.advice and "; " .. fault.advice or ""
      local words = text.printable(COMPLAINT:format(fault.complaint, check.entry.metric, advice))
      refused[#refused + 1] = fault.is_refused and { place = place, words = words } or nil
      table.insert(warnings, position .. ": " .. words)
    end
  end
  if refused[1] then
    refuse(refused)
  end
  local shown, further = table.move(warnings, 1, MOST_WARNINGS, 1, {}), #warnings - MOST_WARNINGS
  shown[#shown + 1] = further > 0 and ("and %d more that check nothing"):format(further) or nil
  return shown
end

return M
