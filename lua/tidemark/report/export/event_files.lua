-- TensorBoard's event files: checksummed records, each a protocol buffer.
local M = {}

local CRC32C_POLYNOMIAL, MASK_OFFSET, WORD = 0x82F63B78, 0xA282EAD8, 0xFFFFFFFF
local VARINT, DOUBLE, BYTES, FLOAT = 0, 1, 2, 5
local EVENT = { wall_time = 1, step = 2, file_version = 3, summary = 5 }
local SUMMARY_VALUE, VALUE_TAG, VALUE_NUMBER = 1, 1, 2

local CRC_OF_BYTE = {}
for byte = 0, 255 do
  local crc = byte
  for _ = 1, 8 do
    crc = (crc >> 1) ~ ((crc & 1) * CRC32C_POLYNOMIAL)
  end
  CRC_OF_BYTE[byte] = crc
end

local function with_checksum(bytes)
  local crc = WORD
  for index = 1, #bytes do
    crc = (crc >> 8) ~ CRC_OF_BYTE[(crc ~ bytes:byte(index)) & 0xFF]
  end
  crc = crc ~ WORD
  local masked = ((crc >> 15 | crc << 17) + MASK_OFFSET) & WORD
  return bytes .. string.pack("<I4", masked)
end

local function varint(number)
  local bytes = ""
  while number >> 7 ~= 0 do
    bytes, number = bytes .. string.char(number & 0x7F | 0x80), number >> 7
  end
  return bytes .. string.char(number)
end

local function field(number, encoding, bytes)
  local length = encoding == BYTES and varint(#bytes) or ""
  return varint(number << 3 | encoding) .. length .. bytes
end

local function record(time, fields)
  local event = field(EVENT.wall_time, DOUBLE, string.pack("<d", time)) .. fields
  return with_checksum(string.pack("<I8", #event)) .. with_checksum(event)
end

---@class Scalar
---@field tag string
---@field step integer
---@field value number  kept to about seven digits

---@param scalars Scalar[]
---@param time number
---@return string content
function M.encode(scalars, time)
  local records = { record(time, field(EVENT.file_version, BYTES, "brain.Event:2")) }
  for _, scalar in ipairs(scalars) do
    local number = field(VALUE_NUMBER, FLOAT, string.pack("<f", scalar.value))
    local value = field(VALUE_TAG, BYTES, scalar.tag) .. number
    local summary = field(EVENT.summary, BYTES, field(SUMMARY_VALUE, BYTES, value))
    table.insert(records, record(time, field(EVENT.step, VARINT, varint(scalar.step)) .. summary))
  end
  return table.concat(records)
end

return M
