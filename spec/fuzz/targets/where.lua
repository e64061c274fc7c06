-- The `where` of an entry of `expect`: a point may be left out only if none of its values meets it.
local conditions = require "tidemark.recipe.conditions"
local problem = require "tidemark.util.problem"
local scope = require "tidemark.recipe.scope"

local M = {}

M.seeds = {
  'size == "64M" and n > 1',
  "(n == 1 or size < 9) and not (algo == 'a or \\'b') -- or",
  "algo == [[)]] or ({ ring = true })[algo] and n .. algo ~= '2x'",
}

local POINT = { id = "p", params = { n = 2, algo = "ring" }, nodes = {} }
local ROWS, PARTS = { { key = { size = 8 } }, { key = { size = 1 << 26 } } }, { size = true }

---Such an expression could loop, or fill the memory, as any of a recipe's code could.
local function is_unbounded(bytes)
  return bytes:find("function") or bytes:find(":")
end

function M.check(bytes)
  if #bytes > 2000 or is_unbounded(bytes) or not scope.compile(bytes) then
    return
  end
  local may_hold = problem.attempt(conditions.may_hold, bytes, POINT, {}, PARTS)
  local met = problem.attempt(conditions.filter, bytes, POINT, {}, PARTS, ROWS)
  assert(may_hold ~= false or not (met and met[1]), "a value meets it, and the point is left out")
end

return M
