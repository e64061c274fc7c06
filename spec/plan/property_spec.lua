-- Plans random combinations of a recipe's fields. PLAN_SEEDS=5000 tries more of them.
local fs = require "tidemark.util.fs"
local json = require("tidemark.core").json
local planning = require "spec.plan.planning"
local random_recipes = require "spec.plan.random_recipes"

local SEEDS = tonumber(os.getenv("PLAN_SEEDS")) or 90

local BAD_INPUT = 2

local function scripts_in(dir)
  local scripts = {}
  for _, path in ipairs(fs.glob(dir, "*.sh")) do
    scripts[fs.basename(path):sub(1, -4)] = fs.read(path)
  end
  return scripts
end

-- Returns how many scripts the case has, or nil if it is refused.
local function check(desk, case, about)
  local function plan(...)
    local words = { "plan", "r.lua", ... }
    table.move(case.flags, 1, #case.flags, #words + 1, words)
    local result = desk:tidemark(table.unpack(words))
    assert(result.code == 0 or result.code == BAD_INPUT, about .. result.stderr)
    -- Planning reports an error of its own inside a user's function as bad input.
    assert(not result.stderr:find("tidemark/[%w_/]+%.lua:%d"), about .. result.stderr)
    assert(not result.stderr:find("attempt to "), about .. result.stderr)
    return result
  end
  local function scripts_of(...)
    local result = plan("--scripts", "scripts", ...)
    local scripts = result.code == 0 and scripts_in(desk:path("scripts")) or {}
    local checked = desk:run({
      "bash",
      "-c",
      'shopt -s nullglob; for f in scripts/*.sh; do bash -n "$f" || exit; done; rm -rf scripts',
    })
    assert(checked.code == 0 and checked.stderr == "", about .. checked.stderr)
    return result, scripts
  end

  local shown, as_json = plan(), plan("--format", "json")
  local written, scripts = scripts_of()
  assert.same({ shown.code, shown.code }, { as_json.code, written.code }, about)
  if shown.code ~= 0 then
    return nil
  end
  local count, last = 0, nil
  for _, point in ipairs(json.decode(as_json.stdout).points) do
    assert(shown.stdout:find(point.id, 1, true), about .. point.id .. " is not in the table")
    if scripts[point.id] then
      count, last = count + 1, point.id
    end
  end
  if count > 1 and case.flags[3] ~= "--only" then
    local _, alone = scripts_of("--only", ('point == "%s"'):format(last))
    assert.equal(scripts[last], alone[last], about .. "a job depends on the points before it")
  end
  return count
end

describe("a random recipe", function()
  for index, backend in ipairs(random_recipes.BACKENDS) do
    it("is planned or refused, and never crashes, on " .. backend, function()
      local desk = planning.new()
      finally(function()
        desk:remove()
      end)
      for _, name in ipairs(random_recipes.FILES) do
        desk:write(name, random_recipes.FILE_TEXT)
      end
      if backend == "slurm out of reach" then
        desk:unplug()
      end
      local cases, planned, with_scripts = 0, 0, 0
      for seed = index - 1, SEEDS - 1, #random_recipes.BACKENDS do
        local case = random_recipes.draw(seed)
        desk:site(case.site)
        desk:write("r.lua", case.recipe)
        local flags = table.concat(case.flags, " ")
        local count = check(desk, case, ("seed %d, %s\n%s"):format(seed, flags, case.recipe))
        cases, planned = cases + 1, planned + (count and 1 or 0)
        with_scripts = with_scripts + (count and count > 0 and 1 or 0)
      end
      local tally = ("of %d, %d planned and %d have scripts"):format(cases, planned, with_scripts)
      assert(planned >= 0.8 * cases and with_scripts >= 0.6 * cases, tally)
    end)
  end
end)
