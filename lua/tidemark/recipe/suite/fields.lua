-- The fields of a suite.
local T = require "tidemark.recipe.types"
local common = require "tidemark.recipe.fields.common"

local M = {}

local ids = T.either(T.text, T.list(T.text))

M.member = T.record("MemberFields", {
  { "id", common.not_empty(T.text, "the id is empty"), "By default the recipe's name." },
  {
    "recipe",
    T.either(T.text, T.table),
    "A recipe, its fields, a file beside the suite, or a bundled name.",
    required = true,
  },
  { "after", ids, "Starts when these members have passed." },
  { "after_start", ids, "Starts when each of these has a trial running." },
  { "after_end", ids, "Starts when these have ended, passed or not." },
  { "until_done", ids, "Is stopped when all of these have ended." },
})

M.suite = T.record("SuiteFields", {
  { "name", common.not_empty(T.text, "the name is empty"), "By default the file's name." },
  { "description", T.text, "One line on what it measures." },
  { "tags", T.either(T.list(T.text), T.map(T.scalar)), "Words or pairs, kept with each run." },
  { "max_parallel", T.integer(1), "The most jobs that run at once, over all members." },
  { "fail_fast", T.boolean, "The first failure stops all members but those with `after_end`." },
})

return M
