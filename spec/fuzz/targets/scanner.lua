local scan = require("tidemark.core").scan
local support = require "spec.fuzz.support"
local text = require "tidemark.util.text"

local NUMBER = assert(scan.compile([[=\s*(\S*)]]))
local PROBES = {}
for reduce in ("all count first last min max mean median sum"):gmatch("%a+") do
  PROBES[#PROBES + 1] = { regex = NUMBER, reduce = reduce }
end

for _, pattern in ipairs({ [[([\d.]+)]], [[([\d.]+)\D*$]], [[m(\d+).*]], [[(?<=.)(\d\S?)]] }) do
  PROBES[#PROBES + 1] = { regex = assert(scan.compile(pattern)), reduce = "last" }
end

local NOTATIONS = { "default", "si", "binary", "duration", "decimal_point", "decimal_comma" }

-- Only the first lets the scanner pass over lines.
local SKIPPING = { { regex = assert(scan.compile("a = (.*)")), reduce = "sum" } }
local PLAIN = { { regex = assert(scan.compile("(?:)a = (.*)")), reduce = "sum" } }

local M = {}

M.seeds = {
  "\u{FEFF}a = 1\r\nb=-2.5e3\rc= 9223372036854775807\nµ=\255\n",
  " 0: \27[1;32mSize  Avg Lat\t(us)\27[0m\n[1,12]<stdout>: 1 2.5 x\0\n[job@1,3]<stderr>:k : 1",
  "-0012.50e+3",
  "1,234.5 MiB/s",
  "2-01:23:45.5",
  "a \27]8;;x\27\\= 1h 2m3.5µs\n\27[2Dm1'234\u{202F}567k\nx=\u{2212}0x1F 1.5x10^3 1:23:45",
}

local function check_lines(path)
  local log <close> = assert(scan.log(path))
  for line in log.read, log do
    assert(utf8.len(line.text) and not line.text:find("[\0\r\n]"), "a line is not clean")
    scan.row(scan.titles(line.text), line.text)
    scan.pair(line.text, ":")
  end
end

local function check_skipping(path)
  local quick = text.canonical(assert(scan.numbers({ path }, SKIPPING)))
  assert(quick == text.canonical(assert(scan.numbers({ path }, PLAIN))), "skipping changes it")
end

local function check_notations(bytes)
  for _, notation in ipairs(NOTATIONS) do
    local number = scan.number(bytes, notation)
    assert(not number or text.is_finite(number), "a number is not finite")
  end
  local plain = scan.without_escapes(bytes)
  assert(#plain <= #bytes and not plain:find("\27"), "an escape is left")
  assert(plain:gsub("[^\n]", "") == bytes:gsub("[^\n]", ""), "an escape took a line end")
end

function M.check(bytes)
  check_notations(bytes)
  local number = scan.number(bytes)
  assert(not number or number == tonumber(bytes), "Lua reads another number")
  local path = support.write("log", bytes)
  local findings = assert(scan.numbers({ path }, PROBES))
  local values = findings[1].values
  if values and values[1] then
    local count, first, last = findings[2].value, findings[3].value, findings[4].value
    assert(count == #values and first == values[1] and last == values[count], "reducers disagree")
  end
  check_skipping(path)
  check_lines(path)
end

return M
