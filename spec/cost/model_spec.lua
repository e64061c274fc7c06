local calendar = require "tidemark.util.calendar"
local facts = require "spec.cost.facts"
local problem = require "tidemark.util.problem"
local sites = require "tidemark.recipe.site"
local tables = require "tidemark.util.tables"

local HOUR = 3600

local function cost_of(model, tres, fields)
  return model:of(model:allocation(tres, tables.merge({ seconds = HOUR }, fields)))
end

local function failure(action, ...)
  local ok, raised = pcall(action, ...)
  assert.is_false(ok)
  assert(problem.is(raised), raised)
  return raised.code .. " " .. raised.message
end

describe("a partition's billing weights", function()
  local TRES = "cpu=4,mem=32G,gres/gpu=1,gres/gpu:a100=1,node=1"

  it("are summed, or combined as PriorityFlags says", function()
    for flag, expected in pairs({ CALCULATE_RUNNING = 22, MAX_TRES = 10, MAX_TRES_GRES = 18 }) do
      local model = facts.model(nil, { PriorityFlags = flag })
      assert.same({ billing = expected }, cost_of(model, TRES, { partition = "gpu" }))
    end
  end)

  it("are not rounded, and are the CPUs where there are none", function()
    local tres = "billing=11,cpu=1,gres/gpu=1,mem=3G,node=1"
    assert.same({ billing = 11.75 }, cost_of(facts.model(), tres, { partition = "gpu" }))
    assert.same({ billing = 4 }, cost_of(facts.model(), TRES, { partition = "cpu" }))
  end)

  it("give way to Slurm's record when they have changed since", function()
    local tres = "billing=1,cpu=1,gres/gpu=2,node=1"
    assert.same({ billing = 1 }, cost_of(facts.model(), tres, { partition = "all" }))
    assert.same({ billing = 1 }, cost_of(facts.model(), tres, { partition = "gone" }))
    assert.matches("^EUNKNOWN", failure(cost_of, facts.model(), "cpu=1", { partition = "gone" }))
  end)
end)

