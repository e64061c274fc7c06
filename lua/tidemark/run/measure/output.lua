-- The files of an attempt, as they were when it ended. A process that outlived the trial may have
-- written more since.
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local lfs = require "lfs"
local metric_settings = require "tidemark.recipe.metric_settings"
local problem = require "tidemark.util.problem"
local records = require "tidemark.job.records"
local size_limits = require "tidemark.util.size_limits"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---Times of files are whole seconds here, and copying a folder sets them one after the other.
local CLEARLY_LATER_SECONDS = 2

---A checksum covers so much at each end of a file.
local SUMMED_BYTES = 65536

local MADE_LATE = "%s was made after the trial had ended, and is not read"
local CHANGED_LATE = "%s was changed or copied after the trial had ended, so it may not be what "
  .. "the trial wrote"
local REWRITTEN = "%s has been written anew since this trial ended; let each trial write a file of "
  .. "its own, such as one in $TIDEMARK_TRIAL_DIR"

---@class Source: core.Source  a file, or the part of one that a rank wrote
---@field key table<string, any>  tells it from the others in a series

---@class Output
---@field dir string
---@field status { sizes: table<string, integer>, by_rank?: table, digests?: table }
---@field point FrozenPoint
---@field planned? Measure  by which the point's job was written
---@field escapes? "drop"|"keep"  as in the recipe
---@field warnings string[]  about how the output was read
local Output = {}
Output.__index = Output

---@param dir string
---@param point FrozenPoint
---@param judge Judge
---@return Output
function M.open(dir, point, judge)
  return setmetatable({
    dir = dir,
    status = records.parse_status(fs.read(dir .. "/.status") or "") or { sizes = {} },
    point = point,
    planned = judge.planned,
    escapes = judge.escapes,
    warnings = {},
  }, Output)
end

---@return table guard  until this is closed, no file is read past its recorded size
function Output:limit_sizes()
  return size_limits.set(self.dir, self.status.sizes)
end

---Raises if a file that trials may share no longer begins with what this trial left in it.
function Output:check_shared_files()
  for name, digest in tables.sorted_pairs(self.status.digests or {}) do
    local part = { path = fs.absolute(name, self.dir), size = math.min(digest.size, SUMMED_BYTES) }
    local first = M.read(part)
    local last = first and M.read(tables.merge(part, { offset = digest.size - part.size }))
    if last and core.system.sha256(first .. last) ~= digest.sha256 then
      problem.raise("missing_metric", REWRITTEN:format(text.printable(name)))
    end
  end
end

---@param message string
function Output:warn(message)
  message = text.printable(message)
  if not tables.set(self.warnings)[message] then
    table.insert(self.warnings, message)
  end
end

---The job's shell reads brackets and backslashes in its own way, and may have missed such files.
local function was_watched(output, glob)
  if not output.planned or not output.status.sizes.stdout or glob:find("[[\\]") then
    return false
  end
  return tables.set(metric_settings.files(output.planned, output.point.metric_files) or {})[glob]
end

---A file may have been written anew, unlike stdout and stderr, to which a late process only adds.
---One with no recorded size may just have been slow to show on a shared file system, so its time
---decides. That is compared with the time of the status record, which the same server gave.
---@return boolean
local function belongs_to_trial(output, glob, source)
  if source.size and (source.name == "stdout" or source.name == "stderr") then
    return true
  end
  local ended = lfs.attributes(output.dir .. "/.status", "modification")
  local now = ended and lfs.attributes(source.path)
  if not now then
    return true
  elseif not source.size and now.modification >= ended and was_watched(output, glob) then
    output:warn(MADE_LATE:format(source.name))
    return false
  elseif
    now.modification >= ended + CLEARLY_LATER_SECONDS or now.size > (source.size or now.size)
  then
    output:warn(CHANGED_LATE:format(source.name))
  end
  return true
end

---@param glob string
---@return Source[]
function Output:files(glob)
  return tables.map(fs.glob(self.dir, glob), function(path)
    local name = path:sub(1, #self.dir + 1) == self.dir .. "/" and path:sub(#self.dir + 2)
      or path:gsub("^/%./", "/")
    local source = { path = path, name = name, size = size_limits.of(path), key = { file = name } }
    return belongs_to_trial(self, glob, source) and source or nil
  end)
end

---@param stream string
---@return Source[]? sources  nil unless it is stdout or stderr, and several ranks shared it
function Output:ranks(stream)
  local parts = (self.status.by_rank or {})[stream]
  return parts
    and tables.map(parts, function(part)
      return {
        path = self.dir .. "/" .. parts.file,
        name = ("rank %d's %s"):format(part.rank, stream),
        offset = part.offset,
        size = part.size,
        key = { rank = part.rank },
      }
    end)
end

---@return boolean
function Output:has_several_tasks()
  local request = self.point.request or {}
  return (request.tasks or request.tasks_per_node or 1) > 1 or (self.point.nodes.count or 1) > 1
end

---@param source core.Source
---@return string? content, string? message, string? code
function M.read(source)
  return core.system.read_file(source.path, source.offset or 0, fs.WHOLE_GIB, source.size)
end

local HAS_ESCAPES = "%s has terminal escapes such as colours, whose digits a function may misread; "
  .. 'give the recipe escapes = "drop", or "keep" if its functions expect them'

---@param source core.Source
---@return string? content  as a recipe's functions get it
---@return string? message, string? code
function Output:text(source)
  local content, message, code = M.read(source)
  if content and self.escapes == "drop" then
    return core.scan.without_escapes(content)
  elseif content and not self.escapes and content:find("\27", 1, true) then
    self:warn(HAS_ESCAPES:format(source.name))
  end
  return content, message, code
end

return M
