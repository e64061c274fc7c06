local flags = require "tidemark.frontend.cli.flags"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"
local text = require "tidemark.util.text"

local M = { summary = "List the cluster's nodes with their CPUs, memory and GPUs." }

M.examples = [[
  tidemark nodes
  tidemark nodes --partition gpu --usable
  tidemark nodes --format json    each node, and the totals]]

local GIB = 1 << 30

---@param parser any
function M.declare(parser)
  parser:option("--partition", "Only the nodes of this partition."):argname("NAME")
  parser:mutex(
    parser:flag("--responding", "Only nodes that answer the controller."),
    parser:flag("--usable", "Only nodes that take jobs: not down, drained or in maintenance.")
  )
  parser:option("--site", "A site file."):argname("FILE")
  flags.format(parser, { "table", "json" })
end

local function memory(figures)
  return ("%.1f GiB"):format(figures.memory_bytes / GIB)
end

---@return string? text  such as "a100:2,h100:1"
local function gpus(figures)
  local words, untyped = {}, figures.gpus
  for gpu_type, count in tables.sorted_pairs(figures.gpu_types) do
    words[#words + 1] = ("%s:%d"):format(gpu_type, count)
    untyped = untyped - count
  end
  if untyped > 0 then
    words[#words + 1] = tostring(untyped)
  end
  if #words > 0 then
    return table.concat(words, ",")
  end
end

local function listed(field)
  return function(node)
    if #node[field] > 0 then
      return table.concat(node[field], ",")
    end
  end
end

---Nodes that would have equal rows are shown in one row.
local function rows_of(nodes)
  local compress_hosts = require("tidemark.core").slurm.compress_hosts
  local groups = tables.group(nodes, function(node)
    local hardware = { node.cpus, node.memory_bytes, node.gpus, node.gpu_types, node.features }
    return text.canonical({ hardware, node.partitions, node.condition })
  end)
  return tables.map(groups, function(alike)
    local hosts = compress_hosts(tables.map(alike, tables.field("name")))
    return tables.merge(alike[1], { hosts = hosts, count = #alike })
  end)
end

local function listing(nodes)
  local grid = require "tidemark.util.grid"
  local rows = rows_of(nodes)
  local function whole(title, value_of)
    return tables.merge(grid.column(title, rows, value_of), { is_whole = true })
  end
  return grid.render({
    whole("nodes", tables.field("hosts")),
    grid.column("count", rows, tables.field("count")),
    grid.column("cpus", rows, tables.field("cpus")),
    grid.column("memory", rows, memory),
    whole("gpus", gpus),
    grid.column("features", rows, listed("features")),
    grid.column("partitions", rows, listed("partitions")),
    whole("state", tables.field("condition")),
  }, #rows)
end

local function total_line(totals)
  local parts = {
    text.plural(totals.nodes, "node"),
    text.plural(totals.cpus, "CPU"),
    memory(totals),
    text.plural(totals.gpus, "GPU"),
  }
  local line = "total: " .. table.concat(parts, ", ")
  if totals.mig_slices > 0 then
    line = ("%s (counting %s)"):format(line, text.plural(totals.mig_slices, "MIG slice"))
  end
  return line
end

---@param arguments table
function M.run(arguments)
  local capacity = require "tidemark.backend.slurm.client.capacity"
  local json = require("tidemark.core").json
  local site = require("tidemark.recipe.loader").site(arguments.site)
  local filter = { partition = arguments.partition }
  if arguments.usable then
    filter.only = "usable"
  elseif arguments.responding then
    filter.only = "responding"
  end

  local nodes = capacity.nodes(require("tidemark.backend.slurm.connection").for_site(site), filter)
  local totals = capacity.totals(nodes)
  if arguments.format == "json" then
    local completed = tables.map(nodes, function(node)
      return tables.merge({ arch = json.null }, node)
    end)
    local report = { format = 1, nodes = json.array(completed), totals = totals }
    return terminal.emit(require("tidemark.report.export.json").json(report))
  end
  terminal.emit(listing(nodes) .. "\n" .. total_line(totals))
end

return M
