local fs = require "tidemark.util.fs"
local laptop = require "spec.commands.laptop"
local python = require "spec.support.python"
local tables = require "tidemark.util.tables"
local tools = require "spec.support.tools"

local READER = [[
from tensorboard.backend.event_processing.event_multiplexer import EventMultiplexer
boards = EventMultiplexer().AddRunsFromDirectory(data)
boards.Reload()
answer = {
    run: {tag: [(e.step, e.value) for e in boards.Scalars(run, tag)] for tag in tags["scalars"]}
    for run, tags in boards.Runs().items()
}
]]

local TEXT_READER = [[
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
board = EventAccumulator(data)
board.Reload()
answer = [
    event.tensor_proto.string_val[0].decode()
    for tag in board.PluginTagToContent("text")
    for event in board.Tensors(tag)
]
]]

tools.describe("a report for TensorBoard", function()
  local box

  lazy_setup(function()
    box = laptop.new()
    box:try([==[
      params = { n = { 1, 300 }, name = { "../a b", "../a/b" } },
      repeats = 2,
      run = [[
        echo rate $(({{n}} * 10 + TIDEMARK_TRIAL_REPETITION))
        printf 's 7\ns 9\nhuge 1e300\n'
      ]],
      metrics = {
        rate = { match = "rate (.+)", unit = "µ/s", better = "higher" },
        steps = { match = "^s (.+)", reduce = "all" },
        huge = "huge (.+)",
      },
      scaling = { over = "n", metric = "rate" },
    ]==])
  end)

  lazy_teardown(function()
    box:remove()
  end)

  it("is read back by TensorBoard, however often it is written", function()
    for _ = 1, 2 do
      local result = box:tidemark("report", "out", "--format", "tensorboard", "-o", "deep/tb")
      assert.equal(0, result.code, result.stderr)
      laptop.contains(result.stderr, "8 values left out")
    end
    local boards = python.ask(READER, box:path("deep/tb"), tools.ray_prefix .. "/bin/python")
    assert.equal(6, #tables.keys(boards))
    assert.same({
      ["rate (µ/s)"] = { { 1, 3001 }, { 2, 3002 } },
      ["steps by index"] = { { 1, 7 }, { 2, 9 } },
    }, boards["out/1_node_n=300_name=.._a_b~2"])
    local curve = boards["out/scaling_name=.._a_b"]
    assert.same({ { 1, 11.5 }, { 300, 3001.5 } }, curve["scaling/rate (µ/s)"])
    assert.same({ { 1, 1 }, { 300, 261 } }, curve["scaling/speedup"])
    assert.near(0.87, curve["scaling/efficiency"][2][2], 1e-6)
    assert.same({ "tb" }, fs.list(box:path("deep")))
  end)

  it("has the title and the notes as a text, until it is written without them", function()
    local function texts(...)
      local result = box:tidemark("report", "out", "--format=tensorboard", "-o", "noted", ...)
      assert.equal(0, result.code, result.stderr)
      return python.ask(TEXT_READER, box:path("noted"), tools.ray_prefix .. "/bin/python")
    end
    assert.same({ "# Rack \\*7\\*\n\nµ one" }, texts("--title", "Rack *7*", "--note", "µ one"))
    box:tidemark("report", "out", "--format=tensorboard", "-o", "noted")
    assert.same({ "out" }, fs.list(box:path("noted")))
  end)

  it("is refused where it would be empty, or replace a file", function()
    local empty = box:tidemark("report", "out", "--format=tensorboard", "--only", "n > 999")
    assert.same({ 2, false }, { empty.code, box:exists("tensorboard") })
    local onto_file = box:tidemark("report", "out", "--format=tensorboard", "-o", "r.lua")
    assert.equal(2, onto_file.code)
    laptop.contains(onto_file.stderr, "r.lua is a file")
  end)
end)
