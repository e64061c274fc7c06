-- Turns what the samplers of a trial recorded into metrics. A figure that cannot be trusted is left
-- out with a warning, and so is every total that would need it.
local devices = require "tidemark.run.measure.devices"
local fs = require "tidemark.util.fs"
local launch = require "tidemark.job.launch"
local outputs = require "tidemark.run.measure.output"
local size_limits = require "tidemark.util.size_limits"
local tables = require "tidemark.util.tables"
local telemetry = require "tidemark.recipe.telemetry"
local text = require "tidemark.util.text"

local M = {}

local MOST_NAMED = 3

local TOO_FEW = "the job has %d GPUs, and only %d were found; Slurm shows a sampler all of them "
  .. "if you ask for gpus_per_node"

local TOO_MANY =
  "telemetry: gpu_energy covers %d GPUs, which the job can see, though it asked for %d"

local SHARED = "telemetry: the counters cover whole nodes, and so any other job there; "
  .. "ask for exclusive = true"

---@class Tally  of one trial
---@field items table<string, table[]>  by metric
---@field is_partial table<string, true>  metrics that lack a value of some device
---@field remarks { what: string, where: string, why: string }[]  on absent or doubtful figures
---@field sums table<string, { joules: number, watts: number, count: integer, hosts: table }>
---@field is_broken table<string, true>  scopes

---@param number number
---@return number rounded  to more digits than any sensor has
local function rounded(number)
  return assert(tonumber(("%.7g"):format(number))) + 0.0
end

---@param tally Tally
---@param name string
---@param value number
---@param key? table
local function add(tally, name, value, key)
  local item = tables.merge(telemetry.METRICS[name], { value = rounded(value), key = key })
  tally.items[name] = tables.extend(tally.items[name] or {}, { item })
end

---@param tally Tally
---@param what string
---@param where string
---@param why? string
local function lack(tally, what, where, why)
  table.insert(tally.remarks, { what = "no " .. what, where = where, why = why })
end

---@param host string
---@param device DeviceFigures
---@return string
local function place_of(host, device)
  return text.trim(host .. " " .. (device.name or ""))
end

---@param tally Tally
---@param host string
---@param device DeviceFigures
---@param seconds number
local function add_device(tally, host, device, seconds)
  local key, where = { host = host, device = device.name }, place_of(host, device)
  if device.joules then
    add(tally, "energy", device.joules, key)
    add(tally, "power", device.joules / seconds, key)
    local sum = tally.sums[device.scope] or { joules = 0, watts = 0, count = 0, hosts = {} }
    sum.joules, sum.watts = sum.joules + device.joules, sum.watts + device.joules / seconds
    sum.count, sum.hosts[host], tally.sums[device.scope] = sum.count + 1, true, sum
  else
    tally.is_broken[device.scope], tally.is_partial.energy, tally.is_partial.power =
      true, true, true
    lack(tally, device.name and "energy" or "GPU energy", where, device.why)
  end
  if device.is_hot_whole then
    add(tally, "throttled", device.hot, key)
  elseif device.scope == "gpu" then
    tally.is_partial.throttled = true
  end
  if device.doubt then
    table.insert(tally.remarks, { what = "a coarse figure", where = where, why = device.doubt })
  end
end

---@param request Request
---@param nodes integer
---@return integer count
local function gpus_of(request, nodes)
  return launch.gpus_in_all(request) or nodes * (launch.gpus_on_each_node(request) or 0)
end

---@param tally Tally
---@param hosts string[]
---@param gpus integer  that Slurm was asked for
local function add_totals(tally, hosts, gpus)
  for scope, sum in tables.sorted_pairs(tally.sums) do
    local name = scope .. "_energy"
    local without = tables.filter(hosts, function(host)
      return not sum.hosts[host]
    end)
    local is_short = scope == "gpu" and sum.count < gpus
    if not (tally.is_broken[scope] or without[1] or is_short) then
      add(tally, name, sum.joules)
      add(tally, scope .. "_power", sum.watts)
    elseif not (tally.is_broken[scope] or tally.is_broken.all) then
      local why = without[1] and "there is no figure from " .. text.hosts(without)
        or TOO_FEW:format(gpus, sum.count)
      lack(tally, name, "the trial", why)
      tally.is_partial.energy, tally.is_partial.power = true, true
      tally.is_partial.throttled = tally.is_partial.throttled or scope == "gpu" or nil
    end
  end
end

---@param tally Tally
---@param notes string  of the job script
---@param hosts string[]
local function add_accounting(tally, notes, hosts)
  local row = notes:match("\nsacct ([^\n]*)")
  local count, written = (row or ""):match("|(%d+)|(%d+)$")
  local joules = tonumber(written) or 0
  -- Slurm has 0 or a number near 2^64 for a step that it could not measure.
  if joules > 0 and joules < 1e15 and tonumber(count) == #hosts then
    add(tally, "slurm_energy", joules)
  elseif row then
    lack(tally, "slurm_energy", "the trial", "sacct has no figure for the run on all its nodes")
  end
end

