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
end)
