-- Decides about the points that have a job in the run and none in the new plan. The cause may be
-- temporary, such as a drained node, and must then take away neither a value nor a failure.
local frozen = require "tidemark.run.measure.frozen"
local job_digests = require "tidemark.run.job_digest"
local labels = require "tidemark.plan.labels"
local originals = require "tidemark.run.originals"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@param comparison PlanComparison
---@return table is_edited  by member: its files, the site or a flag have changed
local function edited_members(comparison)
  local measure, replanned = comparison.folder.manifest.measure, comparison.replanned
  local files, site = replanned.earlier.files, replanned.earlier.site
  local changed = originals.changed(measure, files)
  local is_changed, parts = tables.set(changed), frozen.parts(measure)
  local affects_all = comparison.change.site
    or site and is_changed[site.file]
    or not measure.paths and changed[1]
    or not job_digests.are_limits(replanned.overridden)
  return tables.memo(function(id)
    local has_edited_source = tables.any(frozen.sources(parts[id] or {}), function(source)
      return is_changed[source.path]
    end)
    local is_edited = affects_all or has_edited_source or originals.are_used_by(files, changed, id)
    return comparison.change.reload and is_edited or false
  end)
end

---@param point FrozenPoint
---@param host string
---@return string key  equal for the points that differ in their hosts alone, and have that one
local function host_key(point, host)
  local nodes = tables.merge(point.nodes, { hosts = host, count = false, groups = false })
  return text.canonical({ point.member or "", point.params, nodes })
end

---A reason that is about a node's state begins with its name, unlike that of `skip_if`.
---@param point FrozenPoint
---@param why string  it is skipped
---@return boolean
local function is_out_of_service(point, why)
  local host = (point.nodes.hosts or {})[1]
  return host ~= nil and why:sub(1, #host + 1) == host .. " "
end

---Such a job cannot be compared. It is taken to be the same if its member has not been edited, or
---if only a node's state is in the way and the member's other jobs are the same.
---@param comparison PlanComparison
---@param has_script fun(point: FrozenPoint): boolean
---@return table<FrozenPoint, string> kept  why each has no job now
function M.to_keep(comparison, has_script)
  local files = comparison.replanned.earlier.files
  local edited_scripts, is_edited = originals.with_other_code(files), edited_members(comparison)
  local kept, is_planned, has_same, has_changed, has_host = {}, {}, {}, {}, {}
  for _, pair in ipairs(comparison.points) do
    local id = pair.entry.member or ""
    is_planned[id] = true
    if pair.planned.job and pair.old and has_script(pair.old) then
      (pair.is_changed and has_changed or has_same)[id] = true
    end
    for _, host in ipairs(pair.entry.nodes.hosts or {}) do
      has_host[host_key(pair.entry, host)] = true
    end
  end

  local function decide(point, why, is_temporary)
    local id = point.member or ""
    if
      not is_planned[id]
      or has_changed[id]
      or originals.are_used_by(files, edited_scripts, id)
    then
      return
    elseif not is_edited[id] or is_temporary and has_same[id] then
      kept[point] = why
    elseif is_temporary then
      local message = "%s cannot be planned just now (%s), so it is not known whether the edit "
        .. "changes its job; the run is left as it was"
      problem.usage(message, text.printable(labels.title(point)), why)
    end
  end
  for _, pair in ipairs(comparison.points) do
    if pair.old and has_script(pair.old) and pair.planned.skip and not pair.planned.job then
      decide(pair.old, pair.planned.skip, is_out_of_service(pair.old, pair.planned.skip))
    end
  end
  for _, point in ipairs(tables.filter(comparison.gone, has_script)) do
    local hosts = point.nodes.hosts
    local has_other_partners = hosts
      and tables.all(hosts, function(host)
        return has_host[host_key(point, host)]
      end)
    if has_other_partners then
      decide(point, "the nodes that are in service are paired otherwise", true)
    elseif hosts or point.nodes["partition"] then
      decide(point, "the cluster does not offer it", false)
    end
  end
  return kept
end

return M
