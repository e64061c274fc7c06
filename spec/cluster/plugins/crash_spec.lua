-- A site's job_submit.lua that crashes, or that rejects a job without saying why.
local admin = require "spec.support.admin"
local cluster = require "spec.support.cluster"
local ordeal = require "spec.support.ordeal"

local PLUGIN = [[
function slurm_job_submit(job)
  if job.comment == "crash" then
    error("no table of projects")
  end
  return ({ mute = slurm.ERROR, odd = 12345 })[job.comment or ""] or slurm.SUCCESS
end
function slurm_job_modify()
  return slurm.SUCCESS
end
]]

cluster.describe("a faulty submit plugin", function()
  lazy_teardown(ordeal.remove_all)

  it("is asked once for each job, and its cause is shown", function()
    admin.use_submit_plugin(PLUGIN)
    local nodes = {}
    for index, comment in ipairs({ "crash", "mute", "odd", "sound" }) do
      nodes[index] = { label = comment, sbatch = { comment = comment } }
    end
    local run = ordeal.new({
      trials = 4,
      recipe = { params = {}, nodes = nodes },
      wrappers = { sbatch = 'echo call >>calls; exec sbatch "$@"' },
    })
    run:start():finish(1)
    local unexplained = ordeal.failed("rejected", { attempts = 0, says = "a submit plugin" })
    local crashed = ordeal.failed("rejected", { attempts = 0, says = "no table of projects" })
    -- Before 25.11, Slurm accepts the job of a plugin that has crashed.
    run:verify({ cluster.release() >= "25.11" and crashed or nil, unexplained, unexplained })
    assert.equal(4, #run:lines("calls"))
  end)
end)
