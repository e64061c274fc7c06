local laptop = require "spec.commands.laptop"

local contains = laptop.contains

local RECIPE = [==[
  params = { n = { 1, 2, 4 } },
  run = "[ {{n}} != %d ]; echo $(({{n}} * %d))",
  metrics = { bw = { match = "(.+)", unit = "%s", better = "higher" } },
  scaling = { metric = "bw", over = "n" },
  repeats = %d,
]==]

describe("a report of several runs", function()
  local box

  local function measure(dir, ...)
    box:recipe(RECIPE:format(...))
    box:tidemark("run", "r.lua", "--dir", dir)
  end

  local function report(...)
    return box:tidemark("report", "--format=markdown", "-o", "-", ...).stdout
  end

  lazy_setup(function()
    box = laptop.new()
    measure("old/first", 0, 10000, "MB/s", 3)
    measure("second", 0, 8, "GB/s", 3)
    measure("third", 0, 8, "GB/s", 3)
    measure("new/first", 2, 8, "GB/s", 1)
    measure("once", 0, 1, "GB/s", 1)
  end)

  lazy_teardown(function()
    box:remove()
  end)

  it("leads with a loss since the run before, and only then", function()
    contains(report("second", "old/first"), "**3 values worse in second than in first.**")
    contains(report("old/first", "second", "third"), "**All 27 trials passed.**")
  end)

  it("draws them in one unit", function()
    local shown = report("old/first", "second")
    contains(shown, "bw, highest: 40")
    assert.equal(1, select(2, shown:gsub("bw by n", "")))
    contains(report("second", "old/first", "third"), "bw, highest: 32")
  end)

  it("names the two that it compares", function()
    contains(report("second", "third", "--base", "old/first"), "That is third against first.")
    assert.matches("That is first against %S+old/first%.", report("new/first", "--base=old/first"))
  end)

  it("does not tell CI of no regression when nothing could be judged", function()
    local written = box:tidemark("report", "once", "--base=third", "--format=junit", "-o-").stdout
    assert.matches('name="no regression"[^>]*><skipped message="No verdict', written)
  end)

  it("breaks a scaling curve at a point that failed", function()
    box:tidemark("-e", 'tm.open("new/first"):results():plot { y = "speedup" }:save "s.svg"')
    assert.matches('d="M[%d. ]+M[%d. ]+"', box:read("s.svg"))
    contains(box:read("s.svg"), "No value for 1 point.")
  end)
end)
