-- Revises a run, for `resume` with --set, --repeats, --resource or --reload. The run is planned
-- again and compared with what it has. All that is new is written under names that nothing uses
-- yet, and then one event makes it count, so a driver may die at any line.
local RELATIONS = require "tidemark.recipe.suite.relations"
local backends = require "tidemark.backend"
local compare = require "tidemark.run.revise.compare"
local core = require "tidemark.core"
local create = require "tidemark.run.create"
local drive = require "tidemark.run.drive"
local driver_io = require "tidemark.run.driver_io"
local folders = require "tidemark.run.store.folder"
local frozen = require "tidemark.run.measure.frozen"
local fs = require "tidemark.util.fs"
local invocations = require "tidemark.run.invocation"
local journal = require "tidemark.run.store.journal"
local judging = require "tidemark.run.revise.judging"
local measures = require "tidemark.run.measure"
local merge = require "tidemark.run.revise.merge"
local named_files = require "tidemark.run.named_files"
local originals = require "tidemark.run.originals"
local plan_file = require "tidemark.run.store.plan_file"
local plans = require "tidemark.plan"
local problem = require "tidemark.util.problem"
local replan = require "tidemark.run.revise.replan"
local scripts = require "tidemark.plan.scripts"
local shape = require "tidemark.run.store.shape"
local shapes = require "tidemark.run.store.shapes"
local summary = require "tidemark.run.revise.summary"
local tables = require "tidemark.util.tables"
local trials = require "tidemark.run.revise.trials"

local M = {}

local json = core.json

---@class Change  what the user asks for
---@field params? table<string, any>  values to add
---@field resources? table<string, any>
---@field repeats? integer
---@field reload? boolean
---@field failed? boolean  all failures are to be repeated
---@field site? string|table
---@field references? string|string[]
---@field detach? boolean
---@field quiet? boolean
---@field number? integer  of the driver; this and the rest are filled in here
---@field policies? table<string, Policy>  that the run has, by member

---Jobs that have ended are judged as they were planned, and of the others it must be known which
---are still queued. A request to cancel that is left from before must not hit the new trials.
---@param folder Folder
---@param state State
---@param lease Lease
local function observe(folder, state, lease)
  if not (next(state.submissions) or folder:has_requests()) then
    return
  end
  local judge = problem.attempt(measures.find_judge, folder, state, true)
  local driver <close> = driver_io.new_driver(folder, {
    state = state,
    lease = lease,
    keeps_details = true,
    judge = function()
      return judge
    end,
  })
  drive.handle_requests(folder, driver)
  driver:observe()
  problem.check(not driver.trouble, driver.trouble, "ESLURM")
end

---@param policy Policy
---@param repeats? integer
---@return Policy
local function with_repeats(policy, repeats)
  local raised = tables.merge(policy, { repeats = math.max(policy.repeats, repeats or 1) })
  local precision = policy.precision
  raised.precision = precision
    and tables.merge(precision, { min = math.max(precision.min, repeats or 1) })
  return raised
end

---@param part? Measure
local function measures_anything(part)
  return part ~= nil and (next(part.metrics) or part.parse or part.telemetry) ~= nil
end

---@param member table  with the fields of MemberRules that it has
---@param policy? Policy
---@return MemberRules rules  as data
local function rules_of(member, policy)
  local rules =
    { id = member.id, policy = policy, fail_fast = member.fail_fast, suite = member.suite }
  for _, relation in ipairs(RELATIONS) do
    rules[relation] = json.array(tables.merge(member[relation]))
  end
  return rules
end

---@param state State
---@param manifest Manifest  as it is to become
---@param reloaded? Plan
---@param repeats? integer
---@return MemberRules[]? members
local function members_of(state, manifest, reloaded, repeats)
  local parts = manifest.measure.members
  if not parts then
    return nil
  end
  local members = reloaded and reloaded.members
    or tables.filter(state.members, tables.field("policy"))
  local any_measures = tables.any(members, function(rules)
    return measures_anything(parts[rules.id])
  end)
  return tables.map(members, function(rules)
    -- A member that only prepares or cleans up gains nothing from repeats.
    local gains = measures_anything(parts[rules.id]) or not any_measures
    return rules_of(rules, with_repeats(rules.policy, gains and repeats or nil))
  end)
