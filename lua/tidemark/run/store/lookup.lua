-- Finds runs by their name, tags and age, for example to choose a baseline.
local T = require "tidemark.recipe.types"
local calendar = require "tidemark.util.calendar"
local folders = require "tidemark.run.store.folder"
local fs = require "tidemark.util.fs"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

M.FIELDS = {
  T.field("name", T.text) "The run's recipe has this name (`--name`).",
  T.field("tags", T.map(T.scalar)) 'The run has these tags, where `""` is any value (`--tag`).',
  T.field("before", T.text) [[
    The run was made before this date, or before the run in this folder (`--before`).]],
}
M.filter = T.record("RunFilter", M.FIELDS)

---@param given string
---@param home string
---@return number seconds
local function instant_of(given, home)
  local seconds, complaint = calendar.instant(given)
  if seconds then
    return seconds
  end
  local path = fs.kind(given) and given or home .. "/" .. given
  if not fs.kind(path .. "/run.json") then
    problem.usage("--before: %s, or name a run folder", complaint)
  end
  return folders.open(path).manifest.created
end

---@param run { tags: table<string, string> }
---@param wanted table<string, any>  where "" is any value
---@return boolean
function M.has_tags(run, wanted)
  for name, value in pairs(wanted) do
    local actual = run.tags[name]
    if not actual or value ~= "" and actual ~= text.scalar(value) then
      return false
    end
  end
  return true
end

---@param home? string
---@param filter tm.RunFilter
---@return fun(run: Manifest|RunSummary): boolean
function M.matcher(home, filter)
  local limit = filter.before and instant_of(filter.before, home or folders.HOME) or math.huge
  return function(run)
    local has_name = not filter.name or run.name == filter.name
    return has_name and run.created < limit and M.has_tags(run, filter.tags or {})
  end
end

---@param home? string
---@param filter tm.RunFilter
---@return Folder[] folders  oldest first
---@return string[] complaints  about the runs that cannot be opened
function M.runs(home, filter)
  local matches = M.matcher(home, filter)
  local all, complaints = folders.list(home)
  local chosen = tables.filter(all, function(folder)
    return matches(folder.manifest)
  end)
  return chosen, complaints
end

return M
