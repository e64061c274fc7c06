-- Prices of jobs that leave Slurm a choice, in plans, budgets and the plugins for slurmctld.
local admin = require "spec.support.admin"
local cluster = require "spec.support.cluster"
local json = require("tidemark.core").json
local runs = require "spec.job.runs"
local sandbox = require "spec.support.sandbox"

local SITE = [[return { cost = {
  { unit = "EUR", weights = { cpu = 60, gpu = { a100 = 60, h100 = 600 } }, qos = { high = 10 } },
  { unit = "EUR", weights = { cpu = 180 }, qos = { high = 10 }, partition = "cpu" },
} }]]

cluster.describe("prices where Slurm has a choice #24.11", function()
  local box, log

  lazy_setup(function()
    box, log = cluster.sandbox(), cluster.dir .. "/log/cost"
    box.env.TIDEMARK_SITE = box:write("site.lua", SITE)
    admin.run("sacctmgr -Qi add qos high Priority=5; sacctmgr -Qi modify user alice set qos+=high")
    for name, flag in pairs({ job_submit = "--limit=50", jobcomp = "--completion" }) do
      local more = name == "jobcomp" and "--log=" .. log or nil
      local code = runs.output(box:tidemark("cost", "plugin", flag, more))
      admin.run("cp %s %s/%s.lua", box:write("plugin.lua", code), cluster.dir, name)
    end
    admin.configure({ JobSubmitPlugins = "lua", JobCompType = "jobcomp/lua" })
    local reservation = "reservationname=r start=now duration=60 users=alice flags=ignore_jobs"
    admin.run("scontrol create reservation %s nodes=cpu02 partition=cpu", reservation)
  end)

  lazy_teardown(function()
    box:remove()
  end)

  local function recipe(resources)
    local qos = resources:find("qos") and "" or 'qos = "normal", '
    return runs.recipe(
      box,
      ('resources = { time = "1m", %s }, run = "true"'):format(qos .. resources)
    )
  end

  local function planned(resources)
    local shown = box:tidemark("plan", recipe(resources), "--backend=slurm", "--format=json")
    return json.decode(runs.output(shown)).max_cost.EUR
  end

  local function sbatch(...)
    return box:run({ "sbatch", "--parsable", "-o/dev/null", "--wrap=true", ... })
  end

  local function quoted(...)
    local said = sbatch("--test-only", "-t1", ...).stderr
    return tonumber(said:match("([%d.]+) EUR at the time limit")) or said
  end

  it("are those of the dearest partition, and of a reservation's", function()
    assert.same({ 1, 1 }, { planned(""), quoted() })
    assert.same({ 3, 3 }, { planned('partition = "all,cpu"'), quoted("-pall,cpu") })
    assert.same({ 3, 3 }, { planned('reservation = "r"'), quoted("--reservation=r") })
  end)

  it("are those of the most nodes, and of preferred features", function()
    assert.same({ 3, 3 }, { planned("count = 1, max_count = 3"), quoted("-N1-3") })
    assert.equal(2, planned('gpus = 1, constraint = "a100"'))
    assert.equal(11, planned('gpus = 1, constraint = "a100", sbatch = { prefer = "h100" }'))
  end)

  it("follow this release's spelling of GPUs", function()
    assert.equal(3, quoted("--gres=gpu:a100:2"))
    assert.equal(3, quoted("--gpus=a100:2"))
    assert.equal(6, quoted("--gpus-per-task=a100:1", "-n2", "-c2"))
    assert.equal(4, quoted("--gpus-per-node=a100:1", "--cpus-per-gpu=3"))
    assert.equal(11, quoted("--gpus=1"))
  end)

  it("are those of the dearest QOS, before a job and after it", function()
    assert.same({ 10, 10 }, { planned('qos = "normal,high"'), quoted("--qos=normal,high") })
    assert.matches("could cost 60 EUR", sbatch("-t6", "--qos=normal,high").stderr)
    local several = 'resources = { time = "1m", qos = "normal,high", partition = "cpu,all" }, '
    local skipped = runs.trials(box, several .. 'run = "true"', { args = { "--budget=20" } })[1]
    assert.same({ "skipped", "budget" }, { skipped.status, skipped.reason })
    if cluster.release() < "24.11" then
      return
    end

    local trial = runs.passed(box, several .. 'run = "sleep 1"')[1]
    local entry = json.decode(sandbox.await("the plugin's line", function()
      return admin.run("grep '\"job\":%s,' %s || true", trial.job:match("%d+"), log):match("{.*")
    end))
    assert.equal("high", entry.qos)
    assert.near((entry.partition == "cpu" and 30 or 10) * entry.seconds / 60, entry.cost.EUR, 1e-9)
    assert.near(entry.cost.EUR, trial.cost.EUR, 1e-9)

    admin.run("sacctmgr -Qi modify qos normal set Priority=9")
    local id = runs.output(sbatch("-t1", "--hold", "--qos=normal,high")):match("%d+")
    assert.equal(0, box:run({ "scontrol", "update", "jobid=" .. id, "numcpus=2" }).code)
    assert.equal(1, box:run({ "scontrol", "update", "jobid=" .. id, "numcpus=6" }).code)
  end)
end)
