-- describe_value.lua ROOT DEPTH EXPRESSION prints the shape of a Lua value as pins. It runs in the
-- executable or in plain Lua, and loads nothing of Tidemark before the expression does.
local root, depth, expression = ...

local scope = setmetatable({}, { __index = _G })

-- For an object whose fields are private.
function scope.methods(object)
  local metatable, found = getmetatable(object), {}
  for name, method in pairs(metatable.__index or {}) do
    found[name] = not name:find("^__") and method or nil
  end
  found.__close, found.__tostring = metatable.__close, metatable.__tostring
  return found
end

local value = assert(assert(load("return " .. expression, "=case", "t", scope))())

local answer = dofile(root .. "/spec/released/pins.lua").answer()
if type(value) ~= "table" then
  answer:add("type", type(value))
end
dofile(root .. "/spec/released/shape.lua").add_lua(answer, value, tonumber(depth))
print(table.concat(answer:lines(), "\n"))
