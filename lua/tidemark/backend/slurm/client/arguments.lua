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
  T.required(1, executor_name) "The first item names the executor.",
  T.field("host", host) "`ssh` connects to this host, which has Slurm's commands.",
  T.field("user", user) "`ssh` logs in as this user when a call names no user.",
  T.field("port", T.integer(1)) "`ssh` connects to this port.",
  T.field("identity", T.text) "`ssh` reads the private key from this file.",
  T.field("program", T.text) "This program is run in place of `ssh` or `sudo`.",
  T.field("args", T.list(T.text)) "These arguments are passed to that program.",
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
  T.field("partition", partition) [[
    Jobs go to this partition by default, and only its nodes are counted.]],
  T.field("admin", user) [[
    `extend` runs as this user, who is an operator or administrator of Slurm.]],
  T.field("executor", executor) [[
    This says where, and as whom, the commands of Slurm run. The default is `"local"`.]],
  T.field("commands", common.programs) [[
    These paths replace Slurm's programs, for those that are not on the PATH or need a wrapper.]],
  T.field("timeout", M.span) [[
    Each command may take this long. The default is 60s, and 150s for sbatch.]],
})

M.filter = T.record("NodeFilter", {
  T.field("only", T.choice("responding", "usable")) [[
    Only the nodes that respond, or that are usable, are included.]],
  T.field("partition", partition) "This partition is used in place of the client's.",
})

local selector = T.record("JobSelector", {
  T.field("id", job_id) "The job has this id.",
  T.field("name", line) "The job has exactly this name.",
  T.field("user", user) [[
    The job belongs to this user. With `name`, the default is the executor's own user.]],
  T.field("running", T.boolean) "If true, only a running job is found.",
  T.field("cluster", prefix) "The job is on this cluster, and not on the executor's.",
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
  T.field("timeout", M.span) "The call waits at most this long. By default it has no limit.",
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
  T.required("body", body) "The job runs this script, with bash unless it starts with `#!`.",
  T.field("name", line) "The job gets this name.",
  T.field("user", user) "The executor submits the job as this user.",
  T.field("prefix", prefix) "This is the job's comment, and the start of its log's name.",
  T.field("env", T.map(variable_value, check_variable_name)) [[
    These environment variables are set for the job.]],
  T.field("dir", T.text) [[
    The job starts in this folder, which gets the log and must be on a shared disk.]],
  T.field("wait", T.boolean) [[
    If true, the call returns when the job has ended, with its `exit_code`.]],
  T.field("sbatch", T.list(T.text)) [[
    These further flags are passed to sbatch, as in `{ "--hint=nomultithread" }`.]],
}
for _, field in ipairs(request.fields) do
  local kind = field.kind.list and T.either(T.text, T.list(T.text)) or scalar
  job_rows[#job_rows + 1] = T.field(field.name, kind)(field.doc)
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
