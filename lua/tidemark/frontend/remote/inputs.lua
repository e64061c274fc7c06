-- Chooses the files that go to the other machine with a command. Recipes are only read as text,
-- since one may need the cluster in order to load, and must not run twice.
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local helpers = require "tidemark.recipe.lua.helpers"
local lfs = require "lfs"
local library_files = require "tidemark.recipe.library.files"
local names = require "tidemark.frontend.remote.names"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

M.MOST_FILES, M.MOST_GIB = 100000, 1

---Larger files are not searched for the names of others.
local LARGEST_SCRIPT_BYTES, LARGEST_TEXT_BYTES = 1 << 20, 64 << 10

local IS_SCRIPT = tables.set({ "sh", "bash", "sbatch", "slurm", "toml", "yaml", "yml", "def" })

local IS_COPIED = tables.set({ "file", "directory" })

local TOO_MUCH = "%s: more than %d GiB or %d files would be copied; "
  .. "keep large data on the cluster, and name it by its absolute path there"

---@param path string
---@return boolean
local function is_never_sent(path)
  local name = fs.basename(path)
  local is_run = fs.kind(path .. "/run.json") and fs.kind(path .. "/drivers")
  return name == ".git" or name == "tidemark-runs" or is_run ~= nil
end

---@class Inputs
---@field entries FileEntry[]  each under its real path, so that no name leads through a link
---@field secrets table<string, true>  the variables that the files name in `tm.secret`
---@field root string  of the library that the recipes make
---@field seen table<string, true>
---@field bytes integer
local Inputs = {}
Inputs.__index = Inputs

---@param ... string
---@return boolean is_new  false if these words were given before
function Inputs:is_new(...)
  local key = table.concat({ ... }, "\0")
  local is_new = not self.seen[key]
  self.seen[key] = true
  return is_new
end

---@param path string  absolute, with no link before its last part
---@param facts table
function Inputs:put(path, facts)
  if path ~= "" and self:is_new("entry", path) then
    self.bytes = self.bytes + facts.size
    table.insert(self.entries, { name = path:sub(2), path = path, facts = facts })
    if self.bytes > M.MOST_GIB << 30 or #self.entries > M.MOST_FILES then
      problem.usage(TOO_MUCH, text.printable(fs.relative(path)), M.MOST_GIB, M.MOST_FILES)
    end
  end
end

---Adds the links on the way to a path. They stay links, so that a recipe with two names runs once
---and a broken link fails as it does here. One that leads to nothing here keeps its text.
---@param path string  absolute
---@return string? real  the path without links, if it is a file or a folder below /
function Inputs:resolve(path)
  local real = ""
  for _, part in ipairs(text.split(path, "/")) do
    local step = real .. "/" .. part
    local facts = lfs.symlinkattributes(step)
    if not facts then
      return nil
    elseif part == ".." then
      self:put(real, lfs.attributes(real .. "/"))
      real = real:match("^(.*)/") or ""
    elseif facts.mode == "link" then
      local target = IS_COPIED[fs.kind(step)] and core.system.realpath(step)
      facts.target = target and real:gsub("/[^/]*", "../") .. target:sub(2) or facts.target
      self:put(step, facts)
      if not target then
        return nil
      end
      real = target:gsub("^/$", "")
    elseif part ~= "." then
      real = step
    end
  end
  return IS_COPIED[fs.kind(real)] and real or nil
end

---Adds what a text names.
---@param content string
---@param dir string  where its relative paths start
---@param recipe_dir string
---@param extension string
---@param only_files? boolean
function Inputs:add_named(content, dir, recipe_dir, extension, only_files)
  for _, glob in ipairs(names.globs_in(content)) do
    for _, path in ipairs(names.matches(dir, glob, extension)) do
      if not (only_files and fs.kind(path) == "directory") then
        self:add(path, recipe_dir, true)
      end
    end
  end
end

---@param dir string
---@param name string  of a file there
---@param recipe_dir? string  of the recipe that led here
---@param is_named? boolean  by another file, so it is likely to be run or read
function Inputs:scan(dir, name, recipe_dir, is_named)
  local content, extension = problem.check(fs.read(dir .. "/" .. name)), name:match("%.%w+$") or ""
  local is_lua = extension == ".lua" or not recipe_dir and content:find("%f[%w]return%f[%W]")
  local is_script = is_lua or IS_SCRIPT[extension:sub(2)] or content:find("^#!")
  local is_text = is_named and #content <= LARGEST_TEXT_BYTES and not content:find("\0")
  if not (is_script or is_text) then
    return
  end
  recipe_dir = recipe_dir or dir
  local words = is_lua and names.strings_in(content) or content:gsub("\n%s*#+ [^\n]*", "")
  for _, start in ipairs({ dir, recipe_dir ~= dir and recipe_dir or nil }) do
    self:add_named(words, start, recipe_dir, is_lua and ".lua" or extension, not is_script)
  end
  if is_lua then
    self:scan_lua(content, words, dir, recipe_dir)
  end
