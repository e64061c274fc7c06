-- The model's choices, on test functions. bench/cases/search.lua has the full figures.
local bayes = require "tidemark.plan.search.bayes"
local landscapes = require "spec.support.landscapes"
local tables = require "tidemark.util.tables"

local LINE = { { name = "x", ordered = true } }

local function survey_of(name)
  return landscapes.survey(tables.filter(landscapes.ALL, function(landscape)
    return landscape.name == name
  end)[1])
end

local function successes(survey, method, parallel)
  local count = 0
  for seed = 101, 104 do
    local heights = landscapes.search(survey, method, 60, seed, parallel)
    count = count + (heights[#heights] >= survey.bar and 1 or 0)
  end
  return count
end

describe("bayes", function()
  for _, name in ipairs({ "Ackley", "Styblinski-Tang" }) do
    it("finds the top of " .. name .. ", which random does not", function()
      local survey = survey_of(name)
      assert.equal(4, successes(survey, "bayes", 4))
      assert.is_true(successes(survey, "random", 4) <= 1)
    end)
  end

  it("has no opinion while the rewards tell nothing apart", function()
    local failures = { { place = { 0 } }, { place = { 1 } } }
    local equals = { { place = { 0 }, reward = 2 }, { place = { 1 }, reward = 2 } }
    for _, seen in ipairs({ {}, failures, equals }) do
      assert.is_nil(bayes.choose(LINE, seen, {}, { { 0.5 } }))
    end
  end)

  it("turns away from failures, even when every reward is negative", function()
    local seen = { { place = { 0 } }, { place = { 0.2 } }, { place = { 0.8 }, reward = -500 } }
    assert.equal(2, bayes.choose(LINE, seen, {}, { { 0.1 }, { 0.9 } }))
  end)

  it("keeps away from a point that is in flight", function()
    local seen = { { place = { 0 }, reward = 0 }, { place = { 1 }, reward = 0 } }
    table.insert(seen, { place = { 0.5 }, reward = 1 })
    local sides = { { 0.4 }, { 0.6 } }
    assert.equal(2, bayes.choose(LINE, seen, { { 0.39 } }, sides))
    assert.equal(1, bayes.choose(LINE, seen, { { 0.61 } }, sides))
  end)

  it("copes with rewards at the ends of the number line, and with very many", function()
    local seen = { { place = { 0 }, reward = -1.7e308 }, { place = { 1 }, reward = 1.7e308 } }
    table.insert(seen, { place = { 0.1 }, reward = -1.7e308 })
    assert.equal(2, bayes.choose(LINE, seen, {}, { { 0.05 }, { 0.95 } }))
    seen = {}
    for index = 1, 400 do
      seen[index] = { place = { index / 400 }, reward = index }
    end
    assert.equal(2, bayes.choose(LINE, seen, {}, { { 0.501 }, { 1.01 } }))
  end)
end)

describe("the space of a search", function()
  it("orders numbers and sizes by rank, numbers names, and drops constants", function()
    local axes, places = bayes.places_of({
      { size = "1M", algo = "ring", n = 1, same = 7 },
      { size = "4K", algo = "tree", n = 100, same = 7 },
      { size = "1G", algo = "ring", n = 2, same = 7 },
    })
    assert.same({
      { name = "algo", ordered = false },
      { name = "n", ordered = true },
      { name = "size", ordered = true },
    }, axes)
    assert.same({ { 1, 0, 0.5 }, { 2, 1, 0 }, { 1, 0.5, 1 } }, places)
  end)
end)
