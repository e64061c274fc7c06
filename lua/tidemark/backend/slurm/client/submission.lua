-- Submits a script that the user wrote. The caller's fields go on sbatch's command line, so they
-- override the script's directives. Defaults go above those directives, which override them.
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local problem = require "tidemark.util.problem"
local request = require "tidemark.recipe.request"
local sbatch = require "tidemark.backend.slurm.sbatch"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local CODES = { full = "EFULL", unreachable = "ESLURM", rejected = "EREJECTED" }

---@class SubmittedJob
---@field id string
---@field cluster? string
---@field user? string
---@field log? string
---@field notices string[]
---@field state? string  this and the next two are set once the job has been waited for
---@field exit_code? integer
---@field ok? boolean

---@return string? dir  nil for the home folder on the executor's far side
local function working_dir(connection, job)
  if not connection.executor.is_here(connection.user) then
    if job.dir and not job.dir:find("^/") then
      problem.usage("dir: give an absolute path, since the executor starts in another folder")
    end
    return job.dir
  end
  local dir = problem.check(core.system.realpath(job.dir or "."))
  problem.check(fs.kind(dir) == "directory", dir .. " is not a folder", "ENOTDIR")
  return dir
end

local function log_file(prefix, id)
  return ("%s-%s.log"):format(prefix or "slurm", id)
end

local function log_pattern(dir, prefix)
  local file = log_file(prefix, "%j")
  if not dir then
    return file
  elseif dir:find("[\\%c]") then
    problem.usage("dir: Slurm cannot write a log under a backslash or a control character")
  end
  return dir:gsub("%%", "%%%%") .. "/" .. file
end

local function script_of(job, dir, default_partition)
  local interpreter, rest = job.body:match("^(#![^\n]*)\n?(.*)$")
  local lines = { interpreter or "#!/bin/bash" }
  lines[2] = request.directive("--output=" .. log_pattern(dir, job.prefix))
  if default_partition then
    lines[3] = request.directive("--partition=" .. default_partition)
  end
  return table.concat(lines, "\n") .. "\n" .. (rest or job.body) .. "\n"
end

local function flags_of(job, dir)
  local flags = {}
  if job.name then
    flags[#flags + 1] = "--job-name=" .. job.name
  end
  if job.prefix then
    flags[#flags + 1] = "--comment=" .. job.prefix
  end
  if job.dir then
    flags[#flags + 1] = "--chdir=" .. dir
  end
  if job.env and next(job.env) then
    flags[#flags + 1] = "--export=ALL"
  end
  return flags
end

---The log's path is asked of Slurm, since the script may have named its own.
---@return string? path  nil where it depends on the array element or the node
local function log_of(connection, receipt, dir, prefix)
  local on_cluster = connection:with({ cluster = receipt.cluster })
  local output = on_cluster:ask("scontrol", { "show", "job", receipt.id })
  local record = core.slurm.records(output)[1]
  if not record or not record.StdOut or record.ArrayJobId then
    return nil
  end
  -- scontrol expands a doubled % as a pattern, though the job itself does not.
  local file = log_file(prefix, receipt.id)
  if dir and dir:find("%", 1, true) and fs.basename(record.StdOut) == file then
    return dir .. "/" .. file
  elseif not record.StdOut:find("%", 1, true) then
    return record.StdOut
  end
end

---@param connection Connection
---@param job table  the fields of `slurm:submit`, which `arguments.job` has accepted
---@param wanted Request  the resources among those fields
---@param default_partition? string
---@return SubmittedJob
function M.submit(connection, job, wanted, default_partition)
  local dir, env = working_dir(connection, job), {}
  for name, value in pairs(job.env or {}) do
    env[name] = text.scalar(value)
  end
  local flags = tables.extend(flags_of(job, dir), request.flags(wanted))
  local script = script_of(job, dir, default_partition)
  local receipt, message, refusal = sbatch.run(connection:with({ job_env = env }), flags, script)
  if not receipt and not CODES[refusal] then
    local advice = "the job may exist all the same, so look for it before you submit it again"
    problem.raise("EUNCERTAIN", ("%s; %s"):format(message, advice))
  end
  receipt = problem.check(receipt, message, CODES[refusal])
  return {
    id = receipt.id,
    cluster = receipt.cluster,
    user = connection.user,
    notices = receipt.notices,
    log = problem.catch(log_of, connection, receipt, dir, job.prefix),
  }
end

return M
