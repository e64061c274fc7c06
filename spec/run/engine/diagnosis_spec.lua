-- The real driver and inference against a simulated cluster with planted faults.
local diagnoses = require "tidemark.results.diagnosis"
local diagnosis = require "tidemark.run.engine.diagnosis"
local drivers = require "tidemark.run.engine.driver"
local fabrics = require "spec.support.fabric"
local held_cluster = require "spec.run.engine.held_cluster"
local json = require("tidemark.core").json
local shape = require "tidemark.run.store.shape"
local shapes = require "tidemark.run.store.shapes"
local states = require "tidemark.run.engine.state"
local tables = require "tidemark.util.tables"
local words = require "tidemark.report.terminal.diagnosis"

local HOUR = 3600

local function noiseless()
  return 1
end

-- Options: `hosts`, `faults`, `fabric` for more of its options, `settings`, and the hooks
-- `crashes`, `on_tick`, `on_start`, `admit` and `judge`.
local function create(options)
  math.randomseed(1)
  local case = tables.merge(options, { told = {} })
  local of_fabric = tables.merge({ faults = options.faults, noise = noiseless }, options.fabric)
  case.fabric = fabrics.new(options.hosts or 8, of_fabric)
  local settings = tables.merge({
    hosts = case.fabric.hosts,
    switches = case.fabric.switches,
    unusable = {},
    points = tables.map(case.fabric.sizes, function(size)
      return { size = size, build = options.build }
    end),
    rounds_per_job = 4,
    metric = "rate",
    threshold = 0.05,
    seed = 1,
    warmup = 0,
  }, options.settings)
  case.journal = tables.map(diagnosis.events(settings), json.encode)
  case.cluster = held_cluster.new(case)
  return case
end

local function replay(case)
  local state = states.new(true, "clock")
  for _, line in ipairs(case.journal) do
    local event = json.decode(line)
    assert.is_nil(shape.complaint(shapes.events[event.event], event))
    state:apply(event)
  end
  return state
end

local function new_driver(case)
  local cluster = case.cluster
  case.drivers = (case.drivers or 0) + 1
  local function now()
    return cluster.time
  end
  return drivers.new({
    state = replay(case),
    policy = { retries = 3, max_parallel = case.max_parallel },
    name = "run." .. case.drivers,
    session = cluster,
    unit_of = function(trial)
      return { group = trial.point, request = { time = 4 * HOUR }, steps = 1 }
    end,
    write = function(event)
      cluster:maybe_crash()
      table.insert(case.journal, json.encode(event))
      cluster:maybe_crash()
    end,
    inspect = function(attempt)
      return cluster:inspect(attempt)
    end,
    fence = function(attempt)
      return cluster:fence(attempt)
    end,
    measure = function(trial, serial)
      local value = cluster:value_of(trial, serial)
      local metrics = { { name = "rate", key = {}, value = value, better = "higher" } }
      return case.judge and case.judge(metrics) or { status = "passed" }, metrics
    end,
    now = now,
    date = now,
    has_requests = function() end,
    checkpoint = function() end,
    tell = function(message)
      table.insert(case.told, message)
    end,
  })
end

local function one_pass(case, driver)
  local function limits()
    local function constant(value)
      return function()
        return value
      end
    end
    local offered = { window = 10, array = constant(1), longest = constant(math.huge) }
    offered.steps, offered.admit = constant(case.most_steps or math.huge), case.admit
    return offered
  end
  if case.on_tick then
    case.on_tick(case.cluster, driver)
  end
  driver:cancel_unwanted(driver:observe())
  repeat
    driver:advance(limits)
  until not diagnosis.look(driver, limits)
end

-- Returns the diagnosis as a later command reads it from the journal.
local function drive(case)
  local driver = new_driver(case)
  while driver.state.unfinished > 0 do
    assert(case.cluster.time < 10 * HOUR, "the diagnosis never ends")
    local ok, raised = pcall(one_pass, case, driver)
    assert(ok or raised == held_cluster.CRASH, raised)
    driver = ok and driver or new_driver(case)
    case.cluster:tick()
  end
  assert.is_true(tables.all(case.cluster.jobs, tables.field("ended")), "a job is left")
  case.state = replay(case)
  local folder = { manifest = { run = "run" }, path = "run" }
  return words.with_messages(diagnoses.of(folder, case.state))
