-- The time that a pack needs. A pack is a job that runs several trials in turn.
local M = {}

---A pack gets these seconds beyond the limits of its trials, for starting and between trials.
local SLACK_PER_PACK, SLACK_PER_TRIAL = 30, 2

---@param trial_seconds number
---@param trials integer
---@return number seconds  the time limit of a pack
function M.seconds(trial_seconds, trials)
  return (trial_seconds + SLACK_PER_TRIAL) * trials + SLACK_PER_PACK
end

---@param trial_seconds number
---@param seconds number
---@return number trials  that fit into a pack with that time limit
function M.room(trial_seconds, seconds)
  return (seconds - SLACK_PER_PACK) / (trial_seconds + SLACK_PER_TRIAL)
end

return M
