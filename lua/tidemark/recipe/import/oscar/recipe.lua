-- Writes OSCAR's rows as a recipe. Parameters that all rows share are written only once.
local request = require "tidemark.recipe.request"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"
local writer = require "tidemark.recipe.lua.writer"

local M = {}

---@param params table<string, any>
---@return Written
local function written_params(params)
  local entries = { { "model", params.model }, { "backend", params.backend } }
  for name, value in tables.sorted_pairs(params) do
    if name ~= "model" and name ~= "backend" then
      entries[#entries + 1] = { name, value }
    end
  end
  return writer.record(entries)
end

---@param row JoinedRow
---@param is_pinned boolean  whether any row is
---@return Written
local function node_entry(row, is_pinned)
  local arch = row.arch
  local entries = { { "params", { arch = arch.name } } }
  for _, field in ipairs(request.fields) do
    local name = field.name
    entries[#entries + 1] = { name, arch.resources[name], from = arch.positions[name] }
  end
  if is_pinned and not arch.resources.nodelist then
    entries[#entries + 1] = { "nodelist", "{{node}}" }
  end
  local image = row.image and writer.literal(row.image)
  entries[#entries + 1] = { "container", image, from = row.image_position }
  entries[#entries + 1] = { "log_names", next(arch.log_names) and arch.log_names }
  return writer.record(entries)
end

---The prefix keeps a name apart from Lua's keywords and from `tm`.
local function local_name(arch_name, taken)
  local stem = "on_" .. arch_name:lower():gsub("[^a-z0-9]+", "_")
  local name, count = stem, 1
  while taken[name] do
    count = count + 1
    name = ("%s_%d"):format(stem, count)
  end
  taken[name] = true
  return name
end

---@param rows JoinedRow[]
---@return WrittenEntry[] locals  one for each architecture with its image
---@return table<JoinedRow, string> names
local function node_entries(rows)
  local locals, name_of, taken = {}, {}, {}
  local groups = tables.group(rows, function(row)
    return text.canonical({ row.arch.name, row.image })
  end)
  for _, alike in ipairs(groups) do
    local name = local_name(alike[1].arch.name, taken)
    local is_pinned = tables.any(alike, tables.field("node"))
    locals[#locals + 1] = { name, node_entry(alike[1], is_pinned), from = alike[1].arch.position }
    for _, row in ipairs(alike) do
      name_of[row] = name
      row.params.node = is_pinned and (row.node or "") or nil
    end
  end
  return locals, name_of
end

---The columns of the table stay in the rows, so that one more row is easy to add.
local IS_COLUMN = tables.set({ "model", "backend", "node" })

---@param rows JoinedRow[]
---@return table<string, any> shared  taken out of the rows
local function take_shared(rows)
  local shared = {}
  for name, value in pairs(tables.merge(rows[1].params)) do
    local agreeing = tables.filter(rows, function(row)
      return row.params[name] ~= nil and text.canonical(row.params[name]) == text.canonical(value)
    end)
    if #agreeing == #rows and not IS_COLUMN[name] then
      shared[name] = value
      for _, row in ipairs(rows) do
        row.params[name] = nil
      end
    end
  end
  return shared
end

---@param rows JoinedRow[]  of one workload
---@return Written
local function recipe_of(rows, name, runs, name_of)
  local shared = take_shared(rows)
  local points = tables.map(rows, function(row)
    local point = writer.record({
      { "label", row.id },
      { "params", written_params(row.params) },
      { "nodes", writer.code(name_of[row]) },
    })
    return { nil, point, from = row.position }
  end)
  local fields = writer.record({
    { "name", name },
    { "params", next(shared) and written_params(shared) },
    { "points", writer.record(points) },
    { "env", { LD_LIBRARY_PATH = false }, comment = "The host's libraries are not the image's." },
    { "repeats", runs > 1 and runs or nil },
  })
  local workload = rows[1].workload
  local callee = workload:find("^%a") and "tm.workloads.%s" or 'tm.workloads["%s"]'
  return writer.call(callee:format(workload), fields)
end

---@param rows JoinedRow[]
---@param runs integer
---@return string code  for a recipe, or for a suite if the rows have several workloads
---@return table<integer, string> origins
function M.write(rows, runs)
  local locals, name_of = node_entries(rows)
  local members = tables.map(tables.group(rows, tables.field("workload")), function(alike)
    return { nil, recipe_of(alike, alike[1].workload, runs, name_of) }
  end)
  if #members == 1 then
    return writer.file(members[1][2], locals)
  end
  local suite = writer.record(tables.extend({ { "name", "oscar" } }, members))
  return writer.file(writer.call("tm.suite", suite), locals)
end

return M
