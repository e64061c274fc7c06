-- Turns the trials of a run's state into those of its results.
local core = require "tidemark.core"
local folders = require "tidemark.run.store.folder"
local tables = require "tidemark.util.tables"

local M = {}

local array = core.json.array

local NOTHING = {}

---@class TrialResult: PointDescription, Priced
---@field id integer|string
---@field run string
---@field point string
---@field repetition integer
---@field container? { image: string, digest?: string, runtime: string }
---@field datasets? table<string, { source: string, digest?: string }>
---@field status string
---@field reason? string
---@field message? string
---@field unranked? string  why its values must not be compared with others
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

---@alias NodesOf fun(planned: table, hosts: string[]): table

---@type NodesOf
local function with_hosts(planned, hosts)
  return tables.merge(planned, { hosts = hosts, count = #hosts })
end

---Trials that ran on the same hosts share one table, which saves memory in a large run.
---@return NodesOf
local function shared_with_hosts()
  local by_planned = {}
  return function(planned, hosts)
    local by_hosts = by_planned[planned] or {}
    by_planned[planned], by_hosts[hosts] = by_hosts, by_hosts[hosts] or with_hosts(planned, hosts)
    return by_hosts[hosts]
  end
end

---@param folder Folder
---@param trial Trial
---@param nodes_of? NodesOf
---@return TrialResult
function M.trial(folder, trial, nodes_of)
  local point, verdict, open = folder:unit(trial), trial.verdict or NOTHING, trial.open
  local detail = verdict.detail or NOTHING
  local is_running = open and open.is_running
  local nodes = point.nodes or {}
  if detail.hosts then
    nodes = (nodes_of or with_hosts)(nodes, detail.hosts)
  end
  -- A constructor with over 16 fields takes twice the memory even if they are nil, so the rare
  -- fields are set afterwards.
  local result = {
    id = trial.id,
    run = folder.manifest.run,
    point = point.id,
    repetition = trial.repetition,
    params = point.params or {},
    nodes = nodes,
    status = is_running and "running" or trial.status,
    job = verdict.job or open and open.job_state and open.job_state.job,
    attempts = trial.attempts + (is_running and 1 or 0),
    earlier_attempts = earlier_attempts(trial),
    seconds = detail.seconds,
    hardware = detail.hardware or array({}),
    dir = dir_of(trial),
    metrics = trial.status == "passed" and detail.metrics or array({}),
  }
  result.member, result.container, result.datasets = point.member, point.container, point.datasets
  result.reason, result.message = verdict.reason, verdict.message
  result.unranked = trial.status == "passed" and detail.unranked or nil
  result.peak_memory_bytes = detail.peak_memory_bytes
  result.peak_memory_sampled = detail.peak_memory_bytes and detail.peak_memory_sampled == true
  return result
end

---@param folder Folder
---@param state State
---@return TrialResult[] trials  the measured ones, in the order of work
function M.trials(folder, state)
  local nodes_of = shared_with_hosts()
  return tables.map(state.trials, function(trial)
    return trial.kind == "trial" and M.trial(folder, trial, nodes_of) or nil
  end)
end

return M
