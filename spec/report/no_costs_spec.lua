-- Prices are planted wherever a run can hold one. Each has digits that no other figure has.
local every_format = require "spec.report.every_format"
local laptop = require "spec.commands.laptop"
local sandbox = require "spec.support.sandbox"
local tables = require "tidemark.util.tables"

local contains = laptop.contains

local PLANTED = {
  ["a constant in the recipe"] = "7351.17",
  ["a rule of a site in the recipe"] = "6247.31",
  ["a metric of tm.cost"] = "4998",
  ["a metric whose unit is money"] = "8613",
  ["a parameter"] = "5923.41",
  ["its other value"] = "5923.47",
  ["a tag"] = "9157.23",
  ["a recorded fact"] = "3769.19",
  ["the description"] = "2683.29",
  ["a log"] = "1487.37",
  ["the message of check"] = "7949.53",
  ["the message of expect"] = "6571.43",
  ["--only"] = "98765.4",
}

local SUITE = [==[
local k = 7351.17
local prices = tm.cost { site = { cost = { { unit = "zl", weights = { cpu = 6247.31 } } } } }
return tm.suite {
  name = "offer",
  description = "Offered at 2683.29 EUR",
  { id = "plain", recipe = "plain.lua" },
  { id = "priced", recipe = {
    params = { hourlyPrice = { 5923.41, 5923.47 } },
    record = { list_price = "echo 3769.19" },
    run = "echo bw 125",
    metrics = {
      bw = { match = "bw (.+)", better = "higher" },
      worth = { value = function(m)
        return prices:of({ cpus = 1, seconds = 3600 }).zl * 100 / m.bw
      end },
    },
    scaling = { over = "hourlyPrice", metric = "bw" },
  } },
  { id = "checked", recipe = {
    run = "true", check = function() return false, "over 7949.53" end,
  } },
  { id = "searched", recipe = {
    params = { n = { 1, 2 } }, run = "echo {{n}}", metrics = { n_out = "(.+)" },
    search = { method = "random", steps = 2, reward = function(m) return k * m.n_out end },
  } },
  { id = "billed", recipe = "billed.lua" },
}
]==]

local PLAIN = [==[
  params = { fails = { 0, 1 } },
  run = "echo speed 4242; echo 'error: the disk is full' >&2; exit {{fails}}",
  metrics = {
    speed = { match = "speed (.+)", better = "higher" },
    doubled = { value = function(m) return 2 * m.speed end },
  },
]==]

-- Its text has no word for money, so only the unit and the log tell.
local BILLED = [==[
  params = { fails = { 0, 1 } },
  run = "cat $HOME/invoice; exit {{fails}}",
  metrics = { value = { match = "^v (.+)", unit = "GB" .. "/\36", better = "higher" } },
  expect = { { metric = "value", max = 6571.43 } },
]==]

local function found_in(written)
  local all = table.concat(tables.map(tables.keys(written), function(format)
    return written[format]
  end))
  return tables.filter(tables.keys(PLANTED), function(place)
    return all:find(PLANTED[place], 1, true)
  end)
end

