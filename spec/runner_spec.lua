local sandbox = require "spec.support.sandbox"

local PASSES = 'it("passes", function() assert.equal(2, 1 + 1) end)\n'

describe("tools/run-specs", function()
  local box

  before_each(function()
    box = sandbox.new()
    box:run({ "cp", "-R", sandbox.build .. "/lib", box.dir })
  end)

  after_each(function()
    box:remove()
  end)

  local function run_specs(files, env, ...)
    for index, text in ipairs(files) do
      box:write(("cases/%d_spec.lua"):format(index), text)
    end
    box.env.TIDEMARK_BUILD, box.env.CI, box.env.WITHOUT = box.dir, false, false
    return box:run({ "env", "--chdir=" .. sandbox.root, "tools/run-specs", ... }, { env = env })
  end

  local function assert_outcome(summary, code, files, ci)
    local result = run_specs(files, { CI = ci }, box:path("cases"))
    assert.same({ summary, code }, { result.stdout:match("([^\n]*)\n$"), result.code })
  end

  it("sums the files, and allows an ordinary skip even in CI", function()
    local files = { PASSES .. PASSES, PASSES .. 'pending("needs a sample")' }
    assert_outcome("3 passed, 0 failed, 1 skipped", 0, files, "true")
  end)

  it("counts failures and errors, inside and outside of specs", function()
    assert_outcome("1 passed, 4 failed, 0 skipped", 1, {
      PASSES .. 'it("fails", function() assert.equal(1, 2) end)',
      'it("raises", function() error("no") end)',
      'setup(function() error("no") end)\n' .. PASSES,
      "not Lua",
    })
  end)

  it("fails a file that leaves early, ends badly or has no specs", function()
    assert_outcome("1 passed, 3 failed, 0 skipped", 1, {
      PASSES .. 'it("leaves", function() os.exit(0) end)',
      PASSES .. 'require("busted").subscribe({ "exit" }, function() os.exit(1) end)',
      "",
    })
  end)

  describe("chooses by tags", function()
    local function passing(tag)
      return (PASSES:gsub("passes", "passes #" .. tag))
    end
    local files = { PASSES, passing("a"), passing("a") .. passing("b") .. PASSES, passing("c") }

    it("the specs that have one", function()
      local result = run_specs(files, {}, box:path("cases") .. "#b,c")
      assert.matches("\n2 passed, 0 failed, 0 skipped\n$", result.stdout)
    end)

    it("or those that lack one, without a failure for a file that has no other", function()
      local result = run_specs(files, { WITHOUT = "a" }, box:path("cases"))
      assert.matches("\n4 passed, 0 failed, 0 skipped\n$", result.stdout)
    end)
  end)

  it("counts each surrounding, and fails one that it cannot start", function()
    local cases = box:path("cases")
    local result = run_specs({ PASSES }, {}, cases, "nfs:" .. cases, "24.11:" .. cases)
    local counts = "24.11     0 passed, 1 failed, 0 skipped\n"
      .. "nfs       0 passed, 1 failed, 0 skipped\n1 passed, 2 failed, 0 skipped\n"
    assert.same({ counts, 1 }, { result.stdout:sub(-#counts), result.code })
  end)

  it("skips specs that lack their cluster, but fails them in CI", function()
    -- The runner looks for the module's name in double quotes, so it starts no cluster for this.
    local file = [[
      require('spec.support.cluster').describe("outer", function()
        setup(function() error("a hook ran") end)
        describe("inner", function()
          it("needs Slurm", function() error("the spec ran") end)
        end)
      end)
    ]]
    assert_outcome("1 passed, 0 failed, 1 skipped", 0, { file .. PASSES })
    assert_outcome("1 passed, 1 failed, 0 skipped", 1, { file .. PASSES }, "true")
  end)
end)
