-- A login node and a compute node that share nothing but an NFS server.
local cluster = require "spec.support.cluster"
local guests = require "spec.support.guests"
local json = require("tidemark.core").json
local runs = require "spec.job.runs"

local RECIPE = [[
  params = { n = { 3, 4 } },
  resources = { nodelist = "gpu02" },
  files = { input = "{{n}}" },
  build = "echo 100 >offset",
  run = [=[
    echo "square: $(($(<input) ** 2))"
    echo "sum: $(($(<{{build_dir}}/offset) + {{n}}))" >result.txt
    echo "$(hostname) $(stat --file-system --format=%T .)" >&2
  ]=],
  metrics = {
    square = [=[square: (\d+)]=],
    sum = { match = [=[sum: (\d+)]=], file = "result.txt" },
  },
]]

cluster.describe("a run on NFS", function()
  local box

  lazy_setup(function()
    guests.boot_login()
    guests.boot_node("gpu02")
    box = cluster.sandbox()
  end)

  it("carries inputs, a build and results between the login node and a compute node", function()
    local place = box:run({ "sh", "-c", "hostname; stat --file-system --format=%T ." })
    assert.equal("login\nnfs\n", runs.output(place))
    local seen = {}
    for index, trial in ipairs(runs.passed(box, RECIPE)) do
      seen[index] = { runs.metric(trial, "square"), runs.metric(trial, "sum"), trial.stderr }
    end
    assert.same({ { 9, 103, "gpu02 nfs\n" }, { 16, 104, "gpu02 nfs\n" } }, seen)
  end)

  it("hands the rounds of a diagnosis to a batch host on NFS #slow #rounds", function()
    local recipe = runs.recipe(
      box,
      [[nodes = { { each = "node" } },
      resources = { memory = "100M", constraint = "x86|h100", sbatch = { "--batch=h100" } },
      run = "echo bw $(test $(hostname) = gpu02 && echo 60 || echo 100)",
      metrics = { bw = { match = "bw (.*)", better = "higher" } }]]
    )
    local said = box:tidemark("diagnose", recipe, "--dir=held", "--format=json")
    assert.equal(1, said.code, said.stderr)
    local found = json.decode(said.stdout)
    assert.same({ "gpu02", {}, 0 }, { found.exclude, found.untested, found.findings[1].failed })
    local hosts = box:run({ "sh", "-c", "grep -h host held/logs/*.progress" })
    assert.equal("host gpu02\n", hosts.stdout)
  end)
end)
