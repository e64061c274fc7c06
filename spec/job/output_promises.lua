-- What a job script promises of a trial's output, and of the shell and the signals around it, on
-- either backend. Each function takes a sandbox.
local assert = require "luassert"
local records = require "tidemark.job.records"
local runs = require "spec.job.runs"
local sandbox = require "spec.support.sandbox"
local tables = require "tidemark.util.tables"

local M = {}

local SUM = [==[metrics = { v = { match = [[v: (\d+)]], reduce = "sum" } },]==]

local function values(trials)
  return tables.map(trials, function(trial)
    return runs.metric(trial, "v")
  end)
end

M["loses nothing to a command that opens /dev/stdout"] = function(box)
  local script = 'for i in 10 20 30; do echo "v: $i" >/dev/stdout; echo $i >/dev/stderr; done'
  local fields = "repeats = 2, pack = true, setup = %q, run = %q, teardown = 'cat stdout', %s"
  local run = runs.start(box, fields:format(script, script, SUM))
  local trials = run:passed()
  assert.same({ 60, 60 }, values(trials))
  assert.equal("10\n20\n30\n", trials[2].stderr)
  assert.equal("v: 10\n10\nv: 20\n20\nv: 30\n30\n", run:read(trials[2], "setup.log"))
  assert.equal(trials[2].stdout, run:read(trials[2], "teardown.log"))
end

M["keeps every byte"] = function(box)
  local trial = runs.passed(box, [[run = "printf '\\0é\\0\\377'; printf 'é\\r' >&2"]])[1]
  assert.same({ "\0é\0\255", "é\r" }, { trial.stdout, trial.stderr })
end

