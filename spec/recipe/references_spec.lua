local expectations = require "tidemark.recipe.expectations"
local pages = require "spec.manual.pages"
local problem = require "tidemark.util.problem"
local reference_files = require "tidemark.recipe.references"
local reference_text = require "tidemark.report.export.references"
local tables = require "tidemark.util.tables"

local function entries(yaml)
  return tables.map(reference_files.parse(yaml, "r.yaml"), function(reference)
    return tables.merge(reference.entry, { recipe = reference.recipe })
  end)
end

local function refusal(yaml)
  return select(2, problem.attempt(reference_files.parse, yaml, "r.yaml")).message
end

describe("a references file", function()
  local GROUP = "- recipe: r\n  params: {n: 1}\n  tolerance: 5%\n  expect:\n"
    .. "    - {metric: a, value: 1000}\n"
    .. "    - {metric: b, value: 2, tolerance: [-1%, +2%], params: {v: 1.10}, key: {size: 8}}\n"

  it("gives each entry the fields of its group, and its own line", function()
    local a = { recipe = "r", metric = "a", value = 1000, tolerance = "5%", position = "r.yaml:5" }
    local b = { recipe = "r", metric = "b", value = 2, key = { size = 8 }, position = "r.yaml:6" }
    a.params, b.params, b.tolerance = { n = "1" }, { n = "1", v = "1.10" }, { "-1%", "+2%" }
    assert.same({ a, b }, entries(GROUP))
  end)

  it("reads the same however it was saved or typed", function()
    local forms = {
      "\u{FEFF}" .. GROUP,
      GROUP:gsub("\n", "\r\n"),
      "\255\254" .. GROUP:gsub(".", "%0\0"),
      GROUP:gsub("1000", "1e3"),
      GROUP:gsub("1000", '"1000"'),
      GROUP:gsub("n: 1", 'n: "1"'),
      (GROUP:gsub("recipe: r", "recipe: “r”")),
    }
    for _, form in ipairs(forms) do
      assert.same(entries(GROUP), entries(form))
    end
    assert.same({}, entries("# nothing yet\n"))
  end)

  for yaml, message in pairs({
    ["stream:\n  triad: 5"] = "r.yaml:1: expected a list of entries",
    ["- metric: a\n  min: 1\n  min: 2"] = "r.yaml:3: 'min' is given twice",
    ["- metric: a\n\tmin: 1"] = "indent with spaces",
    ["- metric: a\n  vaule: 1"] = "r.yaml:2: vaule: unknown field; did you mean 'value'",
    ["- metric: a\n  min: 1,5"] = "r.yaml:2: min: '1,5' is not a number",
    ["- {metric: a, min: 1,500}"] = "r.yaml:1: a comma ends a value",
    ["- {metric: a, min: .inf}"] = "is not a number",
    ["- {metric: a, min:1}"] = "with a space after the colon",
    ["- metric: a\n  min: 1\n  class:"] = "r.yaml:3: class: a value is missing",
    ["- metric: a\n  min: 1\n  site: [a, b]"] = "r.yaml:3: site: expected one value",
    ["- tolerance: 5\n  expect:\n  - {metric: a, value: 1}"] = 'r.yaml:1: tolerance: "5" is not',
    ["- {metric: a, value: 1}"] = "r.yaml:1: a value alone checks nothing",
    ["- {metric: a, min: 1, where: n = 1}"] = "r.yaml:1: where: cannot read it",
    ["- recipe: r\n  expect:"] = "expected a list of entries",
  }) do
    it("is refused with: " .. message, function()
      assert.matches(message, refusal(yaml), 1, true)
    end)
  end

  it("has limits", function()
    assert.matches("larger than 16 MiB", refusal(("#"):rep((16 << 20) + 1)))
    local most = reference_files.MOST_ENTRIES
    finally(function()
      reference_files.MOST_ENTRIES = most
    end)
    reference_files.MOST_ENTRIES = 2
    assert.matches("r.yaml:3: .* more than 2 entries", refusal(("- {metric: a, min: 1}\n"):rep(3)))
  end)

  it("is what the manual shows", function()
    local blocks = pages.read("docs/reference/references.md").blocks
    assert.same({ 4, 1 }, { #entries(blocks[1].text), #entries(blocks[2].text) })
  end)

  it("reads back what baseline writes, whatever the names hold", function()
    math.randomseed(15)
    local PIECES = { "a", "1", ".", "0", "e", " ", "#", ":", ",", "{", "]", '"', "'", "\\", "\n" }
    tables.extend(PIECES, { "\t", "null", "~", "<<", "-", "%", "*", "&", "“", "”", "\u{2028}" })
    tables.extend(
      PIECES,
      { "\u{85}", "\u{FEFF}", "\u{A0}", "\127", "\r", "é", "😀", "M", "true" }
    )
    local function name()
      local pieces = {}
      for index = 1, math.random(4) do
        pieces[index] = PIECES[math.random(#PIECES)]
      end
      return table.concat(pieces)
    end
    for _ = 1, 200 do
      local params = { [name()] = name(), list = { name(), math.random() }, on = false }
      local conditions = { recipe = name(), site = name(), class = name(), params = params }
      local entry = { metric = name(), key = { [name()] = name() }, unit = name() }
      entry.value, entry.tolerance = math.random() * 10.0 ^ math.random(-20, 20), "5%"
      local made = { entry = entry, series = { runs = { "r" } } }
      local baseline = { groups = { { conditions = conditions, entries = { made } } } }
      local written = reference_text.merge(baseline, "", "r.yaml")
      local read = entries(written)[1]
      local point = { params = params, class = conditions.class, nodes = {} }
      assert.same({ 1 }, expectations.matcher({ read }, conditions.site)(point), written)
      read.params, read.position = params, nil
      assert.same(tables.merge(conditions, entry), read, written)
      local again, changes = reference_text.merge(baseline, written, "r.yaml")
      assert.same({ written, 1 }, { again, changes.unchanged })
    end
  end)
end)
