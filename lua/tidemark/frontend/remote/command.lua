-- Carries out one command on another machine: sends its files and secrets, passes its output on,
-- and brings back what it made.
local connections = require "tidemark.frontend.remote.connection"
local copies = require "tidemark.run.store.copy"
local core = require "tidemark.core"
local folders = require "tidemark.run.store.folder"
local fs = require "tidemark.util.fs"
local inputs = require "tidemark.frontend.remote.inputs"
local lfs = require "lfs"
local problem = require "tidemark.util.problem"
local process = require "tidemark.frontend.remote.process"
local remote_runs = require "tidemark.frontend.remote.runs"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"
local text = require "tidemark.util.text"
local transfer = require "tidemark.frontend.remote.transfer"
local wires = require "tidemark.frontend.remote.wire"

local M = {}

local STDIN, STDOUT, STDERR = 0, 1, 2
local KEY_SECONDS = 0.02

---These arguments name files to read. One that is not on this machine is looked for on the other.
local INPUTS = { "recipe", "site", "references", "reparse", "files", "input", "shares", "script" }

---These variables say how output should look.
local LOOKS = { "TERM", "NO_COLOR", "COLUMNS" }

local OTHER_RECIPES = "--reload would take the recipes from where this run was started, and this "
  .. "is not that machine's copy of it; run the mended recipes anew"

local CHANGED = "the recipes here have changed since they were copied; the run goes on with the "
  .. "old ones, and `resume --reload` takes the new"

---@class RemoteCommand
---@field arguments table
---@field complete? fun(arguments: table): table  makes others from them, with the paths there
---@field takes_run? boolean  `arguments.folder` names one, or by default the newest
---@field makes_run? boolean
---@field drives? boolean  it goes on if the connection is lost
---@field reads_input? boolean

