-- Tunes Lua's garbage collector, which would otherwise walk a growing plan or run over and over.
-- The option "setpause" is used because only it returns the old setting. The type checker does not
-- know that option in Lua 5.4.
---@diagnostic disable: param-type-mismatch
local M = {}

---Percent by which memory grows between collections; Lua's own is 200.
local PAUSE = 400

local MANY_TRIALS = 10000

---@return table guard  that restores the collector when it is closed
function M.relaxed()
  local pause = collectgarbage("setpause", PAUSE)
  return setmetatable({}, {
    __close = function()
      collectgarbage("setpause", pause)
    end,
  })
end

---Frees a large run's state at once. Lua would otherwise wait until its memory has doubled.
---@param trials integer
function M.reclaim(trials)
  if trials >= MANY_TRIALS then
    collectgarbage()
  end
end

return M
