-- Writes results in Prometheus's text format. The metric names are fixed, and what users have named
-- goes into labels. No line has a timestamp, since the textfile collector and the Pushgateway
-- refuse those.
local core = require "tidemark.core"
local labels = require "tidemark.plan.labels"
local results_of = require "tidemark.results"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local NOTHING = {}

---Each has its name without "tidemark_", and its help. Files that the textfile collector reads
---together must agree on the help, so it does not depend on the run.
local FAMILIES = {
  { "run_info", "Always 1. The labels give the run's name and tags." },
  { "run_passed", "1 if the run has ended and passed, and otherwise 0." },
  { "run_finished", "1 if the run has ended, and otherwise 0." },
  { "run_created_timestamp_seconds", "When the run was made, in seconds since 1970." },
  { "run_trials", "The run's trials that have this status." },
  { "point_trials", "The point's trials that have this status, if there are any." },
  { "values", "How many values the point has of this metric." },
  { "median", "The median of those values, in the unit of the label." },
  { "median_low", "The lower end of the median's 95% confidence interval." },
  { "median_high", "The upper end of the median's 95% confidence interval." },
  { "required_min", "The least value that passes." },
  { "required_max", "The greatest value that passes." },
  { "required_value", "The reference value." },
  { "deviation_ratio", "How far the median is from the reference, or else from the nearer bound." },
}

---promtool complains of camel case, so "blockSize" becomes "block_size".
---@param name string
---@return string
local function label_name(name)
  local split, count = name:gsub("([a-z])([A-Z])", "%1_%2")
  return ((count > 0 and split:lower() or name):gsub("[^A-Za-z0-9_]+", "_"))
end

---Prometheus takes an empty label for none, so such a label is left out.
---@param name string  a valid one
---@param value any
---@return string label  with a comma before it
local function label(name, value)
  local written = value ~= nil and text.printable(text.brief(value)) or ""
  return written ~= "" and (',%s="%s"'):format(name, (written:gsub('[\\"]', "\\%0"))) or ""
end

---If two names become equal, one that was valid as it stood keeps it, and the other is numbered.
---@param prefix string
---@param fields table  named by the user
---@return string labels
local function user_labels(prefix, fields)
  local flat, taken = labels.flatten(fields, prefix), {}
  return table.concat(tables.map(tables.keys(flat), function(given)
    local valid = label_name(given)
    local name, number = valid, 1
    while taken[name] or name ~= given and flat[name] ~= nil do
      number = number + 1
      name = valid .. "_" .. number
    end
    taken[name] = true
    return label(name, flat[given])
  end))
end

---Different keys can look alike as labels, as an empty text and a missing field do.
---@param seen table<string, integer>
---@param written string  labels
---@return string labels  that differ from all that were seen
local function distinct(seen, written)
  seen[written] = (seen[written] or 0) + 1
  return seen[written] > 1 and written .. label("duplicate", seen[written]) or written
end

---@alias AddSeries fun(family: string, labels: string, value?: number)

---An expected failure gets a status of its own, so that an alert on `failed` can leave it out.
---@param counts table<string, integer>
---@param expected integer  how many of the failures were
---@return table<string, integer>
local function by_status(counts, expected)
  return tables.merge(counts, { failed = counts.failed - expected, expected_failure = expected })
end

---@param add AddSeries
---@param run string
---@param source ResultSource
---@param own string  the run's labels
---@param verdict string
local function add_run(add, run, source, own, verdict)
  local manifest, status, tags = source.manifest, source.status, {}
  for name, value in pairs(manifest.tags) do
    tags[name] = value == "" or value
  end
  add("run_info", own .. label("run", run) .. user_labels("tags_", tags), 1)
  add("run_passed", own, verdict == "passed" and 1 or 0)
  add("run_finished", own, status.finished and 1 or 0)
  add("run_created_timestamp_seconds", own, math.floor(manifest.created))
  for name, count in tables.sorted_pairs(by_status(status.counts, status.expected_failures)) do
    add("run_trials", own .. label("status", name), count)
  end
end

---@param add AddSeries
---@param of_run table<string, string>  labels
---@param samples SampleTable
local function add_points(add, of_run, samples)
  local of_series = tables.memo(function(series)
    local metric = samples:series(series)
    local name = label("metric", metric.name) .. label("unit", metric.unit)
    return name .. user_labels("key_", metric.key)
  end)
  local summary
  for index = 1, samples.size.points do
    local point, seen = samples:point(index), {}
    local own = of_run[point.run] .. label("member", point.member) .. label("point", point.id)
    own = own .. user_labels("nodes_", point.nodes) .. user_labels("params_", point.params)
    for status, count in tables.sorted_pairs(by_status(samples:tally(index))) do
      add("point_trials", own .. label("status", status), count > 0 and count or nil)
    end
    local first, last, is_unranked = samples:group_row(index)
    own = own .. label("unranked", is_unranked or nil)
    for sample = first, last do
      summary = samples:summary(sample, summary)
      local series = own .. distinct(seen, of_series[samples:sample_row(sample)])
      local ci, required = summary.ci or NOTHING, summary.required or NOTHING
      add("values", series, summary.n)
      add("median", series, summary.median)
      add("median_low", series, ci[1])
      add("median_high", series, ci[2])
      add("required_min", series, required.min)
      add("required_max", series, required.max)
      add("required_value", series, required.value)
      add("deviation_ratio", series, summary.deviation)
    end
  end
end

---The newest run of a recipe has no label for the run, so its series go on from night to night.
---@param add AddSeries
---@param results Results
---@param verdict_of fun(source: ResultSource): string
---@return table<string, string> labels  by run
local function add_runs(add, results, verdict_of)
  local runs, of_run, seen = results_of.runs(results), {}, {}
  for index = #runs, 1, -1 do
    local run, source = runs[index], results_of.source(results, runs[index])
    local own = label("recipe", source.manifest.name) .. label("site", source.manifest.site.name)
    of_run[run] = distinct(seen, seen[own] and own .. label("earlier_run", run) or own)
    add_run(add, run, source, of_run[run], verdict_of(source))
  end
  return of_run
end

---@param results Results
---@param verdict_of fun(source: ResultSource): string
---@param write fun(lines: string)
function M.write(results, verdict_of, write)
  local rows = tables.memo(function()
    return {}
  end)
  local function add(family, written, value)
    if value then
      table.insert(rows[family], written)
      table.insert(rows[family], value)
    end
  end
  add_points(add, add_runs(add, results, verdict_of), results_of.samples(results))
  for _, family in ipairs(FAMILIES) do
    local name, listed = "tidemark_" .. family[1], rows[family[1]]
    local lines = { ("# HELP %s %s\n# TYPE %s gauge\n"):format(name, family[2], name) }
    for index = 1, #listed, 2 do
      local value = core.json.encode(listed[index + 1])
      lines[#lines + 1] = ("%s{%s} %s\n"):format(name, listed[index]:sub(2), value)
    end
    write(listed[1] and table.concat(lines) or "")
  end
end

return M
