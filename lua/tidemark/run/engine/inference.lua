-- Works out what a diagnosis has found, and which groups it should measure next. Both follow from
-- the measurements alone, so a resumed run goes on in the same way.
local core = require "tidemark.core"
local tables = require "tidemark.util.tables"

local M = {}

---Groups across switches often lose this share of their speed on a sound network.
local LOSS_BY_DESIGN = 1 / 3

---@class GroupMeasurement
---@field round integer
---@field hosts string[]
---@field value? number  none if the group crashed or hung

---@class InferenceInput
---@field hosts string[]
---@field switches? table<string, string[]>  those above each host, leaf first
---@field sizes integer[]  at most 4, ascending
---@field better "higher"|"lower"
---@field threshold number  the least loss that matters, as a fraction
---@field seed integer
---@field rounds integer  that are over
---@field lost? string[]  hosts that can no longer be used
---@field measurements GroupMeasurement[]

---@class Cause
---@field kind "node"|"link"|"switch"  a link's hosts, two or more, are slow only together
---@field hosts string[]
---@field switch? string  of a link between switches, both their names
---@field change? number  of the metric, as a fraction; none if its groups only failed
---@field ci? number[]
---@field groups integer  that measured it
---@field slow integer
---@field failed integer
---@field is_intermittent boolean  `change` is then that of the slow groups alone
---@field least_size? integer  if smaller groups did well
---@field is_uplink boolean  the switch slows only the groups that leave it

---@class GroupKind  groups that can be compared, apart from those that a cause explains
---@field size integer
---@field span integer  the levels of switches that they cross
---@field groups integer
---@field failed integer
---@field median? number  none if most of them failed
---@field noise? number  as a fraction

---@class Inference
---@field groups string[][]  of the next round; none if the diagnosis is over
---@field findings Cause[]
---@field suspects Cause[]  neither confirmed nor cleared
---@field untested string[]  hosts whose groups, or those of one size, never did well, and that no
---cause explains
---@field kinds GroupKind[]
---@field pairs_met integer
---@field most_rounds integer

---@class SwitchRange
---@field name string
---@field first integer
---@field last integer
---@field level integer  0 for a leaf, and else one more than the highest switch below it

---Lists the hosts from the top of the tree down, so that those under each switch are together.
---@param hosts string[]  all under one switch
---@param paths table<string, string[]>
---@param depth integer  of the switches below that one, from 1 at the top
---@param tree { hosts: string[], switches: SwitchRange[] }
---@return integer level  of that switch
local function add_subtree(hosts, paths, depth, tree)
  local own_level = 0
  local function switch_of(host)
    local path = paths[host] or {}
    return path[#path + 1 - depth] or ""
  end
  for _, under in ipairs(tables.group(hosts, switch_of)) do
    local name, first = switch_of(under[1]), #tree.hosts + 1
    if name == "" then
      tables.extend(tree.hosts, under)
    else
      local level = add_subtree(under, paths, depth + 1, tree)
      own_level = math.max(own_level, level + 1)
      -- A switch with the same hosts as the one below it cannot be told from that one.
      local below = tree.switches[#tree.switches] or {}
      if below.first ~= first or below.last ~= #tree.hosts then
        local range = { name = name, first = first, last = #tree.hosts, level = level }
        table.insert(tree.switches, range)
      end
    end
  end
  return own_level
end

---@param inference Inference
---@param hosts string[]
---@param switches SwitchRange[]
local function name_switches(inference, hosts, switches)
  local is_explained = {}
  for _, cause in ipairs(tables.extend(tables.merge(inference.findings), inference.suspects)) do
    local range = cause.kind == "switch"
      and tables.find(switches, function(one)
        return hosts[one.first] == cause.hosts[1] and one.last - one.first + 1 == #cause.hosts
      end)
    cause.switch = range and range.name or nil
    for _, host in ipairs(cause.hosts) do
      is_explained[host] = true
    end
  end
  inference.untested = tables.filter(inference.untested, function(host)
    return not is_explained[host]
  end)
end

---All groups that cross between the only two switches share one link, which so has no like. It may
---be slower by design, but a large loss must not pass unremarked.
---@param input InferenceInput
---@param kinds GroupKind[]
---@param hosts string[]
---@param switches SwitchRange[]
---@return Cause?
local function slow_crossing(input, kinds, hosts, switches)
  local second = switches[#switches]
  local first = second
    and tables.find(switches, function(range)
      return range.first == 1 and range.last == second.first - 1
    end)
  if not first or second.last < #hosts then
    return nil
  end
  for index = 2, #kinds do
    local near, far = kinds[index - 1], kinds[index]
    local crosses = near.size == far.size and far.span > math.max(first.level, second.level)
    local ratio = crosses and far.median and near.median and far.median / near.median or 1
    local loss = 1 - (input.better == "lower" and 1 / ratio or ratio)
    if loss > LOSS_BY_DESIGN and math.abs(ratio - 1) > input.threshold then
      return {
        kind = "link",
        hosts = hosts,
        switch = first.name .. "+" .. second.name,
        change = ratio - 1,
        groups = far.groups,
        slow = 0,
        failed = far.failed,
        is_intermittent = false,
        is_uplink = false,
      }
    end
  end
end

---@param input InferenceInput
---@return Inference
function M.step(input)
  local tree = { hosts = {}, switches = {} }
  local top_level = add_subtree(input.hosts, input.switches or {}, 1, tree)
  local last = tree.switches[#tree.switches]
  if last and last.first == 1 and last.last == #tree.hosts then
    top_level = last.level
  end
  local switches = tables.filter(tree.switches, function(range)
    return range.last > range.first and range.last - range.first + 1 < #tree.hosts
  end)
  local inference = core.diagnose.step({
    hosts = tree.hosts,
    switches = switches,
    top_level = top_level,
    lost = input.lost or {},
    sizes = input.sizes,
    is_lower_better = input.better == "lower",
    threshold = input.threshold,
    seed = input.seed & 0xFFFFFFFF,
    rounds = input.rounds,
    measurements = input.measurements,
  })
  name_switches(inference, tree.hosts, switches)
  local suspects = inference.suspects
  suspects[#suspects + 1] = slow_crossing(input, inference.kinds, tree.hosts, switches)
  return inference
end

return M
