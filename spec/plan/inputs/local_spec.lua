local container_promises = require "spec.plan.inputs.container_promises"
local core = require "tidemark.core"
local file_server = require "spec.support.file_server"
local fs = require "tidemark.util.fs"
local runs = require "spec.job.runs"
local sandbox = require "spec.support.sandbox"
local service_promises = require "spec.plan.inputs.service_promises"
local tables = require "tidemark.util.tables"
local tools = require "spec.support.tools"

describe("on this machine", function()
  local box

  before_each(function()
    box = sandbox.new()
    box.env.XDG_CACHE_HOME = false
  end)

  after_each(function()
    box:remove()
  end)

  local function keep(promises)
    for name, promise in tables.sorted_pairs(promises) do
      it((name:gsub("_", " ")), function()
        promise(box)
      end)
    end
  end

  local function refusal(...)
    local result = box:tidemark(...)
    assert.equal(2, result.code, result.stderr)
    return result.stderr
  end

  describe("services:", function()
    keep(service_promises)

    it("are not ready through another's port, a failing probe, or waiting for ever", function()
      local trials = runs.trials(
        box,
        [[params = { case = { "port", "probe", "wait" } }, ports = { "web" },
        run = "true", timeout = "1s",
        services = function(p)
          return ({
            port = {
              a = { run = "exec python3 -m http.server -b 127.0.0.1 {{ports.web}}",
                ready = { port = "web" } },
              b = { run = "sleep 600", after = "a", ready = { port = "web" } },
            },
            probe = { a = { run = "sleep 600", ready = { run = "nonesuch", timeout = "1s" } } },
            wait = { a = { run = "sleep 600", wait = true, ready = { timeout = "1s" } } },
          })[p.case]
        end]],
        { args = { "-j3" } }
      )
      assert.matches("another program listens on port", trials[1].message)
      assert.matches("not ready after 1 s.*nonesuch: command not found", trials[2].message)
      assert.matches("stopped at its limit of 2 s", trials[3].message)
    end)

    it("stop at the time limit", function()
      local fields = [[resources = { time = "2s" }, run = "sleep 600",
        services = { s = { run = "echo $$ >pid; exec sleep 600" } }]]
      local run = runs.start(box, fields)
      local trial = run:trials()[1]
      assert.equal("timeout", trial.reason)
      assert.is_false(runs.is_alive(tonumber(run:read(trial, "pid"))))
    end)
  end)

  describe("a dataset", function()
    it("is looked at once for a new run, and again when that goes on", function()
      box:write("data/text", "before\n")
      box:write(
        "looks.lua",
        [[local assets, looks = require "tidemark.job.cache", 0
        local fetch = assets.fetch
        function assets.fetch(...)
          looks = looks + 1
          return fetch(...)
        end
        local recipe = { datasets = { d = { path = "data", stage = true } }, run = "false" }
        local run = tm.run(recipe, { backend = "local", quiet = true })
        print(looks)
        assert(io.open("data/text", "w")):write("and after"):close()
        run:wait({ failed = true })]]
      )
      local result = box:tidemark("exec", "looks.lua")
      assert.same({ 2, "1\n" }, { result.code, result.stdout })
      assert.matches("the dataset data has changed since it began", result.stderr)
    end)

    it("is fetched once, by fetch or by run, and named in the results", function()
      local server = file_server.start()
      finally(function()
        server:stop()
      end)
      local url, sha256 = server:put("n.txt", "42\n"), core.system.sha256("42\n")
      local fields = [[datasets = { n = { url = %q, sha256 = %q } }, run = "cat {{datasets.n}}"]]
      local recipe = runs.recipe(box, fields:format(url, sha256))
      for _, state in ipairs({ "fetched", "cached" }) do
        local shown = core.json.decode(runs.output(box:tidemark("fetch", recipe, "--format=json")))
        assert.equal(state, shown.assets[1].state)
      end
      local trial = runs.passed(box, fields:format(url, sha256))[1]
      assert.equal("42\n", trial.stdout)
      assert.same({ n = { source = url, digest = "sha256:" .. sha256 } }, trial.datasets)
      assert.same({ "whole" }, server:requests("n.txt"))
    end)

    it("in the cache is read-only, mended if damaged, and still good if copied", function()
      box:write("in/a", "1\n")
      box:write("in/b", "2\n")
      runs.output(box:run({ "tar", "-cf", "d.tar", "-C", "in", "a", "b" }))
      local fields = ([[run = "cat {{datasets.d}}/*; stat -c %%A {{datasets.d}}/a",
        datasets = { d = { url = "file://%s", sha256 = %q, unpack = true } }]]):format(
        box:path("d.tar"),
        core.system.sha256(box:read("d.tar"))
      )
      local function assert_sound_after(script)
        runs.output(box:run({ "bash", "-c", (script:gsub("DATA", ".cache/*/*/*/ready/content")) }))
        assert.matches("^1\n2\n%-r%-%-", runs.passed(box, fields)[1].stdout)
      end
      assert_sound_after("true")
      assert_sound_after("chmod -R u+w DATA; echo x >>DATA/a")
      assert_sound_after("chmod -R u+w DATA; rm DATA/b")
      assert_sound_after("rm d.tar; touch -d yesterday DATA/a")
    end)

    it("cannot be staged with a link that leads outside", function()
      box:write("blobs/1", "")
      box:run({ "sh", "-c", "mkdir model && ln -s ../blobs/1 model/weights" })
      local fields = 'run = "true", datasets = { d = { path = "model", stage = "job" } }'
      local message = refusal("run", runs.recipe(box, fields), "--backend=local")
      assert.matches("weights is a link that leads outside", message)
    end)

    it("that gains a file during a run fails its copy", function()
      box:write("corpus/text", "")
      local trials = runs.trials(
        box,
        [[datasets = { corpus = { path = "corpus", stage = "job" } }, repeats = 2,
        run = "touch {{recipe_dir}}/corpus/.more"]]
      )
      assert.same({ "passed", "stage" }, { trials[1].status, trials[2].reason })
    end)

    it("that is missing stops the run before it has a folder", function()
      local recipe = runs.recipe(box, 'run = "true",\ndatasets = { d = "nowhere" }')
      local message = refusal("run", recipe, "--backend=local", "--dir=out")
      assert.matches("recipe1.lua:4: datasets.d: dataset nowhere: .* does not exist", message)
      assert.is_false(box:exists("out"))
    end)

    it("that only nodes can see is looked for there", function()
      local fields = 'run = "true", datasets = { d = { path = "/nowhere", remote = true } }'
      local trial = runs.trials(box, fields)[1]
      assert.equal("stage", trial.reason)
      assert.matches("cannot see /nowhere$", trial.message)
    end)

    it("of the site is kept on its scratch disk until it changes", function()
      box:write(
        "site.lua",
        [[return tm.site { scratch = "$HOME/disk", cache = "cache",
        datasets = { corpus = { path = "corpus", stage = "keep" } } }]]
      )
      local function read()
        local fields = 'run = "cat {{datasets.corpus}}/text; stat -c %i%n {{datasets.corpus}}"'
        return runs.passed(box, fields, { args = { "--site", "site.lua" } })[1].stdout
      end
      box:write("corpus/text", "old\n")
      local first = read()
      assert.matches("^old\n%d+/.*/disk/tidemark%-%d+/", first)
      assert.equal(first, read())
      box:run({ "sh", "-c", "chmod -R u+w disk; rm disk/*/*/corpus/text" })
      assert.matches("^old\n", read())
      box:write("corpus/text", "new\n")
      assert.matches("^new\n", read())
      assert.same({}, fs.glob(box.dir, "disk/tm.*"))
      assert.is_true(box:exists("cache/datasets"))
    end)

    it("that changes during a run fails its copy, and the run cannot go on", function()
      box:write("corpus/text", "old\n")
      local run = runs.start(
        box,
        [[datasets = { corpus = { path = "corpus", stage = "job" } }, repeats = 2,
        run = "echo new >{{recipe_dir}}/corpus/text"]]
      )
      local trials = run:trials()
      assert.same({ "passed", "stage" }, { trials[1].status, trials[2].reason })
      assert.matches("does not match its checksums$", trials[2].message)
      assert.matches("dataset corpus has changed", refusal("resume", run.dir, "--failed"))
    end)
  end)

  it("scratch folders of killed jobs are removed, also those of 0.1.0", function()
    box:write("site.lua", 'return tm.site { scratch = "$HOME/disk" }')
    local leave = [[mkdir -p "disk/tm.$0" && echo "$2" \
      >"disk/tm.$0/.$1.$HOSTNAME.$(stat -L -c %i /proc/self/ns/pid)"]]
    local dead, alive = "99999999", tostring(core.system.identity().pid)
    runs.output(box:run({ "bash", "-c", leave, "00000001", "agent", dead }))
    runs.output(box:run({ "bash", "-c", leave, "00000002", "keeper", dead }))
    runs.output(box:run({ "bash", "-c", leave, "00000003", "agent", alive }))
    runs.passed(box, 'run = "ls {{job.scratch}}"', { args = { "--site", "site.lua" } })
    assert.same({ "tm.00000003" }, fs.list(box:path("disk")))
  end)

  it("artifacts come back after a failure, and metrics read them after a success", function()
    local run = runs.start(
      box,
      [==[params = { code = { 0, 1 } }, artifacts = { "**/*.out" },
      run = [[cd {{job.scratch}}; mkdir "a b"; echo 5 >"a b/x.out"; echo >big; exit {{code}}]],
      metrics = { x = { match = "(.+)", file = "artifacts/a b/x.out" } }]==]
    )
    local trials = run:trials()
    assert.equal(5, runs.metric(trials[1], "x"))
    assert.equal("5\n", run:read(trials[2], "artifacts/a b/x.out"))
    assert.is_nil(run:read(trials[2], "artifacts/big"))
  end)

  it("a profiler's report is kept for each rank, apart from the command's errors", function()
    local run = runs.start(
      box,
      [[profile = { "/usr/bin/time", "-f", "exit %x" }, resources = { tasks_per_node = 2 },
      run = "echo mine >&2"]]
    )
    local trial = run:passed()[1]
    assert.equal("mine\nmine\n", trial.stderr)
    assert.equal("exit 0\n", run:read(trial, "profile.0.log"))
    assert.equal("exit 0\n", run:read(trial, "profile.1.log"))
  end)

  it("a crash under perf stat, which itself exits 0, fails the trial", function()
    local stat = { "perf", "stat", "-e", "task-clock" }
    if box:run({ "sh", "-c", table.concat(stat, " ") .. " true" }).code ~= 0 then
      return pending("perf is missing, or may not count here")
    end
    for _, output in ipairs({ "", ', "-o", "stat.{{job.rank}}"' }) do
      local profile = ('profile = { "%s"%s }'):format(table.concat(stat, '", "'), output)
      local trials = runs.trials(
        box,
        profile .. [[, params = { signal = { 0, 9 } }, run = "kill -{{signal}} $$"]]
      )
      assert.same({ "passed", "failed" }, tables.map(trials, tables.field("status")))
    end
  end)

  tools.describe("containers:", function()
    before_each(function()
      box.env.PATH = tools.apptainer_bin .. ":/usr/bin:/bin"
      box.env.APPTAINER_USERNS = "1"
      -- FUSE may be closed to ordinary users.
      box.env.APPTAINER_UNSQUASH = core.system.identity().uid ~= 0 and "1"
      tools.busybox_image(box)
    end)

    for name, promise in tables.sorted_pairs(container_promises) do
      it((name:gsub("_", " ")), function()
        promise(box)
      end)
    end

    it("an image without bash runs a script with sh", function()
      assert(os.remove(box:path("busybox-image/bin/bash")))
      local trial =
        runs.trials(box, 'container = "busybox-image", run = "echo a; false; echo b"')[1]
      assert.same({ "exit", "a\n" }, { trial.reason, trial.stdout })
    end)

    it("an image that is replaced during a run fails the later trials", function()
      tools.busybox_image(box, "sif")
      local trials = runs.trials(
        box,
        [[container = "busybox.sif", repeats = 2, run = "true",
        teardown = { run = "echo >>{{recipe_dir}}/busybox.sif", container = false }]]
      )
      assert.same({ "passed", "stage" }, { trials[1].status, trials[2].reason })
      assert.matches("has changed since the run began", trials[2].message)
    end)

    it("odd paths are mounted, and a variable of the image can be unset", function()
      box:write([[it's "a$b",c/text]], "words\n")
      box:write("busybox-image/.singularity.d/env/90-own.sh", "export A=image B=image\n")
      local fields = [==[container = "busybox-image", env = { A = false },
        datasets = { d = [[it's "a$b",c]] }, run = "cat {{datasets.d}}/text; echo $A $B"]==]
      assert.equal("words\nimage\n", runs.passed(box, fields)[1].stdout)
    end)

    it("a runtime that the node lacks is named", function()
      local options = { env = { PATH = "/usr/bin:/bin" } }
      local trial = runs.trials(box, 'container = "busybox-image", run = "true"', options)[1]
      assert.equal("stage", trial.reason)
      assert.matches("^apptainer is not on the PATH", trial.message)
    end)
  end)
end)
