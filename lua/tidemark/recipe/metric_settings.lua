-- Some settings of `metrics` and `parse` may be templates: the files that are read, and a parser's
-- options. They are filled in for each point when it is planned, and kept as text.
local parse_entries = require "tidemark.recipe.parse_entries"
local recipes = require "tidemark.recipe"
local render = require "tidemark.recipe.render"
local tables = require "tidemark.util.tables"

local M = {}

---@class MeasureSettings
---@field metrics table<string, table|string>
---@field entries ParseEntry[]
---@field entry_places Place[]
---@field varying { name: string, template: string, place: Place }[]
local Settings = {}
Settings.__index = Settings

---@param fields { metrics?: table, parse?: any }
---@param visit fun(name: string, template: string, owner: string|integer, field: string)
local function each_template(fields, visit)
  for name, metric in tables.sorted_pairs(fields.metrics or {}) do
    if type(metric) == "table" and render.varies(metric.file) then
      visit(name, metric.file, name, "file")
    end
  end
  for index, entry in ipairs(parse_entries.list(fields.parse)) do
    for _, field in ipairs(parse_entries.SETTINGS) do
      if render.varies(entry[field]) then
        visit(parse_entries.setting_name(index, field), entry[field], index, field)
      end
    end
  end
end

---@param measure Measure
---@return table<string, string> templates  by the names of the settings
function M.templates(measure)
  local templates = {}
  each_template(measure, function(name, template)
    templates[name] = template
  end)
  return templates
end

---@param recipe Recipe
---@return MeasureSettings
function M.of(recipe)
  local place, entries, entry_places = recipes.place(recipe), parse_entries.list(recipe.parse), {}
  for index in ipairs(entries) do
    local of_field = place:at("parse")
    entry_places[index] = tables.is_list(recipe.parse) and of_field:at(index) or of_field
  end
  local varying = {}
  each_template(recipe, function(name, template, owner, field)
    local of_owner = entry_places[owner] or place:at("metrics"):at(owner)
    varying[#varying + 1] = { name = name, template = template, place = of_owner:at(field) }
  end)
  local settings = { entries = entries, entry_places = entry_places, varying = varying }
  settings.metrics = recipe.metrics or {}
  return setmetatable(settings, Settings)
end

---@param text_of fun(name: string, template: string, place: Place): string
---@return table<string, string>? texts  nil if there is no template
function Settings:fill_in(text_of)
  if #self.varying == 0 then
    return nil
  end
  local texts = {}
  for _, setting in ipairs(self.varying) do
    texts[setting.name] = text_of(setting.name, setting.template, setting.place)
  end
  for index, entry in ipairs(self.entries) do
    parse_entries.check(parse_entries.for_point(entry, index, texts), self.entry_places[index])
  end
  return texts
end

---@param fields { metrics?: table, parse?: any }  of a recipe, or a run's measure
---@param texts? table<string, string>  from `fill_in`
---@return string[]? globs  of the files that will be read, apart from stdout
function M.files(fields, texts)
  local globs = {}
  for name, metric in pairs(fields.metrics or {}) do
    if type(metric) == "table" and metric.file then
      globs[texts and texts[name] or metric.file] = true
    end
  end
  for index, entry in ipairs(parse_entries.list(fields.parse)) do
    globs[parse_entries.for_point(entry, index, texts).file] = true
  end
  globs.stdout = nil
  return next(globs) and tables.keys(globs)
end

---@param texts? table<string, string>  from `fill_in`
---@return string[]? globs
function Settings:files(texts)
  return M.files({ metrics = self.metrics, parse = self.entries[1] and self.entries }, texts)
end

return M
