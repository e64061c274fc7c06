-- What is printed of the ratios of `run --paired`: a table and sentences.
local comparison_text = require "tidemark.report.terminal.comparison"
local grid = require "tidemark.util.grid"
local tables = require "tidemark.util.tables"
local tabulate = require "tidemark.report.tabulate"
local text = require "tidemark.util.text"
local wording = require "tidemark.report.wording"

local M = {}

local VERDICTS = { "worse", "better", "same", "inconclusive", "missing", "new" }

local METHOD = "Each ratio comes from pairs of trials that ran in turn in one allocation."
local CONFIDENCE = "The threshold is %g%%; the confidence is 95%% for %s."

local UNPAIRED = "Values whose partner has none from the same allocation are left out, in %s."

local ADVICE = {
  too_few = "A verdict takes two whole pairs in each order.",
  noise = "Noise hides whether some changes exceed the threshold; `resume --repeats` adds pairs.",
  no_direction = "A metric changed, but it has no `better` to say whether that is good.",
}

---@param ratio number
local function spell(ratio)
  return (ratio >= 0.1 and ratio < 100 and "%.3f" or "%.3g"):format(ratio)
end

---Values that are not all positive have a change, and no ratio.
local COLUMNS = {
  {
    "metric",
    function(row)
      return wording.bracketed(row.metric, row.unit)
    end,
    is_key = true,
  },
  { "against", "base_value" },
  { "base", number = grid.number },
  { "new", number = grid.number },
  { "pairs", number = tostring },
  {
    "ratio",
    function(row)
      return row.ratio and spell(row.ratio) or row.change and wording.percent(row.change)
    end,
  },
  {
    "interval",
    function(row)
      local ends = row.ratio_ci and tables.map(row.ratio_ci, spell)
        or row.ci and tables.map(row.ci, wording.percent)
      return ends and table.concat(ends, " to ")
    end,
  },
  { "verdict", comparison_text.verdict },
}

---@param rows PairedRow[]
---@return Column[]
function M.columns(rows)
  local columns = #tables.group(rows, tables.field("run")) > 1
      and tabulate.columns(rows, { { "run", is_key = true } })
    or {}
  tables.extend(tables.extend(columns, tabulate.points(rows)), tabulate.keys(rows))
  return tables.extend(columns, tabulate.columns(rows, COLUMNS))
end

---@param rows PairedRow[]
---@return string[] sentences
function M.legend(rows)
  local count = #tables.filter(rows, tables.field("ci"))
  local scope = count > 1 and ("all %d intervals together"):format(count) or "the interval"
  local sentences = count > 0 and { METHOD, CONFIDENCE:format(100 * rows[1].threshold, scope) }
    or {}
  local partial = tables.filter(rows, function(row)
    return row.ci_method and row.pairs < math.max(row.base_n, row.new_n)
  end)
  sentences[#sentences + 1] = partial[1] and UNPAIRED:format(text.plural(#partial, "row"))
  for _, alike in ipairs(tables.group(tables.map(rows, tables.field("reason")), tostring)) do
    sentences[#sentences + 1] = ADVICE[alike[1]]
  end
  return sentences
end

---@param rows PairedRow[]
---@return string sentence
function M.headline(rows)
  local counts = tables.map(VERDICTS, function(verdict)
    local count = #tables.filter(rows, function(row)
      return row.verdict == verdict
    end)
    return count > 0 and count .. " " .. verdict or nil
  end)
  if not counts[1] then
    return "No pair has values."
  end
  local first = tables.find(rows, tables.field("base_value")) or rows[1]
  local against = first.base_value and (", against %s"):format(first.base_value) or ""
  return text.printable(
    ("Paired by %s%s: %s."):format(first.axis, against, table.concat(counts, ", "))
  )
end

---@param rows PairedRow[]
---@param as_markdown? boolean
---@return string
function M.report(rows, as_markdown)
  local closing = tables.extend(M.legend(rows), { M.headline(rows) })
  if as_markdown then
    closing[#closing] = require("tidemark.util.markdown").escape(closing[#closing])
  end
  local parts = { rows[1] and grid.render(M.columns(rows), #rows, as_markdown) }
  parts[#parts + 1] = table.concat(closing, as_markdown and "\n\n" or "\n")
  return table.concat(parts, "\n\n")
end

return M
