-- Revising a run whose jobs are with Slurm.
local admin = require "spec.support.admin"
local cluster = require "spec.support.cluster"
local json = require("tidemark.core").json
local laptop = require "spec.commands.laptop"
local sandbox = require "spec.support.sandbox"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local contains = laptop.contains

-- Each job pays the minimum, however long it takes.
local FLAT = 'return { cost = { { unit = "EUR", weights = { cpu = 1 }, minimum = 4 } } }'

-- The node takes one of these jobs at a time, and each stays until the file `go` is there.
local HELD = [==[return tm.recipe {
  params = { n = { 1, 2 } }, metrics = { v = [[^(\d+)]] }, %s
  resources = { nodelist = "cpu01", exclusive = true, time = "5m" },
  run = [[echo {{n}} >>{{recipe_dir}}/started
    until [ -e {{recipe_dir}}/go ]; do sleep 0.1; done; echo %s]],
}]==]

cluster.describe("resume on Slurm", function()
  local box

  before_each(function()
    box = cluster.sandbox()
    box.env.TIDEMARK_SITE = box:write("site.lua", FLAT)
  end)

  after_each(function()
    box:write("go", "")
    box:remove()
  end)

  local function tidemark(...)
    local result = box:tidemark(...)
    assert.equal(0, result.code, result.stderr)
    return result
  end

  local function start(fields, value, ...)
    box:write("r.lua", HELD:format(fields, value))
    tidemark("run", "r.lua", "--dir=out", "--detach", ...)
    sandbox.await("the first trial", function()
      return box:exists("started")
    end)
  end

  local function restore(node)
    admin.resume(node)
    sandbox.await(node .. " to respond", function()
      return admin.run("sinfo -hN -p all -t idle --responding -n %s -o %%N", node) == node
    end)
  end

  local function queue()
    local printed = box:run({ "squeue", "--me", "-hr", "-t", "PD,R", "-S", "i", "-o", "%l" }).stdout
    return text.split(printed, "\n")
  end

  local function finish()
    box:write("go", "")
    tidemark("resume", "out")
    return sandbox.await("every charge", function()
      local results = json.decode(tidemark("results", "out", "--format=json").stdout)
      return results.cost ~= json.null and results
    end)
  end

  it("runs both halves of each pair in one job, after both builds, without a driver", function()
    box:write(
      "r.lua",
      [==[return tm.recipe {
      params = { n = { 10, 12 } }, resources = { time = "1m" }, build = "echo {{n}} >n",
      run = [[echo $SLURM_JOB_ID >job; cat {{build_dir}}/n]],
      metrics = { v = { match = [[^(\d+)]], better = "higher" } },
    }]==]
    )
    local said = tidemark("run", "r.lua", "--dir=out", "--paired=n", "--repeats=4", "--detach")
    assert.is_nil(said.stderr:find("left over"))
    local results, by_job = finish(), {}
    for _, trial in ipairs(results.trials) do
      local job = box:read("out/" .. trial.dir .. "/job")
      by_job[job] = (by_job[job] or 0) + trial.params.n
    end
    assert.same(
      { 22, 22, 22, 22 },
      tables.map(tables.keys(by_job), function(job)
        return by_job[job]
      end)
    )
    assert.same({ 4, "better" }, { results.paired[1].pairs, results.paired[1].verdict })
    assert.near(1.2, results.paired[1].ratio, 1e-9)
    local long = { "--paired=n", "--resource=partition=gpu", "--resource=time=2h" }
    contains(box:tidemark("run", "r.lua", table.unpack(long)).stderr, "the time for 2 trials")
  end)

  it("takes a gate from look to look, and is undecided while the budget is spent #slow", function()
    box:write(
      "r.lua",
      [==[return tm.recipe {
      resources = { time = "1m" }, metrics = { v = { match = [[^(\d+)]], better = "higher" } },
      run = [[n={{trial.repetition}} by=$(<{{recipe_dir}}/noise)
        echo $((1000 + by * (n % 3 - 1)))]],
    }]==]
    )
    box:write("noise", "1")
    tidemark("run", "r.lua", "--dir=base", "--repeats=6")
    box:write("noise", "30")
    local said = tidemark("run", "r.lua", "--dir=out", "--against=base", "--detach", "--budget=12")
    contains(said.stderr, "there is no verdict yet")
    local spent = box:tidemark("resume", "out")
    assert.equal(1, spent.code)
    contains(spent.stdout, "The budget ran out before all was decided")
    assert.is_nil(spent.stdout:find("Regression"))
    local last = sandbox.await("the verdict", function()
      local pass = tidemark("resume", "out", "--detach", "--budget=100", "--format=json")
      local data = json.decode(pass.stdout)
      return data.comparison ~= json.null and data
    end)
    assert.is_true(last.comparison.ok and #last.trials < 24)
  end)

  it("submits a queued job again with its new limit, and lets a running one go on", function()
    start("", "{{n}}")
    local said = tidemark("resume", "out", "--detach", "--resource=time=9m").stderr
    contains(said, "the queued jobs of 1 trial are cancelled and submitted again")
    contains(said, "the jobs of 1 trial have started, and keep their old limits")
    assert.same({ "5:00", "9:00" }, queue())
    local results = finish()
    assert.same({ 1, 2 }, laptop.values(results.trials))
    assert.same({ 1, 1 }, laptop.each(results.trials, "attempts"))
    assert.equal(8, results.cost.EUR)
  end)

  it("cancels a changed point's pack, runs its other trial again, and counts the cost", function()
    start("pack = 2,", "{{n}}")
    box:write("r.lua", HELD:format("pack = 2,", "{{n == 1 and 7 or n}}"))
    contains(tidemark("resume", "out", "--detach", "--reload").stderr, "1 point changed, 1 kept")
    local results = finish()
    assert.same({ 2, 7 }, laptop.values(results.trials))
    assert.near(8, results.cost.EUR, 1e-9)
  end)

  it("loses no result to a drained node or a closed partition", function()
    local recipe = "return { nodes = { %s }, run = [[%s]] }\n"
    local function write(suffix, pair_command)
      box:write("lib/node.lua", recipe:format('partition = "cpu", each = "node"', ":") .. suffix)
      box:write("lib/pair.lua", recipe:format('pairs = "ring"', pair_command or ":") .. suffix)
      local fails_on_gpu = "test $SLURM_JOB_PARTITION != gpu"
      box:write("lib/part.lua", recipe:format('each = "partition"', fails_on_gpu) .. suffix)
    end
    local function reload(code)
      local result = box:tidemark("resume", "out", "--reload")
      assert.equal(code, result.code, result.stderr)
      local counts = json.decode(box:tidemark("status", "out", "--format=json").stdout).counts
      return result.stderr, { counts.passed, counts.failed }
    end
    write("")
    box:write("lib/gpu.lua", recipe:format('partition = "gpu"', ":"))
    assert.equal(1, box:tidemark("run", "lib", "--dir=out").code)
    box:write("one.lua", recipe:format('pairs = "disjoint", exclude = "gpu02"', ":"))
    tidemark("run", "one.lua", "--dir=one")
    finally(function()
      admin.run("scontrol update partitionname=gpu state=up")
      restore("cpu02")
    end)
    admin.run("scontrol update nodename=cpu02 state=drain reason=test")
    admin.run("scontrol update partitionname=gpu state=inactive")

    box:write("one.lua", box:read("one.lua") .. "-- A comment.")
    contains(box:tidemark("resume", "one", "--reload").stderr, "not known whether the edit changes")

    write("-- A comment.")
    local said, counts = reload(1)
    contains(said, "0 points changed, 10 kept, 2 new; 1 trial added")
    contains(said, "are paired otherwise): pair, cpu01+cpu02; ")
    assert.same({ 10, 1 }, counts)
    write("", "true")
    assert.same({ 8, 1 }, select(2, reload(1)))
  end)

  it("holds what is added to the run's budget", function()
    start("", "{{n}}", "--budget=9")
    finish()
    local results = json.decode(tidemark("resume", "out", "--set=n=3", "--format=json").stdout)
    assert.equal("budget", results.trials[3].reason)
    tidemark("resume", "out", "--budget=13")
    assert.equal(12, finish().cost.EUR)
  end)
end)
