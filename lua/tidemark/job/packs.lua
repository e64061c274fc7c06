-- The rounds of a pack, and the time that it needs. A pack is a job that runs several rounds in
-- turn. A round is one trial, or several that share an allocation but no host.
local core = require "tidemark.core"
local tables = require "tidemark.util.tables"

local M = {}

---A pack gets these seconds beyond the limits of its rounds, for starting and between rounds.
local SLACK_PER_PACK, SLACK_PER_ROUND = 30, 2

---@param trial_seconds number
---@param rounds integer
---@return number seconds  the time limit of a pack
function M.seconds(trial_seconds, rounds)
  return (trial_seconds + SLACK_PER_ROUND) * rounds + SLACK_PER_PACK
end

---@param trial_seconds number
---@param seconds number
---@return number rounds  that fit into a pack with that time limit
function M.room(trial_seconds, seconds)
  return (seconds - SLACK_PER_PACK) / (trial_seconds + SLACK_PER_ROUND)
end

---A stage is what runs between two moments at which a pack may be cut. It is a list of lists that
---share no host, whose items take turns. Without `--paired` those have one item, and it is a round.
---@generic T
---@param lists T[][]
---@param hosts_of fun(item: T): string[]
---@param width number  the most lists in a stage
---@return T[][][] stages
function M.stages(lists, hosts_of, width)
  local numbers = core.rounds.assign(tables.map(lists, function(turns)
    return turns[2] and tables.flat_map(turns, hosts_of) or hosts_of(turns[1])
  end))
  local stages = {}
  for index, number in ipairs(numbers) do
    stages[number] = stages[number] or {}
    table.insert(stages[number], lists[index])
  end
  return tables.flat_map(stages, function(stage)
    return #stage > width and tables.chunks(stage, width --[[@as integer]]) or { stage }
  end)
end

---@param stage any[][]
---@return integer rounds
function M.length(stage)
  local longest = 0
  for _, turns in ipairs(stage) do
    longest = math.max(longest, #turns)
  end
  return longest
end

return M
