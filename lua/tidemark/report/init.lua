-- The formats of `tidemark report`. Only the one that is asked for is loaded.
local tables = require "tidemark.util.tables"

local M = {}

---The first format is the default.
M.FORMATS = { "html", "markdown", "text", "junit", "tensorboard" }

local BY_ENDING = { md = "markdown", txt = "text", xml = "junit" }

---@class ReportSubject
---@field results Results  of all the runs
---@field statuses Status[]  one for each run
---@field left_out? string[]  a sentence on each damaged run of a history
---@field title? string
---@field notes string[]  the user's own paragraphs
---@field only? string|true  set if some trials are left out: the expression, if it can be shown
---@field withheld_metrics? integer  by --no-costs
---@field comparison? Comparison  with the run that --base names
---@field compare_options { threshold?: string, ignore?: string[] }  for runs and for hosts

---@class ReportFormat
---@field default_path string
---@field render? fun(subject: ReportSubject): string  for a format that is one file
---@field write? fun(subject: ReportSubject, path: string): string[]  for others; gives notes

---@param name? string  one of FORMATS
---@param path? string  whose ending decides, if there is no name
---@return ReportFormat
function M.format(name, path)
  name = name or BY_ENDING[(path or ""):lower():match("%.(%a+)$")] or M.FORMATS[1]
  if name == "markdown" or name == "text" then
    return require("tidemark.report.page.text")[name]
  end
  return (require("tidemark.report." .. (name == "html" and "page." or "export.") .. name))
end

---@param acceptance Acceptance
---@param results Results  of its run
---@param subject ReportSubject
---@return NodeVerdict[] nodes  all, or with --only those of the trials that it keeps
function M.shown_nodes(acceptance, results, subject)
  local is_shown = tables.set(tables.flat_map(results.trials, function(trial)
    return trial.nodes.hosts
  end))
  return tables.filter(acceptance.nodes, function(node)
    return not subject.only or is_shown[node.host]
  end)
end

return M
