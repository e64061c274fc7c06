-- What runs are charged, against sacct's own records.
local admin = require "spec.support.admin"
local cluster = require "spec.support.cluster"
local every_format = require "spec.report.every_format"
local json = require("tidemark.core").json
local sandbox = require "spec.support.sandbox"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local SQUARE = 'return { cost = { { unit = "EUR", rate = function(job) return %s end } } }'

-- Each job pays the minimum, however long it takes.
local FLAT = 'return { cost = { { unit = "EUR", weights = { cpu = 1 }, minimum = 4 } } }'

-- No other figure of a run has these digits.
local PLANTED = [[return { cost = {
  { unit = "doubloons", rate = function(job) return 3517 * job.cpus end, minimum = 7351 },
} }]]

local RUNS = {
  planted = {
    recipe = [[run = "echo 42", repeats = 2, resources = { partition = "cpu", time = 1 },
      metrics = { bw = { match = "(42)", better = "higher" } }]],
    site = PLANTED,
    flags = { "--budget=9157" },
  },
  built = {
    recipe = [[run = "sleep 1; echo 42", warmup = 1, build = "sleep 1",
      metrics = { speed = { match = "(42)", unit = "GB/s" } },
      resources = { partition = "gpu", gpus = "a100:1", memory = "3G", time = 1 }]],
    flags = { "--per-cost" },
  },
  packed = {
    recipe = [[run = "sleep {{n}}; [ {{n}} = 0 ]", params = { n = { 0, 3 } }, pack = 2,
      resources = { nodelist = "gpu02", exclusive = true }]],
    site = SQUARE:format("job.cpus + 10 * job.gpus ^ 2"),
    flags = { "--detach" },
  },
  requeued = {
    recipe = [[retries = 1, resources = { partition = "cpu", cpus_per_task = 4 }, run = [=[
      sleep 2; [ {{trial.attempt}} = 1 ] || exit 0
      scontrol update jobid=$SLURM_JOB_ID requeue=1; scontrol requeue $SLURM_JOB_ID; sleep 60]=] ]],
    flags = {},
  },
  limited = {
    recipe = 'run = "true", repeats = 4, resources = { partition = "cpu" }',
    site = FLAT,
    flags = { "--budget=9", "--resource=time=5" },
  },
}

