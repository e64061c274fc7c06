-- The shapes that the run folder's JSON must have. A shape may only ever become more lenient, since
-- the folders of every release have to open. Each record lists its required fields first.
local S = require "tidemark.run.store.shape"
local limits = require "tidemark.recipe.limits"
local tables = require "tidemark.util.tables"

local M = {}

local text, name, number, boolean = S.text, S.name, S.number, S.boolean
local list, map, record = S.list, S.map, S.record

local count, index = S.integer(0), S.integer(1)
local names = list(name)
local word = S.either(text, number)
local key = map(S.either(word, boolean))

---These ranges allow times up to the year 33,000, and keep sums from overflowing.
local instant, seconds, amount = S.between(0, 1e12), S.between(-1e15, 1e15), S.between(-1e99, 1e99)
local cost = map(amount)

local better = S.choice("higher", "lower")
local status = S.choice("pending", "passed", "failed", "cancelled", "skipped")
local precision = record({ min = index, share = number }, { metric = text, is_gated = boolean })

local search_rules = record({
  method = S.choice("grid", "random", "bayes"),
  steps = index,
  candidates = index,
  seed = count,
  rerun = record({ params = list(text), words = list(text) }, { by_id = boolean }),
}, {
  metric = text,
  parallel = index,
  axes = list(record({ name = text }, { ordered = boolean })),
})

local policy = record({ repeats = index, warmup = count, retries = count }, {
  precision = precision,
  seed = count,
  max_parallel = index,
  jobs = index,
  pack = index,
  is_held = boolean,
  search = search_rules,
  is_checked = boolean,
  is_acceptance = boolean,
})

local metric_settings = record({}, {
  match = text,
  json = text,
  from = text,
  file = name,
  reduce = S.choice("last", "first", "min", "max", "mean", "median", "sum", "count", "all"),
  skip = count,
  skip_each = count,
  across = S.choice("min", "max", "mean", "median", "sum", "all"),
  group = S.either(name, index),
  notation = S.choice("plain", "si", "binary", "duration", "decimal_point", "decimal_comma"),
  scale = number,
  unit = text,
  better = better,
  optional = boolean,
  hidden = boolean,
})

local parse_entry = record(
  {},
  { format = name, file = name, prefix = text, model = text, division = text }
)

local expectation = record({ metric = text }, {
  min = number,
  max = number,
  value = number,
  tolerance = S.either(text, number, list(word)),
  unit = text,
  key = key,
  params = map(),
  nodes = map(),
  label = word,
  environment = text,
  class = text,
  site = text,
  where = text,
  has_functions = boolean,
  position = text,
})

M.references =
  list(record({ path = name, sha256 = text, named_by = text, expect = list(expectation) }))

local objective = record({}, {
  metric = text,
  key = key,
  reduce = S.choice("mean", "median", "min", "max"),
  reward = S.choice("identity", "inverse", "negative"),
})

local helper = record({ by = name, name = name, path = name, file = name, sha256 = text })

local MEASURE_OPTIONS = {
  expect = list(expectation),
  parse = list(parse_entry),
  unranked = text,
  acceptance = record({}, { compare = list(text), device = text, threshold = word }),
  search = objective,
  telemetry = record({}, { interval = number, from = text, to = text }),
  has_functions = boolean,
  references = record({ file = name, sha256 = text }),
  given_references = names,
  name = text,
  source = record(
    { file = name, path = name, sha256 = text, digest = text },
    { imported = names, member = text, root = name, helpers = list(helper) }
  ),
  paths = names,
  select = text,
  failure = text,
  files = map(map(name)),
  positions = map(text),
  member = text,
}

local member_measure = record({ metrics = map(metric_settings) }, MEASURE_OPTIONS)
local measure = record(
  { metrics = map(metric_settings) },
  tables.merge(MEASURE_OPTIONS, { members = map(member_measure) })
)

---Every format keeps these fields, so that an older Tidemark can say why it cannot read the rest.
M.any_manifest = record({ format = index, tidemark = text })

local site = record({}, {
  name = text,
  commands = map(name),
  patience = map(word),
  on_finish = record({ argv = names, dir = name, seconds = S.between(0, 2 ^ 31) }),
})

