-- Runs Slurm's commands: by argv, with a deadline, and free of settings in the caller's shell that
-- would change what they do or print.
local environment = require "tidemark.backend.slurm.environment"
local executors = require "tidemark.backend.slurm.client.executors"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local units = require "tidemark.util.units"

local M = {}

local DEADLINE = 60

---sbatch itself retries a full queue for 120 s.
local SBATCH_DEADLINE = 150

M.is_foreign = environment.is_foreign

---@class ConnectionOptions
---@field commands? table<string, string>
---@field timeout? number  seconds for each call
---@field on_wait? fun()  called now and then during a call; it may raise to abandon the call
---@field executor? Executor  by default commands run here
---@field user? string  whom the executor runs them as
---@field job_env? table<string, string>  variables that sbatch passes to the job

---@class Connection: ConnectionOptions
---@field executor Executor
local Connection = {}
Connection.__index = Connection

---@param options ConnectionOptions
---@return Connection
function M.new(options)
  return setmetatable(tables.merge({ executor = executors.here }, options), Connection)
end

---@param site table
---@param defaults? ConnectionOptions  for what the site does not say
---@return Connection
function M.for_site(site, defaults)
  local deadline = (site.patience or {}).command
  local options = { commands = site.commands, timeout = deadline and units.time(deadline) }
  return M.new(tables.merge(defaults, options))
end

---@param changes ConnectionOptions
---@return Connection
function Connection:with(changes)
  return M.new(tables.merge(self, changes))
end

---@param program string  a key of `commands`, such as "squeue" or "nvidia_smi"
---@return string
function Connection:path_of(program)
  local commands = self.commands or {}
  return commands[program] or (program:gsub("_", "-"))
end

---@class CallOptions
---@field stdin? string
---@field cluster? string

---@param program string  such as "squeue"
---@param arguments string[]
---@param options? CallOptions
---@return core.ProcessResult
function Connection:run(program, arguments, options)
  options = options or {}
  local argv = { self:path_of(program) }
  if options.cluster then
    argv[2] = "--clusters=" .. options.cluster
  end

  local env, timeout = environment.FORMATS, self.timeout or DEADLINE
  if program == "sbatch" then
    -- sbatch hands its environment to the job, which should not get Tidemark's formats.
    env, timeout = self.job_env or {}, self.timeout or SBATCH_DEADLINE
  end

  local result = self.executor.run({
    argv = tables.extend(argv, arguments),
    env = env,
    stdin = options.stdin,
    user = self.user,
    timeout = timeout,
    on_wait = self.on_wait,
  })
  if result.timed_out then
    result.stderr = ("%s: no answer within %s"):format(program, units.format_time(timeout))
  end
  return result
end

---@param program string
---@param result core.ProcessResult
---@return string message  on one line
function M.complaint(program, result)
  local lines = tables.map(text.split(result.stderr, "\r\n"), function(line)
    return (line:gsub("^%S+: error: ", ""):gsub("^" .. program .. ": ", ""))
  end)
  if #lines == 0 then
    return ("%s: exit code %d"):format(program, result.code)
  end
  return ("%s: %s"):format(program, table.concat(lines, "; "))
end

---Like `run`, for a command that has to succeed.
---@param program string
---@param arguments string[]
---@param options? CallOptions
---@return string stdout
function Connection:ask(program, arguments, options)
  local result = self:run(program, arguments, options)
  if result.code ~= 0 or result.timed_out then
    problem.raise("ESLURM", M.complaint(program, result))
  end
  return (result.stdout:gsub("^CLUSTER: [^\n]*\n", ""))
end

return M
