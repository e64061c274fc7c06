-- The MLPerf workload on this machine, with a stand-in for MLCommons' scripts.
local fs = require "tidemark.util.fs"
local planning = require "spec.plan.planning"
local runs = require "spec.job.runs"
local sandbox = require "spec.support.sandbox"
local text = require "tidemark.util.text"

local STAND_IN = assert(fs.read(sandbox.root .. "/spec/support/mlperf_stand_in"))

local BASE = 'model = "resnet50", backend = "tf", device = "cpu",'
local TEST = BASE .. 'execution_mode = "test",'
local VALID = BASE .. 'execution_mode = "valid", target_qps = 1300,'

describe("the MLPerf workload", function()
  local box, count

  local function install(name)
    box:write("bin/" .. name, STAND_IN, { executable = true })
  end

  local function write(fields)
    box:write("m.lua", "return tm.workloads.mlperf {\n" .. fields .. "\n}\n")
    return "m.lua"
  end

  local function start(fields, env, args)
    count = count + 1
    local options = { bundled = write(fields), dir = "run" .. count, env = env, args = args }
    return runs.start(box, nil, options)
  end

  local function calls_of(run, trial)
    local dir = box:path(run.dir .. "/" .. trial.dir)
    local calls = run:read(trial, "calls"):gsub(dir:gsub("%p", "%%%0"), "DIR")
    return (calls:gsub("threads=%d+", "threads=N"))
  end

  before_each(function()
    box, count = planning.new(), 0
    box.env.PATH = box:path("bin") .. ":/usr/bin:/bin"
    install("mlcr")
  end)

  after_each(function()
    box:remove()
  end)

  it("gives mlcr every setting, and reads performance and accuracy", function()
    box:write("val/ILSVRC2012_val_00000001.JPEG", "")
    local run = start(VALID .. [[round = 5.0, data_path = "val", category = "datacenter",
      flags = { ["adr.compiler.tags"] = "gcc", rerun = true, power = false }]])
    local trial, val = run:passed()[1], box:path("val")
    assert.same({
      "mlcr get,validation,dataset,imagenet,_2012,_full --input=" .. val .. " --quiet",
      "mlcr run-mlperf,inference,_full,_all-modes,_r5.0 --model=resnet50 --implementation=reference"
        .. " --backend=tf --device=cpu --scenario=Offline --category=datacenter --division=closed"
        .. " --execution_mode=valid --target_qps=1300 --adr.compiler.tags=gcc --power=no --rerun"
        .. (" --imagenet_path=%s --threads=N --results_dir=DIR/results --quiet"):format(val),
    }, text.split(calls_of(run, trial), "\n"))
    assert.same(
      { 1234.5, 76.5 },
      { runs.metric(trial, "headline"), runs.metric(trial, "accuracy") }
    )
    assert.is_nil(trial.unranked)
  end)

  it("uses cm where there is no mlcr, or where it is asked for", function()
    install("cm")
    local asked = start(TEST .. 'cli = "cm"')
    assert.matches("^cm run script %-%-tags=run%-mlperf,", calls_of(asked, asked:passed()[1]))
    os.remove(box:path("bin/mlcr"))
    local found = start(TEST)
    assert.matches("^cm run script", calls_of(found, found:passed()[1]))
    assert.equal("failed", start(TEST .. 'cli = "mlcr"'):trials()[1].status)
  end)

  it("gives a test as many queries as early stopping needs", function()
    local run = start(TEST .. [[points = {
      { params = { scenario = { "Offline", "SingleStream", "Server" } } },
      { params = { scenario = "MultiStream", flags = { test_query_count = 700 } } },
      { params = { scenario = "SingleStream", model = "pointpainting" } },
      { params = { scenario = "Server", target_qps = 100 } },
    }]])
    local counts, limits = {}, {}
    for index, trial in ipairs(run:passed()) do
      counts[index] = calls_of(run, trial):match("test_query_count=(.-) %-%-threads") or "none"
      limits[index] = calls_of(run, trial):match("max_test_duration=(%d+)") or "none"
    end
    assert.same({ "none", "64", "662", "700", "6636", "662" }, counts)
    assert.same({ "none", "none", "993", "none", "3600", "none" }, limits)
  end)

  it("has a table of few columns, and keeps every metric and unit in CSV", function()
    local run = start(VALID)
    run:passed()
    local shown = box:tidemark("results", run.dir)
    assert.matches(
      "trials +accuracy %(%%%) +headline %(samples/s%) +latency_p99 %(s%)\n",
      shown.stdout
    )
    assert.matches(" 23.83\n", shown.stdout)
    assert.matches("has 7 further metrics", shown.stdout .. shown.stderr)
    local csv = runs.output(box:tidemark("results", run.dir, "--format", "csv"))
    assert.matches("23829086846", csv)
    assert.matches("12000000000", csv)
  end)

  it("passes a value on as exactly its text", function()
    local value = runs.HOSTILE[1] .. " {{model}}"
    local run = start(TEST .. ("flags = { hw_name = %q }"):format(value))
    assert.matches("\n--hw_name=" .. value .. "\n", run:read(run:passed()[1], "arguments"), 1, true)
  end)

  it("gives each attempt its own copy of the scripts' cache", function()
    box:write("MLC/repos/repos.json", ('["%s"]\n'):format(box:path("MLC/repos/local")))
    box:write("MLC/repos/local/targets", "warm\n")
    local run = start(VALID .. "repeats = 2")
    for _, trial in ipairs(run:passed()) do
      assert.equal("warm\n1300\n", run:read(trial, "remembered"))
    end
    assert.equal("warm\n", box:read("MLC/repos/local/targets"))
  end)

  it("keeps short runs out of rankings, and asks no accuracy of a few samples", function()
    local fields = BASE
      .. [[target_qps = 1, points = {
      { params = { execution_mode = { "test", "fast" } } },
      { params = { execution_mode = "valid", dataset_size = "short" } },
    }]]
    local trials = start(fields, { STAND_IN_ACCURACY = "70" }):passed()
    assert.equal(3, #trials)
    for _, trial in ipairs(trials) do
      assert.matches("^a short run", trial.unranked)
    end
  end)

  it("holds only the closed division to the model's accuracy target", function()
    local fields = VALID .. 'division = { "closed", "open" }'
    local closed, open = table.unpack(start(fields, { STAND_IN_ACCURACY = "75.6" }):trials())
    assert.matches("75.6, below the target for resnet50 of 75.6954", closed.message)
    assert.same({ "failed", "passed" }, { closed.status, open.status })
  end)

  it("reads only the phase that was asked for", function()
    local speed, score =
      table.unpack(start(VALID .. 'phases = { "performance", "accuracy" }'):passed())
    assert.same({ 1234.5 }, { runs.metric(speed, "headline"), runs.metric(speed, "accuracy") })
    assert.same({ 76.5 }, { runs.metric(score, "accuracy"), runs.metric(score, "headline") })
  end)

  local FAULTS = {
    ["verdict is INVALID"] = { STAND_IN_VERDICT = "INVALID" },
    ["accuracy.txt"] = { STAND_IN_ACCURACY = "none" },
    ["ran the scenario Offline, not Server"] = { STAND_IN_SCENARIO = "Offline" },
  }
  for message, env in pairs(FAULTS) do
    it("fails a run whose scripts exit 0, with: " .. message, function()
      local scenario = env.STAND_IN_SCENARIO and "Server" or "Offline"
      local trial =
        start(VALID .. ('division = "open", scenario = %q'):format(scenario), env):trials()[1]
      assert.equal("failed", trial.status)
      assert.matches(message, trial.message, 1, true)
    end)
  end

  it("refuses, when planned, what would waste a job", function()
    local mistakes = {
      ["execution_mode: must be given: test, fast, valid"] = BASE,
      ["m.lua:3: scenario: unknown choice 'offline'; known: Offline"] = TEST
        .. '\nscenario = "offline"',
      ["m.lua:3: senario: unknown field; did you mean 'scenario'"] = TEST .. '\nsenario = "Server"',
      ["belong in flags"] = TEST .. 'hw_name = "a"',
      ["target_qps: a valid run needs one"] = BASE .. 'execution_mode = "valid"',
      ["no accuracy target is known for the model 'resnet5'"] = VALID:gsub("resnet50", "resnet5"),
      ["use the setting execution_mode"] = VALID .. 'flags = { run_style = "test" }',
      ["each attempt has its own folder"] = TEST .. 'flags = { results_dir = "/x" }',
      ["run: the workload sets this itself"] = TEST .. 'run = "true"',
    }
    for message, fields in pairs(mistakes) do
      assert.matches(message, box:refusal_of("plan", write(fields)), 1, true)
    end
  end)

  it("takes a list among the flags for an axis, as the other workloads do", function()
    local path = write(TEST .. "flags = { batch_size = { 1, 8 } }")
    local result = box:tidemark("plan", path, "--backend", "local")
    assert.matches("2 points", result.stderr)
  end)

  it("is bundled, with settings that --set can give", function()
    box:write("val/ILSVRC2012_val_00000001.JPEG", "")
    local flags = "--set device=cpu --set execution_mode=valid --set target_qps=9 --set round=4.1"
      .. " --set data_path=val --resource cpus_per_task=1 --resource memory=10"
    local run =
      runs.start(box, nil, { bundled = "mlperf-inference", args = text.split(flags, " ") })
    local calls = calls_of(run, run:passed()[1])
    assert.matches("_r4.1 .*execution_mode=valid %-%-target_qps=9 %-%-imagenet_path=/", calls)
  end)
end)
