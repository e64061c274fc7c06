-- Prints a file that is made from the schema and the topics of `help`. `make generated` writes
-- them all, and a spec holds the committed ones to them.
local cost_fields = require "tidemark.recipe.fields.cost"
local manual = require "tidemark.frontend.help"
local schema = require "tidemark.recipe.schema"
local suite_fields = require "tidemark.recipe.suite.fields"

local NOTICE = "Made by tools/generate.lua; change its sources and run `make generated`."

---@param kind Type
---@param found Type[]  records, each once, a parent before its parts
---@return Type[] found
local function collect_records(kind, found)
  if kind.fields and not found[kind.annotation] then
    found[kind.annotation] = kind
    table.insert(found, kind)
  end
  for _, part in ipairs(kind.parts or {}) do
    collect_records(part, found)
  end
  return found
end

local function records()
  local found = {}
  for _, kind in ipairs({ schema.recipe, schema.site, schema.options }) do
    collect_records(kind, found)
  end
  collect_records(suite_fields.suite, found)
  collect_records(suite_fields.member, found)
  for _, service in ipairs({ "etcd", "ray" }) do
    collect_records(require("tidemark.recipe.services." .. service).options, found)
  end
  collect_records(require("tidemark.run.store.finding").filter, found)
  collect_records(require("tidemark.results.compare").options, found)
  collect_records(require("tidemark.results.compare.hosts").options, found)
  return collect_records(cost_fields.job, found)
end

local function cell(words)
  return (words:gsub("|", "\\|"))
end

local function fields_page()
  local lines = { "# Fields", "", ("<!-- %s -->"):format(NOTICE), "" }
  table.insert(lines, "[Recipes](recipes.md) explains how these work together. Editors that use")
  table.insert(lines, "lua-language-server find the same in `types/tidemark/fields.lua`.")
  for _, record in ipairs(records()) do
    local head = "\n## %s\n\n| Field | Type | Meaning |\n|---|---|---|"
    table.insert(lines, head:format(record.annotation))
    for _, field in ipairs(record.fields) do
      local doc = field.required and "Required. " .. field.doc or field.doc
      local row = ("| `%s` | `%s` | %s |"):format(
        field.name,
        cell(field.type.annotation),
        cell(doc)
      )
      table.insert(lines, row)
    end
  end
  return lines
end

local function annotations()
  local lines = { "---@meta", "-- " .. NOTICE, "-- luacheck: no max line length" }
  for _, record in ipairs(records()) do
    table.insert(lines, "\n---@class " .. record.annotation)
    for _, field in ipairs(record.fields) do
      local name = type(field.name) == "number" and ("[%d]"):format(field.name) or field.name
      table.insert(lines, "---" .. field.doc)
      table.insert(
        lines,
        ("---@field %s%s %s"):format(name, field.required and "" or "?", field.type.annotation)
      )
    end
  end
  return lines
end

local function functions_page()
  local lines = { "# Functions", "", ("<!-- %s -->"):format(NOTICE), "" }
  table.insert(lines, "| Call | Does |\n|---|---|")
  for _, topic in ipairs(manual.topics) do
    local link = topic.fields
      and (" See `%s` in [Fields](fields.md)."):format(topic.fields.annotation)
    table.insert(
      lines,
      ("| `%s` | %s%s |"):format(cell(topic.usage), cell(topic.about), link or "")
    )
  end
  return lines
end

local MAKERS = {
  ["docs/reference/fields.md"] = fields_page,
  ["docs/reference/functions.md"] = functions_page,
  ["types/tidemark/fields.lua"] = annotations,
  ["tidemark.1"] = dofile("tools/man_page.lua"),
}

print(table.concat(MAKERS[...](), "\n"))
