-- Suites as a user runs them, on this machine.
local laptop = require "spec.commands.laptop"
local sandbox = require "spec.support.sandbox"
local tables = require "tidemark.util.tables"

local contains, each = laptop.contains, laptop.each

local PRELUDE = [[
local function noting(word, fields)
  local recipe = { run = ('echo %s >>"$HOME/order"; %s'):format(word, fields and fields[1] or "") }
  for name, value in pairs(fields or {}) do
    recipe[name] = name ~= 1 and value or nil
  end
  return recipe
end
]]

local SPEED = [[
  params = { n = { 1, 2 } }, repeats = 2,
  run = 'echo speed >>"$HOME/order"; echo "speed {{n}}0"',
  metrics = { speed = { match = "speed (\\d+)", better = "higher" } },
  scaling = { over = "n", metric = "speed" },
  check = function(m, p) return m.speed == 10 * p.n end,
]]

local function fates(trials)
  return tables.map(trials, function(trial)
    return trial.member .. " " .. (type(trial.reason) == "string" and trial.reason or trial.status)
  end)
end

describe("a suite", function()
  local box

  before_each(function()
    box = laptop.new()
    box:recipe(SPEED, "speed.lua")
  end)

  after_each(function()
    box:remove()
  end)

  local function write(members)
    box:write("s.lua", PRELUDE .. "return tm.suite {\n" .. members .. "\n}\n")
  end

  local function try(members, ...)
    write(members)
    return box:json("run", "s.lua", "--dir", "out", ...)
  end

  it("keeps its order, and judges each member by its own recipe", function()
    local results, ending = try(
      [[
      { id = "last", recipe = noting("last", { "echo speed 7", metrics = { speed = "d (7)" } }),
        after = "speed" },
      { recipe = "speed.lua", after = "first" },
      { id = "first", recipe = noting "first" },
    ]],
      "-j",
      "4"
    )
    assert.equal(0, ending.code, ending.stderr)
    assert.equal("first speed speed speed speed last", table.concat(box:lines("order"), " "))
    assert.same({ "first", "speed", "speed", "last" }, each(results.points, "member"))
    assert.equal(7, results.points[4].metrics[1].median)
    assert.equal(2, results.points[3].scaling[1].speedup)
    assert.same(
      { 7 },
      laptop.values(box:json("results", "out", "--only", "member == 'last'").trials)
    )
    contains(box:tidemark("logs", "out", "--only", "member == 'last'").stdout, "(last")
    contains(box:tidemark("results", "out", "--format", "csv").stdout, ",passed,,last,")
  end)

  it("skips what needs a failure, says why, and completes it on resume --failed", function()
    local results, ending = try(
      [[
      { id = "prepare", recipe = noting("prepare", { 'ls "$HOME/mended"' }) },
      { recipe = "speed.lua", after = "prepare" },
      { id = "report", recipe = noting "report", after = "speed" },
      { id = "tidy", recipe = noting "tidy", after_end = "prepare" },
    ]],
      "--set",
      "n=1",
      "--repeats",
      "1"
    )
    assert.equal(1, ending.code)
    local expected = { "prepare exit", "speed dependency", "report dependency", "tidy passed" }
    assert.same(expected, fates(results.trials))
    contains(box:tidemark("status", "out").stdout, "it needs 'prepare', whose trial 1 failed")

    box:write("mended", "")
    box:recipe([[run = "false", check = function() return false end]], "speed.lua")
    results, ending = box:json("resume", "out", "--failed")
    assert.equal(0, ending.code, ending.stderr)
    assert.same({ 10 }, laptop.values(results.trials))
    assert.equal(4, #tables.filter(results.trials, tables.field("dir")))
  end)

  it("does not pass once a reparse mends a failure, until what that held back has run", function()
    local members = [[
      { id = "health", recipe = { run = "echo ok 1", metrics = { ok = "%s (1)" } } },
      { id = "main", recipe = noting "main", after = "health" },
    ]]
    try(members:format("fine"))
    write(members:format("ok"))
    local results, ending = box:json("results", "out", "--reparse", "s.lua")
    assert.same({ "health passed", "main dependency" }, fates(results.trials))
    assert.equal(1, ending.code)
    contains(ending.stderr, "'main' back any more; to run it: tidemark resume --failed out")
    assert.is_false(box:json("status", "out").ok)
    assert.equal(1, box:tidemark("resume", "out").code)
    assert.equal(0, box:tidemark("resume", "out", "--failed").code)
    assert.same({ "main" }, box:lines("order"))
  end)

  it("runs a server beside its client, in one lane, and stops it unmeasured", function()
    local results, ending = try([[
      { id = "server", recipe = { run = 'echo $$ >pid; touch "$HOME/up"; sleep 600' },
        until_done = "client" },
      { id = "client", recipe = { run = 'until [ -e "$HOME/up" ]; do sleep 0.05; done' },
        after_start = "server" },
    ]])
    assert.equal(0, ending.code, ending.stderr)
    assert.same({ "server until_done", "client passed" }, fates(results.trials))
    assert.is_false(box:is_alive("out/trials/1.1"))
  end)

  it("goes on after its driver is killed, with the functions of an inline member", function()
    write(([[
      { id = "hold", recipe = { run = %q } },
      { id = "then", recipe = { run = "true", check = function() return false, "inline" end },
        after = "hold" },
    ]]):format(laptop.HOLD))
    local driver <close> = box:start("run", "s.lua", "--dir", "out")
    box:await_lines("started", 1)
    box:signal(driver, "KILL")
    sandbox.finish(driver)
    box:write("go", "")
    local results = box:json("resume", "out")
    assert.same({ "hold passed", "then check" }, fates(results.trials))
    assert.equal("inline", results.trials[2].message)
    assert.same({ "1" }, box:lines("started"))
  end)

  it("is read again by a suite with the same members, and by nothing else", function()
    local MEMBER = [[{ id = "a", recipe = { run = "echo 1 2", metrics = { x = %q } } }]]
    assert.same({ 1 }, laptop.values(try(MEMBER:format("(.) .")).trials))
    write(MEMBER:format(". (.)"))
    assert.same({ 2 }, laptop.values(box:json("results", "out", "--reparse", "s.lua").trials))
    local refused = box:tidemark("results", "out", "--reparse", "speed.lua")
    assert.equal(2, refused.code)
    contains(refused.stderr, "needs one that has the member 'a'")
  end)

  it("shares flags out among its members", function()
    write([[
      { id = "warm", recipe = noting "warm" },
      { id = "a", recipe = "speed.lua", after = "warm" }, { id = "b", recipe = "speed.lua" },
    ]])
    local plan = box:json("plan", "s.lua", "--set", "n=5", "--set", "b:n=6,7", "--repeats", "3")
    assert.same({ 5, 6, 7 }, each(each(plan.points, "params"), "n"))
    assert.equal(1 + 3 * 3, plan.trials)
    plan = box:json("plan", "s.lua", "--only", "n == 1")
    assert.same({ "warm", "a", "b" }, each(plan.points, "member"))
    assert.not_equal(plan.points[2].id, plan.points[3].id)
    plan = box:json("plan", "s.lua", "--only", "member == 'a'")
    assert.same({ "--only leaves out 'warm', so 'a' runs without its after" }, plan.notes)
  end)

  it("decides each condition of --only by itself, in any order", function()
    write([[
      { id = "a", recipe = { params = { n = { 1, 2 } }, run = "true" } },
      { id = "b", recipe = { params = { m = { "x", ") and (" } }, run = "true" } },
    ]])
    for only, kept in pairs({
      ["n == 1 and member == 'a'"] = { "a" },
      ["n > 1.5 and m == ') and ('"] = { "a", "b" },
      ["(n == 1 and member == 'a') or (member == 'b' and m == 'x')"] = { "a", "b" },
      ["(n == 1 and 5 or 6) == 5"] = { "a", "b", "b" },
    }) do
      assert.same(kept, each(box:json("plan", "s.lua", "--only", only).points, "member"), only)
    end
  end)

  it("refuses an order that cannot be kept, at its line", function()
    local A = '{ id = "a", recipe = "speed.lua", %s },\n{ id = "b", recipe = "speed.lua", %s },'
    local cases = {
      { A:format("after = 'b'", "after = 'a'"), "s.lua:9:", "cycle: 'a' after 'b', 'b' after 'a'" },
      { A:format("", "after = 'aa'"), "s.lua:10:", "no member is called 'aa'; did you mean 'a'" },
      { A:format("", "after = 'a', until_done = 'a'"), "s.lua:10:", "it would never run" },
      { A:format("afetr = 'b'", ""), "s.lua:9:", "did you mean 'after'" },
      { '{ recipe = "s.lua" }', "s.lua:9:", "a member is one recipe" },
      { '{ recipe = "nowhere.lua" }', "s.lua:9:", "no file beside the suite" },
      { '{ recipe = "speed" }, { recipe = "speed" }', "s.lua:9:", "two members are called" },
    }
    for _, case in ipairs(cases) do
      write(case[1])
      local result = box:tidemark("plan", "s.lua")
      assert.equal(2, result.code, result.stderr)
      contains(result.stderr, case[2])
      contains(result.stderr, case[3])
    end
  end)
end)
