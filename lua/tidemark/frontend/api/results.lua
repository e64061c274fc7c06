-- Results as Lua programs see them: the plain data, with methods to query, plot and print it.
local T = require "tidemark.recipe.types"
local origin = require "tidemark.recipe.lua.origin"
local printable = require "tidemark.frontend.api.printable"
local problem = require "tidemark.util.problem"
local results_of = require "tidemark.results"
local terminal_results = require "tidemark.report.terminal.results"

local M = {}

---@class Results
local Results = { __name = "tm.results" }
Results.__index = Results
M.methods = Results

---@param results Results
---@return Results results  the same table
function M.with_methods(results)
  return setmetatable(results, Results)
end

local function method(name, action)
  return problem.public(function(results, ...)
    if getmetatable(results) ~= Results then
      problem.usage("call it on results, with a colon: results:%s(...)", name)
    end
    return action(results, ...)
  end)
end

---@type fun(results: Results, condition: string|function|table): Results
Results.filter = method("filter", function(results, condition)
  return M.with_methods(results_of.filter(results, condition))
end)

---@type fun(results: Results, expression: string|function, direction?: "asc"|"desc"): Results
Results.sort = method("sort", function(results, expression, direction)
  return M.with_methods(results_of.sort(results, expression, direction))
end)

---@type fun(results: Results, expression: string|function): table<any, Results>
Results.group = method("group", function(results, expression)
  local groups, keys = results_of.group(results, expression)
  for _, group in pairs(groups) do
    M.with_methods(group)
  end
  local title = type(expression) == "string" and expression or "group"
  return setmetatable(groups, {
    __tostring = function()
      return terminal_results.groups(title, keys, groups)
    end,
  })
end)

---@type fun(results: Results, expression: string|function): any[]
Results.values = method("values", results_of.values)

---@type fun(results: Results, options?: tm.HostsOptions): HostReport
Results.hosts = method("hosts", function(results, options)
  local hosts = require "tidemark.results.compare.hosts"
  T.check(hosts.options, options or {}, origin.named("results:hosts"))
  return printable(hosts.of(results, options or {}), "hosts")
end)

---@type fun(results: Results, options?: PlotOptions): Plot
Results.plot = method("plot", function(results, options)
  return require("tidemark.report.plot").of(results, options)
end)

function Results:__tostring()
  return terminal_results.table(self)
end

return M
