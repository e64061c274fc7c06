-- How trials that share an allocation are put into rounds and jobs.
local core = require "tidemark.core"
local decide = require "tidemark.run.engine.decide"
local pairing = require "tidemark.run.engine.pairing"
local schedule = require "tidemark.run.engine.schedule"
local states = require "tidemark.run.engine.state"
local tables = require "tidemark.util.tables"

-- The order is that of a plan: one host stands still, and the others move round by one place.
local function all_pairs(count)
  local groups = {}
  for round = 0, count - 2 do
    groups[#groups + 1] = { "n" .. round, "n" .. count - 1 }
    for step = 1, count // 2 - 1 do
      local one, other = (round + step) % (count - 1), (round - step) % (count - 1)
      groups[#groups + 1] = { "n" .. one, "n" .. other }
    end
  end
  return groups
end

local function constant(value)
  return function()
    return value
  end
end

local function decision_on(groups, limits, policy)
  local units = tables.map(groups, function(hosts)
    local request = { time = 58, nodelist = hosts, count = #hosts }
    return { group = 1, guest = true, steps = 3, request = request, pairing = hosts.pairing }
  end)
  local function unit_of(trial)
    return units[trial.point]
  end
  local state = states.new(true)
  policy = tables.merge({ repeats = 1, warmup = 0, seed = 1 }, policy)
  for _, event in ipairs(schedule.events(units, policy)) do
    state:apply(event)
  end
  pairing.join(state, unit_of)
  local defaults = { window = 1000, pack = 100, array = constant(1000), steps = constant(40000) }
  defaults.longest = constant(math.huge)
  return decide.next(unit_of, state, tables.merge(defaults, limits))
end

local function sizes(decision)
  return tables.map(decision.batches, function(batch)
    return table.concat(batch.jobs[1].rounds, " ")
  end)
end

describe("rounds", function()
  it("are 511 for all pairs of 512 hosts", function()
    local numbers = core.rounds.assign(all_pairs(512))
    assert.same({ 130816, 511 }, { #numbers, #tables.keys(tables.set(numbers)) })
  end)

  it("never have a host twice, and no group could have had an earlier one", function()
    math.randomseed(16)
    for _ = 1, 30 do
      local groups, busy = {}, {}
      for index = 1, math.random(400) do
        groups[index] = { "a" .. math.random(3), "b" .. math.random(9), "c" .. math.random(30) }
      end
      for index, number in ipairs(core.rounds.assign(groups)) do
        local first = 1
        while
          tables.any(groups[index], function(host)
            return busy[host .. " " .. first]
          end)
        do
          first = first + 1
        end
        assert.equal(first, number)
        for _, host in ipairs(groups[index]) do
          busy[host .. " " .. number] = true
        end
      end
    end
  end)

  it("of all repeats share one job, whose time limit counts rounds", function()
    local decision = decision_on(all_pairs(6), {}, { repeats = 2 })
    assert.same({ ("3 "):rep(9) .. "3" }, sizes(decision))
    local request = decision.batches[1].request
    assert.same({ 6, 10 * 60 + 30 }, { request.count, request.time })
  end)

  it("fill further jobs, one after another, beyond pack, the time or the steps", function()
    local limits = { { pack = 2 }, { longest = constant(150) }, { steps = constant(20) } }
    for _, limit in ipairs(limits) do
      local decision = decision_on(all_pairs(6), limit)
      assert.same({ "3 3", "3 3", "3" }, sizes(decision))
      assert.equal(decision.batches[2], decision.batches[3].waits_for_wave[1])
    end
  end)

  it("are no wider than -j, and then leave no room for another job", function()
    local decision = decision_on(all_pairs(6), { window = 2, parallel_jobs = 2, pack = 4 })
    assert.same({ "2 1 2 1" }, sizes(decision))
  end)

  it("are run as far as a budget goes", function()
    local left = 3
    local decision = decision_on(all_pairs(6), {
      admit = function(job)
        if #job.rounds > left then
          return { status = "skipped" }
        end
        left = left - #job.rounds
        return true
      end,
    })
    assert.same({ "3 3 3" }, sizes(decision))
    assert.equal(6, #tables.flat_map(decision.stops, tables.field("trials")))
  end)

  it("keep apart the trials that take turns, even on different hosts", function()
    local groups = {}
    for index, name in ipairs({ "x", "x", "y", "y" }) do
      groups[index] = { "n" .. index, pairing = { group = name } }
    end
    local job = decision_on(groups, {}).batches[1].jobs[1]
    assert.same(
      { { 2, 2 }, { 1, 3, 2, 4 } },
      { job.rounds, tables.map(job, tables.field("point")) }
    )
  end)
end)
