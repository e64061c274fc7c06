-- The text of `help` at the prompt, from which docs/reference/functions.md is also made.
local T = require "tidemark.recipe.types"
local compare = require "tidemark.results.compare"
local cost_fields = require "tidemark.recipe.fields.cost"
local nodes = require "tidemark.recipe.fields.nodes"
local schema = require "tidemark.recipe.schema"
local slurm_arguments = require "tidemark.backend.slurm.client.arguments"
local suites = require "tidemark.recipe.suite"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local WIDTH, FIELD_COLUMNS = 100, 19

local TOUR = [[
A recipe says what to run and on which nodes. Each combination of its parameters and nodes is a
point, and each measurement of a point is a trial. A run keeps its trials in a folder. Try these:

  tm.sh("hostname", { gpus = 1 })                    -- Run one command, and show its output.
  r = tm.run { run = "hostname", nodes = { 1, 2 } }  -- Run a recipe on one node, and on two.
  tm.plan "stream"                                   -- List the points of a bundled recipe.
  tm.run "stream"                                    -- Run it.
  r = tm.open()                                      -- Open the newest run in this folder.
  r:results():filter "size == '64M'":sort "triad"    -- Select its trials, and sort them.

help(tm.run) or help "run:wait" describes a function, and help "metrics" a field of a recipe.
These are the functions:]]

---@class Topic
---@field name string
---@field section string  its heading in the reference
---@field usage string
---@field about string  Markdown, on one line
---@field records Type[]  the tables that it takes

---@type Topic[]
M.topics = {}

local current_section

local function section(title)
  current_section = title
end

---@param usage string
---@param ... Type
---@return fun(about: string)
local function topic(usage, ...)
  local entry = { section = current_section, usage = usage, records = { ... } }
  entry.name = usage:match("^[%w_.:]+")
  table.insert(M.topics, entry)
  return function(about)
    entry.about = T.unwrap(about)
  end
end

section "Writing recipes"
topic("tm.recipe { ... } -> recipe", schema.recipe) [[
  Checks a table of fields and makes a recipe of it. Only `run` is required.]]
topic("recipe:with { ... } -> recipe") [[
  Returns a changed copy of a recipe. `params`, `resources`, `env`, `files`, `metrics`, `record`,
  `datasets` and `services` are merged name by name. Any other field is replaced whole, and `false`
  removes it.]]
topic(
  "tm.suite { name = ..., { id = ..., recipe = ..., after = ... }, ... } -> suite",
  suites.fields,
  suites.member_fields
) [[
  Makes a suite, which is several recipes with an order between them. A suite can be planned and run
  like a recipe. Its named fields describe the whole, and its items are the members.]]
topic("tm.site { ... } -> site", schema.site) [[
  Makes a site, which holds what is particular to one cluster, such as your account.]]
topic("tm.load(name, ...) -> recipe") [[
  Loads a recipe from its file, a bundled recipe by its name, or the files of another tool that
  `tidemark import` takes. A folder, or several recipes, give a library, which is a suite. Inside a
  recipe or a suite, a relative name starts at the folder of that file.]]
topic("tm.axis { ... }") [[
  Marks a list as an axis, whose values are all tried. A parameter that is a list is an axis anyway,
  so this is for a list deeper inside a parameter.]]
topic("tm.value { ... }") "Marks a list as one value, so that it is not taken for an axis."
topic("tm.range(first, last, step) -> axis") [[
  Returns the numbers from `first` up to and including `last`. All three arguments may be
  fractions, and the step may be negative. The default step is 1.]]
topic("tm.doubling(first, last) -> axis") [[
  Returns `first`, twice that, and so on, as far as `last`. It takes whole numbers or sizes, as in
  `tm.doubling("4K", "64M")`.]]
topic('tm.secret "NAME"') [[
  As a value in `env`, passes your shell's variable of this name on to the job, without writing its
  value to any file of the run.]]

section "Ready-made services and workloads"
topic("tm.services.etcd { ... } -> service", require("tidemark.recipe.services.etcd").options) [[
  Returns an entry for a recipe's `services` that runs etcd on the job's first node, with ports and
  data of its own. Commands find it through `ETCDCTL_ENDPOINTS`.]]
topic("tm.services.ray { ... } -> service", require("tidemark.recipe.services.ray").options) [[
  Returns an entry for a recipe's `services` that runs a Ray cluster on all of the job's nodes.
  `ray.init()` connects to it.]]
topic("tm.workloads.mlperf { ... } -> recipe") [[
  Makes a recipe for MLPerf Inference from settings such as `model`, `backend`, `device` and
  `execution_mode`. It also takes fields of a recipe, such as `resources`.]]