describe("report --no-costs", function()
  local box

  lazy_setup(function()
    box = laptop.new()
    box:write("suite.lua", SUITE)
    box:recipe(PLAIN, "plain.lua")
    box:recipe(BILLED, "billed.lua")
    box:write("invoice", "v 8613\nerror: $1487.37 is overdue\n")
    local result = box:tidemark("run", "suite.lua", "--dir=a", "--tag=quote=9157.23", "-j2")
    contains(result.stderr .. result.stdout, "5 passed, 4 failed")
    box:write("suite.lua", (SUITE:gsub("7351.17", "7351.171")))
    box:tidemark("run", "suite.lua", "--dir=b", "--tag=quote=9157.231", "-j2")
  end)

  lazy_teardown(function()
    box:remove()
  end)

  it("leaves out each price that a report has without it", function()
    local words = { "a", "b", "--base=a", "--only=id < 98765.4" }
    assert.same(tables.keys(PLANTED), found_in((every_format(box, table.unpack(words)))))
    assert.same({}, found_in((every_format(box, "--no-costs", table.unpack(words)))))
  end)

  it("keeps the other values and logs, and says what it has withheld", function()
    local written, said = every_format(box, "a", "--no-costs")
    assert.same({}, found_in(written))
    for _, format in ipairs({ "html", "markdown", "text", "junit" }) do
      for _, kept in ipairs({ "4242", "8484", "125", "the disk is full", "(withheld 1)" }) do
        contains(written[format], kept)
      end
      contains(written[format], "The values of 2 metrics are withheld.")
    end
    assert.is_nil(written.tensorboard:find("worth"))
    contains(written.tensorboard, "doubled")
    contains(said, "withholds the metric 'worth'")
    contains(said, "withholds the output of 3 trials")
  end)

  it("is no_costs in tm.report, also for filtered results and a history", function()
    box:write(
      "program.lua",
      [[
      for index = 1, 3 do assert(os.execute("cp -R a copy" .. index)) end
      local results = tm.results { "a", "b", "copy1", "copy2", "copy3" }
      print(tm.report(results:filter "id > 1", { output = "all.html", no_costs = true }))
      tm.report("a", { output = "-", format = "text", columns = "bw,worth", no_costs = true })]]
    )
    local result = box:tidemark("exec", "program.lua")
    assert.equal(0, result.code, result.stderr)
    assert.equal("all.html", result.stdout:match("[^\n]*"))
    contains(box:read("all.html"), "Only some trials are shown.")
    contains(box:read("all.html"), [[<section id="changes">]])
    assert.same({}, found_in({ box:read("all.html"), result.stdout }))
  end)

  it("does not turn the regression of a withheld metric into a pass", function()
    box:recipe([[params = { n = 900 }, repeats = 3, run = "echo 7 {{n}}", metrics = {
      bw = { match = "(7)", better = "higher" },
      bw_per_euro = { match = " (.+)", better = "higher" } }]])
    box:tidemark("run", "r.lua", "--dir=cheap")
    box:tidemark("run", "r.lua", "--dir=dear", "--set=n=500", "--ignore=n", "--against=cheap")
    for _, words in ipairs({ {}, { "--base=cheap", "--ignore=n" } }) do
      local written = every_format(box, "dear", "--no-costs", table.unpack(words))
      contains(written.markdown, "Regression: 1 worse")
      contains(written.junit, '<failure message="Regression: 1 worse')
      assert.is_nil((written.html .. written.junit):find("bw_per_euro"))
    end
  end)

  it("withholds the values of a paired axis that is a price", function()
    box:recipe([[params = { price = { 5923.41, 5923.47 } }, repeats = 1,
      run = "echo 5", metrics = { bw = { match = "(.+)", better = "higher" } }]])
    box:tidemark("run", "r.lua", "--dir=paired", "--paired=price")
    local written = every_format(box, "paired", "--no-costs")
    contains(written.html, "Paired by price, against (withheld 1)")
    assert.same({}, found_in(written))
  end)

  it("writes the same bytes for a run on Slurm, whatever its prices were", function()
    local function reports(rate, ...)
      local source = sandbox.root .. "/spec/archive/0.1.0/tidemark-runs/cluster"
      assert.equal(0, sandbox.execute({ "cp", "-RT", source, box:path("cluster") }).code)
      local journal = "cluster/drivers/0002/journal.jsonl"
      box:write(journal, (box:read(journal):gsub('"EUR":', "%0" .. rate)))
      return (every_format(box, "cluster", "--only=(cost.EUR or 0) < 98765.4", ...))
    end
    local cheap, dear = reports("3"), reports("7")
    assert.are_not.equal(cheap.html, dear.html)
    contains(dear.html, "against cost")
    local hidden = reports("7", "--no-costs")
    assert.same(reports("3", "--no-costs"), hidden)
    for _, content in pairs(hidden) do
      assert.is_nil(content:find("EUR") or content:find("cost"))
    end
  end)
end)
