-- Writes TensorBoard's event files: a folder for each point, and for each curve of `scaling`.
local core = require "tidemark.core"
local curves_of = require("tidemark.results").curves
local fs = require "tidemark.util.fs"
local labels = require "tidemark.plan.labels"
local markdown = require "tidemark.util.markdown"
local problem = require "tidemark.util.problem"
local samples_of = require("tidemark.results").samples
local source_of = require("tidemark.results").source
local stats = require "tidemark.util.stats"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local wording = require "tidemark.report.wording"

local M = { default_path = "tensorboard" }

local LONGEST_NAME = 120
local LARGEST_FLOAT = 3.4028234e38

---@class EventFile  the scalars of one folder, which TensorBoard calls a run
---@field run string
---@field title string
---@field scalars core.EventScalar[]

local function as_step(value)
  return type(value) == "number" and value >= 0 and math.tointeger(value) or nil
end

local function tag_of(name, unit, key)
  local tag = wording.bracketed(name, unit)
  return text.printable(next(key) and tag .. " " .. text.assignments(key) or tag)
end

---A series over one whole number, such as a size, becomes a line of medians along it. For other
---metrics the step is the repetition.
---@param samples SampleTable
---@param sample integer
---@param prefix string
---@return core.EventScalar[]
local function scalars_of(samples, sample, prefix)
  local metric, scalars = samples:series((samples:sample_row(sample))), {}
  local values, trials = samples:values(sample)
  local axis, position = next(metric.key)
  if axis and as_step(position) and next(metric.key, axis) == nil then
    local tag = prefix .. tag_of(metric.name, metric.unit, {}) .. " by " .. text.printable(axis)
    return { { tag = tag, step = as_step(position), value = stats.median(values) } }
  end
  local tag = prefix .. tag_of(metric.name, metric.unit, metric.key)
  for index, trial in ipairs(trials) do
    local repetition = select(7, samples:trial_row(trial))
    scalars[index] = { tag = tag, step = repetition, value = values[index] }
  end
  return scalars
end

---The ranked and the unranked trials are grouped in turn, since their values are shown apart.
---@param samples SampleTable
---@return EventFile[]
local function point_files(samples)
  local files = {}
  for index = 1, samples.size.points do
    local point = samples:point(index)
    files[index] = { run = point.run, title = labels.title(point), scalars = {} }
  end
  for prefix, is_ranked in pairs({ [""] = true, ["unranked/"] = false }) do
    local point_of = {}
    for trial = 1, samples.size.trials do
      local shared, point = samples:trial_row(trial)
      point_of[trial] = is_ranked == not samples.shared[shared].unranked and point
    end
    local chosen = samples:regroup(point_of)
    for sample = 1, chosen.size.samples do
      local _, point = chosen:sample_row(sample)
      tables.extend(files[point].scalars, scalars_of(chosen, sample, prefix))
    end
  end
  return files
end

---TensorBoard's steps are whole numbers, so on an axis with fractions they are 1, 2, 3 and so on.
---@param steps ScalingStep[]  of one curve and key
---@return EventFile
local function curve_file(steps)
  table.sort(steps, function(a, b)
    return a.entry.at < b.entry.at
  end)
  local is_whole = tables.all(steps, function(step)
    return as_step(step.entry.at)
  end)
  local scalars, first = {}, steps[1].entry
  for index, step in ipairs(steps) do
    local entry, summary = step.entry, step.summary
    local values = { speedup = entry.speedup, efficiency = entry.efficiency }
    values[tag_of(summary.name, summary.unit, {})] = summary.median
    values[text.printable(entry.over)] = not is_whole and entry.at or nil
    for name, value in pairs(values) do
      local position = is_whole and as_step(entry.at) or index
      table.insert(scalars, { tag = "scaling/" .. name, step = position, value = value })
    end
  end
  local title = ("scaling %s %s"):format(first.curve, text.assignments(first.key))
  return { run = steps[1].point.run, title = title, scalars = scalars }
end

---@param results Results
---@return EventFile[]
local function files_of(results)
  local files = point_files(samples_of(results))
  return tables.extend(files, tables.map(curves_of(results), curve_file))
end

---@return string name  of one folder, whatever the title holds
local function folder_name(title)
  local name = title:gsub("[^%w_.=+-]+", "_"):sub(1, LONGEST_NAME):match("^[._]*(.-)_*$")
  return name ~= "" and name or "point"
end

local function in_tag_and_step_order(a, b)
  if a.tag ~= b.tag then
    return a.tag < b.tag
  end
  return a.step < b.step
end

local function fits(scalar)
  return math.abs(scalar.value) <= LARGEST_FLOAT
end

---TensorBoard shows a text as Markdown.
---@param subject ReportSubject
---@param path string
local function write_heading(subject, path)
  local parts = { subject.title and "# " .. markdown.escape(subject.title) }
  tables.extend(parts, tables.map(subject.notes, markdown.paragraph))
  local name = path .. "/events.out.tfevents.0.tidemark"
  if parts[1] then
    local events = core.export.events({}, core.system.now(), table.concat(parts, "\n\n"))
    problem.check(fs.replace(name, events))
  else
    os.remove(name)
  end
end

---The files' names depend on the run alone, so writing a report again replaces them.
---@param subject ReportSubject
---@param path string
---@return string[] notes
function M.write(subject, path)
  if fs.kind(path) and fs.kind(path) ~= "directory" then
    problem.usage("%s is a file; TensorBoard's events go in a folder", path)
  end
  local uses, too_large = {}, 0
  for _, file in ipairs(files_of(subject.results)) do
    local scalars = tables.filter(file.scalars, fits)
    too_large = too_large + #file.scalars - #scalars
    if #scalars > 0 then
      local dir = ("%s/%s/%s"):format(path, folder_name(file.run), folder_name(file.title))
      uses[dir] = (uses[dir] or 0) + 1
      dir = uses[dir] > 1 and ("%s~%d"):format(dir, uses[dir]) or dir
      local created = source_of(subject.results, file.run).manifest.created
      local name = ("%s/events.out.tfevents.%d.tidemark"):format(dir, math.floor(created))
      table.sort(scalars, in_tag_and_step_order)
      problem.check(fs.make_dirs(dir))
      problem.check(fs.replace(name, core.export.events(scalars, created)))
    end
  end
  if next(uses) == nil then
    problem.usage("there is no value to show in TensorBoard")
  end
  write_heading(subject, path)
  local note = "%s left out, as too large for TensorBoard's numbers"
  return { too_large > 0 and note:format(text.plural(too_large, "value")) or nil }
end

return M
