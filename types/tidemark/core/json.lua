---@meta

---@class core.Json
---@field null userdata  stands for null, in both directions
local json = {}

---Keys are sorted and floats read back exactly, whole ones as `16.0`. A table with the keys 1..n
---is an array; an empty one is an object unless marked. Bytes that are not UTF-8 become
---`\udc80` to `\udcff`, which `decode` turns back. Raises on NaN, infinity, functions and cycles.
---With `write`, the text goes there in pieces, and nothing is returned.
---@param value any
---@param options? { indent?: integer, write?: fun(piece: string) }
---@return string
function json.encode(value, options) end

---Arrays come back marked as by `array`. The outermost object's member whose name is `skip` is
---checked but left out. `shared` maps names of members, at any depth, to caches: an array or object
---under such a name is built once for each distinct text, and then reused from the cache.
---@param text string
---@param skip? string
---@param shared? table<string, table>
---@return any value, string? message  "line 1, column 7: ..."
function json.decode(text, skip, shared) end

---Decodes what a program printed, which may have `NaN`, `Infinity`, `nan` or `inf` for a number.
---@param text string
---@param repeated? table<table, table<string, true>>  gains the names that an object has twice
---@return any value, string? message
function json.decode_output(text, repeated) end

---Decodes each line, and stops at the first that is not exactly one value or lacks its newline.
---@param text string
---@param skip? string
---@param shared? table<string, table>
---@return any[] values
---@return integer length  the bytes of the lines that were decoded
function json.decode_lines(text, skip, shared) end

---Decodes output that is one document, or has several with other lines between them. A document of
---several lines ends with a bracket at the left margin. Each is read as by `decode_output`.
---@param text string
---@param repeated? table<table, table<string, true>>  gains the names that an object has twice
---@return any[]? documents  nil if one is cut short or damaged
function json.documents(text, repeated) end

---Marks a list, so that it is `[]` when empty.
---@generic T: table
---@param list T
---@return T
function json.array(list) end

---Returns a copy of an object, with any missing members taken from `blank`.
---@param object table
---@param blank table
---@return table
function json.filled(object, blank) end

---Returns an array that only `encode` can read. Each item is converted just before it is written,
---so the converted items are never all in memory.
---@generic T
---@param list T[]
---@param convert fun(item: T): any
---@return table
function json.mapped(list, convert) end
