-- The fields that say what a trial does.
local T = require "tidemark.recipe.types"
local common = require "tidemark.recipe.fields.common"
local inputs = require "tidemark.recipe.fields.inputs"
local tables = require "tidemark.util.tables"

local M = {}

local placement = T.choice("tasks", "each", "first", "last", "rest")

local launcher_name = T.choice("srun", "mpirun", "none")
local launcher = T.either(
  launcher_name,
  T.record("Launcher", {
    { 1, launcher_name, "Which launcher.", required = true },
    { "mpi", T.text, "srun's `--mpi`; by default the site's." },
    { "args", common.words, "Further arguments for the launcher." },
  })
)

local step_fields = T.record("Step", {
  { "run", common.command, "A list is an argv; text is a bash script.", required = true },
  { "on", placement, 'Where it runs; by default once, on the `"first"` node.' },
  {
    "container",
    T.either(T.boolean, inputs.container),
    "In place of the recipe's; `false` runs it on the node itself.",
  },
  { "mpi", T.text, "srun's `--mpi`, for a step that is an MPI program." },
  { "srun_args", common.words, "Further arguments for the srun that starts it." },
  { "time", common.time, "Its own time limit." },
})

local step = T.either(common.command, step_fields)

local step_list = tables.merge(common.together(step_fields, "a list of steps"), {
  fits = function(value)
    return tables.is_list(value) and type(value[1]) == "table"
  end,
})

local steps = T.either(step_list, step)

local file = T.refine(
  T.record("File", {
    { "template", T.text, "A file to render, relative to the recipe." },
    { "copy", T.text, "A file to copy as it is, relative to the recipe." },
  }),
  function(value, place)
    if (value.template == nil) == (value.copy == nil) then
      place:fail("give either template or copy")
    end
  end
)

local OWN_FILES =
  tables.set({ "stdout", "stderr", "setup.log", "teardown.log", ".status", ".started", ".expired" })

local files = T.map(T.either(T.text, file), function(name, place)
  if ("/" .. name .. "/"):find("/%.?%.?/") or name:find("\0") then
    place:fail("name a file inside the attempt's folder, without '..' or a leading '/'")
  elseif OWN_FILES[name] or name:find("^%.rank%.") or name:find("^service%..*%.log$") then
    place:fail("Tidemark writes a file of this name itself")
  end
end)

M.rows = {
  { "env", common.env, "Variables; `false` unsets one, and `tm.secret` passes one by name." },
  { "modules", common.texts, "Environment modules to load." },
  { "files", files, "Files for the attempt's folder: text to render, a template or a copy." },
  { "build", step, "Runs once per distinct text and hardware, in `{{build_dir}}`." },
  { "setup", steps, "Runs before each trial, untimed; several steps run in turn." },
  {
    "run",
    T.either(common.command, T.func),
    "A list is an argv; text is a bash script under `set -e`; `function(p)` gives either.",
    required = true,
  },
  { "teardown", steps, "Runs after each trial, untimed, also after a failure." },
  { "on", placement, 'Where `run` runs; by default as all `"tasks"`.' },
  { "launcher", launcher, 'What starts the tasks; by default `"srun"`.' },
  { "timeout", common.span, "The longest that `run` may take." },
  { "log_names", common.log_names, "Links to each attempt's output, named as for sbatch." },
  {
    "record",
    T.map(common.command, common.check_identifier),
    "Commands whose output is kept for each host.",
  },
}

return M
