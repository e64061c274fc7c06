-- Writes a baseline as a references file. In a file that exists it changes only the lines that it
-- wrote itself and that nobody has edited since, which it knows by a checksum in their comment.
local core = require "tidemark.core"
local encoding = require "tidemark.util.formats.encoding"
local problem = require "tidemark.util.problem"
local reference_files = require "tidemark.recipe.references"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local HEAD = {
  "# References for Tidemark. Edit any line: `tidemark baseline` replaces only those that it wrote",
  "# and that still fit the checksum at their end.",
}

local CONDITIONS = { "recipe", "site", "class", "label", "environment", "nodes", "params", "where" }
local FIELDS = { "metric", "key", "value", "tolerance", "min", "max", "unit" }

---These words are not text to YAML, or not to the readers of its older version.
local IS_KEYWORD = tables.set(text.split("null true false yes no on off y n", " "))

local function escaped(character)
  local code = utf8.codepoint(character)
  local is_break = code == 0x2028 or code == 0x2029
  if code < 32 or code >= 127 and code <= 160 or is_break or code >= 0xFEFF and code <= 0xFFFF then
    return ("\\u%04x"):format(code)
  end
  return character:find('["\\]') and "\\" .. character
end

---@param value any
---@return string yaml  on one line
local function spell(value)
  if tables.is_list(value) then
    return "[" .. table.concat(tables.map(value, spell), ", ") .. "]"
  elseif type(value) == "table" then
    local fields = tables.map(tables.keys(value), function(name)
      return spell(name) .. ": " .. spell(value[name])
    end)
    return "{" .. table.concat(fields, ", ") .. "}"
  elseif type(value) ~= "string" then
    return text.scalar(value)
  end
  local is_word = value:find("^[%a_][%w_./+-]*$") and not IS_KEYWORD[value:lower()]
  if is_word or value:find("^%d+[KMGT]i?B?$") or value:find("^[+-]?%d+%%$") then
    return value
  end
  return '"' .. value:gsub(utf8.charpattern, escaped) .. '"'
end

---@param item table
---@param names string[]
---@return string[] fields
local function fields_of(item, names)
  return tables.map(names, function(name)
    return item[name] and name .. ": " .. spell(item[name])
  end)
end

local function checksum(braces)
  return core.system.sha256(braces):sub(1, 4)
end

---@param made BaselineEntry
---@return string item  of a list, without its dash
local function item_of(made)
  local braces = "{" .. table.concat(fields_of(made.entry, FIELDS), ", ") .. "}"
  return ("%s  # %s, %s"):format(braces, text.plural(#made.series.runs, "run"), checksum(braces))
end

---@param line string
---@return string? start  before its item, if it has the comment that `item_of` writes
---@return boolean is_unedited
local function read_item(line)
  local start, braces, sum = line:match("^( *%- +)({.*}) +# %d+ runs?, (%x%x%x%x)%s*$")
  return start, start ~= nil and checksum(braces) == sum
end

---@param lines string[]  which gain them
---@param groups table[]  as in a Baseline
---@param indent string
---@param is_wanted fun(made: BaselineEntry): any
local function append(lines, groups, indent, is_wanted)
  for _, group in ipairs(groups) do
    local entries = tables.filter(group.entries, is_wanted)
    if entries[1] then
      lines[#lines + 1] = lines[1] and lines[#lines] ~= "" and "" or nil
      local fields = tables.extend(fields_of(group.conditions, CONDITIONS), { "expect:" })
      for index, field in ipairs(fields) do
        lines[#lines + 1] = indent .. (index == 1 and "- " or "  ") .. field
      end
      for _, made in ipairs(entries) do
        lines[#lines + 1] = indent .. "    - " .. item_of(made)
      end
    end
  end
  return lines
end

---@param reference Reference
---@return string text  equal for entries that cover the same values
local function subject_of(reference)
  local subject = tables.merge(reference.entry, { recipe = reference.recipe })
  for _, name in ipairs({ "value", "tolerance", "min", "max", "unit", "position" }) do
    subject[name] = nil
  end
  return text.canonical(subject)
end

---@class BaselineChanges
---@field added integer
---@field replaced integer
---@field unchanged integer
---@field others integer  the file's entries for what the runs did not measure
---@field edited string[]  the positions of the entries that a person wrote or edited, and that stay

---@param baseline Baseline
---@return table<BaselineEntry, string> subjects  as they will be read back
local function subjects_of(baseline)
  local written = table.concat(append({}, baseline.groups, "", tostring), "\n")
  local read, subjects = reference_files.parse(written, "the baseline"), {}
  for index, made in ipairs(tables.flat_map(baseline.groups, tables.field("entries"))) do
    subjects[made] = subject_of(read[index])
  end
  return subjects
end

---Raises if the old content is not a references file, or has a layout that cannot be added to.
---@param baseline Baseline
---@param old string  the file's content, or ""
---@param title string  of the file
---@return string content, BaselineChanges changes
function M.merge(baseline, old, title)
  local references, root = reference_files.parse(old, title)
  local source = encoding.to_utf8(old, title)
  local lines = source:find("%S") and text.lines((source:gsub("\n$", ""))) or tables.merge(HEAD)
  local by_subject, uses = {}, {}
  for _, reference in ipairs(references) do
    local subject = subject_of(reference)
    by_subject[subject] = tables.extend(by_subject[subject] or {}, { reference })
    uses[reference.line] = (uses[reference.line] or 0) + 1
  end
  local changes = { added = 0, replaced = 0, unchanged = 0, others = #references, edited = {} }
  local subjects, is_new = subjects_of(baseline), {}
  for _, made in ipairs(tables.flat_map(baseline.groups, tables.field("entries"))) do
    is_new[made] = true
    for _, reference in ipairs(by_subject[subjects[made]] or {}) do
      local before = lines[reference.line] or ""
      local start, is_unedited = read_item(before)
      -- Through a YAML alias, one line can stand for the entries of other points too.
      if is_unedited and uses[reference.line] == 1 then
        lines[reference.line] = start .. item_of(made)
        local count = lines[reference.line] == before and "unchanged" or "replaced"
        changes[count] = changes[count] + 1
      elseif start or reference.entry.value then
        table.insert(changes.edited, reference.entry.position)
      end
      if start or reference.entry.value then
        is_new[made], changes.others = nil, changes.others - 1
      end
    end
    changes.added = changes.added + (is_new[made] and 1 or 0)
  end
  append(lines, baseline.groups, root and (" "):rep(root.column - 1) or "", function(made)
    return is_new[made]
  end)
  local line_end = old:find("\r\n", 1, true) and "\r\n" or "\n"
  local content = table.concat(lines, line_end) .. line_end
  local read_back, failure = problem.attempt(reference_files.parse, content, title)
  if #(read_back or {}) ~= #references + changes.added then
    local cause = failure and (" (%s)"):format(failure.message) or ""
    problem.usage("entries cannot be added at the end of %s%s; write another file", title, cause)
  end
  return content, changes
end

return M
