local laptop = require "spec.commands.laptop"
local null = require("tidemark.core").json.null
local tm = require "tidemark"

describe("the time, tags, facts and bounds of runs", function()
  local box

  local function csv(...)
    local printed = box:tidemark("results", "--format", "csv", ...).stdout
    return assert(tm.csv.decode(printed)), printed:match("[^\n]*")
  end

  lazy_setup(function()
    box = laptop.new()
    box:write(
      "site.lua",
      [[return { name = "alpha", environments = { gnu = { values = { cc = "gcc" } } } }]]
    )
    box:recipe([[
      tags = { "nightly" }, environments = true, resources = { time = "10m" },
      params = { n = { 10, 9 } }, run = "echo {{n}}", record = { firmware = "echo =fw{{n}}" },
      metrics = { v = { match = "(.+)", better = "higher" } },
      expect = { { metric = "v", value = 10, tolerance = "5%" } },
    ]])
    box:tidemark("run", "r.lua", "--site", "site.lua", "--dir", "a/out", "--tag", "note=@sum(1,2)")
    box:recipe("run = 'echo 1', metrics = { v = '(.+)' }")
    box:tidemark("run", "r.lua", "--dir", "b/out")
    local manifest = box:read("a/out/run.json"):gsub('"created": [%d.]+', '"created": 86399.9')
    box:write("a/out/run.json", manifest)
    local hosts = [["hardware":[{"host":"a","kernel":"6.1","gpus":["A100","A100"]},
      {"host":"b","kernel":"5.14","gpus":["A100","A100"]}] ]]
    local journal = "b/out/drivers/0002/journal.jsonl"
    box:write(journal, (box:read(journal):gsub('"hardware":%b[]', (hosts:gsub("%s", "")))))
  end)

  lazy_teardown(function()
    box:remove()
  end)

  it("are in each row of the CSV, after the columns that 0.1.0 had, and as text", function()
    local rows, header = csv("a/out")
    laptop.contains(header, ",message,unranked,required.min,required.value,deviation,created,tags.")
    for column, cell in pairs({
      status = "failed",
      value = "9",
      ["required.min"] = "9.5",
      ["required.value"] = "10",
      deviation = "-0.1",
      created = "1970-01-01T23:59:59Z",
      ["tags.nightly"] = "true",
      ["tags.note"] = "'@sum(1,2)",
      site = "alpha",
      backend = "local",
      ["environment.cc"] = "gcc",
      ["resources.time"] = "00:10:00",
      ["record.firmware"] = "'=fw9",
    }) do
      assert.equal(cell, rows[2][column], column)
    end
    assert.same({ "'=fw10", "0" }, { rows[1]["record.firmware"], rows[1].deviation })
  end)

  it("stay with their own run and hosts in the CSV of several", function()
    local row = csv("a/out", "b/out")[3]
    assert.same({ "5.14 | 6.1", "A100,A100" }, { row.kernel, row.gpus })
    for _, column in ipairs({ "site", "tags.note", "record.firmware", "deviation" }) do
      assert.equal("", row[column], column)
    end
    assert.equal(box:json("runs", "b").runs[1].created, row.created)
    assert.not_matches("deviation", select(2, csv("b/out")))
  end)

  it("are in the JSON, with the oldest run first, and in Lua", function()
    local data = box:json("results", "b/out", "a/out")
    local old, new = table.unpack(data.runs)
    assert.same({ data.trials[2].run, data.trials[1].run }, { old.run, new.run })
    assert.same({ "1970-01-01T23:59:59Z", "r" }, { old.created, old.name })
    assert.same({ nightly = "", note = "@sum(1,2)" }, old.tags)
    assert.same(
      { { "9", "10" }, { "=fw10", "=fw9" } },
      { old.facts["params.n"], old.facts["record.firmware"] }
    )
    assert.same({ { "a", "b" }, nil }, { new.facts.host, new.facts.site })

    local bounded, free = data.points[3].metrics[1], data.points[1].metrics[1]
    assert.same({ { min = 9.5, value = 10 }, -0.1 }, { bounded.required, bounded.deviation })
    assert.same({ null, null }, { free.required, free.deviation })
    assert.same(data.runs, tm.results({ box:path("b/out"), box:path("a/out") }).runs)
  end)
end)
