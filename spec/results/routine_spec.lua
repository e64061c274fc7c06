local both = require "spec.results.both_readers"
local fs = require "tidemark.util.fs"
local mutate = require "spec.fuzz.mutate"
local random_journals = require "spec.results.random_journals"
local sandbox = require "spec.support.sandbox"
local tables = require "tidemark.util.tables"

local SEEDS = tonumber(os.getenv("SEEDS")) or 200

describe("a run that is read without its routine trials", function()
  local box

  local function write(name, content)
    os.remove(box:path(name))
    assert(fs.make_dirs(fs.dirname(box:path(name))))
    assert(fs.write(box:path(name), content))
  end

  local function write_run(journals, fields, plan)
    write("run.json", both.manifest(fields))
    write("plan.json", plan or both.plan())
    write("drivers/0002/plan.json", both.plan())
    for number = 1, 2 do
      write(("drivers/%04d/journal.jsonl"):format(number), journals[number] or "")
    end
    os.remove(box:path("drivers/0001/length"))
  end

  local function random_run(seed)
    math.randomseed(seed)
    local is_priced = seed % 2 == 0
    local lines = random_journals.lines(is_priced)
    local cut = math.random(#lines)
    local journals = { table.concat(lines, "", 1, cut), table.concat(lines, "", cut + 1) }
    return journals, { prices = is_priced and {} or nil }
  end

  local function agreed(what)
    local whole, without = both.read(box.dir)
    assert.equal(whole.text, without.text, what)
    return without
  end

  before_each(function()
    box = sandbox.new()
  end)

  after_each(function()
    box:remove()
  end)

  it("shows what the State alone shows, whatever happened to its trials", function()
    local mixed = { [true] = 0, [false] = 0 }
    for seed = 1, SEEDS do
      local journals, fields = random_run(seed)
      local length = #journals[1]
      -- A driver that was replaced wrote on, or one was cut off in the middle of a line.
      journals[1] = journals[1] .. ({ journals[2], journals[2]:sub(1, 20), "" })[seed % 3 + 1]
      write_run(journals, fields)
      if seed % 3 == 0 then
        write("drivers/0001/length", length .. "\n")
      end
      local read, is_priced = agreed("seed " .. seed), fields.prices ~= nil
      assert.is_nil(read.is_refused, read.text)
      mixed[is_priced] = mixed[is_priced] + (read.routine > 0 and read.others > 0 and 1 or 0)
    end
    assert.is_true(math.min(mixed[true], mixed[false]) > SEEDS / 10)
  end)

  it("gives the same message or the same results if a word of it is damaged", function()
    local refused, taken = 0, 0
    for seed = 1, 2 * SEEDS do
      local journals, fields = random_run(seed)
      local whole, is_plan = table.concat(journals), seed % 5 == 0
      write_run(
        { is_plan and whole or mutate(whole, seed) },
        fields,
        is_plan and mutate(both.plan(), seed)
      )
      local read = agreed("seed " .. seed)
      refused, taken = refused + (read.is_refused and 1 or 0), taken + math.min(read.routine, 1)
    end
    assert.is_true(math.min(refused, taken) > SEEDS / 5)
  end)

  local DECLARE = '{"event":"declare","trials":[[1,1,1],[2,1,2]]}\n'
  local SUBMIT = '{"event":"submit","name":"a","time":1,"jobs":[[1],[2]]}\n'
  local VERDICT = '{"event":"verdict","trial":%d,"serial":1,"status":"passed","counts":true,'
    .. '"detail":{"metrics":[{"name":"a","key":{"x":1,"y":2},"value":3}]}}\n'
  local PLAIN = DECLARE .. SUBMIT .. VERDICT:format(1) .. VERDICT:format(2)

  it("leaves no trial of a plain run to the State", function()
    write_run({ PLAIN })
    assert.same({ 2, 0 }, { agreed().routine, agreed().others })
  end)

  it("brings back the spare repeats of a point whose first trial is routine", function()
    write_run({
      '{"event":"declare","trials":[[1,1,1],[2,1,2],[3,1,3]],"precision":{"min":2,"share":1}}\n'
        .. SUBMIT
        .. VERDICT:format(1)
        .. VERDICT:format(2)
        .. '{"event":"stop","trials":[3],"status":"skipped","reason":"spare"}\n'
        .. '{"event":"reopen","trials":[2]}\n',
    })
    assert.equal(1, agreed().routine)
    assert.matches('"pending": 2', agreed().text)
  end)

  it("is not misled by JSON that Tidemark would have written otherwise", function()
    for _, change in ipairs({
      { '"x":1,"y":2', '"y":2, "x":1.0' },
      { '"value":3', '"value":3,"value":4' },
      { '"value":3', '"value":3,"v\\u0061lue":4' },
      { '"value":3', '"value":"3"' },
      { '"name":"a","key"', '"name":7,"key"' },
      { '"status":"passed"', '"status":"passed","status":"failed"' },
      { '"trial":1', '"trial":1.0' },
      { '"trial":1', '"trial":"1"' },
      { '"counts":true', '"counts":true,"later":' .. ("["):rep(150) .. ("]"):rep(150) },
      { "%[2,1,2%]", "[2,1,2,1]" },
      { "%[2,1,2%]", '[2,1,2,"build-1"]' },
      { "%[2,1,2%]", "[2,1,2],[2,1,2]" },
      { "%[2,1,2%]", "[2,7,2]" },
      { "%[%[1%],%[2%]%]", "[[1,1],[2]]" },
      { "^", "\239\187\191" },
      { "\n", "\r\n" },
      { "\n", "\n\n" },
      { "$", "{\n" },
    }) do
      write_run({ (PLAIN:gsub(change[1], change[2], 1)) })
      agreed(change[2])
    end
  end)

  it("gives the values of 0.1.0 their bounds, unless those depend on the point", function()
    for _, case in ipairs({
      { entry = { metric = "a", max = 9 }, routine = 2 },
      { entry = { metric = "a", max = 9, key = { x = 1 } }, routine = 2 },
      { entry = { metric = "a", max = 9, label = "none" }, routine = 0 },
    }) do
      local expect = { case.entry, { metric = "a", min = 2 } }
      write_run({ PLAIN }, { measure = { metrics = {}, expect = expect } })
      local read = agreed()
      assert.equal(case.routine, read.routine)
      assert.matches('"min": 2', read.text)
      assert.equal(case.routine > 0, read.text:find('"max": 9') ~= nil)
    end
  end)

  it("is read whole if it has a search", function()
    local search = { method = "grid", steps = 1, candidates = 1, seed = 1 }
    search.rerun = { params = {}, words = {} }
    write_run({ PLAIN }, { policy = { repeats = 2, warmup = 0, retries = 0, search = search } })
    assert.equal(0, agreed().routine)
    assert.matches('"trajectory"', agreed().text)
  end)

  it("shows the same for the folders of earlier releases", function()
    local routine = tables.map(fs.glob("spec/archive", "*/tidemark-runs/*/run.json"), function(path)
      local dir = fs.dirname(path)
      local whole, without = both.read(dir)
      assert.equal(whole.text, without.text, dir)
      assert.is_nil(whole.is_refused, whole.text)
      return without.routine
    end)
    assert.is_true(math.max(table.unpack(routine)) > 0)
  end)
end)
