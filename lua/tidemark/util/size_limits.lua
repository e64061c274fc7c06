-- While a trial is judged, this says how much of each of its files may be read. It is kept here,
-- and not passed along, because a recipe's function may call `tm.parse` with only a path.
local fs = require "tidemark.util.fs"

local M = {}

local sizes = {}

---@param path string
---@param base? string
---@return string path  absolute, and spelled in one way
local function normal(path, base)
  local parts = {}
  for part in fs.absolute(path, base):gmatch("[^/]+") do
    parts[#parts + 1] = part ~= "." and part or nil
  end
  return "/" .. table.concat(parts, "/")
end

---@param dir string
---@param by_name table<string, integer>  relative to `dir`, or absolute
---@return table guard  the limits hold until this is closed
function M.set(dir, by_name)
  local earlier, base = sizes, fs.absolute(dir)
  sizes = {}
  for name, size in pairs(by_name) do
    sizes[normal(name, base)] = size
  end
  return setmetatable({}, {
    __close = function()
      sizes = earlier
    end,
  })
end

---@param path string
---@return integer? size  nil if all of the file may be read
function M.of(path)
  return next(sizes) and sizes[normal(path)]
end

return M
