-- Puts together the rows of nccl-tests. A row is written in parts: the size, then each half as it
-- is measured. Other output, such as NCCL's log, can land after any part, glued to its last cell.
local scan = require("tidemark.core").scan
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local LABELS = text.split(
  [[sum prod max min avg mulsum none
    int8 uint8 int32 uint32 int64 uint64 half float double bfloat16]],
  "%s"
)

---The root is right-aligned in this many columns, which tells it from the digits of a host's name.
local ROOT_WIDTH = 8

local STARTS_HALF = tables.set({ "time", "cputime", "in_place_time", "in_place_cputime" })

local function take_label(word)
  return word:find("[^%w_]")
      and tables.find(LABELS, function(label)
        return word:sub(1, #label) == label
      end)
    or word
end

local function take_root(word, blanks)
  local digits = word:match("^%d+")
  if digits and digits ~= word then
    return digits:match("^0") or digits:sub(1, math.max(ROOT_WIDTH - #blanks, 1))
  end
  return digits or word:match("^%-1")
end

local function take_check(word)
  return word:match("^N/A")
    or word:match("^[%d.]+e[+-]%d%d")
    or word:match("^0%.%d+")
    or word:match("^0")
    or word:match("^%d+")
    or word
end

---These columns can end a part. Each function returns the start of a word that is the cell.
local TAKE = {
  type = take_label,
  redop = take_label,
  root = take_root,
  ["#wrong"] = take_check,
  error = take_check,
}

local function is_measurement(word)
  return scan.number(word) ~= nil or word:find("^%-?nan$") ~= nil or word:find("^%-?inf$") ~= nil
end

---@class NcclRow
---@field cells table<string, number|string>  by the names of their columns
---@field filled integer  how many of the columns have been read

---Adds the cells of one line to a row.
---@param row NcclRow
---@param names string[]  of the columns
---@param written string
---@return boolean fits  whether the row is now whole, or stops after one of its parts
function M.extend(row, names, written)
  written = written:gsub("(%d+%-%d+%-%d+) (%d+:%d+:%d+)", "%1T%2")
  for blanks, word in written:gmatch("(%s*)(%S+)") do
    -- Older tests leave the operation blank where there is none.
    if names[row.filled + 1] == "redop" and word:find("^%-?%d") then
      row.filled = row.filled + 1
    end
    local name = names[row.filled + 1]
    if not name or STARTS_HALF[name] and not is_measurement(word) then
      return not is_measurement(word)
    end
    local take = TAKE[name:gsub("^in_place_", "")]
    local cell = not take and word or take(word, blanks)
    if not cell then
      return false
    end
    row.cells[name], row.filled = scan.number(cell) or cell, row.filled + 1
    if cell ~= word then
      break
    end
  end
  local following = names[row.filled + 1]
  local after_blank = following == "redop" and names[row.filled + 2] or following
  return not following or STARTS_HALF[after_blank] == true
end

return M
