local fs = require "tidemark.util.fs"
local planning = require "spec.plan.planning"
local runs = require "spec.job.runs"

-- The fields beside `run`, and what the refusal says.
local MISTAKES = {
  { 'container = { mounts = { "/a" } }', "the container has no image" },
  { 'container = { image = "a.sif", stag = "job" }', "did you mean 'stage'" },
  { 'container = { image = "a.sif", mounts = { "/a:b" } }', "must start with /" },
  { 'container = { image = "a.sif", mounts = { "/a:/b:rx" } }', "SOURCE:TARGET:ro" },
  { 'container = { image = "a.sif", runtime = "pyxis" }', "pyxis cannot use a SIF file" },
  { 'container = { image = "a.sqsh", runtime = "pyxis", mounts = { "/a,b" } }', "holds ','" },
  { 'container = { image = "a.sif", stage = "job", remote = true }', "cannot go with remote" },
  { 'container = { image = { aarch64 = "a.sif" } }', "no image for the architecture 'x86_64'" },
  { 'container = "a.sif", launcher = "none"', "put {{contain}} before the command" },
  { 'datasets = { d = { url = "http://127.0.0.1/d" } }', "a url needs its sha256" },
  { "datasets = { d = {} }", "the site has no dataset 'd'" },
  { 'datasets = { data = "d" }, env = { D = "{{datasets.date}}" }', "did you mean 'data'" },
  {
    'datasets = { d = { path = "d", stage = "keep", writable = true } }',
    "would read the changes",
  },
  { 'services = { a = { run = "x", after = "a" } }', "wait for each other: a -> a" },
  { 'services = { a = { run = "x", after = "b" } }', "no service is called 'b'" },
  { 'services = { a = { run = "x", on = "rest" } }', "there may be one node" },
  { 'services = { a = { run = "x", ready = { port = 1, log = "x" } } }', "give one of" },
  { 'services = { a = { run = "x {{ports.web}}" } }', "ports has no 'web'" },
  { "services = { ray = tm.services.ray { cpu = 1 } }", "did you mean 'cpus'" },
  { 'services = { ray = tm.services.ray { memory = "lots" } }', "is not a size" },
  { [[ports = { "a" }, env = { A = "{{'x' .. ports.a}}" }]], "must stand alone" },
  { 'ports = { "a" }, build = "echo {{ports.a}}"', "a build has no services or ports" },
  {
    'nodes = 2, resources = { gpus = 4 }, services = { a = { run = "x", on = "each" } }',
    "ask for gpus_per_node",
  },
  { 'datasets = { d = "{{datasets.d}}/x" }', "depends on itself: datasets.d -> datasets.d" },
  { "services = function(p) return p.services.a end", "depends on itself: services -> services" },
  { "services = function(p) return p.datasets end", "return one of its fields" },
  { "resources = { sbatch = function(p) return p end }", "return one of its fields" },
  {
    "datasets = { d = { path = function() local t = {}; t[1] = t; return t end } }",
    "path must be a string",
  },
  {
    'metrics = { v = { match = "(.)", better = "higher" } }, '
      .. 'search = { method = "grid", metric = "v", predict = function(p) return p end }',
    "gave a table",
  },
  { 'artifacts = "../x"', "stay inside it" },
  { 'files = { ["service.a.log"] = "x" }', "writes a file of this name itself" },
}

describe("planning containers, datasets and services", function()
  local desk

  before_each(function()
    desk = planning.new()
  end)

  after_each(function()
    desk:remove()
  end)

  local function scripts(fields)
    runs.output(desk:tidemark("plan", desk:recipe(fields), "--scripts", "scripts"))
    local texts = {}
    for _, path in ipairs(fs.glob(desk.dir, "scripts/*.sh")) do
      texts[#texts + 1] = fs.read(path)
    end
    return table.concat(texts), #texts
  end

  for _, mistake in ipairs(MISTAKES) do
    it("refuses " .. mistake[1], function()
      local message = desk:refusal('run = "true", ' .. mistake[1])
      assert.matches("r.lua:1: ", message, 1, true)
      assert.matches(mistake[2], message, 1, true)
    end)
  end

  it("takes the image for the nodes' architecture", function()
    local script =
      scripts('run = "true", container = { image = { aarch64 = "/a.sif", x86_64 = "/x.sif" } }')
    assert.matches("/x.sif", script, 1, true)
    assert.not_matches("/a.sif", script, 1, true)
  end)

  it("mounts a folder before what lies in it", function()
    local script = scripts([[run = "true", datasets = { d = "/lustre/d" },
      container = { image = "/a.sqsh", runtime = "pyxis", mounts = { "/lustre" } }]])
    assert.matches("mounts=/lustre:/lustre,/lustre/d:/lustre/d:ro,", script, 1, true)
  end)

  it("lets a container mount a dataset that lies in another", function()
    local script = scripts([[run = "ls {{datasets.b}}",
      datasets = { a = "/a", b = "{{datasets.a}}/b" },
      container = { image = "/a.sqsh", runtime = "pyxis", mounts = { "{{datasets.b}}:/b" } }]])
    assert.matches("/a/b:/b", script, 1, true)
  end)

  it("tells a derived parameter from the input of the same name", function()
    local script = scripts([[run = "true", build = "make", container = "/{{container}}.sif",
      params = { container = function() return "a" end, services = function() return "s" end },
      services = function(p) return { [p.services] = { run = "serve" } } end,
      where = function(p) return p.tm.services.s end]])
    assert.matches("/a.sif", script, 1, true)
    assert.matches("tm_start_service s ", script, 1, true)
  end)

  it("builds once for each image", function()
    local _, count = scripts([[run = "true", build = "make", container = "/{{image}}.sif",
      params = { image = { "a", "b" }, n = { 1, 2, 3 } }]])
    assert.equal(6 + 2, count)
  end)

  it("builds once for all points, though they stage a dataset", function()
    local _, count = scripts([[run = "true", build = "make", params = { n = { 1, 2 } },
      datasets = { d = { path = "/d", stage = "job" } }]])
    assert.equal(2 + 1, count)
  end)

  it("gives the GPU flag only to a job that asks for GPUs", function()
    assert.not_matches("$(tm_gpu_flag)", (scripts('run = "true", container = "/a.sif"')), 1, true)
    local fields = 'run = "true", container = "/a.sif", resources = { gres = "gpu:1" }'
    assert.matches("$(tm_gpu_flag)", (scripts(fields)), 1, true)
  end)

  it("puts nsys before the command, with a report for each rank", function()
    local script = scripts('run = { "bench" }, profile = { nsys = { trace = "cuda,nvtx" } }')
    assert.matches("nsys profile %S*output=profile%S*TIDEMARK_JOB_RANK%S* ", script)
    assert.matches("trace=cuda,nvtx%S* bench", script)
  end)
end)
