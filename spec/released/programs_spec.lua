-- Code that was written against 0.1.0 keeps working: a program, and the modules that its manual
-- tells people to write. own_stream.lua is its parsers/stream.lua, copied.lua is its
-- backend/local.lua with another name, and disk_probe.lua is from its docs/extending.md.
local json = require("tidemark.core").json
local release = require "spec.released.release"

describe("code written for 0.1.0", function()
  local box

  before_each(function()
    box = release.sandbox("0.1.0")
  end)

  after_each(function()
    box:remove()
  end)

  local function output(result)
    assert.equal(0, result.code, result.stderr)
    return result.stdout
  end

  local function printed(...)
    return json.decode(output(box:tidemark(...)))
  end

  local function values(metrics)
    local found = {}
    for _, metric in ipairs(metrics) do
      found[metric.key.kernel and metric.name .. " " .. metric.key.kernel or metric.name] =
        metric.value
    end
    return found
  end

  local function assert_is_stream(metrics)
    local found = values(metrics)
    assert.same({ 10000, 14000.5 }, { found.copy, found.triad })
    assert.same({ 0.018462, 2 }, { found["min_time add"], found.threads })
  end

  it("runs in the executable", function()
    assert.equal("as expected\n", output(box:tidemark("exec", "program.lua")))
  end)

  it("runs in plain Lua", function()
    assert.equal("as expected\n", output(release.plain_lua(box, "program.lua")))
  end)

  describe("as a parser", function()
    it("works in `tidemark parse`", function()
      assert_is_stream(printed("parse", "own_stream", "stream.log", "--format=json").metrics)
    end)

    it("fails a log that is cut off, and refuses another kind", function()
      box:write("cut.log", box:read("stream.log"):match("^(.*\n)Triad"))
      local cut = box:tidemark("parse", "own_stream", "cut.log", "--format=json")
      assert.equal(1, cut.code)
      assert.matches("no rate for triad", json.decode(cut.stdout).message)
      assert.equal(2, box:tidemark("parse", "own_stream", "jobs.txt").code)
    end)

    it("works in a recipe", function()
      box:write("r.lua", 'return { run = "cat {{recipe_dir}}/stream.log", parse = "own_stream" }')
      assert_is_stream(printed("run", "r.lua", "--format=json").trials[1].metrics)
    end)

    it("works in plain Lua, where it is loaded before `tidemark`", function()
      local program = [[
        require "tidemark.parsers.own_stream"
        local tm = require "tidemark"
        print(tm.json.encode(assert(tm.parse("own_stream", "stream.log")).metrics))]]
      assert_is_stream(json.decode(output(release.plain_lua(box, "-e", program))))
    end)

    it("is understood when it raises through `tidemark.problem`", function()
      local parser = [[
        local problem = require "tidemark.problem"
        return { reads = "nothing", read = function() problem.usage("no %s", "luck") end }]]
      box:write("lua/tidemark/parsers/raising.lua", parser)
      local result = box:tidemark("parse", "raising", "stream.log")
      assert.equal(2, result.code)
      assert.matches("no luck", result.stderr)
    end)
  end)

  it("works as a workload", function()
    box:write("r.lua", 'return tm.workloads.disk_probe { params = { size = { "4K", "1M" } } }')
    local trials = printed("run", "r.lua", "--format=json").trials
    assert.same({ written = 4096 }, values(trials[1].metrics))
    assert.same({ written = 1 << 20 }, values(trials[2].metrics))
  end)

  for _, backend in ipairs({ "thin", "copied" }) do
    it(("works as a %s backend, for a recipe with one node"):format(backend), function()
      local run = printed("run", "sweep.lua", "--backend", backend, "--format=json")
      assert.equal(40, values(run.trials[9].metrics).rate)
      local status = printed("status", "--format=json")
      assert.same({ backend, true }, { status.backend, status.ok })
      assert.equal(backend == "thin", box:exists("opened"))
    end)
  end

  it("stops a trial at its time limit, as a copied backend", function()
    box:write("r.lua", 'return { run = "sleep 60", resources = { time = "1s" } }')
    local result = box:tidemark("run", "r.lua", "--backend=copied", "--format=json")
    assert.equal(1, result.code, result.stderr)
    assert.equal("timeout", json.decode(result.stdout).trials[1].reason)
  end)
end)
