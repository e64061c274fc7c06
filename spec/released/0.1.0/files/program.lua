-- A user's program. It calls the functions that need no Slurm, and relies on what they mean.
local tm = require "tidemark"

local function expect(wanted, got)
  wanted, got = tm.json.encode(wanted), tm.json.encode(got)
  if wanted ~= got then
    error(("expected %s, got %s"):format(wanted, got), 2)
  end
end

local recipe = tm.recipe {
  name = "sweep",
  params = { size = tm.doubling(1, 4), mode = { depth = tm.axis { 1 } }, flags = tm.value { "a" } },
  env = { TOKEN = tm.secret "HOME" },
  run = [[[ "$TOKEN" = "$HOME" ]; echo {{size * 10}}]],
  metrics = { rate = { match = "(.+)", better = "higher" } },
}
expect(6, tm.plan(recipe, { repeats = 2 }).trials)
expect(2, #tm.plan(recipe:with { params = { size = tm.range(1, 3, 2) } }).points)
expect(4, #tm.plan(tm.suite { recipe, tm.load "hello" }).points)
expect("slurm", tm.plan("hello", { site = tm.site { backend = "slurm" } }).backend)

local run = assert(tm.run(recipe, { quiet = true, tags = { why = "pin" } }))
expect({ true, 3 }, { run:status().ok, run:status().counts.passed })
expect(run.dir, run:wait({ failed = true, only = "size == 1", jobs = 1, quiet = true }).dir)
expect(run.dir, run:cancel().dir)
expect(run.dir, tm.open().dir)
expect(run.dir, tm.runs(nil, { tags = { why = "pin" } })[1].dir)

local results = run:results()
expect({ 10, 20, 40 }, results:values "rate")
expect({ 20, 40 }, results:filter("rate > 10"):values "rate")
expect({ 20 }, results:filter({ size = 2 }):values "rate")
expect(4, results:sort("rate", "desc").points[1].params.size)
expect({ 40 }, results:group("size")[4]:values "rate")
local plot = results:plot { x = "size", y = "rate", by = {}, log = "x", width = 60, height = 9 }
expect("<svg", assert(io.open(plot:save "plot.svg")):read("a"):match("<svg"))
local halved = recipe:with { metrics = { rate = { match = "(.+)", scale = 0.5 } } }
expect({ 5.0, 10.0, 20.0 }, run:results({ reparse = halved }):values "rate")
local comparison = assert(tm.compare("laptop", tm.open "laptop"))
expect({ true, 3 }, { comparison.ok, comparison.counts.same })

local shell = tm.sh("echo out; echo err >&2; exit 3", {}, { quiet = true })
expect({ false, "out\n", "err\n", "exit" }, { shell.ok, shell.stdout, shell.stderr, shell.reason })
expect("passed", tm.parse("stream", "stream.log").status)
expect(nil, (tm.parse("stream", "jobs.txt")))

local cost = tm.cost { site = "site.lua" }
expect({ EUR = 24.0 }, cost:of { cpus = 2, gpus = 1, seconds = 7200 })
expect({ EUR = 12.0 }, cost:of_allocation("cpu=2,gres/gpu=1,node=1", { seconds = 3600 }))
expect({ EUR = 2.0 }, cost:highest { cpus_per_task = 2, time = "1h" })

local ssh = { "ssh", host = "login", user = "me", port = 22, identity = "key", args = { "-4" } }
assert(tm.slurm { executor = ssh } and tm.slurm { executor = { "sudo", program = "doas" } })
local asked
local function executor(command)
  asked = command
  return nil, "no way there"
end
expect("EEXECUTOR", select(3, tm.slurm({ executor = executor }):nodes()))
expect({ "table", "string", "number" }, { type(asked.argv), type(asked.line), type(asked.timeout) })

assert(tm.recipe { run = "true", services = { a = tm.services.etcd {}, b = tm.services.ray {} } })
expect({ "n01", "n02" }, tm.hostlist.expand "n[01-02]")
expect("n[01-02]", tm.hostlist.compress { "n01", "n02" })
expect('{"a":[],"b":null}', tm.json.encode { b = tm.json.null, a = tm.json.array {} })
expect({ a = { 1, 2.5 } }, tm.json.decode '{"a": [1, 2.5]}')
expect({ a = { 1, "b" } }, tm.yaml.decode "a: [1, b]")
expect({ a = { b = 1 } }, tm.toml.decode "[a]\nb = 1")
expect({ { a = "1", b = "2" } }, tm.csv.decode "a,b\n1,2\n")
print("as expected")
