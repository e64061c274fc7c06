local sandbox = require "spec.support.sandbox"

local SOURCES = "Makefile bin contrib csrc docs lua recipes rockspec tools types"
local ROCKSPEC = "build/tidemark-scm-1.rockspec"

-- No server, and the system's own lfs and argparse stand for the rocks of those.
local OFFLINE = [[
rocks_servers = { %q }
rocks_provided = { luafilesystem = "1.8.0-1", argparse = "0.7.1-1" }
variables = { CFLAGS = "-O0" }
]]

local box

local function must(argv, options)
  local result = box:run(argv, options)
  assert(result.code == 0, table.concat(argv, " ") .. "\n" .. result.stdout .. result.stderr)
  return result.stdout
end

local function in_checkout(argv)
  return { "env", "--chdir=checkout", table.unpack(argv) }
end

local function make(...)
  return in_checkout({ "make", "CFLAGS=-O0", ... })
end

local function luarocks(...)
  return { "luarocks", "--lua-version=5.4", "--tree=" .. box:path("tree"), ... }
end

local function create_checkout()
  box = sandbox.new()
  -- Neither the make that runs these specs nor the developer's own modules may reach in.
  for _, name in ipairs({ "MAKEFLAGS", "MAKELEVEL", "BUILD", "LUA_PATH", "LUA_CPATH" }) do
    box.env[name] = false
  end
  must({ "mkdir", "checkout", "no-rocks" })
  box.env.LUAROCKS_CONFIG = box:write("luarocks.lua", OFFLINE:format(box:path("no-rocks")))
  for name in SOURCES:gmatch("%S+") do
    must({ "cp", "-R", sandbox.root .. "/" .. name, "checkout" })
  end
end

local function commit_checkout()
  box:write(".gitconfig", "[user]\nname = spec\nemail = spec@example.invalid\n")
  must(in_checkout({ "git", "init", "--quiet" }))
  must(in_checkout({ "git", "add", "." }))
  must(in_checkout({ "git", "commit", "-m", "All" }))
end

local function remove_sandbox()
  box:remove()
end

local function assert_works_without_checkout(prefix)
  must({ "rm", "-rf", "checkout", "run" })
  local program = box:path(prefix .. "/bin/tidemark")
  must({ program, "run", "hello", "--backend", "local", "--dir", "run" })
  assert.matches('"status":%s*"passed"', must({ program, "results", "run", "--format", "json" }))

  assert.matches("\nmpi/hello ", must({ program, "list", "checks" }))

  local page = must({ program, "report", "run", "-o", "-" })
  assert.matches('<style>:root.*<script>"use strict"', page)

  local modules = box:path(prefix .. "/share/lua/5.4")
  local env = {
    LUA_PATH = ("%s/?.lua;%s/?/init.lua;;"):format(modules, modules),
    LUA_CPATH = box:path(prefix .. "/lib/lua/5.4/?.so;;"),
  }
  local script =
    'assert(require("tidemark").recipe); io.write(require("tidemark.recipe.bundled").dir())'
  local bundled = must({ "lua5.4", "-e", script }, { env = env })
  assert.equal(modules .. "/tidemark/bundled", bundled)
  must({ "diff", "-r", "--exclude=.*", sandbox.root .. "/recipes", bundled })

  -- A bundled recipe finds its files, and has one digest, in the module as in the command.
  local planning = [[local tm = require "tidemark"
    tm.plan("hpl", { backend = "local" })
    io.write(require("tidemark.recipe").digest(tm.load("node-health"):with { repeats = 2 }))]]
  assert.equal(must({ program, "-e", planning }), must({ "lua5.4", "-e", planning }, { env = env }))
end

