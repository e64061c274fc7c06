-- Made-up trials of acceptance checks, for the specs and for bench/cases/acceptance.lua.
local acceptance = require "tidemark.results.acceptance"
local results_of = require "tidemark.results"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

-- As in results that are read from a run, the values of one series share their key.
local KEYS = tables.memo(function(index)
  return { gpu = index - 1 }
end)

-- Each point is { "n1,n2", figure or list of figures by GPU }, and may have fields of a trial.
function M.results(points, rules)
  local trials, state, members, source = {}, { by_id = {} }, {}, { points = {} }
  for id, given in ipairs(points) do
    local hosts, member = text.split(given[1], ","), given.member or "bw"
    local metrics = {}
    for index, value in ipairs(tables.listed(given[2])) do
      metrics[index] = { name = "rate", key = KEYS[index], value = value }
      metrics[index].better, metrics[index].required = given.better or "higher", given.required
    end
    trials[id] = tables.merge({
      id = id,
      run = "r",
      point = tostring(id),
      member = member,
      params = {},
      nodes = { hosts = hosts },
      status = given.reason and "failed" or "passed",
      hardware = { { record = given.record, gpus = given.gpus } },
      earlier_attempts = {},
      metrics = metrics,
    }, given)
    trials[id][1], trials[id][2] = nil, nil
    state.by_id[id] = { verdict = given }
    members[member] = { acceptance = rules or {}, telemetry = given.telemetry }
    source.points[tostring(id)] = { nodes = trials[id].nodes, request = { gpus_per_node = 1 } }
  end
  source.manifest, source.dir = { run = "r", measure = { members = members } }, "/nowhere"
  source.searches, source.scalings, source.costs = {}, {}, { overheads = {} }
  source.status = { ok = true, finished = true }
  return results_of.summarize(trials, source), state
end

function M.judge(points, rules)
  return acceptance.of(M.results(points, rules))
end

local function normal()
  return math.sqrt(-2 * math.log(1 - math.random())) * math.cos(2 * math.pi * math.random())
end

-- For nodes with eight GPUs, gpu-acceptance compares so many figures of each node or pair.
local CHECKS = {
  { "burn", 8 },
  { "host copies", 16 },
  { "GPU copies", 56 },
  { "nccl", 1 },
  { "adapters", 8, is_ring = true },
  { "nccl pairs", 1, is_ring = true },
}

-- Each figure has normal noise. In the burn, one GPU of n1 is slower by the share `loss`.
function M.cluster(nodes, noise, loss)
  local points = {}
  for _, check in ipairs(CHECKS) do
    for node = 1, nodes do
      local figures, partner = {}, check.is_ring and ",n" .. node % nodes + 1 or ""
      for index = 1, check[2] do
        figures[index] = 100 * (1 + noise * normal())
      end
      table.insert(points, { "n" .. node .. partner, figures, member = check[1] })
    end
  end
  points[1][2][1] = points[1][2][1] * (1 - loss)
  return points
end

return M
