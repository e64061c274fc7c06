local T = require "tidemark.recipe.types"
local conditions = require "tidemark.recipe.conditions"
local expect = require "tidemark.run.measure.expect"
local expectations = require "tidemark.recipe.expectations"
local fields = require "tidemark.recipe.fields.expect"
local origin = require "tidemark.recipe.lua.origin"
local tables = require "tidemark.util.tables"

local POINT = {
  id = "p1",
  class = "a100",
  params = { n = 4, algo = "ring", block = "1M", opts = { depth = 2 } },
  nodes = { count = 2, label = "a100", environment = "gnu" },
}

local P = setmetatable(tables.merge(POINT.params, { nodes = POINT.nodes, type = type }), {
  __index = function(_, name)
    error(("unknown name '%s'"):format(name), 0)
  end,
})

local function row(value, more)
  return tables.merge({ name = "x", key = {}, value = value }, more)
end

local function sizes(...)
  local rows = {}
  for index, value in ipairs({ ... }) do
    rows[index] = row(value, { key = { size = 1 << (10 * index), type = "float" } })
  end
  return rows
end

-- Gives the failure, or an empty table, and what is required of the first row.
local function check(entries, rows)
  for _, entry in ipairs(entries) do
    entry.metric = entry.metric or "x"
    T.check(fields.entry, entry, origin.named("entry"))
  end
  local chosen = expectations.matcher(entries, "lab")(POINT)
  return expect.check(entries, chosen, POINT, P, rows) or {}, rows[1].required
end

local function required(entry, more)
  return (select(2, check({ entry }, { row(1, more) })))
end

local HIGHER, LOWER = { better = "higher" }, { better = "lower" }

describe("a reference", function()
  it("limits the worse side, or both if that is not known", function()
    assert.same({ value = 180, min = 171 }, required({ value = 180, tolerance = "5%" }, HIGHER))
    assert.same({ value = 180, max = 189 }, required({ value = 180, tolerance = 0.05 }, LOWER))
    assert.same({ value = 180, min = 171, max = 189 }, required({ value = 180, tolerance = "5%" }))
  end)

  it("limits both sides with a pair", function()
    for _, pair in ipairs({ { "-5%", "+150%" }, { -0.05, "150 %" }, { "−5%", "+150%" } }) do
      local both = required({ value = 100, tolerance = pair }, HIGHER)
      assert.same({ value = 100, min = 95, max = 250 }, both)
    end
    local both = required({ value = 100, tolerance = "±5%" }, HIGHER)
    assert.same({ value = 100, min = 95, max = 105 }, both)
  end)

  it("takes its tolerance from the size of a negative value, and allows none at 0", function()
    assert.same({ value = -20, min = -22 }, required({ value = -20, tolerance = "10%" }, HIGHER))
    local failure = check({ { value = 0, tolerance = "10%" } }, { row(1e-9, LOWER) })
    assert.equal("x is 1e-9, above the maximum of 0", failure.message)
  end)

  it("passes a value that is exactly at its bound", function()
    assert.same({}, (check({ { value = 1.1, tolerance = "10%" } }, { row(0.99, HIGHER) })))
    assert.same({}, (check({ { min = 0.57, unit = "s" } }, { row(570, { unit = "ms" }) })))
  end)

  it("is converted to the metric's unit, or fails", function()
    local entry = { value = 2, tolerance = "50%", unit = "GB/s" }
    assert.same({ value = 2000, min = 1000, max = 3000 }, required(entry, { unit = "MB/s" }))
    assert.matches("does not convert", check({ entry }, { row(2, { unit = "s" }) }).message)
    assert.matches("x has no unit", check({ entry }, { row(2) }).message)
  end)

  it("gives way to a more specific one, but not to another, nor do plain bounds", function()
    local function of(...)
      return (select(2, check({ ... }, { row(1, HIGHER) })))
    end
    local function reference(value, more)
      return tables.merge({ value = value, tolerance = "10%" }, more)
    end
    local by_class = reference(50, { class = "a100" })
    assert.same({ value = 50, min = 45 }, of(reference(100), by_class))
    assert.same({ value = 50, min = 45 }, of(by_class, reference(100)))
    assert.same({ value = 100, min = 90 }, of(by_class, reference(100, { params = { n = 4 } })))
    assert.same({ value = 50, min = 70 }, of({ min = 70 }, by_class))
  end)

  it("is refused if it could check nothing, or is not clear", function()
    for message, entry in pairs({
      ["a value alone checks nothing"] = { value = 1 },
      ["value, which is missing"] = { min = 1, tolerance = "5%" },
      ['"5" is not clear'] = { value = 1, tolerance = 5 },
      ['"%-5%%" is not clear'] = { value = 1, tolerance = "-5%" },
      ['"5%%,10%%" is not clear'] = { value = 1, tolerance = { "5%", "10%" } },
      ["not between min and max"] = { value = 100, min = -0.05, max = 0.1 },
      ["cannot read it"] = { min = 1, where = "n = 4" },
      ["more than 2000 bytes"] = { min = 1, where = ("n and "):rep(400) .. "n" },
    }) do
      local ok, failure = pcall(check, { entry }, { row(1) })
      assert.is_false(ok, message)
      assert.matches(message, tostring(failure))
    end
  end)
end)

