-- Test functions on grids of about 1,000 points, and searches of them that run no jobs.
local bayes = require "tidemark.plan.search.bayes"
local order = require "tidemark.plan.search.order"
local stats = require "tidemark.util.stats"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local cos, exp, pi, sin = math.cos, math.exp, math.pi, math.sin

local function evenly(low, high, count)
  local values = {}
  for index = 1, count do
    values[index] = low + (high - low) * (index - 1) / (count - 1)
  end
  return values
end

local function cube(dimensions, values)
  local axes = {}
  for index = 1, dimensions do
    axes[index] = values
  end
  return axes
end

local function sum_over(x, term)
  return stats.sum(tables.map(x, term))
end

local HARTMANN = {
  { weight = 1.0, widths = { 3, 10, 30 }, centre = { 0.3689, 0.1170, 0.2673 } },
  { weight = 1.2, widths = { 0.1, 10, 35 }, centre = { 0.4699, 0.4387, 0.7470 } },
  { weight = 3.0, widths = { 3, 10, 30 }, centre = { 0.1091, 0.8732, 0.5547 } },
  { weight = 3.2, widths = { 0.1, 10, 35 }, centre = { 0.0381, 0.5743, 0.8828 } },
}

local function hartmann(x)
  return sum_over(HARTMANN, function(hill)
    local distance = 0
    for index, width in ipairs(hill.widths) do
      distance = distance + width * (x[index] - hill.centre[index]) ^ 2
    end
    return hill.weight * exp(-distance)
  end)
end

local function branin(x)
  local valley = x[2] - 5.1 / (4 * pi ^ 2) * x[1] ^ 2 + 5 / pi * x[1] - 6
  return -(valley ^ 2 + 10 * (1 - 1 / (8 * pi)) * cos(x[1]) + 10)
end

local function styblinski_tang(x)
  return -sum_over(x, function(value)
    return value ^ 4 - 16 * value ^ 2 + 5 * value
  end) / 2
end

