-- A fixed script that starts a command on the far side of sudo, ssh or a user's executor. There it
-- drops foreign variables, takes ours from its input, where no process list shows them, and keeps
-- the deadline, since another user's process cannot be stopped from here.
local environment = require "tidemark.backend.slurm.environment"
local tables = require "tidemark.util.tables"

local M = {}

---Parts the command's output from whatever a login script printed before it.
local MARK = "--tidemark-output--"

local TIMED_OUT, KILLED, NOT_FOUND = 124, 137, 127

local function foreign_names()
  local expansions = tables.map(environment.FOREIGN_PREFIXES, function(prefix)
    return ("${!%s_@}"):format(prefix)
  end)
  return table.concat(expansions, " ")
end

-- One line, since csh cannot quote a newline. Programs are looked up before PATH can change.
local SCRIPT = table.concat({
  ("for tm_name in %s"):format(foreign_names()),
  ('do case $tm_name in %s) ;; *) unset "$tm_name" ;; esac'):format(
    table.concat(environment.KEPT, "|")
  ),
  "done",
  "tm_timeout=$(type -P timeout) || { echo timeout is not installed >&2; exit 1; }",
  ('tm_program=$(type -P -- "$2") || { echo %s; exit %d; }'):format(MARK, NOT_FOUND),
  'tm_command=("$tm_timeout" -k 1 "$1" "$tm_program" "${@:3}")',
  "cd 2>/dev/null",
  'while IFS= read -r -d "" tm_pair && [[ $tm_pair ]]; do export "$tm_pair" || exit; done',
  "echo " .. MARK,
  'exec "${tm_command[@]}"',
}, "; ")

---@param invocation Invocation
---@return string[] argv, string stdin
function M.wrap(invocation)
  local argv = { "bash", "-c", SCRIPT, "tidemark", ("%.3f"):format(invocation.timeout) }
  local input = {}
  for name, value in tables.sorted_pairs(invocation.env) do
    input[#input + 1] = name .. "=" .. value .. "\0"
  end
  tables.extend(input, { "\0", invocation.stdin })
  return tables.extend(argv, invocation.argv), table.concat(input)
end

---@param result core.ProcessResult  of the wrapped command; changed into that of the command itself
---@return "ran"|"not found"|"not reached"
function M.unwrap(result)
  local _, mark_end = result.stdout:find(MARK .. "\n", 1, true)
  if not mark_end then
    return "not reached"
  end
  result.stdout = result.stdout:sub(mark_end + 1)
  if result.code == TIMED_OUT or result.code == KILLED then
    result.timed_out = true
  elseif result.code == NOT_FOUND and result.stdout == "" then
    return "not found"
  end
  return "ran"
end

---Quotes for a login shell of any family: sh, csh and fish read this form alike.
---@param argv string[]
---@return string line
function M.shell_line(argv)
  local words = tables.map(argv, function(word)
    return "'" .. word:gsub("['\\!]", "'\\%0'") .. "'"
  end)
  return table.concat(words, " ")
end

return M
