-- The types of the client's arguments, which both check a call and describe it for `help`.
local T = require "tidemark.recipe.types"
local common = require "tidemark.recipe.fields.common"
local request = require "tidemark.recipe.request"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local units = require "tidemark.util.units"

local M = {}

local word = T.either(T.text, T.number)
local scalar = T.either(T.text, T.number, T.boolean)

local function matching(base, pattern, expected)
  return T.refine(base, function(value, place)
    if not text.scalar(value):find(pattern) then
      place:fail("expected %s, got '%s'", expected, text.printable(text.scalar(value)))
    end
  end)
end

local line = matching(T.text, "^%C+$", "text on one line")
local user = matching(T.text, "^%d*[%a_][%w_.@-]*$", "a user's name")
local host = matching(T.text, "^[%w_][%w_.:@-]*$", "a host's name")
local prefix = matching(T.text, "^[%w_][%w_.+-]*$", "letters, digits and _ . + -")
local partition = matching(T.text, "^[^%c%s,][^%c%s]*$", "a partition's name")

local job_id = T.refine(word, function(value, place)
  local id = text.scalar(value)
  if not id:find("^[1-9]%d*$") and not id:find("^[1-9]%d*_%d+$") then
    place:fail('expected a job\'s id, such as 812 or "812_3"; for a name write { name = ... }')
  end
end)

---A time needs its unit, since a bare number would be minutes to Slurm but seconds to others.
M.span = T.refine(word, function(value, place)
  if tonumber(value) then
    place:fail('give the unit, as in "%ss" or "%sm"', value, value)
  end
  place:check(units.time(value))
end, "a time with its unit")

local executor_name = T.choice("local", "sudo", "ssh")

local executor_table = T.record("Executor", {
  { 1, executor_name, "Which executor.", required = true },
  { "host", host, "For ssh: a host that has Slurm's commands." },
  { "user", user, "For ssh: whom to log in as when a call names no user." },
  { "port", T.integer(1), "For ssh: the port." },
  { "identity", T.text, "For ssh: the file of the private key." },
  { "program", T.text, "The path of `ssh` or `sudo`." },
  { "args", T.list(T.text), "Further arguments for it." },
})

local executor = T.refine(T.either(executor_name, executor_table, T.func), function(value, place)
  if type(value) ~= "table" then
    value = { value }
  end
  if value[1] == "ssh" and not value.host then
    place:fail('ssh needs a host: { "ssh", host = "NAME" }')
  end
  for _, name in ipairs({ "host", "user", "port", "identity" }) do
    if value[name] and value[1] ~= "ssh" then
      place:at(name):fail("only ssh takes this field")
    end
  end
end)

M.client = T.record("SlurmOptions", {
  { "partition", partition, "Where jobs go by default, and whose nodes are counted." },
  { "admin", user, "A Slurm operator or administrator, as whom `extend` runs." },
  { "executor", executor, '"local", "sudo", `{ "ssh", host = ... }` or a function.' },
  { "commands", common.programs, "Programs that are not on the PATH, or wrappers for them." },
  { "timeout", M.span, "The deadline of each command; by default 60s, and 150s for sbatch." },
})

M.filter = T.record("NodeFilter", {
  { "only", T.choice("responding", "usable"), "Leaves out the other nodes." },
  { "partition", partition, "In place of the client's." },
})

local selector = T.record("JobSelector", {
  { "id", job_id, "The job's id." },
  { "name", line, "The job's exact name." },
  { "user", user, "Its owner; with a name, by default the executor's own user." },
  { "running", T.boolean, "Passes over jobs that are not running." },
  { "cluster", prefix, "Another cluster than the executor's." },
})
M.selector = selector

---The jobs that the client has returned are remembered, since they may come back as selectors.
---@type table<table, true>
M.returned = setmetatable({}, { __mode = "k" })

---@param given any  an id, a selector, or a job that the client returned
---@param place Place
---@return JobSelector
function M.to_selector(given, place)
  if M.returned[given] then
    return { id = given.id, user = given.user, cluster = given.cluster }
  end
  T.check(T.either(job_id, selector), given, place)
  if type(given) ~= "table" then
    given = { id = given }
  elseif not given.id and not given.name then
    place:fail("give the job's id or its name")
  end
  return tables.merge(given, { id = given.id and text.scalar(given.id) })
end

M.wait = T.record("WaitOptions", {
  { "timeout", M.span, "When to give up waiting; by default never." },
})

local variable_value = T.refine(scalar, function(value, place)
  if tostring(value):find("\0", 1, true) then
    place:fail("a variable cannot hold a NUL byte")
  elseif value == false then
    place:fail('a variable cannot be unset here; do that in the body, or write "false"')
  end
end)

local function check_variable_name(name, place)
  if not name:find("^[%a_][%w_]*$") then
    place:fail("this name may have only letters, digits and _, and no digit first")
  elseif name:find("^SBATCH_") or name:find("^SLURM_CONF") or name == "SLURM_CLUSTERS" then
    place:fail("sbatch itself would obey this; set a resource, or export it in the body")
  end
end

local body = T.refine(T.text, function(script, place)
  if not script:find("%S") then
    place:fail("the script is empty")
  end
end)

local job_rows = {
  { "body", body, "The script; bash unless it starts with `#!`.", required = true },
  { "name", line, "The job's name." },
  { "user", user, "Who submits it, through the executor." },
  { "prefix", prefix, "The job's comment, and the start of its log's name." },
  { "env", T.map(variable_value, check_variable_name), "Variables for the job." },
  { "dir", T.text, "Its working folder, which gets the log and must be on a shared disk." },
  { "wait", T.boolean, "Return when it has ended, with `exit_code`." },
  { "sbatch", T.list(T.text), 'Any other flags, such as `{ "--hint=nomultithread" }`.' },
}
for _, field in ipairs(request.fields) do
  local kind = field.kind.list and T.either(T.text, T.list(T.text)) or scalar
  job_rows[#job_rows + 1] = { field.name, kind, field.doc }
end

M.job = T.record("JobFields", job_rows, {
  script = "did you mean 'body'?",
  run = "did you mean 'body'?",
  mem = "did you mean 'memory'?",
  nodes = "did you mean 'count'?",
  ntasks = "did you mean 'tasks'?",
  time_limit = "did you mean 'time'?",
  resources = "write them beside body, as in { body = ..., time = ... }",
})

---@param fields table  with resources as users write them
---@param place Place
---@return Request
function M.to_request(fields, place)
  local wanted = { sbatch = fields.sbatch }
  for _, field in ipairs(request.fields) do
    if fields[field.name] ~= nil then
      local value = place:at(field.name):check(field.kind.parse(fields[field.name]))
      wanted[field.name] = value or nil
    end
  end
  for index, flag in ipairs(fields.sbatch or {}) do
    place:at("sbatch"):at(index):check(request.check_flag(flag))
  end
  local name, message = request.contradiction(wanted)
  if name then
    place:at(name):fail("%s", message)
  end
  return wanted
end

return M
