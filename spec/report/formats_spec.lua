-- JUnit, Markdown, plain text and CSV, each read back by a program that is not ours.
local awkward = require "spec.report.awkward"
local laptop = require "spec.commands.laptop"
local python = require "spec.support.python"
local sandbox = require "spec.support.sandbox"
local tables = require "tidemark.util.tables"

local contains, each = laptop.contains, laptop.each

local READ_JUNIT = [[
from junitparser import JUnitXml
def case_of(case):
    result = case.result[0] if case.result else None
    found = {"name": case.name, "class": case.classname, "out": case.system_out}
    if result is not None:
        found.update(outcome=type(result).__name__, message=result.message, text=result.text)
    return {"outcome": "Passed", **found}
whole = JUnitXml.fromfile(data)
answer = {
    "totals": [whole.tests, whole.failures, whole.errors],
    "cases": [case_of(case) for suite in whole for case in suite],
}
]]

local READ_HTML = [[
import xml.etree.ElementTree as tree
root = tree.fromstring("<body>" + data + "</body>")
answer = {}
for element in root.iter():
    answer.setdefault(element.tag, []).append("".join(element.itertext()))
]]

local READ_HEADING = [[
import xml.etree.ElementTree as tree
root = tree.fromstring(data)
answer = [root.get("name"), root.find(".//property[@name='note']").get("value")]
]]

local READ_CSV = [[
import io, pandas
frame = pandas.read_csv(io.StringIO(data))
answer = {
    "types": {name: str(kind) for name, kind in frame.dtypes.items()},
    "columns": json.loads(frame.to_json(orient="split", double_precision=15)),
}
answer["columns"] = dict(zip(frame.columns, zip(*answer["columns"]["data"])))
]]

local RATE = [==[
  name = "rate", params = { level = 100 }, repeats = 3,
  run = "echo {{level}}.$TIDEMARK_TRIAL_REPETITION",
  metrics = { rate = { match = "(.+)", better = "higher" } },
]==]

