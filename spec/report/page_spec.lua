-- The page in a real browser. That starts once; the specs then look at what it saw.
local awkward = require "spec.report.awkward"
local browser = require "spec.support.browser"
local laptop = require "spec.commands.laptop"
local python = require "spec.support.python"
local tables = require "tidemark.util.tables"

local SWEEP = [==[
  name = "sweep",
  params = { size = { "512K", "1M", "64M" }, loss = 0 },
  repeats = 3,
  run = [[
    case {{size}} in 512K) base=90 ;; 1M) base=$((1000 - {{loss}})) ;; *) base=200 ;; esac
    echo "bw $base.$TIDEMARK_TRIAL_REPETITION"
    seq -f "step %g" 20
  ]],
  metrics = {
    bw = { match = "bw (.+)", unit = "GB/s", better = "higher" },
    step = { match = "step (.+)", reduce = "all" },
  },
]==]

local HELPERS = [[
window.all = (selector) => [...document.querySelectorAll(selector)];
window.texts = (selector) => all(selector).map((one) => one.textContent);
window.column = (title) => {
  const index = texts("#results > .table th").indexOf(title);
  return all("#results > .table tbody tr").map((row) => row.cells[index].textContent);
};
window.press = (words) => all("button").find((one) => one.textContent === words).click();
window.contrast = () => {
  const light = (colour) => colour.match(/\d+/g).slice(0, 3)
    .map((level) => level / 255)
    .map((level) => (level <= 0.04045 ? level / 12.92 : ((level + 0.055) / 1.055) ** 2.4))
    .reduce((sum, level, index) => sum + level * [0.2126, 0.7152, 0.0722][index], 0.05);
  const paper = light(getComputedStyle(all("svg .paper")[0]).fill);
  const inks = [
    ...all("svg text").map((one) => getComputedStyle(one).fill),
    ...all("td, small, a, h1, #verdict strong").map((one) => getComputedStyle(one).color),
  ];
  const ratios = inks.map(light).map((ink) => Math.max(ink / paper, paper / ink));
  return { is_dark: paper < 0.2, least: Math.min(...ratios) };
};
undefined
]]

local LABELS_ASTRAY = [[
all("svg text").filter((label) => {
  const own = label.getBoundingClientRect(), frame = label.closest("svg").getBoundingClientRect();
  return own.left < frame.left || own.right > frame.right || own.bottom > frame.bottom;
}).map((label) => label.textContent)
]]

-- Reads each marker's height off the picture's own axis, as a reader would.
local READ_OFF = [[
(() => {
  const picture = all("#measurements svg")[0];
  const height = (label) => +[...picture.querySelectorAll(".ticks text")]
    .find((tick) => tick.textContent === label).getAttribute("y") - 4;
  const tips = [...picture.querySelectorAll("path > title")];
  const markers = tips.map((tip) => tip.parentNode.getBBox());
  const zero = height("0"), thousand = height("1000");
  return {
    values: markers.map((box) => 1000 * (zero - box.y - box.height / 2) / (zero - thousand)),
    share: (markers[1].x - markers[0].x) / (markers[2].x - markers[0].x),
  };
})()
]]

local function scheme(name, media)
  local features = { { name = "prefers-color-scheme", value = name } }
  local emulated = { features = features, media = media or "" }
  return { send = "Emulation.setEmulatedMedia", with = emulated }
end

local function type_in(words)
  return { send = "Input.insertText", with = { text = words } }
end

local SELECT_FILTER = { ask = 'all("input")[0].focus(); all("input")[0].select()' }

local STEPS = {
  { open = "report.html" },
  { ask = HELPERS },
  { name = "verdict", ask = '[all("#verdict")[0].className, ...texts("#verdict strong")]' },
  { name = "highlights", ask = 'texts(".highlights strong")' },
  { name = "drawn", ask = READ_OFF },
  { name = "first_rows", ask = '[column("size").length, texts("#results .count")[0] ]' },
  { name = "rising", ask = 'press("bw (GB/s)"); column("bw (GB/s)").slice(0, 4).map(parseFloat)' },
  { name = "falling", ask = 'press("bw (GB/s)"); column("bw (GB/s)").slice(0, 4).map(parseFloat)' },
  { name = "sizes", ask = 'press("size"); [...new Set(column("size"))]' },
  SELECT_FILTER,
  type_in("64m index=2"),
  { name = "filtered", ask = '[column("size"), column("step"), texts("#results .count")[0] ]' },
  SELECT_FILTER,
  type_in(" "),
  { name = "all_rows", ask = 'press("Show more"); column("size").length' },
  scheme("light"),
  { name = "light", ask = "contrast()" },
  scheme("dark"),
  { name = "dark", ask = "contrast()" },
  { ask = 'press("Save SVG")' },
  { name = "saved", download = true },
  scheme("dark", "print"),
  { name = "printed", ask = "contrast()" },
  {
    name = "controls",
    ask = 'all("input, .chart button").filter((one) => one.offsetWidth).length',
  },
  scheme("light"),

  { open = "slower.html" },
  { ask = HELPERS },
  { name = "regression", ask = '[all("#verdict")[0].className, ...texts("#verdict strong")]' },
  { name = "changes", ask = 'texts("#comparison tbody tr:first-child td")' },

  { open = "awkward.html" },
  { ask = HELPERS },
  { name = "title", ask = "document.title" },
  { name = "notes", ask = 'texts(".note")' },
  { name = "words", ask = '[...new Set(column("word"))]' },
  { name = "legend", ask = 'texts(".legend text")' },
  { name = "log", ask = 'texts("#failures pre")' },
  { name = "facts", ask = 'texts("dd")' },
  { name = "intruders", ask = 'all("img, i, b, u, m, t").length + all("script").length - 1' },
  { name = "astray", ask = LABELS_ASTRAY },
  { send = "Emulation.setScriptExecutionDisabled", with = { value = true } },
  { open = "report.html" },
  {
    name = "plain",
    ask = '["svg", "tbody tr", "button"].map((one) => !!document.querySelector(one))',
  },
}

