-- Each cause of failure once, with the trials that it struck and the end of one's logs.
local blocks = require "tidemark.report.page.outline.blocks"
local labels = require "tidemark.plan.labels"
local results_of = require "tidemark.results"
local tables = require "tidemark.util.tables"
local terminal_status = require "tidemark.report.terminal.status"
local text = require "tidemark.util.text"

local M = {}

local MOST_CAUSES, MOST_POINTS, TAIL_LINES = 20, 6, 20

---@param results Results
---@param trial TrialResult
---@return { name: string, lines: string[] }[] logs  the likeliest to explain it
function M.logs(results, trial)
  local dir = results_of.path_of(results, trial)
  return dir and terminal_status.last_words(dir, trial, TAIL_LINES, true) or {}
end

---As planned, and not by where it happened to run.
---@param results Results
---@param trial TrialResult
---@return string title  of its point
function M.title(results, trial)
  local nodes = results_of.source(results, trial.run).nodes[trial.point]
  return labels.title({ member = trial.member, params = trial.params, nodes = nodes })
end

---@return string words  the first few points, by their titles
local function points_struck(results, alike)
  local struck = tables.group(alike, function(trial)
    return trial.run .. "\0" .. trial.point
  end)
  local titles = {}
  for index = 1, math.min(#struck, MOST_POINTS) do
    local first = struck[index][1]
    titles[index] = (results.run and "" or first.run .. ", ") .. M.title(results, first)
  end
  titles[#titles + 1] = #struck > MOST_POINTS and ("and %d more"):format(#struck - MOST_POINTS)
    or nil
  return table.concat(titles, "; ")
end

local function hosts_of(alike)
  local hosts = {}
  for _, trial in ipairs(alike) do
    tables.extend(hosts, trial.nodes.hosts)
  end
  return text.hosts(tables.keys(tables.set(hosts)))
end

---@param results Results
---@param alike TrialResult[]
---@return ReportBlock[]
local function cause(results, alike)
  local trial = alike[1]
  local reason = trial.reason and (" (%s)"):format(trial.reason) or ""
  local status = trial.status == "passed" and "passed with a warning" or trial.status
  local sample = ("trial %s"):format(trial.id) .. (trial.job and ", job " .. trial.job or "")
  local content = {
    blocks.heading(("%s %s%s"):format(text.plural(#alike, "trial"), status, reason)),
    blocks.facts({
      { "Points", points_struck(results, alike) },
      { "Hosts", hosts_of(alike) },
      {
        #alike > 1 and "For example" or "Which",
        trial.dir and ("%s, in %s/%s"):format(sample, trial.run, trial.dir),
      },
      { "Cause", trial.message },
    }),
  }
  for _, log in ipairs(M.logs(results, trial)) do
    table.insert(content, blocks.verbatim("The end of " .. log.name, log.lines))
  end
  return content
end

---@param results Results
---@return Section
function M.section(results)
  local failed, others = {}, {}
  for _, alike in ipairs(terminal_status.causes(results.trials)) do
    table.insert(alike[1].status == "failed" and failed or others, alike)
  end
  local title = failed[1] and "Failures" or "Warnings"
  local causes, content = tables.extend(failed, others), {}
  for index = 1, math.min(#causes, MOST_CAUSES) do
    tables.extend(content, cause(results, causes[index]))
  end
  if #causes > MOST_CAUSES then
    local more = text.plural(#causes - MOST_CAUSES, "other cause")
    table.insert(
      content,
      blocks.paragraph(("And %s; results --format csv has them all."):format(more))
    )
  end
  return { title = title, blocks = content }
end

return M
