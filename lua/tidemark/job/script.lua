-- Writes the script of one point or build, which sbatch or bash also takes by hand. Its head holds
-- what the recipe says, and then tm_main, which calls the runtime. The runtime's files follow.
local core = require "tidemark.core"
local environment = require "tidemark.job.environment"
local fs = require "tidemark.util.fs"
local launch = require "tidemark.job.launch"
local runtime = require "tidemark.job.runtime"
local shell = require "tidemark.job.shell"
local steps = require "tidemark.job.steps"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local quote = core.template.quote

---@class Job
---@field request Request
---@field steps Step[]
---@field env Variable[]
---@field files JobFile[]
---@field modules string[]
---@field module_path? string  a shell word, which is put before MODULEPATH
---@field launcher? Launcher
---@field silence? number  seconds for which the run may print nothing
---@field telemetry? Telemetry
---@field record? table<string, string>
---@field log_names? table<string, string>  shell words, for stdout and stderr
---@field shares_allocation? boolean  it may share an allocation with points on other hosts
---@field checks_launchers? LauncherChecks
---@field watched? string[]  globs of files that metrics read
---@field work_dir? string  in place of the attempt's folder
---@field has_inputs? boolean  it has any of the fields below
---@field assets? Asset[]
---@field has_srun_flags? boolean  srun makes its containers
---@field node_agent? NodeAgent
---@field services? Service[]  in the order of their start

---@class LauncherChecks  by which a launcher that fails inside `run` fails the trial
---@field may_kill? boolean  the command may stop steps on purpose

---@class ScriptSetting
---@field backend Backend
---@field commands table<string, string>  the site's programs

---@class ScriptParts  what the fields of a job add to its script
---@field definitions string  of variables and functions, for the head
---@field records string  the items of tm_records
---@field opening string  lines of tm_main
---@field prepare string[]  commands of tm_prepare
---@field after_run string  lines of tm_main
---@field after_teardown string  likewise
---@field runtime string

local RUNTIME_FOLLOWS =
  "}\n\n# Below is Tidemark's runtime. It records how each step ended in the file .status.\n"

---Reading the rest would add a tenth to a short trial.
local START_IF_RELAYED = [=[

# With the relay of the local backend, this job needs nothing from further down.
[[ $6 != relayed ]] || tm_main "$@"
]=]

---The run comes first, since a setup may be long.
---@param job Job
---@return string assignments  of each step's script to a variable
local function commands(job)
  local code = ""
  for _, step in ipairs(job.steps) do
    local assignment = steps.assign(steps.variable_of(step), step, step.container_words)
    code = step.name == "run" and assignment .. code or code .. assignment
  end
  return code
end

---@param modules string[]
---@param path? string
---@return string definition
function M.define_modules(modules, path)
  if #modules == 0 then
    return ""
  end
  local lines = { path and "  export MODULEPATH=" .. path .. "${MODULEPATH:+:$MODULEPATH}" }
  for _, words in ipairs(modules) do
    table.insert(lines, "  module load " .. words)
  end
  return shell.define("tm_modules", lines)
end

---@param parts ScriptParts
---@param record table<string, string>
local function add_records(parts, record)
  local items = {}
  for index, name in ipairs(tables.keys(record)) do
    parts.definitions = parts.definitions .. shell.assign("tm_record" .. index, record[name])
    items[index] = ('%s "$tm_record%d"'):format(quote(name), index)
  end
  parts.records = table.concat(items, " ")
  shell.include(parts, "record")
end