---@param names string[]
---@return string
local function some(names)
  local shown = table.concat(names, ", ", 1, math.min(#names, MOST_NAMED))
  return #names > MOST_NAMED and ("%s and %d more"):format(shown, #names - MOST_NAMED) or shown
end

---@param hosts string[]
---@param nodes SampledNode[]  of those hosts
---@return string? warning  that marks the trial as throttled
local function heat_warning(hosts, nodes)
  local hot = {}
  for index, figures in ipairs(nodes) do
    for _, device in ipairs(figures) do
      if (device.hot or 0) > 0 then
        table.insert(hot, { where = place_of(hosts[index], device), seconds = device.hot })
      end
    end
  end
  local by_heat = tables.sorted_by(hot, function(one)
    return -one.seconds
  end)
  local places = tables.map(by_heat, function(one)
    return ("%s for %.3g s"):format(one.where, one.seconds)
  end)
  return places[1] and telemetry.THROTTLED .. "heat slowed down " .. some(places)
end

---@param tally Tally
---@param output Output
local function warn(tally, output)
  local function kind_of(found)
    return found.what .. found.why:gsub("[%d.]+", "")
  end
  for _, alike in ipairs(tables.group(tally.remarks, kind_of)) do
    local places = some(tables.map(alike, tables.field("where")))
    output:warn(("telemetry: %s for %s: %s"):format(alike[1].what, places, alike[1].why))
  end
end

---@param notes? string
---@param wanted Telemetry
---@return string? why  the samples are not of the part that is wanted
local function why_unfit(notes, wanted)
  if not notes then
    return "it ran without telemetry"
  end
  local from, to = notes:match("^from ([^\n]*)\nto ([^\n]*)\n")
  if from ~= (wanted.from or "") or to ~= (wanted.to or "") then
    return "it ran with other marks, which are timed only while a trial runs"
  end
end

---@param dir string  of an attempt
---@param hosts string[]
---@param wanted Telemetry
---@return SampledNode[]
local function read_nodes(dir, hosts, wanted)
  return tables.map(hosts, function(host)
    local path = ("%s/.telemetry.%s"):format(dir, host)
    local content, why = outputs.read({ path = path, name = host, size = size_limits.of(path) })
    return content and devices.read(content, wanted)
      or { seconds = 0, why = fs.kind(path) and why or "its sampler did not start" }
  end)
end

---@param tally Tally
---@param host string
---@param figures SampledNode
---@param notes string
local function add_host(tally, host, figures, notes)
  local why = figures.why
  for _, device in ipairs(why and {} or figures) do
    add_device(tally, host, device, figures.seconds)
  end
  if why then
    local complaint = notes:match("\n(grep: [^\n]*)")
      or why:find("^its sampler") and notes:match(".*\nerror ([^\n]*)")
    lack(tally, "energy", host, complaint and ("%s (%s)"):format(why, complaint) or why)
    tally.is_broken.all = true
    tally.is_partial = tables.set({ "energy", "power", "throttled" })
  end
end

---@param wanted Telemetry
---@param output Output  gets the warnings
---@param hosts? string[]
---@return table<string, MetricReading> readings  of all metrics that telemetry can give
function M.read(wanted, output, hosts)
  ---@type Tally
  local tally = { items = {}, is_partial = {}, remarks = {}, sums = {}, is_broken = {} }
  local notes = fs.read(output.dir .. "/.telemetry")
  local why = why_unfit(notes, wanted)
  if notes and hosts and not why then
    local hundredths = tonumber(notes:match("\npauses (%d+) 1\n"))
    wanted = { from = wanted.from, to = wanted.to, interval = hundredths and hundredths / 100 }
    local nodes = read_nodes(output.dir, hosts, wanted)
    local heat = heat_warning(hosts, nodes)
    if heat then
      output:warn(heat)
    end
    for index, host in ipairs(hosts) do
      add_host(tally, host, nodes[index], notes)
    end
    local request = notes:find("\nslurm\n") and output.point.request
    local gpus = request and gpus_of(request, #hosts) or 0
    add_totals(tally, hosts, gpus)
    if tally.items.gpu_energy and gpus > 0 and tally.sums.gpu.count > gpus then
      output:warn(TOO_MANY:format(tally.sums.gpu.count, gpus))
    end
    add_accounting(tally, notes, hosts)
    if request and not request.exclusive and (tally.sums.cpu or tally.sums.node) then
      output:warn(SHARED)
    end
  else
    lack(tally, "energy", "the trial", why or "its hosts are not known")
  end
  warn(tally, output)
  local readings = {}
  for name in pairs(telemetry.METRICS) do
    readings[name] = { value = tally.items[name], is_sampled = true }
    readings[name].is_partial = tally.is_partial[name]
  end
  return readings
end

---An attempt that crashed or hung gets no metrics, but heat may be why it failed.
---@param dir string  of such an attempt
---@param hosts string[]
---@return string? warning
function M.heat_of_failure(dir, hosts)
  return heat_warning(hosts, read_nodes(dir, hosts, {}))
end

return M
