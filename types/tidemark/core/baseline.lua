---@meta

---@class core.BaselineSeries
---@field samples integer[]  one for each run
---@field factors number[]  which bring the values of each to one unit
---@field has_low boolean  it needs a lower limit
---@field has_high boolean
---@field median number  this and the rest are set by `predict`
---@field low number  infinite if it is not needed
---@field high number
---@field is_positive boolean
---@field outliers { value: number, run: integer }[]  beyond the limits; `run` counts in `samples`

---@class core.Baseline
local baseline = {}

---Sets the limits within which later values of each series will fall.
---@param samples core.SampleTable
---@param group core.BaselineSeries[]  that are likely to be about as noisy as each other
---@param tail number  the chance that one later value lies outside its limits
function baseline.predict(samples, group, tail) end
