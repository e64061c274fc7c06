-- Reads the sums over all streams in iperf3's JSON. The result is what arrived, not what was sent.
local documents = require "tidemark.parsers.common.documents"
local quantities = require "tidemark.parsers.common.quantities"

local dig = documents.dig
local higher, lower = quantities.higher, quantities.lower

local M =
  { reads = "the output of iperf3 --json", filter = documents.FILTER, has_long_lines = true }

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

local function read_document(report, document, line)
  if document.error then
    return report:fail(line, "iperf3 failed: %s", document.error)
  end
  local sums = document["end"]
  if dig(sums, "sum") and not sums.sum_received then
    return report:fail(line, "this version of iperf3 does not give the UDP rate received")
  end
  add_direction(report, sums, "", "", line)
  if dig(sums, "sum_received_bidir_reverse") then
    add_direction(report, sums, "reverse_", "_bidir_reverse", line)
  end
end

---@param report Report
---@param lines Line[]
---@return boolean
function M.parse(report, lines)
  return documents.each(report, lines, '"version"%s*:%s*"iperf ', read_document)
end

return M
