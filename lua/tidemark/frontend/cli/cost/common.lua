-- What the `cost` commands share.
local json = require "tidemark.report.export.json"
local loader = require "tidemark.recipe.loader"
local models = require "tidemark.cost.model"
local periods = require "tidemark.cost.accounting.period"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"
local text = require "tidemark.util.text"
local usage_totals = require "tidemark.cost.accounting.totals"

local M = {}

---@param parser any
function M.site_flag(parser)
  parser:option("--site", "A site file, whose cost rules are the prices."):argname("FILE")
end

---@param parser any
---@param default_start string
function M.period_flags(parser, default_start)
  local since = "The first moment, as 2027-01-01 or 2027-01-01T08:00; by default %s."
  parser:option("--since", since:format(default_start)):argname("DATE")
  parser
    :option("--until", "The first moment that no longer counts; by default now.")
    :argname("DATE")
  parser
    :option("--timezone", "Of all dates, such as Europe/Oslo; by default this machine's.")
    :argname("ZONE")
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

---@param report table
function M.emit_json(report)
  terminal.emit(json.json(report))
end

---@param report table  on the jobs of a period
---@param title string  of their dump
function M.say_remarks(report, title)
  terminal.say(periods.describe(report))
  for _, line in
    ipairs(tables.extend(tables.merge(report.notes), usage_totals.describe_damage(report, title)))
  do
    terminal.say(line)
  end
end

return M
