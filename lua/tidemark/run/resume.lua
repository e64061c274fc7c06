-- Goes on with a run as a user asks, be it new or left unfinished.
local backends = require "tidemark.backend"
local drive = require "tidemark.run.drive"
local judging = require "tidemark.run.measure.judging"
local members = require "tidemark.run.measure.members"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"

local M = {}

---@param backend string
---@param measure Measure
function M.check_detachable(backend, measure)
  if not backends.get(backend).on_slurm then
    problem.usage("--detach needs Slurm; on this machine use nohup or tmux")
  end
  for _, part in ipairs(members.parts(measure)) do
    if part.has_functions and not part.source then
      local what = "a recipe with functions in check or metrics must be in a file to detach"
      problem.usage("%s, since they are needed later", what)
    end
  end
end

---@param folder Folder
---@param options DriveOptions
---@return State state, string? trouble, string? code
function M.run(folder, options)
  local measure = folder.manifest.measure
  if options.mode == "detach" then
    M.check_detachable(folder.manifest.backend, measure)
  end
  local parts = tables.extend({ measure }, measure.members and members.parts(measure))
  for _, source in ipairs(tables.map(parts, tables.field("source"))) do
    -- An edit would have no effect, and the folder would then misreport what was run.
    local _, why_not = judging.frozen_text(folder, source)
    if why_not then
      problem.usage("this run cannot go on: %s", why_not)
    end
  end
  return drive.run(folder, options)
end

return M
