-- The verdict on each node, from made-up trials.
local acceptance = require "tidemark.results.acceptance"
local made_up = require "spec.results.made_up_checks"
local overviews = require "tidemark.results.overview"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local judge = made_up.judge

-- A letter for each node: accepted, Faulty or ? for not tested.
local function letters(points, rules)
  local verdict = judge(points, rules)
  local found = table.concat(tables.map(verdict.nodes, function(node)
    return ({ accepted = "a", faulty = "F", untested = "?" })[node.status]
  end))
  assert.equal(found:find("^a+$") ~= nil, verdict.ok)
  return found
end

local function singles(figures, fields)
  local points = {}
  for index, figure in ipairs(figures) do
    points[index] = tables.merge({ "n" .. index, figure }, fields)
  end
  return points
end

local function ring(size, slow)
  local points = {}
  for first = 1, size do
    local second = first % size + 1
    local figure = (slow[first] or slow[second]) and 50 or 100
    points[first] = { ("n%d,n%d"):format(first, second), figure, member = "pairs" }
  end
  return points
end

local function drivers(versions)
  local points = singles(tables.map(versions, function()
    return 1
  end))
  for index, version in ipairs(versions) do
    points[index].record = { driver = version }
  end
  return points
end

describe("the verdict on nodes", function()
  it("fails a node that is slower than its peers by more than the threshold", function()
    assert.equal("aaa", letters(singles({ 100, 95, 100 })))
    assert.equal("aFa", letters(singles({ 100, 94.9, 100 })))
    assert.equal("aF", letters(singles({ 100, 90 })))
    assert.equal("aa", letters(singles({ 100, 90 }), { threshold = "10%" }))
    assert.equal("Fa", letters(singles({ 100, 90 }, { better = "lower" })))
    assert.equal("aaF", letters(singles({ 0, 0, 1 }, { better = "lower" })))
  end)

  it("is not led by a slow majority, nor by one fast node", function()
    assert.equal("FFa", letters(singles({ 70, 70, 100 })))
    assert.equal("aaa", letters(singles({ 100, 100, 108 })))
    assert.equal("aaaaa", letters(singles({ 100, 100, 100, 100, 150 })))
  end)

  it("blames no node for the noise among thousands of figures, and passes no slow one", function()
    math.randomseed(16)
    local verdict = judge(made_up.cluster(128, 0.015, 0.15))
    assert.equal("n1", verdict.exclude)
    assert.is_true(verdict.counts.untested <= 2)
    assert.matches("^passed beyond the threshold, .*%(down to %d.%d%% worse%)", verdict.notes[2])
  end)

  it("excuses a loss only as far as the better nodes scatter", function()
    local function last_of(step, last, others)
      local figures = {}
      for index = 1, 100 do
        figures[index] = (others and others(index) or 100) + step * (index % 11 - 5)
      end
      return letters(singles(tables.extend(figures, { last }))):sub(-1)
    end
    assert.same({ "F", "a", "?", "F" }, {
      last_of(0.1, 94),
      last_of(0.7, 94),
      last_of(0.7, 90.5),
      last_of(0.7, 80),
    })
    assert.equal("?", last_of(3, 89))
    for _, others in ipairs({ { 40, 93 }, { 15, 109 } }) do
      local found = last_of(0.1, 93, function(index)
        return index <= others[1] and others[2]
      end)
      assert.equal("F", found)
    end
  end)

  it("fails a node for heat, and says where a gap in telemetry could hide that", function()
    local points = singles({ 100, 100, 100 }, { telemetry = {} })
    points[1].metrics = { { name = "throttled", key = {}, value = 0, hidden = true } }
    points[2].metrics = {}
    points[3].throttled, points[3].warnings = true, { "throttled: heat slowed down GPU-1" }
    assert.equal("aaF", letters(points))
    local verdict = judge(points)
    assert.equal("bw: heat slowed down GPU-1", verdict.nodes[3].message)
    assert.matches("^heat could have gone unseen, .*: bw on n2$", verdict.notes[2])
  end)

  it("shows no check as passed in the overview if a node has not passed it", function()
    local points = tables.extend(singles({ 100, 50, 100 }), drivers({ "590", "535" }))
    points[4].member, points[5].member = "inventory", "inventory"
    local results, state = made_up.results(points)
    local source = require("tidemark.results").source(results, "r")
    source.status.acceptance = acceptance.of(results, state)
    assert.same(
      { "passed", "failed", "passed", "skipped", "skipped" },
      tables.map(overviews.trials(results), overviews.status_of)
    )
  end)

  it("names one slow GPU, and says what it was held to", function()
    local verdict = judge(singles({ { 100, 100 }, { 100, 80 }, { 100, 100 } }))
    assert.equal("bw: rate at gpu=1 is 80 against 100 on its peers", verdict.nodes[2].message)
    assert.equal("n2", verdict.exclude)
    local check = verdict.nodes[2].checks[1]
    local value = check.values[2]
    assert.same({ 2 }, check.trials)
    assert.same(
      { 80, 100, "peers", "faulty" },
      { value.value, value.peers, value.basis, value.status }
    )
    assert.same({ "judged only against peers, since no figure is required: bw" }, verdict.notes)
  end)

  it("compares the devices of a point without peers, if they are named", function()
    assert.equal("F", letters(singles({ { 100, 80 } }), { device = "gpu" }))
    assert.equal("a", letters(singles({ { 100, 80 } })))
    assert.matches("^measured but not judged", judge(singles({ 100 })).notes[1])
  end)

  it("holds a figure to its peers even if it meets what is required", function()
    local points = singles({ 100, 80, 100 }, { required = { min = 50 } })
    assert.equal("aFa", letters(points))
    assert.same({}, judge(points).notes)
  end)

  it("compares no figures of different GPUs, and misses no GPU", function()
    local points = singles({ 100, 100, 50, 50 }, { gpus = { "H100" } })
    points[3].gpus, points[4].gpus = { "A100" }, { "A100" }
    assert.equal("aaaa", letters(points))
    assert.equal("a?a", letters(singles({ { 100, 100 }, { 100 }, { 100, 100 } })))
  end)

  it("compares energy only on request", function()
    local points = singles({ 100, 100 })
    for index, point in ipairs(points) do
      point.metrics = { { name = "gpu_energy", key = {}, value = index, better = "lower" } }
    end
    assert.equal("aa", letters(points))
    assert.equal("aF", letters(points, { compare = { "gpu_energy" } }))
  end)

  it("fails the node whose record differs, and accepts none of a tie", function()
    assert.equal("aFa", letters(drivers({ "590", "535", "590" })))
    assert.equal("??", letters(drivers({ "590", "535" })))
    assert.equal("??F??", letters(drivers({ "590", "535", "470", "535", "590" })))
    assert.equal("??", letters(drivers({ "(exit code 9)", "(exit code 9)" })))
    assert.equal("aaa", letters(drivers({ "590", "535", "590" }), { compare = { "rate" } }))
  end)

  it("accepts no node by a name in `compare` that nothing has", function()
    local verdict = judge(singles({ 100, 50 }), { compare = { "rat" } })
    assert.equal(
      "bw: it has no record, or metric with `better`, called rat",
      verdict.nodes[2].message
    )
    verdict = judge(singles({ 100, 100 }), { compare = { "rate", "drivr" } })
    assert.equal("not compared, since no node has it: bw (drivr)", verdict.notes[2])
  end)

  it("tells a fault from a trial that says nothing about the node", function()
    for expected, endings in pairs({
      F = {
        { reason = "exit" },
        { reason = "hung" },
        { reason = "check", message = "GPU 1 is FAULTY" },
        { reason = "check", expected_failure = "known" },
        { reason = "node_failure", detail = {} },
        { nil, 40, reason = "expect", required = { min = 50 } },
      },
      ["?"] = {
        { reason = "check", message = "not tested: no host engine" },
        { reason = "check", is_external = true },
        { nil, 100, reason = "expect", message = "'rat' has no value to hold to its bounds" },
        { reason = "missing_metric" },
        { reason = "setup" },
        { reason = "node_failure" },
        { reason = "unavailable" },
        { reason = "untested", status = "skipped" },
        { status = "cancelled" },
        { status = "running" },
        { nil, 100, unranked = "too short" },
      },
    }) do
      for _, ending in ipairs(endings) do
        ending[1] = "n1"
        assert.equal(expected, letters({ ending }), text.canonical(ending))
      end
    end
  end)

  it("does not accept a node that one check has left out", function()
    assert.equal("a?", letters({ { "n1", 1 }, { "n2", 1 }, { "n1", 1, member = "other" } }))
  end)

  it("blames only the slow node of a ring, wherever it is", function()
    for size = 3, 7 do
      for slow = 1, size do
        local expected = ("a"):rep(slow - 1) .. "F" .. ("a"):rep(size - slow)
        assert.equal(expected, letters(ring(size, { [slow] = true })))
      end
    end
  end)

  it("never accepts a slow node of a ring that has a sound pair", function()
    for pattern = 1, 255 do
      local slow, has_sound_pair = {}, false
      for node = 1, 8 do
        slow[node] = pattern >> (node - 1) & 1 == 1
      end
      for node = 1, 8 do
        has_sound_pair = has_sound_pair or not (slow[node] or slow[node % 8 + 1])
      end
      local found = letters(ring(8, slow))
      for node = 1, has_sound_pair and 8 or 0 do
        assert.is_true(not slow[node] or found:sub(node, node) ~= "a", found)
      end
    end
    assert.equal("aF?Faa", letters(ring(6, { [2] = true, [4] = true })))
  end)

  it("blames both ends of a bad link", function()
    local points = ring(4, {})
    points[2][2] = 50
    assert.equal("aFFa", letters(points))
    points[2] = { "n2,n3", member = "pairs", status = "skipped", reason = "untested" }
    assert.equal("a??a", letters(points))
  end)

  it("blames a group's failure on a node that is known to be faulty, or else on none", function()
    local all = { "n1,n2,n3", member = "all", reason = "hung", message = "it hung" }
    assert.equal("?F?", letters(tables.extend(singles({ 100, 50, 100 }), { all })))
    local verdict = judge(tables.extend(singles({ 100, 100, 100 }), { all }))
    assert.same({ 3, "" }, { verdict.counts.untested, verdict.exclude })
    assert.matches("tidemark diagnose", verdict.nodes[1].message)
  end)
end)
