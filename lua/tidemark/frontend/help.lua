-- What `help` says at the prompt.
local cost_fields = require "tidemark.recipe.fields.cost"
local nodes = require "tidemark.recipe.fields.nodes"
local schema = require "tidemark.recipe.schema"
local slurm_arguments = require "tidemark.backend.slurm.client.arguments"
local suite_fields = require "tidemark.recipe.suite.fields"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local TOUR = [[
r = tm.run { run = "hostname", nodes = { 1, 2 } }    run something, and keep the run
tm.sh("hostname", { gpus = 1 })                      one command, and its output
tm.plan "stream"                                     the points of a recipe
r = tm.open()                                        the newest run here
r:results():filter "size == '64M'":sort "triad"      ask questions of its results

help(tm.run) describes a function, and help "metrics" a field of a recipe.]]

---@class Topic
---@field name string
---@field usage string
---@field about string
---@field fields? Type  a record to list with it

---@type Topic[]
M.topics = {}

local function topic(usage, about, fields)
  table.insert(
    M.topics,
    { name = usage:match("^[%w_.:]+"), usage = usage, about = about, fields = fields }
  )
end

topic(
  "tm.recipe { ... } -> recipe",
  "Checks the fields and makes a recipe. Only `run` is required.",
  schema.recipe
)
topic(
  "recipe:with { ... } -> recipe",
  "A variant. `params`, `resources`, `env`, `files`, `metrics`, `record`, `datasets` and "
    .. "`services` are merged by name; other fields are replaced, and `false` removes one."
)
topic(
  "tm.suite { name = ..., { id = ..., recipe = ..., after = ... }, ... } -> suite",
  "Several recipes with an order between them. It is taken wherever a recipe is.",
  suite_fields.member
)
topic("tm.site { ... } -> site", "What is particular to one cluster.", schema.site)
topic(
  "tm.load(name, ...) -> recipe",
  "Loads a recipe's file, a bundled recipe, or the files that `tidemark import` takes. In a "
    .. "recipe or suite, a relative name starts at that file's folder."
)
topic(
  "tm.services.etcd { ... } -> service",
  "An etcd with ports and data of its own. Commands find it in `ETCDCTL_ENDPOINTS`.",
  require("tidemark.recipe.services.etcd").options
)
topic(
  "tm.services.ray { ... } -> service",
  "A Ray cluster over the job's nodes, which `ray.init()` finds.",
  require("tidemark.recipe.services.ray").options
)
topic(
  "tm.workloads.mlperf { ... } -> recipe",
  "MLPerf Inference, from `model`, `backend`, `device`, `execution_mode` and further settings."
)
topic(
  "tm.workloads.nixl { ... } -> recipe",
  "NIXLBench with its etcd, from `image`, `backend` and nixlbench's other flags."
)
topic(
  "tm.workloads.nccl { ... } -> recipe",
  "A program of nccl-tests, from `subtest_name` and its flags."
)
topic("tm.axis { ... }", "Marks a list as an axis, at any depth inside a parameter.")
topic("tm.value { ... }", "Marks a list as one value.")
topic(
  "tm.range(first, last, step) -> axis",
  "Numbers up to and including `last`; the step is 1 by default."
)
topic(
  "tm.doubling(first, last) -> axis",
  'Numbers that double, or sizes: `tm.doubling("4K", "64M")`.'
)
topic(
  'tm.secret "NAME"',
  "In `env`, passes a variable on by name, so that its value is in no file of the run."
)
topic(
  "tm.plan(recipe, options) -> plan",
  "The points that `tm.run` would run, in `plan.points`. Nothing is submitted."
)
topic(
  "tm.run(recipe, options) -> run",
  "Runs a recipe, a table of its fields or a name that `tm.load` takes, and waits for it unless "
    .. "`detach` is set. Failed trials are no error: look at `run:status().ok`.",
  schema.options
)
topic(
  "tm.sh(command, resources, options) -> result",
  "Runs one command as a run of its own. The result prints as the output, and has `ok`, "
    .. "`stdout`, `stderr`, `status`, `reason`, `message`, `hosts`, `seconds` and `run`.",
  nodes.resources
)
topic("tm.open(dir) -> run", "A run from its folder; by default the newest in `./tidemark-runs`.")
topic(
  "tm.runs(dir, filter) -> runs",
  "The runs in a folder, by default `./tidemark-runs`, oldest first.",
  require("tidemark.run.store.finding").filter
)
topic(
  "tm.compare(base, new, options) -> comparison",
  "Sets two runs, results or folders side by side: `ok`, `counts`, `rows`, `failures` and "
    .. "`differences`, as in `compare --format json`.",
  require("tidemark.results.compare").options
)
topic(
  "run:wait(options) -> run",
  "Finishes what is left. Takes `failed`, `only`, `jobs`, `budget` and `quiet`, as `resume` does."
)
topic(
  "run:status() -> status",
  "How it stands, as in `status --format json`: `counts`, `finished`, `ok`, `problems`."
)
topic(
  "run:results(options) -> results",
  "`trials` and `points`, as in `results --format json`, with nil for null. "
    .. "`{ reparse = recipe }` judges the stored output again first."
)
topic(
  "run:cancel(condition) -> run",
  "Cancels the unfinished trials, or those that `results:filter` would keep."
)
topic(
  "results:filter(condition) -> results",
  "Keeps the trials for which an expression (`'triad > 10'`) or a function is true, or that have "
    .. "the values in a table (`{ threads = 2 }`). Parameters, metrics and the trial's fields "
    .. "are in scope."
)
topic(
  'results:sort(expression, "desc") -> results',
  "Orders the points by the median of their trials; by default rising."
)
topic(
  "results:group(expression) -> groups",
  "Results for each value of the expression, as a table by that value."
)
topic(
  'results:plot { x = "size", y = "triad" } -> plot',
  "Medians and their intervals, drawn in characters when printed. Without `x` or `y` it chooses. "
    .. "Also takes `by`, `log`, `width` and `height`."
)
topic('plot:save("NAME.svg") -> path', "Writes the plot as a picture.")
topic("results:values(expression) -> list", "Its value for each trial that has one.")
topic(
  "results:hosts(options) -> report",
  "Sick nodes and links among the points that are pinned to hosts: `ok`, `findings` and "
    .. "`exclude`, as in `compare RUN --by host --format json`.",
  require("tidemark.results.compare.hosts").options
)
topic(
  "tm.parse(format, files, options) -> parsed",
  "Reads a path, or a list of them, with a built-in parser: `status`, `message`, `metrics`, "
    .. "`facts`, `notes` and `unranked`. A file of the wrong kind gives `nil, message`. "
    .. "`loadgen` takes the options `model` and `division`."
)
topic(
  "tm.slurm { ... } -> slurm",
  "A client for Slurm's own jobs and nodes, apart from any run.",
  slurm_arguments.client
)
topic(
  "slurm:health_check() -> true",
  "Fails unless the controller answers, and the partition is up and has a usable node."
)
topic(
  "slurm:submit { ... } -> job",
  "Submits a script. The job has `id`, `log` and `notices`; with `wait`, also `exit_code`, "
    .. "`state` and `ok`.",
  slurm_arguments.job
)
topic(
  "slurm:find_job(which) -> job",
  "The one job that an id or a table picks out; none, or several, is a failure.",
  slurm_arguments.selector
)
topic(
  "slurm:wait(which, options) -> job",
  "Waits for a job's end, and gives its `exit_code`, `state` and `ok`.",
  slurm_arguments.wait
)
topic("slurm:cancel(which) -> job", "Cancels the one job that `slurm:find_job` would find.")
topic(
  'slurm:extend(which, "30m") -> job',
  "Adds to a job's time limit, as `admin` if there is one; `limit_seconds` is the new limit."
)
topic(
  "slurm:nodes(filter) -> nodes",
  "Each with `name`, `cpus`, `memory_bytes`, `gpus`, `gpu_types`, `mig_slices` and its state.",
  slurm_arguments.filter
)
topic(
  "slurm:totals(filter) -> totals",
  "`nodes`, `cpus`, `memory_bytes`, `gpus`, `gpu_types` and `mig_slices` of those nodes."
)
topic("slurm:cpus_per_node(filter) -> counts", "CPUs by the node's name.")
topic("slurm:gpus_per_node(filter) -> counts", "GPUs by the node's name; a MIG slice is one.")
topic("slurm:memory_per_node(filter) -> sizes", "Bytes by the node's name.")
topic("slurm:total_cpus(filter) -> count", "The CPUs of the nodes that `slurm:nodes` gives.")
topic("slurm:total_gpus(filter) -> count", "The GPUs of the nodes that `slurm:nodes` gives.")
topic("slurm:total_memory(filter) -> bytes", "The memory of the nodes that `slurm:nodes` gives.")
topic("slurm:total_nodes(filter) -> count", "How many nodes `slurm:nodes` gives.")
topic(
  "slurm:gpu_devices() -> devices",
  "What nvidia-smi sees on the executor's host: `index`, `name`, `driver` and `memory_bytes`."
)
topic(
  "tm.cost { site = ... } -> cost",
  "The site's prices. Each method gives a map from unit to amount, or `nil, message` if the "
    .. "price cannot be known."
)
topic("cost:of(job) -> amounts", "What a job of this shape costs.", cost_fields.job)
topic(
  "cost:of_allocation(tres, job) -> amounts",
  "Likewise, with the resources taken from Slurm's `AllocTRES` text."
)
topic(
  "cost:highest(resources) -> amounts",
  "The most that one job with these resources can cost within its time limit."
)
topic("tm.hostlist.expand(text) -> hosts", 'Slurm\'s short form, such as "n[01-03]", as a list.')
topic("tm.hostlist.compress(hosts) -> text", "A list of hosts in Slurm's short form.")
topic(
  "tm.json.encode(value, { indent = 2 }) -> text",
  "JSON with sorted keys and exact numbers. `tm.json.array {}` is `[]`."
)
topic(
  "tm.json.decode(text) -> value",
  "Null becomes `tm.json.null`. Bad text gives `nil, message`."
)
topic(
  "tm.yaml.decode(text) -> value",
  "One document, with YAML 1.2's scalars, anchors and merge keys; null becomes `tm.json.null`. A "
    .. "key given twice, over 100 levels, or aliases that stand for over 1,000,000 values give "
    .. "`nil, message`, like bad text."
)
topic(
  "tm.toml.decode(text) -> table",
  "TOML 1.0. A date or time is `{ type, text }`, and prints as its text. Over 200 levels, or a "
    .. "number beyond 64 bits, give `nil, message` with line and column, like bad text."
)
topic(
  "tm.csv.decode(text) -> rows",
  "A table of text for each row, by the header's names. Finds the encoding and the separator "
    .. "(`,`, `;`, tab or bar), and skips empty rows and titles, which fill only their first cell. "
    .. "Bad text gives `nil, message`."
)

