-- Turns text as editors and spreadsheets save it into UTF-8 with Unix line ends. It does without
-- iconv, which loads these encodings from libraries that the static executable cannot use.
local faults = require "tidemark.util.formats.fault"
local tables = require "tidemark.util.tables"

local M = {}

---The characters of the bytes 128 to 159. Every other byte equals its code point.
local WINDOWS_1252 = tables.extend(
  { utf8.codepoint("€\u{81}‚ƒ„…†‡ˆ‰Š‹Œ\u{8D}Ž\u{8F}", 1, -1) },
  { utf8.codepoint("\u{90}‘’“”•–—˜™š›œ\u{9D}žŸ", 1, -1) }
)

local WORKBOOKS = { "^PK\3\4", "^\208\207\17\224" }

local function from_windows_1252(bytes)
  return (
    bytes:gsub("[\128-\255]", function(character)
      local byte = character:byte()
      return utf8.char(WINDOWS_1252[byte - 127] or byte)
    end)
  )
end

---UTF-16 without a byte-order mark is recognised by the zero bytes of its first two characters.
---@return string? format  of one unit
local function utf16_format(bytes)
  if bytes:find("^\255\254") or bytes:find("^[^\0]\0[^\0]\0") then
    return "<I2"
  elseif bytes:find("^\254\255") or bytes:find("^\0[^\0]\0[^\0]") then
    return ">I2"
  end
end

---@param bytes string
---@return string? text  without a byte-order mark; nil unless the bytes are UTF-16
function M.from_utf16(bytes)
  local format = utf16_format(bytes)
  if not format then
    return nil
  end
  local characters, high = {}, nil
  for at = 1, #bytes - 1, 2 do
    local unit = format:unpack(bytes, at)
    if unit & 0xFC00 == 0xD800 then
      high = 0x10000 + ((unit & 0x3FF) << 10)
    elseif high then
      characters[#characters + 1] = utf8.char(high + (unit & 0x3FF))
      high = nil
    else
      characters[#characters + 1] = utf8.char(unit)
    end
  end
  return (table.concat(characters):gsub("^\u{FEFF}", ""))
end

---Raises a problem if the bytes are not text.
---@param bytes string
---@param title? string  the file, for messages
---@return string
function M.to_utf8(bytes, title)
  for _, signature in ipairs(WORKBOOKS) do
    if bytes:find(signature) then
      faults.raise(title, 1, "this is a workbook or an archive, not text; save it as CSV")
    end
  end
  local wide = M.from_utf16(bytes)
  if wide and (#bytes % 2 == 1 or not utf8.len(wide)) then
    faults.raise(title, 1, "this UTF-16 text is cut short or damaged")
  end
  bytes = wide or bytes:gsub("^\u{FEFF}", "")
  if bytes:find("\0", 1, true) then
    faults.raise(title, 1, "this is not text, since it holds NUL bytes; save it as UTF-8")
  elseif not utf8.len(bytes) then
    bytes = from_windows_1252(bytes)
  end
  -- Python's csv module writes two CRs on Windows, and DOS ends a file with Ctrl-Z.
  return (bytes:gsub("\r\r\n", "\n"):gsub("\r\n?", "\n"):gsub("\26$", ""))
end

return M
