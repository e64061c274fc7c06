-- Works out the options of a run that did not record them, as those of 0.1.0 did not. The guess
-- counts only if planning with it gives the points, the requests and the jobs that the run has.
local fetch = require "tidemark.job.cache.fetch"
local fs = require "tidemark.util.fs"
local frozen = require "tidemark.run.measure.frozen"
local invocations = require "tidemark.run.invocation"
local labels = require "tidemark.plan.labels"
local loader = require "tidemark.recipe.loader"
local markers = require "tidemark.recipe.markers"
local matrix = require "tidemark.plan.matrix"
local named_files = require "tidemark.run.named_files"
local old_scripts = require "tidemark.run.revise.old_script"
local old_values = require "tidemark.run.old_values"
local originals = require "tidemark.run.originals"
local plan_file = require "tidemark.run.store.plan_file"
local plans = require "tidemark.plan"
local problem = require "tidemark.util.problem"
local request = require "tidemark.recipe.request"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local variants = require "tidemark.plan.variants"

local M = {}

---@param items any[]
---@return any[] distinct  in their order
local function distinct(items)
  return tables.map(tables.group(items, text.canonical), tables.field(1))
end

---@param some any[]
---@param all any[]
local function is_within(some, all)
  local has = tables.set(tables.map(all, text.canonical))
  return tables.all(some, function(item)
    return has[text.canonical(item)]
  end)
end

