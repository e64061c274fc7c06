-- Jobs that Slurm queues and will never start, and faults of the cluster at the start of a job.
local admin = require "spec.support.admin"
local cluster = require "spec.support.cluster"
local ordeal = require "spec.support.ordeal"
local sandbox = require "spec.support.sandbox"
local tables = require "tidemark.util.tables"

local PARTITIONS = [[
PartitionName=small Nodes=cpu[01-02] MaxMemPerNode=2000 MaxTime=10 MaxNodes=1
PartitionName=gated Nodes=cpu[01-02] AllowQos=long
PartitionName=theirs Nodes=cpu[01-02] AllowAccounts=biology
]]

---Each case is a node entry, and the words of its failure if it has one.
local CASES = {
  { { partition = "small", memory = "4G" }, "MaxMemPerLimit" },
  { { partition = "small", memory = "2000M" } },
  { { partition = "small,cpu", memory = "4G" } },
  { { partition = "small", time = "20m", count = 2, qos = "long" } },
  { { partition = "small,gpu", time = "10h" }, "MaxTime of the partition gpu" },
  { { partition = "gated" }, "QOS may not use" },
  { { partition = "theirs" }, "never start" },
  { { qos = "tiny", cpus_per_task = 4 }, "asks for cpu=4, and MaxTRESPerUser allows cpu=2" },
  { { qos = "tiny", cpus_per_task = 2 } },
  { { gpus_per_node = 2 }, "asks for gres/gpu=2, and GrpTRES allows gres/gpu=1" },
}

cluster.describe("a job", function()
  lazy_setup(function()
    admin.run([[
      sacctmgr -Qi add qos long Flags=PartitionTimeLimit,PartitionMaxNodes
      sacctmgr -Qi add qos tiny MaxTRESPerUser=cpu=2
      sacctmgr -Qi modify user alice set QOS=normal,long,tiny DefaultQOS=normal
      sacctmgr -Qi modify account physics set GrpTRES=gres/gpu=1
    ]])
    local prolog = cluster.dir .. "/prolog"
    admin.run("printf '#!/bin/sh\\n! rm %s.fails\\n' >%s; chmod +x %s", prolog, prolog, prolog)
    -- A node is not set down while a spec has stopped its daemon.
    admin.configure({ Prolog = prolog, SlurmdTimeout = 300 }, PARTITIONS)
  end)
  lazy_teardown(ordeal.remove_all)

  it("is given up if it can never start, with a warning before, and runs otherwise", function()
    local nodes, fates = {}, {}
    for index, case in ipairs(CASES) do
      nodes[index] = tables.merge(case[1], { label = "case" .. index })
      fates[index] = case[2] and ordeal.failed("rejected", { attempts = 0, says = case[2] })
    end
    local recipe = { params = {}, nodes = nodes }
    local run = ordeal.new({ trials = #CASES, recipe = recipe, patience = { start = "2s" } })
    local plan = run.box:tidemark("plan", "recipe.lua")
    local warnings = {}
    for warning in (plan.stdout .. plan.stderr):gmatch("will not start 1 point: (%S+ %S+ %S+)") do
      warnings[#warnings + 1] = warning
    end
    assert.same({ "4G of memory", "a time of" }, warnings)
    run:start():finish(1)
    run:verify(fates)
  end)

  it("is tried again if the site's prolog fails #slow", function()
    admin.run("touch %s/prolog.fails", cluster.dir)
    local run = ordeal.new({ recipe = { retries = 1 } })
    run:start():finish(0)
    run:verify({ { attempts = 2, starts = 1 } })
  end)

  it("is not to blame if srun cannot reach one of its nodes #slow", function()
    local gate = cluster.sandbox()
    finally(function()
      gate:remove()
    end)
    local setup = ("cd %s; touch ready; until [ -e go ]; do sleep 0.1; done"):format(gate.dir)
    local resources = { partition = "gpu", count = 2 }
    local run = ordeal.new({ recipe = { setup = setup, resources = resources } }):start()
    sandbox.await("the setup", function()
      return gate:exists("ready")
    end)
    cluster.control("stop", "gpu02")
    gate:write("go", "")
    sandbox.await("srun to give up", function()
      return (run.box:read("run/trials/1.1/stderr") or ""):find("Task launch")
    end)
    cluster.control("start", "gpu02")
    run:finish(1)
    local trial = run:json("results").trials[1]
    assert.equal("lost", trial.reason)
    assert.matches("fault of the cluster: .* failed on node gpu02", trial.message)
  end)

  it("is rejected at once if its account may submit none", function()
    admin.run("sacctmgr -Qi modify account physics set GrpSubmitJobs=0")
    sandbox.await("the controller to hear of the limit", function()
      return admin.run("scontrol show assoc_mgr flags=assoc"):find("GrpSubmitJobs=0")
    end)
    local run = ordeal.new({}):start()
    run:finish(1)
    run:verify({ ordeal.failed("rejected", { attempts = 0, says = "AssocGrpSubmitJobsLimit" }) })
  end)
end)
