local runs = require "spec.job.runs"
local sandbox = require "spec.support.sandbox"
local stand_ins = require "spec.support.stand_ins"
local tables = require "tidemark.util.tables"

describe("the NIXLBench workload", function()
  local box

  before_each(function()
    box = sandbox.new()
    stand_ins.install(box, "nixlbench")
  end)

  after_each(function()
    box:remove()
  end)

  local function write(fields)
    box:write("nixl.lua", "return tm.workloads.nixl {\n" .. fields .. "\n}")
    return "nixl.lua"
  end

  local function start(fields, env)
    local file = write('path_to_benchmark = "bin/nixlbench", max_parallel = 2, ' .. fields)
    return runs.start(box, nil, { bundled = file, args = { "-j2" }, env = env })
  end

  it("starts the ranks in order, and gives series by block and batch", function()
    local run = start(
      [[num_initiator_dev = 2, num_target_dev = 2, max_block_size = "8K",
      env = { FAULT = "slow-first" },
      flags = { max_batch_size = 2, note = "it's {{x}} $(id)", key = tm.secret "KEY" }]],
      {
        KEY = "s3cret",
      }
    )
    local trial = run:passed()[1]
    assert.matches("Registered as rank 0 item 1 of 4", trial.stdout)
    assert.matches("Registered as rank 2 item 3 of 4", run:read(trial, "rank.2.log"))
    assert.matches("--key=*** --max_batch_size=2 --max_block_size=8192", trial.stdout, 1, true)
    assert.matches("--note=it's {{x}} $(id)", trial.stdout, 1, true)
    assert.equal(1, box:run({ "grep", "-r", "s3cret", run.dir }).code)
    local latencies = tables.map(trial.metrics, function(metric)
      return metric.name == "latency" and { metric.key.block, metric.key.batch, metric.value }
        or nil
    end)
    assert.same({ { 4096, 1, 5 }, { 4096, 2, 6 }, { 8192, 1, 9 }, { 8192, 2, 10 } }, latencies)
  end)

  it("fails without every rank's exit and a whole table", function()
    local trials = start([[params = { fault = { "target", "cut", "cut-bare", "silent" } },
      env = { FAULT = "{{fault}}" }, max_block_size = 16384]]):trials()
    assert.same({ "exit", "check", "check", "exit" }, tables.map(trials, tables.field("reason")))
    assert.matches("^rank 1 .*exit code 3", trials[1].message)
    assert.matches("cut off", trials[2].message)
    assert.equal("the table ends at a block size of 4096, not 16384", trials[3].message)
    assert.matches("ended before it had a rank", trials[4].stderr)
  end)

  it("needs no etcd for storage or ASIO, and measures the folder that is named", function()
    box:write("disk/mine", "")
    local run = start(([[etcd_path = "false", points = {
      { params = { backend = "POSIX", filepath = %q } }, { params = { runtime_type = "ASIO" } },
      { params = { runtime_type = "ASIO", backend = "UCCL" } } }
    ]]):format(box:path("disk")))
    local storage, asio, terse = table.unpack(run:passed())
    assert.matches("UCCL backend", run:read(terse, "rank.1.log"))
    assert.matches("Creating file: " .. box:path("disk/"), storage.stdout, 1, true)
    assert.equal("mine\n", box:run({ "ls", "-A", "disk" }).stdout)
    assert.is_nil(run:read(storage, "rank.1.log"))
    local meeting = assert(asio.stdout:match("%-%-asio_address=[%d.]+ %-%-asio_port=%d+"))
    assert.matches(meeting, run:read(asio, "rank.1.log"), 1, true)
  end)

  it("has a group of its own in an etcd that others use", function()
    local file = write([[etcd_endpoints = "http://127.0.0.1:1"]])
    runs.output(box:tidemark("plan", file, "--backend", "local", "--scripts", "out"))
    local script = runs.output(box:run({ "grep", "-rh", "", "out" }))
    assert.matches("benchmark_group=tidemark-", script, 1, true)
    assert.not_matches("listen-client-urls", script, 1, true)
  end)

  it("starts etcd for storage too when --set says so", function()
    local file = write([[backend = "POSIX"]])
    runs.output(
      box:tidemark("plan", file, "--backend=local", "--set=force_etcd=true", "--scripts=o")
    )
    assert.matches("--etcd_endpoints=", runs.output(box:run({ "grep", "-rh", "", "o" })), 1, true)
  end)

  for fields, message in pairs({
    ["nodes = 4"] = "nodes: the flags make 2 processes, which leaves some of 4 nodes idle",
    ["resources = { tasks = 3 }"] = "nodes: the flags make 2 processes, and tasks is 3",
    ['bakend = "UCX"'] = "bakend: unknown field; did you mean 'backend'?",
    ['backend = "GDS", filepath = "data"'] = "filepath: 'data' must be an absolute path",
    ['runtime_type = "ASIO", flags = "--num-target-dev=3"'] = "and the flags make 4",
    ['max_block_size = "big"'] = 'max_block_size: "big" is not a size',
    ['backend = "posix"'] = "backend: nixlbench takes this only in capitals, as POSIX",
    ['scheme = "one_to_many"'] = "scheme: unknown scheme; did you mean 'onetomany'?",
    ['op_type = { "READ", "WRITE" }, flags = "--op_type=READ"'] = "would say op_type = WRITE",
    ['config_file = "nixl.toml"'] = "config_file: give backend too",
  }) do
    it("refuses " .. fields, function()
      local result = box:tidemark("plan", write(fields), "--backend", "local")
      assert.equal(2, result.code, result.stderr)
      assert.matches("nixl.lua:%d", result.stderr)
      assert.matches(message, result.stderr, 1, true)
    end)
  end
end)
