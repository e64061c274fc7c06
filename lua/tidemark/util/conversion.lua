-- Converts between units of one kind, such as MB/s and GiB/s.
local M = {}

---"K" is left out, since "KB" is 1000 bytes to some and 1024 to others.
local PREFIXES = { [""] = 1, k = 1e3, M = 1e6, G = 1e9, T = 1e12, P = 1e15 }
for power, prefix in ipairs({ "Ki", "Mi", "Gi", "Ti", "Pi" }) do
  PREFIXES[prefix] = 1024.0 ^ power
end

---@type table<string, { kind: string, size: number }>
local KNOWN = {}

local function define(kind, size, names)
  for name in names:gmatch("[^ ]+") do
    KNOWN[name] = { kind = kind, size = size }
  end
end

local function define_with_prefixes(kind, size, names)
  for prefix, factor in pairs(PREFIXES) do
    define(kind, size * factor, (names:gsub("[^ ]+", prefix .. "%0")))
  end
end

define("time", 1e-9, "ns nsec")
define("time", 1e-6, "us usec µs μs")
define("time", 1e-3, "ms msec")
define("time", 1, "s sec seconds")
define("time", 60, "min minutes")
define("time", 3600, "h hours")
define_with_prefixes("data", 1, "B byte bytes")
define_with_prefixes("data", 1 / 8, "b bit bits")
define_with_prefixes("data/time", 1 / 8, "bps")
define_with_prefixes("flop", 1, "FLOP Flop flop")
define_with_prefixes("flop/time", 1, "FLOPS Flops flops")
define_with_prefixes("power", 1, "W")
define_with_prefixes("energy", 1, "J")

---@param unit string
---@return string kind, number size
local function read(unit)
  local above, below = unit:match("^([^/]+)/([^/]+)$")
  if above then
    local above_kind, above_size = read(above)
    local below_kind, below_size = read(below)
    return above_kind .. "/" .. below_kind, above_size / below_size
  elseif KNOWN[unit] then
    return KNOWN[unit].kind, KNOWN[unit].size
  end
  return "'" .. unit, 1
end

---@param from? string
---@param to? string
---@return number? factor  nil if they are not known to measure the same quantity
function M.factor(from, to)
  if from == to then
    return 1
  elseif not from or not to then
    return nil
  end
  local from_kind, from_size = read(from)
  local to_kind, to_size = read(to)
  return from_kind == to_kind and from_size / to_size or nil
end

return M
