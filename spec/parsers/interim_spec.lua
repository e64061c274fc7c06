-- fio's reports as it goes, and OSU's matrices.
local reading = require "spec.parsers.reading"
local tables = require "tidemark.util.tables"

local parse, values = reading.parse, reading.values

describe("fio with --status-interval", function()
  local REPORT = [[
{
  "fio version" : "fio-3.33",
  "timestamp_ms" : %d,
  "jobs" : [
    { "jobname" : "a", "error" : 0, "eta" : %d, "elapsed" : %d,
      "read" : { "io_bytes" : %d, "bw_bytes" : %d, "iops" : 1, "runtime" : %d } }
  ]
}
]]
  local UNKNOWN = 2147483647

  -- Each row has the time, eta, elapsed, bytes, bandwidth and runtime.
  local function log(...)
    return table.concat(tables.map({ ... }, function(row)
      return REPORT:format(table.unpack(row))
    end))
  end

  local function bandwidths(content)
    local parsed = parse("fio", content)
    assert.equal("passed", parsed.status, parsed.message)
    return tables.map(parsed.metrics, function(metric)
      return metric.name == "read_bandwidth" and metric.value or nil
    end)
  end

  local function run_from(start, bandwidth)
    return log(
      { start + 1100, UNKNOWN, 2, 0, 0, 0 },
      { start + 2100, 1, 3, 500, 99, 1000 },
      { start + 3100, 0, 4, 900, 98, 2000 },
      { start + 3200, 0, 4, 950, bandwidth, 2100 }
    )
  end

  it("gives only the last report, and says so", function()
    local parsed = parse("fio", run_from(1000, 7))
    assert.same({ read_bandwidth = 7, read_iops = 1 }, values(parsed))
    assert.matches("only the last counts", parsed.notes[1])
  end)

  it("gives only the last report if the totals start again after a ramp", function()
    local content = log(
      { 2000, UNKNOWN, 2, 50, 1, 1000 },
      { 3000, UNKNOWN, 3, 99, 2, 2000 },
      { 4100, 0, 4, 50, 7, 1000 }
    )
    local options = '"job options" : { "ramp_time" : "2" }, "error"'
    assert.same({ 7 }, bandwidths((content:gsub('"error"', options))))
  end)

  it("gives the last of each run that follows another", function()
    local found = values(parse("fio", run_from(1000, 7) .. run_from(4210, 8)))
    assert.same({ 7, 8 }, { found["read_bandwidth table=1"], found["read_bandwidth table=2"] })
  end)

  it("gives the last of each rank", function()
    local function labelled(rank, content)
      return (content:gsub("[^\n]+", rank .. ": %0"))
    end
    local content = labelled(0, run_from(1000, 7)) .. labelled(1, run_from(1001, 8))
    assert.same({ 7, 8 }, bandwidths(content))
  end)

  it("is not taken for a longer run that follows a shorter", function()
    assert.same(
      { 7, 8 },
      bandwidths(log({ 5000, 0, 4, 10, 7, 3000 }, { 11100, 0, 7, 90, 8, 6000 }))
    )
  end)

  it("is not taken for runs side by side, with one time or one size", function()
    assert.same({ 7, 8 }, bandwidths(log({ 5000, 0, 4, 10, 7, 3000 }, { 5002, 0, 4, 90, 8, 3001 })))
    assert.same({ 7, 8 }, bandwidths(log({ 5000, 0, 4, 90, 7, 3000 }, { 6000, 0, 5, 90, 8, 4000 })))
  end)

  it("fails if the reports of two processes are mixed", function()
    local mixed = log(
      { 2000, UNKNOWN, 2, 50, 1, 1000 },
      { 2001, UNKNOWN, 2, 40, 1, 1001 },
      { 4000, 0, 4, 150, 1, 3000 },
      { 4001, 0, 4, 160, 1, 3001 }
    )
    assert.matches("several fio processes", parse("fio", mixed).message)
  end)

  it("fails if its last report is not of its end", function()
    local cut = log({ 2000, UNKNOWN, 2, 50, 1, 1000 }, { 4000, 57, 4, 150, 1, 3000 })
    assert.matches("cut off: fio's last report", parse("fio", cut).message)
  end)
end)

describe("osu_mbw_mr -V", function()
  local HEAD = [[
# OSU MPI Multiple Bandwidth / Message Rate Test v7.4
# [ pairs: 1 ] [ window size: varied ]

# Uni-directional Bandwidth (MB/sec)
]]
  local MATRICES = [[
# Datatype: MPI_CHAR.
#                 1           2
1              2.50        4.75
4194304     9000.25     9100.50

# Message Rate Profile
#                 1           2
1        2500000.00  4750000.00
4194304     2145.83     2169.73
]]

  it("gives both matrices, by size and window", function()
    local parsed = parse("osu", HEAD .. MATRICES)
    assert.equal("passed", parsed.status, parsed.message)
    assert.same({
      ["bandwidth size=1 window=1"] = 2.5,
      ["bandwidth size=1 window=2"] = 4.75,
      ["bandwidth size=4194304 window=1"] = 9000.25,
      ["bandwidth size=4194304 window=2"] = 9100.5,
      ["message_rate size=1 window=1"] = 2500000,
      ["message_rate size=1 window=2"] = 4750000,
      ["message_rate size=4194304 window=1"] = 2145.83,
      ["message_rate size=4194304 window=2"] = 2169.73,
    }, values(parsed))
  end)

  it("takes the next type's first matrix for bandwidths again", function()
    local found = values(parse("osu", HEAD .. MATRICES .. MATRICES:gsub("4%.75", "5.25")))
    assert.equal(5.25, found["bandwidth size=1 table=2 window=2"])
  end)

  it("fails where it stops within a row, or before the rates", function()
    for _, last in ipairs({ "9000.25", "9100.5", "Profile\n" }) do
      local _, length = MATRICES:find(last, 1, true)
      assert.equal("failed", parse("osu", HEAD .. MATRICES:sub(1, length)).status, last)
    end
  end)
end)
