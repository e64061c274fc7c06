-- Required against measured, for each node. A node of eight GPUs has hundreds of values, so each
-- metric shows the node's worst.
local blocks = require "tidemark.report.page.blocks"
local changes = require "tidemark.results.compare.change"
local grid = require "tidemark.util.grid"
local required_words = require "tidemark.report.required"
local tables = require "tidemark.util.tables"
local tabulate = require "tidemark.report.tabulate"
local text = require "tidemark.util.text"
local wording = require "tidemark.report.wording"

local M = {}

---This many columns fit on a sheet of paper.
local MOST_COLUMNS = 10

---An inventory has more metrics than this, and most nodes agree on each of them.
local FEW_METRICS, FEW_VALUES = 3, 8

---A column's title gives the peers' figures as one range only if they are this close.
local CLOSE = 0.05

local DEVICE_KEYS = tables.set({ "device", "host" })
local STATUSES = { untested = "not tested" }
local REMARKS = { faulty = "missed", untested = "unclear" }
local RANKS = { faulty = 1, untested = 2, passed = 3 }

local LEGEND = "Each figure is the worst among a node's GPUs, adapters and partners. Where none is "
  .. "required, a node was judged only against its peers."

---@class Figure  one metric of one check
---@field title string
---@field worst table<integer, NodeValue>  by the node's row

---@param value number|string
---@return string
function M.spell(value)
  return type(value) == "string" and value or grid.number(value --[[@as number]])
end

---@param value NodeValue
---@param usual? string  the peers' figure, by default this value's
---@return string words  for what it was judged against
function M.standard(value, usual)
  usual = usual or value.peers and M.spell(value.peers)
  return value.required and "required " .. required_words.words(value.required)
    or usual and "none required; peers have " .. usual
    or "none required; not judged"
end

---@param value NodeValue
---@return number margin  the lower, the worse
local function margin_of(value)
  local number, required = value.value, value.required
  if type(number) ~= "number" then
    return 0
  elseif required and (required.min or required.max) then
    local base = required.value or required.min or required.max
    local room =
      math.min(number - (required.min or -math.huge), (required.max or math.huge) - number)
    return room / (base ~= 0 and math.abs(base) or 1)
  end
  local peers = tonumber(value.peers) or 0
  return (value.better == "lower" and -1 or 1)
    * (number - peers)
    / (peers ~= 0 and math.abs(peers) or 1)
end

---@param value NodeValue
---@param other? NodeValue
---@return boolean
local function is_worse(value, other)
  if not other or value.status ~= other.status then
    return not other or RANKS[value.status] < RANKS[other.status]
  end
  return margin_of(value) < margin_of(other)
end

