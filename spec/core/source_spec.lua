local source = require("tidemark.core").source

local RECIPE = [==[
local shared = { time = "1m" }
return tm.recipe {
  run = [[ time = { ]], -- time = 2
  check = function(m) local a, time = 1, 2; return f(a, time) end,
  nodes = {
    { time = "2m" },
    { ["time"] = "3m",
      count = 2 },
  },
  resources = shared,
}]==]

describe("core.source", function()
  it("splits tokens, and gives the line on which each begins", function()
    local tokens, lines = source.tokens("a_1 <= '\\'\\\n' --[=[\n]] ]=] [[\n]]..\n-- b\n\"open")
    assert.same({ "a_1", "<=", "'\\'\\\n'", "[[\n]]", ".", ".", '"open' }, tokens)
    assert.same({ 1, 1, 1, 3, 4, 4, 6 }, lines)
  end)

  it("finds the deepest field of a path that is written", function()
    local outline = source.outline(RECIPE)
    assert.same({ 7, 7 }, { outline:find({ "nodes", 2, "time" }, 2) })
    assert.same({ 7, 8 }, { outline:find({ "nodes", 2, true }, 2) })
    assert.same({ 5, 9 }, { outline:find({ "nodes", 3 }, 2) })
    assert.equal(1, (outline:find({ "resources", "time" }, 2)))
    assert.is_nil((outline:find({ "env" }, 2)))
  end)

  it("finds a repeated key, in the whole text or in one call", function()
    local outline = source.outline("f { a = 1, { a = 2 } }\ng {\n{ b = 1,\n['b'] = 2 } }")
    assert.same({ "b", 4, 3 }, { outline:repeated_key() })
    assert.same({ "b", 4, 3 }, { outline:repeated_key(2) })
    assert.same({}, { outline:repeated_key(1) })
  end)

  it("takes any depth of nesting", function()
    local outline = source.outline(("{"):rep(100000) .. "\na = 1, a = 2")
    assert.same({ "a", 2, 2 }, { outline:repeated_key() })
  end)

  it("finds every field of a random table on its line", function()
    local values = { "'}'", "[=[{]]]=]", "f(1, 2)", "function() if a then b = 1 end end", "a == b" }
    math.randomseed(12)
    for _ = 1, 200 do
      local lines, paths = { "return recipe {" }, {}
      local function write_fields(outer)
        local items = 0
        for _, name in ipairs({ "a", "b", "c" }) do
          local form = ({ "", "%s = ", "['%s'] = " })[math.random(3)]
          items = items + (form == "" and 1 or 0)
          local path = { table.unpack(outer) }
          table.insert(path, form == "" and items or name)
          paths[#lines + 1] = path
          if #path < 4 and math.random(2) == 1 then
            table.insert(lines, form:format(name) .. "{ -- }")
            write_fields(path)
            table.insert(lines, "};")
          else
            table.insert(lines, form:format(name) .. values[math.random(#values)] .. ",")
          end
        end
      end
      write_fields({})
      local text = table.concat(lines, "\n") .. "\n}"
      local outline = source.outline(assert(load(text)) and text)
      for line, path in pairs(paths) do
        assert.equal(line, (outline:find(path, 1)), text)
      end
      assert.same({}, { outline:repeated_key() })
    end
  end)
end)