describe("the HTML report", function()
  local box, seen

  lazy_setup(function()
    box = laptop.new()
    awkward.run(box)
    box:try(SWEEP, "-j", "2")
    box:tidemark("run", "r.lua", "--dir", "slower", "--set", "loss=200", "-j", "2")
    for _, words in ipairs({
      { "out" },
      { "awkward", "-o", "awkward.html", "--note", awkward.TEXTS[1] },
      { "slower", "--base", "out", "--ignore", "loss", "-o", "slower.html" },
    }) do
      local result = box:tidemark("report", table.unpack(words))
      assert.equal(0, result.code, result.stderr)
    end
    seen = browser.visit(box.dir, STEPS)
  end)

  lazy_teardown(function()
    box:remove()
  end)

  it("loads nothing but itself, and raises no complaint", function()
    assert.same({}, seen.complaints)
    local pages = tables.map(seen.requests, function(url)
      return url:match("^file://.*/(.*)") or not url:find("^blob:") and url or nil
    end)
    assert.same({ "report.html", "slower.html", "awkward.html", "report.html" }, pages)
  end)

  it("starts with the verdict and the best value", function()
    assert.same({ "good", "All 9 trials passed" }, seen.verdict)
    assert.same({ "1000 GB/s" }, seen.highlights)
  end)

  it("puts a regression before the news that all trials passed", function()
    assert.same({ "bad", "Regression: 1 worse, 62 same" }, seen.regression)
    assert.same(
      { "-20.0%", "worse" },
      { seen.changes[#seen.changes - 2], seen.changes[#seen.changes] }
    )
  end)

  it("draws each median where its axes say, with sizes on a log scale", function()
    assert.equal(3, #seen.drawn.values)
    for index, median in ipairs({ 90.2, 1000.2, 200.2 }) do
      assert.near(median, seen.drawn.values[index], 1)
    end
    assert.near(1 / 7, seen.drawn.share, 0.001)
  end)

  it("shows a long table a part at a time", function()
    assert.same({ 50, "50 of 63 rowsShow more" }, seen.first_rows)
    assert.equal(63, seen.all_rows)
  end)

  it("sorts all rows by amount, with the empty cells last", function()
    assert.same({ 90.2, 200.2, 1000 }, { table.unpack(seen.rising, 1, 3) })
    assert.same({ 1000, 200.2, 90.2 }, { table.unpack(seen.falling, 1, 3) })
    assert.same({ "512K", "1M", "64M" }, seen.sizes)
  end)

  it("filters by words and by a column's exact value", function()
    assert.same({ { "64M" }, { "2" }, "1 of 63 rows match 64m index=2" }, seen.filtered)
  end)

  it("is legible in light and dark, and prints light without its controls", function()
    assert.same(
      { false, true, false },
      { seen.light.is_dark, seen.dark.is_dark, seen.printed.is_dark }
    )
    for _, look in ipairs({ seen.light, seen.dark, seen.printed }) do
      assert.is_true(look.least >= 4.5, look.least)
    end
    assert.equal(0, seen.controls)
  end)

  it("saves a plot as an SVG file that stands alone", function()
    assert.equal("bw-by-size.svg", seen.saved)
    local picture = python.ask(
      [[
import xml.etree.ElementTree as tree
root = tree.parse(data).getroot()
answer = {"tag": root.tag, "paper": root[0].get("fill"), "words": " ".join(root.itertext())}]],
      box:path(seen.saved)
    )
    assert.same({ "{http://www.w3.org/2000/svg}svg", "#fff" }, { picture.tag, picture.paper })
    laptop.contains(picture.words, "bw (GB/s)")
    laptop.contains(picture.words, "Medians of 3 trials, with 95% intervals.")
  end)

  it("keeps text as text", function()
    assert.equal("<i>name</i>: 1 of 9 trials failed", seen.title)
    assert.same(awkward.TEXTS, seen.words)
    assert.same({ awkward.TEXTS[1] }, seen.notes)
    assert.equal("word=" .. awkward.TEXTS[2], seen.legend[2])
    assert.same({ awkward.LOG_SHOWN }, seen.log)
    local facts = tables.set(seen.facts)
    assert.is_true(facts["exit code 4"] and facts["<u>1</u>"] and facts['<t>="v"'])
    assert.equal(0, seen.intruders)
    assert.same({}, seen.astray)
  end)

  it("has its plots and tables where scripts are forbidden", function()
    assert.same({ true, true, false }, seen.plain)
  end)
end)
