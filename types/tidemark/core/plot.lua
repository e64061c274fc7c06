---@meta

---@class core.Plot
local plot = {}

---@class core.Scale
---@field low number
---@field high number
---@field is_log? boolean

---Returns round numbers, in rising order, that span the values. They also span the ends of
---intervals, except those so far out that they would flatten the values.
---@param axis { is_log?: boolean, from_zero?: boolean }
---@param values number[]  at least one; all above 0 for a logarithmic axis
---@param bounds number[]  the ends of intervals
---@return number[]
function plot.ticks(axis, values, bounds) end

---@param scale core.Scale
---@param value number
---@return number share  from 0 at the low end to 1 at the high end
---@return boolean is_beyond  the end at which it was put
function plot.share(scale, value) end

---@param scale core.Scale
---@param value number
---@param count integer
---@return integer cell  the nearest of so many, which are evenly spaced and count from 1
function plot.cell(scale, value, count) end

---Draws series in characters: their lines, then their intervals, then their markers. A cell in
---which different markers meet shows `@`, and a mark that misses its bound shows `!`.
---@param series ChartSeries[]
---@param symbols string  an ASCII character for each series: its marker, or the dash of a guide
---@param x core.Scale
---@param y core.Scale
---@param width integer
---@param height integer
---@return string[] rows  from the bottom up, without blanks at their ends
---@return boolean has_overlap  whether any cell shows `@`
function plot.canvas(series, symbols, x, y, width, height) end

---@param items Located[]
---@return table<string, integer> counts  for each dimension: the items with the first item's value
function plot.dimensions(items) end

---@generic T
---@param items T[]  each with its coordinates in `at`
---@param names string[]
---@return T[][] groups  that agree in those dimensions, in the order of their first items
function plot.group(items, names) end
