-- Every field of a recipe and a site, once; the groups are in fields/. Validation, the reference
-- pages and the editor annotations all come from here.
local T = require "tidemark.recipe.types"
local common = require "tidemark.recipe.fields.common"
local cost = require "tidemark.recipe.fields.cost"
local inputs = require "tidemark.recipe.fields.inputs"
local measure = require "tidemark.recipe.fields.measure"
local nodes = require "tidemark.recipe.fields.nodes"
local policy = require "tidemark.recipe.fields.policy"
local programs = require "tidemark.recipe.fields.programs"
local request = require "tidemark.recipe.request"
local scaling = require "tidemark.recipe.fields.scaling"
local search = require "tidemark.recipe.fields.search"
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

local recipe_rows = {
  { "name", common.not_empty(T.text, "the name is empty"), "By default the file's name." },
  { "description", T.text, "One line on what it measures." },
  { "tags", T.either(T.list(T.text), T.map(T.scalar)), "Words or pairs, kept with each run." },
  {
    "params",
    common.params,
    "A list is an axis, a function derives a value, the rest are constants.",
  },
  {
    "points",
    common.not_empty(
      T.list(nodes.row, "a list of rows"),
      "the matrix is empty; give at least one row"
    ),
    "Explicit rows, where the work is a list and not a product.",
  },
  { "where", T.func, "`function(p)`; keeps the points for which it is true." },
  { "nodes", nodes.nodes, "Node counts, classes of the site, or node entries." },
  { "resources", nodes.resources, "What every job asks for." },
}
for _, group in ipairs({ work, inputs, measure, scaling, search, policy }) do
  tables.extend(recipe_rows, group.rows)
end

M.recipe = T.record("RecipeFields", recipe_rows, recipe_hints)

local patience = T.record("Patience", {
  {
    "output",
    common.span,
    "How late a shared file system may show a job's files; by default 90s.",
  },
  {
    "start",
    common.span,
    "How long a job that can never start is left in the queue; by default 15s.",
  },
  {
    "command",
    common.span,
    "The deadline of each call to Slurm; by default 60s, and 150s for sbatch.",
  },
})

local site_rows = {
  { "name", T.text, "The site's name, kept with each run." },
  { "backend", T.text, '`"slurm"` or `"local"`.' },
  { "resources", nodes.resources, "Defaults for every job." },
  {
    "classes",
    T.map(nodes.class),
    "Node entries by name, so that recipes need not know partitions.",
  },
  { "mpi", T.text, "srun's `--mpi`." },
  { "env", common.env, "Variables beneath every recipe's." },
  { "modules", common.texts, "Modules to load before every recipe's." },
  { "commands", programs, "Programs off the PATH, or wrappers; relative to the site file." },
  { "patience", patience, "How long to wait before drawing conclusions." },
  { "cost", cost.rules, "Prices; by default each partition's `TRESBillingWeights`." },
}
M.site = T.record("SiteFields", tables.extend(site_rows, inputs.site_rows))

M.options = T.record("RunOptions", {
  { "backend", T.text, '`"local"` or `"slurm"` (`--backend`).' },
  { "site", T.either(T.text, T.table), "A site, or its file (`--site`)." },
  { "params", common.params, "Parameters on top of the recipe's (`--set`, `--value`)." },
  { "resources", T.table, "Resources on top of all others; a list is an axis (`--resource`)." },
  { "only", T.either(T.text, T.func), "Keeps the points for which it is true (`--only`)." },
  { "repeats", T.integer(1), "In place of the recipe's (`--repeats`)." },
  { "jobs", T.integer(1), "The most jobs that run at once (`-j`)." },
  { "dir", T.text, "The run folder, which must not hold anything yet (`--dir`)." },
  { "runs_dir", T.text, "Where the run folder is made, if there is no `dir` (`--runs-dir`)." },
  { "tags", T.map(T.scalar), "Kept with the run (`--tag`)." },
  { "budget", cost.budget, "The most that the run may cost (`--budget`)." },
  { "detach", T.boolean, "Submit and return (`--detach`)." },
  { "quiet", T.boolean, "Show no progress (`--quiet`)." },
})

return M
