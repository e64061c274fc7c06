local nights = require "spec.support.nights"
local samples = require "spec.support.samples"
local simulation = require "spec.support.simulation"
local find = require("tidemark.core").changes.find

local function noise(share)
  return function()
    return share * simulation.normal()
  end
end

local function one(count, level, share)
  return nights.series(1, count, noise(share or 0.01), level)[1]
end

-- Each finding as its kind and its first run, such as "step 21".
local function findings(series, count)
  local words = {}
  for index, change in ipairs(find({ series }, count or #series, nights.THRESHOLD)) do
    words[index] = ("%s %d"):format(change.kind, change.run)
  end
  return table.concat(words, ", ")
end

local function from(night, factor)
  return function(now)
    return now >= night and factor or 1
  end
end

describe("the detector of changes", function()
  before_each(function()
    math.randomseed(1)
  end)

  it("suspects the first night of a step, and reports it on the second", function()
    local series = one(30, from(21, 0.88))
    assert.equal("", findings(series, 20))
    assert.equal("suspect 21", findings(series, 21))
    assert.equal("step 21", findings(series, 22))
    local step = find({ series }, 30, 0.05)[1]
    assert.near(100, step.before, 0.7)
    assert.near(88, step.after, 0.9)
    assert.is_true(step.low < 88 and 88 < step.high and step.high < 90)
    assert.equal(step.after, step.latest)
  end)

  it("suspects what is too little for a step or a drift in a short series", function()
    assert.equal("suspect 7", findings({ 100, 102, 98, 101, 99, 103, 88, 87 }))
    assert.equal("suspect 1", findings({ 100, 92, 84, 76, 68, 60 }))
  end)

  it("dates a suspect by its first night, where outliers are common", function()
    local series = one(42, from(41, 0.8))
    for night = 4, 36, 8 do
      series[night] = 80
    end
    assert.matches("^suspect 41, outlier 4, .*outlier 36$", findings(series))
  end)

  it("does not take a loss that swings in all series for a row of slow nights", function()
    local all = nights.series(8, 36, noise(0.005), function(night)
      return night <= 30 and 1 or night % 2 == 1 and 0.7 or 0.85
    end)
    assert.equal(1, nights.share(nights.first_falls(all, 36, 36), 8))
  end)

  it("takes one night that is off for an outlier", function()
    local series = one(30)
    series[12] = 60
    assert.equal("outlier 12", findings(series, 13))
    assert.equal("outlier 12", findings(series))
  end)

  it("does not take a collapse for a row of outliers", function()
    local series = one(23)
    series[21], series[22], series[23] = 80, 50, 20
    assert.equal("step 21", findings(series))
  end)

  it("dates a step by its first night, even if that overshot", function()
    local series = one(30, from(21, 0.88))
    series[21] = 50
    assert.equal("step 21", findings(series))
  end)

  it("finds a step that was undone", function()
    local series = one(60, function(night)
      return night > 30 and night <= 34 and 0.85 or 1
    end)
    assert.equal("step 31, step 35", findings(series))
    assert.near(100, find({ series }, 60, 0.05)[1].latest, 0.6)
  end)

  it("measures a drift from the level before it", function()
    local series = one(52, function(night)
      return 1 - 0.006 * math.max(0, night - 20)
    end)
    local changes = find({ series }, 52, 0.05)
    assert.equal(1, #changes)
    assert.equal("drift", changes[1].kind)
    assert.near(21, changes[1].run, 3)
    assert.near(-0.192, changes[1].after / changes[1].before - 1, 0.015)
  end)

  it("adds up steps that are each below the threshold", function()
    local series = one(60, function(night)
      return 0.97 ^ ((night - 1) // 20)
    end, 0.002)
    assert.equal("", findings(series, 40))
    assert.equal("drift 21", findings(series))
  end)

  it("holds a series to the level from before its first run", function()
    local series = one(10)
    series.earlier_level = 102
    assert.equal("", findings(series))
    series.earlier_level = 112
    assert.equal("drift 1", findings(series))
  end)

  it("judges values without noise, and those that are 0 or negative", function()
    assert.equal("", findings({ 7, 7, 7, 7, 7, 7 }))
    assert.equal("", findings({ 0, 0, 0, 0, 0, 0 }))
    assert.equal("", findings({ 100, 100, 100, 100, 105, 105 }))
    assert.equal("step 5", findings({ 100, 100, 100, 100, 106, 106 }))
    assert.equal("step 5", findings({ 0, 0, 0, 0, 3, 3 }))
    assert.equal("step 5", findings({ -1e308, -1e308, -1e308, -1e308, 1e308, 1e308 }))
  end)

  it("counts only the runs in which a series has a value", function()
    local series = { 100, nil, 100, 100, nil, 100, nil, 80, nil, 80 }
    assert.equal("step 8", findings(series, 12))
    assert.equal("", findings({ 100, 100, 80, 80 }))
  end)

  describe("with several hosts", function()
    -- The job moves on every second night, so that a slow host looks like a step.
    local function rotating(level, width)
      local hosts = {}
      for night = 1, 48 do
        hosts[night] = (width or 1) << (night - 1) // 2 % 4 * 2
      end
      local series = one(48, function(night)
        return level(night, hosts[night])
      end)
      series.hosts = hosts
      return series
    end

    it("names a host that was always slow, and no step", function()
      local series = rotating(function(_, hosts)
        return hosts == 1 << 6 and 0.85 or 1
      end)
      assert.equal("host 7", findings(series))
      local change = find({ series }, 48, 0.05)[1]
      assert.same({ 6, false, false }, { change.host, change.was_sound, change.is_sound })
      assert.near(-0.15, change.after / change.before - 1, 0.01)
    end)

    it("says since when a host is slow, and whether it was mended", function()
      local series = rotating(function(night, hosts)
        return hosts == 1 << 2 and night > 15 and night < 32 and 0.85 or 1
      end)
      assert.equal("host 19", findings(series))
      local change = find({ series }, 48, 0.05)[1]
      assert.same({ true, true }, { change.was_sound, change.is_sound })
    end)

    it("finds a further step of a host that was always slow", function()
      local series = rotating(function(night, hosts)
        return hosts ~= 1 << 2 and 1 or night < 32 and 0.9 or 0.6
      end)
      assert.equal("host 3, host 35", findings(series))
      local change = find({ series }, 48, 0.05)[2]
      assert.is_true(change.was_sound)
      assert.near(90, change.before, 1.5)
      assert.near(60, change.after, 1.5)
    end)

    it("takes a host's relapse for a change of its own", function()
      local series = rotating(function(night, hosts)
        return hosts == 1 << 2 and (night > 8 and night < 26 or night > 33) and 0.8 or 1
      end)
      assert.equal("host 11, host 35", findings(series))
      local changes = find({ series }, 48, 0.05)
      assert.same({ true, false }, { changes[1].is_sound, changes[2].is_sound })
      assert.near(-0.2, changes[2].after / changes[2].before - 1, 0.015)
    end)

    it("gives a slow host's levels as they are after a step of all hosts", function()
      local series = rotating(function(night, hosts)
        return (hosts == 1 << 2 and 0.8 or 1) * (night > 24 and 0.8 or 1)
      end)
      assert.equal("host 3, step 25", findings(series))
      assert.near(80, find({ series }, 48, 0.05)[1].before, 1.5)
      assert.near(64, find({ series }, 48, 0.05)[1].after, 1.5)
    end)

    it("names all hosts that only ever ran together", function()
      local series = rotating(function(_, hosts)
        return hosts == 3 << 2 and 0.85 or 1
      end, 3)
      assert.equal("host 3, host 3", findings(series))
    end)

    it("does not lay a step of all hosts on one of them", function()
      for night = 20, 28 do
        assert.equal("step " .. night, findings(rotating(from(night, 0.6))))
      end
    end)
  end)

  describe("among 1,000 series with 2% noise", function()
    it("dates a 10% step to the night, within two nights", function()
      local falls = nights.first_falls(nights.series(1000, 32, noise(0.02), from(31, 0.9)), 31, 32)
      assert.is_true(nights.share(falls, 1000) >= 0.95)
      assert.is_true(nights.share(falls, 1000, function(fall)
        return fall.kind == "step" and fall.run == 31
      end) >= 0.9)
    end)

    it("reports a drift of 0.6% a night before it reaches 10%", function()
      local all = nights.series(1000, 46, noise(0.02), function(night)
        return 1 - 0.006 * math.max(0, night - 30)
      end)
      assert.is_true(nights.share(nights.first_falls(all, 46, 46), 1000) >= 0.99)
    end)

    it("does not take every night for a slow one if all series often stall", function()
      local all = nights.series(1000, 42, noise(0.02), function(night, index)
        return (math.random() < 0.1 and 0.7 or 1) * (night > 30 and index <= 20 and 0.8 or 1)
      end)
      assert.is_true(nights.share(nights.first_falls(all, 42, 42), 20) >= 0.7)
    end)

    it("raises at most two false alarms in two months, with a slow night among them", function()
      local all = nights.series(1000, 60, noise(0.02), function(night)
        return night == 40 and 0.9 or 1
      end)
      assert.is_true(nights.alarms(all, 1, 60) <= 2)
    end)
  end)

  it("keeps to its ranges on any values", function()
    local VALUES = { 0, 1, 1.01, -1, 2, 100, 1e-300, 1e300 }
    for _ = 1, 400 do
      local all, count = {}, math.random(40)
      for index = 1, math.random(12) do
        local kinds, value = math.random(#VALUES), 1
        all[index] = { hosts = {} }
        for night = 1, count do
          value = math.random(3) == 1 and VALUES[math.random(kinds // 4 + 1, kinds)] or value
          all[index][night] = math.random(8) > 1 and value or nil
          all[index].hosts[night] = math.random(0, 5)
        end
      end
      for _, change in ipairs(find(all, count, math.random(0, 1) * 0.05)) do
        assert.is_number(all[change.series][change.run])
        assert.is_true(change.low <= change.after and change.after <= change.high)
        assert.not_equal(change.before, change.after)
      end
    end
  end)

  it("finds the two steps and the outlier of TigerBeetle's real series", function()
    local content, series = samples.read("history/tigerbeetle.csv"), {}
    if not content then
      return pending("the samples are not there")
    end
    for value in content:gmatch(",(%d+)") do
      series[#series + 1] = tonumber(value)
    end
    assert.equal("suspect 11", findings(series, 11))
    assert.equal("step 16, outlier 11", findings(series, 17))
    assert.matches("^step 16, step 72, .*outlier 11", findings(series))
  end)
end)
