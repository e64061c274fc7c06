-- Advice on the failures that are common in a first recipe.
local causes = require "tidemark.results.causes"
local core = require "tidemark.core"
local folders = require "tidemark.run.store.folder"
local fs = require "tidemark.util.fs"
local tables = require "tidemark.util.tables"

local M = {}

local WRONG_FOLDER = "commands start in that folder; if %s is beside the recipe, write %s"
local NESTED_SRUN = 'an srun waited for CPUs; if your script calls it, set launcher = "none"'
local REPARSE = "if the recipe is at fault, mend it and judge this output again: %s"
local MISSED =
  "it ran well, and its values count; if the bound is wrong, mend it and judge again: %s"

local BUFFERED =
  "if it only buffers its output, use `stdbuf -oL`, PYTHONUNBUFFERED=1 or `srun --unbuffered`"

local IS_STOPPED = tables.set({ "timeout", "hung" })
local IS_JUDGED = tables.set({ "missing_metric", "output_limit", "expect" })

---@param source? MeasureSource
---@return string words  for the files that were run, if they are still there
function M.recipe_words(source)
  local paths = source and (source.imported or source.path:find("%.lua$") and { source.path })
  if not paths or #tables.filter(paths, fs.kind) < #paths then
    return "RECIPE"
  end
  local words = tables.map(paths, function(path)
    return core.template.quote(fs.relative(path))
  end)
  return table.concat(words, " ")
end

---@param root string  the run folder
---@return string command
local function reparse_command(root)
  local source = folders.open(root).manifest.measure.source
  local recipe = M.recipe_words(source and not source.imported and source or nil)
  return folders.command("results --reparse " .. recipe, root)
end

---@param line string  of a program's output
---@return string? name  of a file that the program missed, but that is in the current folder
local function missed_file(line)
  if not (line:find("No such file", 1, true) or line:find("not found", 1, true)) then
    return nil
  end
  for word in line:gmatch("[%w_./+-]+") do
    if not word:find("^/") and fs.kind(word) == "file" then
      return (word:gsub("^%./", ""))
    end
  end
end

---This many lines are searched, because at a time limit Slurm adds a few lines for each node after
---srun's warning.
local SRUN_LINES = 200

---@param dir string  of an attempt
---@return boolean
local function has_stalled_srun(dir)
  return tables.any(fs.tail(dir .. "/stderr", SRUN_LINES), function(line)
    return line:find("^srun: Job %S+ step creation %a+ disabled") ~= nil
  end)
end

---@param trial TrialResult
---@param root string  the run folder
---@param output string[]  the last lines that it printed
---@return string? advice
function M.on(trial, root, output)
  if causes.missed_bound(trial) then
    local file = trial.message:match(", as set in (.-):%d+")
    local flag = file and "results --references " .. core.template.quote(file)
    return MISSED:format(flag and folders.command(flag, root) or reparse_command(root))
  elseif IS_JUDGED[trial.reason] then
    return REPARSE:format(reparse_command(root))
  elseif IS_STOPPED[trial.reason] and has_stalled_srun(root .. "/" .. trial.dir) then
    return NESTED_SRUN
  elseif trial.reason == "hung" and (#output == 0 or trial.message:find("from its start")) then
    -- What was held back may have come out when the command was stopped.
    return BUFFERED
  end
  for _, line in ipairs(trial.status == "failed" and output or {}) do
    local name = missed_file(line)
    if name then
      return WRONG_FOLDER:format(name, "{{recipe_dir}}/" .. name)
    end
  end
end

return M
