-- The doctor finds out what works here and what is missing.
local capacity = require "tidemark.backend.slurm.client.capacity"
local clusters = require "tidemark.frontend.doctor.cluster"
local connections = require "tidemark.backend.slurm.connection"
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local inventory = require "tidemark.backend.slurm.inventory"
local probe = require "tidemark.frontend.doctor.probe"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"

local M = {}

local JOB_TOOLS = { "bash", "timeout" }
local SLURM_COMMANDS = { "sbatch", "srun", "squeue", "scancel", "scontrol", "sinfo" }

---@class Finding
---@field name string
---@field status "ok"|"warning"|"failed"|"unknown"|"skipped"  unknown: tried, with no answer
---@field message string

---@class DoctorOptions: ProbeOptions
---@field dir string  where runs are to be kept
---@field no_job? boolean
---@field on_finding fun(finding: Finding)

---@class Doctor
---@field site Site
---@field connection Connection
---@field options DoctorOptions
---@field findings Finding[]
---@field scratch? string  a folder of the doctor's own, beside where runs would be
---@field node_facts? table<string, string[]>
local Doctor = {}
Doctor.__index = Doctor

---A check that raises a problem gives a failed finding, so that the other checks still run.
---@param name string
---@param check fun(...): string, string
---@return boolean is_ok
function Doctor:check(name, check, ...)
  local status, message, code = problem.catch(check, ...)
  if code == "EINTR" then
    problem.raise(code, message)
  end
  local finding = { name = name, status = status or "failed", message = message }
  table.insert(self.findings, finding)
  self.options.on_finding(finding)
  return status == "ok"
end

function Doctor:__close()
  if self.scratch then
    for _, name in ipairs(fs.list(self.scratch)) do
      os.remove(self.scratch .. "/" .. name)
    end
    os.remove(self.scratch)
  end
end

local function missing(programs)
  return tables.filter(programs, function(program)
    return not fs.which(program)
  end)
end

local function job_tools()
  local absent = missing(JOB_TOOLS)
  if #absent > 0 then
    return "failed", "not found: " .. table.concat(absent, ", ")
  end
  return "ok", "found: " .. table.concat(JOB_TOOLS, ", ")
end

---A folder that does not exist yet would be made on the disk of its nearest parent.
function Doctor:run_folder()
  local dir = fs.absolute(self.options.dir)
  while not fs.kind(dir) do
    dir = fs.dirname(dir)
  end
  local identity = core.system.identity()
  local scratch = ("%s/.tidemark-doctor-%s-%d"):format(dir, identity.host, identity.pid)
  problem.check(core.system.mkdir(scratch))
  self.scratch = scratch
  problem.check(fs.write(scratch .. "/written-here", "A full disk would refuse this.\n"))
  return "ok", dir .. " can be written from here"
end

function Doctor:slurm_commands()
  local programs = tables.map(SLURM_COMMANDS, function(name)
    return self.connection:path_of(name)
  end)
  local absent = missing(programs)
  local is_expected = self.site.backend == "slurm" or (self.site.commands or {}).sbatch
  if #absent == 0 then
    return "ok", "found: " .. table.concat(programs, ", ")
  elseif not fs.which(self.connection:path_of("sbatch")) and not is_expected then
    return "warning", "no Slurm on the PATH: recipes run on this machine, with --backend local"
  end
  return "failed", ("not found: %s; is Slurm's module loaded?"):format(table.concat(absent, ", "))
end

function Doctor:shared_folder()
  if self.options.no_job then
    return "skipped", "no test job was wanted"
  end
  local status, message, facts = probe.run(self.connection, self.site, self.scratch, self.options)
  self.node_facts = facts
  return status, message
end

function Doctor:runtimes()
  local found, where = tables.filter(probe.RUNTIMES, fs.which), "on this machine"
  if self.node_facts then
    found, where = self.node_facts.runtime, "on " .. self.node_facts.host[1]
  end
  if #found == 0 then
    return "warning",
      ("none of %s is on the PATH %s"):format(table.concat(probe.RUNTIMES, ", "), where)
  end
  return "ok", ("found %s: %s"):format(where, table.concat(found, ", "))
end

function Doctor:gpus()
  local found, where
  if self.node_facts then
    found, where = self.node_facts.gpu, "to the test job on " .. self.node_facts.host[1]
  else
    found = tables.map(problem.catch(capacity.gpu_devices, self.connection) or {}, function(device)
      return ("%s, %s"):format(device.name, device.driver)
    end)
    where = "on this machine"
  end
  if #found == 0 then
    return "skipped", "nvidia-smi is absent or shows none " .. where
  end
  local models = table.concat(tables.keys(tables.set(found)), "; ")
  return "ok", ("nvidia-smi shows %d %s: %s"):format(#found, where, models)
end

function Doctor:default_partition()
  local of_site = (self.site.resources or {}).partition
  if type(of_site) ~= "string" or of_site:find("{{", 1, true) then
    of_site = nil
  end
  return self.options.partition or of_site
end

---@param has_folder boolean
function Doctor:check_cluster(has_folder)
  local cluster = { connection = self.connection, partition = self:default_partition() }
  local answers = self:check("controller", function()
    cluster.settings = inventory.config(self.connection)
    return "ok", "it answers"
  end)
  if not answers then
    return
  end
  self:check("version", clusters.version, cluster)
  self:check("accounting", clusters.accounting, cluster)
  self:check("queue_limits", clusters.queue_limits, cluster)
  self:check("user_limits", clusters.user_limits, cluster)
  local takes_jobs = self:check("partitions", clusters.partitions, cluster)
  if has_folder and takes_jobs then
    self:check("shared_folder", self.shared_folder, self)
  end
end

---@param site Site
---@param options DoctorOptions
---@return Finding[] findings
function M.examine(site, options)
  local fields = { site = site, options = options, connection = connections.for_site(site) }
  local doctor <close> = setmetatable(tables.merge(fields, { findings = {} }), Doctor)
  doctor:check("tools", job_tools)
  local has_folder = doctor:check("run_folder", doctor.run_folder, doctor)
  if doctor:check("slurm", doctor.slurm_commands, doctor) then
    doctor:check_cluster(has_folder)
  end
  doctor:check("containers", doctor.runtimes, doctor)
  doctor:check("gpus", doctor.gpus, doctor)
  return doctor.findings
end

return M
