-- Writes a plan's scripts, and the files that they copy.
local fs = require "tidemark.util.fs"
local gc = require "tidemark.util.gc"
local labels = require "tidemark.plan.labels"
local plans = require "tidemark.plan"
local problem = require "tidemark.util.problem"
local script = require "tidemark.job.script"

local M = {}

local EXECUTABLE = { executable = true }

---@param plan Plan  of one recipe
---@param dir string
---@return integer count
local function write_part(plan, dir)
  local count = 0
  local function write(unit, title)
    title = title == "" and plan.name or plan.name .. ", " .. title
    local content = script.render(unit.job, title, plan.setting)
    problem.check(fs.write(dir .. "/" .. unit.id .. ".sh", content, EXECUTABLE))
    count = count + 1
  end
  for _, build in ipairs(plan.builds) do
    write(build, "build")
  end
  for _, point in ipairs(plan.points) do
    if point.job then
      write(point, labels.title(point))
    end
  end
  for name, file in pairs(plan.stored) do
    problem.check(fs.make_dirs(plan.root .. "/files"))
    local options = { executable = file.executable }
    problem.check(fs.write(plan.root .. "/files/" .. name, file.content, options))
  end
  return count
end

---@param plan Plan
---@param dir string
---@return integer count  of scripts
function M.write(plan, dir)
  problem.check(fs.make_dirs(dir))
  local _ <close> = gc.relaxed()
  local count = 0
  for _, part in ipairs(plans.parts(plan)) do
    count = count + write_part(part, dir)
  end
  return count
end

return M
