-- Holds the records and figures of a check's points to those of their peers. `compare --by host`
-- names only what is surely slow. Here a node must not pass for want of trials, so a figure beyond
-- the threshold is enough.
local changes = require "tidemark.results.compare.change"
local core = require "tidemark.core"
local grid = require "tidemark.util.grid"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local SEVERITY = { passed = 1, untested = 2, faulty = 3 }

---Of several troubles that are equally grave, the first is kept.
---@param judged { status: CheckStatus, message?: string }
---@param status CheckStatus
---@param message? string
function M.worsen(judged, status, message)
  if SEVERITY[status] > SEVERITY[judged.status] then
    judged.status, judged.message = status, message
  end
end

---@param name string
---@param key table<string, any>
---@param unit? string
---@return string
function M.series_id(name, key, unit)
  return core.json.encode({ name, key, unit })
end

---One point can have several faults, and a vendor needs to know them all.
---@param finding Finding
---@param message string
local function add_fault(finding, message)
  local earlier = finding.status == "faulty" and finding.message .. ", and " or ""
  finding.status, finding.message = "faulty", earlier .. message
end

---@param finding Finding
---@return table<string, string> records  of its first host
local function records_of(finding)
  local last = finding.trials[#finding.trials]
  return (last.hardware[1] or {}).record or {}
end

---@param finding Finding
---@param name string
---@return NodeValue? value  nil if its command failed
local function recorded(finding, name)
  local lines = text.trim(records_of(finding)[name] or "")
  if lines ~= "" and not lines:find("%(exit code %d+%)$") then
    local value = text.printable((lines:gsub("%s*\n%s*", ", ")))
    return { metric = name, key = {}, hosts = finding.hosts, value = value, basis = "none" }
  end
end

---If no text is more common than all others, nothing tells which nodes are right.
---@param findings Finding[]  of single nodes
---@param name string
local function compare_record(findings, name)
  local values = {}
  for _, finding in ipairs(findings) do
    values[finding] = recorded(finding, name)
    M.worsen(finding, values[finding] and "passed" or "untested", name .. " could not be read")
  end
  local kinds = tables.group(
    tables.filter(findings, function(finding)
      return values[finding]
    end),
    function(finding)
      return values[finding].value
    end
  )
  kinds = tables.sorted_by(kinds, function(kind)
    return -#kind
  end)
  for rank, kind in ipairs(kinds) do
    local others = rank == 1 and kinds[2] and #kinds[2] == #kind and kinds[2] or kinds[1]
    local status = others == kind and "passed" or #others == #kind and "untested" or "faulty"
    local form = status == "faulty" and "%s is %s against %s on its peers"
      or "%s is %s, but %s on as many peers, so either may be wrong"
    for _, finding in ipairs(kind) do
      local value = values[finding]
      value.status = status
      if kinds[2] or kind[2] then
        value.peers, value.basis = values[others[1]].value, "peers"
      end
      table.insert(finding.values, value)
      if status == "faulty" then
        add_fault(finding, form:format(name, value.value, value.peers))
      end
      M.worsen(finding, status, form:format(name, value.value, value.peers))
    end
  end
end

---Each host counts with its best figure, since one slow node is in two of the three pairs of a ring
---of three. The median is the usual figure, unless a quarter of the hosts are far better: then the
---slow ones are the majority, and must not be the measure.
---@param values NodeValue[]  of one metric
---@param by_host boolean  if not, each value counts
---@param threshold number
---@return number
local function usual_figure(values, by_host, threshold)
  local sign, best = values[1].better == "lower" and -1 or 1, {}
  for index, value in ipairs(values) do
    for _, owner in ipairs(by_host and value.hosts or { index }) do
      best[owner] = math.max(best[owner] or -math.huge, sign * value.value)
    end
  end
  local sorted = {}
  for _, figure in pairs(best) do
    sorted[#sorted + 1] = figure
  end
  table.sort(sorted)
  local median, quartile = sorted[#sorted // 2 + 1], sorted[3 * #sorted // 4 + 1]
  local is_split = changes.exceeds(changes.relative(median, quartile), 2 * threshold)
  return sign * (is_split and quartile or median)
end

---@param value NodeValue
---@return string words  such as "gflops at gpu=3"
local function title_of(value)
  return value.metric .. (next(value.key) and " at " .. text.assignments(value.key) or "")
end

---@param finding Finding
---@param threshold number
local function judge_figures(finding, threshold)
  local worst, worst_loss, count = nil, 0, 0
  for _, value in ipairs(finding.values) do
    if type(value.peers) == "number" then
      local change = changes.relative(value.peers --[[@as number]], value.value --[[@as number]])
      local is_worse = (value.value < value.peers) == (value.better == "higher")
      if is_worse and changes.exceeds(change, threshold) then
        value.status, count = "faulty", count + 1
        if math.abs(change or math.huge) > worst_loss then
          worst, worst_loss = value, math.abs(change or math.huge)
        end
      end
    end
  end
  if worst then
    local own = grid.number(worst.value) .. (worst.unit and " " .. worst.unit or "")
    local message = ("%s is %s against %s on its peers"):format(
      title_of(worst),
      own,
      grid.number(worst.peers)
    )
    add_fault(finding, message .. (count > 1 and (", like %d more"):format(count - 1) or ""))
  end
end

---@param findings Finding[]  on one kind of hardware
---@param rules AcceptanceRules
local function compare_figures(findings, rules)
  local threshold, device = changes.threshold(rules.threshold), #findings == 1 and rules.device
  local owners, ids, values = {}, {}, {}
  for _, finding in ipairs(findings) do
    for index, id in ipairs(finding.series) do
      local value = finding.values[index]
      if id then
        values[#values + 1], owners[value], ids[value] = value, finding, id
      end
    end
  end
  local series = tables.group(values, function(value)
    local any_device = device and tables.merge(value.key, { [device] = true })
    return any_device and M.series_id(value.metric, any_device, value.unit) or ids[value]
  end)
  for _, alike in ipairs(series) do
    local usual, has_it = alike[2] and usual_figure(alike, not device, threshold), {}
    for _, value in ipairs(alike) do
      has_it[owners[value]], value.peers = true, usual
      value.basis = value.required and "required" or usual and "peers" or "none"
    end
    for _, finding in ipairs(2 * #alike >= #findings and findings or {}) do
      if not has_it[finding] then
        M.worsen(finding, "untested", "unlike its peers, it has no " .. title_of(alike[1]))
      end
    end
  end
  for _, finding in ipairs(findings) do
    judge_figures(finding, threshold)
  end
end

---Only the models count, so that a node that has lost a GPU stays among its peers.
---@param finding Finding
---@return string
local function models_of(finding)
  local models = {}
  for _, host in ipairs(finding.trials[#finding.trials].hardware) do
    models = tables.merge(models, tables.set(host.gpus or { host.cpu }))
  end
  return text.canonical(models)
end

---A misspelt name would compare nothing, and every node would pass. Some names may be absent, as
---that of a link which this hardware lacks.
---@param findings Finding[]
---@param names string[]
local function refuse_unknown_names(findings, names)
  local is_wanted = tables.set(names)
  for _, finding in ipairs(names[1] and findings or {}) do
    local has_one = tables.any(finding.values, function(value)
      return is_wanted[value.metric] and (value.better or type(value.value) == "string")
    end)
    local message = "it has no record, or metric with `better`, called " .. names[1]
    M.worsen(finding, has_one and "passed" or "untested", message)
  end
end

---@param findings Finding[]  of one work; they gain values, and may get a worse status
---@param rules AcceptanceRules
function M.compare(findings, rules)
  local measured = tables.filter(findings, function(finding)
    return finding.values[1]
  end)
  local single = tables.filter(findings, function(finding)
    return #finding.hosts == 1 and finding.trials[1].status ~= "skipped"
  end)
  local names = {}
  for _, finding in ipairs(single) do
    names = tables.merge(names, records_of(finding))
  end
  for _, name in ipairs(rules.compare or tables.keys(names)) do
    if names[name] then
      compare_record(single, name)
    end
  end
  for _, alike in ipairs(tables.group(measured, models_of)) do
    compare_figures(alike, rules)
  end
  refuse_unknown_names(findings, rules.compare or {})
end

return M
