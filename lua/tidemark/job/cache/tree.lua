-- Lists all that a folder holds, and computes its stamp: a hash of names, sizes and times, which
-- tells whether the folder has changed without reading its files.
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local lfs = require "lfs"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"

local M = {}

---File times count whole seconds, on a clock that lags a little.
local TIME_GRAIN = 1.05

---@class TreeEntry
---@field name string  "." for the root, and "./a/b" below it
---@field path string
---@field attributes table  from LuaFileSystem

---A link at the root is always followed.
---@param root string
---@param options? { follow?: boolean, tick?: fun() }
---@return TreeEntry[] entries  sorted, with each folder before what it holds
function M.walk(root, options)
  options = options or {}
  local entries = {}
  local function visit(name, path)
    local look = lfs.symlinkattributes
    if options.follow or name == "." then
      look = lfs.attributes
    end
    local attributes, message = look(path)
    problem.check(attributes, message)
    entries[#entries + 1] = { name = name, path = path, attributes = attributes }
    if options.tick then
      options.tick()
    end
    if attributes.mode == "directory" then
      for _, child in ipairs(problem.check(fs.names_in(path))) do
        visit(name .. "/" .. child, path .. "/" .. child)
      end
    end
  end
  visit(".", root)
  return entries
end

---Returns all that a digest covers of an entry, apart from a file's bytes.
---@param entry TreeEntry
---@return string
function M.describe_entry(entry)
  local attributes = entry.attributes
  local detail = attributes.target or ""
  if attributes.mode == "file" and attributes.permissions:find("^..x") then
    detail = "executable"
  end
  return ("%s\0%s\0%s\0"):format(entry.name, attributes.mode, detail)
end

---@param numbers_of fun(attributes: table): integer[]
local function stamp_with(entries, numbers_of)
  local parts = tables.map(entries, function(entry)
    if entry.attributes.mode ~= "file" then
      return M.describe_entry(entry)
    end
    return M.describe_entry(entry) .. table.concat(numbers_of(entry.attributes), " ") .. "\0"
  end)
  return core.system.sha256(table.concat(parts))
end

---The stamp includes each file's ctime, which no program can set back. It leaves out the device
---number, on which NFS clients disagree.
---@param entries TreeEntry[]
---@return string
function M.stamp(entries)
  return stamp_with(entries, function(attributes)
    return { attributes.size, attributes.modification, attributes.change, attributes.ino }
  end)
end

---This stamp is weaker, but stays the same after `mv` or `cp -a`.
---@param entries TreeEntry[]
---@return string
function M.portable_stamp(entries)
  return stamp_with(entries, function(attributes)
    return { attributes.size, attributes.modification }
  end)
end

---A second write within the same second would leave the stamp as it is.
---@param entries TreeEntry[]
---@return number seconds  until every further write shows in the stamp
function M.time_to_settle(entries)
  local newest = 0
  for _, entry in ipairs(entries) do
    if entry.attributes.mode == "file" then
      newest = math.max(newest, entry.attributes.change)
    end
  end
  return math.max(0, math.min(TIME_GRAIN, newest + TIME_GRAIN - core.system.now()))
end

return M
