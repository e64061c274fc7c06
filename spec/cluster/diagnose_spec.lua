local admin = require "spec.support.admin"
local checks = require "spec.support.checks"
local cluster = require "spec.support.cluster"
local core = require "tidemark.core"
local sandbox = require "spec.support.sandbox"
local tables = require "tidemark.util.tables"

-- The figures depend on the hosts that Slurm really gave, and not on the load of this machine.
-- Trial number `held` waits for as long as the file `hold` exists.
local RECIPE = [==[
return tm.recipe {
  params = { sick = "cpu02", held = 0, ending = "echo bw 60" },
  nodes = { { groups = 2 } },
  resources = { partition = "all", time = "5m" },
  launcher = "none",
  run = [[
    if [ {{trial.id}} = {{held}} ] && [ -e BOX/hold ]; then
      echo "$SLURM_JOB_ID" >BOX/started
      while [ -e BOX/hold ]; do sleep 0.2; done
    fi
    if srun hostname | grep -x {{sick}}; then eval {{ending}}; else echo bw 100; fi
  ]],
  metrics = { bw = { match = [[bw (\S+)]], unit = "GB/s", better = "higher" } },
}]==]

local box

local function use_sandbox()
  before_each(function()
    box = cluster.sandbox()
    box:write("probe.lua", (RECIPE:gsub("BOX", box.dir)))
  end)

  after_each(function()
    box:remove()
  end)
end

local function start(...)
  return box:spawn({ box.program, "diagnose", "probe.lua", "--dir", "run", ... })
end

local function decoded(result, code)
  assert.equal(code, result.code, result.stderr)
  return core.json.decode(result.stdout)
end

local function await_held()
  return sandbox.await("the held trial", function()
    return (box:read("started") or ""):match("^(%d+)\n")
  end)
end

-- A node that has just been resumed counts as not responding, and so would be left untested.
local function restore(node)
  admin.resume(node)
  sandbox.await(node .. " to respond", function()
    return admin.run("sinfo -hN -p all -n %s -o %%t", node) == "idle"
  end)
end

local function blamed(diagnosis)
  return tables.map(diagnosis.findings, function(finding)
    return finding.kind .. " " .. table.concat(finding.hosts, "+")
  end)
end

cluster.describe("diagnose", function()
  use_sandbox()

  it("names a slow node in one job, though its driver is killed", function()
    box:write("hold", "")
    local driver <close> = start("--set", "held=3")
    local job = await_held()
    box:signal(driver, "KILL")
    sandbox.finish(driver)
    assert.matches("unfinished after 1 round\n.*resume", box:tidemark("status", "run").stdout)
    os.remove(box:path("hold"))

    local found = decoded(box:tidemark("resume", "run", "--format", "json"), 1)
    assert.same({ false, { "node cpu02" }, "cpu02" }, { found.ok, blamed(found), found.exclude })
    assert.near(-0.4, found.findings[1].change, 1e-6)

    local results = decoded(box:tidemark("results", "run", "--format", "json"), 1)
    assert.same(found.findings, results.diagnosis.findings)
    assert.same({ job, 1 }, { results.trials[3].job, results.trials[3].attempts })
    local shown = box:tidemark("logs", "run", "--only", "trial.id == " .. found.findings[1].trial)
    assert.matches("bw 60", shown.stdout)
    assert.is_false(decoded(box:tidemark("status", "run", "--format", "json"), 1).ok)
    local junit = box:tidemark("report", "run", "--format", "junit", "-o", "-").stdout
    assert.matches('<failure message="faulty node cpu02: bw %-40.0%%', junit)
    local page = box:tidemark("report", "run", "--format", "markdown", "-o", "-").stdout
    assert.matches("At fault: node cpu02", page)
    assert.not_matches("trials passed", page)
    assert.matches("at fault: node cpu02", box:tidemark("runs", ".").stdout)
    sandbox.await("the job's cost", function()
      return box:tidemark("resume", "run").stderr:find("Charged: [%d.]+ billing")
    end)
    assert.matches("cannot be compared", box:tidemark("compare", "run", "run").stderr)
    assert.matches("run is a diagnosis", box:tidemark("run", "probe.lua", "--against=run").stderr)
    assert.matches("left out: run is a diagnosis", box:tidemark("baseline", "run").stderr)
    assert.equal(
      0,
      core.json.decode(box:tidemark("history", ".", "--format", "json").stdout).series
    )
  end)

  it("refuses what cannot work, before anything is submitted", function()
    box:write("plain.lua", 'return { run = "true", metrics = { m = "(1)" } }')
    for arguments, message in pairs({
      ["probe.lua --resource exclude=gpu02"] = "needs 4 nodes, and the request leaves 3",
      ["probe.lua --set sick=a,b"] = "has 2, such as .* narrow it down with %-%-set, %-%-only",
      ["probe.lua --metric bww"] = "no metric 'bww'; did you mean 'bw'",
      ["probe.lua --backend local"] = "Slurm cluster",
      ["probe.lua --detach"] = "%-%-detach does not go with a diagnosis",
      ["probe.lua plain.lua"] = "takes one recipe",
      ["plain.lua"] = "needs a metric with better",
    }) do
      local result = box:run({ "bash", "-c", ("%s diagnose %s"):format(box.program, arguments) })
      assert.equal(2, result.code, result.stderr)
      assert.matches(message, result.stderr)
    end
    assert.is_false(box:exists("tidemark-runs"))
  end)
end)

