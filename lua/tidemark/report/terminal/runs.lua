-- The list that `runs` prints. It comes from the journals alone, so Slurm is not asked.
local calendar = require "tidemark.util.calendar"
local copies = require "tidemark.run.store.copy"
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local grid = require "tidemark.util.grid"
local journal = require "tidemark.run.store.journal"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local tabulate = require "tidemark.report.tabulate"
local tally_of = require("tidemark.results.status").tally
local wording = require "tidemark.report.wording"

local M = {}

---@param folders Folder[]
---@return table[]
function M.rows(folders)
  return core.json.array(tables.map(folders, function(folder)
    local manifest, state = folder.manifest, problem.catch(journal.read, folder)
    local diagnosis = state
      and state.diagnosis
      and require("tidemark.results.diagnosis").of(folder, state)
    return {
      diagnosis = diagnosis and require("tidemark.report.terminal.diagnosis").headline(diagnosis),
      run = manifest.run,
      name = manifest.name,
      dir = folder.path,
      created = calendar.utc(manifest.created),
      backend = manifest.backend,
      tags = manifest.tags,
      counts = state and tally_of(state).counts,
      expected_failures = state and state.expected_failures,
    }
  end))
end

local function tags_of(row)
  return next(row.tags) and table.concat(wording.tags(row.tags), " ")
end

local function counts_of(row)
  if row.counts then
    return wording.counts(row.counts, nil, row.expected_failures)
  end
  local copy = copies.read(row.dir)
  return copy and not copy.time and "not copied yet" or "damaged journal"
end

---@param rows table[]
---@return string
function M.table(rows)
  if #rows == 0 then
    return "no runs"
  end
  local columns = tabulate.columns(rows, {
    { "folder", "dir", text = fs.relative, is_whole = true },
    "created",
    "backend",
    { "trials", counts_of },
    "diagnosis",
    { "tags", tags_of },
  })
  return grid.render(tabulate.filled(columns), #rows)
end

return M
