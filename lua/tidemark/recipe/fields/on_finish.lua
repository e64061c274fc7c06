-- The site's field `on_finish`, and the form in which a run keeps it.
local T = require "tidemark.recipe.types"
local common = require "tidemark.recipe.fields.common"
local core = require "tidemark.core"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local units = require "tidemark.util.units"

local M = {}

local DEFAULT_TIME = "60s"

local command = T.refine(common.command, function(value, place)
  local written = text.brief(value)
  if written:find("{{%s*[%a_][%w_.]*%s*}}") then
    place:fail('is no template; the run\'s folder is "$1", and its verdict "$2"')
  elseif written:find("\0") then
    place:fail("a command cannot hold a NUL byte")
  end
end)

local time = T.refine(common.span, function(value, place)
  place:check(units.time(value))
end)

local with_time = T.record("OnFinish", {
  T.required("run", command) "This is the command.",
  T.field("time", time) "The command is stopped after this long. The default is 60s.",
})

M.field = T.field("on_finish", T.either(command, with_time)) [[
  This command runs once when a run has ended, for example to send mail. A string is a bash script,
  and a list is a program with its arguments. It gets the run's folder and verdict as arguments,
  and a summary on stdin.]]

---@class FrozenOnFinish
---@field argv string[]  to which the folder and the verdict are added
---@field dir string  of the site's file, where the command starts
---@field seconds number

---@param given string|table  the field's value
---@param place Place  of the site
---@return FrozenOnFinish
function M.freeze(given, place)
  local fields = type(given) == "table" and given.run and given or { run = given }
  local argv = fields.run
  if type(argv) == "string" then
    -- A script that is only the name of a program would not pass its arguments on.
    local program = argv:match("^%s*([%w_./~+-]+)%s*$")
    argv = { "bash", "-ec", program and program .. ' "$@"' or argv, "on_finish" }
  end
  return {
    argv = core.json.array(tables.map(argv, text.scalar)),
    dir = place:dir(),
    seconds = assert(units.time(fields.time or DEFAULT_TIME)),
  }
end

return M
