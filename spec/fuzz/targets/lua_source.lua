-- Finding fields in the text of a recipe. Lua's own compiler says which texts are well formed.
local core = require "tidemark.core"

local M = {}

M.seeds = {
  "return recipe { a = [=[}]=], --[[ { ]] ['b\\''] = { 1; function() end },\n c = f(1, 2) == 3 }",
  'local t = { a = { b = "\\\n\\z }" }, a = 0x1p-2 } --[==[\n]] ]==] if t then repeat until t end',
}

local function check_tokens(source)
  local depth = 0
  for _, token in ipairs(core.source.tokens(source)) do
    depth = depth + (token == "{" and 1 or token == "}" and -1 or 0)
    if token:find("^[\"']") or token:find("^%[=*%[") then
      assert(load("return " .. token), "a string is split")
    end
  end
  assert(depth == 0, "a brace is missed, or seen where there is none")
end

-- Whatever came before, a field that follows is found on its line.
local function check_sequel(source)
  local _, line_ends = source:gsub("\n", "")
  local line = core.source.outline(source .. "\nreturn { sequel_ = 1 }"):find({ "sequel_" })
  assert(line == line_ends + 2, "a field is found on another line")
end

function M.check(bytes)
  local outline = core.source.outline(bytes)
  outline:find({ "a", "b", 1 }, 1)
  outline:repeated_key()
  outline:repeated_key(1)
  if not load(bytes, "=input", "t") then
    return false
  end
  check_tokens(bytes)
  check_sequel(bytes)
end

return M
