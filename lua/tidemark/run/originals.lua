-- Keeps track of the user's files that a run was planned from, to tell when they have changed.
local core = require "tidemark.core"
local frozen = require "tidemark.run.measure.frozen"
local fs = require "tidemark.util.fs"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local text_file = require "tidemark.util.formats.text_file"

local M = {}

local NONE = {}

---@class Original
---@field sha256 string
---@field code? string  set if jobs read it in its place: the SHA-256 without its opening comments
---@field users? table<string, true>  the members that copy or read it; a plain recipe is ""
---@field callers? table<string, true>  those whose trials read it, and not only their builds

---A script's opening comments hold its #SBATCH lines, which count as its request. Further down, a
---line that starts with # may be part of a here-document.
---@param content string
---@return string code
local function without_opening_comments(content)
  local interpreter, from = content:match("^(#![^\n]*)\n()")
  while from and content:find("^[ \t]*[#\n]", from) do
    from = (content:find("\n", from, true) or #content) + 1
  end
  return from and interpreter .. "\n" .. content:sub(from) or content
end

---@param path string
---@return string? code  as in an Original
function M.code_of(path)
  local content = fs.read(path)
  return content and core.system.sha256(without_opening_comments(content))
end

---@param measure Measure
---@return string[] paths  of the Lua files that a library has now, or of another tool's files
local function listed(measure)
  local paths = measure.source and tables.merge(measure.source.imported) or {}
  for _, path in ipairs(measure.paths or {}) do
    if path:find("/$") and fs.kind(path) == "directory" then
      local files = require("tidemark.recipe.library.files").in_folder(path:sub(1, -2))
      tables.extend(paths, tables.map(files, tables.field("path")))
    elseif path:find("^/") then
      paths[#paths + 1] = path
    end
  end
  return paths
end

---@param plan Plan
---@param measure Measure
---@param called table<Job, string[]>
---@param site_file? string
---@return table<string, Original> originals  by path, beside the sources that the measure has
function M.of(plan, measure, called, site_file)
  local originals = {}
  local function add(path)
    local content = not originals[path] and fs.read(path)
    originals[path] = originals[path] or content and { sha256 = core.system.sha256(content) } or nil
    return originals[path] or {}
  end
  for _, path in ipairs(tables.extend(listed(measure), { site_file })) do
    add(path)
  end
  for path in pairs(plan.references and plan.references.files or NONE) do
    add(path)
  end
  local function mark(path, field, id)
    local original = add(path)
    original[field] = original[field] or {}
    original[field][id] = true
    return original
  end
  for _, part in ipairs(plan.parts or { plan }) do
    local id = part.member or ""
    for _, path in ipairs(part.copied or {}) do
      mark(path, "users", id)
    end
    for _, unit in ipairs(tables.extend(tables.extend({}, part.builds), part.points)) do
      for _, path in ipairs(called[unit.job] or NONE) do
        local original = mark(path, "users", id)
        original.code = original.code or M.code_of(path)
        if not unit.job.work_dir then
          mark(path, "callers", id)
        end
      end
    end
  end
  return originals
end

---@param path string
---@param content? string
---@param sha256 string
---@return boolean differs  false if the file's folder is gone too, as on another machine
local function differs(path, content, sha256)
  if not content then
    return fs.kind(fs.dirname(path)) == "directory"
  end
  return core.system.sha256(content) ~= sha256
end

---Runs none of the files.
---@param measure Measure
---@param originals? table<string, Original>  absent in a folder of 0.1.0
---@return string[] paths  that were edited, removed or added to the library, sorted
function M.changed(measure, originals)
  local changed = {}
  for _, source in ipairs(frozen.sources(measure)) do
    local path = source.path
    local is_file = not source.imported and (fs.kind(path) or "file") == "file"
    changed[path] = is_file and differs(path, text_file.read(path), source.sha256) or nil
  end
  for path, original in pairs(originals or {}) do
    changed[path] = changed[path] or differs(path, fs.read(path), original.sha256) or nil
  end
  for _, path in ipairs(originals and listed(measure) or {}) do
    changed[path] = changed[path]
      or not (originals or NONE)[path] and fs.kind(path) == "file"
      or nil
  end
  return tables.keys(changed)
end

---@param originals table<string, Original>
---@return string[] paths  of the scripts and source files that now make jobs do something else
function M.with_other_code(originals)
  return tables.filter(tables.keys(originals), function(path)
    return originals[path].code and originals[path].code ~= M.code_of(path)
  end)
end

---@param originals table<string, Original>
---@param paths string[]
---@param id string  of a member
---@return boolean is_any
function M.are_used_by(originals, paths, id)
  return tables.any(paths, function(path)
    return ((originals[path] or NONE).users or NONE)[id]
  end)
end

---Goes on watching the files of a member that has jobs from an earlier plan.
---@param originals table<string, Original>  changed in place
---@param earlier table<string, Original>
---@param id string
function M.carry_over(originals, earlier, id)
  for path, old in pairs(earlier) do
    if old.code and (old.users or NONE)[id] then
      local new = tables.merge(old, originals[path])
      new.users, new.callers = tables.merge(old.users, new.users), old.callers or new.callers
      originals[path] = new
    end
  end
end

local MOST_NAMED = 3

---@param paths string[]
---@return string words  such as "a.lua and b.sh have changed"
function M.words(paths)
  local names = tables.map(table.move(paths, 1, MOST_NAMED, 1, {}), fs.relative)
  names[#names + 1] = #paths > MOST_NAMED and ("%d more"):format(#paths - MOST_NAMED) or nil
  local last = table.remove(names)
  local words = names[1] and ("%s and %s have"):format(table.concat(names, ", "), last)
    or last .. " has"
  return text.printable(words .. " changed since the run was planned")
end

---@param paths string[]  that have changed, if any
function M.refuse(paths)
  if paths[1] then
    problem.usage("%s; add --reload to take that up", M.words(paths))
  end
end

return M
