-- The releases that have a folder here, and sandboxes that hold what their users wrote.
local lfs = require "lfs"
local sandbox = require "spec.support.sandbox"

local M = {}

-- Slurm and the container runtimes are left out, so that answers are the same on every machine.
local PROGRAMS = [[bash cat chmod cp date dd echo env grep head ls lua5.4 mkdir mv rm rmdir seq sh
  sleep stat timeout touch uname wc]]

local LINK_PROGRAMS = [[
set -e
mkdir bin
for program in $1; do ln -s "$(type -P "$program")" bin/; done
]]

local function must(box, argv)
  local result = box:run(argv)
  assert(result.code == 0, ("%s: exit %s\n%s"):format(argv[1], result.code, result.stderr))
end

function M.versions()
  local versions = {}
  for name in lfs.dir("spec/released") do
    versions[#versions + 1] = name:match("^%d+%.%d+%.%d+$")
  end
  table.sort(versions)
  assert(versions[1], "spec/released has no release")
  return versions
end

function M.path(version, name)
  return ("%s/spec/released/%s/%s"):format(sandbox.root, version, name)
end

-- Gives the sandbox the release's `files` and archived runs, and its `lua` through LUA_PATH.
function M.fill(box, version)
  local archive = ("spec/archive/%s/tidemark-runs"):format(version)
  local files, modules = M.path(version, "files/."), M.path(version, "lua")
  assert(sandbox.execute({ "cp", "-R", files, modules, archive, box.dir }).code == 0)
  assert(sandbox.execute({ "chown", "-R", "--reference", box.dir, box.dir }).code == 0)
  box.env.LUA_PATH, box.env.LUA_PATH_5_4 = box:path("lua/?.lua;;"), false
  box.env.TZ, box.env.XDG_CACHE_HOME, box.env.TIDEMARK_CACHE = "UTC", false, false
  return box
end

function M.sandbox(version)
  local box = M.fill(sandbox.new(), version)
  must(box, { "bash", "-c", LINK_PROGRAMS, "bash", PROGRAMS })
  box.program, box.env.PATH = sandbox.program, box:path("bin")
  return box
end

-- `--old-file` keeps make from building again with other flags than the build's own.
local function install_module(prefix)
  local argv = { "env", "-u", "MAKEFLAGS", "make", "install-module", "DESTDIR=" }
  argv[#argv + 1] = ("--old-file=%s/lib/tidemark/core.so"):format(sandbox.build)
  argv[#argv + 1] = "BUILD=" .. sandbox.build
  argv[#argv + 1] = "PREFIX=" .. prefix
  local result = sandbox.execute(argv)
  assert(result.code == 0, result.stderr)
end

-- Runs plain Lua as a user of the rock would, with the module installed in the sandbox.
function M.plain_lua(box, ...)
  local tree = box:path("tree")
  if not box:exists("tree") then
    install_module(tree)
  end
  local env = {
    LUA_PATH = ("%s/share/lua/5.4/?.lua;%s/share/lua/5.4/?/init.lua;"):format(tree, tree)
      .. box.env.LUA_PATH,
    LUA_CPATH = tree .. "/lib/lua/5.4/?.so;;",
    LUA_CPATH_5_4 = false,
  }
  return box:run({ "lua5.4", ... }, { env = env })
end

return M
