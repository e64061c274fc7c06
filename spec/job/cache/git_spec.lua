local fetching = require "spec.support.fetching"
local fs = require "tidemark.util.fs"
local sandbox = require "spec.support.sandbox"
local text = require "tidemark.util.text"

local MAKE_REPOSITORIES = [[
set -e
git config --global user.name Tidemark
git config --global user.email spec@tidemark.example
git init --quiet inner
git init --quiet outer
cd inner
echo inner >file
git add . && git commit --quiet -m inner
cd ../outer
echo first >file
git -c protocol.file.allow=always submodule --quiet add ../inner sub
git add . && git commit --quiet -m first
git tag --annotate -m release v1
echo second >file
git commit --quiet --all -m second
git commit --quiet --allow-empty -m third
]]

describe("a dataset from git", function()
  local box

  before_each(function()
    box = sandbox.new()
    local made = box:run({ "sh", "-c", MAKE_REPOSITORIES })
    assert(made.code == 0, made.stderr)
  end)

  after_each(function()
    box:remove()
  end)

  local function id_of(name)
    return text.trim(box:run({ "git", "-C", "outer", "rev-parse", name }).stdout)
  end

  local function fetch(spec, env)
    return fetching.asset_of(box:run(fetching.argv(box, spec), { env = env }))
  end

  it("holds the files of that commit, and then needs no program", function()
    local spec = { git = "outer", commit = id_of("HEAD~2") }
    local asset = fetch(spec)
    assert.same({ spec.commit, "first\n" }, { asset.digest, fs.read(asset.path .. "/file") })
    assert.same({ ".gitmodules", "file", "sub" }, fs.list(asset.path))
    assert.same({}, fs.list(asset.path .. "/sub"))
    assert.is_true(fetching.passes_check(box, asset))
    assert.is_false(fetch(spec, { PATH = "/nowhere" }).fetched)
  end)

  it("takes a tag or a short id, and tells which commit that was", function()
    for ref, name in pairs({ v1 = "HEAD~2", [id_of("HEAD~1"):sub(1, 8)] = "HEAD~1" }) do
      assert.equal(id_of(name), fetch({ git = "outer", ref = ref }).digest)
    end
    local refused = box:run(fetching.argv(box, { git = "outer", ref = "v2" }))
    assert.matches("has no tag, branch or commit v2", refused.stdout .. refused.stderr)
  end)

  it("has submodules if asked", function()
    local asset = fetch({ git = "outer", commit = id_of("HEAD"), submodules = true })
    assert.same({ "file" }, fs.list(asset.path .. "/sub"))
    assert.equal("inner\n", fs.read(asset.path .. "/sub/file"))
  end)

  it("works where commits are not handed out by id", function()
    box:run({ "git", "config", "--global", "protocol.version", "0" })
    local asset = fetch({ git = "file://" .. box:path("outer"), commit = id_of("HEAD~1") })
    assert.equal("second\n", fs.read(asset.path .. "/file"))
  end)

  it("runs no hook, changes no line end and leaves the user's repository alone", function()
    local hook = ("#!/bin/sh\ntouch %s\n"):format(box:path("hook-ran"))
    box:write("hooks/post-checkout", hook, { executable = true })
    box:run({ "git", "config", "--global", "core.hooksPath", box:path("hooks") })
    box:run({ "git", "config", "--global", "core.autocrlf", "true" })
    local spec = { git = "outer", commit = id_of("HEAD~2"), submodules = true }
    local asset = fetch(spec, { GIT_DIR = box:path("outer/.git") })
    assert.is_false(box:exists("hook-ran"))
    assert.equal("first\n", fs.read(asset.path .. "/file"))
    assert.equal("inner\n", fs.read(asset.path .. "/sub/file"))
    assert.not_equal(spec.commit, id_of("HEAD"))
  end)

  it("refuses an unknown commit, a tag's id and a missing repository", function()
    for reason, spec in pairs({
      ["has no commit"] = { git = "outer", commit = ("1"):rep(40) },
      ["id of a tag"] = { git = "outer", commit = id_of("v1") },
      ["does not exist"] = { git = "none", commit = id_of("HEAD") },
    }) do
      local refusal = fetching.problem(fetching.fetch, box, spec)
      assert.equal("EUSAGE", refusal.code)
      assert.matches(reason, refusal.message)
      assert.same({}, fetching.cached_files(box))
    end
  end)
end)
