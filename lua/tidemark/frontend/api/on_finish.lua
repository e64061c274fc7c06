-- Runs a site's `on_finish` command, once for each time that a run comes to its end.
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local problem = require "tidemark.util.problem"
local runs = require "tidemark.frontend.api.run"
local status_text = require "tidemark.report.terminal.status"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"
local text = require "tidemark.util.text"
local units = require "tidemark.util.units"
local verdicts = require "tidemark.frontend.api.verdict"

local M = {}

local QUOTED_LINES = 5

---The output goes to a file, since stdout may be carrying JSON and nobody may be reading stderr.
local WITH_LOG = { "bash", "-c", 'exec >"$1" 2>&1; cd "$2" && exec "${@:3}"', "on_finish" }

---A run can only end again after a revision or a further submission, so those name the ending. Of
---several processes only one can make its folder, even on NFS.
---@param folder Folder
---@param state State
---@return string? dir  nil if another process has made it
local function claim(folder, state)
  local dir = ("%s/logs/on_finish.%d.%d"):format(folder.path, folder.revision or 0, state.submitted)
  local made, message, code = core.system.mkdir(dir)
  problem.check(made or code == "EEXIST", message, code)
  return made and dir or nil
end

---@param folder Folder
---@param state State
---@param command FrozenOnFinish
local function run_once(folder, state, command)
  local dir = claim(folder, state)
  if not dir then
    return
  end
  local status, log = runs.describe(folder, nil, state), dir .. "/output"
  local verdict = verdicts.of(folder, status)
  local argv = tables.extend(tables.merge(WITH_LOG), { log, command.dir })
  tables.extend(tables.extend(argv, command.argv), { folder.path, verdict })
  local variables = { TIDEMARK_RUN_DIR = folder.path, TIDEMARK_VERDICT = verdict }
  local child <close> = problem.check(core.process.spawn(argv, {
    env = tables.merge(core.system.environment(), variables),
    stdin = ("%s\nkept in %s\n"):format(status_text.report(status), text.printable(folder.path)),
    timeout = command.seconds,
  }))
  while not child:result() do
    core.process.wait({ child })
  end
  local ending = assert(child:result())
  if ending.timed_out or ending.code ~= 0 then
    local what = ending.timed_out and "it was stopped after " .. units.format_time(command.seconds)
      or "it exited with " .. ending.code
    local lines = { ("%s; its output is in %s"):format(what, fs.relative(log)) }
    tables.extend(lines, fs.tail(log, QUOTED_LINES))
    problem.raise("EIO", table.concat(tables.map(lines, text.printable), "\n  | "))
  end
end

---The caller must have released the run's lease, since the command may well read the run.
---@param folder Folder  whose site has the command
---@param state State  of a run that has ended
function M.run(folder, state)
  -- A copy, or another user's folder, could name any program.
  if not folder:is_own() then
    return terminal.say("on_finish is not run, since you did not make this run in this folder")
  end
  local _, failure = problem.attempt(run_once, folder, state, folder.manifest.site.on_finish)
  terminal.say_all({ failure and "tidemark: on_finish failed: " .. failure.message })
end

return M
