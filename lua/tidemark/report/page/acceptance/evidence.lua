-- The evidence for each fault, as a vendor asks for it: which GPU, when, by which command, and what
-- the tool itself printed.
local blocks = require "tidemark.report.page.blocks"
local excerpts = require "tidemark.report.page.acceptance.excerpt"
local folders = require "tidemark.run.store.folder"
local fs = require "tidemark.util.fs"
local grid = require "tidemark.util.grid"
local provenance = require "tidemark.report.page.provenance"
local records = require "tidemark.job.records"
local requirements = require "tidemark.report.page.acceptance.requirements"
local scripts = require "tidemark.job.script"
local source_of = require("tidemark.results").source
local tables = require "tidemark.util.tables"
local tabulate = require "tidemark.report.tabulate"
local text = require "tidemark.util.text"
local wording = require "tidemark.report.wording"

local M = {}

local MOST_FAULTS, MOST_VALUES, MOST_LINES, LONGEST_LINE = 200, 16, 30, 300

local LEFT_OUT = "The evidence for %s is left out. To see a node's, add --only '%s'."

---@class EvidenceContext
---@field source ResultSource
---@field trials table<integer, TrialResult>  by id
---@field gpus table<string, string>  the record of each host's GPUs
---@field commands table<string, string>  the heading under which each was shown

---@param words string
---@return string[]
local function lines_of(words)
  return wording.abridged(text.split(words:gsub("%s+$", ""), "\r\n"), MOST_LINES, function(line)
    return grid.clip(text.printable((line:gsub("\t", " "))), LONGEST_LINE)
  end)
end

---nvbandwidth's columns are GPUs, and so are its rows in a copy between two of them.
---@param check NodeCheck
---@param missed NodeValue[]
---@return table<string, true> numbers  of the GPUs that the finding is about
local function named_gpus(check, missed)
  local numbers = {}
  for _, key in ipairs(tables.map(missed, tables.field("key"))) do
    local is_between = tostring(key.test):find("^device_to_device")
    numbers[tostring(key.gpu or key.column)] = true
    numbers[tostring(is_between and key.row)] = true
  end
  for number in (check.message or ""):gmatch("GPU (%d+)") do
    numbers[number] = true
  end
  return numbers
end

