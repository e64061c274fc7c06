-- Warns of a recipe that will run, but whose results may mislead.
local markers = require "tidemark.recipe.markers"
local point_table = require "tidemark.plan.point_table"
local recipes = require "tidemark.recipe"
local tables = require "tidemark.util.tables"

local M = {}

local UNUSED = "%s: no job uses '%s', so each of its values runs the same; "
  .. "write {{%s}} where it belongs"
local TEE = "%s: if the program before '| tee' fails, the trial can still pass; "
  .. "begin the script with: set -o pipefail"

local MODULE_PATH = "%s: env is set after the modules are loaded, so this does not help to find "
  .. "them; set MODULEPATH in the env of an environment, or in your shell"

---@param value any  of a parameter
---@return boolean
local function has_choices(value)
  return tables.is_list(value) and #value > 1 and markers.kind(value) ~= "value"
end

---A point that needs a cluster out of reach has not had all of its templates filled in.
---@param point PlannedPoint
local function is_unrendered(point)
  return point.is_partial and not point.skip
end

---An axis that no job depends on gives a table whose rows all measure the same thing.
local function note_unused_axes(plan, variants, used)
  local noted, notes = {}, {}
  for _, variant in ipairs(variants) do
    for name, setting in tables.sorted_pairs(variant.params) do
      if not used[name] and not noted[name] and has_choices(setting.value) then
        noted[name] = true
        table.insert(notes, UNUSED:format(setting.place:position() or "params", name, name))
      end
    end
  end
  if notes[1] and #plan.points > 1 and point_table.count(plan.points, is_unrendered) == 0 then
    tables.extend(plan.notes, notes)
  end
end

---A pipe has the exit code of its last program. Only `tee` is noted, since a pipe into a program
---such as `head` may be meant to end the first one early.
local function note_tee(plan)
  local script = plan.recipe.run
  if type(script) ~= "string" or script:find("pipefail") or script:find("PIPESTATUS") then
    return
  end
  if script:find("[^|]|&?%s*tee%s") then
    table.insert(plan.notes, TEE:format(recipes.place(plan.recipe):at("run"):position() or "run"))
  end
end

---@param plan Plan  to whose notes they are added
---@param variants Variant[]
---@param used table<string, true>  the parameters that a template or function has read
function M.add(plan, variants, used)
  local noted = {}
  for _, variant in ipairs(variants) do
    local late = variant.modules[1] and variant.env.MODULEPATH
    local own = { late and MODULE_PATH:format(late.place:position() or "MODULEPATH") }
    for _, warning in ipairs(tables.extend(own, variant.warnings)) do
      plan.notes[#plan.notes + 1] = not noted[warning] and warning or nil
      noted[warning] = true
    end
  end
  note_unused_axes(plan, variants, used)
  note_tee(plan)
end

return M
