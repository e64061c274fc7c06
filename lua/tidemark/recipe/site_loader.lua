-- Finds and reads the site that a user names: a file, an example, or a CloudAI system.
local fs = require "tidemark.util.fs"
local origin = require "tidemark.recipe.lua.origin"
local sites = require "tidemark.recipe.site"
local text_file = require "tidemark.util.formats.text_file"

local M = {}

---A bare name that is no file may be one of the example sites.
local function example_or_file(name)
  local dir = not name:find("[/.]")
    and not fs.kind(name)
    and require("tidemark.recipe.bundled").dir()
  local example = dir and ("%s/sites/%s.lua"):format(dir, name)
  return example and fs.kind(example) and example or name
end

---@param given? string|table  a file or a site; by default the one that is set up here, if any
---@return Site
function M.find(given)
  if type(given) == "table" then
    return sites.new(given)
  end
  local name, named_by = sites.path(given)
  if not name then
    return sites.empty()
  end
  local path = example_or_file(name)
  if path:lower():find("%.toml$") and fs.kind(path) then
    return require("tidemark.recipe.import.cloudai").site(path)
  end
  return sites.from_text(origin.named(named_by):check(text_file.read(path)), path)
end

---The site by which to reach a run's jobs. A folder from elsewhere could name any program as
---Slurm's, so it gets the user's own.
---@param folder Folder
---@param given? string
---@return table
function M.trusted(folder, given)
  if not given and folder:is_own() then
    return folder.manifest.site
  end
  return M.find(given)
end

return M
