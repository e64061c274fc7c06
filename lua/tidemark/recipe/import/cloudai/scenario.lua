-- Writes a scenario of CloudAI as a suite.
local hooks = require "tidemark.recipe.import.cloudai.hooks"
local recipe = require "tidemark.recipe.import.cloudai.recipe"
local tables = require "tidemark.util.tables"
local tests = require "tidemark.recipe.import.cloudai.test"
local text = require "tidemark.util.text"
local writer = require "tidemark.recipe.lua.writer"

local M = {}

local RELATION_OF =
  { start_post_comp = "after", start_post_init = "after_start", end_post_comp = "until_done" }

---@param cases FileValue[]
---@return table<string, FileValue>
local function by_id(cases)
  local found = {}
  for _, case in ipairs(cases) do
    local id = case:need("id")
    if found[id:text()] then
      id:fail("'%s' is also the id at %s", id:text(), found[id:text()]:position())
    elseif id:text() == "" then
      id:fail("the id is empty")
    end
    found[id:text()] = case
  end
  return found
end

---@param case FileValue
---@param cases table<string, FileValue>
---@param trail string[]  the ids that lead here
---@param is_checked table<FileValue, true>
local function check_dependencies(case, cases, trail, is_checked)
  table.insert(trail, case:at("id"):text())
  for _, dependency in ipairs(is_checked[case] and {} or case:at("dependencies"):items()) do
    dependency:warn_of_others("type id")
    local type_node, id_node = dependency:need("type"), dependency:need("id")
    local kind = type_node:text()
    if not RELATION_OF[kind] then
      type_node:fail("unknown type '%s'; %s", kind, text.suggest(kind, tables.keys(RELATION_OF)))
    end
    local id = id_node:text()
    if not cases[id] then
      id_node:fail("no test has the id '%s'; %s", id, text.suggest(id, tables.keys(cases)))
    elseif kind ~= "end_post_comp" and tables.set(trail)[id] then
      local cycle = table.concat(trail, " -> ")
      id_node:fail("the tests wait for each other in a cycle: %s -> %s", cycle, id)
    elseif kind ~= "end_post_comp" then
      check_dependencies(cases[id], cases, trail, is_checked)
    end
  end
  table.remove(trail)
  is_checked[case] = true
end

---@param case FileValue
---@param needs_success fun(id: string): boolean
---@return WrittenEntry[]
local function order_of(case, needs_success)
  local ids, entries = {}, {}
  for _, dependency in ipairs(case:at("dependencies"):items()) do
    local order, id = RELATION_OF[dependency:at("type"):text()], dependency:at("id"):text()
    order = order == "after" and not needs_success(id) and "after_end" or order
    ids[order] = tables.extend(ids[order] or {}, { id })
  end
  for order, list in tables.sorted_pairs(ids) do
    entries[#entries + 1] = { order, #list == 1 and list[1] or list }
  end
  return entries
end

---@param file CloudaiFile
---@param context CloudaiContext
---@return WrittenEntry[]
local function add_hooks(file, context)
  local locals = {}
  for _, name in ipairs({ "pre_test", "post_test" }) do
    local steps, seconds = hooks.of(file.root:at(name), file, context)
    context[name], context.hook_seconds = steps, context.hook_seconds + seconds
    locals[#locals + 1] = steps and { name, steps }
  end
  return locals
end

---@param file CloudaiFile
---@param context CloudaiContext
---@return string code
---@return table<integer, string> origins
function M.code(file, context)
  local root = file.root
  root:warn_of_others("name Tests job_status_check pre_test post_test", "sol_path reports")
  local cases = root:at("Tests"):items()
  if #cases == 0 then
    root:at("Tests"):fail("the scenario has no test")
  end
  local cases_by_id, locals = by_id(cases), add_hooks(file, context)
  local recipes, is_swept, is_checked = {}, {}, {}
  for index, case in ipairs(cases) do
    check_dependencies(case, cases_by_id, {}, is_checked)
    local written, sweeps = recipe.of(tests.of_case(case, file, context), context)
    recipes[index], is_swept[case:at("id"):text()] = written, sweeps or nil
  end

  -- As in CloudAI, a sweep goes on past a point that fails.
  local checks_status = root:at("job_status_check"):boolean() ~= false
  local function needs_success(id)
    return checks_status and not is_swept[id]
  end
  local fails_fast = checks_status and not next(is_swept)
  local suite = { { "name", file.name }, { "fail_fast", fails_fast or nil } }
  for index, case in ipairs(cases) do
    local member = tables.extend({ { "id", case:at("id"):text() } }, order_of(case, needs_success))
    table.insert(member, { "recipe", recipes[index] })
    table.insert(suite, { nil, writer.record(member), from = case:position() })
  end
  return writer.file(writer.call("tm.suite", writer.record(suite)), locals)
end

return M
