-- A subject is what gets compared: the trials of one point, or of the points that `ignore` merges.
local labels = require "tidemark.plan.labels"
local problem = require "tidemark.util.problem"
local samples_of = require("tidemark.results").samples
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@class Subjects  those of one run
---@field samples SampleTable  with a group for each
---@field points integer[]  the first point of each; empty if each is one point
---@field hosts table<integer, string[]>  that each ran on, if those tell subjects apart

---@class Ignored
---@field axes string[]  dotted names
---@field metrics table<string, true>

---Trials without metrics are compared by their time, which is what the table of results shows.
M.WALL_TIME = { name = "seconds", key = {}, unit = "s", better = "lower", is_wall_time = true }

local NODE_NAMES =
  { label = "nodes.label", environment = "nodes.environment", hosts = "nodes.hosts" }

---@param point PointDescription
---@return table<string, any> values  by dotted name
local function coordinates(point)
  return labels.flatten(point.nodes, "nodes.", labels.flatten(point.params))
end

local function is_within(name, outer)
  return name == outer or name:sub(1, #outer + 1) == outer .. "."
end

---@alias KnownNames { axes: table<string, true>, metrics: table<string, true>, is_mixed: boolean? }

---@param known KnownNames  `is_mixed` is set if one member has several environments
---@param count integer
---@param point_at fun(index: integer): PointDescription
local function note_points(known, count, point_at)
  local environments = {}
  for index = 1, count do
    local point = point_at(index)
    for name in pairs(tables.merge(point.params, coordinates(point))) do
      known.axes[name] = true
    end
    local member, name = point.member or "", point.nodes.environment
    environments[member] = environments[member] or name
    known.is_mixed = known.is_mixed or environments[member] ~= name
  end
end

---@param runs Results[]
---@param planned PointDescription[]
---@return KnownNames
local function names_in(runs, planned)
  local known = { axes = {}, metrics = {} }
  for _, samples in ipairs(tables.map(runs, samples_of)) do
    note_points(known, samples.size.points, function(index)
      return samples:point(index)
    end)
    for series = 1, samples.size.series do
      known.metrics[samples:series_row(series)] = true
    end
  end
  note_points(known, #planned, function(index)
    return planned[index]
  end)
  return known
end

---@param given? string|string[]  names of parameters, fields of the node entry, or else metrics
---@param runs Results[]
---@param planned? PointDescription[]  the points of a further run, which has not begun
---@return Ignored
function M.ignored(given, runs, planned)
  local names = type(given) == "table" and given or { given }
  local ignored = { axes = {}, metrics = {} }
  if not names[1] then
    return ignored
  end
  local known = names_in(runs, planned or {})
  local axes, metrics = known.axes, known.metrics
  for _, name in ipairs(names) do
    if axes[name] or axes[NODE_NAMES[name]] then
      table.insert(ignored.axes, axes[name] and name or NODE_NAMES[name])
    elseif metrics[name] then
      ignored.metrics[name] = true
    else
      local advice = text.suggest(name, tables.keys(tables.merge(axes, metrics)))
      local complaint = ("--ignore: no parameter or metric is called '%s'; %s"):format(name, advice)
      problem.usage("%s", text.printable(complaint))
    end
  end
  if tables.set(ignored.axes)[NODE_NAMES.environment] and known.is_mixed then
    local fix = "it can set one against another only if each run has a single one"
    problem.usage("--ignore: the values of different environments are never pooled; %s", fix)
  end
  return ignored
end

---@param point PointDescription
---@param axes string[]
---@return string key  equal for points that differ in those axes alone
function M.key_without(point, axes)
  local rest = coordinates(point)
  for name in pairs(rest) do
    for _, axis in ipairs(axes) do
      if is_within(name, axis) then
        rest[name] = nil
      end
    end
  end
  return text.canonical({ point.member or "", rest })
end

---@param described { nodes: table }
---@return string[]? hosts  sorted
function M.hosts(described)
  return described.nodes.hosts and tables.keys(tables.set(described.nodes.hosts))
end

---@param samples SampleTable
---@param point integer
---@param axes string[]
---@return string
local function key_of_point(samples, point, axes)
  if axes[1] then
    return M.key_without(samples:point(point), axes)
  end
  local id, first = samples:point_row(point)
  local member = samples.shared[first].member
  return member and member .. "\0" .. id or id
end

---@param results Results
---@param axes string[]  to ignore
---@param by_host? boolean
---@return Subjects subjects
---@return fun(group: integer): string key_of  equal for the subjects that are to be compared
local function subjects_of(results, axes, by_host)
  local samples = samples_of(results)
  local found = { samples = samples, points = {}, hosts = {} }
  if results.run and not axes[1] and not by_host then
    return found, function(point)
      return key_of_point(samples, point, axes)
    end
  end
  local keys, by_key, group_of = {}, {}, {}
  for point = 1, samples.size.points do
    local stem = key_of_point(samples, point, axes)
    for _, trial in ipairs(samples:trials_of(point)) do
      local hosts = by_host and M.hosts(samples.shared[samples:trial_row(trial)]) or nil
      local key = hosts and stem .. "\0\0" .. table.concat(hosts, ",") or stem
      if not by_key[key] then
        local group = #keys + 1
        by_key[key], keys[group], found.points[group], found.hosts[group] = group, key, point, hosts
      end
      group_of[trial] = by_key[key]
    end
  end
  found.samples = samples:regroup(group_of)
  return found, function(group)
    return keys[group]
  end
end

---@class MatchedSubjects
---@field base Subjects
---@field new Subjects
---@field base_groups (integer|false)[]  in the base's order, and then false for what is new
---@field new_groups (integer|false)[]  the partner of each of those

---@param base_run Results
---@param new_run Results
---@param axes string[]  to ignore
---@param by_host? boolean
---@return MatchedSubjects
function M.match(base_run, new_run, axes, by_host)
  local base, base_key = subjects_of(base_run, axes, by_host)
  local new, new_key = subjects_of(new_run, axes, by_host)
  local base_groups, new_groups, by_key = {}, {}, {}
  for group = 1, base.samples.size.groups do
    base_groups[group], new_groups[group], by_key[base_key(group)] = group, false, group
  end
  for group = 1, new.samples.size.groups do
    local partner = by_key[new_key(group)] or false
    local place = partner or #base_groups + 1
    base_groups[place], new_groups[place] = partner, group
  end
  return { base = base, new = new, base_groups = base_groups, new_groups = new_groups }
end

---@param all Subjects
---@param group integer
---@return PointResult point  with the hosts that it ran on, if those tell subjects apart
function M.point(all, group)
  local point, hosts = all.samples:point(all.points[group] or group), all.hosts[group]
  point.nodes = hosts and tables.merge(point.nodes, { hosts = hosts }) or point.nodes
  return point
end

---@param samples SampleTable
---@param group integer
---@return TrialResult[] trials  as a Subject has them
function M.trials(samples, group)
  return tables.map(samples:trials_of(group), function(trial)
    return samples.shared[samples:trial_row(trial)]
  end)
end

return M
