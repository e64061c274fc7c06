-- Lists all that a folder holds, computes its checksums, and checks its links. A folder's stamp is
-- a hash of names, sizes and times, which tells whether it has changed without reading its files.
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local lfs = require "lfs"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---File times count whole seconds, on a clock that lags a little.
local TIME_GRAIN = 1.05

local FILES_AT_ONCE, MOST_LINKS_FOLLOWED = 250, 40

---@class TreeEntry
---@field name string  "." for the root, and "./a/b" below it
---@field path string
---@field attributes table  from LuaFileSystem

---A link at the root is always followed.
---@param root string
---@param task? FetchTask
---@param follow_links? boolean
---@return TreeEntry[] entries  sorted, with each folder before what it holds
function M.walk(root, task, follow_links)
  local entries = {}
  local function visit(name, path)
    local look = (follow_links or name == ".") and lfs.attributes or lfs.symlinkattributes
    local attributes, message = look(path)
    problem.check(attributes, message)
    entries[#entries + 1] = { name = name, path = path, attributes = attributes }
    if task then
      task:tick()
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

---@param task FetchTask
---@param path string  absolute
---@return string hex
function M.sha256_of(task, path)
  local hex = task:run({ "sha256sum", "--", path }):match("^\\?(%x+) ")
  return problem.check(hex, "sha256sum printed no checksum for " .. path)
end

---@param hex string
---@return string list  for a single file, which is checked on standard input
function M.list_of_one(hex)
  return hex .. "  -\n"
end

local function list_of_folder(task, entries)
  local names = tables.map(entries, function(entry)
    return entry.attributes.mode == "file" and entry.name or nil
  end)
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
---@return string digest, string list  with which `sha256sum` verifies a copy
function M.checksums(task, entries)
  if entries[1].attributes.mode == "file" then
    local hex = M.sha256_of(task, entries[1].path)
    return "sha256:" .. hex, M.list_of_one(hex)
  end
  local list = list_of_folder(task, entries)
  local outlines = table.concat(tables.map(entries, M.describe_entry))
  return "sha256:" .. core.system.sha256(outlines .. list), list
end

---Follows a link as the kernel would, but without the disk, since it may dangle.
---@param name string
---@param targets table<string, string>  of all links, by name
---@return string? reason
local function follow(name, targets)
  local reached, ahead, followed = {}, text.split(name, "/"), 0
  while #ahead > 0 do
    local part = table.remove(ahead, 1)
    if part == ".." and #reached == 0 then
      return "is a link that leads outside"
    elseif part == ".." then
      table.remove(reached)
    elseif part ~= "." then
      reached[#reached + 1] = part
      local target = targets["./" .. table.concat(reached, "/")]
      if target then
        followed = followed + 1
        if target:find("^/") then
          return "is a link that leads outside"
        elseif followed > MOST_LINKS_FOLLOWED then
          return "is a link that leads in circles"
        end
        table.remove(reached)
        ahead = tables.extend(text.split(target, "/"), ahead)
      end
    end
  end
end

---@param entries TreeEntry[]
---@return string? name, string? reason  about the first link that does not stay inside
function M.link_outside(entries)
  local targets = {}
  for _, entry in ipairs(entries) do
    targets[entry.name] = entry.attributes.target
  end
  for name in tables.sorted_pairs(targets) do
    local reason = follow(name, targets)
    if reason then
      return name, reason
    end
  end
end

return M
