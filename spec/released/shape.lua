-- Describes a value by its keys and their types, with a subject for each table. The items of a
-- list share one subject, such as `trials[]`.
local json = require("tidemark.core").json

local M = {}

local LIST = getmetatable(json.array({}))

local function describe(answer, value, path, depth, type_of)
  if type(value) ~= "table" or value == json.null or depth == 0 then
    return
  end
  for key, member in pairs(value) do
    local name = math.type(key) and "[]" or key:gsub("%s", "_")
    -- The keys of a table in a list show that it is there.
    if name ~= "[]" or type(member) ~= "table" then
      local word = member == json.null and name or name .. "=" .. type_of(member)
      answer:add(path == "" and "." or path, word)
    end
    local separator = (path == "" or name == "[]") and "" or "."
    describe(answer, member, path .. separator .. name, depth - 1, type_of)
  end
end

function M.add_lua(answer, value, depth)
  describe(answer, value, "", depth, type)
end

function M.add_json(answer, text)
  describe(answer, (assert(json.decode(text))), "", math.huge, function(value)
    return getmetatable(value) == LIST and "list" or (type(value):gsub("table", "object"))
  end)
end

return M
