local outcomes = require "tidemark.run.engine.outcome"
local promises = require "spec.job.silence_promises"
local records = require "tidemark.job.records"
local runs = require "spec.job.runs"
local sandbox = require "spec.support.sandbox"
local tables = require "tidemark.util.tables"
local tools = require "spec.support.tools"

describe("a local job with `silence`", function()
  local box

  before_each(function()
    box = sandbox.new()
  end)

  after_each(function()
    box:remove()
  end)

  for name, check in tables.sorted_pairs(promises) do
    it(name, function()
      check(box)
    end)
  end

  it("fails once although the command exits with 0, and a longer limit keeps the rest", function()
    local fields = [[silence = "%s", retries = 2, params = { n = { 600, 2 } },
      run = "trap 'echo held; exit 0' TERM; test -e ../../go && exec sleep 3; " ..
        "test {{n}} = 600 || { sleep 600 & wait; }"]]
    local run = runs.start(box, fields:format("{{n}}s"))
    local hung = run:trials()[2]
    assert.same({ "hung", "trials/2.1" }, { hung.reason, hung.dir })
    assert.equal("printed nothing for 2s, from its start", hung.message)
    assert.matches("PYTHONUNBUFFERED", run.result.stderr)
    box:write("recipe1.lua", "return {" .. fields:format("9m") .. "}")
    box:write(run.dir .. "/go", "")
    runs.output(box:tidemark("resume", run.dir, "--reload", "--failed"))
    local trials = run:passed()
    assert.same({ "trials/1.1", "trials/2.2" }, { trials[1].dir, trials[2].dir })
  end)

  it("may be expected to hang", function()
    local run = runs.start(box, 'silence = "1s", expected_failure = "a bug", run = "sleep 600"')
    assert.same({ "hung", 0 }, { run:trials()[1].reason, run.result.code })
  end)

  it("is not stopped in a shell", function()
    local run = runs.start(box, 'silence = "1s", run = "sleep 600"')
    assert.equal("hung", run:trials()[1].reason)
    local typed = { stdin = "launch 'sleep 2; echo late'\n" }
    assert.equal("late\n", runs.output(box:run({ sandbox.program, "shell", run.dir }, typed)))
  end)

  it("is refused without a unit, or under a second", function()
    for given, cause in pairs({ ["5"] = "give the unit", ['"0.5s"'] = "must be at least 1s" }) do
      local recipe = runs.recipe(box, 'run = "true", silence = ' .. given)
      local said = box:tidemark("plan", recipe, "--backend", "local").stderr
      assert.matches(recipe .. ":3: silence: " .. cause, said, 1, true)
    end
  end)
end)

tools.describe("`silence` under bash 4.4 #slow", function()
  for name, check in tables.sorted_pairs(promises) do
    it(name, function()
      local box = sandbox.new()
      finally(function()
        box:remove()
      end)
      runs.output(box:run({ "sh", "-c", 'mkdir old && ln -s "$0" old', tools.old_bash }))
      box.env.PATH = box:path("old") .. ":/usr/bin:/bin"
      check(box)
    end)
  end
end)

describe("the message of a hung trial", function()
  local function outcome(lines)
    local content = "fault hung \nsilence 30000\nheard 1 100\n%s\nstep run 143 1 2 0 100\nend 1 2\n"
    local status = records.parse_status(content:format(lines))
    return outcomes.of({ job = {} }, { phase = "ended" }, { status = status }, false)
  end

  -- There are eight ranks on a host. `of_rank` gives each one's state and seconds of silence.
  local function message(count, of_rank)
    local lines = {}
    for rank = 0, count - 1 do
      local state, seconds = of_rank(rank)
      lines[rank + 1] = ("silent %d n%d %s %.0f"):format(rank, rank // 8, state, seconds * 100)
    end
    return outcome(table.concat(lines, "\n")).message:match("^printed nothing for 5m00s; (.*)")
  end

  for expected, of_rank in pairs({
    ["ranks 16-23 on n2 fell silent first, 40s before the rest"] = function(rank)
      return "idle", rank == 17 and 345 or rank // 8 == 2 and 341 or 300 + rank % 2
    end,
    ["ranks 0-4095 on n[0-511] fell silent together"] = function(rank)
      return "idle", 300 + rank % 3
    end,
    ["ranks 0-4095 on n[0-511] fell silent one after another over 41s"] = function(rank)
      return "idle", 300 + rank / 100
    end,
    ["only rank 0 on n0 had printed; ranks 1-4095 on n[0-511] never printed"] = function(rank)
      return rank == 0 and "idle" or "never", 300
    end,
    ["rank 0 on n0 fell silent; ranks 1-4095 on n[0-511] had ended"] = function(rank)
      return rank == 0 and "idle" or "ended", 300
    end,
    ["rank 0 on n0 fell silent; ranks 1-4095 on n[0-511] stopped responding"] = function(rank)
      return rank == 0 and "idle" or "busy", rank == 0 and 300 or 370
    end,
  }) do
    it("says: " .. expected, function()
      assert.equal(expected, message(4096, of_rank))
    end)
  end

  it("counts ranks and hosts that are too many to list", function()
    local said = message(4096, function(rank)
      return "idle", rank % 16 == 0 and 360 or 300
    end)
    local who = "256 ranks (0,16,32,48,...) on 256 hosts (n[0,2,4,6],...)"
    assert.equal(who .. " fell silent first, 1m00s before the rest", said)
  end)

  it("stays short whatever the ranks did, and survives damaged lines", function()
    math.randomseed(16)
    local states = { "idle", "busy", "never", "ended", "x", "idle 99999999999999999999", "" }
    for _ = 1, 200 do
      local said = message(math.random(20, 200), function(rank)
        return rank < 2 and "idle" or states[math.random(#states)], math.random(300, 400)
      end)
      assert.is_true(#said < 400, said)
    end
  end)

  it("says when processes may be left, and gives way to a lack of memory", function()
    assert.matches("; some of its processes may be left$", outcome("survivors").message)
    assert.equal("out_of_memory", outcome("fault out_of_memory a process was killed").reason)
  end)
end)
