-- Follows the pages whose commands need no cluster.
local follow = require "spec.manual.follow"

describe("on this machine, the commands work as shown in", function()
  for _, page in ipairs(follow.pages_for("local")) do
    it(page.path, function()
      local box = follow.local_sandbox()
      finally(function()
        box:remove()
      end)
      follow.page(box, page)
    end)
  end
end)

describe("following a page", function()
  local function try(path, command, shown, code)
    local box = follow.local_sandbox()
    local step = { command = command, shown = shown, code = code or 0 }
    local ok = pcall(follow.page, box, { path = path, blocks = {} }, { step })
    box:remove()
    return ok
  end

  it("allows lines to be left out, but not changed or swapped", function()
    assert.is_true(try("a.md", "seq 3", { "1", "3" }))
    assert.is_false(try("a.md", "seq 3", { "1", "4" }))
    assert.is_false(try("a.md", "seq 3", { "3", "1" }))
  end)

  it("holds a command to its exit code", function()
    assert.is_true(try("a.md", "false", {}, 1))
    assert.is_false(try("a.md", "false", {}))
  end)

  it("lets timings differ, but not the counts of trials", function()
    local timed = "docs/guides/suites.md"
    assert.is_true(try(timed, "echo 3 passed 0.25", { "3 passed 12.5" }))
    assert.is_false(try(timed, "echo 3 passed 0.25", { "2 passed 0.25" }))
  end)
end)
