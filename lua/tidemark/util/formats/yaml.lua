-- Reads YAML as a tree whose nodes keep their line and their text, and as plain values.
local core = require "tidemark.core"
local encoding = require "tidemark.util.formats.encoding"
local faults = require "tidemark.util.formats.fault"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---There is a limit because, by aliases of aliases, a few lines can stand for billions of values.
local MOST_REPEATED_VALUES = 1000000

local STANDARD_TAG = "^tag:yaml%.org,2002:"
local TAGGED_KINDS = {
  str = "string",
  int = "number",
  float = "number",
  bool = "boolean",
  null = type(core.json.null),
  seq = "list",
  map = "map",
}
local NULLS = tables.set({ "", "~", "null", "Null", "NULL" })
local BOOLEANS = { ["true"] = true, ["false"] = false }
local INFINITIES = { [".inf"] = math.huge, ["+.inf"] = math.huge, ["-.inf"] = -math.huge }

---@class YamlNode: core.YamlEvent
---@field items? YamlNode[]  of a list
---@field entries? YamlEntry[]  of a map: its own in their order, then those merged in
---@field size integer  the values in it, with aliases written out
---@field depth integer

---@class YamlEntry
---@field key string
---@field line integer  of the key
---@field value YamlNode

local function fail(reader, line, format, ...)
  faults.raise(reader.title, line, format, ...)
end

local function advice_for(line)
  if line:find("^ *\t") then
    return "; indent with spaces, not tabs"
  elseif line:find("\u{A0}") then
    return "; retype the no-break spaces as plain ones"
  elseif line:find("^%s*[%w_.-]+:%S") or line:find("^%s*[%w_.-]+%s*=") then
    return "; write key: value, with a space after the colon"
  elseif line:find(":%s+[%%@`]") or line:find(':%s+".*\\') then
    return "; put the value in single quotes"
  end
end

---libyaml often notices a mistake only on the line after it.
local function fail_syntax(reader, source, fault)
  local lines, message = text.lines(source), fault.problem
  if fault.context and fault.context_line ~= fault.line then
    message = ("%s, %s from line %d"):format(message, fault.context, fault.context_line)
  end
  local advice = advice_for(lines[fault.line] or "") or advice_for(lines[fault.line - 1] or "")
  fail(reader, fault.line, "%s%s", message, advice or "")
end

---Numbers follow YAML 1.2, because 1.1 reads a time such as 1:00:00 as the number 3600.
local function number_of(written)
  local unsigned = written:match("^[+-]?(.*)$")
  if unsigned:find("^[%d.]*$") or unsigned:find("^[%d.]*[eE][+-]?%d+$") then
    return tonumber(written)
  elseif written:find("^0x%x+$") then
    local exact = tonumber(written .. ".0")
    return exact < 2 ^ 63 and tonumber(written) or exact
  elseif written:find("^0o[0-7]+$") and #written <= #"0o" + 21 then
    return tonumber(written:sub(3), 8)
  end
  return written:lower() == ".nan" and 0 / 0 or INFINITIES[written:lower()]
end

local function scalar_value(node)
  if node.tag == "str" or not (node.plain or node.tag) then
    return node.text
  elseif NULLS[node.text] then
    return core.json.null
  elseif BOOLEANS[node.text:lower()] ~= nil then
    return BOOLEANS[node.text:lower()]
  end
  return number_of(node.text) or node.text
end

local read_node