---@param value any  plain data
---@return string expression  in Lua
function M.literal(value)
  if type(value) ~= "table" then
    return ("%q"):format(value)
  end
  local fields = {}
  for key, item in tables.sorted_pairs(value) do
    fields[#fields + 1] = ("[%q]=%s"):format(key, M.literal(item))
  end
  return "{" .. table.concat(fields, ",") .. "}"
end

---Replaces each argument that names something on this machine.
---@param arguments table
---@param convert fun(given: string, path: string): string
local function map_inputs(arguments, convert)
  local function one(given)
    local is_text = type(given) == "string" and given ~= "" and given ~= "/dev/stdin"
    local path = is_text and tables.find({ given, given .. ".lua" }, fs.kind)
    return path and convert(given, fs.absolute(path)) or given
  end
  for _, name in ipairs(INPUTS) do
    local given = arguments[name]
    arguments[name] = type(given) == "table" and given[1] and tables.map(given, one) or one(given)
  end
end

---@param arguments table
---@return string[] paths, string[] values
local function inputs_of(arguments)
  local paths = {}
  map_inputs(arguments, function(given, path)
    -- A recipe is looked for in both places, as `stream` is beside a folder of that name.
    tables.extend(paths, tables.filter({ path, path .. ".lua" }, fs.kind))
    return given
  end)
  local values = tables.extend(tables.extend({}, arguments.set), arguments.value)
  for _, value in pairs(arguments.params or {}) do
    tables.extend(values, tables.map(type(value) == "table" and value or { value }, tostring))
  end
  return paths, values
end

---A base that is not on this machine is looked for on the other.
---@param gathered Inputs
---@param given string
---@return string path
local function send_base(gathered, given)
  local base = problem.attempt(folders.open, given)
  if not base then
    return given
  end
  -- The copy of a run may be out of date, and the records that are sent do not say that it is one.
  local host, record = require("tidemark.frontend.remote").host_of(base.path)
  if host and not assert(record).finished then
    require("tidemark.frontend.remote").fetch({ { given = base.path, host = host } })
  end
  gathered:add_base(base.path)
  return base.path
end

---@param ... string
---@return string output
local function stty(...)
  return text.trim(process.run({ "stty", ... }, { inherits_stdin = true }).stdout)
end

---@return boolean
local function share_one_file(first, second)
  local a, b = lfs.attributes("/proc/self/fd/" .. first), lfs.attributes("/proc/self/fd/" .. second)
  return a ~= nil and b ~= nil and a.dev == b.dev and a.ino == b.ino
end

---@class Exchange  one command's use of a connection
---@field connection SshConnection
---@field command RemoteCommand
---@field order Order
---@field runs RemoteRun[]
---@field secrets table<string, true>  that were sent
---@field has_sent? boolean  the command's files
---@field has_started? boolean  the command may be running
---@field write_failure? Problem  of its output
---@field origin table  the fields of a new run's record that say where its recipes came from
local Exchange = {}
Exchange.__index = Exchange

---@param name string
function Exchange:export(name)
  local value = os.getenv(name)
  if value then
    self.connection:ask(0, "export", name, value)
  end
end

---The other machine can name a run's secrets, so the user is told of each one that leaves.
---@param names string[]
function Exchange:send_secrets(names)
  local command = self.command
  local runs_jobs = command.drives or command.makes_run or command.reads_input
  for _, name in ipairs((runs_jobs or command.arguments.command == "fetch") and names or {}) do
    if os.getenv(name) and not self.secrets[name] then
      self.secrets[name] = true
      terminal.say(("passing the secret %s to %s"):format(name, self.connection.host))
      self:export(name)
    end
  end
end

---The files keep their whole paths below one folder there, so relative paths between them hold.
---@param gathered Inputs
---@param root? string  of a run's earlier files
---@param mode? "replace"  those of them that are not sent again are removed
function Exchange:send_inputs(gathered, root, mode)
  local connection = self.connection
  local names = table.concat(tables.map(gathered.entries, tables.field("name")), "\0") .. "\0"
  connection.wire:send("store", root or "", mode or "add", names)
  for _, entry in ipairs(gathered.entries) do
    problem.check(transfer.send(connection.wire, entry))
  end
  self.order.sources, self.has_sent = connection:ask(1, "end"), true
  self:send_secrets(tables.keys(gathered.secrets))
end

---A run reads its recipes where they were first put, so --reload replaces them there.
---@param run RemoteRun
---@param paths string[]  that this command names, such as another site
---@param values string[]
function Exchange:renew_inputs(run, paths, values)
  local record, is_reload = run.record, self.order.arguments.reload
  if not record.inputs then
    local is_copied = run.manifest:find("/%.sources/")
    return problem.check(not (is_reload and is_copied), OTHER_RECIPES, "EUSAGE")
  end
  local all = {
    inputs = tables.keys(tables.set(tables.extend(tables.merge(paths), record.inputs))),
    values = core.json.array(tables.keys(tables.set(tables.extend(values, record.values)))),
  }
  if is_reload then
    local gathered = inputs.gather(all.inputs, all.values)
    self:send_inputs(gathered, record.sources, "replace")
    all.digest = gathered:digest()
    return remote_runs.update(run, all)
  end
  local now = problem.attempt(inputs.gather, record.inputs, all.values)
  if now then
    -- The run's manifest lacks the secrets that came with a reload.
    self:send_secrets(tables.keys(now.secrets))
    terminal.say_all({ now:digest() ~= record.digest and CHANGED or nil })
  end
  if paths[1] then
    self:send_inputs(inputs.gather(paths), record.sources)
  end
  remote_runs.update(run, all)
end

---@param run RemoteRun
function Exchange:prepare_run(run)
  local arguments, record = self.order.arguments, run.record
  arguments.folder, self.runs[1], self.order.sources = record.path, run, record.sources
  self:send_secrets(core.json.decode(run.manifest).secrets)
  if self.command.drives then
    self:renew_inputs(run, inputs_of(arguments))
    remote_runs.start_copy(run)
    remote_runs.update(run, { finished = false })
    arguments.awaits_driver = not arguments.detach and record.path or nil
  end
  self.order.copies[record.path] = run.dir and fs.relative(run.dir)
end

---@param message string[]
function Exchange:note_created(message)
  local run = remote_runs.new(self.connection, wires.expect(message, "created", 2))
  run.record = tables.merge(run.record, self.origin)
  table.insert(self.runs, run)
  remote_runs.start_copy(run, self.order.new_copy)
end

---Passes output on, and input too if the command reads it, until the command has ended.
---@return integer code
function Exchange:relay()
  local wire = self.connection.wire
  local input = self.command.reads_input and core.channel.standard() or nil
  self.connection.forwards_signal = not input
  local function show(bytes)
    local _, failure = problem.attempt(terminal.write, bytes)
    -- A run goes on without its reader, as it does without --on, and so its copy is still made.
    self.write_failure = self.write_failure or failure
    if failure and not self.command.drives then
      error(failure, 0)
    end
  end
  while true do
    local message = wire:poll(input and KEY_SECONDS, show)
    if message and message[1] == "created" then
      self:note_created(message)
    elseif message then
      self.connection.forwards_signal = false
      local code, signal = wires.expect(message, "done", 2)
      if signal ~= "" and not (self.connection.signal or self.command.reads_input) then
        local format = "Tidemark's process on %s was ended by signal %s"
        problem.raise("EIO", format:format(self.connection.host, text.printable(signal)))
      end
      return math.tointeger(tonumber(code)) or 99
    elseif input then
      local bytes = input:read(0)
      -- A command that has ended takes no more input, and its code is still to be read.
      if not bytes or select(2, problem.attempt(wire.write, wire, bytes)) then
        input = wire.channel:end_output()
      end
    end
  end
end

---@param cwd string
---@return integer code
function Exchange:execute(cwd)
  local command, order, width = self.command, self.order, core.system.terminal_width
  local is_interactive = command.reads_input and width(STDIN) and width(STDOUT)
  local mode = command.drives and "drive" or command.reads_input and "input" or "read"
  order.widths = not is_interactive and { [STDOUT] = width(STDOUT), [STDERR] = width(STDERR) }
    or nil
  order.arguments = command.complete and command.complete(order.arguments) or order.arguments
  for _, name in ipairs(LOOKS) do
    self:export(name)
  end
  local streams = share_one_file(STDOUT, STDERR) and "joined" or "apart"
  local wire = self.connection.wire
  wire:send("execute", M.literal(order), cwd, is_interactive and stty("size") or mode, streams)
  self.has_started = true
  wires.expect(wire:receive(), "started", 0)
  if not is_interactive then
    return self:relay()
  end
  local settings = stty("-g")
  local _ <close> = setmetatable({}, {
    __close = function()
      stty(settings)
    end,
  })
  stty("raw", "-echo")
  return self:relay()
end

---@param gathered Inputs
---@return integer code
function Exchange:carry_out(gathered)
  local connection, order, arguments = self.connection, self.order, self.order.arguments
  local scripts, cwd = arguments.scripts, ""
  order.home = connection:ask(1, "home", connection.home)
  if self.command.takes_run then
    self:prepare_run(remote_runs.find(connection, arguments.folder))
    -- From here the run's paths are printed whole, and so can be replaced with the copy's.
    cwd = self.command.reads_input and "" or "/"
  end
  if gathered.entries[1] or scripts then
    if not self.has_sent then
      self:send_inputs(gathered)
    end
    self.origin.sources, cwd = order.sources, order.sources .. lfs.currentdir()
    map_inputs(arguments, function(given)
      return given:find("^/") and order.sources .. given or given
    end)
    if arguments.against and fs.kind(arguments.against .. "/run.json") then
      arguments.against = order.sources .. arguments.against
    end
  end
  if scripts then
    arguments.scripts = order.sources .. "/.scripts"
    order.copies[arguments.scripts] = scripts
  end
  local code = self:execute(cwd)
  if scripts and code <= problem.EXIT.FAILED then
    remote_runs.fetch_folder(connection, arguments.scripts, scripts, "always")
  end
  for _, run in ipairs(self.command.reads_input and {} or self.runs) do
    -- A look at a run that is under way need not wait for its files.
    local is_change = self.command.drives or arguments.reparse or arguments.references
    local is_look = self.command.takes_run and not is_change
    remote_runs.fetch(connection, run, is_look and "finished" or "always")
    terminal.say_all({
      self.command.drives and not arguments.quiet and copies.note(assert(run.dir)) or nil,
    })
  end
  if self.write_failure then
    error(self.write_failure, 0)
  end
  return connection.signal and problem.EXIT.INTERRUPTED or code
end

---@param failure Problem
function Exchange:explain(failure)
  local run, host, quote = self.runs[#self.runs], self.connection.host, core.template.quote
  if failure.code == "ELOST" then
    failure.message = failure.message:gsub("^the connection", "%0 to " .. host:gsub("%%", "%%%%"))
  end
  if self.connection.signal then
    failure.code = "EINTR"
  end
  if run and self.command.drives and failure.code ~= "EUSAGE" then
    local format = "%s; the run is safe there, and to go on: tidemark resume --on %s %s"
    local name = run.dir and fs.relative(run.dir) or text.printable(run.record.path)
    failure.message = format:format(failure.message, quote(self.connection.given), quote(name))
  elseif self.has_started and self.command.makes_run and failure.code == "ELOST" then
    local format = "%s; `tidemark runs --on %s` shows whether a run was started"
    failure.message = format:format(failure.message, quote(self.connection.given))
  end
end

---@param on string
---@param command RemoteCommand
---@return integer code
---@return RemoteRun[] runs  that it made or worked on
---@return string? signal  that interrupted it
function M.run(on, command)
  connections.destination(on)
  local arguments = tables.merge(command.arguments)
  local order = { arguments = arguments, on = on, copies = {} }
  if arguments.dir == "" or arguments.runs_dir == "" or arguments.scripts == "" then
    problem.usage("the name of a folder is empty")
  elseif arguments.scripts and folders.enclosing(arguments.scripts) then
    problem.usage("%s belongs to a run, which is never overwritten", arguments.scripts)
  end
  local paths, values = inputs_of(arguments)
  local gathered = inputs.gather(paths, values)
  if command.makes_run then
    order.new_copy = { dir = arguments.dir, runs_dir = arguments.runs_dir or folders.HOME }
    arguments.dir, arguments.runs_dir = nil, nil
  end
  if command.makes_run and command.drives then
    remote_runs.check_room(order.new_copy)
  end
  local origin = { inputs = paths, values = core.json.array(values), digest = gathered:digest() }
  origin = paths[1] and origin or {}
  if arguments.against then
    arguments.against = send_base(gathered, arguments.against)
  end
  local exchange = { command = command, order = order, runs = {}, secrets = {}, origin = origin }
  setmetatable(exchange, Exchange)
  local code, signal = connections.with(on, function(connection)
    exchange.connection = connection
    local ok, outcome = pcall(exchange.carry_out, exchange, gathered)
    if not ok and problem.is(outcome) then
      exchange:explain(outcome --[[@as Problem]])
    end
    return ok and outcome or error(outcome, 0)
  end)
  return code, exchange.runs, signal
end

return M
