-- Reads CSV as people save it: with any common separator, a title above it, or empty rows.
local core = require "tidemark.core"
local encoding = require "tidemark.util.formats.encoding"
local faults = require "tidemark.util.formats.fault"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local SEPARATORS = { ",", ";", "\t", "|" }

---@class CsvTable
---@field header CsvRecord
---@field rows CsvRecord[]
---@field above CsvRecord[]  what was taken for a title

---@class CsvOptions
---@field title? string  the file, for messages
---@field is_column? fun(cell: string): any  recognises the header by its names

---@return integer? index, integer score  the first record with the most known names
local function header_by_names(records, is_column)
  local best, most = nil, 0
  for index, record in ipairs(records) do
    local count = #tables.filter(record.cells, is_column)
    if count > most then
      best, most = index, count
    end
  end
  return best, most
end

---The header is the first row with several cells, since a title fills only one. Its score is the
---number of rows of its width, which is highest for the right separator.
---@return integer? index, integer score
local function header_by_shape(records)
  local best, best_score, rows_of_width = nil, 0, {}
  for index = #records, 1, -1 do
    local record = records[index]
    rows_of_width[record.width] = (rows_of_width[record.width] or 0) + 1
    if #record.cells > 1 and not record.fault then
      best, best_score = index, rows_of_width[record.width]
    end
  end
  return best, best_score
end

---@return CsvRecord[] records, integer? header
local function best_split(source, options)
  local separators = SEPARATORS
  local declared = source:match('^"?sep=([%p\t])"?\n')
  if declared then
    separators, source = { declared }, source:gsub("^[^\n]*", "")
  end
  local best_records, best_header, best_score = {}, nil, -1
  for _, separator in ipairs(separators) do
    local records = core.csv.split(source, separator)
    local header, score
    if options.is_column then
      header, score = header_by_names(records, options.is_column)
    else
      header, score = header_by_shape(records)
    end
    if score > best_score then
      best_records, best_header, best_score = records, header, score
    end
  end
  return best_records, best_header
end

---Raises a problem that names the line. Without a recognised header, the first row is taken.
---@param bytes string
---@param options CsvOptions
---@return CsvTable
function M.parse(bytes, options)
  local records, first = best_split(encoding.to_utf8(bytes, options.title), options)
  first = first or 1
  local header = records[first]
  if not header then
    faults.raise(options.title, 1, "the table is empty")
  end
  for index = first, #records do
    local record = records[index]
    if record.fault then
      faults.raise(options.title, record.line, "%s", record.fault)
    elseif #record.cells > header.width then
      local complaint = "%d cells, but the header has %d; quote a cell that holds the separator"
      faults.raise(options.title, record.line, complaint, #record.cells, header.width)
    end
  end
  return {
    header = header,
    rows = table.move(records, first + 1, #records, 1, {}),
    above = table.move(records, 1, first - 1, 1, {}),
  }
end

---@param sheet CsvTable
---@return table<string, string>[] rows  with every column; a short row is filled with ""
local function rows_by_name(sheet)
  local names, seen = tables.map(sheet.header.cells, core.text.visible), {}
  for _, name in ipairs(names) do
    if seen[name] and name ~= "" then
      local complaint = "two columns are called '%s'; keep one"
      faults.raise(nil, sheet.header.line, complaint, text.printable(name))
    end
    seen[name] = true
  end
  return tables.map(sheet.rows, function(record)
    local row = {}
    for column = 1, math.max(#names, #record.cells) do
      local name, cell = names[column] or "", record.cells[column] or ""
      if name ~= "" then
        row[name] = cell
      elseif cell ~= "" then
        local complaint = "'%s' is in column %d, which has no name in the header"
        faults.raise(nil, record.line, complaint, text.printable(cell), column)
      end
    end
    return row
  end)
end

M.decode = faults.decoder(function(bytes)
  return core.json.array(rows_by_name(M.parse(bytes, {})))
end)

return M
