-- Which chart the data gets, and what it shows.
local charts = require "tidemark.report.plot.chart"
local markup = require "tidemark.util.markup"
local plot = require "tidemark.report.plot"
local quantities = require "tidemark.report.plot.quantities"
local scatter = require "tidemark.report.plot.scatter"
local svg = require "tidemark.report.plot.svg"
local tables = require "tidemark.util.tables"
local text_plot = require "tidemark.report.plot.text"

local function each(list, field)
  return tables.map(list, tables.field(field))
end

-- A row is parameters, a value or false, and further fields of its point.
local function measured(rows, better)
  local points = tables.map(rows, function(row)
    local summary = { name = "bw", key = {}, median = row[2], n = 3, ci = row.ci }
    summary.better = better or "higher"
    local point =
      { run = "r", params = row[1], nodes = {}, metrics = { row[2] and summary or nil } }
    return tables.merge(point, row[3])
  end)
  return quantities.collect(points, function(index)
    return points[index].metrics
  end)[1]
end

local function grid_of(outer, inner, row_of)
  local rows = {}
  for _, first in ipairs(outer) do
    for _, second in ipairs(inner) do
      rows[#rows + 1] = row_of(first, second)
    end
  end
  return rows
end

local function count_to(last)
  local numbers = {}
  for number = 1, last do
    numbers[number] = number
  end
  return numbers
end

describe("the chart for", function()
  it("sizes is lines on a log scale, in the order of their amounts", function()
    local chart =
      plot.default_charts(measured(grid_of({ "a", "b" }, { "1M", "4K", "64M" }, function(algo, size)
        return { { algo = algo, size = size }, #size + #algo }
      end)))[1]
    assert.same({ "lines", "bw by size", true }, { chart.kind, chart.title, chart.x.is_log })
    assert.same({ "4K", "1M", "64M" }, each(chart.x.ticks, "label"))
    assert.same({ "algo=a", "algo=b" }, each(chart.series, "name"))
    assert.same({ 1 << 12, 1 << 20, 1 << 26 }, each(chart.series[2].marks, "x"))
  end)

  it("even steps is linear, and versions are no numbers", function()
    local steps =
      plot.default_charts(measured({ { { n = 1 }, 1 }, { { n = 5 }, 2 }, { { n = 9 }, 3 } }))
    assert.is_false(steps[1].x.is_log)
    local versions = { { { v = "1.9" }, 1 }, { { v = "1.10" }, 2 }, { { v = "1.11" }, 3 } }
    local chart = plot.default_charts(measured(versions))[1]
    assert.equal("bars", chart.kind)
    assert.same({ "v=1.9", "v=1.10", "v=1.11" }, each(chart.series[1].marks, "label"))
  end)

  it("a derived number is one line, but other hardware is another", function()
    local rows = tables.map({ 1, 2, 3, 4, 5, 6 }, function(count)
      local nodes = { count = count, label = count > 3 and "h100" or "a100" }
      return { { ranks = 4 * count }, count, { nodes = nodes } }
    end)
    local chart = plot.default_charts(measured(rows))[1]
    assert.same(
      { "bw by nodes", "a100", "h100" },
      { chart.title, table.unpack(each(chart.series, "name")) }
    )
    assert.equal("ranks changes with nodes.", chart.notes[2])
  end)

  it("scattered settings joins none of them", function()
    local rows = tables.map({ 3, 1, 4, 2, 5 }, function(a)
      return { { a = a, b = a * 7 % 5 }, a }
    end)
    assert.equal("bars", plot.default_charts(measured(rows))[1].kind)
  end)

  it("many lines is several, which hold each value once and share their axes", function()
    local all = plot.default_charts(measured(grid_of(count_to(9), count_to(10), function(kind, n)
      return { { kind = "k" .. kind, n = n }, 100 * kind + n }
    end)))
    assert.same({ 2, 7, 2 }, { #all, #all[1].series, #all[2].series })
    local marks = tables.extend(charts.marks(all[1].series), charts.marks(all[2].series))
    assert.same({ 90, 90 }, { #marks, #tables.keys(tables.set(each(marks, "y"))) })
    assert.same(charts.scale(all[1], "y"), charts.scale(all[2], "y"))
  end)

  it("a failed point has a gap, and an unranked one is left out", function()
    local chart = plot.default_charts(measured({
      { { n = 1 }, 1 },
      { { n = 2 }, 2 },
      { { n = 3 }, false },
      { { n = 4 }, 4 },
      { { n = 5 }, 99, { unranked = "a short run" } },
    }))[1]
    assert.same({ 1, 2, 4 }, each(chart.series[1].marks, "y"))
    assert.matches('d="M[%d. ]+L[%d. ]+M[%d. ]+"', markup.render((svg.draw(chart))))
    assert.same(
      { "1 unranked value left out.", "No value for 1 point." },
      { table.unpack(chart.notes, 2) }
    )
  end)

  it("a line stays whole where another has failed throughout", function()
    local chart = plot.default_charts(measured(grid_of({ "a", "b" }, { 1, 2, 3 }, function(algo, n)
      return { { algo = algo, n = n }, algo == "a" and n }
    end)))[1]
    assert.same({ 3, {} }, { #chart.series[1].marks, each(chart.series[1].marks, "starts_line") })
  end)

  it("a value that only one point has says which", function()
    local chart =
      plot.default_charts(measured({ { { algo = "a" }, false }, { { algo = "b" }, 1 } }))[1]
    assert.equal("algo=b", chart.subtitle)
  end)

  it("many hosts keeps the worst in view", function()
    local rows = tables.map(count_to(100), function(index)
      return { {}, index == 50 and 9 or 1, { nodes = { hosts = { "n" .. index } } } }
    end)
    local chart = plot.default_charts(measured(rows, "lower"))[1]
    assert.same({ 30, "n50" }, { #chart.series[1].marks, chart.series[1].marks[30].label })
    assert.equal("The 15 highest and 15 lowest of 100 values.", chart.notes[2])
  end)

  it("pairs is a heat map, in which only a real loss is dark", function()
    local function map_of(worst)
      return plot.default_charts(measured({
        { {}, 100, { nodes = { hosts = { "n2", "n10" } } } },
        { {}, worst, { nodes = { hosts = { "n1", "n10" } } } },
        { {}, false, { nodes = { hosts = { "n1", "n2" } } } },
      }))[1]
    end
    local sick, healthy = map_of(50), map_of(99)
    assert.same({ 0, 1 }, { charts.darkness(sick, 100), charts.darkness(sick, 50) })
    assert.near(0.04, charts.darkness(healthy, 99), 1e-9)
    assert.same(
      { "     n1   n2  n10", "n1    -    ×   50", "n2    ×    -  100", "n10  50  100    -" },
      { table.unpack(text_plot.draw(sick), 3, 6) }
    )
    local picture = markup.render((svg.draw(sick)))
    assert.matches('fill="#1b2a6b"><title>n10 and n1: 50<', picture, 1, true)
    assert.matches('fill="#e2f0d9"><title>n2 and n10: 100<', picture, 1, true)
  end)

  it("costs sets only the same work against itself, and joins the best buys", function()
    local OFFERS = { cheap = { 1, 10 }, poor = { 5, 8 }, fast = { 9, 40 } }
    local rows = grid_of({ "1M", "2M" }, { "cheap", "poor", "fast" }, function(size, label)
      local price, value = table.unpack(OFFERS[label])
      local point = { nodes = { label = label }, cost_per_hour = { EUR = price } }
      return { { size = size, threads = price }, value, point }
    end)
    local rates, times =
      scatter.against_cost(measured(rows)), scatter.against_cost(measured(rows, "lower"))
    assert.same({ "size=1M", "size=2M" }, each(rates, "subtitle"))
    assert.equal("cost per hour (EUR)", rates[1].x.title)
    assert.same({ 1, 9 }, each(rates[1].series[4].marks, "x"))
    assert.same({ 1, 5 }, each(times[1].series[4].marks, "x"))
  end)
end)

describe("drawing", function()
  it("cuts a wild interval off, so that the medians can still be read", function()
    local rows = { { { a = "x" }, 10, ci = { -900, 900 } }, { { a = "y" }, 8, ci = { 7, 11 } } }
    local scale = charts.scale(plot.default_charts(measured(rows))[1], "y")
    assert.same({ 0, 12 }, { scale.low, scale.high })
  end)

  it("gives bars lengths in proportion, on both sides of zero", function()
    local rows = { { { a = "x" }, 20 }, { { a = "y" }, 5 }, { { a = "z" }, -10 } }
    assert.same({
      "a=x           │████████████████████ 20",
      "a=y           │█████                5",
      "a=z ██████████│                     -10",
    }, { table.unpack(text_plot.draw(plot.default_charts(measured(rows))[1], 39), 2, 4) })
  end)

  it("copes with any finite values", function()
    local VALUES =
      { 0, 1, -1, 1 + 2 ^ -52, 5e-324, 1e-300, 1.7e308, -1.7e308, math.maxinteger, 1e15 }
    local PLACES = {
      { { n = 1 }, { n = 2 }, { n = 3 } },
      { { n = 1e-300 }, { n = 1 }, { n = 1e300 } },
      { { a = "x" }, { a = "y" }, { a = ("長"):rep(200) } },
    }
    for _, pair in ipairs(grid_of(VALUES, VALUES, table.pack)) do
      for _, places in ipairs(PLACES) do
        local rows = { { places[1], pair[1], ci = { -1.7e308, 1.7e308 } }, { places[2], pair[2] } }
        rows[3] = { places[3], pair[1] }
        local chart = plot.default_charts(measured(rows, "lower"))[1]
        local drawn = markup.render((svg.draw(chart))) .. table.concat(text_plot.draw(chart), "\n")
        assert.is_nil(drawn:find("%f[%a]nan%f[%A]") or drawn:find("%f[%a]inf%f[%A]"), drawn)
      end
    end
  end)
end)
