local cluster = require "spec.support.cluster"
local container_promises = require "spec.plan.inputs.container_promises"
local podman = require "spec.support.podman"
local podman_promises = require "spec.cluster.podman.promises"
local runs = require "spec.job.runs"
local sandbox = require "spec.support.sandbox"
local tables = require "tidemark.util.tables"

local PROMISES = tables.merge(container_promises, podman_promises)

-- Runs a command with these devices in a /dev of its own. By their numbers all are /dev/null.
local WITH_DEVICES = [[set -e; mkdir -p dev; mount -t tmpfs tmpfs dev; mkdir dev/shm dev/pts
  cp -a /dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty /dev/fd /dev/std* dev
  for name in $0; do mkdir -p "dev/$(dirname "$name")"; mknod "dev/$name" c 1 3; done
  mount --rbind dev /dev; exec "$@"]]

podman.describe("Podman", function()
  local box

  -- Every promise is held in every setting, but only those that `in_ci` matches on each commit.
  local function keeps_promises(new_sandbox, in_ci)
    lazy_setup(function()
      box = podman.provide(new_sandbox())
    end)

    lazy_teardown(function()
      podman.remove(box)
    end)

    for name, promise in tables.sorted_pairs(PROMISES) do
      local is_in_ci = tables.any(in_ci, function(pattern)
        return name:find(pattern)
      end)
      it(name:gsub("_", " ") .. (is_in_ci and "" or " #slow"), function()
        promise(box)
      end)
    end
  end

  describe("here as alice:", function()
    keeps_promises(podman.sandbox_of_alice, { "^the", "^an_image", "^a_[rt]", "^steps", "^values" })

    it("the image's path may hold a colon", function()
      runs.output(box:run({ "cp", "busybox-image", "Tool:1.tar" }))
      assert.equal(
        "image\n",
        runs.passed(box, 'container = "Tool:1.tar", run = "echo $B"')[1].stdout
      )
    end)
  end)

  describe("here as root:", function()
    keeps_promises(sandbox.new, { "^a_failed_rank" })

    it("the container stays within the cgroups of the job", function()
      local run = runs.start(
        box,
        [[container = { image = "busybox-image", args = { "--cgroupns=host" } },
        setup = { run = "cp /proc/self/cgroup outside", container = false },
        run = "cat /proc/self/cgroup"]]
      )
      local trial = run:passed()[1]
      for own in run:read(trial, "outside"):gmatch("[^\n]+") do
        assert.matches(own, trial.stdout, 1, true)
      end
      assert.not_matches("libpod_parent", trial.stdout)
    end)

    local function trial_with(devices, fields)
      function box:spawn(argv, options)
        local words =
          tables.extend({ "unshare", "--mount", "sh", "-c", WITH_DEVICES, devices }, argv)
        return sandbox.Sandbox.spawn(self, words, options)
      end
      local recipe = [[container = "busybox-image", run = "find /dev/kfd /dev/dri /dev/infiniband "
        .. "-type c 2>&- | sort; echo $ROCR_VISIBLE_DEVICES",]]
      local run = runs.start(box, recipe .. fields, { env = { ROCR_VISIBLE_DEVICES = "1" } })
      box.spawn = nil
      return run:trials()[1]
    end

    local AMD_NODE = "kfd dri/renderD128 infiniband/uverbs0"
    local ONE_GPU = "resources = { gpus_per_node = 1 }"

    it("RDMA's devices are always passed in, and AMD's GPUs if the job asks for any", function()
      assert.equal("/dev/infiniband/uverbs0\n1\n", trial_with(AMD_NODE, "").stdout)
      local expected = "/dev/dri/renderD128\n/dev/infiniband/uverbs0\n/dev/kfd\n1\n"
      assert.equal(expected, trial_with(AMD_NODE, ONE_GPU).stdout)
    end)

    it("a trial fails if NVIDIA's GPUs cannot be passed in", function()
      local trial = trial_with("nvidiactl dri/renderD128", ONE_GPU)
      assert.equal("failed", trial.status)
      assert.matches("nvidia.com/gpu=all", trial.stderr, 1, true)
    end)
  end)

  describe("on Slurm as alice:", function()
    keeps_promises(cluster.sandbox, { "^a_cancel", "^a_failed_rank", "^staged" })

    it("each node has a store of its own, which its ranks share", function()
      local trial = runs.passed(
        box,
        [[container = "busybox-image", resources = { tasks_per_node = 2 },
        nodes = { { nodelist = { "gpu01", "gpu02" }, count = 2 } },
        run = "echo {{job.rank}} $(hostname) >/dev/stdout"]]
      )[1]
      assert.same({ "0 gpu01", "1 gpu01", "2 gpu02", "3 gpu02" }, runs.lines(trial.stdout))
      local stores = box:run({ "sh", "-c", "ls -d scratch/*/podman.gpu*/containers | cut -d. -f2" })
      assert.equal("gpu01\ngpu02\n", stores.stdout)
    end)

    it("the groups of a round keep to their own nodes #slow #rounds", function()
      local fields = 'container = "busybox-image", nodes = { { groups = 2 } }, run = "hostname"'
      local trials = runs.passed(box, fields)
      assert.same({ 2, trials[1].job }, { #trials, trials[2].job })
      for _, trial in ipairs(trials) do
        assert.same(trial.nodes.hosts, runs.lines(trial.stdout))
      end
    end)
  end)

  describe("on Slurm as root:", function()
    keeps_promises(podman.sandbox_of_root_on_cluster, { "^the_recipe" })
  end)
end)
