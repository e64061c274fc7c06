local runs = require "spec.job.runs"
local sandbox = require "spec.support.sandbox"

describe("planning for Podman", function()
  local box

  before_each(function()
    box = sandbox.new()
    box:write("tool.tar", "")
  end)

  after_each(function()
    box:remove()
  end)

  local function plan(backend, fields)
    local container = 'container = { image = "tool.tar", runtime = "podman" }, '
    return box:tidemark("plan", runs.recipe(box, container .. fields), "--backend", backend)
  end

  local TWO = "resources = { tasks_per_node = 2 }, "

  for _, case in ipairs({
    { "local", TWO .. 'run = "x", launcher = "mpirun"' },
    { "local", TWO .. 'run = "x", launcher = { "srun", mpi = "pmi2" }' },
    { "slurm", 'run = "x", launcher = { "srun", mpi = "pmix" }' },
    { "slurm", 'run = "x", setup = { run = "x", mpi = "pmix" }' },
    { "slurm", 'run = "{{launch}} {{contain}} x", launcher = { "none", mpi = "pmix" }' },
  }) do
    it(("refuses MPI on %s: %s"):format(case[1], case[2]), function()
      local result = plan(case[1], case[2])
      assert.equal(2, result.code)
      assert.matches("recipe1.lua:3: .*MPI cannot join ranks in podman's containers", result.stderr)
    end)
  end

  it("does not choose Podman for MPI, though it alone is installed", function()
    box:write("bin/podman", "#!/bin/sh\n", { executable = true })
    box.env.PATH = box:path("bin")
    local function uses_podman(fields)
      local recipe = runs.recipe(box, 'container = "docker://tool", ' .. TWO .. fields)
      runs.output(box:tidemark("plan", recipe, "--backend", "local", "--scripts", recipe .. ".d"))
      return box:run({ "/bin/grep", "-rq", "tm_prepare_podman", recipe .. ".d" }).code == 0
    end
    assert.is_true(uses_podman('run = "x"'))
    assert.is_false(uses_podman('run = "x", launcher = "mpirun"'))
    assert.is_false(uses_podman('run = "x", launcher = { "srun", mpi = "pmix" }'))
    assert.is_false(uses_podman('run = "{{mpirun}} {{contain}} x", launcher = "none"'))
  end)

  it("warns where only the site names an MPI", function()
    box.env.TIDEMARK_SITE = box:write("site.lua", 'return tm.site { mpi = "pmix" }')
    local result = plan("slurm", TWO .. 'run = "x"')
    assert.matches("MPI cannot join ranks", runs.output(result) .. result.stderr)
  end)

  for _, case in ipairs({
    { "local", 'run = "x", launcher = { "srun", mpi = "pmix" }' },
    { "slurm", TWO .. 'run = "x"' },
    { "slurm", TWO .. 'run = "x", launcher = { "srun", mpi = "none" }' },
    { "slurm", TWO .. 'run = "{{contain}} mpirun x", launcher = "none"' },
    { "slurm", 'run = "x", setup = { run = "x", mpi = "pmix", container = false }' },
  }) do
    it(("accepts on %s: %s"):format(case[1], case[2]), function()
      runs.output(plan(case[1], case[2]))
    end)
  end
end)
