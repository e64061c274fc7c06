-- Cloud nodes that are powered down, that boot slowly, and that fail to boot.
local admin = require "spec.support.admin"
local cluster = require "spec.support.cluster"
local ordeal = require "spec.support.ordeal"
local sandbox = require "spec.support.sandbox"

local function on_each_node(fields)
  local recipe = { params = { n = { 1, 2 } }, nodes = { fields }, retries = 1 }
  local wrappers = { squeue = 'echo $EPOCHSECONDS >>looks; exec squeue "$@"' }
  fields.each, fields.exclusive, fields.partition = "node", true, "gpu"
  return ordeal.new({
    trials = 2,
    recipe = recipe,
    patience = { start = "2s" },
    wrappers = wrappers,
  })
end

---`admin.configure` would wait to see the nodes that are to be hidden.
local function reconfigure(edit)
  cluster.control("stop", "slurmctld")
  admin.run("sed -i '%s' %s/slurm.conf", edit, cluster.dir)
  cluster.control("start", "slurmctld")
end

cluster.describe("a cloud node", function()
  lazy_setup(function()
    admin.use_cloud_nodes({ "gpu01", "gpu02" })
    -- With Slurm's default, 22.05 hides the nodes while they are powered down.
    reconfigure("/^PrivateData=/d")
  end)
  lazy_teardown(ordeal.remove_all)

  it("is waited for while it boots, and is planned for before and during that", function()
    admin.hold_boot("gpu01")
    local first = on_each_node({ exclude = "gpu02" }):start()
    sandbox.await("the boot", function()
      return admin.run("scontrol show nodes"):find("NOT_RESPONDING%+POWERING_UP")
    end)
    local second = on_each_node({ exclude = "gpu02" }):start()
    sandbox.await("looks well past the patience", function()
      local looks = second:lines("looks")
      return #looks > 0 and looks[#looks] - looks[1] >= 7
    end)
    admin.release_boot("gpu01")
    for _, run in ipairs({ first, second }) do
      run:finish(0)
      run:verify()
    end
  end)

  it("that fails to boot fails its jobs, with the cause", function()
    reconfigure("s/^ResumeTimeout=.*/ResumeTimeout=5/")
    admin.hold_boot("gpu02")
    local run = on_each_node({ exclude = "gpu01" }):start()
    run:finish(1)
    for _, trial in ipairs(run:json("results").trials) do
      assert.equal("unavailable", trial.reason)
      assert.matches("gpu02 is down %(ResumeTimeout reached%)", trial.message)
    end
    run:await_empty_queue("pending,configuring,running")
  end)
end)