describe("a report", function()
  local box

  lazy_setup(function()
    box = laptop.new()
    awkward.run(box)
    box:try(RATE)
    box:tidemark("run", "r.lua", "--dir", "slower", "--set", "level=80")
    box:tidemark("run", "r.lua", "--dir", "skipped", "--resource=count=2", "--backend=local")
    box:write(
      "plan.lua",
      [[require("tidemark.frontend.api.start").create(tm.load("r.lua"), { dir = "pending" })]]
    )
    assert.equal(0, box:tidemark("exec", "plan.lua").code)
  end)

  lazy_teardown(function()
    box:remove()
  end)

  local function printed(...)
    local result = box:tidemark("report", "-o", "-", ...)
    assert.equal(0, result.code, result.stderr)
    return result.stdout
  end

  describe("as JUnit", function()
    local function junit(...)
      assert.equal(0, box:tidemark("report", "-o", "deep/r.xml", ...).code)
      return python.ask(READ_JUNIT, box:path("deep/r.xml"))
    end

    it("has a case for each trial, with the cause and the log of a failure", function()
      local report = junit("awkward")
      assert.same({ 9, 1, 0 }, report.totals)
      local by_name = {}
      for _, case in ipairs(report.cases) do
        by_name[case.name] = case
      end
      local passed = by_name[("1 node, n=2 word=%s #1"):format(awkward.TEXTS[1])]
      assert.same(
        { "Passed", "<i>name</i>", "<m> (<u>): 2" },
        { passed.outcome, passed.class, passed.out }
      )
      local failed = by_name[("1 node, n=3 word=%s #1"):format(awkward.TEXTS[2])]
      assert.same({ "Failure", "exit code 4" }, { failed.outcome, failed.message })
      contains(failed.text, "stderr | " .. awkward.LOG_SHOWN)
    end)

    it("does not pass a run that is unfinished, or in which nothing ran", function()
      assert.same({ "Error", "Error", "Error" }, each(junit("pending").cases, "outcome"))
      assert.same(
        { "Skipped", "Skipped", "Skipped", "Error" },
        each(junit("skipped").cases, "outcome")
      )
    end)

    it("fails where compare does", function()
      local slower = junit("slower", "--base", "out", "--ignore", "level")
      assert.same({ 5, 2, 0 }, slower.totals)
      assert.equal("worse: from 100.2 to 80.20, -20.0%", slower.cases[5].message)
      local tolerated = junit("slower", "--base=out", "--ignore=level", "--threshold=30%")
      assert.same({ 5, 0, 0 }, tolerated.totals)
      local unmatched = junit("slower", "--base", "out")
      contains(unmatched.cases[4].message, "Nothing could be compared")
      assert.equal("Failure", unmatched.cases[4].outcome)
    end)
  end)

  it("as Markdown keeps text as text for GitHub's own renderer", function()
    local argv = { "cmark-gfm", "--unsafe", "-e", "table", "-e", "autolink", "-e", "strikethrough" }
    local html = sandbox.execute(argv, { stdin = printed("awkward", "--format=markdown") }).stdout
    local found = python.ask(READ_HTML, html)
    assert.equal(
      "body code h1 h2 h3 li p pre strong table tbody td th thead tr ul",
      table.concat(tables.keys(found), " ")
    )
    assert.same({ { "<i>name</i>" }, { "1 of 9 trials failed." } }, { found.h1, found.strong })
    local cells = tables.set(found.td)
    for _, words in ipairs(awkward.TEXTS) do
      assert.is_true(cells[words], words)
    end
    assert.equal(awkward.LOG_SHOWN .. "\n", found.code[2])
  end)

  it("has a title and notes as they were typed", function()
    local title, first, second = table.unpack(awkward.TEXTS)
    local words = { "out", "slower", "--title", title, "--note", first, "--note=# a\r\n" .. second }
    local argv = { "cmark-gfm", "--unsafe", "-e", "table", "-e", "autolink" }
    local markdown = printed("--format=markdown", table.unpack(words))
    local found = python.ask(READ_HTML, sandbox.execute(argv, { stdin = markdown }).stdout)
    assert.same({ title }, found.h1)
    assert.same({ first, "# a", second }, { table.unpack(found.p, 3, 5) })
    local junit = printed("--format=junit", table.unpack(words))
    assert.same(
      { title, table.concat({ first, "# a", second }, " ") },
      python.ask(READ_HEADING, junit)
    )
    local shown = printed("out", "--format=text", "--title=a\27[2J", "--note", first)
    assert.equal("a\\x1b[2J", shown:match("[^\n]*"))
    contains(shown, "\n" .. first .. "\n")
  end)

  it("as text cannot steer the terminal", function()
    local shown = box:tidemark("report", "awkward", "--format", "text").stdout
    contains(shown, "  | " .. awkward.LOG_SHOWN)
    contains(shown, [[# not a heading \xe2\x80\xae\xef\xbf\xbf]])
    assert.is_nil(shown:find("[\0-\9\11-\31]"))
    assert.is_not_nil(utf8.len(shown))
  end)

  it("never leads with a pass that is not one", function()
    contains(printed("pending", "--format=text"), "\nUnfinished: 3 of 3 trials to go.\n")
    contains(printed("skipped", "--format=text"), "\nNothing ran.\n")
    contains(printed("out", "skipped", "--format=text"), "\nskipped did not pass (3 skipped).\n")
    local some = printed("awkward", "--format=markdown", "--only", "n == 1")
    contains(some, "Only the trials where n == 1 are shown. In all there are: 8 passed, 1 failed.")
  end)

  it("shows the recipe that ran, and not one that was edited since", function()
    contains(printed("slower"), "name = &quot;rate&quot;")
    box:write("slower/recipe.lua", "-- edited")
    local page = printed("slower")
    contains(page, "slower/recipe.lua is gone or was edited after the run.")
    assert.is_nil(page:find("-- edited", 1, true))
  end)

  it("is refused with the cause, and writes nothing", function()
    local complaints = {
      ["out is a folder"] = { "-o", "out" },
      ["--only keeps none"] = { "--only", "false" },
      ["cannot go to stdout"] = { "--format=tensorboard", "-o", "-" },
      ["--title is empty"] = { "--title", " " },
      ["nowhere"] = { "--base", "nowhere" },
      ["threshold"] = { "--threshold", "much" },
    }
    for complaint, words in pairs(complaints) do
      local result = box:tidemark("report", "out", table.unpack(words))
      assert.same({ 2, false }, { result.code, box:exists("report.html") })
      contains(result.stderr, complaint)
    end
  end)

  it("is written through a link, which stays one", function()
    box:run({ "/bin/ln", "-s", "/dev/full", "full.html" })
    local result = box:tidemark("report", "out", "-o", "full.html")
    assert.equal(3, result.code)
    contains(result.stderr, "No space left")
  end)

  it("as CSV loads into pandas with the right types", function()
    box:recipe([==[
      params = { n = { -1, 2 }, share = 0.5, flag = true, size = "64M", word = '=1+1,"a"\n;é' },
      run = [[ [ {{n}} = -1 ]; printf 't -1.5e-7\ns 3\ns 4\n' ]],
      metrics = { t = { match = "t (.+)", unit = "s" }, s = { match = "s (.+)", reduce = "all" } },
    ]==])
    local csv = box:tidemark("run", "r.lua", "--dir", "typed", "--format", "csv").stdout
    local frame = python.ask(READ_CSV, csv)
    local expected = {
      int64 = { "trial", "repetition", "attempts", "nodes.count", "params.n" },
      float64 = { "value", "seconds", "params.share", "key.index" },
      bool = { "params.flag" },
      object = { "run", "status", "metric", "params.size", "params.word" },
    }
    for kind, names in pairs(expected) do
      for _, name in ipairs(names) do
        assert.equal(kind, frame.types[name], name)
      end
    end
    local null = require("tidemark.core").json.null
    assert.same({ 3, 4, -1.5e-7, null }, frame.columns.value)
    assert.same({ -1, -1, -1, 2 }, frame.columns["params.n"])
    assert.equal('\'=1+1,"a"\n;é', frame.columns["params.word"][1])
  end)
end)
