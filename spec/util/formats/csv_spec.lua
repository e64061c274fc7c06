local tm = require "tidemark"

local function utf16(text, format)
  return (
    text:gsub(utf8.charpattern, function(character)
      return format:pack(utf8.codepoint(character))
    end)
  )
end

describe("tm.csv.decode", function()
  local CLEAN = "id,name\n007,Zoë €\n2,\n"

  for form, bytes in pairs({
    clean = CLEAN,
    semicolons = CLEAN:gsub(",", ";"),
    tabs = CLEAN:gsub(",", "\t"),
    ["CRLF and a byte-order mark"] = "\u{feff}" .. CLEAN:gsub("\n", "\r\n"),
    ["Windows-1252"] = "id,name\n007,Zo\235 \128\n2,\n",
    ["UTF-16"] = utf16("\u{feff}" .. CLEAN, "<I2"),
    ["UTF-16 without its mark"] = utf16(CLEAN, ">I2"),
    ["a title and empty rows"] = "Runs of May,\n\nid,name\n,\n007,Zoë €\n\n2\n",
    ["a title with another separator"] = "Runs, May\n" .. CLEAN:gsub(",", ";"),
    ["a declared separator"] = "sep=:\n" .. CLEAN:gsub(",", ":"),
    ["spaces and quotes"] = ' id , "name"\n="007",\u{a0}Zoë € \n"2",""',
  }) do
    it("reads " .. form, function()
      local expected = { { id = "007", name = "Zoë €" }, { id = "2", name = "" } }
      assert.same(expected, tm.csv.decode(bytes))
    end)
  end

  it("keeps what is inside quotes", function()
    assert.same({ { a = 'x, "y"\nz', b = " 1 " } }, tm.csv.decode('a,b\n"x, ""y""\nz"," 1 "\n'))
  end)

  it("reads one column, and a header alone", function()
    assert.same({ { a = "1" }, { a = "2" } }, tm.csv.decode("a\n1\n2\n"))
    assert.same({}, tm.csv.decode("a,b\n"))
  end)

  it("names the line and the cause", function()
    for text, expected in pairs({
      [""] = "^line 1: the table is empty",
      ['a,b\n"1\n1",2\n3,4,5\n'] = "^line 4: 3 cells, but the header has 2",
      ['a,b\n1,"2\n'] = "^line 2: a quote opens and never closes",
      ['a,b\n1,"2"x\n'] = "^line 2: text follows a closing quote",
      ["a,a\n1,2\n"] = "^line 1: two columns are called 'a'",
      [",a\n0,1\n1,2\n"] = "^line 2: '0' is in column 1, which has no name",
      ["PK\3\4"] = "workbook",
      ["\255\254a\0b"] = "cut short",
    }) do
      local rows, message = tm.csv.decode(text)
      assert.is_nil(rows, text)
      assert.matches(expected, message)
    end
  end)
end)
