local core = require "tidemark.core"
local laptop = require "spec.commands.laptop"

local contains, each, null = laptop.contains, laptop.each, core.json.null

describe("unranked trials", function()
  local box, data

  -- Point 1 is ranked, point 2 in part, and point 3, which is the fastest, not at all.
  local WORK = [[
    params = { n = { 1, 2, 3 } },
    repeats = 2,
    run = "echo {{n}}{{trial.repetition}}",
  ]]
  local PARSE = [[
    parse = function(text)
      return { rate = tonumber(text), unranked = tonumber(text) > 30 and "a test run" }
    end,
  ]]

  before_each(function()
    box = laptop.new()
    data = box:try(WORK .. PARSE .. [[
      unranked = function(m) return m.rate == 22 and "throttled" end,
    ]])
  end)

  after_each(function()
    box:remove()
  end)

  it("pass, and carry the reason into JSON, CSV and the table", function()
    assert.same(
      { null, null, "a test run", null, "throttled", "a test run" },
      each(data.trials, "unranked")
    )
    assert.same({ null, null, "a test run" }, each(data.points, "unranked"))
    assert.same(data, (box:json("results", "out")))
    contains(box:tidemark("results", "out", "--format", "csv").stdout, "trials/5.1,,throttled,")
    local shown = box:tidemark("results", "out")
    contains(shown.stdout, "2 passed (1 unranked)")
    contains(shown.stdout, "2 passed (unranked)")
    contains(shown.stderr, "2 trials unranked: a test run")
  end)

  it("stay out of a median that has others, and out of the order", function()
    local medians = {}
    for index, point in ipairs(data.points) do
      medians[index] = point.metrics[1].median
    end
    assert.same({ 11.5, 21, 31.5 }, medians)
    local code = [[print(table.unpack(tm.open("out"):results():sort("rate", "desc"):values("n")))]]
    assert.equal("2\t2\t1\t1\t3\t3\n", box:tidemark("-e", code).stdout)
  end)

  it("gain and lose the mark by --reparse", function()
    local function marks(fields)
      box:recipe(WORK .. [[metrics = { rate = "(.+)" },]] .. fields, "mended.lua")
      box:tidemark("results", "out", "--reparse", "mended.lua")
      return each(box:json("results", "out").points, "unranked")
    end
    assert.same({ null, null, null }, marks(""))
    assert.same({ "shared", "shared", "shared" }, marks([[unranked = "shared"]]))
  end)
end)
