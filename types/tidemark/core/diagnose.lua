---@meta

---@class core.DiagnoseInput
---@field hosts string[]  in such an order that those under each switch are together
---@field switches SwitchRange[]  places in `hosts`; each comes before those above it
---@field top_level integer  of the lowest switch that has all hosts
---@field lost string[]
---@field sizes integer[]
---@field is_lower_better boolean
---@field threshold number
---@field seed integer
---@field rounds integer
---@field measurements GroupMeasurement[]

---@class core.Diagnose
local diagnose = {}

---Its `untested` includes the hosts that a cause explains, and its switches have no names.
---@param input core.DiagnoseInput
---@return Inference
function diagnose.step(input) end
