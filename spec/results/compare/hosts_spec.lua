local comparing = require "spec.support.comparing"
local core = require "tidemark.core"
local display = require "tidemark.report.terminal.hosts"
local hosts = require "tidemark.results.compare.hosts"
local simulation = require "spec.support.simulation"
local tables = require "tidemark.util.tables"

-- `levels` has the bandwidth of some hosts and pairs, or false if they fail; the rest have 100.
local function survey(count, pairing, levels, hardware_of)
  return hosts.of(comparing.results(tables.map(comparing.pins(count, pairing), function(pin)
    local level = 100
    for _, name in ipairs({ table.concat(pin, "+"), table.unpack(pin) }) do
      if levels[name] ~= nil then
        level = levels[name]
      end
    end
    local values = { level, level and level * 1.01, level and level * 0.99 }
    return { hosts = pin, values = values, hardware = hardware_of and tables.map(pin, hardware_of) }
  end)))
end

local function found(...)
  return tables.map(survey(...).findings, function(finding)
    return finding.kind .. " " .. table.concat(finding.hosts, "+")
  end)
end

describe("hosts", function()
  it("that are slow or fail are named for --exclude", function()
    local report = survey(8, nil, { n2 = 80, n3 = false, n7 = 50, n8 = 97 })
    assert.same({
      "sick node n2: bw is 80 against 100 (-20.0%)",
      "sick node n3: it failed: exit code 1",
      "sick node n7: bw is 50 against 100 (-50.0%)",
      "to keep jobs away: --exclude=n[2-3,7]",
    }, display.sentences(report))
    assert.is_false(report.ok)
  end)

  it("are judged by their energy only if it is the recipe's own metric", function()
    local points = tables.map({ 100, 101, 99, 130 }, function(joules)
      local metric = { name = "gpu_energy", better = "lower" }
      return { hosts = { "n" .. joules }, values = { joules, joules + 1 }, metric = metric }
    end)
    local function excluded(measure)
      return hosts.of(comparing.results(points, measure)).exclude
    end
    assert.equal("", excluded({ telemetry = {}, metrics = {} }))
    assert.equal("n130", excluded({ metrics = { gpu_energy = {} } }))
  end)

  describe("with no metric", function()
    local function sentences(...)
      local points = {}
      for index, values in ipairs({ ... }) do
        points[index] = { hosts = { "n" .. index }, values = values, is_timed = true }
      end
      return display.sentences(hosts.of(comparing.results(points)))
    end
    local ALL_PASSED = { "all 4 hosts passed, and none is surely slower than its like" }

    it("are not judged by the launcher's jitter", function()
      assert.same(ALL_PASSED, sentences({ 0.050 }, { 0.051 }, { 0.052 }, { 0.35 }))
      assert.same(ALL_PASSED, sentences({ 0.83 }, { 0.80 }, { 0.56 }, { 0.11 }))
      local quick = { 0.050, 0.051, 0.052 }
      assert.same(ALL_PASSED, sentences(quick, quick, quick, { 0.090, 0.091, 0.092 }))
      assert.same(ALL_PASSED, sentences(quick, quick, quick, { 0.05, 0.6, 0.6 }))
    end)

    it("are still found to be slow", function()
      assert.matches("^sick node n4: seconds", sentences({ 1.05 }, { 1.06 }, { 1.07 }, { 1.7 })[1])
      local quick = { 0.25, 0.26, 0.27 }
      assert.matches("^sick node n4", sentences(quick, quick, quick, { 0.45, 0.46, 0.47 })[1])
      assert.matches("^unclear, n4", sentences({ 10 }, { 12 }, { 14 }, { 16 })[2])
    end)

    it("are not said to have all passed if a trial failed", function()
      assert.same(
        { "none of 3 hosts is surely more than 5% worse than its like" },
        sentences({ 0.05, false }, { 0.05, 0.06 }, { 0.07, 0.08 })
      )
    end)
  end)

  it("are found when two of four are slow", function()
    assert.same({ "node n1", "node n4" }, found(4, nil, { n1 = 70, n4 = 71 }))
  end)

  it("are set only against the same hardware", function()
    local cpus = { n1 = "old", n2 = "old", n3 = "old", n4 = "odd" }
    local report = survey(9, nil, { n1 = 50, n2 = 50, n3 = 30, n4 = 10 }, function(host)
      return { cpu = cpus[host] }
    end)
    assert.same({ "n3", { "n4" } }, { report.exclude, report.unjudged })
  end)

  it("that fail with their driver or node down are no kind of their own", function()
    local function with_n2(facts)
      return function(host)
        return host == "n2" and facts or { cpu = "x", gpus = { "A100" } }
      end
    end
    for _, facts in ipairs({ { cpu = "x" }, {} }) do
      assert.same({ "node n2" }, found(4, nil, { n2 = false }, with_n2(facts)))
      assert.same({ "node n2" }, found(5, "all", { n2 = false }, with_n2(facts)))
    end
    for _, facts in ipairs({ { cpu = "x", gpus = { "V100" } }, { cpu = "y" } }) do
      assert.same({ "n2" }, survey(4, nil, { n2 = false }, with_n2(facts)).unjudged)
    end
  end)

  it("that never ran do not outvote those that passed", function()
    local points = {}
    for index = 1, 9 do
      local reason = index > 4 and "rejected" or "exit"
      points[index] = { hosts = { "n" .. index }, values = { index < 4 and 100 }, reason = reason }
    end
    assert.equal("n4", hosts.of(comparing.results(points)).exclude)
  end)

  it("are not passed when there are too few to tell", function()
    local report = survey(2, nil, { n1 = 10 })
    assert.same({ false, { "n1", "n2" } }, { report.ok, report.unjudged })
  end)

  it("are not blamed for a fault that most of them share, or for being fast", function()
    assert.same({}, found(4, nil, { n1 = false, n2 = false, n3 = false }))
    local report = survey(6, nil, { n1 = 200 })
    assert.same({ "", { "n1" } }, { report.exclude, report.doubtful[1].nodes.hosts })
  end)
end)

