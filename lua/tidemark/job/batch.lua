-- Writes the script that goes to sbatch. It only hands each array element to its points' scripts.
local core = require "tidemark.core"
local runtime = require "tidemark.job.runtime"
local shell = require "tidemark.job.shell"
local tables = require "tidemark.util.tables"

local M = {}

local quote = core.template.quote

---bash reads a script faster with no locale. The script keeps both variables from its commands.
local WITHOUT_LOCALE = "\n[[ $LC_ALL ]] || export LC_ALL=C TIDEMARK_NO_LOCALE=1\n"

---@class Launch  what starts one attempt; paths are inside the run folder
---@field script string
---@field dir string
---@field trial integer|string
---@field repetition integer
---@field attempt integer
---@field after string[]  folders of attempts that must have passed

---@param launch Launch
---@return string[] arguments  for bash
function M.arguments(launch)
  local numbers = tables.map({ launch.trial, launch.repetition, launch.attempt }, tostring)
  return tables.extend({ "-p", launch.script, launch.dir }, numbers)
end

---@param launch Launch
---@param starter string  shell code that takes the arguments for bash
---@return string command  which starts it if what it needs has passed
function M.command(launch, starter)
  local words = tables.map(launch.after, function(dir)
    return ("tm_passed %s &&"):format(quote(dir))
  end)
  words[#words + 1] = starter
  return shell.command(tables.extend(words, tables.map(M.arguments(launch), quote)))
end

---@param root string  the run folder
---@param preamble? string  code that runs first, in that folder
---@return string lines  that every batch script begins with
function M.opening(root, preamble)
  return ("#!/bin/bash -p\ncd %s || exit\n"):format(quote(root)) .. (preamble or "")
end

---@param root string  the run folder
---@param jobs Launch[][]  for each array element, what it runs in turn
---@param trial_seconds? number  the time limit of each trial of a pack
---@param preamble? string  code that runs first, in the run folder
---@return string
function M.render(root, jobs, trial_seconds, preamble)
  local has_packs = tables.any(jobs, function(launches)
    return #launches > 1
  end)
  -- All elements get the time of the longest pack, so a trial that is alone needs its limit too.
  local starter = has_packs and ("tm_in_pack %d"):format(math.ceil(trial_seconds or 0))
  local needs_runtime, lines = has_packs, {}
  for index, launches in ipairs(jobs) do
    lines[#lines + 1] = ("%d)"):format(index - 1)
    for _, launch in ipairs(launches) do
      needs_runtime = needs_runtime or launch.after[1] ~= nil
      lines[#lines + 1] = M.command(launch, starter or 'exec "$BASH"')
    end
    lines[#lines + 1] = "  ;;"
  end
  return M.opening(root, preamble)
    .. (has_packs and runtime.waiting or "")
    .. (needs_runtime and runtime.batch or "")
    .. WITHOUT_LOCALE
    .. "case ${SLURM_ARRAY_TASK_ID:-0} in\n"
    .. table.concat(lines, "\n")
    .. "\nesac\n"
end

return M
