---@meta

---@class core.Compare
local compare = {}

---The rows of a comparison of two runs, counted from 1. Closing it frees its memory.
---@class core.ComparedRows
local Rows = {}

---Matches the samples of each two groups by their metric and key.
---@param base SampleTable
---@param new SampleTable
---@param base_groups (integer|false)[]
---@param new_groups (integer|false)[]  the partner of each of those
---@return core.ComparedRows rows, integer count
function compare.rows(base, new, base_groups, new_groups) end

---A series is 0 for the time of trials that have no metrics, and nil if that run has no values.
---@param row integer
---@return integer? base_group, integer? base_series, integer base_n
---@return integer? new_group, integer? new_series, integer new_n
---@return integer required  the series that says so, of the new run if that has values
function Rows:samples(row) end

---Multiplies the base's values.
---@param row integer
---@param factor number
function Rows:convert(row, factor) end

---Asks for the row's interval, which it gets if it has enough values.
---@param row integer
---@param family integer  equal for rows that may be alike in their noise
---@param may_be_rounded? boolean  its values are measurements, and not counts
---@param harmless_sign? integer  1 or -1 if any rise, or any fall, is accepted
function Rows:include(row, family, may_be_rounded, harmless_sign) end

---@param tail number  the chance of a false alarm in one direction, over all rows
---@param threshold number
---@param pass_tail number  the chance that one row is accepted falsely; at least `tail`
---@return integer intervals
function Rows:estimate(tail, threshold, pass_tail) end

---@param row integer
---@return number? base, number? new  the medians
---@return "ranks"|"student"|"too_few" method
---@return integer? sign  1 or -1 if it surely rose or fell
---@return boolean is_accepted  the change is surely within the threshold, or else harmless
---@return boolean is_coarse  only the rounding of its values keeps it from being the same
---@return number? low, number? high  as shares of the base
function Rows:change(row) end
