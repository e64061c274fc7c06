local core = require "tidemark.core"
local fetching = require "spec.support.fetching"
local lfs = require "lfs"
local sandbox = require "spec.support.sandbox"

describe("an asset given by path", function()
  local box

  before_each(function()
    box = sandbox.new()
  end)

  after_each(function()
    box:remove()
  end)

  it("must exist, unless it is remote", function()
    local refusal = fetching.problem(fetching.fetch, box, { path = "none" })
    assert.equal("EUSAGE", refusal.code)
    assert.matches("recipe.lua:1: dataset none: .*/none does not exist", refusal.message)
    assert.is_false(fetching.fetch(box, { path = "none", remote = true, verify = true }).fetched)
  end)

  it("is not read if it is a dataset that stays where it is", function()
    box:write("data", "1")
    assert.is_nil(fetching.fetch(box, { path = "data" }).digest)
    assert.is_false(box:exists("cache"))
  end)

  it("is hashed once, and again after a change that keeps its size and time", function()
    local path, spec = box:write("a.sif", "one"), { image = "a.sif", runtime = "apptainer" }
    lfs.touch(path, 1000, 1000)
    local asset = fetching.fetch(box, spec)
    assert.equal("sha256:" .. core.system.sha256("one"), asset.digest)
    assert.is_true(fetching.passes_check(box, asset))
    assert.equal("rwx------", lfs.attributes(box:path("cache"), "permissions"))

    local without_programs = { env = { PATH = "/nowhere" } }
    local again = fetching.asset_of(box:run(fetching.argv(box, spec), without_programs))
    assert.same({ asset.digest, false }, { again.digest, again.fetched })

    box:write("a.sif", "two")
    lfs.touch(path, 1000, 1000)
    assert.is_false(fetching.passes_check(box, asset))
    assert.equal("sha256:" .. core.system.sha256("two"), fetching.fetch(box, spec).digest)
  end)

  it("lists every file of a folder, whatever its name, and sees deep changes", function()
    local names = { "-", "--help", "a b/new\nline", "back\\slash" }
    for _, name in ipairs(names) do
      box:write("data/" .. name, name)
    end
    box:run({ "ln", "-s", "nowhere", "data/link" })
    local spec = { path = "data", verify = true }
    local asset = fetching.fetch(box, spec)
    assert.is_false(fetching.fetch(box, spec).fetched)
    for _, name in ipairs(names) do
      box:run({ "cp", "-aT", "data", "copy" })
      assert.is_true(fetching.passes_check(box, asset, "copy"))
      box:write("copy/" .. name, "other")
      assert.is_false(fetching.passes_check(box, asset, "copy"), name)
    end
    box:run({ "ln", "-sfn", "elsewhere", "data/link" })
    local relinked = fetching.fetch(box, spec).digest
    assert.not_equal(asset.digest, relinked)
    box:write("data/a b/new\nline", "other")
    assert.not_equal(relinked, fetching.fetch(box, spec).digest)
  end)

  it("passes its check as a folder without files", function()
    lfs.mkdir(box:path("empty"))
    assert.is_true(
      fetching.passes_check(box, fetching.fetch(box, { path = "empty", verify = true }))
    )
  end)

  it("keeps out of another user's cache", function()
    box:write("data", "1")
    lfs.mkdir(box:path("cache"))
    if core.system.identity().uid == 0 then
      box:run({ "install", "--directory", "--owner=nobody", "cache/datasets" })
    else
      box:run({ "ln", "-s", "/usr", "cache/datasets" })
    end
    local refusal = fetching.problem(fetching.fetch, box, { path = "data", verify = true })
    assert.matches("belongs to another user", refusal.message)
  end)
end)