local function read_children(reader, node)
  local children = {}
  while reader.events[reader.at].kind ~= "end" do
    local line = reader.events[reader.at].line
    local child = read_node(reader)
    node.size = node.size + child.size
    node.depth = math.max(node.depth, child.depth + 1)
    if node.depth > core.yaml.max_depth then
      fail(reader, line, "nested too deeply")
    end
    children[#children + 1] = child
  end
  reader.at = reader.at + 1
  return children
end

---The map's own keys win over merged ones, and an earlier source over a later.
local function merge_into(reader, entries, by_key, merge)
  for _, source in ipairs(merge.value.items or { merge.value }) do
    if source.kind ~= "map" then
      fail(reader, merge.line, "<< takes a map or a list of maps, as in <<: *defaults")
    end
    for _, entry in ipairs(source.entries) do
      if not by_key[entry.key] then
        by_key[entry.key] = entry
        entries[#entries + 1] = entry
      end
    end
  end
end

local function entries_of(reader, children)
  local entries, by_key, merge = {}, {}, nil
  for index = 1, #children, 2 do
    local key = children[index]
    if key.kind ~= "scalar" then
      fail(reader, key.line, "a key must be text; put a value that starts with { or [ in quotes")
    elseif by_key[key.text] then
      local message = "'%s' is given twice, first on line %d; keep one"
      fail(reader, key.line, message, text.printable(key.text), by_key[key.text].line)
    end
    local entry = { key = key.text, line = key.line, value = children[index + 1] }
    by_key[key.text] = entry
    if key.plain and key.text == "<<" then
      merge = entry
    else
      entries[#entries + 1] = entry
    end
  end
  if merge then
    merge_into(reader, entries, by_key, merge)
  end
  return entries
end

local function follow_alias(reader, alias)
  local node = reader.anchors[alias.anchor]
  if not node then
    local advice = text.suggest(alias.anchor, tables.keys(reader.anchors))
    fail(reader, alias.line, "no finished anchor above is called '%s'; %s", alias.anchor, advice)
  end
  reader.repeated = reader.repeated + node.size
  if reader.repeated > MOST_REPEATED_VALUES then
    fail(reader, alias.line, "aliases stand for more than %d values", MOST_REPEATED_VALUES)
  end
  return node
end

local function check_tag(reader, node)
  node.tag = node.tag:gsub(STANDARD_TAG, "")
  if not TAGGED_KINDS[node.tag] then
    fail(reader, node.line, "the tag '%s' is not supported", text.printable(node.tag))
  end
  local kind = node.kind == "scalar" and type(scalar_value(node)) or node.kind
  if kind ~= TAGGED_KINDS[node.tag] then
    fail(reader, node.line, "this value is not what its tag !!%s says", node.tag)
  end
end

function read_node(reader)
  local node = reader.events[reader.at]
  reader.at = reader.at + 1
  if node.kind == "alias" then
    return follow_alias(reader, node)
  elseif node.tag then
    check_tag(reader, node)
  end
  if node.anchor then
    -- An alias inside the node must not reach an older anchor of the same name.
    reader.anchors[node.anchor] = nil
  end
  node.size, node.depth = 1, 0
  if node.kind == "list" then
    node.items = read_children(reader, node)
  elseif node.kind == "map" then
    node.entries = entries_of(reader, read_children(reader, node))
  end
  if node.anchor then
    reader.anchors[node.anchor] = node
  end
  return node
end

---@param node YamlNode
---@return boolean
function M.is_null(node)
  return node.kind == "scalar" and scalar_value(node) == core.json.null
end

---Raises a problem that names the line.
---@param bytes string
---@param title? string  the file, for messages
---@return YamlNode? root  nil if the document is empty
function M.parse(bytes, title)
  local reader = { title = title, at = 1, anchors = {}, repeated = 0 }
  local source, message = encoding.to_utf8(bytes)
  if not source then
    return fail(reader, 1, "%s", message)
  end
  local events, fault = core.yaml.events(source)
  if not events then
    return fail_syntax(reader, source, fault)
  end
  reader.events = events
  local root
  while events[reader.at] do
    local document = read_node(reader)
    if not M.is_null(document) then
      if root then
        fail(reader, document.line, "a second document starts here; remove the --- above it")
      end
      root = document
    end
  end
  return root
end

---@param node YamlNode
---@return any value  with null and lists as in core.json
function M.value(node)
  if node.kind == "scalar" then
    return scalar_value(node)
  elseif node.kind == "list" then
    return core.json.array(tables.map(node.items, M.value))
  end
  local map = {}
  for _, entry in ipairs(node.entries) do
    map[entry.key] = M.value(entry.value)
  end
  return map
end

M.decode = faults.decoder(function(bytes)
  local root = M.parse(bytes)
  if not root then
    return core.json.null
  end
  return M.value(root)
end)

return M
