-- A node that is drained when `each = "node"` is planned, and is back later.
local admin = require "spec.support.admin"
local cluster = require "spec.support.cluster"
local core = require "tidemark.core"
local sandbox = require "spec.support.sandbox"
local tables = require "tidemark.util.tables"

local RECIPE = [==[return tm.recipe {
  nodes = { partition = %q, %s },
  metrics = { v = [[^(\d+)]] },
  %s
}]==]

local BUILT = [[build = "echo 7 >value", run = "cat {{build_dir}}/value", warmup = 1]]
local PRECISE = [[run = "echo 7", repeats = { min = 6, max = 8, precision = "5%" }, pack = 8]]

cluster.describe("resume --failed", function()
  local box

  local function fates(command, ...)
    local result = box:tidemark(command, "--format", "json", ...)
    assert.equal(0, result.code, result.stderr)
    local counts = {}
    for _, trial in ipairs(core.json.decode(result.stdout).trials) do
      local value = trial.metrics[1] and " " .. trial.metrics[1].value or ""
      local fate = ("%s %s%s"):format(table.concat(trial.nodes.hosts, ","), trial.status, value)
      counts[fate] = (counts[fate] or 0) + 1
    end
    return counts, result.stderr
  end

  local function run(name, partition, pins, fields)
    box:write(name .. ".lua", RECIPE:format(partition, pins, fields))
    return (fates("run", name .. ".lua", "--dir", name))
  end

  local before = {}

  lazy_setup(function()
    box = cluster.sandbox()
    admin.run("scontrol update nodename=cpu01,gpu01 state=drain reason=test")
    before.shared = run("shared", "cpu", 'each = "node"', BUILT)
    before.own = run("own", "gpu", 'each = "node"', BUILT)
    before.precise = run("precise", "cpu", 'each = "node"', PRECISE)
    before.pairs = run("pairs", "all", 'pairs = "all"', 'run = "echo 7"')
    before.again = fates("resume", "--failed", "shared")
    tables.map({ "cpu01", "gpu01" }, admin.resume)
    sandbox.await("the nodes to respond", function()
      return admin.run("sinfo -hN -p all -t idle --responding -o %%N | wc -l") == "4"
    end)
  end)
  lazy_teardown(function()
    box:remove()
  end)

  it("leaves a node skipped while it is drained", function()
    assert.same({ ["cpu01 skipped"] = 1, ["cpu02 passed 7"] = 1 }, before.shared)
    assert.same(before.shared, before.again)
  end)

  it("tests it once it is back, after its warm-up", function()
    local after = fates("resume", "--failed", "shared")
    assert.same({ ["cpu01 passed 7"] = 1, ["cpu02 passed 7"] = 1 }, after)
    assert.is_true(box:exists("shared/trials/warmup-1.1/.status"))
    assert.is_false(box:exists("shared/trials/build-2.1"))
  end)

  it("builds for it, if no other node has its hardware", function()
    assert.same({ ["gpu01 skipped"] = 1, ["gpu02 passed 7"] = 1 }, before.own)
    assert.is_false(box:exists("own/trials/build-2.1"))
    local after = fates("resume", "--failed", "own")
    assert.same({ ["gpu01 passed 7"] = 1, ["gpu02 passed 7"] = 1 }, after)
    assert.matches("^started %d+ 0 gpu01", box:read("own/trials/build-2.1/.started"))
  end)

  it("repeats it as often as the precision asks", function()
    assert.same({ ["cpu01 skipped"] = 6, ["cpu02 passed 7"] = 6 }, before.precise)
    local after = fates("resume", "--failed", "precise")
    assert.same({ ["cpu01 passed 7"] = 6, ["cpu02 passed 7"] = 6 }, after)
  end)

  it("says that it cannot add the node to pairs", function()
    local after, said = fates("resume", "--failed", "pairs")
    assert.same(before.pairs, after)
    assert.matches("the run has no job for cpu01,%s?gpu01", said)
  end)
end)
