-- What the `cost` commands share.
local loader = require "tidemark.recipe.loader"
local models = require "tidemark.cost.model"
local periods = require "tidemark.cost.accounting.period"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"
local text = require "tidemark.util.text"
local usage_totals = require "tidemark.cost.accounting.totals"

local M = {}

M.SITE = { "--site FILE", "A site file, whose cost rules are the prices." }

---@param default_start string
---@return CliFlags
function M.period_flags(default_start)
  local since = "The first moment, as 2027-01-01 or 2027-01-01T08:00; by default %s."
  return {
    { "--since DATE", since:format(default_start) },
    { "--until DATE", "The first moment that no longer counts; by default now." },
    { "--timezone ZONE", "Of all dates, such as Europe/Oslo; by default this machine's." },
  }
end

---@param arguments table
---@return CostModel
function M.model(arguments)
  return models.new(loader.site(arguments.site))
end

---@param model CostModel
---@return Cost units  those that its jobs may be charged in
function M.units(model)
  local units = { billing = #model.rules == 0 and 0 or nil }
  for _, rule in ipairs(model.rules) do
    units[rule.unit] = 0
  end
  return units
end

---@param model CostModel
---@param given? string
---@return string unit  the one that fair share is to count
function M.one_unit(model, given)
  local units = tables.keys(M.units(model))
  if given and not M.units(model)[given] then
    problem.usage(
      "--unit: no rule is in '%s'; %s",
      text.printable(given),
      text.suggest(given, units)
    )
  elseif not given and #units > 1 then
    problem.usage("fair share has one currency; choose --unit from %s", table.concat(units, ", "))
  end
  return given or units[1]
end

---@param report table  on the jobs of a period
---@param title string  of their dump
function M.say_remarks(report, title)
  terminal.say(periods.describe(report))
  terminal.say_all(report.notes)
  terminal.say_all(usage_totals.describe_damage(report, title))
end

return M
