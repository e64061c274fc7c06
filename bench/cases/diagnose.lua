-- How often `diagnose` names planted faults, and how often it blames a sound part, by seeded
-- simulation beside plain halving. RUNS=N in the environment scales the number of runs.
-- "named" is the share of runs that name every fault, and "by 12" of those that do so in 12 rounds.
-- "open" runs end with a suspect or an untested node. "CPU s" is the longest choice of a round.
local fabrics = dofile("spec/support/fabric.lua")
local inference = require "tidemark.run.engine.inference"
local simulation = dofile("spec/support/simulation.lua")
local tables = require "tidemark.util.tables"

local RUNS = tonumber(os.getenv("RUNS")) or 100
local TITLES = { "runs", "by 12", "named", "blamed", "open", "rounds", "CPU s", "named", "blamed" }
local ROW = "  %-50s%6s%8s%8s%8s%8s%8s%8s |%8s%8s"

-- Halving is given what no user has, the true rate of a sound group of each size. It keeps each
-- half that is more than 5% below that. It ends with two nodes, and tries each with a third.
local function halve(fabric)
  local groups = { fabric.hosts }
  local function slow_among(tried)
    local slow = {}
    for index, value in ipairs(fabrics.measure_round(fabric, tried)) do
      local is_slow = not value or value < 0.95 * fabrics.sound_rate(fabric, tried[index])
      slow[#slow + 1] = is_slow and tried[index] or nil
    end
    return slow
  end
  while groups[1] and #groups[1] > 2 do
    groups = slow_among(tables.flat_map(groups, function(hosts)
      return tables.chunks(hosts, #hosts // 2)
    end))
  end
  local is_suspect = tables.set(tables.flat_map(groups, tables.merge))
  local sound = tables.find(fabric.hosts, function(host)
    return not is_suspect[host]
  end)
  local last = tables.map(sound and tables.keys(is_suspect) or {}, function(host)
    return { host, sound }
  end)
  return tables.map(slow_among(last), function(pair)
    return { hosts = { pair[1] } }
  end)
end

-- Halving knows no switches, so it counts as right if it names the nodes under a faulty one.
local function score_halving(fabric)
  local as_nodes = tables.flat_map(fabric.faults, function(fault)
    if not fault.switch then
      return { fault }
    end
    return tables.map(fabric.hosts, function(host)
      return tables.set(fabric.switches[host])[fault.switch] and { hosts = { host } } or nil
    end)
  end)
  return fabrics.score({ faults = as_nodes }, halve(fabric))
end

-- Plants each fault on a node or leaf switch of its own, and no node under a faulty switch.
local function plant(fabric, faults)
  local taken = {}
  for _, fault in ipairs(faults) do
    local host, leaf
    repeat
      host = fabric.hosts[math.random(#fabric.hosts)]
      leaf = fabric.switches and fabric.switches[host][1]
    until not taken[host] and not taken[leaf or host]
    local own = tables.merge({ loss = 0.1 }, fault)
    if fault.is_switch then
      own.switch, taken[leaf] = leaf, true
    else
      own.hosts, taken[host] = { host }, true
      while fault.is_link and own.hosts[#own.hosts] == host do
        own.hosts[2] = fabric.hosts[math.random(#fabric.hosts)]
      end
    end
    table.insert(fabric.faults, own)
  end
  return fabric
end

local function print_case(title, count, options, faults, runs)
  math.randomseed(count + #title)
  local sums, rounds, seconds = { 0, 0, 0, 0, 0, 0 }, {}, 0
  for run = 1, runs do
    local fabric = plant(fabrics.new(count, options), faults)
    local result = fabrics.diagnose(fabric)
    local named, blamed = fabrics.score(fabric, result.findings)
    local early = named
    if named and result.rounds > 12 then
      local input = tables.merge(result.input, { rounds = 12 })
      input.measurements = tables.filter(input.measurements, function(measurement)
        return measurement.round <= 12
      end)
      early = fabrics.score(fabric, inference.step(input).findings)
    end
    local is_open = #result.suspects + #result.untested > 0
    for index, holds in ipairs({ early, named, blamed, is_open, score_halving(fabric) }) do
      sums[index] = sums[index] + (holds and 1 or 0)
    end
    rounds[run], seconds = result.rounds, math.max(seconds, result.seconds)
  end
  table.sort(rounds)
  local cells = {}
  for index, sum in ipairs(sums) do
    local is_moot = not faults[1] and (index <= 2 or index == 5)
    cells[index] = is_moot and "" or ("%.1f%%"):format(100 * sum / runs)
  end
  table.insert(cells, 5, rounds[runs // 2 + 1])
  table.insert(cells, 6, ("%.3f"):format(seconds))
  print(ROW:format(title, runs, table.unpack(cells)))
end

local NODE, SWITCH = {}, { is_switch = true }
local NOISES = {
  ["log-normal noise of 10%"] = function()
    return math.exp(0.1 * simulation.normal())
  end,
  ["sound nodes differ by up to 3%"] = function(hosts)
    local worst = 0
    for _, host in ipairs(hosts) do
      worst = math.max(worst, tonumber(host:sub(2)) * 0.618 % 1)
    end
    return (1 + 0.02 * simulation.normal()) * (1 - 0.03 * worst)
  end,
  ["5% of all groups stall"] = function()
    return (1 + 0.02 * simulation.normal()) * (math.random() < 0.05 and 0.5 or 1)
  end,
}

local function print_cluster(count, leaf)
  print(("%d nodes, %s"):format(count, leaf and leaf .. " under each leaf" or "no topology"))
  local runs = count > 1024 and RUNS // 4 or count < 1024 and 2 * RUNS or RUNS
  local function case(title, faults, noise, more)
    local own = count == 1024 and more and 5 * runs or runs
    print_case(title, count, { leaf = leaf, noise = noise }, faults, own)
  end
  case("no fault", {}, nil, true)
  if count >= 64 then
    case("a leaf switch and two nodes", { SWITCH, NODE, NODE }, nil, true)
    case("an uplink and two nodes", { { is_switch = true, is_uplink = true }, NODE, NODE })
    case("a node, only in groups of 16", { { least_size = 16 } })
  else
    case("a node", { NODE })
    case("a link", { { is_link = true } })
  end
  case("a node, in half of the rounds", { { chance = 0.5 } })
  case("a node that crashes in a quarter of them", { { chance = 0.25, loss = 1 } })
  for name, noise in tables.sorted_pairs(count < 1024 and NOISES or {}) do
    case(name .. ", no fault", {}, noise)
    case(name .. ", a node 50% slow", { { loss = 0.5 } }, noise)
  end
end

return function()
  print("Faults cost 10% and noise is 2%, unless a row says otherwise. Halving is on the right.")
  print(ROW:format("", table.unpack(TITLES)))
  print_cluster(1024, 32)
  print_cluster(64, 16)
  print_cluster(4096, 32)
  print_cluster(8, 4)
  print_cluster(4)
end
