-- Numbers and escapes are made at random, so that what must be read is known beforehand.
local sandbox = require "spec.support.sandbox"
local scan = require("tidemark.core").scan

local function one_of(choices)
  return choices[math.random(#choices)]
end

local ESCAPES = { "\27[0m", "\27[1;32m", "\27[38;5;208m", "\27(B", "\27[K", "\27]0;job 7\a" }

local function with_escapes(line)
  return (
    line:gsub(".", function(letter)
      return math.random(6) == 1 and one_of(ESCAPES) .. letter or letter
    end)
  )
end

local function grouped(number, mark)
  local digits = tostring(number):reverse():gsub("%d%d%d", "%0|"):reverse()
  return (digits:gsub("^|", ""):gsub("|", mark))
end

---Each form gives a text whose every part matters, and its value.
local FORMS = {
  function()
    local hours, minutes, hundredths = math.random(99), math.random(59), math.random(5999)
    local form = one_of({ "%dh%dm%d.%02ds", "%d:%02d:%02d.%02d" })
    local written = form:format(hours, minutes, hundredths // 100, hundredths % 100)
    return written, (hours * 360000 + minutes * 6000 + hundredths) / 100
  end,
  function()
    local number = math.random(1000000, 999999999999)
    return grouped(number, one_of({ ",", "'", "\u{202F}" })), number
  end,
  function()
    local tenths = math.random(9999)
    return ("%d.%dk"):format(tenths // 10, tenths % 10), tenths * 100
  end,
  function()
    local digits, power = math.random(999), math.random(1, 9)
    return ("-%d.5%s+%02d"):format(digits, one_of({ "e", "D" }), power),
      -(digits + 0.5) * 10 ^ power
  end,
}

describe("the scanner, on random output,", function()
  local box

  setup(function()
    box = sandbox.new()
  end)

  teardown(function()
    box:remove()
  end)

  local function find(content, pattern, reduce)
    local probe = { regex = assert(scan.compile(pattern)), reduce = reduce }
    return assert(scan.numbers({ box:write("log", content) }, { probe }))[1]
  end

  it("reads each whole number, wherever escapes stand and blocks end", function()
    math.randomseed(13)
    local lines, values = {}, {}
    for index = 1, 20000 do
      local line = "step done"
      if math.random(4) == 1 then
        local written, value = one_of(FORMS)()
        line, values[#values + 1] = "result: " .. written .. " in all", value
      end
      -- Escapes come in stretches, so that some blocks have none.
      local is_coloured = index % 10000 < 3000
        and math.random(3) == 1
        and not line:find("[\128-\255]")
      lines[index] = is_coloured and with_escapes(line) or line
    end
    assert.same(values, find(table.concat(lines, "\n"), [[result: (\S+) in]], "all").values)
  end)

  it("takes no part of a number in silence", function()
    math.randomseed(14)
    local patterns = { [[: \D*([\d.]+)]], [[([\d.]+)\D* in]], [[: (-?\d+).* in]], [[(\d+)\D*$]] }
    for _ = 1, 1000 do
      local written, value = one_of(FORMS)()
      local pattern = one_of(patterns)
      local finding = find("result: " .. written .. " in all", pattern, "last")
      local is_noticed = finding.bad or finding.doubtful
      for _, suffix in ipairs(finding.suffixes or {}) do
        is_noticed = is_noticed or suffix.text == "k" and not suffix.is_spelled
      end
      assert.is_truthy(is_noticed or finding.value == value, written .. " by " .. pattern)
    end
  end)

  it("reads a part of a file as it reads a file of only that part", function()
    math.randomseed(15)
    local content = ("v 12\nv 345\r\n"):rep(20000)
    local path, probes =
      box:write("whole", content), { { regex = scan.compile("v (.+)"), reduce = "sum" } }
    for _ = 1, 20 do
      local offset, size = math.random(0, #content), math.random(0, #content)
      local part = box:write("part", content:sub(offset + 1, offset + size))
      local source = { path = path, name = part, offset = offset, size = size }
      assert.same(scan.numbers({ part }, probes), scan.numbers({ source }, probes))
    end
  end)
end)
