---@meta

---Gaussian processes. The signal is the sum of a smooth part, with a Matérn 5/2 kernel, and an
---independent effect for each value on each axis. A place has one coordinate for each axis.
---@class core.Gaussian
local gaussian = {}

---@class core.Kernel
---@field [integer] { length: number, ordered: boolean }  on an unordered axis, places are 1 apart
---@field quirks number  the variance of those effects, as a multiple of the smooth part's
---@field noise number  the variance of the noise, as a share of the signal's

---@class core.GaussianModel
local Model = {}

---@param kernel core.Kernel
---@param places number[][]  each with a number for every axis
---@param values number[]  one for each place
---@return core.GaussianModel? model  nothing if the noise is too small to tell places apart
---@return number? log_likelihood
function gaussian.fit(kernel, places, values) end

---Predicts the value at a place.
---@param place number[]
---@return number mean
---@return number deviation  without the noise
function Model:belief(place) end

---Returns the expected improvement: the mean excess of a normal value over `bar`, where a
---shortfall counts as 0.
---@param mean number
---@param deviation number
---@param bar number
---@return number
function gaussian.improvement(mean, deviation, bar) end
