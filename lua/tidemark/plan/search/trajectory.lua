-- What a search has found: its trajectory and its best point.
local core = require "tidemark.core"
local rerun = require "tidemark.plan.search.rerun"
local scores = require "tidemark.plan.search.scores"
local stats = require "tidemark.util.stats"
local tables = require "tidemark.util.tables"

local M = {}

---@class SearchStep
---@field step integer
---@field point string
---@field params table<string, any>
---@field nodes table
---@field status "pending"|"failed"|"unrewarded"|"unmeasured"|"rewarded"
---@field n integer  trials that passed
---@field predicted? number
---@field value? number  the median of the search's metric
---@field reward? number  the median of the rewards
---@field best_reward? number  up to this step
---@field flags? string[]  only of the best

---@class SearchResult
---@field run? string
---@field member? string
---@field method string
---@field seed integer
---@field steps integer
---@field candidates integer
---@field metric? string
---@field unit? string
---@field finished boolean
---@field best? SearchStep
---@field trajectory SearchStep[]

---@param score PointScore
---@param point FrozenPoint
---@return SearchStep
local function step_of(score, point, number)
  local values = score.status ~= "failed" and tables.map(score.scores, tables.field("value"))
  return {
    step = number,
    point = point.id,
    params = point.params,
    nodes = point.nodes,
    status = score.status,
    n = #score.scores,
    value = values and values[1] and stats.median(values) or nil,
    reward = score.reward,
  }
end

---@param member Member
---@param rules SearchRules
---@param folder Folder
---@param metric? string  which may have changed since the plan, by --reparse
---@return SearchResult
local function result_of(member, rules, folder, metric)
  local result = {
    member = member.id,
    method = rules.method,
    seed = rules.seed,
    steps = rules.steps,
    candidates = rules.candidates,
    metric = metric,
    finished = member.unfinished == 0,
    trajectory = core.json.array({}),
  }
  local best_point
  for number, score in ipairs(scores.of(member)) do
    local point = folder:unit(score.trial)
    local step = step_of(score, point, number)
    step.predicted = metric == rules.metric and point.search and point.search.predicted or nil
    if step.reward and (not result.best or step.reward > result.best.reward) then
      result.best, best_point = step, point
    end
    step.best_reward = result.best and result.best.reward
    result.unit = result.unit or score.scores[1] and score.scores[1].unit
    result.trajectory[#result.trajectory + 1] = score.status ~= "tentative" and step or nil
  end
  if result.best then
    result.best = tables.merge(result.best, { flags = rerun.flags(rules.rerun, best_point) })
  end
  return result
end

---A search is always judged on the whole run, since a point could win if a filter hid its failures.
---@param folder Folder
---@param state State
---@return SearchResult[] searches  at most one for each recipe
function M.of(folder, state)
  local measure = state.measure or folder.manifest.measure
  return tables.map(state.members, function(member)
    local rules = (member.policy or folder.manifest.policy).search
    local objective = (measure.members and measure.members[member.id] or measure).search or {}
    return rules and result_of(member, rules, folder, objective.metric)
  end)
end

---@param searches SearchResult[]
---@return fun(run: string, point: string): SearchStep?, SearchResult?
function M.finder(searches)
  local found = {}
  for _, search in ipairs(searches) do
    for _, step in ipairs(search.trajectory) do
      found[search.run .. "\0" .. step.point] = { step = step, search = search }
    end
  end
  return function(run, point)
    local entry = found[run .. "\0" .. point] or {}
    return entry.step, entry.search
  end
end

return M
