-- The plugins on each version of Lua, with a stand-in for what slurmctld gives them.
local fs = require "tidemark.util.fs"
local json = require("tidemark.core").json
local planning = require "spec.plan.planning"
local pretty = require "pl.pretty"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local CONTROLLER = [[
local said = {}
local function say(...) said[#said + 1] = string.format(...) end
slurm = { SUCCESS = 0, ERROR = -1, log_user = say, log_error = say, log_info = say }
assert(dofile("plugin.lua") == 0)
local partitions = {
  cpu = { flag_default = 1, default_time = 0xFFFFFFFE, max_time = 0xFFFFFFFF },
  gpu = { flag_default = 0, default_time = 30, max_time = 120 },
}
for _, job in ipairs(dofile("jobs.lua")) do
  said = {}
  local code
  if job.job_id then
    code = slurm_jobcomp_log_record(job)
  elseif job.record then
    code = slurm_job_modify(job, job.record, partitions, 1000)
  else
    code = slurm_job_submit(job, partitions, 1000)
  end
  print(code .. " " .. (job.licenses or "-") .. " " .. table.concat(said, " "))
end
]]

local UNSET = { num_tasks = 0xFFFFFFFE, min_nodes = 0xFFFFFFFE, time_limit = 0xFFFFFFFE }
UNSET.cpus_per_task, UNSET.ntasks_per_node, UNSET.shared = 0xFFFE, 0xFFFE, 0xFFFE

local SQUARE = "cost = { { unit = 'EUR', rate = function(job) return %s end } }"

for _, version in ipairs({ "5.1", "5.2", "5.3", "5.4" }) do
  describe("the plugins on Lua " .. version, function()
    local desk

    before_each(function()
      desk = planning.new()
      desk:site(SQUARE:format("job.cpus + 10 * job.gpus ^ 2"))
      local config = "  *config) echo 'Licenses = credit:9000'\n"
        .. "    echo 'AccountingStorageTRES = gres/gpu' ;;\nesac"
      desk:write("scontrol", (desk:read("scontrol"):gsub("esac", config)))
    end)

    after_each(function()
      desk:remove()
    end)

    -- For each job: the answer, its licences and what was said.
    local function answers(jobs, ...)
      local written = desk:tidemark("cost", "plugin", ...)
      assert.equal(0, written.code, written.stderr)
      desk:write("plugin.lua", written.stdout)
      desk:write("jobs.lua", "return " .. pretty.write(tables.map(jobs, function(job)
        return tables.merge(UNSET, job)
      end)))
      local result = desk:run({ "lua" .. version, desk:write("controller.lua", CONTROLLER) })
      assert.equal(0, result.code, result.stderr)
      return tables.map(text.split(result.stdout, "\n"), text.trim)
    end

    local function it_if_installed(name, body)
      it(name, function()
        return fs.which("lua" .. version) and body() == nil or pending("it is not installed")
      end)
    end

    it_if_installed("read every spelling of four GPUs", function()
      desk:site("cost = { { unit = 'GPUs', weights = { gpu = 1 } } }")
      local jobs = {
        { gres = "gpu:4" },
        { tres_per_node = "gpu:h100:4" },
        { tres_per_node = "gres:gpu:2", min_nodes = 2 },
        { tres_per_node = "gres/gpu", num_tasks = 8, ntasks_per_node = 2 },
        { tres_per_node = "gres/nvme:2K,gres/gpu:a100_1g.5gb:3,gres/gpu:3090:1" },
        { tres_per_node = "gres:gpu:1g.5gb", min_nodes = 4 },
        { tres_per_job = "gres/gpu:4", tres_per_node = "gres/gpu:2" },
        { tres_per_job = "gres/gpu:a100=4" },
        { tres_per_task = "cpu=3,gres/gpu=2", num_tasks = 2 },
        { tres_per_socket = "gres:gpu:2", sockets_per_node = 2 },
        { num_tasks = 8, ntasks_per_tres = 2 },
        { tres_per_job = "gres:gpu:1", shared = 0 },
      }
      for _, job in ipairs(jobs) do
        job.partition = "gpu"
      end
      local lines = answers(jobs)
      assert.equal(#jobs, #lines)
      for index, line in ipairs(lines) do
        assert.equal(
          "0 - price as requested: 4 GPUs an hour, 2 GPUs at the time limit",
          line,
          index
        )
      end
    end)

    it_if_installed("refuse above the limit, and set the licence whatever was asked", function()
      local record = { job_state = 0, partition = "cpu", time_limit = 60, licenses = "credit:100" }
      assert.same(
        {
          "0 ansys:2,credit:4100 price as requested: 41 EUR an hour, 41 EUR at the time limit",
          "-1 - this job could cost 82 EUR, and the limit is 50 EUR",
          "-1 - a job may cost at most 50 EUR, so it needs a time limit (--time)",
          "0 credit:300 price as requested: 3 EUR an hour, 0.05 EUR at the time limit; "
            .. "0.25 EUR for all 5 jobs",
          "0 credit:100",
          "0 credit:800",
          "-1 - this job could cost 60 EUR, and the limit is 50 EUR",
        },
        answers({
          { partition = "gpu", gres = "gpu:2", time_limit = 60, licenses = "credit:1,ansys:2" },
          { partition = "gpu", gres = "gpu:2", time_limit = 120 },
          {},
          { cpus_per_task = 3, time_limit = 1, array_inx = "0-15:4,20%2" },
          { record = record, licenses = "" },
          { record = record, min_cpus = 8 },
          { record = record, time_limit = 3600 },
        }, "--limit", "50", "--licence", "credit")
      )
    end)

    it_if_installed("take a QOS or an account in capitals as Slurm does", function()
      desk:site(SQUARE:format("job.qos == 'premium' and job.account == 'physics' and 9 or 1"))
      assert.matches(" 9 EUR an hour", answers({ { qos = "PREMIUM", account = "Physics" } })[1])
    end)

    it_if_installed("price the dearest that Slurm may choose", function()
      desk:site("cost = { { unit = 'EUR', weights = { cpu = 1 }, qos = { high = 10 } } }")
      local queued = { job_state = 0, partition = "cpu", time_limit = 60, qos = "normal" }
      local noted = tables.merge(queued, { admin_comment = "x qos-choices=normal,high" })
      local refusal = "-1 - this job could cost %d EUR, and the limit is 5 EUR"
      assert.same(
        {
          refusal:format(10),
          refusal:format(10),
          refusal:format(8),
          refusal:format(20),
          "0 -",
          "-1 - several QOSs can be named only when a job is submitted",
        },
        answers({
          { qos = "normal,High", time_limit = 60 },
          { assoc_qos = "high", time_limit = 60 },
          { min_nodes = 1, max_nodes = 8, time_limit = 60 },
          { record = noted, min_cpus = 2 },
          { record = queued, min_cpus = 2 },
          { record = queued, qos = "normal,other" },
        }, "--limit", "5")
      )
    end)

    it_if_installed("let a job through when a rule fails or never ends", function()
      desk:site(SQUARE:format("job.cpus > 1 and job.gpsu or (function() while true do end end)()"))
      local lines = answers({ { min_cpus = 2 }, {} }, "--limit", "0")
      assert.matches("^0 %- tidemark cost plugin: .* gpsu, which is not known", lines[1])
      assert.equal("0 - tidemark cost plugin: a rule takes too long", lines[2])
    end)

    it_if_installed("log the cost of an allocation", function()
      local job =
        { job_id = 7, partition = "gpu", account = 'a"b', start_time = 0, end_time = 1800 }
      job.tres_fmt_alloc_str = "cpu=2,mem=1.50G,node=1,gres/gpu=2,gres/gpu:a100=2"
      local entry = json.decode(answers({ job }, "--completion")[1]:match("{.*"))
      assert.same(
        { 7, 'a"b', 2, { EUR = 21 } },
        { entry.job, entry.account, entry.gpus, entry.cost }
      )
    end)
  end)
end

describe("cost plugin", function()
  it("refuses what would fail in slurmctld", function()
    local desk = planning.new()
    local function refusal(rate, ...)
      desk:site(SQUARE:format(rate))
      return desk:refusal_of("cost", "plugin", ...)
    end
    assert.matches("site.lua:1: .*Lua 5.1, which has no `//`", refusal("job.cpus // 2"))
    assert.matches("no licence credit; .*Licenses=credit:", refusal("1", "--licence", "credit"))
    desk:site("name = os.getenv('HOME'), " .. SQUARE:format("1"))
    assert.matches("no files and no variables", desk:refusal_of("cost", "plugin"))
    desk:remove()
  end)
end)
