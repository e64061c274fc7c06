-- Raises the time limits of a run's unfinished jobs. It writes nothing to the run folder, so the
-- run may be going on in another process.
local connections = require "tidemark.backend.slurm.connection"
local inventory = require "tidemark.backend.slurm.inventory"
local jobs = require "tidemark.backend.slurm.jobs"
local journal = require "tidemark.run.store.journal"
local loader = require "tidemark.recipe.loader"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local time_limits = require "tidemark.backend.slurm.client.time_limits"

local M = {}

---@class ExtendedJob: Extension
---@field trials (integer|string)[]  the unfinished ones in it

---@class ExtendReport
---@field jobs ExtendedJob[]
---@field notes string[]  on limits that stay as they were

local function open_trial_id(attempt)
  return attempt.is_open and attempt.trial.id or nil
end

---@param connection Connection
---@param folder Folder
---@param attempts Attempt[]  all on one cluster
---@param seconds number
---@return ExtendedJob[]
local function extend_on_cluster(connection, folder, attempts, seconds)
  local cluster = attempts[1].submission.cluster
  -- A cluster is named only if it is not this one, because naming a cluster needs slurmdbd.
  if cluster and cluster ~= inventory.config(connection).ClusterName then
    connection = connection:with({ cluster = cluster })
  end
  local queue = jobs.queue_of(connection, { "limit_seconds" }, folder, attempts)
  local rows, attempts_of = {}, {}
  for _, attempt in ipairs(attempts) do
    for _, row in ipairs(jobs.rows_of(queue, attempt)) do
      if not attempts_of[row.id] and not jobs.has_ended(row) and row.state ~= "COMPLETING" then
        rows[#rows + 1], attempts_of[row.id] = row, attempt.job
      end
    end
  end
  table.sort(rows, function(a, b)
    return attempts_of[a.id][1].trial.index < attempts_of[b.id][1].trial.index
  end)
  return tables.map(time_limits.extend(connection, rows, seconds), function(job)
    return tables.merge(job, { trials = tables.map(attempts_of[job.id], open_trial_id) })
  end)
end

local function notes_on(attempts, unsubmitted)
  local notes = {}
  local has_pack = tables.any(attempts, function(attempt)
    return #attempt.job > 1
  end)
  if has_pack then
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
  local pending = journal.read(folder):pending(options.ids)
  local attempts = tables.map(pending, tables.field("open"))
  local by_cluster = tables.group(attempts, function(attempt)
    return attempt.submission.cluster or ""
  end)

  local connection, extended = connections.for_site(loader.trusted_site(folder, options.site)), {}
  for _, alike in ipairs(by_cluster) do
    tables.extend(extended, extend_on_cluster(connection, folder, alike, seconds))
  end
  return { jobs = extended, notes = notes_on(attempts, #pending - #attempts) }
end

return M