topic("tm.workloads.nixl { ... } -> recipe") [[
  Makes a recipe for NIXLBench and its etcd from `image`, `backend` and nixlbench's other flags. It
  also takes fields of a recipe.]]
topic("tm.workloads.nccl { ... } -> recipe") [[
  Makes a recipe for the program of nccl-tests that `subtest_name` names, from that program's flags.
  It also takes fields of a recipe.]]

section "Running"
topic("tm.plan(recipe, options) -> plan") [[
  Works out what `tm.run` would run with the same arguments, and submits nothing. The points are in
  `plan.points`.]]
topic("tm.run(recipe, options) -> run", schema.options) [[
  Runs a recipe, and waits for its end unless `detach` is set. The recipe may also be a table of its
  fields, or a name that `tm.load` takes. A failed trial raises no error, so look at
  `run:status().ok`.]]
topic(
  "tm.diagnose(recipe, options) -> diagnosis",
  require("tidemark.frontend.api.diagnose").options
) [[
  Finds the nodes, links and switches that make a recipe slow, crash or hang. If the recipe is
  `nil`, it uses the bundled `network`. It returns the data of `tidemark diagnose --format json`,
  which includes `ok`, `findings`, `untested`, `exclude` and the run's `dir`.]]
topic("tm.sh(command, resources, options) -> result", nodes.resources) [[
  Runs one command as a run of its own, with the options of `tm.run`. The result prints as the
  command's output. It has the fields `ok`, `stdout`, `stderr`, `status`, `reason`, `message`,
  `hosts`, `seconds` and `run`.]]
topic("tm.open(dir) -> run") [[
  Opens a run from its folder. The default is the newest run in `./tidemark-runs`.]]
topic("tm.runs(dir, filter) -> runs", require("tidemark.run.store.lookup").filter) [[
  Lists the runs in a folder, oldest first. The default folder is `./tidemark-runs`.]]
topic("run:wait(options) -> run") [[
  Finishes what is left of the run, as `tidemark resume` does. The options `failed`, `only`, `jobs`,
  `budget`, `detach`, `quiet` and `columns` mean the same as the flags of that command.]]
topic("run:resume(options) -> run") [[
  Adds to the run or takes up its mended recipe, and then does as `run:wait`, whose options it also
  takes. `params` and `resources` are as for `tm.run`, and with `repeats`, `reload` and `site` they
  mean what the flags of `tidemark resume` do.]]
topic("run:status(options) -> status") [[
  Tells how far the run has come, with the data of `tidemark status --format json`. That includes
  `counts`, `finished`, `ok` and `problems`. The option `only` chooses trials. With `watch = true`
  it shows each change and returns when they have ended, and `watch = function(status)` gets each
  change instead.]]
topic("run:shell(options) -> code") [[
  Opens a shell for one point, as `tidemark shell` does, and returns its exit code. The options are
  `only`, `time` and `no_container`.]]
topic("run:logs(options) -> run") [[
  Prints the output of the trials, as `tidemark logs` does. The options are `only`, `file`, `rank`,
  `tail` and `follow`.]]
topic("run:cancel(condition) -> run") [[
  Cancels the unfinished trials. With a condition, it cancels only those that `results:filter` would
  keep.]]

section "Results"
topic("run:results(options) -> results") [[
  Returns the `runs`, `trials` and `points` that `tidemark results --format json` has, with nil in
  place of null. With `{ reparse = recipe }`, the stored output is first read and judged again by
  that recipe, and with `{ references = "refs.yaml" }` by that file. With
  `{ columns = { "size", "busbw" } }`, the results print with those columns.]]
topic("tm.results(dir, filter) -> results", require("tidemark.run.store.lookup").filter) [[
  Returns the results of all the runs that `tm.runs` would list, as one set. In place of `dir` it
  takes a list of runs or of their folders. Queries tell the runs apart by `run`, `created` and
  `tags`.]]
topic("results:filter(condition) -> results") [[
  Keeps the trials for which a Lua expression, such as `"triad > 10"`, or a function is true. It can
  use parameters, metrics and the trial's own fields, such as `status`. A table, such as
  `{ threads = 2 }`, keeps the trials that have those values.]]
topic('results:sort(expression, "desc") -> results') [[
  Orders the points by the median of the expression over their trials. The lowest comes first,
  unless you give `"desc"`.]]
topic("results:group(expression) -> groups") [[
  Splits the results by the value of the expression. It returns a table that has the results for
  each value.]]
topic("results:values(expression) -> list") [[
  Returns the value of the expression for each trial that has one.]]
topic('results:plot { x = "size", y = "triad" } -> plot') [[
  Makes a chart of the medians and their intervals, which prints as text. It chooses `x` and `y` if
  you do not. `by` names what tells the lines apart, `log` is `"x"`, `"y"`, `"xy"` or false, and
  `width` and `height` set the size.]]
topic('plot:save("NAME.svg") -> path') "Writes the chart to a file as a picture."
topic("results:overview() -> overview") [[
  Returns the `verdict` of one run, its `tests` with a cell for each partition and environment, and
  the `causes` of all that did not pass. It prints as `tidemark results` prints a library.]]
topic("results:hosts(options) -> report", require("tidemark.results.compare.hosts").options) [[
  Looks for slow or broken nodes and links in a run that used `each` or `pairs`. It returns the data
  of `tidemark compare RUN --by host --format json`, which includes `ok`, `findings` and
  `exclude`.]]
topic("tm.baseline(runs, file) -> baseline") [[
  Writes a references file from a run, a list of runs or any results, or brings it up to date, as
  `tidemark baseline` does. It returns what that prints with `--format json`. Without `file` nothing
  is written, and the YAML is in the field `text`.]]
topic("tm.compare(base, new, options) -> comparison", compare.options) [[
  Compares two runs, each given as a run, its results or its folder. It returns the data of
  `tidemark compare --format json`, which includes `ok`, `counts`, `rows`, `failures` and
  `differences`.]]
topic("tm.history(dir, options) -> history", require("tidemark.frontend.api.history").options) [[
  Finds the steps and drifts in the runs of a folder, by default `./tidemark-runs`. It returns the
  data of `tidemark history --format json`, which includes `ok`, `series` and `changes`.]]
topic("tm.report(runs, options) -> path", require("tidemark.frontend.api.report").options) [[
  Writes a report of a run, a list of runs or any results, as `tidemark report` does.]]
topic("tm.parse(format, files, options) -> parsed") [[
  Reads a benchmark's log, or a list of logs, with the parser of this name. The result has `status`,
  `message`, `metrics`, `facts`, `notes` and `unranked`. A file of another kind gives
  `nil, message`. The parser `loadgen` takes the options `model` and `division`.]]

section "Slurm without a recipe"
topic("tm.slurm { ... } -> slurm", slurm_arguments.client) [[
  Returns a client that submits and manages plain Slurm jobs, and counts the cluster's hardware. It
  needs no recipe and keeps no run folder.]]
topic("slurm:health_check() -> true") [[
  Returns true if the controller answers, and the partition is up and has a usable node. Otherwise
  it returns `nil, message, code`.]]
topic("slurm:submit { ... } -> job", slurm_arguments.job) [[
  Submits a batch script. The job that it returns has `id`, the path of its `log`, and sbatch's
  `notices`. With `wait = true` it also has `exit_code`, `state` and `ok`.]]
topic("slurm:find_job(which) -> job", slurm_arguments.selector) [[
  Finds one job. `which` is an id, a job that the client has returned, or a table that describes the
  job. The call fails if no job fits, or several do.]]
topic("slurm:wait(which, options) -> job", slurm_arguments.wait) [[
  Waits until the job has ended, and returns it with its `exit_code`, `state` and `ok`.]]
topic("slurm:cancel(which) -> job") "Cancels the job that `slurm:find_job` would find."
topic('slurm:extend(which, "30m") -> job') [[
  Adds this much to the job's time limit, and returns the job with its new `limit_seconds`. The time
  is a string with its unit, and a bare number is refused. The call runs as the client's `admin`, if
  there is one.]]
topic("slurm:nodes(filter) -> nodes", slurm_arguments.filter) [[
  Lists the nodes. Each has its `name`, `cpus`, `memory_bytes`, `gpus`, `gpu_types`, `mig_slices`
  and `state`. The calls that count hardware all take the same filter.]]
topic("slurm:totals(filter) -> totals") [[
  Adds the nodes up, and returns `nodes`, `cpus`, `memory_bytes`, `gpus`, `gpu_types` and
  `mig_slices`.]]
topic("slurm:cpus_per_node(filter) -> counts") [[
  Returns a table with the number of CPUs under each node's name.]]
topic("slurm:gpus_per_node(filter) -> counts") [[
  Returns a table with the number of GPUs under each node's name. A MIG slice counts as one GPU.]]
topic("slurm:memory_per_node(filter) -> sizes") [[
  Returns a table with the bytes of memory under each node's name.]]
topic("slurm:total_cpus(filter) -> count") "Returns the number of CPUs in all the nodes."
topic("slurm:total_gpus(filter) -> count") "Returns the number of GPUs in all the nodes."
topic("slurm:total_memory(filter) -> bytes") "Returns the bytes of memory in all the nodes."
topic("slurm:total_nodes(filter) -> count") "Returns the number of nodes."
topic("slurm:gpu_devices() -> devices") [[
  Lists the GPUs that nvidia-smi sees on the host where the client runs Slurm's commands. Each has
  its `index`, `name`, `driver` and `memory_bytes`.]]
topic("tm.hostlist.expand(text) -> hosts") [[
  Turns Slurm's short form of node names, such as `"n[01-03]"`, into a list.]]
topic("tm.hostlist.compress(hosts) -> text") "Writes a list of node names in Slurm's short form."

section "Cost"
topic("tm.cost { site = ... } -> cost") [[
  Returns the prices of a site, by default of the one that is set up. Each of its methods returns a
  table of amounts by unit, such as `{ EUR = 12 }`, or `nil, message` if the price cannot be
  known.]]
topic("cost:of(job) -> amounts", cost_fields.job) [[
  Returns what a job costs, given its resources and how long it ran.]]
topic("cost:of_allocation(tres, job) -> amounts") [[
  Does the same as `cost:of`, but takes the resources from a string in the form of Slurm's
  `AllocTRES`.]]
topic("cost:highest(resources) -> amounts", nodes.resources) [[
  Returns the most that a job with these resources can cost within its time limit.]]

section "Data formats"
topic("tm.json.encode(value, { indent = 2 }) -> text") [[
  Writes a value as JSON, with sorted keys and with numbers that read back exactly. For an empty
  list, give `tm.json.array {}`.]]
topic("tm.json.decode(text) -> value") [[
  Reads JSON, in which null becomes `tm.json.null`. Bad text gives `nil, message`.]]
topic("tm.yaml.decode(text) -> value") [[
  Reads one YAML document, with the scalars of YAML 1.2, anchors and merge keys. Null becomes
  `tm.json.null`. Bad text gives `nil, message`, and so do a key that is given twice, more than 100
  levels of nesting, and aliases that stand for more than 1,000,000 values.]]
topic("tm.toml.decode(text) -> table") [[
  Reads TOML 1.0. A date or a time becomes a table with `type` and `text`, which prints as its text.
  Bad text gives `nil, message` with the line and column, and so do more than 200 levels of nesting
  and a number beyond 64 bits.]]
topic("tm.csv.decode(text) -> rows") [[
  Reads CSV into a list of rows, each a table of strings by the names in the header. It detects the
  encoding and the separator, which is a comma, a semicolon, a tab or a bar. It skips empty rows,
  and titles that fill only their first cell. Bad text gives `nil, message`.]]

---@param label string  stands before the first line, and sets the indentation of the others
---@param words string
local function paragraph(label, words)
  local lines = text.wrap(T.unwrap(words), WIDTH - #label)
  return label .. table.concat(lines, "\n" .. (" "):rep(#label))
end

local function field_lines(record)
  return tables.map(record.fields, function(field)
    local label = ("  %s  "):format(field.name)
    return paragraph(label .. (" "):rep(FIELD_COLUMNS - #label), field.doc)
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

local MODULE_OF = {
  run = "frontend.api.run_object",
  recipe = "recipe",
  slurm = "backend.slurm.client",
  plot = "report.plot",
}

local function value_of(name)
  local owner, method = name:match("^(%w+):([%w_]+)$")
  if owner then
    local module = MODULE_OF[owner] or ("frontend.api." .. owner)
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

---@param subject any  a function or table of `tm`, or the name of one or of a recipe's field
---@return string
function M.describe(subject)
  if subject == nil or subject == require "tidemark" then
    local names = table.concat(tables.map(M.topics, tables.field("name")), " ")
    return TOUR .. "\n\n" .. paragraph("  ", names)
  end
  local lines = {}
  for _, field in ipairs(schema.recipe.fields) do
    if field.name == subject then
      local record = record_in(field.type)
      lines[#lines + 1] = paragraph(field.name .. ": ", field.doc)
      tables.extend(lines, record and field_lines(record))
    end
  end
  for _, entry in ipairs(M.topics) do
    if matches(entry, subject) then
      tables.extend(lines, { entry.usage, paragraph("  ", entry.about) })
      for _, record in ipairs(entry.records) do
        tables.extend(lines, field_lines(record))
      end
    end
  end
  if #lines == 0 then
    return "There is no help on that; help() lists the topics."
  end
  return table.concat(lines, "\n")
end

return M
