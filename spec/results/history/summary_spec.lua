local core = require "tidemark.core"
local laptop = require "spec.commands.laptop"
local summary_bytes = require "spec.support.summary_bytes"
local tables = require "tidemark.util.tables"

local function random_parts()
  local function texts()
    local list = {}
    for index = 1, math.random(4) do
      list[index] = index .. ("x"):rep(math.random(0, 9))
    end
    return list
  end
  local parts = { head = "head", facts = ("f"):rep(math.random(0, 9)), medians = {} }
  parts.points, parts.metrics, parts.hosts = texts(), texts(), texts()
  for index = 1, math.random(8) do
    local point, metric = math.random(#parts.points) - 1, math.random(#parts.metrics) - 1
    parts.medians[index] = { point, metric, math.random(#parts.hosts) - 1, math.random(100) }
  end
  return parts
end

local function bytes_of(parts)
  return summary_bytes.sealed(summary_bytes.body(parts))
end

describe("the bytes of a summary", function()
  before_each(function()
    math.randomseed(15)
  end)

  it("give each series the median of what was written for it, in its unit", function()
    for _ = 1, 100 do
      local parts, numbers, count, written = random_parts(), {}, 0, {}
      local collection = core.history.collection()
      collection:add(bytes_of(parts), 1, 1, 1, function(point, metric)
        count = count + 1
        numbers[point .. " " .. metric] = count
        return count, 2
      end)
      for _, median in ipairs(parts.medians) do
        local number = numbers[parts.points[median[1] + 1] .. " " .. parts.metrics[median[2] + 1]]
        written[number] = tables.extend(written[number] or {}, { 2 * median[4] })
      end
      assert.same(tables.map(written, require("tidemark.util.stats").median), collection:medians())
    end
  end)

  it("are refused when any bit is changed, or they are cut short or added to", function()
    for _ = 1, 20 do
      local bytes = bytes_of(random_parts())
      assert.equal("head", (core.history.open(bytes)))
      local opened = core.history.open(bytes .. "\0") and 1 or 0
      for at = 1, #bytes do
        local flipped = string.char(bytes:byte(at) ~ 1 << math.random(0, 7))
        local damaged = bytes:sub(1, at - 1) .. flipped .. bytes:sub(at + 1)
        opened = opened + (core.history.open(damaged) and 1 or 0)
        opened = opened + (core.history.open(bytes:sub(1, at - 1)) and 1 or 0)
      end
      assert.equal(0, opened)
    end
  end)

  it("are refused if a median is not finite, or names what is not listed", function()
    local NAN = { 0, 0, 0, 0 / 0 }
    for _, median in ipairs({ { 4, 0, 0, 1 }, { 0, 4, 0, 1 }, { 0, 0, 4, 1 }, NAN }) do
      assert.is_nil(
        core.history.open(bytes_of(tables.merge(random_parts(), { medians = { median } })))
      )
    end
  end)
end)

describe("the summary beside a run", function()
  local box

  local RECIPE = [[name = "r", params = { n = { 1 } }, run = ": {{n}}; echo a 1 b 2",
    metrics = { x = "a (.)" }]]

  local function history(...)
    return core.json.decode(box:tidemark("history", "runs", "--format=json", ...).stdout)
  end

  local function metrics()
    return tables.map(history().unjudged, function(row)
      return row.metric .. row.params.n
    end)
  end

  local function inode()
    return require("lfs").attributes(box:path("runs/1/summary.bin"), "ino")
  end

  before_each(function()
    box = laptop.new()
    box:recipe(RECIPE)
    assert.equal(0, box:tidemark("run", "r.lua", "--dir", "runs/1").code)
    assert.same({ "x1" }, metrics())
  end)

  after_each(function()
    box:remove()
  end)

  it("is kept while others only read the run, and made again when deleted or damaged", function()
    local first, bytes, expected = inode(), box:read("runs/1/summary.bin"), history()
    box:tidemark("results", "runs/1")
    assert.same(expected, history())
    assert.equal(first, inode())
    for _, damaged in ipairs({ "", bytes:sub(1, -2), (bytes:gsub('"x"', '"y"')), false }) do
      os.remove(box:path("runs/1/summary.bin"))
      local _ = damaged and box:write("runs/1/summary.bin", damaged)
      assert.same(expected, history())
      assert.equal(bytes, box:read("runs/1/summary.bin"))
    end
  end)

  it("is not trusted after a reparse or a revision", function()
    box:recipe((RECIPE:gsub('x = "a', 'y = "b')))
    assert.equal(0, box:tidemark("results", "runs/1", "--reparse", "r.lua").code)
    assert.same({ "y1" }, metrics())
    assert.equal(0, box:tidemark("resume", "runs/1", "--reload", "--set", "n=1,2").code)
    assert.same({ "y1", "y2" }, metrics())
  end)

  it("is not trusted in a copy, or if another version wrote it", function()
    local bytes = box:read("runs/1/summary.bin")
    local version = require "tidemark.util.version"
    local forged = bytes:sub(1, -9):gsub('"x"', '"y"')
    box:write("runs/1/summary.bin", summary_bytes.sealed(forged))
    assert.same({ "y1" }, metrics())
    box:run({ "sh", "-c", "mv runs old; cp -a old runs" })
    assert.same({ "x1" }, metrics())
    forged = box:read("runs/1/summary.bin"):sub(1, -9):gsub('"x"', '"y"')
    forged = forged:gsub(version:gsub("%p", "%%%0"), ("9"):rep(#version))
    box:write("runs/1/summary.bin", summary_bytes.sealed(forged))
    assert.same({ "x1" }, metrics())
  end)

  it("does not hide damage that the run has taken since", function()
    local journal = "runs/1/drivers/0002/journal.jsonl"
    box:write(journal, (box:read(journal):gsub("^.", "#")))
    assert.matches("^left out: .*journal is damaged", history().notes[1])
  end)

  it("is not needed where it cannot be written", function()
    os.remove(box:path("runs/1/summary.bin"))
    box:write("runs/1/summary.bin/in-the-way", "")
    assert.same({ "x1" }, metrics())
    assert.same({}, history().notes)
    assert.same({}, require("tidemark.util.fs").glob(box:path("runs/1"), "*.draft"))
  end)
end)
