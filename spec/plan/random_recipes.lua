-- Draws a recipe, a site and flags from a seed. Most of what it draws is valid, and the rest is the
-- kind of mistake that comes from combining fields.
local M = {}

local function chance(share)
  return math.random() < share
end

local function pick(list)
  return list[math.random(#list)]
end

local function quoted(value)
  return ("%q"):format(value)
end

-- Collects the fields of a table constructor.
local function fields()
  local list = {}
  local function add(share, format, ...)
    local is_added = chance(share)
    list[#list + 1] = is_added and format:format(...) or nil
    return is_added
  end
  return add,
    function(separator)
      return "{ " .. table.concat(list, separator or ", ") .. " }"
    end
end

M.FILES = { "image.def", "template.txt", "data/a.txt", "sandbox/etc/os-release" }
M.FILE_TEXT = "Bootstrap: docker\nFrom: registry.example.com/base:1\n"

local REGISTRY = "docker://registry.example.com/team/tool:1"
local SIF_FORMS =
  { REGISTRY, "oras://registry.example.com/tool:1", "image.def", "a.sif", "sandbox" }
local IMAGES = {
  apptainer = SIF_FORMS,
  singularity = SIF_FORMS,
  pyxis = { REGISTRY, "docker://registry.example.com#tool:1", "/images/a.sqsh" },
  podman = { REGISTRY, "docker://registry.example.com/tool@sha256:" .. ("a"):rep(64), "a.tar" },
}

local DATASETS = {
  '"data"',
  '"shared"',
  '{ path = "data", mount = "/data" }',
  '{ path = "data", stage = "job", writable = true }',
  '{ path = "/on/nodes/{{n}}", remote = true }',
  '{ path = "data", stage = "keep" }',
  ('{ url = "https://example.com/d.tar", sha256 = "%s", unpack = true }'):format(("b"):rep(64)),
  ('{ git = "https://example.com/d.git", commit = "%s" }'):format(("c"):rep(40)),
}

local NODES = {
  "1",
  "{ 1, 2 }",
  "2",
  '{ { partition = "cpu", count = 2 }, { partition = "gpu", gpus_per_node = 1 } }',
  '{ each = "node" }',
  '{ each = "node", nodelist = { "c1", "c3", "g1" } }',
  '{ pairs = "ring", partition = "cpu" }',
  '{ "fast", { label = "plain", container = false } }',
  "{ tasks_per_node = { 1, 2 } }",
}

-- These are now and then used where they may not exist, or where they depend on themselves.
local ANY_NAME = {
  "contain",
  "launch",
  "derived",
  "build_dir",
  "nodes",
  "nodes.hosts",
  "datasets.d",
  "ports.web",
  "service.host",
  "services.a.host",
  "job.scratch",
}
local ANY_RESULT =
  { "nil", "false", "true", "0.5", '""', "{}", "{ 1, { 2 } }", "p", "p.nodes", "print" }

-- `known` holds the names whose values a plan knows, and `late` those that only the job knows.
local function expression(case, is_early)
  if chance(case.mistakes) then
    return pick(ANY_NAME)
  end
  return pick((is_early or chance(0.5)) and case.known or case.late)
end

local function template(case, is_early)
  return chance(0.3) and "plain" or ("{{%s}}"):format(expression(case, is_early))
end

local function command(case, is_early)
  local first, second = template(case, is_early), template(case, is_early)
  if chance(0.3) then
    return ('{ "echo", %q, %q }'):format(first, second)
  end
  return quoted(('echo %s "it\'s %s"'):format(first, second))
end

local function reading(case, result)
  result = chance(case.mistakes) and pick(ANY_RESULT) or result
  return ("function(p) local _ = p.%s; return %s end"):format(expression(case, true), result)
end

local function container(case)
  local runtime = pick({ "apptainer", "apptainer", "singularity", "podman", case.third_runtime })
  local image = quoted(chance(0.4) and REGISTRY or pick(IMAGES[runtime]))
  local add, written = fields()
  local by_arch = ("{ x86_64 = %s, aarch64 = %s }"):format(image, image)
  add(1, "image = %s", pick({ image, image, image, by_arch, reading(case, image) }))
  add(1, "runtime = %q", runtime)
  add(0.1, 'arch = "aarch64"')
  add(0.2, "stage = %q", pick({ "job", "keep" }))
  add(0.1, "writable = true")
  add(0.3, 'mounts = { "/m/%s:/m:ro", "{{job.scratch}}:/scratch" }', template(case, true))
  add(0.1, 'workdir = "/w/%s"', template(case, true))
  add(0.1, 'args = { "--flag=%s" }', template(case, true))
  return chance(0.2) and quoted(REGISTRY) or written()
end

local function step(case, is_build)
  local add, written = fields()
  add(1, "run = %s", command(case, is_build))
  add(0.4, "container = %s", chance(0.5) and "false" or container(case))
  add(is_build and 0 or 0.2, 'on = "each"')
  return chance(0.4) and command(case, is_build) or written()
end

local function service(case, after)
  local add, written = fields()
  add(1, 'run = %s, ports = { "rpc" }', command(case))
  add(0.3, "on = %q", pick({ "first", "last", "each" }))
  add(after and 0.5 or 0, "after = %q", after or "")
  add(0.4, "container = %s", chance(0.3) and "false" or container(case))
  add(0.3, 'env = { PORT = "{{ports.rpc}}", HOST = "{{service.host}}" }')
  add(0.3, "provides = { SERVER = %q }", template(case))
  add(0.5, "ready = { %s }", pick({ 'log = "up"', 'port = "rpc"', "run = " .. command(case) }))
  return written()
end

local function add_names(list, ...)
  table.move({ ... }, 1, select("#", ...), #list + 1, list)
end

local function add_inputs(case, add)
  if chance(0.2) then
    add_names(case.known, "datasets.shared")
  end
  local computed = ("{ path = %s, stage = %s }"):format(reading(case, '"data"'), chance(0.5))
  if add(0.4, "datasets = { d = %s }", chance(0.2) and computed or pick(DATASETS)) then
    -- A dataset that is staged has no path before the job runs, so some of these are mistakes.
    add_names(chance(0.3) and case.known or case.late, "datasets.d")
  end
  if add(0.2, 'ports = { "web" }') then
    add_names(case.late, "ports.web")
  end
  add(0.6, "container = %s", container(case))
  if chance(0.45) then
    add_names(case.late, "services.a.address", "services.a.ports.rpc")
    local other = pick({ service(case, "a"), "tm.services.ray {}", "tm.services.etcd {}", "nil" })
    local services = ("{ a = %s, b = %s }"):format(service(case), other)
    add(1, "services = %s", chance(0.2) and reading(case, services) or services)
  end
  add(0.15, 'artifacts = { "out/*.%s" }', template(case, true))
  add(0.15, "profile = %s", pick({ '"nsys"', '{ "perf", "stat" }', '{ "trace", "{{job.rank}}" }' }))
end

local function recipe(case)
  local add, written = fields()
  local has_inputs = chance(0.8)
  add(case.backend == "local" and 0.2 or 0.7, "nodes = %s", pick(NODES))
  add(0.2, "resources = { cpus_per_task = %s }", pick({ "2", '"{{n}}"', reading(case, "1") }))
  if has_inputs then
    add_inputs(case, add)
  end
  local derived = chance(0.4) and reading(case, "p.n * 2") or "7"
  add(1, 'params = { n = { 1, 2, 3 }, text = "a b\'c", derived = %s }', derived)
  add(0.2, "where = %s", reading(case, "p.n ~= 2"))
  add(
    0.15,
    'search = { method = %q, steps = 4, metric = "v", predict = %s }',
    pick({ "grid", "random", "bayes" }),
    chance(0.5) and reading(case, "p.n") or "nil"
  )
  add_names(case.known, "derived")
  add(
    1,
    'metrics = { v = { match = "(.+)", better = "higher", file = %s } }',
    chance(0.1) and '"out.{{n}}"' or "nil"
  )
  add(0.4, "env = { A = %q, B = false, C = %s }", template(case, true), reading(case, "1"))
  add(0.2, 'files = { f = %q, g = { copy = "template.txt" } }', template(case, true))
  add(0.1, 'modules = { "tool/%s" }', template(case, true))
  add(0.1, "timeout = %s", pick({ '"5m"', '"{{n}}m"' }))
  if add(0.25, "build = %s", step(case, true)) then
    add_names(case.known, "build_dir")
  end
  add(0.3, "setup = %s", step(case))
  add(0.15, "teardown = %s", step(case))
  add(0.1, "record = { version = %s }", command(case))
  add(0.2, "pack = 2")
  local launcher = pick({ "srun", "srun", "srun", "mpirun", "none" })
  add(1, "launcher = { %q, args = %s }", launcher, chance(0.2) and '{ "--x={{n}}" }' or "nil")
  local run = launcher == "none" and quoted("{{launch}} {{contain}} echo " .. template(case))
    or command(case)
  add(1, "run = %s", chance(0.15) and reading(case, run) or run)
  return "return tm.recipe " .. written(",\n") .. "\n"
end

M.BACKENDS = { "local", "slurm out of reach", "slurm" }

-- `site` holds the fields of the site file.
function M.draw(seed)
  math.randomseed(seed)
  local case = { backend = M.BACKENDS[seed % #M.BACKENDS + 1] }
  case.mistakes = chance(0.15) and 0.3 or 0
  case.third_runtime = case.backend == "local" and "podman" or "pyxis"
  case.known = { "n", "n", "text", "nodes.count", "recipe_dir", "backend" }
  add_names(case.known, chance(0.3) and "nodes.hardware.cpus" or "n")
  case.late = { "job.scratch", "job.address", "job.token", "job.rank", "trial.dir" }
  case.recipe = recipe(case)

  local add, written = fields()
  add(1, "datasets = { shared = %s }", pick({ '"data"', '{ path = "data", mount = "/shared" }' }))
  add(1, 'classes = { fast = { partition = "gpu", mounts = { "/fast" } } }')
  add(0.2, 'mounts = { "/site" }, scratch = "/local/$USER"')
  case.site = written():sub(2, -2)

  case.flags = { "--backend", case.backend:match("%a+") }
  if chance(0.2) then
    add_names(case.flags, "--only", pick({ "n > 1", "nodes.hardware.cpus > 0", 'point ~= "x"' }))
  end
  if chance(0.15) then
    add_names(case.flags, table.unpack(pick({ { "--set", "n=1,4" }, { "--resource", "time=9m" } })))
  end
  return case
end

return M
