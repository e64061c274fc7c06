-- What the report of an acceptance run begins with: the verdict, and the nodes that it is about.
local blocks = require "tidemark.report.page.blocks"
local evidence = require "tidemark.report.page.acceptance.evidence"
local grid = require "tidemark.util.grid"
local headline_of = require("tidemark.report.terminal.acceptance").headline
local requirements = require "tidemark.report.page.acceptance.requirements"
local shown_nodes = require("tidemark.report").shown_nodes
local tables = require "tidemark.util.tables"
local tabulate = require "tidemark.report.tabulate"
local text = require "tidemark.util.text"
local wording = require "tidemark.report.wording"

local M = {}

local LONGEST_MESSAGE, LONGEST_IN_VERDICT = 400, 200

local BY_THEMSELVES = ". The verdict above also compares the nodes with each other."

---@class NodeTrouble  a check that a node has not passed
---@field node NodeVerdict
---@field check NodeCheck

---@param nodes NodeVerdict[]
---@param status string
---@return string hosts  in Slurm's short form; empty if there are none
local function hosts_with(nodes, status)
  return text.hosts(tables.map(nodes, function(node)
    return node.status == status and node.host or nil
  end))
end

---@param acceptance Acceptance
---@return ReportVerdict
local function verdict_of(acceptance)
  local remarks = tables.map(
    { { "Faulty", "faulty" }, { "Not tested", "untested" } },
    function(kind)
      local hosts = text.printable(hosts_with(acceptance.nodes, kind[2]))
      return hosts ~= "" and ("%s: %s."):format(kind[1], grid.clip(hosts, LONGEST_IN_VERDICT))
        or nil
    end
  )
  local is_open = not acceptance.finished and acceptance.counts.faulty == 0
  local tone = acceptance.ok and "good" or is_open and "doubtful" or "bad"
  return { tone = tone, headline = headline_of(acceptance), remarks = remarks }
end

---Nodes with the same trouble share a row, so that a tool that all of them lack takes one line.
---@param nodes NodeVerdict[]
---@param status CheckStatus
---@return NodeTrouble[][] groups
local function troubles_of(nodes, status)
  ---@type NodeTrouble[]
  local troubles = tables.flat_map(nodes, function(node)
    return tables.map(node.checks, function(check)
      return check.status == status and { node = node, check = check } or nil
    end)
  end)
  return tables.group(troubles, function(trouble)
    return trouble.check.name .. "\0" .. (trouble.check.message or "")
  end)
end

---@param heading string
---@param why string  the title of the last column
---@param groups NodeTrouble[][]
---@return ReportBlock[]
local function trouble_blocks(heading, why, groups)
  local rows = tables.map(groups, function(alike)
    local hosts = tables.map(alike, function(trouble)
      return trouble.node.host
    end)
    local message = grid.clip(text.printable(alike[1].check.message or ""), LONGEST_MESSAGE)
    return { nodes = text.hosts(hosts), check = alike[1].check.name, [why] = message }
  end)
  local columns = tabulate.columns(rows, { "nodes", "check", why })
  return rows[1] and { blocks.heading(heading), blocks.whole_table(columns, #rows) } or {}
end

---@param acceptance Acceptance
---@param results Results  of its run
---@param subject ReportSubject
---@param on_trials ReportVerdict  whose details would bury the nodes if they stood at the top
---@return ReportVerdict verdict  on the whole run
---@return Section[] sections
function M.of(acceptance, results, subject, on_trials)
  local nodes = shown_nodes(acceptance, results, subject)
  local faults, gaps = troubles_of(nodes, "faulty"), troubles_of(nodes, "untested")
  local content = trouble_blocks("Faulty", "finding", faults)
  tables.extend(content, trouble_blocks("Not tested", "why", gaps))
  local accepted = hosts_with(nodes, "accepted")
  if accepted ~= "" then
    tables.extend(content, { blocks.heading("Accepted"), blocks.paragraph(accepted) })
  end
  for _, note in ipairs(acceptance.notes) do
    table.insert(content, blocks.finding(blocks.capitalized(note) .. ".", "doubtful", {}))
  end
  local verdict, selection = verdict_of(acceptance), wording.selection(subject)
  verdict.remarks[#verdict.remarks + 1] = selection
  local details = tables.without(on_trials.remarks, { selection })
  local on_their_own = blocks.finding(on_trials.headline .. BY_THEMSELVES, on_trials.tone, details)
  tables.extend(content, { blocks.heading("Trials"), on_their_own })
  return verdict,
    {
      { title = "Nodes", blocks = content },
      { title = "Requirements", blocks = requirements.of(nodes) },
      { title = "Evidence", blocks = evidence.of(results, faults) },
    }
end

return M
