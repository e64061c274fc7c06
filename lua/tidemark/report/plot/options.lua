-- The options of `results:plot`.
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local texts = require "tidemark.report.plot.text"

local M = {}

local NARROWEST, LOWEST, LARGEST = texts.NARROWEST, 4, 1000

---@class PlotOptions
---@field x? string
---@field y? string
---@field by? string|string[]
---@field log? "x"|"y"|"xy"|false
---@field width? integer
---@field height? integer

local function is_size_from(least)
  return function(value)
    return math.type(value) == "integer" and value >= least and value <= LARGEST
  end
end

local function is_name(value)
  return type(value) == "string"
end

local OPTIONS = {
  x = { is_name, "a name" },
  y = { is_name, "the name of a metric" },
  by = {
    function(value)
      return is_name(value) or tables.is_list(value) and #tables.filter(value, is_name) == #value
    end,
    "a name or a list of names",
  },
  log = {
    function(value)
      return value == false or value == "x" or value == "y" or value == "xy"
    end,
    '"x", "y", "xy" or false',
  },
  width = { is_size_from(NARROWEST), ("a whole number from %d to %d"):format(NARROWEST, LARGEST) },
  height = { is_size_from(LOWEST), ("a whole number from %d to %d"):format(LOWEST, LARGEST) },
}

---@param options any
function M.check(options)
  if type(options) ~= "table" then
    problem.usage('plot: give a table, such as { x = "size", y = "bandwidth" }')
  end
  for name, value in tables.sorted_pairs(options) do
    if not OPTIONS[name] then
      problem.usage("plot: unknown option '%s'; %s", name, text.suggest(name, tables.keys(OPTIONS)))
    elseif not OPTIONS[name][1](value) then
      problem.usage("plot: %s should be %s, not %s", name, OPTIONS[name][2], text.brief(value))
    end
  end
end

return M
