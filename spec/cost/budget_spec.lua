local budgets = require "tidemark.cost.budget"
local charges = require "tidemark.cost.charges"
local decide = require "tidemark.run.engine.decide"
local facts = require "spec.cost.facts"
local schedule = require "tidemark.run.engine.schedule"
local states = require "tidemark.run.engine.state"
local tables = require "tidemark.util.tables"

local function ids_of(trials)
  return tables.map(trials, tables.field("id"))
end

-- A run whose jobs can cost one EUR for each second of their time limits.
local function new_run(times, policy, budget)
  local points, run = {}, { state = states.new(), flying = {} }
  for index, time in ipairs(times) do
    points[index] = { group = time, request = { time = time } }
  end
  local state = run.state
  policy = tables.merge({ repeats = 1, warmup = 0 }, policy)
  for _, event in ipairs(schedule.events(points, policy)) do
    state:apply(event)
  end
  state:apply({ event = "budget", amounts = { EUR = budget } })
  local function unit_of(trial)
    return points[trial.point]
  end
  local function worst(request)
    return { EUR = request.time }
  end
  local function plenty()
    return 1000
  end

  function run.advance()
    local limits = { window = 1000, pack = policy.pack, array = plenty, longest = plenty }
    limits.admit = budgets.admission(state, unit_of, worst, function() end)
    local decision = decide.next(unit_of, state, limits)
    for _, stop in ipairs(decision.stops) do
      state:apply(tables.merge(stop.outcome, { event = "stop", trials = ids_of(stop.trials) }))
    end
    for _, batch in ipairs(decision.batches) do
      local name = "s" .. state.submitted
      state:apply({ event = "submit", name = name, jobs = tables.map(batch.jobs, ids_of) })
      for index, trials in ipairs(batch.jobs) do
        local job =
          { name = name, element = index - 1, trials = trials, limit = batch.request.time }
        table.insert(run.flying, job)
      end
    end
  end

  function run.finish(position, cost)
    local job = table.remove(run.flying, position)
    for _, trial in ipairs(job.trials) do
      local verdict = { trial = trial.id, serial = trial.serial, status = "passed", counts = true }
      state:apply(tables.merge(verdict, { event = "verdict" }))
    end
    run.advance()
    state:apply({
      event = "charge",
      name = job.name,
      jobs = { { element = job.element, cost = cost } },
    })
    run.advance()
  end

  run.advance()
  return run
end

describe("a budget", function()
  it("is never at risk, and skips only what cannot fit", function()
    for seed = 1, 200 do
      math.randomseed(seed)
      local times = {}
      for index = 1, math.random(6) do
        times[index] = 10 * math.random(3)
      end
      local policy = { repeats = math.random(4), warmup = math.random(0, 1) }
      policy.pack = seed % 3 == 0 and 2 or nil
      local budget, spent = math.random(20, 400), 0
      local run = new_run(times, policy, budget)
      for _ = 1, 100 do
        local at_risk = spent
        for _, job in ipairs(run.flying) do
          at_risk = at_risk + job.limit
        end
        assert.is_true(at_risk <= budget, "seed " .. seed)
        local position = run.flying[1] and math.random(#run.flying)
        if position then
          local cost = math.random(run.flying[position].limit)
          spent = spent + cost
          run.finish(position, { EUR = cost })
        else
          run.advance()
        end
      end
      assert.equal(0, run.state.unfinished, "seed " .. seed)
      for _, trial in ipairs(policy.pack and {} or run.state.trials) do
        assert.is_true(trial.status == "passed" or spent + times[trial.point] > budget)
      end
    end
  end)

  it("gives every point its first trial before any its second", function()
    local run = new_run({ 10, 20 }, { repeats = 3 }, 35)
    assert.same({ 1, 2 }, ids_of(tables.map(run.state:open_attempts(), tables.field("trial"))))
  end)

  it("counts a job that cannot be priced at its worst", function()
    local run = new_run({ 10 }, { repeats = 2 }, 15)
    run.finish(1, nil)
    assert.equal("budget", run.state.by_id[2].verdict.reason)
    assert.same({ 2 }, budgets.to_reopen(run.state))
  end)
end)

describe("the charge of a job", function()
  local request = { partition = "all", time = 3600, gpus_per_node = 2 }

  local function charge(found, times)
    local job = { request = request, times = times, allocations = found.allocations }
    return charges.of(facts.model(), job, 0)
  end

  it("adds up each time that Slurm started it", function()
    local held = { partition = "all", tres = "billing=21,cpu=1,gres/gpu=2,node=1", seconds = 1800 }
    local made = charge({ allocations = { held, held, { seconds = 0 } } }, {})
    assert.same({ { billing = 21 }, nil }, { made.cost, made.estimated })
  end)

  it("is an estimate without a record: the measured time, or the limit if it was killed", function()
    local measured = charge({}, { { started = true, seconds = 1800 } })
    assert.same({ { billing = 10.5 }, true }, { measured.cost, measured.estimated })
    assert.same({ billing = 21 }, charge({}, { { started = true } }).cost)
    assert.same({}, charge({}, { { started = false } }).cost)
  end)

  it("is shared out in a pack by time, and one that was cut short has the rest", function()
    local times = { { started = true, seconds = 10 }, { started = true }, { started = false } }
    assert.same({ 0.25, 0.75, 0 }, charges.shares(times, 40))
  end)
end)
