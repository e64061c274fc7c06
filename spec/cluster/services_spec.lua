local cluster = require "spec.support.cluster"
local promises = require "spec.plan.inputs.service_promises"
local runs = require "spec.job.runs"
local sampling = require "spec.job.sampling"
local sandbox = require "spec.support.sandbox"
local tables = require "tidemark.util.tables"

cluster.describe("services on Slurm:", function()
  local box

  before_each(function()
    box = cluster.sandbox()
  end)

  after_each(function()
    box:remove()
  end)

  for name, promise in tables.sorted_pairs(promises) do
    it((name:gsub("_", " ")), function()
      promise(box)
    end)
  end

  it("run beside samplers, which measure the job's own GPU on each node", function()
    local trials = sampling.run(
      box,
      [[nodes = { { count = 2, partition = "gpu", gpus_per_node = 1 } }, repeats = 2, pack = 2,
      services = { idle = { on = "each", run = "sleep 600" } },
      telemetry = { interval = "30s", from = "go" },
      run = "echo go GPU-{{job.host}}-$CUDA_VISIBLE_DEVICES; calls 3"]]
    )
    assert.equal(2, #trials)
    for _, trial in ipairs(trials) do
      local printed = box:read("out/" .. trial.dir .. "/stdout")
      local one, other = printed:match("^go (%S+)\ngo (%S+)\n$")
      local values = trial.values
      assert.same(
        { 120, 60, 60 },
        { values.gpu_power, values["power " .. one], values["power " .. other] }
      )
    end
    sampling.await_no_process(box)
  end)

  it("sample only the GPU that the run sees, though its exclusive job has both", function()
    local trial = sampling.run(
      box,
      [[resources = { partition = "gpu", gpus_per_node = 1, exclusive = true },
      telemetry = { interval = "30s" },
      run = "echo GPU-{{job.host}}-$CUDA_VISIBLE_DEVICES; calls 3"]]
    )[1]
    local device = box:read("out/" .. trial.dir .. "/stdout"):match("%S+")
    assert.same({ 60, 60 }, { trial.values.gpu_power, trial.values["power " .. device] })
  end)

  it("run where they are placed, and every node reaches them", function()
    local run = runs.start(
      box,
      [==[
      nodes = { { nodelist = { "cpu01", "cpu02", "gpu01" }, count = 3 } },
      services = {
        etcd = tm.services.etcd {},
        web = { on = "last", ports = { "http" },
          run = "exec python3 -m http.server --bind {{job.address}} {{ports.http}}" },
        agent = { on = "rest", after = "etcd", ready = { log = "OK" },
          run = "etcdctl put agent-{{job.host}} {{job.host}}; sleep 600" },
      },
      run = [[: <>/dev/tcp/{{services.web.host}}/{{services.web.ports.http}}
        agents=$(etcdctl get --prefix agent --print-value-only)
        echo {{job.host}} {{services.web.address}} $agents]],
    ]==]
    )
    local trial = run:passed()[1]
    local expected = tables.map({ "cpu01", "cpu02", "gpu01" }, function(host)
      return host .. " 10.77.0.13 cpu02 gpu01"
    end)
    assert.same(expected, runs.lines(trial.stdout))
    assert.equal("OK\n", run:read(trial, "service.agent.gpu01.log"))
  end)

  it("fail the trial when one dies on another node, which is named", function()
    local trial = runs.trials(
      box,
      [==[
      nodes = { { nodelist = { "cpu01", "cpu02" }, count = 2 } },
      services = { s = { on = "each", run = [[
        test {{job.rank}} = 1 || sleep 600
        until [ -e began ]; do sleep 0.1; done; echo no memory; exit 3]] } },
      run = "touch began; sleep 600",
    ]==]
    )[1]
    assert.equal("service", trial.reason)
    assert.matches("^service s on cpu02 ended early, with exit code 3.*no memory$", trial.message)
  end)

  it("are stopped and cleared away on every node at the time limit", function()
    box:write("site.lua", 'return tm.site { scratch = "$HOME/disks" }')
    local run = runs.start(
      box,
      [[nodes = 2, run = 'echo $SLURM_JOB_ID >"$HOME/job"; sleep 600',
      services = { s = { on = "each", run = 'echo $$ >>"$HOME/pids"; exec sleep 600' } }]],
      { args = { "--site", "site.lua" } }
    )
    local job = sandbox.await("the command", function()
      return (box:read("job") or ""):match("(%d+)\n")
    end)
    -- The controller refuses an end in the past, which "now" is if a second ends on its way there.
    sandbox.await("the new end of the job", function()
      return cluster.root({ "scontrol", "update", "job=" .. job, "EndTime=now+1" }).code == 0
    end)
    assert.equal("timeout", run:trials()[1].reason)
    local pids = runs.lines(box:read("pids"))
    assert.equal(2, #pids)
    sandbox.await("the services' end", function()
      local are_gone = not runs.is_alive(tonumber(pids[1])) and not runs.is_alive(tonumber(pids[2]))
      return are_gone and box:run({ "ls", "-A", "disks" }).stdout == ""
    end)
  end)

  it("see all of the job's GPUs, and take none from the command", function()
    local trials = runs.passed(
      box,
      [==[
      resources = { partition = "gpu", count = 2 },
      nodes = {
        { label = "per-node", gpus_per_node = 2 },
        { label = "per-task", gpus_per_task = 1, tasks_per_node = 2 },
        { label = "total", gpus = 4 },
      },
      services = function(p)
        return { s = { on = p.nodes.gpus and "first" or "each", ready = { log = "up" },
          run = "echo $SLURM_GPUS_ON_NODE >>seen; echo up; sleep 600" } }
      end,
      run = "echo $SLURM_GPUS_ON_NODE; cat seen",
    ]==]
    )
    for index, lines in ipairs({ 6, 12, 4 }) do
      assert.equal(("2\n"):rep(lines), trials[index].stdout)
    end
  end)

  it("work in a pack", function()
    local trials = runs.passed(
      box,
      [[params = { n = { 1, 2 } }, pack = true, resources = { time = "2m" },
      services = { etcd = tm.services.etcd {} },
      run = "etcdctl put key{{n}} {{n}}; etcdctl get --prefix key --print-value-only"]]
    )
    assert.same({ "OK\n1\n", "OK\n2\n" }, { trials[1].stdout, trials[2].stdout })
    assert.equal(trials[1].job, trials[2].job)
  end)
end)
