local core = require "tidemark.core"
local flags = require "tidemark.frontend.cli.flags"
local folders = require "tidemark.run.store.folder"
local json = require "tidemark.report.export.json"
local labels = require "tidemark.plan.labels"
local logs = require "tidemark.results.logs"
local runs = require "tidemark.frontend.api.run"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"
local text = require "tidemark.util.text"

local M = { summary = "Show what trials printed." }

M.examples = [[
  tidemark logs
  tidemark logs --only 'status == "failed"' --tail 20
  tidemark logs --only 'id == 7' --file stdout]]

local function rank_number(word)
  local number = word:find("^%d+$") and math.tointeger(tonumber(word))
  return number or nil, ("'%s' is not a whole number from 0 up"):format(word)
end

M.flags = {
  flags.RUN,
  flags.only("trials"),
  { "--file NAME", "Only this file of each trial, such as stdout." },
  { "--rank N", "Only what this rank printed.", convert = rank_number },
  { "--tail N", "Only the last lines of each file.", convert = flags.positive },
  flags.format("table", "json"),
}

local function print_json(results, found, tail)
  local entries = tables.map(found, function(log)
    return { trial = log.trial.id, file = log.name, path = log.path, text = logs.text(log, tail) }
  end)
  json.print({ run = results.run, logs = core.json.array(entries) })
end

local function show_with_heading(log, tail)
  local trial = log.trial
  local title = text.printable(labels.title(trial))
  local name = log.part and ("%s, rank %d"):format(log.name, log.part.rank) or log.name
  terminal.emit(("==> trial %s (%s): %s/%s <=="):format(trial.id, title, trial.dir, name))
  local last_byte = "\n"
  logs.read(log, tail, function(block)
    terminal.write(block)
    last_byte = block:sub(-1)
  end)
  if last_byte ~= "\n" then
    terminal.write("\n")
  end
end

---@param arguments table
function M.run(arguments)
  local results = runs.read(folders.open(arguments.folder), arguments.only)
  local found = arguments.rank and logs.find_rank(results, arguments.rank, arguments.file)
    or logs.find(results, arguments.file)
  if arguments.format == "json" then
    print_json(results, found, arguments.tail)
  elseif #results.trials == 0 then
    terminal.say("no trial matches")
  elseif #found == 0 and arguments.rank then
    terminal.say("no trial that has ended had several ranks and output of rank " .. arguments.rank)
  elseif #found == 0 and arguments.file then
    terminal.say("no trial has a file " .. arguments.file)
  elseif #found == 0 then
    terminal.say("nothing has been printed")
  elseif #found == 1 and arguments.file then
    logs.read(found[1], arguments.tail, terminal.write)
  else
    for _, log in ipairs(found) do
      show_with_heading(log, arguments.tail)
    end
  end
end

return M
