-- The doctor finds out what works here and what is missing.
local capacity = require "tidemark.backend.slurm.client.capacity"
local cluster = require "tidemark.frontend.doctor.cluster"
local connections = require "tidemark.backend.slurm.connection"
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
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
---@field settings table<string, string>  Slurm's, once the controller has answered
---@field scratch? string  a folder of the doctor's own, beside where runs would be
---@field node_facts? table<string, string[]>  that the test job has found

---@alias DoctorCheck fun(doctor: Doctor): string, string  a status and a message; or it raises

---@type table<string, DoctorCheck>
local CHECKS = tables.merge(cluster.CHECKS)

---@param doctor Doctor
local function remove_scratch(doctor)
  if doctor.scratch then
    for _, name in ipairs(fs.list(doctor.scratch)) do
      os.remove(doctor.scratch .. "/" .. name)
    end
    os.remove(doctor.scratch)
  end
end

local function missing(programs)
  return tables.filter(programs, function(program)
    return not fs.which(program)
  end)
end

function CHECKS.tools()
  local absent = missing(JOB_TOOLS)
  if #absent > 0 then
    return "failed", "not found: " .. table.concat(absent, ", ")
  end
  return "ok", "found: " .. table.concat(JOB_TOOLS, ", ")
end

---A folder that does not exist yet would be made on the disk of its nearest parent.
function CHECKS.run_folder(doctor)
  local dir = fs.absolute(doctor.options.dir)
  while not fs.kind(dir) do
    dir = fs.dirname(dir)
  end
  local identity = core.system.identity()
  local scratch = ("%s/.tidemark-doctor-%s-%d"):format(dir, identity.host, identity.pid)
  problem.check(core.system.mkdir(scratch))
  doctor.scratch = scratch
  problem.check(fs.write(scratch .. "/written-here", "A full disk would refuse this.\n"))
  return "ok", dir .. " can be written from here"
end

function CHECKS.slurm(doctor)
  local programs = tables.map(SLURM_COMMANDS, function(name)
    return doctor.connection:path_of(name)
  end)
  local absent = missing(programs)
  local is_expected = doctor.site.backend == "slurm" or (doctor.site.commands or {}).sbatch
  if #absent == 0 then
    return "ok", "found: " .. table.concat(programs, ", ")
  elseif not fs.which(doctor.connection:path_of("sbatch")) and not is_expected then
    return "warning", "no Slurm on the PATH: recipes run on this machine, with --backend local"
  end
  return "failed", ("not found: %s; is Slurm's module loaded?"):format(table.concat(absent, ", "))
end

function CHECKS.shared_folder(doctor)
  if doctor.options.no_job then
    return "skipped", "no test job was wanted"
  end
  local status, message, facts =
    probe.run(doctor.connection, doctor.site, doctor.scratch, doctor.options)
  doctor.node_facts = facts
  return status, message
end

function CHECKS.containers(doctor)
  local found, where = tables.filter(probe.RUNTIMES, fs.which), "on this machine"
  if doctor.node_facts then
    found, where = doctor.node_facts.runtime, "on " .. doctor.node_facts.host[1]
  end
  if #found == 0 then
    return "warning",
      ("none of %s is on the PATH %s"):format(table.concat(probe.RUNTIMES, ", "), where)
  end
  return "ok", ("found %s: %s"):format(where, table.concat(found, ", "))
end

function CHECKS.gpus(doctor)
  local found, where
  if doctor.node_facts then
    found, where = doctor.node_facts.gpu, "to the test job on " .. doctor.node_facts.host[1]
  else
    found = tables.map(
      problem.catch(capacity.gpu_devices, doctor.connection) or {},
      function(device)
        return ("%s, %s"):format(device.name, device.driver)
      end
    )
    where = "on this machine"
  end
  if #found == 0 then
    return "skipped", "nvidia-smi is absent or shows none " .. where
  end
  local models = table.concat(tables.keys(tables.set(found)), "; ")
  return "ok", ("nvidia-smi shows %d %s: %s"):format(#found, where, models)
end

---@param site Site
---@param options DoctorOptions
---@return Finding[] findings
function M.examine(site, options)
  local fields = { site = site, options = options, connection = connections.for_site(site) }
  local doctor <close> = setmetatable(fields, { __close = remove_scratch })
  local findings = {}
  -- A check that raises a problem gives a failed finding, so that the other checks still run.
  local function check(name)
    local status, message, code = problem.catch(CHECKS[name], doctor)
    if code == "EINTR" then
      problem.raise(code, message)
    end
    findings[#findings + 1] = { name = name, status = status or "failed", message = message }
    options.on_finding(findings[#findings])
    return status == "ok"
  end

  check("tools")
  local has_folder = check("run_folder")
  if check("slurm") and check("controller") then
    check("version")
    check("accounting")
    check("queue_limits")
    check("user_limits")
    if check("partitions") and has_folder then
      check("shared_folder")
    end
  end
  check("containers")
  check("gpus")
  return findings
end

return M