local function field_lines(record)
  return tables.map(record.fields, function(field)
    return ("  %-16s %s"):format(field.name, field.doc)
  end)
end

---@param kind Type
---@return Type? record  the table form of a field's value
local function record_in(kind)
  if kind.fields then
    return kind
  end
  for _, part in ipairs(kind.parts or {}) do
    local record = record_in(part)
    if record then
      return record
    end
  end
end

local MODULE_OF = { recipe = "recipe", slurm = "backend.slurm.client", plot = "report.plot" }

local function value_of(name)
  local owner, method = name:match("^(%w+):([%w_]+)$")
  if owner then
    local module = MODULE_OF[owner] or "frontend.api." .. owner
    return require("tidemark." .. module).methods[method]
  end
  local value = { tm = require "tidemark" }
  for _, key in ipairs(text.split(name, ".")) do
    value = value and value[key]
  end
  return value
end

local function is_method_of(entry, subject)
  local owner, metatable = entry.name:match("^(%w+):"), getmetatable(subject)
  return owner ~= nil and type(metatable) == "table" and metatable.__name == "tm." .. owner
end

local function matches(entry, subject)
  if type(subject) == "string" then
    return entry.name == subject or entry.name == "tm." .. subject
  end
  local holder = entry.name:match("^(tm%.%w+)%.")
  if holder and subject == value_of(holder) then
    return true
  end
  return is_method_of(entry, subject) or subject == value_of(entry.name)
end

local function overview()
  local names = table.concat(tables.map(M.topics, tables.field("name")), " ")
  local full_line = "(" .. ("."):rep(70) .. "%S*) "
  return TOUR .. "\n\n" .. names:gsub(full_line, "%1\n")
end

---@param subject any  a function or table of `tm`, or the name of one or of a recipe's field
---@return string
function M.describe(subject)
  if subject == nil or subject == require "tidemark" then
    return overview()
  end
  local lines = {}
  for _, field in ipairs(schema.recipe.fields) do
    if field.name == subject then
      local record = record_in(field.type)
      lines[#lines + 1] = ("%s: %s"):format(field.name, field.doc)
      tables.extend(lines, record and field_lines(record))
    end
  end
  for _, entry in ipairs(M.topics) do
    if matches(entry, subject) then
      tables.extend(lines, { entry.usage, "  " .. entry.about })
      tables.extend(lines, entry.fields and field_lines(entry.fields))
    end
  end
  if #lines == 0 then
    return "There is no help on that; help() lists the topics."
  end
  return table.concat(lines, "\n")
end

return M
