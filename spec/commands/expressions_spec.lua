local laptop = require "spec.commands.laptop"
local tables = require "tidemark.util.tables"

-- Three points, of which only the last has `size`.
local RECIPE = [[
  name = "m", run = 'echo "v: {{n}}"; test {{n}} = 1', metrics = { v = "v: (\\d+)" },
  resources = { time = "5m", tasks = 1 }, params = { ["block-size"] = 8 },
  points = { { params = { n = { 1, 2 } } }, { params = { n = 3, size = 4 } } },
]]

-- Each expression, and the values of n that it keeps.
local KEPT = {
  ['type(n) == "number"'] = { 1, 2, 3 },
  ["select(2, n, n * 2) == 4"] = { 2 },
  ["utf8.len(tostring(n)) == n"] = { 1 },
  ["assert(n) > 1 or n == 0 and error('never')"] = { 2, 3 },
  ["select(2, ipairs({ n })({ n }, 0)) == 2 and pairs(params)"] = { 2 },
  ["math.max(n, 2) == 2 and string.len(table.concat({ n })) == tonumber('1')"] = { 1, 2 },
  ["size > 1"] = { 3 },
  ["size * 2 == 8 and size .. '' == '4'"] = { 3 },
  ["math.floor(size) == 4"] = { 3 },
  ["tonumber(size) + 1 == 5"] = { 3 },
  ["({ [4] = 1 })[size] + 1 == 2"] = { 3 },
  ["not size"] = { 1, 2 },
  ['params["block-size"] == 8 and tm.params.n == 2'] = { 2 },
  ["tm.nodes.count == n and tm.type(n) and #tm.point == #point"] = { 1 },
  ["nodes.time == 300 and nodes.total.tasks == n and nodes.partition == nil"] = { 1 },
}

local function values_of_n(entries)
  return tables.map(entries, function(entry)
    return entry.params.n
  end)
end

local function assert_no_path_of_ours(message)
  assert.is_nil(message:find("tidemark/[%w_/]+%.lua"), message)
end

