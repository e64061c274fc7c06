-- The mounts that recipes and sites ask for, as shell words.
local T = require "tidemark.recipe.types"
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local inputs = require "tidemark.recipe.fields.inputs"
local tables = require "tidemark.util.tables"

local M = {}

local quote = core.template.quote

---@class Mount
---@field source string  a shell word
---@field target string  likewise
---@field read_only? boolean

---@param mount Mount
---@return string word  as Podman and Pyxis take it
function M.spell(mount)
  return ("%s:%s%s"):format(mount.source, mount.target, mount.read_only and ":ro" or "")
end

---A colon inside a placeholder, or in a value that it gives, separates nothing.
---@param written string
---@param place Place
---@return { source: string, target?: string, read_only?: boolean }
local function split(written, place)
  local masked = written:gsub("{{.-}}", function(placeholder)
    return ("_"):rep(#placeholder)
  end)
  local parts, first = {}, 1
  for part in (masked .. ":"):gmatch("([^:]*):") do
    parts[#parts + 1] = written:sub(first, first + #part - 1)
    first = first + #part + 1
  end
  if #parts == 2 and (parts[2] == "ro" or parts[2] == "rw") then
    table.insert(parts, 2, parts[1])
  end
  local mode = parts[3] or "rw"
  if #parts > 3 or parts[1] == "" or parts[2] == "" or mode ~= "ro" and mode ~= "rw" then
    place:fail("write SOURCE, SOURCE:TARGET or SOURCE:TARGET:ro; or { source =, target = }")
  end
  return {
    source = parts[1],
    target = parts[2] ~= parts[1] and parts[2] or nil,
    read_only = mode == "ro",
  }
end

---@param template string
---@param renderer Renderer
---@param place Place
---@return string word, string? path  unless only the job knows it
local function render_path(template, renderer, place)
  local word, is_late = renderer:template(template, "word", place)
  return word, not is_late and renderer:template(template, "text", place) or nil
end

---@param template string
---@param renderer Renderer
---@param place Place
---@return string word
function M.target(template, renderer, place)
  local word, path = render_path(template, renderer, place)
  if path and not path:find("^/") then
    place:fail("'%s' is a path in the container, so it must start with /", path)
  end
  return word
end

---@param given string|table
---@param renderer Renderer
---@param place Place
---@return Mount
local function mount_of(given, renderer, place)
  local written = type(given) == "string" and split(given, place) or given
  local source, path = render_path(written.source, renderer, place)
  if path then
    source = quote(fs.user_path(path, place:dir()))
  end
  local target = written.target and M.target(written.target, renderer, place)
  return { source = source, target = target or source, read_only = written.read_only }
end

---@param lists Setting[]
---@param renderer Renderer
---@return Mount[]
function M.render(lists, renderer)
  local on_host, mounts = renderer:with({ in_container = false }), {}
  for _, list in ipairs(lists) do
    local items = list.value
    if type(items) == "function" then
      items = on_host:evaluate(list.value, list.place) or {}
      T.check(inputs.mounts, items, list.place)
    end
    for index, given in ipairs(items) do
      mounts[#mounts + 1] = mount_of(given, on_host, list.place:at(index))
    end
  end
  return mounts
end

---A folder that only the job knows is the job's own, and counts as the deepest.
local function depth(mount)
  return mount.target:find("%${?TIDEMARK_") and math.huge
    or select(2, mount.target:gsub("/[^/]", ""))
end

---Runtimes refuse two mounts on one target, and some let a folder hide what was mounted in it.
---@param mounts Mount[]
---@return Mount[] mounts  outermost first; of several with one target, only the last
function M.in_order(mounts)
  local kept, positions = {}, {}
  for _, mount in ipairs(mounts) do
    positions[mount.target] = positions[mount.target] or #kept + 1
    kept[positions[mount.target]] = mount
  end
  return tables.sorted_by(kept, depth)
end

return M