cluster.describe("diagnose on eight nodes #slow", function()
  lazy_setup(admin.use_eight_nodes)
  use_sandbox()

  it("takes a crash for evidence, and lists a drained node with Slurm's reason", function()
    admin.run("scontrol update nodename=cpu05 state=drain reason=fan")
    finally(function()
      restore("cpu05")
    end)
    local driver <close> = start("--set", "ending=exit 3", "--format", "json")
    local found = decoded(sandbox.finish(driver), 1)
    assert.same({ { "node cpu02" }, { "cpu05" } }, { blamed(found), found.untested })
    assert.matches("failed in .*exit code 3", found.findings[1].message)
    assert.matches("drain.*fan", found.why_untested.cpu05)
  end)

  it("names a node that dies under it, and no other", function()
    box:write("hold", "")
    local driver <close> = start("--set", "held=6", "--set", "sick=none", "--format", "json")
    await_held()
    admin.run("scontrol update nodename=cpu06 state=down reason=power")
    finally(function()
      restore("cpu06")
    end)
    os.remove(box:path("hold"))
    local found = decoded(sandbox.finish(driver), 1)
    assert.same({ { "node cpu06" }, "cpu06", {} }, { blamed(found), found.exclude, found.untested })
  end)

  it("can be cancelled, goes on with --failed, and passes sound nodes", function()
    box:write("hold", "")
    local driver <close> = start("--set", "held=6", "--set", "sick=none", "--format", "json")
    await_held()
    assert.equal(0, box:tidemark("cancel", "run").code)
    assert.equal("cancelled", decoded(sandbox.finish(driver), 1).stopped.reason)
    os.remove(box:path("hold"))
    local found = decoded(box:tidemark("resume", "run", "--failed", "--format", "json"), 0)
    assert.same({ true, 28 }, { found.ok, found.pairs_met })
  end)

  it("keeps to a budget, and goes on with more, also from a laptop", function()
    require("spec.support.laptop_ssh").connect(box)
    local flags = { "--on", "login1", "--set", "sick=none", "--format", "json" }
    local driver <close> = start("--budget", "0.1", table.unpack(flags))
    local found = decoded(sandbox.finish(driver), 1)
    assert.same({ "budget", 8 }, { found.stopped.reason, #found.untested })
    found = decoded(box:tidemark("resume", "run", "--budget", "1", "--format", "json"), 0)
    local results = decoded(box:tidemark("results", "run", "--format", "json"), 0)
    assert.same({ true, true }, { found.ok, results.diagnosis.ok })
    assert.is_true(results.cost.billing <= 1)
  end)

  it("is a function of tm, which takes one value of a parser's series", function()
    box:write(
      "osu.lua",
      [[return tm.recipe { on = "first", parse = "osu", resources = { time = "1m" }, run = {
        "printf", "# OSU MPI Bandwidth Test\n# Size  Bandwidth (MB/s)\n1 2.5\n1024 900.0\n" } }]]
    )
    local result = box:tidemark(
      "-e",
      [[local found = tm.diagnose("osu.lua", { metric = "bandwidth", key = { size = "1K" } })
        print(found.ok, tm.open(found.dir):status().ok, found)]]
    )
    assert.matches("^true\ttrue\tDiagnosis:.*median 900.0 MB/s", result.stdout .. result.stderr)
  end)

  -- All links are throttled, since the others would otherwise measure this machine's cores.
  it("names the node whose link is throttled, with the bundled network test", function()
    local nodes = core.slurm.expand_hosts("cpu[01-06],gpu[01-02]")
    finally(function()
      for _, node in ipairs(nodes) do
        admin.throttle(node, false)
      end
    end)
    for _, node in ipairs(nodes) do
      admin.throttle(node, node == "cpu05" and "20mbit" or "40mbit")
    end
    box.env = tables.merge(box.env, checks.MPI_ENV)
    -- A busy machine can slow any group a little, so only a large loss is asked for.
    local words = { box.program, "diagnose", "--threshold", "25%", "--format", "json" }
    local driver <close> = box:spawn(words)
    local found = decoded(sandbox.finish(driver), 1)
    assert.same({ { "node cpu05" }, "cpu05" }, { blamed(found), found.exclude })
    assert.same({ 0, 1 }, tables.map(found.kinds, tables.field("span")))
  end)
end)
