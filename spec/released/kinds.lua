-- The kinds of pins. Each is a function that puts a case's question to this build, in a sandbox,
-- and is named like the file that holds its cases. The cases of a file run in order.
local json = require("tidemark.core").json
local pins = require "spec.released.pins"
local release = require "spec.released.release"
local sandbox = require "spec.support.sandbox"
local shape = require "spec.released.shape"

local M = {}

local DESCRIBE_VALUE = sandbox.root .. "/spec/released/describe_value.lua"

local function shell(box, line)
  return box:run({ "bash", "-c", ("PATH=${0%%/*}:$PATH; %s"):format(line), box.program })
end

local function output(result)
  assert(result.code == 0, ("exit %s\n%s"):format(result.code, result.stderr))
  return result.stdout
end

-- The spellings of one flag are joined by commas, on one line or on several.
local function add_flags(answer, help)
  local earlier
  for line in (help:match("\nOptions:\n(.-)\n\n") or ""):gmatch("[^\n]+") do
    local spellings = line:match("^ +(%-.-)  ") or line:match("^ +(%-.*)")
    for flag, value in (spellings or ""):gmatch("(%-[%w-]+) ?(%S*)") do
      answer:add(flag, (value == "" or value == ",") and "switch" or "value")
      for choice in (value:match("^{(.-)}") or ""):gmatch("[^,]+") do
        answer:add(flag, "choice=" .. choice)
      end
      if earlier then
        answer:add(earlier, "same_as=" .. flag)
      end
      earlier = value:find(",$") and flag
    end
  end
end

-- An argument's name is wording. What a script relies on is how many it may give.
local function add_arguments(answer, usage)
  local rest = usage:gsub("%b()", ""):gsub("%b[]", function(part)
    return part:find("^%[%-") and "" or part
  end)
  rest = rest:gsub(" %-%-%S+%s+%S+", "")
  local least, most = 0, 0
  for word in rest:gmatch("%S+") do
    if word == "..." then
      most = math.huge
    else
      least, most = least + (word:find("^%[") and 0 or 1), most + 1
    end
    for choice in (word:match("^{(.-)}") or ""):gmatch("[^,]+") do
      answer:add("arguments", "choice=" .. choice)
    end
  end
  for count = least, math.min(most, 3) do
    answer:add("arguments", "count=" .. count)
  end
end

function M.commands(box, command)
  local answer, help = pins.answer(), output(shell(box, command .. " --help"))
  add_flags(answer, help)
  local usage = help:match("^Usage: " .. command:gsub("%p", "%%%0") .. "(.-)\n\n")
  add_arguments(answer, assert(usage, help))
  return answer
end

local function described(result)
  local answer = pins.answer()
  for line in output(result):gmatch("[^\n]+") do
    answer:add_line(line)
  end
  return answer
end

function M.functions(box, expression)
  return described(box:tidemark("exec", DESCRIBE_VALUE, sandbox.root, "9", expression))
end

-- The executable has a loader of its own, so a module counts only as far as both find it.
function M.modules(box, name)
  local arguments = { DESCRIBE_VALUE, sandbox.root, "1", ("require %q"):format(name) }
  local embedded = described(box:tidemark("exec", table.unpack(arguments)))
  local plain = described(release.plain_lua(box, table.unpack(arguments)))
  assert(not pins.lost(embedded, plain)[1], "plain Lua finds less than the executable")
  assert(not pins.lost(plain, embedded)[1], "the executable finds less than plain Lua")
  return embedded
end

local LUA_TYPES = { "boolean", "function", "integer", "number", "string" }

local function annotated_fields(answer, class)
  local file <close> = assert(io.open(sandbox.root .. "/types/tidemark/fields.lua"))
  local text = file:read("a") .. "\n\n"
  local block = text:match("\n%-%-%-@class " .. class:gsub("%p", "%%%0") .. "%f[%s:](.-)\n\n")
  for name, optional, kind in (block or ""):gmatch("@field ([^%s?]+)(%??) ([^\n]+)") do
    answer:add(name, "field" .. (optional == "?" and "=optional" or ""))
    for choice in kind:gmatch('"[^"]*"') do
      answer:add(name, choice)
    end
    for _, lua_type in ipairs(LUA_TYPES) do
      if kind:find(lua_type, 1, true) then
        answer:add(name, lua_type)
      end
    end
  end
end

-- The question is a class of the annotations or, for what they leave out, a topic of `help`.
function M.fields(box, question)
  local answer = pins.answer()
  if question:find("^help") then
    for name in output(box:tidemark("-e", question)):gmatch("\n  ([%l_]+)  ") do
      answer:add("fields", name)
    end
  else
    annotated_fields(answer, question)
  end
  return answer
end

local function add_values(answer, id, path, value)
  if type(value) == "table" and value ~= json.null then
    for key, member in pairs(value) do
      add_values(answer, id, path == "" and key or path .. "." .. key, member)
    end
  elseif value ~= json.null then
    answer:add(id, ("%s=%s"):format(path, value))
  end
end

M["point-ids"] = function(box, command)
  local answer = pins.answer()
  for _, point in ipairs(json.decode(output(shell(box, command .. " --format json"))).points) do
    add_values(answer, point.id, "nodes", point.nodes)
    add_values(answer, point.id, "", point.params)
  end
  return answer
end

-- A line of bash: its exit code, and the keys of its JSON or the columns of its CSV.
function M.outputs(box, line)
  local answer, result = pins.answer(), shell(box, line)
  answer:add("exit", tostring(result.code))
  if line:find("--format json", 1, true) then
    assert(result.stdout ~= "", result.stderr)
    shape.add_json(answer, result.stdout)
  elseif line:find("--format csv", 1, true) then
    for column in result.stdout:match("[^\n]*"):gmatch("[^,]+") do
      answer:add("columns", column)
    end
  end
  return answer
end

M["exit-codes"] = M.outputs
M["cluster-outputs"] = M.outputs
M["cluster-point-ids"] = M["point-ids"]

return M
