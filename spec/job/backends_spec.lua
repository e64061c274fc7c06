-- Backends from other rocks. They leave their sessions to the local one, and differ in the scripts.
local fs = require "tidemark.util.fs"
local runs = require "spec.job.runs"
local sandbox = require "spec.support.sandbox"

local BACKEND = [[
local base = require "tidemark.backend.%s"
local M = { name = %q, inventory = base.inventory, check = base.check, open = base.open }
function M.obstacle() end
%s
return M
]]

local OWN_SCHEDULER = [=[
M.can = { span_nodes = true }
function M.directives(wanted)
  return { ("#QUEUE --hosts=%d"):format(wanted.count) }
end
function M.variables()
  return { head = "a", node_count = "2", nodelist = '"$QUEUE_HOSTS"', rank = "QUEUE_RANK" }
end
function M.launch(_, tasks)
  local hosts = tasks.on == "last" and '"${TIDEMARK_JOB_HOSTS##* }"' or '"$TIDEMARK_JOB_HOSTS"'
  return { words = { "queue-run", hosts } }
end
]=]

-- This launcher is a stand-in: its hosts are names for this machine.
local QUEUE_RUN = [[
#!/bin/bash
rank=0
for host in $1; do
  HOSTNAME=$host QUEUE_RANK=$((rank++)) "${@:2}" || exit
done
]]

describe("an outside backend", function()
  local box

  before_each(function()
    box = sandbox.new()
    box.env.LUA_PATH = box:path("lua/?.lua") .. ";;"
  end)

  after_each(function()
    box:remove()
  end)

  local function add_backend(name, base, code)
    box:write(("lua/tidemark/backend/%s.lua"):format(name), BACKEND:format(base, name, code))
  end

  local function script_of(recipe, backend)
    runs.output(box:tidemark("plan", recipe, "--backend", backend, "--scripts", backend))
    return fs.read(fs.glob(box.dir, backend .. "/*.sh")[1])
  end

  it("supplies its own directives, variables and launcher", function()
    add_backend("queue", "local", OWN_SCHEDULER)
    box:write("bin/queue-run", QUEUE_RUN, { executable = true })
    local fields = [[nodes = 2, setup = { run = "echo {{job.host}}", on = "last" },
      record = { where = "echo {{job.host}} {{job.rank}}" },
      run = "echo {{job.rank}} {{job.host}} of {{job.hosts}} after {{job.head}}"]]
    local script = script_of(runs.recipe(box, fields), "queue")
    assert.matches("^#!/bin/bash %-p\n[^\n]*\n#QUEUE %-%-hosts=2\n", script)
    assert.not_matches("SBATCH", script)
    assert.not_matches("srun", script)

    local env = { PATH = box:path("bin") .. ":/usr/bin:/bin", QUEUE_HOSTS = "a,b" }
    local run = runs.start(box, fields, { backend = "queue", env = env })
    local trial = run:passed()[1]
    assert.equal("0 a of a b after a\n1 b of a b after a\n", trial.stdout)
    assert.equal("b\n", run:read(trial, "setup.log"))
    assert.same({ "a", "b" }, { trial.hardware[1].host, trial.hardware[2].host })
    assert.equal("b 1", trial.hardware[2].record.where)
  end)

  for _, code in ipairs({ "", "M.on_slurm = false" }) do
    it("with neither runs one node as the local one does, and refuses two: " .. code, function()
      add_backend("bare", "local", code)
      local recipe = runs.recipe(box, [[resources = { tasks = 2 }, run = "true"]])
      assert.equal(script_of(recipe, "local"), script_of(recipe, "bare"))

      local fields = [[nodes = { 1, 2 }, resources = { tasks_per_node = 2 },
        run = "echo {{nodes.count}} >>{{recipe_dir}}/ran"]]
      local result = runs.start(box, fields, { backend = "bare" }):wait()
      assert.equal("1\n1\n", box:read("ran"))
      local refusal = "needs 2 nodes, and the bare backend has one"
      assert.matches(refusal, result.stdout .. result.stderr, 1, true)
    end)
  end

  it("may not claim several nodes without a launcher", function()
    add_backend("bold", "local", "M.can = { span_nodes = true }")
    local result = box:tidemark("plan", "hello", "--backend", "bold")
    assert.equal(2, result.code)
    assert.matches("needs its own launch and variables", result.stderr)
  end)

  local function add_copy(name, changes)
    local code = fs.read(sandbox.root .. "/lua/tidemark/backend/local.lua")
    code = code:gsub("return M\n$", changes .. "\nreturn M\n")
    box:write(("lua/tidemark/backend/%s.lua"):format(name), code)
  end

  it("may not claim several nodes with the launcher that it copied from the local one", function()
    add_copy("bold", "M.can = { span_nodes = true }; function M.obstacle() end")
    local result = box:tidemark("run", runs.recipe(box, 'nodes = 2, run = ":"'), "--backend=bold")
    assert.equal(2, result.code)
    assert.matches("'bold'.*needs its own launch and variables", result.stderr)
  end)

  it("is known by the name of its module, so that resume finds it", function()
    add_copy("mine", "")
    runs.output(box:tidemark("run", "hello", "--backend", "mine", "--dir", "out"))
    assert.matches('"backend":%s*"mine"', box:read("out/run.json"))
  end)

  for _, case in ipairs({
    { 'function M.launch() return { "env" } end', "'queue'.*launch.*has no name" },
    { "function M.launch() return {} end", "'queue'.*launch.*'words' is missing" },
    { 'function M.variables() return "HOSTS=a" end', "'queue'.*variables.*a table" },
    { "function M.variables() end", "'queue'.*variables.*a table" },
    { 'function M.variables() return { head = "a" } end', "'queue'.*'node_count' is missing" },
  }) do
    it("is told its mistake in " .. case[1], function()
      add_backend("queue", "local", OWN_SCHEDULER .. case[1])
      local recipe = runs.recipe(box, 'nodes = 2, run = ":"')
      local result = box:tidemark("run", recipe, "--backend", "queue", "--dir", "out")
      assert.equal(2, result.code)
      assert.matches(case[2], result.stderr)
      assert.is_nil(fs.kind(box:path("out/run.json")))
    end)
  end

  for base, scripts in pairs({ ["local"] = "slurm", slurm = "local" }) do
    it(("of 0.1.0 may extend %s, and choose the scripts of %s"):format(base, scripts), function()
      local code = "M.on_slurm = %s; setmetatable(M, { __index = base })"
      add_backend("mixed", base, code:format(scripts == "slurm"))
      local recipe = runs.recipe(box, [[resources = { tasks = 2 }, run = "true"]])
      assert.equal(script_of(recipe, scripts), script_of(recipe, "mixed"))
    end)
  end

  it("cannot detach unless it says so", function()
    add_backend("bare", "local", "")
    local result = box:tidemark("run", "hello", "--backend", "bare", "--detach")
    assert.equal(2, result.code)
    assert.matches("--detach needs", result.stderr, 1, true)
  end)

  for _, code in ipairs({ "M.on_slurm = true", "M.on_slurm = base.on_slurm" }) do
    it("of 0.1.0 gets Slurm's scripts with " .. code, function()
      add_backend("wrapper", "slurm", code)
      local recipe = sandbox.root .. "/spec/golden/full.lua"
      assert.equal(script_of(recipe, "slurm"), script_of(recipe, "wrapper"))
    end)
  end
end)
