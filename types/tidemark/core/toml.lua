---@meta

---@class core.Toml
local toml = {}

---`tostring` returns the text of a date.
---@class core.TomlDate
---@field type "datetime"|"datetime-local"|"date-local"|"time-local"
---@field text string  as in RFC 3339, with a capital T and Z

---Reads TOML 1.0, nested at most 200 levels deep. A byte order mark is skipped, and CRLF in a
---string becomes LF. Arrays are marked as JSON's are. `lines[t][key]` is the line on which a key
---or item of the table or array `t` first stands, and `keys[t]` lists a table's keys as written.
---@param text string
---@return table? document
---@return any lines  or, without a document, a message: "line 1, column 7: ..."
---@return table<table, string[]> keys
function toml.decode(text) end
