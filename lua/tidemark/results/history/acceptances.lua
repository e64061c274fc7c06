-- The levels that `history --accept` has accepted. They are kept in one file beside the runs, with
-- a line for each series, so that people can read it and delete lines from it.
local S = require "tidemark.run.store.shape"
local conversion = require "tidemark.util.conversion"
local core = require "tidemark.core"
local encoding = require "tidemark.util.formats.encoding"
local fs = require "tidemark.util.fs"
local lfs = require "lfs"
local lookup = require "tidemark.run.store.lookup"
local problem = require "tidemark.util.problem"
local series_id = require("tidemark.results.history.series").id
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

M.FILE = ".accepted-levels.json"

local FORMAT = 1

---@class AcceptedChange
---@field name string  of the recipe
---@field site? string
---@field backend string
---@field tags? table<string, string>  of the filter; it holds only for runs that have them
---@field title? string  of the point, for people to read
---@field point string
---@field metric string
---@field key table
---@field host? string  if the level is that of one host
---@field level number
---@field unit? string
---@field run string  the last that it holds for
---@field created number  when that run was made

---@alias Acceptances table<string, AcceptedChange[]>  by the id of a series

local REQUIRED = { name = S.text, backend = S.text, point = S.text, metric = S.text, key = S.map() }
local ENTRY = S.record(
  tables.merge(REQUIRED, { level = S.number, run = S.text, created = S.between(0, 1e11) }),
  { site = S.text, tags = S.map(S.text), title = S.text, host = S.text, unit = S.text }
)
local SHAPE = S.record({ format = S.integer(1), accepted = S.list(ENTRY) })

local ORDER = text.split("name title metric key host level unit run created point", " ")
tables.extend(ORDER, { "site", "backend", "tags" })

---@param bytes string
---@param path string
---@return Acceptances
function M.decode(bytes, path)
  local document, complaint = core.json.decode(encoding.to_utf8(bytes, path))
  if type(document) == "table" and math.type(document.format) and document.format > FORMAT then
    problem.usage("%s has format %s; it needs a newer Tidemark", path, document.format)
  end
  complaint = complaint or S.complaint(SHAPE, document)
  if complaint then
    local advice = "mend it, or delete it and accept the changes again"
    problem.usage("%s is damaged: %s; %s", path, complaint, advice)
  end
  local by_id = {}
  for _, entry in ipairs(document.accepted) do
    local id = series_id(entry, entry.point, entry.metric, entry.key)
    by_id[id] = tables.extend(by_id[id] or {}, { entry })
  end
  return by_id
end

---@param home string  the folder that holds the runs
---@return Acceptances
function M.read(home)
  local path = home .. "/" .. M.FILE
  -- A link to a file that is gone must not pass for a folder in which nothing was ever accepted.
  if not lfs.symlinkattributes(path, "mode") then
    return {}
  end
  return M.decode(problem.check(fs.read(path)), path)
end

---@param entry AcceptedChange
---@return string
local function line_of(entry)
  local members = tables.map(ORDER, function(name)
    return entry[name] and ('"%s": %s'):format(name, core.json.encode(entry[name]))
  end)
  return "\n  {" .. table.concat(members, ", ") .. "}"
end

---@param accepted Acceptances
---@return string
function M.encode(accepted)
  local lines = {}
  for _, entries in pairs(accepted) do
    tables.extend(lines, tables.map(entries, line_of))
  end
  table.sort(lines)
  return ('{"format": %d, "accepted": [%s\n]}\n'):format(FORMAT, table.concat(lines, ","))
end

---@param home string
---@param accepted Acceptances
function M.write(home, accepted)
  problem.check(fs.save(home .. "/" .. M.FILE, M.encode(accepted)))
end

---@param accepted Acceptances
---@param series HistorySeries
---@param run RunSummary
---@param host? string
---@return number? level  in the unit of the series, by the newest acceptance for such a run
---@return number created  of the last run that it holds for
function M.level(accepted, series, run, host)
  local level, created = nil, -math.huge
  for _, entry in ipairs(accepted[series.id] or {}) do
    local factor = entry.host == host and conversion.factor(entry.unit, series.metric.unit)
    if factor and entry.created > created and lookup.has_tags(run, entry.tags or {}) then
      level, created = entry.level * factor, entry.created
    end
  end
  return level, created
end

---An acceptance is never replaced by one for an older run, as with `--before`.
---@param accepted Acceptances
---@param series HistorySeries
---@param entry AcceptedChange
function M.put(accepted, series, entry)
  local entries = accepted[series.id] or {}
  local index = #entries + 1
  for position, other in ipairs(entries) do
    local is_alike = other.host == entry.host and conversion.factor(other.unit, entry.unit)
    if is_alike and text.canonical(other.tags or {}) == text.canonical(entry.tags or {}) then
      index = position
    end
  end
  if not entries[index] or entries[index].created <= entry.created then
    entries[index], accepted[series.id] = entry, entries
  end
end

return M