---@param parts ScriptParts
---@param job Job
local function add_files_and_modules(parts, job)
  local prepare = parts.prepare
  if job.log_names then
    for _, file in ipairs({ "stdout", "stderr" }) do
      local name = job.log_names[file]
      prepare[#prepare + 1] = name and shell.command({ "tm_link", file, name })
    end
    shell.include(parts, "log_names")
  end
  if job.work_dir then
    shell.add(prepare, "local tm_dir=" .. quote(job.work_dir))
    shell.add(prepare, 'rm -rf "$tm_dir" && mkdir -p "$tm_dir" && cd "$tm_dir"')
  end
  for _, file in ipairs(job.files) do
    local path, dir = quote("./" .. file.name), fs.dirname(file.name)
    if dir ~= "." then
      shell.add(prepare, "mkdir -p", quote("./" .. dir))
    end
    if file.word then
      shell.add(prepare, "printf %s", file.word, ">" .. path)
    else
      shell.add(prepare, "cp", quote(file.stored), path)
    end
  end
  if #job.modules > 0 then
    shell.add(prepare, "tm_load_modules")
    shell.include(parts, "modules")
  end
end

---@param parts ScriptParts
---@param job Job
local function add_secrets(parts, job)
  local names = environment.secrets(job)
  if #names > 0 then
    local command = shell.command(tables.extend({ "tm_list_secrets" }, names))
    parts.opening = parts.opening .. command .. "\n"
    parts.after_teardown = parts.after_teardown .. "  tm_mask_files .\n"
    shell.include(parts, "secrets")
  end
end

local WATCH = {
  name = "watch",
  on = "first",
  in_background = true,
  needs_no_gpus = true,
  launcher = { name = "srun" },
}

---@param parts ScriptParts
---@param job Job
---@param setting ScriptSetting
local function add_warning_watch(parts, job, setting)
  local signal = launch.warning_signal(job.request)
  local start = signal and launch.start(job, WATCH, setting)
  if start then
    shell.add(parts.prepare, "tm_watch_for_warning " .. signal, table.unpack(start.words))
    parts.after_run = parts.after_run .. "  tm_stop time-limit-watch\n  tm_alarm=''\n"
    shell.include(parts, "background")
    shell.include(parts, "warning")
  end
end

---@param job Job
---@param setting ScriptSetting
---@param lines StepLines
---@return ScriptParts
local function parts_of(job, setting, lines)
  local parts = {
    definitions = "",
    records = "",
    opening = "",
    prepare = { lines.list_hosts },
    after_run = "",
    after_teardown = "",
    runtime = "",
  }
  if job.checks_launchers then
    local may_kill = job.checks_launchers.may_kill
    parts.opening = may_kill and "" or "  tm_wrap_srun\n"
    parts.after_run = ("  tm_check_launchers%s\n"):format(may_kill and " may-kill" or "")
    shell.include(parts, "batch_script")
  end
  if job.record then
    add_records(parts, job.record)
  end
  -- This module is loaded late, since most plans have no containers, datasets or services.
  local inputs = job.has_inputs and require "tidemark.job.inputs"
  if inputs then
    inputs.add_to_nodes(parts, job, setting)
  end
  add_files_and_modules(parts, job)
  if inputs then
    inputs.add_containers(parts, job)
  end
  add_warning_watch(parts, job, setting)
  if job.telemetry then
    require("tidemark.job.telemetry").add(parts, job, setting)
  end
  add_secrets(parts, job)
  return parts
end

---@param glob string
---@return string word  in which only the wildcards are special
local function glob_word(glob)
  -- Inside brackets, ! and - must stay bare too.
  return (glob:gsub("[^*?%[%]!-]+", quote))
end

local NOTE_SIZES = "tm_note_sizes stdout stderr .started"

---@param job Job
---@return string line  of tm_main
local function note_sizes(job)
  if not job.watched then
    return "  " .. NOTE_SIZES .. "\n"
  end
  return shell.command(tables.extend({ NOTE_SIZES }, tables.map(job.watched, glob_word))) .. "\n"
end

---Reads back what `commands` and `add_records` have written.
---@param script string
---@param record? string  the name of a record
---@return string? command  of that record, or else of the run
function M.command_in(script, record)
  local number = record
    and script:match("[( ]" .. quote(record):gsub("%p", "%%%0") .. ' "%$tm_record(%d+)"')
  local variable = record and "tm_record" .. (number or "") or "tm_run"
  local rest = script:match("\n" .. variable .. "=(.*)")
  local first = rest and core.template.commands(": " .. rest)[1]
  return first and first[2]
end

---@param job Job
---@param title string
---@param setting ScriptSetting
---@return string
function M.render(job, title, setting)
  local lines, can = steps.of(job, setting), setting.backend.can
  local parts = parts_of(job, setting, lines)
  local has_preparation = job.has_inputs or #parts.prepare > 0
  local needs_sizes = can.choose_nodes or can.span_nodes or job.watched or job.telemetry
  -- A chain of .. copies each part once; table.concat would copy it again as its buffer grows.
  return "#!/bin/bash -p\n# Tidemark: "
    .. text.printable(title)
    .. "\n"
    .. lines.directives
    .. (lines.directives == "" and "\n" or "\n\n")
    .. M.define_modules(job.modules, job.module_path)
    .. environment.define(job.env)
    .. commands(job)
    .. parts.definitions
    .. (has_preparation and shell.define("tm_prepare", parts.prepare) or "")
    -- These two are set even if they are empty, so that they never come from the environment.
    .. "\ntm_main() {\n  tm_records=("
    .. parts.records
    .. ") "
    .. environment.of_each_task(job.env)
    .. lines.opening
    .. parts.opening
    .. (has_preparation and "  tm_step prepare 0 tm_prepare\n  tm_code=$?\n" or "")
    .. lines.describe
    .. lines.run
    .. parts.after_run
    .. lines.teardown
    .. parts.after_teardown
    .. "  tm_restore\n"
    .. (needs_sizes and note_sizes(job) or "")
    .. "  tm_finish\n"
    .. RUNTIME_FOLLOWS
    .. lines.runtime
    .. (needs_sizes and runtime.sizes or "")
    .. (lines.has_one_step and parts.runtime == "" and START_IF_RELAYED or "")
    .. runtime.relays
    .. parts.runtime
    .. '\ntm_main "$@"\n'
end

return M
