local cluster = require "spec.support.cluster"
local core = require "tidemark.core"
local files = require "spec.recipe.import.cloudai_files"
local runs = require "spec.job.runs"
local samples = require "spec.support.samples"
local stand_ins = require "spec.support.stand_ins"
local tables = require "tidemark.util.tables"
local tools = require "spec.support.tools"

local SYSTEM = files.system([=[
default_partition = "gpu"
ntasks_per_node = 2
mpi = "pmi2"
[[partitions]]
name = "all"
groups = [{ name = "rack", nodes = ["cpu02", "gpu02"] }]
]=])

local NCCL = [[
[cmd_args]
docker_image_url = "./busybox-image"
iters = 1
[extra_env_vars]
SHOWN = "hook"]]

-- The image has no etcd, so it borrows this machine's.
local NIXL = [[
extra_container_mounts = [
  "/usr/bin/etcd:/opt/etcd:ro", "/lib:/lib:ro", "/lib64:/lib64:ro", "disk:/data"
]
[cmd_args]
docker_image_url = "./busybox-image"
path_to_benchmark = "/bin/nixlbench"
etcd_path = "/opt/etcd"
max_block_size = 8192]]

cluster.describe("NIXLBench and CloudAI's files on Slurm", function()
  it("start ranks in order over several nodes, and fail with any of them", function()
    local box = cluster.sandbox()
    finally(function()
      box:remove()
    end)
    stand_ins.install(box, "nixlbench")
    box:write(
      "nixl.lua",
      [[return tm.workloads.nixl { path_to_benchmark = "bin/nixlbench", max_parallel = 2,
        num_initiator_dev = 2, env = { FAULT = "{{fault}}" }, nodes = { nodelist = "cpu[01-02]" },
        resources = { sbatch = { distribution = "cyclic" } },
        points = { { params = { num_target_dev = 2, fault = "slow-first" } },
          { params = { num_target_dev = 2, fault = "target" } } } }]]
    )
    local run = runs.start(box, nil, { bundled = "nixl.lua" })
    local passed, failed = table.unpack(run:trials())
    assert.equal("passed", passed.status, passed.message)
    for rank, host in pairs({ [0] = "cpu01", "cpu01", "cpu02", "cpu02" }) do
      local log = rank == 0 and passed.stdout or run:read(passed, ("rank.%d.log"):format(rank))
      assert.matches(("rank %d, hostname %s"):format(rank, host), log)
    end
    assert.matches("^rank %d on cpu0%d: exit code 3", failed.message)
    assert.matches("rank 2, hostname cpu02", run:read(failed, "rank.2.log"))
  end)

  it("keep the GPUs that a system names, which srun would overwrite", function()
    local box = cluster.sandbox()
    finally(function()
      box:remove()
    end)
    local system = 'gpus_per_node = 2\nmpi = "pmi2"\nglobal_env_vars.CUDA_VISIBLE_DEVICES = "1"'
    box:write("lab.toml", files.system(system))
    local args = { "--site", "lab.toml" }
    local trial = runs.passed(box, 'run = "echo $CUDA_VISIBLE_DEVICES"', { args = args })[1]
    assert.equal("1\n", trial.stdout)
  end)

  tools.describe("in Apptainer", function()
    local box

    before_each(function()
      box = cluster.sandbox()
      box.env.PATH = tools.apptainer_bin .. ":" .. box.env.PATH
      tools.busybox_image(box)
      stand_ins.install(box, "nixlbench", "busybox-image/bin/nixlbench")
      stand_ins.install(box, "nccl-test", "busybox-image/bin/all_reduce_perf_mpi")
      box:write("disk/mine", "")
      box:write("conf/system/lab.toml", SYSTEM)
      box:write("conf/test/nixl.toml", files.test("nixl", "NIXLBench", NIXL))
      box:write("conf/test/nccl.toml", files.test("nccl", "NcclTest", NCCL))
    end)

    after_each(function()
      box:remove()
    end)

    local function start(head, hook_case, ...)
      local case = 'id = "h"\ntest_name = "nccl"\n' .. hook_case
      box:write("conf/hook/health.toml", files.scenario('name = "health"', case))
      box:write("conf/test_scenario/s.toml", files.scenario('name = "s"\n' .. head, ...))
      return runs.start(box, nil, { bundled = "conf" })
    end

    it("run a scenario with a group of nodes, hooks, a sweep and storage", function()
      local run = start(
        'pre_test = "health"\npost_test = "health"',
        "cmd_args.min_busbw = 0.08",
        'id = "ucx"\ntest_name = "nixl"\nnodes = ["all:rack:2"]',
        [[id = "disk"
        test_name = "nixl"
        cmd_args = { backend = "POSIX", filepath = "/data", num_threads = [2, 1] }]]
      )
      local ucx, disk = table.unpack(run:passed())
      assert.same({ "cpu02", "gpu02" }, ucx.nodes.hosts)
      assert.matches("Registered as rank 1.*hostname gpu02", run:read(ucx, "rank.1.log"))
      for _, log in ipairs({ "setup.log", "teardown.log" }) do
        assert.matches("| hook | 4 tasks on cpu02,gpu02", run:read(ucx, log), 1, true)
      end
      assert.matches("Creating file: /data/tidemark%.", disk.stdout)
      assert.is_nil(run:read(disk, "service.etcd.log"))
      local results = core.json.decode(box:tidemark("results", run.dir, "--format", "json").stdout)
      local best = results.searches[1].best
      assert.same({ 1, 7, 1 / 7 }, { best.params.num_threads, best.value, best.reward })
      assert.matches("again: tidemark run conf --only ", run:wait().stderr, 1, true)
    end)

    it("run CloudAI's published example of NIXLBench #samples", function()
      local test = samples.read("cloudai/test-nixl.toml")
      if not test then
        return pending("the samples are not there")
      end
      -- The example leaves its image open. This one borrows this machine's etcd.
      local mounts = '["/usr/bin/etcd:/bin/etcd:ro", "/lib:/lib:ro", "/lib64:/lib64:ro"]'
      test = test:gsub("<docker container url here>", "./busybox-image")
      box:write("conf/test/nixl.toml", ("extra_container_mounts = %s\n%s"):format(mounts, test))
      box:write("conf/test_scenario/s.toml", samples.read("cloudai/scenario-nixl.toml"))
      stand_ins.install(box, "nixlbench", "busybox-image/workspace/nixlbench/build/nixlbench")
      local run = runs.start(box, nil, { bundled = "conf" })
      local trial = run:passed()[1]
      assert.matches("flags: .*%-%-initiator_seg_type=VRAM", trial.stdout)
      assert.matches("Registered as rank 1", run:read(trial, "rank.1.log"))
      local latency = tables.find(trial.metrics, function(metric)
        return metric.name == "latency" and metric.key.block == 4096
      end)
      assert.equal(5, latency.value)
    end)

    it("leave a test out after a pre-test below its min_busbw", function()
      local case = 'id = "a"\ntest_name = "nccl"'
      local run = start('pre_test = "health"', "cmd_args.min_busbw = 0.09", case)
      local trial = run:trials()[1]
      assert.equal("setup", trial.reason)
      assert.matches("bandwidth is below 0.09", run:read(trial, "setup.log"))
    end)

    it("leave a test out after a pre-test without a result, and what waits for it", function()
      local run = start(
        'pre_test = "health"',
        'extra_env_vars.FAULT = "silent"',
        'id = "a"\ntest_name = "nccl"',
        'id = "b"\ntest_name = "nccl"\ndependencies = [{ type = "start_post_comp", id = "a" }]'
      )
      local trials = run:trials()
      assert.same({ "setup", "dependency" }, tables.map(trials, tables.field("reason")))
      assert.same({ "", 1 }, { trials[1].stdout, run:wait().code })
    end)
  end)
end)
