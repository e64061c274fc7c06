-- Writes the bash of a job script's head: commands, functions, and variables that hold scripts.
local core = require "tidemark.core"

local M = {}

local quote = core.template.quote

---The width leaves room for what may follow a command, such as " &&".
local WIDTH = 95

---Breaks a long command into lines, indented to stand in a function.
---@param words string[]  pieces of shell code, none of which is broken
---@return string command
function M.command(words)
  local lines, line = {}, "  " .. words[1]
  for index = 2, #words do
    local word = words[index]
    if #line + 1 + #word > WIDTH then
      lines[#lines + 1] = line
      line = "    " .. word
    else
      line = line .. " " .. word
    end
  end
  lines[#lines + 1] = line
  return table.concat(lines, " \\\n")
end

---@param commands string[]
---@param ... string  the pieces of a command to add
function M.add(commands, ...)
  commands[#commands + 1] = M.command({ ... })
end

---@param name string
---@param commands string[]  from `command`; each runs only if the one before it has succeeded
---@return string definition  of a function
function M.define(name, commands)
  local body = commands[1] and table.concat(commands, " &&\n") or "  :"
  if #name + #body < WIDTH - 4 and not body:find("\n", 1, true) then
    return name .. "() {" .. body:sub(2) .. "; }\n"
  end
  return name .. "() {\n" .. body .. "\n}\n"
end

---A script that has apostrophes goes into a here-document, where it stands as it was written. In
---quotes, a value that is quoted already would be quoted twice. The document adds a newline.
---@param variable string
---@param script string
---@return string assignment
function M.assign(variable, script)
  -- Control characters must be escaped: sbatch refuses a carriage return, and bash may drop others.
  if not script:find("'", 1, true) or script:find("[\1-\8\11-\31\127]") or script:find("\\$") then
    return variable .. "=" .. quote(script) .. "\n"
  end
  local lines, delimiter = "\n" .. script:gsub("\n$", "") .. "\n", "END"
  while lines:find("\n" .. delimiter .. "\n", 1, true) do
    delimiter = delimiter .. "_"
  end
  return ("mapfile -d '' %s <<'%s' || exit%s%s\n"):format(variable, delimiter, lines, delimiter)
end

---Does the same for code that goes on the first line of a script, and so must not add a line.
---@param variable string
---@param code string
---@return string assignment
function M.assign_prefix(variable, code)
  local assignment = M.assign(variable, code)
  if assignment:find("^mapfile") then
    return assignment .. ("%s=${%s%%?}\n"):format(variable, variable)
  end
  return assignment
end

return M
