local client = require "spec.support.cluster_client"
local cluster = require "spec.support.cluster"
local sandbox = require "spec.support.sandbox"

local MIB = 1 << 20

cluster.describe("tm.slurm", function()
  local box, call

  local function held(fields)
    local code = "return slurm:submit { body = 'true', sbatch = { '--hold' }, %s }"
    return assert(call(code:format(fields or ""))).id
  end

  local function held_by_bob(name)
    local sbatch = { "sbatch", "--parsable", "--hold", "--job-name=" .. name, "--wrap=true" }
    return cluster.control("exec", "-u", "bob", table.unpack(sbatch)).stdout:match("%d+")
  end

  local function wrapped(program, script, more)
    local path = box:write(program, "#!/bin/bash\n" .. script, { executable = true })
    return client.new(box, ("{ commands = { %s = %q }, %s }"):format(program, path, more or ""))
  end

  local function code_of(code)
    return select(3, call(code))
  end

  before_each(function()
    box = cluster.sandbox()
    call = client.new(box)
  end)

  after_each(function()
    client.clear_queue()
    box:remove()
  end)

  describe("submit", function()
    it("keeps a name, variables and a folder as text, and logs to that folder", function()
      local name, dir = [[a b'; touch made; "$(id)" | %j,x]], box:path("odd 100%u #dir")
      box:write("odd 100%u #dir/file", "")
      local job = assert(call(([[
        return slurm:submit { body = 'printf %%s "$WORDS/$N"', name = %q, prefix = "bench",
          env = { WORDS = "a,b 'c'\n$d", N = 4.0, PATH = "/nowhere" }, dir = %q, wait = true }
      ]]):format(name, dir)))
      assert.same({ 0, "COMPLETED", true }, { job.exit_code, job.state, job.ok })
      assert.equal(name, client.job(job.id).JobName)
      assert.equal("bench", client.job(job.id).Comment)
      assert.equal(("%s/bench-%s.log"):format(dir, job.id), job.log)
      assert.equal("a,b 'c'\n$d/4", box:read(job.log:sub(#box.dir + 2)))
      assert.is_false(box:exists("made"))
    end)

    it("obeys the body's directives over defaults, and fields over both", function()
      local job = assert(client.new(box, "{ partition = 'gpu' }")([[
        return slurm:submit { time = "7m", body = "#!/bin/sh\n#SBATCH --hold -c 3 -t 9\n"
          .. "#SBATCH --partition=cpu --output=own.txt\ntrue" }
      ]]))
      local shown = client.job(job.id)
      assert.same(
        { "3", "cpu", "00:07:00" },
        { shown["CPUs/Task"], shown.Partition, shown.TimeLimit }
      )
      assert.equal(box:path("own.txt"), job.log)
    end)

    it("uses the client's partition, whatever the shell says", function()
      local job = assert(
        client.new(box, "{ partition = 'gpu' }")(
          "return slurm:find_job(slurm:submit { body = '#SBATCH --hold' })",
          { SBATCH_PARTITION = "cpu", SQUEUE_PARTITION = "cpu", SLURM_CLUSTERS = "nowhere" }
        )
      )
      assert.equal("gpu", job.partition)
    end)

    it("gives every resource field to the real sbatch", function()
      client.admin(
        "scontrol",
        "create",
        "reservation",
        "ReservationName=spec",
        "Users=alice",
        "StartTime=now+1day",
        "Duration=10",
        "Nodes=cpu01"
      )
      finally(function()
        client.clear_queue()
        client.admin("scontrol", "delete", "ReservationName=spec")
      end)
      local cases = {
        { "partition = 'cpu', account = 'physics'", { Partition = "cpu", Account = "physics" } },
        { "qos = 'normal', reservation = 'spec'", { QOS = "normal", Reservation = "spec" } },
        {
          "constraint = 'a100|h100', time = '26h1s'",
          { Features = "a100|h100", TimeLimit = "1-02:01:00" },
        },
        {
          "nodelist = { 'cpu01', 'cpu02' }, exclude = 'gpu[01-02]'",
          { ReqNodeList = "cpu[01-02]", ExcNodeList = "gpu[01-02]" },
        },
        { "exclusive = true, memory = 0", { OverSubscribe = "NO", MinMemoryNode = "0" } },
        {
          "exclusive = 'user', memory = '1.5G'",
          { OverSubscribe = "USER", MinMemoryNode = "1.50G" },
        },
        { "count = 2, max_count = 3", { NumNodes = "2-3" } },
        { "max_count = 3", { NumNodes = "1-3" } },
        { "tasks = 6, cpus_per_task = 2", { NumTasks = "6", NumCPUs = "12" } },
        { "count = 2, tasks_per_node = 3", { NumTasks = "6" } },
        { "cpus_per_node = 5, memory_per_cpu = 200", { MinCPUsNode = "5", MinMemoryCPU = "200M" } },
        { "gpus = 'h100:2'", { TresPerJob = "gpu:h100:2" } },
        { "gpus_per_node = 2", { TresPerNode = "gpu:2" } },
        { "gres = 'gpu:a100:1'", { TresPerNode = "gpu:a100:1" } },
        {
          "count = 2, tasks_per_node = 2, gpus_per_task = 1",
          { TresPerTask = "gpu:1", NumTasks = "4" },
        },
        {
          "count = 2, max_count = 2, tasks_per_node = 2, gpus_per_task = 1",
          { TresPerTask = "gpu:1" },
        },
        { "gpus = 0, gpus_per_task = 'a100:0'", { TresPerJob = false, TresPerTask = false } },
      }
      local tried = {}
      for _, case in ipairs(cases) do
        local shown = client.job(held(case[1]))
        for key, expected in pairs(case[2]) do
          local value = shown[key] and shown[key]:gsub("^gres:", "")
          assert.equal(expected, value or false, case[1])
        end
        for name in case[1]:gmatch("([%w_]+) =") do
          tried[name] = true
        end
      end
      for _, field in ipairs(require("tidemark.recipe.request").fields) do
        assert.is_true(tried[field.name], field.name)
      end
    end)

    it("keeps sbatch's notices apart from the id", function()
      local job = assert(
        wrapped("sbatch", 'echo 42 hours left >&2; exec sbatch --hold "$@"')(
          "return slurm:submit { body = 'true' }"
        )
      )
      assert.equal("PENDING", client.job(job.id).JobState)
      assert.same({ "42 hours left" }, job.notices)
    end)

    it("tells a refusal from an answer that never came", function()
      assert.equal("EREJECTED", code_of("return slurm:submit { body = 'true', account = 'no' }"))
      local slow = wrapped("sbatch", "exec sleep 100", "timeout = '0.3s'")
      local _, message, code = slow("return slurm:submit { body = 'true' }")
      assert.equal("EUNCERTAIN", code)
      assert.matches("no answer within 0.3s", message)
    end)

    it("refuses a folder that is missing, where Slurm would run the job elsewhere", function()
      assert.equal("ENOENT", code_of("return slurm:submit { body = 'true', dir = 'absent' }"))
    end)
  end)

  describe("wait", function()
    it("outlasts the deadline of a call, and gives the exit code", function()
      local job = assert(
        client.new(box, "{ timeout = '3s' }")(
          "return slurm:submit { body = 'sleep 3.5; exit 7', wait = true }"
        )
      )
      assert.same({ 7, "FAILED", false }, { job.exit_code, job.state, job.ok })
    end)

    it("never gives 0 for a signal, a cancelled job or an array with one failure", function()
      local codes = call([[
        local killed = slurm:submit { body = "kill -9 $$" }
        local array = slurm:submit { body = "#SBATCH -a 4-5\nexit $((SLURM_ARRAY_TASK_ID%2*5))" }
        local cancelled = slurm:cancel(slurm:submit { body = "#SBATCH --hold" })
        return { slurm:wait(killed).exit_code, slurm:wait(array).exit_code,
          slurm:wait(cancelled).exit_code }
      ]])
      assert.same({ 137, 5, 1 }, codes)
    end)

    it("goes on after failed queries, and asks the accounting about a forgotten job", function()
      local forgetful = wrapped(
        "squeue",
        [[
        [ -e asked ] || { touch asked; echo "Unable to contact slurm controller" >&2; exit 1; }
        echo "slurm_load_jobs error: Invalid job id specified" >&2; exit 1
      ]]
      )
      assert.equal(
        9,
        assert(forgetful("return slurm:submit { body = 'exit 9', wait = true }")).exit_code
      )
    end)

    it("counts an array's failed element that the controller has forgotten", function()
      local id = call([[
        return slurm:submit { body = "#SBATCH -a 0-1\nexit $SLURM_ARRAY_TASK_ID", wait = true }
      ]]).id
      sandbox.await("the accounting", function()
        return client.admin("sacct", "-nX", "-j", id, "-o", "State"):find("FAILED")
      end)
      local forgetful = wrapped("squeue", 'squeue "$@" | grep -v FAILED')
      assert.equal(1, forgetful(("return slurm:wait(%s)"):format(id)).exit_code)
    end)

    it("says so when nobody knows the job, or the caller's time is up", function()
      local no_accounts = client.new(box, "{ commands = { sacct = '/absent/sacct' } }")
      assert.equal("ELOST", select(3, no_accounts("return slurm:wait(9999999)")))
      assert.equal(
        "ETIMEDOUT",
        code_of(("return slurm:wait(%s, { timeout = '0.1s' })"):format(held()))
      )
    end)
  end)

  describe("find_job and cancel", function()
    it("take the exact name and one user", function()
      local bobs, mine = held_by_bob("a,b"), held("name = 'a,b'")
      held("name = 'A,B'")
      held("name = 'a'")
      assert.equal(bobs, call("return slurm:find_job { name = 'a,b', user = 'bob' }").id)
      assert.equal(
        "ENOJOB",
        code_of(("return slurm:find_job { id = %s, user = 'bob' }"):format(mine))
      )
      assert.equal("ENOJOB", code_of("return slurm:find_job { name = 'a,b', running = true }"))
      assert.equal(mine, call("return slurm:cancel { name = 'a,b' }").id)
      assert.equal("CANCELLED", client.job(mine).JobState)
      assert.equal(3, select(2, client.queue():gsub("\n", "")))
    end)

    it("are not misled by a name with separators, or one like a placeholder", function()
      local name = "\na|b\31c\n9\31d"
      local odd, none = held_by_bob(name), held("name = 'None'")
      assert.equal(name, call(("return slurm:find_job(%s)"):format(odd)).name)
      assert.equal(none, call("return slurm:find_job { name = 'None' }").id)
    end)

    it("name all namesakes and touch none", function()
      local first, second = held("name = 'twin'"), held("name = 'twin'")
      for _, method in ipairs({ "find_job", "cancel", "extend" }) do
        local _, message, code = call(("return slurm:%s({ name = 'twin' }, '1m')"):format(method))
        assert.equal("EAMBIGUOUS", code)
        assert.matches(first, message)
        assert.matches(second, message)
      end
      assert.same(
        { "PENDING", "PENDING" },
        { client.job(first).JobState, client.job(second).JobState }
      )
    end)

    it("fail for no job, one that has ended, and somebody else's", function()
      assert.equal("ENOJOB", code_of("return slurm:cancel { name = 'absent' }"))
      assert.equal("ENOJOB", code_of("return slurm:cancel(9999999)"))
      assert.equal(
        "ENOJOB",
        code_of(("slurm:cancel(%s) return slurm:cancel(%s)"):gsub("%%s", held()))
      )
      local _, message = call(("return slurm:cancel(%s)"):format(held_by_bob("his")))
      assert.matches("permission denied", message)
    end)
  end)

  describe("extend", function()
    it("raises a pending job's limit, by name, and each element's from its own", function()
      local id = held("name = 'short', time = '5m'")
      assert.equal(420, call("return slurm:extend({ name = 'short' }, '61s')").limit_seconds)
      assert.equal("00:07:00", client.job(id).TimeLimit)

      local array = call("return slurm:submit { body = '#SBATCH --hold -a 0-2 -t 5' }").id
      assert(call(("return slurm:extend('%s_1', '10m')"):format(array)))
      assert.equal(3, #assert(call(("return slurm:extend(%s, '1m')"):format(array))).elements)
      local limits = client.admin("squeue", "-hr", "-j", array, "-o", "%K=%l")
      for _, expected in ipairs({ "0=6:00", "1=16:00", "2=6:00" }) do
        assert.matches(expected, limits)
      end
    end)

    it("says who may when Slurm refuses, and updates nothing without a match", function()
      local id = call("return slurm:submit { body = 'sleep 100', time = '5m' }").id
      client.await_state(id, "RUNNING")
      local _, message, code = call(("return slurm:extend(%s, '1m')"):format(id))
      assert.equal("EPERM", code)
      assert.matches("operator or administrator", message)

      local watched = wrapped("scontrol", "touch called")
      assert.equal("ENOJOB", select(3, watched("return slurm:extend({ name = 'absent' }, '1m')")))
      assert.is_false(box:exists("called"))
    end)

    it("warns against a second try when the new limit cannot be read back", function()
      local code = ("return slurm:extend(%s, '1m')"):format(held("time = '5m'"))
      local once = wrapped("squeue", 'mkdir asked && exec squeue "$@"')
      assert.equal("EUNCERTAIN", select(3, once(code)))
    end)

    it("does not take scontrol's word for it", function()
      local code = ("return slurm:extend(%s, '1m')"):format(held("time = '5m'"))
      assert.matches("did not set that limit", (select(2, wrapped("scontrol", "true")(code))))
    end)
  end)

  describe("the figures", function()
    it("are exact, and of the partition with just that name", function()
      client.admin("scontrol", "create", "PartitionName=cpu2", "Nodes=gpu01")
      finally(function()
        client.admin("scontrol", "delete", "PartitionName=cpu2")
      end)
      local figures = client.new(box, "{ partition = 'cpu' }")([[
        return { slurm:cpus_per_node(), slurm:memory_per_node(), slurm:total_cpus(),
          slurm:total_memory(), slurm:total_gpus(), slurm:total_nodes(),
          slurm:gpus_per_node { partition = "gpu" }, slurm:totals { partition = "all" }.gpu_types }
      ]])
      assert.same({
        { cpu01 = 20, cpu02 = 20 },
        { cpu01 = 64000 * MIB, cpu02 = 64000 * MIB },
        40,
        128000 * MIB,
        0,
        2,
        { gpu01 = 2, gpu02 = 2 },
        { a100 = 2, h100 = 2 },
      }, figures)
      local _, message, code = call("return slurm:total_cpus { partition = 'gp' }")
      assert.same(
        { "ENOPARTITION", "there is no partition 'gp'; did you mean 'gpu'?" },
        { code, message }
      )
    end)

    it("count a drained node as responding, but not as usable", function()
      client.admin("scontrol", "update", "NodeName=gpu02", "State=drain", "Reason=bad fan")
      finally(function()
        client.admin("scontrol", "update", "NodeName=gpu02", "State=undrain")
      end)
      assert.same(
        { 4, 4, 2 },
        call([[
        return { slurm:total_gpus(), slurm:total_gpus { only = "responding" },
          slurm:total_gpus { only = "usable" } }
      ]])
      )
    end)
  end)

  describe("health_check", function()
    local function health(partition)
      return client.new(box, ("{ partition = %q }"):format(partition))(
        "return slurm:health_check()"
      )
    end

    it("fails for a partition that is closed, empty or unknown", function()
      client.admin("scontrol", "create", "PartitionName=spare", "Nodes=cpu01")
      finally(function()
        client.admin("scontrol", "delete", "PartitionName=spare")
      end)
      assert.is_true(health("spare"))
      for _, state in ipairs({ "DOWN", "DRAIN", "INACTIVE" }) do
        client.admin("scontrol", "update", "PartitionName=spare", "State=" .. state)
        assert.same({ nil, "the partition spare is " .. state, "ECLOSED" }, { health("spare") })
      end
      client.admin("scontrol", "update", "PartitionName=spare", "State=UP", "Nodes=")
      assert.matches("no usable node", (select(2, health("spare"))))
      assert.equal("ENOPARTITION", select(3, health("absent")))
    end)

    it("lists no jobs, and fails at its deadline without a controller", function()
      assert.is_true(wrapped("squeue", "touch listed")("return slurm:health_check()"))
      assert.is_false(box:exists("listed"))
      cluster.control("stop", "slurmctld")
      finally(function()
        cluster.control("start", "slurmctld")
        sandbox.await("the nodes", function()
          return cluster.root({ "sinfo", "-h", "-p", "all", "-o", "%D %t" }).stdout == "4 idle\n"
        end)
      end)
      local impatient = client.new(box, "{ timeout = '0.5s' }")
      assert.equal("ESLURM", select(3, impatient("return slurm:health_check()")))
    end)
  end)
end)
