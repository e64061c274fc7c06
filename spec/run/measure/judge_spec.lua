local judges = require "tidemark.run.measure.judge"
local sandbox = require "spec.support.sandbox"

describe("judging a trial", function()
  local box

  before_each(function()
    box = sandbox.new()
  end)

  after_each(function()
    box:remove()
  end)

  local function assess(stdout, fields, label)
    box:write("stdout", stdout)
    local point = { id = "p", nodes = { label = label } }
    return judges.new(fields):assess(point, { size = 4 }, { dir = box.dir, seconds = 2 })
  end

  -- The values of the one metric `x`; or nil and why the trial failed.
  local function measure(stdout, metric)
    local outcome, rows = assess(stdout, { metrics = { x = metric } })
    if outcome.status ~= "passed" then
      assert.same({ "failed", "missing_metric", {} }, { outcome.status, outcome.reason, rows })
      return nil, outcome.message
    end
    local values = {}
    for index, row in ipairs(rows) do
      values[index] = row.value
    end
    return values
  end

  local function lack(stdout, metric)
    local values, message = measure(stdout, metric)
    assert.is_nil(values)
    return message:match("^no value for 'x': (.*)")
  end

  local SOURCES = {
    { name = "match", stdout = "t=9\nnoise\nt=4\nt=1\nt=10\nt=3\n", path = [[t=(\S+)]] },
    { name = "json", stdout = '{"t": [9, 4, 1, "10", 3]}', path = "t[*]" },
  }
  local REDUCED = {
    first = { 4 },
    last = { 3 },
    min = { 1 },
    max = { 10 },
    mean = { 4.5 },
    median = { 3.5 },
    sum = { 18 },
    count = { 4 },
    all = { 4, 1, 10, 3 },
  }
  for _, source in ipairs(SOURCES) do
    it("reduces what " .. source.name .. " finds, after skipping", function()
      for how, expected in pairs(REDUCED) do
        local metric = { [source.name] = source.path, reduce = how, skip = 1 }
        assert.same(expected, measure(source.stdout, metric), how)
      end
    end)

    it("takes the last that " .. source.name .. " finds, and scales it", function()
      assert.same({ 1.5 }, measure(source.stdout, { [source.name] = source.path, scale = 0.5 }))
    end)

    it("fails when all that " .. source.name .. " finds is skipped", function()
      local message = lack(source.stdout, { [source.name] = source.path, skip = 5 })
      assert.matches("more than 5 times$", message)
    end)
  end

  it("takes a bare string as a regular expression", function()
    assert.same({ 1.5e-3 }, measure("took 1.5e-3 s", [[took (\S+)]]))
  end)

  it("numbers the values of a series, and gives each its unit", function()
    local metric = { match = [[(\d+)]], reduce = "all", scale = 2, unit = "s", better = "lower" }
    local _, rows = assess("7\n8\n", { metrics = { x = metric } })
    assert.same({
      { name = "x", key = { index = 1 }, value = 14, unit = "s", better = "lower" },
      { name = "x", key = { index = 2 }, value = 16, unit = "s", better = "lower" },
    }, rows)
  end)

  it("counts no match as 0, but not a missing file", function()
    assert.same({ 0 }, measure("fine", { match = "error", reduce = "count" }))
    assert.matches(
      "^there is no file log in",
      lack("", { match = "e", reduce = "count", file = "log" })
    )
  end)

  it("reads the files of a glob in their natural order", function()
    for _, rank in ipairs({ 10, 2, 1 }) do
      box:write("out/rank." .. rank, "v " .. rank)
    end
    local metric = { match = [[v (\d+)]], file = "out/rank.*", reduce = "all" }
    assert.same({ 1, 2, 10 }, measure("v 99", metric))
  end)

  it("takes no NaN, infinity or text for a value, nor an earlier number instead", function()
    for _, word in ipairs({ "nan", "-nan", "inf", "1e999", "1,5,0", "N/A" }) do
      local message = lack("t=5\nt=" .. word, [[t=(\S+)]])
      assert.equal(("'%s' in stdout:2 is not a number"):format(word), message)
    end
    assert.equal("infinity is not a value", lack("1e308", { match = "(.+)", scale = 10 }))
  end)

  it("passes without an optional metric, and gives it no value", function()
    assert.same({}, measure("other", { match = [[t=(\S+)]], optional = true }))
    assert.same({}, measure("t=nan", { match = [[t=(\S+)]], optional = true }))
  end)

  describe("with JSON", function()
    it("follows keys and indexes", function()
      local document = '{"jobs": [{"bw": 1}, {"bw": 2}], "a.b": {"0": 7}}'
      local expected = { ["jobs[0].bw"] = 1, ["$.jobs[-1].bw"] = 2, ["jobs.1.bw"] = 2 }
      expected['["a.b"].0'] = 7
      for path, value in pairs(expected) do
        assert.same({ value }, measure(document, { json = path }), path)
      end
      assert.equal("stdout does not have jobs[2].bw", lack(document, { json = "jobs[2].bw" }))
    end)

    it("finds documents among other lines", function()
      local output = '[INFO] start\n{"t": 1}\nwarning\n{\n  "t": 2\n}\ndone\n'
      assert.same({ 1, 2 }, measure(output, { json = "t", reduce = "all" }))
    end)

    it("does not fall back on an earlier document when the last is damaged", function()
      for _, last in ipairs({ '{"t": 2', '{"t": None}', '  {"t": 2', '[{"t": 2' }) do
        local message = lack('{"t": 1}\n' .. last .. "\n", { json = "t" })
        assert.equal("stdout holds JSON that is cut short or damaged", message)
      end
    end)

    it("takes neither null nor a boolean for a number", function()
      assert.equal("'null' in stdout is not a number", lack('{"t": null}', { json = "t" }))
      assert.equal("'false' in stdout is not a number", lack('{"t": false}', { json = "t" }))
    end)
  end)

  describe("with functions", function()
    local function constant(value, optional)
      return {
        optional = optional,
        value = function()
          return value
        end,
      }
    end

    it("computes from other metrics, the point and the trial, in any order", function()
      local metrics = { raw = { match = [[(\d+)]], scale = 10 }, a = {}, z = { scale = 2 } }
      function metrics.a.value(m)
        return m.z + 1
      end
      function metrics.z.value(m, p, trial)
        return m.raw * p.size / trial.seconds + #trial.stdout
      end
      local _, rows = assess("3", { metrics = metrics })
      assert.same({ 123, 30, 122 }, { rows[1].value, rows[2].value, rows[3].value })
    end)

    it("shows every other metric to a function that walks them", function()
      local metrics = { a = {}, b = constant(2), c = constant(3) }
      function metrics.a.value(m)
        local total = 0
        for _, value in pairs(m) do
          total = total + value
        end
        return total
      end
      local _, rows = assess("", { metrics = metrics })
      assert.equal(5, rows[1].value)
    end)

    it("takes only finite numbers", function()
      assert.equal("NaN is not a value", lack("", constant(0 / 0)))
      assert.equal("NaN is not a value", lack("", constant({ 1, 0 / 0 })))
      assert.equal("infinity is not a value", lack("", constant(1 / 0)))
      assert.equal("its function returned nothing", lack("", constant(nil)))
      assert.equal("it is the string '12', not a number", lack("", constant("12", true)))
    end)

    it("fails on an error even if optional, and names the first cause", function()
      local metrics = { a = {}, z = { optional = true } }
      function metrics.a.value(m)
        return m.z + 1
      end
      function metrics.z.value(m)
        return m.typo
      end
      local outcome = assess("", { metrics = metrics })
      assert.matches("^no value for 'z': .*no metric is called 'typo'", outcome.message)
    end)

    it("refuses a metric that depends on itself", function()
      local function itself(m)
        return m.x
      end
      assert.matches("'x' depends on itself", lack("", { value = itself }))
    end)
  end)

  describe("by check", function()
    local function verdict(check)
      local outcome, rows = assess("5", { metrics = { x = "(.+)" }, check = check })
      return { outcome.reason, outcome.message, count = #rows }
    end

    it("passes only on a true answer, and otherwise keeps no metric", function()
      local function at_least(factor)
        return function(m, p)
          return m.x >= p.size * factor, "too slow"
        end
      end
      assert.same({ count = 1 }, verdict(at_least(1)))
      assert.same({ "check", "too slow", count = 0 }, verdict(at_least(2)))
      assert.matches("^check returned nil %(.*judge_spec.lua:%d+%)$", verdict(function() end)[2])
    end)

    it("does not take a complaint for a pass", function()
      local complaint = verdict(function()
        return "too slow"
      end)
      assert.matches("^check returned only the text 'too slow'; ", complaint[2])
      local found = verdict(function()
        return ("Validates"):match("Valid"), "wrong result"
      end)
      assert.same({ count = 1 }, found)
    end)

    it("fails on an error", function()
      local function broken()
        error("oops", 0)
      end
      assert.same({ "check", "check raised an error: oops", count = 0 }, verdict(broken))
    end)
  end)

  describe("by expect", function()
    local function breach(bound, label)
      local metrics = { x = { match = "(.+)", reduce = "all", unit = "s" } }
      bound.metric = "x"
      local outcome = assess("2\n5\n", { metrics = metrics, expect = { bound } }, label)
      assert.equal(outcome.message and "expect", outcome.reason)
      return outcome.message
    end

    it("holds every value to bounds that include their ends", function()
      assert.is_nil(breach({ min = 2, max = 5 }))
      assert.equal("x index=1 is 2 s, below the minimum of 2.5 (-20.0%)", breach({ min = 2.5 }))
      assert.equal("x index=2 is 5 s, above the maximum of 4 (+25.0%)", breach({ max = 4 }))
    end)

    it("narrows a bound by key and by label", function()
      assert.is_nil(breach({ min = 3, key = { index = 2 } }))
      assert.is_nil(breach({ min = 3, label = "h100" }, "a100"))
      assert.matches("below the minimum", breach({ min = 3, label = "h100" }, "h100"))
    end)

    it("fails a bound that covers no value", function()
      local message = breach({ min = 0, key = { index = 3 } })
      local keys = "; its keys are index=1, index=2"
      assert.equal("'x index=3' has no value to hold to its bounds" .. keys, message)
    end)
  end)
end)