---@param record? string
---@param numbers table<string, true>
---@return string[][] facts  on those GPUs, or on all if the record has none of them
local function gpu_facts(record, numbers)
  local all, named = {}, {}
  for _, line in ipairs(text.split(record or "", "\n")) do
    local number, serial, uuid, bus = line:match("^(%d+), ([^,]*), ([^,]*), ([^,]*)$")
    if number then
      all[#all + 1] = { "GPU " .. number, ("serial %s, UUID %s, bus %s"):format(serial, uuid, bus) }
      named[#named + 1] = numbers[number] and all[#all]
    end
  end
  return named[1] and named or all[1] and all or { { "GPUs", "No serial or UUID was recorded." } }
end

---@param source ResultSource
---@param trial TrialResult
---@return string
local function time_of(source, trial)
  local content = trial.dir and fs.read(("%s/%s/.status"):format(source.dir, trial.dir))
  local status = content and records.parse_status(content)
  if not status then
    return "in the run that began " .. provenance.date(source.manifest)
  end
  return os.date("!ended %Y-%m-%d %H:%M:%S UTC", math.floor(status.finished)) --[[@as string]]
end

---@param missed NodeValue[]
---@return ReportBlock[]
local function value_blocks(missed)
  local rows = tables.map(table.move(missed, 1, MOST_VALUES, 1, {}), function(value)
    local standard = requirements.standard(value)
    local peers = value.required
      and value.peers
      and "; peers have " .. requirements.spell(value.peers)
    return {
      metric = wording.bracketed(value.metric, value.unit),
      at = next(value.key) and text.assignments(value.key),
      hosts = value.hosts[2] and text.hosts(value.hosts),
      against = standard .. (peers or ""),
      measured = requirements.spell(value.value),
    }
  end)
  local columns =
    tabulate.filled(tabulate.columns(rows, { "metric", "at", "hosts", "against", "measured" }))
  local content = { rows[1] and blocks.whole_table(columns, #rows) }
  content[2] = #missed > #rows and blocks.paragraph(("And %d more."):format(#missed - #rows)) or nil
  return content
end

---@param context EvidenceContext
---@param heading string
---@param trial TrialResult
---@param record? string  the name of a record, whose command is wanted in place of the trial's
---@return ReportBlock?
local function command_block(context, heading, trial, record)
  local source = context.source
  local script = fs.read(source.dir .. "/" .. folders.script(source.points[trial.point]))
  local command = script and scripts.command_in(script, record)
  if command and context.commands[command] then
    return blocks.paragraph(
      ("The command is the same as for %s."):format(context.commands[command])
    )
  elseif command then
    context.commands[command] = heading
    return blocks.verbatim("The command", lines_of(command))
  end
end

---@param context EvidenceContext
---@param heading string
---@param trial TrialResult  that has a folder
---@param missed NodeValue[]
---@return ReportBlock[]
local function output_blocks(context, heading, trial, missed)
  local content, figures = {}, {}
  for _, value in ipairs(missed) do
    if type(value.value) == "string" then
      local printed = ((trial.hardware[1] or {}).record or {})[value.metric] or value.value
      content[#content + 1] = command_block(context, heading, trial, value.metric)
      table.insert(
        content,
        blocks.verbatim("Its output, kept as " .. value.metric, lines_of(printed))
      )
    else
      table.insert(figures, value)
    end
  end
  if figures[1] or trial.status ~= "passed" or not content[1] then
    content[#content + 1] = command_block(context, heading, trial)
    for _, log in ipairs(excerpts.of(context.source.dir .. "/" .. trial.dir, trial, figures)) do
      table.insert(content, blocks.verbatim("From " .. log.name, log.lines))
    end
  end
  return content
end

---Of several trials, one that failed or that has a value which missed shows the most.
---@param context EvidenceContext
---@param check NodeCheck
---@param missed NodeValue[]
---@return TrialResult? trial, NodeValue[] its_own
local function telling_trial(context, check, missed)
  local trials = tables.map(check.trials, function(id)
    return context.trials[id]
  end)
  local function own_values(trial)
    local has = tables.set(tables.map(trial.metrics, function(metric)
      return metric.name .. text.canonical(metric.key)
    end))
    return tables.filter(missed, function(value)
      return text.hosts(value.hosts) == text.hosts(trial.nodes.hosts)
        and (type(value.value) == "string" or has[value.metric .. text.canonical(value.key)])
    end)
  end
  local trial = tables.sorted_by(trials, function(one)
    return one.status == "failed" and 1 or own_values(one)[1] and 2 or 3
  end)[1]
  return trial, trial and own_values(trial) or {}
end

---@param context EvidenceContext
---@param fault NodeTrouble
---@return ReportBlock[]
local function describe(context, fault)
  local host, check = fault.node.host, fault.check
  local heading = ("%s: %s"):format(host, check.name)
  local missed = tables.filter(check.values, function(value)
    return value.status == "faulty"
  end)
  local trial, own = telling_trial(context, check, missed)
  local facts = { { "Finding", check.message } }
  if trial then
    -- In a trial on several nodes, a GPU's number does not say whose it is.
    local is_alone = #trial.nodes.hosts == 1
    tables.extend(
      facts,
      is_alone and gpu_facts(context.gpus[host], named_gpus(check, missed)) or nil
    )
    tables.extend(facts, {
      { "Ran on", not is_alone and text.hosts(trial.nodes.hosts) or nil },
      { "Time", time_of(context.source, trial) },
      { "Job", trial.job },
      { "Output", trial.dir and trial.run .. "/" .. trial.dir or "It is not shown." },
    })
  end
  local content =
    tables.extend({ blocks.heading(heading), blocks.facts(facts) }, value_blocks(missed))
  return tables.extend(
    content,
    trial and trial.dir and output_blocks(context, heading, trial, own) or nil
  )
end

---Each kind of fault gets its turn before any gets a second, so that a fault of hundreds of nodes
---does not crowd out that of one.
---@param groups NodeTrouble[][]
---@return NodeTrouble[] shown  by node
---@return NodeTrouble? first  of those that are left out
---@return integer left_out
local function choose(groups)
  local turn_of, all = {}, {}
  for _, alike in ipairs(groups) do
    for turn, fault in ipairs(alike) do
      turn_of[fault], all[#all + 1] = turn, fault
    end
  end
  all = tables.sorted_by(all, function(fault)
    return turn_of[fault]
  end)
  local shown = tables.sorted_by(table.move(all, 1, MOST_FAULTS, 1, {}), function(fault)
    return text.natural_key(fault.node.host)
  end)
  return shown, all[MOST_FAULTS + 1], #all - #shown
end

---@param results Results  of one run
---@param groups NodeTrouble[][]  the faults, with those that are alike together
---@return ReportBlock[]
function M.of(results, groups)
  local context = { source = source_of(results, assert(results.run)) }
  context.trials, context.gpus, context.commands = {}, {}, {}
  for _, trial in ipairs(results.trials) do
    context.trials[trial.id] = trial
    for _, facts in ipairs(trial.hardware) do
      context.gpus[facts.host] = (facts.record or {})[provenance.GPU_IDS]
        or context.gpus[facts.host]
    end
  end
  local shown, first, left_out = choose(groups)
  local content = tables.flat_map(shown, function(fault)
    return describe(context, fault)
  end)
  if first then
    local only = ('nodes.hosts[1] == "%s"'):format(first.node.host)
    table.insert(
      content,
      blocks.paragraph(LEFT_OUT:format(text.plural(left_out, "more fault"), only))
    )
  end
  return content
end

return M
