-- Writes what a node's sampler would, for a curve of power that a spec chooses.
local M = {}

M.HEADER = "index, uuid, power.draw [W], clocks_event_reasons.active"

local Log = {}
Log.__index = Log

-- `clock` gives the time of day for a time; by default it never steps.
function M.new(clock)
  return setmetatable({ clock = clock or function(time)
    return 1.7e9 + time
  end }, Log)
end

function Log:stamp(time)
  return ("%.2f %.6f"):format(math.floor((5000 + time) * 100) / 100, self.clock(time))
end

function Log:mark(word, time)
  table.insert(self, word .. " " .. self:stamp(time))
  return self
end

-- The call ends at `time`.
function Log:call(source, time, csv, options)
  options = options or {}
  local began, ended = self:stamp(time - (options.takes or 0)), self:stamp(time)
  local line = ("%s %s %s %d %s"):format(
    source,
    began,
    ended,
    options.code or 0,
    csv:gsub("\n", "\t")
  )
  table.insert(self, line)
  return self
end

function Log:text()
  return table.concat(self, "\n") .. "\n"
end

-- A table of nvidia-smi. Each item is the cell of a GPU's power.
function M.gpus(cells, reasons)
  local lines = { M.HEADER }
  for index, cell in ipairs(cells) do
    lines[index + 1] = ("%d, GPU-a%d, %s, %s"):format(index - 1, index - 1, cell, reasons or "0x0")
  end
  return table.concat(lines, "\n") .. "\n"
end

-- Ten seconds with a sample in each. `sample(second)` gives the CSV and the options of `call`, or
-- nothing for a gap. Second -1 is the call that finds the devices.
function M.ten_seconds(sample, source)
  local log = M.new()
  for second = -1, 10 do
    local csv, options = sample(second)
    if second == 0 then
      log:mark("from", 0)
    end
    if csv then
      log:call(source or "nvidia", second, csv, options)
    end
  end
  return log:mark("to", 10):mark("end", 10):text()
end

return M
