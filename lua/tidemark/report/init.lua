-- Reports for other tools and other people. Each format is one module.
local M = {}

---The first is the default.
M.FORMATS = { "html", "markdown", "text", "junit", "tensorboard" }

local IS_EXPORT = { junit = true, tensorboard = true }
local BY_ENDING = { md = "markdown", txt = "text", xml = "junit" }

---@class ReportSubject
---@field results Results  of all the runs
---@field statuses Status[]  one for each run
---@field only? string  the expression that chose the trials
---@field comparison? Comparison  with the run that --base names
---@field judging { threshold?: string, ignore?: string[] }  for runs and for hosts

---@class ReportFormat
---@field default_path string
---@field render? fun(subject: ReportSubject): string  for a format that is one file
---@field write? fun(subject: ReportSubject, path: string): string[]  for others; gives notes

---@param name? string  one of FORMATS
---@param path? string  whose ending decides, if there is no name
---@return ReportFormat
function M.format(name, path)
  name = name or BY_ENDING[(path or ""):lower():match("%.(%a+)$")] or M.FORMATS[1]
  return (require(("tidemark.report.%s.%s"):format(IS_EXPORT[name] and "export" or "page", name)))
end

return M