end

---@param state State
---@param merged Merged
---@param policy_of fun(member: Member): Policy?  as it is to become
local function refuse_longer_steps(state, merged, policy_of)
  for _, member in ipairs(state.members) do
    local step, policy = member.steps[1], policy_of(member)
    local last = step and step.trials[#step.trials]
    local is_kept = last and not merged.frozen.points[last.point].replaced
    if policy and is_kept and policy.repeats > last.repetition then
      local cause = "a bayes search has chosen its steps by the trials that it had"
      problem.usage("%s, so it takes no more repeats; run its best point by itself", cause)
    end
  end
end

---@class Draft  a revision that is not written yet
---@field merged Merged
---@field manifest Manifest
---@field invocation? Invocation
---@field plan? Plan
---@field options? PlanOptions
---@field sources? table<string, string>  the texts of reloaded recipes, by file

---@param folder Folder
---@param state State
---@param change Change
---@return Draft
local function plan_again(folder, state, change)
  local replanned = replan.run(folder, state, change)
  local plan, earlier, manifest = replanned.plan, replanned.earlier, folder.manifest
  local called = named_files.by_job(plan)
  local merged, history = merge.unchanged(folder), trials.history(state)
  merge.apply(merged, compare.run(folder, change, replanned, called, history, merged.frozen))
  local draft = { plan = plan, options = replanned.options, merged = merged }
  local fields = create.planned_fields(plan) --[[@as table<string, any>]]
  if change.reload then
    local file = ("drivers/%04d/recipe.lua"):format(change.number)
    fields.measure, draft.sources = frozen.freeze(plan.recipe, file)
    frozen.add_references(fields.measure, plan.references, file, draft.sources)
    fields.policy = tables.merge(fields.policy, { jobs = manifest.policy.jobs })
  elseif
    change.site
    and fields.site.name ~= manifest.site.name
    and frozen.has_references(manifest.measure)
  then
    problem.usage("this site has another name, and so other references; add --reload")
  else
    fields.policy, fields.site = nil, change.site and fields.site or nil
    fields.secrets = tables.keys(tables.set(tables.extend(fields.secrets, manifest.secrets)))
    fields.anchored = fields.anchored or manifest.anchored
  end
  draft.manifest = tables.merge(manifest, fields)

  local frozen_site = not change.site and earlier.site or nil
  local invocation =
    invocations.of(plan, draft.options, draft.manifest.measure, called, frozen_site)
  invocation.dirs = invocation.dirs and tables.merge(earlier.dirs, invocation.dirs)
  invocation.left_out, invocation.repeats = earlier.left_out, earlier.repeats
  if not change.reload then
    -- An edit that is not taken up must still be noticed later.
    invocation.files = tables.merge(invocation.files, earlier.files)
  end
  for point in pairs(merged.unplanned) do
    originals.carry_over(invocation.files, earlier.files, point.member or "")
  end
  draft.invocation = invocation
  return draft
end

---@param folder Folder
---@param lease Lease
---@param draft Draft
local function write_files(folder, lease, draft)
  local durable = backends.get(folder.manifest.backend).can.detach == true
  for path, script in tables.sorted_pairs(draft.merged.scripts) do
    problem.check(fs.write(folder.path .. "/" .. path, script, { executable = true }))
    lease:beat()
  end
  for _, part in ipairs(draft.plan and plans.parts(draft.plan) or {}) do
    scripts.store_files(part)
  end
  frozen.store(folder.path, draft.sources or {})
  plan_file.write(lease.dir, draft.merged.frozen, durable)
  if draft.invocation then
    invocations.write(lease.dir, draft.invocation, durable)
  end
  local path = folder.path .. "/run.json"
  local first = json.decode(problem.check(fs.read(path)))
  if first.format ~= folders.REVISED_FORMAT then
    first.format = folders.REVISED_FORMAT
    problem.check(fs.replace(path, json.encode(first, { indent = 2 }) .. "\n"))
  end
end

---A folder of 0.1.0 has no record of the files that its jobs read, so their dates must tell.
---@param folder Folder
---@return string[] paths
local function newer_code(folder)
  local lines, is_seen = {}, {}
  for _, point in ipairs(folder:plan().points) do
    -- The scripts have most of their lines in common.
    for line in (fs.read(folder.path .. "/" .. folder:script(point)) or ""):gmatch("[^\n]+") do
      lines[#lines + 1], is_seen[line] = not is_seen[line] and line or nil, true
    end
  end
  local dir = fs.dirname((folder.manifest.measure.source or folder).path)
  local named = named_files.in_command(table.concat(lines, "\n"), dir)
  return tables.filter(tables.keys(tables.set(named)), function(path)
    return not named_files.is_in(path, folder.path) and folder:is_older_than(path)
  end)
end

---@param event table
---@return table event  without its empty lists, which JSON would take for objects
local function without_empty_lists(event)
  for _, declaration in ipairs(event.declare) do
    json.array(declaration.trials)
  end
  for _, name in ipairs({ "declare", "step", "stop", "verdicts", "detail" }) do
    event[name] = (event[name] or {})[1] and event[name] or nil
  end
  return event
end

---@param folder Folder
---@param lease Lease
---@param state State  with details, for --reload; of no use afterwards
---@param given Change
---@return string[] lines  that say what was done
function M.run(folder, lease, state, given)
  local change = tables.merge(given, { number = lease.number, policies = {} })
  for _, member in ipairs(state.members) do
    change.policies[member.id or ""] = member.policy
      or not member.id and folder.manifest.policy
      or nil
  end
  local recorded = folder:invocation()
  if not change.reload then
    originals.refuse(recorded and originals.with_other_code(recorded.files) or newer_code(folder))
  end

  local is_planned = change.reload or next(change.params or {}) or next(change.resources or {})
  local draft = is_planned and plan_again(folder, state, change)
    or { merged = merge.unchanged(folder), manifest = tables.merge(folder.manifest) }
  local merged, manifest = draft.merged, draft.manifest
  draft.invocation = draft.invocation or recorded and tables.merge(recorded)
  local invocation = draft.invocation or {}
  local repeats = math.max(invocation.repeats or 1, change.repeats or 1)
  invocation.repeats = repeats > 1 and repeats or nil
  local members = members_of(state, manifest, change.reload and draft.plan or nil, repeats)
  manifest.policy = members and manifest.policy or with_repeats(manifest.policy, repeats)
  local by_id = { [""] = { policy = manifest.policy } }
  for _, rules in ipairs(members or {}) do
    by_id[rules.id] = rules
  end
  local function policy_of(member)
    return (by_id[member.id or ""] or {}).policy
  end
  refuse_longer_steps(state, merged, policy_of)

  observe(folder, state, lease)
  local judged = judging.of(folder, state, draft, policy_of)
  local changes = trials.of(folder, state, merged, manifest.policy, members, change.reload)
  local lines = summary.lines(state, merged, changes, change.reload, #(judged.verdicts or {}))
  if (change.resources or {}).time and not change.reload then
    tables.extend(lines, summary.own_timeouts(state, draft.plan))
  end
  local event = tables.merge(changes.event, judged, { event = "revise", number = lease.number })
  local has_news = next(merged.fresh) or next(merged.updated) or event.reopen or changes.added > 0
  if not (change.reload or has_news) then
    return {
      "nothing to add or change: the run has that already, or its --only or `where` drops it",
    }
  end
  for _, member in ipairs(members and state.members or {}) do
    -- A member that is gone stays, without any rules, for the sake of its trials' costs.
    members[#members + 1] = not by_id[member.id] and rules_of({ id = member.id }) or nil
  end
  event.members, event.manifest = members, { path = folder.path }
  for _, name in ipairs({ "site", "policy", "anchored", "measure" }) do
    event.manifest[name] = manifest[name]
  end
  event.manifest.secrets = json.array(manifest.secrets)

  event = without_empty_lists(event)
  -- An event that could not be read back would make the whole run unreadable.
  local read_back = json.decode(json.encode(event))
  assert(not shape.complaint(shapes.events.revise, read_back))
  state:apply(read_back)

  write_files(folder, lease, draft)
  lease:confirm_folder()
  journal.append(lease.dir, event, true)
  lease:confirm()
  invocations.remember(
    folder,
    lease.number,
    draft.options,
    change.reload and draft.plan.recipe or nil
  )
  return tables.extend(lines, change.reload and draft.plan.notes or nil)
end

return M
