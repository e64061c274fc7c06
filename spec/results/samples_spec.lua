local api = require "tidemark.frontend.api.results"
local both = require "spec.results.both_readers"
local completion = require "tidemark.frontend.repl.completion"
local json = require("tidemark.core").json
local sample_tables = require "tidemark.results.samples"
local sandbox = require "spec.support.sandbox"
local stats = require "tidemark.util.stats"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local tm = require "tidemark"

local function summary_of(values)
  local trials = {}
  for id, value in ipairs(values) do
    local metrics = { { name = "a", key = {}, value = value } }
    trials[id] = { id = id, run = "r", point = "p", status = "passed", metrics = metrics }
  end
  return sample_tables.of(trials, {}):summary(1)
end

describe("the table of samples", function()
  it("finds outliers far from the rest, on either side", function()
    assert.same({ 2, 6 }, summary_of({ 100, 50, 101, 99, 102, 180, 98 }).outliers)
  end)

  it("finds none in wide noise, in a timer's last digit, or among few", function()
    assert.same({}, summary_of({ 100, 50, 150, 70, 130 }).outliers)
    assert.same({}, summary_of({ 100, 100, 100, 100, 101 }).outliers)
    assert.same({}, summary_of({ 100, 101, 102, 900 }).outliers)
  end)

  it("keeps integers as integers", function()
    local summary = summary_of({ 3, (1 << 53) + 1, 5, 1 << 53, 2.0 })
    assert.equal(
      "[5,2.0,9007199254740993]",
      json.encode({ summary.median, summary.min, summary.max })
    )
  end)

  it("gives each sample its own bounds, though equal ones are kept once", function()
    local all = { { min = 1 }, { max = 1 }, { min = 1 }, { min = 1, value = 2 }, { value = 3 } }
    all[6], all[7] = { min = 1, value = 3 }, { min = 1.5 }
    local metrics = {}
    for n, required in ipairs(all) do
      metrics[n] = { name = "a", key = { n = n }, value = 1, required = required }
    end
    local summaries = sample_tables.of({ { id = 1, metrics = metrics } }, {}):summaries(1)
    assert.same(all, tables.map(summaries, tables.field("required")))
    assert.equal(summaries[1].required, summaries[3].required)
  end)

  it("takes more groups than it has trials", function()
    local trial = { id = 1, metrics = { { name = "a", key = {}, value = 1 } } }
    local parted = sample_tables.of({ trial, trial }, {}):regroup({ false, 3 })
    assert.same({ 3, 1, { 2 } }, { parted.size.groups, parted.size.samples, parted:trials_of(3) })
  end)

  it("groups any trials as a plain loop does", function()
    local KEYS = { {}, { n = 1 }, { n = 1.0 }, { n = "1" }, { n = 1, m = 2 }, { n = 1.5 } }
    for seed = 1, 200 do
      math.randomseed(seed)
      local trials = {}
      for id = 1, math.random(30) do
        local trial = { id = id, run = "r", point = "p" .. math.random(4), status = "passed" }
        trial.unranked, trial.metrics = math.random(3) == 1 and "why" or nil, {}
        for index = 1, math.random(0, 4) do
          trial.metrics[index] = { name = "m" .. math.random(2), key = KEYS[math.random(#KEYS)] }
          trial.metrics[index].value = math.random(2) == 1 and math.random(9) or math.random()
          trial.metrics[index].unit = math.random(4) == 1 and "s" or nil
        end
        trials[id] = trial
      end
      local samples = sample_tables.of(trials, {})
      for point, own in ipairs(tables.group(trials, tables.field("point"))) do
        local ranked = tables.filter(own, function(trial)
          return not trial.unranked
        end)
        local metrics = tables.flat_map(ranked[1] and ranked or own, tables.field("metrics"))
        local expected = tables.map(
          tables.group(metrics, function(metric)
            return text.canonical({ metric.name, metric.unit or "", metric.key })
          end),
          function(alike)
            local values = tables.map(alike, tables.field("value"))
            return {
              alike[1].key,
              #values,
              stats.median(values),
              stats.mean(values),
              stats.min(values),
            }
          end
        )
        local found = tables.map(samples:summaries(point), function(summary)
          return { summary.key, summary.n, summary.median, summary.mean, summary.min }
        end)
        assert.equal(json.encode(expected), json.encode(found), "seed " .. seed)
        assert.equal(not ranked[1] and "why" or nil, samples:unranked(point))
      end
    end
  end)
end)

describe("the lists of results, which are made on demand,", function()
  local box

  local function read_small()
    return assert(tm.open(box.dir)):results()
  end

  local function read()
    local most = api.MOST_MADE_AT_ONCE
    api.MOST_MADE_AT_ONCE = 0
    local results = read_small()
    api.MOST_MADE_AT_ONCE = most
    return results
  end

  lazy_setup(function()
    box = sandbox.new()
    local rows, jobs, verdicts = {}, {}, {}
    for id = 1, 6 do
      local metrics = { { name = "b", key = {}, value = id <= 3 and 10 or 20, better = "higher" } }
      local verdict =
        { event = "verdict", trial = id, serial = 1, status = "passed", counts = true }
      rows[id], jobs[id] = { id, id <= 3 and 5 or 6, 1 + id % 3 }, { id }
      verdicts[id] = json.encode(tables.merge(verdict, { detail = { metrics = metrics } })) .. "\n"
    end
    box:write("run.json", both.manifest())
    box:write("plan.json", both.plan())
    box:write(
      "drivers/0001/journal.jsonl",
      ("%s\n%s\n%s"):format(
        json.encode({ event = "declare", trials = rows }),
        json.encode({ event = "submit", name = "a", time = 1, jobs = jobs }),
        table.concat(verdicts)
      )
    )
  end)

  lazy_teardown(function()
    box:remove()
  end)

  it("are not made by printing", function()
    local results = read()
    assert.matches("3 passed  20", tostring(results))
    assert.same({}, { rawget(results, "trials"), rawget(results, "points") })
  end)

  it("are plain fields of small results, as in 0.1.0", function()
    local results = read_small()
    assert.equal(tostring(read()), tostring(results))
    assert.equal(6, #setmetatable(read_small(), nil).trials)
    results.trials[1].metrics[1].value, results.trials = "text", nil
    assert.is_nil(json.decode(json.encode(results)).trials)
    assert.equal(10, results.points[1].metrics[1].median)
  end)

  it("serve a shallow copy too, and a deep one is refused", function()
    for _, results in ipairs({ read(), read_small() }) do
      local copy = setmetatable(tables.merge(results), getmetatable(results))
      assert.equal(tostring(results), tostring(copy))
      assert.equal(3, #copy:filter("n == 6").trials)
      copy.searches = {}
      assert.error_matches(function()
        copy:filter("n == 6")
      end, "a deep copy")
    end
  end)

  it("are seen by `pairs`, by JSON and by the prompt", function()
    assert.equal(6, #tables.merge(read()).trials)
    assert.equal(2, #json.decode(json.encode({ read() }))[1].points)
    assert.matches("trials", json.encode({ completion.complete({ r = read() }, "r.tri") }))
    assert.matches("filter", json.encode({ completion.complete({ r = read() }, "r:fil") }))
  end)

  it("stay the same tables, and trials share only the parameters of their point", function()
    local results = read()
    local point = results.points[1]
    collectgarbage()
    assert.equal(results.trials, results.trials)
    assert.equal(point.params, results.trials[3].params)
    assert.equal(results.trials[4], results:filter("n == 6").trials[1])
    results.trials[1].metrics[1].unit, results.trials[1].earlier_attempts[1] = "s", {}
    assert.same(
      { nil, {} },
      { results.trials[2].metrics[1].unit, results.trials[2].earlier_attempts }
    )
  end)

  it("pass a program's changes to trials on to queries and comparisons", function()
    local results = read()
    for _, trial in ipairs(results.trials) do
      trial.metrics[1].value = trial.metrics[1].value / 2
    end
    assert.equal(10, results.points[1].metrics[1].median)
    assert.equal(5, results:sort("b").points[1].metrics[1].median)
    assert.equal(2, tm.compare(read(), results).counts.worse)
  end)

  it("are printed with a program's changes to points", function()
    local results = read()
    local points = results.points
    points[1], points[2] = points[2], points[1]
    table.insert(points[1].metrics, tables.merge(points[1].metrics[1], { name = "c" }))
    assert.matches("b +c\n.* 6  3 passed  20  20\n.* 5  3 passed  10   %-$", tostring(results))
  end)
end)
