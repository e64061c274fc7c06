local fabrics = require "spec.support.fabric"
local inference = require "tidemark.run.engine.inference"
local tables = require "tidemark.util.tables"

local function diagnosed(count, options, faults)
  local fabric = fabrics.new(count, options)
  fabric.faults = faults
  return fabrics.diagnose(fabric)
end

local function names(causes)
  return tables.keys(tables.set(tables.map(causes, fabrics.name)))
end

local function node(host, fields)
  return tables.merge({ hosts = { host }, loss = 0.2 }, fields)
end

local function only_finding(result)
  assert.equal(1, #result.findings, table.concat(names(result.findings), " "))
  assert.same({}, result.suspects)
  assert.same({}, result.untested)
  return result.findings[1]
end

describe("the inference of a diagnosis", function()
  before_each(function()
    math.randomseed(16)
  end)

  it("names a switch and two nodes among 1,024 within 12 rounds, with their effects", function()
    local faults = { { switch = "leaf7", loss = 0.1 }, node("n5", { loss = 0.1 }), node("n900") }
    local result = diagnosed(1024, { leaf = 32 }, faults)
    assert.same({ "leaf7", "n5", "n900" }, names(result.findings))
    assert.is_true(result.rounds <= 12)
    for _, finding in ipairs(result.findings) do
      assert.near(finding.hosts[1] == "n900" and -0.2 or -0.1, finding.change, 0.02)
      assert.equal(finding.switch and 32 or 1, #finding.hosts)
      assert.is_false(finding.is_intermittent or finding.is_uplink)
    end
  end)

  it("gives intervals that hold the true effect about 95% of the time", function()
    local held = 0
    for _ = 1, 100 do
      local ci = diagnosed(8, {}, { node("n3") }).findings[1].ci
      held = held + (ci[1] <= -0.2 and -0.2 <= ci[2] and 1 or 0)
      assert.is_true(ci[2] - ci[1] < 0.08)
    end
    assert.is_true(held >= 88, held)
  end)

  it("lets every two of a few nodes meet, and so finds any link", function()
    for _, count in ipairs({ 4, 5, 16 }) do
      local result = diagnosed(count, {}, { { hosts = { "n1", "n4" }, loss = 0.2 } })
      local link = only_finding(result)
      assert.same({ "link", { "n1", "n4" } }, { link.kind, link.hosts })
      assert.equal(count * (count - 1) // 2, result.pairs_met)
    end
  end)

  it("tells apart an uplink, a switch, its nodes and the switch above", function()
    local uplink = { switch = "leaf2", is_uplink = true, loss = 0.2 }
    assert.is_true(only_finding(diagnosed(64, { leaf = 8 }, { uplink })).is_uplink)
    local two = diagnosed(8, { leaf = 4 }, { node("n1"), node("n2") })
    assert.same({ "n1", "n2" }, names(two.findings))
    for _, switch in ipairs({ "leaf6", "pod2" }) do
      local result = diagnosed(64, { leaf = 4, pod = 4 }, { { switch = switch, loss = 0.2 } })
      assert.equal(switch, only_finding(result).switch)
    end
  end)

  it("finds a node that slows only groups which fill its switch, beside a slow switch", function()
    local faults = { { switch = "leaf2", loss = 0.2 }, node("n3", { least_size = 16 }) }
    for _ = 1, 5 do
      assert.same({ "leaf2", "n3" }, names(diagnosed(128, { leaf = 16 }, faults).findings))
    end
  end)

  it("confirms a switch although one of its groups did well by chance", function()
    local normal, is_first = fabrics.normal_noise(0.01), true
    local function lucky_once(hosts)
      local is_lucky = is_first and hosts[1] == "n5"
      is_first = is_first and not is_lucky
      return normal() * (is_lucky and 1.25 or 1)
    end
    local faults = { { switch = "leaf2", loss = 0.2 } }
    local finding = only_finding(diagnosed(64, { leaf = 4, noise = lucky_once }, faults))
    assert.same({ "leaf2", finding.groups - 1 }, { finding.switch, finding.slow })
  end)

  it("does not pass a link between the only two switches that halves the speed", function()
    local function crossing(loss)
      return diagnosed(8, { leaf = 4 }, { { switch = "leaf1", is_uplink = true, loss = loss } })
    end
    local result = crossing(0.5)
    assert.same({ {}, { "leaf1+leaf2" } }, { result.findings, names(result.suspects) })
    -- Sound groups across switches have 0.8 of the speed.
    assert.near(-0.6, result.suspects[1].change, 0.02)
    assert.same({}, crossing(0.1).suspects)
    assert.same({}, inference.step(tables.merge(result.input, { threshold = 0.7 })).suspects)
  end)

  it("gives the scatter of few groups as their noise", function()
    for _ = 1, 20 do
      local kinds = diagnosed(8, { leaf = 4 }, {}).kinds
      assert.near(0.02, kinds[1].noise, 0.012)
    end
  end)

  it("seldom passes a node that has all of five or more very slow groups", function()
    local seen, passed = 0, 0
    for _ = 1, 60 do
      local options = { leaf = 3, noise = fabrics.normal_noise(0.01) }
      local result = diagnosed(6, options, { node("n1", { chance = 0.3, loss = 0.5 }) })
      local slow = tables.filter(result.input.measurements, function(one)
        return one.value < 60
      end)
      if #slow >= 5 then
        seen = seen + 1
        passed = passed + (#result.findings + #result.suspects == 0 and 1 or 0)
      end
    end
    assert.is_true(seen >= 20 and passed <= seen // 10, passed .. " of " .. seen)
  end)

  it("finds two faulty nodes of four, although most groups are then slow", function()
    assert.same({ "n2", "n3" }, names(diagnosed(4, {}, { node("n2"), node("n3") }).findings))
  end)

  -- The first `gone` hosts are left out, so that the next is alone under its switch.
  local function without_first(gone, count, faults)
    local fabric = fabrics.new(count, { leaf = gone + 1 })
    fabric.hosts, fabric.faults = { table.unpack(fabric.hosts, gone + 1) }, faults
    return fabrics.diagnose(fabric)
  end

  it("compares a node that is alone under its switch with groups that cross switches", function()
    local sound = without_first(7, 48, {})
    assert.same({ {}, {}, {} }, { sound.findings, sound.suspects, sound.untested })
    assert.same({ "n8" }, only_finding(without_first(7, 48, { node("n8") })).hosts)
  end)

  it("does not pass a slow node whose groups are the only ones that cross switches", function()
    assert.same({ "n8" }, without_first(7, 16, { node("n8") }).untested)
  end)

  it("does not pass a cluster in which most groups are slow, but not all", function()
    for _, case in ipairs({ { every = 2 }, { every = 16, least_size = 16 } }) do
      local faults = {}
      for index = 1, 64, case.every do
        table.insert(faults, node("n" .. index, { loss = 0.3, least_size = case.least_size }))
      end
      for _ = 1, 5 do
        local result = diagnosed(64, {}, faults)
        assert.is_true(#result.findings + #result.suspects + #result.untested > 0)
      end
    end
  end)

  it("says that a fault comes and goes, or needs large groups", function()
    local fitful = only_finding(diagnosed(64, {}, { node("n9", { chance = 0.6 }) }))
    assert.is_true(fitful.is_intermittent)
    assert.near(-0.2, fitful.change, 0.03)
    local large = only_finding(diagnosed(256, { leaf = 32 }, { node("n9", { least_size = 16 }) }))
    assert.same({ { "n9" }, 16 }, { large.hosts, large.least_size })
  end)

  it("takes crashes as evidence, and gives them no effect", function()
    local finding = only_finding(diagnosed(4, {}, { node("n2", { loss = 1 }) }))
    assert.same({ { "n2" }, finding.groups }, { finding.hosts, finding.failed })
    assert.is_nil(finding.change)
  end)

  it("stops after two rounds if everything fails, and passes no node", function()
    local result = diagnosed(8, { leaf = 4, pod = 2 }, { { switch = "pod1", loss = 1 } })
    assert.same({ 2, 8, {} }, { result.rounds, #result.untested, result.findings })
  end)

  it("leaves a switch as a suspect if it is slow only while many groups run", function()
    local normal = fabrics.normal_noise(0.02)
    local function congested(hosts, groups)
      local is_under = tonumber(hosts[1]:sub(2)) <= 16
      return normal() * (is_under and #groups > 32 and 0.7 or 1)
    end
    local result = diagnosed(128, { leaf = 16, sizes = { 2 }, noise = congested }, {})
    assert.same({ {}, { "leaf1" } }, { result.findings, names(result.suspects) })
  end)

  it("seldom blames a sound part, even if groups stall at random", function()
    local normal, blamed = fabrics.normal_noise(0.02), 0
    local function stalling()
      return normal() * (math.random() < 0.05 and 0.5 or 1)
    end
    for run = 1, 120 do
      local noise = run % 2 == 0 and stalling or normal
      blamed = blamed + #diagnosed(4 + run % 30, { leaf = 4, noise = noise }, {}).findings
    end
    assert.is_true(blamed <= 1, blamed)
  end)

  it("gives the change of a metric for which lower is better, in any order of the input", function()
    local input = diagnosed(8, { leaf = 4 }, { node("n6", { loss = 0.5 }) }).input
    local reversed = {}
    for _, one in ipairs(input.measurements) do
      local hosts = { one.hosts[2], one.hosts[1] }
      table.insert(reversed, 1, { round = one.round, hosts = hosts, value = 1 / one.value })
    end
    local result =
      inference.step(tables.merge(input, { better = "lower", measurements = reversed }))
    local finding = only_finding(result)
    assert.near(1, finding.change, 0.1)
    assert.is_true(finding.ci[1] < finding.change and finding.change < finding.ci[2])
  end)

  it("ends on any input, and uses no host twice in a round nor one that is lost", function()
    local VALUES = { false, 0, 1, 1, 1, 1, 1.01, 0.5, 1e300, -1, 1 / 0, 0 / 0 }
    for seed = 1, 60 do
      local count = math.random(4, 40)
      local choices = { { 1 }, { 2 }, { 1, 2 }, { 2, count // 2 + 1 }, { count // 2 } }
      local sizes = choices[seed % #choices + 1]
      local fabric = fabrics.new(count, { leaf = math.random(1, 9), pod = math.random(1, 3) })
      local input = { hosts = fabric.hosts, switches = fabric.switches, sizes = sizes, seed = seed }
      input = tables.merge(input, { threshold = 0.05, rounds = 0, measurements = {}, lost = {} })
      fabric.switches.n2, fabric.switches.n3 = {}, { "core" }
      repeat
        local step, used = inference.step(input), tables.set(input.lost)
        assert.is_true(input.rounds <= step.most_rounds)
        input.rounds = input.rounds + 1
        for _, hosts in ipairs(step.groups) do
          for _, host in ipairs(hosts) do
            assert(not used[host], host)
            used[host] = true
          end
          local value = VALUES[math.random(#VALUES)] or nil
          table.insert(input.measurements, { round = input.rounds, hosts = hosts, value = value })
        end
        input.lost[#input.lost + 1] = math.random() < 0.1 and "n" .. math.random(count) or nil
      until not step.groups[1]
    end
  end)
end)
