-- The report of an acceptance run. The page is looked at in a browser whose scripts are forbidden.
local browser = require "spec.support.browser"
local every_format = require "spec.report.every_format"
local laptop = require "spec.commands.laptop"
local made_up_nodes = require "spec.report.made_up_nodes"
local python = require "spec.support.python"
local tables = require "tidemark.util.tables"

local contains = laptop.contains

-- This is more than the rows of any other table in Markdown.
local NODES = 110

local HEADLINE = "NOT ACCEPTED: of 110 nodes, 104 accepted, 4 faulty, 2 not tested"

local function texts(selector)
  return ("[...document.querySelectorAll('%s')].map((one) => one.textContent)"):format(selector)
end

local function rows(selector)
  local script = "[...document.querySelectorAll('%s tr')].filter((row) => row.offsetHeight)"
    .. ".map((row) => [...row.cells].map((cell) => cell.textContent).join('|'))"
  return script:format(selector)
end

local A4 = { width = 718, height = 1000, deviceScaleFactor = 1, mobile = false }

local STEPS = {
  { open = "report.html" },
  { name = "with_script", ask = rows("#requirements .table:last-child") },
  { send = "Emulation.setScriptExecutionDisabled", with = { value = true } },
  { send = "Emulation.setEmulatedMedia", with = { media = "print" } },
  { send = "Emulation.setDeviceMetricsOverride", with = A4 },
  { open = "report.html" },
  { name = "top", ask = texts("h1, #verdict.bad strong, #verdict p") },
  { name = "sections", ask = texts("h2") },
  { name = "troubles", ask = rows("#nodes") },
  { name = "requirements", ask = rows("#requirements") },
  { name = "marked", ask = texts("#requirements .trouble") },
  { name = "headings", ask = texts("#evidence h3") },
  { name = "facts", ask = texts("#evidence dd") },
  { name = "quoted", ask = texts("#evidence pre") },
  { name = "width", ask = "document.documentElement.scrollWidth" },
}

local READ_JUNIT = [[
from junitparser import JUnitXml
suite = next(iter(JUnitXml.fromfile(data)))
answer = [suite.tests] + [[c.name, type(c.result[0]).__name__] for c in suite if c.result]
]]

