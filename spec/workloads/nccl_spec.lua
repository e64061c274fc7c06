local runs = require "spec.job.runs"
local sandbox = require "spec.support.sandbox"
local stand_ins = require "spec.support.stand_ins"
local tables = require "tidemark.util.tables"

-- It builds its own wheel, so pip needs no index.
local BACKEND = [[
import zipfile

def build_wheel(directory, config_settings=None, metadata_directory=None):
    name, info = "guess-1-py3-none-any.whl", "guess-1.dist-info/"
    with zipfile.ZipFile(f"{directory}/{name}", "w") as wheel:
        wheel.write("guess.py")
        wheel.writestr(info + "METADATA", "Metadata-Version: 2.1\nName: guess\nVersion: 1\n")
        wheel.writestr(info + "WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(info + "entry_points.txt", "[console_scripts]\nguess = guess:main\n")
        wheel.writestr(info + "RECORD", "")
    return name
]]

local GUESS = [[
import csv, sys

def main():
    flags = dict(zip(sys.argv[1::2], sys.argv[2::2]))
    bytes_per_us = float(open(flags["--model"]).read())
    with open(flags["--output-csv"], "w") as output:
        print("message_size,dur", file=output)
        for row in csv.DictReader(open(flags["--input-csv"])):
            size = int(row["message_size"])
            print(f"{size},{size * int(row['num_ranks']) / bytes_per_us}", file=output)
]]

local PROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'

local COMMIT = [[cd repo && git init -q && git add . &&
  git -c user.name=Tidemark -c user.email=spec@tidemark.example commit -qm first && git tag v1]]

describe("the NCCL workload", function()
  local box

  before_each(function()
    box = sandbox.new()
    box.env.PATH, box.env.PIP_NO_INDEX = box:path("bin") .. ":" .. os.getenv("PATH"), "1"
    stand_ins.install(box, "nccl-test", "bin/all_reduce_perf")
  end)

  after_each(function()
    box:remove()
  end)

  local function start(fields)
    box:write("nccl.lua", "return tm.workloads.nccl {\n" .. fields .. "\n}")
    return runs.start(box, nil, { bundled = "nccl.lua" })
  end

  local function values(trial, name)
    return tables.map(trial.metrics, function(metric)
      return metric.name == name and metric.value or nil
    end)
  end

  it("fails where each task has run a test of its own", function()
    local trial = start([[subtest_name = "all_reduce_perf", env = { FAULT = "alone" },
      resources = { tasks = 2 }]]):trials()[1]
    assert.matches(": 2 tasks each ran a test of their own", trial.message)
  end)

  it("fails under a type that was not measured, and warns of sizes that were not", function()
    local cut, replaced = table.unpack(start([[subtest_name = "all_reduce_perf",
      datatype = { "float", "bf16" }, env = { FAULT = "memory" }]]):trials())
    assert.same({ "passed", "failed" }, { cut.status, replaced.status })
    assert.matches("the largest sizes were left out", cut.warnings[1])
    assert.matches("invalid type bf16", replaced.message)
  end)

  it("refuses a further flag that would make a parameter untrue", function()
    local ways = { "flags = { n = 5 }", 'args = { "-n5" }', 'args = { "--iters", 5 }' }
    for _, further in ipairs(ways) do
      local recipe = 'return tm.workloads.nccl { subtest_name = "x", iters = { 5, 9 }, %s }'
      box:write("nccl.lua", recipe:format(further))
      local result = box:tidemark("plan", "nccl.lua", "--backend", "local")
      assert.matches("this sends 5, but the results would say iters = 9", result.stderr)
    end
  end)

  it("installs a predictor from its repository, and passes without its estimate", function()
    box:write("repo/nccl/backend.py", BACKEND)
    box:write("repo/nccl/guess.py", GUESS)
    box:write("repo/nccl/pyproject.toml", PROJECT)
    box:write("repo/nccl/weights/H100/all_reduce.pkl", "128")
    runs.output(box:run({ "sh", "-c", COMMIT }))
    stand_ins.install(box, "nccl-test", "bin/scatter_perf")
    local run = start([[subtest_name = { "all_reduce_perf", "scatter_perf" }, check_iters = 0,
      predictor = { git = "repo", ref = "v1", subpath = "nccl", program = "guess" }]])
    local known, unknown = table.unpack(run:passed())
    assert.matches("^all_reduce_perf %-%-check 0 |", known.stdout)
    assert.same({ 8, 16 }, values(known, "predicted_time"), run:read(known, "predictor.log"))
    assert.same({ 20, 20 }, values(known, "prediction_error"))
    assert.same({ {}, { 10, 20 } }, { values(unknown, "predicted_time"), values(unknown, "time") })
    assert.matches("warning: no prediction: exit code 1", run:wait().stderr)
  end)
end)
