-- Short ways to run a parser on a text.
local parsers = require "tidemark.parsers"
local text = require "tidemark.util.text"

local M = {}

function M.parse(format, content, options)
  local path = os.tmpname()
  local file = assert(io.open(path, "wb"))
  assert(file:write(content))
  file:close()
  local parsed = parsers.read(format, { path }, options)
  os.remove(path)
  return parsed
end

-- By name and key, such as "busbw size=8".
function M.values(parsed)
  local values = {}
  for _, metric in ipairs(parsed.metrics) do
    local name = text.trim(metric.name .. " " .. text.assignments(metric.key))
    assert(not values[name], name .. " comes twice")
    values[name] = metric.value
  end
  return values
end

-- Replaces the first `old`, which must be there.
function M.edit(content, old, new)
  local first, last = content:find(old, 1, true)
  assert(first, ("there is no %q to replace"):format(old))
  return content:sub(1, first - 1) .. new .. content:sub(last + 1)
end

return M
