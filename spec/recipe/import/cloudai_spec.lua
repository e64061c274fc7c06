local core = require "tidemark.core"
local files = require "spec.recipe.import.cloudai_files"
local runs = require "spec.job.runs"
local samples = require "spec.support.samples"
local sandbox = require "spec.support.sandbox"
local tables = require "tidemark.util.tables"

local NCCL = files.test(
  "nccl",
  "NcclTest",
  [[
extra_container_mounts = ["/old"]
[cmd_args]
docker_image_url = "registry.example#team/nccl:1"
iters = "7"
warmup_iters = [1, 2, 3]
[extra_env_vars]
A = "test"
B = "test"
[extra_cmd_args]
"--stepfactor" = "2"
"-e" = "1G"
"-R" = "1"]]
)

local SYSTEM = files.system([=[
default_partition = "gpu"
account = "physics"
gpus_per_node = 2
ntasks_per_node = 2
extra_srun_args = "--reservation night --label"
extra_sbatch_args = ["--exclusive", "-q high", "--switches=1", "--job-name=mine"]
[global_env_vars]
A = "system"
C = "system"
[[partitions]]
name = "big"
groups = [{ name = "rack", nodes = ["n[01-04]"] }]
]=])

describe("CloudAI's files", function()
  local box

  before_each(function()
    box = sandbox.new()
  end)

  after_each(function()
    box:remove()
  end)

  local function plan(...)
    local result = box:tidemark("plan", "--backend", "local", "--format", "json", ...)
    return assert(core.json.decode(runs.output(result))).points, result.stderr
  end

  local function imported(...)
    return runs.output(box:tidemark("import", ...))
  end

  local function contains(written, ...)
    for _, part in ipairs({ ... }) do
      assert.matches(part, written, 1, true)
    end
  end

  it("merge a case over its test, and that over the system", function()
    box:write("conf/test/nccl.toml", NCCL)
    box:write("conf/system/lab.toml", SYSTEM)
    box:write(
      "conf/test_scenario/s.toml",
      files.scenario(
        'name = "s"',
        [[id = "a"
        test_name = "nccl"
        num_nodes = ["1", 2]
        time_limit = "1:30"
        weight = 3
        iterashuns = 2
        extra_container_mounts = ["/new:/here:ro"]
        cmd_args = { warmup_iters = [5, 50], per_iter = 1 }
        extra_env_vars = { B = "case", D = ["x", "y"] }]]
      )
    )
    local points, warnings = plan("conf")
    -- This machine is one node, so the search leaves the other half out.
    assert.equal(4, #points)
    local params = points[4].params
    assert.same({ 7, 50, "y" }, { params.iters, params.warmup_iters, params.D })
    contains(warnings, "s.toml:7: Tests[1].weight: has no effect", "did you mean 'iterations'?")
    contains(warnings, "--job-name has no effect", "read as hours and minutes")
    local code = imported("conf")
    contains(code, 'A = "test"', 'B = "case"', 'C = "system"', 'time = "01:30:00"', 'qos = "high"')
    contains(code, '"docker://registry.example/team/nccl:1"', 'mounts = { "/new:/here:ro" }')
    contains(code, "count = { 1, 2 }")
    contains(code, 'reservation = "night"', "exclusive = true", 'sbatch = { switches = "1" }')
    assert.same({ 2, "1G" }, { params.stepfactor, params.maxbytes })
    contains(code, 'args = { "-R", "1" }', "flags = { per_iter = 1 }", 'mpi = "pmix"')

    box:write("s.lua", code)
    local id_of = tables.field("id")
    assert.same(tables.map(points, id_of), tables.map(plan("s.lua"), id_of))
  end)

  it("take a system as the site, of their own tests and of any recipe", function()
    box:write("lab.toml", SYSTEM)
    box:write("r.lua", 'return tm.recipe { run = "echo $C {{nodes.account}} {{nodes.qos}}" }')
    local run = runs.start(box, nil, { bundled = "r.lua", args = { "--site", "lab.toml" } })
    assert.equal(("system physics high\n"):rep(2), run:passed()[1].stdout)
    contains(run:wait().stderr, "extra_srun_args: a site cannot hold this")

    box:write("nccl.toml", NCCL)
    local case = 'id = "a"\ntest_name = "nccl"\nnodes = ["big:rack:2"]\nexclude_nodes = ["n01"]'
    box:write("s.toml", files.scenario('name = "s"', case))
    local points, warnings = plan("s.toml", "--site", "lab.toml")
    assert.same({ "big", { "n02", "n03" } }, { points[1].nodes.label, points[1].nodes.hosts })
    assert.not_matches("a site cannot hold", warnings)
  end)

  it("run a hook with the system's variables, not with the case's", function()
    box:write("bin/sleep", '#!/bin/sh\necho "$WHOSE"', { executable = true })
    box.env.PATH = box:path("bin") .. ":" .. os.getenv("PATH")
    box:write("c/lab.toml", files.system('global_env_vars.WHOSE = "system"'))
    box:write("c/nap.toml", files.test("nap", "Sleep", ""))
    local case = 'id = "a"\ntest_name = "nap"\n'
    box:write("c/hook/h.toml", files.scenario('name = "h"', case))
    local own = case .. 'extra_env_vars.WHOSE = "case"'
    box:write("c/s.toml", files.scenario('name = "s"\npre_test = "h"', own))
    local run = runs.start(box, nil, { bundled = "c" })
    local trial = run:passed()[1]
    assert.same({ "system\n", "case\n" }, { run:read(trial, "setup.log"), trial.stdout })
  end)

  it("keep the order between cases", function()
    box:write("nap.toml", files.test("nap", "Sleep", "[cmd_args]\nseconds = 0"))
    local function case(id, kind)
      local after = kind and ('dependencies = [{ type = "%s", id = "a" }]'):format(kind) or ""
      return ('id = "%s"\ntest_name = "nap"\n%s'):format(id, after)
    end
    local cases = { case("a"), case("b", "start_post_comp"), case("c", "start_post_init") }
    cases[4] = case("d", "end_post_comp")
    box:write("s.toml", files.scenario('name = "s"', table.unpack(cases)))
    contains(
      imported("s.toml"),
      "fail_fast",
      'after = "a"',
      'after_start = "a"',
      'until_done = "a"'
    )
    box:write("s.toml", files.scenario('name = "s"\njob_status_check = false', table.unpack(cases)))
    contains(imported("s.toml"), 'after_end = "a"')
    assert.not_matches("fail_fast", imported("s.toml"))
  end)

  it("run, with variables as text or as shell code, under nsys, also from Windows", function()
    box:write("bin/nsys", '#!/bin/sh\necho "$@" | cut -c1-38; shift 3; exec "$@"', {
      executable = true,
    })
    box:write("bin/sleep", '#!/bin/sh\nprintf "%s\\n" "$1|$TEXT|$CODE"', { executable = true })
    local case = files.test(
      "nap",
      "Sleep",
      ([[
      id = "a"
      iterations = "2"
      cmd_args.seconds = 3
      nsys = { nsys_binary = "%s", trace = "cuda" }
      [Tests.extra_env_vars]
      PATH = "$HOME/bin:$PATH"
      TEXT = "it's {{x}}; \"é\" *"
      CODE = ["rank $TIDEMARK_JOB_RANK${SLURM_JOB_MASTER_NODE:+ of a head}", "a\\b"]
      ]]):format(box:path("bin/nsys"))
    )
    local written = files.scenario('name = "s"', case)
    box:write("s.toml", "\239\187\191" .. written:gsub("\n", "\r\n"))
    local trials = runs.passed(box, nil, { bundled = "s.toml" })
    local start = 'profile --output=profile.0 --trace=cud\n3|it\'s {{x}}; "é" *|'
    local first, second = start .. "rank 0 of a head\n", start .. "a\\b\n"
    assert.same({ first, second, first, second }, tables.map(trials, tables.field("stdout")))
  end)

  it("give an agent's choices to the search, and NIXLBench its settings", function()
    local test = [[
      agent = "bo_gp"
      agent_steps = 3
      agent_metrics = ["latency"]
      agent_reward_function = "negative"
      agent_config = { random_seed = 7 }
      dse_excluded_args = ["cmd_args.device_list"]
      git_repos = [{ url = "https://git.example/team/tools.git", commit = "v1" }]
      [cmd_args]
      docker_image_url = "/images/nixl.sqsh"
      path_to_benchmark = "/opt/nixlbench"
      etcd_endpoints = "http://$NIXL_ETCD_ENDPOINTS"
      wait_etcd_for = 9
      num_threads = [1, 2, 4, 8]
      device_list = ["mlx5_0", "mlx5_1"]
      obj_secret_key = "$MY_KEY"
      op_type = "READ"
      [extra_cmd_args]
      "--op-type=WRITE" = ""
      "--enable_pt" = ""
      "--obj_session_token" = "$MY_TOKEN"]]
    box:write("nixl.toml", files.test("nixl", "NIXLBench", test))
    local code = imported("nixl.toml"):gsub("%s+", " ")
    contains(code, 'method = "bayes", steps = 3, seed = 7, metric = "latency"', '"negative"')
    contains(code, "etcd_endpoints = false", 'etcd_timeout = "9s"', 'device_list = "mlx5_0,mlx5_1"')
    contains(code, 'tm.secret "MY_KEY"', 'ref = "v1"', 'mount = "/git/tools__v1"')
    contains(code, 'op_type = "WRITE"', "enable_pt = true", 'tm.secret "MY_TOKEN"')
    assert.not_matches("READ", code)
  end)

  it("warn of a distribution that needs a host file, and of excluding what is not there", function()
    box:write("lab.toml", files.system('distribution = "arbitrary"'))
    box:write("nap.toml", files.test("nap", "Sleep", 'dse_excluded_args = ["cmd_args.second"]'))
    local result = box:tidemark("import", "nap.toml", "lab.toml")
    contains(result.stderr, "lab.toml:5: distribution: has no effect", "cmd_args has no 'second'")
    assert.not_matches("arbitrary", runs.output(result))
  end)

  local function case_with(rest)
    return files.scenario('name = "s"', 'id = "a"\ntest_name = "nccl"\n' .. rest)
  end

  for written, message in pairs({
    [files.test("t", "NeMoRun", "")] = ":3: test_template_name: the template 'NeMoRun' is not",
    [files.test("t", "NIXLBench", "[cmd_args]")] = ":4: cmd_args: the field 'docker_image_url' is",
    ['name = "s"\nTests = [\n'] = ":3: column 1: ",
    [case_with('test_template_name = "Sleep"')] = ":5: Tests[1].test_template_name: the test that",
    [case_with("num_nodes = 0")] = ":5: Tests[1].num_nodes: expected a whole number from 1 up",
    [case_with('time_limit = "soon"')] = ':5: Tests[1].time_limit: "soon" is not a length of time',
    [case_with("cmd_args.iters = []")] = ":5: Tests[1].cmd_args.iters: a list is a sweep, and this",
    [case_with('cmd_args.op = "$(id)"')] = ":5: Tests[1].cmd_args.op: of the shell's code, only",
    [case_with("cmd_args.stepfactor = [2, 4]")] = "stepfactor: extra_cmd_args gives this flag too",
    [case_with('agent = "ppo"')] = ":5: Tests[1].agent: 'ppo' is not supported",
    [case_with('nodes = ["big:rack:2"]')] = ":5: Tests[1].nodes[1]: no partition is called 'big'",
    [case_with('dependencies = [{ type = "start_post_comp", id = "a" }]')] = "cycle: a -> a",
    [case_with('dependencies = [{ type = "end_post_comp", id = "b" }]')] = "no test has the id 'b'",
    [case_with(""):gsub("nccl", "ncl")] = "no test is called 'ncl' (did you mean 'nccl'?)",
  }) do
    it("are refused with " .. message, function()
      box:write("nccl.toml", NCCL)
      box:write("bad.toml", written)
      local result = box:tidemark("plan", "bad.toml", "--backend", "local")
      assert.equal(2, result.code, result.stderr)
      contains(result.stderr, "bad.toml:", message)
    end)
  end

  it("plan as CloudAI publishes them", function()
    if not samples.read("cloudai/test-sleep.toml") then
      return pending("the samples are not there")
    end
    local dir = assert(core.system.realpath(samples.dir)) .. "/cloudai/"
    for name, count in pairs({
      ["scenario-nccl-chain"] = 5,
      ["scenario-nccl-sweep"] = 2,
      ["scenario-nixl"] = 1,
      ["scenario-nixl-inline"] = 1,
      ["scenario-sleep-dependencies"] = 4,
      ["test-nccl-all-gather"] = 1,
    }) do
      assert.equal(count, #plan(dir .. name .. ".toml", dir .. "system-slurm.toml"), name)
    end
  end)
end)
