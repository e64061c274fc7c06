-- Judges files that a spec has written, as if a trial had left them.
local judges = require "tidemark.run.measure.judge"
local sandbox = require "spec.support.sandbox"
local tables = require "tidemark.util.tables"

local M = {}

---@class Judged
---@field value? number  of the first row
---@field rows Metric[]
---@field failure? string
---@field warning? string  all of them, a line for each

---@param files table<string, string>
---@param fields table  of a recipe
---@param request? table
---@return Judged
function M.files(files, fields, request)
  local box = sandbox.new()
  for name, content in pairs(files) do
    box:write(name, content)
  end
  local point = { id = "p", nodes = {}, request = request }
  local outcome, rows = judges.new(fields):assess(point, {}, { dir = box.dir })
  box:remove()
  return {
    value = rows[1] and rows[1].value,
    rows = rows,
    failure = outcome.message,
    warning = outcome.warnings and table.concat(outcome.warnings, "\n"),
  }
end

---@param stdout string
---@param pattern? string
---@param settings? table  of the metric, which is called x
---@return Judged
function M.stdout(stdout, pattern, settings)
  local metric = tables.merge({ match = pattern }, settings)
  return M.files({ stdout = stdout }, { metrics = { x = metric } })
end

return M
