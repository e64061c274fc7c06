-- Defines every field of a recipe and a site once, in groups that are in fields/. Validation, the
-- reference pages and the editor annotations all come from these definitions.
local T = require "tidemark.recipe.types"
local common = require "tidemark.recipe.fields.common"
local cost = require "tidemark.recipe.fields.cost"
local environments = require "tidemark.recipe.fields.environments"
local inputs = require "tidemark.recipe.fields.inputs"
local measure = require "tidemark.recipe.fields.measure"
local nodes = require "tidemark.recipe.fields.nodes"
local on_finish = require "tidemark.recipe.fields.on_finish"
local policy = require "tidemark.recipe.fields.policy"
local request = require "tidemark.recipe.request"
local tables = require "tidemark.util.tables"
local work = require "tidemark.recipe.fields.work"

local M = {}

local recipe_hints = {
  command = "did you mean 'run'?",
  parameters = "did you mean 'params'?",
  sbatch = "it belongs in resources = { sbatch = ... }",
}
for _, field in ipairs(request.fields) do
  recipe_hints[field.name] = ("it belongs in resources = { %s = ... }"):format(field.name)
end

local points = T.list(nodes.row, "a list of rows")

local recipe_rows = {
  T.field("name", common.not_empty(T.text, "the name is empty")) [[
    The name is shown in results and starts the name of the run folder. The default is the name of
    the recipe's file.]],
  T.field("description", T.text) [[
    This line says what the recipe measures. `tidemark list` shows it.]],
  T.field("tags", T.either(T.list(T.text), T.map(T.scalar))) [[
    These words, or pairs of name and value, are kept with each run, so that `tidemark runs --tag`
    can find it. `--select` chooses the recipes of a library by them.]],
  T.field("params", common.params) [[
    Templates and functions read these parameters by name. A list is an axis, whose values are all
    tried. A `function(p)` derives a value from the point's other parameters. Anything else is a
    constant.]],
  T.field("points", common.not_empty(points, "the matrix is empty; give at least one row")) [[
    Use these rows when the work is a list of cases and not every combination. Each row adds
    parameters to the recipe's, and may have its own nodes.]],
  T.field("where", T.func) [[
    This `function(p)` is called for each point, and only the points for which it returns true are
    kept.]],
  T.field("skip_if", T.func) [[
    This `function(p)` is called for each point that is kept. If it returns a text, the point is
    listed as skipped, with that text as the reason.]],
  environments.of_recipe,
  T.field("nodes", nodes.nodes) [[
    Each item is an allocation to try: a number of nodes, the name of one of the site's classes, or
    a node entry.]],
  T.field("resources", nodes.resources) [[
    Every job asks Slurm for these. They override the site's, and a node entry overrides them.]],
}
for _, group in ipairs({ work, inputs, measure, policy }) do
  tables.extend(recipe_rows, group.rows)
end

M.recipe = T.record("RecipeFields", recipe_rows, recipe_hints)

local waiting_times = T.record("Patience", {
  T.field("output", common.span) [[
    A job's files may take this long to appear on a shared file system. The default is 90s.]],
  T.field("start", common.span) [[
    A job that can never start is cancelled after this long in the queue. The default is 15s.]],
  T.field("command", common.span) [[
    Each call to a Slurm command may take this long. The default is 60s, and 150s for sbatch.]],
})

local site_rows = {
  T.field("name", T.text) "The site's name is kept with each run.",
  T.field("backend", T.text) [[
    Jobs run on this backend, `"slurm"` or `"local"`, unless `--backend` names another.]],
  T.field("resources", nodes.resources) [[
    Every job asks for these resources, unless its recipe sets them.]],
  T.field("classes", T.map(nodes.class)) [[
    A class is a node entry with a name. Recipes use the name in `nodes`, so they need not know the
    cluster's partitions.]],
  T.field("topology", T.func) [[
    `function(host)` returns the name of that node's switch, or a list of names with the leaf switch
    first. It is used in place of Slurm's topology.]],
  environments.of_site,
  T.field("mpi", T.text) [[
    This is passed to srun as `--mpi`, unless the recipe's launcher has its own.]],
  T.field("env", common.env) [[
    These environment variables are set for every recipe. A recipe's own override them.]],
  T.field("modules", common.texts) "These environment modules are loaded before the recipe's own.",
  T.field("commands", common.programs) [[
    These paths replace Slurm's programs, for those that are not on the PATH or need a wrapper. A
    relative path starts at the folder of the site's file.]],
  T.field("references", common.texts) [[
    This YAML file, or these, have entries of `expect` for the recipes that run here. A relative
    path starts at the folder of the site's file.]],
  T.field("patience", waiting_times) [[
    These limits say how long Tidemark waits for a slow file system or a slow Slurm.]],
  T.field("cost", cost.rules) [[
    These rules give the prices of jobs. Without them, each partition's `TRESBillingWeights`
    apply.]],
  on_finish.field,
}
M.site = T.record("SiteFields", tables.extend(site_rows, inputs.site_rows))

M.options = T.record("RunOptions", {
  T.field("backend", T.text) 'Jobs run on this backend, `"slurm"` or `"local"` (`--backend`).',
  T.field("site", T.either(T.text, T.table)) [[
    This site, or the one in this file, is used in place of the one that is set up (`--site`).]],
  T.field("params", common.params) "These parameters override the recipe's (`--set`, `--value`).",
  T.field("resources", T.table) [[
    These resources override all others, and a list is an axis (`--resource`).]],
  T.field("select", T.text) [[
    Only the members of a library or a suite with these tags or ids are kept (`--select`).]],
  T.field("only", T.either(T.text, T.func)) [[
    Only the points for which this expression or `function(p)` is true are kept (`--only`).]],
  T.field("references", common.texts) [[
    The entries of this YAML file, or of these, hold beside the recipe's and the site's
    (`--references`).]],
  T.field("repeats", T.integer(1)) [[
    Each point gets this many trials, whatever the recipe says (`--repeats`).]],
  T.field("paired", T.text) [[
    The values of this axis take turns within each allocation, and the results gain their ratios as
    `paired` (`--paired`).]],
  T.field("against", T.either(T.text, T.table)) [[
    Points are repeated until it is decided how they compare with this run or run folder, and the
    results gain the `comparison` (`--against`).]],
  T.field("threshold", T.either(T.text, T.number)) [[
    With `against` or `paired`, a smaller change than this does not matter. The default is `"5%"`
    (`--threshold`).]],
  T.field("ignore", T.either(T.text, T.list(T.text))) [[
    With `against`, these parameters need not agree, and these metrics are left out (`--ignore`).]],
  T.field("jobs", T.integer(1)) "At most this many jobs run at once (`-j`).",
  T.field("dir", T.text) "This becomes the run folder. It must be empty or absent (`--dir`).",
  T.field("runs_dir", T.text) [[
    Without `dir`, the run folder is made inside this folder. The default is `tidemark-runs`
    (`--runs-dir`).]],
  T.field("tags", T.map(T.scalar)) [[
    These tags are kept with the run, beside the recipe's (`--tag`).]],
  T.field("budget", cost.budget) [[
    The run may cost at most this much: an amount, a string such as `"500EUR"`, or a table of
    amounts by unit (`--budget`).]],
  T.field("detach", T.boolean) [[
    If true, the call returns as soon as the jobs are submitted (`--detach`).]],
  T.field("quiet", T.boolean) "If true, no progress is shown (`--quiet`).",
  T.field("on", T.text) [[
    The run is carried out on this login node, over ssh (`--on`). `tm.plan` does not take this.]],
  T.field("columns", T.either(T.text, T.list(T.text))) [[
    When the run or its results are printed, the table has these columns (`--columns`).]],
})

return M
