-- Each limit of docs/reference/limits.md, passed by far, under a cap on memory and on processor
-- time.
local fs = require "tidemark.util.fs"
local laptop = require "spec.commands.laptop"
local lfs = require "lfs"
local sandbox = require "spec.support.sandbox"

local CAPPED = 'ulimit -v 400000 -t 10; exec tidemark "$@"'

local function nested(opening, closing)
  return opening:rep(100000) .. closing:rep(100000)
end

local function laughs()
  local lines = { "a0: &a0 [x, x]" }
  for level = 1, 60 do
    lines[level + 1] = ("a%d: &a%d [*a%d, *a%d]"):format(level, level, level - 1, level - 1)
  end
  return table.concat(lines, "\n")
end

describe("past a limit", function()
  local box

  setup(function()
    box = laptop.new()
    box:write("jobs.csv", "RUN_ID\n1\n")
  end)

  teardown(function()
    box:remove()
  end)

  local function capped(...)
    return box:run({ "bash", "-c", CAPPED, "bash", ... })
  end

  -- The limit must be the one that the manual states.
  local function refuses(limit, cause, ...)
    local result = capped(...)
    assert.equal(2, result.code, result.stderr)
    laptop.contains(result.stderr, cause)
    laptop.contains(
      assert(fs.read(sandbox.root .. "/docs/reference/limits.md")),
      "| " .. limit .. " |"
    )
    assert.is_true(#result.stderr < 1000)
  end

  local POINTS, TRIALS = "more than 5000000 points", "more than 10000000 trials"
  local RECIPES = {
    { "parameters", "5,000,000", POINTS, "params = { a = k, b = k, c = k }" },
    { "inner axes", "5,000,000", POINTS, "params = { m = { a = k, b = k, c = k } }" },
    { "nodes and parameters", "5,000,000", POINTS, "params = { a = k }, nodes = { count = k }" },
    { "pairs", "5,000,000", POINTS, "nodes = { nodelist = 'n[1-60000]', pairs = 'all' }" },
    { "a long axis", "5,000,000", POINTS, "params = { a = tm.range(0, 5000000) }" },
    { "a list of nodes", "5,000,000", "5000000 items", "nodes = tm.range(1, 5000001)" },
    { "a range", "10,000,000", "10000000 values", "params = { a = tm.range(-1 << 62, 1 << 62) }" },
    {
      "resources and parameters",
      "5,000,000",
      POINTS,
      "params = { a = { 1, 2 } }, nodes = { count = k, cpus_per_task = tm.range(1, 1500) }",
    },
    {
      "several entries of pairs",
      "5,000,000",
      POINTS,
      "nodes = { nodelist = 'n[1-3000]', pairs = 'all', cpus_per_task = { 1, 2 } }",
    },
    {
      "many points' repeats",
      "10,000,000",
      TRIALS,
      "params = { a = k, b = tm.range(1, 1500) }, repeats = 3",
    },
    { "repeats", "10,000,000", TRIALS, "params = { a = k }, repeats = 1e6" },
    { "warm-ups", "10,000,000", TRIALS, "warmup = 1e12" },
    { "hosts", "1,048,576", "1048576 hosts", "nodes = { nodelist = 'a[1-60000]b[1-60000]' }" },
    { "a range of hosts", "65,536", "65536", "nodes = { nodelist = 'n[1-999999999]' }" },
    { "a parameter's depth", "32", "nested too deeply", "params = { a = loop }" },
    { "a command's length", "120 KiB", "long", "run = ('true\\n'):rep(1e5)" },
    {
      "a script's depth",
      "64",
      "{{a}}",
      "params = { a = 'b c' }, run = ('$('):rep(100) .. 'echo {{a}}' .. (')'):rep(100)",
    },
  }

  for _, case in ipairs(RECIPES) do
    local name, limit, cause, fields = table.unpack(case)
    it("of " .. name .. ", a recipe is refused", function()
      local recipe = "local k, loop = tm.range(1, 3000), {}\nloop.again = loop\n"
        .. "return tm.recipe { %s, %s }"
      box:write("r.lua", recipe:format(fields, fields:find("run =") and "" or "run = 'true'"))
      refuses(limit, cause, "plan", "r.lua")
    end)
  end

  it("of points, a recipe that --set narrows is planned", function()
    box:write(
      "r.lua",
      'return tm.recipe { params = { a = tm.range(0, 5000000) }, run = "x {{a}}" }'
    )
    assert.matches(" 7\n$", box:tidemark("plan", "r.lua", "--set", "a=7").stdout)
  end)

  it("of trials, no run folder is made", function()
    refuses("10,000,000", TRIALS, "run", "hello", "--repeats", "1000000000000", "--dir", "out")
    assert.is_false(box:exists("out"))
  end)

  it("of size, a file is refused before it is read to its end", function()
    refuses("16 MiB", "larger than 16 MiB", "plan", "/dev/zero")
    refuses("16 MiB", "larger than 16 MiB", "plan", "hello", "--site", "/dev/zero")
    assert(lfs.link("/dev/zero", box:path("zero.yaml"), true))
    refuses("16 MiB", "larger than 16 MiB", "import", "zero.yaml", "jobs.csv")
  end)

  it("of a line's length, a log or a dump is refused", function()
    refuses("128 MiB", "longer than 128 MiB", "parse", "nccl", "/dev/zero")
    refuses("128 MiB", "longer than 128 MiB", "cost", "usage", "--input", "/dev/zero")
  end)

  it("of nesting, a document is refused", function()
    box:write("deep.yaml", "a: " .. nested("[", "]"))
    refuses("100", "deep.yaml:1: nested too deeply", "import", "deep.yaml", "jobs.csv")
    box:write("deep.toml", "a = " .. nested("[", "]"))
    refuses("200", "more than 200 levels", "import", "deep.toml")
    box:write("deep.json", "{\n" .. ('"a":{'):rep(100000) .. ("}"):rep(100000) .. "\n}\n")
    refuses("200", "deep.json", "parse", "fio", "deep.json")
  end)

  it("of aliases, YAML is refused", function()
    box:write("laughs.yaml", laughs())
    refuses("1,000,000", "aliases stand for more than 1000000", "import", "laughs.yaml", "jobs.csv")
  end)

  describe("on output", function()
    local function fails(dir, fields, message)
      box:recipe(fields)
      local result = capped("run", "r.lua", "--dir", dir)
      assert.equal(2, result.code, result.stderr)
      laptop.contains(result.stderr, "failed (output_limit): " .. message)
      assert.same({}, box:json("results", dir).trials[1].metrics)
    end

    it("of backtracking, the pattern is named, and a mended one finds the number", function()
      local fields = [[run = { "echo", ("a"):rep(60) .. "!7" },
        metrics = {
          harmless = "!(.)",
          m = { match = "%s", optional = true },
        }]]
      local place = "r.lua:5: metrics.m: stdout:1: cannot tell whether"
      fails("backtracking", fields:format([[^(?:a+)+(\\d)]]), place)
      assert.equal(2, capped("resume", "backtracking").code)
      local again = capped("results", "backtracking", "--reparse", "r.lua")
      assert.equal(2, again.code)
      laptop.contains(again.stderr, place)

      box:recipe(fields:format("^a+!(.)"))
      local results, ending = box:json("results", "backtracking", "--reparse", "r.lua")
      assert.equal(0, ending.code)
      assert.same({ 7, 7 }, laptop.each(results.trials[1].metrics, "value"))
    end)

    -- No line is past the limit by itself; all would take hours.
    for name, pattern in pairs({ anchored = "^(?:a+)+(\\d)", unanchored = "(?:a+)+(\\d)" }) do
      it("of backtracking on a million lines, an " .. name .. " pattern is given up", function()
        box:write("many", (("a"):rep(20) .. "!\n"):rep(1000000))
        local fields = "run = 'cat ~/many', metrics = { m = { match = %q, reduce = 'count' } }"
        fails(name, fields:format(pattern), "r.lua:2: metrics.m: stdout:")
      end)
    end

    it("of a line's length or a file's size, the trial fails", function()
      local run = "run = 'dd of=log bs=1 count=0 seek=2G', "
      local line = "metrics = { m = { match = 'a(.)', file = 'log', optional = true } }"
      fails("line", run .. line, "r.lua:2: metrics.m: log: a line is longer than 128 MiB")
      local whole = "metrics = { m = { json = 'a', file = 'log', optional = true } }"
      fails("whole", run .. whole, "r.lua:2: metrics.m: log is larger than 1 GiB")
      fails("parsed", run .. "parse = { format = 'nccl', file = 'log' }", "")
    end)

    it("of size, a check does not take it for no output", function()
      box:recipe([[run = "dd of=stdout bs=1 count=0 seek=2G",
        check = function(_, _, trial) return not (trial.stdout or ""):find("ERROR") end]])
      local result = capped("run", "r.lua", "--dir", "checked")
      assert.equal(1, result.code)
      laptop.contains(result.stderr, "larger than 1 GiB")
    end)
  end)

  it("of the shell's, on memory, the surroundings have failed", function()
    box:write("large/run.json", "[" .. ("[],"):rep(10000000) .. "0]")
    local result = capped("status", "large")
    assert.equal(3, result.code, result.stderr)
    laptop.contains(result.stderr, "out of memory")
  end)

  it("of the shell's, on memory, the core raises Lua's own error", function()
    local result = capped(
      "-e",
      [[local list, item = {}, ("x"):rep(1 << 20)
      for index = 1, 500 do list[index] = item end
      local function encode() return (require("tidemark.core").json.encode(list)) end
      return (select(2, pcall(encode)))]]
    )
    assert.equal("not enough memory\n", result.stdout)
  end)
end)
