---@meta

---@class core.PairedChange  a figure that would not be finite is absent
---@field pairs integer  that have both values
---@field base? number  the median in those pairs
---@field new? number  likewise
---@field change? number  as a share of the base; it takes a pair in each order
---@field ratio? number  if all values are positive
---@field low? number  the ends of the change's interval, which takes two pairs in each order
---@field high? number
---@field sign? integer  1 or -1 if the interval does not include 0
---@field ci_method "ranks"|"student"|"too_few"

---@class core.Paired
local paired = {}

---Estimates the change within pairs, free of what the order of their halves adds.
---@param base table<integer, number>  by pair; one may be missing
---@param new table<integer, number>  likewise
---@param is_base_first boolean[]  for each pair
---@param tail number  the chance that the interval misses on one side
---@return core.PairedChange
function paired.change(base, new, is_base_first, tail) end
