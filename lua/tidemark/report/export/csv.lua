-- Writes results as tidy CSV: a row for each trial, metric and key. A trial without metrics has one
-- row, with no value. This file chooses the columns, and formats the cells that many rows share.
-- csrc/export/sheet.c puts the rows together.
local bounds = require "tidemark.util.bounds"
local calendar = require "tidemark.util.calendar"
local core = require "tidemark.core"
local facts = require "tidemark.results.facts"
local samples_of = require("tidemark.results").samples
local scaling = require "tidemark.results.scaling"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local trajectory = require "tidemark.plan.search.trajectory"

local M = {}

local row_of = core.export.csv_row

---The columns come in this order, and the other facts follow them. A name with `?` is left out if
---no row has it, and one with a dot at its end stands for all that begin so. New columns go last,
---since scripts may count them.
local ORDER = [[run trial point repetition status reason member? expected_failure? container.digest?
  cost. cost_estimated? cost_per_hour. key. nodes. params. scaling. search. metric value unit better
  seconds attempts job dir message unranked required. deviation? created tags.]]
local ALWAYS = { "nodes.label", "nodes.count", "nodes.hosts" }

---@param rows table[]
---@param names string[]  of the fields that become columns
---@return string
function M.table(rows, names)
  local lines, values = { row_of(table.unpack(names)) }, {}
  for _, row in ipairs(rows) do
    for index, name in ipairs(names) do
      values[index] = row[name]
    end
    lines[#lines + 1] = row_of(table.unpack(values, 1, #names))
  end
  return table.concat(lines, "\n")
end

---@param found string[]
---@return string[] names  of all the columns, in order
local function in_order(found)
  local names, left = {}, tables.set(tables.extend(found, ALWAYS))
  for _, entry in ipairs(text.split(ORDER, "%s")) do
    local name, is_prefix = entry:gsub("%?$", ""), entry:find("%.$")
    local chosen = tables.filter(tables.keys(left), function(other)
      return other == name or is_prefix and other:sub(1, #name) == name
    end)
    for _, column in ipairs((is_prefix or name ~= entry) and chosen or { name }) do
      names[#names + 1], left[column] = column, nil
    end
  end
  return tables.extend(names, tables.keys(left))
end

---@param sheet core.Sheet
---@param samples SampleTable
---@param subject_of fun(trial: TrialResult, samples: SampleTable): table?
---@param fields_of fun(subject: table): table
---@return core.SheetSection section  in which the cells of each subject are made once
local function trial_section(sheet, samples, subject_of, fields_of)
  local section, cells = { by = "shared" }, {}
  for index, trial in ipairs(samples.shared) do
    local subject = subject_of(trial, samples)
    if subject then
      cells[subject] = cells[subject] or sheet:cells(fields_of(subject))
      section[index] = cells[subject]
    end
  end
  return section
end

---@param trial TrialResult
local function itself(trial)
  return trial
end

---@param trial TrialResult
local function trial_fields(trial)
  return {
    run = trial.run,
    status = trial.status,
    reason = trial.reason,
    member = trial.member,
    expected_failure = trial.expected_failure,
    cost = trial.cost,
    cost_estimated = trial.cost_estimated,
    cost_per_hour = trial.cost_per_hour,
    attempts = trial.attempts,
    message = trial.message,
    unranked = trial.unranked,
  }
end

---@param nodes PointNodes
local function node_fields(nodes)
  return {
    nodes = tables.merge(nodes, { hosts = nodes.hosts and table.concat(nodes.hosts, " ") or "" }),
  }
end

---The hosts of a trial may differ in a fact, and its cell then lists their values.
---@param own Facts
---@return table<string, string|true> fields
local function fact_fields(own)
  local fields = {}
  for name, values in pairs(own) do
    local joined = table.concat(values, " | ")
    -- An empty cell would not show that the run has a tag that is only a word.
    fields[name] = joined == "" and name:find("^tags%.") and true or joined
  end
  fields.host = nil
  return fields
end

---@param sheet core.Sheet
---@param samples SampleTable
---@return core.SheetSection[]
local function trial_sections(sheet, samples)
  local function manifest_of(trial)
    return samples.sources[trial.run].manifest
  end
  local sections = tables.map(facts.KINDS, function(kind)
    return trial_section(sheet, samples, kind.subject, function(subject)
      return fact_fields(facts.of_subject(kind, subject))
    end)
  end)
  return tables.extend(sections, {
    trial_section(sheet, samples, itself, trial_fields),
    trial_section(sheet, samples, tables.field("nodes"), node_fields),
    trial_section(sheet, samples, manifest_of, function(manifest)
      return { created = calendar.utc(manifest.created) }
    end),
  })
end

---A packed trial pays a share of the cost that it has in `shared`, so these cells replace those.
---@param sheet core.Sheet
---@param samples SampleTable
---@return core.SheetSection
local function share_section(sheet, samples)
  local section, fields = { by = "trial" }, {}
  for trial = 1, next(samples.shares) and samples.size.trials or 0 do
    local shared, _, id = samples:trial_row(trial)
    fields.cost = samples:cost(samples.shared[shared], id)
    section[trial] = sheet:cells(fields)
  end
  return section
end

---@param sheet core.Sheet
---@param samples SampleTable
---@param searches SearchResult[]
---@return core.SheetSection
local function point_section(sheet, samples, searches)
  local section, fields, find_step = { by = "point" }, {}, trajectory.finder(searches)
  for index = 1, samples.size.points do
    local point = samples:point(index)
    local step = searches[1] and find_step(point.run, point.id)
    fields.search = step and { step = step.step, reward = step.reward, predicted = step.predicted }
    fields.params = point.params
    section[index] = sheet:cells(fields)
  end
  return section
end

---@param sheet core.Sheet
---@param samples SampleTable
---@return core.SheetSection section
---@return table<integer, Required> required  by series
local function series_section(sheet, samples)
  local section, fields, required = { by = "series" }, {}, {}
  for index = 1, samples.size.series do
    local metric = samples:series(index)
    fields.metric, fields.unit, fields.better = metric.name, metric.unit, metric.better
    fields.key, fields.required = metric.key, metric.required
    section[index], required[index] = sheet:cells(fields), metric.required
  end
  return section, required
end

---@param sheet core.Sheet
---@param samples SampleTable
---@return core.SheetSection
local function scaling_section(sheet, samples)
  local section = { by = "value" }
  local cells = tables.memo(function(entry)
    return sheet:cells({ scaling = { speedup = entry.speedup, efficiency = entry.efficiency } })
  end)
  for point, entries in pairs(scaling.of(samples)) do
    local entry_of = scaling.entries({ scaling = entries })
    local of_series = tables.memo(function(series)
      local entry = entry_of(samples:series(series))
      return entry and cells[entry] or false
    end)
    for _, trial in ipairs(samples:trials_of(point)) do
      local first, last = select(9, samples:trial_row(trial))
      for value = first, last do
        section[value] = of_series[select(2, samples:value_row(value))] or nil
      end
    end
  end
  return section
end

---@param results Results
---@param write fun(lines: string)
function M.write(results, write)
  local samples, sheet = samples_of(results), core.export.sheet()
  local of_series, required = series_section(sheet, samples)
  local sections = tables.extend(trial_sections(sheet, samples), {
    point_section(sheet, samples, results.searches),
    share_section(sheet, samples),
    of_series,
    scaling_section(sheet, samples),
  })
  local names = in_order(tables.extend(sheet:names(), { next(required) and "deviation" }))
  write(row_of(table.unpack(names)) .. "\n")
  sheet:write(samples, names, sections, function(series, number)
    return bounds.deviation(required[series], number)
  end, write)
end

return M
