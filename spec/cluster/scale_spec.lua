-- Runs without a driver, with a throttle, and in packs.
local cluster = require "spec.support.cluster"
local core = require "tidemark.core"
local runs = require "spec.job.runs"
local sandbox = require "spec.support.sandbox"

local DETACH = { args = { "--detach" } }

-- A trial waits until a second has started, so two must overlap however slow the machine is.
local OVERLAPPING = [==[
  max_parallel = 2,
  params = { n = { 1, 2, 3, 4 } },
  run = [[
    date +%s.%N
    touch ../../began.{{trial.id}}
    until [ "$(ls ../../began.* | wc -l)" -ge 2 ]; do sleep 0.1; done
    sleep 1
    date +%s.%N
  ]],
  timeout = "1m",
]==]

local function most_at_once(trials)
  local spans, most = {}, 0
  for index, trial in ipairs(trials) do
    local began, ended = trial.stdout:match("^(%S+)\n(%S+)\n$")
    spans[index] = { began = tonumber(began), ended = tonumber(ended) }
  end
  for _, span in ipairs(spans) do
    local running = 0
    for _, other in ipairs(spans) do
      if other.began <= span.began and span.began < other.ended then
        running = running + 1
      end
    end
    most = math.max(most, running)
  end
  return most
end

cluster.describe("at scale", function()
  local box

  before_each(function()
    box = cluster.sandbox()
  end)

  after_each(function()
    box:remove()
  end)

  local function await_empty_queue()
    sandbox.await("the run's jobs to end", function()
      local folders = runs.output(box:run({ "squeue", "--noheader", "--format=%Z" }))
      return not folders:find(box.dir, 1, true)
    end, 120)
  end

  local function detached(fields)
    local run = runs.start(box, fields, DETACH)
    runs.output(run:wait())
    await_empty_queue()
    return run
  end

  local ORDERED = [[
    build = "echo build >>../../order",
    warmup = 2,
    run = "echo {{trial.repetition}} >>../../order; echo value {{trial.repetition}}",
    metrics = { value = "value (.*)" },
    repeats = 2,
  ]]

  local function assert_ordered(run, trials)
    assert.matches("^build\n%-1\n0\n[12]\n[12]\n$", box:read(run.dir .. "/order"))
    assert.equal(2, #trials)
    assert.equal(1, runs.metric(trials[1], "value"))
  end

  it("builds, warms up, and counts only the trials", function()
    local run = runs.start(box, ORDERED)
    assert_ordered(run, run:passed())
  end)

  it("keeps that order detached, and judges with no further step", function()
    local run = detached(ORDERED .. [[check = function(m) return m.value < 2, "too high" end]])
    local status = core.json.decode(box:tidemark("status", run.dir, "--format", "json").stdout)
    assert.same({ 1, 1 }, { status.counts.passed, status.counts.failed })
    local trials = run:trials()
    assert_ordered(run, trials)
    assert.same({ "check", "too high" }, { trials[2].reason, trials[2].message })
  end)

  it("runs nothing after a detached build that failed", function()
    local run = detached([[build = "exit 4", warmup = 1, repeats = 2, run = "touch ../../ran"]])
    local trials = run:trials()
    assert.equal(2, #trials)
    for _, trial in ipairs(trials) do
      assert.same({ "failed", "build" }, { trial.status, trial.reason })
      assert.matches("exit code 4", trial.message)
    end
    assert.is_false(box:exists(run.dir .. "/ran"))
  end)

  it("repeats a failure with resume --detach", function()
    local run = detached([[repeats = 2, run = "[ {{trial.id}}.{{trial.attempt}} != 2.1 ]"]])
    assert.equal("failed", run:trials()[2].status)
    runs.output(box:tidemark("resume", run.dir, "--failed", "--detach"))
    await_empty_queue()
    local trials = run:passed()
    assert.same({ 1, 2 }, { trials[1].attempts, trials[2].attempts })
  end)

  it("keeps to max_parallel", function()
    assert.equal(2, most_at_once(runs.passed(box, OVERLAPPING)))
  end)

  it("keeps to max_parallel detached, over several arrays", function()
    local run = detached(OVERLAPPING .. "nodes = { { cpus_per_task = { 1, 2 } } }")
    assert.equal(2, most_at_once(run:passed()))
  end)

  it("packs trials as steps of one job, and repeats apart", function()
    local trials = runs.passed(
      box,
      [[
      pack = true, repeats = 2, params = { n = { 1, 2, 3 } }, resources = { tasks = 2 },
      run = "cat; [ {{job.rank}} = 1 ] || echo $SLURM_JOB_ID.$SLURM_STEP_ID",
    ]]
    )
    local jobs, steps = {}, {}
    for _, trial in ipairs(trials) do
      local job = assert(trial.stdout:match("^(%d+)%.%d+\n$"), trial.stdout)
      jobs[trial.repetition] = jobs[trial.repetition] or job
      assert.equal(jobs[trial.repetition], job)
      assert.is_nil(steps[trial.stdout])
      steps[trial.stdout] = true
    end
    assert.equal(6, #trials)
    assert.not_equal(jobs[1], jobs[2])
  end)

  it("gives a sole task in a pack what srun would, and uses srun where that differs", function()
    local fields = [==[
      params = { n = { 1, 2 } },
      nodes = {
        { label = "exact", cpus_per_task = 2, gpus_per_node = "a100:2" },
        { label = "spare CPUs", cpus_per_task = 2, cpus_per_node = 4 },
      },
      setup = 'echo "$SLURM_NTASKS $SLURM_NPROCS"',
      run = [[
        cat
        echo "$SLURM_PROCID $SLURM_LOCALID $SLURM_NTASKS $SLURM_CPUS_ON_NODE $CUDA_VISIBLE_DEVICES"
        echo "${SLURM_STEP_NUM_TASKS:+step}" >&2
      ]],
    ]==]
    local run = runs.start(box, fields .. "pack = true")
    local alone = runs.passed(box, fields)
    for index, trial in ipairs(run:passed()) do
      assert.equal(alone[index].stdout, trial.stdout)
      assert.equal("step\n", alone[index].stderr)
      assert.equal(trial.nodes.label == "exact" and "\n" or "step\n", trial.stderr)
      if trial.nodes.label == "exact" then
        assert.equal("1 1\n", run:read(trial, "setup.log"))
      end
    end
  end)

  it("runs pairs as guests of one allocation", function()
    local run = runs.start(
      box,
      [[
      pack = true, nodes = { { pairs = "ring", tasks_per_node = 2 } },
      files = { head = "{{job.head}} {{job.host}}" },
      setup = "hostname",
      run = "echo {{job.rank}} $(hostname)",
      teardown = { run = "hostname", on = "rest" },
    ]]
    )
    local trials = run:passed()
    assert.equal(4, #trials)
    for _, trial in ipairs(trials) do
      local first, second = table.unpack(trial.nodes.hosts)
      assert.equal(trials[1].job, trial.job)
      assert.same(
        { "0 " .. first, "1 " .. first, "2 " .. second, "3 " .. second },
        runs.lines(trial.stdout)
      )
      assert.equal(first .. " " .. first, run:read(trial, "head"))
      assert.equal(first .. "\n", run:read(trial, "setup.log"))
      assert.equal(second .. "\n", run:read(trial, "teardown.log"))
      assert.is_string(trial.hardware[2].kernel)
    end
  end)

  it("runs pairs at once, and shows each launcher only its own hosts", function()
    local trials = runs.passed(
      box,
      [==[
      nodes = { { groups = 2, tasks_per_node = 1 } }, launcher = "none", timeout = "2m",
      run = [[
        touch ../../began.{{trial.id}}
        until [ "$(ls ../../began.* | wc -l)" -ge 2 ]; do sleep 0.1; done
        echo $HOSTNAME $(hostname) $SLURM_JOB_NODELIST $SLURM_NNODES $SLURM_NTASKS >&2
        srun --overlap hostname
        srun --overlap --nodes=1 --ntasks=1 hostname
      ]],
    ]==]
    )
    assert.same({ 2, trials[1].job }, { #trials, trials[2].job })
    for _, trial in ipairs(trials) do
      local first, second = table.unpack(trial.nodes.hosts)
      assert.equal(("%s %s %s,%s 2 2\n"):format(first, first, first, second), trial.stderr)
      local seen = runs.lines(trial.stdout)
      assert.same({ 3, first, second }, { #seen, seen[1], seen[3] })
    end
  end)

  it("keeps each trial of a pack to its time, and leaves nothing of it to the next", function()
    local trials = runs.trials(
      box,
      [==[
      pack = 3, params = { n = { 1, 2, 3, 4 } }, resources = { time = "5s" }, timeout = "10m",
      run = [[
        case {{n}} in
          1) sleep 600 & echo $! >>../../pids ;;
          2) echo $$ >>../../pids; exec sleep 600 ;;
          3) ps -o stat= -p "$(paste -sd, ../../pids)" | grep -cv Z || true ;;
          4) sleep 600 ;;
        esac
      ]],
    ]==]
    )
    assert.same({ "passed", "passed" }, { trials[1].status, trials[3].status })
    assert.equal("0\n", trials[3].stdout)
    for _, trial in ipairs({ trials[2], trials[4] }) do
      assert.same({ "timeout", "stopped at its time limit" }, { trial.reason, trial.message })
    end
  end)
end)
