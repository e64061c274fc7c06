-- Reads the JSON of `dcgmi diag`, from DCGM 3 and 4. DCGM says "Fail" for a broken GPU and for a
-- setting that it dislikes, so each finding is judged by itself.
local documents = require "tidemark.parsers.common.documents"
local quantities = require "tidemark.parsers.common.quantities"
local scan = require("tidemark.core").scan
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local dig, items = documents.dig, documents.items
local higher, lower = quantities.higher, quantities.lower

local M = { reads = "the output of dcgmi diag -j", has_long_lines = true }

M.filter = documents.FILTER
  .. [[ | ^Error:\ [Uu]nable\ to\ .* (?: host\ engine | specified\ host ) ]]

local FIGURES = {
  higher("host_to_gpu_bandwidth", "GB/s", "Host to GPU bandwidth:%s*(%S+) GB/s"),
  higher("gpu_to_host_bandwidth", "GB/s", "GPU to Host bandwidth:%s*(%S+) GB/s"),
  higher("bidirectional_bandwidth", "GB/s", "bidirectional bandwidth:%s*(%S+) GB/s"),
  lower("host_to_gpu_latency", "us", "Host to GPU latency:%s*(%S+) us"),
  lower("gpu_to_host_latency", "us", "GPU to Host latency:%s*(%S+) us"),
  lower("bidirectional_latency", "us", "bidirectional latency:%s*(%S+) us"),
  higher("gflops", "Gflop/s", "approximately (%S+) gigaflops"),
}

-- The numbers are those of DCGM's dcgm_errors.h.
local ISOLATE, CONFIGURATION, RESET = 2, 5, 6
local PCIE_WIDTH = 46
local SOFTWARE_CATEGORIES = tables.set({ 3, 4, 16 }) -- configuration, libraries and DCGM itself
-- These settings do not keep a test from judging the hardware. Early versions of DCGM 3 give their
-- findings no number, so the names of the checks are here too.
local HARMLESS = tables.set({ 28, 29, "persistence_mode", "environment_variables" })

local LONGEST_MESSAGE = 2048
local MOST_FAULTS_SHOWN = 8

---@class DcgmFinding
---@field message string
---@field id? integer
---@field severity? integer
---@field category? integer

---@class DcgmResult
---@field test string
---@field is_hardware boolean
---@field gpu? integer
---@field subject string  such as "GPU 3"
---@field status string
---@field findings DcgmFinding[]
---@field info string[]

local function words(value)
  return type(value) == "string" and text.trim((value:sub(1, LONGEST_MESSAGE):gsub("%s+", " ")))
    or nil
end

local function integer(value)
  value = type(value) == "string" and scan.number(value) or value
  return type(value) == "number" and math.tointeger(value) or nil
end

local function list_of(value)
  return type(value) == "string" and { value } or items(value)
end

---@return DcgmFinding[]
local function findings_of(entry)
  return tables.map(list_of(dig(entry, "warnings")), function(warning)
    return {
      message = words(dig(warning, "warning") or dig(warning, "warnings") or warning) or "no text",
      id = integer(dig(warning, "error_id")),
      severity = integer(dig(warning, "error_severity")),
      category = integer(dig(warning, "error_category")),
    }
  end)
end

---@return DcgmResult
local function result_of(category, test, entry)
  local group = words(dig(entry, "entity_group")) or "GPU"
  local id = integer(dig(entry, "entity_id") or dig(entry, "gpu_id") or dig(entry, "gpu_ids"))
  -- DCGM 3 gives a finding about the whole node the GPU -1, with or without its sign.
  id = id and id >= 0 and id < 1 << 31 and id or nil
  return {
    test = ((words(dig(test, "name")) or "unnamed"):lower():gsub(" ", "_")),
    is_hardware = dig(category, "category") ~= "Deployment",
    gpu = group == "GPU" and id or nil,
    subject = id and ("%s %d"):format(group, id) or "the node",
    status = words(dig(entry, "status")) or "no status",
    findings = findings_of(entry),
    info = list_of(dig(entry, "info")),
  }
end

local function has_failed(result)
  return result.status ~= "Pass" and result.status ~= "Skip" and result.status ~= "Not Run"
end

---The summary of DCGM 4 repeats the findings of all results, and adds those that belong to no GPU.
---@return DcgmResult[]
local function results_of_test(category, test)
  local results = tables.map(items(dig(test, "results")), function(entry)
    return result_of(category, test, entry)
  end)
  if dig(test, "test_summary") then
    local summary = result_of(category, test, test.test_summary)
    local known = tables.flat_map(results, tables.field("findings"))
    local is_known = tables.set(tables.map(known, tables.field("message")))
    summary.findings = tables.filter(summary.findings, function(finding)
      return not is_known[finding.message]
    end)
    local is_unexplained = has_failed(summary) and not tables.any(results, has_failed)
    if summary.findings[1] or is_unexplained then
      for _, result in ipairs(tables.filter(results, has_failed)) do
        result.findings = result.findings[1] and result.findings or summary.findings
      end
      table.insert(results, summary)
    end
  end
  return results
end

---@param result DcgmResult
---@param finding DcgmFinding
---@return "fault"|"obstacle"|"harmless"
local function kind_of(result, finding)
  -- DCGM files a narrow link under configuration, but it is what a badly seated card shows.
  if finding.severity == ISOLATE or finding.severity == RESET or finding.id == PCIE_WIDTH then
    return "fault"
  elseif
    result.status == "Skip" or not result.is_hardware and HARMLESS[finding.id or result.test]
  then
    return "harmless"
  elseif finding.severity == CONFIGURATION or SOFTWARE_CATEGORIES[finding.category] then
    return "obstacle"
  end
  return "fault"
