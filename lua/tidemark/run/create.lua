-- Freezes a plan into a new run folder.
local core = require "tidemark.core"
local fetch = require "tidemark.job.cache.fetch"
local folders = require "tidemark.run.store.folder"
local fs = require "tidemark.util.fs"
local journal = require "tidemark.run.store.journal"
local leases = require "tidemark.util.lease"
local lfs = require "lfs"
local members = require "tidemark.run.measure.members"
local plans = require "tidemark.plan"
local problem = require "tidemark.util.problem"
local schedule = require "tidemark.run.engine.schedule"
local scripts = require "tidemark.plan.scripts"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local json = core.json

---@param name string  of a recipe
---@return string slug  fit for a folder and a job
local function slug(name)
  return (name:gsub("[^%w_.-]+", "-"):gsub("^[.-]+", ""):sub(1, 48):gsub("^$", "run"))
end

---@param name string  of a recipe
---@param home? string
---@return string path  that is not taken just now
function M.default_path(name, home)
  local stem = ("%s/%s-%s"):format(home or folders.HOME, slug(name), os.date("%Y%m%d-%H%M%S"))
  local path, count = stem, 1
  while fs.kind(path) do
    count = count + 1
    path = ("%s-%d"):format(stem, count)
  end
  return path
end

---@param path string
---@return boolean claimed  false if it holds anything, or another run came first
function M.claim(path)
  if fs.kind(path) and (fs.kind(path) ~= "directory" or #fs.list(path) > 0) then
    return false
  end
  problem.check(fs.make_dirs(path))
  local ok, message, code = core.system.mkdir(path .. "/drivers")
  return code ~= "EEXIST" and problem.check(ok, message, code)
end

local function frozen_plan(plan)
  local requests, numbers = json.array({}), {}
  local function number_of(wanted)
    local key = numbers[wanted] and wanted or text.canonical(wanted)
    if not numbers[key] then
      requests[#requests + 1] = wanted
      numbers[key] = #requests
    end
    numbers[wanted] = numbers[key]
    return numbers[key]
  end
  local function freeze(unit)
    local frozen =
      { id = unit.id, params = unit.params, nodes = unit.nodes, metric_files = unit.metric_files }
    frozen.member, frozen.request = unit.member, number_of(unit.request)
    frozen.search = unit.search and tables.merge(unit.search, { build = unit.build })
    frozen.guest = unit.shares_allocation
    frozen.group = frozen.guest and number_of(tables.merge(unit.request, { nodelist = "any" }))
      or frozen.request
    return unit.inputs and tables.merge(frozen, fetch.describe(unit.inputs)) or frozen
  end
  local points, builds = tables.map(plan.points, freeze), tables.map(plan.builds, freeze)
  return {
    points = points,
    builds = json.array(builds),
    requests = requests,
    assets = json.array(fetch.of(plan)),
    scalings = json.array(tables.map(plans.parts(plan), tables.field("scaling"))),
  }
end

local function tags_of(recipe, given)
  local tags = {}
  for key, value in pairs(tables.merge(recipe.tags, given)) do
    if type(key) == "number" then
      tags[value] = ""
    else
      tags[key] = text.scalar(value)
    end
  end
  return tags
end

---@param plan Plan
---@param measure Measure
---@return Manifest
local function manifest_of(plan, tags, measure)
  local stored, secrets = {}, {}
  for _, part in ipairs(plans.parts(plan)) do
    stored = tables.merge(stored, part.renderer.stored)
    secrets = tables.merge(secrets, part.renderer.secrets)
  end
  local identity, now = core.system.identity(), core.system.now()
  local path = problem.check(core.system.realpath(plan.root))
  local fingerprint = core.system.sha256(text.canonical({ identity, now, path }))
  return {
    format = folders.FORMAT,
    tidemark = require "tidemark.util.version",
    run = fs.basename(path),
    name = plan.name,
    description = plan.recipe.description,
    tags = tags_of(plan.recipe, tags),
    created = now,
    user = core.system.user_name(),
    uid = identity.uid,
    host = identity.host,
    path = path,
    inode = lfs.attributes(path, "ino"),
    birth = core.system.birth(path),
    job_name = slug(plan.name) .. "-" .. fingerprint:sub(1, 8),
    anchored = #plan.builds > 0 or next(stored) ~= nil,
    backend = plan.backend,
    site = {
      name = plan.site.name,
      commands = plan.site.commands or {},
      patience = plan.site.patience,
    },
    policy = plan.policy,
    secrets = json.array(tables.keys(secrets)),
    measure = measure,
  }
end

---The manifest comes last: a folder without one has had nothing submitted.
---@param plan Plan  whose root has been claimed
---@param freeze_prices fun(plan: Plan, job_name: string): FrozenPrices?
---@param tags? table
---@param budget? Cost
---@return Folder
function M.freeze(plan, freeze_prices, tags, budget)
  local root, first_driver = plan.root, leases.dir(plan.root, 1)
  for _, dir in ipairs({ root .. "/trials", root .. "/logs", root .. "/requests", first_driver }) do
    problem.check(fs.make_dirs(dir))
  end
  scripts.write(plan, root .. "/scripts")
  local measure, texts = members.freeze(plan.recipe, "recipe.lua")
  members.store(root, texts)
  local durable = { sync = plan.setting.on_slurm }
  problem.check(fs.write(root .. "/plan.json", json.encode(frozen_plan(plan)) .. "\n", durable))
  for _, event in ipairs(schedule.events(plan.points, plan.policy, plan.members)) do
    journal.append(first_driver, event, durable.sync)
  end
  if budget then
    journal.append(first_driver, { event = "budget", amounts = budget }, durable.sync)
  end
  local manifest = manifest_of(plan, tags, measure)
  manifest.prices = freeze_prices(plan, manifest.job_name)
  problem.check(fs.replace(root .. "/run.json", json.encode(manifest, { indent = 2 }) .. "\n"))
  return folders.open(root)
end

return M
