-- The section on where the numbers came from: who ran what, when, and on which hardware.
local blocks = require "tidemark.report.page.blocks"
local by_point = require("tidemark.results").by_point
local core = require "tidemark.core"
local frozen = require "tidemark.run.measure.frozen"
local fs = require "tidemark.util.fs"
local grid = require "tidemark.util.grid"
local run_order = require "tidemark.report.run_order"
local tables = require "tidemark.util.tables"
local tabulate = require "tidemark.report.tabulate"
local text = require "tidemark.util.text"
local wording = require "tidemark.report.wording"

local M = {}

---A record of this name has a line for each GPU, with its number, serial, UUID and bus.
M.GPU_IDS = "gpu_ids"

local MOST_LINES, LONGEST_LINE, MOST_RECIPES = 300, 300, 10

---@param manifest Manifest
---@return string
function M.date(manifest)
  return os.date("!%Y-%m-%d %H:%M UTC", math.floor(manifest.created)) --[[@as string]]
end

---@param source ResultSource
---@return string[][]
local function facts_of(source)
  local manifest = source.manifest
  return {
    { "Run", manifest.run },
    { "Started", M.date(manifest) },
    { "By", ("%s on %s"):format(manifest.user or manifest.uid, manifest.host) },
    { "Backend", manifest.backend },
    { "Site", manifest.site.name },
    { "Tags", table.concat(wording.tags(manifest.tags), ", ") },
    { "Tidemark", manifest.tidemark },
  }
end

---@param rows string[][][]  facts for each row
---@return ReportBlock? block  a list for one row, and a table for more
local function listed(rows)
  if #rows < 2 then
    return rows[1] and blocks.facts(rows[1])
  end
  local columns, put = tabulate.collect({ is_whole = true })
  for row, facts in ipairs(rows) do
    for _, fact in ipairs(blocks.facts(facts).facts) do
      put(fact[1], row, grid.clip(text.printable(fact[2]), LONGEST_LINE))
    end
  end
  return blocks.table(columns, #rows)
end

local function gpus_of(host)
  local models = tables.map(tables.group(host.gpus or {}, tostring), function(alike)
    return #alike .. " × " .. alike[1]
  end)
  return table.concat(models, ", ")
end

---A host that changed between trials is listed with each of its states.
---@param results Results
---@param without_ids? any  they would make each host a kind of its own
---@return string[][][] rows  one for each kind of host
local function hardware_of(results, without_ids)
  local seen = tables.flat_map(results.trials, tables.field("hardware"))
  for index, host in ipairs(without_ids and seen or {}) do
    if host.record then
      local record = tables.merge(host.record)
      record[M.GPU_IDS] = nil
      seen[index] = tables.merge(host, { record = record })
    end
  end
  local kinds = tables.group(seen, function(host)
    return text.canonical(tables.merge(host, { host = "" }))
  end)
  return tables.map(kinds, function(alike)
    local first, hosts = alike[1], tables.keys(tables.set(tables.map(alike, tables.field("host"))))
    local facts = {
      { "Hosts", text.hosts(hosts) },
      { "CPU", first.cpu },
      { "GPUs", gpus_of(first) },
      { "Driver", first.driver },
      { "Kernel", first.kernel },
    }
    for name, value in tables.sorted_pairs(first.record or {}) do
      facts[#facts + 1] = { "record." .. name, value }
    end
    return facts
  end)
end

---@param results Results
---@return string[][][] rows  one for each image and dataset
local function inputs_of(results)
  local rows = {}
  local function add(kind, source, digest)
    rows[#rows + 1] = { { "Input", kind }, { "Source", source }, { "Digest", digest } }
  end
  for _, trials in ipairs(by_point(results)) do
    local container = trials[1].container
    if container then
      add(("image (%s)"):format(container.runtime), container.image, container.digest)
    end
    for name, dataset in tables.sorted_pairs(trials[1].datasets or {}) do
      add("dataset " .. name, dataset.source, dataset.digest)
    end
  end
  return tables.map(tables.group(rows, text.canonical), tables.field(1))
end

local function lines_of(recipe)
  local lines = text.lines((recipe:gsub("^\239\187\191", ""):gsub("\r\n", "\n"):gsub("\n$", "")))
  local shown = tables.map(table.move(lines, 1, MOST_LINES, 1, {}), function(line)
    return grid.clip(text.printable((line:gsub("\t", "    "))), LONGEST_LINE)
  end)
  shown[#shown + 1] = #lines > MOST_LINES and ("... and %d more lines"):format(#lines - MOST_LINES)
    or nil
  return shown
end

---A recipe is shown only if it matches the run's checksum. That keeps out a text that was edited
---since, and any other file that a copied folder points to.
---@param sources ResultSource[]  the oldest first
---@return ReportBlock[] folds  one for each distinct text
local function recipes_of(sources)
  local folds, seen = {}, {}
  for index = #sources, 1, -1 do
    for _, kept in ipairs(frozen.sources(sources[index].manifest.measure)) do
      if not seen[kept.sha256] and #folds < MOST_RECIPES then
        seen[kept.sha256] = true
        local recipe = fs.read(sources[index].dir .. "/" .. kept.file)
        local name = ("%s/%s"):format(sources[index].manifest.run, kept.file)
        if recipe and core.system.sha256(recipe) == kept.sha256 then
          local body = blocks.verbatim("SHA-256 " .. kept.sha256, lines_of(recipe))
          folds[#folds + 1] = blocks.fold("The recipe, " .. name, { body })
        else
          folds[#folds + 1] = blocks.paragraph(name .. " is gone or was edited after the run.")
        end
      end
    end
  end
  return folds
end

---@param results Results
---@param without_ids? any  of GPUs
---@return Section
function M.section(results, without_ids)
  local sources = run_order.sources(results)
  local content = tables.map(
    { tables.map(sources, facts_of), hardware_of(results, without_ids), inputs_of(results) },
    listed
  )
  return { title = "Provenance", blocks = tables.extend(content, recipes_of(sources)) }
end

return M
