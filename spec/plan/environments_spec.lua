local json = require("tidemark.core").json
local planning = require "spec.plan.planning"

local column = planning.column

local SITE = [[
  classes = { mc = { partition = "cpu" }, gpu = { partition = "gpu" }, a100 = { class = "gpu" } },
  env = { LEVEL = "site", A = "site" },
  environments = {
    gnu = { env = { A = "gnu", B = "gnu" }, values = { cc = "gcc", fc = "gfortran", rate = 10 },
      tags = "mpi" },
    llvm = { env = { A = "llvm" }, values = { cc = "clang", rate = 20, flags = { "-O2", "a b" } } },
    nv = { values = { cc = "nvc", rate = 30 }, tags = { "mpi", "cuda" }, classes = { "gpu" } },
  }]]

describe("environments", function()
  local desk
  before_each(function()
    desk = planning.new()
    desk:site(SITE)
  end)
  after_each(function()
    desk:remove()
  end)

  local function names(fields, ...)
    return column(desk:plan('run = "x", ' .. fields, ...), "nodes", "environment")
  end

  local function data_of(...)
    local result = desk:tidemark(...)
    return assert(json.decode(result.stdout), result.stderr)
  end

  it("are chosen by name, tag or expression, each once", function()
    assert.same({ "gnu", "llvm", "nv" }, names "environments = true")
    assert.same({ "nv", "gnu" }, names [[environments = { "nv", "mpi" }]])
    assert.same({ "gnu" }, names [[environments = "mpi and not cuda"]])
    assert.same({ false }, names "environments = false")
    assert.same({ "llvm" }, names("environments = true", "--only", 'environment.cc == "clang"'))
  end)

  it("are one, with the system's compilers, on a site that has none", function()
    desk:site("")
    local file = desk:recipe [[environments = true,
      run = "echo {{environment.name}} {{environment.cc}} {{environment.cxx}} {{environment.fc}}"]]
    assert.same({ "default cc c++ gfortran\n" }, desk:outputs(file))
  end)

  it("set variables between the site's and the recipe's, also for the build", function()
    local file = desk:recipe [[environments = { "gnu", "llvm" }, params = { n = { 1, 2 } },
      env = { B = "recipe", N = "{{n}}", WRAPPED = function(p) return p.environment.cc end },
      files = { Makefile = "{{environment.name}}" },
      build = "env | grep -E '^([ABN]|LEVEL|WRAP...)=' | sort | cat - Make* | xargs >seen",
      run = "cat {{build_dir}}/seen; printf '[%s]' $A $B {{environment.flags or 0}}"]]
    local gnu = "A=gnu B=recipe LEVEL=site WRAPPED=gcc gnu\n[gnu][recipe][0]"
    local llvm = "A=llvm B=recipe LEVEL=site WRAPPED=clang llvm\n[llvm][recipe][-O2][a b]"
    assert.same({ gnu, gnu, llvm, llvm }, desk:outputs(file))
    assert.equal(2, #json.decode(desk:read("out/plan.json")).builds)
  end)

  it("are skipped outside their classes and those that start from them", function()
    local found = desk:plan [[environments = "nv", nodes = { "mc", "a100", 1 }, run = "x"]]
    local reason = "the environment 'nv' is only for the class gpu"
    assert.same({ reason, false, reason }, column(found, "skipped"))
    assert.equal(1, found.trials)
  end)

  it("leave a parameter of that name as it was in 0.1.0", function()
    local file =
      desk:recipe [[params = { environment = { "a", "b" } }, run = "echo {{environment}}"]]
    local found = desk:plan_file(file, "--only", 'environment == "b"')
    assert.same({ "a456f508df34" }, column(found, "id"))
    assert.same({ "a\n", "b\n" }, desk:outputs(file))
  end)

  it("name the place and the cause of a mistake", function()
    local cases = {
      ["no environment 'gun'; did you mean 'gnu'?"] = [[environments = "gun", run = "x"]],
      ["cannot read 'gnu, llvm'"] = [[environments = "gnu, llvm", run = "x"]],
      ["cannot read 'gnu llvm'"] = [[environments = "gnu llvm", run = "x"]],
      ["the list is empty"] = [[environments = {}, run = "x"]],
      ["'llvm' has no value 'fc'"] = [[environments = true, run = "{{environment.fc}}"]],
      ["write {{environment.name}}"] = [[environments = true, run = "x {{environment}}"]],
      ["add environments = true"] = [[run = "x {{environment}}"]],
      ["another name"] = [[environments = true, params = { environment = 1 }, run = "x"]],
      ["use environments"] = [[nodes = { class = { "mc", "a100" }, label = "gnu" }, run = "x"]],
    }
    for says, fields in pairs(cases) do
      local message = desk:refusal(fields)
      assert.matches(says, message, 1, true)
      assert.matches("r.lua:1:", message, 1, true)
    end
    local only = desk:refusal([[environments = true, run = "x"]], "--only", 'environment ~= "gnu"')
    assert.matches("compare environment.name", only, 1, true)
    desk:site [[environments = { gnu = { classes = "gpu" } }]]
    assert.matches("environments.gnu.classes: the site has no class", desk:refusal 'run = "x"')
    desk:site [[environments = { gnu = { cc = "gcc" } }]]
    assert.matches("it belongs in values", desk:refusal 'run = "x"')
  end)

  it("keep their values apart in results, curves and comparisons", function()
    local file = desk:recipe [[environments = { "gnu", "llvm" }, params = { n = { 1, 2 } },
      run = "echo {{n * environment.rate}}", scaling = { metric = "v", over = "n" },
      metrics = { v = { match = "(.+)", better = "higher" } }]]
    desk:outputs(file)
    local all = data_of("results", "out", "--format", "json")
    assert.same({ "gnu", "gnu", "llvm", "llvm" }, column(all, "nodes", "environment"))
    assert.equal(2, #json.decode(desk:read("out/plan.json")).scalings[1].curves)
    local only = 'environment.name == "llvm"'
    local csv = desk:tidemark("results", "out", "--format", "csv", "--only", only).stdout
    assert.matches("nodes.environment", csv, 1, true)
    assert.same({ 2, nil }, { select(2, csv:gsub("\n[^\n]*,llvm,", "")), csv:match("gnu") })
    local compared = data_of("compare", "out", "out", "--format", "json")
    local rows = { points = compared.rows }
    assert.same({ "gnu", "gnu", "llvm", "llvm" }, column(rows, "nodes", "environment"))
    assert.matches("never pooled", desk:refusal_of("compare", "out", "out", "--ignore=environment"))
  end)

  it("are named as the place for MODULEPATH", function()
    local file = desk:recipe [[modules = "m", env = { MODULEPATH = "/own" }, run = "x"]]
    assert.matches("r.lua:1: env is set after the modules", desk:tidemark("plan", file).stderr)
  end)

  it("leave nil a parameter of their name that only other points have", function()
    local file = desk:recipe [[points = { { params = { environment = "a" } }, { label = "none" } },
      run = "echo {{environment or 7}}",
      check = function(_, p) return (p.environment == nil) == (p.nodes.label == "none") end]]
    assert.same({ "a\n", "7\n" }, desk:outputs(file))
  end)

  it("are judged by the values that they had when the run was planned", function()
    local file = desk:recipe [[environments = { "gnu", "llvm" }, metrics = { v = "(.+)" },
      run = "test -e {{recipe_dir}}/go; echo 15",
      check = function(m, p) return m.v > p.environment.rate, "slow " .. p.nodes.environment end,
      expect = { { metric = "v", min = 99, environment = "llvm" } }]]
    assert.equal(1, desk:tidemark("run", file, "--backend", "local", "--dir", "out").code)
    desk:site("")
    desk:write("go", "")
    local trials = { points = data_of("resume", "out", "--failed", "--format", "json").trials }
    assert.same({ "passed", "failed" }, column(trials, "status"))
    assert.matches("slow llvm", trials.points[2].message)
  end)
end)
