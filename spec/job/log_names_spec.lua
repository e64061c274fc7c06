local fs = require "tidemark.util.fs"
local laptop = require "spec.commands.laptop"
local sandbox = require "spec.support.sandbox"

describe("a recipe", function()
  local box

  before_each(function()
    box = sandbox.new()
  end)

  after_each(function()
    box:remove()
  end)

  local function run(fields)
    box:write("r.lua", "return tm.recipe {\n" .. fields .. "\n}\n")
    return box:tidemark("run", "r.lua", "--backend", "local", "--dir", "out")
  end

  it("links the names of its logs to the output, and replaces nothing", function()
    box:write("kept", "mine")
    local result = run(([[
      run = "echo out{{trial.id}}; echo err{{trial.id}} >&2", repeats = 2, params = { n = 7 },
      log_names = { stdout = "unused", stderr = %q },
      nodes = { log_names = { stdout = "-a $b/{{n}}%%%%%%3a.%%j" } },
    ]]):format(box:path("kept")))
    assert.equal(0, result.code, result.stderr)
    assert.same(
      { "mine", "err1\n", "err2\n" },
      { box:read("kept"), box:read("kept.1"), box:read("kept.2") }
    )
    assert(os.rename(box:path("out"), box:path("moved")))
    assert.same({ "-a $b" }, fs.list(box:path("moved/logs")))
    local outputs = {}
    for _, name in ipairs(fs.list(box:path("moved/logs/-a $b"))) do
      assert.matches("^7%%000%.%d+$", name)
      outputs[box:read("moved/logs/-a $b/" .. name)] = true
    end
    assert.same({ ["out1\n"] = true, ["out2\n"] = true }, outputs)
  end)

  it("passes although a log's name cannot be made", function()
    local result = run('run = "true", log_names = { stdout = "/proc/none" }')
    assert.equal(0, result.code, result.stderr)
    laptop.contains(box:read("out/trials/1.1/stderr"), "cannot make the link /proc/none")
  end)

  it("is refused with an unknown pattern in a log's name", function()
    local result = run('run = "true",\nlog_names = { stdout = "%q.out" }')
    assert.equal(2, result.code)
    laptop.contains(result.stderr, "r.lua:3: log_names.stdout: unknown pattern '%q'")
  end)

  it("may work out its command from the point", function()
    local result = run([[
      params = { word = { "a b", "skip" } },
      run = function(p) return p.word == "skip" and "true" or { "echo", "{{word}}" } end,
    ]])
    assert.equal(0, result.code, result.stderr)
    assert.equal("a b\n", box:read("out/trials/1.1/stdout"))
    assert.equal("", box:read("out/trials/2.1/stdout"))
    assert.equal(0, box:run({ "rm", "-r", "out" }).code)
    laptop.contains(run("run = function() end").stderr, "r.lua:2: run: expected text")
  end)
end)
