-- Pyxis under the real Slurm. On a cluster whose srun has the real plugin, that is used, and on any
-- other a stand-in. The image has bash, and otherwise only busybox's tools.
local cluster = require "spec.support.cluster"
local logs = require "spec.parsers.logs"
local runs = require "spec.job.runs"
local stand_ins = require "spec.support.stand_ins"
local tables = require "tidemark.util.tables"
local tools = require "spec.support.tools"

local VARIABLES = "PATH=/opt/bin:/usr/bin:/bin\nFLAVOUR=image\n"

-- Prints the log beside it as rank 0, and says how it was started.
local BENCHMARK = [[
#!/bin/sh
[ "$SLURM_PROCID" = 0 ] || exit 0
echo "$SLURM_NTASKS ranks${PMI_RANK:+ with PMI}" >&2
cat "$0.log"
]]

cluster.describe("Pyxis", function()
  tools.describe("on Slurm", function()
    local box

    local function make_image(name, variables)
      box:write("busybox-image/etc/environment", variables)
      local argv = { "mksquashfs", "busybox-image", name, "-quiet", "-noD", "-noF" }
      runs.output(box:run(tables.extend(argv, { "-all-root", "-processors", "1" })))
    end

    lazy_setup(function()
      box = cluster.sandbox()
      -- Apptainer is there too, and must not be chosen.
      box.env.PATH = ("%s:%s:%s"):format(box:path("bin"), tools.apptainer_bin, box.env.PATH)
      if not box:run({ "srun", "--help" }).stdout:find("[pyxis]", 1, true) then
        stand_ins.install(box, "pyxis", "bin/srun")
        runs.output(box:run({ "ln", "-s", tools.apptainer_bin .. "/unsquashfs", "bin" }))
      end
      tools.busybox_image(box)
      box:write("busybox-image/opt/bin/tool", "#!/bin/sh\necho tool\n", { executable = true })
      local ranks = "#  Rank  0 Group  0 Pid 7 on gpu01\n#  Rank  1 Group  0 Pid 8 on gpu01\n"
      for name, log in pairs({ ior = logs.ior.text, all_reduce_perf = ranks .. logs.nccl.text }) do
        box:write("busybox-image/opt/bin/" .. name, BENCHMARK, { executable = true })
        box:write("busybox-image/opt/bin/" .. name .. ".log", log)
      end
      make_image("plain.sqsh", VARIABLES)
      make_image("nvidia.sqsh", VARIABLES .. "NVIDIA_VISIBLE_DEVICES=all\n")
    end)

    lazy_teardown(function()
      box:remove()
    end)

    it("gives the driver to a job with GPUs and to no other, whatever the image says", function()
      local trials = runs.passed(
        box,
        [[params = { image = { "plain", "nvidia" } }, container = "{{image}}.sqsh",
        nodes = { { label = "cpu", partition = "cpu" }, { label = "gpu", gpus_per_node = 1 } },
        run = "cat /etc/driver 2>&- || echo none"]]
      )
      assert.equal(4, #trials)
      for _, trial in ipairs(trials) do
        local expected = trial.nodes.label == "gpu" and "--device=all --compute --utility" or "none"
        assert.matches(expected, trial.stdout, 1, true)
        assert.equal("pyxis", trial.container.runtime)
      end
    end)

    it("hears the ranks in an image, and stops them when they hang #slow", function()
      local fields = [[container = "plain.sqsh", resources = { count = 2 }, silence = "8s",
        run = "echo up; test {{job.rank}} = 0 || { sleep 4; printf .; }; sleep 600"]]
      assert.matches("; rank 0 on %S+ fell silent first", runs.trials(box, fields)[1].message)
    end)

    it("opens a shell in the image on the first of two nodes #slow", function()
      local fields = [[container = "plain.sqsh", resources = { count = 2 }, run = "tool"]]
      local run = runs.start(box, fields)
      run:passed()
      local argv = { box.program, "shell", run.dir }
      local inside = box:run(argv, { stdin = "echo $FLAVOUR; launch; exit 9" })
      assert.same({ 9, "image\ntool\n" }, { inside.code, inside.stdout }, inside.stderr)
      local outside = box:run({ argv[1], "shell", run.dir, "--no-container" }, { stdin = "launch" })
      assert.equal("tool\ntool\n", outside.stdout, outside.stderr)
      local screen <close> = require("spec.support.terminal").open(box, argv)
      screen:await("%[tidemark %S+ 3%]")
      screen:type("tool; exit 5\n")
      assert.equal(5, screen:exit_code())
      assert.matches("\ntool\n", screen:screen())
    end)

    it("runs each rank with the image's variables, and the recipe's over them", function()
      box:write("it's a \\ (#1)/note", "note\n")
      local trials = runs.passed(
        box,
        [==[params = { own = { false, true } }, resources = { count = 2, tasks_per_node = 2 },
        container = { image = "plain.sqsh", mounts = { "it's a \\ (#1):/m n:ro" } },
        env = { FLAVOUR = "{{own and 'recipe' or 'two\\nPATH=/lines'}}" },
        run = [[touch "$HOME/.rc"; echo {{job.rank}} $(tool) $FLAVOUR $(cat "/m n/note")]]]==]
      )
      for _, trial in ipairs(trials) do
        local rest = trial.params.own and " tool recipe note" or " tool two PATH=/lines note"
        assert.same({ 0 .. rest, 1 .. rest, 2 .. rest, 3 .. rest }, runs.lines(trial.stdout))
      end
    end)

    it("gives the command a PATH that has no shell", function()
      local fields = [[container = "plain.sqsh", env = { PATH = "/opt/bin", FLAVOUR = false },
        run = { "/bin/sh", "-c", "tool; echo $PATH ${FLAVOUR-unset}" }]]
      assert.equal("tool\n/opt/bin unset\n", runs.passed(box, fields)[1].stdout)
    end)

    it("lets the user's own flags win, and keeps both sides' mounts", function()
      box:write("extra/note", "note\n")
      local fields = [[container = { image = "plain.sqsh", args = { "--container-workdir=/opt" } },
        launcher = { "srun", args = { "--container-mount-home", "--container-readonly",
          "--container-mounts=%s:/extra" } },
        run = "pwd; cat /extra/note; test -d {{trial.dir}}; ! touch /new"]]
      assert.equal("/opt\nnote\n", runs.passed(box, fields:format(box:path("extra")))[1].stdout)
    end)

    it("shows why a container did not start", function()
      local fields = [[container = { image = "plain.sqsh", mounts = { "/nope" } }, run = "true",
        resources = { count = 2, tasks_per_node = 2 }]]
      local result = runs.start(box, fields):wait()
      assert.equal(1, result.code)
      assert.matches("source path does not exist: /nope\n  folder: ", result.stderr)
    end)

    it("says that a service needs more than busybox", function()
      local fields =
        'container = "plain.sqsh", services = { s = { run = "sleep 600" } }, run = "true"'
      assert.matches("needs the timeout of coreutils", runs.trials(box, fields)[1].message)
    end)

    it("starts the ranks of the bundled MPI recipes with srun", function()
      box:write("site.lua", 'return tm.site { mpi = "pmi2" }')
      for name, changes in pairs({
        ior = "resources = { tasks_per_node = 1 }",
        nccl = "nodes = { 1 }",
      }) do
        local source = 'return tm.load("%s"):with { container = "plain.sqsh", repeats = 1, %s }'
        local file = ("my-%s.lua"):format(name)
        box:write(file, source:format(name, changes))
        local run = runs.start(box, nil, { bundled = file, args = { "--site", "site.lua" } })
        assert.matches("2 ranks with PMI", run:passed()[1].stderr)
      end
    end)

    it("is not needed for the variables of enroot's image, as Apptainer gets them too", function()
      local fields = [[container = { image = "plain.sqsh", runtime = "apptainer" },
        env = { FLAVOUR = "recipe" }, run = "tool; echo $FLAVOUR"]]
      local trial = runs.passed(box, fields, { env = { APPTAINER_UNSQUASH = "1" } })[1]
      assert.equal("tool\nrecipe\n", trial.stdout)
    end)
  end)
end)
