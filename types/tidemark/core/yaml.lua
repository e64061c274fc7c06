---@meta

---@class core.YamlEvent
---@field kind "scalar"|"alias"|"list"|"map"|"end"  "end" closes a list or a map
---@field line integer
---@field column integer
---@field anchor? string  the anchor that the node defines, or that an alias refers to
---@field tag? string
---@field text? string  of a scalar
---@field plain? boolean  the scalar has no quotes, and is not a block scalar

---@class YamlNode: core.YamlEvent
---@field value? any  of a scalar, by YAML 1.2; null is core.json.null
---@field items? YamlNode[]  of a list
---@field entries? YamlEntry[]  of a map: its own in their order, then those merged in

---@class YamlEntry
---@field key string
---@field line integer  of the key
---@field value YamlNode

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

---Reads the one document that is not null. An alias is the node of its anchor. Where the syntax is
---right and the content is not, it calls `refuse`, which must raise; util/formats/yaml.lua has the
---causes and their details.
---@param text string  UTF-8
---@param refuse fun(line: integer, cause: string, subject?: string|integer, detail?: any)
---@return YamlNode? root  nil if there is no such document, or if the syntax is wrong
---@return core.YamlFault? fault  of the syntax
function yaml.tree(text, refuse) end
