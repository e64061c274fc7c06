-- What sacct and sshare print, as the cost commands read it.
local dumps = require "tidemark.cost.accounting.dump"
local json = require("tidemark.core").json
local models = require "tidemark.cost.model"
local problem = require "tidemark.util.problem"
local shares = require "tidemark.cost.accounting.shares"
local sites = require "tidemark.recipe.site"
local support = require "spec.fuzz.support"
local usage = require "tidemark.cost.accounting.usage"

local RULES = {
  { unit = "EUR", weights = { cpu = 1, gpu = 10 } },
  { unit = "EUR", weights = { cpu = 2 }, from = "2027-01-02T00:00Z" },
}

local MODEL = models.new(sites.new({ cost = RULES }), function()
  problem.raise("ENOSLURM", "there is no cluster")
end)

local PERIODS = { { zone = "UTC" }, { zone = "UTC", from = 1798761600, to = 1798934400 } }

local M = {}

M.seeds = {
  [[
JobID|JobName|State|Start|End|ElapsedRaw|Timelimit|Partition|QOS|Account|User|AllocTRES
7_1|a|b|COMPLETED|2027-01-01T23:00:00|2027-01-02T01:00:00|7200|03:00:00|p|q|a|u|cpu=4,gres/gpu=1
7_1.batch|two
lines|COMPLETED|2027-01-01T23:00:00|2027-01-02T01:00:00|7200|||||u|cpu=4,mem=8G
8|c|RUNNING|1798761600|Unknown|60|UNLIMITED|p|q|a|u|billing=2,cpu=2,gres/gpu:a100=2,node=1
]],
  'title\r\nJobIDRaw,Account,Start,Elapsed,AllocTRES\r\n9,"a ""b""",1798761600,1-00:00:01,"cpu=1"',
  [[
Account|User|Partition|RawShares|RawUsage|FairShare
root||||100|
 a|||10|100|0.5
  a|u|p|parent|100|0.5
]],
}

function M.check(bytes)
  local dump, is_priced = dumps.saved(support.write("dump", bytes)), false
  for _, period in ipairs(PERIODS) do
    local order = { dump = dump, model = MODEL, period = period, by = { "account", "gpu_type" } }
    local report = support.attempt(usage.report, order)
    if report then
      assert(report.total.cpu_hours >= 0, "the use is negative")
      assert(((report.total.cost or {}).EUR or 0) >= 0, "the cost is negative")
      json.encode(report)
      is_priced = report.total.cpu_hours > 0 and report.damaged_rows == 0
    end
  end
  return support.attempt(shares.read, bytes, "sshare") ~= nil or is_priced
end

return M