cluster.describe("the cost of a run", function()
  lazy_setup(function()
    for _, run in pairs(RUNS) do
      run.box = cluster.sandbox()
      run.box:write("r.lua", "return tm.recipe {" .. run.recipe .. "}")
      run.box.env.TIDEMARK_SITE = run.site and run.box:write("site.lua", run.site)
      run.driver =
        run.box:spawn({ run.box.program, "run", "r.lua", "--dir=out", table.unpack(run.flags) })
    end
  end)

  lazy_teardown(function()
    for _, run in pairs(RUNS) do
      run.driver:close()
      run.box:remove()
    end
  end)

  local function succeeded(result)
    assert.equal(0, result.code, result.stderr)
    return result
  end

  local function results(box)
    return sandbox.await("every charge", function()
      local read = json.decode(succeeded(box:tidemark("results", "out", "--format=json")).stdout)
      return read.cost ~= json.null and read
    end)
  end

  -- The seconds of each of the run's jobs, by id, and their sum, once so many have a whole record.
  local function elapsed(box, count)
    local name = json.decode(box:read("out/run.json")).job_name
    local records = sandbox.await("the accounting", function()
      local all = admin.run("sacct -aXDnP -S 2020-01-01 -o JobName,JobID,ElapsedRaw,End,AllocTRES")
      local own = tables.filter(text.lines(all), function(line)
        return line:find(name, 1, true) and line:find("T[%d:]+|.*cpu=")
      end)
      return #own == count and own
    end)
    local by_id, sum = {}, 0
    for _, record in ipairs(records) do
      local id, seconds = record:match("|([%d_]+)|(%d+)|")
      by_id[id], sum = tonumber(seconds), sum + seconds
    end
    return by_id, sum
  end

  it("shares out a pack on a whole node, at the prices that the run began with", function()
    local box = RUNS.packed.box
    succeeded(sandbox.finish(RUNS.packed.driver))
    box:write("site.lua", SQUARE:format("0"))
    local trials = results(box).trials
    local _, sum = elapsed(box, 1)
    assert.equal("failed", trials[2].status)
    assert.near(60 * sum / 3600, trials[1].cost.EUR + trials[2].cost.EUR, 1e-12)
    assert.are_not.equal(trials[1].cost.EUR, trials[2].cost.EUR)
  end)

  it("stays within a budget, and goes on under a larger one", function()
    local box = RUNS.limited.box
    local ending = succeeded(sandbox.finish(RUNS.limited.driver))
    assert.matches("8 EUR of the budget of 9 EUR is spent", ending.stderr)
    local function fates()
      return tables.map(results(box).trials, function(trial)
        return trial.status == "passed" and "passed" or trial.reason
      end)
    end
    succeeded(box:tidemark("resume", "out", "--failed"))
    assert.same({ "passed", "passed", "budget", "budget" }, fates())
    succeeded(box:tidemark("resume", "out", "--budget", "12EUR"))
    assert.same({ "passed", "passed", "passed", "budget" }, fates())
    assert.same({ EUR = 12 }, results(box).cost)
    assert.equal(3, #tables.keys((elapsed(box, 3))))
    local endless = box:tidemark("run", "r.lua", "--budget=9")
    assert.same({ 2, false }, { endless.code, box:exists("tidemark-runs") })
    assert.matches("no time limit", endless.stderr)
  end)

  it("is the allocation times the elapsed time, with warm-ups and builds", function()
    local box, ending = RUNS.built.box, succeeded(sandbox.finish(RUNS.built.driver))
    local read, rate = results(box), 1 + 0.25 * 3 + 10
    local by_id, sum = elapsed(box, 3)
    local trial, point = read.trials[1], read.points[1]
    assert.near(rate * by_id[trial.job] / 3600, trial.cost.billing, 1e-12)
    assert.same({ false, { billing = rate } }, { trial.cost_estimated, trial.cost_per_hour })
    assert.near(rate * sum / 3600, read.cost.billing, 1e-12)
    assert.near(point.cost.billing, trial.cost.billing + point.overhead_cost.billing, 1e-12)
    local shown = box:tidemark("results", "out", "--per-cost")
    assert.matches("speed per billing/h", ending.stdout)
    assert.matches("speed per billing/h.*11%.75 +3%.574", shown.stdout)
    assert.matches("Charged: [%d.]+ billing", shown.stderr)
    assert.matches("cost%.billing", box:tidemark("results", "out", "--format=csv").stdout)
  end)

  local function assert_unpriced(reports)
    for format, content in pairs(reports) do
      for _, planted in ipairs({ "doubloons", "3,?517", "7,?351", "9,?157", "6,?917" }) do
        assert.is_nil(content:find("%f[%w.]" .. planted), format .. " has " .. planted)
      end
    end
  end

  it("is not in a report with --no-costs, and neither is the budget that stopped it", function()
    local box = RUNS.planted.box
    succeeded(sandbox.finish(RUNS.planted.driver))
    results(box)
    local whole, hidden = every_format(box, "out"), every_format(box, "out", "--no-costs")
    assert.matches("7,?351 doubloons of the budget of 9,?157", whole.html)
    assert.matches("budget of 9,?157", whole.junit)
    assert.matches("1 of 2 trials passed, 1 skipped", hidden.html)
    assert_unpriced(hidden)
  end)

  it("is not in such a report of a diagnosis that its budget stopped", function()
    local box = RUNS.planted.box
    box:tidemark("diagnose", "r.lua", "--dir=sick", "--budget=6917", "--resource=partition=all")
    for _, format in ipairs({ "html", "markdown", "junit" }) do
      local words = { "report", "sick", "-o", "-", "--format", format }
      assert.matches("budget of 6,?917", succeeded(box:tidemark(table.unpack(words))).stdout)
      table.insert(words, "--no-costs")
      local hidden = succeeded(box:tidemark(table.unpack(words))).stdout
      assert.matches("[Ss]topped early", hidden)
      assert_unpriced({ [format] = hidden })
    end
  end)

  it("has every attempt, even one that Slurm requeued", function()
    local box = RUNS.requeued.box
    succeeded(sandbox.finish(RUNS.requeued.driver))
    local trial = results(box).trials[1]
    local _, sum = elapsed(box, 2)
    assert.same({ 2, false }, { trial.attempts, trial.cost_estimated })
    assert.near(4 * sum / 3600, trial.cost.billing, 1e-12)
  end)
end)
