-- A Busted helper for tools/run-spec-file. It turns the fresh test cluster into the surrounding
-- that SURROUNDING names, for specs that were written for any cluster.
local admin = require "spec.support.admin"
local cluster = require "spec.support.cluster"
local guests = require "spec.support.guests"

-- As at many sites: it fills in a default, and has something to say about every job.
local SUBMIT_PLUGIN = [[
function slurm_job_submit(job)
  job.admin_comment = "seen by the site"
  slurm.log_user("Jobs are subject to the site's rules")
  return slurm.SUCCESS
end
function slurm_job_modify()
  return slurm.SUCCESS
end
]]

local SURROUNDINGS = {
  nfs = guests.boot_login,
  topology = admin.use_topology,
}

-- Slurm prefers this node, so most jobs run there.
function SURROUNDINGS.cgroups()
  guests.boot_node("cpu01")
end

function SURROUNDINGS.cloud()
  admin.use_cloud_nodes({ "cpu01", "cpu02", "gpu01", "gpu02" })
end

function SURROUNDINGS.plugins()
  admin.use_submit_plugin(SUBMIT_PLUGIN)
end

local name = assert(os.getenv("SURROUNDING"), "SURROUNDING is not set")
if name:find("^%d") then
  local release = cluster.release()
  assert(release == name, ("the cluster runs Slurm %s, not %s"):format(release, name))
else
  assert(SURROUNDINGS[name], "no surrounding is called " .. name)()
end
