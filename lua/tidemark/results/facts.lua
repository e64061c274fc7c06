-- What a run recorded about itself apart from its numbers: its hosts, site, tags and parameters.
local calendar = require "tidemark.util.calendar"
local core = require "tidemark.core"
local request = require "tidemark.recipe.request"
local results_of = require "tidemark.results"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---The values are listed by names such as "kernel", "record.firmware" or "params.size". Each list is
---sorted, with numbers first and by their size, so equal facts have equal lists.
---@alias Facts table<string, string[]>

---@alias SeenFacts table<string, table<string|number, true>>

---Adds the values to those seen under their names. Nested fields get dotted names.
---@param seen SeenFacts
---@param values table<string, any>
---@param prefix string
local function note(seen, values, prefix)
  for field, value in pairs(values) do
    local name, kind = prefix .. field, type(value)
    if kind == "table" and not tables.is_list(value) then
      note(seen, value, name .. ".")
    else
      seen[name] = seen[name] or {}
      seen[name][(kind == "string" or kind == "number") and value or text.brief(value)] = true
    end
  end
end

---A sweep can have a million values, and plain numbers are sorted without a call into Lua.
---@param values table<string|number, true>
---@return string[]
local function in_order(values)
  local list, has_text = {}, false
  for value in pairs(values) do
    list[#list + 1], has_text = value, has_text or type(value) == "string"
  end
  if not has_text then
    table.sort(list)
    return tables.map(list, text.scalar)
  end
  local numbers, words = {}, {}
  for _, word in ipairs(tables.keys(tables.set(tables.map(list, text.scalar)))) do
    table.insert(tonumber(word) and numbers or words, word)
  end
  return tables.extend(tables.sorted_by(numbers, tonumber), words)
end

---@param seen SeenFacts
---@return Facts
local function listed(seen)
  local facts = {}
  for name, values in pairs(seen) do
    facts[name] = core.json.array(in_order(values))
  end
  return facts
end

---@class FactKind  facts that come from one table, which many trials share
---@field subject fun(trial: TrialResult, samples: SampleTable): table?
---@field note fun(seen: SeenFacts, subject: table)

---@param prefix string
---@param subject fun(trial: TrialResult, samples: SampleTable): table?
---@return FactKind
local function as_they_are(prefix, subject)
  return {
    subject = subject,
    note = function(seen, fields)
      note(seen, fields, prefix)
    end,
  }
end

---@param field string  of a FrozenPoint
local function planned(field)
  return function(trial, samples)
    return samples:planned(trial)[field]
  end
end

---@type FactKind
local HOSTS = {
  subject = tables.field("hardware"),
  note = function(seen, hosts)
    for _, host in ipairs(hosts) do
      note(seen, host, "")
    end
  end,
}

---These are all the facts of a trial, apart from its parameters.
---@type FactKind[]
M.KINDS = {
  {
    subject = function(trial, samples)
      return samples.sources[trial.run].manifest
    end,
    note = function(seen, manifest)
      local site = manifest.site.name
      note(seen, { tidemark = manifest.tidemark, backend = manifest.backend, site = site }, "")
      note(seen, manifest.tags, "tags.")
    end,
  },
  {
    subject = planned("request"),
    note = function(seen, wanted)
      for name, value in pairs(wanted) do
        local spell = request.by_name[name] and request.by_name[name].kind.spell
        note(seen, { [name] = spell and spell(value) or value }, "resources.")
      end
    end,
  },
  {
    subject = planned("nodes"),
    note = function(seen, nodes)
      note(seen, { label = nodes.label }, "nodes.")
    end,
  },
  as_they_are("environment.", planned("environment")),
  as_they_are("container.", tables.field("container")),
  as_they_are("datasets.", tables.field("datasets")),
  HOSTS,
}

---@param kind FactKind
---@param subject table
---@return Facts
function M.of_subject(kind, subject)
  local seen = {}
  kind.note(seen, subject)
  return listed(seen)
end

---@class FactsLeftOut
---@field hosts? boolean  all that was recorded on a host
---@field params? boolean

---@param results Results
---@param field? "run"|"member"  of the trials; those without it are under ""
---@param without? FactsLeftOut
---@return table<string, Facts> facts  by the value of that field
function M.by(results, field, without)
  without = without or {}
  local samples, seen, is_noted = results_of.samples(results), {}, {}
  local kinds = without.hosts and tables.without(M.KINDS, { HOSTS }) or M.KINDS
  for _, trial in ipairs(samples.shared) do
    local group = trial[field] or ""
    seen[group], is_noted[group] = seen[group] or {}, is_noted[group] or {}
    for _, kind in ipairs(kinds) do
      local subject = kind.subject(trial, samples)
      if subject and not is_noted[group][subject] then
        is_noted[group][subject] = true
        kind.note(seen[group], subject)
      end
    end
  end
  for index = 1, without.params and 0 or samples.size.points do
    local point = samples:point(index)
    note(seen[point[field] or ""], point.params, "params.")
  end
  for group, own in pairs(seen) do
    seen[group] = listed(own)
  end
  return seen
end

---A run's hosts are unknown until a trial has ended. It then has no fact `host`.
---@param results Results  whose facts are pooled if they are of several runs
---@param without? FactsLeftOut
---@return Facts
function M.of(results, without)
  return M.by(results, nil, without)[""] or {}
end

---@class RunResult
---@field run string  as its trials and points name it
---@field name string  of its recipe
---@field created string  in UTC
---@field tags table<string, string>
---@field facts Facts  of those of its trials that the results have

---@param results Results
---@return RunResult[] runs  the oldest first
function M.runs(results)
  local facts = M.by(results, "run")
  return tables.map(results_of.runs(results), function(run)
    local manifest = results_of.source(results, run).manifest
    return {
      run = run,
      name = manifest.name,
      created = calendar.utc(manifest.created),
      tags = manifest.tags,
      facts = facts[run] or {},
    }
  end)
end

---@class Difference
---@field name string  such as "kernel", "record.firmware" or "recipe"
---@field base string[]  the values seen in that run; of the recipe, the lines that only it has
---@field new string[]

---@param base Facts
---@param new Facts
---@return Difference[] differences  by name
function M.changed(base, new)
  local differences, none = core.json.array({}), core.json.array({})
  for _, name in ipairs(tables.keys(tables.merge(base, new))) do
    local before, after = base[name] or none, new[name] or none
    if #before ~= #after or table.concat(before, "\0") ~= table.concat(after, "\0") then
      table.insert(differences, { name = name, base = before, new = after })
    end
  end
  return differences
end

return M
