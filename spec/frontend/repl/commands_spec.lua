local sandbox = require "spec.support.sandbox"

describe("the interpreter", function()
  local box
  before_each(function()
    box = sandbox.new()
  end)
  after_each(function()
    box:remove()
  end)

  local function outcome(result)
    return { result.code, result.stdout, result.stderr }
  end

  describe("-e", function()
    local function eval(code)
      return outcome(box:tidemark("-e", code))
    end

    it("prints the values of an expression, and nothing for statements", function()
      assert.same({ 0, "function\t{ a = 0.5 }\tnil\n", "" }, eval("type(tm.run), { a = .5 }, nil"))
      assert.same({ 0, "", "" }, eval("x = 1 -- a comment"))
    end)

    it("shows Lua's warnings once they are switched on", function()
      local code = 'warn("early") warn("@on") warn("a", "b") warn("@off") warn("late")'
      assert.same({ 0, "", "Lua warning: ab\n" }, eval(code))
    end)

    it("has help, with or without a call", function()
      assert.matches("tm.run", eval("help(tm.run)")[2], 1, true)
      assert.same(eval("help()"), eval("help"))
    end)

    it("exits 2 with the syntax error that the writer would look for", function()
      assert.same({ 2, "", "(command line):1: unexpected symbol near '*'\n" }, eval("1 + * 2"))
      assert.same({ 2, "", "(command line):1: 'then' expected near 'y'\n" }, eval("if x y"))
      assert.same({ 2, "", "(command line):1: unexpected symbol near '='\n" }, eval("x = = 1"))
    end)

    it("exits 1 and names the line, whatever is raised", function()
      assert.same({ 1, "", "(command line):1: no\n" }, eval("error('no')"))
      assert.same({ 1, "", "(command line):2: no\n" }, eval("\nerror('no', 0)"))
      assert.same({ 1, "", "(command line):1: no\n" }, eval("error('no', 2)"))
      assert.same({ 1, "", "(command line):1: { code = 3 }\n" }, eval("error({ code = 3 })"))
    end)

    it("takes nil and a message for a failure", function()
      assert.same({ 1, "", "error: gone (ENOENT)\n" }, eval("nil, 'gone', 'ENOENT'"))
    end)

    it("fails when its output is lost", function()
      local result = box:run({ "sh", "-c", '"$0" -e 1 > /dev/full', sandbox.program })
      assert.equal(1, result.code)
      assert.matches("stdout: No space left", result.stderr)
    end)
  end)

  describe("exec", function()
    local function exec(text, ...)
      box:write("script.lua", text)
      return outcome(box:tidemark("exec", "script.lua", ...))
    end

    it("takes a script from a pipe", function()
      local piped = [[echo 'print(6 * 7)' | "$0" exec /dev/stdin]]
      local result = box:run({ "sh", "-c", piped, sandbox.program })
      assert.same({ 0, "42\n", "" }, outcome(result))
    end)

    it("passes the arguments", function()
      local script = "print(arg[0], #arg, type(tm.run), type(help), ...)"
      local expected = "script.lua\t2\tfunction\tfunction\ta b\té\n"
      assert.same({ 0, expected, "" }, exec(script, "a b", "é"))
    end)

    it("counts lines past a BOM, a shebang and CRLF", function()
      local script = "\u{FEFF}#!/usr/bin/env tidemark\r\nprint(1)\r\nerror('no')\r\n"
      assert.same({ 1, "1\n", "script.lua:3: no\n" }, exec(script))
    end)

    it("exits 2 for a file that it cannot read or parse", function()
      local missing = { 2, "", "absent.lua: No such file or directory\n" }
      assert.same(missing, outcome(box:tidemark("exec", "absent.lua")))
      assert.same({ 2, "", ".: Is a directory\n" }, outcome(box:tidemark("exec", ".")))
      assert.same({ 2, "", "script.lua:2: unexpected symbol near ')'\n" }, exec("print(1)\n)"))
    end)

    it("names a long path in full", function()
      local name = ("my runs #2 100%/"):rep(6) .. "script.lua"
      box:write(name, "error('no')")
      assert.equal(name .. ":1: no\n", box:tidemark("exec", name).stderr)
      box:write(name, ")")
      assert.equal(name .. ":1: unexpected symbol near ')'\n", box:tidemark("exec", name).stderr)
    end)

    it("traces the user's own frames only", function()
      local script = "local function inner()\n  error('no')\nend\ninner()\n"
      local expected = "script.lua:2: no\n  at script.lua:2, in inner\n  at script.lua:4\n"
      assert.same({ 1, "", expected }, exec(script))
    end)

    it("blames the caller for an error inside Tidemark", function()
      local script = "\nreturn require('tidemark.frontend.repl.history').append(nil, 'x')"
      assert.matches("^script.lua:2: attempt to index a nil value[^\n]*\n$", exec(script)[3])
    end)

    it("keeps the trace of endless recursion short", function()
      local result = exec("local function again() return 1 + again() end\nagain()")
      assert.equal(1, result[1])
      assert.matches("^script.lua:1: stack overflow", result[3])
      assert.equal(10, select(2, result[3]:gsub("\n", "")))
    end)

    it("exits 130 after an interrupt, even one that was caught", function()
      local script = [[
        local signals = require("tidemark.core").signals
        local guard = signals.catch()
        signals.raise("INT")
        print(guard:received())
        guard:close()
        print(pcall(signals.raise, "INT"))
      ]]
      assert.same({ 130, "INT\nfalse\tinterrupted\n", "interrupted\n" }, exec(script))
    end)
  end)

  describe("repl, on a pipe,", function()
    local function repl(...)
      local stdin = table.concat({ ... }, "\n")
      return outcome(box:run({ sandbox.program, "repl" }, { stdin = stdin }))
    end

    it("prints results alone and keeps no history", function()
      assert.same({ 0, "3\n6\n{ 1 }\n", "" }, repl("1 +", "2", "", "x = 5", "_ * 2", "{", "1 }"))
      assert.is_false(box:exists(".local/state/tidemark/history"))
    end)

    it("goes on after an error, and exits with the first one's code", function()
      local errors = "repl#1:1: no\nrepl#2:1: unfinished string near <eof>\n"
      assert.same({ 1, "2\n", errors }, repl("error('no')", "'open", "2"))
    end)

    it("reports an entry that the input cuts short", function()
      assert.same({ 2, "", "repl#1:1: 'end' expected near <eof>\n" }, repl("if x then"))
    end)

    it("keeps top-level locals as the variables they are", function()
      local result = repl(
        "local n, unset = 1; local function add() n = n + 1 end",
        "local limit <const> = 10; do local inner = 1 end",
        "n = 5",
        "add()",
        "n, limit, unset, inner, _G.n",
        "local n = n * 2",
        "add()",
        "n"
      )
      assert.same({ 0, "6\t10\tnil\tnil\tnil\n12\n", "" }, result)
    end)

    it("shares globals with other code, but not a standard name's new value", function()
      local result = repl("x, type, table = 1, 'a100', 2", "{ load('return x')(), type, table }")
      assert.same({ 0, '{ 1, "a100", 2 }\n', "" }, result)
    end)

    it("does not take unreadable input for empty input", function()
      local result = box:run({ "sh", "-c", '"$0" repl < .', sandbox.program })
      assert.same({ 2, "", "stdin: Is a directory\n" }, outcome(result))
    end)

    it("leaves the next line to io.read", function()
      assert.same({ 0, "SOME TEXT\n", "" }, repl("io.read():upper()", "some text"))
    end)
  end)
end)
