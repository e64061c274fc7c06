-- Finds and reads the recipe, the library or the site that a user names. Each can be the user's own
-- or come with Tidemark, and a recipe or a site can be another tool's files.
local T = require "tidemark.recipe.types"
local fs = require "tidemark.util.fs"
local helper_files = require "tidemark.recipe.lua.helpers"
local origin = require "tidemark.recipe.lua.origin"
local problem = require "tidemark.util.problem"
local recipes = require "tidemark.recipe"
local sites = require "tidemark.recipe.site"
local source = require "tidemark.recipe.lua.source"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"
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

---The other bundled folders hold sites, or files that a recipe needs.
local BUNDLED_LIBRARIES = { "checks", "gpu-acceptance" }

---@return table<string, string> paths  by name
function M.bundled_libraries()
  local dir, paths = require("tidemark.recipe.bundled").dir(), {}
  for _, name in ipairs(dir and BUNDLED_LIBRARIES or {}) do
    paths[name] = fs.kind(dir .. "/" .. name) and dir .. "/" .. name
  end
  return paths
end

---@param name string  such as "checks" or "checks/mpi"
---@return string? path  that it would have, unless the user has a folder of that library's name
local function in_bundled_library(name)
  local library, rest = name:match("^([^/]+)(.*)$")
  local folder = library and not fs.kind(library) and M.bundled_libraries()[library]
  return folder and folder .. rest or nil
end

---@param name string  a file, with or without `.lua`, or a bundled recipe
---@return string? path
---@return boolean? is_bundled
local function find(name)
  for _, path in ipairs({ name, name .. ".lua" }) do
    local kind = fs.kind(path)
    if kind and kind ~= "directory" then
      return path
    end
  end
  local inside = in_bundled_library(name)
  local path = M.bundled()[name] or inside and find(inside)
  return path, path and true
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

local function is_other_file(path)
  return fs.kind(path) == "file" and not path:find("%.lua$")
end

---A library may hold TOML that is not CloudAI's, such as the settings of a formatter.
---@param dir string
---@param others string[]  its files that are not Lua
---@return boolean
local function is_cloudai_folder(dir, others)
  local has_toml = tables.any(others, function(path)
    return path:lower():find("%.toml$")
  end)
  return has_toml and require("tidemark.recipe.import.cloudai.library").has_work(dir)
end

---@param name string
---@return LibraryPart? part  nil if it is another tool's
local function resolve(name)
  local path, is_bundled = find(name)
  local is_folder = fs.kind(name) == "directory"
  if path and not (is_bundled and is_folder) then
    return not is_of_another_tool(path) and { name = name, path = path, is_bundled = is_bundled }
      or nil
  end
  local folder = is_folder and name or in_bundled_library(name)
  if not (folder and fs.kind(folder)) then
    local known = tables.keys(tables.merge(M.bundled(), M.bundled_libraries()))
    local advice = text.suggest(name, known)
    problem.usage("%s: no such file, and no such bundled recipe; %s", name, advice)
  end
  ---@cast folder -nil
  local files, others = require("tidemark.recipe.library.files").in_folder(folder)
  if #files > 0 and is_cloudai_folder(folder, others) then
    terminal.say(("%s has CloudAI's files, so its .lua files are left out"):format(name))
    return nil
  elseif #files > 0 and not path then
    return { name = name, path = folder, files = files, is_bundled = not is_folder }
  elseif #files > 0 then
    terminal.say(("%s is the bundled recipe; for the folder, write %s/"):format(name, name))
  elseif not path and not is_of_another_tool(folder) then
    local rule = "a recipe's name ends with .lua and starts with neither _ nor a dot"
    problem.usage("%s: the folder has no recipes; %s, and runs do not count", name, rule)
  end
  return path and { name = name, path = path, is_bundled = true }
end

---@param names string[]  files, with or without `.lua`, folders, the names of what is bundled, or
---another tool's files
---@param flags? ImportFlags
---@return Recipe|Suite loaded  a library, if there is a folder or more than one recipe
function M.load_all(names, flags)
  -- Beside another tool's file, or one that nothing reads, the importers say what they take.
  if #names > 1 and tables.any(names, is_other_file) then
    return M.import(names, flags)
  end
  local parts = tables.map(names, resolve)
  if #parts < #names then
    return M.import(names, flags)
  elseif #parts > 1 or parts[1].files then
    return require("tidemark.recipe.library").new(parts, (M.site_path((flags or {}).site)))
  end
  local path = parts[1].path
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
  if not (bundled or file or fs.kind(fs.absolute(name, dir))) then
    bundled = M.bundled_libraries()[name]
  end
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

---A recipe that another file loads counts among that file's helpers, so that a run keeps it too.
---@param name string  as that file spells it
---@param find_path fun(): string
---@return Recipe
function M.load_kept(name, find_path)
  local helpers, by = source.current_helpers()
  if not (helpers and by) then
    return M.load_all({ find_path() })
  end
  local key = "tm.load " .. name
  local kept = helper_files.known(helpers, by, key)
  if kept and helpers.is_frozen then
    return recipes.from_text(kept.text, kept.path, helpers)
  end
  local loaded = M.load_all({ find_path() })
  local file = recipes.source(loaded)
  if file and not (file.imported or kept) then
    table.insert(helpers, { by = by, name = key, path = file.path, text = file.text })
    tables.extend(helpers, file.helpers)
  end
  return loaded
end

---@param name string  as for `load_all`; in a recipe's file it starts at that file's folder
---@param ... string  further ones
---@return Recipe
function M.load(name, ...)
  local names, dir = { name, ... }, source.current_dir()
  for index = 1, 1 + select("#", ...) do
    T.check(T.text, names[index], origin.named("tm.load"))
  end
  local function path_of(given)
    return dir and from_here(given, dir) or given
  end
  if #names > 1 then
    return M.load_all(tables.map(names, path_of))
  end
  return M.load_kept(name, function()
    return path_of(name)
  end)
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