describe("a site's rules", function()
  local TRES = "cpu=1,mem=1G,gres/gpu=2,gres/gpu:a100=2,node=1"

  it("count typed and untyped GPUs once", function()
    local model = facts.model({ { unit = "EUR", weights = { cpu = 1, gpu = 10 } } })
    assert.same({ EUR = 21 }, cost_of(model, TRES))
    assert.same({ EUR = 21 }, cost_of(model, "cpu=1,gres/gpu:a100=1,gres/gpu:h100=1"))
  end)

  it("hold by partition, unit and date", function()
    local model = facts.model({
      { unit = "EUR", weights = { cpu = 3 }, from = "2027-01-01T00:00Z" },
      { unit = "EUR", weights = { cpu = 2 }, from = "2026-01-01T01:00+01:00" },
      { unit = "kWh", weights = { node = 5 }, from = "2026-01-01T00:00Z" },
      { partition = "gpu", unit = "GPUh", weights = { gpu = 1 } },
    })
    local function at(start, partition)
      return cost_of(model, TRES, { start = start, partition = partition })
    end
    assert.same({ billing = 21 }, at(1767225599, "all"))
    assert.same({ EUR = 2, kWh = 5 }, at(1767225600, "all"))
    assert.same({ EUR = 3, kWh = 5 }, at(1798761600, "all"))
    assert.same({ GPUh = 2 }, at(1798761600, "gpu"))
  end)

  it("apply QOS factors, then minimums", function()
    local model = facts.model({
      { unit = "a", weights = { cpu = 8 }, qos = { premium = 2 }, minimum = "15m" },
      { unit = "b", weights = { cpu = 8 }, qos = { premium = 2 }, minimum = 3 },
    })
    assert.same({ a = 4, b = 3 }, cost_of(model, TRES, { qos = "premium", seconds = 60 }))
    assert.same({ a = 16, b = 16 }, cost_of(model, TRES, { qos = "premium" }))
    assert.same({ a = 8, b = 8 }, cost_of(model, TRES, { qos = "normal" }))
  end)

  it("never price GPUs at 0 because the accounting lacks them", function()
    local untracked = { AccountingStorageTRES = "cpu,mem,gres/gpu:a100" }
    local model = facts.model({ { weights = { cpu = 1, gpu = 10 } } }, untracked)
    assert.matches("gres/gpu in AccountingStorageTRES", failure(cost_of, model, "cpu=1"), 1, true)
    model = facts.model({ { weights = { cpu = 1 } } }, untracked)
    assert.same({ billing = 1 }, cost_of(model, "cpu=1"))
  end)

  it("name the rule whose rate cannot be used", function()
    local function with_rate(rate)
      return failure(cost_of, facts.model({ { rate = rate } }), TRES)
    end
    assert.matches("cost%[1%]: the rate is nil", with_rate(tables.field("qos")))
    assert.matches("no 'gpu'; did you mean 'gpus'", with_rate(tables.field("gpu")))
    local by_type = facts.model({ { weights = { gpu = { h100 = 1 } } } })
    assert.matches("no weight for GPUs of the type a100", failure(cost_of, by_type, TRES))
    assert.matches("type of this job's GPUs", failure(cost_of, by_type, "cpu=1,gres/gpu=1"))
  end)

  for expected, rules in pairs({
    ["did you mean 'gpu'"] = { { weights = { gpus = 1 } } },
    ["from 0 up"] = { { weights = { cpu = -1 } } },
    ["either weights or rate"] = { { unit = "EUR" } },
    ["is not a date"] = { { weights = {}, from = "2027-02-29" } },
    ["is not a billing weight"] = { { weights = "CPU=one" } },
    ["no resource 'gpu'"] = { { weights = "gpu=1" } },
    ["same partition, unit and date"] = { { weights = {} }, { weights = {} } },
    ["a list of rules"] = { weights = {} },
  }) do
    it("are refused: " .. expected, function()
      assert.matches(expected, failure(sites.new, { cost = rules }), 1, true)
    end)
  end
end)

describe("the highest cost", function()
  local function highest(wanted, rules, ...)
    return facts.model(rules, ...):highest(tables.merge({ time = HOUR }, wanted))
  end

  it("takes whole nodes under exclusive, with their GPUs and default memory", function()
    assert.same({ billing = 1 }, highest({}))
    assert.same({ billing = 40 }, highest({ exclusive = true }))
    assert.same({ billing = 20 }, highest({ exclusive = true, partition = "cpu" }))
    assert.same({ billing = 90 }, highest({ exclusive = true, partition = "gpu", tasks = 21 }))
    assert.same({ billing = 1 }, highest({ exclusive = "user" }))
  end)

  it("takes the last of a raw flag that is given twice, as sbatch does", function()
    local flags = { "--cpus-per-gpu=1", "--cpus-per-gpu=8" }
    assert.same({ billing = 18 }, highest({ gpus = 1, sbatch = flags }))
  end)

  it("rounds up to whole cores and whole minutes", function()
    assert.same({ billing = 4 }, highest({ cpus_per_task = 3 }, nil, nil, 5))
    assert.same({ billing = 6 }, highest({ tasks = 3, time = HOUR - 59 }, nil, nil, 5))
  end)

  it("takes the dearest GPU type, QOS and partition that the request allows", function()
    local rules = { { weights = { gpu = { a100 = 1, h100 = 3 } }, qos = { premium = 2 } } }
    assert.same({ billing = 12 }, highest({ gpus = 2 }, rules))
    assert.same({ billing = 2 }, highest({ gpus = "a100:2", qos = "normal" }, rules))
    assert.same({ billing = 1.25 }, highest({ partition = "cpu,gpu" }))
  end)

  it("uses the partition's time limit, and gives no number without one", function()
    assert.same({ billing = 2 }, facts.model():highest({}))
    local model = facts.model()
    assert.matches("^EUNKNOWN.*time limit", failure(model.highest, model, { partition = "cpu" }))
    assert.matches("^EUNKNOWN.*no node", failure(highest, { gpus_per_node = 3 }))
  end)

  it("without a cluster, answers only what the request settles", function()
    local model = facts.offline({ cost = { { weights = { cpu = 1, gpu = 10 } } } })
    assert.same({ billing = 44 }, model:highest({ count = 2, tasks = 4, gpus = 4 }, HOUR))
    assert.matches("^EUNKNOWN", failure(model.highest, model, { exclusive = true }, HOUR))
  end)
end)

