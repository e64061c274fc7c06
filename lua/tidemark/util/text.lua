-- Values as text: the one spelling that ids and commands use, and wording for messages.
local core = require "tidemark.core"
local tables = require "tidemark.util.tables"

local M = {}

M.lines = core.text.lines
M.printable = core.text.printable
M.trim = core.text.trim
M.wrap = core.text.wrap

---Whole floats print as integers, and other floats so that they read back exactly.
---@param value string|number|boolean
---@return string
function M.scalar(value)
  if math.type(value) ~= "float" then
    return tostring(value)
  end
  local whole = math.tointeger(value)
  if whole or not M.is_finite(value) then
    return tostring(whole or value)
  end
  return core.json.encode(value)
end

---@param value any
---@return boolean
function M.is_finite(value)
  return type(value) == "number" and value - value == 0
end

---Equal values have equal text, in every process: 16, 16.0 and "16" agree. Ids hash this text, so
---it must never change.
---@param value any
---@return string
function M.canonical(value)
  if type(value) == "function" then
    return "function"
  elseif type(value) ~= "table" then
    local text = M.scalar(value)
    return #text .. ":" .. text
  end
  local parts = {}
  for key, item in pairs(value) do
    parts[#parts + 1] = M.canonical(key) .. M.canonical(item)
  end
  table.sort(parts)
  return "{" .. table.concat(parts) .. "}"
end

---Writes any value on one line, for messages and tables.
---@param value any
---@return string
function M.brief(value)
  if type(value) ~= "table" then
    return M.scalar(value)
  elseif tables.is_list(value) then
    return table.concat(tables.map(value, M.brief), ",")
  end
  return "{" .. M.assignments(value) .. "}"
end

---@param map table
---@return string text  such as "algo=Ring size=1M"
function M.assignments(map)
  local words = {}
  for key, value in tables.sorted_pairs(map) do
    words[#words + 1] = tostring(key) .. "=" .. M.brief(value)
  end
  return table.concat(words, " ")
end

---@param text string
---@param separators string  the inside of a character class
---@return string[] pieces  without empty ones
function M.split(text, separators)
  local pieces = {}
  for piece in text:gmatch("[^" .. separators .. "]+") do
    pieces[#pieces + 1] = piece
  end
  return pieces
end

local function pad_number(digits)
  return ("0"):rep(20 - #digits) .. digits
end

---@param text string
---@return string key  by which log.2 sorts before log.10
function M.natural_key(text)
  return (text:gsub("%d+", pad_number))
end

---@param count integer
---@param noun string
---@return string
function M.plural(count, noun)
  return ("%s %s%s"):format(M.scalar(count), noun, count == 1 and "" or "s")
end

---Returns advice for an unknown name: the nearest known name or, if none is near, all of them.
---@param name any
---@param known string[]
---@return string
function M.suggest(name, known)
  local wanted = tostring(name):lower():sub(1, 64)
  local nearest, least = nil, math.max(1, (#wanted + 1) // 3) + 1
  for _, candidate in ipairs(known) do
    local edits = core.text.edits(wanted, candidate:lower())
    if edits < least then
      nearest, least = candidate, edits
    end
  end
  if nearest then
    return ("did you mean '%s'?"):format(nearest)
  elseif #known == 0 then
    return "there are none"
  end
  return "known: " .. table.concat(known, ", ")
end

---Writes hosts as Slurm does, as in n[1-4]. A laptop can have a name that Slurm would refuse, and
---then the names are only joined with commas.
---@param names string[]
---@return string
function M.hosts(names)
  local ok, short = pcall(core.slurm.compress_hosts, names)
  return ok and short or M.printable(table.concat(names, ","))
end

return M
