-- Writes a plan's scripts, and the files that they copy.
local fs = require "tidemark.util.fs"
local gc = require "tidemark.util.gc"
local labels = require "tidemark.plan.labels"
local plans = require "tidemark.plan"
local problem = require "tidemark.util.problem"
local script = require "tidemark.job.script"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local EXECUTABLE = { executable = true }

---All pairs of 512 nodes would otherwise fill 130,816 files with gigabytes of the same text.
local MOST_ALIKE = 1000

---@param plan Plan  of one recipe
---@param unit PlannedPoint|Build  that has a job
---@return string script
function M.render(plan, unit)
  local title = unit.params and labels.title(unit --[[@as PlannedPoint]]) or "build"
  title = title == "" and plan.name or plan.name .. ", " .. title
  return script.render(unit.job, title, plan.setting)
end

---A copy that is there already is left alone, since a job may be reading it.
---@param plan Plan  of one recipe
function M.store_files(plan)
  for name, file in pairs(plan.stored) do
    local path = plan.root .. "/files/" .. name
    if fs.size(path) ~= #file.content then
      problem.check(fs.make_dirs(fs.dirname(path)))
      problem.check(fs.write(path, file.content, { executable = file.executable }))
    end
  end
end

---@param content string  of a script
---@return string body  without the title and the directives, which only a run by hand needs
function M.body(content)
  return content:sub(content:find("\n\n", 1, true) or 1)
end

---A job that shares an allocation learns its hosts when it starts, so its script fits any others.
---@return fun(point: PlannedPoint): string? id_for  of an earlier point, once many are alike
local function sharing()
  local alike = tables.memo(function()
    return { count = 0 }
  end)
  return function(point)
    local anywhere = tables.merge(point.job.request, { nodelist = false })
    local own = alike[text.canonical(tables.merge(point.job, { request = anywhere }))]
    own.count, own.id = own.count + 1, own.id or point.id
    return own.count > MOST_ALIKE and own.id or nil
  end
end

---@param plan Plan  of one recipe
---@param dir string
---@param may_share? boolean
---@return integer count
local function write_part(plan, dir, may_share)
  local count, id_for = 0, may_share and #plan.points > MOST_ALIKE and sharing()
  for _, units in ipairs({ plan.builds, plan.points }) do
    for _, unit in ipairs(units) do
      local point = unit --[[@as PlannedPoint]]
      if id_for and point.job and point.shares_allocation then
        point.script = id_for(point)
      end
      if unit.job and not (unit.is_duplicate or point.script) then
        problem.check(fs.write(dir .. "/" .. unit.id .. ".sh", M.render(plan, unit), EXECUTABLE))
        count = count + 1
      end
    end
  end
  M.store_files(plan)
  return count
end

---@param plan Plan
---@param dir string
---@param may_share? boolean  a point may get `script` in place of a file of its own
---@return integer count  of scripts
function M.write(plan, dir, may_share)
  problem.check(fs.make_dirs(dir))
  local _ <close> = gc.relaxed()
  local count = 0
  for _, part in ipairs(plans.parts(plan)) do
    count = count + write_part(part, dir, may_share)
  end
  return count
end

return M
