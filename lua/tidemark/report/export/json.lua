-- Results for programs: JSON with every key present, and the cells of CSV.
local core = require "tidemark.core"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local json = core.json

---@param names string  separated by spaces
---@return table blank  to merge a value over, so that it has all those keys
function M.nulls(names)
  local fields = {}
  for name in names:gmatch("%S+") do
    fields[name] = json.null
  end
  return fields
end

local TRIAL =
  M.nulls([[member container datasets reason message unranked job seconds dir peak_memory_bytes
  peak_memory_sampled cost cost_estimated cost_per_hour]])
local POINT = M.nulls("member cost cost_estimated cost_per_hour overhead_cost trial_cost unranked")
local NODES = M.nulls("label count hosts")
local METRIC = M.nulls("unit better")
local SUMMARY = M.nulls("unit better stddev ci")
local SEARCH = M.nulls("member metric unit best")
local STEP = M.nulls("predicted value reward best_reward")

---@param blank table  nulls for the optional fields of a point or trial
---@param blank_metric? table
---@return fun(item: table): table complete
function M.completer(blank, blank_metric)
  local function complete_metric(metric)
    return json.filled(metric, blank_metric or {})
  end
  return function(item)
    item = json.filled(item, blank)
    item.nodes = json.filled(item.nodes or NODES, NODES)
    item.metrics = item.metrics and json.mapped(item.metrics, complete_metric)
    return item
  end
end

---@param list table[]  of points or trials
---@param blank table
---@param blank_metric? table
---@return table[]
function M.described(list, blank, blank_metric)
  return json.array(tables.map(list, M.completer(blank, blank_metric)))
end

---@param trials TrialResult[]
---@return table[]
function M.trials(trials)
  return M.described(trials, TRIAL, METRIC)
end

---@param search SearchResult
---@return table
local function described_search(search)
  local trajectory = M.described(search.trajectory, STEP)
  local best = search.best and M.described({ search.best }, STEP)[1]
  return tables.merge(SEARCH, search, { trajectory = trajectory, best = best })
end

---@param value any
---@return string
function M.json(value)
  return json.encode(value, { indent = 2 })
end

---For documents too large to hold as text.
---@param value any
---@param write fun(piece: string)
function M.write_json(value, write)
  json.encode(value, { indent = 2, write = write })
  write("\n")
end

---@param results Results
---@return table document  for `write_json`
function M.results(results)
  return {
    format = results.format,
    run = results.run or json.null,
    cost = results.cost or json.null,
    cost_estimated = not results.cost and json.null or results.cost_estimated,
    trials = json.mapped(results.trials, M.completer(TRIAL, METRIC)),
    points = json.mapped(results.points, M.completer(POINT, SUMMARY)),
    searches = json.array(tables.map(results.searches, described_search)),
  }
end

local function looks_like_formula(written)
  if written:find("^[\t\r]") then
    return true
  end
  return written:find("^%s*[=+@-]") and not core.scan.number(written)
end

---@param value any
---@return string
function M.csv_cell(value)
  if value == nil then
    return ""
  elseif text.is_finite(value) then
    return text.scalar(value)
  end
  local written = type(value) == "table" and json.encode(value) or text.scalar(value)
  if written:find("^%w[%w_./]*$") then
    return written
  elseif looks_like_formula(written) then
    -- The apostrophe keeps a spreadsheet from running it.
    written = "'" .. written
  end
  if written:find('[",;\r\n]') then
    return '"' .. written:gsub('"', '""') .. '"'
  end
  return written
end

---@param values any[]  with gaps for empty cells
---@param count integer
---@return string
function M.csv_line(values, count)
  local cells = {}
  for index = 1, count do
    cells[index] = M.csv_cell(values[index])
  end
  return table.concat(cells, ",")
end

return M