M["fails a trial whose output could not be written"] = function(box)
  local fields = [[
    params = { stream = { 1, 2 } }, nodes = { { tasks = { 1, 2 } } },
    run = "trap '' PIPE XFSZ; echo v: 1; seq -f 'step %.0f' 50000 >&{{stream}} || true",
  ]]
  local before = { "bash", "-c", 'ulimit -f 100; exec "$@"', "-" }
  local trials = runs.trials(box, fields .. SUM, { before = before })
  assert.equal(4, #trials)
  for _, trial in ipairs(trials) do
    assert.same({ "failed", "output" }, { trial.status, trial.reason }, trial.message)
  end
end

M["does not pass, or blame the disk, if a relay is killed"] = function(box)
  local trial = runs.trials(
    box,
    [=[
    teardown = "true",
    run = [[for process in /proc/[0-9]*; do
      if [ $process/fd/0 -ef /proc/$$/fd/1 ]; then kill -KILL ${process#/proc/}; fi
    done]],
  ]=]
  )[1]
  assert.equal("failed", trial.status)
  assert.not_matches("disk", trial.message)
end

M["neither waits for nor judges a process that was left behind"] = function(box)
  local run = runs.start(box, [=[
    nodes = { { tasks = { 1, 2 } } },
    run = [[setsid -f sh -c 'trap "" PIPE; : >waits
        for i in $(seq 3000); do test -e .status && break; sleep 0.1; done
        echo v: 999; : >late'
      until test -e waits; do sleep 0.01; done; printf 'v: 1']],
  ]=] .. SUM)
  local trials = run:passed()
  assert.same({ 1, 2 }, values(trials))
  if not box.program then
    sandbox.await("the late line", function()
      return box:exists(run.dir .. "/" .. trials[1].dir .. "/late")
    end)
  end
  assert.equal("v: 1", run:read(trials[1], "stdout"))
end

M["keeps what a process of the run prints when the teardown stops it"] = function(box)
  local trials = runs.passed(box, [=[
    launcher = "none",
    run = [[(until test -e stop; do sleep 0.05; done; echo v: 10) & echo v: 1]],
    teardown = [[: >stop; for i in $(seq 600); do grep -q 10 stdout && break; sleep 0.05; done]],
  ]=] .. SUM)
  assert.same({ 11 }, values(trials))
end

local function by_rank(run, trial, stream)
  local ranks = records.parse_status(run:read(trial, ".status")).by_rank[stream]
  local content, printed = run:read(trial, ranks.file), {}
  for _, rank in ipairs(ranks) do
    printed[rank.rank] = content:sub(rank.offset + 1, math.min(rank.offset + rank.size, #content))
  end
  return printed
end

M["keeps each rank's lines whole, and tells the ranks apart"] = function(box)
  local run = runs.start(box, [=[
    resources = { tasks = 11 },
    run = [[r={{job.rank}}; printf 'v: '; : >began.$r
      until test "$(echo began.* | wc -w)" = 11; do sleep 0.05; done
      test $r != 2 || echo alone >&2; printf 1$r]],
  ]=] .. SUM)
  local trial, expected = run:passed()[1], {}
  assert.equal(145 + 110, runs.metric(trial, "v"))
  for rank = 0, 10 do
    expected[rank] = "v: 1" .. rank
  end
  assert.same(expected, by_rank(run, trial, "stdout"))
  assert.same({ [2] = "alone\n" }, by_rank(run, trial, "stderr"))
  assert.is_false(box:exists(run.dir .. "/" .. trial.dir .. "/.stdout.rank0"))
  local function logs(...)
    return runs.output(box:tidemark("logs", run.dir, "--rank", ...))
  end
  assert.equal("v: 110", logs("10", "--file", "stdout"))
  assert.matches("stdout, rank 2 <==\nv: 12\n==> .*stderr, rank 2 <==\nalone\n$", logs("2"))
  assert.equal("v: 13", logs("3", "--file", "stdout", "--tail", "5"))
  assert.equal("", logs("11"))
end

M["keeps long lines whole"] = function(box)
  local trial = runs.passed(
    box,
    [=[
    resources = { tasks = 2 },
    run = [[r={{job.rank}}; for half in a b; do
        head -c 100000 /dev/zero | tr '\0' $r; : >$half.$r
        until test -e $half.0 -a -e $half.1; do sleep 0.05; done
      done; echo]],
  ]=]
  )[1]
  local first, second = ("0"):rep(200000) .. "\n", ("1"):rep(200000) .. "\n"
  assert.is_true(trial.stdout == first .. second or trial.stdout == second .. first)
end

M["keeps the order in which ranks printed"] = function(box)
  local trial = runs.passed(
    box,
    [=[
    resources = { tasks = 2 },
    run = [[test {{job.rank}} = 1 || until test -s stdout; do sleep 0.05; done
      echo {{job.rank}}]],
  ]=]
  )[1]
  assert.equal("1\n0\n", trial.stdout)
end

M["keeps the ranks' output in a folder with % in its name"] = function(box)
  local fields = 'resources = { tasks = 2 }, run = "echo v: 1", ' .. SUM
  assert.same({ 2 }, values(runs.passed(box, fields, { dir = "load-50%" })))
end

M["does not judge a trial by a shared file that a later one has written"] = function(box)
  local fields = [==[params = { n = { 11, 22 } }, max_parallel = 1,
    run = "{ seq 30000; echo v: {{n}}; } %s {{recipe_dir}}/shared",
    metrics = { v = { match = [[v: (\d+)]], file = "{{recipe_dir}}/shared" } }]==]
  local function judged_late(redirection)
    local run = runs.start(box, fields:format(redirection))
    run:wait()
    box:tidemark("results", run.dir, "--reparse", ("recipe%d.lua"):format(box.recipes))
    return run:trials()
  end
  assert.same({ 11, 22 }, values(judged_late(">>")))
  local trials = judged_late(">")
  assert.same({ "failed", 22 }, { trials[1].status, runs.metric(trials[2], "v") })
  assert.matches("shared has been written anew", trials[1].message)
end

M["keeps a secret out of every log"] = function(box)
  local env = { A = "s3cret*[a]", B = "s3cret*[a]-and-more", C = "-- key --\nline-s3cret\n}\n" }
  box:write("outside", env.A)
  local run = runs.start(
    box,
    [=[
    env = { A = tm.secret "A", KEY = tm.secret "C" },
    nodes = { { tasks = { 1, 2 } } },
    build = 'echo "$A"', setup = 'echo "$A" >&2', teardown = 'echo "$A"; exit 1',
    record = { a = 'echo "$A"' },
    services = { s = { env = { B = tm.secret "B" }, run = 'echo "$B" up; sleep 600',
      ready = { log = "*** up" } } },
    run = [[printf %s "${A:0:3}"; sleep 0.1; echo "${A:3}"; printf %s "$KEY" >&2
      seq 30000 | sed "s/$/ $A/" >&2; ln -sf {{recipe_dir}}/outside link
      umask 077; echo "key $A" | tee -a .env >>own.log]],
  ]=],
    { env = env }
  )
  local trials = run:passed()
  assert.same({ "***\n", "***\n***\n" }, { trials[1].stdout, trials[2].stdout })
  assert.matches("^%*%*%*\n%*%*%*\n}\n1 %*%*%*\n.*\n30000 %*%*%*\n$", trials[1].stderr)
  assert.equal("key ***\n", run:read(trials[1], "own.log"))
  local own = ("%s/%s/own.log"):format(run.dir, trials[1].dir)
  assert.equal("600\n", runs.output(box:run({ "stat", "-c", "%a", own })))
  assert.equal("", box:run({ "grep", "-rl", "-e", "s3cret", "-e", "and-more", run.dir }).stdout)
  assert.equal(env.A, box:read("outside"))
end

M["adds nothing to masked output when a process is left behind"] = function(box)
  local fields = [[env = { A = tm.secret "A" }, run = "sleep 600 & printf 'key %s' $A"]]
  local trial = runs.passed(box, fields, { env = { A = "s3cret" } })[1]
  assert.same({ "key ***", "" }, { trial.stdout, trial.stderr })
end

M["passes on the end of a burst of lines while it masks"] = function(box)
  local fields = [[env = { A = tm.secret "A" }, run = "true",
    services = { s = { run = "seq 500; sleep 600", ready = { log = "500" } } }]]
  runs.passed(box, fields, { env = { A = "s3cret" } })
end

M["keeps a secret out of the message about a service that is not ready"] = function(box)
  local fields = [[env = { A = tm.secret "A" }, run = "true", services = { s = { run = "sleep 600",
    ready = { run = 'echo "refused $A"; sleep 600', timeout = "%ds" } } }]]
  -- On a loaded machine, the time may be up before the check has printed.
  for _, seconds in ipairs({ 1, 5, 30 }) do
    local trial = runs.trials(box, fields:format(seconds), { env = { A = "s3cret" } })[1]
    if trial.message:find("refused") then
      return assert.matches("ends: refused %*%*%*$", trial.message)
    end
  end
  error("the check printed nothing")
end

M["fails where masking a secret would change a number"] = function(box)
  local fields = [[params = { line = { "pin 1234 v: 5", "v: 912345", "v: 1234.5" } },
    env = { PIN = tm.secret "PIN" }, run = "echo {{line}}; test {{trial.id}} != 3 || (sleep 600 &)",
  ]]
  local trials = runs.trials(box, fields .. SUM, { env = { PIN = "1234" } })
  assert.same({ "passed", "pin *** v: 5\n" }, { trials[1].status, trials[1].stdout })
  assert.same({ "failed", "output" }, { trials[2].status, trials[2].reason })
  assert.same({ "failed", "output" }, { trials[3].status, trials[3].reason })
end

M["is not reached by the shell that submits"] = function(box)
  box:write("profile", "set -fuC -o pipefail\nshopt -s failglob\nIFS=0\nmine() { echo 3; }\n")
  local env = {
    SHELLOPTS = "errexit:nounset:pipefail:noglob:noclobber:allexport:monitor:xtrace",
    BASHOPTS = "failglob:nocasematch",
    BASH_ENV = box:path("profile"),
    TMOUT = "1",
    POSIXLY_CORRECT = "1",
    CDPATH = "/",
    ["BASH_FUNC_cat%%"] = "() { :; }",
    ["BASH_FUNC_stat%%"] = "() { exit 0; }",
    ["BASH_FUNC_read%%"] = "() { return 1; }",
  }
  local before = { "env" }
  for name, value in pairs(env) do
    before[#before + 1] = name .. "=" .. value
  end
  local trials = runs.trials(box, [[
    params = { code = { 3, 0 } }, nodes = { { tasks = { 1, 2 } } }, pack = true, timeout = "5m",
    services = function(p) return p.code == 0 and { s = { run = "sleep 600" } } end, repeats = 2,
    run = 'test {{code}} = 3 || sleep 1.2; echo v: $(mine)$UNSET$POSIXLY_CORRECT; exit {{code}}',
  ]] .. SUM, { before = before, args = { "-j4" } })
  assert.equal(8, #trials)
  for _, trial in ipairs(trials) do
    if trial.params.code == 0 then
      assert.equal(31 * trial.nodes.tasks, runs.metric(trial, "v"), trial.message)
      assert.equal("", (trial.stderr:gsub("srun: [^\n]*binding\n", "")))
    else
      assert.matches("exit code 3$", trial.message)
    end
  end
end

M["lets commands and their scripts load modules"] = function(box)
  box:write("modules/tool/1.0.lua", 'setenv("TOOL", "one")\n')
  box:write("job.sh", "#!/bin/bash\nset -eu\nmodule load tool\necho $TOOL\n", { executable = true })
  local trials = runs.passed(
    box,
    [[params = { script = { false, true } },
    run = "if {{script}}; then {{recipe_dir}}/job.sh; else module load tool; echo $TOOL; fi"]],
    { env = { MODULEPATH = box:path("modules") } }
  )
  assert.same({ "one\n", "one\n" }, { trials[1].stdout, trials[2].stdout })
end

M["records AMD's GPUs"] = function(box)
  local listings = {
    ["amd-smi"] = "GPU: 0\n    ASIC:\n        MARKET_NAME: MI300X\n        VENDOR_ID: 0x1002\n"
      .. "    DRIVER:\n        NAME: amdgpu\n        VERSION: 6.8.5\n",
    ["rocm-smi"] = "Driver version: 6.8.5\nGPU[0]\t\t: Card Series: \t\tMI300X\n"
      .. "GPU[0]\t\t: GFX Version: \t\tgfx942\n",
  }
  for program, listing in pairs(listings) do
    local script = ("#!/bin/sh\nprintf '%s'\n"):format(listing:rep(2))
    box:write(program .. "/" .. program, script, { executable = true })
    local env = { PATH = box:path(program) .. ":/usr/bin:/bin" }
    local host = runs.passed(box, 'run = "true"', { env = env })[1].hardware[1]
    assert.same({ { "MI300X", "MI300X" }, "6.8.5" }, { host.gpus, host.driver })
  end
end

return M
