-- The invocation is all that is needed, beside the frozen recipe, to plan a run again.
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local loader = require "tidemark.recipe.loader"
local markers = require "tidemark.recipe.markers"
local named_files = require "tidemark.run.named_files"
local originals = require "tidemark.run.originals"
local overrides = require "tidemark.plan.overrides"
local problem = require "tidemark.util.problem"
local sites = require "tidemark.recipe.site"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local json = core.json

---@class Invocation  invocation.json
---@field root string  the run folder, as its jobs spell it
---@field options? table  absent if one was a function, or the site had no file
---@field site? { path: string, text: string, file: string }
---@field files table<string, Original>
---@field dirs? table<string, string>  of a suite's members, which keep them in every revision
---@field repeats? integer  the highest that `resume --repeats` has asked for
---@field left_out? string[]  ids of the points that an `only` which was not recorded has dropped

---These options decide which points a run has, and what their jobs are.
local PLANNING =
  text.split("params resources only select repeats paired against added has_private_builds", " ")

---This process keeps what each of its runs was made from, since a script's recipe has no file.
---@type table<string, { recipe?: Recipe|Suite, options?: PlanOptions, revision?: integer }>
local in_memory = {}

---A marked list becomes an object with one key, since JSON has no markers.
local MARKS = { ["tm.axis"] = markers.axis, ["tm.value"] = markers.value }
MARKS["tm.typed"] = overrides.typed

---@param value any
---@param lost table  gains an item for each function
---@return any
local function encode(value, lost)
  if type(value) == "function" then
    table.insert(lost, value)
  end
  if type(value) ~= "table" then
    return value
  end
  local copy, mark = {}, (getmetatable(value) or {}).__name
  for key, item in pairs(value) do
    copy[key] = encode(item, lost)
  end
  return MARKS[mark] and { [mark] = copy } or copy
end

---@param value any
---@return any
local function decode(value)
  if type(value) ~= "table" then
    return value
  end
  local copy = {}
  for key, item in pairs(value) do
    if MARKS[key] and type(item) == "table" then
      return MARKS[key](decode(item))
    end
    copy[key] = decode(item)
  end
  return copy
end

---@param options PlanOptions
---@return PlanOptions options  only those that planning again needs
local function planning(options)
  local kept = {}
  for _, name in ipairs(PLANNING) do
    kept[name] = options[name]
  end
  return kept
end

---@param plan Plan
---@param given? string|table  the option `site`
---@return table? site  as in an Invocation
local function site_of(plan, given)
  local source = sites.source(plan.site)
  if not source then
    return nil
  end
  -- The text of another tool's file is generated, and its path is only a title.
  local file = fs.kind(source.path) and source.path or loader.site_path(given --[[@as string]])
  return {
    path = fs.absolute(source.path),
    text = source.text,
    file = fs.absolute(file or source.path),
  }
end

---@param plan Plan
---@return table<string, string>? dirs
local function dirs_of(plan)
  local dirs = plan.parts and {}
  for _, part in ipairs(plan.parts or {}) do
    dirs[part.member] = part.dir
  end
  return dirs
end

---@param plan Plan
---@param options PlanOptions
---@param measure Measure
---@param called? table<Job, string[]>
---@param frozen_site? table  as in an Invocation, if the option `site` was made from that
---@return Invocation
function M.of(plan, options, measure, called, frozen_site)
  local lost, site = {}, site_of(plan, options.site) or frozen_site
  local encoded = encode(planning(options), lost)
  local is_whole = #lost == 0 and (site or not next(plan.site))
  return {
    root = plan.root,
    options = is_whole and encoded or nil,
    site = site,
    files = originals.of(plan, measure, called or named_files.by_job(plan), site and site.file),
    dirs = dirs_of(plan),
  }
end

---@param dir string
---@param invocation Invocation
---@param durable boolean
function M.write(dir, invocation, durable)
  local content = json.encode(invocation, { indent = 2 }) .. "\n"
  problem.check(fs.write(dir .. "/invocation.json", content, { sync = durable }))
end

---@param folder Folder
---@return { recipe?: Recipe|Suite, options?: PlanOptions } kept  unless another process revised it
local function remembered(folder)
  local kept = in_memory[folder.manifest.job_name]
  return kept and kept.revision == folder.revision and kept or {}
end

---@param folder Folder
---@param revision? integer  that the folder is about to follow
---@param options? PlanOptions  by default as before
---@param recipe? Recipe|Suite  likewise
function M.remember(folder, revision, options, recipe)
  local before = remembered(folder)
  in_memory[folder.manifest.job_name] = {
    recipe = recipe or before.recipe,
    options = options and tables.merge(planning(options), { site = options.site })
      or before.options,
    revision = revision,
  }
end

---@param folder Folder
---@param invocation? Invocation
---@return PlanOptions? options  nil if they are not known
---@return Recipe|Suite|nil recipe  if this process planned the run
function M.recall(folder, invocation)
  local kept = remembered(folder)
  return invocation and decode(invocation.options) or kept.options, kept.recipe
end

return M
