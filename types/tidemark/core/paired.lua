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

---@class core.PairedSide
---@field sample? integer
---@field timed? integer  in place of a sample, the group whose trials' seconds are taken
---@field factor? number  that converts the values

---@class core.Paired
local paired = {}

---Estimates the change within pairs, free of what the order of their halves adds. Two trials are a
---pair if they have the same repetition and allocation.
---@param samples core.SampleTable
---@param turns table<integer, { allocation: string, turn: integer }>  by the ids of trials
---@param base core.PairedSide
---@param other core.PairedSide
---@param tail number  the chance that the interval misses on one side
---@return core.PairedChange
function paired.change(samples, turns, base, other, tail) end
