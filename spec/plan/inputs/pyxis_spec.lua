-- How a runtime is chosen, and what Pyxis cannot do. Scripts stand in for srun and the runtimes.
local fs = require "tidemark.util.fs"
local lfs = require "lfs"
local runs = require "spec.job.runs"
local sandbox = require "spec.support.sandbox"

-- It runs its command as a compute node would, which has more programs than this machine.
local SRUN = [[
#!/bin/sh
[ "$1" != --help ] || { echo "$HELP"; exit; }
echo "$SLURM_JOB_ID$*" >"$HOME/srun-call"
while [ "${1#-}" != "$1" ]; do shift; done
PATH=$HOME/node:$PATH exec "$@"
]]

local PYXIS = "      --container-image=[USER@][REGISTRY#]IMAGE[:TAG]|PATH"

describe("containers on a cluster", function()
  local box

  before_each(function()
    box = sandbox.new()
    box:write("bin/srun", SRUN, { executable = true })
    for _, program in ipairs({ "chmod", "rm", "sha256sum" }) do
      assert(lfs.link(fs.which(program), box:path("bin/" .. program), true))
    end
    box.env.PATH, box.env.HELP = box:path("bin"), PYXIS
  end)

  after_each(function()
    box:remove()
  end)

  local function plan(fields)
    local recipe = runs.recipe(box, fields)
    return box:tidemark("plan", recipe, "--backend", "slurm", "--scripts", recipe .. ".d"), recipe
  end

  local function script(fields)
    local result, recipe = plan(fields)
    runs.output(result)
    return assert(fs.read(fs.glob(box.dir, recipe .. ".d/*.sh")[1]))
  end

  local SIF, TAR = ("#"):rep(32) .. "SIF_MAGIC", ("\0"):rep(257) .. "ustar"

  for _, case in ipairs({
    { "pyxis", image = "a.sqsh", here = "apptainer", pyxis = true },
    { "pyxis", image = "a", content = "hsqs", here = "apptainer", pyxis = true },
    { "apptainer", image = "a.sqsh", here = "enroot" },
    { "pyxis", image = "docker://registry.example/a", here = "podman", pyxis = true },
    { "apptainer", image = "docker://registry.example/a", here = "apptainer", pyxis = true },
    { "podman", image = "docker://registry.example/a", here = "podman" },
    { "apptainer", image = "/oscar/mlperf-arm64", here = "podman", pyxis = true },
    { "apptainer", image = "a", content = SIF, here = "podman", pyxis = true },
    { "podman", image = "a", content = TAR, here = "apptainer", pyxis = true },
    {
      "pyxis",
      image = "docker://registry.example/a",
      here = "apptainer",
      pyxis = true,
      more = 'launcher = { "srun", args = { "--container-writable" } }',
    },
  }) do
    local title = "%s runs %s, with %s here and %s Pyxis"
    it(title:format(case[1], case.image, case.here, case.pyxis and "with" or "no"), function()
      box:write("bin/" .. case.here, "#!/bin/sh\n", { executable = true })
      box:write("a", case.content or "")
      box.env.HELP = case.pyxis and PYXIS or "      --container=<bundle>"
      local written = script(('container = %q, run = "x", %s'):format(case.image, case.more or ""))
      local chosen = written:match("tm_find_runtime TIDEMARK_%u+ (%l+)")
      assert.equal(case[1], chosen or written:find("--container-image=", 1, true) and "pyxis")
    end)
  end

  for _, case in ipairs({
    { 'mounts = { "/a$b" }', "holds '$'" },
    { 'mounts = { "/a:/`b`" }', "holds '`'" },
    { [[mounts = { "/it's/\"b\"" }]], [[holds '"']] },
    { 'args = { "--container-mounts", "/a$(b)" }', "holds '$'" },
    { 'mounts = { "/a/{{job.rank}}:/a" }', "so {{job.rank}} cannot" },
    { 'workdir = "/{{job.host}}"', "so {{job.host}} cannot" },
    { 'args = { "--container-image=/b.sqsh" }', "leave --container-image out" },
    { "", "mpirun's arguments", 'launcher = { "mpirun", args = { "-x", "A" } }, run = "x"' },
    { "", "before each {{contain}}", 'launcher = "none", run = "{{contain}} x"' },
    { "", "before each {{contain}}", 'launcher = "none", run = "mpirun {{contain}} x"' },
  }) do
    it("Pyxis refuses " .. (case[3] or case[1]), function()
      local fields = 'container = { image = "/a.sqsh", runtime = "pyxis", %s }, %s'
      local result = plan(fields:format(case[1], case[3] or 'run = "x"'))
      assert.equal(2, result.code)
      assert.matches("recipe1.lua:3: ", result.stderr, 1, true)
      assert.matches(case[2], result.stderr, 1, true)
    end)
  end

  it("warns of what it assumes for Pyxis, once", function()
    local result = plan([[container = { image = "/a.sqsh", runtime = "pyxis",
      args = { "--container-name=a" } }, launcher = "mpirun", nodes = { 1, 2 }, run = "x"]])
    for _, warning in ipairs({ "whatever its image", "pmix starts the ranks" }) do
      assert.equal(1, select(2, (result.stdout .. result.stderr):gsub(warning, "")))
    end
  end)

  it("keeps mpirun for Apptainer", function()
    local written =
      script([[container = "/a.sif", launcher = "none", run = "{{mpirun}} {{contain}} x",
      resources = { count = 2, tasks_per_node = 3 }]])
    assert.matches('mpirun -np 6 "${tm_contain[@]}" x', written, 1, true)
  end)

  it("pulls in a small job of its own if only the nodes have enroot", function()
    box:write("node/enroot", '#!/bin/sh\necho "$5" >"$3"\n', { executable = true })
    local recipe = runs.recipe(
      box,
      [[container = "docker://docker.io/ubuntu:24.04", run = "x", resources = { partition = "p",
        count = 8, gpus_per_node = "h100:8", exclusive = true, time = "10m" }]]
    )
    box.env.SLURM_JOB_ID = "7"
    runs.output(box:tidemark("fetch", recipe, "--backend", "slurm"))
    assert.equal(
      "--job-name=tidemark-pull --quiet --time-min=10 --partition=p --time=01:00:00 --nodes=1 "
        .. "--ntasks=1 --gres=gpu:h100:1 enroot import --output image.sqsh -- "
        .. "docker://registry-1.docker.io#library/ubuntu:24.04\n",
      box:read("srun-call")
    )
  end)
end)
