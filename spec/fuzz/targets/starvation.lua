-- Makes Lua raise at each allocation in turn, inside each part of the core that holds memory or a
-- descriptor. LeakSanitizer finds lost memory when the fuzzer exits; descriptors are counted here.
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local sample_tables = require "tidemark.results.samples"
local support = require "spec.fuzz.support"

local json, scan, slurm = core.json, core.scan, core.slurm

local LONGEST_INPUT = 100

local ACTIONS = {}

function ACTIONS.json(text)
  json.encode({ decoded = json.decode(text), [text] = text }, { indent = 1 })
  json.documents(text)
end

function ACTIONS.toml(text)
  core.toml.decode(text)
end

function ACTIONS.file(_, path)
  fs.read(path)
end

local function refuse(line)
  error(line)
end

function ACTIONS.yaml(text)
  local ok, raised = pcall(core.yaml.tree, text, refuse)
  -- A refusal raises its line, and a lack of memory raises text.
  if not ok and type(raised) == "string" then
    error(raised, 0)
  end
end

function ACTIONS.csv(text)
  core.csv.split(text, ",")
end

function ACTIONS.columns(text)
  local by_name = {}
  for row, value in ipairs({ text, 0.5, 1 }) do
    core.columns.put(by_name, 2 * row, core.columns.intern({}, { [text] = value }))
  end
  local cells = core.columns.mapped(by_name[text], { text })
  core.text.grid({ { title = text, cells = cells } }, 6)
  core.matrix.id(core.columns.get(by_name, 2), { text }, {}, text)
end

function ACTIONS.export(text)
  core.export.csv_row(text, { text }, 0.5, true)
  core.export.events({ { tag = text, step = 1, value = 1 } }, 0)
end

function ACTIONS.sheet(text)
  local metric = { name = text, key = {}, value = 0.5, required = {} }
  local samples = sample_tables.of({ { point = text, metrics = { metric } }, {} }, {})
  local sheet = core.export.sheet()
  local section = { by = "point", sheet:cells({ params = { [text] = { text } } }) }
  sheet:write(
    samples,
    { "point", "deviation", sheet:names()[1] },
    { section },
    math.max,
    string.len
  )
end

function ACTIONS.plot(text)
  core.plot.group({ { at = { [text] = text } } }, { text })
  local scale = { low = 0, high = core.plot.ticks({}, { 0, #text }, {})[2] }
  core.plot.canvas({ { marks = { { x = 0, y = 0 }, { x = 1, y = 1 } } } }, "o", scale, scale, 3, 3)
end

function ACTIONS.template(text)
  local template = core.template.compile(text)
  if template and #template:placeholders() == 1 then
    template:render("script", { { "it's", text } })
  end
end

function ACTIONS.programs(text)
  core.template.programs(text)
end

function ACTIONS.source(text)
  core.source.tokens(text)
  core.source.outline(text):find({ "a", 1 })
end

function ACTIONS.text(text)
  core.text.grid({ { title = text, cells = core.text.wrap(text, 3) } }, 2)
  core.text.markdown(text)
end

function ACTIONS.hosts(text)
  slurm.compress_hosts(slurm.expand_hosts((text:gsub("(%d%d)%d+", "%1"))) or {})
end

function ACTIONS.slurm(text)
  slurm.records(text)
  slurm.rows(text, { "a" }, ",")
  slurm.tres(text)
  slurm.gres(text)
  slurm.weights(text)
  slurm.nodes("NodeName=n CPUTot=1 RealMemory=1 State=IDLE Reason=" .. text)
  slurm.partitions("PartitionName=p State=UP QoS=" .. text, slurm.settings("A = " .. text))
  slurm.has_features({ "a" }, text)
  slurm.associations("Account|User|RawShares\nroot||1\n " .. text .. "||1")
  core.accounts.layout("JobID|AllocTRES|Elapsed|" .. text)
end

function ACTIONS.scan(_, path)
  local regex = scan.compile("=(.*)")
  scan.numbers({ path }, { { regex = regex, reduce = "all" } })
  local log = scan.log(path, regex)
  log:read()
end

function ACTIONS.accounts(_, path)
  core.accounts.tally(path, {
    by = { "job" },
    on_header = function()
      return { delimiter = "|", width = 3, positions = { job = 1, seconds = 2, tres = 3 } }
    end,
    on_shape = function()
      return { columns = { "tres" }, cpus = 1, rates = { { unit = 1, per_hour = 1 } } }
    end,
    on_damage = function(line, message)
      return { line, message }
    end,
  })
end

function ACTIONS.process(text)
  local child = core.process.spawn({ "cat" }, { stdin = text })
  repeat
    core.process.wait({ child })
  until child:result()
end

local M = {}

M.seeds = {
  "file of a few words",
  'json {"a": [1, "\\u00e9", {"b": null}]}',
  'json log\n{\n"a": 1\n}\n[2]',
  'toml [a]\nb = ["\\t", {c = 2027-01-31}]\n',
  "yaml a: &x [1, {b: *x}]\n- c",
  "yaml a: &x {b: 1}\nc: {<<: *x}",
  'csv a,"b""c"\n1',
  "columns a",
  "export =a,b",
  "sheet =a,b",
  "plot a",
  "template cat <<E\n{{a}}\nE\n",
  "programs f() { env a; }; eval f",
  "source f { a = { 1 }, a = 2 }",
  "text a\tb c",
  "hosts n[1-3],m",
  "slurm cpu=1,gpu=2,",
  "slurm CPU=1,Mem=2G",
  "scan a=1\nb=2\n",
  "scan a=\255\n",
  "accounts header\n1|60|cpu=1\n2|x|cpu=2\n",
  "process text",
}

local function open_descriptors()
  collectgarbage()
  return #fs.list("/proc/self/fd")
end

function M.check(bytes, starved)
  local name, text = bytes:sub(1, LONGEST_INPUT):match("^(%a*) ?(.*)$")
  if not ACTIONS[name] then
    return
  end
  local path = support.write("input", text)
  local function action()
    ACTIONS[name](text, path)
  end
  local before, allowed = open_descriptors(), 0
  while starved(allowed, action) do
    allowed = allowed + 1
  end
  assert(allowed > 0, "no allocation failed")
  assert(open_descriptors() == before, "a descriptor is left open")
end

return M
