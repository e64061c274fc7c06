-- Plans a diagnosis: one unpinned point for each size of group, and the hosts to try them on.
local connections = require "tidemark.backend.slurm.connection"
local inventories = require "tidemark.backend.slurm.inventory"
local hardware = require "tidemark.backend.slurm.hardware"
local labels = require "tidemark.plan.labels"
local launch = require "tidemark.job.launch"
local markers = require "tidemark.recipe.markers"
local matrix = require "tidemark.plan.matrix"
local problem = require "tidemark.util.problem"
local renderers = require "tidemark.plan.renderer"
local request = require "tidemark.recipe.request"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local topology = require "tidemark.plan.topology"

local M = {}

---@class DiagnosisAim
---@field metric? string
---@field key? table<string, any>
---@field threshold number
---@field is_bundled? boolean  the recipe is the default one, whose size of group is no wish

---Pairs find most faults in the fewest rounds, and some faults show only at scale.
local PAIR, LARGE, MOST_SIZES = 2, 16, 4

---A trial gets this time limit if the recipe has none.
local DEFAULT_TIME = 3600

---Most rounds take far less than their limit, and a long job waits long in the queue. So the job
---has time for so many rounds, and a diagnosis that needs more asks for another.
local USUAL_ROUNDS, USUAL_TIME = 16, 4 * 3600

---A trial that the cluster lost is tried again this often.
local RETRIES = 3

local PINS = { "each", "pairs", "groups", "within", "across", "request", "requests", "nodes" }

---@class UnpinnedPoint  a point of the recipe, without its hosts
---@field variant Variant
---@field given table<string, any>
---@field size? integer  of its groups, if it names one
---@field is_of_all? boolean  its entry asks for one group of all nodes
---@field wanted Request
---@field listed? string[]  its nodelist

---@param variant Variant
---@param resources table<string, any>  false removes one
---@return Variant copy  that pins no hosts
local function unpinned(variant, resources)
  local copy = tables.merge(variant, { axes = tables.merge(variant.axes) })
  copy.resources, copy.resource_names = tables.merge(variant.resources), nil
  for _, name in ipairs(PINS) do
    copy[name] = nil
  end
  for name, value in pairs(resources) do
    local place = (variant.resources[name] or variant).place
    copy.resources[name], copy.axes[name] = value and { value = value, place = place } or nil, nil
  end
  return copy
end

---@param context PlanContext
---@param variants Variant[]
---@param selection Selection
---@return UnpinnedPoint[]
local function candidates_of(context, variants, selection)
  local found = {}
  for _, variant in ipairs(variants) do
    local is_flag = variant.resources.count and variant.resources.count.place.label == "--resource"
    local pinned = not is_flag and (variant.groups or variant.pairs and 2 or variant.each and 1)
    local function add(point)
      local renderer = renderers.new(context, point)
      if not selection:drops(renderer) then
        local wanted, listing = renderer:request(), { variant = variant, given = point.given }
        local is_named = wanted.count or wanted.tasks and wanted.tasks_per_node
        table.insert(found, {
          variant = point.variant,
          is_of_all = tables.set(tables.listed(pinned or {})).all,
          given = point.given,
          size = is_named and request.node_count(wanted) or nil,
          wanted = wanted,
          listed = renderers.new(context, listing):wanted().nodelist,
        })
      end
    end
    for _, size in ipairs(tables.listed(pinned or "own")) do
      local resources = { count = math.tointeger(size), nodelist = false, max_count = false }
      matrix.each_point(context, unpinned(variant, resources), add)
    end
  end
  return found
end

---@param candidate UnpinnedPoint
---@return table work  all by which it differs from other points, but for its size
local function work_of(candidate)
  local variant, wanted = candidate.variant, candidate.wanted
  local nodes = tables.merge(variant.axes, { label = variant.label or variant.class })
  nodes.count, nodes.partition = nil, wanted.partition
  nodes.environment, nodes.hosts = (variant.environment or {}).name, candidate.listed
  return { params = candidate.given, nodes = nodes }
end

---@param candidates UnpinnedPoint[]
local function check_one_kind_of_work(candidates)
  local kinds = tables.group(candidates, function(candidate)
    return text.canonical(work_of(candidate))
  end)
  if kinds[2] then
    local titles = tables.map({ kinds[1][1], kinds[2][1] }, function(candidate)
      return text.printable(labels.title(work_of(candidate)))
    end)
    problem.usage(
      "a diagnosis measures one point, and the recipe has %d, such as (%s) and (%s); "
        .. "narrow it down with --set, --only or --resource",
      #kinds,
      table.unpack(titles)
    )
  end
