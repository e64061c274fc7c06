local core = require "tidemark.core"
local flags = require "tidemark.frontend.cli.flags"
local json = require "tidemark.report.export.json"
local listings = require "tidemark.report.terminal.listings"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"
local text = require "tidemark.util.text"
local units = require "tidemark.util.units"

local M = { summary = "Give a run's unfinished Slurm jobs more time." }

M.examples = [[
  tidemark extend --by 30m
  tidemark extend tidemark-runs/hpl-20270104-101500 --by 2h --only 'nodes.count > 4'

You may extend your jobs while they are pending; running ones take a Slurm operator.
A packed trial, a recipe's `timeout` and a step's `time` have limits of their own, which stay.]]

local EXIT = problem.EXIT

M.flags = {
  flags.RUN,
  { "--by TIME", "How much more, such as 30m or 2h; a bare number is minutes.", count = 1 },
  flags.only("trials"),
  { "--site FILE", "A site file, in place of the run's." },
  flags.format("table", "json"),
}

---@param arguments table
---@return integer code
function M.run(arguments)
  local seconds, complaint = units.time(arguments.by)
  if not seconds then
    problem.usage("--by: %s", complaint)
  end
  local folder = require("tidemark.run.store.folder").open(arguments.folder)
  local ids = require("tidemark.frontend.api.run").select(folder, arguments.only)
  local options = { ids = ids, site = arguments.site }
  local report = require("tidemark.run.extend").run(folder, assert(seconds), options)

  if arguments.format == "json" then
    local jobs = json.list(report.jobs, "old_seconds new_seconds message")
    json.print({ run = folder.manifest.run, jobs = jobs, notes = core.json.array(report.notes) })
  elseif #report.jobs > 0 then
    terminal.emit(listings.extended(report.jobs))
  else
    terminal.say(folder.manifest.run .. " has no unfinished job to extend")
  end
  for _, note in ipairs(report.notes) do
    terminal.say("note: " .. note)
  end
  local missed = tables.filter(report.jobs, tables.field("message"))
  for _, alike in ipairs(tables.group(missed, tables.field("message"))) do
    terminal.say(
      ("tidemark: %s not extended: %s"):format(text.plural(#alike, "job"), alike[1].message)
    )
  end
  return #missed > 0 and EXIT.SURROUNDINGS_FAILED or EXIT.FINE
end

return M
