-- Makes the flags and the script that sbatch gets for one submission.
local batches = require "tidemark.job.batch"
local request = require "tidemark.recipe.request"
local tables = require "tidemark.util.tables"

local M = {}

---Slurm takes only the last --dependency flag, so the recipe's own is joined to this one.
---@param flags string[]
---@param after string[]
local function add_dependencies(flags, after)
  local dependency = "--dependency=afterany:" .. table.concat(after, ":")
  for index, flag in ipairs(flags) do
    local own = flag:match("^%-%-dependency=(.*)")
    if own then
      flags[index] = dependency .. "," .. own
      return
    end
  end
  table.insert(flags, dependency)
end

---@param folder Folder
---@param submission Submission
---@param batch Batch
---@param after string[]  ids of jobs to wait for
---@return string[]
function M.flags(folder, submission, batch, after)
  -- A NUL stands for the element while the path's own % signs are doubled.
  local log = folder:log_path(submission, "\0"):gsub("%%", "%%%%"):gsub("\0", "%%a")
  local flags = {
    "--job-name=" .. submission.name,
    "--chdir=" .. folder.path,
    "--output=" .. log,
    "--open-mode=append",
    "--no-requeue",
  }
  if submission.size > 1 then
    local throttle = batch.throttle and "%" .. batch.throttle or ""
    table.insert(flags, ("--array=0-%d%s"):format(submission.size - 1, throttle))
  end
  tables.extend(flags, request.flags(batch.request))
  if #after > 0 then
    add_dependencies(flags, after)
  end
  return flags
end

---@param folder Folder
---@param submission Submission
---@param batch Batch
---@return string
function M.script(folder, submission, batch)
  local launches = {}
  for _, attempt in ipairs(submission.attempts) do
    local index = attempt.element + 1
    launches[index] = launches[index] or {}
    table.insert(launches[index], folder:launch(attempt))
  end
  return batches.render(folder.path, launches, batch.trial_seconds)
end

return M
