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

  local fields = assert(fs.read("docs/reference/fields.md"))
  local functions = assert(fs.read("docs/reference/functions.md"))

  it("have a section for every table that they point to or name", function()
    local anchors, count = {}, 0
    for heading in fields:gmatch("\n## (%S+)") do
      anchors[heading:lower():gsub("%.", "")] = true
    end
    local pointers = { "%(fields%.md#(%w+)%)", "%]%(#(%w+)%)", "(tm%.%u%w+)" }
    for _, pattern in ipairs(pointers) do
      for target in (fields .. functions):gmatch(pattern) do
        assert.is_true(anchors[target:lower():gsub("%.", "")], target)
        count = count + 1
      end
    end
    assert.is_true(count > 100)
    for _, name in ipairs({ "slurmoptions", "jobfields", "jobselector", "waitoptions" }) do
      assert.truthy(functions:find(("(fields.md#tm%s)"):format(name), 1, true), name)
    end
  end)

  it("describe each field by a type in words and by sentences", function()
    local count = 0
    for kind, meaning in fields:gmatch("\n| `[^`]+` | (.-) | ([^\n]*) |") do
      assert.falsy(kind:find("[|<]") or kind:find("[]", 1, true), kind)
      assert.truthy(meaning:find("^[%u`*].* .*%.$"), meaning)
      count = count + 1
    end
    assert.is_true(count > 200)
  end)
end)
