local core = require "tidemark.core"
local planning = require "spec.plan.planning"

local column = planning.column

describe("node entries", function()
  local desk
  before_each(function()
    desk = planning.new()
  end)
  after_each(function()
    desk:remove()
  end)

  local function plan(fields, ...)
    return desk:plan('run = "x", ' .. fields, ...)
  end

  it("rank site, resources, class, entry and flag, in that order", function()
    desk:site [[classes = { big = { qos = "class", reservation = "class", constraint = "class" } },
      resources = { partition = "site", account = "site", qos = "site", memory = "1G" }]]
    local fields = [[resources = { account = "recipe", qos = "recipe", memory_per_cpu = "2G" },
      nodes = { class = "big", reservation = "entry", constraint = "entry" }]]
    assert.same({
      "--partition=site",
      "--account=recipe",
      "--qos=class",
      "--reservation=entry",
      "--constraint=flag",
      "--mem-per-cpu=2G",
    }, plan(fields, "--resource", "constraint=flag").points[1].sbatch)
  end)

  it("merge raw flags by name, and take one back with false", function()
    desk:site [[resources = { sbatch = { "--hint=a", "--nice=1", "--contiguous" } }]]
    local fields = [[params = { n = 7 }, resources = { sbatch = { nice = false, hint = "{{n}}",
      threads_per_core = function(p) return p.n + 1 end } }]]
    local expected = { "--contiguous", "--hint=7", "--threads-per-core=8" }
    assert.same(expected, plan(fields).points[1].sbatch)
  end)

  it("are labelled by their class, else their partition", function()
    desk:site [[classes = { a = { partition = "p", label = "A" }, b = { class = "a" } }]]
    local found = plan [[nodes = { { class = { "a", "b" } }, { partition = { "q", "007" } } }]]
    assert.same({ "A", "b", "q", "007" }, column(found, "nodes", "label"))
    assert.same({ false, false, "q", "007" }, column(found, "nodes", "partition"))
  end)

  it("take a list of hosts as one value, unless it is a tm.axis", function()
    local found =
      plan [[nodes = { { nodelist = { "a", "b" } }, { nodelist = tm.axis {"a", "b"} } }]]
    assert.same({ { "a", "b" }, { "a" }, { "b" } }, column(found, "nodes", "hosts"))
  end)

  it("make a point of each node, and show a drained one as skipped", function()
    local found = plan [[nodes = { each = "node" }]]
    assert.same({ "c1", "c2", "c3", "c4" }, column(found, "nodes", "hosts", 1))
    assert.same({ false, false, "c3 is drained (fan)", false }, column(found, "skipped"))
    assert.equal(3, found.trials)
  end)

  it("leave out a node in maintenance, unless the job has a reservation", function()
    local scontrol = desk:read("scontrol"):gsub("ALLOCATED", "IDLE+MAINTENANCE+RESERVED")
    desk:write("scontrol", scontrol, { executable = true })
    local found = plan [[nodes = { each = "node", nodelist = "c1,c2" }]]
    assert.same({ false, "c2 is in maintenance" }, column(found, "skipped"))
    found = plan [[nodes = { pairs = "all" }]]
    assert.same({ { "c1", "c4" }, { "c2" }, { "c3" } }, column(found, "nodes", "hosts"))
    found = plan [[nodes = { each = "node", nodelist = "c1,c2", reservation = "tests" }]]
    assert.same({ false, false }, column(found, "skipped"))
  end)

  it("show a listed host that does not fit", function()
    local found = plan [[nodes = { each = "node", nodelist = "c1,g1" }]]
    assert.same({ false, "g1 does not fit this entry" }, column(found, "skipped"))
  end)

  it("pair the usable nodes", function()
    local function hosts(pairing)
      return column(plan(("nodes = { pairs = %q }"):format(pairing)), "nodes", "hosts")
    end
    assert.same({ { "c2", "c4" }, { "c1", "c4" }, { "c1", "c2" }, { "c3" } }, hosts "all")
    assert.same({ { "c1", "c2" }, { "c2", "c4" }, { "c1", "c4" }, { "c3" } }, hosts "ring")
    assert.same({ { "c1", "c2" }, { "c3" }, { "c4" } }, hosts "disjoint")
  end)

  it("know the least hardware that they could get", function()
    local found = plan [[params = { cpus = function(p) return p.nodes.hardware.cpus end },
      nodes = { { label = "any" }, { label = "intel", constraint = "intel&ib" },
        { partition = "gpu", gpus_per_node = "h100:1" } }]]
    assert.same({ 4, 8, 32 }, column(found, "params", "cpus"))
  end)

  it("know this machine's sockets and threads as lscpu does", function()
    local fields = [[params = { layout = function(p)
      return p.nodes.hardware.sockets .. " " .. p.nodes.hardware.cpus_per_core end }]]
    local lscpu <close> = assert(io.popen("LC_ALL=C lscpu"))
    local facts = lscpu:read("a")
    local threads, sockets = facts:match("per core:%s*(%d+).-Socket%(s%):%s*(%d+)")
    local found = plan(fields, "--backend", "local")
    assert.same({ sockets .. " " .. threads }, column(found, "params", "layout"))
  end)

  it("are planned with no cluster in reach, without what only it knows", function()
    desk:unplug()
    local found = plan [[nodes = { { label = "a", tasks = "{{nodes.hardware.cpus}}" },
      { label = "b", each = "node" }, { label = "c", count = 2 } }]]
    assert.same({ false, 1, 2 }, column(found, "nodes", "count"))
    assert.same({ false, false, false }, column(found, "nodes", "hosts"))
    assert.matches("Slurm could not be asked.*no controller", found.notes[1])
  end)

  it("are skipped locally if they need several nodes", function()
    local skipped = column(plan("nodes = { 1, 2 }", "--backend", "local"), "skipped")
    assert.same({ false, "needs 2 nodes, and the local backend has one" }, skipped)
  end)
end)

describe("a constraint", function()
  for constraint, fits in pairs({
    ["a"] = true,
    ["a&c"] = false,
    ["a,b"] = true,
    ["c|b"] = true,
    ["a|b&c"] = false,
    ["a|(b&c)"] = true,
    ["[c*1&a*2]"] = true,
    ["[(a&c)*1&d*2]"] = false,
  }) do
    it(("%s is %s of a node with a and b"):format(constraint, fits), function()
      assert.equal(fits, core.slurm.has_features({ "a", "b" }, constraint))
    end)
  end
end)
