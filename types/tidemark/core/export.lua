---@meta

---@class core.Export
local export = {}

---Returns one row of CSV, without its line break. Nil is an empty cell, a whole float has no point,
---and a table is written as JSON. Text that a spreadsheet would take for a formula gets an
---apostrophe before it.
---@param ... any
---@return string
function export.csv_row(...) end

---Gives the cells that each row of a table of samples gets by its item of `shared`, its point, its
---series or its value. It may have gaps. Of two cells in one column, the later section's is used.
---@class core.SheetSection
---@field by "shared"|"trial"|"point"|"series"|"value"
---@field [integer] integer  what `cells` has returned

---@class core.Sheet
local Sheet = {}

---Formats the fields as `csv_row` does, and keeps them. The fields of a table among them get dotted
---names, and lists in it stay whole.
---@param fields table
---@return integer cells
function Sheet:cells(fields) end

---@return string[] names  of the columns that have a cell so far
function Sheet:names() end

---Writes a row for each value, and for each trial that has none. The columns `trial`, `point`,
---`repetition`, `value`, `seconds`, `job`, `dir` and `deviation` need no section.
---@param samples core.SampleTable
---@param names string[]  of the columns, in order
---@param sections core.SheetSection[]
---@param deviation fun(series: integer, number: number): number?  for values that have `required`
---@param write fun(lines: string)
function Sheet:write(samples, names, sections, deviation, write) end

---@return core.Sheet
function export.sheet() end

---@class core.EventScalar
---@field tag string
---@field step integer
---@field value number  kept to about seven digits; it raises if that is beyond 3.4e38

---Returns the content of an event file for TensorBoard.
---@param scalars core.EventScalar[]
---@param time number  of every event, in seconds since 1970
---@param text? string  in Markdown; it gets the tag "report"
---@return string
function export.events(scalars, time, text) end
