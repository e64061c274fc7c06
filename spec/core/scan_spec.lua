local sandbox = require "spec.support.sandbox"
local scan = require("tidemark.core").scan

describe("core.scan.compile", function()
  it("counts groups", function()
    assert.equal(0, scan.compile("a(?:b)"):groups())
    assert.equal(2, scan.compile("(a)(?<name>b)"):groups())
  end)

  it("gives the reason and the column of a fault", function()
    assert.same({ nil, "missing closing parenthesis", 6 }, { scan.compile("µs (a") })
  end)
end)

-- (*NO_JIT) takes the path of a machine that has no JIT.
for engine, prefix in pairs({ JIT = "", interpreter = "(*NO_JIT)" }) do
  describe("core.scan.numbers with the " .. engine, function()
    local box

    setup(function()
      box = sandbox.new()
    end)

    teardown(function()
      box:remove()
    end)

    local function probe(pattern, reduce, skip)
      return { regex = assert(scan.compile(prefix .. pattern)), reduce = reduce, skip = skip }
    end

    local function find(text, ...)
      local finding = assert(scan.numbers({ box:write("log", text) }, { probe(...) }))[1]
      return {
        count = finding.count,
        value = finding.value,
        values = finding.values,
        bad = finding.bad,
      }
    end

    local function all(text, pattern)
      return find(text, pattern, "all").values
    end

    local function reduced(words, reduce, skip)
      return find(words:gsub(" ", "\n"), ".+", reduce, skip)
    end

    local function assert_value(expected, words, reduce)
      local value = reduced(words, reduce).value
      assert.same({ expected, math.type(expected) }, { value, math.type(value) }, reduce)
    end

    it("refuses a part of a number, and gives the whole", function()
      for _, case in ipairs({
        { "t: 1.5e3", "t: ([0-9.]+)", "1.5e3" },
        { "t: 1.5D+03", "t: ([0-9.]+)", "1.5D+03" },
        { "took 1e-05 s", "([0-9.]+) s", "1e-05" },
        { "took 1e-05 s", "(-?[0-9.]+) s", "1e-05" },
        { "took 12.5 s", "([0-9]+) s", "12.5" },
        { ".5 s", "([0-9]+) s", ".5" },
        { "took 12.5 s", "took ([0-9]+)", "12.5" },
        { "took 125 s", "took.*([0-9]+) s", "125" },
        { "gain=-5", "([0-9]+)", "-5" },
        { "  1,234,567  cycles", "([0-9]+) +cycles", "1,234,567" },
        { "rate: 1,5 GB/s", "rate: ([0-9.]+)", "1,5" },
        { "rate: -1,5e3", "rate: (-?[0-9.]+)", "-1,5e3" },
        { "rate: 1,234", "rate:([^,]+)", " 1,234" },
        { "it took 1,5.", "([0-9.]+)$", "1,5." },
        { "1,234.5 MB", "([0-9.]+) MB", "1,234.5" },
        { "1.234,5 MB", "([0-9.]+) MB", "1.234,5" },
        { "12,34,567 cycles", "([0-9]+) cycles", "12,34,567" },
      }) do
        local finding = find(case[1], case[2], "last")
        assert.same({ case[3], true }, { finding.bad.text, finding.bad.is_fragment }, case[1])
        assert.is_nil(finding.value)
      end
    end)

    it("takes a whole number from among dots, dashes, letters and fields", function()
      for line, pattern in pairs({
        ["5"] = "(.+)",
        ["it took 5."] = "([0-9]+)",
        ["time.....5"] = "([0-9]+)",
        ["node-5"] = "([0-9]+)",
        ["3-5"] = "([0-9]+)$",
        ["loss: -5"] = "-([0-9]+)",
        ["5errors"] = "([0-9]+)",
        ["size5"] = "([0-9]+)",
        ["5d3"] = "([0-9]+)",
        ["5, 128"] = "([0-9]+)",
        ["copy,5,128"] = "([0-9]+)",
        ["5,128"] = "^([0-9]+),",
        ["128,5,256"] = ",([0-9]+)",
        ["5.0,34.25"] = "^([^,]+)",
        ["0.25,5"] = "([0-9.]+)$",
        ["1e-05,5"] = "([0-9.]+)$",
        ["1024,64,5"] = "([^,]+)$",
        ["shape=[5,16,64]"] = "([0-9]+)",
      }) do
        assert.equal(5, find(line, pattern, "last").value, line)
      end
    end)

    it("reduces, and keeps integers", function()
      local values = { first = 4, last = 2, min = -1, max = 9, sum = 14, count = 4 }
      values.mean, values.median = 3.5, 3.0
      for reduce, expected in pairs(values) do
        assert_value(expected, "4 9 -1 2", reduce)
      end
      assert_value(2.5, "7 1 2.5", "median")
      assert_value(-3, "-5 -3", "max")
      assert_value((1 << 53) + 1, "9007199254740992.0 9007199254740993", "max")
      assert.equal("1 2.0", table.concat(reduced("1 2.0", "all").values, " "))
    end)

    it("sums without losing small terms or wrapping", function()
      assert_value(2.0, "1.0 1e100 1.0 -1e100", "sum")
      assert_value(0.5, "1.0 1e100 1.0 -1e100", "mean")
      assert_value(2.0 ^ 63, "9223372036854775807 1", "sum")
      assert_value(math.maxinteger - 1, "9223372036854775807 1 -2", "sum")
      local overflow = reduced("1e308 1e308 1", "sum")
      assert.same({ 2 }, { overflow.bad.line, overflow.value })
    end)

    it("has no value where nothing matched", function()
      for reduce in ("first last min max mean median sum"):gmatch("%S+") do
        assert.same({ count = 0 }, find("x\n", [[\d]], reduce))
      end
      assert.same({ count = 0, value = 0 }, find("", "^", "count"))
      assert.same({ count = 0, values = {} }, find("x\n", [[\d]], "all"))
    end)

    it("skips matches, numbers or not", function()
      assert.same({ count = 2, value = 5 }, reduced("nan 1 2 3", "sum", 2))
      assert.same({ count = 0 }, reduced("1 2", "last", 5))
    end)

    it("reports only a bad match that counts", function()
      local function bad(text, line)
        return { count = 3, bad = { text = text, path = box:path("log"), line = line } }
      end
      for reduce in ("min max mean median sum all"):gmatch("%S+") do
        assert.same(bad("nan", 2), reduced("1 nan inf", reduce))
      end
      assert.same(bad("1,234", 1), reduced("1,234 2 3", "first"))
      assert.same(bad("3x", 3), reduced("nan 2 3x", "last"))
      assert.same({ count = 3, value = 1 }, reduced("1 nan inf", "first"))
      assert.same({ count = 3, value = 3 }, reduced("nan inf 3", "last"))
      assert.same({ count = 3, value = 3 }, reduced("a b c", "count"))
      assert.equal("1\xB5", reduced("1\xB5", "last").bad.text)
    end)

    it("takes the first group of each line's first match", function()
      assert.same({ 1, 5 }, all("1:2:3 3:4:5\n5:6:7\n", [[(\d):(\d):(\d)]]))
      for _, pattern in ipairs({ [[a(\d)|b\d]], [[a(\d)|b(\d)]] }) do
        local finding = find("a1\nb2\n", pattern, "last")
        assert.same({ "", 2 }, { finding.bad.text, finding.bad.line })
      end
      assert.same({ 7 }, all("x 7\n", [[(*NOTEMPTY)\d*]]))
    end)

    it("never looks beyond a line", function()
      for _, pattern in ipairs({ [[a\s+(\d+)]], [[(?s)a.(\d)]], [[a[^x](\d)]], [[(?<=\n)\d]] }) do
        assert.same({}, all("a\n1\na\r2\na\r\n3\n", pattern))
      end
      assert.same({ 1, 2, 3, 4 }, all("\u{FEFF}1\r\n2\r3\n\n4", [[^(\d)$]]))
      assert.equal(4, find("a\r\n\r\n\nb\r", "^", "count").value)
      assert.equal(0, find("\u{FEFF}", "^", "count").value)
    end)

    it("numbers lines as grep does", function()
      assert.equal(3, find("1\r\n2\r3\r4\nx\n", ".", "sum").bad.line)
    end)

    it("finds the same lines wherever a block ends", function()
      for padding = 65528, 65538 do
        local text = ("x"):rep(padding) .. "\r\n12µ\r\ny"
        assert.equal(3, find(text, "^", "count").value)
        assert.same({ 12 }, all(text, [[^(\d+)µ$]]))
        assert.equal(3, find(text, "y", "last").bad.line)
      end
    end)

    it("reads characters, among any bytes", function()
      assert.same({ 1 }, all("1 µs\n2 us\n", [[(\d) µs]]))
      assert.same({ 1, 2, 3 }, all("1 µs\n2 us\n3 s\n", [[(\d) [µu]?s]]))
      assert.same({ 1, 2, 3 }, all("1 µs\n2 \xB5s\n3 \0s\n", [[(\d) .s]]))
      local invalid = "\xC0\x80\xED\xA0\x80\xF4\x90\x80\x80\xFF\xE2\x82"
      assert.same({ 4 }, all(invalid .. "€😀4\xF0", [[^.{12}€😀(\d).$]]))
    end)

    it("misses no match that lacks some of the text at the pattern's start", function()
      local patterns = [[
        abcd?(\d) abcd*(\d) abcd{0}(\d) abcd(?#x)?(\d) abcd\E?(\d) abcd\Q\E?(\d) abc\.?(\d)
        xyz|abc(\d) (?|xyz|abc)(\d) ab\x63(\d) a\142c(\d) ab.(\d) ^abc(\d)
        (?i)ABC(\d) ab(?i)C(\d) abcµ?(\d) abc\K\d ab\w(\d) ab[c](\d) ab\Qc\E(\d)
      ]]
      for pattern in patterns:gmatch("%S+") do
        assert.same({ 7 }, all("-\n-\nabc7\n-\n", pattern), pattern)
      end
    end)

    -- An empty group in front leaves no text to look for, so that every line is tried.
    it("finds, by passing over lines, what it finds by trying each", function()
      local patterns = { [[time: (\d+)]], [[^rate=(\d+)]], [[\[aab\] (\d+)$]], "aaab(.*)" }
      local words = { "time: ", "time", "rate=", "[aab] ", "a", "aaab", "7", "12", "µ", "\xFF" }
      local endings = { { "\n" }, { "\r\n" }, { "\n", "\n", "\n", "\n", "\r", "\r\n", "\n\n" } }
      local function random_log(ends, filler)
        local parts = {}
        for index = 1, 20000 do
          local is_word = math.random(10) > filler
          local choices = math.random(3) == 1 and ends or is_word and words or { "em: ta-----" }
          parts[index] = choices[math.random(#choices)]
        end
        return table.concat(parts)
      end
      local function findings(paths, chosen, opening, reduce)
        local probes = {}
        for index, pattern in ipairs(chosen) do
          probes[index] = probe(opening .. pattern, reduce)
        end
        return assert(scan.numbers(paths, probes))
      end
      math.randomseed(9)
      for _, ends in ipairs(endings) do
        local paths = { box:write("a", random_log(ends, 0)), box:write("b", random_log(ends, 8)) }
        for _, chosen in ipairs({ patterns, { patterns[1] }, { patterns[4] } }) do
          for _, reduce in ipairs({ "all", "last" }) do
            local plain = findings(paths, chosen, "(?:)", reduce)
            assert.is_true(plain[1].count > 10)
            assert.same(plain, findings(paths, chosen, "", reduce))
          end
        end
      end
    end)

    it("counts the lines that it passes over, wherever a block ends", function()
      for padding = 0, 12 do
        local text = ("x"):rep(padding) .. ("-\n"):rep(32762) .. "time: 1\n\n-\ntime: x\n-"
        local finding = find(text, "time: (.)", "sum")
        assert.same({ 2, 32766 }, { finding.count, finding.bad.line })
      end
    end)

    it("reads lines of megabytes", function()
      local long = ("ab"):rep(2000000)
      assert.same({ 1, 2, 3 }, all("=1\n" .. long .. "=2\n=3", [[^.*=(\d)]]))
      assert.same({ 2 }, all(long:sub(1, 100000) .. "=2", [[^(?:a|b)*=(\d)]]))
    end)

    it("reads files as one stream, for all probes at once", function()
      local paths = { box:write("a", "1\n2"), box:write("b", ""), box:write("c", "\u{FEFF}3\nx") }
      assert.same({
        { count = 2, sources = 2, values = { 2, 3 } },
        { count = 4, sources = 2, bad = { text = "x", path = paths[3], line = 2 } },
      }, scan.numbers(paths, { probe([[^\d+]], "all", 1), probe(".+", "last") }))
    end)

    it("fails where a pattern meets a limit", function()
      local cases = {
        ["^(?:a+)+(\\d)"] = ("a"):rep(60) .. "!",
        ["^(?:(a)|(b))*(\\d)"] = ("ab"):rep(10000000) .. "1",
      }
      for pattern, line in pairs(cases) do
        local path = box:write("log", "\n" .. line)
        local findings, message, code = scan.numbers({ path }, { probe(pattern, "count") })
        assert.same({ nil, "ELIMIT" }, { findings, code })
        local start = ("%s:2: cannot tell whether '%s'"):format(path, prefix .. pattern)
        assert.equal(start, message:sub(1, #start))
        assert.matches("limit", message)
      end
    end)

    it("names a file that it cannot read", function()
      local absent = box:path("absent")
      assert.same(
        { nil, absent .. ": No such file or directory", "ENOENT" },
        { scan.numbers({ box:write("log", "1"), absent }, { probe(".", "last") }) }
      )
      assert.equal("EISDIR", select(3, scan.numbers({ box.dir }, {})))
    end)

    it("raises for a malformed probe", function()
      local faults = {
        ["probe 2: unknown reduce 'average'"] = probe(".", "average"),
        ["probe 2: skip must be a whole number"] = probe(".", "last", -1),
        ["probe 2: regex must be"] = { regex = ".", reduce = "last" },
      }
      for message, malformed in pairs(faults) do
        assert.error_matches(function()
          scan.numbers({}, { probe(".", "last"), malformed })
        end, message)
      end
    end)
  end)
end
