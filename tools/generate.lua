-- Prints a file that is made from the schema and the topics of `help`. `make generated` writes
-- them all, and a spec checks that the committed ones are current.
local T = require "tidemark.recipe.types"
local help = require "tidemark.frontend.help"
local request = require "tidemark.recipe.request"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local NOTICE = "Made by tools/generate.lua; change its sources and run `make generated`."

local FIELDS_INTRODUCTION = [[
This page lists the fields of every table that you can write for Tidemark: a
[recipe](#tmrecipefields), a [site](#tmsitefields), a [suite](#tmsuitefields), and the options of
the [Lua functions](functions.md). [Recipes](recipes.md) explains how the fields work together, and
the [glossary](glossary.md) defines words such as point, trial and attempt.

A field is optional unless it is marked as required, and a field that is not listed is an error.
Some fields take a Lua function. Its argument `p` is the point, with its parameters and `nodes`, `m`
holds the trial's metrics, and `trial` has the trial's `stdout`, `seconds`, `hosts` and so on.

An editor that uses lua-language-server finds the same fields in `types/tidemark/fields.lua`, under
the names of the headings below.]]

local FUNCTIONS_INTRODUCTION = [[
This page lists the functions of Tidemark's Lua module. It is called `tm` in a recipe, in
`tidemark repl` and in `tidemark exec`, and any other Lua 5.4 program gets it with
`local tm = require "tidemark"`. At the prompt, `help(tm.run)` shows the same text.

The word after `->` names what a call returns, so `run:wait()` is a method of the run that `tm.run`
returns. Options and filters can be left out. A mistake in a call, such as an unknown field, raises
an error. If Slurm or the disk fails, the call returns `nil, message, code` instead. The
[glossary](glossary.md) defines words such as point, trial and axis.

The arguments `options`, `filter` and `resources` are tables of named fields. A `name`, `dir`,
`format` or `text` is a string. An `expression` or a `condition` is Lua in a string, or a
function.]]

---These sentences stand under the headings of the tables.
local ABOUT = {
  RecipeFields = "A recipe, `tm.recipe { ... }`, says what to run, where, and what to measure.",
  Row = "A row is an item of a recipe's `points`.",
  NodeEntry = "A node entry is an item of a recipe's `nodes`. It describes one allocation. "
    .. "A list of values for one of its resources, or for `class`, is an axis.",
  LogNames = "This table is the `log_names` of a recipe or a node entry.",
  Container = "This table is the `container` of a recipe, a node entry, a step or a service.",
  Mount = "This table is an item of a list of `mounts`.",
  Resources = "Resources are what a job asks of Slurm. In a recipe or a site, each may also be a "
    .. 'template such as `"{{threads}}"` or a `function(p)`, and `false` unsets it.',
  File = "This table is an entry of a recipe's `files`. It has one of the two fields.",
  Step = "A step is a recipe's `build`, or a part of its `setup` or `teardown`.",
  Launcher = 'This table is a recipe\'s `launcher`, as in `{ "srun", mpi = "pmix" }`.',
  Dataset = "A dataset is an entry of `datasets`. Its source is `path`, `url`, `git` or `name`.",
  Service = "A service is an entry of a recipe's `services`: a server in the trial's job.",
  Ready = "This table is a service's `ready`. It has one of `port`, `log`, `match` and `run`.",
  Profile = "This table is a recipe's `profile`.",
  Nsys = "These are the options for Nsight Systems in a recipe's `profile`.",
  ParseEntry = "This table is a recipe's `parse`, or an item of it.",
  Metric = "A metric is an entry of a recipe's `metrics`. A string there is short for `match`.",
  Expectation = "This table is an item of a recipe's `expect`. It needs `min`, `max`, or a "
    .. "`value` with a `tolerance`. [Metrics](metrics.md#bounds) has the rules.",
  Acceptance = "This table is a recipe's `acceptance`.",
  Scaling = "This table is a recipe's `scaling`.",
  Telemetry = "This table is a recipe's `telemetry`.",
  Search = "This table is a recipe's `search`.",
  Repeats = "As a recipe's `repeats`, this table repeats each point until its result is precise.",
  SuiteFields = "A suite, `tm.suite { ... }`, has these fields, and its members as its items.",
  MemberFields = "A member is an item of a suite. A recipe that has a name can stand there alone.",
  SiteFields = "A site, `tm.site { ... }`, holds what is particular to one cluster.",
  Environment = "This is a toolchain in the `environments` of a site.",
  NodeClass = "A class is an entry of a site's `classes`. It is written like a node entry.",
  Commands = "This table is the `commands` of a site or of `tm.slurm`.",
  Patience = "This table is a site's `patience`.",
  OnFinish = "This table is a site's `on_finish` with a time limit of its own.",
  CostRule = "A rule is an item of a site's `cost`.",
  EtcdOptions = "These are the options of `tm.services.etcd`.",
  RayOptions = "These are the options of `tm.services.ray`.",
  RunOptions = "These are the options of `tm.run`, `tm.plan` and `tm.sh`, each with its flag.",
  RunFilter = "This table selects the runs that `tm.runs` lists and `tm.results` reads.",
  HostsOptions = "These are the options of `results:hosts`.",
  CompareOptions = "These are the options of `tm.compare`.",
  ReportOptions = "These are the options of `tm.report`.",
  DiagnoseOptions = "These are the options of `tm.diagnose`.",
  HistoryOptions = "These are the options of `tm.history`.",
  SlurmOptions = "These are the options of `tm.slurm`.",
  Executor = 'This table is the `executor` of `tm.slurm`, as in `{ "ssh", host = "login1" }`.',
  JobFields = "This table describes the job that `slurm:submit` submits.",
  JobSelector = "This table picks out a job for `slurm:find_job`. It needs an `id` or a `name`.",
  WaitOptions = "These are the options of `slurm:wait`.",
  NodeFilter = "This table selects nodes for `slurm:nodes` and the calls that count hardware.",
  CostJob = "This table describes a job for `cost:of`. A cost rule's `rate` gets the same fields.",
}

---These are the words for each simple type, by its name in messages. Items of lists need a plural.
local WORDING = {
  ["text"] = { "a string", "strings" },
  ["a number"] = { "a number" },
  ["a number from 0 up"] = { "a number from 0 up" },
  ["false"] = { "false" },
  ["a function"] = { "a function", "functions" },
  ["a table"] = { "a table" },
  ["tm.secret"] = { "a `tm.secret`" },
  ["a time"] = { 'a time such as "10m", or a number of minutes' },
  ["a time with its unit"] = { 'a time such as "10m"' },
  ["a date as text"] = { 'a date such as "2027-01-31"' },
  ['a share such as "2%"'] = { 'a share such as "2%" or 0.02' },
  ["a regular expression"] = { "a regular expression" },
  ["a parser's name"] = { "a parser's name", "parsers' names" },
  ["a list of words"] = { "a list of strings" },
}

local function link(record)
  local class = record.annotation
  return ("[%s](fields.md#%s)"):format(class, class:lower():gsub("%.", ""))
end

local function one_of(phrases)
  local distinct = tables.map(tables.group(phrases, tostring), tables.field(1))
  local last = table.remove(distinct)
  if #distinct == 0 then
    return last
  end
  local is_short = #distinct == 1 and not (distinct[1] .. last):find(" of ")
  return table.concat(distinct, ", ") .. (is_short and " or " or ", or ") .. last
end

local forms_of

---Lists and maps come last, so that their items cannot be taken for further alternatives.
---@param kind Type
---@param number 1|2
local function alternatives_of(kind, number)
  local single, collections = {}, {}
  for _, part in ipairs(kind.parts) do
    if (part.shape == "list" or part.shape == "map") and not WORDING[part.name] then
      table.insert(collections, part)
    else
      tables.extend(single, forms_of(part, number))
    end
  end
  local any_single = #single > 1 and one_of(single)
  for _, part in ipairs(collections) do
    local is_same = part.shape == "list" and one_of(forms_of(part.parts[1], 1)) == any_single
    tables.extend(single, is_same and { "a list of these" } or forms_of(part, number))
  end
  return single
end

---@param kind Type
---@param number 1|2  singular or plural
---@return string[] phrases  one for each form that a value can take
function forms_of(kind, number)
  if kind.fields then
    return { (number == 1 and "a %s table" or "%s tables"):format(link(kind)) }
  elseif WORDING[kind.name] then
    return { (assert(WORDING[kind.name][number], kind.name)) }
  elseif kind.annotation == "boolean" then
    return { "true", "false" }
  elseif kind.annotation == "integer" then
    return { number == 1 and kind.name or (kind.name:gsub("^a whole number", "whole numbers")) }
  elseif kind.shape == "either" then
    return alternatives_of(kind, number)
  elseif kind.shape == "list" then
    return { "a list of " .. one_of(forms_of(kind.parts[1], 2)) }
  elseif kind.shape == "map" then
    return { "a table of named values, each " .. one_of(forms_of(kind.parts[1], 1)) }
  end
  assert(kind.annotation:find('^"'), "no wording for the type " .. kind.name)
  return tables.map(text.split(kind.annotation, "|"), function(choice)
    return "`" .. choice .. "`"
  end)
end

---@return Type[] records  each once, a table before those inside it
local function records()
  local found, seen = {}, {}
  local function collect(kind)
    if kind.fields and not seen[kind.annotation] then
      found[#found + 1], seen[kind.annotation] = kind, true
    end
    for _, part in ipairs(kind.parts or {}) do
      collect(part)
    end
  end
  for _, topic in ipairs(help.topics) do
    collect({ parts = topic.records })
  end
  return found
end

local function row(...)
  local cells = tables.map({ ... }, function(cell)
    return (T.unwrap(cell):gsub("|", "\\|"))
  end)
  return "| " .. table.concat(cells, " | ") .. " |"
end

local function page(title, introduction)
  return { "# " .. title, "", ("<!-- %s -->"):format(NOTICE), "", introduction }
end

---@param field Field
---@return ResourceField? resource  if the field is one
local function resource_of(field)
  local resource = request.by_name[field.name]
  return resource and resource.doc == field.doc and resource or nil
end

---Several tables take all the resources, which are listed only under tm.Resources.
local function fields_section(record)
  local name, rows, has_resources = record.annotation:sub(#"tm." + 1), {}, false
  for _, field in ipairs(record.fields) do
    local resource = resource_of(field)
    if resource and name ~= "Resources" then
      has_resources = true
    else
      local kind = resource and resource.kind.name or one_of(forms_of(field.type, 1))
      local key = type(field.name) == "number" and ("[%d]"):format(field.name) or field.name
      local doc = (field.required and "**Required.** " or "") .. T.unwrap(field.doc)
      rows[#rows + 1] = row("`" .. key .. "`", (kind:gsub("fields%.md", "")), doc)
    end
  end
  local about = assert(ABOUT[name], "no sentence about " .. name)
  if has_resources then
    about = about .. " It also takes every field of [tm.Resources](#tmresources)."
  end
  local head = "\n## %s\n\n%s\n\n| Field | Type | Meaning |\n|---|---|---|"
  return tables.extend({ head:format(record.annotation, about) }, rows)
end

local function fields_page()
  local lines = page("Fields", FIELDS_INTRODUCTION)
  for _, record in ipairs(records()) do
    tables.extend(lines, fields_section(record))
  end
  return lines
end

local function annotations()
  local lines = { "---@meta", "-- " .. NOTICE, "-- luacheck: no max line length" }
  for _, record in ipairs(records()) do
    table.insert(lines, "\n---@class " .. record.annotation)
    for _, field in ipairs(record.fields) do
      local name = type(field.name) == "number" and ("[%d]"):format(field.name) or field.name
      local optional = field.required and "" or "?"
      table.insert(lines, "---" .. T.unwrap(field.doc))
      table.insert(lines, ("---@field %s%s %s"):format(name, optional, field.type.annotation))
    end
  end
  return lines
end

local function functions_page()
  local lines = page("Functions", FUNCTIONS_INTRODUCTION)
  for _, topics in ipairs(tables.group(help.topics, tables.field("section"))) do
    table.insert(lines, ("\n## %s\n\n| Call | What it does |\n|---|---|"):format(topics[1].section))
    for _, topic in ipairs(topics) do
      local links = table.concat(tables.map(topic.records, link), " and ")
      local pointer = links ~= "" and (" The fields are under %s."):format(links) or ""
      table.insert(lines, row("`" .. topic.usage .. "`", topic.about .. pointer))
    end
  end
  return lines
end

local MAKERS = {
  ["docs/reference/fields.md"] = fields_page,
  ["docs/reference/functions.md"] = functions_page,
  ["types/tidemark/fields.lua"] = annotations,
  ["tidemark.1"] = dofile("tools/man_page.lua"),
}

print(table.concat(MAKERS[...](), "\n"))
