local flags = require "tidemark.frontend.cli.flags"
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

---@param parser any
function M.declare(parser)
  flags.run_folder(parser)
  parser
    :option("--by", "How much more, such as 30m or 2h; a bare number is minutes.")
    :argname("TIME")
    :count(1)
  flags.only(parser, "trials")
  parser:option("--site", "A site file, in place of the run's."):argname("FILE")
  flags.format(parser, { "table", "json" })
end

local function limit(field)
  return function(job)
    return job[field] and units.format_time(job[field])
  end
end

local function listing(jobs)
  local grid = require "tidemark.util.grid"
  return grid.render({
    grid.column("job", jobs, tables.field("id")),
    grid.column("trials", jobs, tables.field("trials")),
    grid.column("state", jobs, tables.field("state")),
    grid.column("was", jobs, limit("old_seconds")),
    grid.column("now", jobs, limit("new_seconds")),
    grid.column("outcome", jobs, tables.field("outcome")),
  }, #jobs)
end

local function as_json(folder, report)
  local json = require("tidemark.core").json
  local blank = { old_seconds = json.null, new_seconds = json.null, message = json.null }
  local jobs = tables.map(report.jobs, function(job)
    return tables.merge(blank, job)
  end)
  return require("tidemark.report.export.json").json({
    format = 1,
    run = folder.manifest.run,
    jobs = json.array(jobs),
    notes = json.array(report.notes),
  })
end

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
    terminal.emit(as_json(folder, report))
  elseif #report.jobs > 0 then
    terminal.emit(listing(report.jobs))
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