describe("an entry of expect", function()
  it("applies where all its conditions hold", function()
    for _, case in ipairs({
      { "site", "lab", "other" },
      { "class", "a100", "h100" },
      { "environment", "gnu", "intel" },
      { "nodes", { count = 2 }, { count = 2, partition = "x" } },
      { "params", { n = "4", block = 1048576 }, { n = 4, algo = "tree" } },
      { "params", { opts = { depth = 2 } }, { ["opts.depth"] = 3 } },
      { "where", 'algo == "ring" and nodes.count > 1', "n > 4" },
    }) do
      assert.same({ min = 5 }, required({ min = 5, [case[1]] = case[2] }), case[1])
      assert.same({ {} }, { check({ { min = 5, [case[1]] = case[3] } }, { row(1) }) }, case[1])
    end
  end)

  it("chooses values by their keys, with sizes as people write them", function()
    for where, expected in pairs({
      ['size == "1M"'] = { false, true, false },
      ['"1M" <= size and type == "float"'] = { false, true, true },
      ["size ~= '1M' and n == 4"] = { true, false, true },
      ["key.size < 2000"] = { true, false, false },
      ['size == "1M" and n == 5'] = { false, false, false },
    }) do
      local rows = sizes(9, 9, 9)
      assert.same({}, (check({ { min = 5, where = where } }, rows)), where)
      for index, found in ipairs(rows) do
        assert.equal(expected[index], found.required ~= nil, where)
      end
    end
  end)

  it("fails if it applies to the point and no value meets it", function()
    for _, where in ipairs({ "size == 7", "size == 7 and n == 4", "n == 5 or size == 7" }) do
      local message = check({ { min = 5, where = where } }, sizes(9)).message
      assert.equal(1, message:find("'x' has no value where " .. where, 1, true))
    end
    assert.matches(
      "has no value",
      check({ { min = 5, where = 'type == "a"' } }, { row(9) }).message
    )
    assert.matches("unknown name", check({ { min = 5, where = "szie == 7" } }, sizes(9)).message)
  end)

  it("calls its functions with the point, and blames the recipe if they give no number", function()
    local function of_point(p)
      return 10 * p.n
    end
    assert.same({ min = 40 }, required({ min = of_point }))
    for message, wrong in pairs({
      ["max returned nil"] = function() end,
      ["max returned the text '5'"] = function()
        return "5"
      end,
      ["max returned %-?nan"] = function()
        return 0 / 0
      end,
      ["max raised an error: .*unknown name 'm'"] = function(p)
        return p.m
      end,
    }) do
      local failure = check({ { max = wrong } }, { row(1) })
      assert.matches("^expect%[1%]: " .. message, failure.message)
      assert.is_true(failure.is_external)
    end
  end)

  it("names the worst miss, and counts the others", function()
    local failure = check({ { value = 100, tolerance = "10%" } }, sizes(80, 100, 50, 120))
    assert.equal(
      "x size=1073741824 type=float is 50, below the minimum of 90 "
        .. "(-50.0% from the reference of 100); 2 other values missed too",
      failure.message
    )
  end)
end)

describe("a random `where`", function()
  local ATOMS = { "n == 4", "n == 5", 'algo == "a or (b"', "size == 1", "size > 1", "not (n > 4)" }

  local function random(depth)
    if depth == 0 or math.random(3) == 1 then
      return ATOMS[math.random(#ATOMS)]
    end
    local form = ({ "%s and %s", "%s or %s", "(%s or %s)", "((%s) and %s)" })[math.random(4)]
    return form:format(random(depth - 1), random(depth - 1))
  end

  local function holds(where)
    return load("local n, algo = 4, 'ring' return " .. where)()
  end

  it("leaves a point out exactly if it is false whatever its terms about keys give", function()
    math.randomseed(15)
    for _ = 1, 300 do
      local where = random(4)
      local at_best = holds((where:gsub("size %S+ 1", "true")))
      assert.equal(at_best, conditions.may_hold(where, POINT, P, {}), where)
    end
  end)
end)
