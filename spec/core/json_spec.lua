local json = require("tidemark.core").json

local function bits(number)
  return ("%s %a"):format(math.type(number), number)
end

describe("core.json.decode", function()
  it("reads every kind of value", function()
    local text = '\u{feff} {"a": [1, -2.5, true, false, null],\r\n\t"b": {"": "é"}} '
    assert.same({ a = { 1, -2.5, true, false, json.null }, b = { [""] = "é" } }, json.decode(text))
    assert.same({ false }, { json.decode("false") })
  end)

  it("keeps integers and floats apart", function()
    for text, number in pairs({
      ["16"] = 16,
      ["16.0"] = 16.0,
      ["1E+2"] = 100.0,
      ["-0.0"] = -0.0,
      ["9223372036854775807"] = math.maxinteger,
      ["-9223372036854775808"] = math.mininteger,
      ["9223372036854775808"] = 2.0 ^ 63,
      ["18446744073709551617"] = 2.0 ^ 64,
    }) do
      assert.equal(bits(number), bits(json.decode(text)))
    end
  end)

  it("rounds as Lua does", function()
    math.randomseed(1)
    for _ = 1, 5000 do
      local whole = math.random(0, 1 << math.random(40))
      local text = ("%d.%d"):format(whole, math.random(0, 1 << math.random(40)))
      assert.equal(tonumber(text), json.decode(text))
    end
  end)

  it("reads escapes", function()
    local text = [["\"\\\/\b\f\n\r\t\u0000\u00E9\u20ac\ud83d\udc80\udcff"]]
    assert.equal('"\\/\b\f\n\r\t\0é€\u{1f480}\255', json.decode(text))
  end)

  it("lets the last of two equal names win", function()
    assert.same({ a = 2 }, json.decode('{"a":1,"a":2}'))
  end)

  it("refuses what RFC 8259 does, also in a skipped or shared member", function()
    local malformed = [[
      01 -01 - +1 1. .5 1e 1e+ 0x10 1e999 NaN Infinity tru nul True 'a' [1,] [,1] [1 [1} {a:1}
      {"a"} {"a":} {"a":1,} {1:2} "a "\x" "\u12" "\ud800" "\udc00" "\ud800\u0041" "\ /**/1
    ]] .. '"\1" "\255" "\xc0\x80" "\xed\xa0\x80" "\xf4\x90\x80\x80" "\xe2\x82" 1\0 "\\\0"'
    for text in malformed:gmatch("%S+") do
      assert.is_nil(json.decode(text), text)
      assert.is_nil(json.decode('{"x":' .. text .. "}", "x"), text)
      assert.is_nil(json.decode('{"x":[' .. text .. "]}", nil, { x = {} }), text)
    end
  end)

  it("tells each byte from plain text, wherever in a string it stands", function()
    for byte = 0, 255 do
      local is_plain = byte >= 32 and byte < 128 and byte ~= 34 and byte ~= 92
      for before = 0, 17 do
        local inside = ("x"):rep(before) .. string.char(byte) .. ("x"):rep(17 - before)
        assert.equal(is_plain and inside or nil, (json.decode('"' .. inside .. '"')))
      end
    end
  end)

  it("names the place and the cause", function()
    assert.same({ nil, "line 2, column 7: expected ',' or ']'" }, { json.decode('[\n  "é" 2]') })
    local at_end = "line 1, column 1: expected a value at the end of the text"
    assert.same({ nil, at_end }, { json.decode("") })
  end)

  it("refuses a line torn at any byte", function()
    local line = '{"id":12,"m":[{"v":-1.5e3,"ok":true,"n":null}],"s":"é\\ud83d\\ude00"}'
    assert.is_table(json.decode(line))
    for length = 0, #line - 1 do
      assert.is_nil(json.decode(line:sub(1, length)))
      assert.is_nil(json.decode(line:sub(1, length), "m"))
    end
  end)

  it("limits nesting", function()
    local deepest = ("["):rep(200) .. ("]"):rep(200)
    assert.equal(deepest, json.encode(json.decode(deepest)))
    assert.matches("column 201: nested too deeply", select(2, json.decode(("["):rep(100000))))
    assert.error_matches(function()
      json.encode({ (json.decode(deepest)) })
    end, "nested too deeply")
  end)

  it("skips a member of the outermost object only", function()
    assert.same({ a = { m = 1 }, z = 2 }, json.decode('{"a":{"m":1},"m":[{"b":2}],"z":2}', "m"))
    assert.same({ { m = 1 } }, json.decode('[{"m":1}]', "m"))
  end)

  it("builds equal values of the shared members once", function()
    local text = '[{"m":[1],"n":[1]},{"m":[1],"n":[1]},{"m":[1.0]},{"m":2},{"o":{"m":{"m":[]}}}]'
    local shared = { m = {} }
    local first, second = json.decode(text, nil, shared), json.decode(text, nil, shared)
    assert.equal(text, json.encode(first))
    assert.equal(text, json.encode(second))
    assert.equal(first[1].m, first[2].m)
    assert.equal(first[5].o.m, second[5].o.m)
    assert.not_equal(first[1].n, first[2].n)
  end)
end)

describe("core.json.decode_lines", function()
  it("reads each line as `decode` does, until one is not a whole value", function()
    local good = '\u{FEFF}{"a":1,"m":2}\r\n false \n[]\n'
    for _, rest in ipairs({ "", "1", "\n1\n", "[\n1]\n", "1 2\n", '{"a":[1,\n', "1\0\n" }) do
      local values, length = json.decode_lines(good .. rest, "m")
      assert.same({ { { a = 1 }, false, {} }, #good }, { values, length }, rest)
    end
  end)
end)

describe("core.json.encode", function()
  it("sorts keys by their bytes", function()
    local value = { b = 1, ab = { json.null, false }, a = "x", B = {}, c = json.array({}) }
    assert.equal('{"B":{},"a":"x","ab":[null,false],"b":1,"c":[]}', json.encode(value))
  end)

  it("writes the nulls that an object was filled with", function()
    local object = { a = false, c = 1 }
    local filled = json.filled(object, { a = json.null, b = json.null })
    assert.equal('{"a":false,"b":null,"c":1}', json.encode(filled))
    assert.same({ a = false, c = 1 }, object)
  end)

  it("indents", function()
    local text = json.encode({ a = { 1, 2 }, b = {} }, { indent = 2 })
    assert.equal('{\n  "a": [\n    1,\n    2\n  ],\n  "b": {}\n}', text)
  end)

  it("writes the shortest float", function()
    local floats = [[
      0.0 -0.0 16.0 0.1 0.0001 1e-5 181.2 0.30000000000000004 1000000000000000.0 1e16 1e23
      5e-324 1.7976931348623157e308 5.684341886080802e-14 -2.5e-7
    ]]
    for text in floats:gmatch("%S+") do
      assert.equal(text, json.encode(tonumber(text)))
    end
  end)

  it("writes a float of up to 15 digits with just those", function()
    math.randomseed(3)
    for _ = 1, 20000 do
      local digits = math.random(0, math.tointeger(10 ^ math.random(0, 14)) - 1) * 10
        + math.random(9)
      local number = tonumber(("%de%d"):format(digits, math.random(-30, 10)))
      local text = json.encode(number)
      assert.equal(number, tonumber(text))
      assert.equal(tostring(digits), text:gsub("%.", ""):match("^0*(%d*[1-9])"))
    end
  end)

  it("writes any integer", function()
    local text = "[0,-1,10,9223372036854775807,-9223372036854775808]"
    assert.equal(text, json.encode({ 0, -1, 10, math.maxinteger, math.mininteger }))
  end)

  it("writes a mapped list in pieces, each item being made when its turn comes", function()
    local numbers, whole, pieces, written_before = {}, {}, {}, nil
    for index = 1, 10000 do
      numbers[index], whole[index] = index, { n = index }
    end
    local lazy = json.mapped(numbers, function(number)
      written_before = #pieces
      return { n = number }
    end)
    local function write(piece)
      table.insert(pieces, piece)
    end
    json.encode({ a = lazy, b = json.mapped({}, error) }, { indent = 2, write = write })
    assert.equal(
      json.encode({ a = whole, b = json.array({}) }, { indent = 2 }),
      table.concat(pieces)
    )
    assert.is_true(written_before > 1)
  end)

  it("reads back any float and any bytes", function()
    math.randomseed(2)
    for _ = 1, 5000 do
      local bytes = string.pack("j", math.random(0))
      local text = json.encode(bytes)
      assert.truthy(utf8.len(text))
      assert.equal(bytes, json.decode(text))
      local number = string.unpack("d", bytes)
      if math.abs(number) < math.huge then
        assert.equal(bits(number), bits(json.decode(json.encode(number))))
      end
    end
    assert.equal([["é/\n\u0001\udcff"]], json.encode("é/\n\1\255"))
  end)

  it("reads back tables of any size", function()
    local list, map = {}, {}
    for i = 1, 100 do
      list[i], map["key" .. i] = i, { i }
      assert.same({ list, map }, json.decode(json.encode({ list, map })))
    end
  end)

  it("raises with the path to what JSON cannot hold", function()
    local cycle = {}
    cycle.again = cycle
    for what, value in pairs({
      ["NaN"] = 0 / 0,
      ["infinity"] = -math.huge,
      ["a function"] = print,
      ["a userdata"] = io.stdout,
      ["a cycle"] = cycle,
      ["a list with gaps"] = { [1] = 1, [3] = 3 },
      ["a list with named keys"] = { 1, a = 2 },
      ["the key 0"] = { [0] = 1 },
      ["the key 1.5"] = { [1.5] = 1 },
    }) do
      local _, message = pcall(json.encode, { rows = { 1, { value = value } } })
      assert.matches("JSON cannot hold " .. what .. " at rows[2].value", message, 1, true)
    end
  end)
end)

describe("core.json.documents", function()
  it("finds documents of one line or many among other lines", function()
    local output = '[INFO] begun\n {"a": 1}\n{\n"b": [\n"}"\n]\n}\ndone'
    assert.same({ { a = 1 }, { b = { "}" } } }, json.documents(output))
    assert.same({}, json.documents("none\n"))
  end)

  it("finds random documents in a log, and notices a last one that lacks its end", function()
    local noise = { "", "[INFO] {", "done }", '"', "]" }
    local strings = { "{", "}", "[", "]", '"', "\\", '\\"}', "\n}" }
    for seed = 1, 300 do
      math.randomseed(seed)
      local documents, lines = {}, { "begun" }
      for index = 1, math.random(4) do
        local value = strings[math.random(#strings)]
        for _ = 1, math.random(0, 3) do
          value = math.random(2) == 1 and { value } or { [strings[math.random(#strings)]] = value }
        end
        documents[index] = math.random(2) == 1 and { a = value } or { { a = value } }
        lines[#lines + 1] = noise[math.random(#noise)]
        lines[#lines + 1] = json.encode(documents[index], { indent = index % 2 == 0 and 2 or nil })
      end
      local output = table.concat(lines, seed % 2 == 0 and "\n" or "\r\n")
      assert.same(documents, json.documents(output), "seed " .. seed)
      assert.is_nil(json.documents(output:sub(1, -2)), "seed " .. seed)
    end
  end)

  it("gives nothing if one is cut short or damaged", function()
    assert.is_nil(json.documents('{"a": 1}\n{\n"b": 2'))
    assert.is_nil(json.documents('{\noops\n}\n{"a": 1}'))
  end)
end)
