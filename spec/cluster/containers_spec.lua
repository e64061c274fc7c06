local cluster = require "spec.support.cluster"
local promises = require "spec.plan.inputs.container_promises"
local runs = require "spec.job.runs"
local tables = require "tidemark.util.tables"
local tools = require "spec.support.tools"

cluster.describe("containers on Slurm", function()
  tools.describe("with Apptainer:", function()
    local box

    before_each(function()
      box = cluster.sandbox()
      box.env.PATH = tools.apptainer_bin .. ":" .. box.env.PATH
      -- FUSE is closed to ordinary users here.
      box.env.APPTAINER_UNSQUASH = "1"
      tools.busybox_image(box)
    end)

    after_each(function()
      box:remove()
    end)

    for name, promise in tables.sorted_pairs(promises) do
      it((name:gsub("_", " ")), function()
        promise(box)
      end)
    end

    it("each node gets its own copies, and gives back its own artifacts", function()
      box:write("site.lua", 'return tm.site { scratch = "/scratch" }')
      box:write("corpus", "words\n")
      local run = runs.start(
        box,
        [==[
        nodes = { { nodelist = { "cpu01", "cpu02" }, count = 2 } },
        container = { image = "busybox-image", stage = "job" },
        datasets = { corpus = { path = "corpus", stage = "job", writable = true } },
        artifacts = "*.txt",
        run = [[echo {{job.host}} >>{{datasets.corpus}}
          cp {{datasets.corpus}} {{job.scratch}}/x.txt]],
      ]==],
        { args = { "--site", "site.lua" } }
      )
      local trial = run:passed()[1]
      assert.equal("words\ncpu01\n", run:read(trial, "artifacts/x.txt"))
      assert.equal("words\ncpu02\n", run:read(trial, "artifacts/cpu02/x.txt"))
      local left = box:run({ "srun", "--nodelist=cpu01,cpu02", "sh", "-c", "echo /scratch/tm.*" })
      assert.equal("/scratch/tm.*\n/scratch/tm.*\n", left.stdout)
    end)

    it("each node entry has its image, and GPUs reach the one that asks for them", function()
      runs.output(box:run({ "cp", "-a", "busybox-image", "gpu-image" }))
      box:write("gpu-image/for-gpus", "")
      local trials = runs.passed(
        box,
        [==[
        container = "busybox-image",
        nodes = {
          { label = "cpu", partition = "cpu" },
          { label = "gpu", gpus_per_node = 1, container = "gpu-image" },
          { label = "bare", container = false },
        },
        run = [[ls -d /for-gpus /etc/debian_version 2>&- || echo "gpus: $SLURM_GPUS_ON_NODE"]],
      ]==]
      )
      local printed = tables.map(trials, tables.field("stdout"))
      assert.same({ "gpus: \n", "/for-gpus\ngpus: 1\n", "/etc/debian_version\ngpus: \n" }, printed)
    end)
  end)
end)
