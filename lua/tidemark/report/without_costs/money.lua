-- Tells whether a name, a text or a log speaks of money, for `report --no-costs`.
local core = require "tidemark.core"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local WORDS = text.split(
  "cost costs price prices priced pricing budget budgets billing billed tariff money currency "
    .. "cent cents dollar dollars euro euros credits usd eur gbp chf jpy cny inr € £ ¥",
  " "
)

---A dollar sign by itself is more often the shell's. These are "$2.50", "$/h" and "GB/$".
local DOLLARS = { "%$%d[.,]?%d", "%$/h", "/%$[\"')%s]", "/%$$" }
local DOLLARS_IN_LOGS = [[\$\d[.,]?\d|\$/h|/\$(?!\S)]]

---@class Money
---@field is_in fun(words: string): boolean
---@field is_in_log fun(path: string): boolean  true also if the file is there and cannot be read

---@param word string
---@return string pattern  of Lua
local function whole(word)
  local before, after = word:find("^%a") and "%f[%a]" or "", word:find("%a$") and "%f[%A]" or ""
  return before .. word:lower():gsub("%p", "%%%0") .. after
end

---@param units string[]  in which a site charges
---@return Money
function M.new(units)
  local words = tables.extend(tables.merge(WORDS), units)
  local patterns = tables.extend(tables.map(words, whole), DOLLARS)
  local known = tables.memo(function(given)
    local lower = given:lower()
    local parted = given:gsub("(%l)(%u)", "%1 %2"):lower()
    return tables.any(patterns, function(pattern)
      return lower:find(pattern) or parted ~= lower and parted:find(pattern)
    end)
  end)
  local choices = tables.map(words, function(word)
    local literal = word:gsub("%p", "\\%0")
    return word:find("^%a") and ("(?<![a-z])%s(?![a-z])"):format(literal) or literal
  end)
  local filter =
    assert(core.scan.compile("(?i)" .. DOLLARS_IN_LOGS .. "|" .. table.concat(choices, "|")))
  return {
    is_in = function(given)
      return known[given]
    end,
    is_in_log = function(path)
      local log <close>, _, code = core.scan.log(path, filter)
      if not log then
        return code ~= "ENOENT"
      end
      local line, failure = log:read()
      return (line or failure) ~= nil
    end,
  }
end

return M
