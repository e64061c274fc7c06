local core = require "tidemark.core"
local laptop = require "spec.commands.laptop"

local contains = laptop.contains

describe("tm.results", function()
  local box

  local function ask(code)
    local result = box:tidemark("-e", ("print(tm.json.encode(%s))"):format(code))
    assert.equal(0, result.code, result.stderr)
    return core.json.decode(result.stdout), result.stderr
  end

  lazy_setup(function()
    box = laptop.new()
    for day, branch in ipairs({ "main", "dev", "main", "main" }) do
      local record = day > 1 and (", record = { bios = 'echo %d' }"):format(day) or ""
      box:recipe("params = { n = 0 }, run = 'echo {{n}}', metrics = { v = '(.+)' }" .. record)
      local dir = "tidemark-runs/" .. ("dcba"):sub(day, day)
      box:tidemark("run", "r.lua", "--set", "n=" .. day, "--tag", "branch=" .. branch, "--dir", dir)
      local noon = ('"created": %d'):format(1798804800 + 86400 * (day - 1))
      box:write(dir .. "/run.json", (box:read(dir .. "/run.json"):gsub('"created": [%d.]+', noon)))
    end
    box:write("tidemark-runs/a/drivers/0001/journal.jsonl", "damaged\n\n")
  end)

  lazy_teardown(function()
    box:remove()
  end)

  it("reads the runs that fit, oldest first, and names one that is damaged", function()
    local values, stderr = ask("tm.results():values 'v'")
    assert.same({ 1, 2, 3 }, values)
    assert.matches("^left out: .*/a/drivers", stderr)
    assert.same({ 1, 3 }, (ask("tm.results(nil, { tags = { branch = 'main' } }):values 'v'")))
    assert.same({ 1 }, (ask("tm.results('tidemark-runs', { before = 'c' }):values 'v'")))
  end)

  it("reads a list of runs and folders, each once", function()
    assert.same({ "b", "d" }, (ask("tm.results { 'b', tm.open 'd', tm.open 'b' }:values 'run'")))
    assert.equal("EJOURNAL", (ask("(select(3, tm.results { 'a', 'b' }))")))
  end)

  it("gives no empty results if there is no run", function()
    assert.equal("ENOENT", (ask("(select(3, tm.results(nil, { name = 'other' })))")))
    local message = ask("(select(2, tm.results(nil, { name = '100%' })))")
    assert.equal("tm.results: tidemark-runs has no run that fits {name=100%}", message)
    assert.equal("ENOENT", (ask("(select(3, tm.results(tm.runs 'nowhere')))")))
  end)

  it("lets queries see each run's time and tags", function()
    local query = [['created >= "2027-01-02" and tags.branch == "main"']]
    assert.same(
      { "2027-01-03T12:00:00Z" },
      (ask("tm.results():filter " .. query .. ":values 'created'"))
    )
    assert.same({ 1, 3 }, (ask("tm.results():group 'tags.branch'.main:values 'v'")))
    assert.same({ 3, 2, 1 }, (ask("tm.results():sort('created', 'desc'):values 'v'")))
    local data = box:json("results", "b", "c", "--only", 'tags.branch == "dev"')
    assert.same({ 2 }, laptop.values(data.trials))
  end)

  it("lets queries see what the hosts recorded, though some runs lack it", function()
    assert.same({ 3 }, (ask([[tm.results():filter 'record.bios == "3"':values 'v']])))
    assert.same({ 2 }, (ask("tm.results():group 'record.bios'['2']:values 'v'")))
    local kernel = box:json("results", "d").trials[1].hardware[1].kernel
    assert.same({ kernel }, (ask("tm.results { 'd' }:values 'kernel'")))
    local misspelt = box:tidemark("results", "b", "--only", 'record.bois ~= "3"')
    contains(misspelt.stderr, "no trial has recorded 'bois'")
  end)

  it("refuses a date that would choose the wrong runs as a text", function()
    local function chosen(query)
      return box:tidemark(
        "-e",
        ("print(#tm.results { 'b', 'c' }:filter [[%s]].trials)"):format(query)
      )
    end
    for _, query in ipairs({
      'created >= "2027-01-02 13:00"',
      'created >= "2027-1-3"',
      'created == "2027-01-02"',
      'created<="2027-01-02"',
      "'2027-01-02' >= created",
    }) do
      contains(chosen(query).stderr, "created is a text such as")
    end
    for _, query in ipairs({
      'created >= "2027-01-02T13:00"',
      'created == "2027-01-02T12:00:00Z"',
      '"2027-01" <= created and created < "2027-01-03"',
      '"2027-01-02" == created:sub(1, 10)',
    }) do
      assert.equal("1\n", chosen(query).stdout, query)
    end
  end)

  it("says how it is called", function()
    for code, complaint in pairs({
      ["tm.results { name = 'r' }"] = "a folder or a list of runs comes first",
      ["tm.results({ 'b' }, { name = 'r' })"] = "not in a list",
      ["tm.results { 1 }"] = "not a number",
      ["tm.results 'tidemark-runs/b'"] = "is one run",
    }) do
      contains(box:tidemark("-e", code).stderr, complaint)
    end
  end)
end)
