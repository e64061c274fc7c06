local files = require "spec.recipe.import.oscar_files"
local imports = require "tidemark.recipe.import"
local planning = require "spec.plan.planning"
local reading = require "spec.parsers.reading"
local samples = require "spec.support.samples"
local terminal = require "tidemark.util.terminal"
local tm = require "tidemark"

local CONFIG, TABLE, edit = files.CONFIG, files.TABLE, reading.edit

local RECIPE = [[
local tm = require "tidemark"

local on_ampere = {
  params = { arch = "ampere" },
  partition = "gpu",
  account = "physics",
  time = "01:00:00",
  count = 1,
  tasks_per_node = 1,
  memory = "512M",
  gres = "gpu:1",
  nodelist = "{{node}}",
  container = "HERE/image",
  log_names = { stderr = "%j.err", stdout = "%j.out" },
}

local on_hopper = {
  params = { arch = "hopper" },
  partition = "gpu",
  account = "physics",
  time = "01:00:00",
  count = 1,
  tasks_per_node = 1,
  memory = "512M",
  gres = "gpu:h100:2",
  container = "HERE/image",
  log_names = { stderr = "%j.err", stdout = "%j.out" },
}

return tm.workloads.mlperf {
  name = "mlperf",
  params = {
    category = "edge",
    device = "cuda",
    division = "open",
    execution_mode = "test",
    flags = { ["adr.compiler.tags"] = "gcc", hw_name = "default" },
    implementation = "reference",
    scenario = "Offline",
  },
  points = {
    {
      label = "1",
      params = {
        model = "resnet50",
        backend = "tf",
        data_path = "HERE/val",
        node = "gpu02",
        target_qps = 1,
      },
      nodes = on_ampere,
    },
    {
      label = "café",
      params = { model = "bert-99", backend = "pytorch", target_qps = 2.5 },
      nodes = on_hopper,
    },
  },
  -- The host's libraries are not the image's.
  env = { LD_LIBRARY_PATH = false },
  repeats = 2,
}
]]

