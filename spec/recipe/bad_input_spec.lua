local planning = require "spec.plan.planning"

-- The fields of a recipe, how the message goes on after "r.lua:", and any flags.
local MISTAKES = {
  { 'run = "x",\nrepeets = 2', "2: repeets: unknown field; did you mean 'repeats'?" },
  { 'name = "x"', "1: the field 'run' is missing" },
  {
    'run = "x",\nrepeats = "3"',
    "2: repeats: expected a whole number from 1 up, or a table",
  },
  { 'run = "x",\ntime = 5', "2: time: unknown field; it belongs in resources" },
  { 'run = "x",\nrun = "y"', "2: 'run' is given twice in one table, first on line 1" },
  { 'run = "x", env = { A = 1,\n["A"] = 2 }', "2: 'A' is given twice" },
  { '\nrun = { "a", nil, "b" }', "2: run: item 2 of the list is nil" },
  { 'run = "x",\nnodes = { 1, nil, 2 }', "2: nodes: item 2 of the list is nil" },
  { 'run = "x", params = {\nn = { 1, nil, 3 } }', "2: params.n: item 2 of the list is nil" },
  { 'run = "x", params = {\nn = {} }', "2: params.n: the axis has no values" },
  { 'run = "x", params = {\nn = { 1, 1.0 } }', "2: params.n: has 1 twice" },
  { 'run = "x", params = {\nn = 0/0 }', "2: params.n: expected text" },
  { 'run = "x", params = {\ntm = 1 }', "2: params.tm: templates need this name" },
  { 'run = "x", params = {\nn = tm.doubling(1.5, 8) }', "2: tm.doubling: expects two whole" },
  { 'run = "x", params = {\nn = fast }', "2: unknown name 'fast'; text needs quotes" },
  { 'run = "x", params = {\nn = function() end }', "2: params.n: the function must return" },
  {
    'run = "x", params = {\nn = function() return tm.range(1, 2) end }',
    "2: params.n: a function gives one value",
  },
  {
    'run = "x", params = {\na = function(p) return p.b end,\nb = function(p) return p.a end }',
    "2: params.a: depends on itself: a -> b -> a",
  },
  { 'run = "x",\nwhere = function() end', "2: where: keeps none of the 1 point" },
  { 'run = "x", where = function(p)\nreturn p.n end', "2: unknown name 'n'" },
  { 'run = "x", where = function(p)\np.n = 1 end', "2: a point cannot be changed" },
  { 'run = "x", nodes = { 1,\n1 }', "2: nodes[2]: two points are the same (1 node)" },
  { 'run = "x", nodes = { 1,\n"big" }', "2: nodes[2].class: the site has no class 'big'" },
  { 'run = "x", nodes = { { count = 1 },\n{ count = 0 } }', "2: nodes[2].count: expected a whole" },
  { 'run = "x", nodes = {\nlabel = "{{n}}" }', "2: nodes.label: a label is plain text" },
  { 'run = "x", resources = {\ntime = "03:15" }', '2: resources.time: "03:15" could be hours' },
  { 'run = "x", resources = {\nqos = { "a", "b" } }', "2: resources.qos: a list of values is an" },
  {
    'run = "x", resources = { memory = 1,\nmemory_per_cpu = 1 }',
    "2: resources.memory_per_cpu: clashes with memory",
  },
  {
    'run = "x", resources = {\nnodelist = function() return { {} } end }',
    "2: resources.nodelist[1]: expected text",
  },
  {
    'run = "x", resources = { sbatch = { "--nice=1",\n"--nice=2" } }',
    "2: resources.sbatch[2]: --nice is given twice",
  },
  { 'run = "x",\nmodules = tm.axis { "a", "b" }', "2: modules: cannot be an axis" },
  { 'run = "x", env = {\nA = function() return print end }', "2: env.A: expected text" },
  { 'run = "x", params = { t = 5 },\ntimeout = "{{t}}"', "2: timeout: give the unit" },
  { 'run = "x", metrics = {\nv = "(a" }', "2: metrics.v: bad regular expression" },
  { 'run = "x", metrics = {\nv = "\\d" }', "2: invalid escape sequence" },
  { 'run = "x", expect = { { min = 1,\nmetric = "v" } }', "2: expect[1].metric: no metric is" },
  { 'build = { run = "a" },\nrun = "{{n}}"', "2: run: {{n}}: unknown name 'n'" },
  { "run = [[\nuname -n\necho {{n}}\n]]", "3: run: {{n}}: unknown name 'n'" },
  { "run = [[\necho\necho {{ 1 +\n]]", "3: run: " },
  { 'run = { "a",\n"{{raw({ k = 1 })}}" }', "2: run[2]: {{raw({ k = 1 })}}: is a table" },
  { 'params = { s = "a b" },\nrun = "echo `echo {{s}}`"', "2: run: {{s}}: " },
  { 'run = "x", files = { a = {\ncopy = "absent" } }', "2: files.a.copy: " },
}

