-- Decides which metrics, values and texts of some runs `report --no-costs` withholds.
local core = require "tidemark.core"
local frozen = require "tidemark.run.measure.frozen"
local fs = require "tidemark.util.fs"
local monies = require "tidemark.report.without_costs.money"
local results_of = require "tidemark.results"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local troubles_of = require("tidemark.results.acceptance").troubles

local M = {}

local WITHHELD = "(withheld)"
M.WITHHELD = WITHHELD

---A host may well be called "eur01".
local HOST_FIELDS = tables.set({ "host", "hosts", "nodelist" })

---@class CostFilter
---@field money Money
---@field priced table<ResultSource, table<string, true>>  members whose recipes speak of money
---@field lossy table<ResultSource, table<string, true>>  members that have a metric to withhold
---@field masks table<string, string>  by the canonical form of a value
---@field masked table<table, table>  each table itself, or a copy if it has a value to withhold
---@field metrics table<string, true>  the names of those that are withheld
---@field evidence table<ResultSource, table<integer, NodeCheck>>  by the trials that show it
---@field logs integer  trials whose output is withheld
local CostFilter = {}
CostFilter.__index = CostFilter

---A text that cannot be checked is taken to speak of money, if it has functions.
---@param source ResultSource
---@param part Measure
---@param money Money
---@return boolean
local function speaks_of_money(source, part, money)
  local files = frozen.sources(part)
  return part.has_functions and not files[1]
    or tables.any(files, function(kept)
      local code = fs.read(source.dir .. "/" .. kept.file)
      if not code or core.system.sha256(code) ~= kept.sha256 then
        return part.has_functions
      end
      return money.is_in(code)
    end)
end

---@param all Results[]
---@return CostFilter
function M.new(all)
  local units, count = {}, 0
  for _, results in ipairs(all) do
    for _, source in pairs(results_of.sources(results)) do
      local rules = (source.manifest.prices or {}).rules or {}
      units = tables.merge(units, tables.set(tables.map(rules, tables.field("unit"))))
    end
    for _, trial in ipairs(results.trials) do
      for unit in pairs(trial.cost or {}) do
        units[unit] = true
      end
    end
  end
  local self = { money = monies.new(tables.keys(units)), metrics = {}, logs = 0 }
  self.priced = tables.memo(function(source)
    local members = {}
    for _, measure in ipairs({ source.manifest.measure, source.measure }) do
      for id, part in pairs(frozen.parts(measure)) do
        members[id] = members[id] or speaks_of_money(source, part, self.money) or nil
      end
    end
    return members
  end)
  self.lossy = tables.memo(function()
    return {}
  end)
  self.evidence = tables.memo(function(source)
    local acceptance = source.status.acceptance
    return acceptance and troubles_of(acceptance) or {}
  end)
  -- Masks are numbered, since points that differ only in a price must still be told apart.
  self.masks = tables.memo(function()
    count = count + 1
    return ("(withheld %d)"):format(count)
  end)
  self.masked = tables.memo(function(fields)
    local copy
    for name, value in tables.sorted_pairs(fields) do
      local is_money = type(name) == "string" and self.money.is_in(name)
        or type(value) == "string" and self.money.is_in(value)
      local shown = HOST_FIELDS[name] and value
        or is_money and self.masks[text.canonical(value)]
        or type(value) == "table" and self.masked[value]
        or value
      if shown ~= value then
        copy = copy or tables.merge(fields)
        copy[name] = shown
      end
    end
    return copy or fields
  end)
  return setmetatable(self, CostFilter)
end

---@param words? string
---@return string?
function CostFilter:text(words)
  return words and self.money.is_in(words) and WITHHELD or words
end

---@param fields? table
---@return table?
function CostFilter:fields(fields)
  return fields and self.masked[fields]
end

---@param point table  that has `params` and `nodes`
---@return table copy
function CostFilter:point(point)
  local own = { params = self:fields(point.params), nodes = self:fields(point.nodes) }
  return tables.merge(point, own)
end

---What a function was given cannot be seen, so in a recipe that speaks of money none is trusted.
---@param source ResultSource
---@param member? string
---@param metric { name: string, unit?: string, key?: table }
---@return boolean
function CostFilter:is_from_cost(source, member, metric)
  local name, unit = metric.name, metric.unit or ""
  local is_derived = self.money.is_in(name)
    or self.money.is_in(unit)
    or (name .. unit):find("$", 1, true)
    or self:fields(metric.key) ~= metric.key
  local part = self.priced[source][member or ""] and frozen.parts(source.measure)[member or ""]
  if part and not is_derived then
    local given = part.metrics[name]
    local has_own_parser = not tables.all(part.parse or {}, tables.field("format"))
    is_derived = given and not (given.match or given.json or given.from)
      or has_own_parser and (not given or given.from)
  end
  if is_derived then
    self.metrics[name], self.lossy[source][member or ""] = true, true
  end
  return is_derived and true or false
end

---@param source ResultSource
---@param member? string
---@return boolean  whether its messages and its output may give a withheld figure away
function CostFilter:is_suspect(source, member)
  return self.priced[source][member or ""] or self.lossy[source][member or ""] or false
end

return M