describe("a price that the request or the record does not show", function()
  local WANTED = { time = HOUR }

  it("is not known if a function reads an account or QOS that Slurm will choose", function()
    for _, name in ipairs({ "account", "qos" }) do
      local function rate(job)
        return job[name] == "dear" and 10 or 1
      end
      local model = facts.model({ { rate = rate } })
      assert.matches("^EUNKNOWN .*set the resource " .. name, failure(model.worst, model, WANTED))
      assert.same({ billing = 10 }, model:highest({ time = HOUR, [name] = "Dear" }))
    end
  end)

  it("has the factor of a QOS in any case", function()
    local model = facts.model({ { weights = { cpu = 1 }, qos = { Premium = 2 } } })
    assert.same({ billing = 2 }, model:highest({ time = HOUR, qos = "PREMIUM" }))
    assert.same({ billing = 2 }, cost_of(model, "cpu=1", { qos = "premium" }))
  end)

  it("is that of the dearest QOS that Slurm may choose", function()
    local model = facts.model({ { weights = { cpu = 1 }, qos = { high = 10, low = 0.5 } } })
    for qos, expected in pairs({ ["normal,HIGH"] = 10, ["low,normal"] = 1, ["low,"] = 0.5 }) do
      assert.same({ billing = expected }, model:highest({ time = HOUR, qos = qos }))
    end
  end)

  it("is worked out once for equal nodes, and apart for others", function()
    local model = facts.model()
    local function key(host)
      return model:price_key({ time = HOUR, nodelist = { host } })
    end
    assert.equal(key("cpu01"), key("cpu02"))
    assert.not_equal(key("gpu01"), key("gpu02"))
    assert.not_equal(key("cpu02"), key("gpu01"))
  end)

  it("counts in the worst case if it begins while the job may wait", function()
    local function in_days(days)
      return calendar.format(os.time() + days * 24 * HOUR)
    end
    local model = facts.model({
      { weights = { cpu = 1 } },
      { weights = { cpu = 120 }, from = in_days(2) },
      { weights = { cpu = 999 }, from = in_days(40) },
    })
    assert.same({ billing = 1 }, model:highest(WANTED))
    assert.near(121, model:worst(WANTED).billing, 1e-9)
  end)

  it("is not known if it goes by a type of GPU that is not recorded", function()
    local rules = { { weights = "CPU=1,GRES/gpu:a100=10" } }
    local model = facts.model(rules)
    assert.matches("^EUNKNOWN .*gres/gpu:a100", failure(cost_of, model, "cpu=1,gres/gpu=2"))
    assert.same({ billing = 1 }, cost_of(model, "cpu=1"))
    assert.same({ billing = 1 }, cost_of(model, "cpu=1,gres/gpu=2,gres/gpu:h100=2"))
    model = facts.model(rules, { AccountingStorageTRES = "gres/gpu,gres/gpu:a100" })
    assert.same({ billing = 1 }, cost_of(model, "cpu=1,gres/gpu=2"))
  end)
end)