end

local function go_on(case, ids)
  table.insert(case.journal, json.encode({ event = "reopen", trials = ids }))
  return drive(case)
end

local function names(found)
  return tables.map(found.findings, words.name)
end

local function groups_of(case)
  return tables.map(case.state.diagnosis.rounds, function(round)
    return tables.map(round, tables.field("hosts"))
  end)
end

local SLOW = { hosts = { "n3" }, loss = 0.3 }
local BROKEN = { hosts = { "n3" }, loss = 1 }

describe("a diagnosis", function()
  it("passes a sound cluster, in one job", function()
    local case = create({ fabric = { noise = fabrics.normal_noise(0.01) } })
    local found = drive(case)
    assert.same({ true, "", 28, 28 }, { found.ok, found.exclude, found.pairs_met, found.pairs })
    assert.same({ 1, found.rounds }, { #case.cluster.jobs, #case.told })
    assert.equal("round 1: 4 groups of 2", case.told[1])
  end)

  it("names a slow node with its effect, and a trial that shows it", function()
    local case = create({ faults = { SLOW } })
    local found = drive(case)
    assert.same({ false, "n3", { "node n3" } }, { found.ok, found.exclude, names(found) })
    assert.near(-0.3, found.findings[1].change, 1e-6)
    assert.is_true(tables.set(case.state.by_id[found.findings[1].trial].hosts).n3)
    assert.matches(
      "^node n3: rate %-30.0%% .*; slow in (%d+) of %1 groups",
      found.findings[1].message
    )
  end)

  it("names a switch, and a node that is slow only in large groups", function()
    local fabric = { leaf = 16, noise = fabrics.normal_noise(0.01) }
    local function report_on(fault)
      return words.report(drive(create({ hosts = 128, faults = { fault }, fabric = fabric })))
    end
    local report = report_on({ switch = "leaf2", loss = 0.2 })
    assert.matches("at fault: switch leaf2 %(n%[17%-32%]%)\n.*exclude=n%[17%-32%]$", report)
    assert.matches("groups of 2 across switches: median %S+ %(%-[12]%d.%d%% against those", report)
    report = report_on(tables.merge(SLOW, { least_size = 16 }))
    assert.matches("node n3: [^\n]*only in groups of 16 or more.*exclude=n3$", report)
  end)

  it("takes a crash for evidence, also in a warm-up", function()
    for warmup = 0, 1 do
      local case = create({ faults = { BROKEN }, build = 1, settings = { warmup = warmup } })
      local found = drive(case)
      assert.same({ "node n3" }, names(found))
      assert.matches("failed in (%d+) of %1 groups.*exit code 1", found.findings[1].message)
      assert.same(
        { warmup > 0, nil },
        { case.state.by_id["warmup-4"] ~= nil, case.state.by_id["warmup-5"] }
      )
    end
  end)

  it("stops a hang after minutes, though its limit is hours", function()
    local case = create({ faults = { BROKEN }, hang_seconds = 4 * HOUR })
    local found = drive(case)
    assert.same({ "node n3" }, names(found))
    assert.matches("no other group of its size took more than", found.findings[1].message)
    for _, run in ipairs(case.cluster.runs) do
      assert.is_true(run.ended - run.began < 180)
    end
  end)

  local function assert_none_stopped(options)
    local case = create(options)
    assert.same({ true, 0 }, { drive(case).ok, case.state.counts.failed })
  end

  it("does not count the time before a group starts, or in which its job is suspended", function()
    local function on_start(run)
      local wait = tables.set(run.hosts).n3 and 300 or 0
      run.began, run.due = run.began + wait, run.due + wait
    end
    assert_none_stopped({ on_start = on_start })
    local function on_tick(cluster)
      cluster.is_suspended = cluster.time > 40 and cluster.time < 400
    end
    assert_none_stopped({ on_tick = on_tick })
  end)

  it("lets groups take several times as long across switches", function()
    local function leaf_of(host)
      return (host:sub(2) - 1) // 10
    end
    local function on_start(run)
      run.due = run.began + (leaf_of(run.hosts[1]) == leaf_of(run.hosts[2]) and 50 or 300)
    end
    assert_none_stopped({ hosts = 20, fabric = { leaf = 10 }, on_start = on_start })
  end)

  it("is not ok if groups crash all over the cluster, though one crash may be chance", function()
    local function with_crashes(period)
      local calls = 0
      local function judge()
        calls = calls + 1
        return calls % period == 3 and { status = "failed", reason = "check", message = "bad" }
      end
      return drive(create({ hosts = 16, judge = judge }))
    end
    local found = with_crashes(11)
    assert.same({ false, {}, {} }, { found.ok, names(found), found.suspects })
    assert.matches("groups of 2 failed, and no one part explains it", words.report(found))
    assert.is_true(with_crashes(1000).ok)
  end)

  it("stops at a value of 0 where lower is better, and blames nobody", function()
    local function judge(metrics)
      metrics[1].better, metrics[1].value = "lower", metrics[1].value < 80 and 0 or 5
    end
    local found = drive(create({ faults = { SLOW }, judge = judge }))
    assert.same({ false, {}, "" }, { found.ok, found.suspects, found.exclude })
    assert.matches("^'rate' is 0 in trial %d, and a diagnosis needs", found.stopped.message)
  end)

  it("keeps a value that misses a bound", function()
    local function judge(metrics)
      return metrics[1].value < 80 and { status = "failed", reason = "expect" }
    end
    local finding = drive(create({ faults = { SLOW }, judge = judge })).findings[1]
    assert.same({ 0, finding.groups }, { finding.failed, finding.slow })
  end)

  it("has the same rounds wherever its drivers die, and runs no trial twice", function()
    local calm = create({ faults = { SLOW }, build = 1, settings = { warmup = 1 } })
    local expected = drive(calm)
    for period = 7, 40 do
      local calls = 0
      local function crashes()
        calls = calls + 1
        return calls % period == 0 and calls < 600
      end
      local case =
        create({ faults = { SLOW }, build = 1, settings = { warmup = 1 }, crashes = crashes })
      assert.same(expected, drive(case), period)
      assert.same(groups_of(calm), groups_of(case), period)
      assert.same({ true, #calm.cluster.runs }, { case.drivers > 3, #case.cluster.runs }, period)
    end
  end)

  it("runs a preempted round again, and blames nobody for it", function()
    local function on_tick(cluster)
      if cluster.time == 50 or cluster.time == 130 then
        local preempted = { status = "failed", reason = "preempted", fault = true }
        cluster:kill(cluster.jobs[#cluster.jobs], preempted)
      end
    end
    local case = create({ on_tick = on_tick })
    assert.same({ true, 3, 0 }, { drive(case).ok, #case.cluster.jobs, case.state.counts.failed })
  end)

  it("runs no more groups at once than max_parallel allows", function()
    local case = create({ faults = { SLOW }, max_parallel = 1 })
    assert.same({ "node n3" }, names(drive(case)))
    assert.equal(#case.cluster.runs, #case.cluster.jobs[1].rounds)
  end)

  it("asks for a new job before one has too many steps", function()
    local case = create({ most_steps = 10 })
    local found = drive(case)
    assert.same({ true, math.ceil(found.rounds / 2) }, { found.ok, #case.cluster.jobs })
  end)

  it("names a node that dies under it, and not its partner", function()
    for time = 20, 100, 10 do
      local function on_tick(cluster)
        cluster.down.n5 = cluster.time >= time and { why = "is down (power)", is_down = true }
          or nil
      end
      local case = create({ faults = { SLOW }, on_tick = on_tick })
      local found = drive(case)
      assert.same({ "node n3", "node n5" }, names(found), time)
      assert.same({ "n[3,5]", {}, 1 }, { found.exclude, found.untested, #case.cluster.jobs }, time)
      assert.matches("lost during the diagnosis, and is down %(power%)", found.findings[2].message)
    end
  end)

  it("does not wait for a node that is drained or reserved while its job is queued", function()
    for why, may_wait in pairs({ ["is drained (fan)"] = false, ["is reserved"] = true }) do
      local settings = { unusable = { n9 = "is down (disk)" } }
      local case = create({ settings = settings, may_wait = may_wait })
      local submit = case.cluster.submit
      function case.cluster:submit(...)
        self.down.n5 = { why = why }
        return submit(self, ...)
      end
      local found = drive(case)
      assert.same({ false, {}, 2 }, { found.ok, names(found), #case.cluster.jobs })
      assert.same({ n5 = why, n9 = "is down (disk)" }, found.why_untested)
    end
  end)

  it("ends, and is not ok, however few nodes are left", function()
    for dead = 1, 4 do
      local function on_tick(cluster)
        for index = 1, cluster.time >= 40 and dead or 0 do
          cluster.down["n" .. index] = { why = "is down", is_down = true }
        end
      end
      local found = drive(create({ hosts = 4, on_tick = on_tick }))
      assert.same({ false, dead }, { found.ok, #found.findings })
    end
  end)

  it("shortens its job for a budget, says what is open, and goes on with more", function()
    local case = create({ faults = { SLOW }, most_steps = 12 })
    function case.admit(_, held)
      local fits = held.request.time < 9 * HOUR and not case.cluster.jobs[1]
      return fits or { status = "skipped", reason = "budget", message = "too dear" }
    end
    local found = drive(case)
    assert.equal(8, case.cluster.jobs[1].request.time // HOUR)
    assert.same({ false, 3, "budget" }, { found.ok, found.rounds, found.stopped.reason })
    assert.matches("n3", words.report(found))
    case.admit = nil
    found = go_on(case, require("tidemark.cost.budget").to_reopen(case.state))
    assert.same({ { "node n3" } }, { names(found), found.stopped })
  end)

  it("is not ok when it is cancelled, even between two rounds", function()
    local case = create({})
    function case.on_tick(_, driver)
      driver:observe()
      if driver.state.counts.passed == 24 and driver.state.open == 0 then
        diagnosis.cancel(driver, "cancelled on request")
      end
    end
    local found = drive(case)
    assert.same({ false, 6, "cancelled" }, { found.ok, found.rounds, found.stopped.reason })
    case.on_tick = nil
    assert.is_true(go_on(case, diagnosis.to_repeat(case.state)).ok)
  end)

  it("holds a failed build against no node, and goes on when it is mended", function()
    local case = create({ build = 1, build_fails = true })
    local found = drive(case)
    assert.same({ false, {}, "build" }, { found.ok, names(found), found.stopped.reason })
    case.build_fails = false
    assert.is_true(go_on(case, diagnosis.to_repeat(case.state)).ok)
  end)

  it("stops after one round if the metric is absent, or is a series", function()
    local found = drive(create({ settings = { metric = "rat" } }))
    assert.same({ false, 1, {} }, { found.ok, found.rounds, names(found) })
    assert.not_matches("failed", words.report(found))
    assert.matches("no metric 'rat'; did you mean 'rate'", found.stopped.message)

    local function judge(metrics)
      metrics[2] = tables.merge(metrics[1], { key = { size = 1024 }, value = 5 })
      metrics[1].key = { size = 8 }
    end
    found = drive(create({ judge = judge }))
    assert.matches("2 values %(size=8, size=1024%); choose one with %-%-key", found.stopped.message)
    found = drive(create({ judge = judge, settings = { key = { size = "1K" } } }))
    assert.is_true(found.ok)
    assert.near(5, found.kinds[1].median, 1e-9)
  end)

  it("passes no node by values that have no ratio", function()
    local function judge(metrics)
      metrics[1].value = -1 / metrics[1].value
    end
    local found = drive(create({ faults = { SLOW }, judge = judge }))
    assert.is_false(found.ok)
    assert.matches("a diagnosis needs values above 0$", found.stopped.message)
  end)

  it("blames the recipe and no node if every group fails", function()
    local found =
      drive(create({ fabric = { leaf = 8 }, faults = { { switch = "leaf1", loss = 1 } } }))
    assert.same({ false, 2, {}, "" }, { found.ok, found.rounds, names(found), found.exclude })
    assert.matches("the recipe may be at fault", found.stopped.message)
  end)
end)
