-- The summary of a run holds all that its history needs: the median of each series on each set of
-- hosts, and the recorded facts. A finished run keeps it in a file, which may always be deleted.
local S = require "tidemark.run.store.shape"
local core = require "tidemark.core"
local folders = require "tidemark.run.store.folder"
local fs = require "tidemark.util.fs"
local lfs = require "lfs"
local old_values = require "tidemark.run.old_values"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local version = require "tidemark.util.version"

local M = {}

local FILE = "/summary.bin"
local DIGEST_LENGTH = 8

local json = core.json

---@class RunSummary
---@field run string
---@field name string  of its recipe
---@field job_name string
---@field created number
---@field tags table<string, string>
---@field site? string
---@field backend string
---@field finished boolean
---@field lacks_values? true  0.1.0 dropped some, and they could not be read again
---@field stamp? string  of the folder and of Tidemark, when it was made
---@field dir string
---@field bytes string
---@field facts string  as JSON
---@field number integer  among all runs of a history, oldest first
---@field position integer  among those of its recipe, site and backend

local WALL_TIME = { name = "seconds", key = {}, unit = "s", better = "lower", is_wall_time = true }

local NAMED = { run = S.text, name = S.text, job_name = S.text, backend = S.text }
local SHAPES = {
  head = S.record(
    tables.merge(
      NAMED,
      { created = S.between(0, 1e12), tags = S.map(S.text), finished = S.boolean }
    ),
    { site = S.text }
  ),
  facts = S.map(S.map(S.list(S.text))),
  point = S.record(
    { id = S.text, params = S.map(), nodes = S.record({}, { hosts = S.list(S.text) }) },
    { member = S.text }
  ),
  metric = S.record({ name = S.text, key = S.map() }, { unit = S.text, better = S.text }),
}

---The checksum has caught any accident by now, so this refuses only a summary that was forged.
---@param dir string
---@param kind "head"|"facts"|"point"|"metric"
---@param written string
---@return table
function M.decode(dir, kind, written)
  local value = json.decode(written)
  if core.shape.misfit(SHAPES[kind], value) then
    problem.raise("EJOURNAL", dir .. FILE .. " is damaged; delete it, and it will be made again")
  end
  return value
end

---@param measure? Measure
---@return string[]? digest  of the text of a recipe and its helpers
local function recipe_digest(measure)
  local sources = require("tidemark.run.measure.frozen").sources(measure or {})
  local digests = table.concat(tables.map(sources, tables.field("sha256")))
  return sources[1] and { core.system.sha256(digests):sub(1, DIGEST_LENGTH) } or nil
end

---What all members agree on is kept once, under "", since a library can have hundreds of them.
---@param results Results
---@param measure Measure
---@return table<string, Facts>
local function facts_by_member(results, measure)
  local by_member = require("tidemark.results.facts").by(results, "member")
  local common
  for member, own in pairs(by_member) do
    local part = member == "" and measure or (measure.members or {})[member]
    own.recipe = recipe_digest(part) --[=[@as string[]]=]
    common = common or tables.merge(own)
    for name, values in pairs(common) do
      common[name] = text.canonical(values) == text.canonical(own[name] or {}) and values or nil
    end
  end
  for _, own in pairs(by_member) do
    for name in pairs(common) do
      own[name] = nil
    end
  end
  by_member[""] = common
  return by_member
end

---@param dir string
---@param bytes string
---@return RunSummary? summary  nil if the bytes are damaged
function M.open(dir, bytes)
  local head, facts = core.history.open(bytes)
  local summary = head and problem.attempt(M.decode, dir, "head", head)
  if summary then
    summary.dir, summary.bytes, summary.facts = dir, bytes, facts
  end
  return summary
end

---@param trial TrialResult
local function lacks_values(trial)
  return old_values.are_lacking(trial.warnings)
end

---@param results Results  of one run
---@param source ResultSource
---@param stamp? string
---@return RunSummary summary
---@return boolean may_be_saved  the stamp covers all that it was made from
function M.of(results, source, stamp)
  local samples, manifest = require("tidemark.results").samples(results), source.manifest
  local head = { site = manifest.site.name, finished = source.status.finished, stamp = stamp }
  for _, name in ipairs({ "run", "name", "job_name", "created", "tags", "backend" }) do
    head[name] = manifest[name]
  end
  local restored = old_values.read_from_output(manifest, samples.shared)
  head.lacks_values = tables.any(restored, lacks_values) or nil
  local texts = { head = json.encode(head) }
  texts.facts = json.encode(facts_by_member(results, manifest.measure))
  function texts.point(row)
    local point = samples:point(row)
    local planned = samples:planned(samples.shared[select(2, samples:point_row(row))])
    return json.encode(tables.merge({ is_searched = planned.search and true }, {
      id = point.id,
      member = point.member,
      params = point.params,
      nodes = point.nodes,
    }))
  end
  function texts.metric(series)
    local metric = series > 0 and samples:series(series)
    local described = metric
      and { name = metric.name, key = metric.key, unit = metric.unit, better = metric.better }
    return json.encode(described or WALL_TIME)
  end
  function texts.hosts(shared)
    return table.concat(tables.keys(tables.set(samples.shared[shared].nodes.hosts or {})), ",")
  end
  local summary = M.open(source.dir, core.history.summarize(samples, texts))
  summary = problem.check(summary, source.dir .. " has a value that is too large", "EJOURNAL")
  return summary, head.finished and not restored[1]
end

---@param dir string
---@param matches fun(run: Manifest|RunSummary): boolean
---@param read fun(folder: Folder): Results, Status
---@return RunSummary? summary  if the run matches
function M.load(dir, matches, read)
  -- The stamp is taken first, so that a change during the reading makes the summary stale.
  local stamp = ("%s %x"):format(version, core.history.stamp(dir))
  local saved = M.open(dir, fs.read(dir .. FILE) or "")
  if saved and saved.stamp == stamp then
    return matches(saved) and saved or nil
  end
  local folder = folders.open(dir)
  -- A diagnosis measures suspects more often than other nodes, so its medians would mislead.
  if folder.manifest.is_diagnosis or not matches(folder.manifest) then
    return nil
  end
  local results = read(folder)
  local source = require("tidemark.results").source(results, folder.manifest.run)
  local summary, may_be_saved = M.of(results, source, stamp)
  summary.dir = dir
  -- A folder that cannot be written is read again the next time. Someone else's is never written.
  if may_be_saved and lfs.attributes(dir, "uid") == core.system.identity().uid then
    fs.replace(dir .. FILE, summary.bytes)
  end
  return summary
end

return M
