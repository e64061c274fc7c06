-- Sorts the hosts or pairs that did the same work by their hardware.
local compare_subjects = require "tidemark.results.compare.subjects"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---@alias HostModels { cpu: string?, gpus: string? }

---@class HardwareKind
---@field models HostModels[]
---@field subjects Subject[]
---@field has_passed boolean

---The models alone, so that a node that has lost one of its GPUs stays among its like. A trial
---that failed may have ended before it could tell them.
---@param subject Subject
---@return table<string, HostModels> models  by their text
local function models_of(subject)
  local has_passed, models = compare_subjects.has_any(subject, "passed"), {}
  for _, trial in ipairs(subject.trials) do
    for _, host in ipairs((trial.status == "passed" or not has_passed) and trial.hardware or {}) do
      local own = { cpu = host.cpu, gpus = host.gpus and text.canonical(tables.set(host.gpus)) }
      models[text.canonical(own)] = own
    end
  end
  return models
end

---@param subjects Subject[]
---@return HardwareKind
local function kind_of(subjects)
  local models = models_of(subjects[1])
  local passed = tables.filter(subjects, function(subject)
    return compare_subjects.has_any(subject, "passed")
  end)
  local listed = tables.map(tables.keys(models), function(key)
    return models[key]
  end)
  return { models = listed, subjects = subjects, has_passed = #passed > 0 }
end

---@param kind HardwareKind
---@param other HardwareKind
---@return boolean  whether all that is known of `kind` is true of `other`
local function could_be(kind, other)
  for _, own in ipairs(kind.models) do
    local matches = tables.filter(other.models, function(theirs)
      return (own.cpu or theirs.cpu) == theirs.cpu and (own.gpus or theirs.gpus) == theirs.gpus
    end)
    if #matches == 0 then
      return false
    end
  end
  return true
end

---@param kind HardwareKind
---@param sound HardwareKind[]
---@return HardwareKind? largest  of those that it could be
local function likeliest(kind, sound)
  local largest
  for _, other in ipairs(sound) do
    if could_be(kind, other) and (not largest or #other.subjects > #largest.subjects) then
      largest = other
    end
  end
  return largest
end

---A node that is down, or whose driver is, shows less hardware than it has. It must not escape
---as a kind of its own.
---@param subjects Subject[]  of the same work
---@return Subject[][]
function M.sort(subjects)
  local groups = tables.group(subjects, function(subject)
    return text.canonical(models_of(subject))
  end)
  local kinds = tables.map(groups, kind_of)
  local sound = tables.filter(kinds, tables.field("has_passed"))
  return tables.map(kinds, function(kind)
    local home = not kind.has_passed and likeliest(kind, sound)
    if home then
      tables.extend(home.subjects, kind.subjects)
      return nil
    end
    return kind.subjects
  end)
end

return M
