---@meta

---Reads the text of Lua source. It refuses no text, and takes any length and depth of nesting.
---@class core.Source
local source = {}

---A token is a run of letters, digits and `_`, a string, a comparison that ends in `=`, or any
---other single byte. Comments are left out.
---@param text string
---@return string[] tokens
---@return integer[] lines  on which each begins
function source.tokens(text) end

---The table constructors of a text, with their fields, and its assignments such as `name = ...`.
---@class core.Outline
local Outline = {}

---@param text string
---@return core.Outline
function source.outline(text) end

---Finds the deepest field on the path that the text shows.
---@param path any[]  keys, outermost first
---@param call_line? integer  of the call that was given the table
---@return integer? line, integer? last_line
function Outline:find(path, call_line) end

---Finds the first field whose table has its key already.
---@param call_line? integer  to look only at the table that a call on this line is given
---@return string? key, integer? line, integer? earlier_line
function Outline:repeated_key(call_line) end
