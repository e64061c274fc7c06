-- The option `on` of `tm.run`, and the methods of a run that is on another machine.
local commands = require "tidemark.frontend.remote.command"
local copies = require "tidemark.run.store.copy"
local core = require "tidemark.core"
local folders = require "tidemark.run.store.folder"
local problem = require "tidemark.util.problem"
local remote = require "tidemark.frontend.remote"
local tables = require "tidemark.util.tables"

local M = {}

---@param value any
---@return boolean
local function is_plain(value)
  if type(value) ~= "table" then
    return type(value) ~= "function" and type(value) ~= "userdata"
  end
  for _, item in pairs(value) do
    if not is_plain(item) then
      return false
    end
  end
  return not getmetatable(value)
end

---@param on string
---@param command RemoteCommand  whose arguments are the options, and the recipe or the folder
---@param call string  in Lua, with %s for the recipe or the folder, and then for the options
---@return RemoteRun[]
local function execute(on, command, call)
  for name, value in tables.sorted_pairs(command.arguments) do
    if not is_plain(value) then
      problem.usage("`%s` goes to %s, so it must be text, numbers or plain tables", name, on)
    end
  end
  function command.complete(sent)
    local options = tables.merge(sent)
    options.recipe, options.folder, options.awaits_driver, options.on = nil, nil, nil, nil
    local written =
      call:format(commands.literal(sent.recipe or sent.folder), commands.literal(options))
    local code = ("do assert(%s) end"):format(written)
    return { code = code, awaits_driver = sent.awaits_driver, quiet = sent.quiet }
  end
  local code, runs, signal = commands.run(on, command)
  if signal then
    core.signals.raise(signal --[[@as "INT"]])
  elseif code ~= problem.EXIT.FINE then
    local kind = code == problem.EXIT.BAD_INPUT and "EUSAGE" or "EREMOTE"
    problem.raise(kind, ("the call failed on %s, as the message above says"):format(on))
  end
  return runs
end

---@param recipe any
---@param options table  with `on`
---@param name? string  of the function of `tm` that starts the run, by default "run"
---@return Folder copy
function M.run(recipe, options, name)
  name = name or "run"
  if type(recipe) ~= "string" and (recipe or name == "run") then
    local advice = "with `on`, give the name of the recipe's file or folder, which is copied"
    problem.usage("tm.%s: %s", name, advice)
  end
  local arguments = tables.merge(options, { recipe = recipe })
  local command = { arguments = arguments, makes_run = true, drives = true }
  return folders.open(execute(options.on, command, "tm." .. name .. "(%s, %s)")[1].dir)
end

local CALLS = {
  wait = "tm.open(%s):wait(%s)",
  resume = "tm.open(%s):resume(%s)",
  cancel = "tm.open(%s):cancel((%s).only)",
  watch = "tm.open(%s):status(%s)",
  logs = "tm.open(%s):logs(%s)",
  results = "tm.open(%s):results(%s)",
}

---Calls a method of the run itself, and then brings its copy up to date.
---@param folder Folder  the copy
---@param name "wait"|"resume"|"cancel"|"status"|"watch"|"logs"|"results"
---@param options table
---@return boolean is_called  false if the copy is not the user's own
function M.call(folder, name, options)
  local host, record = remote.host_of(folder.path)
  if not host and (options.watch or options.follow) then
    copies.refuse(folder.path)
  elseif not host then
    return false
  elseif name == "status" or name == "results" and not (options.reparse or options.references) then
    local is_current = name == "results" and assert(record).finished
    remote.fetch(is_current and {} or { { given = folder.path, host = host } })
  else
    local arguments = tables.merge(options, { folder = folder.path })
    local drives = name == "wait" or name == "resume"
    execute(host, { arguments = arguments, takes_run = true, drives = drives }, CALLS[name])
  end
  folder.manifest, folder.frozen, folder.declared = folders.open(folder.path).manifest, nil, nil
  return true
end

return M
