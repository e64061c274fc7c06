-- A list of runs. It reads their journals and asks Slurm nothing.
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local grid = require "tidemark.util.grid"
local journal = require "tidemark.run.store.journal"
local problem = require "tidemark.util.problem"
local status = require "tidemark.report.terminal.status"
local statuses = require "tidemark.results.status"
local tables = require "tidemark.util.tables"

local M = {}

---@param folders Folder[]
---@return table[]
function M.rows(folders)
  return core.json.array(tables.map(folders, function(folder)
    local manifest, state = folder.manifest, problem.catch(journal.read, folder)
    return {
      run = manifest.run,
      name = manifest.name,
      dir = folder.path,
      created = os.date("!%Y-%m-%dT%H:%M:%SZ", math.floor(manifest.created)),
      backend = manifest.backend,
      tags = manifest.tags,
      counts = state and statuses.tally(state).counts,
    }
  end))
end

local function tags_of(row)
  local words = {}
  for name, value in tables.sorted_pairs(row.tags) do
    words[#words + 1] = value == "" and name or ("%s=%s"):format(name, value)
  end
  return words[1] and table.concat(words, " ")
end

local function counts_of(row)
  return row.counts and status.counts(row.counts) or "damaged journal"
end

---@param rows table[]
---@return string
function M.table(rows)
  if #rows == 0 then
    return "no runs"
  end
  local folder = grid.column("folder", rows, function(row)
    return fs.relative(row.dir)
  end)
  folder.is_whole = true
  local columns = {
    folder,
    grid.column("created", rows, tables.field("created")),
    grid.column("backend", rows, tables.field("backend")),
    grid.column("trials", rows, counts_of),
  }
  local tags = grid.column("tags", rows, tags_of)
  if next(tags.cells) then
    columns[#columns + 1] = tags
  end
  return grid.render(columns, #rows)
end

return M
