-- Reads the sums over all streams in iperf3's JSON. The result is what arrived, not what was sent.
local documents = require "tidemark.parsers.common.documents"
local quantities = require "tidemark.parsers.common.quantities"
local tables = require "tidemark.util.tables"

local dig = documents.dig
local higher, lower = quantities.higher, quantities.lower

local M =
  { reads = "the output of iperf3 --json", filter = documents.FILTER, has_long_lines = true }

local VERSION = '"version"%s*:%s*"iperf '
local REVERSE = "_bidir_reverse"

local function add_direction(report, sums, prefix, suffix, line)
  local sent, received = dig(sums, "sum_sent" .. suffix), dig(sums, "sum_received" .. suffix)
  local rate = dig(received, "bits_per_second")
  if not rate or rate == 0 then
    return report:fail(line, "there is no rate of data received; is this the client's output?")
  end
  report:add(higher(prefix .. "bandwidth", "bit/s"), rate, nil, line)
  -- A server that only receives prints 0 for the sender.
  if dig(sent, "bits_per_second") ~= 0 then
    report:add(higher(prefix .. "sent_bandwidth", "bit/s"), dig(sent, "bits_per_second"), nil, line)
  end
  report:add(lower(prefix .. "retransmits"), dig(sent, "retransmits"), nil, line)
  report:add(lower(prefix .. "jitter", "ms"), received.jitter_ms, nil, line)
  report:add(lower(prefix .. "packet_loss", "%"), received.lost_percent, nil, line)
end

---Before 3.11, a UDP test has one sum, whose rate is that of the sender.
local function add_old_udp(report, sums, prefix, suffix, line)
  local sum = sums["sum" .. suffix]
  local rate = dig(sum, "bits_per_second")
  if not rate or rate == 0 or sum.lost_percent == 100 then
    return report:fail(line, "there is no rate of data that arrived; is this the client's output?")
  end
  report:warn("iperf3 before 3.11 does not give the UDP rate received, so there is no bandwidth")
  report:add(higher(prefix .. "sent_bandwidth", "bit/s"), rate, nil, line)
  report:add(lower(prefix .. "jitter", "ms"), sum.jitter_ms, nil, line)
  report:add(lower(prefix .. "packet_loss", "%"), sum.lost_percent, nil, line)
end

local function read_document(report, document, line)
  if document.error then
    return report:fail(line, "iperf3 failed: %s", document.error)
  end
  local sums = document["end"]
  local add = dig(sums, "sum") and not sums.sum_received and add_old_udp or add_direction
  add(report, sums, "", "", line)
  if dig(sums, "sum_received" .. REVERSE) or dig(sums, "sum" .. REVERSE) then
    add(report, sums, "reverse_", REVERSE, line)
  end
end

---With --bidir, 3.7 to 3.10 give the sums of both directions the same names, of which a decoder
---keeps one. So the second of each gets the name that later versions use. Without --bidir, a second
---one can only be in the server's copy of the results, which comes last and is not read.
---@param lines Line[]
local function rename_reverse_sums(lines)
  local counts
  local function rename(quoted, name, rest)
    if name == "version" then
      counts = nil
    elseif name == "end" and rest:find("{") then
      counts = counts or {}
    elseif counts and (name == "sum" or name == "sum_sent" or name == "sum_received") then
      counts[name] = (counts[name] or 0) + 1
      return counts[name] == 2 and quoted .. REVERSE .. rest
    end
  end
  for _, line in ipairs(lines) do
    line.text = line.text:gsub('("([%l_]+))("%s*:%s*{?)', rename)
  end
end

---With --json-stream, each member of the document is an event on a line of its own.
---@param report Report
---@param events FoundDocument[]
---@return FoundDocument[] tests
local function join_events(report, events)
  local tests, open = {}, nil
  for _, found in ipairs(events) do
    local name = found.document.event
    if not open or name == "start" then
      open = { document = {}, line = found.line }
      tests[#tests + 1] = open
    end
    open.document[tostring(name)] = found.document.data
    open = name ~= "end" and open or nil
  end
  for _, test in ipairs(tests) do
    if not test.document["end"] and not test.document.error then
      report:fail_cut("a test has no event 'end'")
    end
  end
  return tests
end

local function is_event(line)
  return line.text:find('^%s*{"event":"') ~= nil
end

---@param report Report
---@param lines Line[]
---@return boolean
function M.parse(report, lines)
  local others = tables.filter(lines, function(line)
    return not is_event(line)
  end)
  rename_reverse_sums(others)
  if documents.each(report, others, VERSION, read_document) then
    return true
  end
  local events = tables.filter(lines, is_event)
  local is_iperf = tables.any(events, function(line)
    return line.text:find(VERSION) or line.text:find('^%s*{"event":"error","data":"')
  end)
  return is_iperf and documents.each(report, events, "^", read_document, join_events)
end

return M
