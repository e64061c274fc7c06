-- The parts of a job script that follow from where and how its steps run. Most points share them.
local core = require "tidemark.core"
local launch = require "tidemark.job.launch"
local request = require "tidemark.recipe.request"
local skeleton = require "tidemark.job.skeleton"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local wrap = require "tidemark.job.wrap"

local M = {}

local quote = core.template.quote

---Otherwise a path such as {{job.scratch}}/data could have lost its beginning.
local IF_PREPARED = "[[ $tm_status == *'step prepare 0 '* ]] &&\n  "

---@class Layout
---@field directives string
---@field opening string  claims the folder and defines the script's own functions
---@field list_hosts string  the first lines of tm_prepare, if any
---@field define_describe string  tm_describe, still open for the recipe's records
---@field describe string  calls it on every host
---@field launchers string  what `chain` needs to be set
---@field chain string  the steps up to the run, each only if the one before has succeeded
---@field teardown string

---@param wanted Request
---@return string
local function directives(wanted)
  local lines = tables.map(request.flags(wanted), request.directive)
  -- sbatch looks for the directives of other schedulers far into a script, in the user's text too.
  lines[#lines + 1] = "#SBATCH --no-requeue --ignore-pbs\n"
  return table.concat(lines, "\n")
end

---@param job Job
---@param setting ScriptSetting
---@return string
local function surroundings(job, setting)
  if not setting.on_slurm then
    return skeleton.LOCALLY
  end
  local find_srun = skeleton.FIND_SRUN:format(quote(setting.commands.srun or "srun"))
  if not job.shares_allocation then
    return find_srun .. skeleton.ON_SLURM
  end
  local hosts = launch.guest_hosts(job)
  local head = quote(hosts[1])
  local spaced, listed = quote(table.concat(hosts, " ")), quote(table.concat(hosts, ","))
  return find_srun .. skeleton.AS_GUEST:format(head, head, spaced, #hosts, listed)
end

---@param job Job
---@param setting ScriptSetting
---@return string
local function describe_each_host(job, setting)
  local start = assert(launch.start(job, { name = "describe", on = "each" }, setting))
  local per_task, tasks = request.split_gpus(job.request.gpus_per_task), job.request.tasks_per_node
  if per_task and tasks then
    -- One task is to see all of the job's GPUs on its host.
    table.insert(start.words, 1, '"$tm_env" -u SLURM_GPUS_PER_TASK')
    table.insert(start.words, "--gpus-per-node=" .. per_task * tasks)
  end
  return skeleton.DESCRIBE_EACH:format(wrap(start.words))
end

---@param step Step
---@return string name  of the variable that holds its script
function M.variable_of(step)
  return "tm_" .. step.name .. (step.number or "")
end

---@class StepCode
---@field words string[]
---@field launcher? string  code that must come first
---@field has_ranks boolean
---@field has_group boolean

---@param job Job
---@param step Step
---@param setting ScriptSetting
---@return StepCode
local function step_code(job, step, setting)
  local start = launch.start(job, step, setting)
  local is_interruptible = step.limit ~= nil or job.services ~= nil and step.name == "run"
  local has_group = is_interruptible or start ~= nil and start.needs_group == true
  local starter = has_group and "tm_start_group" or "tm_start"
  local name_and_limit = step.name .. " " .. text.scalar(step.limit or 0)
  local script = ('"$%s"'):format(M.variable_of(step))
  if not start then
    local words = { "tm_step", name_and_limit, starter, '"$BASH" -ec', script, step.name }
    return { words = words, has_ranks = false, has_group = has_group }
  end

  local words = { "tm_launch", name_and_limit, quote(start.rank_variables), script }
  if setting.on_slurm and step.name == "run" and launch.is_sole_task(job) then
    local usual = wrap(tables.extend({ "tm_launcher=(" .. starter }, start.words)) .. ")"
    local launcher = skeleton.SOLE_TASK:format(usual, job.request.cpus_per_task or 1)
    words[#words + 1] = '"${tm_launcher[@]}" "$BASH"'
    return { words = words, launcher = launcher, has_ranks = true, has_group = true }
  end
  words[#words + 1] = starter
  tables.extend(words, start.words)
  words[#words + 1] = launch.shell(step)
  return { words = words, has_ranks = true, has_group = has_group }
end

---@param job Job
---@param setting ScriptSetting
---@return Layout
local function make(job, setting)
  local layout = {
    directives = setting.on_slurm and directives(job.request) or "",
    list_hosts = "",
    define_describe = skeleton.DESCRIBE:format(quote(setting.commands.nvidia_smi or "nvidia-smi")),
    describe = skeleton.DESCRIBE_HERE,
    launchers = "",
    teardown = "",
  }
  local may_spread = setting.on_slurm and request.node_count(job.request) ~= 1
  if may_spread and not job.shares_allocation then
    layout.list_hosts = skeleton.LIST_HOSTS:format(quote(setting.commands.scontrol or "scontrol"))
  end
  if may_spread or job.shares_allocation then
    layout.describe = describe_each_host(job, setting)
  end

  local chain, groups, ranks = {}, "", ""
  for _, step in ipairs(job.steps) do
    local code = step_code(job, step, setting)
    if code.has_group then
      groups = skeleton.GROUPS
    end
    if code.has_ranks then
      ranks = skeleton.RANKS
    end
    layout.launchers = code.launcher or layout.launchers
    if step.name == "setup" or step.name == "teardown" then
      table.insert(code.words, ("%s%s.log"):format(step.number and "&>>" or "&>", step.name))
    end
    if step.name == "teardown" then
      local condition = job.has_inputs and IF_PREPARED or ""
      layout.teardown = layout.teardown .. condition .. wrap(code.words) .. "\n"
    else
      if step.name == "run" and job.services then
        chain[#chain + 1] = "  tm_start_services"
      end
      chain[#chain + 1] = wrap(code.words, "  ")
    end
  end
  layout.chain = "((tm_code == 0)) &&\n" .. table.concat(chain, " &&\n") .. "\ntm_code=$?\n"
  layout.opening = skeleton.CLAIM .. surroundings(job, setting) .. skeleton.STEPS .. groups .. ranks
  return layout
end

---Whether two jobs with one request and one setting have the same layout.
---@param a Job
---@param b Job
---@return boolean
local function are_alike(a, b)
  if a.has_inputs or b.has_inputs then
    return false
  elseif a.shares_allocation ~= b.shares_allocation or #a.steps ~= #b.steps or #a.env ~= #b.env then
    return false
  end
  for index, step in ipairs(a.steps) do
    local other = b.steps[index]
    if step.name ~= other.name or step.on ~= other.on or step.limit ~= other.limit then
      return false
    elseif step.launcher or other.launcher then
      return false
    end
  end
  for index, variable in ipairs(a.env) do
    if variable.name ~= b.env[index].name then
      return false
    end
  end
  local first, second = a.launcher, b.launcher
  if not first or not second then
    return first == second
  end
  return first.name == second.name
    and first.mpi == second.mpi
    and first.needs_mpi == second.needs_mpi
    and first.args == second.args
end

---@type table<Request, { job: Job, setting: ScriptSetting, layout: Layout }>
local latest = setmetatable({}, { __mode = "k" })

---@param job Job
---@param setting ScriptSetting
---@return Layout
function M.of(job, setting)
  local known = latest[job.request]
  if not known or known.setting ~= setting or not are_alike(job, known.job) then
    known = { job = job, setting = setting, layout = make(job, setting) }
    latest[job.request] = known
  end
  return known.layout
end

return M
