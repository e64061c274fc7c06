-- Pairs of hosts as a heat map: a bad node is a dark cross, and a bad link a dark cell.
local bounds = require "tidemark.util.bounds"
local dimensions = require "tidemark.report.plot.dimensions"
local quantities = require "tidemark.report.plot.quantities"
local required_words = require "tidemark.report.required"
local stats = require "tidemark.util.stats"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local wording = require "tidemark.report.wording"

local M = {}

---The colours span at least this share of the best value, or noise would look like a fault.
local LEAST_SPAN = 0.25

---With more hosts, a cell would be smaller than a pixel or two.
local MOST_HOSTS = 200

---At least this share of the pairs must be measured. A long ring would leave the map nearly empty.
local LEAST_FILLED = 0.1

local MOST_BOUNDS = 3

local function pair_of(item)
  local hosts = item.point.nodes.hosts
  return hosts and #hosts == 2 and hosts or nil
end

---@return string[] hosts  with node2 before node10
local function hosts_of(quantity)
  local all = tables.flat_map(quantity.observations, pair_of)
  tables.extend(all, tables.flat_map(quantity.gaps, pair_of))
  return tables.sorted_by(tables.keys(tables.set(all)), function(host)
    return text.natural_key(host) .. " " .. host
  end)
end

---@param quantity PlotQuantity
---@return boolean
function M.suits(quantity)
  local observations = quantity.observations
  if not tables.all(observations, pair_of) then
    return false
  end
  local count = #hosts_of(quantity)
  local pairs_measured = #dimensions.group(observations, { "nodes.hosts" })
  local is_filled = 2 * pairs_measured >= LEAST_FILLED * count * (count - 1)
  return count > 2 and count <= MOST_HOSTS and is_filled
end

---@return number best, number worst
local function ends_of(observations, better)
  local values = tables.map(observations, tables.field("value"))
  local least, most = stats.min(values), stats.max(values)
  if better == "higher" then
    return most, math.min(least, most - LEAST_SPAN * math.abs(most))
  end
  return least, math.max(most, least + LEAST_SPAN * math.abs(least))
end

---A pair that was measured one way round fills both its cells.
---@return Cell[]
local function cells_of(items, hosts)
  local index_of, cells, taken = {}, {}, {}
  for index, host in ipairs(hosts) do
    index_of[host] = index
  end
  for _, first in ipairs({ 1, 2 }) do
    for _, item in ipairs(items) do
      local pair = item.point.nodes.hosts
      local row, column = index_of[pair[first]], index_of[pair[3 - first]]
      if not taken[row * #hosts + column] then
        taken[row * #hosts + column] = true
        local misses = bounds.misses(item.required, item.value) ~= nil
        cells[#cells + 1] = { row = row, column = column, value = item.value, misses = misses }
      end
    end
  end
  return cells
end

---@param quantity PlotQuantity
---@return Chart[]
function M.charts(quantity)
  local hosts = hosts_of(quantity)
  local apart = dimensions.varying(quantity.observations, "nodes.hosts")
  local of_points = dimensions.without_keys(apart)
  local fixed = tables.extend(quantities.fixed(quantity), apart)
  return tables.map(dimensions.group(quantity.observations, apart), function(facet)
    local key = dimensions.key(facet[1].at, of_points)
    local gaps = tables.filter(quantity.gaps, function(gap)
      return pair_of(gap) and dimensions.key(gap.at, of_points) == key
    end)
    local notes = quantities.notes(quantity, facet)
    notes[#notes + 1] = gaps[1] and "× marks a pair without a value."
    local required = tables.keys(tables.set(tables.map(facet, function(observation)
      return observation.required and required_words.words(observation.required)
    end)))
    notes[#notes + 1] = required[1]
      and ("Required: %s."):format(table.concat(wording.abridged(required, MOST_BOUNDS), ", "))
    local best, worst = ends_of(facet, quantity.better)
    local cells = cells_of(tables.extend(facet, gaps), hosts)
    return {
      kind = "heat",
      title = quantity.name .. " between hosts",
      subtitle = dimensions.describe(facet[1].at, fixed),
      notes = notes,
      x = {},
      y = { title = quantities.title(quantity) },
      series = {},
      hosts = hosts,
      cells = cells,
      has_misses = tables.any(cells, tables.field("misses")),
      best = best,
      worst = worst,
    }
  end)
end

return M
