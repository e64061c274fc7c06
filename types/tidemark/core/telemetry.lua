---@meta

---@class core.Figure  an integral over the measured part
---@field value? number  joules or seconds; absent without a sample
---@field samples integer
---@field gap number  the longest time without one

---@class core.SampledDevice
---@field index string  a GPU's number, or the name of a counter
---@field uuid string  may be empty
---@field error? number  the joules by which one sudden change in power can put a GPU's energy off
---@field energy core.Figure
---@field heat core.Figure  for how long it slowed down for heat
---@field fault? "missing"|"no_value"|"reset"  why its energy is wrong

---@class core.SampledSource: core.SampledDevice[]
---@field calls integer  that succeeded inside the measured part
---@field exit_code? integer  of a call that failed inside it, or of the very first
---@field output? string  of that call

---@class core.SampledNode
---@field from? number  seconds, by the node's uptime
---@field to? number  without `has_to`, the time of the last record
---@field has_to boolean
---@field has_ended boolean  the sampler saw the end of the command
---@field nvidia? core.SampledSource
---@field amd? core.SampledSource
---@field cray? core.SampledSource
---@field rapl? core.SampledSource

---@class core.Telemetry
local telemetry = {}

---Integrates the samples of one node, which may have 256 devices. The first 512 columns are read.
---@param text string  as csrc/telemetry/record.h describes it
---@return core.SampledNode? node, string? message
function telemetry.read(text) end
