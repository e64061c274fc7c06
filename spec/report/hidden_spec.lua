local runs = require "spec.job.runs"
local sandbox = require "spec.support.sandbox"

local RECIPE = [[
  params = { n = { 1, 2 } },
  run = "echo {{n}}",
  parse = function(_, p)
    return {
      minor = { value = 11, hidden = true },
      named = { value = 22, hidden = true },
      by_size = { { key = { size = 8 }, value = 33, hidden = true } },
      short = { value = 999999, unit = "ns" },
      mixed = { value = p.n == 1 and 250000 or 3e9, unit = "ns" },
    }
  end,
  metrics = { own = { match = "(\\d+)", hidden = true }, named = { from = "named" } },
  expect = { { metric = "minor", min = 1 } },
]]

describe("hidden metrics", function()
  local box, run

  setup(function()
    box = sandbox.new()
    run = runs.start(box, RECIPE)
    run:passed()
  end)

  teardown(function()
    box:remove()
  end)

  it("are left out of the table, which gives long times in larger units", function()
    local shown = runs.output(box:tidemark("results", run.dir)):gsub(" +", " ")
    assert.matches(
      "n trials mixed (ms) named short (ns)\n 1 1 1 passed 0.2500 22 999999\n"
        .. " 1 2 1 passed 3000 22 999999\n",
      shown,
      1,
      true
    )
  end)

  it("are in the JSON, in their own units", function()
    local trial = run:trials()[1]
    local found = { runs.metric(trial, "minor"), runs.metric(trial, "own") }
    assert.same({ 11, 1 }, found)
    assert.equal(250000, runs.metric(trial, "mixed"))
  end)

  it("get no plot in a report", function()
    runs.output(box:tidemark("report", run.dir, "-o", "page.html"))
    local plots = table.concat({ box:read("page.html"):match("<svg.*</svg>") })
    assert.matches("named", plots)
    assert.not_matches("minor", plots)
  end)
end)
