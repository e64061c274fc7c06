---@meta tidemark.core

---@class tidemark.core
---@field accounts core.Accounts
---@field baseline core.Baseline
---@field changes core.Changes
---@field channel core.Channels
---@field columns core.Columns
---@field compare core.Compare
---@field csv core.Csv
---@field diagnose core.Diagnose
---@field editor core.Editor
---@field export core.Export
---@field gaussian core.Gaussian
---@field history core.History
---@field json core.Json
---@field limits core.Limits
---@field matrix core.Matrix
---@field paired core.Paired
---@field plot core.Plot
---@field process core.Process
---@field rounds core.Rounds
---@field samples core.Samples
---@field scan core.Scan
---@field select core.Select
---@field shape core.Shapes
---@field signals core.Signals
---@field slurm core.Slurm
---@field source core.Source
---@field stats core.Stats
---@field system core.System
---@field telemetry core.Telemetry
---@field template core.Templates
---@field text core.Text
---@field toml core.Toml
---@field yaml core.Yaml
local core = {}

return core
