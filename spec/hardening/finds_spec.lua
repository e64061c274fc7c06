-- What `make fuzz` has found. The type that was left half made is a seed of its target
-- `starvation`, since only the fuzzer's host can make an allocation fail.
local core = require "tidemark.core"
local evidence = require "tidemark.job.records"
local journal = require "tidemark.run.store.journal"
local json_path = require "tidemark.util.formats.json_path"
local problem = require "tidemark.util.problem"
local sandbox = require "spec.support.sandbox"
local text = require "tidemark.util.text"
local units = require "tidemark.util.units"
local yaml = require "tidemark.util.formats.yaml"

local TOO_LARGE = "9223372036854775808"

describe("a status record", function()
  it("keeps an exit code that fits no integer as a failure", function()
    local record = "step run N 1 2 0\nrank run 0 N n1\nend N 2\n"
    local status = evidence.parse_status((record:gsub("N", TOO_LARGE)))
    assert.is_true(status.code > 0)
    assert.is_true(status.steps.run.code > 0)
    assert.is_true(status.steps.run.ranks[1].code > 0)
  end)

  it("gives no infinite time, which the journal could not hold", function()
    assert.same({}, evidence.parse_status("step run 0 1 1e308 0\nend 0 2\n").steps)
    local step = evidence.parse_status("step run 0 1 2 1e999\nend 0 2\n").steps.run
    assert.same({ code = 0, seconds = 1, ranks = {} }, step)
  end)
end)

describe("a journal", function()
  local box

  before_each(function()
    box = sandbox.new()
  end)

  after_each(function()
    box:remove()
  end)

  local function refusal(rows, later)
    local declaration = ('{"event":"declare","trials":[%s]}\n'):format(rows)
    box:write("drivers/0001/journal.jsonl", declaration .. (later or ""))
    local _, message, code = problem.catch(journal.read, { path = box.dir, manifest = {} })
    assert.equal("EJOURNAL", code)
    return message
  end

  it("is damaged if a trial would count twice", function()
    assert.matches("jsonl:1: .* trial 1 is declared twice", refusal("[1,1,1],[1,1,2]"))
  end)

  it("is damaged if trials wait for each other", function()
    assert.matches("trial 1 waits for 1", refusal("[1,1,1,1]"))
    local choice = '{"event":"step","trials":[1]}\n'
      .. '{"event":"choose","trial":1,"point":1,"build":1}\n'
    assert.matches("waits for a trial", refusal('[1,1,1],["build-1",1,1,1]', choice))
  end)

  it("is damaged if an id is one that results would count up to for ever", function()
    assert.matches("is not the id of a trial", refusal("[9223372036854775807,1,1]"))
  end)
end)

describe("a long number", function()
  it("is no share, which as infinity would let any change pass", function()
    assert.is_nil((units.share(("9"):rep(400) .. "%")))
  end)

  it("is refused as a time or a size, without hours of backtracking", function()
    local digits = ("9"):rep(200000)
    assert.is_nil((units.time(digits .. "x")))
    assert.is_nil((units.size(digits .. "!", 1)))
  end)

  it("is no billing weight if it becomes infinite for each GiB", function()
    assert.same({ nil, "the weight 'Mem=1e308' is too large" }, { core.slurm.weights("Mem=1e308") })
  end)

  it("does not wrap round to a short time", function()
    assert.is_nil((units.time("4611686018427387905m")))
  end)
end)

-- Each of these would take many minutes if time grew with the square of its length.
describe("a long text", function()
  it("of blanks is trimmed", function()
    assert.equal("", text.trim((" "):rep(2000000)))
  end)

  it("of digits and a letter is text in YAML", function()
    local word = ("9"):rep(1000000) .. "x"
    assert.is_true(yaml.decode(word) == word)
  end)

  it("with a damaged document and many after it is found damaged", function()
    local _, message = json_path.find("{ oops\n}\n" .. ("{\n}\n"):rep(300000), {})
    assert.equal("holds JSON that is cut short or damaged", message)
  end)

  it("of JSON that is not indented is read, whatever its strings hold", function()
    local output = "begun\n[\n" .. ('{"s": "]\\"}\\\\", "t": 1\n},\n'):rep(30000) .. "{}\n]\n"
    assert.equal(30000, #json_path.find(output, json_path.parse("[*].t")))
  end)
end)
