local core = require "tidemark.core"
local labels = require "tidemark.plan.labels"
local sample_tables = require "tidemark.results.samples"
local tables = require "tidemark.util.tables"

local row_of = core.export.csv_row

local VALUES =
  { 0, -3, 16.0, 0.1, 1e300, -2 ^ 63, true, false, "", "=1", 'a,"b"\n', {}, { 1, "x" } }

local function any_value()
  return VALUES[math.random(#VALUES)]
end

local function any_fields(depth)
  local fields = {}
  for _ = 1, math.random(0, 3) do
    local is_nested = depth < 3 and math.random(4) == 1
    fields["f" .. math.random(4)] = is_nested and any_fields(depth + 1) or any_value()
  end
  return fields
end

local function any_trial(id)
  local trial = { id = id, repetition = id % 3, point = "p" .. math.random(20), metrics = {} }
  trial.seconds, trial.job = id % 2 == 0 and id / 7 or nil, id % 5 == 0 and "=1" or nil
  for index = 1, math.random(0, 3) do
    local required = math.random(2) == 1 and { min = 1 } or nil
    local value = math.random(2) == 1 and math.random(-9, 9) or math.random() * 10.0 ^ (id % 30)
    trial.metrics[index] = { name = "m" .. index, key = {}, value = value, required = required }
  end
  return trial
end

describe("a sheet", function()
  it("writes the rows that csv_row makes of the same trials and fields", function()
    math.randomseed(15)
    local trials, section, flat, sheet = {}, { by = "shared" }, {}, core.export.sheet()
    for id = 1, 1000 do
      local fields = id % 9 > 0 and any_fields(1) or nil
      trials[id], flat[id] = any_trial(id), labels.flatten(fields or {}, "params.")
      section[id] = fields and sheet:cells({ params = fields })
    end
    local own = { "trial", "point", "repetition", "seconds", "job", "value", "deviation", "absent" }
    local names, expected = tables.extend(sheet:names(), own), {}
    for id, trial in ipairs(trials) do
      for _, metric in ipairs(trial.metrics[1] and trial.metrics or { {} }) do
        local row, cells = tables.merge(flat[id], trial, metric, { trial = id }), {}
        row.deviation = metric.required and metric.value - 1
        for index, name in ipairs(names) do
          cells[index] = row[name]
        end
        expected[#expected + 1] = row_of(table.unpack(cells, 1, #names)) .. "\n"
      end
    end

    local pieces = {}
    sheet:write(sample_tables.of(trials, {}), names, { section }, function(_, number)
      return number - 1
    end, function(piece)
      pieces[#pieces + 1] = piece
    end)
    assert.is_true(#pieces > 1)
    assert.equal(table.concat(expected), table.concat(pieces))
  end)

  it("refuses cells that it did not make, and fields that hold themselves", function()
    local sheet, samples, fields = core.export.sheet(), sample_tables.of({ any_trial(1) }, {}), {}
    assert.error_matches(function()
      sheet:write(samples, { "trial" }, { { by = "point", 1 } }, error, error)
    end, "not cells of this sheet")
    fields.own = fields
    assert.error_matches(function()
      sheet:cells(fields)
    end, "nested too deeply")
  end)
end)
