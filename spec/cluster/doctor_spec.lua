local client = require "spec.support.cluster_client"
local cluster = require "spec.support.cluster"
local core = require "tidemark.core"
local sandbox = require "spec.support.sandbox"

cluster.describe("doctor", function()
  local box

  local function doctor(...)
    local result = box:tidemark("doctor", "--format", "json", ...)
    local checks = {}
    for _, check in ipairs(assert(core.json.decode(result.stdout), result.stderr).checks) do
      checks[check.name] = ("%s: %s"):format(check.status, check.message)
    end
    return checks, result.code
  end

  local function site_with(program, script)
    local path = box:write(program, "#!/bin/bash\n" .. script, { executable = true })
    return box:write("site.lua", ("return { commands = { %s = %q } }"):format(program, path))
  end

  local function leftovers()
    return box:run({ "find", ".", "-name", "*doctor*", "-o", "-name", "*.log" }).stdout
  end

  before_each(function()
    box = cluster.sandbox()
  end)

  after_each(function()
    client.clear_queue()
    box:remove()
  end)

  it("reports a sound cluster, with what a compute node sees", function()
    local site = site_with("nvidia_smi", 'echo "Card of $(hostname), 550.1"')
    local checks, code = doctor("--site", site, "--partition", "gpu")
    assert.equal(0, code)
    local version = client.admin("sinfo", "--version"):match("%d[%d.]+")
    assert.matches("ok: " .. version, checks.version, 1, true)
    assert.matches("^ok", checks.accounting)
    assert.matches("MaxArraySize=1001", checks.queue_limits)
    assert.matches("gpu (up to 4h00m)", checks.partitions, 1, true)
    assert.matches("^ok: gpu0%d can read and write", checks.shared_folder)
    assert.matches("on gpu0%d", checks.containers)
    assert.matches("Card of gpu0%d, 550.1", checks.gpus)
    assert.equal("", leftovers())
  end)

  it("warns if planning would choose a runtime that the node lacks", function()
    box:write("bin/apptainer", "#!/bin/sh\n", { executable = true })
    box.env.PATH = box:path("bin") .. ":" .. box.env.PATH
    local checks = doctor("--site", box:write("site.lua", 'return { runtime = "singularity" }'))
    assert.matches('^warning: .*planned for singularity, so set runtime = "%a+"', checks.containers)
    local help = box:write("srun", "#!/bin/sh\necho --container-image\n", { executable = true })
    box:write("site.lua", ("return { commands = { srun = %q } }"):format(help))
    assert.matches("^ok: srun has Pyxis; found on", doctor("--site", "site.lua").containers)
  end)

  it("shows the user's limits, those of her account and her QOS too", function()
    local function set_limits(count)
      client.admin(
        "sacctmgr",
        "-i",
        "modify",
        "account",
        "physics",
        "set",
        "MaxSubmitJobs=" .. count
      )
      client.admin("sacctmgr", "-i", "modify", "qos", "normal", "set", "MaxJobsPerUser=" .. count)
    end
    set_limits(77)
    finally(function()
      set_limits(-1)
    end)
    local checks = doctor("--no-job")
    assert.equal(
      "ok: account physics: MaxSubmitJobs=77; QOS normal: MaxJobsPerUser=77",
      checks.user_limits
    )
    assert.matches("^skipped", checks.shared_folder)
  end)

  it("fails for a folder that only this host has", function()
    local checks, code = doctor("--dir", "/scratch/runs")
    assert.equal(3, code)
    assert.matches("^failed: a compute node cannot see /scratch", checks.shared_folder)
  end)

  it("fails for a folder that a compute node can only read", function()
    local site = site_with("sbatch", 'chmod u-w .tidemark-doctor-*; exec sbatch "$@"')
    assert.matches("^failed: .* cannot write there", doctor("--site", site).shared_folder)
  end)

  it("cancels a job that does not start, and does not pass", function()
    local site = site_with("sbatch", 'exec sbatch --hold "$@"')
    local checks, code = doctor("--site", site, "--wait", "1s")
    assert.equal(3, code)
    assert.matches("^unknown: .*PENDING %(JobHeldUser%); it was cancelled", checks.shared_folder)
    assert.equal("", client.queue())
  end)

  it("cancels its job when interrupted", function()
    local site = site_with("sbatch", 'exec sbatch --hold "$@"')
    local child <close> = box:spawn({ box.program, "doctor", "--site", site })
    sandbox.await("the test job", function()
      return client.queue() ~= ""
    end)
    client.admin("kill", "-INT", tostring(child:pid()))
    assert.equal(130, sandbox.finish(child).code)
    assert.equal("", client.queue())
    assert.equal("", leftovers())
  end)

  it("warns of an accounting that is off, and fails for an unknown partition", function()
    local site = site_with("sacct", "echo Slurm accounting storage is disabled >&2; exit 1")
    local checks, code = doctor("--site", site, "--partition", "gpus")
    assert.matches("^warning: there is none", checks.accounting)
    assert.matches("^failed: .*did you mean 'gpu'", checks.partitions)
    assert.equal(3, code)
  end)
end)
