local core = require "tidemark.core"
local samples = require "spec.support.samples"
local sandbox = require "spec.support.sandbox"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local slurm = core.slurm

local ALL = text.split(
  "name reason restarts exit_code start ended preempted seconds limit_seconds nodelist hosts tres "
    .. "peak_memory_bytes partition qos account user admin_comment system_comment",
  " "
)

-- Prints each job's cells in the columns that the query asks for.
local function printing(jobs)
  return function(_, arguments)
    local format = tables.find(arguments, function(flag)
      return flag:find("^%-%-[Ff]ormat=")
    end)
    local columns, cells = text.split(format:match("=(.*)"), ",:\31"), {}
    for _, job in ipairs(jobs) do
      for _, column in ipairs(columns) do
        cells[#cells + 1] = (job[column] or "") .. "\31"
      end
      cells[#cells + 1] = "\n"
    end
    return table.concat(cells)
  end
end

local function rows_of(program, fields, jobs)
  return assert(slurm.query({ program = program, fields = fields }, printing(jobs)))
end

local function decode(answer, query)
  return slurm.query(tables.merge({ program = "sacct" }, query), function()
    return (answer:gsub("|", "\31"))
  end)
end

local function ids(rows)
  return table.concat(tables.map(rows, tables.field("id")), " ")
end

describe("a query about jobs", function()
  it("asks once, for the wanted fields that the program has, with the name last", function()
    local calls = {}
    for _, program in ipairs({ "squeue", "sacct" }) do
      local query = { program = program, fields = { "name", "restarts", "user" } }
      query.filters = { "--jobs=7" }
      slurm.query(query, function(name, arguments)
        calls[#calls + 1] = (name .. " " .. table.concat(arguments, " ")):gsub("\31", "|")
        return ""
      end)
    end
    assert.same({
      "squeue --noheader --all --array --states=all "
        .. "--Format=ArrayJobID:|,ArrayTaskID:|,State:|,RestartCnt:|,UserName:|,Name:| --jobs=7",
      "sacct --noheader --parsable --noconvert --delimiter=| "
        .. "--format=JobID,State,User,JobName --jobs=7",
    }, calls)
  end)

  it("raises for misuse", function()
    assert.error_matches(function()
      decode("", { fields = { "colour" } })
    end, "no field 'colour'")
    assert.error_matches(function()
      decode("", { program = "sinfo" })
    end, "sinfo")
    assert.error_matches(function()
      slurm.query({ program = "sacct" }, function() end)
    end, "output")
  end)

  it("lets the function that carries it yield", function()
    local resume = coroutine.wrap(slurm.query)
    assert.equal("sacct", (resume({ program = "sacct" }, coroutine.yield)))
    assert.equal("7", ids(resume("7\31FAILED\31\n")))
  end)
end)

describe("a job's row", function()
  it("has both of squeue's spellings of an exit code", function()
    local expected = { ["768"] = 3, ["3:0"] = 3, ["9"] = 137, ["0:9"] = 137, soon = false }
    for written, code in pairs(expected) do
      local row = rows_of("squeue", { "exit_code" }, { { ArrayJobID = 1, exit_code = written } })[1]
      assert.equal(code or nil, row.exit_code, written)
    end
  end)

  it("lacks what Slurm has no value for", function()
    local job = { ArrayJobID = 7, ArrayTaskID = "N/A", Reason = "None", EndTime = "1e999" }
    job.TimeLimit, job.TimeUsed, job["tres-alloc"] = "NOT_SET", "INVALID", "cpu=1"
    assert.same(
      { { id = "7", job = "7", state = "UNKNOWN", restarts = 0, seconds = 0, hosts = {} } },
      rows_of("squeue", ALL, { job })
    )
  end)

  it("keeps a name or a comment that looks like no value", function()
    local row = rows_of("sacct", ALL, { { JobID = 7, JobName = "None", AdminComment = "N/A" } })[1]
    assert.same({ "None", "N/A" }, { row.name, row.admin_comment })
  end)

  it("has a peak of memory in bytes", function()
    local rows = decode("7.0|X|2048K|\n7.1|X|9|\n", { fields = { "peak_memory_bytes" } })
    assert.same({ 2 << 20, 9 }, tables.map(rows, tables.field("peak_memory_bytes")))
  end)

  it("is one for each element of a range, unless ranges are kept", function()
    local answer = "7_[1-5:2%2]|PENDING|\n7_0.batch|FAILED|\n8+1|CANCELLED by 5|\n"
    local rows = assert(decode(answer))
    assert.equal("7_1 7_3 7_5 7_0 8+1", ids(rows))
    assert.same({ id = "7_0", job = "7", element = 0, step = "batch", state = "FAILED" }, rows[4])
    assert.same({ id = "8+1", job = "8", component = 1, state = "CANCELLED" }, rows[5])
    assert.equal("7_[1-5:2%2] 7_0 8+1", ids(decode(answer, { keep_ranges = true })))
  end)

  it("keeps an id that is cut off or too long, and marks it", function()
    for _, id in ipairs({ "7_[1,3...", "7_[0-4000001]" }) do
      local row = { id = id, job = "7", state = "PENDING", is_unparsed = true }
      assert.same({ row }, decode(id .. "|PENDING|\n"))
    end
  end)

  it("may follow a notice", function()
    assert.equal("7", ids(decode("Welcome!\nCLUSTER: far\n7|RUNNING|\n")))
  end)

  it("is rejected by its number if it is malformed, or exceeds the limit", function()
    for answer, message in pairs({
      ["7|A|\n8|\n9|A|\n"] = "^row 2 has 1 fields, not 2: '8\31'",
      ["7|A|B|\n"] = "^row 1 has 3 fields, not 2",
      ["7|A|\n8|B"] = "^row 2 does not end with the delimiter: '8\31B'",
      ["JobID|State|\n"] = "^row 1 has no job id",
      ["7_[1-2]|A|\n8_[0-3999999]|A|\n"] = "^row 2 brings the ranges to more than 4000001",
    }) do
      assert.matches(message, (select(2, decode(answer))))
    end
  end)

  it("is read from what sacct printed of a requeued and a heterogeneous job", function()
    local sample = samples.read("slurm/sacct-22.05-requeue-het.txt")
    if not sample then
      return pending("needs the samples")
    end
    local lines = text.split(sample, "\n")
    local titles = text.split(table.remove(lines, 1), "|")
    local jobs = tables.map(lines, function(line)
      local job = {}
      for index, cell in ipairs(text.split(line, "|")) do
        job[titles[index]] = cell
      end
      return job
    end)
    local rows = rows_of("sacct", { "exit_code", "seconds", "tres" }, jobs)
    assert.equal("93 93 95+0 95+0 95+1 93 93", ids(rows))
    assert.same({ "batch", 143, 4 }, { rows[2].step, rows[2].exit_code, rows[2].seconds })
    assert.equal(2, slurm.tres(rows[5].tres).cpu)
  end)
end)

describe("random jobs", function()
  local function pick(list)
    return list[math.random(#list)]
  end

  local function random_text(pieces)
    local chosen = {}
    for index = 1, math.random(6) do
      chosen[index] = pick(pieces)
    end
    return table.concat(chosen)
  end

  local function clock(seconds)
    local days, hours, minutes = seconds // 86400, seconds // 3600 % 24, seconds // 60 % 60
    return ("%d-%02d:%02d:%02d"):format(days, hours, minutes, seconds % 60)
  end

  local PIECES = { "a", "|", "\n", "\31", " ", "None", "7_1", "\0", "é", "," }

  local function random_row()
    local row = { job = tostring(math.random(1 << 26)), state = pick({ "RUNNING", "NODE_FAIL" }) }
    row.element = pick({ false, 0, math.random(9999) }) or nil
    row.id = row.job .. (row.element and "_" .. row.element or "")
    row.name = random_text(PIECES):gsub("\31\n", "\31 \n")
    row.seconds, row.start = math.random(0, 1 << 22), math.random(1 << 32)
    row.limit_seconds = pick({ math.huge, 60 * math.random(9999) })
    row.exit_code = pick({ math.random(0, 127), 128 + math.random(64) })
    row.hosts = { "n1", "n2", "g" .. math.random(99) }
    row.tres, row.user = "cpu=" .. math.random(64), pick({ "alice", "bob" })
    return row
  end

  local function printed(row)
    local limit = row.limit_seconds == math.huge and "UNLIMITED" or clock(row.limit_seconds)
    local signal = math.max(0, row.exit_code - 128)
    local code = signal > 0 and 0 or row.exit_code
    return {
      ArrayJobID = row.job,
      ArrayTaskID = row.element or "N/A",
      JobID = row.id,
      State = row.state,
      Name = row.name,
      JobName = row.name,
      TimeUsed = clock(row.seconds),
      ElapsedRaw = row.seconds,
      StartTime = row.start,
      Start = row.start,
      TimeLimit = limit,
      Timelimit = limit,
      exit_code = code << 8 | signal,
      ExitCode = code .. ":" .. signal,
      NodeList = slurm.compress_hosts(row.hosts),
      ["tres-alloc"] = row.tres,
      AllocTRES = row.tres,
      UserName = row.user,
      User = row.user,
    }
  end

  local FIELDS = text.split("name seconds start limit_seconds exit_code hosts tres user", " ")

  it("come back the same from squeue and sacct, with any choice of fields", function()
    for seed = 1, 200 do
      math.randomseed(seed)
      local rows = { random_row(), random_row(), random_row() }
      local jobs = tables.map(rows, printed)
      local fields = tables.filter(FIELDS, function()
        return math.random(3) > 1
      end)
      for _, unwanted in ipairs(tables.without(FIELDS, fields)) do
        for _, row in ipairs(rows) do
          row[unwanted] = nil
        end
      end
      assert.same(rows, rows_of("squeue", fields, jobs), "seed " .. seed)
      assert.same(rows, rows_of("sacct", fields, jobs), "seed " .. seed)
    end
  end)

  it("keep any comments that lack the delimiter", function()
    local pieces = tables.without(PIECES, { "\31" })
    for seed = 1, 200 do
      math.randomseed(seed)
      local job = { JobID = 7, AdminComment = random_text(pieces) }
      job.SystemComment = random_text(pieces)
      local rows = rows_of("sacct", { "admin_comment", "system_comment" }, { job, job })
      assert.same(
        { 2, job.AdminComment, job.SystemComment },
        { #rows, rows[2].admin_comment, rows[2].system_comment },
        "seed " .. seed
      )
    end
  end)
end)

describe("a command of Slurm", function()
  it("gets its own variables and input, but no options from the caller's shell", function()
    local box = sandbox.new()
    finally(function()
      box:remove()
    end)
    box.env.SQUEUE_STATES, box.env.SLURM_JWT, box.env.SLURMISH_A = "PD", "kept", "other"
    local script = [[
      local argv = { "sh", "-c", 'cat; echo "$SQUEUE_STATES/$SLURM_JWT/$SLURMISH_A/$SLURM_X"' }
      local command = { argv = argv, stdin = "in:", env = { SLURM_X = "own" } }
      io.write(require("tidemark.core").slurm.run(command).stdout)
    ]]
    assert.equal("in:/kept/other/own\n", box:tidemark("exec", box:write("run.lua", script)).stdout)
  end)

  it("fails if it is missing, and stops at its deadline", function()
    assert.equal("ENOENT", select(3, slurm.run({ argv = { "/absent/squeue" } })))
    assert.is_true(slurm.run({ argv = { "sleep", "60" }, timeout = 0.05 }).timed_out)
  end)

  it("is killed when the hook raises", function()
    local path = os.tmpname()
    finally(function()
      os.remove(path)
    end)
    local pid
    local function on_wait()
      local file <close> = assert(io.open(path))
      pid = file:read("n")
      assert(not pid, "abandoned")
    end
    local argv = { "sh", "-c", 'echo $$ >"$0"; exec sleep 60', path }
    assert.error_matches(function()
      slurm.run({ argv = argv, on_wait = on_wait })
    end, "abandoned")
    assert.is_nil(io.open("/proc/" .. pid))
  end)
end)
