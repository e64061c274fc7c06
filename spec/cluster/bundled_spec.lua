-- The bundled recipes as a user runs them, only smaller.
local admin = require "spec.support.admin"
local cluster = require "spec.support.cluster"
local logs = require "spec.parsers.logs"
local runs = require "spec.job.runs"
local text = require "tidemark.util.text"

-- The nodes share one machine's memory and cores, so ranks talk TCP and do not spin.
local ENV = {
  OMPI_MCA_pml = "ob1",
  OMPI_MCA_btl = "self,tcp",
  OMPI_MCA_mpi_yield_when_idle = "1",
  OMPI_MCA_hwloc_base_binding_policy = "none",
  PMIX_MCA_gds = "hash",
  UCX_TLS = "tcp",
}

-- Prints the log beside it as rank 0, after the arguments that it got.
local STAND_IN = [[
#!/bin/sh
[ "$OMPI_COMM_WORLD_RANK" = 0 ] || exit 0
echo "$OMPI_COMM_WORLD_SIZE ranks: $*" >&2
cat "$0.log"
]]

cluster.describe("the bundled recipe", function()
  local box, count

  local function start(name, flags)
    count = count + 1
    local args = text.split("--repeats 1 " .. flags, "%s")
    return runs.start(box, nil, { bundled = name, dir = "run" .. count, args = args, env = ENV })
  end

  local function stand_in(program, log)
    box:write("bin/" .. program .. ".log", log)
    runs.output(box:run({ "chmod", "+x", box:write("bin/" .. program, STAND_IN) }))
  end

  local function hosts_of(trials)
    local hosts = {}
    for index, trial in ipairs(trials) do
      hosts[index] = table.concat(trial.nodes.hosts, "+")
    end
    table.sort(hosts)
    return hosts
  end

  lazy_setup(function()
    box, count = cluster.sandbox(), 0
    box.env.PATH = box:path("bin") .. ":" .. box.env.PATH
  end)

  lazy_teardown(function()
    box:remove()
  end)

  it("hpcc solves the problem that fits the nodes' memory", function()
    local nodes = "--resource partition=cpu --resource count=2 --resource tasks_per_node=1"
    local trial = start("hpcc", nodes .. " --set memory_share=0.00001 --set block=32"):passed()[1]
    -- Of 2 x 64000 MiB, that share holds 409 x 409 doubles.
    assert.same({ 384, 2 }, { runs.metric(trial, "hpl_n"), runs.metric(trial, "processes") })
    assert.is_true(runs.metric(trial, "hpl") > 0 and runs.metric(trial, "ptrans") > 0)
  end)

  it("fio measures the folder that it is given, and leaves nothing there", function()
    local dir = cluster.dir .. "/fio-target"
    runs.output(cluster.root({ "install", "-d", "-o", "alice", dir }))
    local flags = "--set size=1M --set runtime=100ms --only access.block=='4K' --set dir=" .. dir
    local read, write = table.unpack(start("fio", flags):passed())
    assert.is_true(runs.metric(read, "read_iops") > 0 and runs.metric(write, "write_iops") > 0)
    assert.is_nil(runs.metric(read, "write_iops"))
    runs.output(cluster.root({ "rmdir", dir }))
  end)

  it("pingpong measures each pair of a ring", function()
    local flags = "--resource exclude=gpu02 --set bytes=4096 --set rounds=10"
    local trials = start("pingpong", flags):passed()
    assert.same({ "cpu01+cpu02", "cpu01+gpu01", "cpu02+gpu01" }, hosts_of(trials))
    for _, trial in ipairs(trials) do
      assert.matches("between " .. table.concat(trial.nodes.hosts, " and "), trial.stdout)
      assert.is_true(runs.metric(trial, "latency") > 0 and runs.metric(trial, "bandwidth") > 0)
    end
  end)

  it("network gives the rate of a group's throttled link, whichever way it is slow", function()
    box:write("three.lua", 'return tm.load("network"):with { nodes = { groups = 3 } }')
    finally(function()
      admin.throttle("gpu01", false)
    end)
    for _, direction in ipairs({ "in", "out" }) do
      admin.throttle("gpu01", false)
      admin.throttle("gpu01", "16mbit", direction)
      local trial = start("three.lua", "--set seconds=0.6 --resource exclude=gpu02"):passed()[1]
      assert.same({ "cpu01+cpu02+gpu01" }, hosts_of({ trial }))
      -- A busy machine can only lower the figure. The link's first 128 KiB pass at once.
      local times_the_limit = runs.metric(trial, "bandwidth") / 0.002
      assert.is_true(times_the_limit > 0 and times_the_limit < 3, times_the_limit)
    end
  end)

  it("network says what to do without an MPI, and refuses two ranks on a node", function()
    local flags = "--resource partition=cpu --set seconds=0.1 "
    local crowded = start("network", flags .. "--resource tasks_per_node=2")
    assert.matches("two ranks are on one node", crowded:wait().stderr)
    box:write(
      "no-mpi.lua",
      [[
      local network = tm.load "network"
      return network:with { build = network.build:gsub("mpicc", "absent-mpicc") .. "" }]]
    )
    local said = start("no-mpi.lua", flags):wait().stderr
    assert.matches("absent-mpicc is not on the PATH; load an MPI", said, 1, true)
  end)

  it("iperf3 and ucx measure from one node to another", function()
    local iperf = start("iperf3", "--resource partition=cpu --set streams=2 --set seconds=1")
    local ucx = start("ucx", "--resource partition=gpu --set iterations=20 --set warmups=2")
    local trial = iperf:passed()[1]
    assert.is_true(runs.metric(trial, "bandwidth") > 0)
    local from, to = trial.stdout:match('"local_host":%s*"(.-)".-"remote_host":%s*"(.-)"')
    assert.not_equal(from, to)
    local latency, bandwidth = table.unpack(ucx:passed())
    assert.is_true(runs.metric(latency, "latency") > 0 and runs.metric(bandwidth, "bandwidth") > 0)
  end)

  it("node-health measures every node, and fails those below the floor", function()
    local flags = "--resource partition=cpu --set size=1M --set threads=1 --set min_triad=0,1e9"
    local by_status = { passed = {}, failed = {} }
    for _, trial in ipairs(start("node-health", flags):trials()) do
      assert.equal(trial.params.min_triad == 0 and "passed" or "failed", trial.status)
      table.insert(by_status[trial.status], trial)
    end
    assert.same({ "cpu01", "cpu02" }, hosts_of(by_status.passed))
    assert.matches("below", by_status.failed[1].message)
  end)

  it("nccl starts a rank for each GPU, and fails unless they were in one test", function()
    local ranks = "#  Rank  0 Group  0 Pid 7 on gpu01\n#  Rank  1 Group  0 Pid 8 on gpu01\n"
    stand_in("all_reduce_perf", ranks .. logs.nccl.text)
    local one, two = table.unpack(start("nccl", ""):trials())
    assert.equal(0.15, runs.metric(one, "peak_busbw"))
    assert.matches("4 ranks: -b 8 -e 1G -f 2 -g 1\n", two.stderr, 1, true)
    assert.matches("not all GPUs took part", two.message)
  end)

  it("osu, hpl and ior start their programs and read their output", function()
    stand_in("osu_latency", logs.osu.text)
    stand_in("xhpl", logs.hpl.text)
    stand_in("ior", logs.ior.text)
    local osu = start("osu", "--set program=osu_latency")
    local hpl = start("hpl", "--resource partition=cpu --resource tasks_per_node=6")
    local ior = start("ior", "--resource tasks_per_node=1")
    assert.equal(1.75, runs.metric(osu:passed()[1], "latency"))
    local input = hpl:read(hpl:passed()[1], "HPL.dat")
    assert.matches("\n81792  N\n.*\n2  P\n3  Q\n", input)
    local trial = ior:passed()[1]
    local timed, checked = trial.stderr:match("2 ranks: (.-)\n.-2 ranks: (.-)\n")
    assert.matches("^%-w %-r %-e %-k [^R]* %-o ./tidemark%-ior", timed)
    assert.equal(timed:gsub("^%-w %-r %-e %-k", "-r -R"), checked)
    assert.is_number(runs.metric(trial, "write_bandwidth"))
  end)
end)
