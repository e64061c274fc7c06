local baselines = require "tidemark.results.baseline"
local reference_files = require "tidemark.recipe.references"
local reference_text = require "tidemark.report.export.references"
local support = require "spec.fuzz.support"

local BASELINE = baselines.of(
  require("spec.support.baselines").table_of({ { { { name = "v", key = {}, value = 100 } } } })
)

local M = {}

M.seeds = {
  (reference_text.merge(BASELINE, "", "r.yaml")),
  "- {recipe: r, metric: v, key: {size: 64M}, value: 1e3, tolerance: [-5%, +10 %], unit: “s”}\n",
  "  - &a\n    site: s\n    params: {a: {b: [1, 1.10]}}\n    where: a == 1\n    expect: &b\n"
    .. "    - {metric: v, min: 0, max: 2}\n  - {<<: *a, nodes: {count: 2}, expect: *b}\n",
}

function M.check(bytes)
  local references = support.attempt(reference_files.parse, bytes, "r.yaml")
  local merged = references and support.attempt(reference_text.merge, BASELINE, bytes, "r.yaml")
  assert(not merged or #reference_files.parse(merged, "r.yaml") >= #references)
  return references ~= nil
end

return M
