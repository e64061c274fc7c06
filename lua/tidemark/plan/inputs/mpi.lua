-- Starts MPI ranks in containers. Only srun can start a container of Pyxis, so there it takes the
-- place of mpirun.
local core = require "tidemark.core"
local launch = require "tidemark.job.launch"
local render = require "tidemark.recipe.render"
local request = require "tidemark.recipe.request"
local tables = require "tidemark.util.tables"
local work = require "tidemark.plan.work"

local M = {}

---These are the only arguments of mpirun for which srun has the same thing.
local BINDINGS = {
  ["--bind-to none"] = "--cpu-bind=none",
  ["--bind-to core"] = "--cpu-bind=cores",
  ["--bind-to socket"] = "--cpu-bind=sockets",
}

local ASSUMED = "under Pyxis, srun --mpi=pmix starts the ranks in place of mpirun; "
  .. 'if the image\'s MPI needs another kind, such as "pmi2" for MPICH, set mpi in the site'

---@param inputs Inputs
---@param launcher Launcher
---@param args? string  for srun
---@return Launcher srun
local function srun_for(inputs, launcher, args)
  if not launcher.mpi then
    inputs.context.place:at("launcher"):warn(ASSUMED)
  end
  return { name = "srun", mpi = launcher.mpi or "pmix", needs_mpi = true, args = args }
end

---@param inputs Inputs
---@param launcher Launcher  the recipe's
---@param container? Container  of `run`
---@return Launcher launcher  that can start it
function M.launcher(inputs, launcher, container)
  if launcher.name ~= "mpirun" or not (container and container.runtime.srun_flags) then
    return launcher
  elseif (launcher.args or "") ~= "" and not BINDINGS[launcher.args] then
    local message = "only srun can start Pyxis, and it does not take mpirun's arguments (%s); "
      .. 'write launcher = { "srun", mpi = "pmix", args = ... }'
    inputs.context.place:at("launcher"):fail(message, launcher.args)
  end
  return srun_for(inputs, launcher, BINDINGS[launcher.args])
end

---Returns what `{{mpirun}}` stands for.
---@param inputs Inputs
---@param renderer Renderer
---@return table code
function M.prefix(inputs, renderer)
  if renderer.context.launcher.name ~= "none" then
    error('this prefix is for launcher = "none"; otherwise the command is launched already', 0)
  end
  local container, wanted = inputs:container(renderer), renderer:request()
  if container and container.runtime.lacks_mpi then
    error(("MPI cannot join ranks in %s's containers"):format(container.runtime_name), 0)
  elseif container and container.runtime.srun_flags then
    local own = work.launcher(renderer)
    local job = { request = wanted, launcher = srun_for(inputs, own, own.args) }
    local tasks = { name = "run", on = "tasks" }
    return render.raw(launch.prefix(job, tasks, renderer.context.setting) or "")
  end
  local count = request.task_count(wanted)
  return render.raw(count and "mpirun -np " .. count or "mpirun")
end

local IS_NOT_SRUN = tables.set({ "mpirun", "mpiexec", "mpiexec.hydra" })

---Under Pyxis, `{{contain}}` gives flags that only srun takes.
---@param inputs Inputs
---@param step Step
function M.check_prefix(inputs, step)
  local container = inputs.container_of[step]
  if not (container and container.runtime.srun_flags) then
    return
  end
  local script = step.script:gsub(render.CONTAIN:gsub("%p", "%%%0"), "tm_contain")
  for _, words in ipairs(core.template.programs(script)) do
    if words[1] == "tm_contain" or IS_NOT_SRUN[words[1]] and tables.set(words).tm_contain then
      local fix = "write {{launch}} or {{mpirun}} before each {{contain}}"
      launch
        .place_of(step, inputs.context.place)
        :at("run")
        :fail("only srun can start Pyxis; %s", fix)
    end
  end
end

return M
