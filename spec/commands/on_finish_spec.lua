local laptop = require "spec.commands.laptop"
local sandbox = require "spec.support.sandbox"

local contains = laptop.contains

local NOTE = [['echo "${1##*/} $2" >>calls']]

describe("a site's on_finish", function()
  local box

  local function site(on_finish)
    box:write("site.lua", ("return tm.site { on_finish = %s }"):format(on_finish))
  end

  local function run(fields, ...)
    return box:try(fields, "--site", "site.lua", ...)
  end

  local function start_held()
    box:recipe(("run = %q"):format(laptop.HOLD))
    local driver = box:start("run", "r.lua", "--dir", "out", "--site", "site.lua")
    box:await_lines("started", 1)
    return driver
  end

  before_each(function()
    box = laptop.new()
    site(NOTE)
  end)

  after_each(function()
    box:remove()
  end)

  it("runs once for each ending of a run, however often the run is read", function()
    run("params = { n = 1 }, run = 'test -e $HOME/mended'")
    for _, command in ipairs({ "status", "results", "resume", "cancel" }) do
      box:tidemark(command, "out")
    end
    assert.same({ "out failed" }, box:lines("calls"))
    box:write("mended", "")
    box:tidemark("resume", "out", "--failed")
    box:tidemark("resume", "out", "--set", "n=2")
    box:tidemark("resume", "out", "--set", "n=2")
    assert.same({ "out failed", "out passed", "out passed" }, box:lines("calls"))

    box:recipe("params = { n = 1 }, run = 'test -e $HOME/mended', metrics = { v = '(.+)' }")
    assert.equal(1, box:tidemark("results", "out", "--reparse", "r.lua").code)
    box:tidemark("status", "out")
    assert.equal(3, #box:lines("calls"))
    box:tidemark("resume", "out", "--reload")
    assert.equal("out failed", box:lines("calls")[4])
  end)

  it("starts a program in the site's folder, which can read the run", function()
    local script = [[#!/bin/bash
      { echo "$*"; echo "$TIDEMARK_RUN_DIR $TIDEMARK_VERDICT"; cat; } >>got
      tidemark results "$1" --format csv >results.csv]]
    box:write("etc/notify", script)
    box:run({ "chmod", "+x", "etc/notify" })
    box:write("etc/word.lua", "return { on_finish = './notify' }")
    box:write("etc/list.lua", "return { on_finish = { './notify', 'a b', 7 } }")
    box:recipe("run = 'echo broken; false'")
    local dir = box:path("$(touch x) 'y")
    box:tidemark("run", "r.lua", "--site", "etc/word.lua", "--dir", dir)
    assert.same(
      { dir .. " failed", dir .. " failed" },
      { table.unpack(box:lines("etc/got"), 1, 2) }
    )
    contains(box:read("etc/got"), "1 failed")
    contains(box:read("etc/got"), "| broken")
    contains(box:read("etc/results.csv"), ",failed,exit,")

    local code = "tm.run('r.lua', { site = 'etc/list.lua', dir = 'out', quiet = true }).id"
    assert.equal(0, box:tidemark("-e", code).code)
    contains(box:read("etc/got"), ("\na b 7 %s failed\n"):format(box:path("out")))
  end)

  it("changes neither stdout nor the exit code when it fails", function()
    site([['echo "{ noise"; echo refused >&2; exit 7']])
    local data, result = run("run = 'true'")
    assert.same({ 0, "passed" }, { result.code, data.trials[1].status })
    contains(result.stderr, "on_finish failed: it exited with 7; its output is in out/logs/")
    contains(result.stderr, "\n  | { noise\n  | refused\n")
    assert.equal("", box:tidemark("status", "out").stderr)
  end)

  it("is stopped at its time limit", function()
    site([[{ run = "sleep 600; touch late", time = "0.1s" }]])
    local _, result = run("run = 'true'")
    assert.same({ 0, false }, { result.code, box:exists("late") })
    contains(result.stderr, "on_finish failed: it was stopped after 0.1s")
  end)

  it("waits for the end of an interrupted run, and hears of a cancelled one", function()
    local driver <close> = start_held()
    box:signal(driver, "INT")
    sandbox.finish(driver)
    box:tidemark("status", "out")
    assert.same({}, box:lines("calls"))
    box:tidemark("-e", "tm.open('out'):cancel().id")
    assert.same({ "out cancelled" }, box:lines("calls"))
  end)

  it("is run for a killed driver by one of those who look, and never in a copy", function()
    local driver <close> = start_held()
    box:signal(driver, "KILL")
    sandbox.finish(driver)
    box:write("go", "")
    sandbox.await("the trial's end", function()
      return (box:read("out/trials/1.1/.status") or ""):find("\nend ")
        and not box:is_alive("out/trials/1.1")
    end)
    box:run({ "cp", "-a", "out", "copy" })
    box:tidemark("status", "copy")
    contains(box:tidemark("resume", "copy").stderr, "on_finish is not run")
    assert.same({}, box:lines("calls"))
    box:run({ "bash", "-c", "for _ in 1 2 3; do tidemark status out & done; wait" })
    assert.same({ "out passed" }, box:lines("calls"))
  end)

  it("is refused before anything runs if it is written wrongly", function()
    box:recipe("run = 'true'")
    for written, complaint in pairs({
      ["' '"] = "on_finish: the command is empty",
      ["'mail -s {{verdict}} me'"] = "on_finish: is no template",
      ["{ run = 'true', time = 30 }"] = "on_finish.time: give the unit",
      ["{ run = 'true', timeout = '30s' }"] = "on_finish.timeout: unknown field",
      ["function() end"] = "site.lua:1: on_finish",
    }) do
      site(written)
      local result = box:tidemark("run", "r.lua", "--site", "site.lua")
      assert.equal(2, result.code)
      contains(result.stderr, complaint)
    end
  end)
end)