describe("the report of an acceptance run", function()
  local box, seen

  local function printed(...)
    local result = box:tidemark("report", "run", "-o", "-", ...)
    assert.equal(0, result.code, result.stderr)
    return result.stdout
  end

  lazy_setup(function()
    box = laptop.new()
    made_up_nodes.run(box, NODES)
    box:write("report.html", printed("--title=Rack 7", "--no-costs"))
    seen = browser.visit(box.dir, STEPS)
  end)

  lazy_teardown(function()
    box:remove()
  end)

  it("leads with the verdict, and the nodes that are faulty or not tested", function()
    local named = "Faulty: n[002,004,007,009]. Not tested: n[011-012]."
    assert.same({ "Rack 7", HEADLINE, named }, seen.top)
    assert.same({ "Nodes", "Requirements", "Evidence" }, { table.unpack(seen.sections, 1, 3) })
    local nodes = box:json("results", "run").acceptance.nodes
    assert.same({
      "nodes|check|finding",
      "n002|inventory|" .. nodes[2].checks[1].message,
      "n004|inventory|" .. nodes[4].checks[1].message,
      "n007|burn|" .. nodes[7].checks[2].message,
      "n009|burn|GPU 3 <b>FAULTY",
      "nodes|check|why",
      "n[011-012]|burn|it's absent",
    }, seen.troubles)
  end)

  it("prints required against measured for every node, within the paper", function()
    assert.same({
      "check|metric|against|measured|nodes",
      "inventory|firmware|none required; peers have 96.2|96.1 (missed)|n002",
      "inventory|firmware|none required; peers have 96.2|96.2|n[001,003-110]",
      "node|verdict|inventory: copy (GB/s), none required; peers have 55.25"
        .. "|burn: rate, required ≥ 45000",
      "n001|accepted|55.25|50001",
    }, { table.unpack(seen.requirements, 1, 5) })
    assert.equal("n004|faulty|31.50 (missed)|50001", seen.requirements[4 + 4])
    assert.equal("n007|faulty|55.25|41234 (missed)", seen.requirements[4 + 7])
    assert.equal("n009|faulty|55.25|faulty", seen.requirements[4 + 9])
    assert.equal("n012|not tested|55.25|not tested", seen.requirements[4 + 12])
    assert.equal("n110|accepted|55.25|50001", seen.requirements[4 + NODES])
    assert.same({ 1 + NODES, 12 }, { #seen.with_script, #seen.marked })
    assert.is_true(seen.width <= A4.width, seen.width)
    assert.same({}, seen.complaints)
  end)

  it("has the GPU, the time, the job, the command and the tool's lines of each fault", function()
    assert.same({ "n002: inventory", "n004: inventory", "n007: burn", "n009: burn" }, seen.headings)
    local facts = table.concat(seen.facts, "\n")
    local slow =
      "41234[^\n]*\nserial S7%-5, UUID GPU%-7%-5, bus 0000:05\nended [%d-]+ [%d:]+ UTC\n7007\n"
    assert.matches(slow, facts)
    contains(facts, "FAULTY\nserial S9-3, UUID GPU-9-3, bus 0000:03\nended")
    contains(facts, "serial S2-0, UUID GPU-2-0, bus 0000:00\nserial S2-1")
    local prefix = "n=$TIDEMARK_TRIAL_REPETITION\n"
    assert.same({
      prefix .. "((n == 2)) && echo '96.1' || echo 96.2",
      "96.1",
      prefix .. "((n == 4)) && echo copy 31.5 || echo copy 55.25",
      "copy 31.5",
    }, { table.unpack(seen.quoted, 1, 4) })
    contains(seen.quoted[5], [[{ echo "not tested: it's absent" >&2; exit 1; }]])
    assert.same({ "GPU 5 rate 41234", "GPU 3 <b>FAULTY" }, { table.unpack(seen.quoted, 6) })
  end)

  it("has the same in Markdown, with every node", function()
    local markdown = printed("--format=markdown")
    contains(markdown, ("# cluster\n\n**%s.**\n\nFaulty: n"):format(HEADLINE))
    assert.equal(NODES, select(2, markdown:gsub("\n| n%d+ +| %l[%l ]+| +%d", "")))
    contains(markdown, "- GPU 5: serial S7-5, UUID GPU-7-5")
    contains(markdown, "```text\nGPU 5 rate 41234\n```")
  end)

  it("keeps the verdict of the whole run when --only chooses a sound node", function()
    local only = '--only=nodes.hosts[1] == "n001"'
    local shown = printed("--format=markdown", only)
    contains(shown, HEADLINE)
    assert.is_nil(shown:find("| n002", 1, true))
    box:write("r.xml", printed("--format=junit", only))
    local whole = { "all nodes are accepted", "Failure" }
    assert.same({ 3, whole }, python.ask(READ_JUNIT, box:path("r.xml")))
  end)

  it("fails in JUnit for each check that a node has not passed", function()
    box:write("r.xml", printed("--format=junit"))
    local found = python.ask(READ_JUNIT, box:path("r.xml"))
    assert.equal(1 + 2 * NODES, table.remove(found, 1))
    assert.same(
      {
        "all nodes are accepted Failure",
        "n002: inventory Failure",
        "n004: inventory Failure",
        "n007: burn Failure",
        "n009: burn Failure",
        "n011: burn Error",
        "n012: burn Error",
      },
      tables.map(found, function(case)
        return table.concat(case, " ")
      end)
    )
  end)

  it("withholds a figure that is derived from cost, but not the node's verdict", function()
    local priced = laptop.new()
    finally(function()
      priced:remove()
    end)
    -- The unit is written so that the recipe does not speak of money, and keeps its other metric.
    made_up_nodes.run(priced, 12, (made_up_nodes.SUITE:gsub('"GB/s"', [["GB/\36"]])))
    for _, has_costs in ipairs({ true, false }) do
      local written = every_format(priced, "run", has_costs and "--title=t" or "--no-costs")
      written.tensorboard = nil
      for format, content in pairs(written) do
        contains(content, "NOT ACCEPTED: of 12 nodes, 6 accepted, 4 faulty, 2 not tested")
        for _, figure in ipairs({ "31%.50? ", "55%.25", "GB/\\?%$" }) do
          assert.equal(has_costs, content:find(figure) ~= nil, format .. " " .. figure)
        end
      end
    end
  end)
end)
