local logs = require "spec.parsers.logs"
local parsers = require "tidemark.parsers"
local reading = require "spec.parsers.reading"
local shapes = require "spec.parsers.shapes"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local parse, values = reading.parse, reading.values

local function each_line(replacement)
  return function(log)
    return (log:gsub("([^\n]*)\n", replacement))
  end
end

local FOREIGN = [[
gpu01:77:78 [0] NCCL INFO Connected all rings
srun: Job 812 step creation temporarily disabled
[1798193046.1] [gpu01:77 :0]  sock.c:90  UCX  WARN  unused variable
2 more processes have sent help message
2027-01-04 10:15:00 W [loader] retrying
]]

local NUISANCES = {
  ["srun's labels"] = each_line(" 0: %1\n"),
  ["another rank's lines"] = each_line("0: %1\n1: 5 6 7\n"),
  ["Open MPI's tags"] = each_line("[1,0]<stdout>:%1\n"),
  ["Hydra's labels"] = each_line("[0] %1\n"),
  ["other programs' lines"] = each_line("%1\n" .. FOREIGN),
  ["CRLF"] = each_line("%1\r\n"),
  ["NUL bytes"] = each_line("\0\0\0%1\0\n"),
  ["bytes that are no UTF-8"] = each_line("%1\ncaf\xE9 \xFF\n"),
  ["colours"] = each_line("\27[1;32m 0: \27(B\27[m%1\27[0m\27[K\n"),
  ["no-break spaces"] = function(log)
    return (log:gsub(" ", "\u{A0}"))
  end,
  ["a byte order mark"] = function(log)
    return "\xEF\xBB\xBF" .. log
  end,
  ["UTF-16"] = function(log)
    return "\xFF\xFE" .. log:gsub(".", "%0\0")
  end,
  ["megabyte lines"] = function(log)
    local long = {}
    for index, piece in ipairs({ "x", "|=", " ", "#", "a,", "{" }) do
      long[index] = (piece == "{" and "x" or "") .. piece:rep(2 ^ 20 // #piece) .. "\n"
    end
    local middle = log:find("\n", #log // 2)
    return log:sub(1, middle) .. table.concat(long) .. log:sub(middle + 1)
  end,
}

describe("each parser", function()
  it("has a log here", function()
    assert.same(parsers.names(), tables.keys(logs))
  end)

  for format, log in tables.sorted_pairs(logs) do
    describe(format, function()
      local clean = parse(format, log.text)

      it("reads a clean log", function()
        assert.equal("passed", clean.status, clean.message)
        local found = values(clean)
        for name, value in pairs(log.gives) do
          assert.equal(value, found[name], name)
        end
      end)

      for nuisance, disturb in tables.sorted_pairs(NUISANCES) do
        it("reads the same through " .. nuisance, function()
          local parsed = parse(format, disturb(log.text))
          assert.is_nil(parsed.message)
          assert.same(clean.metrics, parsed.metrics)
        end)
      end

      it("keeps two runs in one file apart", function()
        local parsed = parse(format, log.text:rep(2))
        assert.is_nil(parsed.message)
        local expected = {}
        for number = 1, 2 do
          for _, metric in ipairs(clean.metrics) do
            local key = tables.merge(metric.key, { table = number })
            expected[#expected + 1] = tables.merge(metric, { key = key })
          end
        end
        assert.same(expected, parsed.metrics)
      end)

      it("passes a log that is cut off only if nothing is lost", function()
        for length = 0, #log.text - 1 do
          local parsed = parse(format, log.text:sub(1, length))
          -- OSU has no footer, so between two rows only the exit status tells.
          local can_tell = format ~= "osu" or not log.text:sub(1, length):find("Pass\n?$")
          if parsed.status == "passed" and can_tell then
            assert.same(clean.metrics, parsed.metrics, log.text:sub(1, length))
          end
        end
      end)

      it("refuses every other kind of file", function()
        local others = { empty = { text = "" }, binary = { text = "\127ELF\0\1\255\n1 2 3\n" } }
        for kind, other in pairs(tables.merge(logs, others)) do
          if kind ~= format then
            local parsed = parse(format, other.text)
            assert.same({ "failed", {} }, { parsed.status, parsed.metrics }, kind)
            assert.matches("does not look like", parsed.message)
          end
        end
      end)

      it("gives each rate and time a unit and a direction", function()
        local counts = "processes tasks threads array_size iterations warnings errors min_duration"
        local is_count = tables.set(text.split(counts .. " steps atoms gpus", " "))
        for _, metric in ipairs(clean.metrics) do
          local is_physical = metric.unit == "kJ/mol" or metric.unit == "K"
          assert(metric.better or is_count[metric.name] or is_physical, metric.name)
          local is_time = metric.unit == "s" or (metric.unit or ""):find("^[nu]s$")
          if is_time or (metric.unit or ""):find("/s$") then
            assert.equal(is_time and "lower" or "higher", metric.better, metric.name)
          end
        end
      end)
    end)
  end
end)

describe("the other shapes of output:", function()
  for name, shape in tables.sorted_pairs(shapes) do
    describe(name, function()
      local clean = parse(shape.format, shape.text)

      it("gives its values", function()
        assert.is_nil(clean.message)
        local found = values(clean)
        for metric, value in pairs(shape.gives) do
          assert.equal(value or nil, found[metric], metric)
        end
      end)

      it("reads the same through every nuisance", function()
        for nuisance, disturb in tables.sorted_pairs(NUISANCES) do
          -- Long lines take long, and do not depend on the shape.
          if nuisance ~= "megabyte lines" then
            local parsed = parse(shape.format, disturb(shape.text))
            assert.same({ clean.metrics }, { parsed.metrics, parsed.message }, nuisance)
          end
        end
      end)

      it("passes when it is cut off only if nothing is lost", function()
        for length = 0, #shape.text - 1, 3 do
          local parsed = parse(shape.format, shape.text:sub(1, length))
          if parsed.status == "passed" then
            assert.same(clean.metrics, parsed.metrics, shape.text:sub(1, length))
          end
        end
      end)
    end)
  end
end)
