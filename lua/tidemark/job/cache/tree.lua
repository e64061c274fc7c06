-- What a file or folder holds, and a stamp that tells, without reading it, whether it has changed.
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
---@field facts table  from LuaFileSystem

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
    local facts, message = look(path)
    problem.check(facts, message)
    entries[#entries + 1] = { name = name, path = path, facts = facts }
    if options.tick then
      options.tick()
    end
    if facts.mode == "directory" then
      for _, child in ipairs(problem.check(fs.names_in(path))) do
        visit(name .. "/" .. child, path .. "/" .. child)
      end
    end
  end
  visit(".", root)
  return entries
end

---All that a digest covers of an entry, besides a file's bytes.
---@param entry TreeEntry
---@return string
function M.outline(entry)
  local facts = entry.facts
  local detail = facts.target or ""
  if facts.mode == "file" and facts.permissions:find("^..x") then
    detail = "executable"
  end
  return ("%s\0%s\0%s\0"):format(entry.name, facts.mode, detail)
end

---@param numbers_of fun(facts: table): integer[]
local function stamp_with(entries, numbers_of)
  local parts = tables.map(entries, function(entry)
    if entry.facts.mode ~= "file" then
      return M.outline(entry)
    end
    return M.outline(entry) .. table.concat(numbers_of(entry.facts), " ") .. "\0"
  end)
  return core.system.sha256(table.concat(parts))
end

---No program can set a change time back. The device is left out, as NFS clients disagree on it.
---@param entries TreeEntry[]
---@return string
function M.stamp(entries)
  return stamp_with(entries, function(facts)
    return { facts.size, facts.modification, facts.change, facts.ino }
  end)
end

---A weaker stamp, which a move or `cp -a` keeps.
---@param entries TreeEntry[]
---@return string
function M.portable_stamp(entries)
  return stamp_with(entries, function(facts)
    return { facts.size, facts.modification }
  end)
end

---A second write within the same second would leave the stamp as it is.
---@param entries TreeEntry[]
---@return number seconds  until every further write shows in the stamp
function M.time_to_settle(entries)
  local newest = 0
  for _, entry in ipairs(entries) do
    if entry.facts.mode == "file" then
      newest = math.max(newest, entry.facts.change)
    end
  end
  return math.max(0, math.min(TIME_GRAIN, newest + TIME_GRAIN - core.system.now()))
end

return M
