local sandbox = require "spec.support.sandbox"
local terminal = require "spec.support.terminal"

-- Debian's lua5.4 has GNU readline loaded, with the same symbols as libedit.
local UNDER_PLAIN_LUA = {
  "env",
  ("LUA_PATH_5_4=%s/lua/?.lua;%s/lua/?/init.lua;;"):format(sandbox.root, sandbox.root),
  ("LUA_CPATH_5_4=%s/lib/?.so;;"):format(sandbox.build),
  "lua5.4",
  "-e",
  "os.exit(require('tidemark.frontend.repl').repl())",
}

local hosts = {
  { name = "tidemark repl", argv = { sandbox.program, "repl" } },
  { name = "the REPL under lua5.4", argv = UNDER_PLAIN_LUA },
}

for _, host in ipairs(hosts) do
  describe(host.name .. " in a terminal", function()
    local box, term

    local function start(argv, env)
      term = terminal.open(box, argv or host.argv, { env = env })
      term:await("^Tidemark.*\ntm>$")
    end

    local function restart(argv, env)
      term:close()
      start(argv, env)
    end

    local function enter(text, answer)
      term:type(text .. "\n")
      term:await("\n" .. answer .. "\ntm>$")
    end

    local function begin(code)
      term:type("print('begun') " .. code .. "\n")
      term:await("\nbegun$")
    end

    before_each(function()
      box = sandbox.new()
      start()
    end)
    after_each(function()
      term:close()
      box:remove()
    end)

    it("reads on until an entry is whole, and leaves with 0 at Ctrl-D", function()
      term:type("for i = 1, 2 do\n")
      term:await("\n%.%.%.$")
      enter("\tprint(i * 11) end", "11\n22")
      enter("error('no')", "repl#2:1: no")
      term:press("C-d")
      assert.equal(0, term:exit_code())
    end)

    it("completes fields and methods, and lists the choices", function()
      term:type("type(tm.ru\t")
      term:await("tm> type%(tm%.run$")
      enter(")", "function")
      enter("local word = 'abc'; print(1)", "1")
      enter("wor\t:upp\t()", "ABC")
      term:type("word:re\t\t")
      term:await("\nrep +reverse\n")
    end)

    it("recalls a whole entry in the next session", function()
      term:type("6 * -- six\n")
      term:await("\n%.%.%.$")
      enter("7", "42")
      restart()
      term:press("Up")
      enter("", "42")
      assert.equal("6 * -- six\\n7\n", box:read(".local/state/tidemark/history"))
    end)

    it("keeps history under XDG_STATE_HOME", function()
      restart(nil, { XDG_STATE_HOME = box:path("state") })
      enter("1 + 1", "2")
      assert.equal("1 + 1\n", box:read("state/tidemark/history"))
    end)

    it("edits UTF-8 by character, and leaves the locale alone", function()
      for _, locale in ipairs({ "C", "C.UTF-8" }) do
        restart(nil, { LC_ALL = locale })
        term:type("#'é日本")
        term:press("BSpace")
        enter("', os.setlocale()", "5%s+C")
      end
    end)

    it("takes several pasted lines at once", function()
      term:type("a = {\n  'é',\n}\nb = #a[1]\nb * 21\n")
      term:await("42\ntm>$")
    end)

    it("drops the entry at Ctrl-C", function()
      term:type("x = {\n")
      term:await("\n%.%.%.$")
      term:type("1, 2")
      term:await("1, 2$")
      term:press("C-c")
      term:await("\ntm>$")
      enter("x", "nil")
    end)

    local endless = {
      ["a loop"] = "while true do end",
      ["a wait"] = "while true do require('tidemark.core').process.wait({}) end",
      ["a wait on a talkative child"] = "local p = require('tidemark.core').process "
        .. "local c <close> = p.spawn({ 'sh', '-c', 'while echo; do :; done' }) p.wait({ c })",
      ["a read"] = "io.read()",
    }
    for name, code in pairs(endless) do
      it("returns to the prompt from " .. name, function()
        begin("kept = 7 " .. code)
        term:press("C-c")
        term:await("\ninterrupted\ntm>$")
        enter("kept", "7")
      end)
    end

    it("gets out of a loop around pcall at the second Ctrl-C", function()
      term:type("while true do print(pcall(function() print('begun') while true do end end)) end\n")
      term:await("\nbegun$")
      term:press("C-c")
      term:await("false%s+interrupted\nbegun$")
      term:press("C-c")
      term:await("\ninterrupted\ntm>$")
    end)

    it("ends at the third Ctrl-C that finds no safe point", function()
      term:type("coroutine.wrap(function() print('begun') while true do end end)()\n")
      term:await("\nbegun$")
      sandbox.await("the end", function()
        term:press("C-c")
        return term:screen():find("[exit", 1, true)
      end)
      term:press("C-c") -- one too many, as the loop above may send
      assert.equal(130, term:exit_code())
    end)

    it("reads plain lines when libedit cannot be loaded", function()
      for _, name in ipairs({ "libedit.so.2", "libedit.so.0", "libedit.so" }) do
        box:write("broken/" .. name, "")
      end
      restart({ "env", "LD_LIBRARY_PATH=" .. box:path("broken"), table.unpack(host.argv) })
      enter("6 * 7", "42")
      assert.is_false(box:exists(".local/state/tidemark/history"))
      term:press("C-d")
      assert.equal(0, term:exit_code())
    end)

    it("reads plain lines when its output is piped", function()
      restart({ "sh", "-c", 'trap "" INT; "$@" | cat', "sh", table.unpack(host.argv) })
      term:type("x = {\n")
      term:await("\n%.%.%.$")
      term:press("C-c")
      term:await("\ntm>$")
      term:type("6 * 7\n")
      term:await("42")
      assert.is_false(box:exists(".local/state/tidemark/history"))
    end)
  end)
end
