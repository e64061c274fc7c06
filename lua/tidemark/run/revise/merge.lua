-- Merges a new plan into the one that a run has. Trials name their points by position, so a point
-- keeps its place, and one that starts afresh gets a new place at the end.
local compare = require "tidemark.run.revise.compare"
local fs = require "tidemark.util.fs"
local plans = require "tidemark.plan"
local problem = require "tidemark.util.problem"
local scripts = require "tidemark.plan.scripts"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@class Merged  a run's plan as it is to become
---@field frozen FrozenPlan  a copy, in which what is taken out is `replaced`
---@field fresh table<integer, PlannedPoint>  the points that have no trials yet, by place
---@field scripts table<string, string>  to write, by their paths in the run folder
---@field updated table<FrozenPoint, true>  kept, but with another script or request
---@field unplanned table<FrozenPoint, string>  as in a PlanComparison
---@field dropped table<FrozenPoint, true>  removed, or replaced by a point that is skipped
---@field reuses_build? boolean  a reload repeats failures with a build that it keeps
---@field counts { changed: integer, new: integer, removed: integer, limited: integer }

---@param folder Folder
---@return Merged merged  in which nothing has changed
function M.unchanged(folder)
  local frozen = tables.merge(folder:plan())
  frozen.points = tables.map(frozen.points, tables.merge)
  frozen.builds = tables.map(frozen.builds, tables.merge)
  local counts = { changed = 0, new = 0, removed = 0, limited = 0 }
  local merged = { frozen = frozen, fresh = {}, scripts = {}, updated = {}, counts = counts }
  merged.unplanned, merged.dropped = {}, {}
  return merged
end

---@param merged Merged
---@param comparison PlanComparison
---@param pair PairedUnit
---@param units FrozenPoint[]  of the merged plan
---@param script? string  the text that the new plan has for it
---@return integer place
local function take(merged, comparison, pair, units, script)
  local folder, old, entry = comparison.folder, pair.old, pair.entry
  local is_kept = old and not pair.is_changed
  if old and is_kept and not (script and old.digest) then
    return pair.place
  elseif old and is_kept then
    local has_limits = text.canonical(old.request) ~= text.canonical(entry.request)
    local written = not has_limits and fs.read(folder.path .. "/" .. folder:script(old))
    local is_same = script == written
      or written and old.script and scripts.body(script or "") == scripts.body(written)
    entry.script = is_same and old.script or nil
    entry.standby, entry.revision = old.standby or entry.standby, old.revision
    units[pair.place], merged.updated[entry] = entry, not is_same or nil
    merged.counts.limited = merged.counts.limited + (has_limits and entry.params and 1 or 0)
    script = not is_same and script or nil
  else
    if old then
      old.replaced, merged.dropped[old] =
        true, pair.planned.skip and not pair.planned.failure or nil
    end
    -- Even without a job it gets the number, so that no earlier script is taken for its own.
    entry.revision = comparison.change.number
    table.insert(units, entry)
  end
  if script then
    entry.revision = comparison.change.number
    merged.scripts[folder:script(entry)] = script
  end
  return is_kept and pair.place or #units
end

---@param merged Merged
---@return Asset[] assets  that the old jobs of such points use
local function assets_of_unplanned(merged)
  local is_used = {}
  for point in pairs(merged.unplanned) do
    is_used[(point.container or {}).image or ""] = true
    for _, dataset in pairs(point.datasets or {}) do
      is_used[dataset.source] = true
    end
  end
  return tables.filter(merged.frozen.assets, function(asset)
    return is_used[asset.source]
  end)
end

---@param merged Merged  changed in place
---@param comparison PlanComparison  with its plan
function M.apply(merged, comparison)
  local replanned, reload = comparison.replanned, comparison.change.reload
  local frozen, counts = merged.frozen, merged.counts
  merged.unplanned = comparison.unplanned
  local is_left_out = tables.set(replanned.earlier.left_out or {})
  local rewrites = reload or replanned.overridden[1]
  local part_of, is_broken = {}, {}
  for _, point in ipairs(comparison.gone) do
    is_broken[point.member or ""] = compare.is_stand_in(comparison, point)
  end
  for _, part in ipairs(plans.parts(replanned.plan)) do
    for _, unit in ipairs(tables.extend(tables.extend({}, part.builds), part.points)) do
      part_of[unit.id] = part
    end
  end
  local function place_of(pair, units)
    local needs_script = pair.planned.job and (rewrites or not pair.old or pair.is_changed)
    local script = needs_script and scripts.render(part_of[pair.entry.id], pair.planned) or nil
    return take(merged, comparison, pair, units, script)
  end
  local build_places = tables.memo(function(index)
    return place_of(comparison.builds[index], frozen.builds)
  end)
  for _, pair in ipairs(comparison.points) do
    local planned, entry = pair.planned, pair.entry
    local is_new = not pair.old
      and not is_left_out[entry.id]
      and (reload or replanned.adds and not is_broken[entry.member or ""])
    if is_new and not reload and part_of[entry.id].policy.search then
      problem.usage("a search has chosen its points already, so none can be added; start a new run")
    elseif pair.old or is_new then
      local has_build = planned.build and (is_new or pair.is_changed or pair.old.digest)
      local build = has_build and build_places[planned.build] or nil
      if entry.search then
        entry.search.build = build
      end
      local place = place_of(pair, frozen.points)
      if is_new or pair.is_changed then
        merged.fresh[place] = tables.merge(planned, { build = build })
        counts[is_new and "new" or "changed"] = counts[is_new and "new" or "changed"] + 1
      end
    end
  end
  merged.reuses_build = reload
    and comparison.change.failed
    and tables.any(comparison.builds, function(pair)
      return not pair.is_changed and comparison.history.has_failure[pair.place]
    end)
  local has_file = compare.files_of(replanned.plan.points)
  for _, point in ipairs(reload and comparison.gone or {}) do
    local is_mended = compare.is_stand_in(comparison, point) and has_file[point.member]
    if not merged.unplanned[point] then
      point.replaced, merged.dropped[point] = true, not is_mended or nil
      counts.removed = counts.removed + (is_mended and 0 or 1)
    end
  end
  local new = comparison.new
  local assets = tables.extend(new.assets, reload and assets_of_unplanned(merged) or frozen.assets)
  frozen.assets = tables.map(tables.group(assets, tables.field("path")), tables.field(1))
  frozen.scalings = (reload or counts.new > 0) and new.scalings or frozen.scalings
end

return M