---A run with only some of an axis's values may have had --set or --only. Both give the same points,
---unless the recipe's rows have different values.
---@param recipe Recipe
---@param site Site
---@param points FrozenPoint[]  of that recipe
---@return table<string, any> params
local function infer_params(recipe, site, points)
  local all, params, names = variants.of(recipe, site, {}), {}, {}
  for _, point in ipairs(points) do
    names = tables.merge(names, point.params)
  end
  for name in pairs(names) do
    local settings = tables.map(all, function(variant)
      return variant.params[name]
    end)
    local offered, is_derived = {}, false
    for _, setting in ipairs(settings) do
      is_derived = is_derived or type(setting.value) == "function"
      matrix.each({ setting }, setting.place, function(chosen)
        offered[#offered + 1] = chosen[1]
      end)
    end
    local had = distinct(tables.map(points, function(point)
      return point.params[name]
    end))
    local is_uniform = #settings == #all
      and #distinct(tables.map(settings, tables.field("value"))) == 1
    local is_narrowed = is_uniform and not recipe.where and not is_within(offered, had)
    if not is_derived and (not is_within(had, offered) or is_narrowed and not recipe.search) then
      params[name] = markers.axis(tables.deep_copy(had))
    end
  end
  return params
end

---@param points FrozenPoint[]|PlannedPoint[]
---@param name string
---@return any[] values  with false for a point that lacks the resource
local function requested(points, name)
  return distinct(tables.map(points, function(point)
    return (point.request or {})[name] or false
  end))
end

---@param points FrozenPoint[]
---@param planned PlannedPoint[]  without --resource
---@return table<string, any> resources
local function infer_resources(points, planned)
  local resources = {}
  for _, field in ipairs(request.fields) do
    local name, spell = field.name, field.kind.spell
    local had, offered = requested(points, name), requested(planned, name)
    local axis = distinct(tables.map(points, function(point)
      return name ~= "count" and point.nodes[name] or nil
    end))
    local is_narrowed = (name == "count" or axis[1]) and not is_within(offered, had)
    if not is_within(had, offered) or is_narrowed then
      local values = axis[1] and axis or had
      local is_axis = axis[1] or #had > 1 and name == "count"
      resources[name] = is_axis and markers.axis(values)
        or #had == 1 and had[1] and (spell and spell(had[1]) or had[1])
      if #had > 1 and not is_axis then
        resources[name] = nil
      end
    end
  end
  local flags = requested(points, "sbatch")
  if #flags == 1 and flags[1] and not is_within(flags, requested(planned, "sbatch")) then
    resources.sbatch = tables.deep_copy(flags[1])
  end
  return resources
end

---@param plan Plan
---@param policies table<string, Policy>  that the run has, by member
---@return integer? repeats
local function infer_repeats(plan, policies)
  for _, part in ipairs(plans.parts(plan)) do
    local had = policies[
      (part --[[@as MemberPlan]]).member or ""
    ]
    if
      had
      and not had.precision
      and (had.repeats ~= part.policy.repeats or part.policy.precision)
    then
      return had.repeats
    end
  end
end

---@param folder Folder
---@param change Change
---@param format string
---@param ... any
local function refuse(folder, change, format, ...)
  local name = folder.manifest.site.name
  local site = name and (" ('%s')"):format(name) or ""
  local advice = change.site and "check that --site names the site%s as it was then"
    or "if it was made with a site%s, add --site FILE"
  local message = "this run did not record its options, and planning it again %s; %s. "
    .. "Otherwise only --repeats and --failed work on it"
  problem.usage("%s", text.printable(message:format(format:format(...), advice:format(site))))
end

---@param folder Folder
---@param paths? string[]  that a job reads in their places
---@return string? path  of one that was written after the run was made
local function edited_since(folder, paths)
  return tables.find(paths or {}, function(path)
    return folder:is_older_than(path)
  end)
end

---@param folder Folder
---@param change Change
---@param points FrozenPoint[]
---@param plan Plan
---@param called table<Job, string[]>
---@return table<string, string> digests  by id, of the jobs that are proven to be the run's
local function prove(folder, change, points, plan, called)
  local again, digests, index_of = plan_file.freeze(plan), {}, {}
  for index, point in ipairs(plan.points) do
    index_of[point.id] = index
  end
  local function check(unit, planned, entry, title)
    local script = fs.read(folder.path .. "/" .. folder:script(unit))
    if not (script and planned.job) then
      return false
    end
    local edited = edited_since(folder, called[planned.job])
    local part = unit.digest and unit.digest ~= entry.digest and "job"
      or not unit.digest and old_scripts.difference(script, planned.job, plan.setting)
      or text.canonical({ unit.container, unit.datasets }) ~= text.canonical({
        entry.container,
        entry.datasets,
      }) and "image or dataset"
      or unit.params
        and text.canonical(unit.request) ~= text.canonical(entry.request)
        and "request"
    if not (edited or part) then
      digests[unit.id] = entry.digest
    elseif not (edited or part == "files") then
      refuse(folder, change, "gives %s another %s", title, part)
    elseif not change.reload then
      local cause = edited and originals.words({ edited })
        or "a file of " .. title .. " has changed"
      problem.usage("%s; add --reload to take that up", text.printable(cause))
    end
  end
  for _, point in ipairs(points) do
    local index, title = index_of[point.id], ("the point %s"):format(labels.title(point))
    if not index then
      refuse(folder, change, "does not give %s", title)
    end
    check(point, plan.points[index], again.points[index], title)
  end
  for index, build in ipairs(plan.builds) do
    for _, unit in ipairs(folder:plan().builds) do
      if unit.id == build.id then
        check(unit, build, again.builds[index], "a build")
      end
    end
  end
  return digests
end

---@param folder Folder
---@param change Change
---@param points FrozenPoint[]  that the run has
---@param recipe Recipe|Suite  as it was frozen
---@param make fun(recipe: Recipe|Suite, options: PlanOptions, purpose: Purpose): Plan
---@return PlanOptions options, Invocation invocation, table<string, string> digests
function M.run(folder, change, points, recipe, make)
  local recorded = folder:invocation()
  local options = { params = {}, site = change.site or recorded and (recorded.site or {}).file }
  options.has_private_builds = old_values.is_old(folder.manifest)
    and folder:plan().builds[1]
    and true
  local function plan_again(purpose)
    local plan, failure = problem.attempt(make, recipe, options, purpose)
    return plan
      or failure.code == "EUSAGE" and refuse(folder, change, "fails (%s)", failure.message)
      or error(failure, 0)
  end
  local site, by_member = loader.site(options.site), frozen.recipes(recipe)
  for _, alike in
    ipairs(tables.group(points, function(point)
      return point.member or ""
    end))
  do
    local id = alike[1].member
    local params = problem.attempt(infer_params, by_member[id or ""], site, alike)
    for name, value in pairs(params or {}) do
      options.params[id and id .. ":" .. name or name] = value
    end
  end
  local view = plan_again("scripts")
  local called = named_files.by_job(view)
  local has_edited_script = tables.any(view.points, function(point)
    return edited_since(folder, called[point.job])
  end)
  -- Another request may come from an edited #SBATCH line, which must not look like a flag.
  options.resources = not has_edited_script and infer_resources(points, view.points) or nil
  options.repeats = infer_repeats(view, change.policies)

  local plan = plan_again("run")
  fetch.fetch(fetch.of(plan), change.quiet)
  called = named_files.by_job(plan)
  local digests = prove(folder, change, points, plan, called)
  local invocation = invocations.of(plan, options, folder.manifest.measure, called)
  local left_out = tables.without(
    tables.map(plan.points, tables.field("id")),
    tables.map(points, tables.field("id"))
  )
  invocation.left_out, invocation.repeats = left_out[1] and left_out, (recorded or {}).repeats
  invocation.files = recorded and recorded.files or invocation.files
  options.site = nil
  return options, invocation, digests
end

return M
