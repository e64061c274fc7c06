-- What a page needs in order to be followed. A page that is not here runs on this machine, and its
-- output must be exactly as shown.
--
--   place       "cluster", or "apptainer" for the cluster with Apptainer on the PATH
--   files_from  another page, whose files this one uses
--   prepare     a function that makes what the page takes for granted
--   mask        a function that hides the parts of a line that differ from run to run
local tables = require "tidemark.util.tables"
local tools = require "spec.support.tools"

local SOLVER = "docs/guides/sweeps.md"

local COUNTED = tables.set({ "passed", "failed", "skipped", "cancelled", "points", "trials" })

-- Hides every number but the counts of points and trials.
local function timings(line)
  return (
    line:gsub("%d[%d.]*( ?)(%l*)", function(space, word)
      return not COUNTED[word] and "N" .. space .. word or nil
    end)
  )
end

-- Another gzip packs to other sizes.
local function sizes(line)
  return (line:gsub("%d%d%d%d+", "N"):gsub("%+[%d.]+%%", "+N%%"))
end

local function dates(line)
  return (line:gsub("since %d+ %a+", "since DATE"))
end

return {
  ["docs/tutorial.md"] = { mask = sizes },
  ["docs/guides/accounting.md"] = {
    prepare = function(box, page)
      box.env.TZ = "Etc/UTC"
      for _, block in ipairs(page.blocks) do
        if block.text:find("^JobID|") then
          box:write("jobs.txt", block.text)
        end
      end
    end,
  },
  ["docs/reference/history.md"] = { mask = dates },
  ["docs/guides/nightly.md"] = { mask = dates },
  ["docs/guides/benchmarks.md"] = { mask = timings },
  ["docs/guides/containers.md"] = {
    place = "apptainer",
    mask = timings,
    prepare = function(box)
      box.env.PATH = tools.apptainer_bin .. ":" .. box.env.PATH
      -- FUSE is closed to ordinary users here.
      box.env.APPTAINER_UNSQUASH = "1"
      tools.busybox_image(box, "sif")
    end,
  },
  ["docs/guides/cost.md"] = { place = "cluster", mask = timings },
  ["docs/guides/from-go-scheduler.md"] = { place = "cluster" },
  ["docs/guides/from-jube.md"] = { mask = sizes },
  ["docs/guides/from-reframe.md"] = {
    prepare = function(box)
      local script = "#!/bin/sh\necho 95.5 MB/s; echo Validates\n"
      box:write("bin/copy-bench", script, { executable = true })
    end,
  },
  ["docs/guides/jobs.md"] = { place = "cluster", mask = timings },
  ["docs/guides/library.md"] = { place = "cluster" },
  ["docs/guides/lua.md"] = { files_from = SOLVER },
  ["docs/guides/metrics.md"] = { files_from = SOLVER },
  ["docs/guides/mpi.md"] = {
    place = "cluster",
    mask = timings,
    -- The nodes share one machine's memory and cores, so ranks talk TCP and do not spin.
    prepare = function(box)
      box.env.OMPI_MCA_pml = "ob1"
      box.env.OMPI_MCA_btl = "self,tcp"
      box.env.OMPI_MCA_mpi_yield_when_idle = "1"
      box.env.OMPI_MCA_hwloc_base_binding_policy = "none"
      box.env.PMIX_MCA_gds = "hash"
    end,
  },
  ["docs/guides/remote.md"] = {
    place = "cluster",
    mask = function(line)
      return timings((line:gsub("login1:%S+/tidemark%-runs", "login1:RUNS")))
    end,
    prepare = require("spec.support.laptop_ssh").connect,
  },
  ["docs/guides/search.md"] = { files_from = SOLVER },
  ["docs/guides/services.md"] = { place = "cluster", mask = timings },
  ["docs/guides/sick-nodes.md"] = { place = "cluster" },
  ["docs/guides/sites.md"] = { place = "cluster", mask = timings },
  ["docs/guides/slurm.md"] = { place = "cluster", mask = sizes },
  ["docs/guides/suites.md"] = { mask = timings },
  ["docs/reference/extending.md"] = {
    prepare = function(box)
      box.env.LUA_PATH = box:path("?.lua")
    end,
  },
}
