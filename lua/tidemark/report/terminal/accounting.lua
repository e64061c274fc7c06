-- What the `cost` commands print: usage, fair share, annotations and billing weights.
local amounts = require "tidemark.util.amounts"
local core = require "tidemark.core"
local csv = require "tidemark.report.export.csv"
local grid = require "tidemark.util.grid"
local json = require "tidemark.report.export.json"
local tables = require "tidemark.util.tables"
local tabulate = require "tidemark.report.tabulate"
local terminal = require "tidemark.util.terminal"
local text = require "tidemark.util.text"

local M = {}

local null = core.json.null

local FIGURES = { "jobs", "cpu_hours", "gpu_hours", "gpus_per_job" }
local TITLES = { cpu_hours = "CPU-hours", gpu_hours = "GPU-hours", gpus_per_job = "GPUs a job" }
local ACTIONS = { "write", "written", "unchanged", "skipped", "failed" }

---@param report UsageReport
---@return string[]
local function units_in(report)
  return tables.keys(tables.set(tables.flat_map(report.rows, function(row)
    return row.cost and tables.keys(row.cost)
  end)))
end

---@return number? amount  nil only if it is not known
local function cost_in(row, unit)
  return row.cost and (row.cost[unit] or 0)
end

---@param report UsageReport
local function usage_table(report)
  local total, specs, units = tables.merge(report.total), tables.merge(report.by), units_in(report)
  for index, name in ipairs(report.by) do
    total[name] = index == 1 and "total" or ""
  end
  local function add_figure(title, value_of, key)
    local function spell(row)
      return value_of(row, key) and grid.number(value_of(row, key)) or "?"
    end
    table.insert(specs, { title, spell, number = tostring })
  end
  for _, name in ipairs(FIGURES) do
    add_figure(TITLES[name] or name, rawget, name)
  end
  for _, unit in ipairs(units[1] and units or { false }) do
    add_figure(unit and ("cost (%s)"):format(unit) or "cost", cost_in, unit)
  end
  local rows = tables.merge(report.by[1] and report.rows)
  return tabulate.render(tables.extend(rows, { total }), specs)
end

---@param report UsageReport
local function usage_csv(report)
  local rows = tables.map(report.rows, tables.merge)
  local names = tables.extend(tables.merge(report.by), FIGURES)
  for _, unit in ipairs(units_in(report)) do
    table.insert(names, "cost." .. unit)
    for _, row in ipairs(rows) do
      row["cost." .. unit] = cost_in(row, unit)
    end
  end
  return csv.table(rows, names)
end

---@param report UsageReport
---@param format "table"|"csv"|"json"
function M.print_usage(report, format)
  if format ~= "json" then
    return terminal.emit(format == "csv" and usage_csv(report) or usage_table(report))
  end
  local figures = "cost " .. table.concat(FIGURES, " ")
  local total = json.completer(figures)(report.total)
  local rows = json.list(report.rows, figures .. " " .. table.concat(report.by, " "))
  json.print(tables.merge(report, { total = total, rows = rows }), "since until")
end

local function association_name(row)
  local partition = row.partition ~= null and (" (%s)"):format(row.partition) or ""
  return (" "):rep(row.depth) .. (row.user ~= null and row.user or row.account) .. partition
end

local function percent(share)
  return share ~= null and ("%.1f%%"):format(100 * share) or nil
end

local function usage_share(side)
  return percent(side.usage_share)
end

local function fair_share(side)
  return side.fair_share ~= null and ("%.4f"):format(side.fair_share) or nil
end

---@param report table  from cost/accounting/fairshare
function M.print_fairshare(report)
  terminal.emit(tabulate.render(report.associations, {
    { "account, user", association_name },
    { "due", "target", number = percent },
    { "usage today", "today", number = usage_share },
    { "proposed", number = usage_share },
    { "fair share today", "today", number = fair_share },
    { "proposed", number = fair_share },
    { "sshare", number = fair_share },
  }))
  local seconds = report.half_life_seconds
  local decay = seconds > 0 and ("a half-life of %g days"):format(seconds / 86400) or "no decay"
  terminal.say(("By the %s algorithm, with %s."):format(report.algorithm, decay))
end

local function comment_of(annotation)
  return annotation.message and ("(%s)"):format(annotation.message) or annotation.comment
end

---@param annotations Annotation[]
---@return string table  of those that are not stored yet; empty if there is none
function M.annotations(annotations)
  local rows = tables.filter(annotations, function(annotation)
    return annotation.action ~= "unchanged"
  end)
  local cost = { "cost", text = amounts.format }
  local comment = { "comment", comment_of, is_whole = true }
  return rows[1] and tabulate.render(rows, { "job", cost, "action", "field", comment }) or ""
end

---@param counts table<string, integer>  annotations by their action
---@return string sentence
function M.annotation_counts(counts)
  local parts = tables.map(ACTIONS, function(action)
    local word = action == "write" and "to write with --apply" or action
    return counts[action] and ("%d %s"):format(counts[action], word)
  end)
  return "Jobs: " .. (parts[1] and table.concat(parts, ", ") or "none") .. "."
end

---@param report table  from cost/accounting/weights
---@return string lines  for slurm.conf
function M.weights(report)
  local comments = tables.map(report.nodes, function(kind)
    local hardware = text.plural(kind.cpus, "CPU")
    if kind.gpus > 0 then
      hardware = ("%s and %s"):format(hardware, text.plural(kind.gpus, "GPU"))
    end
    local line = "# %s: %s for %s; a whole node is billed %g an hour"
    return line:format(kind.nodes, hardware, text.scalar(kind.price), kind.billing)
  end)
  return table.concat(tables.extend(comments, report.lines), "\n")
end

return M
