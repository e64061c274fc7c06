local tm = require "tidemark"

local function complaint(text)
  local value, message = tm.yaml.decode(text)
  assert.is_nil(value)
  return message
end

describe("tm.yaml.decode", function()
  it("reads maps, lists, blocks and dotted keys", function()
    local value = tm.yaml.decode("a.b: [1, {c: ~}]\nd:\n  - x\ne: |\n  one\n  two\nf: []\n")
    assert.same({ 1, { c = tm.json.null } }, value["a.b"])
    assert.same({ "x" }, value.d)
    assert.equal("one\ntwo\n", value.e)
    assert.equal("[]", tm.json.encode(value.f))
    assert.equal(tm.json.null, tm.yaml.decode("# nothing\n"))
    assert.same({ false }, { tm.yaml.decode("false") })
  end)

  it("types scalars as YAML 1.2 does, so a time stays a time", function()
    for text, expected in pairs({
      ["1:00:00"] = "1:00:00",
      ["2024-01-02"] = "2024-01-02",
      ["no"] = "no",
      ["True"] = true,
      ["010"] = 10,
      ["0o10"] = 8,
      ["0x1F"] = 31,
      ["0xFFFFFFFFFFFFFFFF"] = 2.0 ^ 64,
      ["2.50"] = 2.5,
      ["-1e3"] = -1000.0,
      ["-.inf"] = -math.huge,
      ["1_000"] = "1_000",
      ["."] = ".",
      ["'12'"] = "12",
      ["!!str 12"] = "12",
      ["!!int '12'"] = 12,
    }) do
      local value = tm.yaml.decode("key: " .. text).key
      assert.equal(expected, value, text)
      assert.equal(math.type(expected), math.type(value), text)
    end
  end)

  it("lets a map's own keys win over merged ones, and the first source over the next", function()
    local text = "a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc:\n  x: 3\n  <<: [*a, *b]\n"
    assert.same({ x = 3, y = 1, z = 2 }, tm.yaml.decode(text).c)
  end)

  it("reads UTF-16, Windows-1252, a byte-order mark and CRLF", function()
    for _, bytes in ipairs({ "\255\254a\0:\0 \0\233\0", "a: \233\r\n", "\u{feff}a: é\r" }) do
      assert.same({ a = "é" }, tm.yaml.decode(bytes))
    end
  end)

  it("names the line and the cause", function()
    for text, expected in pairs({
      ["a: 1\nb: 2\na: 3"] = "^line 3: 'a' is given twice, first on line 1",
      ["a:\n\tb: 1"] = "^line 2: .*indent with spaces",
      ["a: 1\nb: %j.out"] = "^line 2: .*single quotes",
      ["a: &one 1\nb: *onee"] = "^line 2: .*did you mean 'one'",
      ["a: &x 1\nb: &x [*x]"] = "^line 2: no finished anchor",
      ["a: 1\n<<: 2"] = "^line 2: << takes a map",
      ["a: 1\n---\nb: 2"] = "^line 3: a second document",
      ["a: !!python/object x"] = "^line 1: the tag 'python/object'",
      ["a: !!int x"] = "^line 1: .*!!int",
      ["a: {{b}}"] = "^line 1: a key must be text",
      ["a: 1\nb: \1"] = "^line 2: control characters",
    }) do
      assert.matches(expected, complaint(text))
    end
  end)

  it("takes 100 levels and no more, also through aliases", function()
    local function nested(depth, inside)
      return ("["):rep(depth) .. inside .. ("]"):rep(depth)
    end
    assert.is_table(tm.yaml.decode(nested(100, "1")))
    assert.matches("nested too deeply", complaint(nested(101, "1")))
    assert.matches("nested too deeply", complaint(("["):rep(1000000)))
    local text = ("a: &a %s\nb: %s"):format(nested(60, "1"), nested(60, "*a"))
    assert.matches("^line 2: nested too deeply", complaint(text))
  end)

  it("refuses aliases that stand for billions of values", function()
    local lines = { "k0: &k0 x" }
    for level = 1, 12 do
      lines[level + 1] = ("k%d: &k%d [%s]"):format(level, level, ("*k" .. level - 1):rep(10, ", "))
    end
    assert.matches("^line 7: aliases stand for more than", complaint(table.concat(lines, "\n")))
  end)
end)
