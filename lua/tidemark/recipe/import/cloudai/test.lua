-- Reads a test of CloudAI, with the fields of the scenario's case that runs it laid over its own.
local arguments = require "tidemark.recipe.import.cloudai.arguments"
local systems = require "tidemark.recipe.import.cloudai.system"
local tables = require "tidemark.util.tables"
local variables = require "tidemark.recipe.import.cloudai.variables"

local M = {}

---@class CloudaiCommand  what a template makes of a test
---@field fields WrittenEntry[]
---@field params? WrittenEntry[]
---@field image? string
---@field has_own_image? boolean  among its fields
---@field is_mpi? boolean

---@class CloudaiHookCommand
---@field words string[]
---@field image? string
---@field is_mpi? boolean
---@field result_label? string  what it prints when it has run to its end
---@field least? FileValue  a bound on the number after that label

---@class CloudaiTemplate
---@field maker string  the function that makes its recipe
---@field ignored? string  fields of a test that it cannot use
---@field metrics? table<string, string>  for agents
---@field places_tasks? boolean
---@field command? fun(test: CloudaiTest, placement: CloudaiPlacement): CloudaiCommand
---@field hook? fun(test: CloudaiTest): CloudaiHookCommand

---@class CloudaiTest
---@field root FileValue  the test's fields, with the case's on top
---@field case FileValue  the rest of the case
---@field template CloudaiTemplate
---@field arguments CloudaiArgument[]
---@field variables CloudaiVariables
---@field srun_args string[]
---@field reservation? string
---@field is_swept boolean

local TEMPLATES = { NIXLBench = "nixl", NcclTest = "nccl", Sleep = "sleep" }

M.AGENT_FIELDS = "agent agent_steps agent_metrics agent_reward_function agent_config"

local TEST_FIELDS = M.AGENT_FIELDS
  .. [[ name description test_template_name cmd_args dse_excluded_args extra_env_vars
  extra_cmd_args extra_container_mounts git_repos nsys predictor]]
local IGNORED_TEST_FIELDS = "env_params training_report"

---A case may also have every field of a test.
local CASE_FIELDS = [[id test_name num_nodes nodes exclude_nodes time_limit iterations dependencies
  extra_srun_args ]] .. TEST_FIELDS
local IGNORED_CASE_FIELDS = "weight sol ideal_perf " .. IGNORED_TEST_FIELDS

---@param root FileValue
---@return CloudaiTemplate
local function template_of(root)
  local node = root:need("test_template_name")
  local name = node:text()
  if not TEMPLATES[name] then
    node:fail("the template '%s' is not supported; only NIXLBench, NcclTest and Sleep are", name)
  end
  local template = require("tidemark.recipe.import.cloudai.templates." .. TEMPLATES[name])
  root:only(template.ignored or ""):warn_of_each("has no effect on %s", name)
  return template
end

---@return CloudaiTest
local function complete(root, case, context)
  local test = { root = root, case = case, template = template_of(root) }
  test.arguments = arguments.of(root)
  test.variables =
    variables.read(context.system.root:at("global_env_vars"), root:at("extra_env_vars"))
  local own, reservation =
    systems.srun_arguments(case:at("extra_srun_args"), test.variables.by_name)
  test.srun_args = tables.extend(tables.extend({}, context.system.srun_args), own)
  test.reservation = reservation
  test.is_swept = #test.variables.params > 0 or tables.any(test.arguments, tables.field("is_swept"))
  return test
end

---@param file CloudaiFile
---@param context CloudaiContext
---@return CloudaiTest
function M.alone(file, context)
  file.root:warn_of_others(TEST_FIELDS, IGNORED_TEST_FIELDS)
  return complete(file.root, file.root:only(""), context)
end

---@param case FileValue
---@param scenario CloudaiFile
---@param context CloudaiContext
---@return CloudaiTest
function M.of_case(case, scenario, context)
  case:warn_of_others(CASE_FIELDS, IGNORED_CASE_FIELDS)
  local own, name = case:only(TEST_FIELDS), case:find("test_name")
  if not name and not case:find("test_template_name") then
    case:fail("give test_name, or write the test here, with its test_template_name")
  elseif not name then
    return complete(own, case, context)
  elseif case:find("test_template_name") then
    case:at("test_template_name"):fail("the test that test_name names has its template; keep one")
  end
  local difference = "CloudAI takes this only in a test's own file; here it is merged like the rest"
  case:only("extra_cmd_args predictor"):warn_of_each(difference)
  local base = context.library:resolve("test", case:at("test_name"), scenario).root
  base:warn_of_others(TEST_FIELDS, IGNORED_TEST_FIELDS)
  return complete(base:merged(own), case, context)
end

return M
