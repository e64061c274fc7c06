-- What `make fuzz` has found in the readers of Slurm's text and of definition files.
local completion = require "tidemark.cost.portable.completion"
local definition = require "tidemark.job.cache.definition"
local jobs = require "tidemark.backend.slurm.jobs"
local json = require("tidemark.core").json
local request = require "tidemark.cost.portable.request"
local sandbox = require "spec.support.sandbox"
local submit = require "tidemark.cost.portable.submit"

local ENDLESS = ("9"):rep(400)

describe("the plugins", function()
  local TERMS = { { tres = "cpu", weight = 1 }, { tres = "gres/gpu", weight = 0 } }
  local SETTINGS =
    { rules = { { unit = "EUR", terms = TERMS } }, partitions = {}, limit = { EUR = 5 } }

  local function is_refused(job)
    job.partition, job.time_limit, job.min_cpus = "p", 60, 8
    return submit.on_submit({ log_user = function() end }, SETTINGS, job, {})
  end

  it("hold a job to the limit whatever else it asks for", function()
    assert.is_true(is_refused({ gres = ":" }))
    assert.is_true(is_refused({ gres = "gpu:" .. ENDLESS }))
  end)

  it("count the jobs of a malformed array", function()
    assert.equal(3, request.array_size("x,1-3:0"))
  end)

  it("log a job with a malformed count as JSON", function()
    local record = { partition = "p", start_time = 0, end_time = 3600 }
    record.tres_fmt_alloc_str = "cpu=2,mem=0.5.5G,gres/gpu=" .. ENDLESS
    local logged
    local function log_info(_, line)
      logged = json.decode(line)
    end
    completion.on_end({ log_info = log_info }, SETTINGS, record)
    assert.same({ EUR = 2 }, logged.cost)
  end)
end)

describe("a definition file", function()
  it("is refused if it holds a NUL byte", function()
    local box = sandbox.new()
    finally(function()
      box:remove()
    end)
    local _, message = definition.files(box:write("a.def", "%files\n*\0\n"))
    assert.matches("a.def holds a NUL byte", message)
  end)
end)

describe("a job's time of ending", function()
  it("is unknown if it is infinite", function()
    local function ask()
      return table.concat({ 7, "FAILED", "1e999", "\n" }, "\31")
    end
    local row = jobs.history({ ask = ask }, { "ended" }, {})[1]
    assert.same({ "FAILED", nil }, { row.state, row.ended })
  end)
end)
