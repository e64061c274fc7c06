-- Reads YAML as a tree whose nodes keep their line and their text, and as plain values.
local core = require "tidemark.core"
local encoding = require "tidemark.util.formats.encoding"
local faults = require "tidemark.util.formats.fault"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---The message for each cause that core.yaml.tree gives. Its subject and its detail are filled in.
local COMPLAINTS = {
  bad_key = "a key must be text; put a value that starts with { or [ in quotes",
  bad_merge = "<< takes a map or a list of maps, as in <<: *defaults",
  repeated_key = "'%s' is given twice, first on line %d; keep one",
  second_document = "a second document starts here; remove the --- above it",
  too_deep = "nested too deeply",
  too_many_values = "aliases stand for more than %s values",
  unknown_anchor = "no finished anchor above is called '%s'; %s",
  unknown_tag = "the tag '%s' is not supported",
  wrong_tag = "this value is not what its tag !!%s says",
}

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
local function fail_syntax(title, source, fault)
  local lines, message = text.lines(source), fault.problem
  if fault.context and fault.context_line ~= fault.line then
    message = ("%s, %s from line %d"):format(message, fault.context, fault.context_line)
  end
  local advice = advice_for(lines[fault.line] or "") or advice_for(lines[fault.line - 1] or "")
  faults.raise(title, fault.line, "%s%s", message, advice or "")
end

---Raises a problem that names the line.
---@param bytes string
---@param title? string  the file, for messages
---@return YamlNode? root  nil if the document is empty
function M.parse(bytes, title)
  local source = encoding.to_utf8(bytes, title)
  local root, fault = core.yaml.tree(source, function(line, cause, subject, detail)
    if cause == "unknown_anchor" then
      detail = text.suggest(subject, tables.keys(detail))
    end
    faults.raise(title, line, COMPLAINTS[cause], text.printable(tostring(subject)), detail)
  end)
  if fault then
    fail_syntax(title, source, fault)
  end
  return root
end

---@param node YamlNode
---@return any value  with null and lists as in core.json
local function value_of(node)
  if node.kind == "scalar" then
    return node.value
  elseif node.kind == "list" then
    return core.json.array(tables.map(node.items, value_of))
  end
  local map = {}
  for _, entry in ipairs(node.entries) do
    map[entry.key] = value_of(entry.value)
  end
  return map
end

M.decode = faults.decoder(function(bytes)
  local root = M.parse(bytes)
  if not root then
    return core.json.null
  end
  return value_of(root)
end)

return M
