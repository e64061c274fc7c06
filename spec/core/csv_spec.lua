local split = require("tidemark.core").csv.split

describe("core.csv.split", function()
  it("gives each record that holds anything its line, its cells and its width", function()
    assert.same({
      { line = 1, cells = { "a", "", 'b;"\n' }, width = 5 },
      { line = 4, cells = { "007", " c" }, width = 2 },
    }, split(' a ;;"b;""\n";" ";\n;;\n="007"; " c" ', ";"))
  end)

  it("notes the first fault of a record, and reads on", function()
    local records = split('"a"b,"\nc', ",")
    assert.matches("^text follows a closing quote", records[1].fault)
    assert.same({ line = 2, cells = { "c" }, width = 1 }, records[2])
    assert.matches("never closes", split('"a', ",")[1].fault)
  end)

  it("gives back random cells, each record with the line on which it starts", function()
    local pieces = { "a", "é", '"', "=", " ", "\n", "\0", ",", ";", "\t", "|" }
    for seed = 1, 300 do
      math.randomseed(seed)
      local separator, source, records = pieces[math.random(8, #pieces)], "", {}
      for row = 1, math.random(4) do
        local cells, written = {}, {}
        for column = 1, math.random(4) do
          local cell = "x"
          for _ = 1, math.random(0, 4) do
            local piece = pieces[math.random(#pieces)]
            cell = math.random(2) == 1 and piece .. cell or cell .. piece
          end
          cells[column] = cell
          written[column] = cell:match("^[ax]+$") or '"' .. cell:gsub('"', '""') .. '"'
        end
        records[row] =
          { line = select(2, source:gsub("\n", "")) + 1, cells = cells, width = #cells }
        source = source .. table.concat(written, separator) .. ("\n"):rep(math.random(2))
      end
      assert.same(records, split(source, separator), "seed " .. seed)
    end
  end)
end)
