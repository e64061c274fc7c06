local flags = require "tidemark.frontend.cli.flags"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"
local text = require "tidemark.util.text"
local units = require "tidemark.util.units"

local M = { summary = "Check what works here and what is missing, with one tiny Slurm job." }

M.examples = [[
  tidemark doctor
  tidemark doctor --dir /scratch/me/runs --partition gpu --wait 10m
  tidemark doctor --no-job --format json

It exits with 3 if a check failed, or if the test job did not end in time.]]

local EXIT = problem.EXIT

M.flags = {
  { "--dir DIR", "Where runs will be kept; by default ./tidemark-runs." },
  { "--partition NAME", "For the test job; by default the site's." },
  { "--account NAME", "For the test job; by default the site's." },
  { "--wait TIME", "When to cancel the test job.", default = "60s" },
  { "--no-job", "Submit no test job." },
  flags.SITE,
  flags.format("table", "json"),
}

local function wait_seconds(written)
  local seconds, complaint = units.time(written)
  if tonumber(written) then
    problem.usage("--wait: give the unit, as in %ss or %sm", written, written)
  elseif not seconds then
    problem.usage("--wait: %s", complaint)
  end
  return seconds
end

---Each finding is printed at once, since the test job may take a while.
local function print_finding(finding)
  local message = text.printable(finding.message)
  terminal.emit(("%-8s %-14s %s"):format(finding.status, finding.name, message))
end

---@param arguments table
---@return integer code
function M.run(arguments)
  for _, name in ipairs({ "dir", "partition", "account" }) do
    if arguments[name] and not arguments[name]:find("^%C+$") then
      problem.usage("--%s: expected text on one line", name)
    end
  end
  local as_json = arguments.format == "json"
  local site = require("tidemark.recipe.loader").site(arguments.site)
  local findings = require("tidemark.frontend.doctor").examine(site, {
    dir = arguments.dir or require("tidemark.run.store.folder").HOME,
    partition = arguments.partition,
    account = arguments.account,
    seconds = wait_seconds(arguments.wait),
    no_job = arguments.no_job,
    on_finding = as_json and function() end or print_finding,
  })
  local faults = tables.filter(findings, function(finding)
    return finding.status == "failed" or finding.status == "unknown"
  end)
  if as_json then
    require("tidemark.report.export.json").print({ ok = #faults == 0, checks = findings })
  end
  return #faults > 0 and EXIT.SURROUNDINGS_FAILED or EXIT.FINE
end

return M
