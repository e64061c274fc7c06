local fs = require "tidemark.util.fs"
local sandbox = require "spec.support.sandbox"

describe("the files that are made from the schema", function()
  for _, path in ipairs({
    "docs/reference/fields.md",
    "docs/reference/functions.md",
    "types/tidemark/fields.lua",
  }) do
    it("include a current " .. path, function()
      local made = sandbox.execute({ sandbox.program, "exec", "tools/generate.lua", path })
      assert.equal(0, made.code, made.stderr)
      assert(made.stdout == fs.read(path), path .. " is out of date: run `make generated`")
    end)
  end
end)
