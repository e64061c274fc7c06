---@meta

---@class core.Rounds
local rounds = {}

---Gives each group the first round that has none of its hosts yet. If the groups come in runs that
---share no host, as all pairs do in a plan, there are at most as many rounds as runs.
---@param groups string[][]
---@return integer[] rounds  of each group, from 1
function rounds.assign(groups) end
