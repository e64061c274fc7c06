-- Reads the tables of ib_write_bw, ib_read_lat and the other programs of perftest. Both ends of a
-- test print one, and only the client's counts.
local log = require "tidemark.parsers.common.log"
local quantities = require "tidemark.parsers.common.quantities"
local rows = require "tidemark.parsers.common.rows"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local higher, hidden, lower = quantities.higher, quantities.hidden, quantities.lower

local M = { reads = "the output of perftest", incidental = { "test" } }

local FILTER = [[
  ^\s*+ (?: (?:Send|RDMA_|Atomic) [\w ]*\ Test\s*$ | Dual-port | TX\ depth | \#bytes\s | \d | -{20}
          | (?:local|remote)\ address: | \*\ Waiting\ for\ client | Local\ results:
          | Completion\ with | Failed\ | Couldn't\ | Unable\ to\ | VALIDATION:\ (?:FAILED|ERROR)
          | Error:\ (?:BW|Msg) | Port\ number | Did\ not\ | IB\ device | No\ IB\ | Parser\ func )
]]

-- The titles are written without their spaces. What perftest called MB/sec counted 2^20 bytes.
local COLUMNS = {
  higher("bandwidth", "Gb/s", "BWaverage[Gb/sec]"),
  higher("bandwidth", "MiB/s", "BWaverage[MiB/sec]"),
  higher("peak_bandwidth", "Gb/s", "BWpeak[Gb/sec]"),
  higher("peak_bandwidth", "MiB/s", "BWpeak[MiB/sec]"),
  higher("message_rate", "Mpps", "MsgRate[Mpps]"),
  lower("latency", "us", "t_avg[usec]"),
  lower("latency_p50", "us", "t_typical[usec]"),
  lower("latency_p99", "us", "99%percentile[usec]"),
  hidden(lower("latency_p99_9", "us", "99.9%percentile[usec]")),
  hidden(lower("min_latency", "us", "t_min[usec]")),
  hidden(lower("max_latency", "us", "t_max[usec]")),
}

local FAULTS = {
  "^Completion with error",
  "^Failed status",
  "^Failed to complete run_iter",
  "^Did not get Message",
  "^Port number %d+ state is",
  "^VALIDATION: FAILED",
  "^Error: .* is below",
}
-- Of the other complaints, these show that the log is perftest's even if it has nothing else.
local OWN_COMPLAINTS = {
  "^Unable to find the Infiniband",
  "^Unable to init the socket",
  "^Parser function exited",
}
local COMPLAINTS =
  { "^Failed ", "^Couldn't ", "^Unable to ", "^VALIDATION", "^Did not ", "^IB device", "^No IB" }
-- A failure to tidy up comes after the results, and does not change them.
local TIDYING = { "^Failed to destroy", "^Failed to disconnect", "^Failed to de[ar]" }

---What one end of a test prints, or both if their lines are mixed.
---@class PerftestEnd
---@field path string
---@field test string
---@field banners integer
---@field devices table<string, true>
---@field addresses table<"local"|"remote", string[]>
---@field is_server? boolean
---@field sends? boolean
---@field header? Line
---@field titles? string[]
---@field rows { cells: table, line: Line }[]
---@field by_size table<any, table>
---@field rules integer  lines of dashes since the last row
---@field is_past_results? boolean
---@field peer? PerftestEnd
---@field rank? integer
---@field device? string  both, joined by "+", if the ends are mixed and differ

local function matches(written, patterns)
  return tables.any(patterns, function(pattern)
    return written:find(pattern)
  end)
end

local function read_header(current, line)
  local joined = line.text:gsub("%[MB/", "[MiB/"):gsub("BW ", "BW"):gsub("%% p", "%%p")
  current.header = line
  current.titles = text.split((joined:gsub("Rate Port", "RatePort"):gsub("tps ", "tps")), "%s")
end

---@param current PerftestEnd
local function read_row(report, current, line)
  local cells = rows.cells(report, current.titles, line)
  local size = cells and cells["#bytes"]
  if not cells or not text.is_finite(size) then
    return
  end
  current.rules = 0
  local earlier = current.by_size[size]
  if not earlier then
    current.by_size[size] = cells
    table.insert(current.rows, { cells = cells, line = line })
  elseif text.canonical(earlier) ~= text.canonical(cells) then
    report:fail_on(line, "this size comes twice; ends that print at once need a file each")
  end
end

---@param current PerftestEnd
local function read_line(report, current, line, written)
  local side, address = written:match("^(%l+) address:.*(QPN %w+ PSN %w+)")
  if written:find("^%-%-%-") then
    current.rules = current.rules + 1
  elseif written:find("^Dual%-port.*Device%s*: %S") then
    current.devices[written:match("Device%s*: (%S+)")] = true
  elseif written:find("^TX depth") then
    current.sends = true
  elseif side then
    table.insert(current.addresses[side], address)
  elseif written:find("^Local results") then
    current.is_past_results = true -- --report-both goes on with each direction by itself
  elseif written:find("^#bytes%s+#iterations") then
    read_header(current, line)
  elseif
    current.header
    and not current.is_past_results
    and rows.is_numeric(line, current.header)
  then
    read_row(report, current, line)
  end
end

