-- A run with `--against` keeps the records of its base, since that may be moved or deleted before
-- the run has ended. The copy is a run folder without scripts and output.
local folders = require "tidemark.run.store.folder"
local fs = require "tidemark.util.fs"
local journal = require "tidemark.run.store.journal"
local leases = require "tidemark.util.lease"
local lfs = require "lfs"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"

local M = {}

local RECORDS = { "run.json", "plan.json", "invocation.json", "recipe.lua", "helpers", "drivers" }

local BLOCK_BYTES = 1 << 20

---Links are left out, since those in someone else's folder could lead to any file of this user's.
---@param root string
---@param names string[]
---@return string[] files  those of the names, and all below those that are folders
local function files_in(root, names)
  return tables.flat_map(names, function(name)
    local kind = lfs.symlinkattributes(root .. "/" .. name, "mode")
    if kind == "directory" then
      local inner = tables.map(problem.check(fs.names_in(root .. "/" .. name)), function(child)
        return child ~= "owner" and name .. "/" .. child or nil
      end)
      return files_in(root, inner)
    end
    return { kind == "file" and name or nil }
  end)
end

---@param root string  of a run folder
---@return string[] names  of the files from which its results are read
function M.files(root)
  local recipes = tables.map(fs.list(root .. "/members"), function(number)
    return ("members/%s/recipe.lua"):format(number)
  end)
  return files_in(root, tables.extend(recipes, RECORDS))
end

---@param base Folder
---@param root string  of the new run
---@param event? table  is added to the copy's journal
function M.copy(base, root, event)
  for _, name in ipairs(M.files(base.path)) do
    local path = root .. "/base/" .. name
    local file <close> = problem.check(fs.open(base.path .. "/" .. name))
    problem.check(fs.make_dirs(fs.dirname(path)))
    repeat
      local block, failure = file:read(BLOCK_BYTES)
      problem.check(not failure, ("%s/%s: %s"):format(base.path, name, failure), "EIO")
      problem.check(fs.write(path, block or "", { append = true, sync = not block }))
    until not block
  end
  if event then
    local numbers = leases.numbers(root .. "/base")
    local dir = leases.dir(root .. "/base", numbers[#numbers] + 1)
    problem.check(fs.make_dirs(dir))
    journal.append(dir, event, true)
  end
end

---@param folder Folder
---@return Folder base
function M.open(folder)
  local path = folder.path .. "/base"
  local complaint = "%s is gone, so this run cannot be compared with its base"
  problem.check(fs.kind(path .. "/run.json"), complaint:format(fs.relative(path)), "EJOURNAL")
  return folders.open(path)
end

return M