describe("pairs", function()
  it("tell a bad node from a bad link, even among four", function()
    for _, pairing in ipairs({ "all", "ring" }) do
      assert.same({ "node n2" }, found(4, pairing, { n2 = 60 }))
      assert.same({ "node n2" }, found(4, pairing, { n2 = false }))
      assert.same({ "link n2+n3" }, found(4, pairing, { ["n2+n3"] = 60 }))
    end
    assert.equal("", survey(4, "all", { ["n2+n3"] = 60 }).exclude)
  end)

  it("keep several faults apart", function()
    local levels = { n2 = 60, n5 = 70, ["n1+n8"] = 50, ["n1+n9"] = 50 }
    assert.same({ "node n2", "node n5", "link n1+n8", "link n1+n9" }, found(12, "all", levels))
    assert.same({ "node n4", "node n5" }, found(12, "ring", { n4 = 60, n5 = 60 }))
  end)

  it("blame neither end when each had one partner", function()
    assert.same({ "pair n3+n4" }, found(8, "disjoint", { n3 = 60 }))
  end)
end)

describe("groups", function()
  -- Each is its hosts, its bandwidth or false if it fails, and its span.
  local function sentences(...)
    return display.sentences(hosts.of(comparing.results(tables.map({ ... }, function(group)
      local level = group[2]
      local values = { level, level and level * 1.01, level and level * 0.99 }
      return { hosts = core.slurm.expand_hosts(group[1]), values = values, span = group[3] or 0 }
    end))))
  end
  local ADVICE = "; to tell which node or link is at fault, run `tidemark diagnose`"
  local HALF = ": bw is 50 against 100 (-50.0%)"
  local A, B, C = { "a[1-5]", 100 }, { "b[1-5]", 100 }, { "c[1-5]", 100 }

  it("that are slow or fail blame none of their nodes", function()
    local said = sentences(A, B, C, { "d[1-5]", 50 }, { "e[1-5]", false })
    local failed = "bad group e[1-5]: it failed: exit code 1"
    assert.same({ "bad group d[1-5]" .. HALF .. ADVICE, failed .. ADVICE }, said)
  end)

  it("do not blame the node that two slow ones share, while others could be at fault", function()
    local said = sentences(A, B, C, { "d[1-5]", 50 }, { "d[5-9]", 50 })
    assert.same(
      { "bad group d[1-5]" .. HALF .. ADVICE, "bad group d[5-9]" .. HALF .. ADVICE },
      said
    )
  end)

  it("blame a node that twice is the only one not to do well elsewhere", function()
    local first, second = { "a[1-4],x", 50 }, { "b[1-4],x", 50 }
    assert.matches("^bad group", sentences(A, B, C, first)[1])
    assert.equal("to keep jobs away: --exclude=x", sentences(A, B, C, first, second)[2])
  end)

  it("that do well do not clear a node that is slow in pairs", function()
    local good = { { "b[1-2]", 100 }, { "b[3-4]", 100 }, { "c[1-2]", 100 } }
    local larger = { "a[2-6]", 100 }
    local said = sentences(A, B, larger, { "a[1-2]", 50 }, { "a[2-3]", 50 }, table.unpack(good))
    assert.equal("to keep jobs away: --exclude=a2", said[2])
  end)

  it("are explained by a bad pair among their nodes", function()
    local good = { { "a[1-2]", 200 }, { "a[3-4]", 200 }, { "b[1-2]", 200 } }
    local said = sentences(A, B, C, { "d[1-5]", 50 }, { "d[1-2]", 100 }, table.unpack(good))
    assert.same({ "bad pair d1+d2: bw is 100 against 200 (-50.0%)" .. ADVICE }, said)
  end)

  describe("that cross more switches", function()
    local function near(name, level)
      return { name .. "[1-5]", level or 100, 1 }
    end
    local function far(name, level)
      return { name .. "[1-5]", level or 50, 2 }
    end
    local FARS = { far "x", far "y", far "z" }

    it("are set only against each other", function()
      local said = sentences(near "a", near "b", near "c", near("d", 50), table.unpack(FARS))
      assert.same({ "bad group d[1-5]" .. HALF .. ADVICE }, said)
    end)

    it("are unclear if they are too few, unless they fail", function()
      local said = sentences(near "a", near "b", near "c", far "x", far("y", 100))
      assert.matches("^unclear, x%[1%-5%].*crosses more switches", said[1])
      assert.matches("^none of 25 hosts is surely", said[2])
      said = sentences(near "a", near "b", near "c", { "x[1-5]", false, 2 })
      assert.matches("^bad group x", said[1])
    end)

    it("show up a lone group under one switch only if it is slower than they", function()
      assert.matches("^none of 20 hosts is more", sentences(near "a", table.unpack(FARS))[1])
      assert.matches("^bad group a", sentences(near("a", 25), table.unpack(FARS))[1])
    end)
  end)
end)

describe("in seeded runs with 2% noise", function()
  it("sound hosts are left alone and a slow one is found, 95% of the time", function()
    for _, trial in ipairs({ { nodes = 4 }, { nodes = 32 }, { nodes = 4, pairs = "all" } }) do
      for _, loss in ipairs({ 0, 0.2 }) do
        trial.draw, trial.rounds, trial.repeats, trial.loss = simulation.normal, 100, 3, loss
        assert.is_true(comparing.among_hosts(trial) > 0.95)
      end
    end
  end)
end)