local function begin_end(file, line, written)
  local current = file.current
  if not current or current.header or current.rank ~= line.rank then
    if current and current.rank == line.rank then
      current.rules = current.rules - 1 -- the last one belongs to this banner
    end
    current = { path = file.path, rank = line.rank, banners = 0, devices = {}, rules = 0 }
    current.addresses, current.rows, current.by_size = { ["local"] = {}, remote = {} }, {}, {}
    table.insert(file.ends, current)
  end
  current.test = written:gsub(" Test$", ""):gsub(" ", "_"):lower()
  current.banners, current.is_server = current.banners + 1, current.is_server or file.waiting ~= nil
  file.current, file.waiting = current, nil
end

local function read_file(report, path)
  local file = { path = path, ends = {} }
  local lines = log.read(report, path, FILTER)
  for _, line in ipairs(lines or {}) do
    local written = text.trim(line.text)
    if matches(written, FAULTS) then
      file.fault, file.is_perftest = file.fault or line, true
    elseif matches(written, OWN_COMPLAINTS) or matches(written, COMPLAINTS) then
      file.is_perftest = file.is_perftest or matches(written, OWN_COMPLAINTS)
      file.complaint = file.complaint or not matches(written, TIDYING) and line or nil
    elseif written:find("^%* Waiting") then
      file.waiting, file.is_perftest = line, true
    elseif written:find("^%u.* Test$") then
      begin_end(file, line, written)
    elseif file.current and file.current.rank == line.rank then
      read_line(report, file.current, line, written)
    end
  end
  if lines and not (file.ends[1] or file.is_perftest) then
    report:refuse_kind()
  elseif file.complaint then
    report:fail_untested_on(file.complaint, "perftest could not run")
  elseif file.waiting then
    report:fail_untested(file.waiting, "no client has connected to this server")
  end
  return file
end

local function connection(from, to)
  return table.concat(from, " ") .. " to " .. table.concat(to, " ")
end

---The two ends of a test name each other's queue pairs. Returns the ends without the servers whose
---clients are there too.
---@param ends PerftestEnd[]
---@return PerftestEnd[]
local function without_servers(ends)
  local unpaired, is_dropped = {}, {}
  for _, one in ipairs(ends) do
    local here, there = one.addresses["local"], one.addresses.remote
    local other = here[1] and unpaired[connection(there, here)]
    if other then
      one.peer, other.peer, unpaired[connection(there, here)] = other, one, nil
      is_dropped[(other.is_server or one.sends and not other.sends) and other or one] = true
    else
      unpaired[connection(here, there)] = one
    end
  end
  return tables.filter(ends, function(one)
    return not is_dropped[one]
  end)
end

---@param one? PerftestEnd
local function last_size(one)
  return one and one.rows[1] and one.rows[#one.rows].cells["#bytes"]
end

---In a file that both ends write, the client's closing line may come after the server's table.
---@param one PerftestEnd
local function is_whole(one)
  local peer = one.peer
  local has_peer_closed = peer and peer.rules > 0 and last_size(peer) == last_size(one)
  return one.rows[1] and (one.rules > 0 or has_peer_closed)
end

---@param one PerftestEnd
local function is_one_test(one)
  local here, there = tables.set(one.addresses["local"]), tables.set(one.addresses.remote)
  return one.banners == 1
    or one.banners == 2 and next(here) and text.canonical(here) == text.canonical(there)
end

---An error is blamed on the adapters whose tables have no end. Where it stands in the log says
---nothing, since it is printed at once and the table is buffered.
local function judge_file(report, file)
  local broken = {}
  report:enter(file.path)
  for _, one in ipairs(file.ends) do
    one.device = next(one.devices) and table.concat(tables.keys(one.devices), "+") or "an adapter"
    if not is_whole(one) then
      broken[one.device] = true
    elseif not is_one_test(one) then
      report:fail(one.header, "several tests print at once, or one broke off; give each a file")
    end
  end
  local devices, cause = table.concat(tables.keys(broken), ", "), file.fault or file.complaint
  if next(broken) and cause then
    report:fail_on(cause, ("the test of %s broke off"):format(devices))
  elseif next(broken) then
    report:fail_cut(("the test of %s has not ended its table"):format(devices))
  elseif file.fault then
    report:fail_on(file.fault, "a test failed")
  end
end

local function add_rows(report, one, units)
  for _, row in ipairs(one.rows) do
    local key = { test = one.test, device = one.device, size = row.cells["#bytes"] }
    for _, column in ipairs(COLUMNS) do
      local value = row.cells[column.from]
      local is_unmeasured = value == 0 and column.name == "peak_bandwidth" -- as with -D
      if value == 0 and (column.name == "bandwidth" or column.name == "latency") then
        report:fail_on(row.line, ("%s moved no data"):format(one.device))
      elseif value and (units[column.name] or column.unit) ~= column.unit then
        report:fail(row.line, "only some of the tests have --report_gbits, so their units differ")
      elseif value and not is_unmeasured then
        units[column.name] = column.unit
        report:add(column, value, key, row.line)
      end
    end
  end
end

---The files are read together, since the two ends of a test may have one each.
---@param report Report
---@param paths string[]
function M.read(report, paths)
  local files = tables.map(paths, function(path)
    return read_file(report, path)
  end)
  local counted = without_servers(tables.flat_map(files, tables.field("ends")))
  for _, file in ipairs(files) do
    judge_file(report, file)
  end
  -- Tests of different adapters share a table, so that a key does not depend on their order.
  local seen, units = nil, {}
  for _, one in ipairs(counted) do
    if not seen or seen[one.test .. one.device] then
      seen = {}
      report:begin_table()
    end
    seen[one.test .. one.device] = true
    report:enter(one.path)
    report:describe({ test = one.test, device = one.device })
    add_rows(report, one, units)
  end
end

return M
