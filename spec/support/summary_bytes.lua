-- Writes the bytes of a run's summary without the product's own writer.
local tables = require "tidemark.util.tables"

local M = {}

local function sized(bytes)
  return ("=s4"):pack(bytes)
end

-- A median is { point, metric, hosts, value }, with indexes from 0.
function M.body(parts)
  local body = "tidemark summary 1\n" .. sized(parts.head) .. sized(parts.facts)
  for _, list in ipairs({ parts.points, parts.metrics, parts.hosts }) do
    body = body .. sized(table.concat(tables.map(list, sized)))
  end
  return body
    .. sized(table.concat(tables.map(parts.medians, function(median)
      return ("=I4I4I4I4d"):pack(median[1], median[2], median[3], 0, median[4])
    end)))
end

local function mix(hash, word)
  hash = (hash ~ word) * 0x9E3779B97F4A7C15
  return hash ~ (hash >> 29)
end

-- Adds the checksum, which is that of csrc/accounts/map.c for eight bytes or more.
function M.sealed(body)
  if #body < 8 then
    return body
  end
  local hash = mix(0, #body)
  for at = 1, #body - 7, 8 do
    hash = mix(hash, (("=i8"):unpack(body, at)))
  end
  return body .. ("=i8"):pack(mix(mix(hash, (("=i8"):unpack(body, #body - 7))), 0))
end

return M
