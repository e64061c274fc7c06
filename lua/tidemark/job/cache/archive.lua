-- Unpacks tar and zip archives, and refuses one that reaches outside its folder. Names are checked
-- before anything is written, and symbolic links are checked on the disk afterwards.
local fs = require "tidemark.util.fs"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local tree = require "tidemark.job.cache.tree"

local M = {}

---Options from the environment would change what is listed or written.
local TAR_ENV = { LC_ALL = "C", TAR_OPTIONS = false }
local ZIP_ENV = {
  LC_ALL = "C.UTF-8",
  UNZIP = false,
  UNZIPOPT = false,
  ZIPINFO = false,
  ZIPINFOOPT = false,
}

---@class ArchiveMember
---@field type string  as `ls -l` shows it, and "h" for a hard link
---@field name string  in the listing's spelling
---@field target? string  of a hard link

local function refuse(name, reason)
  problem.usage("the archive is refused: '%s' %s", text.printable(name), reason)
end

local function listing(task, argv, env)
  return text.split(task:run(argv, { env = env, code = "EUSAGE" }), "\n")
end

---@return ArchiveMember[]
local function tar_members(task, archive)
  local argv = { "tar", "--list", "--verbose", "--absolute-names", "--numeric-owner" }
  tables.extend(argv, { "--quoting-style=c", "--file", archive })
  return tables.map(listing(task, argv, TAR_ENV), function(line)
    -- With the escaped backslashes and quotes out of the way, only names are in quotes.
    local plain = line:gsub("\\(.)", { ["\\"] = "\\134", ['"'] = "\\042" })
    local name = plain:match('"(.-)"')
    if not name then
      refuse(line, "is not a line that tar should list")
    end
    return { type = line:sub(1, 1), name = name, target = plain:match('" link to "(.*)"$') }
  end)
end

---@return ArchiveMember[]
local function zip_members(task, archive)
  local pattern = "^(%S).- " .. ("%d"):rep(8) .. "%." .. ("%d"):rep(6) .. " (.*)$"
  return tables.map(listing(task, { "unzip", "-Z", "-T", archive }, ZIP_ENV), function(line)
    local type, name = line:match(pattern)
    if type then
      -- "?" is a file stored without its type. Backslashes may be Windows' separators.
      return { type = (type:gsub("%?", "-")), name = (name:gsub("\\", "/")) }
    end
  end)
end

---@return string path  without "." and doubled slashes
local function check_path(path, is_link_at, member)
  if path:find("^/") then
    refuse(member.name, "leads to an absolute path")
  end
  local walked = "."
  for _, part in ipairs(text.split(path, "/")) do
    if is_link_at[walked] then
      refuse(member.name, "leads through a symbolic link")
    elseif part == ".." then
      refuse(member.name, "leads through '..'")
    elseif part ~= "." then
      walked = walked .. "/" .. part
    end
  end
  return walked
end

---@param members ArchiveMember[]
local function check_members(members)
  if #members == 0 then
    problem.usage("there is nothing to unpack: this is no tar or zip archive, or an empty one")
  end
  local is_link_at = {}
  for _, member in ipairs(members) do
    if not member.type:find("[-dlhC]") then
      refuse(member.name, "is neither a file, a folder nor a link")
    end
    local path = check_path(member.name, is_link_at, member)
    if is_link_at[path] and member.type ~= "l" then
      refuse(member.name, "takes the place of a symbolic link")
    end
    local is_link = member.type == "l"
    if member.target then
      is_link = is_link_at[check_path(member.target, is_link_at, member)]
    end
    is_link_at[path] = is_link
  end
end

local function is_zip(path)
  local file <close> = problem.check(io.open(path, "rb"))
  return file:read(4) == "PK\3\4"
end

---@param task FetchTask
---@param archive string  a file in the work folder
---@param target string  an empty folder below the work folder
function M.unpack(task, archive, target)
  -- The names are relative, since tar and unzip give ":", "\" and "*" in a path a meaning.
  local name, folder = fs.basename(archive), target:sub(#task.dir + 2)
  if is_zip(archive) then
    check_members(zip_members(task, name))
    task:run({ "unzip", "-q", "-o", name, "-d", folder }, { env = ZIP_ENV })
  else
    check_members(tar_members(task, name))
    local argv = { "tar", "--extract", "--no-same-owner", "--no-same-permissions" }
    task:run(tables.extend(argv, { "--file", name, "--directory", folder }), { env = TAR_ENV })
  end
  task:run({ "chmod", "-R", "u+rwX", folder })

  local link, reason = tree.link_outside(tree.walk(target, task))
  if link then
    refuse(link, reason)
  end
end

return M
