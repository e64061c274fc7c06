local laptop = require "spec.commands.laptop"
local tables = require "tidemark.util.tables"

local contains = laptop.contains

-- The machine slows by 10% with each trial, and `new` always takes 20% longer than `old` would.
local DRIFTING = [==[
  params = { impl = { "old", "new" }, slow = function(p) return p.impl == "new" and 12 or 10 end },
  run = [[
    [ ! -e "$HOME/break-{{impl}}-{{trial.repetition}}" ]
    echo {{impl}} >>"$HOME/order"
    t=100000000
    for _ in $(cat "$HOME/order"); do t=$((t * 11 / 10)); done
    echo "t $((t * {{slow}}))"
  ]],
  metrics = { t = { match = [[t (\d+)]], better = "lower" } },
]==]

describe("run --paired", function()
  local box

  before_each(function()
    box = laptop.new()
  end)

  after_each(function()
    box:remove()
  end)

  local function order()
    return table.concat(box:lines("order"), " ")
  end

  it("takes turns, and gives the true ratio under a drift wherever results are shown", function()
    local data, result = box:try(DRIFTING, "--paired", "impl")
    assert.equal(0, result.code)
    assert.equal(("old new new old new old old new"):rep(3, " "), order())
    local row = data.paired[1]
    assert.same({ 1, "new", "old", 12 }, { #data.paired, row.value, row.base_value, row.pairs })
    assert.near(1.2, row.ratio, 1e-6)
    assert.near(1.2, row.ratio_ci[1], 1e-6)
    assert.near(0.2, row.ci[2], 1e-6)
    assert.same({ "worse", "ranks" }, { row.verdict, row.ci_method })

    contains(box:tidemark("results", "out").stdout, "12  1.200  1.200 to 1.200  worse\n")
    local report = box:tidemark("report", "out", "-o", "-", "--format", "markdown").stdout
    contains(report, "Paired by impl, against old: 1 worse")
    contains(report, "1.200 to 1.200")
    local code = 'print(("%.3f"):format(tm.open("out"):results().paired[1].ratio))'
    assert.equal("1.200\n", box:tidemark("-e", code).stdout)
    local one_order = box:json("results", "out", "--only", "repetition % 4 < 2").paired[1]
    assert.same({ 6, "too_few" }, { one_order.pairs, one_order.reason })
  end)

  it("leaves out a pair with a failed half, and repeats both halves on resume", function()
    box:write("break-new-2", "")
    local data, result = box:try(DRIFTING, "--paired", "impl", "--repeats", "4")
    assert.same({ 1, 3, "too_few" }, { result.code, data.paired[1].pairs, data.paired[1].reason })
    os.remove(box:path("break-new-2"))
    box:write("order", "")
    local row = box:json("resume", "out", "--failed").paired[1]
    assert.same({ "new old", 4, "worse" }, { order(), row.pairs, row.verdict })
    assert.equal(6, box:json("resume", "out", "--repeats", "6").paired[1].pairs)
  end)

  it("repeats the first half of a pair whose driver was killed", function()
    box:recipe([==[
      params = { impl = { "old", "new" } },
      run = [[echo {{impl}} >>"$HOME/order"; until [ -e "$HOME/go" ]; do sleep 0.05; done]],
    ]==])
    local driver <close> = box:start("run", "r.lua", "--dir=out", "--paired=impl", "--repeats=4")
    box:await_lines("order", 1)
    box:signal(driver, "KILL")
    box:write("go", "")
    local row = box:json("resume", "out").paired[1]
    assert.same({ 9, "seconds", 4 }, { #box:lines("order"), row.metric, row.pairs })
  end)

  it("pairs environments and rows, by key, in the members of a suite that have the axis", function()
    box:write(
      "s.lua",
      [==[
      local fields = { run = "echo 1 {{n}}; echo 2 -{{n}}", metrics = {
        v = { match = [[\d (\S+)]], reduce = "all", better = "higher" },
      } }
      return tm.suite {
        { id = "other", recipe = tm.recipe { run = "echo 1", metrics = { v = "(1)" } } },
        { id = "rows", recipe = tm.recipe { run = fields.run, metrics = fields.metrics,
          points = { { params = { impl = "a", n = 10 } }, { params = { impl = "b", n = 10.1 } },
            { params = { impl = "c", n = 20 } } } } },
      }]==]
    )
    local data, result = box:json("run", "s.lua", "--paired", "impl", "--repeats", "4")
    contains(result.stderr, "impl changes together with n")
    assert.equal(4 + 3 * 6, #data.trials)
    local rows = tables.map(data.paired, function(row)
      return ("%s %s %+.2f %s"):format(row.value, row.key.index, row.change, row.verdict)
    end)
    assert.same({ "b 1 +0.01 same", "b 2 -0.01 same", "c 1 +1.00 better", "c 2 -1.00 worse" }, rows)

    box:write("site.lua", "return tm.site { environments = { gcc = {}, clang = {} } }")
    box:recipe([[run = "true", environments = true]])
    local planned = box:tidemark("plan", "r.lua", "--site=site.lua", "--paired=environment")
    contains(planned.stderr, "24 trials")
  end)

  it("refuses what cannot be paired, and makes no run", function()
    box:recipe([[
      params = { impl = { "a", "b" }, cpus = { 1, 2 }, one = 1, twice = function() return 2 end },
      resources = { cpus_per_task = function(p) return p.cpus end }, run = "echo {{impl}}",
    ]])
    for flags, complaint in pairs({
      ["--paired imp"] = "no parameter or axis is called 'imp'; did you mean 'impl'?",
      ["--paired one"] = "one needs two values that can run, and has 1",
      ["--paired impl --set impl=a"] = "impl needs two values",
      ["--paired twice"] = "'twice' is derived",
      ["--paired cpus"] = "cannot share an allocation, since they differ in cpus_per_task",
      ["--paired impl -j 2"] = "must take turns; leave out -j",
      ["--paired impl --threshold 5"] = "the threshold",
      ["--paired impl --against out"] = "choose one",
      ["--threshold 2%"] = "needs --against or --paired",
    }) do
      local result = box:run({ "sh", "-c", "tidemark run r.lua --dir out " .. flags })
      assert.equal(2, result.code, flags)
      contains(result.stderr, complaint)
      assert.is_false(box:exists("out"))
    end
  end)
end)
