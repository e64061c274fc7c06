-- Local runs of four trials that release 0.1.0 began, and whose drivers were killed with SIGKILL
-- during the third trial. In `squares` that trial ran on to its end; in `hello` it was killed too.
local core = require "tidemark.core"
local laptop = require "spec.commands.laptop"
local sandbox = require "spec.support.sandbox"
local tables = require "tidemark.util.tables"

local each = laptop.each

describe("a run of 0.1.0 whose driver was killed", function()
  local box

  before_each(function()
    box = laptop.new()
    assert.equal(0, sandbox.execute({ "cp", "-R", "spec/archive/0.1.0-killed/.", box.dir }).code)
    box:write("go", "")
  end)

  after_each(function()
    box:remove()
  end)

  -- A local run goes on only on the host that it measures, so the copy is told that this is it.
  local function resume(run)
    local file = ("tidemark-runs/%s/run.json"):format(run)
    local manifest = core.json.decode(box:read(file))
    assert.equal("0.1.0", manifest.tidemark)
    manifest.host = core.system.identity().host
    box:write(file, core.json.encode(manifest))
    -- The killed driver's lease counts until its heartbeat is old, since it names another host.
    local owner = ("tidemark-runs/%s/drivers/0002/owner"):format(run)
    assert.equal(0, box:run({ "touch", "-d", "1 hour ago", owner }).code)
    local results, ending = box:json("resume", run)
    assert.equal(0, ending.code, ending.stderr)
    assert.same({ "passed", "passed", "passed", "passed" }, each(results.trials, "status"))
    return results.trials
  end

  it("runs only the trial that had not started, and judges with the recipe's function", function()
    local trials = resume("squares")
    assert.same({ "5" }, box:lines("started"))
    assert.same(
      { { 2, 4 }, { 3, 9 }, { 4, 16 }, { 5, 25 } },
      tables.map(trials, function(trial)
        return each(trial.metrics, "value")
      end)
    )
  end)

  it("repeats the trial of a bundled recipe that died with the driver", function()
    local trials = resume("hello")
    assert.same({ 1, 1, 2, 1 }, each(trials, "attempts"))
    assert.same({ "trials/1.1", "trials/2.1", "trials/3.2", "trials/4.1" }, each(trials, "dir"))
    assert.same({ 0.02389, 0.015993 }, { trials[1].seconds, trials[2].seconds })
  end)
end)
