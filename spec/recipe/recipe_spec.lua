local planning = require "spec.plan.planning"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local tm = require "tidemark"

describe("recipe:with", function()
  local base = tm.recipe {
    run = "x",
    params = { a = 1, b = 2 },
    nodes = { 1, 2 },
    resources = { memory = "1G", time = 5 },
    metrics = { u = "(u)", v = "(v)" },
    repeats = 2,
  }

  it("merges maps, replaces the rest, removes with false and leaves the original", function()
    local derived = base:with {
      params = { b = false },
      nodes = { 4 },
      resources = { memory_per_cpu = "2G" },
      metrics = { u = false },
      repeats = false,
    }
    assert.same({
      run = "x",
      params = { a = 1, b = false },
      nodes = { 4 },
      resources = { memory_per_cpu = "2G", time = 5 },
      metrics = { v = "(v)" },
    }, tables.merge(derived))
    assert.same({ a = 1, b = 2 }, base.params)
  end)

  it("refuses to remove what is not there, and a call without its colon", function()
    assert.error_matches(function()
      base:with { repeets = false }
    end, "did you mean 'repeats'")
    assert.error_matches(function()
      base:with { metrics = { w = false } }
    end, "none of this name to remove")
    assert.error_matches(function()
      base.with { repeats = 1 }
    end, "with a colon")
  end)
end)

describe("a value of any type, in any field", function()
  it("is planned or refused, and never crashes the planner", function()
    local schema = require "tidemark.recipe.schema"
    local node_fields = require "tidemark.recipe.fields.nodes"
    local values = { true, false, 0, -1, 1.5, 2 ^ 70, "", "a\0b", "{{", io.stdout, {}, { {} } }
    tables.extend(values, { { true }, { a = {} }, { [true] = 1 }, { [0] = 1 }, tm.secret "A" })
    for index = 1, #values do
      values[#values + 1] = function()
        return values[index]
      end
    end
    local shapes = {}
    for _, field in ipairs(schema.recipe.fields) do
      shapes[#shapes + 1] = { field.name }
      shapes[#shapes + 1] = { field.name, "a" }
      shapes[#shapes + 1] = { field.name, 1 }
    end
    for _, field in ipairs(node_fields.resources.fields) do
      shapes[#shapes + 1] = { "nodes", field.name }
      shapes[#shapes + 1] = { "nodes", field.name, 1 }
    end
    local crashes = {}
    for _, shape in ipairs(shapes) do
      for index, value in ipairs(values) do
        for depth = #shape, 1, -1 do
          value = { [shape[depth]] = value }
        end
        local fields = tables.merge({ run = "x" }, value)
        local site = { commands = { scontrol = "/no/scontrol" } }
        local ok, raised = pcall(tm.plan, fields, { backend = "slurm", site = site })
        if not ok and not problem.is_usage_message(raised) then
          crashes[#crashes + 1] = ("%s #%d: %s"):format(table.concat(shape, "."), index, raised)
        end
      end
    end
    assert.same({}, crashes)
  end)
end)

describe("files", function()
  local desk
  before_each(function()
    desk = planning.new()
  end)
  after_each(function()
    desk:remove()
  end)

  it("name their recipe, and may come from any editor", function()
    local code = 'return { run = "x",\r\nparams = { s = [[a\r\nb]] } }'
    desk:write("marked.lua", "\239\187\191" .. code)
    desk:write("wide.lua", "\255\254" .. code:gsub(".", "%0\0"))
    for _, name in ipairs({ "marked", "wide" }) do
      local plan = desk:plan_file(name)
      assert.equal(name, plan.name)
      assert.same({ s = "a\nb" }, plan.points[1].params)
    end
  end)

  it("of sites are found by flag, then variable, then in the user's settings", function()
    local function site(path, partition)
      local code = 'return tm.site { backend = "slurm", resources = { partition = %q } }'
      return desk:write(path, code:format(partition))
    end
    local function partition(...)
      return desk:plan('run = "x"', ...).points[1].nodes.label
    end
    site(".config/tidemark/site.lua", "home")
    desk.env.TIDEMARK_SITE = site("variable.lua", "variable")
    assert.equal("flag", partition("--site", site("flag.lua", "flag")))
    assert.equal("variable", partition())
    desk.env.TIDEMARK_SITE = nil
    assert.equal("home", partition())
    desk.env.TIDEMARK_SITE = "absent.lua"
    assert.matches("$TIDEMARK_SITE: absent.lua", desk:refusal 'run = "x"', 1, true)
  end)
end)
