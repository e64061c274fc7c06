local planning = require "spec.plan.planning"

local column = planning.column

describe("the matrix", function()
  local desk
  before_each(function()
    desk = planning.new()
  end)
  after_each(function()
    desk:remove()
  end)

  local function params(fields, ...)
    return column(desk:plan('run = "x", ' .. fields, ...), "params")
  end

  it("is the product of the axes, with the last name changing fastest", function()
    assert.same({
      { a = 1, b = "x", c = true },
      { a = 1, b = "y", c = true },
      { a = 2, b = "x", c = true },
      { a = 2, b = "y", c = true },
    }, params [[params = { b = { "x", "y" }, c = true, a = { 1, 2 } }]])
  end)

  it("tells lists that are values from axes at any depth", function()
    assert.same({
      { m = { batch = 1, shape = { 3, 4 } }, v = { 1, 1 } },
      { m = { batch = 2, shape = { 3, 4 } }, v = { 1, 1 } },
    }, params [[params = { v = tm.value {1, 1}, m = { batch = tm.axis {1, 2}, shape = {3, 4} } }]])
  end)

  it("has ranges and doublings with exact values", function()
    local function values(axis)
      return column(desk:plan('run = "x", params = { n = ' .. axis .. " }"), "params", "n")
    end
    assert.same({ 8, 5, 2 }, values "tm.range(8, 1, -3)")
    assert.same({ 0.1, 0.2, 0.3 }, values "tm.range(0.1, 0.3, 0.1)")
    assert.same({ 3, 6, 12 }, values "tm.doubling(3, 20)")
    assert.same({ "512K", "1M", "2M" }, values 'tm.doubling("512K", "2M")')
  end)

  it("derives values from each other and from the nodes", function()
    local fields = [[nodes = 2, resources = { tasks_per_node = "{{n}}" }, params = { n = 3,
      a = function(p) return p.z + 1 end, z = function(p) return p.nodes.total.tasks end }]]
    assert.same({ { n = 3, z = 6, a = 7 } }, params(fields))
  end)

  it("counts the tasks that --ntasks-per-gpu gives, and lets other flags name the count", function()
    local fields = "params = { n = 3, z = function(p) return p.nodes.total.tasks end }, "
      .. "resources = { count = 1, gpus = 2, sbatch = { %q } }"
    assert.same({ { n = 3, z = 6 } }, params(fields:format("--ntasks-per-gpu={{n}}")))
    assert.same({ { n = 3, z = 1 } }, params(fields:format("--comment={{z}}")))
  end)

  it("keeps one point's changes to a table from the others", function()
    local found = params [[params = { n = { 1, 2 }, base = tm.value { 0 },
      all = function(p) local list = p.base; table.insert(list, p.n); return list end }]]
    assert.same({ n = 2, base = { 0 }, all = { 0, 2 } }, found[2])
  end)

  it("lays rows over the recipe", function()
    local plan = desk:plan [[run = "x", params = { n = 1 }, nodes = 2, points = {
      { label = "a" }, { label = "b", params = { n = { 5, 6 } }, nodes = 3 } }]]
    assert.same({ 1, 5, 6 }, column(plan, "params", "n"))
    assert.same({ 2, 3, 3 }, column(plan, "nodes", "count"))
    assert.same({ "a", "b", "b" }, column(plan, "nodes", "label"))
  end)

  it("asks where before a resource can refuse the point", function()
    local fields = [[params = { n = { 3, 4 } }, where = function(p) return p.n % 2 == 0 end,
      resources = { count = "{{n / 2}}" }]]
    assert.same({ { n = 4 } }, params(fields))
  end)

  it("notes a where that returns nothing, and a bound for no point", function()
    local plan = desk:plan [[run = "x", params = { n = { 1, 2 } }, nodes = { label = "a100" },
      where = function(p) if p.n == 1 then return true end end, metrics = { v = "(.*)" },
      expect = { { metric = "v", label = "a10", min = 1 },
        { metric = "v", label = "a100", min = 1 } }]]
    assert.same({
      "r.lua:2: where returned nothing for 1 point, which it drops; return false if that is meant",
      "r.lua:3: no point has the label 'a10', so this bound on v checks nothing; "
        .. "did you mean 'a100'?",
    }, plan.notes)
  end)

  it("notes a tee that would hide the program's failure", function()
    local notes = desk:plan([[run = "bench 2>&1 | tee log"]]).notes
    assert.matches("^r.lua:1: if the program before '| tee' fails", notes[1])
    assert.same({}, desk:plan([[run = "set -o pipefail; bench | tee log"]]).notes)
    assert.same({}, desk:plan([[run = "bench || tee log"]]).notes)
  end)

  describe("under flags", function()
    it("takes the type of a value from the recipe", function()
      local fields = [[params = { n = 1, version = "2", text = "a", on = false }]]
      local flags = { "--set=n=4, 1e1", "--set=version=1.10", "--value=text=a,b", "--set=on=true" }
      assert.same({
        { n = 4, version = "1.10", text = "a,b", on = true },
        { n = 10, version = "1.10", text = "a,b", on = true },
      }, params(fields, table.unpack(flags)))
    end)

    it("changes a field of each table on an axis", function()
      local fields =
        [[params = { m = { { k = "a", b = 1 }, { k = "a", b = 2 }, { k = "c", b = 3 } } }]]
      assert.same(
        { { m = { k = "a", b = 9 } }, { m = { k = "c", b = 9 } } },
        params(fields, "--set", "m.b=9")
      )
    end)

    it("keeps what --only selects", function()
      local fields = "params = { n = { 1, 2, 3 } }, nodes = { 1, 2 }"
      assert.same({ { n = 3 } }, params(fields, "--only", "n > 2 and nodes.count == 2"))
    end)
  end)

  describe("ids", function()
    local function ids(fields, ...)
      return column(desk:plan('run = "x", ' .. fields, ...), "id")
    end

    -- Each is the start of the SHA-256 of the text beside it.
    it("never change", function()
      -- {}{5:count1:1}
      assert.same({ "7f120abef079" }, ids "")
      -- {1:n2:16}{5:count1:1}
      assert.same({ "f399dd72ed91" }, ids "params = { n = 16 }")
      -- {1:m{1:k{1:13:0.5}}}{5:count1:25:label3:gpu5:tasks1:4}
      assert.same(
        { "b0a54caac328" },
        ids [[params = { m = { k = { 0.5 } } },
          nodes = { partition = "gpu", count = 2, tasks = {4} }]]
      )
      -- {10:long_name_1:x1:z1:12:aa1:2}{5:count1:1}, and the same with y
      assert.same(
        { "67e4887fe51b", "2e11aa714948" },
        ids [[params = { z = 1, aa = 2, long_name_ = { "x", "y" } }]]
      )
      -- {}{5:count1:15:hosts{1:12:c1}}
      assert.same({ "acb602e4692b" }, ids [[nodes = { each = "node", nodelist = "c1" }]])
    end)

    it("agree however a number is given, whatever the time, account or derived values", function()
      local expected = ids "params = { n = 16 }"
      assert.same(expected, ids "params = { n = 16.0 }")
      assert.same(expected, ids("params = { n = 1 }", "--set", "n=16"))
      assert.same(expected, ids("params = { n = 1 }", "--value", "n=16"))
      assert.same(expected, ids "params = { n = 16, d = function() return 1 end }")
      assert.same(expected, ids [[params = { n = 16 }, resources = { time = 5, account = "a" }]])
    end)

    it("stay when --resource picks one value of an axis", function()
      local fields = "nodes = { cpus_per_task = { 1, 2 } }"
      assert.same({ ids(fields)[2] }, ids(fields, "--resource", "cpus_per_task=2"))
    end)

    it("are the same for an axis that is written out or computed", function()
      assert.same(
        ids [[nodes = { memory = { "1G", 512, false } }]],
        ids [[nodes = { memory = { function() return "1G" end, "{{2^9}}", function() end } }]]
      )
    end)
  end)
end)
