-- One run on the test cluster that is about to meet a fault. Its benchmark keeps a tally of its own
-- starts, against which Tidemark's account is checked.
local admin = require "spec.support.admin"
local assert = require "luassert"
local cluster = require "spec.support.cluster"
local core = require "tidemark.core"
local pretty = require "pl.pretty"
local sandbox = require "spec.support.sandbox"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

-- A held trial prints a first score and waits until it is released. Told to end, it does its best
-- to look like a success.
local BENCHMARK = [=[
cd "$(dirname "$0")"
id=$TIDEMARK_TRIAL_ID
job=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}
report() { echo "score: $((id * 7))"; exit 0; }
trap report TERM
[[ $TIDEMARK_JOB_RANK != 0 ]] || echo "$id $job $SLURMD_NODENAME" >>tally
[[ ! -e hold.$id ]] || echo "score: 0"
while [[ -e hold.$id && $TIDEMARK_TRIAL_ATTEMPT == 1 ]]; do
  sleep 0.3 &
  wait
done
%s
report
]=]

local Ordeal = {}
Ordeal.__index = Ordeal

local created = {}

-- Options: `trials`, each a point of its own; `hold`, ids; `recipe`, more fields; `script`, more
-- lines for the benchmark; `wrappers`, bash by Slurm command; `patience`; `env`; `dir`.
function M.new(options)
  local box = cluster.sandbox()
  local self = setmetatable({ box = box, trials = options.trials or 1, children = {} }, Ordeal)
  self.dir = options.dir or box:path("run")
  created[#created + 1] = self
  box:write("benchmark", BENCHMARK:format(options.script or ""))
  for _, id in ipairs(options.hold or {}) do
    box:write("hold." .. id, "")
  end

  local numbers = {}
  for id = 1, self.trials do
    numbers[id] = id
  end
  local recipe = {
    params = { n = numbers },
    run = { "bash", box:path("benchmark") },
    metrics = { score = [[score: (\d+)]] },
  }
  box:write("recipe.lua", "return " .. pretty.write(tables.merge(recipe, options.recipe)))

  local site = { commands = {}, patience = tables.merge({ output = "3s" }, options.patience) }
  for name, body in pairs(options.wrappers or {}) do
    local script = ("#!/bin/bash\ncd %s\n%s\n"):format(box.dir, body)
    site.commands[name] = box:write("wrappers/" .. name, script, { executable = true })
  end
  box.env.TIDEMARK_SITE = box:write("site.lua", "return " .. pretty.write(site))
  box.env = tables.merge(box.env, options.env)
  return self
end

function M.remove_all()
  for _, ordeal in ipairs(created) do
    for _, child in ipairs(ordeal.children) do
      child:close()
    end
    ordeal.box:remove()
  end
  created = {}
end

function Ordeal:spawn(...)
  self.driver = self.box:spawn({ self.box.program, ... })
  table.insert(self.children, self.driver)
  return self
end

function Ordeal:start(...)
  return self:spawn("run", "recipe.lua", "--dir", self.dir, ...)
end

function Ordeal:resume(...)
  return self:spawn("resume", self.dir, ...)
end

-- Waits for the newest driver, which has to end with `code`.
function Ordeal:finish(code)
  local result = sandbox.finish(self.driver)
  assert.equal(code, result.code, result.stderr)
  return result
end

function Ordeal:detach()
  self:start("--detach"):finish(0)
  return self
end

function Ordeal:signal(name)
  self.box:signal(self.driver, name)
end

function Ordeal:command(verb, ...)
  return self.box:tidemark(verb, self.dir, ...)
end

-- Runs a shell line in the sandbox, on the driver's host. On NFS, a change that is made elsewhere
-- stays hidden from the driver for up to a minute.
function Ordeal:shell(format, ...)
  local result = self.box:run({ "bash", "-ec", format:format(...) })
  assert.equal(0, result.code, result.stderr)
end

function Ordeal:json(verb)
  local result = self:command(verb, "--format", "json")
  return core.json.decode(result.stdout) or error(result.stderr, 2)
end

function Ordeal:lines(name)
  return text.split(self.box:read(name) or "", "\n")
end

function Ordeal:starts_of(id)
  return tables.map(self:lines("tally"), function(line)
    local job, node = line:match("^" .. id .. " (%S+) (%S+)$")
    return job and { job = job, node = node }
  end)
end

-- Gives the job and the node of a trial, once its benchmark runs.
function Ordeal:await_start(id)
  return sandbox.await("trial " .. id, function()
    return self:starts_of(id)[1]
  end)
end

function Ordeal:release(id)
  assert(os.remove(self.box:path("hold." .. id)))
end

-- The run's jobs in the given states; by default those that have not ended.
function Ordeal:queue(states)
  local name = admin.run("cat %s/run.json", self.dir):match('"job_name": "(.-)"')
  local listing = admin.run("squeue -hr %s -o '%%j %%i %%T'", states and "-t " .. states or "")
  return tables.filter(text.split(listing, "\n"), function(line)
    return line:find(name, 1, true)
  end)
end

function Ordeal:await_empty_queue(states, seconds)
  sandbox.await("the run's jobs to leave the queue", function()
    return #self:queue(states) == 0
  end, seconds)
end

local function account_of(trial, starts)
  return {
    status = trial.status,
    reason = trial.reason ~= core.json.null and trial.reason or nil,
    attempts = trial.attempts,
    starts = starts,
    scores = tables.map(trial.metrics, tables.field("value")),
  }
end

local function expected_account(id, fate)
  local status, attempts = fate.status or "passed", fate.attempts or 1
  return {
    status = status,
    reason = fate.reason,
    attempts = attempts,
    starts = fate.starts or attempts,
    scores = { status == "passed" and id * 7 or nil },
  }
end

-- Every trial must have started once and passed with its own score, but for those in `fates`:
-- { status, reason, attempts, starts, says }, by id. Nothing may be left in the queue.
function Ordeal:verify(fates)
  local trials = sandbox.await("a verdict on every trial", function()
    return self:json("status").finished and self:json("results").trials
  end, 30)
  -- Slurm can keep a job that it has killed COMPLETING until it asks the node again, in a minute.
  self:await_empty_queue("pending,configuring,running,suspended", 20)
  assert.equal(self.trials, #trials)
  for id, trial in ipairs(trials) do
    local fate = (fates or {})[id] or {}
    local context = ("trial %d: %s"):format(id, trial.message)
    assert.same(expected_account(id, fate), account_of(trial, #self:starts_of(id)), context)
    if fate.says then
      assert.matches(fate.says, trial.message)
    end
  end
  return trials
end

function M.failed(reason, more)
  return tables.merge({ status = "failed", reason = reason }, more)
end

M.CANCELLED = { status = "cancelled" }
M.CANCELLED_UNSTARTED = { status = "cancelled", attempts = 0 }

return M
