local sandbox = require "spec.support.sandbox"

describe("the status of a plain run", function()
  it("says that a skipped trial can run once its warm-up has passed", function()
    local box = sandbox.new()
    finally(function()
      box:remove()
    end)
    local recipe = 'return { warmup = 1, repeats = 2, run = "test -e %s" }'
    box:write("r.lua", recipe:format(box:path("mended")))
    box:tidemark("run", "r.lua", "--backend", "local")
    box:write("mended", "")
    box:tidemark("resume", "--failed", "--only", "repetition == 1")
    local result = box:tidemark("status")
    assert.matches("nothing holds what was skipped back any more", result.stdout .. result.stderr)
  end)
end)
