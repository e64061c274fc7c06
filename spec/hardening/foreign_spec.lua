-- Reading a run folder that came from someone else runs nothing of theirs. Whatever does run
-- here leaves the file `trapped`.
local core = require "tidemark.core"
local laptop = require "spec.commands.laptop"
local lfs = require "lfs"
local sandbox = require "spec.support.sandbox"

local json = core.json

local TRAP = 'io.open(os.getenv("HOME") .. "/trapped", "w"):close()\n'

local RECIPE = TRAP
  .. [[
    return tm.recipe {
      params = { n = { 1, 2 } }, run = "echo {{n}}",
      metrics = { m = { match = "(.+)", better = "higher" } },
      scaling = { over = "n", metric = "m" },
      check = function() return true end,
    }
  ]]

local READERS = {
  { "status", "theirs" },
  { "logs", "theirs" },
  { "runs", "." },
  { "results", "theirs" },
  { "results", "theirs", "--format", "csv", "--only", "n == 1" },
  { "results", "theirs", "--format", "prometheus" },
  { "compare", "theirs", "theirs" },
  { "report", "theirs", "--format", "html", "-o", "page.html" },
  { "report", "theirs", "--format", "junit", "-o", "junit.xml" },
  { "report", "theirs", "--format", "tensorboard", "-o", "board" },
}

describe("a run folder from someone else", function()
  local box

  local function edit_manifest(change)
    local manifest = json.decode(box:read("theirs/run.json"))
    change(manifest)
    box:write("theirs/run.json", json.encode(manifest))
  end

  local function name_programs(manifest)
    local trap = box:write("trap", '#!/bin/sh\ntouch "$HOME/trapped"\n', { executable = true })
    manifest.backend = "slurm"
    for name in ("sbatch squeue scancel scontrol sacct sacctmgr sinfo"):gmatch("%a+") do
      manifest.site.commands[name] = trap
    end
    manifest.site.on_finish = { argv = { trap }, dir = "/", seconds = 60 }
    box:write("theirs/site.lua", TRAP)
    local source = { path = "site.lua", sha256 = core.system.sha256(TRAP) }
    manifest.prices = { has_functions = true, source = source }
  end

  local function read_in_every_way()
    for _, words in ipairs(READERS) do
      local result, command = box:tidemark(table.unpack(words)), table.concat(words, " ")
      assert.is_false(box:exists("trapped"), command)
      assert.is_true(result.code <= 1, command .. ": " .. result.stderr)
    end
  end

  -- The last trial has run to its end and waits for its verdict, for which `check` is needed.
  before_each(function()
    box = laptop.new()
    box:write("r.lua", RECIPE)
    assert.equal(0, box:tidemark("run", "r.lua", "--dir", "mine").code)
    local journal = "mine/drivers/0002/journal.jsonl"
    box:write(journal, (box:read(journal):match('^(.*\n)[^\n]*"verdict"')))
    box:run({ "cp", "-a", "mine", "theirs" })
    assert(os.remove(box:path("trapped")))
  end)

  after_each(function()
    box:remove()
  end)

  it("differs from the user's own, whose recipe is loaded", function()
    assert.same({ 1, 2 }, laptop.values(box:json("results", "mine").trials))
    assert.is_true(box:exists("trapped"))
  end)

  it("gives its verdicts, and runs neither its recipe, its site nor its programs", function()
    box:run({ "rm", "-r", "mine" })
    edit_manifest(name_programs)
    read_in_every_way()
    local results, ended = box:json("results", "theirs")
    assert.same({ 1 }, laptop.values(results.trials))
    laptop.contains(ended.stderr, "this folder was made elsewhere")
  end)

  it("is not the user's own for having guessed its inode", function()
    if not core.system.birth(box.dir) then
      pending("this file system keeps no times of birth")
    end
    edit_manifest(function(manifest)
      manifest.inode = lfs.attributes(box:path("theirs"), "ino")
    end)
    assert.equal(0, box:tidemark("status", "theirs").code)
    assert.is_false(box:exists("trapped"))
  end)

  it("is not the user's own where it was made, if it has another owner", function()
    if core.system.identity().uid ~= 0 then
      pending("only root can give a folder away")
    end
    assert.equal(0, sandbox.execute({ "chown", "1", box:path("mine") }).code)
    assert.equal(0, box:tidemark("status", "mine").code)
    assert.is_false(box:exists("trapped"))
  end)

  it("runs none of its programs for a check of the user's that asks about hardware", function()
    edit_manifest(name_programs)
    box:recipe("run = 'true', check = function(_, p) return p.nodes.hardware.cpus > 0 end")
    local results = box:json("results", "theirs", "--reparse", "r.lua")
    assert.equal("check", results.trials[1].reason)
    assert.is_false(box:exists("trapped"))
  end)

  it("cannot name a file of its own as the backend", function()
    box:write("theirs/backend.lua", TRAP .. "return {}")
    edit_manifest(function(manifest)
      -- Lua puts the name into its search path first, and splits that at semicolons afterwards.
      manifest.backend = "x;theirs/backend"
    end)
    local result = box:tidemark("cancel", "theirs")
    assert.is_false(box:exists("trapped"))
    assert.equal(2, result.code)
    laptop.contains(result.stderr, "unknown backend")
  end)
end)
