local connections = require "tidemark.backend.slurm.connection"
local watch = require "tidemark.backend.slurm.watch"

describe("a question about very many submissions", function()
  it("fits in a command line", function()
    local attempts = {}
    for index = 1, 40000 do
      local id = index % 8 > 0 and tostring(10000000 + index) or nil
      attempts[index] = { submission = { name = ("n"):rep(70) .. index, id = id, time = 0 } }
    end
    -- One that cannot be started counts as absent, so the calls that succeed are counted.
    local connection = connections.new({ commands = { squeue = "true", sacct = "true" } })
    local ask, asked = connection.ask, 0
    function connection.ask(self, program, arguments)
      local output = ask(self, program, arguments)
      asked = asked + 1
      return output
    end
    watch.poll(connection, { manifest = { uid = 1000 } }, attempts)
    assert.equal(1 + 4 + 5, asked)
  end)
end)
