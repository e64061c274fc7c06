-- Hashes an Apptainer definition file together with the local files that it names, so that the
-- image is built again when any of them changes.
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local layout = require "tidemark.job.cache.layout"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local tree = require "tidemark.job.cache.tree"

local M = {}

local PIECE_SIZE = 1 << 22

---@class DefinitionFiles
---@field file string
---@field entries TreeEntry[]
---@field stamp string

---Hashes are kept by stamp, since each point of a plan asks for the same one.
---@type table<string, string>
local contents = {}

---@return string[] patterns  the sources in %files, and the base image if it is a local one
local function named_files(source)
  local patterns = {}
  local section, bootstrap = "header", nil
  for _, line in ipairs(tables.map(text.split(source, "\n"), text.trim)) do
    local keyword, value = line:match("^(%a+)%s*:%s*([^#]*)")
    keyword = keyword and keyword:lower()
    if keyword == "bootstrap" then
      section, bootstrap = "header", text.trim(value)
    elseif line:find("^%%%a") then
      section = line:lower():match("^%%(%a+)")
      if line:find("^%S+%s+from%s") then
        section = "files of another stage"
      end
    elseif section == "header" and keyword == "from" and bootstrap == "localimage" then
      patterns[#patterns + 1] = text.trim(value)
    elseif (section == "files" or section == "appfiles") and line:find("^[^#]") then
      patterns[#patterns + 1] = line:match('^"([^"]+)"') or line:match("^%S+")
    end
  end
  return patterns
end

---Unlike `fs.glob`, and like Apptainer, this finds folders and hidden files too.
local function expand(pattern, base)
  local paths = { pattern:find("^/") and "" or base }
  for _, part in ipairs(text.split(pattern, "/")) do
    local deeper = {}
    for _, dir in ipairs(paths) do
      local names = { part }
      if part:find("[*?[]") then
        names = tables.filter(fs.list(dir .. "/"), function(name)
          return core.system.name_matches("_" .. part, "_" .. name)
        end)
      end
      for _, name in ipairs(names) do
        deeper[#deeper + 1] = dir .. "/" .. name
      end
    end
    paths = deeper
  end
  return tables.filter(paths, fs.kind)
end

---Relative paths start at the definition's folder, where it is also built.
---@param file string
---@return DefinitionFiles? files, string? message
function M.files(file)
  local source, message = fs.read(file)
  if not source then
    return nil, message
  elseif source:find("\0", 1, true) then
    return nil, file .. " holds a NUL byte; is it a definition file?"
  end
  local entries = tree.walk(file)
  for _, pattern in ipairs(named_files(source)) do
    local paths = expand(pattern, fs.dirname(file))
    if #paths == 0 then
      return nil, ("%s needs '%s', which does not exist"):format(file, pattern)
    end
    for _, path in ipairs(paths) do
      for _, entry in ipairs(tree.walk(path, nil, true)) do
        entry.name = fs.basename(path) .. entry.name:sub(2)
        entries[#entries + 1] = entry
      end
    end
  end
  return { file = file, entries = entries, stamp = tree.stamp(entries) }
end

---Planning runs no program, not even sha256sum, so files are hashed here, a piece at a time.
---@param files DefinitionFiles
---@param task? FetchTask
---@return string
function M.content(files, task)
  local parts = {}
  for _, entry in ipairs(files.entries) do
    parts[#parts + 1] = tree.describe_entry(entry)
    if entry.attributes.mode == "file" then
      local file <close> = problem.check(io.open(entry.path, "rb"))
      for piece in file:lines(PIECE_SIZE) do
        parts[#parts + 1] = core.system.sha256(piece)
        if task then
          task:tick()
        end
      end
    end
    parts[#parts + 1] = "\0"
  end
  return core.system.sha256(table.concat(parts))
end

---@param file string
---@param cache_dir string
---@return string path  where a fetch remembers the content of this definition
function M.memo_path(file, cache_dir)
  return ("%s/images/%s.definition"):format(cache_dir, core.system.sha256(file))
end

---Like `content`, but reads nothing while the stamp stays the same.
---@param files DefinitionFiles
---@param cache_dir string
---@return string
function M.known_content(files, cache_dir)
  local content = contents[files.stamp]
    or layout.recall(M.memo_path(files.file, cache_dir), files.stamp)
  if not content then
    local is_settled = tree.time_to_settle(files.entries) == 0
    content = M.content(files)
    if is_settled then
      contents[files.stamp] = content
    end
  end
  return content
end

return M
