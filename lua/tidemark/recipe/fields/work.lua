-- These fields say what a trial does.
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
    T.required(1, launcher_name) "The first item names the launcher.",
    T.field("mpi", T.text) "This is passed to srun as `--mpi`. The default is the site's.",
    T.field("args", common.words) "These arguments are passed to the launcher.",
  })
)

local step_fields = T.record("Step", {
  T.required("run", common.command) [[
    The step runs this command. A string is a bash script, and a list is a program with its
    arguments.]],
  T.field("on", placement) [[
    The step runs once on the first node by default. The choices are those of the recipe's `on`.]],
  T.field("container", T.either(T.boolean, inputs.container)) [[
    The step runs in this container and not in the recipe's. With `false` it runs on the node
    itself.]],
  T.field("mpi", T.text) "For a step that is an MPI program, this is passed to srun as `--mpi`.",
  T.field("srun_args", common.words) "These arguments are passed to the srun that starts the step.",
  T.field("time", common.time) "The step may take at most this long.",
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
    T.field("template", T.text) [[
      This file, relative to the recipe, is written with its placeholders filled in.]],
    T.field("copy", T.text) "This file, relative to the recipe, is copied as it is.",
  }),
  function(value, place)
    if (value.template == nil) == (value.copy == nil) then
      place:fail("give either template or copy")
    end
  end
)

local OWN_FILES = tables.set({
  "stdout",
  "stderr",
  "setup.log",
  "teardown.log",
  ".status",
  ".started",
  ".expired",
  ".silence",
})

local files = T.map(T.either(T.text, file), function(name, place)
  if ("/" .. name .. "/"):find("/%.?%.?/") or name:find("\0") then
    place:fail("name a file inside the attempt's folder, without '..' or a leading '/'")
  elseif OWN_FILES[name] or name:find("^%.rank%.") or name:find("^service%..*%.log$") then
    place:fail("Tidemark writes a file of this name itself")
  end
end)

M.rows = {
  T.field("env", common.env) [[
    These environment variables are set for the commands. `false` unsets one, and `tm.secret "NAME"`
    passes one on from your shell without writing its value to a file.]],
  T.field("modules", common.texts) "These environment modules are loaded before the commands run.",
  T.field("files", files) [[
    These files are written into each attempt's folder, where the commands start. A string is the
    file's text, and may have placeholders.]],
  T.field("build", step) [[
    This command compiles the benchmark in `{{build_dir}}`, as a job of its own. Points share a
    build when its text and their hardware are the same.]],
  T.field("setup", steps) [[
    This command, or these steps in turn, run before each trial and are not timed. If one fails, so
    does the trial.]],
  T.required("run", T.either(common.command, T.func)) [[
    This command is the benchmark. A string is a bash script that runs under `set -e`, a list is a
    program with its arguments, and a `function(p)` returns either. Leave srun out, since the
    launcher adds it, or name a batch script that calls it, as in `"sbatch job.sh"`.]],
  T.field("teardown", steps) [[
    This command, or these steps in turn, run after each trial, also after a failure. They are not
    timed, and cannot fail the trial.]],
  T.field("on", placement) [[
    By default `run` is started once for every task. It can instead run once on each node, on the
    first, on the last, or on all but the first (`"rest"`).]],
  T.field("launcher", launcher) [[
    This program starts the tasks, by default `"srun"`. With `"none"`, `run` is started once, on the
    first node, and can put `{{launch}}` before its parallel parts.]],
  T.field("timeout", common.span) "The trial fails if `run` takes longer than this.",
  T.field("silence", common.span) [[
    If `run` prints nothing for this long, it is stopped, and the trial fails as `hung`.]],
  T.field("log_names", common.log_names) [[
    Each attempt's output also gets these names, as links in the run's `logs/` unless they are
    absolute. They take the patterns of sbatch's `--output`.]],
  T.field("record", T.map(common.command, common.check_identifier)) [[
    Each of these commands runs on every node before the trial, and its output is kept with the
    results. Use it for versions and settings.]],
}

return M
