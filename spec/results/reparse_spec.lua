local laptop = require "spec.commands.laptop"

local contains, each, values = laptop.contains, laptop.each, laptop.values

describe("results --reparse", function()
  local box

  before_each(function()
    box = laptop.new()
  end)

  after_each(function()
    box:remove()
  end)

  local WORK = [==[
    params = { n = { 1, 2 } },
    run = [[
      echo ran >>"$HOME/runs"
      echo "v 1{{n}}"; echo "v 2{{n}}" >a-{{n}}.txt; echo "v 3{{n}}" >b-{{n * 2}}.txt
      [ {{n}} = 1 ] || [ ! -e "$HOME/break" ]
    ]],
  ]==]

  local function reparse(fields)
    box:recipe(WORK .. fields, "mended.lua")
    return box:json("results", "out", "--reparse", "mended.lua")
  end

  it("mends a metric for good, without running again", function()
    assert.same(
      { "failed", "failed" },
      each(box:try(WORK .. [[metrics = { v = "w (.+)" }]]).trials, "status")
    )
    local data, result = reparse([[metrics = { v = "v (.+)" }]])
    assert.same({ 0, { 11, 12 } }, { result.code, values(data.trials) })
    assert.same(data, (box:json("results", "out")))
    assert.is_true(box:json("status", "out").ok)
    assert.equal(2, #box:lines("runs"))
  end)

  it("can fail a trial that had passed", function()
    box:try(WORK .. [[metrics = { v = "v (.+)" }]])
    local data, result =
      reparse([[metrics = { v = "v (.+)" }, expect = { { metric = "v", max = 11 } }]])
    assert.same(
      { 1, { 11, 12 }, "expect" },
      { result.code, values(data.trials), data.trials[2].reason }
    )
  end)

  it("fills in the file names of the mended recipe", function()
    local function in_file(file)
      return ([[metrics = { v = { match = "v (.+)", file = %q } }]]):format(file)
    end
    assert.same({ 21, 22 }, values(box:try(WORK .. in_file("a-{{n}}.txt")).trials))
    assert.same({ 31, 32 }, values(reparse(in_file("b-{{n * 2 * tm.nodes.count}}.txt")).trials))
    assert.same({ 11, 12 }, values(reparse(in_file("stdout")).trials))
    assert.same({ 21, 22 }, values(reparse(in_file("a-{{n}}.txt")).trials))

    box:recipe(WORK .. in_file("a-{{m}}.txt"), "typo.lua")
    local result = box:tidemark("results", "out", "--reparse", "typo.lua")
    assert.equal(2, result.code)
    assert.matches("typo.lua:%d+.*unknown name 'm'", result.stderr)
    assert.same({ 21, 22 }, values(box:json("results", "out").trials))
  end)

  it("passes no trial that exited badly, and judges its repetition the new way", function()
    box:write("break", "")
    box:try(WORK .. [[metrics = { v = { match = "v (.+)", file = "a-{{n}}.txt" } }]])
    local data = reparse([[
      metrics = { v = { match = "v (.+)", file = "b-{{n * 2}}.txt" } },
      check = function(m, p) return m.v == 30 + p.n end,
    ]])
    assert.same({ { 31 }, "exit" }, { values(data.trials), data.trials[2].reason })
    os.remove(box:path("break"))
    os.remove(box:path("mended.lua"))
    assert.same({ 31, 32 }, values(box:json("resume", "out", "--failed").trials))
  end)

  it("keeps the old results when the output has been deleted", function()
    box:try(WORK .. [[metrics = { v = "v (.+)" }]])
    box:run({ "rm", "-r", "out/trials/2.1" })
    local result = box:tidemark("results", "out", "--reparse", "r.lua")
    assert.equal(2, result.code)
    contains(result.stderr, "out/trials/2.1 is gone")
    assert.same({ 11, 12 }, values(box:json("results", "out").trials))
  end)
end)
