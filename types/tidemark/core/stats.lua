---@meta

---Except for `sum`, `min` and `max`, each list must hold at least one number, and only finite ones.
---`tail` is the chance that the true value lies beyond one given end of an interval.
---@class core.Stats
local stats = {}

---@param values number[]
---@return number
function stats.sum(values) end

---@param values number[]
---@return number least  an integer if that value is one; nil for an empty list
function stats.min(values) end

---@param values number[]
---@return number greatest  an integer if that value is one; nil for an empty list
function stats.max(values) end

---@param values number[]
---@return number
function stats.mean(values) end

---@param values number[]  at least two
---@return number
function stats.deviation(values) end

---@param values number[]
---@return number
function stats.median(values) end

---Returns the median absolute deviation.
---@param values number[]
---@return number
function stats.median_deviation(values) end

---The 95% confidence interval of the median. From six values on it rests on their ranks alone and
---holds for any distribution; for three to five it presumes that they have one peak.
---@param values number[]  may be empty
---@return number? low, number? high  nil if the values are too few
---@return "ranks"|"student"|"too_few" method
function stats.interval(values) end

---Returns two of the values as a confidence interval for the median, for any distribution.
---@param values number[]
---@param tail number
---@return number? low, number? high  nothing if the values are too few for that chance
function stats.sign_interval(values, tail) end

---Returns Mann and Whitney's confidence interval for how far `after` lies above `before`.
---@param before number[]
---@param after number[]
---@param tail number
---@return number? low, number? high  nothing if the values are too few for that chance
function stats.shift_interval(before, after, tail) end

---@param tail number
---@param degrees number  of freedom
---@return number t
function stats.critical_student(tail, degrees) end

---Fisher's exact test, one-sided.
---@param before { hits: integer, count: integer }
---@param after { hits: integer, count: integer }
---@return number chance  that `after` gets so many of the hits or more, if both have one rate
function stats.chance_of_rise(before, after) end
