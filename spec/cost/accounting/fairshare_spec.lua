local json = require("tidemark.core").json
local planning = require "spec.plan.planning"

local SHARES = [[
Account|User|RawShares|RawUsage|FairShare
root|||0|
 biology||1|0|
  biology|bob|1|0|
 physics||1|0|
  physics|alice|1|0|
]]

local ROW = "%d|2027-01-%sT00:00:00|3600|all|%s|%s\n"

-- Alice's two GPUs are not billed today. Bob's job is a week older.
local JOBS = "JobID|Start|ElapsedRaw|Partition|Account|User|AllocTRES\n"
  .. ROW:format(1, "01", "biology|bob", "billing=20,cpu=20,node=1")
  .. ROW:format(2, "08", "physics|alice", "billing=1,cpu=1,gres/gpu=2,node=1")

describe("cost fairshare on saved outputs", function()
  local desk

  before_each(function()
    desk = planning.new()
    desk:unplug()
    desk:write("jobs.txt", JOBS)
    desk:write("shares.txt", SHARES)
  end)

  after_each(function()
    desk:remove()
  end)

  local function run(...)
    local files = { "--input=jobs.txt", "--shares=shares.txt", "--since=2027-01-01", ... }
    return desk:tidemark("cost", "fairshare", "--until=2027-01-08T01:00", table.unpack(files))
  end

  local function users(...)
    local result = run("--weights", "CPU=1,GRES/gpu=10", "--format=json", ...)
    assert.equal(0, result.code, result.stderr)
    local rows = json.decode(result.stdout).associations
    return rows[5], rows[3]
  end

  it("turns the ranks of Fair Tree round when GPUs are billed", function()
    local alice, bob = users("--algorithm=fair-tree", "--half-life=0")
    assert.same({ usage = 3600, usage_share = 1 / 21, fair_share = 1 }, alice.today)
    assert.same({ usage = 21 * 3600, usage_share = 21 / 41, fair_share = 0.5 }, alice.proposed)
    assert.same({ 0.5, 1 }, { bob.today.fair_share, bob.proposed.fair_share })
  end)

  it("halves usage in a half-life, under the classic formula", function()
    local alice = users("--algorithm=classic", "--half-life=7d")
    assert.near(21 / 31, alice.proposed.usage_share, 1e-4)
    assert.near(2 ^ -(21 / 31 / 0.5), alice.proposed.fair_share, 1e-4)
  end)

  it("names a partition that has no price in the chosen unit", function()
    desk:site([[cost = {
      { partition = "gpu", unit = "EUR", weights = { cpu = 1 } },
      { partition = "all", unit = "SU", weights = { cpu = 1 } },
    }]])
    local result = run("--algorithm=classic", "--half-life=7d", "--unit=EUR")
    assert.equal(3, result.code, result.stderr)
    assert.matches("no proposed rule in EUR holds for the partition all", result.stderr)
  end)

  it("gives no shares without every price, a proposal and a whole tree", function()
    local settings = { "--algorithm=classic", "--half-life=7d" }
    assert.matches("nothing is proposed", run(table.unpack(settings)).stderr)
    desk:site("cost = { { weights = { cpu = 1, gpu = { a100 = 10 } } } }")
    local unpriced = run(table.unpack(settings))
    assert.same({ 3, "" }, { unpriced.code, unpriced.stdout })
    assert.matches("needs the price of every job.*jobs.txt:3", unpriced.stderr)
    desk:write("shares.txt", (SHARES:gsub("\n +", "\n")))
    assert.matches("shares.txt:3: its indentation", run(table.unpack(settings)).stderr)
  end)
end)
