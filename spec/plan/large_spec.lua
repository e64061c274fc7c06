-- A plan that is only shown keeps its points in columns, and shares what is equal among them.
local planning = require "spec.plan.planning"
local text = require "tidemark.util.text"

local column = planning.column

describe("a plan that is only shown", function()
  local desk
  before_each(function()
    desk = planning.new()
  end)
  after_each(function()
    desk:remove()
  end)

  local function lines_of(fields, ...)
    local result = desk:tidemark("plan", desk:recipe(fields), ...)
    assert(result.code == 0, result.stderr)
    return text.lines(result.stdout), result.stderr
  end

  it("has a column for each field of a parameter whose values are of all kinds", function()
    local lines = lines_of [[run = "x", points = {
      { params = { m = { 7, "a", { x = 1.5 } } } }, { params = { z = -20 } } }]]
    local cells = {}
    for index = 1, 5 do
      cells[index] = lines[index]:sub(22)
    end
    assert.same(
      { "m  m.x    z", "7    -    -", "a    -    -", "-  1.5    -", "-    -  -20" },
      cells
    )
  end)

  it("is printed whole when it is written in pieces, and in blocks", function()
    local fields = [[run = "x {{n}} {{a}} {{b}}",
      params = { n = tm.range(1, 4000), a = function(p) return ("a"):rep(25) .. p.n end,
        b = function(p) return ("b"):rep(25) .. p.n end }]]
    desk.env.COLUMNS = "50"
    local program = ('print(tm.plan("%s"))'):format(desk:recipe(fields))
    local at_once = desk:tidemark("-e", program).stdout
    local in_pieces = desk:tidemark("plan", "r.lua")
    assert.equal(at_once, in_pieces.stdout .. in_pieces.stderr)
    assert.equal(2, select(2, in_pieces.stdout:gsub("\n4000 ", "")))
  end)

  it("shows the mistake of its last point, though earlier ones had its resources", function()
    local message =
      desk:refusal [[resources = { cpus_per_task = "{{c}}" }, run = "{{program}} {{n}}",
      params = { c = { 1, 2 }, n = tm.range(1, 5),
        program = function(p) return p.c == 2 and p.n == 5 and "srun" or "x" end }]]
    assert.matches("srun starts this command already.*at the point c=2 n=5", message)
  end)

  it("prices each point by its own resources, and counts those that share them", function()
    desk:site [[cost = { { unit = "SU", weights = { cpu = 1 } } }]]
    local plan = desk:plan [[run = "x {{n}}", params = { c = { 1, 2 }, n = { 1, 2, 3 } },
      resources = { time = "1h", cpus_per_task = "{{c}}" },
      skip_if = function(p) return p.c == 2 and p.n == 1 and "no" end]]
    local one, two = { SU = 1 }, { SU = 2 }
    assert.same({ one, one, one, false, two, two }, column(plan, "max_cost"))
    assert.same({ 7, 5 }, { plan.max_cost.SU, plan.trials })
  end)

  it("merges the points that a flag makes one only if their jobs are equal", function()
    local fields = [[run = "x {{n}} {{twice}}", params = { twice = function(p) return 2 * p.n end },
      points = { { params = { n = 1 } }, { params = { n = 2 }, nodes = { %s } } }]]
    assert.equal(2, #desk:plan(fields:format("env = {}"), "--set", "n=3,4").points)
    local message = desk:refusal(fields:format("env = { A = 1 }"), "--set", "n=3,4")
    assert.matches("two points are the same", message)
  end)

  it("gives a Lua program a plain list of points that it can change", function()
    desk:recipe [[run = "x {{n}}", params = { n = { 1, 2.0, "3" } }]]
    local program = [[local points = tm.plan("r.lua").points
      points[1].params.n = "changed"
      for _, point in next, points do io.write(("%q "):format(point.params.n)) end]]
    assert.equal('"changed" 0x1p+1 "3" ', desk:tidemark("-e", program).stdout)
  end)
end)
