-- Raises the time limits of a run's unfinished jobs. It writes nothing, so a driver may be at work.
local connections = require "tidemark.backend.slurm.connection"
local inventory = require "tidemark.backend.slurm.inventory"
local journal = require "tidemark.run.store.journal"
local lookup = require "tidemark.backend.slurm.client.lookup"
local problem = require "tidemark.util.problem"
local site_loader = require "tidemark.recipe.site_loader"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local time_limits = require "tidemark.backend.slurm.client.time_limits"

local M = {}

---@class ExtendedJob: Extension
---@field trials (integer|string)[]  the unfinished ones in it

---@class ExtendReport
---@field jobs ExtendedJob[]
---@field notes string[]  on limits that stay as they were

local function key_of(name, element)
  return ("%s %d"):format(name, element or 0)
end

---Jobs are known by their names, which are unique, while Slurm uses ids again.
---@return QueueEntry[] entries, table<string, Attempt[]> attempts  by the entry's id
local function unfinished_jobs(connection, folder, attempts, cluster)
  local wanted = {}
  for _, attempt in ipairs(attempts) do
    wanted[key_of(attempt.submission.name, attempt.element)] = attempt.job
  end
  local entries, attempts_of = {}, {}
  for _, entry in ipairs(lookup.entries(connection, "--user=" .. folder.manifest.uid, cluster)) do
    local job = wanted[key_of(entry.name, entry.element)]
    if job and lookup.is_unfinished(entry) and entry.state ~= "COMPLETING" then
      entries[#entries + 1], attempts_of[entry.id] = entry, job
    end
  end
  table.sort(entries, function(a, b)
    return attempts_of[a.id][1].trial.index < attempts_of[b.id][1].trial.index
  end)
  return entries, attempts_of
end

local function open_trial_id(attempt)
  if attempt.trial.open == attempt then
    return attempt.trial.id
  end
end

local function extend_on_cluster(connection, folder, attempts, seconds)
  local cluster = attempts[1].submission.cluster
  -- Naming a cluster needs slurmdbd, so this one goes unnamed.
  if cluster and cluster == inventory.config(connection).ClusterName then
    cluster = nil
  end
  local entries, attempts_of = unfinished_jobs(connection, folder, attempts, cluster)
  return tables.map(time_limits.extend(connection, entries, seconds, cluster), function(job)
    return tables.merge(job, { trials = tables.map(attempts_of[job.id], open_trial_id) })
  end)
end

local function notes_on(attempts, unsubmitted)
  local notes = {}
  local packed = tables.filter(attempts, function(attempt)
    return #attempt.job > 1
  end)
  if #packed > 0 then
    notes[#notes + 1] = "a pack is extended as a whole, and each trial in it still stops at the "
      .. "`time` that it was planned with"
  end
  if #attempts > 0 then
    notes[#notes + 1] = "only Slurm's limit changes: a recipe's `timeout`, a step's own `time` "
      .. "and later attempts keep theirs"
  end
  if unsubmitted > 0 then
    local trials = text.plural(unsubmitted, "trial")
    notes[#notes + 1] = ("not extended, as not yet submitted: %s"):format(trials)
  end
  return notes
end

---@param folder Folder
---@param seconds number
---@param options { ids?: integer[], site?: string }  by default all trials, builds and warm-ups
---@return ExtendReport
function M.run(folder, seconds, options)
  local manifest = folder.manifest
  if manifest.backend ~= "slurm" then
    problem.usage("%s ran on the %s backend, and has no Slurm jobs", manifest.run, manifest.backend)
  end
  local is_chosen = options.ids and tables.set(options.ids)
  local pending = tables.filter(journal.read(folder).trials, function(trial)
    return trial.status == "pending" and (not is_chosen or is_chosen[trial.id])
  end)
  local attempts = tables.map(pending, tables.field("open"))
  local by_cluster = tables.group(attempts, function(attempt)
    return attempt.submission.cluster or ""
  end)

  local connection, jobs = connections.for_site(site_loader.trusted(folder, options.site)), {}
  for _, alike in ipairs(by_cluster) do
    tables.extend(jobs, extend_on_cluster(connection, folder, alike, seconds))
  end
  return { jobs = jobs, notes = notes_on(attempts, #pending - #attempts) }
end

return M
