local completion = require "tidemark.frontend.repl.completion"

describe("completion", function()
  local methods = { results = print, resume = print, rest = 1 }
  local run = setmetatable({ dir = "x" }, { __index = setmetatable({}, { __index = methods }) })
  local variables = { tm = { run = print, runs = print, plan = print }, r = run, all = { run } }

  local function complete(word)
    return { completion.complete(variables, word) }
  end

  it("goes as far as the choices agree", function()
    assert.same({ "tm", {} }, complete("t"))
    assert.same({ "tm.plan", {} }, complete("tm.p"))
    assert.same({ "tm.run", { "run", "runs" } }, complete("tm.r"))
    assert.same({}, complete("tm.x"))
    assert.same({}, complete("missing.field.t"))
  end)

  it("offers only functions after a colon, through __index tables", function()
    assert.same({ "r:resu", { "results", "resume" } }, complete("r:res"))
    assert.same({ "r.res", { "rest", "results", "resume" } }, complete("r.res"))
    assert.same({ "r.dir:upper", {} }, complete("r.dir:upp"))
  end)

  it("finds the path at the end of a longer word", function()
    assert.same({ "all[1].dir", {} }, complete("all[1].d"))
    assert.same({ "x[tm.plan", {} }, complete("x[tm.p"))
    assert.same({ "x..tm.plan", {} }, complete("x..tm.p"))
    assert.same({ "x..tm", {} }, complete("x..t"))
  end)

  it("runs no metamethod and survives an __index cycle", function()
    local trap = setmetatable({ own = 1 }, { __index = error, __pairs = error })
    local loop = { own = 1 }
    setmetatable(loop, { __index = loop })
    local given = { trap = trap, loop = loop }
    assert.equal("trap.own", (completion.complete(given, "trap.")))
    assert.is_nil(completion.complete(given, "trap.other."))
    assert.equal("loop.own", (completion.complete(given, "loop.")))
  end)
end)
