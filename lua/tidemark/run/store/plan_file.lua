-- Writes plan.json, which `Folder:plan` reads.
local core = require "tidemark.core"
local fetch = require "tidemark.job.cache.fetch"
local fs = require "tidemark.util.fs"
local job_digests = require "tidemark.run.job_digest"
local launch = require "tidemark.job.launch"
local plans = require "tidemark.plan"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local json = core.json

---The digests cover the images and datasets, so those must have been fetched.
---@param plan Plan
---@return FrozenPlan frozen  whose points and builds have no `group` yet
function M.freeze(plan)
  local digest_of = job_digests.new()
  local function freeze(unit)
    local entry =
      { id = unit.id, params = unit.params, nodes = unit.nodes, metric_files = unit.metric_files }
    entry.member, entry.class, entry.request = unit.member, unit.class, unit.request
    entry.search = unit.search and tables.merge(unit.search, { build = unit.build })
    entry.environment, entry.default_partition = unit.environment, unit.default_partition
    entry.pairing, entry.span, entry.script = unit.pairing, unit.span, unit.script
    entry.standby = unit.skip and unit.job and true
    entry.guest, entry.expected_failure = unit.shares_allocation, unit.expected_failure
    entry.steps = unit.shares_allocation and unit.job and launch.count_steps(unit.job) or nil
    entry.digest = unit.job and digest_of(unit.job, unit.build and plan.builds[unit.build].id)
    return unit.inputs and tables.merge(entry, fetch.describe(unit.inputs)) or entry
  end
  return {
    points = tables.map(plan.points, freeze),
    builds = tables.map(plan.builds, freeze),
    assets = fetch.of(plan),
    scalings = tables.map(plans.parts(plan), tables.field("scaling")),
  }
end

---Equal requests are stored once, and each point or build has the number of its own.
---@param dir string
---@param frozen FrozenPlan  which is of no use afterwards
---@param durable boolean
function M.write(dir, frozen, durable)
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
  for _, units in ipairs({ frozen.points, frozen.builds }) do
    for _, unit in
      ipairs(units --[=[@as table[]]=])
    do
      local wanted = unit.request
      unit.request = number_of(wanted)
      unit.group = unit.guest and number_of(tables.merge(wanted, { nodelist = "any" }))
        or unit.request
    end
  end
  local content = json.encode({
    points = frozen.points,
    builds = json.array(frozen.builds),
    requests = requests,
    assets = json.array(frozen.assets),
    scalings = json.array(frozen.scalings or {}),
  })
  problem.check(fs.write(dir .. "/plan.json", content .. "\n", { sync = durable }))
end

return M
