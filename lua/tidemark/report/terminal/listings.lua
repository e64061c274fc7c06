-- What the commands print that list things: `nodes`, `extend`, `fetch` and `parse`.
local core = require "tidemark.core"
local json = require "tidemark.report.export.json"
local labels = require "tidemark.plan.labels"
local tables = require "tidemark.util.tables"
local tabulate = require "tidemark.report.tabulate"
local terminal = require "tidemark.util.terminal"
local text = require "tidemark.util.text"
local units = require "tidemark.util.units"

local M = {}

local ASSET_STATES = { remote = "remote", ["local"] = "present" }

local function gibibytes(bytes)
  return ("%.1f GiB"):format(bytes / (1 << 30))
end

local function joined(words)
  return words[1] and table.concat(words, ",")
end

---@return string? text  such as "a100:2,h100:1"
local function gpus_of(node)
  local words, untyped = {}, node.gpus
  for gpu_type, count in tables.sorted_pairs(node.gpu_types) do
    words[#words + 1] = ("%s:%d"):format(gpu_type, count)
    untyped = untyped - count
  end
  words[#words + 1] = untyped > 0 and tostring(untyped) or nil
  return joined(words)
end

---Nodes that would have equal rows are shown in one row.
---@param nodes table[]
---@param totals table
---@return string
function M.nodes(nodes, totals)
  local groups = tables.group(nodes, function(node)
    local hardware = { node.cpus, node.memory_bytes, node.gpus, node.gpu_types, node.features }
    return text.canonical({ hardware, node.partitions, node.condition })
  end)
  local rows = tables.map(groups, function(alike)
    local hosts = core.slurm.compress_hosts(tables.map(alike, tables.field("name")))
    return tables.merge(alike[1], { hosts = hosts, count = #alike })
  end)
  local listing = tabulate.render(rows, {
    { "nodes", "hosts", is_whole = true },
    "count",
    "cpus",
    { "memory", "memory_bytes", text = gibibytes },
    { "gpus", gpus_of, is_whole = true },
    { "features", text = joined },
    { "partitions", text = joined },
    { "state", "condition", is_whole = true },
  })
  local hosts, cpus = text.plural(totals.nodes, "node"), text.plural(totals.cpus, "CPU")
  local memory, gpus = gibibytes(totals.memory_bytes), text.plural(totals.gpus, "GPU")
  if totals.mig_slices > 0 then
    gpus = ("%s (counting %s)"):format(gpus, text.plural(totals.mig_slices, "MIG slice"))
  end
  return ("%s\ntotal: %s, %s, %s, %s"):format(listing, hosts, cpus, memory, gpus)
end

---@param jobs table[]  that were to get more time
---@return string
function M.extended(jobs)
  local was = { "was", "old_seconds", text = units.format_time }
  local now = { "now", "new_seconds", text = units.format_time }
  return tabulate.render(jobs, { { "job", "id" }, "trials", "state", was, now, "outcome" })
end

---@param asset Asset
local function asset_row(asset)
  local state = ASSET_STATES[asset.method] or asset.fetched and "fetched" or "cached"
  local row = { kind = asset.kind, source = asset.source, state = state }
  row.digest, row.path = asset.digest, asset.path
  return row
end

---@param assets Asset[]
---@param format "table"|"json"
function M.print_assets(assets, format)
  local rows = tables.map(assets, asset_row)
  if format == "json" then
    json.print({ assets = json.list(rows, "digest") })
  elseif #rows == 0 then
    terminal.say("the recipe has no image and no dataset")
  else
    terminal.emit(tabulate.render(rows, { "kind", "source", "state", "digest", "path" }))
  end
end

local function key_of(metric)
  return next(metric.key) and text.assignments(metric.key)
end

local function parsed_table(parsed)
  local specs = { { "metric", "name" }, "value", "unit", "better" }
  if tables.any(parsed.metrics, key_of) then
    table.insert(specs, 2, { "key", key_of, is_whole = true })
  end
  return parsed.metrics[1] and tabulate.render(parsed.metrics, specs) or ""
end

---The columns are named as in `tidemark results`. Without metrics, one row holds the verdict.
local function parsed_csv(parsed)
  local rows, key_columns = {}, {}
  for index, metric in ipairs(#parsed.metrics > 0 and parsed.metrics or { {} }) do
    local key = labels.flatten(metric.key or {}, "key.")
    rows[index] = tables.merge(parsed, metric, key, { metric = metric.name })
    key_columns = tables.merge(key_columns, key)
  end
  local names = tables.extend({ "status" }, tables.keys(key_columns))
  tables.extend(names, { "metric", "value", "unit", "better", "message", "unranked" })
  return require("tidemark.report.export.csv").table(rows, names)
end

---@param parsed Parsed
---@param format "table"|"csv"|"json"
function M.print_parsed(parsed, format)
  if format == "json" then
    json.print({
      status = parsed.status,
      message = parsed.message,
      metrics = json.list(parsed.metrics, "unit better"),
      facts = parsed.facts,
      notes = parsed.notes,
      unranked = parsed.unranked,
    }, "message unranked")
  else
    terminal.emit(format == "csv" and parsed_csv(parsed) or parsed_table(parsed))
    for _, facts in ipairs(parsed.facts) do
      terminal.say(text.printable(text.assignments(facts)))
    end
  end
  terminal.say_all(parsed.notes)
  if parsed.unranked then
    terminal.say("not to be ranked: " .. parsed.unranked)
  end
  if parsed.status == "failed" then
    terminal.say(terminal.paint("failed", "failed") .. ": " .. parsed.message)
  end
end

return M
