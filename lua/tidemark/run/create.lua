-- Freezes a plan into a new run folder.
local backends = require "tidemark.backend"
local core = require "tidemark.core"
local drive = require "tidemark.run.drive"
local folders = require "tidemark.run.store.folder"
local frozen = require "tidemark.run.measure.frozen"
local fs = require "tidemark.util.fs"
local invocations = require "tidemark.run.invocation"
local journal = require "tidemark.run.store.journal"
local leases = require "tidemark.util.lease"
local lfs = require "lfs"
local measures = require "tidemark.run.measure"
local on_finish = require "tidemark.recipe.fields.on_finish"
local plan_file = require "tidemark.run.store.plan_file"
local plans = require "tidemark.plan"
local problem = require "tidemark.util.problem"
local recipes = require "tidemark.recipe"
local schedule = require "tidemark.run.engine.schedule"
local scripts = require "tidemark.plan.scripts"
local sites = require "tidemark.recipe.site"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local json = core.json

---@param plan Plan
---@param options PlanOptions
function M.check(plan, options)
  backends.get(plan.backend).check(plan.site, plan.root)
  for _, part in ipairs(plans.parts(plan)) do
    plans.check_secrets(part)
  end
  if options.detach then
    drive.check_detachable(plan.backend, (frozen.freeze(plan.recipe, "")))
  end
  local is_chosen = options.backend or plan.site.backend
  local can_run = tables.any(plan.points, tables.field("job"))
  if plan.backend == "local" and not is_chosen and not (can_run or plan.recipe.is_library) then
    local first, place = plan.points[1], recipes.place(plan.recipe):at("nodes")
    if first.skip == backends.get("local").obstacle(first.request) then
      place:fail("every point %s; sbatch was not found", first.skip)
    end
  end
end

---@param path string
---@return boolean claimed  false if it holds anything, or another run came first
local function claim(path)
  if fs.kind(path) and (fs.kind(path) ~= "directory" or #fs.list(path) > 0) then
    return false
  end
  problem.check(fs.make_dirs(path))
  local ok, message, code = core.system.mkdir(path .. "/drivers")
  return code ~= "EEXIST" and problem.check(ok, message, code)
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

---Some file systems keep only whole seconds, so a smaller difference says nothing about the clocks.
local CLOCKS_AGREE = 2

---Commands choose the newest run by its date. If this machine's clock differs from the file
---server's, the server's is used, since runs are made on several login nodes.
---@param file string  that was written just now
---@return number
local function date_of_creation(file)
  local own, servers = core.system.now(), core.system.modified(file)
  return servers and math.abs(servers - own) > CLOCKS_AGREE and servers or own
end

---@param plan Plan
---@return table fields  of the manifest, which a revision gives anew
function M.planned_fields(plan)
  local has_files, secrets = false, {}
  for _, part in ipairs(plans.parts(plan)) do
    has_files = has_files or next(part.stored) ~= nil
    for name in pairs(part.secrets) do
      secrets[name] = true
    end
  end
  local site = plan.site
  return {
    anchored = #plan.builds > 0 or has_files,
    site = {
      name = site.name,
      commands = site.commands or {},
      patience = site.patience,
      on_finish = site.on_finish and on_finish.freeze(site.on_finish, sites.place(site)),
    },
    policy = plan.policy,
    secrets = json.array(tables.keys(secrets)),
  }
end

---@param plan Plan
---@param measure Measure
---@return Manifest
local function manifest_of(plan, tags, measure)
  local identity, now = core.system.identity(), core.system.now()
  local path = problem.check(core.system.realpath(plan.root))
  local fingerprint = core.system.sha256(text.canonical({ identity, now, path }))
  -- 0.1.0 would judge by an entry that it does not understand, and let every trial pass.
  local is_plain = tables.all(frozen.entries(measure), function(entry)
    return require("tidemark.recipe.expectations").is_plain(entry)
  end) and not frozen.has_references(measure)
  return tables.merge(M.planned_fields(plan), {
    format = is_plain and not plan.diagnosis and folders.FORMAT or folders.REVISED_FORMAT,
    is_diagnosis = plan.diagnosis and true,
    tidemark = require "tidemark.util.version",
    run = fs.basename(path),
    name = plan.name,
    description = plan.recipe.description,
    tags = tags_of(plan.recipe, tags),
    created = date_of_creation(leases.dir(path, 1) .. leases.JOURNAL),
    user = core.system.user_name(),
    uid = identity.uid,
    host = identity.host,
    path = path,
    inode = lfs.attributes(path, "ino"),
    birth = core.system.birth(path),
    job_name = folders.slug(plan.name) .. "-" .. fingerprint:sub(1, 8),
    backend = plan.backend,
    measure = measure,
  })
end

---@class Comparing  what the run's results are set against
---@field paired? { axis: string, threshold: number }
---@field against? GateSettings
---@field base? Folder  of `against`
---@field reread? table  an event that its copy needs

---The manifest is written last, so a folder without one has had nothing submitted.
---@param plan Plan
---@param options PlanOptions|{ budget?: Cost, comparing?: Comparing }
---@param hooks RunHooks
---@return Folder? folder  nil if the plan's root is taken
function M.folder(plan, options, hooks)
  local root, first_driver = plan.root, leases.dir(plan.root, 1)
  if not claim(root) then
    return nil
  end
  for _, dir in ipairs({ root .. "/trials", root .. "/logs", root .. "/requests", first_driver }) do
    problem.check(fs.make_dirs(dir))
  end
  scripts.write(plan, root .. "/scripts", true)
  local measure, sources = frozen.freeze(plan.recipe, "recipe.lua")
  frozen.add_references(measure, plan.references, "recipe.lua", sources)
  frozen.store(root, sources)
  -- The folder is synced to disk if its jobs can outlive a crash of this machine.
  local durable = { sync = backends.get(plan.backend).can.detach }
  plan_file.write(root, plan_file.freeze(plan), durable.sync)
  invocations.write(root, invocations.of(plan, options, measure), durable.sync)
  local events = plan.diagnosis and require("tidemark.run.engine.diagnosis").events(plan.diagnosis)
    or schedule.events(plan.points, plan.policy, plan.members)
  for _, event in ipairs(events) do
    journal.append(first_driver, event, durable.sync)
  end
  if options.budget then
    journal.append(first_driver, { event = "budget", amounts = options.budget }, durable.sync)
  end
  local manifest = manifest_of(plan, options.tags, measure)
  local comparing = options.comparing or {}
  manifest.paired, manifest.against = comparing.paired, comparing.against
  if comparing.base then
    require("tidemark.run.store.base").copy(comparing.base, root, comparing.reread)
  end
  manifest.prices = hooks.freeze_prices(plan, manifest.job_name)
  problem.check(fs.replace(root .. "/run.json", json.encode(manifest, { indent = 2 }) .. "\n"))
  local folder = folders.open(root)
  measures.remember(folder, folder.manifest.measure, plan.recipe)
  invocations.remember(folder, nil, options, plan.recipe)
  folder.has_fresh_inputs, folder.cluster = true, plan.cluster
  return folder
end

return M
