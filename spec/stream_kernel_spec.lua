local sandbox = require "spec.support.sandbox"

-- Read before and after each kernel. Passes take 1, 8, 2, 4 and 8 ms for each of the four, and
-- three times as long in the first round.
local SCRIPTED_CLOCK = [[
#include <time.h>
int scripted_clock(clockid_t clock, struct timespec *time) {
  static const long milliseconds[] = {1, 8, 2, 4, 8};
  static int calls;
  time->tv_sec = 0;
  time->tv_nsec = calls % 2 * milliseconds[calls / 8 % 5] * (calls < 40 ? 3 : 1) * 1000000;
  calls++;
  return 0;
}
]]

describe("the stream kernel", function()
  local box, source

  local function compile(name, text, ...)
    local file = box:write(name .. ".c", text)
    local result = box:run({ "cc", "-O3", file, "-o", name, ... })
    assert(result.code == 0, result.stderr)
    return box:path(name)
  end

  local function assert_fails_without_numbers(result, code, message)
    assert.equal(code, result.code)
    assert.matches(message, result.stderr, 1, true)
    assert.not_matches("GB/s", result.stdout)
  end

  setup(function()
    box = sandbox.new()
    local file <close> = assert(io.open("recipes/stream/stream.c"))
    source = file:read("a")
    compile("stream", source, "-fopenmp")
  end)

  teardown(function()
    box:remove()
  end)

  it("divides each kernel's bytes by its best time in any round, after the first pass", function()
    local clock = box:write("clock.c", SCRIPTED_CLOCK)
    local program = compile("timed", source, "-fopenmp", "-Dclock_gettime=scripted_clock", clock)
    local result = box:run({ program, "2", "1000K" })
    assert.equal(0, result.code)
    local expected = {
      "threads: 2",
      "bytes per array: 1024000",
      "copy: 1.024 GB/s",
      "scale: 1.024 GB/s",
      "add: 1.536 GB/s",
      "triad: 1.536 GB/s",
    }
    assert.equal(table.concat(expected, "\n") .. "\n", result.stdout)
  end)

  it("fails when a kernel misses one element", function()
    local loop = "i = 0(; i < length; i%+%+%)%s+c%[i%] = a%[i%];)"
    local broken, changes = source:gsub(loop, "i = 1%1")
    assert.equal(1, changes)
    local result = box:run({ compile("broken", broken, "-fopenmp"), "2", "8K" })
    assert_fails_without_numbers(result, 1, "1 of 1024 elements are wrong")
  end)

  it("fails with fewer threads than were asked for", function()
    local limited = box:run({ "./stream", "2", "8K" }, { env = { OMP_THREAD_LIMIT = "1" } })
    assert_fails_without_numbers(limited, 1, "asked for 2 threads but had 1")
    local serial = box:run({ compile("serial", source), "2", "8K" })
    assert_fails_without_numbers(serial, 1, "asked for 2 threads but had 1")
  end)

  it("names a bad argument", function()
    for _, threads in ipairs({ "0", "-1", "two", "2x", "", "4294967297" }) do
      local result = box:run({ "./stream", threads, "8K" })
      assert_fails_without_numbers(result, 2, "not a number of threads: " .. threads)
    end
    for _, size in ipairs({ "0", "-8K", "1.5G", "8KB", "8Q", "M", "", "17179869185G" }) do
      assert_fails_without_numbers(box:run({ "./stream", "1", size }), 2, "not a size: " .. size)
    end
    assert_fails_without_numbers(box:run({ "./stream", "1", "128" }), 2, "too small")
    assert_fails_without_numbers(box:run({ "./stream" }), 2, "usage: stream THREADS SIZE")
  end)
end)
