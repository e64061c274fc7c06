local export = require("tidemark.core").export

describe("a row of CSV", function()
  it("has an empty cell for nil, and numbers that read back", function()
    assert.equal(",16,0.1,-2.5e-9,false,", export.csv_row(nil, 16.0, 0.1, -2.5e-9, false, nil))
  end)

  it("quotes what could be taken for a separator", function()
    assert.equal('"a;b","say ""x""","[1,2]",a b', export.csv_row("a;b", 'say "x"', { 1, 2 }, "a b"))
  end)

  it("marks a formula as text, but not a signed number", function()
    assert.equal("'=1,' @a,\"'-a,b\",-1.5", export.csv_row("=1", " @a", "-a,b", "-1.5"))
  end)
end)

describe("an event file", function()
  it("refuses a value that its numbers cannot hold", function()
    assert.error_matches(function()
      export.events({ { tag = "a", step = 0, value = 1e39 } }, 0)
    end, "too large")
  end)
end)
