-- The bundled library on the cluster, with its example site, under Lmod's modules.
local acceptance = require "spec.support.acceptance"
local admin = require "spec.support.admin"
local checks = require "spec.support.checks"
local cluster = require "spec.support.cluster"
local fs = require "tidemark.util.fs"
local runs = require "spec.job.runs"
local tables = require "tidemark.util.tables"

local ON_CPU = { "--resource", "partition=cpu" }

cluster.describe("the library of checks", function()
  local box

  local function run(select, args, env)
    local all = tables.extend({ "--select", select, "--site", "site.lua" }, args)
    return checks.run(box, { args = all, env = env })
  end

  local function scontrol(...)
    runs.output(cluster.root({ "scontrol", "update", ... }))
  end

  before_each(function()
    box = cluster.sandbox()
    box:write("site.lua", fs.read("recipes/checks/_sites/cluster.lua"))
    box.env.PATH = box:path("bin") .. ":" .. box.env.PATH
    box.env.MODULESHOME, box.env.MODULEPATH = "/usr/share/lmod/lmod", box:path("modules")
    -- Each compiler works only once its module has put the real one first.
    for module, compiler in pairs({ gcc = "gcc", clang = "clang" }) do
      checks.program(box, compiler, "exit 1")
      checks.program(
        box,
        module .. "-module/" .. compiler,
        ('exec /usr/bin/%s "$@"'):format(compiler)
      )
      local folder = box:path("bin/" .. module .. "-module")
      box:write(("modules/%s/1.lua"):format(module), ('prepend_path("PATH", %q)'):format(folder))
    end
    for _, module in ipairs({ "openmpi", "gromacs", "lammps" }) do
      box:write(("modules/%s/1.lua"):format(module), "")
    end
  end)

  after_each(function()
    box:remove()
  end)

  local function assert_whole_library(args)
    local trials = run("*", args, { SCRATCH = box.dir })
    -- The cluster's GPUs exist only in Slurm's configuration.
    checks.assert_failures(trials, { ["gpus/visible"] = "command not found" })
    local passed = checks.with_status(trials, "passed")
    local never = tables.without(checks.with_status(trials, "skipped"), passed)
    assert.same(
      { "apps/gromacs llvm", "apps/lammps llvm", "compilers/fortran llvm" },
      tables.without(never, { "gpus/visible" })
    )
    assert.equal(26, #passed)
  end

  it("passes under gcc and clang, in one partition", function()
    assert_whole_library({ "--only", "(nodes.partition or 'gpu') == 'gpu'" })
  end)

  it("passes under gcc and clang, in every partition #slow", function()
    assert_whole_library({})
  end)

  it("fails an environment whose module is gone", function()
    os.remove(box:path("modules/clang/1.lua"))
    checks.assert_failures(run("modules", ON_CPU), { ["modules llvm"] = "clang" })
  end)

  it("fails a module whose folder is gone, although /usr/bin has its compiler", function()
    runs.output(box:run({ "rm", "-r", "bin/gcc", "bin/gcc-module" }))
    box.env.PATH = box.env.PATH .. ":/no/such/folder"
    checks.assert_failures(run("modules", ON_CPU), { ["modules gnu"] = "gcc-module on the PATH" })
  end)

  -- On one node: Slurm's PMIx plugin cannot reach another's spool folder in the test cluster.
  it("starts an MPI program with srun and PMIx", function()
    if cluster.release() >= "26.05" then
      pending("Debian builds this Slurm without PMIx")
    end
    local pmix = [[modules = { "gcc" }, env = { SLURM_MPI_TYPE = "pmix" },
      values = { mpicc = "mpicc", launcher = "srun" }]]
    box:write("site.lua", ("return tm.site { environments = { pmix = { %s } } }"):format(pmix))
    local trials = run("mpi/hello", tables.extend({ "--only", "nodes.count == 1" }, ON_CPU))
    checks.assert_failures(trials, {})
    assert.same({ "mpi/hello pmix" }, checks.with_status(trials, "passed"))
  end)

  it("fails a folder that is read-only, not shared, or full", function()
    local args = tables.extend({ "--only", "file_system == 'scratch'" }, ON_CPU)
    checks.assert_failures(run("files", args, { SCRATCH = "/usr" }), {
      ["files/bandwidth"] = "Permission denied",
      ["files/shared"] = "Permission denied",
      ["files/small-files"] = "Permission denied",
    })
    local one, two = table.unpack((run("files/shared", args, { SCRATCH = "/scratch" })))
    assert.same({ "passed", "failed" }, { one.status, two.status })
    args = { "--only", "file_system == 'scratch'" }
    checks.assert_failures(
      run("files/bandwidth or files/free-space", args, { SCRATCH = cluster.small_disk }),
      {
        ["files/bandwidth"] = "No space left",
        ["files/free-space"] = "less than 1",
      }
    )
  end)

  it("fails tasks on one CPU, ranks on one node, a wrong clock and a job that is moved", function()
    checks.program(
      box,
      "grep",
      '[[ $1 == Cpus* ]] && set -- taskset -c 0 /bin/grep "$@" || set -- /bin/grep "$@"; exec "$@"'
    )
    checks.program(
      box,
      "date",
      '[[ $SLURM_NODEID == 1 ]] && set -- --date=5sec "$@"; exec /bin/date "$@"'
    )
    checks.program(box, "mpirun", 'exec /usr/bin/mpirun --host "$HOSTNAME:4" "$@"')
    local only = "member ~= 'mpi/hello' or nodes.count == 2 and environment.name == 'gnu'"
    local trials = run("scheduler/c* or mpi/hello", tables.extend({ "--only", only }, ON_CPU))
    checks.assert_failures(trials, {
      ["scheduler/cpus"] = "CPU",
      ["scheduler/clocks"] = "skew",
      ["mpi/hello gnu"] = "the ranks ran on 1 of 2 nodes",
    })
    assert.same({}, checks.with_status(trials, "passed"))

    checks.program(
      box,
      "sbatch",
      'exec /usr/bin/sbatch --partition=gpu "${@/--partition=cpu/--partition=gpu}"'
    )
    trials = run("scheduler/partitions", ON_CPU)
    checks.assert_failures(trials, { ["scheduler/partitions"] = "the job ran in 'gpu'" })
  end)

  it("counts the GPUs that a stand-in for nvidia-smi lists", function()
    local args = { "--resource", "partition=gpu" }
    checks.program(box, "nvidia-smi", "echo 'GPU 0: Example (UUID: GPU-1)'")
    assert.same({ "gpus/visible" }, checks.with_status(run("gpu", args), "passed"))
    checks.program(box, "nvidia-smi", "echo 'No devices found.'")
    checks.assert_failures(run("gpu", args), { ["gpus/visible"] = "gpus" })
  end)

  it("fails a partition that is down or drained", function()
    finally(function()
      scontrol("partitionname=cpu", "state=up")
      scontrol("nodename=gpu[01-02]", "state=resume")
      admin.await_idle_nodes()
    end)
    scontrol("partitionname=cpu", "state=down")
    scontrol("nodename=gpu[01-02]", "state=drain", "reason=test")
    checks.assert_failures(run("scheduler/state"), { ["scheduler/state"] = "run jobs: cpu, gpu" })
  end)
end)

cluster.describe("the library gpu-acceptance", function()
  it("tells a slow node from one that lacks a tool, however the run is read", function()
    local box = cluster.sandbox()
    finally(function()
      box:remove()
    end)
    box:write("site.lua", 'return tm.site { on_finish = { "sh", "-c", "echo $1 >$0/word" } }')
    -- Under gpu-burn, a loaded machine could leave a gap in the telemetry.
    local args = { "--site", "site.lua", "--select", "not gpu-burn" }
    tables.extend(args, acceptance.ADAPTERS)
    local verdict, result = acceptance.run(box, { gpu01 = "dcgmi", gpu02 = "slow-copy" }, args)
    assert.same({
      gpu01 = "untested: dcgm: dcgmi is not on the PATH of this node",
      gpu02 = "faulty: nvbandwidth: bandwidth at column=1 row=0 test=host_to_device_memcpy_ce "
        .. "is 27 GB/s against 55 on its peers, like 1 more",
    }, acceptance.verdicts(verdict))
    assert.matches(
      "%-%-exclude=gpu02\nNOT ACCEPTED: of 2 nodes, 1 faulty, 1 not tested\n$",
      result.stdout
    )
    -- No trial has failed, so only the verdict can fail the run.
    assert.matches("FAILED: 12 passed, 1 skipped", result.stdout)
    assert.same({ 1, false, "failed\n" }, { result.code, verdict.ok, box:read("run/word") })
    for _, command in ipairs({ "results", "status", "resume" }) do
      local read = box:tidemark(command, "run")
      assert.same({ 1, "gpu02" }, { read.code, read.stdout:match("%-%-exclude=(%S+)") }, command)
    end
    assert.matches('\n  "ok": false', box:tidemark("status", "run", "--format", "json").stdout)
    assert.matches("<failure", box:tidemark("report", "run", "--format", "junit", "-o", "-").stdout)
    local lua =
      'local run = tm.open("run") print(run:status().ok, run:results().acceptance.exclude)'
    assert.equal("false\tgpu02\n", box:tidemark("-e", lua).stdout)
  end)
end)
