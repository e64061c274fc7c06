local simulation = require "spec.run.engine.simulation"
local tables = require "tidemark.util.tables"

local CANDIDATES, STEPS, OPENING = 12, 7, 2

local function invent()
  local case = simulation.invent()
  local templates = case.points
  case.points, case.builds = {}, simulation.pick({ false, 1, CANDIDATES })
  for index = 1, CANDIDATES do
    local point = tables.merge(simulation.pick(templates), { score = { reward = math.random() } })
    point.build = case.builds and math.random(case.builds)
    point.search = { place = { index / CANDIDATES }, build = point.build }
    point.search.role = index > OPENING and (index > STEPS and "spare" or "tentative") or nil
    case.points[index] = point
  end
  case.policy.search = { axes = { { name = "x", ordered = true } }, parallel = math.random(3) }
  return case
end

local function check_search(case, state, seen)
  local measured = tables.filter(state.trials, function(trial)
    return trial.kind == "trial"
  end)
  local by_point = tables.group(measured, tables.field("point"))
  assert(#by_point == STEPS, "a point was taken twice")
  for _, trials in ipairs(by_point) do
    assert(#trials == case.policy.repeats, "the trials of a step are on different points")
    seen.spare = seen.spare or trials[1].point > STEPS or nil
  end
  for _, trial in ipairs(measured) do
    local point, link = case.points[trial.point], trial
    while link.after do
      link = link.after
      assert(link.kind == "build" or link.point == trial.point, "another point warmed it up")
    end
    if trial.status == "passed" then
      assert(trial.verdict.score.reward == point.score.reward, "it was moved after it had run")
      assert(not point.build or link.id == "build-" .. point.build, "it ran without its build")
    end
  end
end

describe("a search under random faults", function()
  it("takes each point once, with its own build, and can be completed after failures", function()
    local fates = simulation.each_seed(120, function(seen)
      local case = invent()
      local state, cluster, journal = simulation.run(case, seen)
      check_search(case, state, seen)
      state = simulation.repeat_failures(case, cluster, journal)
      check_search(case, state, seen)
      assert(state.counts.passed == STEPS * case.policy.repeats, "it could not be completed")
    end)
    local all = "build cancelled dependency exit node_failure passed preempted rejected requeued "
    assert.equal(all .. "spare timeout", fates)
  end)
end)