local FLAG_MISTAKES = {
  { "--set=m=1", "--set: the recipe has no parameter 'm'; did you mean 'n'?" },
  { "--set=count=2", "--set: the recipe has no parameter 'count'; for the resource use" },
  { "--set=nodes=2", "for node counts use --resource count=1,2" },
  { "--set=n=1,", "--set: n: a value is empty" },
  { "--set=n=2,2.0", "--set: n: has 2 twice" },
  { "--set=n=1 --value=n=2", "--value: n: is given twice" },
  { "--resource=mem=1G", "--resource: mem: unknown field; did you mean 'memory'?" },
  { "--only=n>5", "--only: keeps none of the 1 point" },
}

describe("bad input", function()
  local desk
  setup(function()
    desk = planning.new()
  end)
  teardown(function()
    desk:remove()
  end)

  local function says(expected, message)
    assert.matches(expected, message, 1, true)
  end

  for _, mistake in ipairs(MISTAKES) do
    it("gives line " .. mistake[2], function()
      says("r.lua:" .. mistake[2], desk:refusal(mistake[1]))
    end)
  end

  for _, mistake in ipairs(FLAG_MISTAKES) do
    it("such as " .. mistake[1] .. " names the flag", function()
      local flags = require("tidemark.util.text").split(mistake[1], " ")
      local fields = 'params = { n = 1 }, run = "{{nodes.count}}"'
      says(mistake[2], desk:refusal(fields, table.unpack(flags)))
    end)
  end

  local function refusal_of_file(path, content)
    desk:write(path, content)
    return desk:refusal_of("plan", path)
  end

  it("in a template file gives that file's line", function()
    desk:write("in.txt", "n\n\n{{n}}\n")
    local message = desk:refusal 'run = "x", files = { a = { template = "in.txt" } }'
    says("in.txt:3: files.a: {{n}}: unknown name", message)
  end)

  it("is found in the call that wrote it, among several", function()
    local code = 'local a = tm.recipe { run = "x", repeats = 2 }\nreturn a:with {\nrepeats = 0 }'
    says("w.lua:3: repeats: expected", refusal_of_file("w.lua", code))
  end)

  it("is found in the recipe that was derived from", function()
    desk:write("base.lua", 'return tm.recipe { run = "x",\n\nenv = { A = "{{n}}" } }')
    local code = 'return tm.load("base"):with { env = { B = 1 } }'
    says("base.lua:3: env.A: {{n}}", refusal_of_file("w.lua", code))
  end)

  it("is found in a table that has a name of its own", function()
    local code = 'local gpu = {\npartitio = "a" }\nreturn tm.recipe { run = "x", nodes = { gpu } }'
    says("w.lua:2: nodes[1].partitio: unknown field", refusal_of_file("w.lua", code))
  end)

  it("gives a line where Lua gives none", function()
    says("w.lua:2: stop", refusal_of_file("w.lua", '\nerror("stop", 0)'))
    says("w.lua:2: absent: no such file", refusal_of_file("w.lua", '\nreturn tm.load "absent"'))
  end)

  it("keeps a long path whole", function()
    local path = ("long-folder/"):rep(8) .. "r.lua"
    says(path .. ":2: ", refusal_of_file(path, "\nreturn {{"))
    says(path .. ":2: attempt to", refusal_of_file(path, "\nreturn 1 + {}"))
    local code = 'return { run = "x", where = function()\nreturn 1 + {} end }'
    says(path .. ":2: attempt to", refusal_of_file(path, code))
  end)

  it("in a site gives the site's line", function()
    local function refusal_of_site(fields)
      desk:write("s.lua", "return tm.site { " .. fields .. " }")
      return desk:refusal('run = "x", nodes = "a"', "--site", "s.lua")
    end
    local message = refusal_of_site 'backend = "slurm", classes = { a = {\ntime = "soon" } }'
    says("s.lua:2: classes.a.time: ", message)
    says("s.lua:2: backend: unknown", refusal_of_site 'classes = { a = {} },\nbackend = "slrum"')
    says("starts from itself", refusal_of_site 'classes = { a = { class = "a" } }')
  end)

  it("that is typed gives the line of what was typed", function()
    local code = 'tm.plan { run = "x",\nrepeets = 2 }'
    says("(command line):2: repeets", desk:refusal_of("-e", code))
    local program = require("spec.support.sandbox").program
    says(":2: repeets", desk:run({ program, "repl" }, { stdin = code .. "\n" }).stderr)
  end)

  it("under plain Lua gives the script's line, also in a tail call", function()
    local sandbox = require "spec.support.sandbox"
    local env = {
      LUA_PATH = ("%s/lua/?.lua;%s/lua/?/init.lua;;"):format(sandbox.root, sandbox.root),
      LUA_CPATH = sandbox.build .. "/lib/?.so;;",
    }
    desk:write("p.lua", 'return require("tidemark").recipe { run = "x",\nrepeets = 2 }')
    says("p.lua:2: repeets", desk:run({ "lua5.4", "p.lua" }, { env = env }).stderr)
  end)
end)
