-- Gives a job's commands the recipe's variables.
local shell = require "tidemark.job.shell"
local tables = require "tidemark.util.tables"

local M = {}

---srun sets these anew for each task of a job with GPUs.
local IS_SET_BY_SRUN = {
  CUDA_VISIBLE_DEVICES = true,
  GPU_DEVICE_ORDINAL = true,
  ROCR_VISIBLE_DEVICES = true,
  ZE_AFFINITY_MASK = true,
}

---@param variable Variable
---@return string? assignment  nil if the variable is to be unset
local function assignment(variable)
  if variable.secret then
    return ('%s="${%s?is not set}"'):format(variable.name, variable.secret)
  elseif variable.word then
    return variable.name .. "=" .. variable.word
  end
end

---These would change each bash on the way to the command. BASH_ENV could end one early with 0.
local CHANGES_BASH = { BASH_ENV = true, POSIXLY_CORRECT = true, TMOUT = true }

---@param variable Variable
---@return boolean
local function is_for_command_only(variable)
  return CHANGES_BASH[variable.name] and assignment(variable) ~= nil
end

---@param variable Variable
---@return boolean
local function is_set_in_each_task(variable)
  for name in (variable.word or ""):gmatch("TIDEMARK_JOB_(%u+)") do
    if name == "RANK" or name == "HOST" or name == "ADDRESS" then
      return true
    end
  end
  return IS_SET_BY_SRUN[variable.name] or is_for_command_only(variable)
end

---@param env Variable[]
---@return string code  that sets them on a command's first line, so its line numbers stay true
function M.inline(env)
  local code = ""
  for _, variable in ipairs(env) do
    local word = assignment(variable)
    code = code .. (word and "export " .. word or "unset -v " .. variable.name) .. "; "
  end
  return code
end

---@param env Variable[]
---@return string assignment  of what the runtime puts before each command
function M.of_each_task(env)
  return shell.assign("tm_task_environment", M.inline(tables.filter(env, is_set_in_each_task)))
end

local function add_secrets(names, env)
  for _, variable in ipairs(env) do
    names[#names + 1] = variable.secret
  end
end

---@param job Job
---@return string[] names  of the variables that its secrets are taken from
function M.secrets(job)
  local names = {}
  add_secrets(names, job.env)
  for _, service in ipairs(job.services or {}) do
    add_secrets(names, service.env)
  end
  return names
end

local NO_VARIABLES = shell.define("tm_environment", {})

---The variables go in one `export`, so that no value depends on another variable of the recipe.
---@param env Variable[]
---@return string definition  of tm_environment
function M.define(env)
  if #env == 0 then
    return NO_VARIABLES
  end
  local export, unset = { "export" }, { "unset -v" }
  for _, variable in ipairs(env) do
    local word = assignment(variable)
    if not word then
      unset[#unset + 1] = variable.name
    elseif not is_for_command_only(variable) then
      export[#export + 1] = word
    end
  end
  local commands = {}
  commands[#commands + 1] = export[2] and shell.command(export)
  commands[#commands + 1] = unset[2] and shell.command(unset)
  return shell.define("tm_environment", commands)
end

return M
