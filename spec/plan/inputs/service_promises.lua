-- What services promise on either backend. Each function takes a sandbox.
local assert = require "luassert"
local runs = require "spec.job.runs"
local sandbox = require "spec.support.sandbox"

local M = {}

-- A service that notes its process, and that it was told to stop. Slurm signals one process after
-- the other, so it must not end with its child.
local LINGER = [==[{ run = [[
  echo "$PPID" >leader
  (
    trap 'trap "" TERM; sleep 0.2; echo stopped >"$HOME/stopped"; exit' TERM
    sleep 600 &
    echo "$! {{job.scratch}}" >"$HOME/pid"
    echo up
    wait
    while true; do sleep 0.05 || true; done
  )
  echo never]], ready = { log = "up" } }]==]

local function assert_cleared(box)
  local pid, scratch = box:read("pid"):match("(%d+) (%S+)")
  sandbox.await("the service's end", function()
    return not runs.is_alive(tonumber(pid)) and box:run({ "test", "-e", scratch }).code ~= 0
  end)
  sandbox.await("the end of its handler", function()
    return box:read("stopped") == "stopped\n"
  end)
  os.remove(box:path("stopped"))
end

function M.order_and_signs_of_readiness(box)
  local run = runs.start(
    box,
    [==[
    services = {
      web = {
        ports = { "http" },
        run = "sleep 0.3; exec python3 -m http.server --bind {{job.address}} {{ports.http}}",
      },
      logger = {
        after = "web",
        env = { WORD = "it's $x" },
        run = [[: <>/dev/tcp/{{services.web.host}}/{{services.web.ports.http}}
          sleep 0.3; echo "$WORD" >second; echo "listening (on 1)"; sleep 600]],
        ready = { match = "^listening .on [0-9]" },
      },
      filer = {
        after = { "logger" },
        run = "sleep 0.3; cp second third; sleep 600",
        ready = { run = { "test", "-s", "third" } },
        provides = { WHERE = "third" },
      },
    },
    run = [[cat "$WHERE"; echo "${WORD-unset}"]],
  ]==]
  )
  local trial = run:passed()[1]
  assert.equal("it's $x\nunset\n", trial.stdout)
  assert.equal("listening (on 1)\n", run:read(trial, "service.logger.log"))
  assert.matches("service.logger.log", box:tidemark("logs", run.dir).stdout, 1, true)
end

function M.failures_of_services(box)
  local trials = runs.trials(
    box,
    [==[
    params = { case = { "early", "late", "never", "quiet", "unfinished", "finished" } },
    services = function(p)
      return { s = ({
        early = { run = "echo cannot bind; exit 3", ports = { "a" } },
        late = { run = "until [ -e began ]; do sleep 0.1; done; echo crashed; exit 4" },
        never = { run = "echo pu; sleep 600", ready = { log = "[up]", timeout = "1s" } },
        quiet = { run = "until [ -e began ]; do sleep 0.1; done" },
        unfinished = { run = "until [ -e ended ]; do sleep 0.1; done; exit 5", wait = true },
        finished = { run = "until [ -e ended ]; do sleep 0.1; done; sleep 0.3; echo 7 >late",
          wait = true },
      })[p.case] }
    end,
    run = "touch began; [[ {{case}} == *finished ]] || sleep 600; touch ended",
    metrics = { late = { match = "(.+)", file = "late" } },
  ]==],
    { args = { "-j6" } }
  )
  local expected = {
    "ended early, with exit code 3; service.s.log ends: cannot bind$",
    "ended early, with exit code 4; service.s.log ends: crashed$",
    "was not ready after 1 s",
    "ended early, with exit code 0$",
    "ended with exit code 5$",
  }
  for index, pattern in ipairs(expected) do
    assert.same({ "failed", "service" }, { trials[index].status, trials[index].reason })
    assert.matches("^service s on %S+ " .. pattern, trials[index].message)
  end
  assert.equal(7, runs.metric(trials[6], "late"))
end

function M.stop_after_success_failure_and_timeout(box)
  local reasons = { ["true"] = false, ["exit 9"] = "exit", ["sleep 600"] = "timeout" }
  for command, reason in pairs(reasons) do
    local fields = "services = { s = %s }, run = %q, timeout = %q"
    local limit = reason == "timeout" and "1s" or "5m"
    local trial = runs.trials(box, fields:format(LINGER, command, limit))[1]
    assert.equal(reason or nil, trial.reason)
    assert_cleared(box)
  end
end

function M.time_to_clear_up_when_a_signal_reaches_the_service_first(box)
  local fields = [[services = { s = %s }, run = 'kill "$(cat leader)"; sleep 600']]
  local trial = runs.trials(box, fields:format(LINGER))[1]
  assert.equal("service", trial.reason)
  assert.matches("ended early, with exit code 143", trial.message)
  assert_cleared(box)
end

function M.stop_on_cancel(box)
  local fields = [[services = { s = %s }, artifacts = "*.txt",
    run = 'echo so far >{{job.scratch}}/part.txt; touch "$HOME/began"; sleep 600']]
  local run = runs.start(box, fields:format(LINGER))
  sandbox.await("the command", function()
    return box:exists("began")
  end)
  runs.output(box:tidemark("cancel", run.dir))
  local trial = run:trials()[1]
  assert.equal("cancelled", trial.status)
  assert_cleared(box)
  assert.equal("so far\n", run:read(trial, "artifacts/part.txt"))
end

function M.two_etcds_on_one_node(box)
  local trials = runs.passed(
    box,
    [==[
    params = { n = { 1, 2 } },
    resources = { nodelist = os.getenv("SLURM_CONF") and "cpu01" or nil },
    services = { etcd = tm.services.etcd {} },
    run = [[
      etcdctl put key{{n}} {{n}} >/dev/null
      touch "$HOME/put{{n}}"
      until [ -e "$HOME/put1" ] && [ -e "$HOME/put2" ]; do sleep 0.1; done
      etcdctl get --prefix key --print-value-only]],
  ]==],
    { args = { "-j2" } }
  )
  assert.same({ "1\n", "2\n" }, { trials[1].stdout, trials[2].stdout })
  assert.same(trials[1].nodes.hosts, trials[2].nodes.hosts)
end

return M
