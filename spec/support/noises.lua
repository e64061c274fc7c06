-- Kinds of noise for simulated comparisons. Each is a function of a row's true level, from 1 to 4,
-- and of `at`, which has `row`, `rows` and `is_new`.
local simulation = require "spec.support.simulation"

local M = {}

local normal = simulation.normal

function M.normal(share)
  return function(level)
    return level * (1 + share * normal())
  end
end

local function is_among_last(at, share)
  return at.row > at.rows - math.ceil(share * at.rows)
end

-- 2% noise. In the share `rows` of the rows, a trial lies higher by `gap` with this chance.
function M.peaks(chance, gap, rows)
  return function(level, at)
    local is_upper = is_among_last(at, rows or 1) and math.random() < chance
    local own_gap = type(gap) == "function" and gap(at) or gap
    return level * (1 + 0.02 * normal() + (is_upper and own_gap or 0))
  end
end

-- Each row and run has the noise that `share_at` gives.
function M.varying(share_at)
  return function(level, at)
    return level * math.exp(share_at(at) * normal())
  end
end

-- The last `count` rows have this much noise, and the others 2%.
function M.some_noisy(count, share)
  return M.varying(function(at)
    return at.row > at.rows - count and share or 0.02
  end)
end

local function from_to(least, most)
  return function(at)
    return least * (most / least) ^ (at.row / at.rows)
  end
end

M.noisier_new = M.varying(function(at)
  return at.is_new and 0.1 or 0.02
end)

local function quantised(level)
  return math.floor(5 * level * (1 + 0.02 * normal()) + 0.5)
end

local function half_constant(level, at)
  return level * (1 + at.row % 2 * 0.05 * normal())
end

M.ALL = {
  { "normal, 5%", M.normal(0.05) },
  { "two peaks 60% apart, 20% upper", M.peaks(0.2, 0.6) },
  { "two peaks 20% apart, 50% upper", M.peaks(0.5, 0.2) },
  { "two peaks 10% apart, 50% upper", M.peaks(0.5, 0.1) },
  { "two peaks 10% apart, 20% upper", M.peaks(0.2, 0.1) },
  { "two peaks 10% to 100% apart", M.peaks(0.4, from_to(0.1, 1)) },
  { "a third of rows with peaks 60% apart", M.peaks(0.5, 0.6, 0.3) },
  { "a tenth of rows with peaks 60% apart", M.peaks(0.5, 0.6, 0.1) },
  { "a tenth of rows with peaks 10% apart", M.peaks(0.5, 0.1, 0.1) },
  { "rows from 1% to 20%", M.varying(from_to(0.01, 0.2)) },
  { "rows from 3% to 8%", M.varying(from_to(0.03, 0.08)) },
  { "one row at 30%", M.some_noisy(1, 0.3) },
  { "three rows at 7%", M.some_noisy(3, 0.07) },
  { "every other row constant", half_constant },
  { "whole numbers from 5 to 20", quantised },
  { "the new run at 10%", M.noisier_new },
}

for index, shape in ipairs(simulation.SHAPES) do
  table.insert(M.ALL, index, {
    shape.name,
    function(level)
      return level * (1 + 0.02 * shape.draw())
    end,
  })
end

return M
