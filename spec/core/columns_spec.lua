local core = require "tidemark.core"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local columns, matrix = core.columns, core.matrix

local EDGE = math.maxinteger // 2
local VALUES = { 0, 1, -1, 9, 10, -10, 1.0, 0.0, -0.0, 0.1, 1e300, "1", "", "a\0b", true, false }
tables.extend(VALUES, { EDGE, EDGE + 1, -EDGE - 1, -EDGE - 2, math.maxinteger, math.mininteger })
-- The integer has the bits of the float.
tables.extend(VALUES, { 4.0, 0x4010000000000000, ("long"):rep(20), { 1, 2 }, { x = { y = 1 } } })

local function exact(value)
  return type(value) == "table" and value or ("%q"):format(value)
end

describe("columns", function()
  it("give back each record as it was put, with the kind of each number", function()
    math.randomseed(15)
    local by_name, records = {}, {}
    for row = 1, 500 do
      records[row] = {}
      for _ = 1, math.random(0, 4) do
        records[row]["f" .. math.random(1 + row // 100)] = VALUES[math.random(#VALUES)]
      end
      columns.put(by_name, row, records[row])
    end
    for row, record in ipairs(records) do
      local read = columns.get(by_name, row)
      assert.same(tables.keys(record), tables.keys(read))
      for name, value in pairs(record) do
        assert.equal(exact(value), exact(read[name]))
      end
    end
  end)

  it("keep a value once, and can be read with others in the values' places", function()
    local column = columns.new()
    column[2] = "a"
    for row, value in ipairs({ 7, "b", "a" }) do
      column[row + 2] = value
    end
    assert.same({ { "a", "b" }, true }, { columns.values(column) })
    local function cells(stored)
      return { stored[1], stored[2], stored[3], stored[4], stored[5], stored[6] }
    end
    assert.same({ nil, "A", 7, "B", "A" }, cells(columns.mapped(column, { "A", "B" })))
    assert.same({ nil, "A", nil, "B", "A" }, cells(columns.mapped(column, { "A", "B" }, true)))
  end)

  it("refuse to change a row, and a text that is not their digits", function()
    local ids = columns.new(4)
    ids[1] = "00af"
    assert.equal("00af", ids[1])
    for row, id in pairs({ "00b0", "00AF", "af", "00afx" }) do
      assert.has_error(function()
        ids[row] = id
      end)
    end
  end)

  it("share one copy among equal records only", function()
    local seen, list = {}, {}
    local records = { {}, { a = 1 }, { a = 1.0 }, { a = "1" }, { b = 1 }, { a = 1, b = false } }
    tables.extend(records, { { a = list }, { a = {} }, { a = ("long"):rep(20) } })
    local copies = tables.map(records, function(record)
      return columns.intern(seen, record)
    end)
    assert.same(records, copies)
    assert.equal(#records, #tables.keys(tables.set(copies)))
    for index, record in ipairs(records) do
      local again = tables.merge(record, { id = index })
      assert.equal(copies[index], columns.intern(seen, again, { id = true }))
    end
  end)
end)

describe("the matrix", function()
  it("is gone through with the last name changing fastest", function()
    local found = {}
    for combination in matrix.combinations({ "a", "b" }, { { false, true }, { 1, 2 } }) do
      found[#found + 1] = text.assignments(combination)
    end
    assert.same({ "a=false b=1", "a=false b=2", "a=true b=1", "a=true b=2" }, found)
    local of_nothing = matrix.combinations({}, {})
    assert.same({}, of_nothing())
    assert.is_nil(of_nothing())
  end)

  it("gives ids that hash the canonical text of any value", function()
    local spelled = tables.memo(text.canonical, 3)
    for _, value in ipairs(VALUES) do
      local given = { n = value, a_longer_name = 1 }
      local expected = core.system.sha256(text.canonical(given) .. "{}"):sub(1, 12)
      assert.equal(expected, matrix.id(given, { "a_longer_name", "n" }, spelled, "{}"))
    end
  end)
end)