end

---@param report Report
---@param results DcgmResult[]
local function judge(report, results, line)
  local faults = {}
  for _, result in ipairs(results) do
    local findings = result.findings
    if has_failed(result) and not findings[1] then
      findings = { { message = result.status } }
    end
    for _, finding in ipairs(findings) do
      local kind = kind_of(result, finding)
      local message = ("%s, %s: %s"):format(result.subject, result.test, finding.message)
      if kind == "fault" then
        faults[#faults + 1] = message
      elseif kind == "obstacle" then
        report:fail_untested(line, "%s", message)
      else
        report:warn("%s", message)
      end
    end
  end
  if faults[1] then
    local shown = table.concat(faults, "; ", 1, math.min(#faults, MOST_FAULTS_SHOWN))
    local more = #faults - MOST_FAULTS_SHOWN
    report:fail(line, "%s%s", shown, more > 0 and ("; and %d more"):format(more) or "")
  end
end

local function add_figures(report, result, line)
  for _, info in ipairs(result.gpu and result.info or {}) do
    for _, figure in ipairs(FIGURES) do
      local written = (words(info) or ""):match(figure.from)
      report:add(figure, written and (scan.number(written) or written), { gpu = result.gpu }, line)
    end
  end
end

---A GPU is tested if it has passed a test of its hardware.
---@param report Report
---@param results DcgmResult[]
local function add_counts(report, document, results, line)
  local gpus = {}
  for _, group in ipairs(items(document.entity_groups)) do
    for _, entity in ipairs(dig(group, "entity_group") == "GPU" and items(group.entities) or {}) do
      gpus[integer(dig(entity, "entity_id")) or 0] = { Pass = {}, Skip = {} }
    end
  end
  for _, result in ipairs(results) do
    if result.gpu and result.is_hardware then
      gpus[result.gpu] = gpus[result.gpu] or { Pass = {}, Skip = {} }
      table.insert(gpus[result.gpu][result.status] or {}, result.test)
    end
  end
  if not next(gpus) or not tables.any(results, tables.field("is_hardware")) then
    report:fail_untested(line, "DCGM ran no test of a GPU's hardware, which takes level 2 or more")
  end
  for gpu, tests in tables.sorted_pairs(gpus) do
    local skipped = table.concat(tests.Skip, ", ")
    report:add(higher("tests_passed"), #tests.Pass, { gpu = gpu })
    report:add(lower("tests_skipped"), #tests.Skip, { gpu = gpu })
    if #tests.Pass == 0 then
      local why = tests.Skip[1] and "; DCGM skipped " .. skipped or ""
      report:fail_untested(line, "GPU %d passed no test of its hardware%s", gpu, why)
    elseif tests.Skip[1] then
      report:warn("DCGM skipped %s on GPU %d", skipped, gpu)
    end
  end
end

---Results that differ only in their GPU share a fact.
local function describe(report, results)
  local function fact_of(result)
    local first = result.findings[1] or {}
    local fact = { test = result.test, status = result.status }
    fact.error_id, fact.error_severity = first.id, first.severity
    return fact
  end
  local groups = tables.group(results, function(result)
    return text.canonical(fact_of(result))
  end)
  for _, alike in ipairs(groups) do
    local gpus = tables.map(tables.filter(alike, tables.field("gpu")), tables.field("gpu"))
    report:describe(tables.merge(fact_of(alike[1]), { gpus = gpus[1] and table.concat(gpus, ",") }))
  end
end

local function read_diagnosis(report, document, line)
  local body = dig(document, "DCGM Diagnostic") or dig(document, "DCGM GPU Diagnostic")
  local failure = dig(body, "runtime_error") or dig(document, "runtime_error")
  if failure or not body then
    report:fail_untested(line, "the diagnosis broke off: %s", words(failure) or "it has no results")
  end
  if not body then
    return
  end
  local results = tables.flat_map(items(dig(body, "test_categories")), function(category)
    return tables.flat_map(items(dig(category, "tests")), function(test)
      return results_of_test(category, test)
    end)
  end)
  local about = type(document.metadata) == "table" and document.metadata or document
  local version = words(about.version or dig(body, "version"))
  report:describe({ version = version, driver = words(about["Driver Version Detected"]) })
  describe(report, results)
  judge(report, results, line)
  add_counts(report, document, results, line)
  for _, result in ipairs(results) do
    add_figures(report, result, line)
  end
end

---With --iterations, one document holds a diagnosis for each.
local function read_document(report, document, line)
  local iterations = items(document.iterations)
  for index, diagnosis in ipairs(iterations[1] and iterations or { document }) do
    if index > 1 then
      report:begin_table()
    end
    read_diagnosis(report, diagnosis, line)
  end
  if (document["Overall Result"] or "Pass") ~= "Pass" then
    report:fail_untested(line, "DCGM stopped after %s", text.plural(#iterations, "iteration"))
  end
end

---@param report Report
---@param lines Line[]
---@return boolean
function M.parse(report, lines)
  local json_lines = tables.filter(lines, function(line)
    local is_error = line.text:find("^Error")
    if is_error then
      report:fail_untested_on(line, "dcgmi has no nv-hostengine")
    end
    return not is_error
  end)
  return documents.each(report, json_lines, '"DCGM [GPU ]*Diagnostic"', read_document)
    or #json_lines < #lines
end

return M
