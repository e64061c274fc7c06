-- After a deliberate change, rewrite the scripts in spec/golden and read the difference:
--   TIDEMARK_REWRITE_GOLDEN=1 busted --lua=lua5.4 spec/job/script_spec.lua
local batch = require "tidemark.job.batch"
local fs = require "tidemark.util.fs"
local runs = require "spec.job.runs"
local sandbox = require "spec.support.sandbox"

local GOLDEN = sandbox.root .. "/spec/golden/"

local function assert_agreed(name, script)
  if os.getenv("TIDEMARK_REWRITE_GOLDEN") then
    assert(fs.write(GOLDEN .. name, script))
  end
  assert.equal(fs.read(GOLDEN .. name), script)
end

local function assert_golden(name, script)
  assert_agreed(name, script)
  for line in script:gmatch("[^\n]+") do
    assert.is_true(#line <= 100, line)
  end
end

describe("job scripts", function()
  local box

  before_each(function()
    box = sandbox.new()
  end)

  after_each(function()
    box:remove()
  end)

  local function write_scripts(recipe, backend, dir)
    runs.output(box:tidemark("plan", recipe, "--backend", backend, "--scripts", dir))
    local paths = {}
    for _, name in ipairs(fs.list(box:path(dir))) do
      paths[#paths + 1] = name:find("%.sh$") and box:path(dir .. "/" .. name) or nil
    end
    return paths
  end

  for _, runtime in ipairs({ "apptainer", "singularity", "podman", "pyxis" }) do
    it("for " .. runtime .. " are as agreed", function()
      box.env.TIDEMARK_SITE = box:write("site.lua", ("return { runtime = %q }"):format(runtime))
      local paths = write_scripts(GOLDEN .. "contained.lua", "slurm", "scripts")
      assert_agreed(("contained.%s.sh"):format(runtime), fs.read(paths[1]))
    end)
  end

  it("with services and staged copies pass ShellCheck", function()
    local recipe = runs.recipe(
      box,
      [[nodes = 2, container = { image = "a.sif", stage = "keep" }, artifacts = "*.log",
      services = { etcd = tm.services.etcd {}, ray = tm.services.ray {} }, run = "true"]]
    )
    runs.output(box:run({ "shellcheck", write_scripts(recipe, "slurm", "scripts")[1] }))
  end)

  for _, backend in ipairs({ "local", "slurm" }) do
    for _, name in ipairs({ "plain", "full" }) do
      it(("of the %s recipe for %s are as agreed"):format(name, backend), function()
        local paths = write_scripts(GOLDEN .. name .. ".lua", backend, "scripts")
        assert.equal(1, #paths)
        assert_golden(("%s.%s.sh"):format(name, backend), fs.read(paths[1]))
      end)
    end

    it("for " .. backend .. " pass ShellCheck, whatever the values", function()
      local recipe = runs.recipe(box, "params = { v = " .. runs.literal(runs.HOSTILE) .. [[ },
        env = { V = "{{v}}", PATH = "~/{{v}}", IFS = "\\n", BASH_ENV = "{{v}}", GONE = false },
        files = { ["a b/$c"] = "{{v}}" },
        modules = "m/{{v}}",
        build = { "echo", "{{v}}" },
        run = "echo {{v}} '{{v}}'",
        record = { value = { "echo", "{{v}}" } },
        metrics = { m = { match = "(.*)", file = "$it's *" } },
      ]])
      local paths = write_scripts(recipe, backend, "my runs/#2 100%")
      assert.equal(2 * #runs.HOSTILE, #paths)
      runs.output(box:run({ "shellcheck", table.unpack(paths) }))
    end)
  end

  it("pass ShellCheck with each launcher and placement", function()
    local paths = {}
    for index, fields in ipairs({
      [[nodes = 2, launcher = "mpirun"]],
      [[nodes = 2, resources = { gpus = 2 }, on = "first"]],
      [[nodes = 2, on = "rest", setup = { run = "true", on = "last" }]],
      [[resources = { nodelist = "n[1-2]", tasks_per_node = 2, gpus_per_task = 1 }, pack = true]],
    }) do
      local recipe = runs.recipe(box, fields .. ', run = "true"')
      paths[index] = write_scripts(recipe, "slurm", "scripts" .. index)[1]
    end
    runs.output(box:run({ "shellcheck", table.unpack(paths, 1, 4) }))
  end)

  it("differ where points with one request differ", function()
    local recipe = runs.recipe(
      box,
      [[
      params = { limit = { 7, 8 }, bind = { "cores", "none" } },
      timeout = "{{limit}}s",
      launcher = { "srun", args = { "--cpu-bind={{bind}}" } },
      run = "true",
    ]]
    )
    local paths = write_scripts(recipe, "slurm", "scripts")
    assert.equal(4, #paths)
    for _, path in ipairs(paths) do
      local script = fs.read(path)
      assert.equal(script:match("limit=(%d)"), script:match("tm_launch run (%d)"))
      assert.equal(script:match(" bind=(%a+)"), script:match("cpu%-bind=(%a+)"))
    end
  end)

  it("of a batch with packs are as agreed", function()
    local function launch(trial, after)
      local dir = ("trials/%d.1"):format(trial)
      local script = "scripts/3fa2c1d09b7e.sh"
      return {
        script = script,
        dir = dir,
        trial = trial,
        repetition = 1,
        attempt = 1,
        after = after,
      }
    end
    local jobs = { { launch(1, {}), launch(2, { "trials/build-1.1" }) }, { launch(3, {}) } }
    assert_golden("pack.sh", batch.render("/home/my runs/#2 100%", jobs, 90))
    runs.output(box:run({ "shellcheck", GOLDEN .. "pack.sh" }))
  end)
end)
