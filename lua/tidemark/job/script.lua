-- The script of one point or build. It can be given to sbatch, or to bash, by hand.
local core = require "tidemark.core"
local environment = require "tidemark.job.environment"
local inputs = require "tidemark.job.inputs"
local layouts = require "tidemark.job.layout"
local skeleton = require "tidemark.job.skeleton"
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
---@field launcher? Launcher
---@field record? table<string, string>
---@field log_names? table<string, string>  shell words, for stdout and stderr
---@field shares_allocation? boolean  it may share an allocation with points on other hosts
---@field watched? string[]  globs of files that metrics read
---@field work_dir? string  in place of the attempt's folder
---@field has_inputs? boolean  it has any of the rest
---@field runtimes? Runtime[]  to be found on the node
---@field assets? Asset[]
---@field has_srun_flags? boolean  srun makes its containers
---@field node_agent? NodeAgent
---@field services? Service[]  in the order of their start

---@class ScriptSetting
---@field on_slurm boolean
---@field commands table<string, string>  the site's programs

---@param job Job
---@return string lines  for the end of tm_describe
local function records(job)
  if not job.record then
    return ""
  end
  local prefix, lines = environment.command_prefix(job.env), {}
  for name, script in tables.sorted_pairs(job.record) do
    lines[#lines + 1] = skeleton.RECORD:format(quote(prefix .. script), name)
  end
  return table.concat(lines)
end

---@param job Job
---@return string assignments  of each step's script to a variable
local function commands(job)
  local prefix, code = environment.command_prefix(job.env), ""
  for _, step in ipairs(job.steps) do
    code = code .. layouts.variable_of(step) .. "=" .. quote(prefix .. step.script) .. "\n"
  end
  return code
end

---@param job Job
---@param layout Layout
---@param supply SupplyCode
---@return string definition, string call
local function preparation(job, layout, supply)
  local body = layout.list_hosts
    .. supply.before_files
    .. environment.preparation(job)
    .. supply.after_modules
  if body == "" then
    return "", "tm_code=0\n"
  end
  return "\ntm_prepare() {\n" .. body .. "}\n", "tm_step prepare 0 tm_prepare\ntm_code=$?\n"
end

---@param glob string
---@return string word  in which only the wildcards are special
local function glob_word(glob)
  -- Inside brackets, ! and - must stay bare too.
  return (glob:gsub("[^*?%[%]!-]+", quote))
end

local OWN_FILES = "stdout stderr .started"
local OWN_SIZES = skeleton.SIZES:format(OWN_FILES)

---@param job Job
---@param setting ScriptSetting
---@return string
local function sizes(job, setting)
  if not setting.on_slurm then
    return ""
  elseif not job.watched then
    return OWN_SIZES
  end
  local watched = table.concat(tables.map(job.watched, glob_word), " ")
  return skeleton.SIZES:format(OWN_FILES .. " " .. watched)
end

---@param job Job
---@param title string
---@param setting ScriptSetting
---@return string
function M.render(job, title, setting)
  local layout = layouts.of(job, setting)
  local supply = inputs.code(job, setting)
  local define_prepare, prepare = preparation(job, layout, supply)
  -- A chain of .. copies each part once; table.concat would copy it again as its buffer grows.
  return "#!/bin/bash\n# Tidemark: "
    .. text.printable(title)
    .. "\n"
    .. layout.directives
    .. layout.opening
    .. layout.define_describe
    .. records(job)
    .. "}\n"
    .. environment.exec_function(job.env)
    .. supply.functions
    .. define_prepare
    .. "\n"
    .. commands(job)
    .. "\n"
    .. layout.launchers
    .. prepare
    .. layout.describe
    .. skeleton.KEEP_START
    .. layout.chain
    .. supply.after_run
    .. layout.teardown
    .. supply.after_teardown
    .. skeleton.RESTORE
    .. sizes(job, setting)
    .. skeleton.FINISH
end

return M