local function ackley(x)
  local squares = sum_over(x, function(value)
    return value ^ 2
  end)
  local ripples = sum_over(x, function(value)
    return cos(2 * pi * value)
  end)
  return 20 * exp(-0.2 * math.sqrt(squares / #x)) + exp(ripples / #x) - 20 - exp(1)
end

local function rastrigin(x)
  return -sum_over(x, function(value)
    return 10 + value ^ 2 - 10 * cos(2 * pi * value)
  end)
end

local function michalewicz(x)
  local height = 0
  for index, value in ipairs(x) do
    height = height + sin(value) * sin(index * value ^ 2 / pi) ^ 20
  end
  return height
end

local function rosenbrock(x)
  local depth = 0
  for index = 1, #x - 1 do
    depth = depth + 100 * (x[index + 1] - x[index] ^ 2) ^ 2 + (1 - x[index]) ^ 2
  end
  return -depth
end

-- Its ripples no longer follow the axes.
local function turned_rastrigin(x)
  return rastrigin({ x[1] * cos(0.5) - x[2] * sin(0.5), x[1] * sin(0.5) + x[2] * cos(0.5) })
end

local PROTOCOLS = {
  simple = { peak = 100, block = 9 },
  low = { peak = 70, block = 3 },
  mixed = { peak = 90, block = 6 },
}
local ALGORITHMS = {
  ring = { share = 0.85, threads = 3 },
  tree = { share = 0.8, threads = 1 },
  direct = { share = 1, threads = 2 },
  chain = { share = 0.6, threads = 4 },
}

-- An invented bandwidth: names whose best numbers differ, a cliff, and a corner that fails.
local function transfer(x)
  local protocol, algorithm = PROTOCOLS[x[1]], ALGORITHMS[x[2]]
  local block, threads = math.log(x[3], 2), math.log(x[4], 2)
  if block + threads > 14.5 then
    return nil
  end
  local fit = exp(-((block - protocol.block) / 4) ^ 2 - ((threads - algorithm.threads) / 3) ^ 2)
  return protocol.peak * algorithm.share * fit * (block + threads > 11.5 and 0.5 or 1)
end

local TRANSFER_AXES = {
  tables.keys(PROTOCOLS),
  tables.keys(ALGORITHMS),
  { 1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048 },
  { 1, 2, 4, 8, 16, 32, 64 },
}

-- Higher is better in each. The ranges are lopsided where the optimum would be in the middle.
M.ALL = {
  { name = "Branin", height = branin, axes = { evenly(-5, 10, 32), evenly(0, 15, 32) } },
  { name = "Hartmann", height = hartmann, axes = cube(3, evenly(0, 1, 10)) },
  { name = "Rosenbrock", height = rosenbrock, axes = cube(3, evenly(-2, 2.5, 10)) },
  { name = "Styblinski-Tang", height = styblinski_tang, axes = cube(5, evenly(-4.5, 2.5, 4)) },
  { name = "Ackley", height = ackley, axes = cube(3, evenly(-4, 7, 10)) },
  { name = "Rastrigin", height = rastrigin, axes = cube(2, evenly(-3.5, 5.12, 32)) },
  { name = "Rastrigin, turned", height = turned_rastrigin, axes = cube(2, evenly(-3.5, 5.12, 32)) },
  { name = "Michalewicz", height = michalewicz, axes = cube(3, evenly(0, pi, 10)) },
  { name = "transfer", height = transfer, axes = TRANSFER_AXES },
  { name = "transfer, 3% noise", height = transfer, axes = TRANSFER_AXES, noise = 0.03 },
}

local function product(axes)
  local rows = { {} }
  for index, values in ipairs(axes) do
    local grown = {}
    for _, row in ipairs(rows) do
      for _, value in ipairs(values) do
        grown[#grown + 1] = tables.merge(row, { [index] = value })
      end
    end
    rows = grown
  end
  return rows
end

-- `bar` is 3% of the way from the optimum down to the median, so that no offset can flatter it.
function M.survey(landscape)
  local rows = product(landscape.axes)
  local axes, places = bayes.places_of(rows)
  local points = {}
  for index, row in ipairs(rows) do
    local height = landscape.height(row)
    points[index] = { id = text.canonical(row), place = places[index], height = height }
  end
  local heights = tables.map(points, tables.field("height"))
  local optimum = stats.max(heights)
  local bar = optimum - 0.03 * (optimum - stats.median(heights))
  return { axes = axes, points = points, optimum = optimum, bar = bar, noise = landscape.noise }
end

local function measure(survey, point)
  local normal = math.sqrt(-2 * math.log(1 - math.random())) * cos(2 * pi * math.random())
  local reward = point.height and point.height * (1 + (survey.noise or 0) * normal)
  return { place = point.place, reward = reward, height = point.height }
end

-- Gives the true height of the point that measured best, after each step. Points end in the order
-- in which they began. Without noise it stops at the optimum, since nothing could change after it.
function M.search(survey, method, steps, seed, parallel)
  math.randomseed(seed)
  local left = order.of(survey.points, method, steps, seed)
  local seen, flying, heights, best = {}, {}, {}, nil
  local function launch()
    local is_guided = method == "bayes" and #seen + #flying >= order.initial_steps(steps)
    local place = tables.field("place")
    local index = is_guided
      and bayes.choose(survey.axes, seen, tables.map(flying, place), tables.map(left, place))
    table.insert(flying, table.remove(left, index or 1))
  end
  while #seen < steps and (survey.noise or heights[#seen] ~= survey.optimum) do
    while #flying < parallel and #seen + #flying < steps do
      launch()
    end
    local result = measure(survey, table.remove(flying, 1))
    if result.reward and (not best or result.reward > best.reward) then
      best = result
    end
    table.insert(seen, result)
    heights[#seen] = best and best.height or -math.huge
  end
  return heights
end

return M
