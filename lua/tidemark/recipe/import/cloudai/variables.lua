-- Reads a system's `global_env_vars` and a test's `extra_env_vars`.
local arguments = require "tidemark.recipe.import.cloudai.arguments"
local shell = require "tidemark.recipe.import.cloudai.shell"
local tables = require "tidemark.util.tables"
local writer = require "tidemark.recipe.lua.writer"

local M = {}

---@class CloudaiVariables
---@field by_name table<string, FileValue>
---@field env WrittenEntry[]
---@field params WrittenEntry[]  an axis for each variable that is swept
---@field with_code FileValue[]  those that hold shell code
---@field prologue? string  sets these in each task, where `$PATH` is the container's

local function is_code(node)
  local written, has_code = shell.unquote(node:text())
  local _, quotes = written:gsub("\\.", ""):gsub('"', "")
  if has_code and quotes % 2 == 1 then
    node:fail('this is shell code, since it has $ or `, and it has a lone "')
  end
  return has_code
end

local function value_of(node)
  return (shell.unquote(node:text()))
end

---If some values of a sweep are shell code, the others are escaped so that they stay text.
local function code_of(node)
  return is_code(node) and value_of(node) or (value_of(node):gsub('[\\"$`]', "\\%0"))
end

---@param variables CloudaiVariables
---@param node FileValue
---@return string? export
local function add(variables, node)
  local has_code = tables.any(node:one_or_items(), is_code)
  local template
  if node.kind == "list" then
    local axis = arguments.axis(node, has_code and code_of or value_of)
    table.insert(variables.params, { node.key, axis })
    template = (has_code and "{{raw(params[%q])}}" or "{{params[%q]}}"):format(node.key)
  else
    template = writer.literal(value_of(node))
  end
  if has_code then
    table.insert(variables.with_code, node)
    return ('export %s="%s"'):format(node.key, template)
  end
  table.insert(variables.env, { node.key, template })
end

---@param global FileValue  the system's table
---@param own? FileValue  a test's, which wins
---@return CloudaiVariables
function M.read(global, own)
  local variables, exports = { by_name = {}, env = {}, params = {}, with_code = {} }, {}
  local merged = own and #own:entries() > 0 and global:merged(own) or global
  for _, node in ipairs(merged:entries()) do
    if not node.key:find("^[%a_][%w_]*$") then
      node:fail("this cannot be the name of a variable")
    elseif node.key == "ENABLE_VBOOST" then
      node:warn("is only a variable here; Tidemark does not run sudo nvidia-smi boost-slider")
    end
    variables.by_name[node.key] = node
    exports[#exports + 1] = add(variables, node)
  end
  if exports[1] and merged:mentions("%${?SLURM_JOB_MASTER_NODE") then
    -- This variable is set by CloudAI, and not by Slurm.
    table.insert(exports, 1, "export SLURM_JOB_MASTER_NODE={{tm.job.head}}")
  end
  variables.prologue = exports[1] and table.concat(exports, "; ")
  return variables
end

return M
