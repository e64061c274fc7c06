-- Run folders as earlier versions wrote them, each with what `results --format json` then printed.
-- Those of a release are never edited: a version that adds to the format adds a folder here.
local cluster = require "spec.support.cluster"
local core = require "tidemark.core"
local laptop = require "spec.commands.laptop"
local sandbox = require "spec.support.sandbox"
local tables = require "tidemark.util.tables"

local contains, each = laptop.contains, laptop.each

-- Worked out on reading, by methods that may improve.
local ESTIMATES = tables.set({ "ci", "ci_method", "outliers" })

-- A later version may add keys, but neither items nor other values.
local function assert_kept(old, new, path)
  if type(old) ~= "table" or old == core.json.null then
    return assert.equal(old, new, path)
  end
  assert.is_table(new, path)
  assert.equal(#old, #new, path)
  for key, value in pairs(old) do
    if not ESTIMATES[key] then
      assert_kept(value, new[key], path .. "." .. key)
    end
  end
end

local function copy_into(box)
  assert.equal(0, sandbox.execute({ "cp", "-R", "spec/archive/0.1.0/.", box.dir }).code)
end

describe("the run folders of 0.1.0", function()
  local box

  before_each(function()
    box = laptop.new()
    copy_into(box)
  end)

  after_each(function()
    box:remove()
  end)

  local function output(...)
    local result = box:tidemark(...)
    assert.equal(0, result.code, result.stderr)
    return result.stdout
  end

  local function released(run)
    return (assert(core.json.decode(box:read(run .. ".json"))))
  end

  for _, run in ipairs({ "cluster", "laptop" }) do
    it("give all the results that " .. run .. " gave then", function()
      local old = released(run)
      assert.equal(6, #old.trials)
      assert_kept(old, box:json("results", run), run)
    end)

    it("count every trial of " .. run .. " in its status", function()
      local counts = { pending = 0, running = 0, passed = 0, failed = 0, cancelled = 0 }
      local problems = {}
      for _, trial in ipairs(released(run).trials) do
        counts[trial.status] = (counts[trial.status] or 0) + 1
        problems[#problems + 1] = trial.status ~= "passed" and trial.message or nil
      end
      local status = box:json("status", run)
      assert_kept({ finished = true, ok = false, counts = counts }, status, run)
      assert.same(problems, each(status.problems, "message"))
    end)

    it("show all that the trials of " .. run .. " printed", function()
      local printed, shown = {}, {}
      for _, trial in ipairs(released(run).trials) do
        for _, file in ipairs(trial.dir ~= core.json.null and { "stdout", "stderr" } or {}) do
          local text = box:read(("tidemark-runs/%s/%s/%s"):format(run, trial.dir, file))
          printed[trial.id .. file] = text ~= "" and text or nil
        end
      end
      for _, log in ipairs(box:json("logs", run).logs) do
        shown[log.trial .. log.file] = log.text
      end
      assert.is_string(printed["1stdout"])
      assert.same(printed, shown)
    end)

    it("report " .. run .. " in every format, with its failure", function()
      local message = run == "cluster" and "exit code 3" or "exit code 1"
      for _, format in ipairs({ "html", "markdown", "text", "junit" }) do
        contains(output("report", run, "--format", format, "-o", "-"), message)
      end
      local junit = output("report", run, "--format", "junit", "-o", "-")
      assert.equal(6, select(2, junit:gsub("<testcase ", "")))
      output("report", run, "--format", "tensorboard", "-o", "board")
      contains(box:run({ "ls", "-R", "board" }).stdout, "events.out.tfevents")
    end)

    it("compare every median of " .. run, function()
      local medians = {}
      for _, point in ipairs(released(run).points) do
        tables.extend(medians, each(point.metrics, "median"))
      end
      local rows = box:json("compare", run, run).rows
      assert.same({ medians, medians }, { each(rows, "base"), each(rows, "new") })
    end)

    it("resume " .. run .. ", which is finished, to the same results", function()
      local results, ending = box:json("resume", run)
      assert.equal(1, ending.code, ending.stderr)
      assert_kept(released(run), results, run)
    end)
  end

  it("are listed, with their tags and their standing", function()
    local tagged = output("runs", "--tag=branch=main", "--format=paths")
    assert.equal(box:path("tidemark-runs/cluster\n"), tagged)
    contains(output("status", "cluster"), "cluster: 4 passed, 1 failed, 1 skipped\n")
    contains(output("status", "laptop"), "laptop: 3 passed, 3 failed\n")
    contains(output("logs", "cluster"), "no licence\n")
  end)

  it("can be reported and compared", function()
    contains(output("report", "cluster", "--format", "text"), "Charged: 7 EUR.")
    output("report", "cluster", "laptop", "-o", "page.html")
    contains(box:read("page.html"), "no licence")
    local rows = box:json("compare", "laptop", "laptop").rows
    assert.same({ "same", "same", "same" }, each(rows, "verdict"))
  end)

  it("give each trial a price of its own, which a program may convert", function()
    local program = [[
      local trials, prices = tm.open("cluster"):results().trials, {}
      for index = 1, 5 do
        trials[index].cost_per_hour.EUR = trials[index].cost_per_hour.EUR * 100
      end
      for index = 1, 5 do
        prices[index] = trials[index].cost_per_hour.EUR
      end
      print(table.concat(prices, " "))]]
    assert.equal("100 100 200 200 100\n", output("-e", program))
  end)

  it("can be judged again from their output", function()
    box:recipe([[run = "true", metrics = { first = { match = "step (.+)", reduce = "first" } }]])
    local trials = box:json("results", "laptop", "--reparse", "r.lua").trials
    assert.same({ 1, 1, 1 }, laptop.values(trials))
  end)
end)

-- A local run goes on only on the host that it measures, which is the test cluster's head.
cluster.describe("a run folder of 0.1.0", function()
  local box

  before_each(function()
    box = cluster.sandbox()
    copy_into(box)
    sandbox.execute({ "chown", "-R", "alice:", box.dir })
  end)

  after_each(function()
    box:remove()
  end)

  it("can be resumed on Slurm, and keeps the trials that passed", function()
    -- A run on Slurm goes on only where it was made, so the copy is told that it was made here.
    local move = 'grep -rlZ /tmp/example tidemark-runs | xargs -0 sed -i "s,/tmp/example,$PWD,g"'
    assert.equal(0, box:run({ "sh", "-c", move }).code)
    local ending = box:tidemark("resume", "cluster", "--failed", "--format", "json")
    assert.equal(1, ending.code, ending.stderr)
    local old = core.json.decode(box:read("cluster.json")).trials
    local new = core.json.decode(ending.stdout).trials
    assert_kept({ table.unpack(old, 1, 4) }, { table.unpack(new, 1, 4) }, "trials")
    assert.same({ 2, "exit", "skipped" }, { new[5].attempts, new[5].reason, new[6].status })
    contains(box:read(("tidemark-runs/cluster/%s/stderr"):format(new[5].dir)), "no licence")
  end)

  it("can be resumed, with its own scripts and functions", function()
    box:write("mended", "")
    local ending = box:tidemark("resume", "laptop", "--failed", "--format", "json")
    assert.equal(0, ending.code, ending.stderr)
    local totals = tables.map(core.json.decode(ending.stdout).points, function(point)
      return point.metrics[#point.metrics].median
    end)
    assert.same({ 6, 7 }, totals)
  end)
end)
