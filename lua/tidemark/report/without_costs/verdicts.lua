-- Takes the costs out of an acceptance, a diagnosis and a comparison. Their verdicts stay, so that
-- withholding a figure cannot turn a failure into a pass.
local filters = require "tidemark.report.without_costs.filter"
local tables = require "tidemark.util.tables"

local M = {}

local WITHHELD = filters.WITHHELD

---@param filter CostFilter
---@param source ResultSource
---@param node NodeVerdict
---@return NodeVerdict
function M.node(filter, source, node)
  local own = tables.merge(node, { message = filter:text(node.message) })
  own.checks = tables.map(node.checks, function(check)
    local member = source.measure.members and check.name
    local values = tables.filter(check.values, function(value)
      local metric = { name = value.metric, unit = value.unit, key = value.key }
      return not filter:is_from_cost(source, member, metric)
        and filter:text(tostring(value.value) .. " " .. tostring(value.peers)) ~= WITHHELD
    end)
    local may_quote = filter:is_suspect(source, member) or #values < #check.values
    local message = check.message and may_quote and WITHHELD or filter:text(check.message)
    own.message = own.message and message == WITHHELD and WITHHELD or own.message
    return tables.merge(check, { values = values, message = message })
  end)
  return own
end

---@param filter CostFilter
---@param source ResultSource
---@param diagnosis Diagnosis
---@return Diagnosis
function M.diagnosis(filter, source, diagnosis)
  local own, metric =
    tables.deep_copy(diagnosis), tables.merge(diagnosis, { name = diagnosis.metric })
  local is_derived = filter:is_from_cost(source, nil, metric)
  local function quoted(message)
    return message and filter:is_suspect(source) and WITHHELD or filter:text(message)
  end
  for _, finding in ipairs(tables.extend(tables.merge(own.findings), own.suspects)) do
    finding.failure, finding.hardware = quoted(finding.failure), filter:fields(finding.hardware)
    if is_derived then
      finding.change, finding.ci = nil, nil
    end
  end
  if is_derived then
    own.metric, own.unit, own.key = WITHHELD, nil, {}
    for _, kind in ipairs(own.kinds) do
      kind.median = nil
    end
  end
  for _, cause in pairs({ own.stopped, own.unexplained_failure }) do
    cause.message = quoted(cause.message)
  end
  return require("tidemark.report.terminal.diagnosis").with_messages(own)
end

---@param filter CostFilter
---@param comparison Comparison
---@param are_priced boolean  one of the recipes speaks of money
---@return Comparison
function M.comparison(filter, comparison, are_priced)
  local rows = tables.map(comparison.rows, function(row)
    return not filter.metrics[row.metric] and filter:point(row) or nil
  end)
  local failures = tables.map(comparison.failures, function(failure)
    local may_quote = failure.message and (are_priced or next(filter.metrics))
    local message = may_quote and WITHHELD or filter:text(failure.message)
    return tables.merge(filter:point(failure), { message = message })
  end)
  local differences = tables.filter(comparison.differences, function(difference)
    return difference.name ~= "recipe"
      and not difference.name:find("^tags%.")
      and filter:fields(difference) == difference
  end)
  return tables.merge(comparison, { rows = rows, failures = failures, differences = differences })
end

return M
