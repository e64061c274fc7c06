-- Computes the digest of a file or folder, and the list with which `sha256sum` verifies a copy.
local core = require "tidemark.core"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local tree = require "tidemark.job.cache.tree"

local M = {}

local FILES_AT_ONCE = 250

---@param task FetchTask
---@param path string  absolute
---@return string hex
function M.of_file(task, path)
  local hex = task:run({ "sha256sum", "--", path }):match("^\\?(%x+) ")
  return problem.check(hex, "sha256sum printed no checksum for " .. path)
end

---@param hex string
---@return string list  for a single file, which is checked on standard input
function M.list_of_one(hex)
  return hex .. "  -\n"
end

local function list_of_folder(task, entries)
  local names = {}
  for _, entry in ipairs(entries) do
    if entry.attributes.mode == "file" then
      names[#names + 1] = entry.name
    end
  end
  if #names == 0 then
    -- sha256sum refuses an empty list.
    names = { "/dev/null" }
  end
  local parts = tables.map(tables.chunks(names, FILES_AT_ONCE), function(chunk)
    return task:run(tables.extend({ "sha256sum", "--" }, chunk), { cwd = entries[1].path })
  end)
  return table.concat(parts)
end

---A folder's digest covers names, bytes, what is executable and where links point.
---@param task FetchTask
---@param entries TreeEntry[]  of a file or folder
---@return string digest, string list
function M.take(task, entries)
  if entries[1].attributes.mode == "file" then
    local hex = M.of_file(task, entries[1].path)
    return "sha256:" .. hex, M.list_of_one(hex)
  end
  local list = list_of_folder(task, entries)
  local outlines = table.concat(tables.map(entries, tree.describe_entry))
  return "sha256:" .. core.system.sha256(outlines .. list), list
end

return M