M.manifest = record({
  run = text,
  name = text,
  tags = map(text),
  created = instant,
  uid = count,
  host = text,
  path = name,
  inode = number,
  job_name = name,
  backend = name,
  site = site,
  policy = policy,
  secrets = names,
  measure = measure,
}, {
  description = text,
  user = text,
  birth = text,
  paired = record({ axis = text, threshold = S.between(0, 1e99) }),
  against = record(
    { error_rate = S.between(1e-9, 0.5), ignore = list(text) },
    { threshold = word, left_out = names }
  ),
  is_diagnosis = boolean,
  anchored = boolean,
  prices = record({}, {
    rules = list(map()),
    has_functions = boolean,
    source = record({ path = name, sha256 = text }),
  }),
})

local gpus = S.either(name, index)

local request = record({}, {
  partition = name,
  account = name,
  qos = name,
  reservation = name,
  constraint = name,
  -- "any" occurs in a request that serves only as the `group` of points that share an allocation.
  nodelist = S.either(S.choice("any"), names),
  exclude = names,
  exclusive = S.either(name, boolean),
  time = seconds,
  count = index,
  max_count = index,
  tasks = index,
  tasks_per_node = index,
  cpus_per_task = index,
  cpus_per_node = index,
  memory = count,
  memory_per_cpu = count,
  gpus = gpus,
  gpus_per_node = gpus,
  gpus_per_task = gpus,
  gres = name,
  sbatch = names,
})

local point = record({
  id = name,
  request = index,
  group = index,
  params = map(),
  nodes = record({}, { label = word, environment = text, count = index, hosts = names }),
}, {
  class = text,
  span = count,
  script = name,
  default_partition = name,
  member = text,
  guest = boolean,
  steps = index,
  standby = boolean,
  digest = text,
  revision = index,
  replaced = boolean,
  expected_failure = text,
  environment = record({ name = text }, {}),
  metric_files = map(name),
  pairing = record({ group = name, value = text }, { is_base = boolean }),
  search = record({}, {
    predicted = number,
    place = list(number),
    role = S.choice("tentative", "spare"),
    build = index,
  }),
  container = record({ image = text }, { digest = text, runtime = text }),
  datasets = map(record({ source = text }, { digest = text })),
})

local scaling = record({
  metric = text,
  over = text,
  curves = list(record({ title = text, at = map(S.between(1 / limits.SCALE, limits.SCALE)) })),
}, { member = text, kind = S.choice("weak", "strong") })

M.plan = record({
  points = list(point),
  builds = list(
    record(
      { id = name, request = index, group = index },
      { member = text, digest = text, revision = index, replaced = boolean }
    )
  ),
  requests = list(request),
  assets = list(record({ kind = text, source = text, path = name, method = name })),
}, { scalings = list(scaling) })

M.invocation = record({
  root = name,
  files = map(
    record({ sha256 = text }, { code = text, users = map(boolean), callers = map(boolean) })
  ),
}, {
  options = record({}, {
    added = list(record({ field = S.choice("params", "resources"), name = text })),
    resources = map(),
  }),
  site = record({ path = name, text = text, file = name }),
  repeats = index,
  left_out = names,
  dirs = map(name),
})

M.cancel_request = record({ cancel = S.either(S.choice("all"), list(index)) })

local host_facts = record({ host = text }, {
  cpu = text,
  kernel = text,
  gpus = list(text),
  driver = text,
  record = map(text),
})

local required = record({}, { min = number, max = number, value = number })

M.metric = record(
  { name = text, key = key, value = number },
  { unit = text, better = better, hidden = boolean, required = required }
)

local metrics = list(M.metric)

local detail = record({}, {
  hosts = list(text),
  hardware = list(host_facts),
  seconds = seconds,
  peak_memory_bytes = count,
  peak_memory_sampled = boolean,
  metrics = metrics,
  unranked = text,
  warnings = list(text),
})

local charge_detail = record({}, {
  allocations = list(map()),
  per_hour = cost,
  nodes = number,
  shares = list(amount),
})