end

---@param code string
---@param strings string  in it
---@param dir string  of its file
---@param recipe_dir string
function Inputs:scan_lua(code, strings, dir, recipe_dir)
  for name in code:gmatch("%f[%w]secret[%s(]*[\"'%[]+([%a_][%w_]*)") do
    self.secrets[name] = true
  end
  -- Lua's own functions, unlike Tidemark's, look in the current folder.
  if code:find("%f[%w]io%.") or code:find("[od]file%f[%W]") or code:find("require[%s(\"']*%a") then
    self:add_named(strings, lfs.currentdir(), recipe_dir, ".lua", true)
  end
  for _, name in ipairs(tables.filter(names.globs_in(strings), helpers.is_name)) do
    for _, folder in ipairs(tables.extend({ self.root }, helpers.folders_above(dir))) do
      for _, path in ipairs(fs.glob(folder, helpers.file_name(name))) do
        self:add(path, recipe_dir)
      end
    end
  end
  if code:gsub("recipe_dir%s*}}/[./]*[%w_]", ""):find("recipe_dir", 1, true) then
    self:add(recipe_dir)
  end
end

---@param dir string  absolute, and without links
---@param with_hidden? boolean
function Inputs:add_children(dir, with_hidden)
  for _, name in ipairs(problem.check(fs.names_in(dir))) do
    local path = dir .. "/" .. name
    local is_wanted = not name:find("^%.") or with_hidden and name ~= ".env"
    local real = is_wanted and not is_never_sent(path) and self:resolve(path)
    if real and fs.kind(real) == "file" then
      self:add(path, dir)
    elseif real and path:sub(1, #real + 1) ~= real .. "/" then
      -- A link to a folder above is not followed, since that would bring all that is beside this.
      self:add(real, dir, with_hidden)
    end
  end
end

---@param path string  absolute
---@param recipe_dir? string  of the recipe that led here
---@param is_named? boolean  by a file; such a folder is data, so its hidden files belong to it
function Inputs:add(path, recipe_dir, is_named)
  local real = not is_never_sent(path) and self:resolve(path)
  if not real then
    return
  end
  local facts = lfs.attributes(real)
  self:put(real, facts)
  if facts.mode == "directory" then
    return self:is_new(real, tostring(is_named)) and self:add_children(real, is_named)
  end
  local dir, name = core.system.realpath(fs.dirname(path)) or "", fs.basename(path)
  -- Another recipe, such as a suite's member, has a {{recipe_dir}} of its own.
  if name:find("^[^_].*%.lua$") and not fs.basename(dir):find("^_") then
    recipe_dir = nil
  end
  local is_new = self:is_new(dir, name, recipe_dir or "", tostring(is_named))
  if is_new and facts.size <= LARGEST_SCRIPT_BYTES then
    self:scan(dir, name, recipe_dir, is_named)
  end
end

---Adds the records of a run that is to be a base, without its output.
---@param path string  absolute
function Inputs:add_base(path)
  local real = assert(self:resolve(path))
  for _, name in ipairs(require("tidemark.run.store.base").files(real)) do
    self:put(real .. "/" .. name, lfs.attributes(real .. "/" .. name))
  end
end

---@return string digest  which changes if a file does; a large one counts by its size and time
function Inputs:digest()
  local versions = tables.map(self.entries, function(entry)
    local facts = entry.facts
    local content = facts.size <= LARGEST_SCRIPT_BYTES and fs.read(entry.path)
    local version = content and core.system.sha256(content) or facts.size .. facts.modification
    return facts.mode ~= "directory" and entry.name .. (facts.target or version) or nil
  end)
  table.sort(versions)
  return core.system.sha256(table.concat(versions))
end

---@param paths string[]  absolute, of files and folders
---@param values? string[]  of parameters, which may name files beside a recipe
---@return Inputs
function M.gather(paths, values)
  local dirs = tables.map(paths, function(path)
    local kind = fs.kind(path)
    if not IS_COPIED[kind] then
      local what = kind and "is no plain file, so it cannot be copied" or "is gone"
      problem.usage("%s %s", text.printable(fs.relative(path)), what)
    end
    return problem.check(core.system.realpath(kind == "file" and fs.dirname(path) or path))
  end)
  local inputs = setmetatable({ entries = {}, secrets = {}, seen = {}, bytes = 0 }, Inputs)
  inputs.root = library_files.common_folder(dirs) or "/"
  for index, path in ipairs(paths) do
    inputs:add(path)
    inputs:add_named(table.concat(values or {}, "\n"), dirs[index], dirs[index], ".lua")
  end
  return inputs
end

return M
