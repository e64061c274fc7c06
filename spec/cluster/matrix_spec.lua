-- Points that come from the live cluster, and what is kept about their hosts.
local admin = require "spec.support.admin"
local cluster = require "spec.support.cluster"
local runs = require "spec.job.runs"
local sandbox = require "spec.support.sandbox"

-- Answers the one query as NVIDIA's does: a line for each GPU, with ", " between the fields.
local NVIDIA_SMI = [==[
#!/bin/bash
[[ $* == "--query-gpu=name,driver_version --format=csv,noheader" ]] || exit 2
case $(hostname) in
  gpu01) name="NVIDIA A100-SXM4-40GB" ;;
  gpu02) name="NVIDIA H100 80GB HBM3" ;;
  *) echo "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver."; exit 9 ;;
esac
for _ in ${CUDA_VISIBLE_DEVICES//,/ }; do echo "$name, 550.90.12"; done
]==]

local function outputs(trials)
  local seen = {}
  for index, trial in ipairs(trials) do
    seen[index] = table.concat(runs.lines(trial.stdout), " ")
    assert.same(runs.lines(table.concat(trial.nodes.hosts, "\n")), runs.lines(trial.stdout))
  end
  table.sort(seen)
  return seen
end

cluster.describe("the node matrix #24.11", function()
  local box

  before_each(function()
    box = cluster.sandbox()
  end)

  after_each(function()
    box:remove()
  end)

  it("has a point for each node, and skips a drained one", function()
    local function set_state(state)
      runs.output(cluster.root({ "scontrol", "update", "nodename=cpu02", state, "reason=fan" }))
    end
    set_state("state=drain")
    finally(function()
      set_state("state=resume")
      -- Until it has answered, a resumed node shows as not responding.
      sandbox.await("cpu02 to respond", function()
        return admin.run("sinfo -h -n cpu02 -p all -o %%t") == "idle"
      end)
    end)
    local trials = runs.trials(box, [[nodes = { { each = "node" } }, run = "hostname"]])
    local drained = table.remove(trials, 2)
    assert.same({ "skipped", { "cpu02" } }, { drained.status, drained.nodes.hosts })
    assert.matches("drain", drained.message:lower())
    assert.same({ "cpu01", "gpu01", "gpu02" }, outputs(trials))
  end)

  it("pairs nodes in three ways", function()
    local expected = {
      disjoint = { "cpu01 cpu02", "gpu01 gpu02" },
      ring = { "cpu01 cpu02", "cpu01 gpu02", "cpu02 gpu01", "gpu01 gpu02" },
      all = {
        "cpu01 cpu02",
        "cpu01 gpu01",
        "cpu01 gpu02",
        "cpu02 gpu01",
        "cpu02 gpu02",
        "gpu01 gpu02",
      },
    }
    local started = {}
    for way in pairs(expected) do
      started[way] = runs.start(box, ('nodes = { { pairs = %q } }, run = "hostname"'):format(way))
    end
    for way, run in pairs(started) do
      assert.same(expected[way], outputs(run:passed()))
    end
  end)

  it("knows the hardware when planning, and builds once on each kind", function()
    local trials = runs.passed(
      box,
      [[
      nodes = { { each = "node" } },
      build = "echo $(hostname) $SLURM_JOB_ID >built",
      run = "echo {{nodes.hardware.cpus}} {{nodes.hardware.gpus}} $(cat {{build_dir}}/built)",
      check = function(_, p)
        return p.nodes.hardware.sockets == 2 and p.nodes.hardware.cpus_per_core == 1
      end,
    ]]
    )
    assert.matches("^20 0 cpu01 %d+\n$", trials[1].stdout)
    assert.equal(trials[1].stdout, trials[2].stdout)
    assert.matches("^20 2 gpu01 %d+\n$", trials[3].stdout)
    assert.matches("^20 2 gpu02 %d+\n$", trials[4].stdout)
  end)

  it("keeps each host's CPU, kernel, GPUs and records", function()
    box:write("bin/nvidia-smi", NVIDIA_SMI, { executable = true })
    local trials = runs.passed(
      box,
      [[
      nodes = {
        { partition = "cpu" },
        { label = "by node", count = 2, gpus_per_node = 2 },
        { label = "by task", count = 2, tasks_per_node = 2, gpus_per_task = 1 },
        { label = "in all", count = 2, gpus = 4 },
      },
      env = { WORD = "it's" },
      record = { who = "hostname; printf '%s' $WORD@{{job.host}}", broken = "echo no; exit 3" },
      run = "true",
    ]],
      { env = { PATH = box:path("bin") .. ":" .. box.env.PATH } }
    )
    local kernel = runs.output(sandbox.execute({ "uname", "-r" })):match("[^\n]+")
    local cpuinfo = runs.output(sandbox.execute({ "cat", "/proc/cpuinfo" }))
    local cpu = cpuinfo:match("model name%s*: ([^\n]+)") or cpuinfo:match("CPU part%s*: (%S+)")
    local models = { gpu01 = "NVIDIA A100-SXM4-40GB", gpu02 = "NVIDIA H100 80GB HBM3" }
    for index, trial in ipairs(trials) do
      assert.equal(index == 1 and 1 or 2, #trial.hardware)
      for position, host in ipairs(trial.nodes.hosts) do
        local model = models[host]
        assert.same({
          host = host,
          cpu = cpu,
          kernel = kernel,
          gpus = model and { model, model },
          driver = model and "550.90.12",
          record = { who = host .. "\nit's@" .. host, broken = "no\n(exit code 3)" },
        }, trial.hardware[position], trial.nodes.label)
      end
    end
  end)
end)
