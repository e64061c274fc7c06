-- Finds and reads the recipe or the site that a user names. Either can be a file, one that comes
-- with Tidemark, or another tool's files.
local T = require "tidemark.recipe.types"
local fs = require "tidemark.util.fs"
local origin = require "tidemark.recipe.lua.origin"
local problem = require "tidemark.util.problem"
local recipes = require "tidemark.recipe"
local sites = require "tidemark.recipe.site"
local source = require "tidemark.recipe.lua.source"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local text_file = require "tidemark.util.formats.text_file"

local M = {}

---@return table<string, string> paths  by name
function M.bundled()
  local dir, paths = require("tidemark.recipe.bundled").dir(), {}
  for _, file in ipairs(dir and fs.list(dir) or {}) do
    if file:find("%.lua$") then
      paths[file:sub(1, -5)] = dir .. "/" .. file
    end
  end
  return paths
end

---@param name string  a file, with or without `.lua`, or a bundled recipe
---@return string? path
local function find(name)
  for _, path in ipairs({ name, name .. ".lua" }) do
    local kind = fs.kind(path)
    if kind and kind ~= "directory" then
      return path
    end
  end
  return M.bundled()[name]
end

---@param paths string[]  another tool's files or folders
---@param flags? ImportFlags
---@return Recipe
function M.import(paths, flags)
  local given = tables.merge(flags)
  function given.load_site()
    return M.site(given.site)
  end
  return recipes.from_import(require("tidemark.recipe.import").translate(paths, given), paths)
end

local function is_of_another_tool(path)
  return not path:find("%.lua$") and require("tidemark.recipe.import").find({ path })
end

---@param names string[]  a file, with or without `.lua`, a bundled recipe, or another tool's files
---@param flags? ImportFlags
---@return Recipe
function M.load_all(names, flags)
  local name = names[1]
  local path = find(name)
  if #names > 1 or is_of_another_tool(path or name) then
    return M.import(names, flags)
  elseif not path then
    local advice = text.suggest(name, tables.keys(M.bundled()))
    problem.usage("%s: no such file, and no such bundled recipe; %s", name, advice)
  end
  ---@cast path -nil
  return recipes.from_text(origin.named("recipe"):check(text_file.read(path)), path)
end

---A file that is being loaded is skipped, so that hello.lua can derive from the bundled `hello`.
---@param name string  as a user's file spells it
---@param dir string  of that file
---@return string? path
---@return boolean is_circular  there is no path because the file is being loaded already
function M.find_beside(name, dir)
  local file = find(fs.absolute(name, dir))
  if file and not source.is_loading(file) then
    return fs.relative(file), false
  end
  local bundled = M.bundled()[name]
  return bundled, file ~= nil and not bundled
end

---@return string name  as it would be typed in the current folder
local function from_here(name, dir)
  local path, is_circular = M.find_beside(name, dir)
  if is_circular then
    problem.usage("%s is being loaded already; a recipe cannot derive from itself", name)
  end
  return path or fs.relative(fs.absolute(name, dir))
end

---@param name string  as for `load_all`; in a recipe's file it starts at that file's folder
---@param ... string  further files of another tool
---@return Recipe
function M.load(name, ...)
  local names, dir = { name, ... }, source.current_dir()
  for index = 1, 1 + select("#", ...) do
    T.check(T.text, names[index], origin.named("tm.load"))
    names[index] = dir and from_here(names[index], dir) or names[index]
  end
  return M.load_all(names)
end

---@param given Recipe|table|string  a recipe, its fields, or its name
---@return Recipe
function M.coerce(given)
  if type(given) == "string" then
    return M.load(given)
  end
  return recipes.from_table(given)
end

local function variable(name)
  local value = os.getenv(name)
  return value ~= "" and value or nil
end

---@param given? string
---@return string? path  of the site that is given, or else set up on this machine
---@return string named_by  for messages
function M.site_path(given)
  if given then
    return given, "--site"
  elseif variable("TIDEMARK_SITE") then
    return variable("TIDEMARK_SITE"), "$TIDEMARK_SITE"
  end
  local config = variable("XDG_CONFIG_HOME") or (variable("HOME") or "") .. "/.config"
  return tables.find({ config .. "/tidemark/site.lua", "/etc/tidemark/site.lua" }, fs.kind), "site"
end

---A bare name that is no file may be one of the example sites.
local function example_site_or_file(name)
  local is_bare = not name:find("[/.]") and not fs.kind(name)
  local dir = is_bare and require("tidemark.recipe.bundled").dir()
  local example = dir and ("%s/sites/%s.lua"):format(dir, name)
  return example and fs.kind(example) and example or name
end

---@param given? string|table  a file or a site; by default the one that is set up here, if any
---@return Site
function M.site(given)
  if type(given) == "table" then
    return sites.new(given)
  end
  local name, named_by = M.site_path(given)
  if not name then
    return sites.empty()
  end
  local path = example_site_or_file(name)
  if path:lower():find("%.toml$") and fs.kind(path) then
    return require("tidemark.recipe.import.cloudai").site(path)
  end
  return sites.from_text(origin.named(named_by):check(text_file.read(path)), path)
end

---Returns the site through which a run's jobs are reached. A folder that was made elsewhere could
---name any program as Slurm's, so the user's own site is used for it.
---@param folder Folder
---@param given? string
---@return table
function M.trusted_site(folder, given)
  if not given and folder:is_own() then
    return folder.manifest.site
  end
  return M.site(given)
end

return M
