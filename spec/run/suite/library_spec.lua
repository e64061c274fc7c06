-- Libraries as a user lists and runs them, on this machine.
local laptop = require "spec.commands.laptop"
local lfs = require "lfs"
local sandbox = require "spec.support.sandbox"
local tables = require "tidemark.util.tables"

local contains, each = laptop.contains, laptop.each

local FINE = 'run = "true"'

local function fates(trials)
  return tables.map(trials, function(trial)
    return trial.member .. " " .. (type(trial.reason) == "string" and trial.reason or trial.status)
  end)
end

describe("a library", function()
  local box

  local function listed(...)
    local data, result = box:json("list", ...)
    return each(data.recipes, "name"), result
  end

  local function refused(part, ...)
    local result = box:tidemark(...)
    contains(result.stderr, part)
    assert.equal(2, result.code)
  end

  before_each(function()
    box = laptop.new()
    box:recipe('tags = { "net", "slow" }, run = "true"', "lib/net/ping.lua")
    box:recipe('tags = { team = "io" }, description = "Disks.", run = "true"', "lib/disk.lua")
  end)

  after_each(function()
    box:remove()
  end)

  it("has the same name and ids however it is spelt, and under --select", function()
    local whole = box:json("plan", "lib")
    assert.equal("lib", whole.name)
    assert.same({ "disk", "net/ping" }, each(whole.points, "member"))
    assert(lfs.link("lib", box:path("alias"), true))
    for _, names in ipairs({
      { "lib/" },
      { "./lib" },
      { "alias" },
      { "lib/net/.." },
      { "lib/net", "lib/disk.lua" },
      { "lib/disk", "lib", "lib/net/ping.lua" },
    }) do
      assert.same(whole, (box:json("plan", table.unpack(names))), names[1])
    end
    local inside = box:run({ "sh", "-c", "cd lib && tidemark plan . --format json" })
    contains(inside.stdout, whole.points[2].id)
    contains(inside.stderr, "lib: 2 points")
    assert.same({ whole.points[2] }, box:json("plan", "lib", "--select", "net").points)
  end)

  it("leaves out helpers, runs, its site and links that lead back into it", function()
    for _, name in ipairs({ "_h.lua", "_dir/a.lua", ".hidden.lua", "tidemark-runs/a.lua" }) do
      box:write("lib/" .. name, "error 'not a recipe'")
    end
    box:write("lib/site.lua", "return tm.site {}")
    box:write("lib/stylua.toml", "indent_width = 2\n")
    box:recipe(FINE, "outside.lua")
    box:recipe(FINE, "more/x.lua")
    for name, target in pairs({ ["net/loop"] = "..", a = "net", up = "..", more = "../more" }) do
      assert(lfs.link(target, box:path("lib/" .. name), true))
    end
    assert.equal(0, box:tidemark("run", "lib", "--site=lib/site.lua", "--dir=lib/out").code)
    assert.same({ "disk", "more/x", "net/ping" }, (listed("lib", "--site", "lib/site.lua")))
    refused("lib/out: the folder has no recipes", "run", "lib/out")
  end)

  it("takes odd names, and refuses an empty folder and two files of one id", function()
    box:recipe(FINE, "lib/a b/it's $HOME; größe[1].lua")
    local data = box:json("run", "lib", "--select", [["a b/it's $HOME; größe[1]"]])
    assert.same({ "a b/it's $HOME; größe[1] passed" }, fates(data.trials))
    assert(lfs.mkdir(box:path("empty")))
    refused("empty: the folder has no recipes", "run", "lib", "empty")
    box:recipe(FINE, "lib/hello.lua")
    refused("would both have the id 'hello'", "list", "lib", "hello")
    refused("absent.lua: no such file", "list", "lib", "absent.lua")
  end)

  it("finds a file in capitals, and tests beside files that are named like a run's", function()
    box:recipe(FINE, "lib/OLD.LUA")
    box:write("lib/net/plan.json", "{}")
    box:write("lib/net/run.json", "{}")
    assert.same({ "OLD", "disk", "net/ping" }, (listed("lib")))
  end)

  it("does not blame --set for the parameter of a file that does not load", function()
    box:write("lib/disk.lua", "return { params = { n = 1 }")
    local data = box:json("run", "lib", "--set", "disk:n=2")
    assert.same({ "disk recipe", "net/ping passed" }, fates(data.trials))
    refused("it may be one of this recipe: lib/disk.lua:1: ", "run", "lib", "--set", "n=2")
  end)

  it("stops at a flag that is wrong for one recipe, and does not blame that recipe", function()
    box:recipe('nodes = { count = 2 }, run = "true"', "lib/two.lua")
    refused("--resource: tasks: is below count", "plan", "lib", "--resource", "tasks=1")
    refused("unknown name 'nod'", "plan", "lib", "--only", "nod == 1")
  end)

  it("warns, even if quiet, that its _site.lua is not in use", function()
    box:write("lib/_site.lua", "return tm.site {}")
    contains(box:tidemark("run", "lib", "-q").stderr, "--site lib/_site.lua")
    assert.falsy(box:tidemark("plan", "lib", "--site", "lib/_site.lua").stderr:find("no site"))
  end)

  it("reports each file that cannot run with its line, fails, and runs the others", function()
    local broken = {
      exits = { "print 'noise'; io.write 'noise'\nos.exit(0)", ":2: os.exit would stop" },
      field = { "return tm.recipe {\n rnu = 'true' }", ":2: rnu: unknown field" },
      helper = {
        "return { cc = 'gcc' }",
        "start the name of such a file, or of its folder, with _",
      },
      image = { "return tm.recipe { run = 'true', datasets = { d = './absent' } }", "absent" },
      interrupted = { "error 'the download was interrupted'", ":1: the download was interrupted" },
      meta = { "return setmetatable({ run = 'true' }, { __pairs = error })", "lib/meta.lua: " },
      nested = { "return tm.load '.'", ":1: a library's file cannot load a library" },
      program = { "\ntm.run 'disk'", ":2: a library's file must not start a run" },
      secret = { "return { run = 'true',\n env = { K = tm.secret 'UNSET' } }", ":2: env.K" },
      several = { "return { run = 'true' }, { run = 'false' }", ":1: the file gives several" },
      site = { "return tm.site {}", "goes with --site" },
      syntax = { "\n\nreturn tm.recipe {", ":3: " },
      template = { "return tm.recipe {\n run = 'echo {{n}}' }", ":2: run: {{n}}" },
      where = { "return { run = 'true',\n where = function() os.exit(0) end }", ":2: os.exit" },
    }
    for id, case in pairs(broken) do
      box:write("lib/" .. id .. ".lua", case[1])
    end
    assert(lfs.link("nowhere", box:path("lib/gone"), true))
    broken["gone/"] = { nil, "lib/gone cannot be read" }
    local data, result = box:json("run", "lib", "--dir", "out")
    assert.equal(1, result.code)
    assert.equal(#tables.keys(broken) + 2, #data.trials)
    for _, trial in ipairs(data.trials) do
      local case = broken[trial.member]
      assert.equal(case and "failed" or "passed", trial.status, trial.member)
      if case then
        assert.equal("recipe", trial.reason)
        contains(trial.message, case[2])
      end
    end
    local again, resumed = box:json("resume", "out", "--failed")
    assert.same({ fates(data.trials), 1 }, { fates(again.trials), resumed.code })
    for _, command in ipairs({ "plan", "list", "fetch" }) do
      result = box:tidemark(command, "lib")
      assert.equal(1, result.code)
      contains(result.stderr, "lib/syntax.lua:3: ")
      assert.truthy(command == "fetch" or result.stdout:find("net/ping"))
    end
  end)

  it("skips what needs a cluster where there is none, and blames a bad flag on no file", function()
    box:recipe('run = "true", resources = { partition = "gpu" }', "lib/gpu.lua")
    local data, result = box:json("run", "lib")
    assert.same({ "disk passed", "gpu unavailable", "net/ping passed" }, fates(data.trials))
    assert.equal(0, result.code)
    assert.equal(1, box:tidemark("run", "lib", "--select", "gpu").code)
    refused("unknown name 'sizee'", "plan", "lib", "--only", "sizee == 1")
  end)

  it("keeps a suite's order and rules among its members, which run only there", function()
    box:recipe('run = "false"', "lib/steps/prepare.lua")
    box:write(
      "lib/chain.lua",
      [[return tm.suite { tags = { "chain" }, fail_fast = true, { recipe = "steps/prepare" },
        { id = "use", after = "prepare", recipe = { run = "true" } },
        { id = "aside", recipe = { run = "true" } } }]]
    )
    local chain = { "chain/prepare exit", "chain/use dependency", "chain/aside dependency" }
    assert.same(chain, fates(box:json("run", "lib", "--select", "chain").trials))
    tables.extend(chain, { "disk passed", "net/ping passed" })
    assert.same(chain, fates(box:json("run", "lib").trials))
    local _, result = box:json("plan", "lib/chain.lua", "--select", "use")
    contains(result.stderr, "--select leaves out 'prepare', so 'use' runs without its after")
    box:recipe(FINE, "lib/chain/use.lua")
    contains(
      select(2, listed("lib")).stderr,
      "has the id 'chain/use', and so has lib/chain/use.lua"
    )
  end)

  it("limits the jobs of a suite's members, and not those of the others", function()
    local alone =
      [[{ run = 'mkdir ~/lock; until [ -e ~/went ]; do sleep 0.05; done; rmdir ~/lock' }]]
    local suite =
      "return tm.suite { max_parallel = 1, { id = 'a', recipe = %s }, { id = 'b', recipe = %s } }"
    box:write("lib/chain.lua", suite:format(alone, alone))
    box:recipe("run = 'until [ -e ~/lock ]; do sleep 0.05; done; touch ~/went'", "lib/disk.lua")
    assert.equal(0, box:tidemark("run", "lib", "-j", "4").code)
  end)

  describe("with --select", function()
    it("keeps the recipes that have the tags and ids", function()
      for expression, expected in pairs({
        ["net and slow"] = { "net/ping" },
        ["not slow"] = { "disk" },
        ["team=io"] = { "disk" },
        ["team or *ping"] = { "disk", "net/ping" },
        ["not (net/* and slow)"] = { "disk" },
      }) do
        assert.same(expected, (listed("lib", "--select", expression)), expression)
      end
      local row = box:json("list", "lib").recipes[1]
      assert.same({ { "team=io" }, "Disks." }, { row.tags, row.description })
      assert.equal(box:path("lib/disk.lua"), row.path)
    end)

    it("refuses a word that matches nothing, and an empty choice", function()
      refused(
        "'slwo' is no tag, and matches no id; did you mean 'slow'?",
        "run",
        "lib",
        "--select=not slwo"
      )
      refused("did you mean 'net/*'?", "run", "lib", "--select=net/")
      refused("keeps none of the 2 recipes", "run", "lib", "--select=net and team")
      refused("expected `and` or `or` at 'slow'", "run", "lib", "--select=net slow")
      refused("keeps none of the 1 recipe", "run", "lib/disk.lua", "--select=not team")
    end)

    it("keeps a file that does not load, unless its id decides", function()
      box:write("lib/io/bad.lua", "return {{")
      for expression, expected in pairs({
        ["net"] = { "io/bad", "net/ping" },
        ["not net"] = { "disk", "io/bad" },
        ["gpu"] = { "io/bad" },
        ["net/* and slow"] = { "net/ping" },
        ["net and not io/bad"] = { "net/ping" },
        ["disk"] = { "disk" },
      }) do
        local ids, result = listed("lib", "--select", expression)
        assert.same(expected, ids, expression)
        assert.equal(tables.set(ids)["io/bad"] and 1 or 0, result.code)
        contains(result.stderr, "lib/io/bad.lua")
      end
      assert.same({ "disk", "io/bad" }, (listed("lib", "--select", "disk or io/bad/*")))
      assert(lfs.link("unmounted", box:path("lib/apps"), true))
      assert.same({ "apps/", "net/ping" }, (listed("lib", "--select", "*/ping")))
      assert.same({ "net/ping" }, (listed("lib", "--select", "net/*")))
      local only = box:json("plan", "lib", "--only", 'member == "disk"')
      assert.same({ "disk" }, each(only.points, "member"))
    end)
  end)

  describe("with helpers", function()
    local USER = [[
      local h = require "_h"
      h.uses = h.uses + 1
      return tm.recipe { run = "test -e ~/go || test -z $HOLD",
        metrics = { v = { value = function() return h.value + h.uses + require("_late") end } } }]]

    before_each(function()
      box:write("lib/_h.lua", "return { uses = 0, value = require '_parts.base' }")
      box:write("lib/_parts/base.lua", "return 10")
      box:write("lib/_late.lua", "return 100")
      box:write("lib/net/_h.lua", "return { uses = 0, value = 20 }")
      for _, name in ipairs({ "disk", "io/deep/x", "net/ping" }) do
        box:write("lib/" .. name .. ".lua", USER)
      end
    end)

    it("gives each recipe its own, from beside it or else from the root", function()
      assert.same({ 111, 111, 121 }, laptop.values(box:json("run", "lib").trials))
      assert.same({ 111 }, laptop.values(box:json("run", "lib/io/deep/x.lua").trials))
    end)

    it("is resumed from its copies when the originals are gone, unless one was edited", function()
      box:write("lib/_base.lua", USER)
      box:write("lib/derived.lua", "return tm.load('_base'):with { description = 'Derived.' }")
      box:write(
        "lib/chain.lua",
        "return tm.suite { { id = 'in', recipe = tm.load('_base'):with {} } }"
      )
      box:run({ sandbox.program, "run", "lib", "--dir", "out" }, { env = { HOLD = "1" } })
      box:run({ "rm", "-r", "lib" })
      box:write("go", "")
      local data, result = box:json("resume", "out", "--failed")
      assert.same({ 111, 111, 111, 111, 121 }, laptop.values(data.trials))
      assert.equal(0, result.code)
      box:run({ "sh", "-c", "for f in out/helpers/*-base.lua; do echo 'return 9' >$f; done" })
      refused("base.lua was edited after the run began", "resume", "out", "--failed")
    end)

    it("names the line of a helper that is wrong, absent or circular", function()
      box:write("lib/net/_h.lua", "\nreturn nil + 1")
      box:write("lib/_parts/base.lua", "\n\nreturn require '_h'")
      box:write("lib/lost.lua", "\nrequire '_absent'")
      box:write("lib/util.lua", "return {}")
      box:write("lib/misnamed.lua", "require 'util'")
      local stderr = select(2, listed("lib")).stderr
      contains(stderr, "lib/misnamed.lua:1: a helper's name starts with _; rename util.lua")
      contains(stderr, "lib/net/_h.lua:2: attempt to perform arithmetic")
      contains(stderr, "lib/_parts/base.lua:3: _h is being loaded already")
      contains(stderr, "lib/lost.lua:2: there is no _absent.lua beside this file")
    end)

    it("still finds modules through package.path, and globals that a helper sets", function()
      box:write("modules/_far.lua", "return 1")
      box:write("modules/plain.lua", "return 2")
      box:write("lib/_sets.lua", "THREE = UNSET or 3")
      box:write(
        "lib/sum.lua",
        [[package.path = "modules/?.lua;" .. package.path; require "_sets"
        return { run = "true", description = require "_far" .. require "plain" .. THREE }]]
      )
      assert.equal("123", box:json("list", "lib/sum.lua").recipes[1].description)
    end)
  end)

  it("is not judged anew by a file that no longer loads", function()
    box:recipe('run = "true", metrics = { v = "(1)" }', "lib/disk.lua")
    box:write("lib/late.lua", "return {{")
    assert.equal(1, box:tidemark("run", "lib", "--dir", "out").code)
    box:write("lib/disk.lua", "\nreturn {{")
    refused("lib/disk.lua:2: ", "results", "out", "--reparse", "lib")
    box:recipe(FINE, "lib/disk.lua")
    box:recipe('run = "true", metrics = { v = { match = "(1)", file = "{{n}}" } }', "lib/late.lua")
    local data = box:json("results", "out", "--reparse", "lib")
    assert.same({ "disk passed", "late recipe", "net/ping passed" }, fates(data.trials))
  end)

  it("checks a recipe again if its file changes it after making it", function()
    local made = "local function make()\nreturn tm.recipe { run = 'true' }\nend\n"
    box:write("lib/disk.lua", made .. "local r = make(); r.repeats = 'many'; return r")
    contains(select(2, listed("lib")).stderr, "repeats: expected")
  end)

  it("may be the bundled one, or a part of that", function()
    local ids, result = listed("checks")
    assert.equal(0, result.code)
    local folder, inner = tables
      .find(ids, function(id)
        return id:find("/")
      end)
      :match("^(.-)/(.*)")
    assert.equal(inner, listed("checks/" .. folder)[1])
    assert.equal(1, #listed(("checks/%s/%s"):format(folder, inner)))
    assert.equal("checks", box:json("list").libraries[1].name)
    box:recipe(FINE, "checks/own.lua")
    assert.same({ "own" }, (listed("checks")))
  end)

  it("is loaded, planned and run from Lua", function()
    local code = [[return #tm.load "lib", #tm.plan(tm.load("lib/net", "lib/disk")).points,
      tm.run("lib", { select = "slow", quiet = true }):results().trials[1].member]]
    assert.matches('^2%s+2%s+"?net/ping', box:tidemark("-e", code).stdout)
  end)
end)
