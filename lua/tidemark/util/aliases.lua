-- The names that modules had in a release, where users' copies of a parser or of the local backend
-- still require them. `make install-module` also writes a file for each name.
local ALIASES = {
  ["tidemark.fs"] = "tidemark.util.fs",
  ["tidemark.job.evidence"] = "tidemark.job.records",
  ["tidemark.optional"] = "tidemark.util.optional",
  ["tidemark.problem"] = "tidemark.util.problem",
  ["tidemark.slurm.request"] = "tidemark.recipe.request",
  ["tidemark.tables"] = "tidemark.util.tables",
  ["tidemark.text"] = "tidemark.util.text",
  ["tidemark.units"] = "tidemark.util.units",
}

for old, new in pairs(ALIASES) do
  package.preload[old] = function()
    return (require(new))
  end
end