describe("an expression", function()
  local box

  setup(function()
    box = laptop.new()
    box:try(RECIPE)
    box:tidemark("run", "r.lua", "--dir", "again")
    box:write("s.lua", 'return tm.suite { { recipe = "r.lua" } }')
  end)

  teardown(function()
    box:remove()
  end)

  for expression, kept in tables.sorted_pairs(KEPT) do
    it("keeps the same when planning, in a suite and among results: " .. expression, function()
      assert.same(kept, values_of_n(box:json("plan", "r.lua", "--only", expression).points))
      assert.same(kept, values_of_n(box:json("plan", "s.lua", "--only", expression).points))
      assert.same(kept, values_of_n(box:json("results", "out", "--only", expression).trials))
    end)
  end

  local COMMANDS = {
    { "plan", "r.lua" },
    { "plan", "s.lua" },
    { "run", "r.lua" },
    { "results", "out" },
    { "status", "out" },
    { "logs", "out" },
    { "cancel", "out" },
    { "resume", "out", "--failed" },
    { "compare", "out", "again" },
    { "report", "out", "--format", "text" },
  }
  for _, command in ipairs(COMMANDS) do
    local function with_only(expression)
      return box:tidemark(
        table.unpack(tables.extend({ table.unpack(command) }, { "--only", expression }))
      )
    end

    it("is taken, and its mistakes named, by " .. table.concat(command, " "), function()
      local taken = with_only('type(n) == "number" and nodes.tasks == 1 and (n == 1 or size > 1)')
      assert.is_true(taken.code < 2, taken.stderr)
      for expression, complaint in pairs({
        ["tags.gpu"] = (command[1] == "plan" or command[1] == "run") and "unknown name 'tags'; "
          or "in 'tags.gpu': no run has the tag 'gpu'; ",
        ["size == nil and m"] = "unknown name 'm'; did you mean 'n'?",
        ["tm.nodse"] = "in 'tm.nodse': unknown name 'nodse'; did you mean 'nodes'?",
        ["type"] = "in 'type': unknown name 'type'; ",
        ["not size and math.flor(n)"] = "attempt to call a nil value (field 'flor')",
        ["not size and n < 'a'"] = "attempt to compare number with string",
        ["n.x"] = "in 'n.x': attempt to index a number value",
        ["nodes.total.x"] = "in 'nodes.total.x': nodes.total has no 'x'; ",
      }) do
        local refused = with_only(expression)
        assert.equal(2, refused.code, expression)
        laptop.contains(refused.stderr, complaint)
        assert_no_path_of_ours(refused.stderr)
      end
    end)
  end

  it("has the same names in Lua's filter, sort, group and values", function()
    local code = [[
      local results = tm.open("out"):results()
      print(#results:filter("type(size) == 'nil'").trials)
      print(#results:filter { ["tm.nodes.tasks"] = 1 }.trials)
      print(table.concat(results:sort("select(2, 0, -n)"):values "n", " "))
      print(#results:group("type(size)").number.trials)
      print(#results:filter(function(t) t.twice = t.n * 2; return t.twice > t.size end).trials)
    ]]
    assert.equal("2\n3\n3 2 1\n1\n1\n", box:tidemark("-e", code).stdout)
  end)

  it("says nothing of a suite's member that lacks its parameter, under params too", function()
    box:recipe('run = "true"', "other.lua")
    box:write("two.lua", 'return tm.suite { { recipe = "r.lua" }, { recipe = "other.lua" } }')
    for _, expression in ipairs({ "n == 2", "params.n == 2" }) do
      local points = box:json("plan", "two.lua", "--only", expression).points
      assert.same({ "m", "other" }, laptop.each(points, "member"))
    end
  end)
end)

describe("a user's code", function()
  local box

  before_each(function()
    box = laptop.new()
  end)

  after_each(function()
    box:remove()
  end)

  it("finds its own parameter or metric under one of Lua's names", function()
    local trials = box:try(
      [[
      params = { type = { "a", "b" }, select = function(p) return p.type .. p.type end },
      run = "echo {{#select}}{{tm.type(type) == 'string' and 0}}", metrics = { table = "(\\d+)" },
      check = function(m, p) return p.type ~= p.select and p.math.abs(m.table) == 20 end,
    ]],
      "--only",
      'type == "b"'
    ).trials
    assert.same({ 20 }, laptop.values(trials))
    for expression, count in pairs({ ["table == 20"] = 1, ['type == "a"'] = 0, type = 1 }) do
      assert.equal(count, #box:json("results", "out", "--only", expression).trials)
    end
  end)

  local SERIES = 'run = "echo 1", metrics = { a = { match = "(1)", reduce = "all" } }, '

  -- Each of these fails inside one of Tidemark's functions.
  for fields, complaint in
    tables.sorted_pairs({
      ['run = "{{tm.params.x}}"'] = "r.lua:2: run: {{tm.params.x}}: unknown parameter 'x'",
      ['run = "{{raw({ job })}}"'] = "r.lua:2: run: {{raw({ job })}}: only the job knows",
      ['run = "{{nodes[0/0]}}"'] = "r.lua:2: run: {{nodes[0/0]}}: nodes has no",
      ['run = "x", where = function(p)\nreturn p.tm.tm.x end'] = "r.lua:3: unknown name 'x'",
      ['run = "x", where = function()\nlocal _ = tm.json.decode({}) end'] = "r.lua:3: bad argument",
      ['run = "x",\nparams = tm.toml.decode({})'] = "r.lua:3: bad argument",
      ['run = "true", check = function()\nlocal _ = tm.toml.decode({}) end'] = "r.lua:3: bad arg",
      [SERIES .. "check = function(m)\nreturn m.a:at { [{}] = 1 } > 1 end"] = "r.lua:3: ",
    })
  do
    it("is blamed in place of Tidemark's own: " .. fields:gsub("\n", " "), function()
      box:recipe(fields)
      local result = box:tidemark("run", "r.lua")
      laptop.contains(result.stdout .. result.stderr, complaint)
      assert_no_path_of_ours(result.stdout .. result.stderr)
    end)
  end
end)
