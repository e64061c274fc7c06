local planning = require "spec.plan.planning"

describe("a point's work", function()
  local desk
  before_each(function()
    desk = planning.new()
  end)
  after_each(function()
    desk:remove()
  end)

  it("gets each value as exactly its text", function()
    local recipe = desk:recipe [[params = { s = "a 'b' $c\né", f = 4.0, l = tm.value { "x y", 2 },
      nodes = "mine", ["a.b"] = 0.1 }, run = { "printf", "<%s>", "{{s}}", "{{f}}", "{{l}}", "",
      "{{nodes}}", "{{tm.nodes.count}}", '{{params["a.b"]}}', '{{"{{"}}', "{{trial.repetition}}" }]]
    assert.same({ "<a 'b' $c\né><4><x y><2><><mine><1><0.1><{{><1>" }, desk:outputs(recipe))
  end)

  it("has variables from text, templates and functions, and none that is false", function()
    desk.env.GONE, desk.env.TOKEN = "here", "hush"
    local recipe = desk:recipe [[params = { n = 2 }, env = { A = "{{n}} x", GONE = false,
      B = function() return "{{n}}" end, C = tm.secret "TOKEN" },
      run = 'echo "$A|$B|$C|${GONE-unset}|"{{raw("$((1 + 2))")}}']]
    assert.same({ "2 x|{{n}}|***|unset|3\n" }, desk:outputs(recipe))
  end)

  for field, fields in pairs({
    command = [[run = "echo {{n}}", setup = "true", teardown = "true", env = { A = "a" }]],
    variable = [[run = "echo $N", env = { N = "{{n}}" }]],
    ["function"] = [[run = "echo $N", env = { N = function(p) return p.n end }]],
    file = [[run = "cat f", files = { f = "{{n}}\n" }]],
    setup = [[run = "cat f", setup = "echo {{n}} >f"]],
  }) do
    it("takes nothing from the point before it when a " .. field .. " differs", function()
      local recipe = desk:recipe("params = { n = { 1, 2, 3 } }, " .. fields)
      assert.same({ "1\n", "2\n", "3\n" }, desk:outputs(recipe))
    end)
  end

  it("has the user's locale, though its script runs without one", function()
    local recipe = desk:recipe [[run = 'word=é; echo "${#word} ${LC_ALL-unset} ${!TIDEMARK_NO*}"']]
    desk.env.LANG, desk.env.LC_ALL, desk.env.LC_CTYPE = "C.UTF-8", false, false
    assert.same({ "1 unset \n" }, desk:outputs(recipe))
    desk:run({ "rm", "-r", "out" })
    desk.env.LC_ALL = "POSIX"
    assert.same({ "2 POSIX \n" }, desk:outputs(recipe))
  end)

  it("keeps the user's locale through a profile that exports LC_ALL, as Red Hat's does", function()
    local recipe = desk:recipe [[run = 'echo "${LC_ALL-unset}"', modules = { "any" }]]
    desk:write("init/bash", "[[ $LC_ALL ]] && export LC_ALL; module() { true; }")
    desk.env.MODULESHOME, desk.env.LC_ALL = desk.dir, false
    desk.env["BASH_FUNC_module%%"], desk.env.BASH_ENV = false, false
    assert.same({ "unset\n" }, desk:outputs(recipe))
  end)

  it("gets scratch that only a later point's command asks for", function()
    local recipe = desk:recipe [[params = { n = { 1, 2, 3 } }, run = function(p)
      return p.n == 2 and "test -d {{job.scratch}}; echo scratch" or "echo none" end]]
    assert.same({ "none\n", "scratch\n", "none\n" }, desk:outputs(recipe))
  end)

  it("finds files and recipe_dir beside the file that wrote each field", function()
    desk:write("base/in.txt", "n is {{n}}\r\n")
    desk:write("base/raw", "{{n}}\n")
    desk:write(
      "base/b.lua",
      [[return require("tidemark").recipe { env = { BASE = "{{recipe_dir}}" },
        params = { n = "'1'", dir = function(p) return p.recipe_dir end },
        files = { ["d/a"] = { template = "in.txt" }, b = { copy = "raw" } }, run = "x" }]]
    )
    local changes = [[:with { run = "cat d/a b; echo $BASE {{dir}} {{recipe_dir}}" }]]
    local expected = ("n is '1'\n{{n}}\n@/base @/base @/mine\n"):gsub("@", desk.dir)
    for _, base in ipairs({ 'tm.load "../base/b"', 'dofile "base/b.lua"' }) do
      desk:write("mine/m.lua", ("return (%s)%s"):format(base, changes))
      assert.same({ expected }, desk:outputs("mine/m.lua"))
      desk:run({ "rm", "-r", "out" })
    end
  end)

  describe("shares a build", function()
    local function builds(fields)
      return desk:plan('run = "x", params = { n = { 1, 2 } }, ' .. fields).builds
    end

    it("across node counts and variables that it does not name", function()
      assert.equal(1, builds [[build = "make", nodes = { 1, 2 }, env = { THREADS = "{{n}}" }]])
    end)

    it("only if its text, compiler and hardware are the same", function()
      assert.equal(2, builds [[build = "make N={{n}}"]])
      assert.equal(2, builds [[build = "make", env = { CC = "cc{{n}}" }]])
      assert.equal(2, builds [[build = "make", nodes = { partition = { "cpu", "gpu" } }]])
      assert.equal(3, builds [[build = "make", nodes = { each = "node" }]])
    end)

    it("only if what its files name is the same", function()
      local recipe = desk:recipe [[params = { n = { 1, 2 } }, env = { BLOCK = "{{n}}" },
        files = { ["make.sh"] = "echo $BLOCK > out" }, build = "sh make.sh",
        run = "cat {{build_dir}}/out"]]
      assert.same({ "1\n", "2\n" }, desk:outputs(recipe))
    end)
  end)
end)
