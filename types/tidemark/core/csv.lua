---@meta

---@class CsvRecord
---@field line integer  on which it starts
---@field cells string[]  without the empty ones at its end; a cell without quotes is trimmed
---@field width integer  the number of cells with those empty ones
---@field fault? string  what is wrong with its quotes

---@class core.Csv
local csv = {}

---@param text string  with Unix line ends
---@param separator string  one byte
---@return CsvRecord[] records  those that have a filled cell or a fault
function csv.split(text, separator) end