---A number in a key tells GPUs or sizes apart, and a word tells one kind of test from another.
---Such a word loses its underscores, so that the title of a narrow column can wrap.
---@param value NodeValue
---@return string
local function title_of(value)
  local words = {}
  for name, part in pairs(value.key) do
    words[#words + 1] = type(part) == "string" and not DEVICE_KEYS[name] and part:gsub("_", " ")
      or nil
  end
  table.sort(words)
  table.insert(words, 1, value.metric)
  return wording.bracketed(table.concat(words, " "), value.unit)
end

---@param nodes NodeVerdict[]
---@param index integer  of a check
---@return Figure[]
local function figures_of(nodes, index)
  local figures = {}
  local by_title = tables.memo(function(title)
    figures[#figures + 1] = { title = title, worst = {} }
    return figures[#figures]
  end)
  for row, node in ipairs(nodes) do
    for _, value in ipairs(node.checks[index].values) do
      local worst = by_title[title_of(value)].worst
      worst[row] = is_worse(value, worst[row]) and value or worst[row]
    end
  end
  return figures
end

---@param figure Figure
---@param words_of fun(value: NodeValue): string
---@return string[] distinct
local function distinct(figure, words_of)
  local seen = {}
  for _, value in pairs(figure.worst) do
    seen[words_of(value)] = true
  end
  return tables.keys(seen)
end

---@param figure Figure  of numbers
---@return string? words  for what all its values were judged against, if that is the same
local function common_standard(figure)
  local least, most = math.huge, -math.huge
  for _, value in pairs(figure.worst) do
    local usual = tonumber(value.peers)
    least, most = math.min(least, usual or least), math.max(most, usual or most)
  end
  local is_close = least <= most and not changes.exceeds(changes.relative(most, least), CLOSE)
  local range = is_close and grid.number(least) or nil
  if range and range ~= grid.number(most) then
    range = range .. " to " .. grid.number(most)
  end
  local standards = distinct(figure, function(value)
    return M.standard(value, value.peers and range)
  end)
  return #standards == 1 and standards[1] or nil
end

---@param value NodeValue
---@return string
local function measured(value)
  return wording.bracketed(M.spell(value.value), REMARKS[value.status])
end

---@param nodes NodeVerdict[]
---@param index integer  of a check
---@param figure? Figure  without one, the column says only how the check ended
---@return Column
local function column_of(nodes, index, figure)
  local name, standard = nodes[1].checks[index].name, figure and common_standard(figure)
  local title = figure and ("%s: %s"):format(name, figure.title) or name
  local column = { title = standard and title .. ", " .. standard or title, cells = {} }
  column.is_numeric, column.troubles = figure ~= nil, {}
  for row, node in ipairs(nodes) do
    local value, status = figure and figure.worst[row], node.checks[index].status
    if value then
      status = value.status
      column.cells[row] = measured(value) .. (standard and "" or ", " .. M.standard(value))
    elseif not figure or status ~= "passed" then
      column.cells[row] = STATUSES[status] or status
    end
    column.troubles[row] = status ~= "passed" or nil
  end
  return column
end

---@param nodes NodeVerdict[]
---@param name string  of the check
---@param figure Figure
---@return table[] rows  one for each value that some nodes have, with those that miss first
local function rows_by_value(nodes, name, figure)
  local groups = tables.group(tables.keys(figure.worst), function(row)
    return measured(figure.worst[row]) .. "\0" .. M.standard(figure.worst[row])
  end)
  local rows = tables.map(groups, function(alike)
    local value = figure.worst[alike[1]]
    local hosts = tables.map(alike, function(row)
      return nodes[row].host
    end)
    local row = { check = name, metric = figure.title, nodes = text.hosts(hosts) }
    row.against, row.measured, row.rank = M.standard(value), measured(value), RANKS[value.status]
    return row
  end)
  return tables.sorted_by(rows, tables.field("rank"))
end

---@param figure Figure
---@param siblings integer  how many figures its check has
---@return boolean  whether it is shorter to list the nodes of each value
local function is_listed_by_value(figure, siblings)
  local _, some = next(figure.worst)
  return type(assert(some).value) == "string"
    or siblings > FEW_METRICS and #distinct(figure, measured) <= FEW_VALUES
end

---@param rows table[]  as `rows_by_value` gives them
---@return ReportBlock
local function table_by_value(rows)
  local columns = tabulate.columns(rows, { "check", "metric", "against", "measured", "nodes" })
  columns[4].troubles = tables.map(rows, function(row)
    return row.rank ~= RANKS.passed
  end)
  return blocks.whole_table(columns, #rows)
end

---@param nodes NodeVerdict[]
---@return ReportBlock[]
function M.of(nodes)
  local columns, rows = {}, {}
  for index, check in ipairs(nodes[1] and nodes[1].checks or {}) do
    local figures, before = figures_of(nodes, index), #columns
    for _, figure in ipairs(figures) do
      if is_listed_by_value(figure, #figures) then
        tables.extend(rows, rows_by_value(nodes, check.name, figure))
      else
        table.insert(columns, column_of(nodes, index, figure))
      end
    end
    columns[#columns + 1] = #columns == before and column_of(nodes, index) or nil
  end
  local content = { columns[1] and blocks.paragraph(LEGEND) }
  content[#content + 1] = rows[1] and table_by_value(rows)
  local verdicts = tabulate.column(nodes, {
    "verdict",
    "status",
    text = function(status)
      return STATUSES[status] or status
    end,
  })
  verdicts.troubles = tables.map(nodes, function(node)
    return node.status ~= "accepted"
  end)
  for _, some in ipairs(tables.chunks(columns, MOST_COLUMNS)) do
    local all =
      tables.extend({ tabulate.column(nodes, { "node", "host", is_key = true }), verdicts }, some)
    table.insert(content, blocks.whole_table(all, #nodes))
  end
  return content
end

return M
