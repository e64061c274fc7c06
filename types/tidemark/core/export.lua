---@meta

---@class core.Export
local export = {}

---Returns one row of CSV, without its line break. Nil is an empty cell, a whole float has no point,
---and a table is written as JSON. Text that a spreadsheet would take for a formula gets an
---apostrophe before it.
---@param ... any
---@return string
function export.csv_row(...) end

---@class core.EventScalar
---@field tag string
---@field step integer
---@field value number  kept to about seven digits; it raises if that is beyond 3.4e38

---Returns the content of an event file for TensorBoard.
---@param scalars core.EventScalar[]
---@param time number  of every event, in seconds since 1970
---@return string
function export.events(scalars, time) end
