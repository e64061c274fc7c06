-- Sampling on this machine, from the recipe to the table. A long `interval` allows long gaps.
local sampling = require "spec.job.sampling"
local sandbox = require "spec.support.sandbox"

describe("a trial with telemetry", function()
  local box

  before_each(function()
    box = sandbox.new()
    box.env.TIDEMARK_SYSFS, box.env.CUDA_VISIBLE_DEVICES = box:path("sys"), false
  end)

  after_each(function()
    sampling.await_no_process(box)
    box:remove()
  end)

  local function run(fields)
    return sampling.run(box, fields, "--backend", "local")
  end

  it("is sampled between its marks alone, also with an old driver", function()
    box.env.SMI_FIELDS = "clocks_throttle_reasons.active"
    local trial = run([==[
      telemetry = { interval = "30s", from = "^go$", to = [[it's \d+]] },
      env = { CUDA_VISIBLE_DEVICES = "1" },
      run = [[
        echo 0 300 0 >"$SMI_DIR/$HOSTNAME.curve"; echo 0x20 >"$SMI_DIR/reasons"
        echo go >&2; calls 3; echo "it's 1"
        until grep -q '^to ' .telemetry.*; do sleep 0.05; done
        echo 0 900 0 >>"$SMI_DIR/$HOSTNAME.curve"; calls 2]],
      metrics = { seconds = { value = function(m) return m.gpu_energy / 300 end } }]==])[1]
    assert.equal(300, trial.values.gpu_power)
    assert.is_true(trial.values.seconds < trial.seconds)
    assert.is_true(trial.throttled)
    local shown = box:tidemark("results", "out", "--reparse", "r.lua").stdout
    assert.matches("1 passed %(1 throttled%) +[%d.]+ +300 ", shown)
    assert.not_matches("GPU%-", shown)
    box:tidemark("report", "out", "-o", "page.html")
    assert.matches("passed (throttled)", box:read("page.html"), 1, true)
  end)

  it("passes without a figure if a mark never appears, or its tool hangs", function()
    local trials, said = run([==[
      telemetry = { from = "go", to = "never" },
      run = [[echo 'touch $SMI_DIR/hung; sleep 600' >"$SMI_DIR/do"; echo go
        until [ -e "$SMI_DIR/hung" ]; do sleep 0.05; done]],
      metrics = { per_joule = { value = function(m) return 1 / m.gpu_energy end } }]==])
    assert.same({ "passed", {} }, { trials[1].status, trials[1].values })
    assert.matches("no line of output matched the mark `to` (never)", said, 1, true)
  end)

  it("is marked for heat though it crashes before its last mark", function()
    box:write("reasons", "0x40\n")
    local trial = run([[telemetry = { to = "never" }, run = "calls 3; exit 3"]])[1]
    assert.same({ "exit", true, {} }, { trial.reason, trial.throttled, trial.values })
  end)

  it("reads an amd-smi that knows no --throttle, and Cray's counters", function()
    box:write(
      "bin/amd-smi",
      [[#!/bin/bash
      [ "$*" = "metric -p --csv" ] || exit 2
      printf 'gpu,socket_power,throttle_status\r\n0,550,UNTHROTTLED\r\n\n'
      echo >>"$SMI_DIR/$HOSTNAME.calls"]],
      { executable = true }
    )
    box:write("do", "exit 9")
    for name, content in pairs({ startup = "17", energy = "900 J 5 us", accel0_energy = "4 J" }) do
      box:write("sys/cray/pm_counters/" .. name, content .. "\n")
    end
    local trial = run([[telemetry = { interval = "30s" }, run = "calls 3"]])[1]
    assert.equal(550, trial.values["power gpu0"])
    local _, recorded = box
      :read(("out/%s/.telemetry.%s"):format(trial.dir, trial.nodes.hosts[1]))
      :gsub("\tenergy,900,17\taccel0_energy,4,17\n", "")
    assert.is_true(recorded >= 2)
  end)

  it("counts each zone of RAPL once, across a wrap", function()
    local zones = { ["0"] = "package-0", ["0:0"] = "core", ["0:1"] = "dram", ["1"] = "psys" }
    for zone, name in pairs(zones) do
      local dir = "sys/class/powercap/intel-rapl:" .. zone
      box:write(dir .. "/name", name .. "\n")
      box:write(dir .. "/max_energy_range_uj", "900000000\n")
      box:write(dir .. "/energy_uj", "800000000\n")
    end
    local values = run([==[telemetry = { interval = "30s" }, run = [[calls 3
      for zone in "$TIDEMARK_SYSFS"/class/powercap/*; do
        echo 50000000 >new; mv new "$zone/energy_uj"
      done]]]==])[1].values
    assert.same(
      { 150, 150, 150 },
      { values.cpu_energy, values.memory_energy, values["energy cpu0"] }
    )
    assert.equal(120, values.gpu_power)
  end)

  it("is compared by its totals with one that had other devices", function()
    local recipe = [[telemetry = { interval = "30s" }, run = "calls 3"]]
    run(recipe)
    os.rename(box:path("out"), box:path("base"))
    -- With one trial no row is decided, and only the energy has to be.
    local strict = box:tidemark("compare", "base", "base", "--strict", "--format", "json").stdout
    assert.matches("gpu_energy", strict)
    assert.not_matches("power", strict)
    assert.not_matches("GPU%-", strict)
    box.env.SMI_GPUS = "2 3"
    run(recipe)
    local compared = box:tidemark("compare", "base", "out", "--format", "json").stdout
    assert.matches("gpu_energy", compared)
    assert.not_matches("GPU%-", compared)
    assert.not_matches("GPU%-", box:tidemark("history", "base", "out").stdout)
  end)

  it("is refused for a bad setting, or a metric of the same name", function()
    for fields, complaint in pairs({
      ['telemetry = { interval = "5m" }'] = "telemetry.interval: give a time",
      ['telemetry = { from = "(" }'] = "telemetry.from: bad regular expression",
      ['telemetry = true, metrics = { power = "(.+)" }'] = "metrics.power: telemetry gives",
    }) do
      box:write("r.lua", ('return tm.recipe { run = "true", %s }'):format(fields))
      assert.matches(complaint, box:tidemark("plan", "r.lua", "--backend", "local").stderr, 1, true)
    end
  end)
end)
