---@meta

---@class core.Shapes
local shape = {}

---@class core.Shape

---The rules say what a decoded JSON value may be. No rule allows null.
---@class core.ShapeRules
---@field name string  describes the shape in messages
---@field optional? boolean  as a field it may be absent, or false
---@field text? boolean
---@field without_nul? boolean  allows text that has no NUL byte
---@field choice? boolean  allows the texts that are keys of `fields`
---@field boolean? boolean
---@field number? boolean
---@field whole? boolean
---@field least? number
---@field most? number
---@field list? boolean  an empty table is a list as well as an object
---@field object? boolean
---@field fields? table<string|integer, core.Shape>
---@field others? core.Shape  the shape of members that are not in `fields`; by default any

---@param rules core.ShapeRules
---@return core.Shape
function shape.new(rules) end

---@param made core.Shape
---@return core.ShapeRules
function shape.rules(made) end

---Returns nothing if the value fits. If a field is missing, the path leads to its table.
---An optional field that is false is removed from its object, unless its shape allows booleans.
---@param expected core.Shape
---@param value any
---@return (string|integer)[]? path  the keys that lead to the bad value, the innermost first
function shape.misfit(expected, value) end
