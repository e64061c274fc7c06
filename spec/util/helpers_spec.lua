local fs = require "tidemark.util.fs"
local sandbox = require "spec.support.sandbox"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local units = require "tidemark.util.units"

describe("units", function()
  it("read times", function()
    local seconds = { ["90s"] = 90, ["1h30m"] = 5400, ["1:02:03"] = 3723, ["2-01:00:00"] = 176400 }
    for written, expected in pairs(tables.merge(seconds, { [5] = 300, ["1.1h"] = 3960 })) do
      assert.equal(expected, units.time(written))
    end
    for _, written in ipairs({ "03:15", "", "5m30", "0", -1, "1:60:00", ("9"):rep(30) .. "s" }) do
      assert.is_nil((units.time(written)))
    end
  end)

  it("read sizes as binary", function()
    assert.equal(3 << 29, units.size("1.5GiB", 1))
    assert.equal(4 << 20, units.size(4, 1 << 20))
    assert.is_nil((units.size("4X", 1)))
  end)

  it("print both", function()
    assert.same(
      { "1536K", "2G", "1000" },
      tables.map({ 3 << 19, 2 << 30, 1000 }, units.format_size)
    )
    assert.same({ "0.4s", "1m00s", "1h05m" }, tables.map({ 0.4, 59.6, 3900 }, units.format_time))
  end)
end)

describe("text", function()
  it("spells numbers so that they read back", function()
    local spelled = tables.map({ 16.0, 0.1, 0.1 + 0.2, -0.0 }, text.scalar)
    assert.same({ "16", "0.1", "0.30000000000000004", "0" }, spelled)
  end)

  it("has one canonical form", function()
    assert.equal("{1:a{1:11:x}1:b2:16}", text.canonical({ b = 16.0, a = { "x" } }))
  end)

  it("escapes only what could steer a terminal", function()
    assert.equal("é\\n\\x1b", text.printable("é\n\27"))
    assert.equal("\\xff", text.printable("\255"))
  end)

  it("suggests a near name, or else lists all", function()
    assert.equal("did you mean 'size'?", text.suggest("szie", { "algo", "size" }))
    assert.equal("known: algo, size", text.suggest("threads", { "algo", "size" }))
  end)
end)

describe("tables", function()
  it("order keys, and tell lists", function()
    assert.same({ 2, 10, "a", "b" }, tables.keys({ b = 1, a = 1, [10] = 1, [2] = 1 }))
    assert.is_true(tables.is_list({ false, 2 }))
    assert.is_false(tables.is_list({ 1, nil, 3 }))
    assert.is_false(tables.is_list({ 1, a = 2 }))
  end)
end)

describe("files", function()
  local box
  before_each(function()
    box = sandbox.new()
  end)
  after_each(function()
    box:remove()
  end)

  it("match a glob in natural order, under a folder of any name", function()
    local second, tenth = box:write("a [1]*/log.2", ""), box:write("a [1]*/log.10", "")
    box:write("a [1]*/other", "")
    assert.same({ second, tenth }, fs.glob(box:path("a [1]*"), "log.*"))
  end)

  it("are replaced without a draft left behind", function()
    assert(fs.make_dirs(box:path("a/b")))
    assert(fs.replace(box:path("a/b/f"), "one\n\ntwo\nthree\n"))
    assert.same({ "f" }, fs.list(box:path("a/b")))
    assert.same({ "two", "three" }, fs.tail(box:path("a/b/f"), 2))
    assert.equal("ENOENT", select(3, fs.read(box:path("absent"))))
  end)
end)

describe("lists", function()
  it("are sorted by several keys, and keep their order where those agree", function()
    local sorted = tables.sorted_by({ "bb2", "b1", "ab3", "bb1", "a" }, function(word)
      return -#word, word:sub(1, 1)
    end)
    assert.same({ "ab3", "bb2", "bb1", "b1", "a" }, sorted)
  end)

  it("are joined, without those that are missing", function()
    local holders = { { list = { 1, 2 } }, {}, { list = { 3 } } }
    assert.same({ 1, 2, 3 }, tables.flat_map(holders, tables.field("list")))
  end)
end)
