local laptop = require "spec.commands.laptop"
local tables = require "tidemark.util.tables"

local contains = laptop.contains

local RECIPE = [[params = { size = { "1M", "64M" }, ratio = 0.5 }, run = "echo 100; : {{size}}",
  metrics = { v = { match = "(.+)", better = "higher" } },]]

describe("references", function()
  local box

  local function site(fields)
    local classes = "backend = 'local', classes = { a100 = {}, h100 = {} }"
    box:write(
      "site.lua",
      ('return tm.site { name = "alps", %s, %s }'):format(classes, fields or "")
    )
  end

  local function plan(yaml, ...)
    box:write("f.yaml", "- {recipe: r, metric: v, max: 999, params: {size: 1M}}\n" .. yaml)
    return box:tidemark("plan", "r.lua", "--references", "f.yaml", ...)
  end

  local function minimums(...)
    local data, result = box:json(...)
    local found = tables.map(data.points, function(point)
      local required = point.metrics[1].required
      return type(required) == "table" and required.min
    end)
    return found, result
  end

  before_each(function()
    box = laptop.new()
    box.env.TIDEMARK_SITE = box:path("site.lua")
    box:recipe(RECIPE)
    site()
  end)

  after_each(function()
    box:remove()
  end)

  it("hold together from the recipe, the site and the flag, also beside functions", function()
    box:recipe(RECIPE .. 'references = "own.yaml", check = function() return true end', "d/r.lua")
    box:write("d/own.yaml", "- {metric: v, min: 10}")
    box:write(
      "s.yaml",
      "- {recipe: r, metric: v, min: 20}\n- {recipe: r, site: b, metric: v, min: 30}"
    )
    box:write(
      "f.yaml",
      "- {metric: v, value: 200, tolerance: 5 %, params: {size: 64M, ratio: .50}}"
    )
    site('references = "s.yaml"')
    local found, result = minimums("run", "d/r.lua", "--references", "f.yaml")
    assert.same({ { 20, 190 }, 1 }, { found, result.code })
    contains(result.stderr, "as set in f.yaml:1")
    contains(result.stderr, "tidemark results --references f.yaml")
  end)

  it("stay as they were frozen, until a command takes the files up", function()
    box:recipe(RECIPE .. 'references = "own.yaml"')
    box:write("own.yaml", "- {metric: v, min: 10, params: {size: 1M}}")
    box:write("f.yaml", "- {metric: v, min: 20, where: size ~= '1M'}")
    box:tidemark("run", "r.lua", "--references", "f.yaml")
    box:write("own.yaml", "- {metric: v, min: 11, params: {size: 1M}}")
    box:write("f.yaml", "- {metric: v, min: 121, where: size ~= '1M'}")
    assert.same({ 10, 20, 20 }, (minimums("resume", "--set", "size=2M")))
    local found, result = minimums("results", "--reparse", "r.lua")
    assert.same({ 11, 20, 20 }, found)
    contains(result.stderr, "f.yaml has changed, and the run keeps its old entries")
    found, result = minimums("resume", "--reload")
    assert.same({ { 11, 121, 121 }, 1 }, { found, result.code })
    box:write("own.yaml", "- {metric: v, min: 12, params: {size: 1M}}")
    assert.same({ 12, 121, 121 }, (minimums("results", "--references", "own.yaml")))
    box:write("g.yaml", "- {metric: v, min: 22, params: {size: 2M}}")
    found, result = minimums("results", "--references", "g.yaml")
    assert.same({ { 12, false, 22 }, 0 }, { found, result.code })
    assert.same({ 12, false, 22 }, (minimums("resume", "--reload")))
  end)

  it("are never dropped because their copy in the run is gone", function()
    box:write("f.yaml", "- {metric: v, min: 200}")
    box:tidemark("run", "r.lua", "--references", "f.yaml", "--dir", "out")
    box:run({ "rm", "-r", "out/references" })
    local result = box:tidemark("resume", "out", "--failed")
    assert.equal(2, result.code)
    contains(result.stderr, "is gone or was edited")
  end)

  it("find a recipe of a library by its id, wherever the run starts", function()
    box:recipe(RECIPE, "lib/net/r.lua")
    box:recipe(RECIPE, "lib/gpu/r.lua")
    box:write("f.yaml", "- {recipe: net/r, metric: v, min: 1}")
    for target, without in pairs({ lib = 2, ["lib/net"] = 0, ["lib/net/r.lua"] = 0 }) do
      local counts = box:json("plan", target, "--references", "f.yaml").references
      assert.same({ with = 2, without = without }, counts)
    end
    box:write("f.yaml", "- {recipe: r, metric: v, min: 1}")
    contains(box:tidemark("plan", "lib", "--references", "f.yaml").stderr, "write the whole id")
    box:write(
      "f.yaml",
      "- {recipe: net/r, metric: v, min: 1}\n- {recipe: gpu/r, metric: w, min: 1}"
    )
    local data = box:json("run", "lib", "--references", "f.yaml")
    assert.same({ "failed", "passed", "passed" }, laptop.each(data.trials, "status"))
    assert.equal(0, box:tidemark("plan", "lib", "--references=f.yaml", "--select=net/*").code)
  end)

  for conditions, outcome in pairs({
    ["metric: w"] = { 2, "f.yaml:2: metric: no metric is called 'w'; did you mean 'v'?" },
    ["params: {sise: 1M}"] = { 2, "no parameter 'sise'; did you mean 'size'?" },
    ["where: sise == 1"] = { 2, "did you mean 'size'?" },
    ["site: alps, class: a10"] = { 2, "the site has no class 'a10'; did you mean 'a100'?" },
    ["site: alps, environment: gnu"] = { 2, "the site has no environment 'gnu'" },
    ["class: h100"] = { 2, "no point has the class 'h100'" },
    ["params: {size: 46M}"] = {
      2,
      "size=46M, so this bound on v checks nothing; did you mean '64M'",
    },
    ["nodes: {count: 2}"] = { 2, "no point has nodes.count=2" },
    ["where: size == '2M'"] = { 2, "f.yaml:2: where: its where holds for no point" },
    ["where: backend == 'slurm'"] = { 0, "f.yaml:2: its where holds for no point" },
    ["label: fast"] = { 0, "no point has the label 'fast'" },
    ["site: alsp"] = { 0, "did you mean 'alps'?" },
    ["recipe: rr"] = { 0, "did you mean 'r'?" },
    ["recipe: other, site: daint"] = { 0, "f.yaml also has entries for other recipes (other)" },
  }) do
    it("are checked when planning: " .. conditions, function()
      local result = plan(("- {min: 1, metric: v, expect: [{%s}]}"):format(conditions))
      assert.equal(outcome[1], result.code)
      contains(result.stderr, outcome[2])
    end)
  end

  it("are not named for the points that flags leave out, unless they are misspelt", function()
    local yaml = "- {metric: v, min: 1, expect: [{params: {size: 64M}}, {where: size ~= '1M'}]}"
    contains(plan("- {metric: v, min: 1, where: size == 2}", "--set=ratio=1").stderr, "no point")
    assert.not_matches("nothing", plan("- {metric: v, min: 1, class: h100}", "--only=true").stderr)
    for _, flag in ipairs({ "--set=size=1M", "--only=size == '1M'" }) do
      assert.not_matches("checks nothing", plan(yaml, flag).stderr)
      contains(plan(yaml:gsub("64M", "46M"), flag).stderr, "did you mean '64M'")
    end
    assert.equal(0, plan(yaml:gsub("64M", "2M"), "--set=size=1M").code)
    assert.equal(2, plan(yaml:gsub("64M", "2M"), "--only=size == '1M'").code)
    contains(plan("").stderr, "references: for 1 of 2 points; none for 1 node, ratio=0.5 size=64M")
  end)

  it("are checked in a recipe's own expect, also by --reparse", function()
    box:tidemark("run", "r.lua")
    box:recipe(RECIPE .. 'expect = { { metric = "v", min = 1, params = { size = "46M" } } }')
    contains(
      box:tidemark("plan", "r.lua").stderr,
      "r.lua:3: expect[1].params: no point has size=46M"
    )
    contains(box:tidemark("results", "--reparse", "r.lua").stderr, "no point has size=46M")
    box:recipe(RECIPE .. 'expect = { { metric = "v", min = function() end } }')
    contains(box:tidemark("plan", "r.lua").stderr, "expect[1]: min returned nil")
  end)

  it("are refused only if no other site, and no other recipe, could use them", function()
    local function code(fields, entry, target)
      box:recipe(('%s %s expect = { { metric = "v", min = 1, %s } }'):format(RECIPE, fields, entry))
      local result = box:tidemark("plan", target or "r.lua")
      contains(result.stderr, "checks nothing")
      return result.code
    end
    local CLASSES = 'nodes = { each = "class" },'
    assert.equal(2, code('nodes = { "a100" },', 'class = "a10"'))
    assert.equal(0, code(CLASSES, 'class = "v100"'))
    assert.equal(2, code(CLASSES, 'params = { size = "2M" }'))
    assert.equal(0, code("environments = true,", 'environment = "gnu"'))
    assert.equal(0, code("", 'label = "fast"'))
    local DROPS = 'where = function(p) return p.size == "1M" end,'
    assert.equal(0, code(DROPS, 'params = { size = "64M" }'))
    assert.equal(2, code(DROPS, 'params = { size = "64M" }, site = "alps"'))
    assert.equal(2, code(DROPS, 'params = { size = "2M" }'))
    box:write("small.lua", 'return tm.load("r.lua"):with { params = { size = "1M" } }')
    assert.equal(0, code("", 'params = { size = "64M" }', "small.lua"))
    box:write(
      "site.lua",
      "return tm.site { name = 'alps', classes = { a = { params = { cc = 'a' } } } }"
    )
    assert.equal(0, code(CLASSES, 'params = { cc = "b" }'))
    assert.equal(2, code(CLASSES, 'params = { cc = "b" }, site = "alps"'))
  end)

  it("name the lines to delete once a point has left the recipe", function()
    box:tidemark("run", "r.lua", "--dir", "out")
    box:tidemark("baseline", "out", "-o", "f.yaml")
    site('references = "f.yaml"')
    box:recipe((RECIPE:gsub("0.5", "0.6")))
    local result = box:tidemark("run", "r.lua", "--quiet")
    assert.equal(2, result.code)
    contains(result.stderr, "f.yaml:7: params: no point has ratio=0.5")
    contains(
      result.stderr,
      "delete the entry or group that has this line, and likewise at f.yaml:14"
    )
  end)

  it("refuse a given file that checks nothing, and warn of a site's", function()
    box:write("f.yaml", "- {recipe: r, site: daint, metric: v, min: 1}")
    local complaint = "f.yaml: no entry applies to this run, so it checks nothing; it has entries "
      .. "for other sites (daint; this is 'alps')"
    local result = box:tidemark("run", "r.lua", "--references", "f.yaml")
    assert.same({ 2, false }, { result.code, box:exists("tidemark-runs") })
    contains(result.stderr, complaint)
    site('references = "f.yaml"')
    result = box:tidemark("run", "r.lua", "--quiet")
    assert.equal(0, result.code)
    contains(result.stderr, complaint)
    assert.equal(2, box:tidemark("results", "--references", "f.yaml").code)
  end)

  it("are options in Lua, also for a recipe that has no file", function()
    box:write("f.yaml", "- {metric: v, min: 2}")
    box:write("g.yaml", "- {metric: v, min: 1}")
    local result = box:tidemark(
      "-e",
      [[local recipe = { run = "true", metrics = { v = { value = function() return 1 end } } }
      local run = tm.run(recipe, { references = "f.yaml" })
      print(run:status().ok, run:results({ references = "g.yaml" }).trials[1].status)]]
    )
    assert.equal("false\tpassed\n", result.stdout, result.stderr)
  end)
end)
