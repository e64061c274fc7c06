-- Writes a hook as the steps of a setup or a teardown. The hooks `pre_test` and `post_test` name
-- scenarios whose tests run inside each job, on its own nodes.
local fields = require "tidemark.workloads.fields"
local inputs = require "tidemark.recipe.import.cloudai.inputs"
local placement = require "tidemark.recipe.import.cloudai.placement"
local shell = require "tidemark.recipe.import.cloudai.shell"
local tables = require "tidemark.util.tables"
local tests = require "tidemark.recipe.import.cloudai.test"
local text = require "tidemark.util.text"
local writer = require "tidemark.recipe.lua.writer"

local M = {}

local IGNORED_IN_HOOK_TEST = "git_repos nsys predictor " .. tests.AGENT_FIELDS
local IGNORED_IN_HOOK_CASE = "num_nodes nodes exclude_nodes iterations dependencies"

---@param test CloudaiTest
local function check(test)
  if not test.template.hook then
    local template = test.root:at("test_template_name")
    template:fail("%s cannot be a hook; only NcclTest and Sleep can", template:text())
  elseif test.is_swept then
    test.root:fail("a hook runs once, so it cannot sweep a list")
  end
  test.root:only(IGNORED_IN_HOOK_TEST):warn_of_each("has no effect in a hook")
  test.case:only(IGNORED_IN_HOOK_CASE):warn_of_each("has no effect in a hook")
end

---The job's variables are those of the case, so the hook sets the system's and its own on top.
---@param test CloudaiTest
---@param words string[]
local function script_of(test, words)
  local commands = tables.map(tables.keys(test.variables.by_name), function(name)
    local value, is_code = shell.unquote(test.variables.by_name[name]:text())
    return not is_code and ("export %s=%s"):format(name, fields.word(value)) or nil
  end)
  commands[#commands + 1] = test.variables.prologue
  commands[#commands + 1] = "exec " .. table.concat(tables.map(words, fields.word), " ")
  return table.concat(commands, "; ")
end

---@param test CloudaiTest
---@param command CloudaiHookCommand
---@param context CloudaiContext
local function step_of(test, command, context)
  local args = {}
  if command.is_mpi then
    -- The tasks are counted anew, since the job's own count may be that of nixlbench.
    local per_node = context.tasks_per_node
    args[1] = ("--ntasks={{tm.nodes.count * %d}}"):format(per_node)
    args[2] = "--ntasks-per-node=" .. per_node
  end
  tables.extend(args, test.srun_args)
  local container = command.image
    and writer.record({
      { "image", command.image },
      { "mounts", inputs.mounts(test, context.system) },
    })
  return writer.record({
    { "run", script_of(test, command.words) },
    { "on", command.is_mpi and "tasks" or nil },
    { "container", container or false },
    { "mpi", command.is_mpi and context.mpi or nil },
    { "srun_args", args[1] and args },
  })
end

local PRINTED_SO_OFTEN = "count=$(grep -c %s setup.log) || :; ((count == %d))"
local REACHES = [[awk -F: '/%s/ { last = $NF } END { exit !(last + 0 >= %s) }' setup.log]]

---@param condition string  a shell command
---@param complaint string
---@return Written step  which fails with the complaint unless the command succeeds
local function checking_step(condition, complaint)
  local script = ("%s || { echo %s; exit 1; }"):format(condition, fields.word(complaint))
  return writer.record({ { "run", script }, { "container", false } })
end

---A pre-test's output is checked, as in CloudAI, since it can exit with 0 and print no result.
---@param command CloudaiHookCommand
---@param count integer  of the pre-tests so far that print its label
---@return Written[] steps
local function result_checks(command, count)
  local label = command.result_label --[[@as string]]
  local missing = ("the pre-test did not print %s once"):format(label)
  local steps = { checking_step(PRINTED_SO_OFTEN:format(fields.word(label), count), missing) }
  if command.least then
    local least = text.scalar(command.least:number())
    local too_low = ("the pre-test's %s is below %s"):format(label, least)
    steps[2] = checking_step(REACHES:format(label, least), too_low)
  end
  return steps
end

---@param reference FileValue  the hook's name
---@param scenario CloudaiFile
---@param context CloudaiContext
---@return Written[]? steps, number seconds
function M.of(reference, scenario, context)
  if not reference:text() then
    return nil, 0
  end
  local hook = context.library:resolve("scenario", reference, scenario)
  hook.root:warn_of_others("name Tests", "pre_test post_test job_status_check sol_path reports")
  local steps, seconds, counts = {}, 0, {}
  for _, case in ipairs(hook.root:at("Tests"):items()) do
    local test = tests.of_case(case, hook, context)
    check(test)
    local command = test.template.hook(test)
    steps[#steps + 1] = step_of(test, command, context)
    seconds = seconds + (placement.seconds(case:at("time_limit")) or 0)
    local label = command.result_label
    if label and reference.key == "pre_test" then
      counts[label] = (counts[label] or 0) + 1
      tables.extend(steps, result_checks(command, counts[label]))
    elseif command.least then
      command.least:warn("has no effect in a post-test")
    end
  end
  return steps[1] and steps, seconds
end

return M
