local core = require "tidemark.core"
local markers = require "tidemark.recipe.markers"
local runs = require "spec.job.runs"
local sandbox = require "spec.support.sandbox"
local tables = require "tidemark.util.tables"

describe("--set on a list", function()
  local box

  before_each(function()
    box = sandbox.new()
  end)

  after_each(function()
    box:remove()
  end)

  local function plan(value, assignment)
    local recipe = runs.recipe(box, ("params = { x = %s }, run = 'echo {{x ~= 0}}'"):format(value))
    local argv = { "plan", recipe, "--backend=local", "--format=json" }
    return box:tidemark(table.unpack(tables.extend(argv, assignment and { "--set", assignment })))
  end

  local function points(...)
    return core.json.decode(runs.output(plan(...))).points
  end

  local function notes(...)
    return table.concat(core.json.decode(runs.output(plan(...))).notes, "\n")
  end

  for _, case in ipairs({
    { "tm.value { 8 }", "x=[1, 2,4]", "tm.value { 1, 2, 4 }" },
    { "tm.value { 8 }", "x=[1,2], [4]", "{ { 1, 2 }, { 4 } }" },
    { "tm.value { 8 }", "x=[]", "tm.value {}" },
    { "tm.value { '1.9' }", "x=[1.10,2]", "tm.value { '1.10', '2' }" },
    { "{ { 8 }, { 9 } }", "x=[1,2]", "tm.value { 1, 2 }" },
    { "{ n = 1, list = { 8 } }", "x.list=[1,2]", "{ n = 1, list = { 1, 2 } }" },
    { "tm.value { 8 }", "x=1,2", "{ 1, 2 }" },
    { "'text'", "x=[a]", "'[a]'" },
    { "{ 8, 9 }", "x=[1,2]", "{ '[1', '2]' }" },
  }) do
    it(("%s over %s gives the points of %s"):format(case[2], case[1], case[3]), function()
      assert.same(points(case[3]), points(case[1], case[2]))
    end)
  end

  it("warns where the commas were probably meant otherwise", function()
    assert.matches("makes 3 points.*'%[1,2,4%]'", notes("tm.value { 8 }", "x=1,2,4"))
    assert.matches("no list here.*%-%-value", notes("8", "x=[1,2]"))
    assert.equal("", notes("tm.value { 8 }", "x=[1,2]") .. notes("{ 8, 9 }", "x=1,2"))
  end)

  it("refuses a list inside a list, and an empty item", function()
    for _, assignment in ipairs({ "x=[[1,2],[3]]", "x=[1,]" }) do
      assert.matches("%-%-set: x: an item of a list", plan("tm.value { 8 }", assignment).stderr)
    end
  end)
end)

describe("tm.range", function()
  it("rounds as printing 15 digits would, for random bounds", function()
    math.randomseed(13)
    for _ = 1, 2000 do
      local scale = 10.0 ^ math.random(-12, 12)
      local first = math.random(-999, 999) / 100 * scale
      local step = (math.random(2) == 1 and math.random() or math.random(99) / 100) * scale
      local last = first + 20 * step
      local decimals = 14 - math.floor(math.log(math.abs(first) + math.abs(last), 10))
      for index, value in ipairs(markers.range(first, last, step)) do
        local expected = tonumber(("%." .. decimals .. "f"):format(first + (index - 1) * step))
        if ("%q"):format(expected) ~= ("%q"):format(value) then
          error(("%q instead of %q"):format(value, expected))
        end
      end
    end
  end)
end)
