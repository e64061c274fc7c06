-- Reads a test's `cmd_args` and `extra_cmd_args`. A list among the values is a sweep.
local shell = require "tidemark.recipe.import.cloudai.shell"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@class CloudaiArgument
---@field name string  with dots, if it is in a table of its own
---@field node FileValue
---@field is_swept? boolean

---@param node FileValue  a list
---@param value_of fun(item: FileValue): any
---@return any[]
function M.axis(node, value_of)
  local values, seen = {}, {}
  for index, item in ipairs(node:items()) do
    values[index] = value_of(item)
    if seen[text.scalar(values[index])] then
      item:fail("the sweep has this value twice; to measure again, use iterations")
    end
    seen[text.scalar(values[index])] = true
  end
  return values[1] ~= nil and values or node:fail("a list is a sweep, and this one is empty")
end

---Turns "5" into 5, as CloudAI does, so that a point has one id however it is written.
---@param written string
---@return string|integer
function M.typed(written)
  local integer = math.tointeger(tonumber(written))
  return tostring(integer) == written and integer or written
end

---@param node FileValue
---@param variables table<string, FileValue>
---@return any
function M.scalar(node, variables)
  if type(node:scalar()) ~= "string" then
    return node:scalar()
  end
  local written, is_code = shell.unquote(node:text())
  return M.typed(is_code and shell.expand(node, variables, written) or written)
end

---@param argument CloudaiArgument
---@param value_of fun(item: FileValue): any
---@return any value  a list for a sweep
function M.value(argument, value_of)
  if argument.is_swept then
    return M.axis(argument.node, value_of)
  elseif argument.node.kind == "list" then
    return table.concat(tables.map(tables.map(argument.node:items(), value_of), text.scalar), ",")
  end
  return value_of(argument.node)
end

local function excluded_paths(node)
  return tables.map(node.kind == "scalar" and { node } or node:items(), function(item)
    return text.trim(item:text()):match("^cmd_args%.(.+)") or item:fail("must start with cmd_args.")
  end)
end

local function is_excluded(name, paths)
  return tables.any(paths, function(path)
    return (name .. "."):sub(1, #path + 1) == path .. "."
  end)
end

---@param test FileValue
---@return CloudaiArgument[]
function M.of(test)
  local arguments, excluded = {}, excluded_paths(test:at("dse_excluded_args"))
  local function collect(parent, prefix)
    for _, node in ipairs(parent:entries()) do
      local name = prefix .. node.key
      if node.kind == "table" then
        collect(node, name .. ".")
      else
        local is_swept = node.kind == "list" and not is_excluded(name, excluded)
        arguments[#arguments + 1] = { name = name, node = node, is_swept = is_swept }
      end
    end
  end
  collect(test:at("cmd_args"), "")
  for _, path in ipairs(excluded) do
    local is_used = tables.any(arguments, function(argument)
      return is_excluded(argument.name, { path })
    end)
    if not is_used then
      test:at("dse_excluded_args"):warn("cmd_args has no '%s', so that has no effect", path)
    end
  end
  return arguments
end

---A swept flag cannot be given again, since the later value would win at every point.
---@param argument? CloudaiArgument  that `extra_cmd_args` gives again
function M.refuse_if_swept(argument)
  if argument and argument.is_swept then
    argument.node:fail("extra_cmd_args gives this flag too, and would undo the sweep; keep one")
  end
end

---@param test FileValue
---@param variables table<string, FileValue>
---@return string[] words  of `extra_cmd_args`: each key, and its value unless that is empty
function M.extra_words(test, variables)
  return tables.flat_map(test:at("extra_cmd_args"):entries(), function(node)
    return shell.words(node, variables, node.key .. " " .. node:text())
  end)
end

return M
