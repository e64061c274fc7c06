-- `tm.slurm` is a client for plain Slurm jobs, which needs no recipe and keeps no run folder.
local T = require "tidemark.recipe.types"
local arguments = require "tidemark.backend.slurm.client.arguments"
local capacity = require "tidemark.backend.slurm.client.capacity"
local connections = require "tidemark.backend.slurm.connection"
local executors = require "tidemark.backend.slurm.client.executors"
local jobs = require "tidemark.backend.slurm.jobs"
local lookup = require "tidemark.backend.slurm.client.lookup"
local origin = require "tidemark.recipe.lua.origin"
local problem = require "tidemark.util.problem"
local submission = require "tidemark.backend.slurm.client.submission"
local tables = require "tidemark.util.tables"
local time_limits = require "tidemark.backend.slurm.client.time_limits"
local units = require "tidemark.util.units"
local waiting = require "tidemark.backend.slurm.client.waiting"

local M = {}

---@class SlurmClient
---@field partition? string
---@field admin? string
---@field package connection Connection
local Client = {}

---These are the methods as users call them: misuse raises, and other failures are returned.
---@type table<string, function>
M.methods = {}

local METATABLE = { __name = "tm.slurm", __index = M.methods }

local function checked(kind, given)
  if given == nil then
    given = {}
  end
  T.check(kind, given, origin.here())
  return given
end

local function check_can_act_as(executor, user, field)
  if executor == connections.LOCAL and not executor.is_here(user) then
    local advice = 'set executor to "sudo", "ssh" or a function'
    origin.here():at(field):fail("the local executor cannot act as %s; %s", user, advice)
  end
end

---A job that the client returns is remembered, so that it can be given back as a selector.
local function returned(job)
  arguments.returned[job] = true
  return job
end

---@param options? table
---@return SlurmClient
function M.new(options)
  options = checked(arguments.client, options)
  local executor = executors.new(options.executor)
  check_can_act_as(executor, options.admin, "admin")
  local connection = connections.new({
    executor = executor,
    commands = options.commands,
    timeout = options.timeout and units.time(options.timeout),
  })
  local client = { partition = options.partition, admin = options.admin, connection = connection }
  return setmetatable(client, METATABLE)
end

---@return true
function Client:health_check()
  capacity.check_health(self.connection, self.partition)
  return true
end

---The job exists, so a failure to wait for it must still give the caller its id.
local function wait_for_submitted(connection, job)
  local on_cluster = connection:with({ cluster = job.cluster })
  local ending, message, code = problem.catch(waiting.wait, on_cluster, job.id)
  problem.check(ending, ("job %s was submitted, but: %s"):format(job.id, message), code)
  return tables.merge(job, ending)
end

---@param fields table
---@return SubmittedJob
function Client:submit(fields)
  fields = checked(arguments.job, fields)
  check_can_act_as(self.connection.executor, fields.user, "user")
  local connection = self.connection:with({ user = fields.user })
  local wanted = arguments.to_request(fields, origin.here())
  local job = submission.submit(connection, fields, wanted, self.partition)
  if fields.wait then
    job = wait_for_submitted(connection, job)
  end
  return returned(job)
end

---The connection acts as the job's owner, since a cluster may hide jobs from other users.
---@return JobSelector selector, Connection connection
local function selected(client, which)
  local selector = arguments.to_selector(which, origin.here())
  return selector, client.connection:with({ user = selector.user, cluster = selector.cluster })
end

---@param which string|integer|JobSelector
---@return FoundJob
function Client:find_job(which)
  local selector, connection = selected(self, which)
  return returned(lookup.summary(lookup.find(connection, selector), selector))
end

---@param which string|integer|JobSelector
---@param options? { timeout?: string }
---@return SubmittedJob
function Client:wait(which, options)
  local timeout = checked(arguments.wait, options).timeout
  local selector, connection = selected(self, which)
  local job = { id = selector.id, user = selector.user, cluster = selector.cluster }
  if selector.name then
    job.id = lookup.summary(lookup.find(connection, selector), selector).id
  else
    -- `waiting.wait` retries after failures, so a client that cannot work at all must fail here.
    jobs.queue_by_id(connection, {}, { job.id })
  end
  local ending = waiting.wait(connection, job.id, timeout and units.time(timeout))
  return returned(tables.merge(job, ending))
end

---@param which string|integer|JobSelector
---@return FoundJob job  as it was before
function Client:cancel(which)
  local selector, connection = selected(self, which)
  local job = lookup.summary(lookup.find_unfinished(connection, selector), selector)
  jobs.cancel(connection, { job.id })
  return returned(job)
end

local function check_all_extended(extensions)
  local missed = tables.filter(extensions, tables.field("message"))
  if #missed == 0 then
    return
  end
  local first = missed[1]
  local message = ("job %s was not extended: %s"):format(first.id, first.message)
  if #extensions > 1 then
    message = ("%s (%d of %d elements were)"):format(message, #extensions - #missed, #extensions)
  end
  problem.raise(first.outcome == "refused" and "EPERM" or "ESLURM", message)
end

---@param which string|integer|JobSelector
---@param by string  such as "30m"
---@return FoundJob job  with its new `limit_seconds`
function Client:extend(which, by)
  T.check(arguments.span, by, origin.here():at("by"))
  local selector, connection = selected(self, which)
  local rows = lookup.find_unfinished(connection, selector)
  local privileged = connection:with({ user = self.admin })
  local extensions = time_limits.extend(privileged, rows, assert(units.time(by)))
  check_all_extended(extensions)
  for index, row in ipairs(rows) do
    row.limit_seconds = extensions[index].new_seconds or row.limit_seconds
  end
  return returned(lookup.summary(rows, selector))
end

---@param filter? NodeFilter
---@return NodeFigures[]
function Client:nodes(filter)
  local defaults = { partition = self.partition }
  return capacity.nodes(self.connection, tables.merge(defaults, checked(arguments.filter, filter)))
end

---@param filter? NodeFilter
---@return NodeTotals
function Client:totals(filter)
  return capacity.totals(Client.nodes(self, filter))
end

local function per_node(figure)
  return function(client, filter)
    local by_name = {}
    for _, node in ipairs(Client.nodes(client, filter)) do
      by_name[node.name] = node[figure]
    end
    return by_name
  end
end

local function total(figure)
  return function(client, filter)
    return Client.totals(client, filter)[figure]
  end
end

Client.cpus_per_node = per_node("cpus")
Client.gpus_per_node = per_node("gpus")
Client.memory_per_node = per_node("memory_bytes")
Client.total_cpus = total("cpus")
Client.total_gpus = total("gpus")
Client.total_memory = total("memory_bytes")
Client.total_nodes = total("nodes")

---@return GpuDevice[]
function Client:gpu_devices()
  return capacity.gpu_devices(self.connection)
end

for name, method in pairs(Client) do
  M.methods[name] = problem.public(function(client, ...)
    if getmetatable(client) ~= METATABLE then
      problem.usage("call it on a client, with a colon: slurm:%s()", name)
    end
    return method(client, ...)
  end)
end

return M
