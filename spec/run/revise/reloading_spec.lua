local laptop = require "spec.commands.laptop"
local revising = require "spec.run.revise.revising"

local METRIC, contains, note = revising.METRIC, laptop.contains, revising.note

describe("resume --reload", function()
  local box

  before_each(function()
    box = revising.new()
  end)

  after_each(function()
    box:remove()
  end)

  local function start(fields, ...)
    box:recipe(METRIC .. fields)
    box.start_run("r.lua", ...)
  end

  it("starts afresh only the points whose job has changed, and pools nothing", function()
    start(
      ([[params = { n = { 1, 2, 3 } }, repeats = 2, build = %q,
      env = { V = function(p) return p.n == 2 and 20 or p.n end }, run = %q]]):format(
        note("build"),
        note("{{n}}") .. "echo $V"
      )
    )
    box:run({ "cp", "-R", "out", "before" })
    box.edit("r.lua", "return", "-- A comment.\nreturn")
    contains(box.resume(0, "--failed"), "To take that up: tidemark resume --reload out")
    contains(box.resume(0, "--reload"), "0 points changed, 3 kept, 0 new")
    assert.is_nil(box.resume(0):find("--reload", 1, true))
    assert.equal("", box.ran())

    box.edit("r.lua", "and 20", "and 22")
    box.edit("r.lua", "2, 3 }", "2, 4 }")
    contains(box.resume(0, "--reload"), "1 point changed, 1 kept, 1 new, 1 removed")
    assert.equal("2, 2, 4, 4", box.ran())
    assert.same({ ["n=1"] = { 1, 1 }, ["n=2"] = { 22, 22 }, ["n=4"] = { 4, 4 } }, box.values())
    assert.equal(6, box:json("status", "out").counts.passed)
    assert.equal("20\n", box:read("out/trials/2.1/stdout"))
    contains(box:tidemark("compare", "before", "out").stdout, "and 22")

    local medians = {}
    for _, point in ipairs(box:json("results", "before", "out").points) do
      medians[#medians + 1] = point.params.n == 2 and point.metrics[1].median or nil
    end
    assert.same({ 20, 22 }, medians)
  end)

  it("builds again when the build or its source changes, and drops a failed one", function()
    box:write("main.sh", "exit 1\n")
    start(
      ("build = %q, run = 'cat {{build_dir}}/v'"):format(note("b") .. ". {{recipe_dir}}/main.sh")
    )
    assert.same({ [""] = { "failed" } }, box.values())
    box:write("main.sh", "echo 4 >v\n")
    box.resume(0, "--reload")
    assert.equal("b", box.ran())
    assert.same({ [""] = { 4 } }, box.values())
    box.edit("r.lua", "cat ", "head ")
    box.resume(0, "--reload")
    assert.equal("", box.ran())
  end)

  it("does not go back to a build of sources that have changed since", function()
    box:write("main.sh", "echo 1 >v\n")
    start("build = '. {{recipe_dir}}/main.sh -O2', run = 'cat {{build_dir}}/v'")
    box:write("main.sh", "echo 2 >v\n")
    box.edit("r.lua", "-O2", "-O3")
    box.resume(0, "--reload")
    box.edit("r.lua", "-O3", "-O2")
    box.resume(0, "--reload")
    assert.same({ [""] = { 2 } }, box.values())
  end)

  it("builds again for an included header, and for a source that a glob names", function()
    box:write("h.c", '#include "sub/h.h"\n')
    box:write("sub/h.h", '#include "../h.c"\n')
    box:write("src/g.c", "")
    start("build = 'cp {{recipe_dir}}/h.c {{recipe_dir}}/src/* .', run = 'echo 1'")
    for _, name in ipairs({ "sub/h.h", "src/g.c" }) do
      box:write(name, "int i;")
      contains(box.resume(0, "--reload"), "1 point changed")
    end
  end)

  it("makes a build again for --failed only if no trial has passed with it", function()
    box:write("cc", "0")
    start(
      ([[params = { n = { 1, 2 } }, build = %q,
      run = "v=$(cat {{build_dir}}/cc); test $v -ge {{n}} && echo $v"]]):format(
        note("b") .. 'cp "$HOME/cc" .'
      )
    )
    box:write("cc", "1")
    box.resume(1, "--reload")
    assert.equal("", box.ran())
    box.resume(1, "--reload", "--failed")
    assert.equal("b", box.ran())
    box:write("cc", "2")
    contains(box.resume(1, "--reload", "--failed"), "keep their build")
    assert.same({ ["n=1"] = { 1 }, ["n=2"] = { "failed" } }, box.values())
  end)

  it("starts afresh for other warm-ups", function()
    start([[run = 'echo >>"$HOME/count"; wc -l <"$HOME/count"']])
    box.edit("r.lua", "run =", "warmup = 1, run =")
    box.resume(0, "--reload")
    assert.same({ [""] = { 3 } }, box.values())
  end)

  it("judges again for new metrics, bounds or marks, and runs nothing", function()
    start(
      ("params = { n = { 1, 2, 3 } }, run = %q,"):format(
        note("{{n}}") .. "echo {{n}} 5{{n}}; [ {{n}} != 3 ]"
      )
    )
    box.edit("r.lua", "'^(", "' (")
    box.edit("r.lua", "params", "expect = { { metric = 'v', max = 51 } }, params")
    contains(box.resume(1, "--reload"), "2 judged again")
    assert.same({ ["n=1"] = { 51 }, ["n=2"] = { 52 }, ["n=3"] = { "failed" } }, box.values())
    assert.equal("expect", box:json("results", "out").trials[2].reason)
    box.edit("r.lua", "params", "expected_failure = function(p) return p.n > 1 and 'x' end, params")
    box.resume(0, "--reload")
    assert.equal("", box.ran())
  end)

  it("takes a longer timeout for --failed without touching what passed", function()
    start(
      ("params = { n = { 1, 2 } }, timeout = '1h', run = %q"):format(
        note("{{n}}") .. '[ {{n}} = 1 ] || [ -e "$HOME/go" ]; echo 1'
      )
    )
    box:write("go", "")
    box.edit("r.lua", "1h", "2h")
    box.resume(0, "--reload", "--failed")
    assert.equal("2", box.ran())
    contains(box:read("out/trials/2.2/.status"), " 7200")
  end)

  it("takes the site as it is now", function()
    box:write("site.lua", "return { env = { V = 1 } }")
    start("run = 'echo $V'", "--site", "site.lua")
    box:write("site.lua", "return { env = { V = 2 } }")
    box.resume(0, "--reload")
    assert.same({ [""] = { 2 } }, box.values())
  end)

  it("changes nothing for a file that does not load", function()
    start("run = 'echo 1'")
    local manifest = box:read("out/run.json")
    box.edit("r.lua", "run =", "run = =")
    contains(box.resume(2, "--reload"), "r.lua:2:")
    assert.equal(manifest, box:read("out/run.json"))
    assert.same({ [""] = { 1 } }, box.values())
  end)

  it("starts afresh the members that come after a changed one", function()
    box:write(
      "s.lua",
      ([[return tm.suite {
      { id = "make", recipe = { run = %q } },
      { id = "use", after = "make", recipe = { build = %q, run = %q } },
      { id = "other", recipe = { run = %q } },
    }]]):format(note("make1"), note("build"), note("use"), note("other"))
    )
    box.start_run("s.lua")
    box.edit("s.lua", "make1", "make2")
    box.resume(0, "--reload")
    assert.same({ "make2", "build", "use" }, box:lines("ran"))
  end)

  it("starts a member afresh when the one before it has other points, or is new", function()
    local function write(n, more)
      box:write(
        "s.lua",
        ([[return tm.suite {
        { id = "make", recipe = { params = { n = %d }, run = 'echo {{n}} >"$HOME/in"' } },
        { id = "use", after = { "make", %s }, recipe = { %s run = 'cat "$HOME/in"' } }, %s
      }]]):format(n, more and '"more"' or "", METRIC, more or "")
      )
    end
    write(1)
    box.start_run("s.lua")
    write(2)
    box.resume(0, "--reload", "--repeats=2")
    assert.same({ 2, 2 }, box.values().use)
    write(2, [[{ id = "more", recipe = { run = 'echo 3 >"$HOME/in"' } }]])
    box.resume(0, "--reload")
    assert.same({ 3, 3 }, box.values().use)
  end)

  it("builds again when a source changes in a folder that the build names", function()
    box:write("src/deep/v.h", "4\n")
    start("build = 'cp -r {{recipe_dir}}/src .', run = 'cat {{build_dir}}/src/deep/v.h'")
    box:write("src/notes.txt", "")
    contains(box.resume(0, "--reload"), "0 points changed")
    box:write("src/deep/v.h", "5\n")
    box.resume(0, "--reload")
    assert.same({ [""] = { 5 } }, box.values())
  end)

  it("lets only an edit make a skip of a result, and names a failure that goes", function()
    box:write("lib/ok.lua", "return { run = ':' }")
    box:write(
      "lib/r.lua",
      [[return { params = { n = { 1, 2 } }, run = "[ {{n}} = 1 ]",
      skip_if = function() return io.open(os.getenv("HOME") .. "/down") and "no server" end }]]
    )
    box.start_run("lib")
    local before = box.values()
    box:write("down", "")
    box.edit("lib/ok.lua", "':'", "'true'")
    contains(box.resume(1, "--reload"), "left as it was, since it gets no job now (no server): r,")
    assert.same(before, box.values())
    box.edit("lib/r.lua", "no server", "retired")
    assert.matches(
      "had failed, and is now removed or skipped: r, [^;]*n=2\n",
      box.resume(0, "--reload")
    )
    assert.same({ "skipped" }, box.values()["r n=1"])
  end)

  it(
    "keeps the points of a folder that is out of reach, and names a broken file that goes",
    function()
      box:write("lib/broken.lua", "return }")
      box:write("shared/r.lua", "return { run = ':' }")
      box:run({ "ln", "-s", "../shared", "lib/net" })
      box.start_run("lib")
      assert(os.rename(box:path("shared"), box:path("away")))
      contains(box.resume(2, "--reload"), "lib/net cannot be read")
      assert(os.rename(box:path("away"), box:path("shared")))
      assert(os.remove(box:path("lib/broken.lua")))
      local said = box.resume(0, "--reload")
      contains(said, "1 kept, 0 new, 1 removed")
      contains(said, "had failed, and is now removed or skipped: broken")
    end
  )

  it("keeps the points of a library's suite whose file no longer loads", function()
    box:write(
      "lib/s.lua",
      'return tm.suite { tags = { "t" }, { id = "a", recipe = { run = ":" } } }'
    )
    box:write("lib/r.lua", 'return { tags = { "t" }, run = ":" }')
    box.start_run("lib", "--select", "t")
    box:write("lib/s.lua", "return }")
    contains(box.resume(2, "--reload"), "s.lua:1:")
    assert.same({ r = { "passed" }, ["s/a"] = { "passed" } }, box.values())
  end)

  it("takes up a library's mended, new and removed files, and its helpers", function()
    local function write(name, value)
      box:write(
        "lib/" .. name .. ".lua",
        ("return { %s build = %q, run = %q .. %s, %s }"):format(
          METRIC,
          note("build"),
          note(name) .. "echo ",
          value,
          'files = { f = { copy = "f.txt" } }'
        )
      )
    end
    box:write("lib/f.txt", "f")
    box:write("lib/_value.lua", "return 1")
    write("helped", "require '_value'")
    write("kept", 2)
    write("gone", 3)
    write("broken", "}")
    box.start_run("lib")
    contains(box.resume(1, "--failed"), "tried again only by: tidemark resume --reload")
    box.resume(1, "--repeats", "2", "--resource", "time=9")
    assert.equal("gone, helped, kept", box.ran())

    write("added", 4)
    contains(box.resume(1), "lib/added.lua has changed")
    write("broken", 5)
    box:write("lib/_value.lua", "return 6")
    assert(os.remove(box:path("lib/gone.lua")))
    contains(box.resume(0, "--reload"), "1 point changed, 1 kept, 2 new, 1 removed")
    assert.equal("added, added, broken, broken, helped, helped", box.ran())
    local all = { added = { 4, 4 }, broken = { 5, 5 }, helped = { 6, 6 }, kept = { 2, 2 } }
    assert.same(all, box.values())

    write("kept", "}")
    write("added", 7)
    contains(box.resume(2, "--reload"), "kept.lua:1:")
    assert.same(all, box.values())
  end)
end)