describe("the example sites", function()
  local SLICE = "gres/gpu=1,gres/gpu:a100_1g.5gb=1"
  for _, case in ipairs({
    -- The first three are the worked examples of LUMI's guide.
    { "lumi", "standard", "cpu=16,node=16", 12, "CPU-hours", 24576 },
    { "lumi", "small", "cpu=4,mem=4G", 24, "CPU-hours", 96 },
    { "lumi", "small", "cpu=4,mem=32G", 24, "CPU-hours", 384 },
    { "lumi", "standard-g", "cpu=4,node=4", 24, "GPU-hours", 384 },
    { "lumi", "small-g", "cpu=8,mem=64G,gres/gpu=2", 24, "GPU-hours", 24 },
    { "lumi", "dev-g", "cpu=17,mem=64G,gres/gpu=1", 2, "GPU-hours", 3 },
    { "csc-puhti", "small", "cpu=4,mem=10G,gres/nvme=500", 2, "CPU-BU", 16 },
    { "csc-puhti", "gpu", "cpu=10,mem=80G,gres/gpu=1", 2, "GPU-BU", 156 },
    { "csc-mahti", "medium", "cpu=512,node=2", 3, "CPU-BU", 600 },
    { "csc-mahti", "small", "cpu=8,gres/nvme=100", 1, "CPU-BU", 9 },
    { "csc-mahti", "gpumedium", "cpu=128,gres/gpu=4,gres/gpu:a100=4", 1, "GPU-BU", 400 },
    { "csc-mahti", "gpusmall", "cpu=4,gres/nvme=100," .. SLICE, 2, "GPU-BU", 32 },
    { "cyfronet", "plgrid", "cpu=2,mem=7700M", 1, "CPU-hours", 2 },
    { "cyfronet", "plgrid", "cpu=2,mem=7701M", 1, "CPU-hours", 3 },
    { "cyfronet", "plgrid-gpu-v100", "cpu=9,mem=1G,gres/gpu=1", 1, "GPU-hours", 3 },
    { "cyfronet", "plgrid-gpu-a100", "cpu=16,mem=256000M,gres/gpu=1", 5, "GPU-hours", 10 },
  }) do
    local site, partition, tres, hours, unit, expected = table.unpack(case)
    it(("price %s in %s of %s"):format(tres, partition, site), function()
      local fields = { partition = partition, seconds = hours * HOUR }
      local cost = cost_of(facts.offline(site), tres, fields)
      assert.same({ unit }, tables.keys(cost))
      assert.near(expected, cost[unit], 1e-9)
    end)
  end
end)

describe("tm.cost", function()
  local tm = require "tidemark"
  local function prices(rule)
    return tm.cost({ site = { cost = { rule }, commands = { scontrol = "/nowhere/scontrol" } } })
  end

  it("prices shapes, allocations and requests", function()
    local cost = prices({ weights = { cpu = 1, gpu = 10 } })
    assert.same({ billing = 42 }, cost:of({ cpus = 1, gpus = 2, seconds = 2 * HOUR }))
    assert.same({ billing = 21 }, cost:of_allocation("cpu=1,gres/gpu=2", { seconds = HOUR }))
    assert.same({ billing = 11 }, cost:highest({ gpus = 2, cpus_per_task = 1, time = "30m" }))
  end)

  it("returns what it cannot know, and raises misuse", function()
    local cost = prices({ weights = { memory_gib = 1 } })
    local _, message, code = cost:of({ cpus = 1, seconds = 1 })
    assert.equal("EUNKNOWN", code)
    assert.matches("memory_gib", message)
    assert.error_matches(function()
      cost:of({ cpu = 1, seconds = 1 })
    end, "did you mean 'cpus'")
  end)
end)

describe("dates", function()
  it("agree with the C library's", function()
    for seconds = 0, 4200000000, 9876543 do
      assert.equal(seconds, calendar.instant(os.date("!%Y-%m-%dT%H:%M:%SZ", seconds)))
      assert.equal(seconds, calendar.instant(calendar.format(seconds)))
    end
  end)
end)
