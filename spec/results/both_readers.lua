-- Reads a run twice: with the State alone, and with its routine trials taken out by the core.
local csv = require "tidemark.report.export.csv"
local folders = require "tidemark.run.store.folder"
local journal = require "tidemark.run.store.journal"
local json = require("tidemark.core").json
local legends = require "tidemark.report.terminal.legend"
local problem = require "tidemark.util.problem"
local results = require "tidemark.results"
local run = require "tidemark.run"
local statuses = require "tidemark.results.status"
local table_of = require("tidemark.report.terminal.results").table
local tables = require "tidemark.util.tables"
local wording = require "tidemark.report.wording"

local M = {}

function M.manifest(fields)
  local policy = { repeats = 1, warmup = 0, retries = 0 }
  local manifest = { format = 1, tidemark = "0.1.0", run = "r", name = "r", tags = {}, created = 1 }
  manifest.uid, manifest.host, manifest.path, manifest.inode = 0, "h", "/r", 0
  manifest.job_name, manifest.backend, manifest.site = "r", "slurm", {}
  manifest.policy, manifest.secrets, manifest.measure = policy, {}, { metrics = {} }
  return json.encode(tables.merge(manifest, fields))
end

-- The points have each of the fields that reach a trial.
function M.plan()
  local points = {}
  for place = 1, 6 do
    points[place] =
      { id = "p" .. place, request = 1 + place // 4, group = 1, nodes = { count = 1 } }
    points[place].params, points[place].digest = { n = place, f = place / 2 }, "d" .. place
  end
  points[2].guest, points[3].container = true, { image = "i", runtime = "podman" }
  points[4].member, points[4].datasets = "m", { data = { source = "s" } }
  return json.encode({
    points = points,
    builds = { { id = "b", request = 1, group = 1 } },
    requests = { {}, { partition = "gpu" } },
    assets = json.array({}),
    scalings = {
      { metric = "a", over = "n", curves = { { title = "", at = { p1 = 1, p2 = 2 } } } },
    },
  })
end

local function describe(dir, read)
  local folder = folders.open(dir)
  local state = read(folder)
  local routine, others = state.routine and state.routine.count or 0, #state.trials
  local status = statuses.of(folder, state)
  local all = results.of(folder, state, status)
  local source = results.source(all, all.run)
  local sheet = {}
  csv.write(all, function(lines)
    sheet[#sheet + 1] = lines
  end)
  local described = json.encode({
    csv = table.concat(sheet),
    table = table_of(all, false, false),
    legend = legends.of(all),
    warnings = wording.warnings(all),
    results = all,
    status = status,
    submitted = state.submitted,
    passed = tables.map(state.members, tables.field("passed")),
    remarks = source.costs.remarks,
    plan = tables.map(all.points, function(point)
      return tables.merge(source.points[point.id], { digest = "" })
    end),
  }, { indent = 1 })
  return { text = described, routine = routine, others = others }
end

local function attempt(...)
  local described, failure = problem.attempt(describe, ...)
  return described or { text = failure.message, is_refused = true, routine = 0 }
end

-- Each has `text`, which is the JSON of all that a command shows, or the message of a refusal.
function M.read(dir)
  local whole = attempt(dir, function(folder)
    return journal.read(folder, true)
  end)
  return whole, attempt(dir, run.read_for_results)
end

return M
