---@meta

---The detector behind `tidemark history`, on lists of numbers.
---@class core.Changes
local changes = {}

---@class core.ChangeSeries
---@field [integer] number?  its value in each run
---@field hosts? integer[]  of each run, as a mask with a bit for each host
---@field better? integer  1, the default, if higher is better, and -1 if lower is
---@field earlier_level? number  the level that held before the first run

---@class core.Change  csrc/history/changes.h describes the fields
---@field kind "step"|"drift"|"outlier"|"suspect"|"host"
---@field series integer
---@field run integer
---@field before number
---@field after number
---@field low number
---@field high number
---@field latest number
---@field host? integer  the number of its bit
---@field was_sound? boolean
---@field is_sound? boolean

---@param series core.ChangeSeries[]
---@param runs integer  values of later runs are not looked at
---@param threshold number
---@return core.Change[]
function changes.find(series, runs, threshold) end
