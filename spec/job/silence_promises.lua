-- What `silence` promises on either backend. Each function takes a sandbox.
local assert = require "luassert"
local runs = require "spec.job.runs"
local sandbox = require "spec.support.sandbox"

local M = {}

local TOGETHER = { args = { "-j", "9" }, env = { A = "s3cret" } }

M["names the rank that fell silent first, and leaves nothing of a hung trial"] = function(box)
  local fields = [=[
    silence = "3s", teardown = "echo down", metrics = { v = [[v: (\d+)]] },
    nodes = { { count = %d, tasks = 3, partition = "cpu" } },
    run = [[trap '' TERM; echo v: 1
      if [ {{job.rank}} = 2 ]; then
        setsid -f sh -c 'echo $$ >daemon; exec sleep 600'; echo $$ >stopped; kill -STOP $$
      fi
      until test -s stopped; do sleep 0.1; printf .; done
      for i in {1..25}; do sleep 0.1; printf .; done; sleep 600]],
  ]=]
  local run = runs.start(box, fields:format(box.program and 2 or 1))
  local trial = run:trials()[1]
  assert.same({ "failed", "hung", {} }, { trial.status, trial.reason, trial.metrics })
  local host, gap =
    trial.message:match("^printed nothing for 3s; rank 2 on (%S+) fell silent first, ([%d.]+)s bef")
  assert.equal(box.program and "cpu02" or trial.nodes.hosts[1], host, trial.message)
  assert.is_true(tonumber(gap) > 1, trial.message)
  assert.matches("v: 1", trial.stdout)
  assert.equal("down\n", run:read(trial, "teardown.log"))
  for _, name in ipairs({ "daemon", "stopped" }) do
    assert.is_false(runs.is_alive(tonumber(run:read(trial, name))), name)
  end
end

M["hears output that is held back, and times nothing but the run"] = function(box)
  local trials = runs.passed(
    box,
    [=[
    silence = "3s", env = { A = tm.secret "A" }, setup = "sleep 3.5",
    nodes = { { tasks = { 1, 2 } } },
    run = [[for i in {1..20}; do sleep 0.2; [ {{job.rank}} != 0 ] || printf . >&2; done]],
  ]=],
    TOGETHER
  )
  assert.same({ 20, 20 }, { #trials[1].stderr:match("%.*"), #trials[2].stderr:match("%.*") })
end

M["takes no pause of the whole job for silence #slow"] = function(box)
  local script = "echo $(ps -o sid= $$) $SLURM_JOB_ID >{{recipe_dir}}/began\n"
    .. "for i in {1..20}; do sleep 0.1; done"
  local run = runs.start(box, ('silence = "4s", run = %q'):format(script))
  sandbox.await("the command", function()
    return box:exists("began") and box:read("began"):find("\n")
  end)
  local session, job = box:read("began"):match("(%d+) ?(%d*)")
  if box.program then
    require("spec.support.admin").run("scontrol suspend %s; sleep 8; scontrol resume %s", job, job)
  else
    runs.output(box:run({ "sh", "-c", "pkill -STOP -s $0; sleep 6; pkill -CONT -s $0", session }))
  end
  run:passed()
end

return M
