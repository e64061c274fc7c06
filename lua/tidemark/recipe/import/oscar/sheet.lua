-- Reads OSCAR's run_config.csv, which has one row for each job.
local core = require "tidemark.core"
local csv = require "tidemark.util.formats.csv"
local faults = require "tidemark.util.formats.fault"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local COLUMNS = { "RUN_ID", "BENCHMARK", "MODEL", "BACKEND", "ARCH", "NODE" }
local REQUIRED = { "RUN_ID", "BENCHMARK", "MODEL", "ARCH" }

---People and pandas write these where a cell has no value.
local IS_BLANK = tables.set({ "", "-", "–", "—", "n/a", "#n/a", "na", "nan", "none", "null" })

---@class OscarRow
---@field path string
---@field line integer
---@field RUN_ID string
---@field BENCHMARK string
---@field MODEL string
---@field ARCH string
---@field BACKEND? string
---@field NODE? string

local function letters_of(cell)
  return (cell:upper():gsub("[^%w]", ""))
end

local COLUMN_BY_LETTERS = {}
for _, column in ipairs(COLUMNS) do
  COLUMN_BY_LETTERS[letters_of(column)] = column
end

local function column_of(cell)
  return COLUMN_BY_LETTERS[letters_of(cell)]
end

---A misspelt NODE must not pass for a column of remarks, or no job would be pinned.
local function check_header(header, path, warnings)
  local present = tables.set(tables.map(header.cells, column_of))
  local absent = tables.filter(COLUMNS, function(column)
    return not present[column]
  end)
  for _, cell in ipairs(header.cells) do
    local name, advice = text.printable(cell), text.suggest(cell, absent)
    if not column_of(cell) and advice:find("^did you mean") then
      faults.raise(path, header.line, "unknown column '%s'; %s", name, advice)
    elseif not column_of(cell) and cell ~= "" then
      local warning = "%s:%d: the column '%s' has no effect"
      table.insert(warnings, warning:format(path, header.line, name))
    end
  end
  for _, column in ipairs(REQUIRED) do
    if not present[column] then
      local expected = table.concat(COLUMNS, ",")
      faults.raise(path, header.line, "there is no column %s; the header is %s", column, expected)
    end
  end
end

---@return OscarRow
local function row_of(record, header, path)
  local row = { path = path, line = record.line }
  for index, title in ipairs(header.cells) do
    local column, cell = column_of(title), core.text.visible(record.cells[index] or "")
    if column and not IS_BLANK[cell:lower()] then
      row[column] = cell
    end
  end
  for _, column in ipairs(REQUIRED) do
    if not row[column] then
      faults.raise(path, record.line, "%s is empty", column)
    end
  end
  return row
end

local function check_columns_differ(header, path)
  local seen = {}
  for _, column in ipairs(tables.map(header.cells, column_of)) do
    if seen[column] then
      faults.raise(path, header.line, "two columns are called %s; keep one", column)
    end
    seen[column] = true
  end
end

---@param sheet CsvTable
local function check_nothing_is_above(sheet, path)
  for _, record in ipairs(sheet.above) do
    if #record.cells >= #sheet.header.cells - 1 and not record.cells[1]:find("^#") then
      faults.raise(path, record.line, "this looks like a job, but stands above the header")
    end
  end
end

---@param bytes string
---@param path string
---@param warnings string[]  the file's warnings are added to it
---@return OscarRow[]
function M.read(bytes, path, warnings)
  local sheet = csv.parse(bytes, { title = path, is_column = column_of })
  check_header(sheet.header, path, warnings)
  check_columns_differ(sheet.header, path)
  check_nothing_is_above(sheet, path)
  local rows, line_of = {}, {}
  for _, record in ipairs(sheet.rows) do
    if record.cells[1]:find("^#") then
      table.insert(warnings, ("%s:%d: left out, as it starts with #"):format(path, record.line))
    else
      local row = row_of(record, sheet.header, path)
      if line_of[row.RUN_ID] then
        local message = "the RUN_ID '%s' is on line %d too; give each row its own"
        faults.raise(path, row.line, message, text.printable(row.RUN_ID), line_of[row.RUN_ID])
      end
      rows[#rows + 1], line_of[row.RUN_ID] = row, row.line
    end
  end
  if #rows == 0 then
    faults.raise(path, sheet.header.line, "there is no job below the header")
  end
  return rows
end

return M
