---@meta

---@class core.YamlEvent
---@field kind "scalar"|"alias"|"list"|"map"|"end"  "end" closes a list or a map
---@field line integer
---@field column integer
---@field anchor? string  the anchor that the node defines, or that an alias refers to
---@field tag? string
---@field text? string  of a scalar
---@field plain? boolean  the scalar has no quotes, and is not a block scalar

---@class core.YamlFault
---@field line integer
---@field column integer
---@field problem string
---@field context? string  what was being read
---@field context_line? integer  where that began

---@class core.Yaml
---@field max_depth integer  how deeply lists and maps may nest
local yaml = {}

---Returns the events of all documents in the text, in one list.
---@param text string  UTF-8
---@return core.YamlEvent[]? events, core.YamlFault? fault
function yaml.events(text) end