local trial = S.either(name, index)
local trials = list(trial)
local declared_trials = list(S.tuple(trial, index, S.integer(-(1 << 31)), S.optional(trial)))
local score = record({}, { value = number, unit = text, reward = number })

local charge = record(
  { element = count },
  { cost = cost, estimated = boolean, why = text, expires = instant }
)

local new_verdict = record({ trial = trial, serial = index, status = status }, {
  reason = text,
  message = text,
  expected_failure = text,
  unranked = text,
  warnings = list(text),
  score = score,
  watched = map(number),
})

local reading = record({ clock = text, seconds = seconds })

M.any_event = record({ event = text })

---The shape of each event, by the name in its field `event`.
---@type table<string, core.Shape>
M.events = {
  member = record({ id = text }, {
    after = list(text),
    after_start = list(text),
    after_end = list(text),
    until_done = list(text),
    fail_fast = boolean,
    suite = record({ id = text }, { max_parallel = index }),
    policy = policy,
  }),
  declare = record({ trials = declared_trials }, { member = text, precision = precision }),
  step = record({ trials = trials }),
  choose = record({ trial = trial, point = index }, { build = index }),
  submit = record(
    { name = name, time = instant, jobs = list(trials) },
    { awaits = list(text), follows = list(text), rounds = list(index), width = index }
  ),
  accept = record({ name = name, id = name }, { cluster = name, at = reading }),
  withdraw = record({ name = name }),
  missed = record({ trials = trials }),
  gone = record({ trials = trials }, { time = instant, at = reading }),
  completing = record({ trials = trials }, { at = reading }),
  verdict = record({ trial = trial, serial = index, status = status }, {
    reason = text,
    message = text,
    counts = boolean,
    fault = boolean,
    is_external = boolean,
    expected_failure = text,
    job = text,
    allocation = text,
    turn = count,
    score = score,
    watched = map(number),
    evidence = record(
      { seconds = seconds },
      { value = number, better = better, unit = text, lack = text }
    ),
    detail = detail,
  }),
  stop = record(
    { trials = trials, status = status },
    { reason = text, message = text, expected_failure = text }
  ),
  reopen = record({ trials = trials }),
  charge = record({
    name = name,
    jobs = list(charge),
  }, { detail = list(charge_detail) }),
  budget = record({ amounts = map(number) }),
  usage = record({ trial = trial, serial = index }, { detail = detail }),
  reparse = record({
    measure = measure,
    verdicts = list(new_verdict),
  }, { detail = list(metrics) }),
}

local events = M.events

local cause = record({
  kind = S.choice("node", "link", "switch"),
  hosts = names,
  groups = count,
  slow = count,
  failed = count,
}, { switch = text, change = amount, ci = S.tuple(amount, amount), least_size = index })

events.diagnose = record({
  hosts = names,
  unusable = map(text),
  points = list(record({ size = index }, { build = index })),
  rounds_per_job = index,
  metric = text,
  threshold = S.between(0, 1e99),
  seed = count,
  warmup = count,
}, { switches = map(list(text)), key = key })
events.round = record({ trials = declared_trials, hosts = list(names) })
events.hold = record({ name = name, time = instant, request = request })
events.hand_over = record({ trials = trials })
events.release = M.any_event
events.lose = record({ hosts = map(record({ why = text }, { has_died = boolean })) })
events.conclude = record({
  rounds = count,
  findings = list(cause),
  suspects = list(cause),
  untested = names,
  kinds = list(
    record(
      { size = index, span = count, groups = count, failed = count },
      { median = number, noise = number }
    )
  ),
  pairs_met = count,
}, { stopped = record({ reason = text, message = text }) })

events.revise = record({
  number = index,
  manifest = record(
    { path = name, site = site, policy = policy, secrets = names, measure = measure },
    { anchored = boolean }
  ),
}, {
  members = list(events.member),
  replaced = trials,
  requests = map(request),
  declare = list(events.declare),
  step = list(events.step),
  stop = list(events.stop),
  reopen = list(events.reopen),
  measure = measure,
  verdicts = list(new_verdict),
  detail = list(metrics),
})

return M
