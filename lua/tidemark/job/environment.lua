-- The shell code that gives a job's commands their variables, modules and files.
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local skeleton = require "tidemark.job.skeleton"
local wrap = require "tidemark.job.wrap"

local M = {}

local quote = core.template.quote

local EXEC_OPENING, EXEC_CLOSING = "\ntm_exec() {\n", '  exec "$@"\n}\n'

---srun sets these anew for each task of a job with GPUs.
local IS_SET_BY_SRUN = {
  CUDA_VISIBLE_DEVICES = true,
  GPU_DEVICE_ORDINAL = true,
  ROCR_VISIBLE_DEVICES = true,
  ZE_AFFINITY_MASK = true,
}

---@param variable Variable
---@return string? assignment  nil if it is to be unset
local function assignment(variable)
  if variable.secret then
    return ('%s="${%s?is not set}"'):format(variable.name, variable.secret)
  elseif variable.word then
    return variable.name .. "=" .. variable.word
  end
end

---Each bash on the way to the command would run BASH_ENV, which could end it early with 0.
---@param variable Variable
---@return boolean
local function is_for_command_only(variable)
  return variable.name == "BASH_ENV" and assignment(variable) ~= nil
end

---@param variable Variable
---@return boolean
local function differs_by_rank(variable)
  for name in (variable.word or ""):gmatch("TIDEMARK_JOB_(%u+)") do
    if name == "RANK" or name == "HOST" or name == "ADDRESS" then
      return true
    end
  end
  return false
end

---@param env Variable[]
---@return string code  to go before a command, on its first line so that line numbers stay true
function M.command_prefix(env)
  local code = ""
  for _, variable in ipairs(env) do
    local is_reset = IS_SET_BY_SRUN[variable.name]
    if is_reset or is_for_command_only(variable) or differs_by_rank(variable) then
      code = code .. M.inline({ variable })
    end
  end
  return code
end

---@param env Variable[]
---@return string code  that sets them, for the first line of a command
function M.inline(env)
  local code = ""
  for _, variable in ipairs(env) do
    local word = assignment(variable)
    code = code .. (word and "export " .. word or "unset -v " .. variable.name) .. "; "
  end
  return code
end

---All go in one export, so that no value depends on another variable of the recipe.
---@param env Variable[]
---@return string definition  of tm_exec, which replaces its shell with a program
function M.exec_function(env)
  if #env == 0 then
    return EXEC_OPENING .. EXEC_CLOSING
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
  local code = EXEC_OPENING
  if #export > 1 then
    code = code .. wrap(export, "  ") .. " || exit\n"
  end
  if #unset > 1 then
    code = code .. wrap(unset, "  ") .. " || exit\n"
  end
  return code .. EXEC_CLOSING
end

---@param commands string[]
---@param ... string  pieces of one command, whose failure ends the preparation
local function add(commands, ...)
  commands[#commands + 1] = wrap({ ... }, "  ") .. " || return\n"
end

---@param commands string[]
---@param file JobFile
local function add_file(commands, file)
  local path, dir = quote("./" .. file.name), fs.dirname(file.name)
  if dir ~= "." then
    add(commands, "mkdir -p", quote("./" .. dir))
  end
  if file.word then
    add(commands, "printf %s", file.word, ">" .. path)
  else
    add(commands, "cp", quote(file.stored), path)
  end
end

---@param job Job
---@return string commands  for the body of tm_prepare; empty if there is nothing to do
function M.preparation(job)
  local commands = {}
  if job.log_names then
    commands[1] = require("tidemark.job.log_names").commands(job.log_names)
  end
  if job.work_dir then
    commands[#commands + 1] = ("  local tm_dir=%s\n"):format(quote(job.work_dir))
    add(commands, 'rm -rf "$tm_dir" && mkdir -p "$tm_dir" && cd "$tm_dir"')
  end
  for _, file in ipairs(job.files) do
    add_file(commands, file)
  end
  if #job.modules > 0 then
    commands[#commands + 1] = skeleton.FIND_MODULE
  end
  for _, words in ipairs(job.modules) do
    add(commands, "module load", words)
  end
  return table.concat(commands)
end

return M
