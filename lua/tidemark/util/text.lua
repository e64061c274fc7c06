-- Values as text: the one spelling that ids and commands use, and wording for messages.
local core = require "tidemark.core"
local tables = require "tidemark.util.tables"

local M = {}

local json = core.json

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
  return json.encode(value)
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

local NAMED_ESCAPES = { ["\n"] = "\\n", ["\r"] = "\\r", ["\t"] = "\\t" }

local function escape_bytes(bytes)
  return NAMED_ESCAPES[bytes] or ("\\x%02x"):rep(#bytes):format(bytes:byte(1, -1))
end

---These are control characters, line breaks, the marks that reverse the text after them, and the
---characters that XML cannot hold.
local UNPRINTABLE = {
  "[\0-\31\127]",
  "\194[\128-\159]",
  "\226\128[\168-\174]",
  "\226\129[\166-\169]",
  "\239\191[\190\191]",
}

---Escapes text so that it is one line, which can neither control a terminal nor end a comment.
---@param text string
---@return string
function M.printable(text)
  if not text:find("[^ -~]") then
    return text
  elseif not utf8.len(text) then
    return (text:gsub("[^ -~]", escape_bytes))
  end
  for _, pattern in ipairs(UNPRINTABLE) do
    text = text:gsub(pattern, escape_bytes)
  end
  return text
end

---@param text string
---@param width integer  characters; a longer word gets a line of its own
---@return string[] lines  printable
function M.wrap(text, width)
  local lines = {}
  for word in M.printable(text):gmatch("[^ ]+") do
    local longer = lines[1] and lines[#lines] .. " " .. word
    if longer and utf8.len(longer) <= width then
      lines[#lines] = longer
    else
      lines[#lines + 1] = word
    end
  end
  return lines
end

---@param text string
---@return string
function M.trim(text)
  local first = text:find("%S")
  return first and text:match("^.*%S", first) or ""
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

---@param text string
---@return string[] lines  the empty ones too
function M.lines(text)
  local lines = {}
  for line in (text .. "\n"):gmatch("(.-)\n") do
    lines[#lines + 1] = line
  end
  return lines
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

---Counts the edits that turn one word into another. Swapping two neighbours counts as one edit.
local function distance(a, b)
  local rows = {}
  for i = 0, #a do
    rows[i] = { [0] = i }
    for j = 1, #b do
      local best = j
      if i > 0 then
        local change = a:byte(i) == b:byte(j) and 0 or 1
        best = math.min(rows[i - 1][j] + 1, rows[i][j - 1] + 1, rows[i - 1][j - 1] + change)
      end
      if i > 1 and j > 1 and a:byte(i) == b:byte(j - 1) and a:byte(i - 1) == b:byte(j) then
        best = math.min(best, rows[i - 2][j - 2] + 1)
      end
      rows[i][j] = best
    end
  end
  return rows[#a][#b]
end

---Returns advice for an unknown name: the nearest known name or, if none is near, all of them.
---@param name any
---@param known string[]
---@return string
function M.suggest(name, known)
  local wanted = tostring(name):lower():sub(1, 64)
  local nearest, least = nil, math.max(1, (#wanted + 1) // 3) + 1
  for _, candidate in ipairs(known) do
    local edits = distance(wanted, candidate:lower())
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
