-- Singularity takes the same flags as Apptainer.
local apptainer = require "tidemark.job.containers.runtimes.apptainer"

---@type Runtime
return {
  programs = { "singularity" },
  variable = "TIDEMARK_SINGULARITY",
  preparation = apptainer.preparation,
  words = apptainer.words,
}
