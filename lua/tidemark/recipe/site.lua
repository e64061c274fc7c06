-- What is particular to one cluster, so that recipes stay portable.
local T = require "tidemark.recipe.types"
local fs = require "tidemark.util.fs"
local origin = require "tidemark.recipe.lua.origin"
local problem = require "tidemark.util.problem"
local schema = require "tidemark.recipe.schema"
local source = require "tidemark.recipe.lua.source"
local tables = require "tidemark.util.tables"

local M = {}

---@class Site
---@field [string] any  the fields of the schema

---@type table<Site, Place>
local places = setmetatable({}, { __mode = "k" })

---@type table<Site, { text: string, path: string }>
local sources = setmetatable({}, { __mode = "k" })

---Jobs start in other folders, so a relative path must be settled now.
local function anchor_commands(commands, place)
  local anchored = {}
  for name, program in pairs(commands) do
    anchored[name] = program:find("/") and fs.absolute(program, place:dir()) or program
  end
  return anchored
end

---@param fields table
---@return Site
function M.new(fields)
  local place = places[fields] or origin.here()
  place:refuse_repeated_keys()
  T.check(schema.site, fields, place)
  local site = tables.merge(fields)
  site.commands = site.commands and anchor_commands(site.commands, place)
  if site.cache and not site.cache:find("^~") then
    site.cache = fs.absolute(site.cache, place:dir())
  end
  places[site] = place
  return site
end

---@param site Site
---@return Place
function M.place(site)
  return places[site]
end

---@param site Site
---@return { text: string, path: string }? source  if it came from a file
function M.source(site)
  return sources[site]
end

---@param code string
---@param path string
---@return Site
function M.from_text(code, path)
  local value = source.evaluate(code, path)
  if type(value) ~= "table" then
    problem.usage("%s:1: the file gives no site; end it with: return tm.site { ... }", path)
  end
  places[value] = places[value] or origin.file(path)
  local site = M.new(value)
  sources[site] = { text = code, path = path }
  return site
end

local function variable(name)
  local value = os.getenv(name)
  return value ~= "" and value or nil
end

local function standard_path()
  local config = variable("XDG_CONFIG_HOME") or (variable("HOME") or "") .. "/.config"
  for _, dir in ipairs({ config, "/etc" }) do
    if fs.kind(dir .. "/tidemark/site.lua") then
      return dir .. "/tidemark/site.lua"
    end
  end
end

---@param given? string
---@return string? path  of the site that is given, or else set up here
---@return string named_by
function M.path(given)
  if given then
    return given, "--site"
  elseif variable("TIDEMARK_SITE") then
    return variable("TIDEMARK_SITE"), "$TIDEMARK_SITE"
  end
  return standard_path(), "site"
end

---@return Site site  for where none is given or set up
function M.empty()
  local empty = {}
  places[empty] = origin.named("the site")
  return empty
end

return M
