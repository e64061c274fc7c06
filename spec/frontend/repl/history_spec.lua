local history = require "tidemark.frontend.repl.history"
local lfs = require "lfs"
local sandbox = require "spec.support.sandbox"

describe("the history file", function()
  local box
  before_each(function()
    box = sandbox.new()
  end)
  after_each(function()
    box:remove()
  end)

  it("gives entries back as typed, and only to their owner", function()
    local path = box:path("state/tidemark/history")
    local entries = { "if x then -- é\nend", [[print("a\nb\\")]] }
    for _, entry in ipairs(entries) do
      history.append(path, entry)
    end
    assert.same(entries, history.load(path))
    assert.equal("rw-------", lfs.attributes(path, "permissions"))
    assert.equal("rwx------", lfs.attributes(box:path("state/tidemark"), "permissions"))
  end)

  it("is trimmed to the newest entries", function()
    local path = box:write("history", ("old\n"):rep(2000) .. "new\n")
    assert.equal("new", history.load(path)[1000])
    assert.equal(("old\n"):rep(999) .. "new\n", box:read("history"))
  end)

  it("is empty where it cannot be written", function()
    local path = box:write("a file", "") .. "/tidemark/history"
    history.append(path, "x = 1")
    assert.same({}, history.load(path))
  end)
end)
