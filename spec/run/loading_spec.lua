local sandbox = require "spec.support.sandbox"

local LIST_MODULES = [[
for name in pairs(package.loaded) do
  print(name:match("^tidemark%.(.*)") or "")
end
]]

describe("the modules of run/ are loaded late:", function()
  local box

  local function loaded_by(program)
    box:write("program.lua", program .. "\n" .. LIST_MODULES)
    local result, loaded = box:tidemark("exec", "program.lua"), {}
    assert.equal(0, result.code, result.stderr)
    for name in result.stdout:gmatch("%S+") do
      loaded[name] = true
    end
    return loaded
  end

  local function run(what)
    return loaded_by(('assert(tm.run(%s, { backend = "local", quiet = true }))'):format(what))
  end

  before_each(function()
    box = sandbox.new()
  end)

  after_each(function()
    box:remove()
  end)

  it("only a suite needs the code for suites", function()
    local plain = run('{ run = "true" }')
    local suite = run('tm.suite { name = "s", { id = "a", recipe = { run = "true" } } }')
    for _, name in ipairs({ "recipe.suite", "run.engine.suite_order" }) do
      assert.same({ false, true }, { plain[name] or false, suite[name] }, name)
    end
  end)

  it("the status of a finished run needs no driver", function()
    assert.is_true(run('{ run = "true" }')["run.engine.driver"])
    local looking = loaded_by("assert(tm.open():status().ok)")
    assert.same(
      { true, false },
      { looking["run.store.journal"], looking["run.engine.driver"] or false }
    )
  end)
end)