end

---@param context PlanContext
---@param candidate UnpinnedPoint
---@return string[] hosts, table<string, string> unusable
local function hosts_of(context, candidate)
  local wanted, unusable = tables.merge(candidate.wanted, { nodelist = candidate.listed }), {}
  local is_excluded = tables.set(wanted.exclude or {})
  for _, name in ipairs(candidate.listed or {}) do
    unusable[name] = not is_excluded[name] and "does not exist, or does not fit the request" or nil
  end
  local reserved = wanted.reservation
    and tables.set(inventories.reserved(connections.for_site(context.site), wanted.reservation))
  local hosts = tables.map(context.cluster:candidates(wanted), function(node)
    if not reserved or reserved[node.name] then
      unusable[node.name] = hardware.why_not_soon(node, wanted.reservation)
      return not unusable[node.name] and node.name or nil
    end
  end)
  return hosts, unusable
end

---A group must leave as many hosts for another, or there is nothing to compare it with.
---@param size integer
---@return integer hosts
local function fewest_hosts(size)
  return math.max(3, 2 * size)
end

---@param asked integer[]  rising
---@param hosts integer
---@param notes string[]
---@return integer[] sizes
local function sizes_for(asked, hosts, notes)
  local sizes = tables.filter(asked, function(size)
    return fewest_hosts(size) <= hosts
  end)
  local too_large = asked[#sizes + 1]
  while #sizes > MOST_SIZES do
    table.remove(sizes, MOST_SIZES - 1)
  end
  if not sizes[1] then
    sizes = { PAIR, fewest_hosts(LARGE) <= hosts and LARGE or nil }
  end
  local chosen = "the groups have " .. table.concat(sizes, " and ")
  if too_large then
    local note = "groups of %d need %d nodes, so that there are two to compare; %s"
    table.insert(notes, note:format(too_large, fewest_hosts(too_large), chosen))
  elseif #asked > MOST_SIZES then
    table.insert(notes, ("a diagnosis takes %d sizes of group; %s"):format(MOST_SIZES, chosen))
  end
  return sizes
end

---Groups share an allocation, in which a total of tasks or GPUs would be spread over all nodes.
---@param candidate UnpinnedPoint
---@return table<string, any> resources
local function per_node(candidate)
  local wanted, size, resources = candidate.wanted, candidate.size or PAIR, {}
  if wanted.tasks and wanted.tasks % size == 0 then
    resources.tasks, resources.tasks_per_node = false, wanted.tasks // size
  end
  local gpus, kind = request.split_gpus(wanted.gpus)
  if gpus and gpus % size == 0 then
    resources.gpus = false
    resources.gpus_per_node = kind and ("%s:%d"):format(kind, gpus // size) or gpus // size
  end
  return resources
end

---@param context PlanContext
---@param partition? string
---@return number seconds
local function longest_time(context, partition)
  local longest, named = 0, tables.set(text.split(partition or "", ","))
  for _, known in ipairs(context.cluster:inventory().partitions or {}) do
    if named[known.name] or not partition and known.is_default then
      longest = math.max(longest, known.max_seconds or math.huge)
    end
  end
  return longest > 0 and longest or math.huge
end

---@param recipe Recipe
---@param given DiagnosisAim
---@return string name
local function metric_of(recipe, given)
  local metrics = recipe.metrics or {}
  local directed = tables.filter(tables.keys(metrics), function(name)
    return type(metrics[name]) == "table" and metrics[name].better
  end)
  local name = given.metric or not directed[2] and directed[1]
  if not name and directed[1] then
    problem.usage("choose the metric to go by with --metric: %s", table.concat(directed, " or "))
  elseif not name and recipe.parse then
    problem.usage("choose one of the parser's metrics with --metric; `tidemark parse` shows them")
  elseif not name then
    problem.usage('a diagnosis needs a metric with better = "higher" or "lower"; there is none')
  elseif metrics[name] and not tables.set(directed)[name] then
    problem.usage('the metric \'%s\' needs better = "higher" or "lower"', text.printable(name))
  elseif not metrics[name] and not (recipe.parse or recipe.telemetry) then
    local advice = text.suggest(name, tables.keys(metrics))
    problem.usage("--metric: the recipe has no metric '%s'; %s", text.printable(name), advice)
  end
  return name --[[@as string]]
end

---The recipe's repeats and packs give way to the rounds.
---@param plan Plan
function M.prepare(plan)
  if plan.backend ~= "slurm" then
    problem.usage("a diagnosis compares the nodes of a Slurm cluster, and this is no Slurm backend")
  end
  local own = plan.policy
  plan.policy = { repeats = 1, retries = RETRIES, warmup = own.warmup, is_held = true }
  plan.policy.seed, plan.policy.max_parallel = own.seed, own.max_parallel
end

---@param plan Plan  which gains its `diagnosis`
---@param context PlanContext
---@param variants Variant[]
---@param selection Selection
---@param given DiagnosisAim
---@return Variant[] variants  with one point each, the smallest first
function M.narrow(plan, context, variants, selection, given)
  local metric = metric_of(plan.recipe, given)
  local candidates, by_size = candidates_of(context, variants, selection), {}
  if not candidates[1] then
    selection:fail_as_empty()
  end
  check_one_kind_of_work(candidates)
  for _, candidate in ipairs(candidates) do
    by_size[candidate.size or false] = candidate
  end
  by_size[false] = nil
  local first = candidates[1]
  local hosts, unusable = hosts_of(context, first)
  if not (hosts[1] or next(unusable)) then
    problem.usage("no node fits the request; check its partition, constraint and GPUs")
  end
  local asked = given.is_bundled and {} or tables.keys(by_size)
  asked[#asked + 1] = tables.any(candidates, tables.field("is_of_all")) and #hosts or nil
  table.sort(asked)
  local sizes = sizes_for(asked, #hosts, plan.notes)
  if #hosts < fewest_hosts(sizes[1]) then
    local others = tables.map(tables.keys(unusable), function(name)
      return ("; %s %s"):format(name, unusable[name])
    end)
    local smallest = asked[1] == 1 and 1 or sizes[1]
    problem.usage(
      "a diagnosis in groups of %d needs %d nodes, and the request leaves %d%s",
      smallest,
      fewest_hosts(smallest),
      #hosts,
      text.printable(table.concat(others, "", 1, math.min(#others, 3)))
    )
  end
  local seconds = 0
  for _, size in ipairs(sizes) do
    local wanted = (by_size[size] or first).wanted
    seconds = math.max(
      seconds,
      wanted.time or math.min(DEFAULT_TIME, longest_time(context, wanted.partition))
    )
  end
  plan.diagnosis = {
    rounds_per_job = math.floor(math.max(2, math.min(USUAL_ROUNDS, USUAL_TIME // seconds))),
    points = {},
    hosts = hosts,
    unusable = unusable,
    switches = topology.of(plan.cluster, hosts, first.wanted.partition),
    metric = metric,
    key = given.key,
    threshold = given.threshold,
    seed = plan.policy.seed,
    warmup = plan.policy.warmup,
  }
  -- The other nodes are excluded, so that builds and {{nodes.cpus}} go by the listed ones alone.
  local fitting = tables.map(context.cluster:candidates(first.wanted), tables.field("name"))
  local others = first.listed and tables.without(fitting, first.listed) or {}
  return tables.map(sizes, function(size)
    local candidate = by_size[size] or first
    local resources = tables.merge(per_node(candidate), { count = size })
    resources.exclude = others[1] and tables.extend(tables.merge(others), first.wanted.exclude)
    resources.time = math.ceil(seconds) .. "s"
    local variant = unpinned(candidate.variant, resources)
    variant.params = tables.merge(variant.params)
    for name, value in pairs(candidate.given) do
      variant.params[name] = { value = markers.axis({ value }), place = variant.params[name].place }
    end
    return variant
  end)
end

---@param wanted Request
---@return string text  that is equal for requests which one allocation can serve
local function on_each_node(wanted)
  return text.canonical(tables.merge(wanted, { count = 0 }))
end

---Checks that one allocation can serve all the points.
---@param plan Plan
function M.complete(plan)
  local diagnosis, first = assert(plan.diagnosis), plan.points[1]
  diagnosis.points = tables.map(plan.points, function(point)
    local why = point.skip or launch.why_not_shared(point.request)
    if why then
      problem.usage("the recipe cannot run in groups of %d: %s", point.nodes.count, why)
    elseif on_each_node(point.request) ~= on_each_node(first.request) then
      local cause = "groups of %d and of %d ask for different resources on each node, so they "
        .. "cannot share an allocation; choose one size with --resource count=N"
      problem.usage(cause, first.nodes.count, point.nodes.count)
    end
    return { size = point.nodes.count, build = point.build }
  end)
  local whole = tables.merge(first.request, { count = #diagnosis.hosts })
  local limits = plan.cluster:limits()
  local excess = limits and limits.exceeded(whole)
  if excess then
    local cause = "a diagnosis holds all %d nodes in one job, but %s; ask for fewer, or for less"
    problem.usage(cause, whole.count, excess)
  end
end

return M
