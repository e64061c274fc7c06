-- The parts of a job script that sample its nodes.
local core = require "tidemark.core"
local launch = require "tidemark.job.launch"
local shell = require "tidemark.job.shell"
local tables = require "tidemark.util.tables"

local M = {}

local quote = core.template.quote

local SAMPLERS = { name = "sampler", on = "each", in_background = true }

---A step in power is misplaced by at most half a pause, so pauses of a fiftieth of the time so far
---keep its error within 1%. A given interval is reached sooner, by doubling.
local DEFAULT = { hundredths = 100, growth = 50 }

---Slurm's figure is for whole nodes and a whole step, so only then is it that of the measured part.
---@param job Job
---@return boolean
local function is_accounted(job)
  local has_marks = job.telemetry.from or job.telemetry.to
  return job.request.exclusive == true and job.launcher.name == "srun" and not has_marks
end

---@param parts ScriptParts
---@param job Job
---@param setting ScriptSetting
function M.add(parts, job, setting)
  local wanted, commands = assert(job.telemetry), setting.commands
  local is_slurm = setting.backend.name == "slurm"
  parts.definitions = parts.definitions
    .. shell.assign("tm_from", wanted.from or "")
    .. shell.assign("tm_to", wanted.to or "")
    .. shell.assign("tm_scontrol", is_slurm and (commands.scontrol or "scontrol") or "")
  local pauses = wanted.interval and ("%.0f 1"):format(100 * wanted.interval)
    or ("%d %d"):format(DEFAULT.hundredths, DEFAULT.growth)
  -- An exclusive job has all of a node's GPUs, and a step of srun only those that were asked for.
  -- So the sampler must be a step too, even on one node.
  local is_step = is_slurm and job.request.exclusive and job.launcher.name == "srun"
  local launcher = is_step and { name = "srun" } or nil
  local start = launch.start(job, tables.merge(SAMPLERS, { launcher = launcher }), setting)
  local words = tables.extend({ "tm_start_samplers " .. pauses }, start and start.words)
  table.insert(parts.prepare, shell.command(words))
  parts.after_run = "  tm_stop_samplers\n" .. parts.after_run
  if is_slurm and is_accounted(job) then
    parts.opening = parts.opening .. "  tm_note_step\n"
    parts.after_run = ("%s  tm_ask_accounting %s\n"):format(
      parts.after_run,
      quote(commands.sacct or "sacct")
    )
  end
  shell.include(parts, "sampler")
  shell.include(parts, "telemetry")
end

return M