local function as_utf16(written)
  local units = { "\255\254" }
  for _, code in utf8.codes(written) do
    units[#units + 1] = ("<I2"):pack(code)
  end
  return table.concat(units)
end

describe("OSCAR's files", function()
  local box, said
  local say = terminal.say

  local function write(config, sheet)
    return box:write("config.yaml", config or CONFIG), box:write("runs.csv", sheet or TABLE)
  end

  local function import(config, sheet)
    local code = imports.translate({ write(config, sheet) }).code
    return (code:gsub(box.dir:gsub("%p", "%%%0"), "HERE"))
  end

  before_each(function()
    box, said = planning.new(), {}
    terminal.say = function(message)
      said[#said + 1] = message
    end
  end)

  after_each(function()
    terminal.say = say
    box:remove()
  end)

  it("become a recipe that says each thing once, and warn that it is only a test", function()
    assert.equal(RECIPE, (import():gsub("^.-\nlocal tm", "local tm")))
    assert.matches("config.yaml:21: execution_mode is not given, .* not ranked", said[1])
  end)

  it("plan as their imported recipe does, in either order", function()
    write()
    local plan = box:plan_file("runs.csv", "config.yaml")
    assert.same({ "1", "café" }, planning.column(plan, "nodes", "label"))
    assert.same({ { "gpu02" }, false }, planning.column(plan, "nodes", "hosts"))
    assert.equal(0, box:tidemark("import", "config.yaml", "runs.csv", "-o", "mine.lua").code)
    assert.same(plan.points, box:plan_file("mine.lua").points)
  end)

  it("include the published example, with its image under the arch or the model", function()
    local sheet = samples.read("oscar/run_config.csv")
    if not sheet then
      return pending("the samples are not there")
    end
    local code = import(samples.read("oscar/config.yaml"), sheet)
    assert.equal(code, import(samples.read("oscar/config-image-under-model.yaml"), sheet))
    local point = box:plan_file("config.yaml", "runs.csv").points[1]
    assert.same({ { "gpu2701" }, "tf" }, { point.nodes.hosts, point.params.backend })
  end)

  local SAVED = {
    ["semicolons and CRLF"] = TABLE:gsub(",", ";"):gsub("\n", "\r\n"),
    ["tabs in UTF-16"] = as_utf16((TABLE:gsub(",", "\t"))),
    ["a byte order mark"] = "\u{FEFF}" .. TABLE,
    ["Windows-1252"] = TABLE:gsub("é", "\xE9"),
    ["a header as a person writes it"] = TABLE:gsub("RUN_ID,BENCHMARK", " Run ID , benchmark"),
    ["a title and empty rows"] = "Runs, May\n\n" .. TABLE:gsub("\n", "\n,,,,,\n"),
    ["spaces and other case"] = TABLE:gsub(",ampere,", ", Ampere ,"),
    ["a backend in capitals"] = TABLE:gsub(",tf,", ",TF,"),
    ["N/A for a node"] = TABLE:gsub("hopper,", "hopper,N/A"),
    ["a column of remarks"] = TABLE:gsub("NODE", "NODE,Remarks"):gsub("gpu02", "gpu02,new fan"),
  }
  for name, sheet in pairs(SAVED) do
    it("give the same recipe from a table with " .. name, function()
      assert.equal(import(), import(nil, sheet))
    end)
  end

  local TYPED = {
    { "ntasks_per_node", "ntasks-per-node" },
    { "partition:", "Partition:" },
    { "memory:", "mem:" },
    { "num_runs: 2", 'num_runs: "2"' },
    { "target_qps: 1\n", "target_qps: 1.0\n" },
    { "target_qps: 1\n", "target_qps: '1'\n" },
    { '"Offline"', "offline" },
    { '"cuda"', "CUDA" },
    { 'partition: "gpu"', "partition: “gpu”" },
    { 'adr.compiler.tags: "gcc"', "adr: { compiler: { tags: gcc } }" },
    { "nodes: 1\n", "nodes: 1\n    qos:\n" },
  }
  for _, change in ipairs(TYPED) do
    it("give the same recipe from YAML with " .. change[2]:gsub("\n", " "), function()
      assert.equal(import(), import(edit(CONFIG, table.unpack(change))))
    end)
  end

  it("warn of what has no effect, or another than before", function()
    local config = edit(edit(CONFIG, "nodes: 1", "nodes: 2"), "data_path:\n", "data_path: none\n")
    local code = import(edit(config, 'gres: "gpu:1"', "gres:") .. "    results_dir: mine\n")
    for _, warning in ipairs({ "runs once", "asks for no GPU", "left out", "has no effect" }) do
      assert.matches(warning, table.concat(said))
    end
    assert.is_nil(code:find("none") or code:find("mine"))
  end)

  it("warn that a target_latency does not bound a Server", function()
    import(edit(CONFIG, '"Offline"', "Server\n    target_latency: 50"))
    assert.matches("config.yaml:26: target_latency has no effect", table.concat(said))
  end)

  it("take a target_qps that the file lacks from --set", function()
    local config, sheet = write(edit(edit(CONFIG, "target_qps: 1\n", "\n"), "target_qps: 2.5", ""))
    local params = { execution_mode = "valid", target_qps = 900 }
    local recipe = tm.load(config, sheet)
    assert.equal(
      900,
      tm.plan(recipe, { backend = "local", params = params }).points[2].params.target_qps
    )
  end)

  it("keep what YAML would take for a number, and read Slurm's days", function()
    local code = import(edit(edit(CONFIG, "physics", "007"), "01:00:00", "1-12"))
    assert.matches('account = "007",.*time = "1%-12:00:00"', code)
  end)

  -- The file, what is replaced in it and by what, and the message.
  local MISTAKES = {
    { TABLE, "hopper", "volta", "runs.csv:3: unknown ARCH 'volta'; .* has: ampere, hopper" },
    { TABLE, "bert-99", "bert", "runs.csv:3: unknown MODEL 'bert'; .* has: resnet50, bert%-99" },
    { TABLE, "café", "1", "runs.csv:3: the RUN_ID '1' is on line 2 too" },
    { TABLE, "1,MLPerf-Inference", "1,HPL", "runs.csv:2: unknown BENCHMARK 'HPL'; known: MLPerf" },
    { TABLE, "NODE", "NODES", "runs.csv:1: unknown column 'NODES'; did you mean 'NODE'" },
    { TABLE, "BACKEND", "node", "runs.csv:1: two columns are called NODE" },
    { TABLE, "pytorch", "", "runs.csv:3: BACKEND must be given" },
    { TABLE, "gpu02", "gpu[01-02]", "runs.csv:2: NODE names 2 nodes, but its ARCH has only 1" },
    { CONFIG, "hopper:", "ampere:", "config.yaml:16: 'ampere' is given twice, first on line 5" },
    { CONFIG, "memory:", "memroy:", "config.yaml:11: memroy: unknown key; did you mean 'memory'" },
    { CONFIG, "num_runs", "num_run", "config.yaml:2: num_run: unknown key; did you mean" },
    { CONFIG, "num_runs: 2", "num_runs: 0", "config.yaml:2: num_runs: expected a whole number" },
    { CONFIG, "01:00:00", "30:00", "config.yaml:12: time: .* could be hours or minutes" },
    { CONFIG, "%j.out", "%q.out", "config.yaml:14: output_file_name: unknown pattern" },
    { CONFIG, "scenario", "senario", "config.yaml:25: senario: .* did you mean 'scenario'" },
    { CONFIG, "Offline", "Batch", "config.yaml:25: scenario: unknown choice 'Batch'; known: Off" },
    { CONFIG, "target_qps: 2.5", "time: 2h", "config.yaml:33: time: belongs in a section of arch" },
    { CONFIG, "target_qps: 2.5", "num_runs: 5", "config.yaml:33: num_runs: belongs at the top" },
    { CONFIG, '"val"', "$DATA/val", "config.yaml:30: data_path: variables are not filled in" },
  }
  for _, mistake in ipairs(MISTAKES) do
    local file, old, new, message = table.unpack(mistake)
    it("are refused with " .. message, function()
      local changed = edit(file, old, new)
      local config, sheet = file == CONFIG and changed, file == TABLE and changed
      local _, refusal = pcall(tm.load, write(config, sheet))
      assert.matches(message, refusal)
    end)
  end

  it("are asked for together", function()
    assert.matches("OSCAR takes two files", box:refusal_of("run", (write())))
  end)

  it("run another kind of job through one more module", function()
    package.loaded["tidemark.workloads.my_sleep"] = {
      from_oscar = function(job)
        return { seconds = job.keys.target_qps }
      end,
      new = function(fields)
        fields.run = { "sleep", "{{seconds}}" }
        return tm.recipe(fields)
      end,
    }
    local suite = tm.load(write(nil, edit(TABLE, "café,MLPerf-Inference", "2,My Sleep")))
    assert.same({ "mlperf", "my_sleep" }, { suite[1].id, suite[2].id })
    assert.equal(2.5, suite[2].recipe.params.seconds)
  end)
end)