describe("installing", function()
  before_each(create_checkout)
  after_each(remove_sandbox)

  it("works by make install", function()
    must(make("install", "PREFIX=" .. box:path("my tools")))
    assert_works_without_checkout("my tools")

    local page =
      box:run({ "groff", "-man", "-Tascii", "-ww", "my tools/share/man/man1/tidemark.1" })
    assert.same({ 0, "" }, { page.code, page.stderr })
    assert.matches("--reparse RECIPE", page.stdout, 1, true)

    box:write("my tools/etc/tidemark/site.lua", 'return { backend = "local" }')
    local session = [[source /usr/share/lmod/lmod/init/bash
      module use "$PWD/my tools/share/modulefiles" && module load tidemark
      source "my tools/share/bash-completion/completions/tidemark" && complete -p tidemark
      tidemark -e 'os.getenv "TIDEMARK_SITE"']]
    assert.matches("^complete .*my tools/etc/tidemark/site.lua", must({ "bash", "-c", session }))
  end)

  it("works by luarocks make, and from the binary rock packed from that", function()
    must(in_checkout(luarocks("make")))
    assert_works_without_checkout("tree")

    local rock = must(luarocks("pack", "tidemark")):match("Packed: ([^\n]+)")
    must({ "rm", "-rf", "tree" })
    must(luarocks("install", "--deps-mode=none", rock))
    assert_works_without_checkout("tree")
  end)

  it("works from a source rock #slow", function()
    commit_checkout()
    must(make("rock"))
    must({ "mv", "checkout/build/tidemark-scm-1.src.rock", "." })
    must({ "rm", "-rf", "checkout" })
    must(luarocks("install", "tidemark-scm-1.src.rock"))
    assert_works_without_checkout("tree")
  end)

  it("works from a rockspec with a local git URL #slow", function()
    commit_checkout()
    must(make(ROCKSPEC))
    must(luarocks("install", "checkout/" .. ROCKSPEC))
    assert_works_without_checkout("tree")
  end)

  it("names the packages of a missing header", function()
    box:write("lua53/lua.h", "#define LUA_VERSION_NUM 503\n")
    local result = box:run(make("LUA_CFLAGS=-I" .. box:path("lua53")))
    assert.equal(2, result.code)
    assert.matches("apt-get install liblua5.4-dev", result.stderr, 1, true)
    assert.matches("dnf install lua-devel", result.stderr, 1, true)
    assert.matches("conda-forge lua=5.4", result.stderr, 1, true)
  end)
end)

describe("a built checkout", function()
  local PROGRAM, SCRIPT = "checkout/build/tidemark", "checkout/bin/tidemark"

  -- Runs its first argument as Lua, so that these specs see the entry and nothing after it.
  local PROBE = [[return { main = function(words) return (load(words[1])(words)) end }]]

  setup(function()
    create_checkout()
    box:write("checkout/lua/tidemark/frontend/cli/init.lua", PROBE)
    must(make())
  end)

  teardown(remove_sandbox)

  for _, entry in ipairs({ PROGRAM, SCRIPT }) do
    it(entry .. " passes arguments in and the exit code out", function()
      local result = box:run({ entry, "io.write(table.concat(..., '|', 2)) return 3", "a b", "" })
      assert.same({ "a b|", 3 }, { result.stdout, result.code })
    end)

    it(entry .. " never exits 0 after a crash or without a code", function()
      local crashed = box:run({ entry, "error('lost', 0)" })
      assert.equal(99, crashed.code)
      assert.matches("internal error: lost.*lua/tidemark/frontend/cli/init.lua:1:", crashed.stderr)
      assert.equal(99, box:run({ entry, "return" }).code)
    end)

    it(entry .. " finds the bundled recipes", function()
      local code = "io.write(require('tidemark.recipe.bundled').dir()) return 0"
      assert.equal(box:path("checkout/recipes"), must({ entry, code }))
    end)

    it(entry .. " takes modules from LUA_PATH but never from the current folder", function()
      box:write("stray.lua", "return 7")
      box:write("plugins/plugin.lua", "return 8")
      local env = { LUA_PATH = "?.lua;" .. box:path("plugins/?.lua;;") }
      assert.equal(8, box:run({ entry, "return require 'plugin'" }, { env = env }).code)
      local stray = box:run({ entry, "return require 'stray'" }, { env = env })
      assert.matches("module 'stray' not found", stray.stderr)
    end)
  end

  it("prefers modules beside the executable to the system's", function()
    must({ "install", "-D", PROGRAM, "moved/bin/tidemark" })
    box:write("moved/share/lua/5.4/argparse.lua", "return 9")
    assert.equal(9, box:run({ "moved/bin/tidemark", "return require 'argparse'" }).code)
  end)

  it("says where the recipes belong when the executable is copied without them", function()
    must({ "install", "-D", PROGRAM, "alone/tidemark" })
    local code = "print(require('tidemark.recipe.bundled').dir()) return 0"
    assert.matches("^nil\t.*missing.*/alone/share/", must({ "alone/tidemark", code }))
  end)

  it("follows a Lua file that is added, changed and removed", function()
    local function exit_code_after_make()
      must(make())
      return box:run({ PROGRAM, "return require 'tidemark.extra'" }).code
    end
    local path = box:write("checkout/lua/tidemark/extra/init.lua", "return 11")
    assert.equal(11, exit_code_after_make())
    box:write("checkout/lua/tidemark/extra/init.lua", "return 12")
    assert.equal(12, exit_code_after_make())
    os.remove(path)
    assert.equal(99, exit_code_after_make())
  end)
end)
