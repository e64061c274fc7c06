-- The script that goes to sbatch. It only hands each array element to the scripts of its points.
local core = require "tidemark.core"
local tables = require "tidemark.util.tables"
local wrap = require "tidemark.job.wrap"

local M = {}

local quote = core.template.quote

local AFTER = [=[
# Slurm starts a job when the ones before it have ended, whatever became of them.
passed() { [[ -f $1/.status && $(<"$1/.status") == *$'\nend 0 '* ]]; }
]=]

---Takes the limit of one trial in seconds; 0 is none.
local IN_PACK = [=[
# srun's own --time is too coarse for a trial's limit, and srun would eat this script's input.
# timeout also makes a process group, so that nothing of one trial stays to disturb the next.
in_pack() {
  local tm_seconds=%d tm_began=$SECONDS
  TIDEMARK_PACKED=1 timeout -k 10 "$tm_seconds" "$BASH" "$@" </dev/null &
  wait $!
  local tm_exit=$?
  kill -KILL -- "-$!" 2>/dev/null
  if ((tm_exit == 124 || tm_exit == 137 && tm_seconds && SECONDS - tm_began >= tm_seconds)); then
    : >"$2/.expired"
  fi
}
# When the job is stopped, the current trial may finish its teardown, and no other starts.
trap 'wait; exit 143' TERM
]=]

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
  return tables.extend({ launch.script, launch.dir }, numbers)
end

---@param launch Launch
---@param starter string
---@return string
local function command(launch, starter)
  local words = {}
  for _, dir in ipairs(launch.after) do
    words[#words + 1] = ("passed %s &&"):format(quote(dir))
  end
  words[#words + 1] = starter
  return wrap(tables.extend(words, tables.map(M.arguments(launch), quote)), "    ") .. "\n"
end

---@param jobs Launch[][]
---@return boolean has_packs, boolean has_guards
local function survey(jobs)
  local has_packs, has_guards = false, false
  for _, launches in ipairs(jobs) do
    has_packs = has_packs or #launches > 1
    for _, launch in ipairs(launches) do
      has_guards = has_guards or #launch.after > 0
    end
  end
  return has_packs, has_guards
end

---@param root string  the run folder
---@param jobs Launch[][]  for each array element, what it runs in turn
---@param trial_seconds? number  the time limit of each trial of a pack
---@return string
function M.render(root, jobs, trial_seconds)
  local has_packs, has_guards = survey(jobs)
  local parts = { "#!/bin/bash\n", ("cd %s || exit\n"):format(quote(root)) }
  if has_guards then
    parts[#parts + 1] = AFTER
  end
  -- All elements get the time of the longest pack, so a trial that is alone needs its limit too.
  local starter = 'exec "$BASH"'
  if has_packs then
    starter = "in_pack"
    parts[#parts + 1] = IN_PACK:format(math.ceil(trial_seconds or 0))
  end
  parts[#parts + 1] = "case ${SLURM_ARRAY_TASK_ID:-0} in\n"
  for index, launches in ipairs(jobs) do
    parts[#parts + 1] = ("  %d)\n"):format(index - 1)
    for _, launch in ipairs(launches) do
      parts[#parts + 1] = command(launch, starter)
    end
    parts[#parts + 1] = "    ;;\n"
  end
  parts[#parts + 1] = "esac\n"
  return table.concat(parts)
end

return M
