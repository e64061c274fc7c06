-- Turns the trials of a run's state into those of its results.
local core = require "tidemark.core"
local folders = require "tidemark.run.store.folder"
local journal = require "tidemark.run.store.journal"
local outcomes = require "tidemark.run.engine.outcome"
local shapes = require "tidemark.run.store.shapes"
local tables = require "tidemark.util.tables"
local telemetry = require "tidemark.recipe.telemetry"

local M = {}

local array = core.json.array

local NOTHING = {}

---The `metrics` of a trial that represents others in a table of samples.
M.IN_COLUMNS = array({})

---@class TrialResult: PointDescription, Priced
---@field id integer
---@field run string
---@field point string
---@field repetition integer
---@field partition? string  the one that it asked Slurm for
---@field container? { image: string, digest?: string, runtime: string }
---@field datasets? table<string, { source: string, digest?: string }>
---@field status string
---@field reason? string
---@field message? string
---@field expected_failure? string  why it was known to fail, or the trial that it is skipped for
---@field unranked? string  why its values must not be compared with others
---@field warnings? string[]  reasons to doubt how its output was read
---@field throttled? true  a GPU slowed down for heat
---@field job? string
---@field attempts integer
---@field earlier_attempts table[]
---@field seconds? number
---@field peak_memory_bytes? integer
---@field peak_memory_sampled? boolean
---@field hardware HostFacts[]
---@field dir? string
---@field metrics Metric[]

---A trial that never ran shows the folder of the build or warm-up that kept it from running.
---@param trial Trial
---@return string? dir
local function dir_of(trial)
  if trial.open then
    return trial.open.is_running and folders.attempt_dir(trial, trial.serial) or nil
  elseif trial.verdict and trial.verdict.counts then
    return folders.attempt_dir(trial, trial.verdict.serial)
  end
  local before = trial.status ~= "pending" and trial.after
  if before and before.status ~= "passed" then
    return dir_of(before)
  end
end

local function earlier_attempts(trial)
  if not trial.earlier then
    return array({})
  end
  return array(tables.map(trial.earlier, function(verdict)
    local dir = folders.attempt_dir(trial, verdict.serial)
    return { dir = dir, job = verdict.job, reason = verdict.reason, message = verdict.message }
  end))
end

---Trials that ran on the same hosts share one table, which saves memory in a large run.
---@param planned table  the `nodes` of a point
---@return table<string[], table> nodes  with the hosts that it ran on, by the list of those
local function nodes_by_hosts(planned)
  return tables.memo(function(hosts)
    return tables.merge(planned, { hosts = hosts, count = #hosts })
  end)
end

---@param folder Folder
---@param trial Trial
---@param nodes_of table<table, table<string[], table>>
---@return TrialResult
local function result_of(folder, trial, nodes_of)
  local point, verdict, open = folder:unit(trial), trial.verdict or NOTHING, trial.open
  local detail = verdict.detail or NOTHING
  local is_running, has_values = open and open.is_running, outcomes.has_values(verdict)
  -- A constructor with over 16 fields takes twice the memory even if they are nil, so the rare
  -- fields are set afterwards.
  local result = {
    id = trial.id,
    run = folder.manifest.run,
    point = point.id,
    repetition = trial.repetition,
    params = point.params,
    nodes = detail.hosts and nodes_of[point.nodes][detail.hosts] or point.nodes,
    status = is_running and "running" or trial.status,
    job = verdict.job or open and open.job_state and open.job_state.job,
    attempts = trial.attempts + (is_running and 1 or 0),
    earlier_attempts = earlier_attempts(trial),
    seconds = detail.seconds,
    hardware = detail.hardware or array({}),
    dir = dir_of(trial),
    metrics = has_values and detail.metrics or array({}),
  }
  result.member, result.container, result.datasets = point.member, point.container, point.datasets
  result.reason, result.message = verdict.reason, verdict.message
  result.expected_failure = verdict.expected_failure
  result.unranked = has_values and detail.unranked or nil
  result.warnings, result.throttled = detail.warnings, telemetry.is_throttled(detail.warnings)
  result.partition = folder.manifest.backend ~= "local" and point.request.partition or nil
  -- A program in Podman is no child of the job, so the peak that was measured is the client's.
  if detail.peak_memory_bytes and (point.container or NOTHING).runtime ~= "podman" then
    result.peak_memory_bytes = detail.peak_memory_bytes
    result.peak_memory_sampled = detail.peak_memory_sampled == true
  end
  return result
end

---@param folder Folder
---@param trials Trial[]  measured ones, and no builds or warm-ups
---@return TrialResult[]
function M.trials(folder, trials)
  local nodes_of = tables.memo(nodes_by_hosts)
  return tables.map(trials, function(trial)
    return result_of(folder, trial, nodes_of)
  end)
end

---Indexing by id is faster than sorting, since the ids leave few gaps.
---@param state State
---@return Trial[] trials  the measured ones, in the order of their ids
local function measured_trials(state)
  local last, ordered = 0, {}
  for _, trial in ipairs(state.trials) do
    last = math.max(last, trial.kind == "trial" and trial.id --[[@as integer]] or 0)
  end
  for id = 1, last do
    local trial = state.by_id[id]
    ordered[#ordered + 1] = trial and trial.kind == "trial" and trial or nil
  end
  return ordered
end

---@param result TrialResult
---@param priced? Priced
---@return TrialResult result
local function with_price(result, priced)
  if priced then
    result.cost, result.cost_estimated = priced.cost, priced.cost_estimated
    result.cost_per_hour = priced.cost_per_hour
  end
  return result
end

---@param folder Folder
---@param state State
---@param prices TrialPrices
---@return TrialResult[] trials  those that the state has, in the order of their ids
function M.measured(folder, state, prices)
  return tables.map(M.trials(folder, measured_trials(state)), function(result)
    return with_price(result, prices.by_id[result.id])
  end)
end

---@param state State  with `routine`, whose reader it closes
---@param prices TrialPrices
---@param add_bounds? fun(metric: Metric)  for the values of routine trials, if they lack theirs
---@return SampleParts
function M.columns(state, prices, add_bounds)
  local routine = assert(state.routine)
  local folder, nodes_of = routine.folder, tables.memo(nodes_by_hosts)
  local reader <close> = routine.reader
  local parts, others = { shared = {}, metrics = {}, plans = {}, shares = prices.shares }, {}
  parts.add_bounds = add_bounds
  local function plan_of(place)
    return routine.kinds[select(2, reader:point(place))]
  end
  for _, result in ipairs(M.measured(folder, state, prices)) do
    others[result.id], parts.plans[result] = result, plan_of(state.by_id[result.id].point)
  end
  parts.columns = reader:fill({
    run = folder.manifest.run,
    others = others,
    prices = prices.routine,
    shared = parts.shared,
    metrics = parts.metrics,
    has_values = outcomes.has_values,
    result_of = function(id, place, repetition, verdict, usage, price)
      local trial = tables.merge(routine:example(verdict, usage))
      trial.id, trial.point, trial.repetition = id, place, repetition
      local result = with_price(result_of(folder, trial, nodes_of), prices.distinct[price])
      result.metrics, parts.plans[result] = M.IN_COLUMNS, plan_of(place)
      return result
    end,
    metric_of = function(json)
      local metric = core.json.decode(json)
      if core.shape.misfit(shapes.metric, metric) then
        -- This raises, with the place of the damage.
        journal.read(folder, true)
      elseif add_bounds then
        add_bounds(metric)
      end
      return metric
    end,
  })
  return parts
end

return M
