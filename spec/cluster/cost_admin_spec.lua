-- The administrator's commands, against Slurm's own sacct, sshare and slurmctld.
local admin = require "spec.support.admin"
local cluster = require "spec.support.cluster"
local json = require("tidemark.core").json
local sandbox = require "spec.support.sandbox"
local shares = require "tidemark.cost.accounting.shares"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

-- A tree with unequal shares, a sub-account, both kinds of `parent`, and idle accounts that tie.
local ACCOUNTS = [[
Cluster - testbed
Parent - root
Account - chemistry:Fairshare=3
Account - idle1
Account - idle2
Parent - chemistry
Account - wet:Fairshare=2
Account - dry:Fairshare=parent
User - bob:DefaultAccount=biology:Fairshare=parent
Parent - wet
User - alice:DefaultAccount=physics:Fairshare=4
User - bob:DefaultAccount=biology
Parent - dry
User - alice:DefaultAccount=physics:Fairshare=5
Parent - idle1
User - alice:DefaultAccount=physics
Parent - idle2
User - bob:DefaultAccount=biology
]]

local SUBMIT = [[submit() { runuser -u "$1" -- sbatch --parsable -o /dev/null -D / "${@:2}"; }]]

local JOBS = [[
submit alice -p gpu --gpus 1 --mem 3G --wrap 'sleep 2'
submit alice -A wet -a 0-1 -c 3 --wrap 'sleep $((2 + 2 * SLURM_ARRAY_TASK_ID))'
submit bob -A wet -c 7 --wrap 'sleep 2'
submit bob -c 5 --wrap 'sleep 2; [ -n "$SLURM_RESTART_COUNT" ] && exit
  scontrol requeue $SLURM_JOB_ID; sleep 60'
]]

local HETEROGENEOUS_JOB = "submit alice -A dry -c 2 : -A dry --gres gpu:h100:2 --wrap 'sleep 2'"

local LICENCES = "Licenses=credit:2000000000"

