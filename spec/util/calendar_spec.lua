local calendar = require "tidemark.util.calendar"

describe("calendar.instant", function()
  it("takes a day alone for its midnight, and any common offset", function()
    assert.equal(
      os.time({ year = 2028, month = 2, day = 29, hour = 0 }),
      calendar.instant("2028-02-29")
    )
    assert.equal(86400, calendar.instant("1970-01-02Z"))
    assert.equal(5400 + 61, calendar.instant("1970-01-01 00:01:01-0130"))
  end)

  it("refuses what is no date", function()
    for _, written in ipairs({
      "2027-02-29",
      "1969-12-31",
      "2027-01-31T24:00",
      "2027-01-31T08",
      "2027-01-31T08:00+01:60",
      "1800000000",
    }) do
      assert.matches("is not a date", select(2, calendar.instant(written)))
    end
  end)
end)
