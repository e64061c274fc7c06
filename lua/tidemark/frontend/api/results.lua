-- Results as Lua programs see them: the plain data, with methods to query, plot and print it.
local T = require "tidemark.recipe.types"
local origin = require "tidemark.recipe.lua.origin"
local printable = require "tidemark.frontend.api.printable"
local problem = require "tidemark.util.problem"
local results = require "tidemark.results"
local tables = require "tidemark.util.tables"
local terminal_results = require "tidemark.report.terminal.results"

local M = {}

---@class ResultsMethods: Results
local Results = { __name = "tm.results" }
Results.__index = Results
M.methods = Results

function Results:__tostring()
  local parts = { terminal_results.table(self) }
  parts[2] = self.paired and require("tidemark.report.terminal.paired").report(self.paired)
    or self.comparison and require("tidemark.report.terminal.comparison").report(self.comparison)
    or self.diagnosis and require("tidemark.report.terminal.diagnosis").report(self.diagnosis)
  parts[#parts + 1] = self.acceptance
    and require("tidemark.report.terminal.acceptance").report(self.acceptance)
  return table.concat(parts, "\n\n")
end

---Results with at most this many trials and values get their lists at once, since a list that is
---made on demand is hidden from `next` and would be lost by `setmetatable`.
M.MOST_MADE_AT_ONCE = 50000

---`getmetatable` shows programs `Results`, whose `__index` is a table that they can list.
local ON_DEMAND = tables.merge(results.metatable, Results, { __metatable = Results })

function ON_DEMAND.__index(self, name)
  return Results[name] or results.metatable.__index(self, name)
end

---@param data Results
---@return Results data  the same table
function M.with_methods(data)
  local size = results.samples_as_read(data).size
  if getmetatable(data) == Results then
    return data
  elseif size.trials + size.values > M.MOST_MADE_AT_ONCE then
    return setmetatable(data, ON_DEMAND)
  end
  results.metatable.__complete(data)
  return setmetatable(data, Results)
end

local function method(name, action)
  return problem.public(function(self, ...)
    if getmetatable(self) ~= Results then
      problem.usage("call it on results, with a colon: results:%s(...)", name)
    end
    return action(self, ...)
  end)
end

---@type fun(results: Results, condition: string|function|table): Results
Results.filter = method("filter", function(self, condition)
  return M.with_methods(results.filter(self, condition))
end)

---@type fun(results: Results, expression: string|function, direction?: "asc"|"desc"): Results
Results.sort = method("sort", function(self, expression, direction)
  return M.with_methods(results.sort(self, expression, direction))
end)

---@type fun(results: Results, expression: string|function): table<any, Results>
Results.group = method("group", function(self, expression)
  local groups, keys = results.group(self, expression)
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
Results.values = method("values", results.values)

---@type fun(results: Results, options?: tm.HostsOptions): HostReport
Results.hosts = method("hosts", function(self, options)
  local hosts = require "tidemark.results.compare.hosts"
  T.check(hosts.options, options or {}, origin.named("results:hosts"))
  return printable(hosts.of(self, options or {}), "hosts")
end)

---@type fun(results: Results, options?: PlotOptions): Plot
Results.plot = method("plot", function(self, options)
  return require("tidemark.report.plot").of(self, options)
end)

---@type fun(results: Results): Overview
Results.overview = method("overview", function(self)
  if not self.run then
    problem.usage("an overview is of one run, and these results are of several")
  end
  return setmetatable(require("tidemark.results.overview").of(self), {
    __name = "tm.overview",
    __tostring = function()
      local overview = require "tidemark.report.terminal.overview"
      return overview.text(self, { is_whole = true }) .. "\n\n" .. overview.verdict(self, {})
    end,
  })
end)

return M