cluster.describe("the administrator's cost commands", function()
  local box, ids

  local function cost(code, ...)
    local result = cluster.root({ box.program, "cost", ... })
    assert.equal(code, result.code, result.stderr)
    return result.stdout
  end

  local function report(...)
    return json.decode(cost(0, table.unpack(tables.extend({ ... }, { "--format=json" }))))
  end

  local function await_records(count)
    sandbox.await("the jobs to end", function()
      -- A requeued job would wait for two minutes. If it starts again at once, its node may still
      -- refuse its credential, and Slurm then holds it.
      admin.run(
        "for id in $(squeue -ht PD -o '%%i %%r' | grep BeginTime | cut -d' ' -f1); do\n"
          .. "sleep 3; scontrol update jobid=$id starttime=now || true; done\n"
          .. "squeue -ht PD -o '%%i %%r' | grep -i held | cut -d' ' -f1 | xargs -r scontrol release"
      )
      return admin.run("squeue -h; sacct -aXn -o State | grep -c COMPLETED || true")
        == tostring(count)
    end, 120)
  end

  local function run_heterogeneous_job()
    if not ids[5] then
      ids[5] = admin.run("%s\n%s", SUBMIT, HETEROGENEOUS_JOB)
      await_records(7)
    end
  end

  lazy_setup(function()
    box = cluster.sandbox()
    admin.run("sacctmgr -Qi load %s", box:write("accounts", ACCOUNTS))
    sandbox.await("the new accounts", function()
      return admin.run("sshare -an"):find("idle2 +bob")
    end)
    ids = text.split(admin.run("%s\n%s", SUBMIT, JOBS), "\n")
    await_records(5)
  end)

  lazy_teardown(function()
    box:remove()
  end)

  local function assert_agrees_with_sshare(algorithm)
    local read = report("fairshare", "--weights=CPU=1")
    assert.equal(algorithm, read.algorithm)
    for _, row in ipairs(read.associations) do
      -- sshare cuts its usage to a whole number.
      assert.near(row.sshare.usage + 0.5, row.today.usage, 0.6, row.account)
      if row.user ~= json.null then
        assert.near(row.sshare.fair_share, row.today.fair_share, 1e-3, row.account .. row.user)
      end
    end
  end

  local function restart_controller(more_config)
    cluster.control("stop", "slurmctld")
    admin.run([[printf '%%s\n' %s >>"$SLURM_CONF"]], more_config or "''")
    cluster.control("start", "slurmctld")
  end

  it("give sshare's usage and factors, by Fair Tree and by the classic formula", function()
    -- Slurm 26.05 adds such a job to sshare's usage two or three times.
    if cluster.release() < "26.05" then
      run_heterogeneous_job()
    end
    -- The controller works out the factors only every five minutes, and when it starts.
    restart_controller()
    assert_agrees_with_sshare("fair-tree")
    restart_controller("PriorityFlags=NO_FAIR_TREE FairShareDampeningFactor=2")
    assert_agrees_with_sshare("classic")
  end)

  it("report every job once, with its GPUs and all its time", function()
    run_heterogeneous_job()
    local seconds = {}
    for id, elapsed in admin.run("sacct -aXDnP -o JobID,ElapsedRaw"):gmatch("(%S+)|(%d+)") do
      seconds[id] = (seconds[id] or 0) + elapsed
    end
    local expected = {
      { ids[1], 1, 11.75 * seconds[ids[1]] },
      { ids[2] .. "_0", 0, 3 * seconds[ids[2] .. "_0"] },
      { ids[2] .. "_1", 0, 3 * seconds[ids[2] .. "_1"] },
      { ids[3], 0, 7 * seconds[ids[3]] },
      { ids[4], 0, 5 * seconds[ids[4]] },
      { ids[5], 2, 2 * seconds[ids[5] .. "+0"] + 21 * seconds[ids[5] .. "+1"] },
    }
    local read = report("usage", "--all-users", "--by=job", "--since=2020-01-01")
    assert.equal(#expected, read.total.jobs)
    for index, row in ipairs(read.rows) do
      assert.same({ expected[index][1], expected[index][2] }, { row.job, row.gpus_per_job })
      assert.near(expected[index][3] / 3600, row.cost.billing, 1e-9)
    end
    local own = box:tidemark("cost", "usage", "--by=user", "--since=2020-01-01", "--format=csv")
    assert.matches("^user,[^\n]*\nalice,4,[^\n]*\n$", own.stdout)
  end)

  it("store costs beside the comments that are there, once", function()
    local function comments()
      return admin.run("sacct -aXnP -o JobID,AdminComment")
    end
    admin.run("sacctmgr -Qi modify job where jobid=%s_0 set 'AdminComment=ticket 7'", ids[2])
    local before = comments()
    assert.matches("ticket 7 cost/billing=0%.%d+", cost(0, "annotate", "--since=2020-01-01"))
    assert.equal(before, comments())
    assert.equal(3, box:tidemark("cost", "annotate", "--since=2020-01-01", "--apply").code)

    local written = report("annotate", "--since=2020-01-01", "--apply").jobs
    local after, total = comments(), 0
    for amount in after:gmatch("cost/billing=([%d.]+)") do
      total = total + amount
    end
    assert.equal(7, #written)
    assert.near(
      report("usage", "--all-users", "--since=2020-01-01").total.cost.billing,
      total,
      1e-5
    )
    assert.matches("_0|ticket 7 cost/billing=", after)
    assert.matches("_1|cost/billing=", after)
    for _, job in ipairs(report("annotate", "--since=2020-01-01", "--apply").jobs) do
      assert.equal("unchanged", job.action)
    end
    assert.equal(after, comments())
  end)

  it("give weights and plugins that slurmctld loads, and a square rate in sshare", function()
    local site = box:write(
      "site.lua",
      [[return { cost = { { unit = "EUR",
      rate = function(job) return job.cpus + 10 * job.gpus ^ 2 end } } }]]
    )
    local log = cluster.dir .. "/log/cost"
    restart_controller(LICENCES)
    admin.run([[sed -i -e '/^AccountingStorageTRES/s|$|,license/credit|' \
      -e '/^PartitionName=all/s|Weights=.*|Weights="license/credit=0.01"|' "$SLURM_CONF"]])
    local prices = { "cpu[01-02]=5000", "gpu01=10000", "gpu02=25000", "--partition=gpu" }
    local weights = cost(0, "weights", table.unpack(prices)):match("PartitionName=gpu (%S+)")
    admin.run([[sed -i '/^PartitionName=gpu/s|TRESBillingWeights=.*|%s|' "$SLURM_CONF"]], weights)
    for name, flags in pairs({
      job_submit = { "--licence=credit", "--limit=100" },
      jobcomp = { "--completion", "--log=" .. log },
    }) do
      local code = cost(0, "plugin", "--site", site, table.unpack(flags))
      admin.run("cp %s %s/%s.lua", box:write("plugin.lua", code), cluster.dir, name)
    end
    restart_controller("JobSubmitPlugins=lua JobCompType=jobcomp/lua")
    admin.await_idle_nodes()

    local function sbatch(...)
      return box:run({ "sbatch", "--parsable", "-o/dev/null", "--wrap=sleep 2", ... })
    end
    for rate, flags in pairs({
      [12] = { "--gres=gpu", "-c2" },
      [42] = { "--gpus-per-task=a100:1", "-n2" },
      [46] = { "--gpus=2", "--cpus-per-gpu=3" },
      [60] = { "--gpus=1", "--exclusive" },
      [162] = { "--gpus-per-node=2", "-N2" },
    }) do
      local said = sbatch("--test-only", "-t10", table.unpack(flags)).stderr
      assert.matches(("price as requested: %d EUR an hour"):format(rate), said)
    end
    -- The node that costs five CPU nodes is billed as 100 CPUs.
    local show =
      "srun -pgpu -t1 --gres=gpu:h100:1 --exclusive sh -c 'scontrol show job $SLURM_JOB_ID'"
    assert.matches("billing=100,", box:run({ "sh", "-c", show }).stdout)
    local refused = sbatch("--gpus=2", "-t180")
    assert.equal(1, refused.code)
    assert.matches("could cost 123 EUR, and the limit is 100 EUR", refused.stderr)

    local id =
      sbatch("--gpus=2", "-t10", "-Aidle1", "--licenses=credit:1", "--hold").stdout:match("%d+")
    box:run({ "scontrol", "update", "jobid=" .. id, "licenses=credit:1" })
    box:run({ "scontrol", "release", id })
    await_records(9)
    local entry = json.decode(admin.run("tail -n 1 %s", log))
    assert.equal(admin.run("sacct -XnP -j %s -o ElapsedRaw", id), tostring(entry.seconds))
    assert.near(41 * entry.seconds / 3600, entry.cost.EUR, 1e-9)
    local tree = shares.read(admin.run("sshare -aP -o %s", shares.FIELDS), "sshare")
    local charged = tables.filter(tree, function(association)
      return association.account == "idle1"
    end)
    assert.near(41 * entry.seconds, charged[1].raw_usage, 1)
  end)
end)
