---@meta

---@class core.Matrix
---@field ID_LENGTH integer
local matrix = {}

---Goes through each way to choose one value for every name. The last name changes fastest.
---@param names any[]
---@param choices any[][]  for each name
---@return fun(): table? next  which gives a new table each time
function matrix.combinations(names, choices) end

---@param given table<string, any>  a point's parameters
---@param order string[]  their names, sorted by what `text.canonical` gives for them
---@param spelled table<any, string>  gives `text.canonical` of a value
---@param nodes string  `text.canonical` of the point's nodes
---@return string id  the first digits of the SHA-256 of `text.canonical(given) .. nodes`
function matrix.id(given, order, spelled, nodes) end
