-- What the manual's blocks need in order to be checked. A case is for the block of its page that
-- `has` this text. A Lua block with no case is planned as a recipe, a site or a recipe's fields.
--
--   unchecked   why the block cannot be checked
--   files       what the example takes for granted; those in bin/ are stand-in programs
--   fields      the rest of a recipe, for a block that shows only some fields
--   passed      it is also run on this machine, and this many trials pass
--   script      entries for the prompt, with the block in place of %s
--   prints      a pattern for what that prints
--   on_cluster  it is run on the test cluster
local IN_LIBRARY = "not here: the page's commands run it as part of a library"

return {
  ["README.md"] = {
    {
      has = "all_reduce_perf",
      files = { ["bin/all_reduce_perf"] = 'echo "# Avg bus bandwidth : 4.5"' },
      passed = 12,
    },
  },
  ["docs/install.md"] = {
    { has = "--lua-dir=", unchecked = "needs an environment from conda-forge" },
    { has = "spec/support/cluster", unchecked = "starts and stops the cluster that specs run on" },
    {
      has = "spec/support/guest",
      unchecked = "needs that cluster",
    },
  },
  ["docs/guides/acceptance.md"] = {
    { has = "NOT ACCEPTED", unchecked = "not here: spec/cluster/acceptance_spec.lua compares it" },
    { has = "acceptance = true", passed = 1 },
  },
  ["docs/guides/accounting.md"] = {
    { has = "JobID|", unchecked = "not here: setups.lua saves it for the page's commands" },
  },
  ["docs/guides/energy.md"] = {
    { has = "per_joule", files = { ["bin/train"] = 'echo "tokens: 5"' }, passed = 1 },
    { has = "warm-up done", fields = [[run = "echo 1"]] },
    { has = "max = 0", fields = [[run = "echo 1", telemetry = true]] },
  },
  ["docs/guides/from-jube.md"] = {
    { has = "<jube>", unchecked = "needs JUBE" },
  },
  ["docs/guides/from-reframe.md"] = {
    { has = "rfm.simple_test", unchecked = "needs ReFrame" },
  },
  ["docs/guides/library.md"] = {
    { has = "-- tests/compilers", unchecked = IN_LIBRARY },
    { has = "-- tests/gpus", unchecked = IN_LIBRARY },
    { has = "-- tests/_output", unchecked = IN_LIBRARY },
    {
      has = "cluster-tests:",
      unchecked = "not here: spec/cluster/remote_spec.lua runs its commands",
    },
  },
  ["docs/guides/lua.md"] = {
    {
      has = "tm.results(",
      script = [[
        r = { name = "stream", run = "echo 42", metrics = { triad = "(.+)" } }
        made = tm.run(r, { tags = { branch = "main", compiler = "gcc" }, quiet = true })
        %s]],
      prints = "triad",
    },
  },
  ["docs/guides/nightly.md"] = {
    { has = "MAILTO", unchecked = "needs cron" },
    { has = "#SCRON", unchecked = "needs a cluster that allows scrontab" },
  },
  ["docs/guides/regressions.md"] = {
    { has = "precision", fields = [[run = "echo 1", metrics = { latency = "(.+)" }]], passed = 6 },
    { has = "-- versions.lua", unchecked = "not here: the page's commands run it" },
  },
  ["docs/reference/deciding.md"] = {
    { has = "max = 80", fields = [[run = "echo 1", metrics = { latency = "(.+)" }]], passed = 5 },
  },
  ["docs/reference/accounting.md"] = {
    { has = "sacct -aXDP", unchecked = "Slurm's own command, over a month of a real cluster" },
    { has = "Licenses=credit", unchecked = "part of a slurm.conf" },
  },
  ["docs/reference/history.md"] = {
    { has = '"accepted"', unchecked = "what `--accept` writes, with other times and ids" },
  },
  ["docs/reference/cost.md"] = {
    { has = "cost:of", script = "%s", prints = "384" },
  },
  ["docs/reference/exports.md"] = {
    { has = "tidemark_median{", unchecked = "one line of the output" },
    { has = "alert:", unchecked = "not here: spec/report/prometheus_spec.lua evaluates the rules" },
  },
  ["docs/reference/extending.md"] = {
    { has = "local RATE", unchecked = "not here: the command below it loads it by its name" },
    { has = "local BOTH", unchecked = "not here: the command below it loads it by its name" },
    { has = "tm.workloads.disk_probe", passed = 2 },
  },
  ["docs/reference/slurm.md"] = {
    { has = "its jobs stay with Slurm", unchecked = "a message; the survival specs check it" },
  },
  ["docs/reference/recipes.md"] = {
    { has = "tm.doubling", fields = [[run = "true", nodes = { 1, 2 }]] },
    { has = "skip_if", fields = [[run = "true", environments = true]] },
  },
  ["docs/reference/metrics.md"] = {
    {
      has = "gflops",
      fields = [[params = { threads = 1 }, parse = error, run = "b {{threads}}"]],
    },
    {
      has = "latency",
      fields = [[nodes = { { label = "a100" } }, run = "bench"]],
      files = {
        ["bin/bench"] = [[
          echo "latency: 2 us"; echo Validates; echo "rank 0: 5" >rank0.log
          echo '{ "jobs": [{ "read": { "iops": 7 } }] }'
        ]],
      },
      passed = 1,
    },
  },
  ["docs/reference/reports.md"] = {
    {
      has = "r:plot",
      script = [[
        tm.run {
          params = { size = { 1, 2 }, threads = { 1, 2 } },
          run = "echo {{size * threads}}",
          metrics = { triad = "(.+)" },
        }
        %s
        io.open("triad.svg"):read("a")
      ]],
      prints = "triad by size.*<svg",
    },
  },
  ["docs/reference/slurm-client.md"] = {
    {
      has = "slurm:submit",
      files = { train = "true" },
      script = "%s",
      prints = "\n0\t%S+\t4\n$",
      on_cluster = true,
    },
    {
      has = "docker",
      files = { ["bin/docker"] = 'echo "$*" >"$HOME/asked"; exit 1' },
      script = [[
        healthy = tm.slurm({ %s }):health_check()
        io.open("asked"):read("a")
      ]],
      prints = "exec %-i %-u me login ",
    },
  },
  ["docs/reference/statistics.md"] = {
    {
      has = "precision",
      fields = [[run = "echo 1", metrics = { busbw = "(.+)" }]],
      passed = 6,
    },
    {
      has = "steps_per_second",
      fields = [[
        run = "true", metrics = { steps_per_second = { match = "(.+)", better = "higher" } }
      ]],
    },
    {
      has = '"ranks"',
      fields = [[
        params = { ranks = { 1, 2 } },
        run = "echo {{ranks}}",
        metrics = { elapsed = { match = "(.+)", unit = "s", better = "lower" } }
      ]],
    },
  },
}
