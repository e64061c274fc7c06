-- Turns the prices of nodes into billing weights for slurm.conf: `cost weights`.
local core = require "tidemark.core"
local problem = require "tidemark.util.problem"
local request = require "tidemark.recipe.request"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local FORM = "write HOSTS=PRICE, as in 'gpu[01-12]=10000' or 'gpu[01-12]=10000,cpus=20,gpus=a100:2'"

---Slurm records these whatever AccountingStorageTRES says.
local ALWAYS_TRACKED = tables.set(text.split("cpu mem energy node billing fs/disk vmem pages", " "))

---@class NodeKind  nodes with one price and the same hardware
---@field nodes string  a host list
---@field count integer
---@field price number  of one
---@field cpus integer
---@field gpus integer
---@field gpu_type? string
---@field billing? number  the rate of one whole node
---@field weight? integer  Slurm fills the lightest nodes first

---@return any nothing  it raises
local function refuse(word, format, ...)
  problem.usage("'%s': %s", text.printable(word), text.printable(format:format(...)))
end

---@param word string
---@param settings string[]  such as "cpus=20"
---@return { cpus?: integer, gpus: integer, gpu_type?: string }? hardware
local function stated_hardware(word, settings)
  local hardware = { gpus = 0 }
  for _, setting in ipairs(settings) do
    local name, value = text.trim(setting):lower():match("^(%a+)%s*=%s*(.*)$")
    if name == "cpus" and value:find("^[1-9]%d*$") then
      hardware.cpus = math.tointeger(tonumber(value))
    elseif name == "gpus" and (value:find("^%d+$") or value:find("^[%w_.-]+:%d+$")) then
      local count, gpu_type = request.split_gpus(value)
      hardware.gpus, hardware.gpu_type = count or 0, gpu_type
    else
      refuse(word, "cannot read '%s'; %s", setting, FORM)
    end
  end
  if #settings > 0 and not hardware.cpus then
    refuse(word, "give cpus= too, or neither, and Slurm is asked")
  end
  return hardware.cpus and hardware
end

---@param word string
---@param hosts string[]
---@param model CostModel
---@return core.Node[]
local function nodes_of_cluster(word, hosts, model)
  local facts = model:facts()
  if not facts then
    return refuse(word, "give cpus= and gpus=, since Slurm could not be asked: %s", model.failure)
  end
  local by_name = {}
  for _, node in ipairs(facts.nodes) do
    by_name[node.name] = node
  end
  return tables.map(hosts, function(host)
    local node = by_name[host] or refuse(word, "the cluster has no node %s", host)
    if next(node.gpu_types) and not node.gpu_type then
      refuse(word, "%s has GPUs of several types, which one price cannot tell apart", host)
    end
    return node
  end)
end

