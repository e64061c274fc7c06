-- What `silence` promises on either backend. Each function takes a sandbox.
local assert = require "luassert"
local runs = require "spec.job.runs"
local sandbox = require "spec.support.sandbox"

local TOGETHER = { args = { "-j", "9" }, env = { A = "s3cret" } }

-- A launch on a loaded machine can outlast a short limit. So the check is tried again with all its
-- times, which the recipes write as <SECONDS>, five times as long. A true fault fails both times.
local function at_any_pace(check)
  local function stretch(factor)
    return function(fields)
      return (
        fields:gsub("<([%d.]+)>", function(seconds)
          return ("%g"):format(seconds * factor)
        end)
      )
    end
  end
  return function(box)
    if not pcall(check, box, stretch(1)) then
      check(box, stretch(5))
    end
  end
end

local function names_first_silent_rank(box, paced)
  local fields = paced([=[
    silence = "<3>s", teardown = "echo down", metrics = { v = [[v: (\d+)]] },
    nodes = { { count = %d, tasks = 3, partition = "cpu" } },
    run = [[trap '' TERM; echo v: 1
      if [ {{job.rank}} = 2 ]; then
        setsid -f sh -c 'echo $$ >daemon; exec sleep 600'; echo $$ >stopped; kill -STOP $$
      fi
      until test -s stopped -a -s daemon; do sleep 0.1; printf .; done
      for i in {1..25}; do sleep <0.1>; printf .; done; sleep 600]],
  ]=])
  local run = runs.start(box, fields:format(box.program and 2 or 1))
  local trial = run:trials()[1]
  assert.same({ "failed", "hung", {} }, { trial.status, trial.reason, trial.metrics })
  local host =
    trial.message:match(paced("^printed nothing for <3>s; rank 2 on (%S+) fell silent f"))
  assert.equal(box.program and "cpu02" or trial.nodes.hosts[1], host, trial.message)
  assert.matches("v: 1", trial.stdout)
  assert.equal("down\n", run:read(trial, "teardown.log"))
  for _, name in ipairs({ "daemon", "stopped" }) do
    assert.is_false(runs.is_alive(tonumber(run:read(trial, name))), name)
  end
end

local function hears_held_output(box, paced)
  local fields = paced([=[
    silence = "<3>s", env = { A = tm.secret "A" }, setup = "sleep <3.5>",
    nodes = { { tasks = { 1, 2 } } },
    run = [[for i in {1..20}; do sleep <0.2>; [ {{job.rank}} != 0 ] || printf . >&2; done]],
  ]=])
  local trials = runs.passed(box, fields, TOGETHER)
  assert.same({ 20, 20 }, { #trials[1].stderr:match("%.*"), #trials[2].stderr:match("%.*") })
end

local function outlasts_suspension(box, paced)
  local script = "echo $(ps -o sid= $$) $SLURM_JOB_ID >{{recipe_dir}}/began<1>\n"
    .. "for i in {1..20}; do sleep <0.1>; done"
  local run = runs.start(box, paced(('silence = "<4>s", run = %q'):format(script)))
  local began = paced("began<1>")
  sandbox.await("the command", function()
    return box:exists(began) and box:read(began):find("\n")
  end)
  local session, job = box:read(began):match("(%d+) ?(%d*)")
  if box.program then
    local commands = paced("scontrol suspend %s; sleep <8>; scontrol resume %s")
    require("spec.support.admin").run(commands, job, job)
  else
    local commands = paced("pkill -STOP -s $0; sleep <6>; pkill -CONT -s $0")
    runs.output(box:run({ "sh", "-c", commands, session }))
  end
  run:passed()
end

return {
  ["names the rank that fell silent first, and leaves nothing of a hung trial"] = at_any_pace(
    names_first_silent_rank
  ),
  ["hears output that is held back, and times nothing but the run"] = at_any_pace(
    hears_held_output
  ),
  ["takes no pause of the whole job for silence #slow"] = at_any_pace(outlasts_suspension),
}
