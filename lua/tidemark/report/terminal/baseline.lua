-- Says what `baseline` wrote, what it left out, and which of its tolerances deserve a look.
local baselines = require "tidemark.results.baseline"
local bounds = require "tidemark.util.bounds"
local labels = require "tidemark.plan.labels"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local WIDE_PERCENT, MOST_POSITIONS = 25, 3

local EDITED = "kept %d that were written or edited by hand (%s); delete one to have it made anew"

local AIM = "The tolerances aim at 1 false alarm in %d runs. Expect more if a trial is now and "
  .. "then far slower than the rest."

local OMISSIONS = {
  { "no_values", "point", "with no values in a run" },
  { "unranked", "point", "with only unranked values in a run" },
  { "hidden", "reference", "for hidden metrics" },
  { "intermittent", "reference", "for values that some trials lack" },
  { "key", "reference", "for a key that is a part of other keys" },
  { "unit", "older sample", "in a unit that does not convert" },
}

---@param point BaselinePoint
---@param metric? Metric
---@return string
local function title(point, metric)
  local where = labels.title({ member = point.recipe, params = point.params, nodes = point.nodes })
  local name = metric and text.trim(metric.name .. " " .. text.assignments(metric.key))
  return name and ("%s of %s"):format(name, where) or where
end

---@param entries BaselineEntry[]
---@return string? note
local function note_outliers(entries)
  local count, example = 0, nil
  for _, made in ipairs(entries) do
    local series = made.series
    local first = series.outliers[1]
    count = count + #series.outliers
    example = example
      or first
        and ("%.4g against %s for %s, in %s"):format(
          first.value,
          text.brief(made.entry.value),
          title(series.point, series.metric),
          series.runs[first.run]
        )
  end
  local note = "left out %s far worse than the rest, which the file would fail: %s%s"
  return example
    and note:format(text.plural(count, "value"), count > 1 and "such as " or "", example)
end

---@param entries BaselineEntry[]
---@return string? note
local function note_wide(entries)
  local wide = tables.filter(entries, function(made)
    return (made.percent or 0) > WIDE_PERCENT
  end)
  local widest = tables.sorted_by(wide, tables.field("percent"))[#wide]
  local note = "very wide, so a large loss would pass: %s over %d%%, up to %d%% for %s; %s"
  return widest
    and note:format(
      text.plural(#wide, "tolerance"),
      WIDE_PERCENT,
      widest.percent,
      title(widest.series.point, widest.series.metric),
      #widest.series.runs < 7 and "more runs may narrow that" or "its values vary that much"
    )
end

---A reference from `baseline` has many conditions, and so may replace the one that was missed.
---@param entries BaselineEntry[]
---@return string? note
local function note_missed(entries)
  local missed = tables.filter(entries, function(made)
    return bounds.misses(made.series.metric.required, made.series.median)
  end)
  local first = missed[1] and missed[1].series
  local note = "the file accepts %s that missed what the newest run required: %s%s"
  return first
    and note:format(
      text.plural(#missed, "median"),
      missed[2] and "such as " or "",
      title(first.point, first.metric)
    )
end

---@param baseline Baseline
---@return string[]
function M.notes(baseline)
  local notes, entries = {}, tables.flat_map(baseline.groups, tables.field("entries"))
  for _, row in ipairs(OMISSIONS) do
    local own = tables.filter(baseline.omissions, function(omission)
      return omission.kind == row[1]
    end)
    local example = own[1] and (own[2] and "such as " or "") .. title(own[1].point, own[1].metric)
    notes[#notes + 1] = example
      and ("left out %s %s: %s"):format(text.plural(#own, row[2]), row[3], example)
  end
  notes[#notes + 1] = note_outliers(entries)
  notes[#notes + 1] = note_missed(entries)
  notes[#notes + 1] = note_wide(entries)
  local single, undirected = 0, {}
  for _, made in ipairs(entries) do
    single = single + (made.series.runs[2] and 0 or 1)
    undirected[made.entry.metric] = not made.series.metric.better or undirected[made.entry.metric]
  end
  if single > 0 then
    local note =
      "%d of %d rest on one run, which cannot show how runs differ, so expect false alarms"
    table.insert(notes, note:format(single, #entries))
  end
  if next(undirected) then
    local names = table.concat(tables.keys(undirected), ", ")
    table.insert(notes, ("limited on both sides, for want of `better`: %s"):format(names))
  end
  return tables.map(notes, text.printable)
end

---@param view BaselineView
---@return string
function M.report(view)
  local counts = tables.map({ "added", "replaced", "unchanged" }, function(name)
    return view[name] > 0 and ("%d %s"):format(view[name], name) or nil
  end)
  counts[#counts + 1] = view.others > 0 and ("%d others kept"):format(view.others) or nil
  local made, runs = text.plural(#view.references, "reference"), text.plural(#view.runs, "run")
  local lines = { ("%s: %s from %s"):format(text.printable(view.file or "baseline"), made, runs) }
  if counts[1] and view.added < #view.references + view.others then
    lines[1] = ("%s (%s)"):format(lines[1], table.concat(counts, ", "))
  end
  if view.edited[1] then
    local shown = table.move(view.edited, 1, MOST_POSITIONS, 1, {})
    shown[#shown + 1] = #view.edited > #shown and "..." or nil
    table.insert(lines, EDITED:format(#view.edited, table.concat(shown, ", ")))
  end
  local has_spread = tables.any(view.references, function(reference)
    return reference.runs > 1
  end)
  if has_spread and not view.edited[1] then
    table.insert(lines, AIM:format(baselines.RUNS_PER_FALSE_ALARM))
  end
  return table.concat(tables.extend(lines, view.notes), "\n")
end

return M
