-- Finds what was different about two runs, apart from their numbers.
local core = require "tidemark.core"
local facts = require "tidemark.results.facts"
local frozen = require "tidemark.run.measure.frozen"
local fs = require "tidemark.util.fs"
local results_of = require "tidemark.results"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---The checksums keep out any other file that a copied folder points to.
---@param source ResultSource
---@return string[] lines  of the recipe as it was last loaded, or of a suite and its members
local function recipe_lines(source)
  local lines, seen = {}, {}
  for _, kept in ipairs(frozen.sources(source.manifest.measure)) do
    local content = not seen[kept.sha256] and fs.read(source.dir .. "/" .. kept.file)
    seen[kept.sha256] = true
    if content and core.system.sha256(content) == kept.sha256 then
      tables.extend(lines, text.split(content, "\r\n"))
    end
  end
  return lines
end

---@param results Results
---@return string[] lines  of the recipes of all its runs
local function all_recipe_lines(results)
  return tables.flat_map(results_of.runs(results), function(run)
    return recipe_lines(results_of.source(results, run))
  end)
end

---@param lines string[]
---@param others string[]
---@return string[] lines  that the others lack, or have less often
local function only_in(lines, others)
  local left = {}
  for _, line in ipairs(tables.map(others, text.trim)) do
    left[line] = (left[line] or 0) + 1
  end
  return core.json.array(tables.filter(tables.map(lines, text.trim), function(line)
    left[line] = (left[line] or 0) - 1
    return left[line] < 0 and line ~= ""
  end))
end

---This is the usual case, and far quicker to see than what values each parameter has.
---@param base SampleTable
---@param new SampleTable
---@return boolean  false if that is not plain
local function has_same_params(base, new)
  for point = 1, math.min(base.size.points, new.size.points) do
    local _, _, before = base:point_row(point)
    local _, _, after = new:point_row(point)
    if not before or before ~= after then
      return false
    end
  end
  return base.size.points == new.size.points
end

---@param base Results
---@param new Results
---@return Difference[]
function M.between(base, new)
  local without = { params = has_same_params(results_of.samples(base), results_of.samples(new)) }
  local before, after = facts.of(base, without), facts.of(new, without)
  -- A run's hosts are unknown until a trial has ended, and that must not count as a difference.
  if not (before.host and after.host) then
    without.hosts = true
    before, after = facts.of(base, without), facts.of(new, without)
  end
  local differences = facts.changed(before, after)
  local base_lines, new_lines = all_recipe_lines(base), all_recipe_lines(new)
  local removed, added = only_in(base_lines, new_lines), only_in(new_lines, base_lines)
  if removed[1] or added[1] then
    table.insert(differences, { name = "recipe", base = removed, new = added })
  end
  return differences
end

return M
