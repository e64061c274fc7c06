local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local samples = require "spec.support.samples"
local tables = require "tidemark.util.tables"

local decode = core.toml.decode

local function value(text)
  return assert(decode("v = " .. text)).v
end

local function refusal(text)
  local document, message = decode(text)
  assert.is_nil(document, text)
  return message
end

local function bits(number)
  return ("%s %a"):format(math.type(number), number)
end

local DOCUMENT = [==[
# A comment
name = "a"   # another
"quoted key".'x.y' = [
  1,   # one
  [2.5, true],
  { z = 'C:\dir', a.b = false },
]

[table.inner]
when = 2027-01-31 07:30:00.25z

[[row]]
text = """
one
two"""
[row.part]
n = 1
[[row]]
[table]
n = 0xff
]==]

describe("core.toml.decode", function()
  it("reads a document", function()
    assert.same({
      name = "a",
      ["quoted key"] = { ["x.y"] = { 1, { 2.5, true }, { z = [[C:\dir]], a = { b = false } } } },
      table = {
        inner = { when = { type = "datetime", text = "2027-01-31T07:30:00.25Z" } },
        n = 255,
      },
      row = { { text = "one\ntwo", part = { n = 1 } }, {} },
    }, (decode(DOCUMENT)))
    assert.same({}, (decode("")))
  end)

  it("reads the same from a file saved on Windows", function()
    assert.same((decode(DOCUMENT)), (decode("\u{feff}" .. DOCUMENT:gsub("\n", "\r\n"))))
  end)

  it("gives the line of each key and item, and the order of keys", function()
    local document, lines, keys = decode(DOCUMENT)
    assert.same({ name = 2, ["quoted key"] = 3, table = 9, row = 12 }, lines[document])
    assert.same({ 4, 5, 6 }, lines[document["quoted key"]["x.y"]])
    assert.same({ 12, 18 }, lines[document.row])
    assert.same({ text = 13, part = 16 }, lines[document.row[1]])
    assert.same({ "name", "quoted key", "table", "row" }, keys[document])
    assert.same({ "z", "a" }, keys[document["quoted key"]["x.y"][3]])
  end)

  it("keeps an empty array apart from an empty table", function()
    assert.equal('{"a":[],"t":{}}', core.json.encode((decode("a = []\nt = {}"))))
  end)

  it("reads numbers exactly", function()
    for text, number in pairs({
      ["+1_000"] = 1000,
      ["-0"] = 0,
      ["16.0"] = 16.0,
      ["-0.0"] = -0.0,
      ["1e0_2"] = 100.0,
      ["0.1"] = 0.1,
      ["-2_5.0_5E-1"] = -2.505,
      ["0xdead_BEEF"] = 0xdeadbeef,
      ["0o17"] = 15,
      ["0b101"] = 5,
      ["-inf"] = -math.huge,
      ["9223372036854775807"] = math.maxinteger,
      ["-9223372036854775808"] = math.mininteger,
      ["0x7fffffffffffffff"] = math.maxinteger,
    }) do
      assert.equal(bits(number), bits(value(text)), text)
    end
    assert.not_equal(value("nan"), value("nan"))
  end)

  it("reads strings", function()
    assert.equal('\b\t\n\f\r"\\\0é💀', value([["\b\t\n\f\r\"\\\u0000\u00e9\U0001F480"]]))
    assert.equal("ab", value('"""a\\  \n\n   b"""'))
    assert.equal('""a""', value('"""""a"""""'))
    assert.equal("a\\\n'", value("'''\na\\\n''''"))
  end)

  it("reads dates and times", function()
    for text, kind in pairs({
      ["2028-02-29"] = "date-local",
      ["23:59:60"] = "time-local",
      ["2000-02-29T00:00:00"] = "datetime-local",
      ["2027-01-01T00:00:00-08:30"] = "datetime",
    }) do
      assert.same({ kind, text }, { value(text).type, tostring(value(text)) })
    end
  end)

  it("says where and why it refuses", function()
    local needs_quotes = "expected a value; text needs straight quotes around it"
    for text, message in pairs({
      ["a = 1\n\n a = 2"] = "line 3, column 2: 'a' is already defined, on line 1",
      ["[t]\n[t]"] = "line 2, column 1: 't' is already defined, on line 1",
      ["t = {}\n[t.u]"] = "line 2, column 1: 't' is already defined, on line 1",
      ["t = []\n[[t]]"] = "line 2, column 1: 't' is already defined, on line 1",
      ["t.u = 1\n[t]"] = "line 2, column 1: 't' is already defined, on line 1",
      ["[a.b]\n[a]\nb.c = 1"] = "line 3, column 1: 'b' is already defined, on line 1",
      ["size = 4G"] = "line 1, column 8: " .. needs_quotes,
      ["net = infiniband"] = "line 1, column 7: " .. needs_quotes,
      ["'é' = “a”"] = "line 1, column 7: " .. needs_quotes,
      ["a = 'b\nc'"] = "line 1, column 5: this string is not closed on its line",
      ['a = """b\nc'] = "line 1, column 5: this string is never closed",
      ['a = "\\ud800"'] = "line 1, column 6: this escape is no Unicode character",
      ["a = 007"] = "line 1, column 5: a number cannot start with 0",
      ["a = 1__0"] = "line 1, column 7: expected a digit",
      ["a = 1e999"] = "line 1, column 5: this number is too large",
      ["a = 9223372036854775808"] = "line 1, column 5: this integer does not fit in 64 bits",
      ["a = 0x8000000000000000"] = "line 1, column 5: this integer does not fit in 64 bits",
      ["a = 10:30"] = "line 1, column 5: expected a time such as 07:30:00",
      ["a = [1 2]"] = "line 1, column 8: expected ',' or ']'",
      ["a = {\nb = 1 }"] = "line 1, column 6: a table in braces must be on one line",
      ["a = 1 b = 2"] = "line 1, column 7: expected the end of the line",
      ["a: 1"] = "line 1, column 2: expected '=' after the key",
      ["[[a]"] = "line 1, column 5: expected ']]'",
      ["a = 1\0"] = "line 1, column 6: a control character",
      ["a = 1\rb = 2"] = "line 1, column 6: a carriage return without a line feed",
      ["# caf\xe9"] = "line 1, column 6: this is not UTF-8; save the text as UTF-8",
      ["\xff\xfea\0"] = "line 1, column 1: the text is UTF-16; save it as UTF-8",
    }) do
      assert.equal(message, refusal(text))
    end
    assert.matches("expected a date", refusal("a = 2100-02-29"))
  end)

  it("nests 200 levels deep, in whichever way, and no deeper", function()
    for _, nested in ipairs({
      function(levels)
        return "a = " .. ("["):rep(levels) .. ("]"):rep(levels)
      end,
      function(levels)
        return "a = " .. ("{a = "):rep(levels) .. "1" .. ("}"):rep(levels)
      end,
      function(levels)
        return ("a."):rep(levels) .. "a = 1"
      end,
      function(levels)
        return "[[a]]\n[" .. ("a."):rep(levels - 3) .. "a]\nb = []"
      end,
    }) do
      assert.is_table(decode(nested(200)))
      assert.matches("nested more than 200 levels deep", refusal(nested(201)))
      assert.matches("nested more than 200 levels deep", refusal(nested(100000)))
    end
  end)

  it("answers every cut and damaged text with a table or a place", function()
    math.randomseed(1)
    local marks = "\"'\\[]{}=.,#\n\r_-:e0 \0\xc3"
    for length = 0, #DOCUMENT do
      local head, pick = DOCUMENT:sub(1, length), math.random(#marks)
      local mark = marks:sub(pick, pick)
      for _, text in ipairs({ head, head .. mark, head .. mark .. DOCUMENT:sub(length + 2) }) do
        local document, message = decode(text)
        assert.truthy(document or message:find("^line %d+, column %d+: %S"), text)
      end
    end
  end)
end)

describe("tm.toml.decode", function()
  it("returns the document alone, or nil and a message", function()
    local toml = require("tidemark").toml
    assert.same({ { a = 1 } }, { toml.decode("a = 1") })
    assert.same({ nil, "line 1, column 1: expected a key" }, { toml.decode("= 1") })
  end)
end)

describe("the public TOML suite", function()
  if not samples.read("toml/SOURCES.tsv") then
    return pending("needs the samples")
  end

  local function files(folder)
    local dir = samples.dir .. "/toml/" .. folder
    return tables.extend(fs.glob(dir, "*.toml"), fs.glob(dir, "*/*.toml"))
  end

  local SPECIAL_FLOATS = { inf = math.huge, ["+inf"] = math.huge, ["-inf"] = -math.huge }

  -- The suite writes each value as { type, value }, with the value as text.
  local function comparable(kind, text)
    if kind == "float" and text:find("nan") then
      text = "nan"
    elseif kind == "float" then
      text = ("%a"):format(
        SPECIAL_FLOATS[text] or tonumber(text:find("[.eE]") and text or text .. ".0")
      )
    elseif kind:find("time") then
      text = text:gsub("(%.%d-)0+%f[%D]", "%1")
    end
    return kind .. " " .. text
  end

  local function convert(node, leaf)
    local converted = leaf(node)
    if not converted then
      converted = { is_array = getmetatable(node) == getmetatable(core.json.array {}) }
      for key, item in pairs(node) do
        converted["." .. key] = convert(item, leaf)
      end
    end
    return converted
  end

  local function expected_leaf(node)
    return type(node.type) == "string" and comparable(node.type, node.value)
  end

  local function decoded_leaf(node)
    if math.type(node) == "float" then
      return comparable("float", ("%.17g"):format(node))
    elseif type(node) ~= "table" then
      local kind = math.type(node) or type(node):gsub("boolean", "bool")
      return comparable(kind, tostring(node))
    end
    return (getmetatable(node) or {}).__name == "tidemark.date" and comparable(node.type, node.text)
  end

  it("reads each valid file as the suite says", function()
    assert.is_true(#files("valid") > 100)
    for _, path in ipairs(files("valid")) do
      local document, message = decode(fs.read(path))
      assert.is_table(document, ("%s: %s"):format(path, message))
      local expected = core.json.decode(fs.read((path:gsub("toml$", "json"))))
      assert.same(convert(expected, expected_leaf), convert(document, decoded_leaf), path)
    end
  end)

  it("refuses each invalid file", function()
    assert.is_true(#files("invalid") > 200)
    for _, path in ipairs(files("invalid")) do
      assert.is_nil(decode(fs.read(path)), path)
    end
  end)
end)
