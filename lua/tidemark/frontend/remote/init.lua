-- Decides where a command runs. With --on, or on the copy of a run, that is the other machine. A
-- command that only reads results runs here, on copies that are first brought up to date.
local fs = require "tidemark.util.fs"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"

local M = {}

-- Every command comes through here, so what only some of them need is loaded late.

local TAKES_RUN = tables.set({ "status", "logs", "cancel", "extend", "resume", "shell" })
local READS_RUNS = tables.set({ "results", "report", "compare", "baseline" })
local IS_SAME_ANYWHERE = tables.set({ "new", "import", "completion" })

---@param arguments table
local function judges_anew(arguments)
  return arguments.command == "results" and (arguments.reparse or arguments.references)
end

---A folder that does not open is left to the command, which says what is wrong with it.
---@param given? string
---@return string? dir, CopyRecord? record  if it is a copy
local function find_copy(given)
  local copies, folders = require "tidemark.run.store.copy", require "tidemark.run.store.folder"
  if not given and not fs.glob(folders.HOME, "*/" .. copies.RECORD)[1] then
    return nil
  end
  local folder = problem.attempt(folders.open, given)
  local record = folder and copies.read(folder.path)
  return record and folder.path, record
end

---@param given? string
---@return string? host  if that is the user's own copy
---@return CopyRecord? record
function M.host_of(given)
  local dir, record = find_copy(given)
  if dir and record and require("tidemark.run.store.copy").is_own(dir, record) then
    return record.host, record
  end
end

---@class RunArgument
---@field given? string
---@field host string
---@field set? fun(dir: string)

---@param arguments table
---@return RunArgument[] wanted  the runs whose copies may be out of date, or missing
local function stale_runs(arguments)
  local wanted = {}
  local function add(holder, key)
    local given = holder[key]
    local host, record = M.host_of(given)
    local is_local = arguments.on
      and given
      and fs.kind(given .. "/run.json")
      and not find_copy(given)
    host = not is_local and arguments.on or record and not record.finished and host or nil
    local function set(dir)
      holder[key] = dir
    end
    wanted[#wanted + 1] = host and { given = given, host = host, set = set } or nil
  end
  for index = 1, arguments.folders and math.max(#arguments.folders, 1) or 0 do
    add(arguments.folders, index)
  end
  for _, key in ipairs({ "base", "new" }) do
    if arguments[key] or key == "base" and arguments.by then
      add(arguments, key)
    end
  end
  return wanted
end

---@param wanted RunArgument[]
function M.fetch(wanted)
  for _, group in ipairs(tables.group(wanted, tables.field("host"))) do
    local remote_runs = require "tidemark.frontend.remote.runs"
    require("tidemark.frontend.remote.connection").with(group[1].host, function(connection)
      connection:ask(1, "home", connection.home)
      for _, argument in ipairs(group) do
        local run = remote_runs.find(connection, argument.given)
        remote_runs.start_copy(run)
        remote_runs.fetch(connection, run, "always")
        if argument.set then
          argument.set(fs.relative(assert(run.dir)))
        end
      end
    end)
  end
end

---An old copy is better than nothing, but the exit code says that it could not be renewed.
---@param arguments table
---@param run_here fun(arguments: table): integer?
---@return integer? code
local function read_runs(arguments, run_here)
  local _, failure = problem.attempt(M.fetch, stale_runs(arguments))
  if not failure then
    return run_here(arguments)
  elseif arguments.on or failure.code == "EUSAGE" then
    error(failure, 0)
  end
  terminal.say("tidemark: " .. failure.message)
  run_here(arguments)
  return problem.EXIT.SURROUNDINGS_FAILED
end

---@param arguments table
---@return boolean
local function reads_input(arguments)
  local name, files = arguments.command, arguments.files or {}
  local is_piped = name == "parse" and (#files == 0 or tables.set(files)["-"])
  return name == "shell" or name == "repl" or is_piped or arguments.input == "-"
end

---@param arguments table
---@return RemoteCommand
local function describe(arguments)
  local name = arguments.command
  local command = { arguments = arguments, takes_run = TAKES_RUN[name] }
  local starts_run = name == "run" or name == "diagnose"
  command.reads_input, command.drives = reads_input(arguments), starts_run or name == "resume"
  command.makes_run = starts_run or name == "exec" or arguments.code ~= nil
  if name == "exec" then
    arguments.script = arguments.file
    function command.complete(sent)
      return tables.merge(sent, { file = sent.script })
    end
  elseif name == "results" then
    arguments.folder, command.takes_run = arguments.folders[1], true
    if arguments.folders[2] then
      problem.usage("on another machine, --reparse and --references take one run at a time")
    end
    function command.complete(sent)
      return tables.merge(sent, { folders = { sent.folder } })
    end
  end
  return command
end

---@param arguments table
---@return string? on
local function destination_of(arguments)
  local name = arguments.command
  if arguments.on or not (TAKES_RUN[name] or judges_anew(arguments)) then
    return arguments.on
  end
  local given = arguments.folder or arguments.folders and arguments.folders[1]
  local host, record = M.host_of(given)
  local dir = find_copy(given)
  local is_live = arguments.follow or arguments.watch
  if dir and name == "logs" and not is_live and (not host or assert(record).finished) then
    return terminal.say_all({ require("tidemark.run.store.copy").note(dir) })
  elseif dir and not host and (name ~= "status" or is_live) then
    require("tidemark.run.store.copy").refuse(dir)
  end
  return host
end

---@param arguments table
---@param run_here fun(arguments: table): integer?
---@return integer? code
function M.route(arguments, run_here)
  if READS_RUNS[arguments.command] and not judges_anew(arguments) then
    return read_runs(arguments, run_here)
  end
  local on = destination_of(arguments)
  if not on then
    return run_here(arguments)
  elseif IS_SAME_ANYWHERE[arguments.command] then
    terminal.say(("`%s` is the same on any machine, so it runs here"):format(arguments.command))
    return run_here(arguments)
  end
  return (require("tidemark.frontend.remote.command").run(on, describe(arguments)))
end

return M