---@param word string
---@param model CostModel
---@param priced table<string, true>  the hosts so far
---@return NodeKind[]
local function kinds_in(word, model, priced)
  local hostlist, rest = word:match("^%s*([^=]-)%s*=(.*)$")
  local settings = text.split(rest or "", ",")
  local price = tonumber(table.remove(settings, 1) or "")
  local hosts = hostlist and core.slurm.expand_hosts(hostlist)
  if not hosts or #hosts == 0 or not text.is_finite(price) or price <= 0 then
    return refuse(word, FORM)
  end
  for _, host in ipairs(hosts) do
    priced[host] = not priced[host] or refuse(word, "%s has a price already", host)
  end
  local hardware = stated_hardware(word, settings)
  local nodes = hardware
      and tables.map(hosts, function(host)
        return tables.merge(hardware, { name = host })
      end)
    or nodes_of_cluster(word, hosts, model)
  local alike = tables.group(nodes, function(node)
    return text.canonical({ node.cpus, node.gpus, node.gpu_type })
  end)
  return tables.map(alike, function(same)
    local first, names = same[1], tables.map(same, tables.field("name"))
    local kind = { nodes = core.slurm.compress_hosts(names), count = #same, price = price }
    return tables.merge(kind, { cpus = first.cpus, gpus = first.gpus, gpu_type = first.gpu_type })
  end)
end

---@param kinds NodeKind[]
---@param amount_of fun(kind: NodeKind): number
local function sum(kinds, amount_of)
  local total = 0
  for _, kind in ipairs(kinds) do
    total = total + kind.count * amount_of(kind)
  end
  return total
end

local function has_gpus(kind)
  return kind.gpus > 0
end

---A GPU's weight is its price in CPUs. That is what the nodes cost beyond their CPUs, divided by
---the number of their GPUs.
---@param kinds NodeKind[]
---@param cpu_price number
---@return number
local function gpu_weight(kinds, cpu_price)
  local surplus = sum(kinds, function(kind)
    return kind.price / cpu_price - kind.cpus
  end)
  if surplus <= 0 then
    problem.usage("%s cost no more than their CPUs alone, so a GPU would be free", kinds[1].nodes)
  end
  return tonumber(("%.4g"):format(surplus / sum(kinds, tables.field("gpus")))) --[[@as number]]
end

---Weights are either by type or for all GPUs, since Slurm would charge both if both were set.
---@param kinds NodeKind[]
---@param cpu_price number
---@return table<string, number> weights  by type; "" is any
local function gpu_weights(kinds, cpu_price)
  local with_gpus, by_type, distinct = tables.filter(kinds, has_gpus), {}, {}
  if #with_gpus == 0 then
    return {}
  end
  local function type_of(kind)
    return kind.gpu_type or ""
  end
  for _, alike in ipairs(tables.group(with_gpus, type_of)) do
    by_type[type_of(alike[1])] = gpu_weight(alike, cpu_price)
    distinct[by_type[type_of(alike[1])]] = true
  end
  if by_type[""] or #tables.keys(distinct) == 1 then
    return { [""] = gpu_weight(with_gpus, cpu_price) }
  end
  return by_type
end

---Nodes without GPUs come first, even expensive ones, so that no CPU job blocks a GPU.
---@param kinds NodeKind[]  sorted in place
local function order_nodes(kinds)
  local function rank(kind)
    return ("%d %025.6f"):format(has_gpus(kind) and 1 or 0, kind.price)
  end
  table.sort(kinds, function(one, other)
    return rank(one) .. one.nodes < rank(other) .. other.nodes
  end)
  for position, equals in ipairs(tables.group(kinds, rank)) do
    for _, kind in ipairs(equals) do
      kind.weight = 10 * position
    end
  end
end

---@param kinds NodeKind[]
---@param facts? BillingFacts
---@return string[] names  for AccountingStorageTRES, with those that it has
local function tracked_names(kinds, facts)
  local names = tables.merge(facts and facts.tracked)
  for _, kind in ipairs(tables.filter(kinds, has_gpus)) do
    names["gres/gpu"], names["gres/gpu" .. (kind.gpu_type and ":" .. kind.gpu_type or "")] =
      true, true
  end
  return tables.filter(tables.keys(names), function(name)
    return not ALWAYS_TRACKED[name]
  end)
end

---@param kinds NodeKind[]
---@param cpu_price number
---@param facts? BillingFacts
---@param priced table<string, true>
---@return string[]
local function notes_on(kinds, cpu_price, facts, priced)
  local notes = {}
  for _, kind in ipairs(kinds) do
    local ratio = kind.billing * cpu_price / kind.price
    if math.abs(ratio - 1) > 0.01 then
      local note = "%s are billed at %.0f%% of their price, since they share weights with others."
      table.insert(notes, note:format(kind.nodes, 100 * ratio))
    end
  end
  local others = tables.map(facts and facts.nodes or {}, function(node)
    return not priced[node.name] and node.name or nil
  end)
  if #others > 0 then
    table.insert(notes, ("No price was given for %s."):format(core.slurm.compress_hosts(others)))
  end
  if facts and facts.combine ~= "sum" then
    local note = "These weights are meant to be added up: take %s out of PriorityFlags."
    table.insert(notes, note:format(facts.combine:upper()))
  end
  return notes
end

---@param kinds NodeKind[]
---@param tracked string[]
---@param partition string
---@param weights string
---@return string[]
local function lines_of(kinds, tracked, partition, weights)
  local lines = { "PriorityType=priority/multifactor" }
  lines[2] = tracked[1] and "AccountingStorageTRES=" .. table.concat(tracked, ",")
  table.insert(lines, "# Add to the lines that these nodes and this partition have:")
  for _, kind in ipairs(kinds) do
    table.insert(lines, ("NodeName=%s Weight=%d"):format(kind.nodes, kind.weight))
  end
  table.insert(lines, ('PartitionName=%s TRESBillingWeights="%s"'):format(partition, weights))
  return lines
end

---A CPU weighs 1, at the price that it has in the nodes without GPUs.
---@param words string[]  each HOSTS=PRICE[,cpus=N[,gpus=[TYPE:]N]]
---@param model CostModel  asked only about nodes whose hardware is not given
---@param partition? string
---@return table report
function M.report(words, model, partition)
  local kinds, priced = {}, {}
  for _, word in ipairs(words) do
    tables.extend(kinds, kinds_in(word, model, priced))
  end
  local plain = tables.filter(kinds, function(kind)
    return not has_gpus(kind)
  end)
  if #plain == 0 then
    local advice = "name one, if only an imagined one, as in 'plain=5000,cpus=20'"
    problem.usage("the price of a CPU comes from nodes without GPUs; %s", advice)
  elseif partition and not partition:find("^[%w_.-]+$") then
    problem.usage("--partition: '%s' is not a partition's name", text.printable(partition))
  end
  local cpu_price = sum(plain, tables.field("price")) / sum(plain, tables.field("cpus"))
  local by_type, terms = gpu_weights(kinds, cpu_price), { "CPU=1" }
  for gpu_type, weight in tables.sorted_pairs(by_type) do
    local suffix = gpu_type ~= "" and ":" .. gpu_type or ""
    table.insert(terms, ("GRES/gpu%s=%s"):format(suffix, text.scalar(weight)))
  end
  for _, kind in ipairs(kinds) do
    kind.billing = kind.cpus + kind.gpus * (by_type[""] or by_type[kind.gpu_type] or 0)
  end
  order_nodes(kinds)

  local facts, weights, array = model.known, table.concat(terms, ","), core.json.array
  partition = partition or facts and facts.default_partition or "DEFAULT"
  return {
    format = 1,
    weights = weights,
    nodes = array(kinds),
    lines = array(lines_of(kinds, tracked_names(kinds, facts), partition, weights)),
    notes = array(notes_on(kinds, cpu_price, facts, priced)),
  }
end

return M
