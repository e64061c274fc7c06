-- The ways to run a command as a given user: here, through sudo or ssh, or by a user's function.
local core = require "tidemark.core"
local environment = require "tidemark.backend.slurm.environment"
local problem = require "tidemark.util.problem"
local relay = require "tidemark.backend.slurm.client.relay"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@class Invocation
---@field argv string[]
---@field env table<string, string>  on top of the user's own, neutralised environment
---@field stdin? string
---@field user? string
---@field timeout number
---@field on_wait? fun()

---@class Executor
---@field run fun(invocation: Invocation): core.ProcessResult
---@field is_here fun(user?: string): boolean  whether it runs as this process's user, in its folder

---@param argv string[]
---@param invocation Invocation
---@param settings { env: table<string, string>, stdin?: string }
---@param failure_code string  for a program that cannot be started
---@return core.ProcessResult
local function run_process(argv, invocation, settings, failure_code)
  local options = tables.merge(settings, { timeout = invocation.timeout, grace = 1 })
  local started, message = core.process.spawn(argv, options)
  local child <close> = problem.check(started, ("cannot run %s"):format(message), failure_code)
  while not child:result() do
    core.process.wait({ child }, 0.5)
    if invocation.on_wait and not child:result() then
      invocation.on_wait()
    end
  end
  return (assert(child:result()))
end

local function run_here(invocation)
  local env = tables.merge(environment.neutral(), invocation.env)
  return run_process(
    invocation.argv,
    invocation,
    { env = env, stdin = invocation.stdin },
    "ENOSLURM"
  )
end

---@class FarCommand  what an executor function is given
---@field argv string[]
---@field line string  `argv`, quoted for a shell
---@field stdin string
---@field user? string
---@field timeout number

local function as_result(answer, message)
  if not answer then
    problem.raise("EEXECUTOR", ("the executor failed: %s"):format(message or "it gave no answer"))
  end
  local is_result = type(answer) == "table"
    and math.type(answer.code) == "integer"
    and type(answer.stdout) == "string"
  if not is_result then
    problem.usage("an executor returns an argv to run, or { code =, stdout =, stderr = }")
  end
  return {
    code = answer.code,
    stdout = answer.stdout,
    stderr = tostring(answer.stderr or ""),
    timed_out = answer.timed_out == true,
  }
end

---@param transport fun(command: FarCommand): table?, string?  gives an argv to run, or the result
---@param invocation Invocation
---@return core.ProcessResult
local function run_relayed(transport, invocation)
  local argv, stdin = relay.wrap(invocation)
  local answer, message = transport({
    argv = argv,
    line = relay.shell_line(argv),
    stdin = stdin,
    user = invocation.user,
    timeout = invocation.timeout,
  })
  local result
  if type(answer) == "table" and answer[1] then
    local settings = { env = environment.neutral(), stdin = stdin }
    result = run_process(answer, invocation, settings, "EEXECUTOR")
  else
    result = as_result(answer, message)
  end

  local outcome, program = relay.unwrap(result), invocation.argv[1]
  if outcome == "not found" then
    problem.raise("ENOSLURM", ("cannot run %s: the executor does not find it"):format(program))
  elseif outcome == "not reached" and not result.timed_out then
    local said = text.printable(text.trim(result.stderr))
    local complaint = "the executor did not get to run %s (exit code %d): %s"
    problem.raise("EEXECUTOR", complaint:format(program, result.code, said))
  end
  return result
end

local function is_this_user(user)
  return user == nil or user == core.system.user_name()
end

local function never()
  return false
end

local function relayed(transport)
  return {
    is_here = never,
    run = function(invocation)
      return run_relayed(transport, invocation)
    end,
  }
end

---Runs everything as this process's user; Slurm decides what that user may do to others' jobs.
---@type Executor
M.here = { run = run_here, is_here = is_this_user }

local function sudo(options)
  local function transport(command)
    local argv = { options.program or "sudo", "--non-interactive", "--set-home" }
    tables.extend(argv, options.args)
    tables.extend(argv, { "--user=" .. command.user, "--" })
    return tables.extend(argv, command.argv)
  end
  local function run(invocation)
    if is_this_user(invocation.user) then
      return run_here(invocation)
    end
    -- sudo drops these, yet the other user must reach the same cluster.
    local cluster = {
      SLURM_CONF = os.getenv("SLURM_CONF"),
      SLURM_CONF_SERVER = os.getenv("SLURM_CONF_SERVER"),
    }
    local env = tables.merge(cluster, invocation.env)
    return run_relayed(transport, tables.merge(invocation, { env = env }))
  end
  return { run = run, is_here = is_this_user }
end

local function ssh(options)
  return relayed(function(command)
    local argv = { options.program or "ssh", "-T", "-o", "BatchMode=yes" }
    local user = command.user or options.user
    if user then
      tables.extend(argv, { "-l", user })
    end
    if options.port then
      tables.extend(argv, { "-p", text.scalar(options.port) })
    end
    if options.identity then
      tables.extend(argv, { "-i", options.identity })
    end
    tables.extend(argv, options.args)
    return tables.extend(argv, { "--", options.host, command.line })
  end)
end

---@param given? string|table|function  the `executor` of `tm.slurm`, already checked
---@return Executor
function M.new(given)
  if type(given) == "function" then
    return relayed(given)
  elseif type(given) ~= "table" then
    given = { given }
  end
  if given[1] == "sudo" then
    return sudo(given)
  elseif given[1] == "ssh" then
    return ssh(given)
  end
  return M.here
end

return M
