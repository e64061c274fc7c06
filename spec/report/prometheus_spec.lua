-- The real promtool checks what is printed, and evaluates the manual's alerts on it.
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local laptop = require "spec.commands.laptop"
local tables = require "tidemark.util.tables"

local contains = laptop.contains

describe("--format prometheus", function()
  local box

  local function promtool(stdin, ...)
    local program = assert(fs.which("promtool"), "promtool is not installed")
    local result = box:run({ program, ... }, { stdin = stdin })
    assert.equal(0, result.code, result.stdout .. result.stderr)
  end

  -- promtool does not look for duplicates, so that is done here.
  local function export(...)
    local printed = box:tidemark("results", "--format", "prometheus", ...).stdout
    promtool(printed, "check", "metrics")
    local values = {}
    for series, value in printed:gmatch("\n(tidemark_[^\n]*) (%S+)") do
      assert.is_nil(values[series], series)
      values[series] = tonumber(value)
    end
    return values, printed
  end

  lazy_setup(function()
    box = laptop.new()
    box:recipe([[
      name = "stream", tags = { "nightly" },
      params = { size = { 1, 2, 3 }, base = 100 }, repeats = 3,
      run = "test {{size}} != 3; echo $(({{base}} * {{size}} + TIDEMARK_TRIAL_REPETITION))",
      metrics = { triad = { match = "(.+)", unit = "GB/s", better = "higher" } },
      expect = { { metric = "triad", value = 200, tolerance = "10%" } },
      expected_failure = function(p) return p.size == 3 and "known" end,
    ]])
    box:tidemark("run", "r.lua", "--dir", "slow", "--tag", "git-commit=abc")
    box:tidemark("run", "r.lua", "--dir", "fast", "--set", "base=200")
  end)

  lazy_teardown(function()
    box:remove()
  end)

  it("has the run's verdict, time and counts, and each point's values and bounds", function()
    local values = export("slow")
    local created = core.json.decode(box:read("slow/run.json")).created
    local point = ('recipe="stream",point="%s"'):format(box:json("results", "slow").points[1].id)
    point = point .. ',nodes_count="1",params_base="100",params_size="1"'
    local triad = point .. ',metric="triad",unit="GB/s"'
    for series, value in pairs({
      ['run_info{recipe="stream",run="slow",tags_git_commit="abc",tags_nightly="true"}'] = 1,
      ['run_passed{recipe="stream"}'] = 0,
      ['run_finished{recipe="stream"}'] = 1,
      ['run_created_timestamp_seconds{recipe="stream"}'] = math.floor(created),
      ['run_trials{recipe="stream",status="passed"}'] = 3,
      ['run_trials{recipe="stream",status="failed"}'] = 3,
      ['run_trials{recipe="stream",status="expected_failure"}'] = 3,
      ["point_trials{" .. point .. ',status="failed"}'] = 3,
      ["values{" .. triad .. "}"] = 3,
      ["median{" .. triad .. "}"] = 102,
      ["required_min{" .. triad .. "}"] = 180,
      ["required_value{" .. triad .. "}"] = 200,
      ["deviation_ratio{" .. triad .. "}"] = -0.49,
    }) do
      assert.equal(value, values["tidemark_" .. series], series)
    end
    assert.is_true(values["tidemark_median_low{" .. triad .. "}"] < 102)
    assert.is_true(values["tidemark_median_high{" .. triad .. "}"] > 102)
  end)

  it("gives the newest run the series that it has alone, wherever it is named", function()
    local both = export("fast", "slow", "./fast")
    for series, value in pairs((export("fast"))) do
      assert.equal(value, both[series], series)
    end
    assert.equal(1, both['tidemark_run_passed{recipe="stream"}'])
    assert.equal(0, both['tidemark_run_passed{recipe="stream",earlier_run="slow"}'])
  end)

  it("keeps the run's verdict when --only leaves no trial", function()
    local values, printed = export("slow", "--only", "false")
    assert.equal(0, values['tidemark_run_passed{recipe="stream"}'])
    assert.not_matches("median", printed)
  end)

  it("is valid, and loses no value, whatever users call things", function()
    local _, ran = box:try(
      [[
      name = 'a "b" \\ c',
      tags = { ["myTag"] = "x\ny", my_tag = "\255", ["9"] = "}" },
      params = { blockSize = 1, block_size = 2, ["block-size"] = 3, block_size_2 = 4, job = 5,
        ["大小"] = "é", model = { le = 6 }, list = tm.value { 7, 8 } },
      run = "true",
      parse = function()
        local tiny = { key = { quantile = "" }, value = 1e-9 }
        return { latency_ms_total = { tiny, { key = { other = "" }, value = 2 } } }
      end,
    ]],
      "--quiet"
    )
    assert.equal(0, ran.code, ran.stderr)
    local values, printed = export("out")
    contains(printed, [[{recipe="a \"b\" \\ c",run="out",tags_9="}",tags_my_tag_2="x\\ny",]])
    contains(printed, 'params_block_size_3="3",params_block_size_4="1",params_block_size="2",')
    contains(printed, 'params_list="7,8",params_model_le="6",params__="é"')
    local medians = tables.map(tables.keys(values), function(series)
      return series:find("^tidemark_median{") and values[series]
    end)
    table.sort(medians)
    assert.same({ 1e-9, 2 }, medians)
  end)

  it(
    "fires the manual's alerts for a failed, unfinished or stale run, and for no earlier one",
    function()
      box:write("rules.yml", fs.read("docs/reference/exports.md"):match("```yaml\n(.-)```"))
      local FIRING = { { exp_labels = { recipe = "stream" } } }
      local function case(values, failed, unfinished)
        local input = tables.map(tables.keys(values), function(series)
          -- The clock of such a test starts at 0.
          local value = series:find("_created_") and 0 or values[series]
          return { series = series, values = ("%sx30"):format(value) }
        end)
        local alerts = {
          { eval_time = "1h", alertname = "BenchmarkFailed", exp_alerts = failed },
          { eval_time = "5h", alertname = "BenchmarkUnfinished" },
          { eval_time = "7h", alertname = "BenchmarkUnfinished", exp_alerts = unfinished },
          { eval_time = "25h", alertname = "BenchmarkStale" },
          { eval_time = "27h", alertname = "BenchmarkStale", exp_alerts = FIRING },
        }
        return { interval = "1h", input_series = input, alert_rule_test = alerts }
      end
      local tests = { case(export("slow"), FIRING), case((export("slow", "fast"))) }
      -- With an empty journal from its driver, a run is as it was before its first trial.
      box:run({ "cp", "-r", "fast", "unfinished" })
      box:write("unfinished/drivers/0002/journal.jsonl", "")
      table.insert(tests, case(export("unfinished"), nil, FIRING))
      local file = { rule_files = { "rules.yml" }, evaluation_interval = "1h", tests = tests }
      box:write("test.yml", core.json.encode(file))
      promtool(nil, "test", "rules", "test.yml")
    end
  )
end)
