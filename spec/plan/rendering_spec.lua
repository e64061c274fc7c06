local cloudai_files = require "spec.recipe.import.cloudai_files"
local fs = require "tidemark.util.fs"
local planning = require "spec.plan.planning"
local samples = require "spec.support.samples"

local IMAGE = "docker://registry.example.com/team/bench:1"

describe("with no cluster in reach", function()
  local desk

  before_each(function()
    desk = planning.new()
    desk:unplug()
  end)

  after_each(function()
    desk:remove()
  end)

  -- Returns the script of the first point.
  local function script_of(path, ...)
    local plan = desk:plan_file(path, "--backend", "slurm", "--scripts", "scripts", ...)
    assert.matches("Slurm could not be asked", plan.notes[1], 1, true)
    assert.equal(#plan.points, #fs.glob(desk.dir, "scripts/*.sh"))
    assert.is_false(desk:exists(".cache"), "planning must fetch nothing")
    return desk:read("scripts/" .. plan.points[1].id .. ".sh")
  end

  it("ray-mujoco is planned with a registry image", function()
    assert.matches("--head", script_of("ray-mujoco", "--value", "image=" .. IMAGE), 1, true)
  end)

  for name, server in pairs({ ucx = "ucx_perftest -p", iperf3 = "iperf3 --server" }) do
    it(name .. " is planned with a registry image", function()
      desk:write("r.lua", ("return tm.load(%q):with { container = %q }"):format(name, IMAGE))
      local script = script_of("r.lua")
      assert.matches(server, script, 1, true)
      assert.matches("/.cache/tidemark/", script, 1, true)
    end)
  end

  it("a NIXLBench scenario of CloudAI is planned with a registry image", function()
    local case = 'id = "b"\n'
      .. cloudai_files.test("b", "NIXLBench", "[Tests.cmd_args]")
      .. ("docker_image_url = %q\n"):format(IMAGE:match("://(.*)"))
      .. 'path_to_benchmark = "/bin/nixlbench"\nbackend = "UCX"'
    desk:write("nixl.toml", cloudai_files.scenario('name = "s"', case))
    local script = script_of("nixl.toml")
    assert.matches("/bin/nixlbench", script, 1, true)
    assert.matches("tm_start_service etcd", script, 1, true)
  end)

  it("NIXLBench's example is planned with a registry image", function()
    local example = samples.read("cloudai/scenario-nixl-inline.toml")
    if not example then
      return pending("the samples are not there")
    end
    local filled, count = example:gsub("<docker container url here>", IMAGE:match("://(.*)"))
    assert.equal(1, count)
    desk:write("nixl.toml", filled)
    local script = script_of("nixl.toml")
    assert.matches("nixlbench", script, 1, true)
    assert.matches("etcd", script, 1, true)
  end)

  it("a derived parameter can name a dataset of a registry image", function()
    local script = script_of(desk:recipe(([[run = "cat {{file}}", container = %q,
      datasets = { d = { path = "/d", mount = "/inside" } },
      params = { file = function(p) return p.datasets.d .. "/f" end }]]):format(IMAGE)))
    assert.matches("cat /inside/f", script, 1, true)
  end)

  it("a container that needs the hardware is not dropped after `where` has met it", function()
    local path = desk:recipe([[run = "true", datasets = { d = "/d" },
      container = "/images/{{nodes.hardware.gpu_type}}.sif",
      where = function(p) return p.datasets.d end]])
    assert.equal(1, #desk:plan_file(path, "--scripts", "scripts").points)
    assert.same({}, fs.glob(desk.dir, "scripts/*.sh"))
  end)
end)

describe("a job template", function()
  local desk

  before_each(function()
    desk = planning.new()
  end)

  after_each(function()
    desk:remove()
  end)

  local function scripts_of(fields)
    local path = desk:recipe("params = { n = { 71, 72, 73 } }, " .. fields)
    local scripts = {}
    for index, point in ipairs(desk:plan_file(path, "--scripts", "scripts").points) do
      scripts[index] = desk:read("scripts/" .. point.id .. ".sh")
    end
    return scripts
  end

  for _, field in ipairs({
    'env = { A = "mark{{n}}" }',
    'env = { A = function(p) return "mark" .. p.n end }',
    'setup = "echo mark{{n + 0}}"',
    'teardown = { "echo", "mark{{n}}" }',
    'files = { f = "mark{{n}}" }',
    'modules = "mark{{n}}"',
    'record = { r = "echo mark{{n}}" }',
    'log_names = { stdout = "mark{{n}}" }',
    'launcher = { "srun", args = { "--comment=mark{{n}}" } }',
    'resources = { sbatch = { comment = "mark{{n}}" } }',
    'metrics = { v = { match = "(.+)", file = "mark{{n}}" } }',
  }) do
    it("is not used for " .. field, function()
      for index, script in ipairs(scripts_of('run = "true", ' .. field)) do
        assert.matches("mark7" .. index, script, 1, true)
      end
    end)
  end

  it("does not keep the answer of a function that ignores the point", function()
    local scripts = scripts_of([[run = "true", env = { A = (function()
      local calls = 0
      return function() calls = calls + 1; return "call" .. calls end
    end)() }]])
    for index, script in ipairs(scripts) do
      assert.matches("call" .. index, script, 1, true)
    end
  end)

  it("is not used for a command that needs more of the job than the others", function()
    desk:site('scratch = "/fast"')
    local scripts =
      scripts_of('run = function(p) return p.n == 72 and "ls {{job.scratch}}" or "ls" end')
    assert.not_matches("/fast", scripts[1], 1, true)
    assert.matches("/fast", scripts[2], 1, true)
    assert.not_matches("/fast", scripts[3], 1, true)
  end)
end)
