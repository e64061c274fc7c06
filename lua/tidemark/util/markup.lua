-- Builds HTML, SVG and XML. Every string is escaped, so only these functions can make markup.
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@class Markup
---@field source string
local Markup = {}

---@alias Content string|number|Markup|Content[]

local ENTITIES = { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;", ['"'] = "&quot;" }

---Takes text as markup, unescaped. It is for Tidemark's own files, and never for a run's data.
---@param source string
---@return Markup
function M.trusted(source)
  return setmetatable({ source = source }, Markup)
end

M.NEWLINE = M.trusted("\n")

---@param value string|number
---@return string
local function escape(value)
  if math.type(value) == "float" then
    return (("%.1f"):format(value):gsub("%.0$", ""))
  end
  return (text.printable(tostring(value)):gsub('[&<>"]', ENTITIES))
end

---Floats are taken for coordinates, and rounded.
---@param content Content
---@return string
function M.render(content)
  if type(content) ~= "table" then
    return escape(content --[[@as string|number]])
  elseif getmetatable(content) == Markup then
    return content.source
  end
  return table.concat(tables.map(content, M.render))
end

---@param name string
---@param attributes? table<string, string|number|nil>
---@param content? Content  without any, the element closes itself
---@return Markup
function M.element(name, attributes, content)
  local start = name
  if attributes then
    for key, value in tables.sorted_pairs(attributes) do
      start = ('%s %s="%s"'):format(start, key, escape(value --[[@as string|number]]))
    end
  end
  if content == nil then
    return M.trusted("<" .. start .. "/>")
  end
  return M.trusted("<" .. start .. ">" .. M.render(content) .. "</" .. name .. ">")
end

---@param items Content[]
---@return Markup lines  one for each item
function M.lines(items)
  return M.trusted(table.concat(tables.map(items, M.render), "\n"))
end

return M
