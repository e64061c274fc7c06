local facts = require "spec.cost.facts"
local json = require("tidemark.core").json
local planning = require "spec.plan.planning"
local tables = require "tidemark.util.tables"
local usage = require "tidemark.cost.accounting.usage"

local HEADER = "JobID|State|Start|End|ElapsedRaw|Partition|QOS|Account|User|AllocTRES\n"
local GPUS = "billing=21,cpu=1,gres/gpu:a100=2,gres/gpu=2,mem=8G,node=1"
local CPUS = "billing=20,cpu=20,mem=2000M,node=1"

-- Times are "DD-HH" in January 2027.
local function row(id, state, from, to, hours, tres, owner)
  local function stamp(time)
    return (time:gsub("^(%d%d)%-(%d%d)$", "2027-01-%1T%2:00:00"))
  end
  local cells = { id, state, stamp(from), stamp(to), hours * 3600, "all", "normal" }
  return table.concat(tables.extend(cells, { owner or "physics|alice", tres }), "|") .. "\n"
end

local ONE_HOUR = row("1", "COMPLETED", "04-08", "04-09", 1, GPUS)

describe("cost usage", function()
  local desk

  before_each(function()
    desk = planning.new()
    desk.env.TZ = "UTC"
    desk:site("cost = { { weights = { cpu = 1, gpu = 10 } } }")
    desk:unplug()
  end)

  after_each(function()
    desk:remove()
  end)

  local function run(dump, ...)
    desk:write("jobs.txt", dump)
    return desk:tidemark("cost", "usage", "--input", "jobs.txt", ...)
  end

  local function report(code, dump, ...)
    local result = run(dump, "--format", "json", ...)
    assert.equal(code, result.code, result.stderr)
    return json.decode(result.stdout), result.stderr
  end

  local function figures(entry)
    return { entry.jobs, entry.cpu_hours, entry.gpu_hours, entry.gpus_per_job, entry.cost.billing }
  end

  it("makes one core with two GPUs cost what a CPU node does, and adds no GPU twice", function()
    local dump = HEADER .. ONE_HOUR .. row("2", "FAILED", "04-08", "04-09", 1, CPUS, "biology|bob")
    local read = report(0, dump)
    assert.same({ "bob", "alice" }, tables.map(read.rows, tables.field("user")))
    assert.same({ { 1, 20, 0, 0, 20 }, { 1, 1, 2, 2, 21 } }, tables.map(read.rows, figures))
    assert.same({ 2, 21, 2, 1, 41 }, figures(read.total))
    local csv = "gpu_type,jobs,cpu_hours,gpu_hours,gpus_per_job,cost.billing\n"
      .. ",1,20,0,0,20\na100,1,1,2,2,21\n"
    assert.equal(csv, run(dump, "--by", "gpu_type", "--format", "csv").stdout)
    assert.matches("\ntotal +2 +21 +2 +1 +41\n$", run(dump).stdout)
  end)

  it("counts requeued, heterogeneous, array and running jobs once each", function()
    local dump = table.concat({
      HEADER,
      row("9", "REQUEUED", "04-08", "04-09", 1, GPUS),
      "9.batch|CANCELLED|2027-01-04T08:00:00|2027-01-04T09:00:00|3600|||physics||cpu=1,node=1\n",
      row("10+0", "COMPLETED", "04-08", "04-09", 1, CPUS),
      row("10+1", "COMPLETED", "04-08", "04-09", 1, GPUS),
      row("9", "COMPLETED", "04-10", "04-12", 2, GPUS),
      row("12_0", "RUNNING", "04-08", "Unknown", 3, CPUS),
      row("12_[1-9%2]", "PENDING", "Unknown", "Unknown", 0, ""),
      row("13", "CANCELLED by 0", "None", "04-09", 0, ""),
    })
    local read, said = report(0, dump, "--by", "job")
    assert.same({ "9", "10", "12_0" }, tables.map(read.rows, tables.field("job")))
    local expected = { { 1, 3, 6, 2, 63 }, { 1, 21, 2, 2, 41 }, { 1, 60, 0, 0, 60 } }
    assert.same(expected, tables.map(read.rows, figures))
    assert.matches("Still running.*1 job", said)
  end)

  it("clips at the edges, so that adjacent periods add up", function()
    local dump = HEADER .. row("1", "COMPLETED", "04-22", "05-03", 5, GPUS)
    local function cost(...)
      return report(0, dump, ...).total.cost.billing
    end
    assert.near(2 * 21, cost("--until", "2027-01-05"), 1e-9)
    assert.near(3 * 21, cost("--since", "2027-01-05"), 1e-9)
    assert.is_nil(cost("--since", "2027-01-05T03:00"))
    -- 22:00 UTC is 07:00 in Tokyo.
    dump = HEADER .. row("1", "COMPLETED", "1799100000", "1799118000", 5, GPUS)
    assert.near(21, cost("--until", "2027-01-05T08:00", "--timezone", "Asia/Tokyo"), 1e-9)
    assert.matches("'Oslo' is not known", run(dump, "--timezone", "Oslo").stderr)
  end)

  it("reads local times across a change of the clocks", function()
    local night = row("1", "COMPLETED", "2026-10-24T22:00:00", "2026-10-25T06:00:00", 9, GPUS)
    local read, said =
      report(0, HEADER .. night, "--since", "2026-10-25", "--timezone", "Europe/Oslo")
    assert.near(7 * 21, read.total.cost.billing, 1e-9)
    assert.matches("From 2026%-10%-25T00:00:00%+02:00 .* Europe/Oslo", said)
  end)

  it("reports each damaged row with its line, and fails", function()
    local second = row("2", "COMPLETED", "04-08", "04-09", 1, GPUS)
    for cause, damaged in pairs({
      ["fewer fields"] = second:sub(1, 40) .. "\n",
      ["more fields"] = second:sub(1, -2) .. second,
      ["ElapsedRaw"] = second:gsub("3600", "1h"),
      ["Start is not"] = second:gsub("01%-04T08", "02-30T08"),
      ["End is too early"] = second:gsub("3600", "86400"),
      ["AllocTRES cannot be read"] = second:gsub("cpu=1", "cpu=one"),
      ["AllocTRES is empty"] = row("2", "COMPLETED", "04-08", "04-09", 1, ""),
      ["JobID"] = second:gsub("^2", "1.2E+07"),
      ["NUL"] = second:gsub("alice", "\0\0"),
      ["same job and start"] = ONE_HOUR,
      ["second header"] = HEADER,
    }) do
      local read, said = report(2, HEADER .. ONE_HOUR .. damaged .. second:gsub("^2", "3"))
      assert.same(
        { 1, 3, 42 },
        { read.damaged_rows, read.damaged[1].line, read.total.cost.billing }
      )
      assert.matches("jobs.txt:3: [^\n]*" .. cause .. ".*INCOMPLETE", said)
    end
  end)

  it("reads names that hold the delimiter or a line break, and a spreadsheet's copy", function()
    local named =
      "JobID|JobName|Elapsed|AllocTRES|\r\n1|a|b|01:00:00|%s|\r\n2|c\r\nd|1-00:00:00|%s|\r\n"
    local function total(dump)
      return report(0, dump, "--by", "").total.cost.billing
    end
    assert.equal(21 + 24 * 20, total(named:format(GPUS, CPUS)))
    assert.equal(
      21,
      total(('\u{FEFF}January\n"jobid","ElapsedRaw","AllocTRES"\n1,3600,"%s"\n,,\n'):format(GPUS))
    )
  end)

  it("refuses a dump that cannot answer the question", function()
    local function refusal(dump, ...)
      local result = run(dump, ...)
      assert.same({ 2, "" }, { result.code, result.stdout })
      return result.stderr
    end
    local bare = "JobID|ElapsedRaw|AllocTRES\n1|60|" .. GPUS .. "\n"
    assert.matches("grouping by account needs the column Account", refusal(bare))
    assert.matches("a period needs the column Start", refusal(bare, "--by=", "--since=2027-01-01"))
    assert.matches("lacks AllocTRES; save one with", refusal("JobID|AllocCPUS|Elapsed\n"))
    assert.matches("fixed width", refusal("JobID    Elapsed  AllocTRES\n"))
    assert.matches("did you mean 'account'", refusal(bare, "--by", "acount"))
    desk:site("cost = { { weights = { cpu = 1 }, qos = { high = 2 } } }")
    assert.matches("needs the column QOS", refusal(bare, "--by="))
  end)

  it("never bills unrecorded GPUs as none", function()
    local dump = HEADER .. row("1", "COMPLETED", "04-08", "04-09", 1, CPUS)
    local function assert_unknown(read, said)
      assert.same(
        { json.null, json.null, 20 },
        { read.total.cost, read.total.gpu_hours, read.total.cpu_hours }
      )
      assert.matches("gres/gpu in AccountingStorageTRES", said)
    end
    assert_unknown(report(3, dump))
    assert.equal(20, report(0, dump, "--assume-no-gpus").total.cost.billing)

    local plugged = planning.new()
    desk:write("scontrol", plugged:read("scontrol"))
    plugged:remove()
    assert_unknown(report(3, (dump:gsub("|all|", "|gpu|"))))
    assert.equal(20, report(0, (dump:gsub("|all|", "|cpu|"))).total.cost.billing)
  end)

  it("agrees with the cost model, job by job, under rules that read everything", function()
    local model = facts.model({
      { unit = "EUR", weights = { cpu = 1, gpu = 10 }, qos = { high = 2 }, minimum = "15m" },
      { unit = "EUR", weights = { cpu = 2 }, minimum = 3, from = "2027-01-10T00:00Z" },
      {
        unit = "points",
        rate = function(job)
          return job.gpus > 0 and job.user == "bob" and math.sqrt(job.seconds) or job.cpus
        end,
      },
    })
    math.randomseed(3)
    local lines, expected = { HEADER }, { EUR = 0, points = 0 }
    for id = 1, 2000 do
      local job = { partition = "all", seconds = math.random(0, 3000), account = "a" }
      job.start, job.qos = 1799000000 + 500 * id, id % 3 == 0 and "high" or "normal"
      job.user = id > 500 and id % 2 == 0 and "bob" or "alice"
      local tres = math.random(2) == 1 and GPUS or CPUS
      local cells = { id, "COMPLETED", job.start, job.start + job.seconds, job.seconds, "all" }
      lines[id + 1] = table.concat(tables.extend(cells, { job.qos, "a", job.user, tres }), "|")
        .. "\n"
      for unit, amount in pairs(model:of(model:allocation(tres, job))) do
        expected[unit] = expected[unit] + amount
      end
    end
    local dump = { path = desk:write("jobs.txt", table.concat(lines)), title = "jobs" }
    local total = usage.report({ dump = dump, model = model, period = {}, by = { "qos" } }).total
    assert.near(expected.EUR, total.cost.EUR, 1e-6)
    assert.near(expected.points, total.cost.points, 1e-6)
    assert.equal(2000, total.jobs)
  end)
end)
