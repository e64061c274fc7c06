local client = require "spec.support.cluster_client"
local cluster = require "spec.support.cluster"
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local machines = require "spec.support.laptop_ssh"
local pages = require "spec.manual.pages"
local sandbox = require "spec.support.sandbox"
local tables = require "tidemark.util.tables"
local yaml = require "tidemark.util.formats.yaml"

local QUICK = [[return tm.recipe { run = "echo rate 5", metrics = { rate = "rate (\\d+)" } }]]

-- Its job waits until the spec makes the file `go`.
local WAITING = [[return tm.recipe {
  run = "echo waiting; touch %s/started; until [ -e %s/go ]; do sleep 0.1; done; echo rate 7",
  metrics = { rate = "rate (\\d+)" },
}]]

cluster.describe("--on", function()
  local laptop, login

  local function expect(code, result)
    assert.equal(code, result.code, result.stdout .. result.stderr)
    return result
  end

  local function tidemark(code, ...)
    return expect(code, laptop:tidemark(...))
  end

  local function paste(code, hint)
    local line = assert(hint):gsub("^tidemark", laptop.program)
    return expect(code, laptop:run({ "bash", "-c", line }))
  end

  local function json(...)
    return assert(core.json.decode(tidemark(0, "--on", "login1", ...).stdout))
  end

  local function runs_there()
    return fs.glob(login.dir, "home/tidemark-runs/*/run.json")
  end

  local function start_waiting(...)
    laptop:write("wait.lua", WAITING:format(login.dir, login.dir))
    local child = laptop:spawn({ laptop.program, "run", "wait.lua", "--on", "login1", ... })
    sandbox.await("the job and the run's copy", function()
      core.process.wait({ child }, 0)
      assert.is_nil(child:result())
      local has_copy = laptop:exists("out/run.json") or fs.glob(laptop.dir, "*-runs/*/run.json")[1]
      return has_copy and login:exists("started")
    end)
    return child
  end

  lazy_setup(function()
    laptop = cluster.sandbox()
    login = machines.connect(laptop)
    laptop:write("quick.lua", QUICK)
  end)

  after_each(function()
    client.clear_queue()
    assert.is_false(laptop:exists("asked-slurm"))
    local script = "cd $0; rm -rf tidemark-runs out; cd $1; rm -rf go started home/tidemark-runs"
    sandbox.execute({ "sh", "-c", script, laptop.dir, login.dir })
    login:write("shell", "/bin/bash")
  end)

  lazy_teardown(function()
    laptop:remove()
  end)

  it("gates against a base that is only on this machine, and pairs #slow", function()
    tidemark(0, "run", "quick.lua", "--backend=local", "--repeats=3", "--dir=tidemark-runs/base")
    local comparison = json("run", "quick.lua", "--against=base", "--format=json").comparison
    assert.same({ true, "base", 1 }, { comparison.ok, comparison.base, comparison.counts.same })
    local code = [[local options = { on = "login1", against = tm.open "base", dir = "out" }
      print(tm.run("quick.lua", options):results().comparison.ok)]]
    assert.equal("true\n", tidemark(0, "-e", code).stdout)
    laptop:write("two.lua", 'return tm.recipe { params = { n = { 1, 2 } }, run = "echo {{n}}" }')
    assert.equal(
      4,
      json("run", "two.lua", "--paired=n", "--repeats=4", "--format=json").paired[1].pairs
    )
  end)

  it("runs a library on Slurm through one login, and brings the run back", function()
    laptop:write("checks/_rate.lua", [[return { rate = "rate (\\d+)" }]])
    laptop:write("data/in put", "rate 42\n")
    laptop:write(
      "checks/net/good.lua",
      [[return { files = { input = { copy = "../../data/in put" } },
        run = "cat input; test $SLURM_JOB_PARTITION = gpu", metrics = require "_rate" }]]
    )
    laptop:write("checks/bad.lua", [[return { run = "echo broken >&2; exit 4" }]])
    laptop:write("checks/.git/config", "")
    laptop:write("site.lua", [[return tm.site { resources = { partition = "gpu" } }]])
    local before = machines.logins()
    local run = tidemark(1, "run", "checks/", "--on=login1", "--site=site.lua", "--format=json")
    assert.equal(before + 1, machines.logins())
    local bad, good = table.unpack(assert(core.json.decode(run.stdout)).trials)
    assert.same({ "exit", 42 }, { bad.reason, good.metrics[1].value })
    assert.truthy(good.job)

    assert.matches("as of", tidemark(0, "report", "-o", "junit.xml").stderr)
    assert.matches("<failure.*broken", laptop:read("junit.xml"))
    assert.matches("broken", tidemark(0, "logs").stdout)
    assert.equal(before + 1, machines.logins())
    local sent = sandbox.execute({ "find", login:path("home/tidemark-runs/.sources") }).stdout
    assert.not_matches("%.git", sent)
    assert.not_matches("/key", sent)

    laptop:write("checks/bad.lua", [[return { run = "echo mended" }]])
    local hint = tidemark(0, "status").stdout:match("tidemark resume %-%-failed %-%-on [^\n]*")
    assert.matches("recipes here have changed", paste(1, hint).stderr)
    assert.not_matches("have changed", paste(0, hint .. " --reload").stderr)
    assert.matches("mended", tidemark(0, "logs").stdout)
  end)

  it("sends references files, and judges a run there again by another", function()
    laptop:write("held.lua", (QUICK:gsub("run =", 'references = "held.yaml", %0')))
    laptop:write("held.yaml", "- {metric: rate, max: 6}")
    laptop:write("more.yaml", "- {metric: rate, min: 6}")
    local run = tidemark(1, "run", "held.lua", "--on=login1", "--references=more.yaml")
    assert.matches("below the minimum of 6.*more.yaml:1", run.stderr)
    tidemark(0, "baseline", "-o", "made.yaml")
    local judged = tidemark(0, "results", "--references=made.yaml", "--format=json")
    local required = assert(core.json.decode(judged.stdout)).trials[1].metrics[1].required
    assert.same({ min = 4.5, max = 5.5, value = 5 }, required)
  end)

  it("runs a library with links as it runs here: a broken one fails, and none doubles", function()
    laptop:write("linked/a/x.lua", QUICK)
    laptop:write("elsewhere/y.lua", QUICK)
    local links = "ln -s a b; ln -s gone broken.lua; ln -s $PWD/../elsewhere/y.lua; ln -s .. up"
    expect(0, laptop:run({ "sh", "-c", "cd linked; " .. links }))
    for _, on in ipairs({ "--quiet", "--on=login1" }) do
      local run = tidemark(1, "run", "linked", "--backend=local", "--format=json", on)
      local outcomes = {}
      for _, trial in ipairs(assert(core.json.decode(run.stdout)).trials) do
        table.insert(outcomes, trial.member .. " " .. trial.status)
      end
      table.sort(outcomes)
      assert.same({ "a/x passed", "broken failed", "y passed" }, outcomes)
    end
  end)

  it("removes under --reload the files that were deleted here, and no others", function()
    local recipe = [[return { run = "cd {{recipe_dir}}; ls . parts; touch made # %d" }]]
    laptop:write("own/r.lua", recipe:format(1))
    laptop:write("own/parts/kept", "")
    laptop:write("own/parts/old\nname", "")
    tidemark(0, "run", "own", "--on=login1", "--backend=local")
    assert.matches("old\nname", tidemark(0, "logs").stdout)
    os.remove(laptop:path("own/parts/old\nname"))
    laptop:write("own/r.lua", recipe:format(2))
    tidemark(0, "resume", "--reload")
    assert.matches("<==\n.:\nmade\nparts\nr.lua\n\nparts:\nkept\n$", tidemark(0, "logs").stdout)
  end)

  it("copies a run with odd and huge files, even if the reader of its output has left", function()
    local run = "mkfifo fifo; ln -s /etc/passwd link; truncate -s 1T huge; echo rate 5"
    laptop:write("odd.lua", (QUICK:gsub("echo rate 5", run)))
    -- The loop ends once the reader has gone.
    local line = [[
      { while (echo) 2>&-; do sleep 0.01; done; "$0" run odd.lua "$@"; echo $? >code; } | true]]
    local argv = { "sh", "-c", line, laptop.program, "--on=login1", "--backend=local", "--dir=out" }
    local said = laptop:run(argv).stderr
    assert.equal("3\n", laptop:read("code"))
    assert.not_matches("pipe", said)
    assert.matches("not copied: [^\n]*/huge is larger than 1 GiB", said)
    assert.same(
      { "stderr", "stdout" },
      tables.map(fs.glob(laptop.dir, "out/trials/*/*"), fs.basename)
    )
    assert.matches("1 passed +5", tidemark(0, "results", "out").stdout)
  end)

  it("goes through a jump host, whatever else the user's configuration asks for", function()
    local before = machines.logins()
    assert.equal("2\n", tidemark(0, "--on", "behind", "-e", "1 + 1").stdout)
    assert.equal(before + 2, machines.logins())
  end)

  it("says so if the process there is killed", function()
    laptop:write("kill.lua", 'os.execute("kill -9 $PPID")')
    assert.matches(
      "on login1 was ended by signal 9",
      tidemark(3, "exec", "--on", "login1", "kill.lua").stderr
    )
  end)

  it("runs the GitLab job of the manual", function()
    local job
    for _, block in ipairs(pages.read("docs/guides/library.md").blocks) do
      if block.language == "yaml" then
        job = assert(yaml.decode(block.text))["cluster-tests"]
      end
    end
    laptop:write("tests/_site.lua", "return tm.site {}")
    laptop:write("tests/good.lua", QUICK)
    laptop:write("tests/bad.lua", [[return { run = "echo out of order >&2; false" }]])
    paste(1, job.script[1]:gsub("ci@", "alice@"))
    for _, line in ipairs(job.after_script) do
      paste(0, line)
    end
    assert.matches("<failure.*out of order", laptop:read(job.artifacts.reports.junit))
    assert.matches("out of order", laptop:read(job.artifacts.paths[1]))
  end)

  for _, shell in ipairs({ "tcsh", "fish", "zsh" }) do
    it("keeps words intact under " .. shell .. ", whose start-up files print", function()
      login:write("shell", "/usr/bin/" .. shell)
      for _, file in ipairs({ ".tcshrc", ".zshenv", ".config/fish/config.fish" }) do
        login:write("home/" .. file, "printf 'a banner'\n")
      end
      login:write("home/.profile", "export FROM_PROFILE=yes; read -r ignored; echo banner\n")
      local word = 'it\'s "$(x)" \\ !! \n*é'
      laptop:write("echo.lua", 'io.write(os.getenv("FROM_PROFILE"), ...)')
      assert.equal("yes" .. word, tidemark(0, "exec", "--on", "login1", "echo.lua", word).stdout)
    end)
  end

  it("goes on after the connection is lost, and is reached again", function()
    local child <close> = start_waiting()
    sandbox.execute({ "kill", "-9", machines.ssh_of(child) })
    local lost = expect(3, sandbox.finish(child))
    assert.matches("connection to login1 is lost", lost.stderr)
    sandbox.await("status to show the job", function()
      return tidemark(0, "status").stdout:find("1 running")
    end)
    local partial = tidemark(0, "results")
    assert.matches("when the run was not finished", partial.stderr)

    local hint = lost.stderr:match("tidemark (resume [^\n]*)")
    local line = ("exec %s %s 2>said"):format(laptop.program, hint)
    local resumed <close> = laptop:spawn({ "sh", "-c", line })
    sandbox.await("resume to find the driver", function()
      return (laptop:read("said") or ""):find("still drives this run")
    end)
    login:write("go", "")
    assert.matches("7", expect(0, sandbox.finish(resumed)).stdout)
    assert.equal(1, json("results", "--format=json").trials[1].attempts)
  end)

  it("loses nothing if the session's sshd is killed #slow", function()
    local child <close> = start_waiting()
    local server = sandbox.execute({ "pgrep", "--full", login.dir .. "/.* --serve " }).stdout
    local sshd = sandbox.execute({ "ps", "-o", "ppid=", "-p", (assert(server:match("%d+"))) })
    sandbox.execute({ "kill", "-9", sshd.stdout:match("%d+") })
    expect(3, sandbox.finish(child))
    login:write("go", "")
    assert.matches("waiting.*rate 7", tidemark(0, "logs", "--follow").stdout)
    assert.matches("1 passed +7", tidemark(0, "resume").stdout)
  end)

  it("reads the history there, and judges a detached run for it #history", function()
    tidemark(0, "run", "quick.lua", "--on", "login1", "--detach")
    local history
    sandbox.await("the run to finish", function()
      history =
        core.json.decode(laptop:tidemark("history", "--on", "login1", "--format=json").stdout)
      return not history.notes[1]
    end)
    assert.same(
      { 1, "rate", "slurm" },
      { history.runs, history.unjudged[1].metric, history.unjudged[1].backend }
    )
    assert.equal(1, #fs.glob(login.dir, "home/tidemark-runs/*/summary.bin"))
  end)

  it("cancels the run there after this side was killed, and never through a copy's copy", function()
    local child <close> = start_waiting("--dir", "out")
    laptop:signal(child, "KILL")
    sandbox.finish(child)
    expect(0, laptop:run({ "cp", "-r", "out", "again" }))
    local before = machines.logins()
    assert.matches("is a copy of login1:.*%-%-on login1", tidemark(2, "cancel", "again").stderr)
    assert.matches("not whole yet", tidemark(3, "results", "again").stderr)
    assert.matches("again .* not copied yet", tidemark(0, "runs", ".").stdout)
    assert.equal(before, machines.logins())
    assert.matches("1 cancelled", tidemark(0, "cancel", "out").stderr)
    assert.matches("cancelled", tidemark(0, "results", "out").stdout)
  end)

  it("leaves the jobs with Slurm on Ctrl-C, as it does locally", function()
    local child <close> = start_waiting()
    sandbox.execute({ "kill", "-INT", "--", "-" .. child:pid() })
    local stopped = expect(130, sandbox.finish(child))
    assert.not_equal("", client.queue())
    login:write("go", "")
    local name = fs.basename(fs.dirname(runs_there()[1]))
    assert.matches("tidemark resume --on login1 tidemark-runs/" .. name, stopped.stderr, 1, true)
    sandbox.execute({ "rm", "-r", laptop:path("tidemark-runs") })
    assert.matches("7", tidemark(0, "resume", name, "--on", "login1").stdout)
    assert.is_true(laptop:exists("tidemark-runs/" .. name .. "/plan.json"))
  end)

  it("passes a secret in no argv and no file", function()
    local token = "token" .. laptop.dir:sub(-6)
    laptop.env.SPEC_TOKEN = token
    finally(function()
      laptop.env.SPEC_TOKEN = nil
    end)
    laptop:write(
      "secret.lua",
      [[return { env = { TOKEN = tm.secret "SPEC_TOKEN" }, metrics = { length = "(\\d+) long" },
        run = "echo ${#TOKEN} long; cat /proc/[0-9]*/cmdline >argvs 2>&1 || true" }]]
    )
    local trial = json("run", "secret.lua", "--backend=local", "--format=json").trials[1]
    assert.equal(#token, trial.metrics[1].value)
    assert.equal(1, sandbox.execute({ "grep", "-rq", token, laptop.dir }).code)
  end)

  it("detaches, and renews the copy when its results are read", function()
    local hint = tidemark(0, "run", "quick.lua", "--on", "login1", "--detach").stderr
    sandbox.await("the job to end", function()
      return client.queue() == ""
    end)
    assert.matches("1 passed +5", tidemark(0, "results").stdout)
    assert.matches("1 passed", paste(0, hint:match("tidemark status [^\n]*")).stdout)
  end)

  it("runs the site's on_finish once, there, with the script that it names", function()
    laptop:write("notify.sh", ('echo "$1 $2" >>%s'):format(login:path("calls")))
    laptop:write("mailing.lua", [[return { on_finish = { "bash", "notify.sh" } }]])
    tidemark(0, "run", "quick.lua", "--on", "login1", "--site", "mailing.lua")
    tidemark(0, "status")
    assert.equal(fs.dirname(runs_there()[1]) .. " passed\n", login:read("calls"))
  end)

  it("is an option of tm.run, whose run's methods reach the cluster", function()
    laptop:write(
      "script.lua",
      [[local run = assert(tm.run("quick.lua", { on = "login1", detach = true, repeats = 2 }))
      print(run:resume { repeats = 3 }:results().points[1].metrics[1].n, run:status().ok)]]
    )
    assert.equal("3\ttrue\n", tidemark(0, "exec", "script.lua").stdout)
  end)

  it("brings back the scripts of a plan, and passes input on", function()
    tidemark(0, "plan", "quick.lua", "--on", "login1", "--scripts", "out")
    assert.matches("#SBATCH", fs.read(fs.glob(laptop.dir, "out/*.sh")[1]))
    local argv = { laptop.program, "repl", "--on", "login1" }
    assert.equal("42\n", expect(0, laptop:run(argv, { stdin = "6 * 7\n" })).stdout)
  end)

  it("uses the master connection that the user has", function()
    local config = laptop:read("config")
    laptop:write("config", config .. "  ControlPath " .. laptop:path("master") .. "\n")
    local master <close> = laptop:spawn({ "ssh", "-M", "-N", "login1" })
    finally(function()
      laptop:write("config", config)
    end)
    sandbox.await("the master", function()
      return laptop:exists("master")
    end)
    local before = machines.logins()
    assert.equal(4, #json("nodes", "--format=json").nodes)
    assert.equal(before, machines.logins())
    assert.is_nil(master:result())
  end)

  it("says what is wrong before anything is submitted", function()
    local function refusal(code, on)
      return tidemark(code, "run", "quick.lua", "--on=" .. on).stderr
    end
    assert.matches("names no host", refusal(2, "-oProxyCommand=false"))
    assert.matches("Connection refused.*could not reach closed", refusal(3, "closed"))
    assert.matches("Permission denied.*or log in there", refusal(3, "stranger"))

    finally(function()
      login:write("home/.bashrc", "")
    end)
    login:write("home/.bashrc", "export XDG_CACHE_HOME=" .. cluster.small_disk .. "/cache\n")
    assert.matches("cannot copy Tidemark to login1:.*No space left", refusal(3, "login1"))
    login:write("home/fake/uname", "#!/bin/sh\necho ppc64le\n", { executable = true })
    login:write("home/.bashrc", "PATH=~/fake:$PATH\n")
    assert.matches("login1 is ppc64le and this machine is.*tidemark%-ppc64le", refusal(3, "login1"))
    assert.same({}, runs_there())

    local installed = ('#!/bin/sh\nexec %s "$@"\n'):format(login.program)
    login:write("home/fake/tidemark", installed, { executable = true })
    assert.equal("2\n", tidemark(0, "--on", "login1", "-e", "1 + 1").stdout)
  end)

  it("gives an interactive command a terminal of the user's size", function()
    local line = ("stty rows 31 cols 97; exec %s repl --on login1"):format(laptop.program)
    local typed = 'os.execute("stty size") os.exit(5)\n'
    local argv = { "script", "-qec", line, "/dev/null" }
    assert.matches("31 97", expect(5, laptop:run(argv, { stdin = typed })).stdout)
  end)

  it("sends the static executable as it is, and plain Lua with its modules #slow", function()
    local script = "mkdir -p $0/build; cp -r bin lua recipes $0; cp -r $1/lib $1/dist $0/build"
    expect(0, sandbox.execute({ "sh", "-c", script, laptop:path("checkout"), sandbox.build }))
    for _, entry in ipairs({ "checkout/bin/tidemark", "checkout/build/dist/tidemark" }) do
      assert.matches("stream", expect(0, laptop:run({ entry, "list", "--on", "login1" })).stdout)
    end
    sandbox.execute({ "rm", "-r", login:path("home/.cache/tidemark") })
  end)

  it("copies Tidemark once, and again if the cache is damaged", function()
    tidemark(0, "--on", "login1", "-e", "1")
    local programs = fs.glob(login.dir, "home/.cache/tidemark/programs/*/bin/program")
    assert.equal(1, #programs)
    local birth = core.system.modified(programs[1])
    tidemark(0, "--on", "login1", "-e", "1")
    assert.equal(birth, core.system.modified(programs[1]))
    assert(fs.write(programs[1], "cut short"))
    assert.equal("2\n", tidemark(0, "--on", "login1", "-e", "1 + 1").stdout)
  end)
end)
